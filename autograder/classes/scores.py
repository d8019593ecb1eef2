"""From what the tests gave to a student's grade: the limit, the late penalty, the adjustments, then the gradebook."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from autograder.classes import penalties
from autograder.classes.concerns import Concern, Topic
from autograder.classes.gradebooks.cells import Cell
from autograder.classes.grades import Grade, OwnScores
from autograder.classes.inputs import Inputs
from autograder.classes.output.record import StoredGrade
from autograder.classes.penalties import Points
from autograder.classes.review import GradeStatus, ReportSummary
from autograder.classes.roster import Student


def grade_of(inputs: Inputs, student: Student, summary: ReportSummary) -> Grade:
    """Apply the course's policy to one student's report.

    --keep-higher compares Gradescope's score with the tests' points, and the gradebook's with the final score.
    So it neither undoes a late penalty nor counts an adjustment a second time.
    """
    cell = Cell()
    last = None
    if inputs.gradebook and student.seat is not None:
        cell = inputs.gradebook.cell(student.seat)
        last = inputs.gradebook.last_grade(student.seat)

    grade = _from_the_tests(student, summary, inputs.options.keep_higher)
    points = Points(
        autograded=grade.autograded or 0,
        adjustment=student.adjustment or 0,
        marks=grade.marks,
        days_late=student.lateness.days or 0,
        policy=inputs.deadline.in_force,
    )
    if grade.autograded is not None or (student.adjustments and summary.status is GradeStatus.MISSING):
        grade = replace(grade, score=points.score, penalty=points.penalty)
    grade = _with_gradebook(grade, cell, last, inputs.options.keep_higher)

    if student.handin.path and not grade.is_from_gradebook:
        counts_in_term = not student.is_excused and not grade.is_unassigned
        slip_days = inputs.deadline.slip_days if counts_in_term else 0
        grade = replace(grade, about_lateness=penalties.in_words(student.lateness, points, slip_days))
        if _is_about_to_fall(grade, cell):
            grade = _with_higher_cell(grade, cell, points.scores_with_slip_days(slip_days), has_run=last is not None)
    doubts = _doubts(grade)
    return grade.with_concerns(Concern(Topic.ADJUSTED, doubt) for doubt in doubts)


def _from_the_tests(student: Student, summary: ReportSummary, keep_higher: bool) -> Grade:
    """A grade that has the tests' points, and no score yet."""
    handin = student.handin
    grade = Grade(
        student=student,
        summary=summary,
        status=summary.status,
        score=None,
        autograded=summary.score,
        previous=handin.previous,
        concerns=student.concerns + handin.concerns + summary.concerns + student.lateness.concerns,
    )
    if handin.over_limit:
        return _within_the_limit(grade, handin.over_limit.kept)
    if keep_higher and _is_higher(handin.previous, summary.score):
        status = summary.status if summary.score is None else GradeStatus.KEPT
        return replace(grade, autograded=handin.previous, status=status)
    return grade


def _within_the_limit(grade: Grade, kept: float | None) -> Grade:
    """The export holds only the upload that was over the limit, so the points are those that Gradescope kept."""
    reason = "Their active upload was over the limit on submissions"
    if kept is None:
        reason += ", and the export does not show the score before it. They have no score."
    else:
        reason += f", so the {kept:g} that it kept counts."
    if grade.summary.score is not None:
        reason += f" The upload itself would earn {grade.summary.score:g}."
    reason += " To regrade the last one that was allowed, activate it on Gradescope and export again."
    grade = replace(grade, autograded=kept, status=GradeStatus.OVER_LIMIT)
    return grade.with_concerns([Concern(Topic.LIMIT, reason)])


def _with_gradebook(grade: Grade, cell: Cell, last: StoredGrade | None, keep_higher: bool) -> Grade:
    """The grade, or the gradebook's where that stands. A grade of the gradebook is final."""
    own = last.own_scores if last else OwnScores()
    if cell.is_unassigned and grade.status is GradeStatus.MISSING:
        grade = replace(grade, status=GradeStatus.UNASSIGNED)
    in_gradebook = grade.score if cell.shows(grade.score) else cell.score
    if _is_higher(in_gradebook, grade.previous):
        grade = replace(grade, previous=in_gradebook)
    grade = replace(
        grade,
        is_unassigned=cell.is_unassigned,
        has_unread_grade=cell.is_unread and grade.lacks_work,
        own_scores=own.with_score(grade.score, is_for_work=not grade.lacks_work),
    )

    if grade.lacks_work and not (keep_higher and _is_higher(grade.score, in_gradebook)):
        if grade.own_scores.is_by_hand(cell):
            return _entered_by_hand(grade, in_gradebook)
        if cell.score and own.is_for_work(cell) and not cell.shows(grade.score):
            return _graded_before(grade, in_gradebook, keep_higher)
    if keep_higher and _is_higher(in_gradebook, grade.score):
        return _kept(grade, in_gradebook)
    if last and last.is_entered_by_hand and not cell.text:
        reason = f"The last run counted {last.score:g}, entered by hand. This gradebook no longer has it."
        return grade.with_concerns([Concern(Topic.BY_HAND, reason)])
    return grade


def _entered_by_hand(grade: Grade, score: float | None) -> Grade:
    reason = f"Nothing of theirs can be graded, so the {score:g} in the gradebook stands."
    if grade.student.adjustments:
        reason += f" It is final: their adjustments and marks, {grade.student.adjustment:+g}, are not added to it."
    grade = replace(grade, score=score, penalty=0, status=GradeStatus.BY_HAND, is_from_gradebook=True)
    return grade.with_concerns([Concern(Topic.BY_HAND, reason)])


def _graded_before(grade: Grade, score: float | None, keep_higher: bool) -> Grade:
    """An upload with nothing to grade, such as a PDF sent afterwards, does not undo the work before it."""
    reason = f"The gradebook has {score:g}, which an earlier run gave their work."
    if grade.handin.path or keep_higher:
        grade = _kept(grade, score)
        reason += " Nothing of theirs can be graded now, so it stands."
    else:
        reason += " This download has nothing of theirs, so the term does not count it."
    return grade.with_concerns([Concern(Topic.GRADEBOOK, reason)])


def _is_about_to_fall(grade: Grade, cell: Cell) -> bool:
    """Whether the score would replace a higher one that no run in this folder gave."""
    return grade.score is not None and grade.own_scores.is_by_hand(cell) and _is_higher(cell.score, grade.score)


def _with_higher_cell(grade: Grade, cell: Cell, with_slip_days: list[float], has_run: bool) -> Grade:
    """Before the folder's first run, nothing tells where a grade came from. The run lists it as lowered."""
    if not has_run:
        return grade
    if any(map(cell.shows, with_slip_days)):
        return replace(grade, has_slip_days_in_gradebook=True)
    reason = (
        f"The gradebook has {cell.text}, which no run in this folder gave. Their work was graded, so that is replaced. "
        "To keep it, give an adjustment or --keep-higher."
    )
    return grade.with_concerns([Concern(Topic.BY_HAND, reason)])


def _kept(grade: Grade, score: float | None) -> Grade:
    status = grade.status if grade.summary.score is None else GradeStatus.KEPT
    return replace(grade, score=score, status=status, is_from_gradebook=True)


def _is_higher(one: float | None, other: float | None) -> bool:
    """Any score is higher than none."""
    if one is None:
        return False
    return other is None or one > other


def _doubts(grade: Grade) -> Iterator[str]:
    if grade.is_entered_by_hand:
        return
    adjustments = grade.student.adjustments
    if adjustments and grade.summary.status is GradeStatus.MISSING:
        yield "They handed in nothing, but have an adjustment."
    has_deduction = grade.penalty or any(each.points < 0 for each in adjustments)
    if has_deduction and grade.is_from_gradebook:
        yield "Points were to be taken, but the gradebook's score is kept."
