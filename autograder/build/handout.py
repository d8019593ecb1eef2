"""Fills a handout's generated regions from `assignment.toml`, and makes the students' copy of it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from autograder.build import appendix, markdown, notices, references
from autograder.build.appendix import COSTS, Costs
from autograder.build.overview import overview
from autograder.build.stretches import OPENING
from autograder.course.course import Assignment
from autograder.errors import GradeworkError
from hwkit.core.model.manifest import Question

__all__ = ["COSTS", "Costs", "render"]

GIVEN = "This function is written for you and is not graded. Read it: you may call it."
WITHHELD = (
    "This question is not graded, and no graded question needs it. Write it only if you want to run the part of "
    "the experiment that uses it."
)


def render(assignment: Assignment, costs: Costs | None = None, in_notebook: bool = False) -> str:
    """The handout, with its regions filled in. Without `costs` it is the course's own copy, and with them a student's.

    The costs come from the suite. Only what students get has them, so that changing one takes one edit.
    """
    path = assignment.public / "README.md"
    source = references.renamed(assignment, references.read(path))
    references.check_markers(assignment, source)
    contents = {}
    for question in assignment.config.questions:
        contents[f"question {question.name}"] = _question(assignment, question.name, in_notebook)
    has_written = bool(markdown.written_questions(source))
    contents["overview"] = overview(assignment, has_written, in_notebook)
    text = _filled(source, path, contents)
    if costs is None:
        return text
    text = references.for_students(assignment, text)
    for section in appendix.sections(assignment, costs):
        text = _before_further_reading(text, section)
    text = notices.added(assignment, text)
    if in_notebook:
        return text
    # The path is right only in the folder above the assignment's, and the kit's command is right in both.
    return text.replace(f"`python {assignment.name}/experiment.py", f"`python -m hwkit experiment {assignment.name}")


def _filled(text: str, path: Path, contents: dict[str, str]) -> str:
    regions = _regions(text, path)
    found = [name for name, _ in regions]
    for name in [*contents, *found]:
        if name not in contents:
            raise GradeworkError(f"{path}: `<!-- {name} -->` names no question of assignment.toml.")
        if found.count(name) != 1:
            raise _no_region(path, name)
    lines = text.split("\n")
    for name, inside in reversed(regions):
        lines[inside] = [contents[name]]
    return "\n".join(lines)


def _regions(text: str, path: Path) -> list[tuple[str, slice]]:
    """Each region's name, and the lines between its two comments."""
    regions = []
    opening = None
    for block in markdown.blocks(text):
        if block.kind != "comment":
            continue
        if OPENING.fullmatch(block.words):
            if opening:
                raise _no_region(path, opening.words)
            opening = block
        elif block.words == "end" and opening:
            regions.append((opening.words, slice(opening.stop, block.start)))
            opening = None
    return regions


def _no_region(path: Path, name: str) -> GradeworkError:
    return GradeworkError(f"{path}: it needs, once, a line `<!-- {name} -->` and then a line `<!-- end -->`.")


def _before_further_reading(text: str, section: str) -> str:
    """`text` with a section put in, at its end if it has no further reading."""
    lines = text.split("\n")
    for block in markdown.blocks(text):
        if block.kind == "h2" and block.words == "Further reading":
            lines.insert(block.start, f"\n{section}\n")
            return "\n".join(lines)
    return f"{text}\n{section}\n\n"


def _question(assignment: Assignment, name: str, in_notebook: bool) -> str:
    manifest = assignment.manifest
    question = manifest.question(name)
    if name in assignment.withheld:
        return f"### `{name}` (optional)\n\n{WITHHELD}"
    if question is None:
        return f"### `{name}` (given)\n\n{GIVEN}"
    number = manifest.names.index(name) + 1
    extra = ", extra credit" if question.extra_credit else ""
    paragraphs = [f"### Question {number}: `{name}` ({question.points:g} points{extra})"]
    if not in_notebook:
        paragraphs.append(f"Test it with `pytest --question {name}`")
    paragraphs += _rules(question)
    for ban in manifest.bans:
        if name in ban.questions and not appendix.is_broad(ban):
            paragraphs.append(appendix.ban_in_brief(ban, manifest.names))
    return "\n\n".join(paragraphs)


def _rules(question: Question) -> Iterator[str]:
    if question.mutates:
        yield f"It may change {appendix.as_code(question.mutates)}."
    if not question.loops:
        yield "**No loops:** no `for`, `while`, comprehension, `map` or recursion, here or in what it calls."
    if question.cpu_seconds:
        yield f"One test of it may take {question.cpu_seconds:g} seconds of CPU time."
    if question.measure:
        yield f"Its points go by {appendix.plain(question.measure.metric)}: {question.measure.in_words()}."
