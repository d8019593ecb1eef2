"""A student of the class, with all that is known of them before grading."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Protocol, TypeVar

from autograder.classes.concerns import Concern
from autograder.classes.downloads.handin import Handin
from autograder.classes.identity.person import Key, Person
from autograder.classes.identity.roster import Roster


@dataclass(frozen=True, slots=True)
class Lateness:
    """How late a student's work is. `days` and `hours` are None where nothing tells."""

    days: int | None = None  # Each day counts that is begun after the grace.
    hours: float | None = None
    percent: float = 0  # What the policy takes of the tests' points.
    due: datetime | None = None  # Their own due time.
    is_extended: bool = False
    concerns: tuple[Concern, ...] = ()


@dataclass(frozen=True, slots=True)
class Adjustment:
    """Points that a person added or took."""

    points: float
    reason: str
    label: str = ""  # Of the written question, if this is its mark.


@dataclass(frozen=True, slots=True)
class Student:
    """Someone who gets a row of grades.csv."""

    person: Person  # As they are shown.
    handin: Handin  # Partners share one.
    seat: int | None = None  # Their place in the class list, if they surely have one.
    concerns: tuple[Concern, ...] = ()
    also: tuple[Person, ...] = ()  # How the class list and the download know them.
    lateness: Lateness = Lateness()
    adjustments: tuple[Adjustment, ...] = ()
    excused_in_gradebook: bool = False
    excused_in_course: bool = False  # By course.toml.
    own_handin: Handin | None = None  # What they uploaded themselves, where their group's counts in its place.
    name_with_id: str = ""  # Only where a classmate has the same name.

    @property
    def display_name(self) -> str:
        """How the staff's pages call them, so that namesakes can be told apart."""
        return self.name_with_id or self.person.name

    @property
    def keys(self) -> list[Key]:
        """One of each kind. The class list's comes first, since a student may have mistyped their own."""
        keys: dict[str, str] = {}
        for person in (*self.also, self.person):
            for kind, value in person.keys:
                keys.setdefault(kind, value)
        return list(keys.items())

    @property
    def is_excused(self) -> bool:
        return self.excused_in_gradebook or self.excused_in_course

    @property
    def adjustment(self) -> float | None:
        """The sum of their adjustments, if they have any."""
        if not self.adjustments:
            return None
        return sum(each.points for each in self.adjustments)

    def with_concern(self, concern: Concern) -> Student:
        return replace(self, concerns=(*self.concerns, concern))


def ids_of(students: list[Student]) -> Roster:
    """These students, with all their keys. Someone with no key at all goes by their name."""
    people = []
    for student in students:
        keys = student.person.keys + student.keys or [("", student.person.name)]
        people.append(replace(student.person, other_ids=tuple(keys)))
    return Roster(people)


class _HasHandin(Protocol):
    @property
    def handin(self) -> Handin: ...


T = TypeVar("T", bound=_HasHandin)


def by_handin(items: Iterable[T]) -> dict[Handin, list[T]]:
    """Students, or their grades, with those of partners together."""
    teams: dict[Handin, list[T]] = {}
    for item in items:
        teams.setdefault(item.handin, []).append(item)
    return teams
