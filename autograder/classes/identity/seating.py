"""Gives each student one hand-in and one place in the class list: the gradebook, or else the groups file."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from autograder.classes.concerns import Concern, Topic, some_of
from autograder.classes.downloads.handin import Handin
from autograder.classes.groups import GroupMember
from autograder.classes.identity import names
from autograder.classes.identity.matching import Directory, Match
from autograder.classes.identity.person import Key, Person, display_names
from autograder.classes.identity.roster import MAX_NAMED
from autograder.classes.roster import Student
from autograder.errors import GradeworkError

CodeOf = Callable[[Handin], str]
"""Gives a hand-in's code, or nothing if it holds no answers."""


@dataclass
class _Group:
    name: str
    seats: list[int] = field(default_factory=list)
    strangers: list[tuple[Person, Match]] = field(default_factory=list)  # Members who are not surely in the list.
    handins: list[Handin] = field(default_factory=list)  # Those that carry the group's name and no student's.


def seat(
    handins: list[Handin], enrolled: Sequence[Person] | None, members: list[GroupMember], code_of: CodeOf
) -> tuple[list[Student], list[str]]:
    """Everyone who gets a grade, and notes on the whole class. `enrolled` are the gradebook's people."""
    grouped = [member.person for member in members]
    if enrolled is None:
        directory = Directory(grouped, "the groups file")
        matches = [Match(index) for index in range(len(members))]
    else:
        directory = Directory(enrolled, "the gradebook")
        matches = directory.find_all(grouped)
    groups = _groups(members, matches, directory)

    seating = _Seating(directory, groups, has_gradebook=enrolled is not None)
    seating.place(handins)
    for group in groups:
        seating.credit(group, code_of)
    is_anonymous = any(handin.people[0].id_kind == "anonymous" for handin in handins)
    if not is_anonymous:
        seating.add_absent()
    students = list(_with_shared_ids_marked(seating.students))
    return list(_with_namesakes_told_apart(students)), seating.notes


def _groups(members: list[GroupMember], matches: list[Match], directory: Directory) -> list[_Group]:
    groups: dict[str, _Group] = {}
    group_at: dict[int, _Group] = {}
    for member, match in zip(members, matches, strict=True):
        if not member.group:
            continue
        group = groups.setdefault(member.group.casefold(), _Group(member.group))
        if match.seat is None:
            group.strangers.append((member.person, match))
        elif match.seat not in group_at:
            group_at[match.seat] = group
            group.seats.append(match.seat)
        elif group_at[match.seat] is not group:
            who = directory.people[match.seat].label
            raise GradeworkError(f"The groups file has {who} in {group_at[match.seat].name} and in {group.name}.")
    return list(groups.values())


class _Seating:
    """The students so far."""

    def __init__(self, directory: Directory, groups: list[_Group], has_gradebook: bool) -> None:
        self.students: list[Student] = []
        self.notes: list[str] = []
        self._directory = directory
        self._has_gradebook = has_gradebook
        self._seated: dict[int, int] = {}  # From a seat to an index of `students`.
        self._doubts = defaultdict[int, list[Concern]](list)  # About seats that may stay empty.
        self._groups_called = defaultdict[str, list[_Group]](list)
        for group in groups:
            self._groups_called[names.run_together(group.name)].append(group)

    def place(self, handins: list[Handin]) -> None:
        """Seat those whom the download names."""
        authors = []
        for handin in handins:
            authors += [(person, handin) for person in handin.people]
        matches = self._directory.find_all([person for person, _ in authors])
        claims = Counter(match.seat for match in matches)
        for (person, handin), match in zip(authors, matches, strict=True):
            group = self._group_named_as(person)
            if group and _is_the_groups(person, match, group):
                group.handins.append(handin)
            elif match.seat is None:
                self._add_unseated(person, handin, match)
            elif claims[match.seat] > 1:
                doubt = f"{claims[match.seat]} submissions fit {self._directory.people[match.seat].label}."
                self._add_unseated(person, handin, Match(None, doubt, maybe=frozenset([match.seat])))
            elif group and match.seat in group.seats:  # That explains why the name is not theirs.
                self._sit(match.seat, handin, person)
            else:
                self._sit(match.seat, handin, person, match.doubt)
        by_name = sum(match.by_name and claims[match.seat] == 1 for match in matches)
        if by_name:
            self.notes.append(f"{by_name} found in {self._directory.title} by name alone: no id is in both.")

    def credit(self, group: _Group, code_of: CodeOf) -> None:
        """A member without answers of their own gets the group's, unless it handed in several that differ."""
        work = self._work_of(group, code_of)
        if work:
            for seat in group.seats:
                self._share(seat, group, work)
        for person, match in group.strangers:
            if work and not match.maybe:
                self._add_unseated(person, work[0], match)
                continue
            self.notes.append(f"{person.label} of {group.name} was given no grade of the group. {match.doubt}")
            for seat in match.maybe:
                self._doubts[seat].append(Concern(Topic.MATCH, f"They may be in {group.name}. {match.doubt}"))

    def add_absent(self) -> None:
        """Add everyone of the class list who has no hand-in."""
        about_teams = self._about_unknown_teams()
        for seat, person in enumerate(self._directory.people):
            if seat not in self._seated:
                concerns = tuple(self._doubts.get(seat) or about_teams)
                self.students.append(Student(person, Handin((person,)), seat, concerns))

    def _about_unknown_teams(self) -> list[Concern]:
        """A team's work is some members' of the class, so nobody is surely without work while they are not known."""
        teams = [student.handin.group for student in self.students if student.seat is None and student.handin.group]
        if not teams:
            return []
        named = some_of(list(dict.fromkeys(teams)), MAX_NAMED, " or ")
        return [Concern(Topic.MATCH, f"They may be in {named}, whose members are not known.")]

    def _work_of(self, group: _Group, code_of: CodeOf) -> list[Handin]:
        """The group's hand-ins that hold its answers. There are none if they differ, which is then pointed out."""
        of_members = [self.students[self._seated[seat]].handin for seat in group.seats if seat in self._seated]
        handins = [handin for handin in dict.fromkeys(group.handins + of_members) if handin.path]
        if len(handins) < 2:
            return handins
        codes = {handin: code_of(handin) for handin in handins}
        work = [handin for handin in handins if codes[handin]] or handins
        if len({codes[handin] for handin in work}) > 1:
            self._split(group, len(work))
            return []
        return work

    def _share(self, seat: int, group: _Group, work: list[Handin]) -> None:
        if seat not in self._seated:
            if seat not in self._doubts:
                self._sit(seat, work[0])
            return
        index = self._seated[seat]
        student = self.students[index]
        if student.handin not in work:
            concern = Concern(Topic.FILES, f"Their own upload holds no answers, so that of {group.name} counts.")
            student = replace(student, handin=work[0], own_handin=student.handin)
            self.students[index] = student.with_concern(concern)

    def _split(self, group: _Group, count: int) -> None:
        doubt = f"{group.name} handed in {count} submissions that differ. Each counts only for whoever handed it in."
        concern = Concern(Topic.MATCH, doubt)
        for seat in group.seats:
            if seat in self._seated:
                index = self._seated[seat]
                self.students[index] = self.students[index].with_concern(concern)
            else:
                self._doubts[seat].append(concern)
        for handin in group.handins:
            self.students.append(Student(handin.people[0], handin, concerns=(concern,)))

    def _group_named_as(self, person: Person) -> _Group | None:
        found = self._groups_called.get(names.run_together(person.name), [])
        if len(found) == 1 and found[0].seats:
            return found[0]
        return None

    def _sit(self, seat: int, handin: Handin, author: Person | None = None, doubt: str = "") -> None:
        """`author` is how the download names them, if it does."""
        listed = self._directory.people[seat]
        student = Student(listed, handin, seat)
        if author:
            student = replace(student, person=_shown(listed, author), also=(listed, author))
        if doubt:
            student = student.with_concern(Concern(Topic.MATCH, doubt))
        self._seated[seat] = len(self.students)
        self.students.append(student)

    def _add_unseated(self, person: Person, handin: Handin, match: Match) -> None:
        doubt = match.doubt
        if person.id_kind == "anonymous" and self._has_gradebook:
            doubt = "The download is anonymous. To fill in the gradebook, download it again once names are shown."
        for seat in match.maybe:
            self._doubts[seat].append(Concern(Topic.MATCH, f"The submission of {person.name} may be theirs. {doubt}"))
        if match.disputed:  # A score must not stand beside an id that may be somebody else's.
            person = replace(person, id="")
        student = Student(person, handin)
        if self._has_gradebook or match.maybe:  # Whoever works alone need not be in a groups file.
            student = student.with_concern(Concern(Topic.MATCH, doubt))
        self.students.append(student)


def _is_the_groups(author: Person, match: Match, group: _Group) -> bool:
    """Whether a hand-in that carries a group's name is no single student's."""
    if match.seat is None:
        return True
    # Moodle names a team's folder with the group's number, which fits a participant only by chance.
    return author.id_kind == "moodle" and match.seat not in group.seats


def _shown(listed: Person, author: Person) -> Person:
    """A student has the class list's name and the download's id."""
    # The number in Brightspace's download stands nowhere else that an instructor looks.
    has_useful_id = author.id and author.id_kind != "brightspace"
    known_by = author if has_useful_id else listed
    name = listed.name if listed.is_named else author.name
    return replace(known_by, name=name, email=author.email or listed.email)


def _with_shared_ids_marked(students: list[Student]) -> Iterator[Student]:
    counts = Counter(map(_shown_key, students))
    for student in students:
        kind, value = _shown_key(student)
        count = counts[kind, value]
        if value and count > 1:
            student = student.with_concern(Concern(Topic.MATCH, f"The id {value} has {count} rows."))
        yield student


def _with_namesakes_told_apart(students: list[Student]) -> Iterator[Student]:
    shown = display_names([student.person for student in students])
    for student, name in zip(students, shown, strict=True):
        yield student if name == student.person.name else replace(student, name_with_id=name)


def _shown_key(student: Student) -> Key:
    return student.person.id_kind, student.person.id or student.person.email
