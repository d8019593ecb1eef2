"""Finds people in a class list. Every key has a say, and any disagreement finds nobody."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from autograder.classes import names
from autograder.classes.roster import Person

# Where else a key may stand, if its own kind of column does not have it.
ALSO_IN = {"sis": ["login"], "login": ["sis", "email"], "email": ["login"]}
ID_KINDS = ("canvas", "moodle", "sis", "login")


@dataclass(frozen=True)
class Match:
    """`seat` is a place in the list, or None. `doubt` is for a person to read, and `maybe` holds whom it is about."""

    seat: int | None
    doubt: str = ""
    maybe: frozenset[int] = frozenset()
    by_name: bool = False
    disputed: bool = False  # Whether their id may be somebody else's.


class Directory:
    """`title` is what a message calls the list."""

    def __init__(self, people: Sequence[Person], title: str) -> None:
        self.people, self.title = people, title
        self._keys = defaultdict[tuple[str, str], set[int]](set)
        self._unpadded = defaultdict[tuple[str, str], set[int]](set)
        self._forms = defaultdict[names.Words, set[int]](set)
        self._words = defaultdict[str, set[int]](set)
        for seat, person in enumerate(people):
            for kind, value in person.keys:
                self._keys[kind, value.casefold()].add(seat)
                if re.fullmatch(r"0\d+", value):
                    self._unpadded[kind, value.lstrip("0")].add(seat)
                self._forms[tuple(sorted(names.words(f"{person.name} {value}")))].add(seat)
            for form in names.forms(_name(person)):
                self._forms[form].add(seat)
            for word in names.words(_name(person)):
                self._words[word].add(seat)
        self._padded = {kind for kind, _ in self._unpadded}

    def find_all(self, people: Sequence[Person]) -> list[Match]:
        """Together, since "Ana Ruiz" is in no doubt once "Ana Maria Ruiz" has handed in under her own name."""
        spoken_for = {next(iter(seats)) for person in people if len(seats := self._spelled_as(person)) == 1}
        return [self._find(person, spoken_for) for person in people]

    def _find(self, person: Person, spoken_for: set[int]) -> Match:
        votes = {f"the {_called(kind)} {value}": self._holders(kind, value) for kind, value in person.keys}
        votes = {key: seats for key, seats in votes.items() if seats}
        fits, near = self._named(person.name)
        if votes:
            return self._by_keys(person, votes, fits, near)
        return self._by_name(person, fits, near, spoken_for)

    def _by_keys(self, person: Person, votes: dict[str, set[int]], fits: set[int], near: set[int]) -> Match:
        agreed = set.intersection(*votes.values())
        named = agreed & fits or agreed & near
        if not named and (others := fits or (near if len(votes) == 1 else set())):
            votes[f"the name {person.name}"] = others
        elif not named and len(votes) == 1 and (hinted := self._hinted(person)):
            votes[f"the start of {person.email}" if person.email else f"the number {person.id}"] = hinted
        agreed = named or set.intersection(*votes.values())
        if len(agreed) != 1:
            said = "; ".join(f"{key} fits {self._labels(seats)}" for key, seats in votes.items())
            verdict = "Their keys fit several people" if agreed else "Their keys disagree"
            return Match(None, f"{verdict}: {said}.", frozenset().union(*votes.values()), disputed=not agreed)
        (seat,) = agreed
        listed = self.people[seat]
        taken = f"Taken for {listed.label} by {' and '.join(votes)}"
        if other := self._other_id(person, listed):
            return Match(seat, f"{taken}, though {other}.")
        if named or len(votes) > 1 or not _name(person) or not _name(listed):
            return Match(seat)
        akin = names.are_akin(person.name, f"{listed.name} {' '.join(value for _, value in listed.keys)}")
        if akin and person.id_kind != "sis":  # Students type that one themselves.
            return Match(seat)
        # Canvas puts a group's name before the id of one member.
        if akin or person.id_kind == "canvas" or self._holders("email", person.email):
            return Match(seat, f"{taken} alone: the name given is {person.name}.")
        doubt = f"Their keys disagree: {next(iter(votes))} fits {listed.label}, but the name given is {person.name}."
        return Match(None, doubt, frozenset(agreed), disputed=True)

    def _by_name(self, person: Person, fits: set[int], near: set[int], spoken_for: set[int]) -> Match:
        everyone, hinted, spelled = fits | near, self._hinted(person), self._spelled_as(person)
        if not fits and not near & hinted:
            perhaps = f" Is it {self._labels(near | hinted)}?" if near | hinted else ""
            return Match(None, f"No row of {self.title} is theirs.{perhaps}", frozenset(near | hinted))
        left = everyone & hinted or everyone
        if len(spelled) == 1 and left - spelled <= spoken_for:
            left = left & spelled or left
        if len(left) != 1:
            return Match(None, f"The name {person.name} fits several people: {self._labels(left)}.", frozenset(left))
        (seat,) = left
        listed = self.people[seat]
        if other := self._other_id(person, listed):
            return Match(None, f"The name {person.name} fits {listed.label}, but {other}.", frozenset(left))
        if person.email and hinted and seat not in hinted:
            doubt = f"Their keys disagree: the name fits {listed.label}; {person.email} fits {self._labels(hinted)}."
            return Match(None, doubt, frozenset(left | hinted))
        if person.email and listed.email:
            return Match(seat, f"Taken for {listed.label} by name, though {person.email} is not {listed.email}.")
        return Match(seat, by_name=True)

    def _holders(self, kind: str, value: str) -> set[int]:
        if not kind:  # It could be anything.
            return set[int]().union(*(self._in(each, value) for each in (*ID_KINDS, "email", "")))
        return next(filter(None, (self._in(each, value) for each in (kind, *ALSO_IN.get(kind, ()), ""))), set())

    def _in(self, kind: str, value: str) -> set[int]:
        key = kind, value.casefold()
        if key in self._keys or kind not in ("sis", "login", ""):
            return self._keys.get(key, set())
        # A spreadsheet drops leading zeros, on either side.
        if kind in self._padded:
            return self._unpadded.get(key, set())
        return self._keys.get((kind, value.lstrip("0")), set()) if value.isdecimal() else set()

    def _hinted(self, person: Person) -> set[int]:
        """Who has a key that may be theirs by chance. It is never enough alone."""
        if person.id_kind == "brightspace":
            return self._in("sis", person.id)
        return self._in("login", person.email.partition("@")[0])

    def _named(self, name: str) -> tuple[set[int], set[int]]:
        """Whom the name fits, and whom it would with a word more or less."""
        plain = (name, names.NICKNAME.sub(" ", name))
        fits = set[int]().union(*(self._forms.get(tuple(sorted(names.words(text))), ()) for text in plain))
        own = set(names.words(name))
        shared = Counter(seat for word in own for seat in self._words.get(word, ()))
        near = {
            seat
            for seat, count in shared.items()
            if count > 1 and count in (len(own), len(set(names.words(self.people[seat].name))))
        }
        return fits, near - fits

    def _spelled_as(self, person: Person) -> set[int]:
        own = names.spelling(person.name)
        seats = self._forms.get(tuple(sorted(names.words(person.name))), set())
        return {seat for seat in seats if names.spelling(self.people[seat].name) == own}

    def _other_id(self, person: Person, listed: Person) -> str:
        theirs = dict(listed.keys)
        for kind, value in person.keys:
            if kind in ID_KINDS and kind in theirs and not self._holders(kind, value):
                return f"the {_called(kind)} given is {value}, and {self.title} has {theirs[kind]}"
        return ""

    def _labels(self, seats: Iterable[int]) -> str:
        labels = [self.people[seat].label for seat in sorted(seats)]
        return " and ".join(labels[:5]) + f" and {len(labels) - 5} more" * (len(labels) > 5)


def _name(person: Person) -> str:
    return person.name if person.is_named else ""


def _called(kind: str) -> str:
    return {"email": "email", "login": "user name"}.get(kind, "id")
