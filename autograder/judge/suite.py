"""The two suites of an assignment: collected by pytest once, then run as often as needed."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any

import pytest
import pytest_timeout

from autograder.errors import GradeworkError
from autograder.job import Job
from autograder.judge.reference import Live, Reference
from hwkit import fixtures
from hwkit.fixtures import CASE, Case, claim_of, name_of, question_of
from hwkit.manifest import HIDDEN_SUITE, PUBLIC_SUITE, Question
from hwkit.outcome import Kind, Outcome
from hwkit.probe import KitError, Probe
from hwkit.trial import Failure, Finding, Trial

# After one of these, the other tests could only repeat it, slowly.
FINAL = {Kind.NOT_STARTED, Kind.MISSING, Kind.BANNED, Kind.TIMEOUT, Kind.DEADLINE, Kind.MEMORY, Kind.CRASHED}
FORESEEN_BYTES = 2**20
UNUSED_PLUGINS = """
    terminal cacheprovider capture doctest faulthandler junitxml legacypath logging pastebin stepwise
    threadexception unraisableexception unittest warnings
""".split()


@dataclass(frozen=True)
class Run:
    """One question's tests at one visibility, run on one piece of work."""

    trial: Trial
    tests: int
    failures: list[tuple[pytest.Item, Finding]]


class _Gathering(Trial):
    """Notes a test's checks without running them."""

    probes: list[Probe]

    def check(self, probe: Probe) -> None:
        self.probes.append(probe)


class Suite:
    def __init__(self, job: Job, reference: Reference, serve: Callable[[Suite], None]) -> None:
        """Collect the tests, then call `serve`: they can only be run while pytest's session lasts."""
        self.job, self.reference, self._serve = job, reference, serve
        self.items: dict[tuple[str, bool], list[pytest.Item]] = {}
        self.gathered: dict[tuple[str, str], list[Probe]] = {}
        self._called: dict[str, set[str]] = {}
        self._errors: list[BaseException] = []
        arguments = [
            *(str(path) for path in (job.public / PUBLIC_SUITE, job.private / HIDDEN_SUITE)),
            *(f"-pno:{name}" for name in UNUSED_PLUGINS),
            f"--timeout={job.manifest.deadline_seconds + 30}",
            *("-c", os.devnull, f"--rootdir={job.root}", f"--confcutdir={job.root}", "--noconftest", "--assert=plain"),
        ]
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        status = pytest.main(arguments, [pytest_timeout, fixtures, self])
        if self._errors or status:
            raise self._errors[0] if self._errors else GradeworkError(f"pytest could not load the suites: {status!r}")

    def run(
        self,
        question: Question,
        hidden: bool,
        student: Callable[[Probe], Outcome],
        seed: int,
        enough: Callable[[Trial], bool] = lambda _: False,
        announce: Callable[[list[Probe]], None] = lambda _: None,
    ) -> Run:
        """Run the tests in order. After a failure, stop if the trial so far is `enough`.

        `announce` is told of probes that will be run next whatever they return, unless the run stops.
        """
        items = self.items[question.name, hidden]
        salt = f"{self.job.manifest.name}/hidden/{seed}" if hidden else self.job.manifest.name
        run = Run(Trial(question, student, self.reference), len(items), [])
        announced = 0
        for index, item in enumerate(items):
            if index >= announced and (probes := self._foreseen(items[index:], salt)):
                announce(probes)
                announced = index + len(probes)
            if finding := self._test(item, run.trial, salt):
                run.failures.append((item, finding))
                if (finding.fault and finding.fault.kind in FINAL) or enough(run.trial):
                    break
        return run

    def expectations(self, question: Question) -> dict[Probe, Live]:
        """Every probe that a right answer meets in both suites, and what the reference makes of it."""
        met = {}

        def right_answer(probe: Probe) -> Outcome:
            met[probe] = self.reference.expected(probe)
            return Outcome(copy.deepcopy(met[probe].value))

        for hidden in (False, True):
            self.run(question, hidden, right_answer, self.job.seed)
        return met

    def called(self, question: Question) -> set[str]:
        """The functions that a question's tests call, however far one submission gets through them."""
        if question.name not in self._called:
            calls = (call for expected in self.expectations(question).values() for call in expected.made)
            self._called[question.name] = {call.function for call in calls}
        return self._called[question.name]

    def _foreseen(self, items: list[pytest.Item], salt: str) -> list[Probe]:
        """The probes of the first tests, for as long as each is known to make one small check."""
        probes, size = list[Probe](), 0
        for item in items:
            checks = self.gathered.get((item.nodeid, salt), [])
            if len(checks) != 1 or (size := size + len(checks[0].code)) > FORESEEN_BYTES:
                break
            probes += checks
        return probes

    def _test(self, item: pytest.Item, trial: Trial, salt: str) -> Finding | None:
        try:
            if "observe" in getattr(item, "fixturenames", ()):
                self._call(item, trial, salt)
            else:
                for probe in self._checks(item, trial.question, salt):
                    trial.check(probe)
        except Failure as failure:
            return failure.finding
        except KitError:
            raise
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
            # The test itself raised. That counts against the student only if the reference gets through.
            own = Trial(trial.question, self.reference.runner(self.reference.homework), self.reference)
            try:
                self._call(item, own, salt)
            except (Exception, pytest.fail.Exception, pytest.skip.Exception) as second:
                raise KitError(f"The reference fails {item.nodeid}: {type(second).__name__}: {second}") from second
            return trial.assertion(error, claim_of(item))
        return None

    def _checks(self, item: pytest.Item, question: Question, salt: str) -> list[Probe]:
        """A test that only calls `check` learns nothing of the student, so its body needs to run once."""
        if (item.nodeid, salt) not in self.gathered:
            gathering = _Gathering(question, lambda _: Outcome(), self.reference)
            gathering.probes = []
            self._call(item, gathering, salt)
            self.gathered[item.nodeid, salt] = gathering.probes
        return self.gathered[item.nodeid, salt]

    def _call(self, item: pytest.Item, trial: Trial, salt: str) -> None:
        item.stash[CASE] = case = Case(trial, name_of(item), salt)
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        errors, self._errors = self._errors, []
        if errors:
            raise errors[0]
        if not case.probes:
            raise KitError(f"{item.nodeid} calls neither check nor observe, so it cannot fail.")

    def _sort(self, items: list[pytest.Item]) -> Iterator[str]:
        """File each test under its question, and yield what is wrong with the suites."""
        names = self.job.manifest.names
        for item in items:
            name = question_of(item)
            if name in names:
                self.items.setdefault((str(name), item.path.name == HIDDEN_SUITE), []).append(item)
            elif name not in self.job.given:
                problem = f"no question is called {name}" if name else "it needs @pytest.mark.question(name)"
                yield f"{item.path}: {name_of(item).partition('[')[0]}: {problem}."
        for name in names:
            for hidden, path in enumerate((self.job.public / PUBLIC_SUITE, self.job.private / HIDDEN_SUITE)):
                if (name, bool(hidden)) not in self.items:
                    yield f"{path}: no test is marked with the question {name}."

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._errors.append(
                GradeworkError(f"{self.job.root / report.nodeid} does not load:\n{report.longreprtext}")
            )

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[Any]) -> Generator[None, Any, Any]:
        if call.excinfo:
            self._errors.append(call.excinfo.value)
            call.excinfo = None  # Spares pytest the formatting of a traceback.
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        try:
            if not self._errors:
                if problems := dict.fromkeys(self._sort(session.items)):
                    raise GradeworkError("\n".join(problems))
                self._serve(self)
        except BaseException as error:
            self._errors = [error]
        return True
