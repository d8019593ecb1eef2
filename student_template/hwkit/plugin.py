"""The pytest plugin for the student's own computer."""

from __future__ import annotations

import itertools
import os
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest
from pytest_timeout import is_debugging

from hwkit.core.feedback.summary import Commands, summary
from hwkit.core.feedback.verdicts import state_of
from hwkit.core.model.outcome import Fault, Kind, KitError
from hwkit.core.model.report import State
from hwkit.core.running.timer import TimeUp, time_limit
from hwkit.core.running.trial import Failure, Finding
from hwkit.fixtures import CASE, Case, claim_of, name_of, question_of
from hwkit.student import account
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
    # pytest takes a bracket in a folder's name for a test's parameters.
    config.args[:] = [os.path.relpath(x) if "[" in x and os.path.exists(x) else x for x in config.args]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    try:
        items[:] = Session.of(config).arrange(items, config.getoption("question") or [])
    except KitError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, Any, Any]:
    try:
        result = yield
    except session.Failed:  # Stopped at a failure, which is still to be explained.
        _ask_around(session)
        raise
    _ask_around(session)
    return result


def _ask_around(session: pytest.Session) -> None:
    ours = Session.of(session.config)
    ours.asking_around = True
    is_explained = not session.config.getoption("summary_only") and not session.config.getoption("usepdb")
    for item in itertools.chain(ours.suspects(), ours.rehearsals()) if is_explained else ():
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    session, folder, name = Session.of(item.config), item.path.parent, question_of(item)
    if item not in session.labels or name is None:
        return
    if folder not in session.workspaces:
        try:
            session.workspaces[folder] = session.open(folder)
        except KitError as error:
            pytest.exit(str(error), 1)
    workspace, label = session.workspaces[folder], session.labels[item]
    if session.rehearsal:
        item.stash[CASE] = Case(session.rehearsal, name_of(item), workspace.manifest.name)
        return
    trial = workspace.trials[name]
    workspace.reached[name] += 1
    if any(fault.kind is Kind.TIMEOUT for fault in trial.faults) and (trial.is_over or trial.would_repeat(label)):
        pytest.skip(f"{name} has already timed out")
    # A test of a property may feed one result of the student's into the next call.
    workspace.checks_inputs = "observe" not in getattr(item, "fixturenames", ())
    trial.begin(name_of(item), label)
    item.stash[CASE] = Case(trial, name_of(item), workspace.manifest.name)


def pytest_runtest_teardown(item: pytest.Item, nextitem: pytest.Item | None) -> None:
    if item.config.getoption("first_unfinished") and item.session.testsfailed:
        if nextitem and question_of(nextitem) != question_of(item):
            item.session.shouldfail = "stopping at the first unfinished question"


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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    if CASE not in item.stash or call.when != "call" or Session.of(item.config).rehearsal:
        return (yield)
    trial, workspace = item.stash[CASE].trial, Session.of(item.config).workspaces[item.path.parent]
    # pytest would spend most of the run formatting tracebacks through the kit, which nobody needs.
    error, call.excinfo = call.excinfo, None
    report = yield
    if error and isinstance(error.value, KitError):
        state, text = State.KIT_FAULT, workspace.kit_faults.setdefault(trial.question.name, str(error.value))
    elif finding := trial.end(_finding(item, error.value) if error else None):
        state, text = state_of(finding, trial.question.name), workspace.writer.write(finding)
        workspace.printed[name_of(item)] = "".join(text for when, _, text in item._report_sections if when == "call")
    else:
        return report
    report.outcome, report.longrepr = "failed", text
    report.user_properties.append(("state", state.value))
    raised = workspace.homework.last_error
    call.excinfo = pytest.ExceptionInfo.from_exception(raised) if raised else error  # For --pdb.
    return report


def _finding(item: pytest.Item, error: BaseException) -> Finding:
    if isinstance(error, Failure):
        return error.finding
    if isinstance(error, TimeUp):
        return Finding(fault=Fault(Kind.TIMEOUT))
    return item.stash[CASE].trial.assertion(error, claim_of(item))


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport, config: pytest.Config) -> tuple[str, str, Any] | None:
    if config.getoption("summary_only") or Session.of(config).asking_around:
        return "", "", ""
    state = dict(report.user_properties).get("state") if report.when == "call" else None
    if state in (State.NOT_STARTED, State.WAITING):
        return State.NOT_STARTED.value, "-", (State.NOT_STARTED.upper(), {"yellow": True})
    # Under a heading of their own, pytest does not print them one by one.
    return ("failing", "F", ("FAILED", {"red": True})) if state else None


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    def write(line: str, colour: str) -> None:
        terminalreporter.write_line(line, **({colour: True} if colour else {}))

    for folder, workspace in Session.of(config).workspaces.items():
        if not (report := workspace.report).verdicts:
            continue
        terminalreporter.section(f"{report.manifest.name}, version {report.manifest.version}")
        if not config.getoption("summary_only"):
            for line in account.failures(workspace, config.getoption("pictures"), bool(config.getoption("question"))):
                write(*((f"  Picture: {line}", "") if isinstance(line, Path) else line))
        typed = Path(os.path.relpath(folder, config.invocation_params.dir))
        for line in summary(report, Commands.in_terminal(typed, report.manifest.name)):
            write(*line)
