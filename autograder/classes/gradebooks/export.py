"""An export of a gradebook, of any of the systems."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from autograder.classes import tables
from autograder.classes.downloads.worksheet import Worksheet
from autograder.classes.gradebooks import blackboard, brightspace, canvas, moodle
from autograder.classes.gradebooks.layout import Column, Layout
from autograder.errors import GradeworkError

LAYOUTS = (brightspace.layout, blackboard.layout, canvas.layout, moodle.layout)
EXPECTED = (
    "Give Canvas's export (with the columns Student and ID), Moodle's grading worksheet (Identifier and Grade), "
    "Blackboard's (Username, and titles that end in |id) or Brightspace's (OrgDefinedId or Username, and Points Grade)."
)


class Export:
    """The students of an export, and their cells. A seat is an index of `people` and of `rows`."""

    def __init__(self, path: Path) -> None:
        self.table, self.layout = tables.read(path, _layout, EXPECTED)
        self._places = list(self.layout.people)
        self.people = list(self.layout.people.values())
        self.rows = [self.table.rows[place] for place in self._places]
        if not self.people:
            raise GradeworkError(f"{path} lists no students.")

    @property
    def worksheet(self) -> Worksheet | None:
        """Moodle's export also tells who is in which team, and when each handed in."""
        if self.layout.system != "Moodle":
            return None
        return Worksheet(header=self.table.header, rows=self.rows, people=self.people)

    def title_of(self, column: Column) -> str:
        return self.table.header[column.index].strip()

    def is_locked(self, seat: int) -> bool:
        return self._places[seat] in self.layout.locked

    def with_cells(self, cells: dict[tuple[int, Column], str]) -> bytes:
        """The file again, with these cells by seat and column."""
        rows = [list(row) for row in self.table.rows]
        for (seat, column), text in cells.items():
            rows[self._places[seat]][column.index] = text
        return replace(self.table, rows=rows).with_cells(0, {})


def _layout(table: tables.CsvTable) -> Layout | None:
    for read in LAYOUTS:
        layout = read(table)
        if layout:
            return layout
    return None
