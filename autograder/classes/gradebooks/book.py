"""An instructor's export, with one column filled in. A system would take a column of ours for a new assignment."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autograder.classes import numbers, tables
from autograder.classes.concerns import Concern, Topic
from autograder.classes.gradebooks import blackboard, brightspace, canvas, columns, moodle
from autograder.classes.gradebooks.layout import Entry, Layout
from autograder.classes.grades import Grade
from autograder.errors import GradeworkError
from hwkit.core.model.manifest import Manifest

LAYOUTS = (brightspace.layout, blackboard.layout, canvas.layout, moodle.layout)
EXPECTED = (
    "Give Canvas's export (with the columns Student and ID), Moodle's grading worksheet (Identifier and Grade), "
    "Blackboard's (Username, and titles that end in |id) or Brightspace's (OrgDefinedId or Username, and Points Grade)."
)
NO_GRADE = re.compile(r"-*|needs (grading|marking)|in progress", re.IGNORECASE)
EXCUSED = re.compile(r"ex|excused|exempt(ed)?", re.IGNORECASE)


@dataclass(frozen=True)
class CellChange:
    """A new value for one student's cell."""

    grade: Grade
    old: str  # Empty where the cell held no grade.
    new: str
    falls: bool


@dataclass(frozen=True)
class FilledGradebook:
    """The file to import, and how it differs from the export."""

    content: bytes
    grades: list[Grade]  # Those given, with a concern where a score was not entered in full.
    changes: list[CellChange]


class Gradebook:
    """An export, and this assignment's column in it. A seat is an index of `people`."""

    def __init__(
        self,
        path: Path,
        manifest: Manifest,
        column: str | None = None,
        unscaled: bool = False,
        written_points: float = 0,
    ) -> None:
        self._table, self._layout = tables.read(path, _layout, EXPECTED)
        self._rows = list(self._layout.people)
        self.people = list(self._layout.people.values())
        if not self.people:
            raise GradeworkError(f"{path} lists no students.")
        self._column = columns.choose(self._table, self._layout, manifest, column)
        self.system = self._layout.system
        self.title = self._table.header[self._column.index].strip()

        possible = self._column.possible.strip()
        self._decimal_mark = numbers.decimal_mark(self._figures())
        self._possible = numbers.parse(possible, self._decimal_mark)
        if possible and not unscaled and (self._possible is None or self._possible < 0):
            raise GradeworkError(
                f"{path}: cannot tell how many points {possible} is, in the column {self.title}. "
                "Write it as a plain number, such as 1000 or 1.5, or give --unscaled."
            )
        self._total = manifest.total + written_points
        self._scale = 1.0
        if self._possible and not unscaled:
            self._scale = self._possible / self._total

    @property
    def is_scaled(self) -> bool:
        return self._scale != 1

    def notes(self) -> Iterator[str]:
        if not self._possible:
            yield f"The gradebook gives its column no points possible, so scores are out of {self._total:g}."
        elif self.is_scaled:
            yield (
                f"The gradebook's column is out of {self._possible:g}, so its scores were scaled to that. "
                f"To enter them out of {self._total:g}, give --unscaled."
            )
        elif self._possible != self._total:
            yield f"The gradebook's column is out of {self._possible:g}. Scores were entered out of {self._total:g}."

    def entry(self, seat: int) -> Entry:
        return self._layout.entries.get(self._rows[seat], Entry())

    def is_excused(self, seat: int) -> bool:
        return bool(EXCUSED.fullmatch(self._cell(seat)))

    def entered(self, seat: int, score: float | None = None) -> float | None:
        """The score that a student has already, out of our total. It is `score` if that rounds to what is there."""
        points = numbers.parse(self._cell(seat), self._decimal_mark)
        if points is None:
            return None
        if score is not None and points == round(score * self._scale, 2):
            return score
        return round(points / self._scale, 2)

    def fill(self, grades: list[Grade], keep_higher: bool) -> FilledGradebook:
        cells = {}
        changes = []
        reviewed = []
        for grade in grades:
            seat = grade.student.seat
            if seat is not None:
                score, reasons = self._to_enter(seat, grade.score, keep_higher)
                grade = grade.with_concerns(Concern(Topic.GRADEBOOK, reason) for reason in reasons)
                if score is not None and score != self.entered(seat, score):
                    change = self._change(seat, grade, score)
                    changes.append(change)
                    cells[self._rows[seat]] = change.new
            reviewed.append(grade)
        return FilledGradebook(self._table.with_cells(self._column.index, cells), reviewed, changes)

    def _to_enter(self, seat: int, score: float | None, keep_higher: bool) -> tuple[float | None, list[str]]:
        """The score for a student's cell, or None to leave it, and why that is not their whole score."""
        old = self._cell(seat)
        if self.is_excused(seat):
            return None, ["They are excused in the gradebook, which was left as it is."]
        if score is None:
            return None, []
        if self._rows[seat] in self._layout.locked:
            return None, [f"{self.system} says that their grade cannot be changed, so it was left as it is."]
        if keep_higher and not NO_GRADE.fullmatch(old) and self.entered(seat) is None:
            return None, [f"{old} in the gradebook is not plainly a number of points, and was left as it is."]
        if self.system == "Moodle" and self._possible and round(score * self._scale, 2) > self._possible:
            reason = f"Moodle takes no grade above the maximum, so {self._possible:g} stands for it."
            return self._possible / self._scale, [reason]
        return score, []

    def _change(self, seat: int, grade: Grade, score: float) -> CellChange:
        old = self._cell(seat)
        return CellChange(
            grade=grade,
            old="" if NO_GRADE.fullmatch(old) else old,
            new=numbers.written(score * self._scale, self._decimal_mark),
            falls=score < (self.entered(seat) or 0),
        )

    def _cell(self, seat: int) -> str:
        row = self._table.rows[self._rows[seat]]
        return row[self._column.index].strip()

    def _figures(self) -> Iterator[str]:
        """The cells that may show the decimal mark, those of our own column first."""
        yield self._column.possible
        for seat in range(len(self.people)):
            yield self._cell(seat)
        for column in self._layout.columns:
            if column.title:
                yield from (row[column.index] for row in self._table.rows)


def _layout(table: tables.CsvTable) -> Layout | None:
    for read in LAYOUTS:
        layout = read(table)
        if layout:
            return layout
    return None
