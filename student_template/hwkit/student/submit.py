"""`python -m hwkit submit`: checks the answer file as the grader will load it."""

from __future__ import annotations

import dis
import hashlib
import sys
import textwrap
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from types import CodeType

from hwkit.core.feedback import wording
from hwkit.core.feedback.differences import listing
from hwkit.core.feedback.wording import label
from hwkit.core.loading import needs, source
from hwkit.core.model.manifest import distribution_of
from hwkit.core.model.outcome import Fault, Kind
from hwkit.core.model.report import Report, State
from hwkit.core.model.target import Misfit
from hwkit.student.session import Session
from hwkit.student.workspace import Workspace


def submit(folder: Path, file: Path | None, passing: list[str]) -> int:
    """`passing` names the questions that pass in the running notebook whose `file` this is."""
    print(f"Checking {folder.name} ...")
    workspace = Session(lambda folder: Workspace.of_folder(folder, file=file)).run(folder, "--summary-only")
    report, work = workspace.report, workspace.loaded.work
    helpers, packages = _dependencies(workspace)
    problems = [*_definitions(workspace), *_missing_packages(workspace, packages), *_banned(workspace)]
    problems += [*_only_in_the_kernel(report, passing), *[f"{work.tie} Upload only one of them."] * bool(work.tie)]
    notes = [note for note in report.notes if not (work.tie and note.startswith(work.tie))]
    notes += [] if work.cells else _top_level_work(workspace)
    notes += [
        f"{v.question}: {label(v)}. {wording.right_except(v)}".strip()
        for v in report.verdicts
        if v.state != State.PASSED
    ]
    for heading, texts in (("Note", notes), ("PROBLEM", problems)):
        for text in texts:
            print(f"{heading}: {text}")
    passed = sum(verdict.state is State.PASSED for verdict in report.verdicts)
    print(f"\n{passed} of {len(report.verdicts)} questions pass their public tests. Hidden tests remain.")
    if problems:
        print("Each PROBLEM above will cost points on the grader.")
    print(f"Upload {'these files together' if helpers else 'this one file'}:", workspace.path, *helpers, sep="\n  ")
    if work.written:
        blank = [label for label, answer in work.written.items() if not answer]
        place = "are part of the notebook" if work.cells else "are in answers.md: hand it in as your instructor asks"
        print(f"Your written answers {place}.", *[f"Not answered: {', '.join(blank)}."] * bool(blank))
    return 1 if problems else 0


def _only_in_the_kernel(report: Report, passing: list[str]) -> Iterator[str]:
    lost = [v for v in report.verdicts if v.question in passing and v.state is not State.PASSED]
    if lost:
        yield (
            f"{listing([v.question for v in lost])} pass{'es' * (len(lost) == 1)} in the running notebook, and not in "
            "the saved one. Save it, and run this cell again. If that does not help, a cell was deleted, changed "
            "since it ran, or is needed above its place. The grader would say:\n"
            f"{textwrap.indent(wording.message(lost[0]), '  ')}"
        )


def _definitions(workspace: Workspace) -> Iterator[str]:
    for question in workspace.manifest.questions:
        answer = question.target.find(workspace.homework.namespace)
        if answer is None or workspace.loaded.is_broken(question.name):
            yield workspace.writer.fault(Fault(Kind.MISSING, question.name))
            continue
        try:
            if not question.is_class:
                question.target.fit(answer, [None] * len(question.parameters), {})
        except Misfit as misfit:
            yield workspace.writer.fault(Fault(Kind.SIGNATURE, question.name, str(misfit)))


def _banned(workspace: Workspace) -> Iterator[str]:
    for name, trial in workspace.trials.items():
        for fault in [fault for fault in trial.faults if fault.kind is Kind.BANNED][:1]:
            yield f"{name}: {workspace.writer.fault(fault)}"


def _dependencies(workspace: Workspace) -> tuple[list[Path], set[str]]:
    """The student's own files, and the packages, that the answers import."""
    needed, folder = needs.reachable(workspace.loaded.statements, workspace.manifest.holders), workspace.path.parent
    waiting = [name for s in workspace.loaded.statements if s.code and s.binds & needed for name in _imports(s.code)]
    helpers, packages = list[Path](), set[str]()
    while waiting:
        name = waiting.pop()
        files = [*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")]
        if not files and f"{name}.py" in {*workspace.loaded.work.helpers, *workspace.manifest.files}:
            continue  # A cell of the notebook writes it, or it is given.
        if not files or name in ("hwkit", "numpy", "torch"):
            packages.add(name)
            continue
        for path in set(files) - {workspace.path, *helpers}:
            helpers.append(path)
            statements = source.split(path.read_text("utf-8-sig", "replace"), str(path))
            waiting += [name for s in statements if s.code and "__name__" not in s.uses for name in _imports(s.code)]
    given = workspace.manifest.files
    return sorted(p for p in helpers if given.get(p.name) != hashlib.sha256(p.read_bytes()).hexdigest()), packages


def _imports(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME" and instruction.argval:
            yield instruction.argval.partition(".")[0]
        elif isinstance(instruction.argval, CodeType):
            yield from _imports(instruction.argval)


def _missing_packages(workspace: Workspace, packages: set[str]) -> Iterator[str]:
    manifest = workspace.manifest
    installed = set(map(distribution_of, manifest.packages))
    for name in sorted(packages - {*sys.stdlib_module_names, "numpy", manifest.framework} - installed):
        if ban := next((ban for ban in manifest.bans if name in ban.packages), None):
            yield f"An answer imports {name}, which is banned. {ban.instead}"
        elif installed.isdisjoint(map(distribution_of, metadata.packages_distributions().get(name, []))):
            yield f"An answer imports {name}, which the grader does not have."


def _top_level_work(workspace: Workspace) -> Iterator[str]:
    needed = needs.reachable(workspace.loaded.statements, workspace.manifest.holders)
    for statement in workspace.loaded.kept:
        calls = statement.code and any("CALL" in x.opname for x in dis.get_instructions(statement.code))
        is_constant = statement.binds and not statement.text.startswith(("for ", "while ", "with "))
        if calls and not (statement.is_idle or is_constant or statement.binds & needed):
            yield (
                f"Line {statement.line}, `{statement.text[:80]}`, does work at top level each time the file loads. "
                'Put it under `if __name__ == "__main__":`.'
            )
