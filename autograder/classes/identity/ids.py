"""Finds whom an id means that an instructor typed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from autograder.classes.identity.person import Person
from autograder.classes.identity.roster import Roster, unpadded

__all__ = ["Ids", "unpadded"]


class Ids:
    """The ids of a list of students. A student is known by their place in that list."""

    def __init__(self) -> None:
        self._people: list[Person] = []

    def add(self, person: Person, other_ids: Iterable[str]) -> None:
        self._people.append(replace(person, other_ids=tuple(("", value) for value in other_ids)))

    def find(self, typed: str, where: str) -> int | None:
        return Roster(self._people).find(typed, where)
