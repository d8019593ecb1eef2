"""A list of people, indexed by their keys and their names. These are the only rules for when two keys are the same.

- Letter case never matters.
- A spreadsheet drops leading zeros, so 7 may be 007. Where somebody has 007 itself, 007 is theirs alone.
- A key is compared with those of its own kind, and else with those of a kind that institutions use in its place.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from autograder.classes.concerns import some_of
from autograder.classes.identity import names
from autograder.classes.identity.person import Person
from autograder.errors import GradeworkError

ALSO_IN = {"sis": ("login",), "login": ("sis", "email"), "email": ("login",)}  # Where else a key may stand.
NEVER_PADDED = ("canvas", "moodle", "brightspace")  # A system's own numbers have no leading zeros to lose.
WITH_KIND = re.compile(r"(?P<kind>canvas|moodle|brightspace|sis|login|email|id):(?P<value>.+)", re.IGNORECASE)
MAX_NAMED = 5  # People in one message.
Seats = set[int]
"""Places in a roster's list of people."""


@dataclass(frozen=True, slots=True)
class HeldKey:
    """A key, with whose it is."""

    seat: int
    kind: str
    value: str


class Roster:
    """Some people. Each is known by their seat, which is their place in `people`."""

    def __init__(self, people: Sequence[Person]) -> None:
        self.people = people
        self._held: dict[str, list[HeldKey]] = {}
        for seat, person in enumerate(people):
            for kind, value in person.keys:
                self._held.setdefault(unpadded(value), []).append(HeldKey(seat, kind, value))

    def holders(self, kind: str, value: str) -> Seats:
        """Who has this key. The kind "" stands for any."""
        if not kind:
            return _fitting(value, self._held.get(unpadded(value), []))
        for column in (kind, *ALSO_IN.get(kind, ()), ""):
            seats = self.holders_in(column, value)
            if seats:
                return seats
        return set()

    def holders_in(self, kind: str, value: str) -> Seats:
        """Who has this value as a key of this very kind."""
        held = self._held.get(unpadded(value), [])
        return _fitting(value, [key for key in held if key.kind == kind])

    def find(self, typed: str, where: str) -> int | None:
        """The seat of the person whose id an instructor typed, if any. Stops if it fits several.

        The id may start with its kind, as in the column `ids` of grades.csv. `where` starts the message.
        """
        typed = typed.strip()
        seats = self.holders("", typed)
        with_kind = WITH_KIND.fullmatch(typed)
        if not seats and with_kind:
            kind = with_kind["kind"].lower()
            seats = self.holders_in("" if kind == "id" else kind, with_kind["value"].strip())
        if len(seats) > 1:
            raise GradeworkError(f"{where}: the id {typed} fits {self.labels(seats)}. {self._advice(typed)}")
        return min(seats, default=None)

    def shared_keys(self) -> list[list[HeldKey]]:
        """The keys that may be the same, together."""
        return [held for held in self._held.values() if len(held) > 1]

    def named(self, name: str) -> Seats:
        """Whom this name fits, in any order of its words, and with or without accents and nickname."""
        seats: Seats = set()
        for text in (name, names.without_nickname(name)):
            seats.update(self._by_form.get(names.unordered(text), ()))
        return seats

    def spelled(self, name: str) -> Seats:
        """Who has just these words in their name, accents included."""
        return set(self._by_spelling.get(names.spelling(name), ()))

    def nearly_named(self, name: str) -> Seats:
        """Whom this name would fit with some words more or fewer. At least two words must agree."""
        own = set(names.words(name))
        if len(own) < 2:
            return set()
        candidates = set(self._by_word.get(self._rarest(own), ()))
        for word in own:
            candidates.update(self._by_rarest_word.get(word, ()))
        seats = set()
        for seat in candidates:
            theirs = self._words[seat]
            if len(theirs) > 1 and (own <= theirs or theirs <= own):
                seats.add(seat)
        return seats - self.named(name)

    def labels(self, seats: Iterable[int]) -> str:
        """These people, for a message."""
        labels = [self.people[seat].label for seat in sorted(seats)]
        return some_of(labels, MAX_NAMED, " and ")

    def _advice(self, typed: str) -> str:
        held = self._held.get(unpadded(typed), [])
        choices = dict.fromkeys(f"{key.kind or 'id'}:{key.value}" for key in held)
        if len(choices) < 2:
            return "Give an email or another id instead."
        return f"Give an email instead, or the id with its kind: {some_of(list(choices), MAX_NAMED, ' or ')}."

    @cached_property
    def _by_form(self) -> dict[names.Words, Seats]:
        seats = defaultdict[names.Words, Seats](set)
        for seat, person in enumerate(self.people):
            for _, value in person.keys:  # Some systems write an id beside the name.
                seats[names.unordered(f"{person.name} {value}")].add(seat)
            if person.is_named:
                for form in names.forms(person.name):
                    seats[form].add(seat)
        return seats

    @cached_property
    def _by_spelling(self) -> dict[names.Words, Seats]:
        seats = defaultdict[names.Words, Seats](set)
        for seat, person in enumerate(self.people):
            if person.is_named:
                seats[names.spelling(person.name)].add(seat)
        return seats

    @cached_property
    def _words(self) -> list[set[str]]:
        """Of each person's name."""
        return [set(names.words(person.name)) if person.is_named else set() for person in self.people]

    @cached_property
    def _by_word(self) -> dict[str, Seats]:
        seats = defaultdict[str, Seats](set)
        for seat, words in enumerate(self._words):
            for word in words:
                seats[word].add(seat)
        return seats

    @cached_property
    def _by_rarest_word(self) -> dict[str, Seats]:
        """So that a search need not visit everyone who has a common first name."""
        seats = defaultdict[str, Seats](set)
        for seat, words in enumerate(self._words):
            if words:
                seats[self._rarest(words)].add(seat)
        return seats

    def _rarest(self, words: set[str]) -> str:
        return min(words, key=lambda word: len(self._by_word.get(word, ())))


def unpadded(value: str) -> str:
    """A key in a form that is the same in any letter case, and with or without leading zeros."""
    if value.isdecimal():
        return value.lstrip("0") or "0"
    return value.casefold()


def are_comparable(kind: str, other: str) -> bool:
    """Whether the same value under these two kinds is the same key."""
    return kind == other or not kind or not other or other in ALSO_IN.get(kind, ())


def _fitting(value: str, held: list[HeldKey]) -> Seats:
    """Whom `value` means, among keys that differ from it at most in letter case and leading zeros."""
    has_leading_zeros = value.isdecimal() and value != unpadded(value)
    if not has_leading_zeros:
        return {key.seat for key in held}
    exactly = {key.seat for key in held if key.value == value}
    return exactly or {key.seat for key in held if key.kind not in NEVER_PADDED}
