"""The page that students get after the deadline: the references, their common mistakes and the model answers.

It is made of nothing that a marker alone should see: no rubric item, no price, and no case of either suite.
"""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from autograder.build import appendix, markdown, rubric
from autograder.build.page import page
from autograder.catalog import Variant
from autograder.course.course import Assignment
from autograder.judge.client import Judge
from autograder.judge.solution import Solution
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from hwkit.core.loading import names

OPENING = "Each answer here is one right way among several. Yours need not look like it."


@dataclass(frozen=True)
class Mistake:
    """A catalogued mistake, as a student may know it."""

    question: str
    sentence: str
    line: str  # The one line in which it differs from the reference, if there is such a line.


def file_name(assignment: str) -> str:
    return f"{assignment}-solutions.html"


def solutions_page(assignment: Assignment) -> str:
    with Judge(assignment.job()) as judge:
        mistakes = judge.ask(_mistakes)
    manifest = assignment.manifest
    title = f"{manifest.title}: solutions"
    course_name = assignment.course.config.name
    about = f"Version {manifest.version}. {OPENING}"
    if course_name:
        about = f"{course_name}. {about}"
    paragraphs = [f"# {_in_markdown(title)}", _in_markdown(about), "## The code"]
    for number, (name, code) in enumerate(references(assignment).items(), 1):
        paragraphs += [f"### Question {number}: `{name}`", _fenced(code)]
        items = [_item(mistake) for mistake in mistakes if mistake.question == name]
        if items:
            paragraphs += ["**Common mistakes**", "\n".join(items)]
    paragraphs += _written(assignment)
    return page("\n\n".join(paragraphs), title, assignment.public)


def references(assignment: Assignment) -> dict[str, str]:
    """The code of each graded answer. A helper that students did not get stands with the first answer that needs it."""
    solution = assignment.solution
    asked = assignment.manifest.names
    whole = solution.stubs([*asked, *assignment.given])  # With every answer, and no marker.
    nodes = _definitions(whole)
    shown = solution.helpers_of(assignment.handed_out)
    found = {}
    for name in asked:
        helpers = [helper for helper in solution.helpers_of([name]) if helper not in shown]
        shown += helpers
        parts = ["\n".join(solution.lines_of(helper)) for helper in helpers]
        node = nodes[name]
        first = min(part.lineno for part in [node, *node.decorator_list])
        parts.append(textwrap.dedent("\n".join(whole.split("\n")[first - 1 : node.end_lineno])))
        found[name] = "\n\n\n".join(parts)
    return found


def left_out(assignment: Assignment) -> Iterator[str]:
    """A sentence for each written question whose model answer the page lacks, in whole or in part."""
    where = f"{file_name(assignment.name)} lacks"
    for label, question in rubric.read(assignment).questions.items():
        answer, marking = rubric.without_marking(question.answer)
        if not answer:
            yield f"{where} a model answer to {label}. It goes into {rubric.FILE}, above that question's list of items."
        elif marking:
            yield f"{where} a part of the model answer to {label}, since it speaks of points: {marking[0][:80]}"


def _definitions(text: str) -> dict[str, names.Definition]:
    found: dict[str, names.Definition] = {}
    for node in ast.parse(text).body:
        if isinstance(node, names.Definition):
            found[node.name] = node
        if isinstance(node, ast.ClassDef):
            found |= {f"{node.name}.{part.name}": part for part in node.body if isinstance(part, ast.FunctionDef)}
    return found


def _mistakes(suite: Suite, sandbox: Sandbox) -> list[Mistake]:
    """A task for the judge, since reading the catalogue runs the reference."""
    reference = suite.reference
    found = []
    for variant in reference.variants("mistakes.py"):
        if variant.role == "mistake":
            found.append(Mistake(variant.question, variant.sentence, _wrong_line(reference.solution, variant)))
    return found


def _wrong_line(solution: Solution, variant: Variant) -> str:
    if not variant.edits:
        return ""
    right = solution.edited(variant.where, {}).split("\n")
    wrong = solution.edited(variant.where, variant.edits).split("\n")
    if len(wrong) != len(right):
        return ""
    changed = [line for line, before in zip(wrong, right, strict=True) if line != before]
    if len(changed) != 1 or "`" in changed[0]:
        return ""
    return changed[0].partition("  #")[0].strip()  # The comment is about the right line.


def _item(mistake: Mistake) -> str:
    """A sentence is written to follow "Likely cause: ", and may start with a name from the code."""
    item = f"- {_in_markdown(mistake.sentence)}"
    if mistake.line:
        item += f"\\\n  Wrong: `{mistake.line}`"
    return item


def _written(assignment: Assignment) -> list[str]:
    paragraphs = []
    for label, question in rubric.read(assignment).questions.items():
        answer, _ = rubric.without_marking(question.answer)
        if answer:
            asked = markdown.LABEL.sub("", question.text, count=1).strip()
            paragraphs += [f"### {label}", textwrap.indent(asked, "> "), answer]
    if not paragraphs:
        return []
    return ["## The written questions", *paragraphs]


def _in_markdown(text: str) -> str:
    """Plain text on one line, but for what it has in backticks."""
    pieces = re.split(r"(`[^`]+`)", " ".join(text.split()))
    return "".join(piece if number % 2 else appendix.plain(piece) for number, piece in enumerate(pieces))


def _fenced(code: str) -> str:
    fence = "```"
    while fence in code:
        fence += "`"
    return f"{fence}python\n{code}\n{fence}"
