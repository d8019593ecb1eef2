"""From what the tests gave to a student's grade: the late penalty first, then the adjustments."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from autograder.classes import late
from autograder.classes.concerns import Concern, Topic
from autograder.classes.grades import Grade
from autograder.classes.inputs import Inputs
from autograder.classes.review import GradeStatus, ReportSummary
from autograder.classes.roster import Student


def final(autograded: float, penalty: float, adjustment: float) -> float:
    return max(0.0, round(autograded - penalty + adjustment, 2))


def grade_of(inputs: Inputs, student: Student, summary: ReportSummary) -> Grade:
    """Apply the course's policy to one student's report.

    --keep-higher compares Gradescope's score with the tests' points, and the gradebook's with the final score.
    So it neither undoes a late penalty nor counts an adjustment a second time.
    """
    keep_higher = inputs.options.keep_higher
    on_gradescope = student.handin.previous

    autograded = summary.score
    if keep_higher:
        autograded = _higher(autograded, on_gradescope)
    penalty = late.penalty(autograded or 0, student.lateness.percent)
    worked_out = None
    if autograded is not None or (student.adjustments and summary.status is GradeStatus.MISSING):
        worked_out = final(autograded or 0, penalty, student.adjustment or 0)

    in_gradebook = None
    if inputs.gradebook and student.seat is not None:
        in_gradebook = inputs.gradebook.entered(student.seat, worked_out)
    score = _higher(worked_out, in_gradebook) if keep_higher else worked_out

    grade = Grade(
        student=student,
        summary=summary,
        status=summary.status,
        score=score,
        autograded=autograded,
        penalty=penalty,
        previous=_higher(on_gradescope, in_gradebook),
        concerns=student.concerns + student.handin.concerns + summary.concerns + student.lateness.concerns,
    )
    is_kept = autograded != summary.score or score != worked_out
    if is_kept and summary.score is not None:
        grade = replace(grade, status=GradeStatus.KEPT)
    doubts = _doubts(grade, worked_out, inputs.written_points)
    return grade.with_concerns(Concern(Topic.ADJUSTED, doubt) for doubt in doubts)


def _higher(one: float | None, other: float | None) -> float | None:
    known = [score for score in (one, other) if score is not None]
    return max(known, default=None)


def _doubts(grade: Grade, worked_out: float | None, written_points: float) -> Iterator[str]:
    adjustments = grade.student.adjustments
    if adjustments and grade.summary.status is GradeStatus.MISSING:
        yield "They handed in nothing, but have an adjustment."
    has_deduction = grade.penalty or any(each.points < 0 for each in adjustments)
    if has_deduction and grade.score != worked_out:
        yield "Points were to be taken, but --keep-higher keeps the gradebook's score."
    marks = round(sum(each.points for each in adjustments if each.label), 2)
    if marks > written_points > 0:
        yield f"Their written marks add up to {marks:g}, of {written_points:g}."
