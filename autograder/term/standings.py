"""One student's term: slip days first, then the lowest scores are dropped, then the weighted mean is taken."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.classes import late
from autograder.classes.identity.joining import TermStudent
from autograder.classes.identity.person import Person
from autograder.classes.numbers import written
from autograder.classes.output.record import StoredGrade
from autograder.classes.review import GradeStatus
from autograder.classes.scores import final
from autograder.course.config import TermPolicy
from autograder.term.assignments import GradedAssignment

FALL = 20  # Points of a hundred by which the latest assignment lies below their earlier mean, to be pointed out.
NO_KEY = "No id follows them from one assignment to the next, so there is no total. Run grade-class with --gradebook."


@dataclass(frozen=True)
class TermScore:
    """One student's score in one assignment, as the term counts it."""

    assignment: GradedAssignment
    grade: StoredGrade | None  # None if that assignment's run did not know them.
    score: float | None  # None if they are excused, or the grader failed.
    is_excused: bool = False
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
    def is_missing(self) -> bool:
        has_no_work = self.grade is None or self.grade.status is GradeStatus.MISSING
        return has_no_work and not self.score and not self.is_excused

    @property
    def counts(self) -> bool:
        return not self.is_excused and not self.is_dropped and self.weight > 0

    @property
    def feedback(self) -> Path | None:
        if not self.grade or not self.grade.feedback:
            return None
        return self.assignment.folder / self.grade.feedback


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
    student: TermStudent, assignments: list[GradedAssignment], policy: TermPolicy, excused: set[str]
) -> Standing:
    """`excused` names the assignments from which course.toml excuses them."""
    scores = [_score(each, student.grades.get(each.name), each.name in excused) for each in assignments]
    scores = list(_with_slip_days(scores, policy.slip_days))
    scores = _with_lowest_dropped(scores, policy.drop_lowest)

    obstacles = list(_obstacles(student, scores))
    counted = [score for score in scores if score.counts]
    total = None
    worries = []
    if counted and not obstacles:
        total = round(_mean(counted), 2)
        worries = list(_worries(scores, total, policy))
    doubts = obstacles + student.doubts
    for name, grade in student.grades.items():
        if grade.is_doubtful_match:
            doubts.append(f"{name} has a doubtful match: see its report.")
    return Standing(student.person, scores, total=total, worries=worries, doubts=doubts)


def _score(assignment: GradedAssignment, grade: StoredGrade | None, is_excused: bool) -> TermScore:
    if is_excused or (grade and grade.excused_in_gradebook):
        return TermScore(assignment, grade, score=None, is_excused=True)
    if grade is None:
        return TermScore(assignment, grade, score=0.0)
    if grade.status is GradeStatus.MISSING:
        return TermScore(assignment, grade, score=grade.score or 0.0)
    return TermScore(assignment, grade, score=grade.score)


def _obstacles(student: TermStudent, scores: list[TermScore]) -> Iterator[str]:
    """Why there can be no total."""
    for score in scores:
        if score.score is None and not score.is_excused:
            yield f"{score.name} has no score, so there is no total. Run grade-class again."
    if not student.keys and len(scores) > 1:
        yield NO_KEY


def _with_slip_days(scores: list[TermScore], left: int) -> Iterator[TermScore]:
    """They are spent in the order of the assignments."""
    for score in scores:
        forgiven = _forgiven(score, left)
        left -= forgiven.slip_days
        yield forgiven


def _forgiven(score: TermScore, left: int) -> TermScore:
    """The score after as many of the days `left` as it needs, if they win points back."""
    grade = score.grade
    policy = score.assignment.record.late
    if not grade or not policy or not grade.autograded or score.score is None or not score.counts:
        return score
    days = grade.days_late or 0
    spent = min(days, left)
    penalty = late.penalty(grade.autograded, policy.percent(days - spent))
    raised = final(grade.autograded, penalty, grade.adjustment or 0)
    if penalty < grade.late_penalty and raised > score.score:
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
    owed = [score for score in scores if not score.is_excused]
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
