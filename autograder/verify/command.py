"""`gradework verify`: gathers the checks of each assignment and prints them."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from autograder.build import conditions
from autograder.course.course import Assignment
from autograder.errors import GradeworkError
from autograder.judge.client import Judge, cores
from autograder.judge.headlines import title
from autograder.verify import sources, variants
from autograder.verify.findings import Audit
from hwkit.core.feedback import wording
from hwkit.core.model.scoring import score

SEEDS = (0, 1, 2)
LEGEND = """\
Tests: public + hidden. Caught: mistakes that the hidden tests fail. Named: those that the public tests diagnose.
Others: alternatives. Right, Wrong: the error of the worst right and of the nearest wrong answer, in tolerances."""


@dataclass
class Examination:
    assignment: Assignment
    audits: list[Audit] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def verify(assignments: list[Assignment], questions: tuple[str, ...], mutants: bool, console: Console) -> bool:
    if unknown := set(questions) - {name for assignment in assignments for name in assignment.manifest.names}:
        raise GradeworkError(f"No question is called {min(unknown)}.")
    reports = []
    with ThreadPoolExecutor(cores()) as pool:
        for report in pool.map(lambda assignment: _examine(assignment, questions, mutants), assignments):
            reports.append(report)
            _show(report, mutants, console)
    console.print(LEGEND, style="dim")
    console.print(_totals(reports, mutants))
    problems = sum(len(report.problems) for report in reports)
    console.print(f"FAILED: {problems} problem(s)." if problems else "Verified.", style="red" if problems else "green")
    return not problems


def _examine(assignment: Assignment, questions: tuple[str, ...], mutants: bool) -> Examination:
    report = Examination(assignment, problems=list(sources.drift(assignment)))
    try:
        report.problems += sources.student_zip_problems(assignment)
        if assignment.config.partial_credit:
            conditions.priced(assignment)
        with Judge(assignment.job(SEEDS[0])) as judge:
            for name in assignment.manifest.names:
                if name in questions or not questions:
                    report.audits.append(judge.ask(variants.task, name, list(SEEDS), mutants))
                    report.problems += report.audits[-1].problems
            if not questions:
                report.problems += _full_path(assignment, judge)
        if mutants:
            report.problems += sources.mutant_problems(assignment, report.audits)
    except GradeworkError as error:
        report.problems.append(str(error))
    return report


def _full_path(assignment: Assignment, judge: Judge) -> Iterator[str]:
    """Grade the reference and the stubs as submissions, in confined workers."""
    total = assignment.config.total
    if not math.isclose(assignment.manifest.total, total, abs_tol=0.006):
        yield f"The points do not add up to {total:g}."
    for seed in SEEDS:
        report = judge.grade(assignment.solution.path, seed)
        if failed := [verdict for verdict in report.verdicts if not verdict.state.is_right]:
            why = f"{title(failed[0])}: {wording.message(failed[0])}"
            yield f"The reference earns {score(report):g} on seed {seed}. {why}"
            break
    with tempfile.TemporaryDirectory() as folder:
        stubs = Path(folder, assignment.manifest.filename)
        stubs.write_text(assignment.stubs, encoding="utf-8")
        if earned := score(judge.grade(stubs)):
            yield f"The stubs earn {earned:g} points."


def _show(report: Examination, mutants: bool, console: Console) -> None:
    manifest = report.assignment.manifest
    table = Table(title=f"{manifest.name}, version {manifest.version}", title_justify="left", box=box.SIMPLE_HEAD)
    table.add_column("Question", overflow="fold")
    for header in ["Points", "Tests", "Caught", "Named", "Others", "Right", "Wrong"] + ["Mutants killed"] * mutants:
        table.add_column(header, justify="right")
    points = {question.name: question.points for question in manifest.questions}
    for audit in report.audits:
        killed = f"{len(audit.killed)}/{len(audit.killed) + len(audit.survivors)}"
        table.add_row(
            audit.question,
            f"{points[audit.question]:g}",
            f"{audit.public_tests}+{audit.hidden_tests}",
            f"{audit.caught}/{audit.mistakes}",
            "" if audit.metrics else f"{audit.named}/{audit.mistakes}",
            str(audit.alternatives),
            f"{audit.worst_right:.1g}",
            f"{audit.nearest_wrong:.2g}" if math.isfinite(audit.nearest_wrong) else "",
            *[killed] * mutants,
            style="red" if audit.problems else None,
        )
    console.print(table)
    if any(audit.scores for audit in report.audits):
        console.print(_scores(report.audits))
    for audit in report.audits:
        if audit.metrics:
            console.print(f"{audit.question}: the reference measures {', '.join(f'{x:.4g}' for x in audit.metrics)}.")
        if audit.unnamed:
            console.print(f"note: {audit.question}: the public tests do not name {', '.join(audit.unnamed)}.")
    for problem in report.problems:
        console.print(f"PROBLEM {problem}", style="red", soft_wrap=True, markup=False)


def _scores(audits: list[Audit]) -> Table:
    table = Table("Question", "Mistake", "Earns", "Right except", box=box.SIMPLE_HEAD)
    for column in table.columns:
        column.overflow = "fold"
    for audit in audits:
        for index, (name, share, when) in enumerate(sorted(audit.scores, key=lambda row: row[1])):
            table.add_row("" if index else audit.question, name, f"{share:.0%}", Text("; ".join(when)))
    return table


def _totals(reports: list[Examination], mutants: bool) -> str:
    audits = [audit for report in reports for audit in report.audits]

    def total(name: str) -> int:
        return sum(getattr(audit, name) for audit in audits)

    text = (
        f"{len(audits)} question{'s' * (len(audits) != 1)}, "
        f"{total('public_tests')} public and {total('hidden_tests')} hidden tests, "
        f"{total('alternatives')} alternatives. Of {total('mistakes')} mistakes, {total('caught')} are caught "
        f"and {total('named')} are named by the public tests."
    )
    if mutants:
        made = sum(len({tuple(m) for audit in r.audits for m in audit.killed + audit.survivors}) for r in reports)
        text += f" Of {made} mutants, {made - sum(len(sources.survivors(r.audits)) for r in reports)} are killed."
    return text
