"""The pytest plugin for the student's own computer."""

from __future__ import annotations

import os
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest
from pytest_timeout import is_debugging

from hwkit.diagnose import diagnose
from hwkit.fixtures import CASE, Case, claim_of, name_of, question_of
from hwkit.local import Workspace
from hwkit.manifest import MANIFEST_FILE, Manifest
from hwkit.outcome import Fault, Kind
from hwkit.probe import KitError
from hwkit.source import Unreadable
from hwkit.summary import KIT_FAULT, NOT_STARTED, PASSED, WAITING, WRONG, Tally
from hwkit.timer import TimeUp, time_limit
from hwkit.trial import Failure, Finding

pytest_plugins = ["hwkit.fixtures"]
WORKSPACES = pytest.StashKey[dict[Path, Workspace]]()
TALLIES = pytest.StashKey[dict[Path, Tally]]()
TIMER = pytest.StashKey[ExitStack]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("homework")
    group.addoption("--first-unfinished", action="store_true", help="stop after the first question that does not pass")
    group.addoption("--summary-only", action="store_true", help="print no mark for each test")
    group.addoption("--question", action="append", metavar="NAME", help="run the tests of this question only")
    group.addoption("--pictures", action="store_true", help="draw expected, actual and difference of a wrong matrix")


def pytest_configure(config: pytest.Config) -> None:
    config.stash[WORKSPACES], config.stash[TALLIES] = {}, {}
    os.environ.setdefault("MPLBACKEND", "Agg")  # So that a stray plt.show() opens no window.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    tallies = config.stash[TALLIES]
    for item in items:
        folder, name = item.path.parent, question_of(item)
        if name and (folder in tallies or (folder / MANIFEST_FILE).exists()):
            if folder not in tallies:
                tallies[folder] = Tally(Manifest.read(folder), folder)
            item.add_marker(pytest.mark.timeout(2 * tallies[folder].manifest.cpu_seconds, func_only=True))
    known = [name for tally in tallies.values() for name in tally.manifest.names]
    wanted = config.getoption("question") or known
    if unknown := set(wanted) - set(known):
        raise pytest.UsageError(f"No question is called {min(unknown)}. The questions are: {', '.join(known)}")

    def keep(item: pytest.Item) -> bool:
        tally, name = tallies.get(item.path.parent), question_of(item)
        if tally is None or name is None:
            return not config.getoption("question")
        return name in wanted and name in tally.manifest.names

    items[:] = filter(keep, items)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    folder, name = item.path.parent, question_of(item)
    tally, workspaces = item.config.stash[TALLIES].get(folder), item.config.stash[WORKSPACES]
    if tally is None or name is None:
        return
    if name in tally.timed_out:
        pytest.skip(f"{name} has already timed out")
    if folder not in workspaces:
        try:
            workspaces[folder] = Workspace(folder, is_debugging)
        except FileNotFoundError:
            pytest.exit(f"{folder.name}/{tally.manifest.filename} is missing. Keep that name for your answers.", 1)
        except (Unreadable, KitError) as error:
            pytest.exit(str(error), 1)
        tally.notes, tally.recorded = workspaces[folder].plan.notes(), workspaces[folder].recording.tests
    # A test of a property may feed one result of the student's into the next call.
    workspaces[folder].checks_inputs = "observe" not in getattr(item, "fixturenames", ())
    item.stash[CASE] = Case(workspaces[folder].trials[name], name_of(item), tally.manifest.name)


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
    if CASE not in item.stash or call.when != "call":
        return (yield)
    trial, tally = item.stash[CASE].trial, item.config.stash[TALLIES][item.path.parent]
    state, text = PASSED, ""
    if call.excinfo:
        state, text = _explain(item, call.excinfo.value)
        # pytest would spend most of the run formatting tracebacks through the kit, which nobody needs.
        error, call.excinfo = call.excinfo, None
    report = yield
    if state != PASSED:
        report.outcome, report.longrepr = "failed", text
        report.user_properties.append(("state", state))
        raised = item.config.stash[WORKSPACES][item.path.parent].homework.last_error
        call.excinfo = pytest.ExceptionInfo.from_exception(raised) if raised else error  # For --pdb.
    tally.add(trial.question.name, state)
    return report


def _explain(item: pytest.Item, error: BaseException) -> tuple[str, str]:
    trial, folder = item.stash[CASE].trial, item.path.parent
    name, tally = trial.question.name, item.config.stash[TALLIES][folder]
    if isinstance(error, KitError):
        return KIT_FAULT, str(error)
    if isinstance(error, Failure):
        finding = error.finding
    elif isinstance(error, TimeUp):
        finding = Finding(fault=Fault(Kind.TIMEOUT))
    else:
        finding = trial.assertion(error, claim_of(item))
    diagnosis = diagnose(trial)
    if diagnosis:
        tally.causes[name] = diagnosis.sentence
    else:
        tally.causes.pop(name, None)
    text = item.config.stash[WORKSPACES][folder].writer.write(finding, diagnosis)
    if finding.fault and finding.fault.kind is Kind.NOT_STARTED:
        return NOT_STARTED if finding.fault.name == name else WAITING.format(finding.fault.name), text
    if finding.fault and finding.fault.kind is Kind.TIMEOUT:
        tally.timed_out.add(name)
    if finding.fault and finding.fault.kind is Kind.BANNED:
        tally.banned[name] = f"{name}: {item.config.stash[WORKSPACES][folder].writer.fault(finding.fault)}"
    if item.config.getoption("pictures"):
        from hwkit.pictures import draw

        text += "".join(f"\n  Picture: {path}" for path in draw(finding.parts, folder / "pictures", name_of(item)))
    return WRONG, text


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.TestReport, config: pytest.Config) -> tuple[str, str, Any] | None:
    if config.getoption("summary_only"):
        return "", "", ""
    state = dict(report.user_properties).get("state")
    if report.when == "call" and state not in (None, WRONG, KIT_FAULT):
        return NOT_STARTED, "-", (NOT_STARTED.upper(), {"yellow": True})
    return None


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    for tally in config.stash[TALLIES].values():
        if tally.states:
            terminalreporter.section(f"{tally.manifest.name}, version {tally.manifest.version}")
            for line, colour in tally.lines(config.invocation_params.dir):
                terminalreporter.write_line(line, **({colour: True} if colour else {}))
