"""Tells pytest how each case went, so that its marks, counts, exit status, -x and --pdb work as for any test."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal

import pytest

from hwkit.core.feedback.verdicts import state_of
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Kind
from hwkit.core.model.report import State
from hwkit.core.running.case import Case
from hwkit.core.running.checker import Checker
from hwkit.fixtures import REPORTS
from hwkit.student.workspace import Workspace

UNSTARTED = (State.NOT_STARTED, State.WAITING)
PHASES: tuple[Literal["setup", "call", "teardown"], ...] = ("setup", "call", "teardown")


def run_reporting(workspace: Workspace, question: Question, cases: list[Case], say: Callable[[str], None]) -> None:
    """Run a question's cases, and report each to pytest. One that times out is told at once, through `say`."""
    started: list[pytest.Item] = []

    def announced() -> Iterator[Case]:
        for case in cases:
            case.item.ihook.pytest_runtest_logstart(nodeid=case.id, location=case.item.location)
            started.append(case.item)
            yield case

    def after(checker: Checker) -> bool:
        _report(checker, workspace)
        for result in checker.results:
            if result.fault and result.fault.kind is Kind.TIMEOUT:
                where = workspace.writer.last_line(result.fault)
                say(f"A test of {question.name} ran out of time{' at' if where else '.'}{where}\nStill running ...")
        session = checker.case.item.session
        return bool(session.shouldfail or session.shouldstop)

    workspace.run(question, announced(), after)
    if question.name in workspace.kit_faults:
        item = started[-1]
        _log_failed(item, State.KIT_FAULT, workspace.kit_faults[question.name])


def state_in(report: pytest.TestReport) -> object:
    """The state that a failed case was reported with. None for any other report."""
    return dict(report.user_properties).get("state")


def _report(checker: Checker, workspace: Workspace) -> None:
    item = checker.case.item
    question = checker.trial.question
    if not checker.was_run:
        fatal = [failure for failure in checker.trial.failures if failure.is_fatal][-1]
        state = state_of(fatal, question)
        if state in UNSTARTED:
            _log_failed(item, state, workspace.writer.write(fatal))
        else:
            _log_skipped(item, f"{question.name} has already failed in a way that this test would repeat")
        return
    failures = [result for result in checker.results if result.has_failed]
    if failures:
        error = workspace.homework.last_error or checker.error  # A debugger should open in the student's code.
        _log_failed(item, state_of(failures[0], question), workspace.writer.write(failures[0]), error)
    else:
        _log(item, _reports(item))


def _log_failed(item: pytest.Item, state: State, text: str, error: BaseException | None = None) -> None:
    setup, call, teardown = _reports(item)
    call.outcome = "failed"
    call.longrepr = text
    call.user_properties.append(("state", state.value))
    _log(item, [setup, call, teardown])
    if error:
        info = pytest.CallInfo.from_call(lambda: None, "call")
        info.excinfo = pytest.ExceptionInfo.from_exception(error)
        item.ihook.pytest_exception_interact(node=item, call=info, report=call)


def _log_skipped(item: pytest.Item, reason: str) -> None:
    setup, call, teardown = _reports(item)
    call.outcome = "skipped"
    call.longrepr = str(item.path), item.location[1] or 0, f"Skipped: {reason}"
    _log(item, [setup, call, teardown])


def _log(item: pytest.Item, reports: list[pytest.TestReport]) -> None:
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)


def _reports(item: pytest.Item) -> list[pytest.TestReport]:
    """A passing report for each phase. If the body ran, they are pytest's own, with its times and output."""
    reports = item.stash.get(REPORTS, [])
    if len(reports) == len(PHASES):
        return reports
    calls = [pytest.CallInfo.from_call(lambda: None, phase) for phase in PHASES]
    return [pytest.TestReport.from_item_and_call(item, call) for call in calls]
