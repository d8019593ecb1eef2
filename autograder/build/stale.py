"""Finds the lines of an assignment that refer to something which its course does not have."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from autograder.build import clauses, markdown, references, stretches
from autograder.build.clauses import ALWAYS, Words
from autograder.build.references import Facts
from autograder.build.stretches import NEEDS, PRIMER, Stretch
from autograder.course import numbers
from autograder.course.course import Assignment

HOMEWORKS = re.compile(r"\b[Hh]omeworks?\s+(\d+(?:(?:, and |, | and )\d+\b)*)")
QUESTION = re.compile(r"\b[Qq]uestion\s+(\d+)\b")
FOLDER = re.compile(r"\b(?:hw|week)\d+_\w+(?=/)")

Found = Iterator[tuple[int, str]]
"""Lines, counted from 0, each with what is wrong there."""


def lines(assignment: Assignment) -> Iterator[str]:
    """A sentence for each such line, which starts with its file and its number."""
    facts = Facts(assignment)
    handout = assignment.public / "README.md"
    with stretches.reading(handout):
        yield from _worded(handout, _in_handout(facts, references.renamed(assignment, references.read(handout))))
    with_markers = [assignment.config_file, assignment.private / "rubric.md"]
    for path in [*with_markers, assignment.solution.path, assignment.private / "mistakes.py"]:
        if path.is_file():
            text = numbers.retitled(assignment.name, path.read_text(encoding="utf-8-sig", errors="replace"))
            is_divided = assignment.config.divided and path in with_markers
            with stretches.reading(path):
                yield from _worded(path, _in_stretch(facts, Stretch(0, ALWAYS, text=text), is_divided))


def _worded(path: Path, found: Found) -> list[str]:
    return [f"{path}, line {line + 1}: {what}." for line, what in dict.fromkeys(found)]


def _in_handout(facts: Facts, text: str) -> Found:
    is_divided = facts.assignment.config.divided
    for section in stretches.divide(text, is_divided):
        for stretch in section.stretches:
            if not stretch.region and (not is_divided or facts.is_shown(stretch)):
                yield from _in_stretch(facts, stretch, is_divided)
            if is_divided and not stretch.region:
                yield from _in_markers(facts, stretch, PRIMER.findall(text))
    if is_divided:
        for line, term in facts.unknown:
            yield line, f"{term} is neither a question nor a function of the experiment, so it counts as false"


def _in_markers(facts: Facts, stretch: Stretch, primers: list[str]) -> Found:
    if not clauses.value(stretch.clause, facts.decide):
        for label, place in markdown.written_places(stretch.text):
            what = f"{label} is for `{stretch.clause}`, which does not hold. It is asked until you delete it"
            yield stretch.line + place.start, what
        return
    for words, _ in facts.words(stretch):
        for match in NEEDS.finditer(words.text):
            if match[1] not in primers and not facts.decide(f"earlier({match[1]})"):
                what = f"no earlier assignment has the {match[1]} that this one needs. Copy that section in"
                yield _line(words, match), what


def _in_stretch(facts: Facts, stretch: Stretch, is_divided: bool) -> Found:
    assignment = facts.assignment
    shown = facts.words(stretch) if is_divided else [(Words(stretch.text, stretch.line), "")]
    for words, teacher in shown:
        if not teacher:
            yield from _homeworks(assignment, words)
        yield from _questions(assignment, words)
        for match in FOLDER.finditer(words.text):
            if match[0] not in assignment.course.names:
                yield _line(words, match), f"the course has no folder {match[0]}"


def _homeworks(assignment: Assignment, words: Words) -> Found:
    known = {numbers.of(name) for name in assignment.course.names}
    for match in HOMEWORKS.finditer(words.text):
        for number in re.findall(r"\d+", match[1]):
            if int(number) not in known:
                yield _line(words, match), f"the course has no homework {number}"


def _questions(assignment: Assignment, words: Words) -> Found:
    """A dropped question has no number, so those after it move up."""
    listed = [question.name for question in assignment.config.questions]
    graded = assignment.manifest.names
    for match in QUESTION.finditer(words.text):
        number = int(match[1])
        if number > len(graded):
            yield _line(words, match), f"there is no question {number}"
        elif listed[:number] != graded[:number]:
            yield _line(words, match), f"question {number} is now {graded[number - 1]}. Call a question by its name"


def _line(words: Words, match: re.Match[str]) -> int:
    return words.line + words.text.count("\n", 0, match.start())
