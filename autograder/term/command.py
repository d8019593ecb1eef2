"""`gradework term`, stage by stage."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from autograder.classes.identity import joining
from autograder.classes.identity.joining import TermStudent
from autograder.classes.output import folder
from autograder.course.course import COURSE_FILE, Course
from autograder.errors import GradeworkError
from autograder.term import entries, views
from autograder.term.assignments import GradedAssignment, read_all
from autograder.term.gradebook import TermGradebook
from autograder.term.standings import Standing, standing

MAX_DOUBTFUL = 10  # Students on the console.


def term(course: Course, folders: Sequence[Path], out: Path, export: Path | None = None) -> list[str]:
    """Add up the folders into `out`, and fill in the gradebook `export`. Returns what the console says."""
    if (out / folder.GRADES).exists() or (out / folder.RECORD).exists():
        raise GradeworkError(f"{out} holds the grades of one assignment. Give the term a folder of its own.")
    if (out / folder.QUIZ).exists():
        raise GradeworkError(f"{out} holds a quiz. Give the term a folder of its own.")
    if export and export.resolve() == (out / folder.GRADEBOOK).resolve():
        raise GradeworkError(f"{export} would be overwritten. Rename it, or choose another --out.")
    assignments = read_all(course, folders, out)
    grades = {assignment.name: assignment.record.grades for assignment in assignments}
    students = joining.join(grades, quizzes=[assignment.name for assignment in assignments if assignment.is_quiz])
    excused = _excused(course, assignments, students)
    gradebook = TermGradebook.read(export, course, assignments, students) if export else None

    policy = course.config.term
    standing_of = {}
    for student in students:
        cells = gradebook.cells_of(student) if gradebook else {}
        standing_of[student] = standing(student, assignments, policy, excused[student], cells)
    standings = sorted(standing_of.values(), key=lambda each: (each.person.name.casefold(), each.person.id))

    facts = _facts(course, assignments, gradebook)
    notes = list(_notes(course, assignments))
    with folder.opened(out) as opened:
        entries.require_kept(out, standings, exported=gradebook.cells if gradebook else ())
        if gradebook or (out / entries.FILE).exists():
            opened.stage(entries.FILE, entries.dumped(standings))
        if gradebook:
            opened.stage(folder.GRADEBOOK, gradebook.fill(standing_of))
            notes += gradebook.notes
        page = views.page(assignments, standings, facts, notes, gradebook, course_name=course.config.name, out=out)
        opened.stage(folder.TERM_PAGE, page)
        opened.stage(folder.TERM_SHEET, views.sheet(assignments, standings))
        opened.publish()

    lines = list(_console_lines(facts, notes, standings))
    if gradebook:
        return [*lines, *_about_changes(gradebook), f"Wrote term.csv, term.html and gradebook.csv in {out}"]
    return [*lines, f"Wrote term.csv and term.html in {out}"]


def _excused(
    course: Course, assignments: list[GradedAssignment], students: list[TermStudent]
) -> defaultdict[TermStudent, set[str]]:
    """The assignments from which course.toml excuses each student."""
    roster = joining.roster_of(students)
    excused = defaultdict[TermStudent, set[str]](set)
    for assignment in assignments:
        where = f"{course.root / COURSE_FILE}, those excused from {assignment.name}"
        for typed in assignment.plan.excused:
            place = roster.find(typed, where)
            if place is None:
                raise GradeworkError(f"{where}: the id {typed} matches nobody.")
            excused[students[place]].add(assignment.name)
    return excused


def _facts(course: Course, assignments: list[GradedAssignment], gradebook: TermGradebook | None) -> dict[str, str]:
    policy = course.config.term
    facts = {
        "Course": course.label,
        "Weights": ", ".join(f"{each.name} {each.plan.weight:g}" for each in assignments),
        "Dropped": f"up to {policy.drop_lowest}, where that raises the total most" if policy.drop_lowest else "none",
        "Slip days": f"{policy.slip_days} a student" if policy.slip_days else "none",
    }
    if len({each.plan.weight for each in assignments}) == 1:
        facts["Weights"] = f"equal, over {len(assignments)} assignment(s)"
    if policy.most_slip_days < policy.slip_days:
        facts["Slip days"] += f", and at most {policy.most_slip_days} for one assignment"
    if gradebook:
        facts["Gradebook"] = f"{gradebook.export.table.path}, from {gradebook.export.layout.system}"
        facts["Columns"] = "; ".join(f"{name} in {cells.title}" for name, cells in gradebook.cells.items())
    return facts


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


def _console_lines(facts: dict[str, str], notes: list[str], standings: list[Standing]) -> Iterator[str]:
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


def _about_changes(gradebook: TermGradebook) -> Iterator[str]:
    yield f"In the gradebook: {gradebook.filled} filled in, {len(gradebook.changes)} changed."
    for change in gradebook.changes[:MAX_DOUBTFUL]:
        yield f"  {change.person.label}, {change.assignment}: {change.old} becomes {change.new}"
    if len(gradebook.changes) > MAX_DOUBTFUL:
        yield f"  term.html lists the other {len(gradebook.changes) - MAX_DOUBTFUL}."
