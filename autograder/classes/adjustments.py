"""Reads `--adjustments`: points added or taken, each with its reason.

A row with a label such as W1 is a mark, which `written/` checks and gives out.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.classes import numbers, tables
from autograder.classes.roster import Adjustment, Student, ids_of
from autograder.classes.written import labels
from autograder.errors import GradeworkError
from autograder.judge.headlines import UNPRINTABLE

EXPECTED = "It needs the columns id, points and reason."
MAX_STRANGERS = 10  # In one message.


@dataclass(frozen=True)
class AdjustmentRow:
    """A row that is filled in."""

    path: Path
    line: int
    id: str
    points: float
    question: str
    reason: str

    @property
    def where(self) -> str:
        return f"{self.path}, line {self.line}"

    @property
    def label(self) -> str:
        """It is empty unless the row is a mark."""
        return labels.read(self.question)

    @property
    def subject(self) -> str:
        """What the points are for. A student gets points once for each subject."""
        return self.label or ": ".join(filter(None, [self.question, self.reason]))

    @property
    def adjustment(self) -> Adjustment:
        return Adjustment(points=self.points, reason=self.subject)


@dataclass(frozen=True)
class AdjustmentFile:
    """A file of adjustments."""

    path: Path
    rows: list[AdjustmentRow]
    notes: list[str]
    is_own_sheet: bool  # Whether it is one of the output folder's sheets of marks.


def read_all(named: Sequence[Path], own_sheets: Sequence[Path], most: float) -> list[AdjustmentFile]:
    """Each file once, with the folder's own sheets whether or not they are named. No row may exceed `most`."""
    files: dict[Path, AdjustmentFile] = {}
    for path in own_sheets:
        files[path.resolve()] = _read(path, most, is_own_sheet=True)
    for path in named:
        if path.resolve() not in files:
            files[path.resolve()] = _read(path, most, is_own_sheet=False)
    return list(files.values())


def assign(files: list[AdjustmentFile], students: list[Student]) -> list[Student]:
    """The students, each with their adjustments."""
    own_sheets = {file.path for file in files if file.is_own_sheet}
    adjusted = []
    for student, rows in zip(students, _rows_by_student(files, students), strict=True):
        counted: dict[str, AdjustmentRow] = {}
        for row in rows:
            first = counted.setdefault(row.subject.casefold(), row)
            if first is row:
                continue
            if not _is_copy(row, first, own_sheets):
                raise GradeworkError(
                    f"{row.where} repeats {first.where}: {student.person.label} would get points twice for "
                    "the same reason. Keep one row."
                )
        adjustments = tuple(row.adjustment for row in counted.values())
        adjusted.append(replace(student, adjustments=adjustments))
    return adjusted


def _is_copy(row: AdjustmentRow, first: AdjustmentRow, own_sheets: set[Path]) -> bool:
    """Whether a row only repeats what a sheet of marks says in another file."""
    if row.path == first.path or row.points != first.points:
        return False
    return first.path in own_sheets


def _rows_by_student(files: list[AdjustmentFile], students: list[Student]) -> list[list[AdjustmentRow]]:
    """A row is for the student with its id, or for all who share the hand-in with that code."""
    ids = ids_of(students)
    teams = defaultdict[str, list[int]](list)
    for place, student in enumerate(students):
        teams[student.handin.code].append(place)
    found: list[list[AdjustmentRow]] = [[] for _ in students]
    strangers = []
    for file in files:
        for row in file.rows:
            if row.label:
                continue
            meant = ids.find(row.id, row.where)
            team = teams[row.id.casefold()] if meant is None else [meant]
            if not team:
                strangers.append(f"{row.where}: the id {row.id} matches nobody.")
            for place in team:
                found[place].append(row)
    if strangers:
        lines = strangers[:MAX_STRANGERS]
        if len(strangers) > MAX_STRANGERS:
            lines.append(f"So do {len(strangers) - MAX_STRANGERS} more.")
        lines.append(
            "Use an id or an email of grades.csv, or a code of marks.csv. Only --gradebook knows who is absent."
        )
        raise GradeworkError("\n".join(lines))
    return found


def _read(path: Path, most: float, is_own_sheet: bool) -> AdjustmentFile:
    table, _ = tables.read(path, _has_columns, EXPECTED)
    rows = list(_filled_rows(table))
    for row in rows:
        _check(row, most)
    return AdjustmentFile(path, rows, list(_notes(table)), is_own_sheet)


def _filled_rows(table: tables.CsvTable) -> Iterator[AdjustmentRow]:
    cells = [_signed(cell) for cell in table.texts("points")]
    decimal_mark = numbers.decimal_mark(cells)
    ids = table.ids("id")
    questions = table.texts("question")
    reasons = table.texts("reason")
    for index, cell in enumerate(cells):
        if not cell:
            continue
        line = table.lines[index]
        points = numbers.parse(cell, decimal_mark)
        if points is None:
            raise GradeworkError(
                f"{table.path}, line {line}: cannot tell how many points {cell} is. Write a number such as 3 or -1.5."
            )
        words = UNPRINTABLE.sub(" ", reasons[index]).split()
        yield AdjustmentRow(
            path=table.path,
            line=line,
            id=ids[index],
            points=round(points, 2),
            question=questions[index],
            reason=" ".join(words),
        )


def _check(row: AdjustmentRow, most: float) -> None:
    if row.reason.isdecimal():
        raise GradeworkError(
            f"{row.where}: the reason is only {row.reason}, which may be the decimals of the points. "
            "Write the points with a full stop, as in 2.5, and the reason in words."
        )
    if row.label:
        return
    if abs(row.points) > most:
        raise GradeworkError(f"{row.where}: {row.points:g} points is more than the whole assignment gives, {most:g}.")
    if not row.id:
        raise GradeworkError(f"{row.where} has points but no id.")
    if not row.reason:
        raise GradeworkError(f"{row.where} gives no reason. The student sees it beside the points.")


def _notes(table: tables.CsvTable) -> Iterator[str]:
    if not table.rows:
        yield f"{table.path} has no rows, so it changes nothing."
    for line, points, question in zip(table.lines, table.texts("points"), table.texts("question"), strict=True):
        # Written answers that have no mark are counted elsewhere.
        if not points and not labels.read(question):
            yield f"{table.path}, line {line} has no points, so it changes nothing."


def _has_columns(table: tables.CsvTable) -> bool | None:
    for title in ("id", "points", "reason"):
        if table.column(title) is None:
            return None
    return True


def _signed(cell: str) -> str:
    """The cell with its sign as Python writes it. A word processor makes a dash of a minus."""
    cell = re.sub(r"^'?\+\s*(?=[\d.,])", "", cell)
    return re.sub(r"^'?[-−–]\s*", "-", cell)
