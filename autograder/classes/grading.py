"""Grades everyone, and gathers what the class's files are made of."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from rich.console import Console
from rich.progress import track

from autograder.classes import mistakes, review, scores
from autograder.classes.copies import Copies
from autograder.classes.downloads.handin import Fate, FileFate, Handin
from autograder.classes.gradebooks.book import CellChange
from autograder.classes.grades import Grade
from autograder.classes.identity.person import Person
from autograder.classes.inputs import Inputs
from autograder.classes.mistakes import Suspect
from autograder.classes.output.folder import OutputFolder
from autograder.classes.output.pages import PageWriter
from autograder.classes.pool import Pool
from autograder.classes.roster import Student, by_handin
from autograder.classes.written import finding
from autograder.classes.written.marking import Marking
from autograder.classes.zeros import ZeroFinder
from autograder.judge import headlines
from hwkit.core.loading.writing import Attachment, WrittenWork


@dataclass
class GradedClass:
    """What came of one run."""

    copies: Copies[Handin]
    notes: list[str] = field(default_factory=list)  # About the whole class.
    grades: list[Grade] = field(default_factory=list)
    files: list[tuple[FileFate, list[Person]]] = field(default_factory=list)  # Every file, with whose it is.
    suspects: list[Suspect] = field(default_factory=list)
    changes: list[CellChange] = field(default_factory=list)  # To the gradebook.

    @property
    def overwritten(self) -> list[CellChange]:
        """The changes to cells that held a grade. Those that lower it come first."""
        changes = [change for change in self.changes if change.old]
        return sorted(changes, key=lambda change: (not change.falls, change.grade.name.casefold()))


def grade_all(
    inputs: Inputs, students: list[Student], marking: Marking, pool: Pool, out: OutputFolder, console: Console
) -> GradedClass:
    """Each submission's pages are written as its report arrives, so that no report stays in memory."""
    graded = GradedClass(_copies(inputs))
    pages = PageWriter(inputs, out, marking)
    handed = finding.handed_out(inputs.assignment)
    finder = ZeroFinder(inputs.assignment)
    teams = by_handin(students)
    reports = pool.grade([handin.path for handin in teams if handin.path], inputs.download.drafts)
    for handin, team in track(list(teams.items()), "Grading", console=console, refresh_per_second=2):
        judged = next(reports) if handin.path else None
        summary = review.summarise(handin, judged)
        files = list(review.fates_of(handin, judged))
        work = _written_work(team, handed)
        zeros = []
        if judged and summary.status is review.GradeStatus.GRADED and not handin.over_limit:
            zeros = finder.find(judged)
        grades = []
        marked = marking.add(team, work, judged.work if judged else None)
        for student in marking.add_zeros(marked, zeros):
            points = {name: mark.points for name, mark in marking.zero_marks_of(student).items()}
            grades.append(scores.grade_of(inputs, student, summary.with_marks(points)))
        grades = pages.write_feedback(grades, judged)
        if judged:
            grades = pages.write_code(grades, judged, files)
            graded.copies.add(handin, judged.work)
            note = judged.report.for_staff or headlines.warning(judged.report)
            if note and note not in graded.notes:
                graded.notes.append(note)
        graded.grades += grades
        people = [student.person for student in team]
        graded.files += [(file, people) for file in files]

    graded.files += _unused_files(inputs, students)
    graded.suspects = mistakes.suspects(graded.grades)
    graded.grades = [mistakes.with_suspects(grade, graded.suspects) for grade in graded.grades]
    graded.notes += pages.finish()
    graded.notes += _about_options(inputs, graded.grades)
    return graded


def _written_work(team: list[Student], handed: finding.HandedOut) -> WrittenWork:
    """What these partners wrote, in the upload that counts or else in any other of theirs."""
    handin = team[0].handin
    if not handin.path:
        return WrittenWork()
    others = handin.unused_files
    for student in team:
        if student.own_handin and student.own_handin.path:
            others += [student.own_handin.path, *student.own_handin.unused_files]
    elsewhere = (_written_in(path, handed) for path in others)
    return finding.with_earlier(_written_in(handin.path, handed), elsewhere)


def _written_in(path: Path, handed: finding.HandedOut) -> WrittenWork:
    """One file that the machine cannot read must neither stop the class nor pass for no answer."""
    try:
        return finding.in_upload(path, handed)
    except OSError as error:
        problem = f"The machine could not read it ({error.strerror}). Run the command again."
        return WrittenWork(attachments=(Attachment(name=path.name, data=None, problem=problem),))


def _copies(inputs: Inputs) -> Copies[Handin]:
    copies = Copies[Handin](inputs.assignment.stubs, inputs.assignment.solution.text)
    for term in inputs.earlier_terms:
        for where, work in term.works.items():
            copies.add_earlier(where, work)
    return copies


def _unused_files(inputs: Inputs, students: list[Student]) -> Iterator[tuple[FileFate, list[Person]]]:
    used = {student.handin for student in students}
    for handin in inputs.download.handins:
        if handin not in used:
            for file in handin.files:
                yield replace(file, fate=Fate.SUPERSEDED, note="the group's upload counts"), list(handin.people)
    for file in inputs.download.strays:
        yield file, []


def _about_options(inputs: Inputs, grades: list[Grade]) -> Iterator[str]:
    options = inputs.options
    if options.keep_higher:
        if not inputs.gradebook and all(grade.previous is None for grade in grades):
            yield "--keep-higher changed nothing: this download holds no earlier scores."
        total = inputs.manifest.most + inputs.written_points
        above = sum(_was_above(grade, total) for grade in grades)
        if above:
            yield f"{above} earlier score(s) above the total of {total:g} were kept unscaled. Has the total changed?"
    if not inputs.gradebook and (options.column or options.unscaled):
        yield "--column and --unscaled change nothing without --gradebook."


def _was_above(grade: Grade, total: float) -> bool:
    bonus = sum(max(0, each.points) for each in grade.student.adjustments if not each.label)
    return (grade.previous or 0) > total + bonus
