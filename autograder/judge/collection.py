"""Has pytest collect an assignment's two suites, and sorts their cases by question."""

from __future__ import annotations

import os
from collections.abc import Callable

import pytest

from autograder.errors import GradeworkError
from autograder.judge.job import Job
from hwkit import fixtures
from hwkit.core.model.manifest import HIDDEN_SUITE, PUBLIC_SUITE
from hwkit.core.running.case import Case, cases_of, is_generated, question_of

UNUSED_PLUGINS = """
    terminal cacheprovider capture doctest faulthandler junitxml legacypath logging pastebin stepwise
    threadexception unraisableexception unittest warnings
""".split()

Cases = dict[tuple[str, bool], list[Case]]
"""By question, and whether they are hidden."""


def collect(job: Job, use: Callable[[Cases], None]) -> None:
    """Call `use` with the cases. They can be run only inside that call, while pytest's session lasts."""
    arguments = [
        str(job.public / PUBLIC_SUITE),
        str(job.private / HIDDEN_SUITE),
        f"--config-file={os.devnull}",
        f"--rootdir={job.root}",
        f"--confcutdir={job.root}",
        "--noconftest",
        "--assert=plain",
    ]
    arguments += [f"-pno:{name}" for name in UNUSED_PLUGINS]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    handover = _Handover(job, use)
    status = pytest.main(arguments, [fixtures, handover])
    if handover.error:
        raise handover.error
    if status:
        raise GradeworkError(f"pytest could not load the suites: {status!r}")


class _Handover:
    """The pytest plugin that takes over once the tests are collected."""

    def __init__(self, job: Job, use: Callable[[Cases], None]) -> None:
        self.job = job
        self.use = use
        self.error: BaseException | None = None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and not self.error:
            self.error = GradeworkError(f"{self.job.root / report.nodeid} does not load:\n{report.longreprtext}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        try:
            if not self.error:
                self.use(_sorted(self.job, session.items))
        except BaseException as error:
            self.error = error
        return True


def _sorted(job: Job, items: list[pytest.Item]) -> Cases:
    """File each test under its question. Raises GradeworkError with all that is wrong with the suites."""
    names = job.manifest.names
    tests: dict[tuple[str, bool], list[pytest.Item]] = {}
    problems = []
    for item in items:
        name = question_of(item)
        if name and name in names:
            is_hidden = item.path.name == HIDDEN_SUITE
            tests.setdefault((name, is_hidden), []).append(item)
            if is_generated(item) and not is_hidden:  # A public generator makes hidden cases too, from the secret seed.
                tests.setdefault((name, True), []).append(item)
        elif name not in job.given:
            problem = f"no question is called {name}" if name else "it needs @pytest.mark.question(name)"
            problems.append(f"{item.path}: {getattr(item, 'originalname', item.name)}: {problem}.")
    for name in names:
        for hidden, path in ((False, job.public / PUBLIC_SUITE), (True, job.private / HIDDEN_SUITE)):
            if (name, hidden) not in tests:
                problems.append(f"{path}: no test is marked with the question {name}. One `cases` serves both suites.")
    if problems:
        raise GradeworkError("\n".join(dict.fromkeys(problems)))
    return {key: cases_of(found) for key, found in tests.items()}
