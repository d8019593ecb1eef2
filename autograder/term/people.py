"""Tells which rows of several assignments are one student's. A key joins them, and a name alone never does."""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from autograder.classes import names
from autograder.classes.ids import unpadded
from autograder.classes.roster import Person
from autograder.term.records import Grade

# The most trusted first. Students type their own "sis" id into Gradescope, and "" is a file's name or of no known kind.
KINDS = ("canvas", "email", "login", "sis", "brightspace", "")
SURE = ("canvas", "email", "login")
INTERCHANGED = ({"sis", "login"}, {"login", "email"})


@dataclass(eq=False)
class Member:
    """A student of the term, with their row of each assignment."""

    grades: dict[str, Grade]
    doubts: list[str] = field(default_factory=list)

    @property
    def keys(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(key for grade in self.grades.values() for key in _keys(grade)))

    @property
    def person(self) -> Person:
        """With the fullest name, and the id that most of their rows show, or else the earliest."""
        people = [grade.person for grade in reversed(self.grades.values())]
        named = max(people, key=lambda person: (person.is_named, len(names.words(person.name)) > 1))
        lasting = {unpadded(value): value for _, value in self.keys}
        ids = [unpadded(person.id) for person in reversed(people)]
        shown = Counter(lasting[each] for each in ids if each in lasting).most_common(1)
        fallback = next((value for kind, value in self.keys if kind != "email"), "")
        email = next((person.email for person in people if person.email), "")
        return Person(named.name, shown[0][0] if shown else fallback, email)


def join(grades: list[Grade]) -> list[Member]:
    """`grades` are in the order of the assignments, and so are each member's."""
    home = [Member({grade.assignment: grade}) for grade in grades]
    refused = []
    for _, one, other, value in sorted(_links(grades)):
        kept, merged = home[one], home[other]
        if kept is merged:
            continue
        if kept.grades.keys() & merged.grades.keys() or not value[1]:
            refused.append((one, other, value[0]))
        else:
            kept.grades |= merged.grades
            home = [kept if member is merged else member for member in home]
    for one, other, key in refused:
        for own, theirs in itertools.permutations({home[one], home[other]}, 2):
            own.doubts.append(f"They share the id {key} with {theirs.person.name}, and were not taken for one student.")
    members, order = list(dict.fromkeys(home)), list(dict.fromkeys(grade.assignment for grade in grades))
    for member in members:
        member.grades = {name: member.grades[name] for name in order if name in member.grades}
        member.doubts += _other_ids(member)
    _point_out_namesakes(members)
    return members


def _keys(grade: Grade) -> list[tuple[str, str]]:
    """A file that is called "Ana Ruiz.py" gives a name, and no id."""
    return [(kind, value) for kind, value in grade.keys if kind in KINDS and (kind or not re.search(r"[\s,]", value))]


def _links(grades: list[Grade]) -> Iterator[tuple[int, int, int, tuple[str, bool]]]:
    """Each two rows with a key in common: how weak its kind is, their indices, the key, and whether it is believed."""
    holders = defaultdict[str, list[tuple[int, str, str]]](list)
    for index, grade in enumerate(grades):
        for kind, value in _keys(grade):
            holders[unpadded(value)].append((index, kind, value))
    for found in holders.values():
        rows = Counter((grades[index].assignment, kind) for index, kind, _ in found)
        for (one, kind, value), (other, its_kind, _) in itertools.combinations(found, 2):
            kinds = {kind, its_kind}
            if one != other and (len(kinds) == 1 or "" in kinds or kinds in INTERCHANGED):
                is_shared = rows[grades[one].assignment, kind] > 1 or rows[grades[other].assignment, its_kind] > 1
                is_believed = not is_shared and _names_allow(kinds, grades[one].person, grades[other].person)
                yield max(map(KINDS.index, kinds)), one, other, (value, is_believed)


def _names_allow(kinds: set[str], one: Person, other: Person) -> bool:
    if (len(kinds) == 1 and kinds <= set(SURE)) or not one.is_named or not other.is_named:
        return True
    is_same = not _forms(one.name).isdisjoint(_forms(other.name))
    if is_same or "" in kinds:
        return is_same
    # A classmate with the same family name may be a slip of one digit away.
    own, theirs = set(names.words(one.name)), set(names.words(other.name))
    return len(own & theirs) > 1 or own <= theirs or theirs <= own


def _forms(name: str) -> set[names.Words]:
    """Canvas runs a name together from the family name on, and another system does not say where that starts."""
    words = names.words(name)
    return names.forms(name) | {("".join(words[start:] + words[:start]),) for start in range(len(words))}


def _other_ids(member: Member) -> Iterator[str]:
    for kind in ("canvas", "sis"):
        values = {unpadded(value): value for own, value in member.keys if own == kind}
        if len(values) > 1:
            yield f"Their rows were joined by another key, though the ids {' and '.join(values.values())} differ."


def _point_out_namesakes(members: list[Member]) -> None:
    """Two who are both in one assignment are two people. Others may be one, whose total is then too low."""
    called = defaultdict[names.Words, dict[Member, None]](dict)
    for member in members:
        for form in {form for grade in member.grades.values() for form in _forms(grade.person.name)}:
            called[form][member] = None
    for one, other in dict.fromkeys(pair for same in called.values() for pair in itertools.permutations(same, 2)):
        if one.grades.keys().isdisjoint(other.grades):
            one.doubts.append(f"{other.person.label} in {', '.join(other.grades)} may be them, but no id shows it.")
    for member in members:
        member.doubts = sorted(set(member.doubts))
