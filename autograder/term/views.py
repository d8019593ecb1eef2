"""`term.csv` and `term.html`."""

from __future__ import annotations

import os
import statistics
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from autograder.classes.numbers import written
from autograder.classes.output import sheets
from autograder.classes.output.difficulty import Difficulty, hardest_first
from autograder.classes.output.report import as_sentence
from autograder.templating import render
from autograder.term.assignments import GradedAssignment
from autograder.term.gradebook import TermGradebook
from autograder.term.standings import Standing, TermScore

HARDEST = 12
BEFORE_ASSIGNMENTS = ["name", "id", "email", "total"]
AFTER_ASSIGNMENTS = ["dropped", "missing", "excused", "slip_days", "behind", "review", "by_hand", "not_assigned"]


def sheet(assignments: list[GradedAssignment], standings: list[Standing]) -> bytes:
    names = [assignment.name for assignment in assignments]
    header = BEFORE_ASSIGNMENTS + names + AFTER_ASSIGNMENTS
    return sheets.table([header, *map(_cells, standings)])


def _cells(standing: Standing) -> list[str]:
    scores = standing.scores
    return [
        standing.person.name,
        standing.person.id,
        standing.person.email,
        written(standing.total),
        *(written(score.score) for score in scores),
        " ".join(score.name for score in scores if score.is_dropped),
        " ".join(score.name for score in scores if score.is_missing),
        " ".join(score.name for score in scores if score.is_excused),
        str(standing.slip_days),
        " ".join(standing.worries),
        " ".join(standing.doubts),
        " ".join(score.name for score in scores if score.is_entered_by_hand),
        " ".join(score.name for score in scores if score.is_unassigned),
    ]


def page(
    assignments: list[GradedAssignment],
    standings: list[Standing],
    facts: dict[str, str],
    notes: list[str],
    gradebook: TermGradebook | None,
    course_name: str | None,
    out: Path,
) -> bytes:
    totals = [each.total for each in standings if each.total is not None]
    behind = [each for each in standings if each.worries]
    content = render(
        "term.html",
        title=f"{course_name}: the term so far" if course_name else "The term so far",
        gradebook=gradebook,
        facts=facts,
        notes=notes,
        assignments=assignments,
        standings=standings,
        behind=sorted(behind, key=lambda each: each.total or 0),
        mean=statistics.fmean(totals) if totals else None,
        median=statistics.median(totals) if totals else None,
        means=list(_means(assignments, standings)),
        questions=_hardest(assignments),
        number=written,
        as_sentence=as_sentence,
        folders={assignment.name: _link(out, assignment.folder) for assignment in assignments},
    )
    return content.encode(errors="replace")


def _link(out: Path, target: Path) -> str:
    relative = os.path.relpath(target.resolve(), out.resolve())
    return quote(Path(relative).as_posix(), errors="replace")


def _means(
    assignments: list[GradedAssignment], standings: list[Standing]
) -> Iterator[tuple[GradedAssignment, list[TermScore], float]]:
    """Each assignment, the scores of those who handed it in, and their mean percentage."""
    for index, assignment in enumerate(assignments):
        scores = [standing.scores[index] for standing in standings]
        handed_in = [score for score in scores if score.score is not None and not score.is_missing]
        mean = statistics.fmean(score.percent for score in handed_in) if handed_in else 0
        yield assignment, handed_in, mean


def _hardest(assignments: list[GradedAssignment]) -> list[tuple[GradedAssignment, Difficulty]]:
    found = []
    for assignment in assignments:
        difficulties = hardest_first(assignment.record.questions, assignment.record.grades)
        found += [(assignment, each) for each in difficulties if each.share < 1]
    found.sort(key=lambda pair: pair[1].share)
    return found[:HARDEST]
