"""Tells which grades of several runs are one student's. In a term a key joins them, and a name alone never does."""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from autograder.classes.identity import names
from autograder.classes.identity.ids import unpadded
from autograder.classes.identity.person import Key, Person
from autograder.classes.output.record import StoredGrade
from autograder.classes.roster import Student

# The kinds of key that last from one assignment to the next, the most trusted first. Students type their own "sis" id
# into Gradescope, and "" is a file's name or of no known kind.
KINDS = ("canvas", "email", "login", "sis", "brightspace", "")
SURE = ("canvas", "email", "login")
INTERCHANGED = ({"sis", "login"}, {"login", "email"})


@dataclass(eq=False)
class TermStudent:
    """A student of the term."""

    grades: dict[str, StoredGrade]  # By assignment.
    doubts: list[str] = field(default_factory=list)

    @property
    def keys(self) -> list[Key]:
        keys: list[Key] = []
        for grade in self.grades.values():
            keys += _lasting_keys(grade)
        return list(dict.fromkeys(keys))

    @property
    def person(self) -> Person:
        """With their fullest name and their latest email."""
        latest_first = [grade.person for grade in reversed(self.grades.values())]
        named = max(latest_first, key=_fullness)
        emails = [person.email for person in latest_first if person.email]
        return Person(named.name, self._id(), emails[0] if emails else "")

    def _id(self) -> str:
        """The lasting id that most of their grades show, or else the earliest that they have."""
        lasting = {unpadded(value): value for _, value in self.keys}
        shown = [unpadded(grade.id) for grade in self.grades.values()]
        counts = Counter(lasting[value] for value in shown if value in lasting)
        if counts:
            return counts.most_common(1)[0][0]
        ids = [value for kind, value in self.keys if kind != "email"]
        return ids[0] if ids else ""


@dataclass(frozen=True, order=True)
class _Link:
    """Two grades with a key in common. They are known by their places in the list of all grades."""

    weakness: int  # The place of the key's kind in KINDS.
    one: int
    other: int
    value: str
    is_believed: bool


def join(grades: dict[str, list[StoredGrade]]) -> list[TermStudent]:
    """The students of a term. `grades` is by assignment, and each student's grades keep that order."""
    rows = []
    for assignment, of_class in grades.items():
        rows += [(assignment, grade) for grade in of_class]
    owners = [TermStudent({assignment: grade}) for assignment, grade in rows]
    places = {student: [place] for place, student in enumerate(owners)}

    refused = []
    for link in sorted(_links(rows)):
        kept = owners[link.one]
        merged = owners[link.other]
        if kept is merged:
            continue
        if not link.is_believed or kept.grades.keys() & merged.grades.keys():
            refused.append(link)
            continue
        kept.grades |= merged.grades
        for place in places.pop(merged):
            owners[place] = kept
            places[kept].append(place)
    for link in refused:
        for own, other in itertools.permutations({owners[link.one], owners[link.other]}, 2):
            doubt = f"They share the id {link.value} with {other.person.name}, and were not taken for one student."
            own.doubts.append(doubt)

    students = list(dict.fromkeys(owners))
    for student in students:
        student.grades = {name: student.grades[name] for name in grades if name in student.grades}
        student.doubts += _differing_ids(student)
    _point_out_namesakes(students)
    for student in students:
        student.doubts = sorted(set(student.doubts))
    return students


def left_out(before: list[StoredGrade], now: list[Student]) -> list[StoredGrade]:
    """The grades of an assignment's last run whose students are not among those of this run."""
    holders = defaultdict[Key, set[int]](set)
    for place, student in enumerate(now):
        for kind, value in student.keys:
            holders[kind, unpadded(value)].add(place)
            holders["", unpadded(value)].add(place)  # A key of no known kind may be any of theirs.
    found: set[int] = set()
    without_key = []
    for grade in before:
        theirs: set[int] = set()
        for kind, value in grade.keys:
            theirs |= holders[kind, unpadded(value)]
        found |= theirs
        if not theirs:
            without_key.append(grade)

    # A name is enough here, since no score moves by it. Each counts once, so a namesake hides nobody's loss.
    spare = Counter(names.spelling(student.person.name) for place, student in enumerate(now) if place not in found)
    gone = []
    for grade in without_key:
        name = names.spelling(grade.name)
        if spare[name]:
            spare[name] -= 1
        else:
            gone.append(grade)
    return gone


def _fullness(person: Person) -> tuple[bool, bool]:
    return person.is_named, len(names.words(person.name)) > 1


def _lasting_keys(grade: StoredGrade) -> Iterator[Key]:
    for kind, value in grade.keys:
        is_a_name = not kind and re.search(r"[\s,]", value)  # As from a file that is called "Ana Ruiz.py".
        if kind in KINDS and not is_a_name:
            yield kind, value


def _links(rows: list[tuple[str, StoredGrade]]) -> Iterator[_Link]:
    holders = defaultdict[str, list[tuple[int, Key]]](list)
    for place, (_, grade) in enumerate(rows):
        for kind, value in _lasting_keys(grade):
            holders[unpadded(value)].append((place, (kind, value)))
    for sharing in holders.values():
        yield from _links_among(sharing, rows)


def _links_among(sharing: list[tuple[int, Key]], rows: list[tuple[str, StoredGrade]]) -> Iterator[_Link]:
    """`sharing` holds the places of the grades that have one value as a key."""
    counts = Counter((rows[place][0], kind) for place, (kind, _) in sharing)
    for (one, (kind, value)), (other, (other_kind, _)) in itertools.combinations(sharing, 2):
        kinds = {kind, other_kind}
        is_comparable = len(kinds) == 1 or "" in kinds or kinds in INTERCHANGED
        if one == other or not is_comparable:
            continue
        assignment, grade = rows[one]
        other_assignment, other_grade = rows[other]
        is_unique = counts[assignment, kind] == 1 and counts[other_assignment, other_kind] == 1
        yield _Link(
            weakness=max(map(KINDS.index, kinds)),
            one=one,
            other=other,
            value=value,
            is_believed=is_unique and _names_allow(kinds, grade.person, other_grade.person),
        )


def _names_allow(kinds: set[str], one: Person, other: Person) -> bool:
    """Whether a key of these kinds may join two people with these names."""
    if len(kinds) == 1 and kinds <= set(SURE):
        return True
    if not one.is_named or not other.is_named:
        return True
    if _forms(one.name) & _forms(other.name):
        return True
    if "" in kinds:
        return False
    # A classmate with the same family name may be a slip of one digit away.
    own = set(names.words(one.name))
    theirs = set(names.words(other.name))
    return len(own & theirs) > 1 or own <= theirs or theirs <= own


def _forms(name: str) -> set[names.Words]:
    """Canvas runs a name together from the family name on, and another system does not say where that starts."""
    forms = names.forms(name)
    words = names.words(name)
    for start in range(len(words)):
        run_together = "".join(words[start:] + words[:start])
        forms.add((run_together,))
    return forms


def _differing_ids(student: TermStudent) -> Iterator[str]:
    for wanted in ("canvas", "sis"):
        values = {unpadded(value): value for kind, value in student.keys if kind == wanted}
        if len(values) > 1:
            yield f"Their rows were joined by another key, though the ids {' and '.join(values.values())} differ."


def _point_out_namesakes(students: list[TermStudent]) -> None:
    """Two who are both in one assignment are two people. Others may be one, whose total is then too low."""
    called = defaultdict[names.Words, set[TermStudent]](set)
    for student in students:
        for name in {grade.name for grade in student.grades.values()}:
            for form in _forms(name):
                called[form].add(student)
    for namesakes in called.values():
        for one, other in itertools.permutations(namesakes, 2):
            if one.grades.keys().isdisjoint(other.grades):
                where = ", ".join(other.grades)
                one.doubts.append(f"{other.person.label} in {where} may be them, but no id shows it.")
