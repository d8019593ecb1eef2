"""Fills a handout's generated regions from `assignment.toml`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from autograder.build import markdown
from autograder.build.versions import grader_versions
from autograder.course.course import Assignment
from autograder.errors import GradeworkError
from hwkit.core.model.conditions import Condition, worded
from hwkit.core.model.manifest import Ban, Manifest, Question

Costs = dict[str, list[Condition]]  # Each question's conditions, dearest first.
OPENING = re.compile(r"overview|question [\w.]+")  # What the comment says that opens a region.
ALL_OR_NOTHING = "A question's public points need all of its public tests to pass, and likewise its hidden points."
PARTIAL = (
    "An answer that is right in the ordinary cases loses only a share of its points for each kind of case in which "
    "it is wrong, and the tests name it. Right values with an extra axis or another dtype, or with an argument "
    "changed, also cost only a share. An answer that is wrong in the plainest cases earns nothing."
)
SCORING = "**A wrong answer can still earn points,** and the tests say how many. The rules are these:"
BY_CONDITIONS = (
    "If it is right in the ordinary cases, it loses a share for each kind of case in which it is wrong. So do right "
    "values with an extra axis or the wrong dtype, or with an argument changed."
)
BY_PRICE = (
    "If it gives the results of a mistake that the tests know, it loses that mistake's share, unless it earns more "
    "without this rule. A slip costs {cost:.0%} of the question's points, a missing idea more, and a wrong method all."
)
BY_MEND = (
    "Otherwise, if the grader finds one or two small changes that mend it, each costs {cost:.0%}, or more if it "
    "supplies much of the answer. You are never shown the change."
)
NOTHING = "A stub, a constant, an input handed back and a call that is not allowed earn nothing."
COSTS = (
    "## What each kind of case costs\n\nAn answer that is otherwise right loses this share of its question's points "
    "for each kind of case in which it is wrong. A second call checks that an answer keeps nothing from one call to "
    "the next."
)
GIVEN = "This function is written for you and is not graded. Read it: you may call it."
WITHHELD = (
    "This question is not graded, and no graded question needs it. Write it only if you want to run the part of "
    "the experiment that uses it."
)


def render(assignment: Assignment, costs: Costs | None = None, in_notebook: bool = False) -> str:
    """The handout, with its regions filled in.

    The costs come from the suite. Only what students get has them, so that changing one takes one edit.
    """
    contents = {}
    for question in assignment.config.questions:
        contents[f"question {question.name}"] = _question(assignment, question.name, in_notebook)
    contents["overview"] = _overview(assignment, in_notebook)
    text = _filled(assignment.public / "README.md", contents)
    if costs and any(costs.values()):
        return _before_further_reading(text, _costs(costs))
    return text


def _filled(path: Path, contents: dict[str, str]) -> str:
    text = path.read_text(encoding="utf-8-sig")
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


def _costs(costs: Costs) -> str:
    """A section for looking up, which would be in the way beside each question."""
    paragraphs = [COSTS]
    for name, own in costs.items():
        items = []
        for share, alike in itertools.groupby(own, key=lambda condition: f"{condition.cost:.0%}"):
            texts = "; ".join(worded(condition.text) for condition in alike)
            items.append(f"- {share}: {_plain(texts)}")
        if items:
            paragraphs += [f"`{name}`", "\n".join(items)]
    return "\n\n".join(paragraphs)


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
        paragraphs.append(f"Test it with `pytest {assignment.name} --question {name}`")
    paragraphs += _rules(question)
    paragraphs += [_ban(ban, "in this question") for ban in manifest.bans if name in ban.questions]
    return "\n\n".join(paragraphs)


def _rules(question: Question) -> Iterator[str]:
    if question.mutates:
        yield f"It may change {_as_code(question.mutates)}."
    if not question.loops:
        yield "**No loops:** no `for`, `while`, comprehension, `map` or recursion, here or in what it calls."
    if question.cpu_seconds:
        yield f"One test of it may take {question.cpu_seconds:g} seconds of CPU time."
    if question.measure:
        yield f"Its points go by {_plain(question.measure.metric)}: {question.measure.in_words()}."


def _overview(assignment: Assignment, in_notebook: bool) -> str:
    manifest = assignment.manifest
    config = assignment.config
    hours = "hour" if config.hours == 1 else "hours"
    place = "this notebook" if in_notebook else f"`{manifest.filename}`"
    allows_loops = any(question.loops and not question.measure for question in manifest.questions)
    ample = ", which is ample for plain loops" if allows_loops else ""
    paragraphs = [
        f"Version {manifest.version}. About {config.hours:g} {hours}. **You need:** {config.prerequisites}",
        f"Write your answers in {place}, the one file that you upload. Each docstring is the whole "
        "contract of its question. Leave every argument unchanged, and call your earlier answers freely.",
        _table_of_points(manifest),
        f"Of the {manifest.total:g} points, {manifest.public_total:g} come from the public tests, which you can run, "
        "and the rest from hidden tests of the same contracts. "
        f"One test may take {manifest.cpu_seconds:g} seconds of CPU "
        f"time{ample}. The grader has {', '.join(grader_versions(manifest))}, and no GPU.",
        _scoring(assignment),
    ]
    tries = config.submissions
    if tries:
        paragraphs.append(f"At most {tries.limit:g} submissions are graded in any {tries.hours:g} hours.")
    paragraphs += [_ban(ban, "in this assignment") for ban in manifest.bans if not ban.questions]
    return "\n\n".join(paragraphs)


def _scoring(assignment: Assignment) -> str:
    """The rules by which a wrong answer earns points."""
    manifest = assignment.manifest
    has_conditions = assignment.config.partial_credit
    if not manifest.pays_for_slips:
        return PARTIAL if has_conditions else ALL_OR_NOTHING
    rules = []
    if has_conditions:
        rules.append(BY_CONDITIONS)
    rules.append(BY_PRICE.format(cost=manifest.slip_cost))
    rules.append(BY_MEND.format(cost=manifest.slip_cost))
    rules.append(NOTHING)
    items = "\n".join(f"- {rule}" for rule in rules)
    return f"{SCORING}\n\n{items}"


def _table_of_points(manifest: Manifest) -> str:
    rows = ["| | Question | Points |", "|---|---|---:|"]
    for number, question in enumerate(manifest.questions, 1):
        extra = " extra" if question.extra_credit else ""
        rows.append(f"| {number} | `{question.name}` | {question.points:g}{extra} |")
    return "\n".join(rows)


def _ban(ban: Ban, scope: str) -> str:
    parts = [f"`{name.removesuffix('.__init__')}`" for name in ban.packages + ban.functions]
    if ban.torch:
        parts.append(f"torch's {_as_code(ban.torch)}, as a function, a method or a module")
    return f"**Not allowed {scope}:** {', '.join(parts)}. {ban.instead}"


def _as_code(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _plain(text: str) -> str:
    """So that Markdown shows it as it is."""
    return re.sub(r"([\\`*_$<\[])", r"\\\1", text)
