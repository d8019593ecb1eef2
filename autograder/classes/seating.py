"""Gives each student one hand-in and one place in the class list: the gradebook, or else the groups file."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from autograder.classes import names
from autograder.classes.groups import Member
from autograder.classes.matching import Directory, Match
from autograder.classes.roster import Concern, Handin, Person, Student, Topic
from autograder.errors import GradeworkError


@dataclass
class _Group:
    """`strangers` are members who are not surely in the class list."""

    name: str
    seats: list[int]
    strangers: list[tuple[Person, Match]]


def seat(
    handins: list[Handin], enrolled: Sequence[Person] | None, members: list[Member], code_of: Callable[[Handin], str]
) -> tuple[list[Student], list[str]]:
    """Everyone who gets a row, and notes on the whole class. `code_of` is empty for a hand-in with no answers."""
    if enrolled is None:
        directory = Directory([member.person for member in members], "the groups file")
        places = [Match(index) for index in range(len(members))]
    else:
        directory = Directory(enrolled, "the gradebook")
        places = directory.find_all([member.person for member in members])
    seating = _Seating(directory, _groups(members, places, directory), has_gradebook=enrolled is not None)
    seating.place(handins)
    for group in seating.groups.values():
        seating.credit(group, code_of)
    if not any(person.id_kind == "anonymous" for handin in handins for person in handin.people):
        seating.add_absent()
    return list(_with_shared_ids_marked(seating.students)), seating.notes


def _groups(members: list[Member], places: list[Match], directory: Directory) -> dict[str, _Group]:
    groups, homes = dict[str, _Group](), dict[int, _Group]()
    for member, place in zip(members, places, strict=True):
        if not member.group:
            continue
        group = groups.setdefault(member.group.casefold(), _Group(member.group, [], []))
        if place.seat is None:
            group.strangers.append((member.person, place))
        elif (home := homes.setdefault(place.seat, group)) is not group:
            who = directory.people[place.seat].label
            raise GradeworkError(f"The groups file has {who} in {home.name} and in {group.name}.")
        elif place.seat not in group.seats:
            group.seats.append(place.seat)
    return groups


class _Seating:
    def __init__(self, directory: Directory, groups: dict[str, _Group], has_gradebook: bool) -> None:
        self.groups, self.students, self.notes = groups, list[Student](), list[str]()
        self._directory, self._has_gradebook = directory, has_gradebook
        self._seated = dict[int, int]()  # From a seat to an index of `students`.
        self._doubts = defaultdict[int, list[Concern]](list)  # About seats that may stay empty.
        self._of_group = defaultdict[str, list[Handin]](list)  # Hand-ins that carry a group's name and no student's.
        self._by_name = defaultdict[str, list[_Group]](list)
        for group in groups.values():
            self._by_name["".join(names.words(group.name))].append(group)

    def place(self, handins: list[Handin]) -> None:
        authors = [(person, handin) for handin in handins for person in handin.people]
        matches = self._directory.find_all([person for person, _ in authors])
        claims = Counter(match.seat for match in matches)
        for (person, handin), match in zip(authors, matches, strict=True):
            group = self._named_by(person)
            if group and match.seat is None:
                self._of_group[group.name].append(handin)
            elif match.seat is not None and claims[match.seat] > 1:
                doubt = f"{claims[match.seat]} submissions fit {self._directory.people[match.seat].label}."
                self._unseated(person, handin, Match(None, doubt, frozenset([match.seat])))
            elif match.seat is None:
                self._unseated(person, handin, match)
            else:
                explained = group and match.seat in group.seats
                self._sit(match.seat, handin, person, "" if explained else match.doubt)
        if by_name := sum(match.by_name and claims[match.seat] == 1 for match in matches):
            self.notes.append(f"{by_name} found in {self._directory.title} by name alone: no id is in both.")

    def credit(self, group: _Group, code_of: Callable[[Handin], str]) -> None:
        """A member without answers of their own gets the group's, unless it handed in several that differ."""
        own = [self.students[self._seated[seat]].handin for seat in group.seats if seat in self._seated]
        handins = list({id(h): h for h in [*self._of_group[group.name], *own] if h.path}.values())
        code = {id(handin): code_of(handin) if len(handins) > 1 else "" for handin in handins}
        work = [handin for handin in handins if code[id(handin)]] or handins
        if len({code[id(handin)] for handin in work}) > 1:
            self._split(group, len(work))
            work = []
        for seat in group.seats if work else ():
            if seat not in self._seated and seat not in self._doubts:
                self._sit(seat, work[0])
            elif seat in self._seated and not any(self.students[self._seated[seat]].handin is h for h in work):
                student = self.students[self._seated[seat]]
                said = Concern(Topic.FILES, f"Their own upload holds no answers, so that of {group.name} counts.")
                self.students[self._seated[seat]] = replace(student, handin=work[0], concerns=(*student.concerns, said))
        for person, match in group.strangers:
            if work and not match.maybe:
                self._unseated(person, work[0], match)
            else:
                self.notes.append(f"{person.label} of {group.name} was given no grade of the group. {match.doubt}")
                for seat in match.maybe:
                    self._doubts[seat].append(Concern(Topic.MATCH, f"They may be in {group.name}. {match.doubt}"))

    def add_absent(self) -> None:
        for seat, person in enumerate(self._directory.people):
            if seat not in self._seated:
                self.students.append(Student(person, Handin((person,)), seat, tuple(self._doubts.get(seat, ()))))

    def _split(self, group: _Group, count: int) -> None:
        doubt = f"{group.name} handed in {count} submissions that differ. Each counts only for whoever handed it in."
        concern = Concern(Topic.MATCH, doubt)
        for seat in group.seats:
            if seat in self._seated:
                student = self.students[self._seated[seat]]
                self.students[self._seated[seat]] = replace(student, concerns=(*student.concerns, concern))
            else:
                self._doubts[seat].append(concern)
        self.students += [Student(handin.people[0], handin, None, (concern,)) for handin in self._of_group[group.name]]

    def _named_by(self, person: Person) -> _Group | None:
        found = self._by_name.get("".join(names.words(person.name)), [])
        return found[0] if len(found) == 1 and found[0].seats else None

    def _sit(self, seat: int, handin: Handin, author: Person | None = None, doubt: str = "") -> None:
        person = listed = self._directory.people[seat]
        if author:
            name = listed.name if listed.is_named else author.name
            # The number in Brightspace's download stands nowhere else that an instructor looks.
            known_by = author if author.id and author.id_kind != "brightspace" else listed
            person = replace(known_by, name=name, email=author.email or listed.email)
        self._seated[seat] = len(self.students)
        concerns = (Concern(Topic.MATCH, doubt),) if doubt else ()
        self.students.append(Student(person, handin, seat, concerns, (listed, author) if author else ()))

    def _unseated(self, person: Person, handin: Handin, match: Match) -> None:
        doubt = match.doubt
        if person.id_kind == "anonymous" and self._has_gradebook:
            doubt = "The download is anonymous. To fill in the gradebook, download it again once names are shown."
        # Whoever works alone need not be in a groups file.
        concerns = (Concern(Topic.MATCH, doubt),) if self._has_gradebook or match.maybe else ()
        for seat in match.maybe:
            self._doubts[seat].append(Concern(Topic.MATCH, f"The submission of {person.name} may be theirs. {doubt}"))
        # A score must not stand beside an id that may be somebody else's.
        self.students.append(Student(replace(person, id="") if match.disputed else person, handin, None, concerns))


def _with_shared_ids_marked(students: list[Student]) -> Iterator[Student]:
    def key(student: Student) -> tuple[str, str]:
        return student.person.id_kind, student.person.id or student.person.email

    counts = Counter(map(key, students))
    for student in students:
        if key(student)[1] and (count := counts[key(student)]) > 1:
            concern = Concern(Topic.MATCH, f"The id {key(student)[1]} has {count} rows.")
            student = replace(student, concerns=(*student.concerns, concern))
        yield student
