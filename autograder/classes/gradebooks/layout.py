"""Where a system's export keeps its students and its grades."""

from __future__ import annotations

from dataclasses import dataclass

from autograder.classes.roster import Person


@dataclass(frozen=True)
class Column:
    """A column that can take grades. `possible` is its points, as written.

    `title` is empty if the export does not tie it to an assignment. `unfit` says why points do not belong in it.
    """

    index: int
    title: str
    possible: str = ""
    unfit: str = ""


@dataclass(frozen=True)
class Layout:
    """`people` are by row. `sole` is the column of an export of one assignment. `locked` rows stay as they are."""

    system: str
    people: dict[int, Person]
    columns: list[Column]
    sole: Column | None = None
    locked: frozenset[int] = frozenset()
