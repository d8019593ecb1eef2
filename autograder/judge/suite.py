"""The two suites of an assignment, in two stages: gather the probes of its tests, then run them on some work."""

from __future__ import annotations

import copy
import traceback
from collections.abc import Callable

import pytest

from autograder.judge.collection import Tests, call
from autograder.judge.job import Job
from autograder.judge.reference import Live, Reference
from hwkit.core.mending.steps import Steps
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import KitError, Outcome
from hwkit.core.running.probe import Probe
from hwkit.core.running.trial import Failure, Finding, Trial
from hwkit.fixtures import Case, claim_of, labelled, name_of

TEST_ERRORS = (Exception, pytest.fail.Exception, pytest.skip.Exception)


class Suite:
    def __init__(self, job: Job, reference: Reference, tests: Tests) -> None:
        self.job, self.reference = job, reference
        self.tests = {key: labelled(items) for key, items in tests.items()}
        self.gathered: dict[tuple[str, str], list[Probe]] = {}  # By test and salt.
        self.steps: dict[str, dict[str, Steps]] = {}  # Of right answers, by question and probe.
        self._called: dict[str, set[str]] = {}

    def gather(self, item: pytest.Item, question: Question, salt: str) -> list[Probe] | None:
        """The probes of a test that only calls `check`. It learns nothing of the student, so its body runs once.

        A test that calls `observe` has none to gather: it runs afresh for each piece of work.
        """
        if "observe" in getattr(item, "fixturenames", ()):
            return None
        if (item.nodeid, salt) not in self.gathered:
            probes = list[Probe]()
            self._call_on_reference(item, question, salt, probes)
            self.gathered[item.nodeid, salt] = probes
        return self.gathered[item.nodeid, salt]

    def run(
        self,
        question: Question,
        hidden: bool,
        student: Callable[[Probe], Outcome],
        seed: int,
        enough: Callable[[Trial], bool] = lambda _: False,
    ) -> Trial:
        """Run the tests in order. After a failure, stop if the trial so far is `enough`."""
        salt = f"{self.job.manifest.name}/hidden/{seed}" if hidden else self.job.manifest.name
        trial = Trial(question, student, self.reference)
        for item, label in self.tests[question.name, hidden].items():
            if trial.would_repeat(label):
                continue
            trial.begin(item.nodeid, label)
            finding = trial.end(self._test(item, self.gather(item, question, salt), trial, salt))
            if finding and (trial.is_over or enough(trial)):
                break
        return trial

    def expectations(self, question: Question, visibilities: tuple[bool, ...] = (False, True)) -> dict[Probe, Live]:
        """Every probe that a right answer meets, and what the reference makes of it."""
        met = {}

        def right_answer(probe: Probe) -> Outcome:
            met[probe] = self.reference.expected(probe)
            return Outcome(copy.deepcopy(met[probe].value))

        for hidden in visibilities:
            self.run(question, hidden, right_answer, self.job.seed)
        return met

    def called(self, question: Question) -> set[str]:
        """The functions that a question's tests call, however far one submission gets through them."""
        if question.name not in self._called:
            calls = (call for expected in self.expectations(question).values() for call in expected.made)
            self._called[question.name] = {call.function for call in calls}
        return self._called[question.name]

    def _test(self, item: pytest.Item, probes: list[Probe] | None, trial: Trial, salt: str) -> Finding | None:
        try:
            if probes is None:
                call(item, Case(trial, name_of(item), salt))
            for probe in probes or ():
                trial.check(probe)
        except Failure as failure:
            return failure.finding
        except KitError:
            raise
        except TEST_ERRORS as error:
            # The test itself raised. That counts against the student only if the reference gets through.
            self._call_on_reference(item, trial.question, salt)
            return trial.assertion(error, claim_of(item))
        return None

    def _call_on_reference(
        self, item: pytest.Item, question: Question, salt: str, gathered: list[Probe] | None = None
    ) -> None:
        trial = Trial(question, self.reference.runner(self.reference.homework), self.reference)
        try:
            call(item, Case(trial, name_of(item), salt, gathered))
            if finding := trial.end(None):
                raise Failure(finding)
        except KitError:
            raise
        except TEST_ERRORS as error:
            lines = [
                n for frame, n in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == str(item.path)
            ]
            where = f"{item.nodeid} (line {lines[-1]})" if lines else item.nodeid
            raise KitError(f"The reference fails {where}: {type(error).__name__}: {error}") from error
