"""Tells which grades of several runs are one student's. In a term a key joins them, and a name alone never does."""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from autograder.classes.concerns import some_of
from autograder.classes.identity import names
from autograder.classes.identity.person import Key, Person
from autograder.classes.identity.roster import MAX_NAMED, HeldKey, Roster, are_comparable, unpadded
from autograder.classes.output.record import StoredGrade
from autograder.classes.roster import Student, ids_of

# The kinds of key that last from one assignment to the next, the most trusted first. Students type their own "sis" id
# into Gradescope, and "" is a file's name or of no known kind.
KINDS = ("canvas", "email", "login", "sis", "brightspace", "")
SURE = ("canvas", "email", "login")
MAX_NAMESAKES = 20  # In the doubts about one student. It is more than a term has assignments.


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
        named = max(dict.fromkeys(latest_first), key=_fullness)
        emails = [person.email for person in latest_first if person.email]
        return Person(named.name, self._id(), emails[0] if emails else "")

    def _id(self) -> str:
        """The lasting id that most of their grades show, or else the earliest that they have."""
        keys = self.keys
        lasting = {unpadded(value): value for _, value in keys}
        shown = [unpadded(grade.id) for grade in self.grades.values()]
        counts = Counter(lasting[value] for value in shown if value in lasting)
        if counts:
            return counts.most_common(1)[0][0]
        ids = [value for kind, value in keys if kind != "email"]
        return ids[0] if ids else ""


def join(grades: dict[str, list[StoredGrade]], quizzes: Collection[str] = ()) -> list[TermStudent]:
    """The students of a term. `grades` is by assignment or quiz, and each student's grades keep that order."""
    term = _Term(grades)
    for kind in KINDS:
        term.join_by(kind)
    students = list(dict.fromkeys(term.owners))
    for student in students:
        student.grades = {name: student.grades[name] for name in grades if name in student.grades}
        student.doubts += _differing_ids(student)
    term.point_out_shared_keys()
    _point_out_namesakes(students)
    for assignment in grades:
        _point_out_unclaimed(assignment, students, "quiz" if assignment in quizzes else "grade-class")
    for student in students:
        student.doubts = sorted(set(student.doubts))
    return students


def roster_of(students: list[TermStudent]) -> Roster:
    """The students of a term, with all their lasting keys."""
    people = []
    for student in students:
        person = student.person
        kinds = [kind for kind, value in student.keys if value == person.id]
        people.append(replace(person, id_kind=kinds[0] if kinds else "", other_ids=tuple(student.keys)))
    return Roster(people)


def left_out(before: list[StoredGrade], now: list[Student]) -> list[StoredGrade]:
    """The grades of an assignment's last run whose students are not among those of this run."""
    roster = ids_of(now)
    found: set[int] = set()
    without_key = []
    for grade in before:
        theirs: set[int] = set()
        for kind, value in grade.keys:
            theirs |= roster.holders_in(kind, value) if kind else roster.holders(kind, value)
        found |= theirs
        if not theirs:
            without_key.append(grade)

    # A name is enough here, since no score moves by it. Each counts once, so a namesake hides nobody's loss.
    spare = Counter(names.spelling(student.person.name) for place, student in enumerate(now) if place not in found)
    # A Moodle team was one row in a run without its worksheet.
    spare.update({names.spelling(student.handin.group) for student in now if student.handin.group})
    gone = []
    for grade in without_key:
        name = names.spelling(grade.name)
        if spare[name]:
            spare[name] -= 1
        else:
            gone.append(grade)
    return gone


class _Term:
    """All the grades of a term, each with a seat in one roster, and whose each is so far."""

    def __init__(self, grades: dict[str, list[StoredGrade]]) -> None:
        self.owners: list[TermStudent] = []
        self._assignments: list[str] = []
        self._grades: list[StoredGrade] = []
        for assignment, of_class in grades.items():
            for grade in of_class:
                self.owners.append(TermStudent({assignment: grade}))
                self._assignments.append(assignment)
                self._grades.append(grade)
        self._seats = {student: [seat] for seat, student in enumerate(self.owners)}
        people = [Person(grade.name, other_ids=tuple(_lasting_keys(grade))) for grade in self._grades]
        self._shared = Roster(people).shared_keys()

    def join_by(self, kind: str) -> None:
        """Join the grades that share a key of this kind, or one of this kind and a more trusted one."""
        trusted = KINDS[: KINDS.index(kind) + 1]
        self._shared = [held for held in self._shared if len(self._owners_of(held)) > 1]
        for held in self._shared:
            keys = [key for key in self._unique(held) if key.kind in trusted]
            for one, other in itertools.combinations(keys, 2):
                if kind in (one.kind, other.kind) and self._may_join(one, other):
                    self._merge(self.owners[one.seat], self.owners[other.seat])

    def point_out_shared_keys(self) -> None:
        """Give a doubt to those who share a key and stayed apart."""
        for held in self._shared:
            by_kind = defaultdict[str, list[HeldKey]](list)
            for key in held:
                by_kind[key.kind].append(key)
            for kind, other_kind in itertools.product(by_kind, repeat=2):
                if are_comparable(kind, other_kind):
                    others = self._owners_of(by_kind[other_kind])[: MAX_NAMED + 1]
                    _point_out_key(held[0].value, self._owners_of(by_kind[kind]), others)

    def _owners_of(self, held: list[HeldKey]) -> list[TermStudent]:
        return list(dict.fromkeys(self.owners[key.seat] for key in held))

    def _unique(self, held: list[HeldKey]) -> list[HeldKey]:
        """A key that two have in one assignment tells nothing about either."""
        counts = Counter((self._assignments[key.seat], key.kind) for key in held)
        return [key for key in held if counts[self._assignments[key.seat], key.kind] == 1]

    def _may_join(self, one: HeldKey, other: HeldKey) -> bool:
        own = self.owners[one.seat]
        theirs = self.owners[other.seat]
        if own is theirs or not own.grades.keys().isdisjoint(theirs.grades):
            return False
        if not are_comparable(one.kind, other.kind):
            return False
        if one.kind == other.kind and one.kind in SURE:
            return True
        has_known_kinds = bool(one.kind and other.kind)
        return _names_allow(self._grades[one.seat].person, self._grades[other.seat].person, has_known_kinds)

    def _merge(self, kept: TermStudent, merged: TermStudent) -> None:
        kept.grades |= merged.grades
        for seat in self._seats.pop(merged):
            self.owners[seat] = kept
            self._seats[kept].append(seat)


def _fullness(person: Person) -> tuple[bool, bool]:
    return person.is_named, len(names.words(person.name)) > 1


def _lasting_keys(grade: StoredGrade) -> Iterator[Key]:
    for kind, value in grade.keys:
        is_a_name = not kind and re.search(r"[\s,]", value)  # As from a file that is called "Ana Ruiz.py".
        if kind in KINDS and not is_a_name:
            yield kind, value


def _names_allow(one: Person, other: Person, has_known_kinds: bool) -> bool:
    """Whether a key that may be mistyped, or equal by chance, may join two people with these names."""
    if one.name == other.name or not one.is_named or not other.is_named:
        return True
    if names.rotated_forms(one.name) & names.rotated_forms(other.name):
        return True
    if not has_known_kinds:
        return False
    # A classmate with the same family name may be a slip of one digit away.
    own = set(names.words(one.name))
    theirs = set(names.words(other.name))
    return len(own & theirs) > 1 or own <= theirs or theirs <= own


def _differing_ids(student: TermStudent) -> Iterator[str]:
    keys = student.keys
    for wanted in ("canvas", "sis"):
        values = {unpadded(value): value for kind, value in keys if kind == wanted}
        if len(values) > 1:
            yield f"Their rows were joined by another key, though the ids {' and '.join(values.values())} differ."


def _point_out_key(value: str, students: list[TermStudent], others: list[TermStudent]) -> None:
    for other in others:
        apart = [student for student in students if student is not other]
        if not apart:
            continue
        doubt = f"They share the id {value} with {other.person.name}, and were not taken for one student."
        for student in apart:
            student.doubts.append(doubt)


def _point_out_unclaimed(assignment: str, students: list[TermStudent], command: str) -> None:
    """Work that no key ties to the rest of the term may be that of anyone whom its assignment does not list.

    That is so for a Moodle team's folder, and for a download from a system that has other ids. A few students with ids
    of their own who handed in only once are no cause for doubt.
    """
    listed = [student for student in students if assignment in student.grades]
    authors = [student for student in listed if student.grades[assignment].has_upload]
    unclaimed = [student for student in authors if len(student.grades) == 1]
    if 2 * len(unclaimed) <= len(authors):
        unclaimed = [student for student in unclaimed if not student.keys]
    if not unclaimed:
        return
    named = some_of([student.person.label for student in unclaimed], MAX_NAMED, "; ")
    doubt = (
        f"Their work in {assignment} may stand under another name, which no id ties to them: {named}. "
        f"Run {command} with --gradebook."
    )
    for student in students:
        if assignment not in student.grades:
            student.doubts.append(doubt)


def _point_out_namesakes(students: list[TermStudent]) -> None:
    """Two who are both in one assignment are two people. Others may be one, whose total is then too low."""
    called = defaultdict[names.Words, dict[TermStudent, None]](dict)
    for student in students:
        for name in {grade.name for grade in student.grades.values()}:
            for form in names.rotated_forms(name):
                called[form][student] = None
    for namesakes in dict.fromkeys(tuple(alike) for alike in called.values()):
        if len(namesakes) > 1:
            _point_out_among(namesakes)


def _point_out_among(namesakes: Iterable[TermStudent]) -> None:
    """They are taken by the assignments that they have, so that a common name costs no step for each pair."""
    having = defaultdict[frozenset[str], list[TermStudent]](list)
    doubts = {}
    for student in namesakes:
        having[frozenset(student.grades)].append(student)
        doubts[student] = f"{student.person.label} in {', '.join(student.grades)} may be them, but no id shows it."
    for assignments, students in having.items():
        others: list[TermStudent] = []
        for other_assignments, candidates in having.items():
            if assignments.isdisjoint(other_assignments):
                others += candidates[: MAX_NAMESAKES - len(others)]
        for student in students:
            student.doubts += [doubts[other] for other in others]
