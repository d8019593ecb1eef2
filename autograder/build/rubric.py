"""Reads `rubric.md`: each written question's model answer, its items and its maximum."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from markdown_it.tree import SyntaxTreeNode

from autograder.build import markdown, texts
from autograder.course.course import Assignment

FILE = texts.RUBRIC_FILE
NUMBER = r"(?P<points>[-−+]?\d+(?:[.,]\d+)?)"
UNIT = r"(?:points?|pts?|marks?)\b\.?"
LABEL = re.compile(r"\W*(W\d+)\b", re.IGNORECASE)
IN_HEADING = [
    re.compile(rf"(?<![\w.,])(?P<points>\d+(?:[.,]\d+)?)\s*{UNIT}", re.IGNORECASE),
    re.compile(rf"[(\[]{NUMBER}[)\]]\s*$"),
]
IN_ITEM = [
    re.compile(rf"^[(\[]{NUMBER}\s*(?:{UNIT})?[)\]]:?\s", re.IGNORECASE),
    re.compile(rf"^{NUMBER}\s*{UNIT}:?\s", re.IGNORECASE),
    re.compile(rf"[(\[]{NUMBER}\s*{UNIT}[)\]]\.?$", re.IGNORECASE),
]

# A number of points, an entry of a list that starts with one, or a table's column of them.
SCORING = re.compile(
    rf"\d\s*{UNIT}|^\s*(?:[-*+]|\d+[.)])\s+[(\[]{NUMBER}[)\]]|\|\s*{UNIT}\s*\|", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True)
class RubricItem:
    """Something that an answer may do, and the points for it."""

    id: str  # Stays the same when a marker edits the item.
    points: float
    text: str


@dataclass(frozen=True)
class WrittenQuestion:
    """A question that a person marks."""

    label: str
    text: str  # This and the guide are Markdown.
    guide: str = ""  # All that the rubric says of it but the items.
    answer: str = ""  # The part of the guide above the items. What follows them is for the markers alone.
    items: tuple[RubricItem, ...] = ()
    maximum: float | None = None  # None where the rubric gives none.


@dataclass(frozen=True)
class Rubric:
    """An assignment's written questions, and what the rubric says of them all."""

    preamble: str
    questions: dict[str, WrittenQuestion]


def read(assignment: Assignment) -> Rubric:
    """The handout says which questions there are. The rubric may lack any of them."""
    words = texts.of(assignment)
    return parse(words.rubric, markdown.written_questions(words.handout))


def parse(text: str, asked: dict[str, str]) -> Rubric:
    preamble, *sections = markdown.sections(text)
    questions = {label: WrittenQuestion(label, question) for label, question in asked.items()}
    for section in sections:
        match = LABEL.match(section.title)
        label = match[1].upper() if match else ""
        if label in asked:
            questions[label] = _question(label, asked[label], section)
    return Rubric(preamble.body, questions)


def possible(questions: Iterable[WrittenQuestion]) -> float | None:
    """The sum of the questions' maxima, if the rubric gives them all."""
    points = 0.0
    for question in questions:
        if question.maximum is None:
            return None
        points += question.maximum
    return round(points, 2)


def without_marking(answer: str) -> tuple[str, list[str]]:
    """A model answer without the paragraphs, lists and tables that state points, and the first lines of those."""
    lines = answer.split("\n")
    kept = []
    marking = []
    for block in markdown.blocks(answer):
        text = "\n".join(lines[block.start : block.stop])
        if SCORING.search(text):
            marking.append(lines[block.start])
        elif block.kind != "comment":
            kept.append(text)
    return "\n\n".join(kept), marking


def _question(label: str, text: str, section: markdown.Section) -> WrittenQuestion:
    answer, lines, below = _split(section.body)
    guide = f"{answer}\n{below}" if below else answer
    items = tuple(_item(line) for line in dict.fromkeys(lines))
    maximum, _ = _stated_points(section.title, IN_HEADING)
    earned = [item.points for item in items if item.points > 0]
    if maximum is None and earned:
        maximum = round(sum(earned), 2)
    return WrittenQuestion(label=label, text=text, guide=guide, answer=answer, items=items, maximum=maximum)


def _split(body: str) -> tuple[str, list[str], str]:
    """What stands above a section's last bulleted list, that list's entries, and what stands below it."""
    document = SyntaxTreeNode(markdown.parser().parse(body))
    lists = [node for node in document.children if node.type == "bullet_list"]
    if not lists:
        return body, [], ""
    entries = []
    for entry in lists[-1].children:
        words = " ".join(node.content for node in entry.walk() if node.type == "inline").split()
        if words:
            entries.append(" ".join(words))
    assert lists[-1].map
    start, stop = lists[-1].map
    lines = body.split("\n")
    return "\n".join(lines[:start]), entries, "\n".join(lines[stop:])


def _item(line: str) -> RubricItem:
    points, text = _stated_points(line, IN_ITEM)
    digest = hashlib.sha256(text.encode()).hexdigest()[:6]
    return RubricItem(id=f"i{digest}", points=1 if points is None else points, text=text)


def _stated_points(text: str, forms: list[re.Pattern[str]]) -> tuple[float | None, str]:
    """The points that a line states, and the line without them."""
    for form in forms:
        match = form.search(text)
        if match:
            points = float(match["points"].replace(",", ".").replace("−", "-"))
            return round(points, 2), form.sub("", text, count=1).strip()
    return None, text
