"""An instructor's export, with one column filled in. A system would take a column of ours for a new assignment."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autograder.classes.concerns import Concern, Topic
from autograder.classes.gradebooks import columns
from autograder.classes.gradebooks.cells import Cell, Cells, NewCell
from autograder.classes.gradebooks.export import Export
from autograder.classes.gradebooks.seats import seat_grades
from autograder.classes.grades import Grade
from autograder.classes.output.record import RunRecord, StoredGrade
from autograder.course.course import COURSE_FILE
from hwkit.core.model.manifest import Manifest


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
    """An export, and this assignment's column in it. A seat is an index of `people`.

    `last` is the record of the output folder's last run, which tells our own scores from those that a person entered.
    """

    def __init__(
        self,
        path: Path,
        manifest: Manifest,
        column: str | None = None,
        unscaled: bool = False,
        written_points: float = 0,
        last: RunRecord | None = None,
    ) -> None:
        self._export = Export(path)
        chosen = columns.choose(self._export, manifest, column)
        self._cells = Cells(self._export, chosen, manifest.total + written_points, unscaled)
        self.people = self._export.people
        self.system = self._export.layout.system
        self.title = self._cells.title
        self.worksheet = self._export.worksheet
        self._last_grades = seat_grades(self.people, last.grades if last else [])

    @property
    def is_scaled(self) -> bool:
        return self._cells.scale != 1

    def notes(self) -> Iterator[str]:
        return self._cells.notes()

    def cell(self, seat: int) -> Cell:
        return self._cells.at(seat)

    def is_excused(self, seat: int) -> bool:
        return self.cell(seat).is_excused

    def last_grade(self, seat: int) -> StoredGrade | None:
        """What the folder's last run gave them."""
        return self._last_grades.get(seat)

    def fill(self, grades: list[Grade], keep_higher: bool) -> FilledGradebook:
        texts = {}
        changes = []
        reviewed = []
        for grade in grades:
            seat = grade.student.seat
            if seat is not None:
                new = self._new_cell(seat, grade, keep_higher)
                if new.reason:
                    grade = grade.with_concerns([Concern(Topic.GRADEBOOK, new.reason)])
                if new.text is not None:
                    changes.append(CellChange(grade, old=self.cell(seat).text, new=new.text, falls=new.falls))
                    texts[seat, self._cells.column] = new.text
            reviewed.append(grade)
        return FilledGradebook(self._export.with_cells(texts), reviewed, changes)

    def _new_cell(self, seat: int, grade: Grade, keep_higher: bool) -> NewCell:
        if grade.student.excused_in_course and not grade.student.excused_in_gradebook:
            return NewCell(reason=f"{COURSE_FILE} excuses them, so their cell was left. Excuse them in {self.system}.")
        if grade.has_slip_days_in_gradebook:
            return NewCell(reason=f"{self.cell(seat).text} is their score with slip days, and was left as it is.")
        return self._cells.enter(seat, grade.score, keep_unread=keep_higher or grade.lacks_work)
