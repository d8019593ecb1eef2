"""`term --gradebook`: what an export knows of the term's scores, and the export with those scores filled in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from autograder.classes.concerns import some_of
from autograder.classes.gradebooks import columns
from autograder.classes.gradebooks.cells import Cell, Cells
from autograder.classes.gradebooks.export import Export
from autograder.classes.gradebooks.layout import Column
from autograder.classes.identity.joining import TermStudent
from autograder.classes.identity.matching import Directory, Match
from autograder.classes.identity.person import Person
from autograder.course.course import Course
from autograder.errors import GradeworkError
from autograder.term.assignments import GradedAssignment
from autograder.term.standings import Standing, TermScore

MAX_NAMED = 10  # Students in one note.


@dataclass(frozen=True)
class TermChange:
    """A new value for a cell that held a grade."""

    person: Person
    assignment: str
    old: str
    new: str
    falls: bool


@dataclass
class TermGradebook:
    """An export, with the column of each assignment and the row of each student that it has."""

    export: Export
    cells: dict[str, Cells]  # By assignment.
    matches: dict[TermStudent, Match]
    notes: list[str]

    # `fill` adds these.
    changes: list[TermChange] = field(default_factory=list)
    filled: int = 0  # Cells that held no grade.

    @classmethod
    def read(
        cls, path: Path, course: Course, assignments: list[GradedAssignment], students: list[TermStudent]
    ) -> TermGradebook:
        export = Export(path)
        found, notes = _columns(export, course, assignments)
        cells = {}
        for each in assignments:
            if each.name in found:
                cells[each.name] = Cells(export, found[each.name], each.record.out_of, each.record.given.unscaled)
        matches = _matches(export, students, list(cells))
        notes += _about_other_rows(export, matches)
        return cls(export, cells, matches, notes)

    def cells_of(self, student: TermStudent) -> dict[str, Cell]:
        """What the export has for them, by assignment."""
        seat = self.matches[student].seat
        if seat is None:
            return {}
        return {name: cells.at(seat) for name, cells in self.cells.items()}

    def fill(self, standings: dict[TermStudent, Standing]) -> bytes:
        """The file to import. A student whose cells do not show all their scores gets a doubt."""
        texts = {}
        zeros = 0
        for student, standing in standings.items():
            match = self.matches[student]
            if match.doubt:
                standing.doubts.append(f"Not filled in. {match.doubt}" if match.seat is None else match.doubt)
            if match.seat is None:
                continue
            for score in standing.scores:
                text = self._new_text(match.seat, standing, score, is_sure=not student.doubts)
                if text is not None:
                    texts[match.seat, self.cells[score.name].column] = text
                    zeros += score.is_missing
        if zeros:
            self.notes.append(f"gradebook.csv has 0 for {zeros} missing piece(s) of work, as the term counts them.")
        self.changes.sort(key=lambda change: (not change.falls, change.person.name.casefold()))
        return self.export.with_cells(texts)

    def _new_text(self, seat: int, standing: Standing, score: TermScore, is_sure: bool) -> str | None:
        """`is_sure` is False if some of their work may stand under another name."""
        cells = self.cells.get(score.name)
        if cells is None:
            return None
        old = cells.at(seat)
        withdrawn = _withdrawn(score, old)
        if withdrawn:
            standing.doubts.append(
                f"When {score.name} was graded, the gradebook had {withdrawn}, which this export lacks. It still "
                f"counts. If you took it back, run grade-class into {score.assignment.folder} with this export."
            )
            return None
        if score.is_left_out:
            if old.points is not None:
                standing.doubts.append(f"{score.name} does not count for them, but the gradebook has {old.text}.")
            return None
        if score.is_missing and (not is_sure or (score.grade and score.grade.is_doubtful_match)):
            return None
        keeps_higher = score.assignment.record.given.keep_higher
        if keeps_higher and (old.score or 0) > (score.score or 0) and not old.shows(score.score):
            standing.doubts.append(f"{score.name} was graded with --keep-higher, so {old.text} stays in the gradebook.")
            return None

        new = cells.enter(seat, score.score, keep_unread=keeps_higher or score.lacks_work)
        if new.reason and not score.has_unread_grade:
            standing.doubts.append(f"{score.name}: {new.reason}")
        if new.text is None:
            return None
        if old.text:
            self.changes.append(TermChange(standing.person, score.name, old=old.text, new=new.text, falls=new.falls))
        else:
            self.filled += 1
        return new.text


def _withdrawn(score: TermScore, cell: Cell) -> str:
    """What the assignment's run took from the gradebook, if the cell no longer has it. Either export may be older."""
    grade = score.grade
    if grade is None or cell.is_excused or cell.is_unassigned:
        return ""
    if grade.excused_in_gradebook:
        return "an excuse"
    if grade.is_unassigned:
        return "N/A"
    if grade.is_entered_by_hand and not cell.text:
        return "a grade entered by hand"
    return ""


def _columns(
    export: Export, course: Course, assignments: list[GradedAssignment]
) -> tuple[dict[str, Column], list[str]]:
    """The column of each assignment that has one, and a note on each of the others."""
    if export.layout.system == "Moodle":
        assignments = [_of_worksheet(export, [each for each in assignments if not each.is_quiz])]
    found: dict[str, Column] = {}
    notes = []
    for assignment in assignments:
        try:
            column = _column(export, course, assignment)
        except GradeworkError as error:
            notes.append(f"{assignment.name} was not filled in. {error}")
            continue
        for other, taken in found.items():
            if taken == column:
                raise GradeworkError(
                    f"{export.table.path}: {export.title_of(column)} is the column of both {other} and "
                    f"{assignment.name}. Run grade-class with the right --column for each."
                )
        found[assignment.name] = column
    if not found:
        raise GradeworkError("\n".join(notes))
    return found, notes


def _column(export: Export, course: Course, assignment: GradedAssignment) -> Column:
    """The one that grade-class filled in, or else the one that it would."""
    record = assignment.record
    if assignment.is_quiz:
        how = f'Call its column "{assignment.label}".'
        return columns.choose_called(export, assignment.label, how)
    manifest = course.assignment(record.assignment).manifest
    is_there = record.column in [export.title_of(column) for column in export.layout.columns]
    # A title that the instructor chose is never replaced by a guess. Older folders did not record who chose it.
    wanted = record.column if is_there or record.given.column else None
    return columns.choose(export, manifest, wanted, how="Name it with grade-class --column.")


def _of_worksheet(export: Export, assignments: list[GradedAssignment]) -> GradedAssignment:
    """A Moodle worksheet is of one assignment, and numbers its participants anew."""
    numbers = {("moodle", person.id) for person in export.people}
    fitting = []
    for assignment in assignments:
        if any(numbers.intersection(grade.keys) for grade in assignment.record.grades):
            fitting.append(assignment)
    if len(fitting) != 1:
        which = ", ".join(each.name for each in fitting) or "none of them"
        raise GradeworkError(
            f"{export.table.path} is the worksheet of one assignment, and its participants' numbers fit {which}. "
            "Give a worksheet with which one of these assignments was graded."
        )
    return fitting[0]


def _matches(export: Export, students: list[TermStudent], names: list[str]) -> dict[TermStudent, Match]:
    """Each student's row. `names` are the assignments that the export has."""
    people = [_with_all_keys(student, names) for student in students]
    directory = Directory(export.people, "the gradebook")
    matches = directory.find_all(people)

    # A row that has one student's key is not also a namesake's, who may have left the course.
    has_key = [_has_key(directory, person, match) for person, match in zip(people, matches, strict=True)]
    settled = set()
    for student, match, is_by_key in zip(students, matches, has_key, strict=True):
        if is_by_key and not student.doubts:
            settled.add(match.seat)
    for place, match in enumerate(matches):
        if match.seat in settled and not has_key[place]:
            matches[place] = Match(None, "No row of the gradebook is theirs.")

    claims = Counter(match.seat for match in matches)
    found = {}
    for student, match in zip(students, matches, strict=True):
        found[student] = match
        if match.seat is not None and claims[match.seat] > 1:
            found[student] = Match(None, f"{claims[match.seat]} students fit {export.people[match.seat].label}.")
    return found


def _has_key(directory: Directory, person: Person, match: Match) -> bool:
    return any(match.seat in directory.holders(kind, value) for kind, value in person.keys)


def _with_all_keys(student: TermStudent, names: list[str]) -> Person:
    keys = student.keys
    if len(names) == 1 and names[0] in student.grades:  # Then an id that is for this assignment alone counts too.
        keys = student.grades[names[0]].keys + keys
    ids: dict[str, str] = {}
    for kind, value in keys:
        if kind != "email":
            ids.setdefault(kind, value)
    person = student.person
    return Person.of(person.name, ids, person.email)


def _about_other_rows(export: Export, matches: dict[TermStudent, Match]) -> Iterator[str]:
    taken = {match.seat for match in matches.values()}
    others = [person.label for seat, person in enumerate(export.people) if seat not in taken]
    if others:
        named = some_of(others, MAX_NAMED, "; ")
        yield f"These rows of the gradebook fit no student of the term for sure, and were left: {named}."
