"""`gradework verify`: gathers the checks of each assignment and prints them."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from autograder.build import conditions, recording, stale
from autograder.course.course import Assignment
from autograder.errors import GradeworkError
from autograder.judge.client import Judge, cores
from autograder.judge.headlines import title
from autograder.judge.threads import PARSING, JudgeThreads
from autograder.verify import handed_out, sources, variants
from autograder.verify.findings import Audit, Finding
from hwkit.core.feedback import wording
from hwkit.core.model.scoring import score

SEEDS = (0, 1, 2)  # They grade nobody, so they need not be secret.
LEGEND = """\
Tests: public + hidden. Caught: mistakes that the hidden tests fail. Named: those that the public tests diagnose.
Others: alternatives. Right, Wrong: the error of the worst right and of the nearest wrong answer, in tolerances.
Price: the share that a mistake loses. Public, Hidden: what it earns by that or by its conditions, without a mend."""


@dataclass(frozen=True)
class Options:
    """What to check."""

    questions: tuple[str, ...] = ()  # If any are named, only their tests are checked.
    mutants: bool = False
    experiment: bool = True
    strict: bool = False  # Whether advice fails too.


@dataclass
class Examination:
    """What `verify` found in one assignment: an audit of each question, and every finding."""

    assignment: Assignment
    audits: list[Audit] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def errors(self) -> list[str]:
        return [finding.text for finding in self.findings if not finding.is_advice]

    @property
    def advice(self) -> list[str]:
        return [finding.text for finding in self.findings if finding.is_advice]

    def add_errors(self, texts: Iterable[str]) -> None:
        self.findings += map(Finding, texts)


def verify(assignments: list[Assignment], options: Options, console: Console) -> bool:
    """Check these assignments, and print what was found. Returns whether they pass."""
    for question in options.questions:
        if not any(question in assignment.manifest.names for assignment in assignments):
            raise GradeworkError(f"No question is called {question}.")
    examinations = []
    with JudgeThreads(cores()) as threads:
        for examination in threads.map(lambda each: examine(each, options, console, threads), assignments):
            examinations.append(examination)
            _show(examination, options.mutants, console)
    console.print(LEGEND, style="dim")
    console.print(_totals(examinations, options.mutants))
    errors = sum(len(examination.errors) for examination in examinations)
    advice = sum(len(examination.advice) for examination in examinations)
    if errors or (advice and options.strict):
        console.print(f"FAILED: {errors} error(s), and {advice} piece(s) of advice.", style="red")
        return False
    with_advice = f", with {advice} piece(s) of advice" if advice else ""
    console.print(f"Verified{with_advice}.{_left_out(assignments, options)}", style="green", soft_wrap=True)
    return True


def examine(assignment: Assignment, options: Options, console: Console, threads: JudgeThreads) -> Examination:
    found = Examination(assignment)
    is_whole = not options.questions
    with PARSING:
        found.add_errors(sources.drift(assignment))
        zip_problems = list(sources.student_zip_problems(assignment))
        found.add_errors(zip_problems)
        if not zip_problems:
            found.findings += [Finding(text, is_advice=True) for text in stale.lines(assignment)]
        if is_whole:
            found.add_errors(handed_out.missing_names(assignment))
    wanted = [name for name in assignment.manifest.names if name in options.questions or is_whole]
    try:
        with PARSING:
            job = assignment.job(SEEDS[0])
        with threads.new_judge(job) as judge:
            if assignment.config.partial_credit:
                conditions.priced(assignment, judge.ask(recording.declared))  # Refuses a cost that names no condition.
            for name in wanted:
                audit = judge.ask(variants.task, name, list(SEEDS), options.mutants)
                found.audits.append(audit)
                found.findings += audit.findings
            if is_whole:
                found.add_errors(_as_submissions(assignment, judge))
            if is_whole and not zip_problems:
                found.findings += handed_out.notebook_findings(assignment, judge)
        if options.mutants:
            with PARSING:
                found.findings += sources.mutant_findings(assignment, found.audits)
        if is_whole and not zip_problems and options.experiment and handed_out.has_experiment(assignment):
            console.print(f"Running the experiment of {assignment.name}. --no-experiment leaves it out.", style="dim")
            found.findings += handed_out.experiment_findings(assignment)
    except GradeworkError as error:
        found.add_errors([str(error)])
    return found


def _left_out(assignments: list[Assignment], options: Options) -> str:
    """What the options kept from being checked, as a sentence that follows another."""
    if options.questions:
        return " Only the named questions were checked."
    if not options.experiment and any(map(handed_out.has_experiment, assignments)):
        return " No experiment was run."
    return ""


def _as_submissions(assignment: Assignment, judge: Judge) -> Iterator[str]:
    """The problems that show when the reference and the stubs are graded as submissions, in confined workers."""
    total = assignment.config.total
    if not math.isclose(assignment.manifest.total, total, abs_tol=0.006):
        yield f"The points do not add up to {total:g}."
    for seed in SEEDS:
        report = judge.grade(assignment.solution.path, seed)
        failed = [verdict for verdict in report.verdicts if not verdict.state.is_right]
        if failed:
            why = f"{title(failed[0])}: {wording.message(failed[0])}"
            yield f"The reference earns {score(report):g} on seed {seed}. {why}"
            break
    with tempfile.TemporaryDirectory() as folder:
        stubs = Path(folder, assignment.manifest.filename)
        with PARSING:
            stubs.write_text(assignment.stubs, encoding="utf-8")
        earned = score(judge.grade(stubs))
    if earned:
        yield f"The stubs earn {earned:g} points."


def _show(examination: Examination, mutants: bool, console: Console) -> None:
    console.print(_table_of_questions(examination, mutants))
    if any(audit.earnings for audit in examination.audits):
        console.print(_table_of_mistakes(examination.audits))
    for audit in examination.audits:
        if audit.metrics:
            metrics = ", ".join(f"{metric:.4g}" for metric in audit.metrics)
            console.print(f"{audit.question}: the reference measures {metrics}.")
        if audit.unnamed:
            console.print(f"note: {audit.question}: the public tests do not name {', '.join(audit.unnamed)}.")
    for text in examination.advice:
        console.print(f"advice: {text}", style="yellow", soft_wrap=True, markup=False)
    for text in examination.errors:
        console.print(f"ERROR {text}", style="red", soft_wrap=True, markup=False)


def _table_of_questions(examination: Examination, mutants: bool) -> Table:
    manifest = examination.assignment.manifest
    table = Table(title=f"{manifest.name}, version {manifest.version}", title_justify="left", box=box.SIMPLE_HEAD)
    table.add_column("Question", overflow="fold")
    for header in ["Points", "Tests", "Caught", "Named", "Others", "Right", "Wrong"]:
        table.add_column(header, justify="right")
    if mutants:
        table.add_column("Mutants killed", justify="right")
    points = {question.name: question.points for question in manifest.questions}
    for audit in examination.audits:
        cells = [
            audit.question,
            f"{points[audit.question]:g}",
            f"{audit.public_tests}+{audit.hidden_tests}",
            f"{audit.caught}/{audit.mistakes}",
            "" if audit.metrics else f"{audit.named}/{audit.mistakes}",
            str(audit.alternatives),
            f"{audit.worst_right:.1g}",
            f"{audit.nearest_wrong:.2g}" if math.isfinite(audit.nearest_wrong) else "",
        ]
        if mutants:
            made = len(audit.killed) + len(audit.survivors)
            cells.append(f"{len(audit.killed)}/{made}")
        table.add_row(*cells, style="red" if audit.has_errors else None)
    return table


def _table_of_mistakes(audits: list[Audit]) -> Table:
    table = Table("Question", "Mistake", "Price", "Public", "Hidden", "Right except", box=box.SIMPLE_HEAD)
    for column in table.columns:
        column.overflow = "fold"
    for audit in audits:
        question = audit.question
        for earning in sorted(audit.earnings, key=lambda earning: min(earning.hidden)):
            price = "" if earning.price is None else f"{earning.price:.0%}"
            hidden = " or ".join(f"{share:.0%}" for share in sorted(set(earning.hidden)))
            when = Text("; ".join(earning.when))
            table.add_row(question, earning.mistake, price, f"{earning.public:.0%}", hidden, when)
            question = ""  # Only its first row names it.
    return table


def _totals(examinations: list[Examination], mutants: bool) -> str:
    audits = []
    for examination in examinations:
        audits += examination.audits
    questions = "1 question" if len(audits) == 1 else f"{len(audits)} questions"
    public = sum(audit.public_tests for audit in audits)
    hidden = sum(audit.hidden_tests for audit in audits)
    alternatives = sum(audit.alternatives for audit in audits)
    mistakes = sum(audit.mistakes for audit in audits)
    caught = sum(audit.caught for audit in audits)
    named = sum(audit.named for audit in audits)
    symptoms = sum(audit.symptoms for audit in audits)
    text = (
        f"{questions}, {public} public and {hidden} hidden tests, {alternatives} alternatives. "
        f"Of {mistakes} mistakes, {caught} are caught and {named} are named by the public tests."
    )
    if symptoms:
        text += f" Another {symptoms} show only a symptom that many bugs share, and are told as that."
    if mutants:
        made = sum(_count_mutants(examination.audits) for examination in examinations)
        alive = sum(len(sources.survivors(examination.audits)) for examination in examinations)
        text += f" Of {made} mutants, {made - alive} are killed."
    return text


def _count_mutants(audits: list[Audit]) -> int:
    """A mutant of a helper counts once, though several questions try it."""
    distinct = set[tuple[str, ...]]()
    for audit in audits:
        distinct.update(tuple(mutant) for mutant in audit.killed + audit.survivors)
    return len(distinct)
