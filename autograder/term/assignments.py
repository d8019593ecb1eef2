"""Reads the output folders of `grade-class` and `quiz` that make up a term."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.classes import numbers, tables
from autograder.classes.late import stamp
from autograder.classes.output import folder, migration
from autograder.classes.output.record import RunRecord, StoredGrade
from autograder.classes.review import GradeStatus
from autograder.course.config import AssignmentPolicy
from autograder.course.course import COURSE_FILE, Course
from autograder.errors import GradeworkError
from autograder.quiz import record as quiz_record
from autograder.quiz import responses
from autograder.quiz.record import Marked, Quiz

QUIZ = "-quiz"  # After the name of its assignment.


@dataclass(frozen=True)
class GradedAssignment:
    """An assignment of the term."""

    folder: Path
    record: RunRecord
    plan: AssignmentPolicy
    is_quiz: bool = False

    @property
    def label(self) -> str:
        """The short name, for a table."""
        short = self.name.removesuffix(QUIZ).partition("_")[0]
        return f"{short} quiz" if self.is_quiz else short

    @property
    def page(self) -> str:
        """Of its folder, about the whole class."""
        return quiz_record.RESULTS_PAGE if self.is_quiz else folder.REPORT

    @property
    def name(self) -> str:
        return self.record.assignment


def read_all(course: Course, folders: Sequence[Path], out: Path) -> list[GradedAssignment]:
    """In the order of their due times. One that has none keeps the place that its name gives it."""
    distinct = {path.resolve(): path for path in folders}
    distinct.pop(out.resolve(), None)  # `grades/*` names the term's own folder too.
    found: dict[str, GradedAssignment] = {}
    for path in distinct.values():
        if (path / folder.TERM_SHEET).is_file() and not (path / folder.RECORD).exists():
            continue  # It names the totals of earlier weeks as well.
        assignment = _read_quiz(path, course) if (path / quiz_record.QUIZ).exists() else _read(path, course)
        if assignment.name in found:
            raise GradeworkError(
                f"{found[assignment.name].folder} and {path} both hold {assignment.name}. Give one of them."
            )
        found[assignment.name] = assignment
    if not any(assignment.plan.weight for assignment in found.values()):
        raise GradeworkError("No assignment with a weight above 0 was given.")

    names = sorted(found, key=_with_padded_numbers)
    dues = {}
    for name, assignment in found.items():
        due = assignment.record.due_at or assignment.plan.due
        if due:
            dues[name] = due
    places = [place for place, name in enumerate(names) if name in dues]
    by_due_time = sorted((names[place] for place in places), key=lambda name: dues[name])
    for place, name in zip(places, by_due_time, strict=True):
        names[place] = name
    return [found[name] for name in names]


def _with_padded_numbers(name: str) -> str:
    """So that hw2 sorts before hw10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(10), name)


def _read(path: Path, course: Course) -> GradedAssignment:
    record = migration.read(path, course)
    if record is None and (path / folder.CACHE).is_dir():
        raise GradeworkError(f"The run of grade-class in {path} has not finished. Run it again, and it resumes.")
    if record is None:
        raise GradeworkError(f"{path} holds no grades.csv of grade-class. Give the --out folders of that command.")
    if not record.grades:
        raise GradeworkError(f"{path} lists no students. Run grade-class again.")
    _require_own_course(path, record, course)
    _require_same_policy(path, record, course)
    _require_same_scores(path, record)
    return GradedAssignment(path, record, course.plan(record.assignment))


def _read_quiz(path: Path, course: Course) -> GradedAssignment:
    """A marked quiz counts as one more assignment. Who is excused from the homework is excused from it too."""
    quiz = quiz_record.read(Quiz, path / quiz_record.QUIZ)
    marked = quiz_record.read(Marked, path / quiz_record.MARKED)
    if quiz is None or marked is None:
        raise GradeworkError(f"The quiz in {path} is not marked yet. Run quiz with --responses, or leave it out.")
    if folder.is_edited(path, quiz_record.SCORES):
        raise GradeworkError(
            f"{path / quiz_record.SCORES} was changed after it was written. Move it away, correct the answers, "
            "and run quiz with --responses again."
        )
    grades = []
    for mark in responses.marks(quiz, marked):
        person = mark.person
        grade = StoredGrade(
            name=person.name,
            id=person.id,
            email=person.email,
            keys=list(person.other_ids) or person.keys,
            status=GradeStatus.GRADED if mark.answers else GradeStatus.MISSING,
            score=mark.points,
        )
        grades.append(grade)
    record = RunRecord(assignment=quiz.assignment + QUIZ, title=quiz.title, total=quiz.size, grades=grades)
    homework = course.plan(quiz.assignment)
    settings = homework.quiz.model_dump(exclude_unset=True) | {"excused": homework.excused + homework.quiz.excused}
    plan = AssignmentPolicy.model_validate(settings).model_copy(update={"due": homework.due})
    return GradedAssignment(path, record, plan, is_quiz=True)


def _require_own_course(path: Path, record: RunRecord, course: Course) -> None:
    """Outside any course a command falls back on the one in the package, which has nobody's weights."""
    if not course.is_packaged or record.course in ("", str(course.root)):
        return
    if (Path(record.course) / COURSE_FILE).exists():
        raise GradeworkError(
            f"{path} was graded with the course in {record.course}, whose {COURSE_FILE} has the term's policy. "
            "Give that course with --course."
        )


def _require_same_policy(path: Path, record: RunRecord, course: Course) -> None:
    """Stop if the scores were made under another policy than today's."""
    plan = course.plan(record.assignment)
    has_due_time = record.given.due or plan.due
    late = course.config.late if has_due_time else None
    changed = []
    if late != record.late:
        changed.append("late policy")
    elif late and record.plan not in ("", stamp(course, record.assignment, record.given.due)):
        changed.append("due time or extensions, or their zone")
    if plan.written_points != record.written_points:
        changed.append("written_points")
    if changed:
        raise GradeworkError(
            f"{course.root / COURSE_FILE} has changed since {record.assignment} was graded, in its "
            f"{' and '.join(changed)}. Run grade-class into {path} again to apply that."
        )


def _require_same_scores(path: Path, record: RunRecord) -> None:
    """The term counts run.json, so a score that someone typed into grades.csv would be lost."""
    sheet = path / folder.GRADES
    if not sheet.exists():
        return
    table, column = tables.read(sheet, _score_column, "It must be as grade-class wrote it.")
    cells = [row[column] for row in table.rows]
    decimal_mark = numbers.decimal_mark(cells)
    shown = Counter(numbers.written(numbers.parse(cell, decimal_mark)) for cell in cells)
    recorded = Counter(numbers.written(grade.score) for grade in record.grades)
    if shown != recorded:
        raise GradeworkError(
            f"The scores in {sheet} were changed after grade-class wrote them. Move that file away, and give the "
            "changes to grade-class with --adjustments, so that they reach the students' pages and the term."
        )


def _score_column(table: tables.CsvTable) -> int | None:
    """The first, since a question may be called score too."""
    titles = [title.strip().casefold() for title in table.header]
    return titles.index("score") if "score" in titles else None
