"""Finds the answers of other assignments that an assignment's page of solutions would give away."""

from __future__ import annotations

from collections.abc import Iterator

from autograder.build import leaks, solutions
from autograder.course import lines
from autograder.course.course import Assignment


def warnings(assignment: Assignment) -> Iterator[str]:
    """A sentence for each assignment that may still be open, and that grades code which the page shows."""
    shown = solutions.references(assignment)
    for other in leaks.readable(assignment.course):
        if other.name == assignment.name:
            continue
        given_away = [name for name in other.manifest.names if _is_shown(other, name, shown)]
        if given_away and not _ends_first(other, assignment):
            yield (
                f"{solutions.file_name(assignment.name)} shows all or much of the answer to {', '.join(given_away)}, "
                f"which {other.name} grades. Hand it out once that assignment is over too, or drop the question there."
            )


def _is_shown(other: Assignment, name: str, shown: dict[str, str]) -> bool:
    """Where an answer is too short to tell by, its name decides."""
    text = lines.squeezed("\n".join(shown.values()))
    code = other.solution.lines_of_answer(name)
    for helper in other.solution.helpers_of([name]):
        code += other.solution.lines_of(helper)
    telling = lines.telling(code, other.config.public_lines)
    shared = sum(lines.squeezed(line) in text for line in telling)
    if not telling:
        return name in shown
    return 2 * shared >= len(telling) or shared >= leaks.LINES_OF_A_LATER_ASSIGNMENT


def _ends_first(other: Assignment, assignment: Assignment) -> bool:
    """Only due times can show that."""
    theirs = other.course.plan(other.name)
    ours = assignment.course.plan(assignment.name)
    if not theirs.due or not ours.due:
        return False
    return max([theirs.due, *theirs.extensions.values()]) <= ours.due
