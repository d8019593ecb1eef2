"""Finds whom an id means that an instructor typed: in `--adjustments`, or in `course.toml`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from autograder.errors import GradeworkError


class Ids:
    """Each entry is a student's label, their id in grades.csv, and their other keys. That id comes first."""

    def __init__(self, students: Sequence[tuple[str, str, Iterable[str]]]) -> None:
        self._labels = [label for label, _, _ in students]
        self._holders = defaultdict[tuple[int, str], set[int]](set)
        for index, (_, shown, others) in enumerate(students):
            for key in filter(None, [shown, *others]):
                self._holders[key != shown, key.casefold()].add(index)
                self._holders[2, unpadded(key)].add(index)

    def find(self, typed: str, where: str) -> int | None:
        """`where` starts the message about an id that fits several."""
        typed = typed.strip()
        for key in ((0, typed.casefold()), (1, typed.casefold()), (2, unpadded(typed))):
            if len(found := self._holders.get(key, set())) > 1:
                labels = " and ".join(self._labels[index] for index in sorted(found))
                raise GradeworkError(f"{where}: the id {typed} fits {labels}. Give an email or another id instead.")
            if found:
                return min(found)
        return None


def unpadded(key: str) -> str:
    """A spreadsheet drops leading zeros."""
    return key.lstrip("0") or "0" if key.isdecimal() else key.casefold()
