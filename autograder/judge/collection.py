"""Has pytest collect an assignment's two suites, and run one test when asked."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator
from typing import Any

import pytest
import pytest_timeout

from autograder.errors import GradeworkError
from autograder.judge.job import Job
from hwkit import fixtures
from hwkit.core.model.manifest import HIDDEN_SUITE, PUBLIC_SUITE
from hwkit.core.model.outcome import KitError
from hwkit.fixtures import CASE, Case, is_generated, name_of, question_of

UNUSED_PLUGINS = """
    terminal cacheprovider capture doctest faulthandler junitxml legacypath logging pastebin stepwise
    threadexception unraisableexception unittest warnings
""".split()
RAISED = pytest.StashKey[list[BaseException]]()

Tests = dict[tuple[str, bool], list[pytest.Item]]
"""By question, and whether they are hidden."""


def collect(job: Job, use: Callable[[Tests], None]) -> None:
    """Call `use` with the tests. They can be run only inside that call, while pytest's session lasts."""
    arguments = [
        *(str(path) for path in (job.public / PUBLIC_SUITE, job.private / HIDDEN_SUITE)),
        *(f"-pno:{name}" for name in UNUSED_PLUGINS),
        f"--timeout={job.manifest.deadline_seconds + 30}",
        *("-c", os.devnull, f"--rootdir={job.root}", f"--confcutdir={job.root}", "--noconftest", "--assert=plain"),
    ]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    session = _Session(job, use)
    status = pytest.main(arguments, [pytest_timeout, fixtures, session])
    if session.error or status:
        raise session.error or GradeworkError(f"pytest could not load the suites: {status!r}")


def call(item: pytest.Item, case: Case) -> None:
    """Run one test with its fixtures, and raise what it raised."""
    item.stash[CASE], item.stash[RAISED] = case, []
    item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
    for error in item.stash[RAISED]:
        raise error
    if not case.probes:
        raise KitError(f"{item.nodeid} calls neither check nor observe, so it cannot fail.")


class _Session:
    """The pytest plugin that takes over once the tests are collected."""

    def __init__(self, job: Job, use: Callable[[Tests], None]) -> None:
        self.job, self.use = job, use
        self.error: BaseException | None = None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and not self.error:
            self.error = GradeworkError(f"{self.job.root / report.nodeid} does not load:\n{report.longreprtext}")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[Any]) -> Generator[None, Any, Any]:
        if call.excinfo:
            item.stash[RAISED].append(call.excinfo.value)
            call.excinfo = None  # Spares pytest the formatting of a traceback.
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        try:
            if not self.error:
                tests: Tests = {}
                if problems := dict.fromkeys(self._sort(session.items, tests)):
                    raise GradeworkError("\n".join(problems))
                self.use(tests)
        except BaseException as error:
            self.error = error
        return True

    def _sort(self, items: list[pytest.Item], tests: Tests) -> Iterator[str]:
        """File each test under its question, and yield what is wrong with the suites."""
        names = self.job.manifest.names
        for item in items:
            name = question_of(item)
            if name in names:
                # A public generator makes hidden cases too, from the secret seed.
                for hidden in {item.path.name == HIDDEN_SUITE} | ({True} if is_generated(item) else set()):
                    tests.setdefault((str(name), hidden), []).append(item)
            elif name not in self.job.given:
                problem = f"no question is called {name}" if name else "it needs @pytest.mark.question(name)"
                yield f"{item.path}: {name_of(item).partition('[')[0]}: {problem}."
        for name in names:
            for hidden, path in ((False, self.job.public / PUBLIC_SUITE), (True, self.job.private / HIDDEN_SUITE)):
                if (name, hidden) not in tests:
                    yield f"{path}: no test is marked with the question {name}. One `cases` serves both suites."
