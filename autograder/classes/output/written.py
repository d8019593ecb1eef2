"""`written.html` and `marks.csv`. A submission goes by a code in both, so that it can be marked without its name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markupsafe import Markup

from autograder.build import markdown
from autograder.build import page as handout
from autograder.classes.concerns import some_of
from autograder.classes.grades import Grade, names_of
from autograder.classes.inputs import Inputs
from autograder.classes.output import sheets
from autograder.classes.roster import by_handin
from autograder.course.course import Assignment
from autograder.errors import GradeworkError
from autograder.judge.headlines import UNPRINTABLE
from autograder.templating import render

LABEL = re.compile(r"W\d+\b", re.IGNORECASE)


@dataclass(frozen=True)
class WrittenAnswer:
    """One submission's answer to one written question."""

    code: str
    team: list[Grade]
    text: str  # Empty where none was found.
    mark: float | None


Answers = dict[str, list[WrittenAnswer]]
"""By the label of the question."""


def answers(inputs: Inputs, grades: list[Grade]) -> Answers:
    """Each question's answers are in the order of their codes, with the empty ones last."""
    teams = [team for handin, team in by_handin(grades).items() if handin.path]
    labels = set(_questions(inputs.assignment))
    for team in teams:
        labels.update(label for label, text in team[0].summary.written.items() if text)
    found = {}
    for label in sorted(labels, key=lambda label: int(label[1:])):
        to_this = [_answer(team, label) for team in teams]
        found[label] = sorted(to_this, key=lambda answer: (not answer.text, answer.code))
    return found


def _answer(team: list[Grade], label: str) -> WrittenAnswer:
    text = team[0].summary.written.get(label, "")
    marks = [_mark(grade, label) for grade in team]
    return WrittenAnswer(
        code=team[0].handin.code,
        team=team,
        text=UNPRINTABLE.sub("?", text),
        mark=None if None in marks else marks[0],
    )


def _mark(grade: Grade, label: str) -> float | None:
    for adjustment in grade.student.adjustments:
        if adjustment.label == label:
            return adjustment.points
    return None


def unmarked(inputs: Inputs, grades: list[Grade], found: Answers) -> list[str]:
    """The code and the label of each answer without a mark, if written answers count in this assignment."""
    if not inputs.written_points and not _has_marks(grades):
        return []
    owed = []
    for label, to_this in found.items():
        owed += [f"{answer.code} {label}" for answer in to_this if answer.text and answer.mark is None]
    return owed


def cautions(inputs: Inputs, grades: list[Grade], owed: list[str]) -> Iterator[str]:
    if owed:
        yield f"{len(owed)} written answer(s) have no mark yet, and count as 0: {some_of(owed, 8)}."
    if _has_marks(grades) and not inputs.written_points:
        yield "Written marks count as extra credit. To add them to the total, set written_points in course.toml."


def _has_marks(grades: list[Grade]) -> bool:
    return any(adjustment.label for grade in grades for adjustment in grade.student.adjustments)


def sheet(found: Answers) -> bytes:
    rows = [["id", "question", "points", "reason", "answered"]]
    for label, to_this in found.items():
        for answer in to_this:
            rows.append([answer.code, label, "", "", sheets.yes_or_no(bool(answer.text))])
    return sheets.table(rows)


def page(assignment: Assignment, found: Answers) -> bytes:
    rubric = assignment.private / "rubric.md"
    text = rubric.read_text(encoding="utf-8-sig", errors="replace") if rubric.exists() else ""
    preamble, *sections = markdown.sections(text)
    rubrics = {}
    for section in sections:
        label = LABEL.match(section.title)
        if label:
            rubrics[label[0].upper()] = _html(section.body, assignment)
    content = render(
        "written.html",
        title=f"{assignment.manifest.title}: written answers",
        answers=found,
        questions={label: _html(question, assignment) for label, question in _questions(assignment).items()},
        preamble=_html(preamble.body, assignment),
        rubrics=rubrics,
        names_of=names_of,
    )
    return content.encode(errors="replace")


def _html(text: str, assignment: Assignment) -> Markup:
    """Only for the course's own text. A student's is never read as Markdown."""
    try:
        return Markup(handout.body(text, assignment.public))
    except GradeworkError:
        return Markup("<pre>{}</pre>").format(text)


def _questions(assignment: Assignment) -> dict[str, str]:
    text = (assignment.public / "README.md").read_text(encoding="utf-8-sig", errors="replace")
    return markdown.written_questions(text)
