"""From what the tests gave to a student's score: the late penalty first, then the adjustments."""

from __future__ import annotations

from collections.abc import Iterator

from autograder.classes import late, review
from autograder.classes.roster import Concern, Result, Row, Student, Topic
from autograder.classes.run import Run


def final(autograded: float, penalty: float, adjustment: float) -> float:
    return max(0.0, round(autograded - penalty + adjustment, 2))


def row_of(run: Run, student: Student, result: Result) -> Row:
    """Gradescope's earlier score stands for the tests' points, and the gradebook's for the final score.

    So --keep-higher neither undoes a late penalty nor counts an adjustment a second time.
    """
    lateness, adjustments = run.lateness[id(student)], tuple(run.adjustments.of[id(student)])
    keep, previous, autograded = run.options.keep_higher, student.handin.previous, result.score
    if is_kept := keep and previous is not None and (autograded is None or previous > autograded):
        autograded = previous
    penalty, score = late.penalty(autograded or 0, lateness.percent), None
    if autograded is not None or (adjustments and result.status == review.MISSING):
        score = final(autograded or 0, penalty, sum(each.points for each in adjustments))
    entered = run.gradebook.entered(student.seat, score) if run.gradebook and student.seat is not None else None
    worked_out = score
    if keep and entered is not None and (score is None or entered > score):
        score, is_kept = entered, True
    status = review.KEPT if is_kept and result.score is not None else result.status
    earlier = max((each for each in (previous, entered) if each is not None), default=None)
    concerns = (*student.concerns, *student.handin.concerns, *result.concerns, *lateness.concerns)
    row = Row(student, result, status, score, earlier, "", "", concerns, autograded, lateness, penalty, adjustments)
    return row.with_concerns(Concern(Topic.ADJUSTED, doubt) for doubt in _doubts(run, row, worked_out))


def _doubts(run: Run, row: Row, worked_out: float | None) -> Iterator[str]:
    if row.adjustments and row.result.status == review.MISSING:
        yield "They handed in nothing, but have an adjustment."
    if row.score != worked_out and (row.penalty or any(each.points < 0 for each in row.adjustments)):
        yield "Points were to be taken, but --keep-higher keeps the gradebook's score."
    marks = round(sum(each.points for each in row.adjustments if each.label), 2)
    if marks > run.written_points > 0:
        yield f"Their written marks add up to {marks:g}, of {run.written_points:g}."
