"""`gradework term`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from autograder.classes.ids import Ids
from autograder.classes.output import folder
from autograder.course.course import COURSE_FILE, Course
from autograder.errors import GradeworkError
from autograder.term import people, records, totals, views
from autograder.term.people import Member
from autograder.term.totals import Part


def term(course: Course, folders: Sequence[Path], out: Path) -> list[str]:
    """Returns what the console says."""
    if (out / "grades.csv").exists():
        raise GradeworkError(f"{out} holds the grades of one assignment. Give the term a folder of its own.")
    parts, policy = _parts(course, folders, out), course.config.term
    members = people.join([grade for part in parts for grade in part.record.grades])
    excused = _excused(course, parts, members)
    standings = [totals.standing(member, parts, policy, excused[index]) for index, member in enumerate(members)]
    standings.sort(key=lambda each: (each.person.name.casefold(), each.person.id))
    facts = {
        "Course": course.label,
        "Weights": ", ".join(f"{part.name} {part.plan.weight:g}" for part in parts),
        "Dropped": f"up to {policy.drop_lowest}, where that raises the total most" if policy.drop_lowest else "none",
        "Slip days": f"{policy.slip_days} a student" if policy.slip_days else "none",
    }
    notes = list(_cautions(course, parts))
    with folder.opened(out) as opened:
        opened.stage("term.csv", views.sheet(parts, standings))
        opened.stage("term.html", views.page(parts, standings, facts, notes, out))
        opened.publish()
    doubtful = [f"{each.person.label}: {' '.join(each.doubts)}" for each in standings if each.doubts]
    more = [f"{len(doubtful) - 10} more students, at the top of term.html."] * (len(doubtful) > 10)
    return [
        *(f"{label}: {fact}" for label, fact in facts.items()),
        *(f"Look at: {note}" for note in [*notes, *doubtful[:10], *more]),
        f"{len(standings)} students, of whom {sum(bool(each.worries) for each in standings)} may be falling behind.",
        f"Wrote term.csv and term.html in {out}",
    ]


def _parts(course: Course, folders: Sequence[Path], out: Path) -> list[Part]:
    """By their due times, or else by their names. `grades/*` may name the term's own folder too."""
    found = dict[str, Part]()
    for path in {path.resolve(): path for path in folders if path.resolve() != out.resolve()}.values():
        record = records.read(path, course)
        name = record.facts.assignment
        if name in found:
            raise GradeworkError(f"{found[name].record.folder} and {path} both hold {name}. Give one of them.")
        found[name] = Part(record, course.plan(name))
    if not any(part.plan.weight for part in found.values()):
        raise GradeworkError("No assignment with a weight above 0 was given.")
    dues = {name: due for name, part in found.items() if (due := part.record.facts.due_at or part.plan.due)}
    names = sorted(found)
    return [found[name] for name in (sorted(names, key=dues.__getitem__) if len(dues) == len(found) else names)]


def _excused(course: Course, parts: list[Part], members: list[Member]) -> defaultdict[int, set[str]]:
    """The assignments that do not count for each member."""
    ids = Ids([(each.person.label, each.person.id, [value for _, value in each.keys]) for each in members])
    found = defaultdict[int, set[str]](set)
    for part in parts:
        where = f"{course.root / COURSE_FILE}, those excused from {part.name}"
        for typed in part.plan.excused:
            if (index := ids.find(typed, where)) is None:
                raise GradeworkError(f"{where}: the id {typed} matches nobody.")
            found[index].add(part.name)
    return found


def _cautions(course: Course, parts: list[Part]) -> Iterator[str]:
    if absent := sorted(course.plans.keys() - {part.name for part in parts}):
        yield f"{COURSE_FILE} also lists {', '.join(absent)}. The totals are of the assignments that were given."
    if others := sorted({part.record.facts.course for part in parts} - {"", str(course.root)}):
        yield f"These grades were made with the course in {', '.join(others)}, but the weights are {course.label}'s."
    for part in parts:
        facts, plan = part.record.facts, part.plan
        has_changed = plan.due and (facts.late != course.config.late or facts.plan not in ("", plan.stamp))
        if has_changed or facts.written_points != plan.written_points:
            yield f"{COURSE_FILE} has changed since {part.name} was graded. Run grade-class again to apply that."
        if facts.unmarked:
            yield f"{facts.unmarked} written answer(s) of {part.name} have no mark yet, and count as 0."
        if len(parts) > 1 and part.plan.weight == 1 and "weight" not in plan.model_fields_set:
            if any("weight" in other.plan.model_fields_set for other in parts):
                yield f"{COURSE_FILE} gives {part.name} no weight, though others have one. It is taken to be 1."
