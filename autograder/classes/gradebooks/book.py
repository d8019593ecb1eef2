"""An instructor's export, with one column filled in. A system would take a column of ours for a new assignment."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autograder.classes import numbers, review, tables
from autograder.classes.gradebooks import blackboard, brightspace, canvas, columns, moodle
from autograder.classes.gradebooks.layout import Layout
from autograder.classes.roster import Concern, Row, Topic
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
class Change:
    """`old` is empty where the cell held no grade."""

    row: Row
    old: str
    new: str
    falls: bool


@dataclass(frozen=True)
class Filled:
    """`rows` are those given, with a concern where a score was not entered."""

    content: bytes
    rows: list[Row]
    changes: list[Change]


class Gradebook:
    """A seat is an index of `people`. `title` is the header of the column that is filled."""

    def __init__(
        self,
        path: Path,
        manifest: Manifest,
        column: str | None = None,
        unscaled: bool = False,
        written_points: float = 0,
    ) -> None:
        self._table, self._layout = tables.read(path, _layout, EXPECTED)
        self._rows, self.people = list(self._layout.people), list(self._layout.people.values())
        if not self.people:
            raise GradeworkError(f"{path} lists no students.")
        self._column = columns.choose(self._table, self._layout, manifest, column)
        self.system, self.title = self._layout.system, self._table.header[self._column.index].strip()
        possible = self._column.possible.strip()
        graded = [row[column.index] for column in self._layout.columns if column.title for row in self._table.rows]
        self._mark = numbers.decimal_mark([possible, *map(self._cell, range(len(self.people))), *graded])
        self._total, self._possible = manifest.total + written_points, numbers.parse(possible, self._mark)
        if possible and not unscaled and (self._possible is None or self._possible < 0):
            raise GradeworkError(
                f"{path}: cannot tell how many points {possible} is, in the column {self.title}. "
                "Write it as a plain number, such as 1000 or 1.5, or give --unscaled."
            )
        self._scale = self._possible / self._total if self._possible and not unscaled else 1.0

    def notes(self) -> Iterator[str]:
        if not self._possible:
            yield f"The gradebook gives its column no points possible, so scores are out of {self._total:g}."
        elif self._scale != 1:
            yield (
                f"The gradebook's column is out of {self._possible:g}, so its scores were scaled to that. "
                f"To enter them out of {self._total:g}, give --unscaled."
            )
        elif self._possible != self._total:
            yield f"The gradebook's column is out of {self._possible:g}. Scores were entered out of {self._total:g}."

    def entered(self, seat: int, score: float | None = None) -> float | None:
        """The score that a student has already, out of our total. It is `score` if that rounds to what is there."""
        points = numbers.parse(self._cell(seat), self._mark)
        if score is not None and points == round(score * self._scale, 2):
            return score
        return None if points is None else round(points / self._scale, 2)

    def fill(self, rows: list[Row], keep_higher: bool) -> Filled:
        cells, changes, marked = dict[int, str](), list[Change](), list[Row]()
        for row in rows:
            seat, score = row.student.seat, row.score
            if seat is not None and EXCUSED.fullmatch(self._cell(seat)):
                row = row.with_concerns([Concern(Topic.GRADEBOOK, f"{review.EXCUSED}, which was left as it is.")])
            elif seat is not None and score is not None:
                if self.system == "Moodle" and self._possible and round(score * self._scale, 2) > self._possible:
                    score, said = self._possible / self._scale, "Moodle takes no grade above the maximum"
                    row = row.with_concerns([Concern(Topic.GRADEBOOK, f"{said}, so {self._possible:g} stands for it.")])
                old, new = self._cell(seat), numbers.written(score * self._scale, self._mark)
                if reason := self._reason_to_leave(seat, keep_higher):
                    row = row.with_concerns([Concern(Topic.GRADEBOOK, reason)])
                elif score != self.entered(seat, score):
                    cells[self._rows[seat]] = new
                    falls = score < (self.entered(seat) or 0)
                    changes.append(Change(row, "" if NO_GRADE.fullmatch(old) else old, new, falls))
            marked.append(row)
        return Filled(self._table.with_cells(self._column.index, cells), marked, changes)

    def _reason_to_leave(self, seat: int, keep_higher: bool) -> str:
        old = self._cell(seat)
        if self._rows[seat] in self._layout.locked:
            return f"{self.system} says that their grade cannot be changed, so it was left as it is."
        if keep_higher and not NO_GRADE.fullmatch(old) and self.entered(seat) is None:
            return f"{old} in the gradebook is not plainly a number of points, and was left as it is."
        return ""

    def _cell(self, seat: int) -> str:
        return self._table.rows[self._rows[seat]][self._column.index].strip()


def _layout(table: tables.Table) -> Layout | None:
    return next(filter(None, (layout(table) for layout in LAYOUTS)), None)
