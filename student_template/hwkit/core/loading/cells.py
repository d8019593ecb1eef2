"""Where a line of the text that is made from a notebook lies in the notebook."""

from __future__ import annotations

import bisect
from dataclasses import dataclass


@dataclass(frozen=True)
class Cells:
    """A notebook's code cells. A Python file has none, and counts as false."""

    starts: tuple[int, ...] = ()  # The first line of each.
    numbers: tuple[int, ...] = ()  # Their numbers among all the cells. A running kernel does not know them.
    holds: tuple[str, ...] = ()  # In a running kernel, the name that each is known by.

    def __bool__(self) -> bool:
        return bool(self.starts)

    def number(self, line: int) -> int:
        """The number of the cell that holds the line, or 0 if there is none or it is not known."""
        index = self._index(line)
        if index is None or not self.numbers:
            return 0
        return self.numbers[index]

    def line_in_cell(self, line: int) -> int:
        index = self._index(line)
        if index is None:
            return line
        return line - self.starts[index] + 1

    def where(self, line: int) -> str:
        """The line as a message names it."""
        index = self._index(line)
        if index is None:
            return f"line {line}"
        if self.numbers:
            return f"cell {self.number(line)}, line {self.line_in_cell(line)}"
        return in_the_cell_of(self.holds[index] if self.holds else "", self.line_in_cell(line))

    def _index(self, line: int) -> int | None:
        begun = bisect.bisect(self.starts, line)
        return begun - 1 if begun else None


NO_CELLS = Cells()


def in_the_cell_of(name: str, line: int) -> str:
    """A line of a running notebook, whose cells have no numbers. `name` is what its cell defines, if anything."""
    return f"line {line} of the cell that holds {name}" if name else f"line {line} of its cell"
