"""The pytest plugin for the student's own computer. pytest collects and reports; `run_question` runs the cases."""

from __future__ import annotations

import os
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest
from pytest_timeout import is_debugging

from hwkit.core.feedback.summary import Commands, summary
from hwkit.core.model.outcome import KitError
from hwkit.core.model.report import State
from hwkit.core.running.timer import time_limit
from hwkit.student import account, progress
from hwkit.student.session import Session

pytest_plugins = ["hwkit.fixtures"]
TIMER = pytest.StashKey[ExitStack]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("homework")
    group.addoption("--first-unfinished", action="store_true", help="stop after the first question that does not pass")
    group.addoption("--summary-only", action="store_true", help="print only the table of points")
    group.addoption("--question", action="append", metavar="NAME", help="run the tests of this question, or number")
    group.addoption("--pictures", action="store_true", help="draw expected, actual and difference of a wrong matrix")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, Any]:
    if getattr(config.option, "numprocesses", None):
        config.option.numprocesses = 0  # A question's points need all its tests in one process.
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    os.environ.setdefault("MPLBACKEND", "Agg")  # So that a stray plt.show() opens no window.
    config.option.continue_on_collection_errors = True  # Someone else's broken test file may lie beside ours.
    config.option.importmode = "importlib"  # Every assignment has a test_public.py.
    for index, argument in enumerate(config.args):
        if "[" in argument and os.path.exists(argument):  # pytest takes a bracket in a folder's name for parameters.
            config.args[index] = os.path.relpath(argument)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    ours = Session.of(config)
    try:
        items[:] = ours.arrange(items, config.getoption("question") or [])
    except KitError as error:
        ours.error = error
        raise pytest.UsageError(str(error)) from None


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> bool | None:
    config = session.config
    if config.getoption("collectonly"):
        return None
    ours = Session.of(config)
    try:
        ours.run_selected(session)
    except KitError as error:  # The work could not be opened.
        ours.error = error
        pytest.exit(str(error), 1)
    if session.shouldstop:
        raise session.Interrupted(session.shouldstop)
    if not config.getoption("usepdb"):
        ours.explain_failures(lines=not config.getoption("summary_only"))
    if session.shouldfail:
        raise session.Failed(session.shouldfail)
    return True


@pytest.hookimpl(tryfirst=True)
def pytest_timeout_set_timer(item: pytest.Item, settings: Any) -> bool:
    """Raise inside the test. On Windows pytest-timeout's own timer would end the whole run."""
    item.stash[TIMER] = ExitStack()
    item.stash[TIMER].enter_context(time_limit(settings.timeout, paused=is_debugging))
    return True


@pytest.hookimpl(tryfirst=True)
def pytest_timeout_cancel_timer(item: pytest.Item) -> bool:
    item.stash.get(TIMER, ExitStack()).close()
    return True


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport, config: pytest.Config) -> tuple[str, str, Any] | None:
    if config.getoption("summary_only"):
        return "", "", ""
    state = progress.state_in(report) if report.when == "call" else None
    if state is None:
        return None
    if state in progress.UNSTARTED:
        return State.NOT_STARTED.value, "-", (State.NOT_STARTED.upper(), {"yellow": True})
    return "failing", "F", ("FAILED", {"red": True})  # Under a heading of their own, pytest does not print each.


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    for folder, workspace in Session.of(config).workspaces.items():
        report = workspace.report
        if not report.verdicts:
            continue
        terminalreporter.section(f"{report.manifest.name}, version {report.manifest.version}")
        if not config.getoption("summary_only"):
            asked = bool(config.getoption("question"))
            for line in account.failures(workspace, config.getoption("pictures"), asked):
                _write(terminalreporter, line)
        typed = Path(os.path.relpath(folder, config.invocation_params.dir))
        for line in summary(report, Commands.in_terminal(typed, report.manifest.name)):
            _write(terminalreporter, line)


def _write(terminal: Any, line: account.Line | Path) -> None:
    if isinstance(line, Path):
        terminal.write_line(f"  Picture: {line}")
        return
    text, colour = line
    markup = {colour: True} if colour else {}
    terminal.write_line(text, **markup)
