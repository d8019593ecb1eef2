"""The pytest plugin for the student's own computer. pytest collects and reports; `run_question` runs the cases."""

from __future__ import annotations

import os
import re
from collections.abc import Generator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pytest
from pytest_timeout import is_debugging

from hwkit.core.feedback.summary import Commands, next_question, summary
from hwkit.core.model.manifest import MANIFEST_FILE, PUBLIC_SUITE, Manifest
from hwkit.core.model.outcome import KitError
from hwkit.core.model.report import State
from hwkit.core.running.timer import time_limit
from hwkit.student import account, hints, progress
from hwkit.student.interrupts import Interrupts, StoppableSession
from hwkit.student.session import NO_TESTS, Session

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
        meant = _tests_meant(argument)
        is_bracketed = "[" in meant and os.path.exists(meant)  # pytest would take a folder's bracket for parameters.
        config.args[index] = os.path.relpath(meant) if is_bracketed else meant


def _tests_meant(argument: str) -> str:
    """An assignment's answer file, or a folder inside the assignment's, stands for its tests unless it has its own."""
    with suppress(OSError, KitError):
        path = Path(os.path.abspath(argument))
        for folder in path.parents:
            if not (folder / MANIFEST_FILE).exists():
                continue
            if path.is_dir():
                is_meant = not any(path.rglob("*test*.py"))
            else:
                is_answer_file = path == folder / Manifest.read(folder).filename
                is_meant = is_answer_file and not re.search(rb"^(def test|class Test)", path.read_bytes(), re.MULTILINE)
            return str(folder / PUBLIC_SUITE) if is_meant else argument
    return argument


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
        if not session.shouldstop and not config.getoption("usepdb"):
            ours.explain_failures(config, lines=not config.getoption("summary_only"))
    except KeyboardInterrupt as interrupt:
        if isinstance(ours, StoppableSession):  # Its command says where.
            raise
        config.get_terminal_writer().line(f"\n{_interrupted(ours, interrupt)}")
        ours.workspaces.clear()  # Half a run has no points.
        raise session.Interrupted("by Ctrl-C") from None
    except KitError as error:  # The work could not be opened.
        ours.error = error
        pytest.exit(str(error), 1)
    if session.shouldstop:
        raise session.Interrupted(session.shouldstop)
    if session.shouldfail:
        raise session.Failed(session.shouldfail)
    return True


def _interrupted(ours: Session, interrupt: KeyboardInterrupt) -> str:
    def place(filename: str, line: int) -> str:
        return max((workspace.place(filename, line) for workspace in ours.workspaces.values()), default="")

    interrupts = Interrupts(place)
    interrupts.note(interrupt)
    return interrupts.message(again="run the same command again.")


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


def pytest_terminal_summary(terminalreporter: Any, exitstatus: int, config: pytest.Config) -> None:
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and not Session.of(config).manifests:
        terminalreporter.write_line(NO_TESTS)
    for folder, workspace in Session.of(config).workspaces.items():
        report = workspace.report
        if not report.verdicts:
            continue
        terminalreporter.section(f"{report.manifest.name}, version {report.manifest.version}")
        if not config.getoption("summary_only"):
            hints.remember(folder, next_question(report, workspace.unasked))
            for line in account.failures(workspace, config.getoption("pictures")):
                _write(terminalreporter, line)
        typed = Path(os.path.relpath(folder, config.invocation_params.dir))
        for line in summary(report, Commands.in_terminal(typed, report.manifest.name), workspace.unasked):
            _write(terminalreporter, line)
        if folder in config.invocation_params.dir.parents:
            terminalreporter.write_line(f"For `python -m hwkit`, first go to the assignment's folder: cd {typed}")


def _write(terminal: Any, line: account.Line | Path) -> None:
    if isinstance(line, Path):
        terminal.write_line(f"  Picture: {line}")
        return
    text, colour = line
    markup = {colour: True} if colour else {}
    terminal.write_line(text, **markup)
