"""Searches what students would get for lines of graded answers, and for copies of what else is private."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from autograder.build import markdown
from autograder.course import dropping, lines, numbers, reading
from autograder.course.course import Assignment, Course
from autograder.errors import GradeworkError
from autograder.files import Tree
from hwkit.core.model.manifest import HIDDEN_SUITE, PUBLIC_SUITE

KIT = "hwkit/"  # The same in every course, so it says nothing of any course's answers.
LINES_OF_A_LATER_ASSIGNMENT = 3  # In one file. Fewer could be chance.
LINES_OF_A_COPY = 3  # A copy has at least this many of a file's long lines, and more than half of them.
HIDDEN_TESTS = lines.squeezed("### BEGIN HIDDEN TESTS")  # As nbgrader marks them.
SHORTEST_SEED = 6  # In digits. Any experiment may say `seed=42`.


def require_none(course: Course, zips: dict[str, Tree]) -> None:
    """Stop if a student zip holds answers of an assignment in it, or of a later one.

    Those of an earlier assignment are no leak in a later one's own zip: a course may well give last week's answers.
    """
    assignments = readable(course)
    problems: dict[str, str] = {}
    for zip_name, tree in zips.items():
        held = {name.partition("/")[0] for name in tree}.intersection(course.names)
        for assignment in assignments:
            if numbers.place(assignment.name) < min(map(numbers.place, held)):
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


def require_no_copies(assignments: list[Assignment], zips: dict[str, Tree], seed: int | None) -> None:
    """Stop if a student zip holds the seed, a rubric or a hidden suite, under whatever name."""
    is_telling_seed = seed is not None and len(str(seed)) >= SHORTEST_SEED
    originals: dict[Path, set[bytes]] = {}
    for assignment in assignments:
        originals |= _private_lines(assignment)
    problems: dict[str, str] = {}
    for (place, text), zip_name in _first_zips(zips).items():
        if is_telling_seed and f"seed={seed}".encode() in text:
            problems.setdefault(place, f"{zip_name}: {place} holds the secret seed.")
        if HIDDEN_TESTS in text:
            problems.setdefault(place, f"{zip_name}: {place} holds hidden tests. They belong in {HIDDEN_SUITE}.")
        for path, long_lines in originals.items():
            shared = sum(line in text for line in long_lines)
            if shared >= LINES_OF_A_COPY and 2 * shared > len(long_lines):
                problems.setdefault(place, f"{zip_name}: {place} holds most of {path}.")
    if problems:
        raise GradeworkError("\n".join([*problems.values(), "No zip was written. Take that out of what students get."]))


def leaks(assignment: Assignment, tree: Mapping[str, bytes], least: int = 1) -> Iterator[str]:
    """A sentence for each file in `tree` that holds at least `least` lines of this assignment's graded answers."""
    secrets = tuple(dict.fromkeys(_secret_lines(assignment)))
    for place, text in _searched(tree):
        found = _lines_in(text, secrets)
        if len(found) >= least:
            more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
            yield f"{place} holds a line of the answers of {assignment.name}: {found[0]}{more}"


def _first_zips(zips: dict[str, Tree]) -> dict[tuple[str, bytes], str]:
    """The first zip that holds each file, by its name and text. Most files are in several."""
    found: dict[tuple[str, bytes], str] = {}
    for zip_name, tree in zips.items():
        for file in _searched(tree):
            found.setdefault(file, zip_name)
    return found


def _searched(tree: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    """The name and the squeezed text of each file but the kit's, and of each file in an archive."""
    for name, content in tree.items():
        if not name.startswith(KIT):
            yield from _texts(name, content)


def _private_lines(assignment: Assignment) -> dict[Path, set[bytes]]:
    """The long lines of the hidden suite and of the rubric, but for those that they repeat from the public side."""
    public_suite = _squeezed_file(assignment.public / PUBLIC_SUITE)
    hidden_suite = assignment.private / HIDDEN_SUITE
    found = {hidden_suite: {line for line in _long_lines(hidden_suite) if line not in public_suite}}
    rubric = assignment.private / "rubric.md"
    if rubric.is_file():
        # A rubric may quote the written questions.
        questions = markdown.written_questions((assignment.public / "README.md").read_text(encoding="utf-8-sig"))
        quoted = lines.squeezed("".join(questions.values()))
        found[rubric] = {line for line in _long_lines(rubric) if line not in quoted}
    return found


def _squeezed_file(path: Path) -> bytes:
    return lines.squeezed(reading.text_of(path.name, path.read_bytes()))


def _long_lines(path: Path) -> list[bytes]:
    text = reading.text_of(path.name, path.read_bytes())
    squeezed = [lines.squeezed(line) for line in text.splitlines()]
    return [line for line in squeezed if len(line) >= lines.TELLING_LENGTH]


def readable(course: Course) -> list[Assignment]:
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
        # What an answer repeats from its own starter code is no secret. In another's stub, it still is.
        starter = [line for region in solution.regions if region.owner == question for line in region.starter]
        shown = lines.squeezed("\n".join([*starter, *solution.starter(question).values()]))
        answer = lines.telling(solution.lines_of_answer(question))
        code += [line for line in answer if lines.squeezed(line) not in shown]
    for helper in solution.helpers_of(assignment.manifest.names):
        code += solution.lines_of(helper)
    # An answer that is handed out has only such lines in common with the others as `dropping` allows.
    published = lines.squeezed("\n".join(dropping.code_of(solution, assignment.handed_out)))
    telling = lines.telling(code, assignment.config.public_lines)
    return [line for line in telling if lines.squeezed(line) not in published]


@functools.lru_cache(maxsize=4096)
def _lines_in(text: bytes, secrets: tuple[str, ...]) -> list[str]:
    """Kept, since each file is in its assignment's zip and again in the course's."""
    return [line for line in secrets if lines.squeezed(line) in text]


@functools.lru_cache(maxsize=512)
def _texts(name: str, content: bytes) -> list[tuple[str, bytes]]:
    """Kept, since each file is searched for the answers of several assignments."""
    found = []
    for place, data in reading.unpacked(name, content):
        found.append((place, lines.squeezed(reading.text_of(place, data))))
    return found
