"""`gradework term`, stage by stage."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from autograder.classes.identity import joining
from autograder.classes.identity.ids import Ids
from autograder.classes.identity.joining import TermStudent
from autograder.classes.output import folder
from autograder.course.course import COURSE_FILE, Course
from autograder.errors import GradeworkError
from autograder.term import views
from autograder.term.assignments import GradedAssignment, read_all
from autograder.term.standings import Standing, standing

MAX_DOUBTFUL = 10  # Students on the console.


def term(course: Course, folders: Sequence[Path], out: Path, gradebook: Path | None = None) -> list[str]:
    """Add up the folders into `out`. Returns what the console says."""
    if (out / folder.GRADES).exists() or (out / folder.RECORD).exists():
        raise GradeworkError(f"{out} holds the grades of one assignment. Give the term a folder of its own.")
    assignments = read_all(course, folders, out)
    students = joining.join({assignment.name: assignment.record.grades for assignment in assignments})
    excused = _excused(course, assignments, students)
    policy = course.config.term
    standings = [standing(student, assignments, policy, excused[student]) for student in students]
    standings.sort(key=lambda each: (each.person.name.casefold(), each.person.id))

    facts = _facts(course, assignments)
    notes = list(_notes(course, assignments))
    with folder.opened(out) as opened:
        opened.stage(folder.TERM_SHEET, views.sheet(assignments, standings))
        opened.stage(folder.TERM_PAGE, views.page(assignments, standings, facts, notes, out))
        opened.publish()
    return list(_console_lines(facts, notes, standings, out))


def _excused(
    course: Course, assignments: list[GradedAssignment], students: list[TermStudent]
) -> defaultdict[TermStudent, set[str]]:
    """The assignments from which course.toml excuses each student."""
    ids = Ids()
    for student in students:
        ids.add(student.person, [value for _, value in student.keys])
    excused = defaultdict[TermStudent, set[str]](set)
    for assignment in assignments:
        where = f"{course.root / COURSE_FILE}, those excused from {assignment.name}"
        for typed in assignment.plan.excused:
            place = ids.find(typed, where)
            if place is None:
                raise GradeworkError(f"{where}: the id {typed} matches nobody.")
            excused[students[place]].add(assignment.name)
    return excused


def _facts(course: Course, assignments: list[GradedAssignment]) -> dict[str, str]:
    policy = course.config.term
    return {
        "Course": course.label,
        "Weights": ", ".join(f"{each.name} {each.plan.weight:g}" for each in assignments),
        "Dropped": f"up to {policy.drop_lowest}, where that raises the total most" if policy.drop_lowest else "none",
        "Slip days": f"{policy.slip_days} a student" if policy.slip_days else "none",
    }


def _notes(course: Course, assignments: list[GradedAssignment]) -> Iterator[str]:
    absent = sorted(course.plans.keys() - {assignment.name for assignment in assignments})
    if absent:
        yield f"{COURSE_FILE} also lists {', '.join(absent)}. The totals are of the assignments that were given."
    other_courses = sorted({assignment.record.course for assignment in assignments} - {"", str(course.root)})
    if other_courses:
        where = ", ".join(other_courses)
        yield f"These grades were made with the course in {where}, but the weights are {course.label}'s."
    weighted = [assignment.name for assignment in assignments if "weight" in assignment.plan.model_fields_set]
    for assignment in assignments:
        unmarked = assignment.record.unmarked
        if unmarked:
            yield f"{unmarked} written answer(s) of {assignment.name} have no mark yet, and count as 0."
        if weighted and assignment.name not in weighted:
            yield f"{COURSE_FILE} gives {assignment.name} no weight, though others have one. It is taken to be 1."


def _console_lines(facts: dict[str, str], notes: list[str], standings: list[Standing], out: Path) -> Iterator[str]:
    for label, fact in facts.items():
        yield f"{label}: {fact}"
    for note in notes:
        yield f"Look at: {note}"
    doubtful = [each for each in standings if each.doubts]
    for each in doubtful[:MAX_DOUBTFUL]:
        yield f"Look at: {each.person.label}: {' '.join(each.doubts)}"
    if len(doubtful) > MAX_DOUBTFUL:
        yield f"Look at: {len(doubtful) - MAX_DOUBTFUL} more students, at the top of term.html."
    behind = [each for each in standings if each.worries]
    yield f"{len(standings)} students, of whom {len(behind)} may be falling behind."
    yield f"Wrote term.csv and term.html in {out}"
