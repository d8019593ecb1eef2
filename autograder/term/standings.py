"""One student's term: slip days first, then the lowest scores are dropped, then the weighted mean is taken."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace

from autograder.classes.gradebooks.cells import Cell
from autograder.classes.identity.joining import TermStudent
from autograder.classes.identity.person import Person
from autograder.classes.numbers import written
from autograder.classes.output.record import StoredGrade
from autograder.classes.penalties import Points
from autograder.classes.review import GradeStatus
from autograder.course.config import TermPolicy
from autograder.term.assignments import GradedAssignment

FALL = 20  # Points of a hundred by which the latest assignment lies below their earlier mean, to be pointed out.
NO_KEY = "No id follows them from one assignment to the next, so there is no total. Run {} with --gradebook."


@dataclass(frozen=True)
class TermScore:
    """One student's score in one assignment, as the term counts it."""

    assignment: GradedAssignment
    grade: StoredGrade | None  # None if that assignment's run did not know them.
    score: float | None  # None if it is left out, or is not known yet.
    is_excused: bool = False
    is_unassigned: bool = False
    is_entered_by_hand: bool = False
    has_unread_grade: bool = False  # Whether nothing can be graded, and the gradebook has a grade such as B+.
    is_from_export: bool = False  # Whether the term's gradebook changed it, being newer than the assignment's run.
    slip_days: int = 0
    is_dropped: bool = False

    @property
    def name(self) -> str:
        return self.assignment.name

    @property
    def weight(self) -> float:
        return self.assignment.plan.weight

    @property
    def percent(self) -> float:
        return 100 * (self.score or 0) / self.assignment.record.out_of

    @property
    def lacks_work(self) -> bool:
        return self.grade is None or self.grade.lacks_work

    @property
    def is_left_out(self) -> bool:
        """Whether this student does not owe this assignment."""
        return self.is_excused or self.is_unassigned

    @property
    def is_missing(self) -> bool:
        has_upload = self.grade is not None and self.grade.has_upload
        return not has_upload and self.score == 0

    @property
    def counts(self) -> bool:
        return not self.is_left_out and not self.is_dropped and self.weight > 0


@dataclass(frozen=True)
class Standing:
    """One student's row of term.csv."""

    person: Person
    scores: list[TermScore]
    total: float | None  # Out of 100.
    worries: list[str]  # Why they may be falling behind.
    doubts: list[str]  # Why a person should look.

    @property
    def slip_days(self) -> int:
        return sum(score.slip_days for score in self.scores)


def standing(
    student: TermStudent,
    assignments: list[GradedAssignment],
    policy: TermPolicy,
    excused: set[str],
    cells: dict[str, Cell],
) -> Standing:
    """`excused` names the assignments from which course.toml excuses them. `cells` are theirs in --gradebook."""
    scores = []
    for assignment in assignments:
        name = assignment.name
        grade = student.grades.get(name)
        score = _score(assignment, grade, Cell(), name in excused)
        if name in cells:
            with_cell = _score(assignment, grade, cells[name], name in excused)
            score = replace(with_cell, is_from_export=with_cell.score != score.score)
        scores.append(score)
    scores = list(_with_slip_days(scores, policy))
    scores = _with_lowest_dropped(scores, policy.drop_lowest)

    obstacles = list(_obstacles(student, scores))
    counted = [score for score in scores if score.counts]
    total = None
    worries = []
    if counted and not obstacles:
        total = round(_mean(counted), 2)
        worries = list(_worries(scores, total, policy))
    doubts = obstacles + student.doubts + list(_remarks(scores))
    for name, grade in student.grades.items():
        if grade.is_doubtful_match:
            doubts.append(f"{name} has a doubtful match: see its report.")
    return Standing(student.person, scores, total=total, worries=worries, doubts=doubts)


def _score(assignment: GradedAssignment, grade: StoredGrade | None, cell: Cell, is_excused: bool) -> TermScore:
    """The score before slip days. The cell may be newer than the assignment's last run."""
    found = TermScore(assignment, grade, score=None)
    if is_excused or cell.is_excused or (grade and grade.excused_in_gradebook):
        return replace(found, is_excused=True)
    if cell.is_unassigned or (grade and grade.is_unassigned):
        return replace(found, is_unassigned=True)

    if _is_by_hand(cell, grade):
        return replace(found, score=cell.score, is_entered_by_hand=True)
    if (found.lacks_work and cell.is_unread) or (grade and grade.has_unread_grade):
        return replace(found, has_unread_grade=True)
    if grade is None or (grade.score is None and grade.lacks_work and not grade.has_upload):
        return replace(found, score=0.0)
    return replace(found, score=grade.score, is_entered_by_hand=grade.is_entered_by_hand)


def _is_by_hand(cell: Cell, grade: StoredGrade | None) -> bool:
    """Whether the cell holds a grade that a person entered for someone with nothing to grade."""
    if grade is None:
        return bool(cell.score)
    if grade.is_entered_by_hand:
        return cell.score is not None
    return grade.lacks_work and not cell.shows(grade.score) and grade.own_scores.is_by_hand(cell)


def _obstacles(student: TermStudent, scores: list[TermScore]) -> Iterator[str]:
    """Why there can be no total."""
    for score in scores:
        if score.has_unread_grade:
            yield (
                f"The gradebook's grade for {score.name} is no number of points, so there is no total. "
                "Enter it as points, and run grade-class again."
            )
        elif score.score is None and not score.is_left_out:
            yield f"{score.name} has no score, so there is no total. See its report, and run grade-class again."
    if not student.keys and len(scores) > 1:
        is_of_a_quiz = any(score.grade and score.assignment.is_quiz for score in scores)
        yield NO_KEY.format("quiz" if is_of_a_quiz else "grade-class")


def _remarks(scores: list[TermScore]) -> Iterator[str]:
    """Where the term counts something other than what the tests gave their upload."""
    by_hand = []
    over_limit = []
    unassigned = []
    for score in scores:
        grade = score.grade
        if score.is_entered_by_hand:
            by_hand.append(f"{written(score.score)} in {score.name}")
        elif grade and grade.status is GradeStatus.OVER_LIMIT and score.score is not None:
            over_limit.append(score.name)
        elif grade and grade.has_upload and score.is_unassigned:
            unassigned.append(score.name)
    if by_hand:
        yield f"What was entered by hand in the gradebook counts: {', '.join(by_hand)}."
    if over_limit:
        yield f"They were over the limit on submissions in {', '.join(over_limit)}, so what Gradescope kept counts."
    if unassigned:
        yield f"Their work in {', '.join(unassigned)} does not count: the gradebook says it is not assigned to them."


def _with_slip_days(scores: list[TermScore], policy: TermPolicy) -> Iterator[TermScore]:
    """They are spent in the order of the assignments."""
    left = policy.slip_days
    for score in scores:
        forgiven = _forgiven(score, min(left, policy.most_slip_days))
        left -= forgiven.slip_days
        yield forgiven


def _forgiven(score: TermScore, most: int) -> TermScore:
    """The score after as many slip days as it needs, up to `most`, if they win points back."""
    grade = score.grade
    if not grade or not grade.days_late or score.score is None or not score.counts or score.is_entered_by_hand:
        return score
    points = Points(
        autograded=grade.autograded or 0,
        adjustment=grade.adjustment or 0,
        marks=grade.marks,
        days_late=grade.days_late,
        policy=score.assignment.record.late,
    )
    spent = min(grade.days_late, most)
    raised = points.with_slip_days(spent).score
    # The score is already as high where --keep-higher kept what the term wrote into the gradebook.
    if raised > points.score and raised >= score.score:
        return replace(score, score=raised, slip_days=spent)
    return score


def _mean(scores: list[TermScore]) -> float:
    percents = [score.percent for score in scores]
    weights = [score.weight for score in scores]
    return statistics.fmean(percents, weights)


def _with_lowest_dropped(scores: list[TermScore], count: int) -> list[TermScore]:
    """Drop what leaves the best total, so that neither a drop nor a better score ever lowers it.

    Each round drops those that pull the last round's total down most, until that gains nothing. One always remains.
    """
    counted = [score for score in scores if score.counts]
    droppable = [score for score in counted if score.assignment.plan.can_drop and score.score is not None]
    most = min(count, len(counted) - 1)

    def total_without(names: set[str]) -> float:
        return _mean([score for score in counted if score.name not in names])

    dropped: set[str] = set()
    while droppable:
        total = total_without(dropped)
        pulls = sorted((_pull(score, total), score.name) for score in droppable)
        dropped = {name for pull, name in pulls[:most] if pull <= 0}
        if total_without(dropped) < total + 1e-9:
            break
    return [replace(score, is_dropped=score.name in dropped) for score in scores]


def _pull(score: TermScore, total: float) -> float:
    """How hard a score pulls the total up. It is negative for one that pulls it down."""
    return round(score.weight * (score.percent - total), 9)


def _worries(scores: list[TermScore], total: float, policy: TermPolicy) -> Iterator[str]:
    owed = [score for score in scores if not score.is_left_out]
    done = [score for score in owed if not score.is_missing]
    latest = owed[-1]
    missed = len(owed) - len(done)
    if not done:
        yield "Has handed in nothing."
    elif latest.is_missing:
        yield f"Nothing handed in since {done[-1].name}."
    elif missed > 1:
        yield f"Missed {missed} assignments."
    if total < policy.behind_below:
        yield f"The total is below {written(policy.behind_below)}."
    if not latest.is_missing and len(done) > 1:
        before = statistics.fmean(score.percent for score in done[:-1])
        if before - latest.percent >= FALL:
            yield f"Fell to {latest.percent:.0f}% in {latest.name}, from a mean of {before:.0f}%."
