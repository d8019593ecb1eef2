"""Where a system's export keeps its students and its grades."""

from __future__ import annotations

import re
from dataclasses import dataclass

from autograder.classes.identity.person import Person


@dataclass(frozen=True)
class Column:
    """A column that can take grades."""

    index: int
    title: str  # Empty if the export does not tie it to an assignment.
    possible: str = ""  # Its points, as written.
    unfit: str = ""  # Why points do not belong in it.


@dataclass(frozen=True)
class Layout:
    """The students and the columns of one export."""

    system: str
    people: dict[int, Person]  # By row.
    columns: list[Column]
    sole: Column | None = None  # The column of an export that is of one assignment.
    locked: frozenset[int] = frozenset()  # Rows that must stay as they are.


def matching(pattern: re.Pattern[str], cells: list[str]) -> dict[int, re.Match[str]]:
    """The cells that fit the pattern, by their index."""
    found = {}
    for index, cell in enumerate(cells):
        match = pattern.fullmatch(cell.strip())
        if match:
            found[index] = match
    return found
