"""`papers.html` for printing, and `key.html` and `results.html` for the staff."""

from __future__ import annotations

import math
from dataclasses import dataclass

from markupsafe import Markup, escape

from autograder.quiz import sheet
from autograder.quiz.record import Quiz
from autograder.quiz.responses import Mark
from autograder.templating import render
from hwkit.core.quiz.items import LETTERS

GOOD_HOMEWORK = 80  # Percent.
LOW_QUIZ = 0.4  # Of the items. At or below this, a quiz is hard to tell from guessing.


@dataclass(frozen=True)
class Rate:
    """How the class did on one item."""

    number: int
    question: str
    kind: str
    right: int
    sat: int

    @property
    def percent(self) -> int:
        return round(100 * self.right / self.sat)


def papers(quiz: Quiz) -> bytes:
    return _page("quiz-papers.html", quiz, "quiz", row_height=sheet.row_height, across=sheet.across)


def key(quiz: Quiz) -> bytes:
    keys = dict(sorted({paper.version: paper.key for paper in quiz.papers}.items()))
    return _page("quiz-key.html", quiz, "key to the quiz", keys=keys)


def results(quiz: Quiz, marks: list[Mark]) -> bytes:
    sat = [mark for mark in marks if mark.answers]
    most = math.floor(LOW_QUIZ * quiz.size)
    return _page(
        "quiz-results.html",
        quiz,
        "results of the quiz",
        sat=sat,
        absent=[mark for mark in marks if not mark.answers],
        mean=sum(mark.points for mark in sat) / len(sat),
        rates=rates(quiz, marks),
        gaps=gaps(marks),
        good_homework=GOOD_HOMEWORK,
        low_points=most,
        by_bad_luck=round(100 * _chance_of_at_most(most, quiz.size, 0.7)),
    )


def rates(quiz: Quiz, marks: list[Mark]) -> list[Rate]:
    sat = [mark for mark in marks if mark.answers]
    found = []
    for place, item in enumerate(quiz.papers[0].items):
        right = sum(mark.right[place] for mark in sat)
        found.append(Rate(place + 1, item.question, item.kind.value, right=right, sat=len(sat)))
    return found


def gaps(marks: list[Mark]) -> list[Mark]:
    """Those whose homework went well, and whose quiz did not."""
    good = [mark for mark in marks if mark.answers and (mark.paper.homework_percent or 0) >= GOOD_HOMEWORK]
    return [mark for mark in good if mark.points <= LOW_QUIZ * len(mark.answers)]


def _chance_of_at_most(points: int, size: int, each: float) -> float:
    return sum(math.comb(size, right) * each**right * (1 - each) ** (size - right) for right in range(points + 1))


def _with_code(text: str) -> Markup:
    """A sentence, with what stands between backticks set as code."""
    parts = [escape(part) for part in text.split("`")]
    return Markup("").join(
        Markup("<code>{}</code>").format(part) if odd % 2 else part for odd, part in enumerate(parts)
    )


def _page(template: str, quiz: Quiz, what: str, **values: object) -> bytes:
    text = render(template, title=f"{quiz.title}: {what}", quiz=quiz, letters=LETTERS, with_code=_with_code, **values)
    return text.encode(errors="replace")
