"""`python -m hwkit submit`: checks the work as the grader will load it, and as the marker will see it."""

from __future__ import annotations

import ast
import dis
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hwkit.core.feedback import wording
from hwkit.core.feedback.messages import Writer
from hwkit.core.loading import needs
from hwkit.core.loading.statements import Statement
from hwkit.core.model.outcome import Fault, Kind
from hwkit.core.model.report import Report, State
from hwkit.core.model.target import Misfit
from hwkit.student import imports, preview
from hwkit.student.interrupts import INTERRUPTED, Interrupted, Interrupts, StoppableSession
from hwkit.student.workspace import Workspace


def is_ready(folder: Path, file: Path | None, passing: list[str]) -> bool:
    """Check the work, and print what was found and what to upload. Returns whether there was no problem.

    `passing` names the questions that pass in the running notebook whose `file` this is.
    """
    print(f"Checking {file.name if file else folder.name} ...")
    opened = list[Workspace]()

    def open_work(folder: Path) -> Workspace:
        opened.append(Workspace.of_folder(folder, file=file))
        return opened[0]

    def place(filename: str, line: int) -> str:
        return opened[0].place(filename, line) if opened else ""

    interrupts = Interrupts(place)
    try:
        with interrupts.watched(again="check your work again before you upload it."):
            workspace = StoppableSession(open_work, screen=sys.stdout, interrupts=interrupts).run(
                folder, "--summary-only"
            )
            return _tell(workspace, passing)
    except Interrupted as interrupt:
        print(interrupt)
    sys.exit(INTERRUPTED)


def _tell(workspace: Workspace, passing: list[str]) -> bool:
    folder = workspace.folder
    report = workspace.report
    helpers, packages = imports.dependencies(workspace.path, workspace.loaded, workspace.manifest)
    problems = [
        *_definitions(workspace),
        *imports.unavailable(packages, workspace.manifest),
        *_banned(workspace),
        *_only_in_the_kernel(report, passing),
    ]
    tie = workspace.loaded.work.tie
    if tie:
        problems.append(f"{tie} Upload only one of them.")

    written_files = preview.show(folder, workspace.path, workspace.manifest)
    for note in _notes(workspace, passing):
        print(f"Note: {note}")
    for problem in problems:
        print(f"PROBLEM: {problem}")
    passed = sum(verdict.state is State.PASSED for verdict in report.verdicts)
    print(f"\n{passed} of {len(report.verdicts)} questions pass their public tests. Hidden tests remain.")
    if problems:
        print("Each PROBLEM above will cost points on the grader.")
    _say_what_to_upload([workspace.path, *helpers, *written_files])
    return not problems


def _say_what_to_upload(files: list[Path]) -> None:
    files = list(dict.fromkeys(files))
    print("Upload these files together:" if len(files) > 1 else "Upload this one file:")
    for file in files:
        print(f"  {file}")


def _notes(workspace: Workspace, passing: list[str]) -> Iterator[str]:
    loaded = workspace.loaded
    without_tie = replace(loaded, work=replace(loaded.work, tie=""))  # Here a tie is a problem, not a note.
    yield from Writer(workspace.manifest, without_tie).notes(every_file=False)
    if not loaded.work.cells:
        yield from _top_level_work(workspace)
    verdicts = workspace.report.verdicts
    for verdict in verdicts:
        if verdict.state is State.PASSED:
            continue
        note = f"{verdict.question}: {wording.label(verdict)}. {wording.what_it_costs(verdict)}".strip()
        if verdict.has_failed and verdict.question not in passing:  # One that passes there is a problem, below.
            note += "\n" + textwrap.indent(wording.message(verdict, with_cost=False), "  ")
        yield note


def _only_in_the_kernel(report: Report, passing: list[str]) -> Iterator[str]:
    failing = [verdict for verdict in report.verdicts if verdict.state is not State.PASSED]
    lost = [verdict for verdict in failing if verdict.question in passing]
    if not lost:
        return
    names = wording.listing([verdict.question for verdict in lost])
    verb = "passes" if len(lost) == 1 else "pass"
    yield (
        f"{names} {verb} in the running notebook, and not in the saved one. Save it, and run this cell again. "
        "If that does not help, a cell was deleted, changed since it ran, or is needed above its place. "
        f"The grader would say:\n{textwrap.indent(wording.message(lost[0]), '  ')}"
    )


def _definitions(workspace: Workspace) -> Iterator[str]:
    """The answers that are missing, or whose parameters are not those of the stub."""
    for question in workspace.manifest.questions:
        answer = question.target.find(workspace.homework.namespace)
        if answer is None or workspace.loaded.is_broken(question.name):
            yield workspace.writer.fault(Fault(Kind.MISSING, question.name))
        elif not question.is_class:
            arguments = [None for _ in question.parameters]
            try:
                question.target.fit(answer, arguments, {})
            except Misfit as misfit:
                yield workspace.writer.fault(Fault(Kind.SIGNATURE, question.name, str(misfit)))


def _banned(workspace: Workspace) -> Iterator[str]:
    for name, trial in workspace.trials.items():
        faults = [fault for fault in trial.faults if fault.kind is Kind.BANNED]
        if faults:
            yield f"{name}: {workspace.writer.fault(faults[0])}"


def _top_level_work(workspace: Workspace) -> Iterator[str]:
    needed = needs.reachable(workspace.loaded.statements, workspace.manifest.holders)
    for statement in workspace.loaded.kept:
        if _does_work(statement) and statement.node and not statement.binds & needed:
            yield (
                f"Line {statement.line}, `{statement.text[:80]}`, does work at top level each time the file loads. "
                'Put it under `if __name__ == "__main__":`.'
            )


def _does_work(statement: Statement) -> bool:
    """Whether it calls something, other than to define a function or to set a constant."""
    if statement.code is None or statement.is_idle:
        return False
    is_constant = statement.binds and not isinstance(statement.node, ast.For | ast.While | ast.With)
    if is_constant:
        return False
    return any("CALL" in instruction.opname for instruction in dis.get_instructions(statement.code))
