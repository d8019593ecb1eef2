"""One assignment's cells in an export: what each says, and what a score becomes there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from autograder.classes import numbers
from autograder.classes.gradebooks.export import Export
from autograder.classes.gradebooks.layout import Column
from autograder.errors import GradeworkError

NO_GRADE = re.compile(r"-*|needs (grading|marking)|in progress", re.IGNORECASE)
EXCUSED = re.compile(r"ex|excused|exempt(ed)?", re.IGNORECASE)
UNASSIGNED = re.compile(r"n/a", re.IGNORECASE)


@dataclass(frozen=True)
class Cell:
    """What the gradebook has for one student in one assignment."""

    text: str = ""  # Empty where there is no grade yet.
    points: float | None = None  # As written, on the column's scale.
    scale: float = 1  # The column's points for one of ours.
    is_excused: bool = False
    is_unassigned: bool = False  # Canvas writes N/A for work that is not assigned to that student.

    @property
    def score(self) -> float | None:
        """Out of the assignment's own total."""
        if self.points is None:
            return None
        return round(self.points / self.scale, 2)

    @property
    def is_unread(self) -> bool:
        """Whether it holds a grade that is no number of points, such as B+."""
        return bool(self.text) and self.points is None and not self.is_excused and not self.is_unassigned

    def shows(self, score: float | None) -> bool:
        """Whether a score rounds to what is there."""
        return score is not None and self.points == round(score * self.scale, 2)


@dataclass(frozen=True)
class NewCell:
    """What becomes of a cell that is given a score."""

    text: str | None = None  # None if it stays as it is.
    falls: bool = False
    reason: str = ""  # Why the cell does not show the whole score.


class Cells:
    """A column of an export, for an assignment that is out of `total`."""

    def __init__(self, export: Export, column: Column, total: float, unscaled: bool) -> None:
        self.column = column
        self.title = export.title_of(column)
        self._export = export
        self._total = total
        self._decimal_mark = numbers.decimal_mark(self._figures())

        possible = column.possible.strip()
        self._possible = numbers.parse(possible, self._decimal_mark)
        if possible and not unscaled and (self._possible is None or self._possible < 0):
            raise GradeworkError(
                f"{export.table.path}: cannot tell how many points {possible} is, in the column {self.title}. "
                "Write it as a plain number, such as 1000 or 1.5, or give grade-class --unscaled."
            )
        self.scale = 1.0
        if self._possible and not unscaled:
            self.scale = self._possible / total

    def notes(self) -> Iterator[str]:
        if not self._possible:
            yield f"The gradebook gives its column no points possible, so scores are out of {self._total:g}."
        elif self.scale != 1:
            yield (
                f"The gradebook's column is out of {self._possible:g}, so its scores were scaled to that. "
                f"To enter them out of {self._total:g}, give --unscaled."
            )
        elif self._possible != self._total:
            yield f"The gradebook's column is out of {self._possible:g}. Scores were entered out of {self._total:g}."

    def at(self, seat: int) -> Cell:
        text = self._export.rows[seat][self.column.index].strip()
        if NO_GRADE.fullmatch(text):
            return Cell()
        return Cell(
            text=text,
            points=numbers.parse(text, self._decimal_mark),
            scale=self.scale,
            is_excused=bool(EXCUSED.fullmatch(text)),
            is_unassigned=bool(UNASSIGNED.fullmatch(text)),
        )

    def enter(self, seat: int, score: float | None, keep_unread: bool) -> NewCell:
        """`keep_unread` leaves a grade that is no number of points."""
        old = self.at(seat)
        system = self._export.layout.system
        if old.is_excused:
            return NewCell(reason="They are excused in the gradebook, which was left as it is.")
        if old.is_unassigned:
            return NewCell(reason="The gradebook has N/A: this work is not assigned to them. It was left as it is.")
        if keep_unread and old.is_unread:
            reason = f"{old.text} in the gradebook is not plainly a number of points, and was left as it is."
            return NewCell(reason=reason)
        if score is None or old.shows(score) or old.score == score:
            return NewCell()
        if self._export.is_locked(seat):
            return NewCell(reason=f"{system} says that their grade cannot be changed, so it was left as it is.")

        points = round(score * self.scale, 2)
        reason = ""
        if system == "Moodle" and self._possible and points > self._possible:
            points = self._possible
            reason = f"Moodle takes no grade above the maximum, so {self._possible:g} stands for it."
        if points == old.points:
            return NewCell(reason=reason)
        text = numbers.written(points, self._decimal_mark)
        return NewCell(text, falls=points < (old.points or 0), reason=reason)

    def _figures(self) -> Iterator[str]:
        """The cells that may show the decimal mark, those of our own column first."""
        yield self.column.possible
        yield from (row[self.column.index] for row in self._export.rows)
        for column in self._export.layout.columns:
            if column.title:
                yield from (row[column.index] for row in self._export.table.rows)
