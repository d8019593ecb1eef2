"""Finds people in a class list. Every key has a say, and any disagreement finds nobody."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from autograder.classes.identity import names
from autograder.classes.identity.person import Person
from autograder.classes.identity.roster import Roster, Seats

ID_KINDS = ("canvas", "moodle", "sis", "login")


@dataclass(frozen=True)
class Match:
    """Where a person is in the class list."""

    seat: int | None  # Their place in it, or None if that is not sure.
    doubt: str = ""  # For a person to read.
    maybe: frozenset[int] = frozenset()  # Whom the doubt is about.
    by_name: bool = False
    disputed: bool = False  # Whether their id may be somebody else's.


class Directory(Roster):
    """A class list, in which people are looked for by all that is known of them. `title` is what a message calls it."""

    def __init__(self, people: Sequence[Person], title: str) -> None:
        super().__init__(people)
        self.title = title

    def find_all(self, people: Sequence[Person]) -> list[Match]:
        """Together, since "Ana Ruiz" is in no doubt once "Ana Maria Ruiz" has handed in under her own name."""
        spoken_for: Seats = set()
        for person in people:
            seats = self.spelled(person.name)
            if len(seats) == 1:
                spoken_for |= seats
        return [self._find(person, spoken_for) for person in people]

    def _find(self, person: Person, spoken_for: Seats) -> Match:
        votes = {}  # Whom each key fits, by what a message calls the key.
        for kind, value in person.keys:
            seats = self.holders(kind, value)
            if seats:
                votes[f"the {_called(kind)} {value}"] = seats
        fits = self.named(person.name)
        near = self.nearly_named(person.name)
        if votes:
            return self._by_keys(person, votes, fits, near)
        return self._by_name(person, fits, near, spoken_for)

    def _by_keys(self, person: Person, votes: dict[str, Seats], fits: Seats, near: Seats) -> Match:
        by_all_keys = set.intersection(*votes.values())
        named = (by_all_keys & fits) or (by_all_keys & near)
        if not named:
            votes = votes | self._further_vote(person, len(votes), fits, near)
        agreed = named or set.intersection(*votes.values())
        if len(agreed) == 1:
            return self._vouched(person, min(agreed), list(votes), name_agrees=bool(named))
        said = "; ".join(f"{key} fits {self.labels(seats)}" for key, seats in votes.items())
        problem = "Their keys fit several people" if agreed else "Their keys disagree"
        anyone = frozenset[int]().union(*votes.values())
        return Match(None, f"{problem}: {said}.", maybe=anyone, disputed=not agreed)

    def _further_vote(self, person: Person, key_count: int, fits: Seats, near: Seats) -> dict[str, Seats]:
        """Whom the name or a hint points at, where the name does not bear out the keys."""
        if fits:
            return {f"the name {person.name}": fits}
        if key_count > 1:
            return {}
        if near:
            return {f"the name {person.name}": near}
        hinted = self._hinted(person)
        if not hinted:
            return {}
        hint = f"the start of {person.email}" if person.email else f"the number {person.id}"
        return {hint: hinted}

    def _vouched(self, person: Person, seat: int, keys: list[str], name_agrees: bool) -> Match:
        """How far to believe the one seat that all of `keys` fit."""
        listed = self.people[seat]
        taken = f"Taken for {listed.label} by {' and '.join(keys)}"
        other_id = self._other_id(person, listed)
        if other_id:
            return Match(seat, f"{taken}, though {other_id}.")
        if name_agrees or len(keys) > 1 or not _has_name(person) or not _has_name(listed):
            return Match(seat)
        known_as = " ".join([listed.name, *(value for _, value in listed.keys)])
        is_akin = names.are_akin(person.name, known_as)
        if is_akin and person.id_kind != "sis":  # Students type that one themselves.
            return Match(seat)
        # Canvas puts a group's name before the id of one member.
        if is_akin or person.id_kind == "canvas" or self.holders("email", person.email):
            return Match(seat, f"{taken} alone: the name given is {person.name}.")
        doubt = f"Their keys disagree: {keys[0]} fits {listed.label}, but the name given is {person.name}."
        return Match(None, doubt, maybe=frozenset([seat]), disputed=True)

    def _by_name(self, person: Person, fits: Seats, near: Seats, spoken_for: Seats) -> Match:
        hinted = self._hinted(person)
        if not fits and not near & hinted:
            perhaps = near | hinted
            doubt = f"No row of {self.title} is theirs."
            if perhaps:
                doubt += f" Is it {self.labels(perhaps)}?"
            return Match(None, doubt, maybe=frozenset(perhaps))

        left = fits | near
        if left & hinted:
            left &= hinted
        spelled = self.spelled(person.name)
        if len(spelled) == 1 and spelled <= left and left - spelled <= spoken_for:
            left = spelled
        if len(left) != 1:
            doubt = f"The name {person.name} fits several people: {self.labels(left)}."
            return Match(None, doubt, maybe=frozenset(left))

        seat = min(left)
        listed = self.people[seat]
        other_id = self._other_id(person, listed)
        if other_id:
            return Match(None, f"The name {person.name} fits {listed.label}, but {other_id}.", maybe=frozenset(left))
        if person.email and hinted and seat not in hinted:
            doubt = f"Their keys disagree: the name fits {listed.label}; {person.email} fits {self.labels(hinted)}."
            return Match(None, doubt, maybe=frozenset(left | hinted))
        if person.email and listed.email:
            return Match(seat, f"Taken for {listed.label} by name, though {person.email} is not {listed.email}.")
        return Match(seat, by_name=True)

    def _hinted(self, person: Person) -> Seats:
        """Who has a key that may be theirs by chance. It is never enough alone."""
        if person.id_kind == "brightspace":
            return self.holders_in("sis", person.id)
        return self.holders_in("login", person.email.partition("@")[0])

    def _other_id(self, person: Person, listed: Person) -> str:
        """Words for an id of theirs that differs from the list's of the same kind, if there is one."""
        theirs = dict(listed.keys)
        for kind, value in person.keys:
            if kind in ID_KINDS and kind in theirs and not self.holders(kind, value):
                return f"the {_called(kind)} given is {value}, and {self.title} has {theirs[kind]}"
        return ""


def _has_name(person: Person) -> bool:
    return bool(person.name) and person.is_named


def _called(kind: str) -> str:
    return {"email": "email", "login": "user name"}.get(kind, "id")
