"""Searches what students would get for lines of graded answers."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from contextlib import suppress

from autograder.build import reading
from autograder.course import dropping, lines
from autograder.course.course import Assignment, Course
from autograder.errors import GradeworkError
from autograder.files import Tree

KIT = "hwkit/"  # The same in every course, so it says nothing of any course's answers.
LINES_OF_A_LATER_ASSIGNMENT = 3  # In one file. Fewer could be chance.


def require_none(course: Course, zips: dict[str, Tree]) -> None:
    """Stop if a student zip holds answers of an assignment in it, or of a later one.

    Those of an earlier assignment are no leak in a later one's own zip: a course may well give last week's answers.
    """
    readable = _readable(course)
    problems: dict[str, str] = {}
    for zip_name, tree in zips.items():
        held = {name.partition("/")[0] for name in tree}.intersection(course.names)
        for assignment in readable:
            if assignment.name < min(held):
                continue
            least = 1 if assignment.name in held else LINES_OF_A_LATER_ASSIGNMENT
            for leak in leaks(assignment, tree, least):
                problems.setdefault(leak, f"{zip_name}: {leak}")
    if problems:
        advice = (
            "No zip was written. Take those lines out. If students may see one, list it under `public_lines` in "
            "the assignment.toml of the assignment that it answers."
        )
        raise GradeworkError("\n".join([*problems.values(), advice]))


def leaks(assignment: Assignment, tree: Mapping[str, bytes], least: int = 1) -> Iterator[str]:
    """A sentence for each file in `tree` that holds at least `least` lines of this assignment's graded answers."""
    secrets = {line: lines.squeezed(line) for line in _secret_lines(assignment)}
    for name, content in tree.items():
        if name.startswith(KIT):
            continue
        for place, text in _texts(name, content):
            found = [line for line, squeezed in secrets.items() if squeezed in text]
            if len(found) >= least:
                more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
                yield f"{place} holds a line of the answers of {assignment.name}: {found[0]}{more}"


def _readable(course: Course) -> list[Assignment]:
    """The course's assignments, but for any that is still too unfinished to say which its answers are."""
    found = []
    for name in course.names:
        with suppress(GradeworkError):
            found.append(course.assignment(name))
    return found


def _secret_lines(assignment: Assignment) -> list[str]:
    solution = assignment.solution
    code = []
    for question in assignment.manifest.names:
        code += solution.lines_of_answer(question)
    for helper in solution.helpers:
        code += solution.lines_of(helper)
    # An answer that is handed out has only such lines in common with the others as `dropping` allows.
    published = lines.squeezed("\n".join(dropping.code_of(solution, assignment.handed_out)))
    telling = lines.telling(code, assignment.config.public_lines)
    return [line for line in telling if lines.squeezed(line) not in published]


@functools.lru_cache(maxsize=512)
def _texts(name: str, content: bytes) -> list[tuple[str, bytes]]:
    """Kept, since each file is searched for the answers of several assignments."""
    found = []
    for place, data in reading.unpacked(name, content):
        found.append((place, lines.squeezed(reading.text_of(place, data))))
    return found
