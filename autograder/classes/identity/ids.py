"""Finds whom an id means that an instructor typed: in `--adjustments`, or in `course.toml`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from autograder.classes.identity.person import Person
from autograder.errors import GradeworkError


class Ids:
    """The ids of a list of students. A student is known by their place in that list."""

    def __init__(self) -> None:
        self._labels: list[str] = []
        self._shown = defaultdict[str, set[int]](set)
        self._others = defaultdict[str, set[int]](set)
        self._unpadded = defaultdict[str, set[int]](set)

    def add(self, person: Person, other_ids: Iterable[str]) -> None:
        """Add the next student of the list."""
        place = len(self._labels)
        self._labels.append(person.label)
        for value in filter(None, [person.id, *other_ids]):
            holders = self._shown if value == person.id else self._others
            holders[value.casefold()].add(place)
            self._unpadded[unpadded(value)].add(place)

    def find(self, typed: str, where: str) -> int | None:
        """The place of the student meant, if any. `where` starts the message about an id that fits several."""
        typed = typed.strip()
        # The id that grades.csv shows comes first, since that is where an instructor looks it up.
        found = self._shown.get(typed.casefold())
        found = found or self._others.get(typed.casefold())
        found = found or self._unpadded.get(unpadded(typed))
        if not found:
            return None
        if len(found) > 1:
            labels = " and ".join(self._labels[place] for place in sorted(found))
            raise GradeworkError(f"{where}: the id {typed} fits {labels}. Give an email or another id instead.")
        return min(found)


def unpadded(value: str) -> str:
    """An id in a form that is the same after a spreadsheet has dropped its leading zeros."""
    if value.isdecimal():
        return value.lstrip("0") or "0"
    return value.casefold()
