"""Reads an output folder of `grade-class`, also one of the first release, which has no `run.json`."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, BaseModel, PositiveFloat, ValidationError

from autograder.classes import numbers, tables
from autograder.classes.output import sheets
from autograder.classes.roster import Person
from autograder.course.config import LatePolicy
from autograder.course.course import Course
from autograder.errors import GradeworkError

NUMBERS = ("score", "autograded", "days_late", "late_penalty", "adjustment")


class Facts(BaseModel):
    """What a term needs of `run.json`."""

    assignment: str
    title: str
    total: PositiveFloat
    course: str = ""
    source: str = ""
    due_at: AwareDatetime | None = None
    late: LatePolicy | None = None
    plan: str = ""  # The stamp of its times in course.toml.
    written_points: float = 0
    questions: dict[str, float] = {}  # Their points, without those of extra credit.
    mistakes: dict[str, tuple[str, int]] = {}  # The commonest in each question, and how many made it.
    unmarked: int = 0

    @property
    def out_of(self) -> float:
        return self.total + self.written_points


@dataclass(frozen=True)
class Grade:
    """A row of grades.csv. `keys` are those that are the same in every assignment."""

    assignment: str
    person: Person
    keys: tuple[tuple[str, str], ...]
    status: str
    review: str
    feedback: Path | None
    points: dict[str, float]
    score: float | None
    autograded: float | None
    days_late: float | None
    late_penalty: float | None
    adjustment: float | None


@dataclass(frozen=True)
class Record:
    folder: Path
    facts: Facts
    grades: list[Grade]


def read(folder: Path, course: Course) -> Record:
    if not (folder / "grades.csv").is_file():
        raise GradeworkError(f"{folder} holds no grades.csv. Give the --out folders of grade-class.")
    table, end = tables.read(folder / "grades.csv", _end_of_questions, "It must be as grade-class wrote it.")
    if not table.rows:
        raise GradeworkError(f"{table.path} lists no students. Run grade-class again.")
    # A question may be called as one of our columns is, so the two kinds are read apart.
    asked = [title.strip() for title in table.header[4:end]]
    own = replace(table, header=table.header[:4] + table.header[end:], rows=[r[:4] + r[end:] for r in table.rows])
    facts = _facts(folder, course, asked)
    mark = numbers.decimal_mark(cell for row in table.rows for cell in [row[2], *row[4:end]])

    def number(cell: str, line: int) -> float | None:
        if (value := numbers.parse(cell, mark)) is None and cell.strip():
            raise GradeworkError(f"{table.path}, line {line}: {cell} is not plainly a number.")
        return value

    columns = {name: own.texts(name) for name in ("name", "email", "ids", "status", "review", "feedback", *NUMBERS)}
    grades = []
    for index, (line, shown) in enumerate(zip(table.lines, own.ids("id"), strict=True)):
        cells = {name: sheets.unescaped(column[index]) for name, column in columns.items()}
        if not cells["status"]:
            raise GradeworkError(f"{table.path}, line {line} has no status, so grade-class did not write it.")
        person = Person(cells["name"], shown, cells["email"])
        keys = sheets.keys_in(cells["ids"]) if own.column("ids") is not None else _released_keys(person, facts)
        earned = zip(asked, (number(cell, line) for cell in table.rows[index][4:end]), strict=True)
        points = {name: value for name, value in earned if value is not None}
        page = folder / cells["feedback"] if cells["feedback"] else None
        values = (number(cells[name], line) for name in NUMBERS)
        status = cells["status"].casefold()
        grades.append(Grade(facts.assignment, person, tuple(keys), status, cells["review"], page, points, *values))
    return Record(folder, facts, grades)


def _end_of_questions(table: tables.Table) -> int | None:
    header = [title.strip().casefold() for title in table.header]
    ends = [index for index in range(4, len(header)) if header[index : index + 2] == ["email", "submitted"]]
    return ends[-1] if ends and header[:4] == ["name", "id", "score", "status"] else None


def _released_keys(person: Person, facts: Facts) -> list[tuple[str, str]]:
    """Such a file does not say who issued an id. Moodle's is another for each assignment."""
    keys = [("", person.id * (facts.source != "Moodle")), ("email", person.email)]
    return [key for key in keys if key[1]]


def _facts(folder: Path, course: Course, asked: list[str]) -> Facts:
    path, data = folder / "run.json", dict[str, Any]()
    try:
        if path.exists():
            data = dict(json.loads(path.read_bytes()))
        if "questions" not in data:
            data = _from_course(folder, course, asked, data.get("assignment")) | data
        facts = Facts.model_validate(data)
    except (ValueError, TypeError, ValidationError):
        raise GradeworkError(f"{path} is damaged. Run grade-class again.") from None
    if not set(asked) >= facts.questions.keys():
        raise GradeworkError(f"{folder}: grades.csv and run.json name other questions. Run grade-class again.")
    return facts


def _from_course(folder: Path, course: Course, asked: list[str], name: str | None) -> dict[str, Any]:
    fitting = [each.manifest for each in course.assignments((name,) if name else ()) if each.manifest.names == asked]
    if len(fitting) != 1:
        raise GradeworkError(
            f"{folder} does not say what it graded, and {'several' if fitting else 'no'} assignments of {course.label} "
            "have its questions. Give its course with --course, or run grade-class again."
        )
    (manifest,) = fitting
    questions = {question.name: question.points for question in manifest.questions if not question.extra_credit}
    return {"assignment": manifest.name, "title": manifest.title, "total": manifest.total, "questions": questions}
