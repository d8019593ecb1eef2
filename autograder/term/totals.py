"""One student's term: slip days first, then the lowest scores are dropped, then the weighted mean is taken."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace

from autograder.classes import late, review, scores
from autograder.classes.numbers import written
from autograder.classes.roster import Person, Topic
from autograder.course.config import AssignmentPolicy, TermPolicy
from autograder.term.people import Member
from autograder.term.records import Grade, Record

EXCUSED, ABSENT = "excused", "absent"
FALL = 20  # Points of a hundred by which the latest assignment lies below their earlier mean, to be pointed out.
NO_KEY = "No id follows them from one assignment to the next, so there is no total. Run grade-class with --gradebook."


@dataclass(frozen=True)
class Part:
    """An assignment of the term."""

    record: Record
    plan: AssignmentPolicy

    @property
    def name(self) -> str:
        return self.record.facts.assignment


@dataclass(frozen=True)
class Cell:
    """One student's assignment. `score` is None where it is excused, or the grader failed."""

    part: Part
    grade: Grade | None
    status: str
    score: float | None
    slip_days: int = 0
    is_dropped: bool = False

    @property
    def percent(self) -> float:
        return 100 * (self.score or 0) / self.part.record.facts.out_of

    @property
    def is_missing(self) -> bool:
        return self.status in (ABSENT, review.MISSING) and not self.score

    @property
    def counts(self) -> bool:
        return self.status != EXCUSED and not self.is_dropped and self.part.plan.weight > 0


@dataclass(frozen=True)
class Standing:
    """`total` is out of 100. `worries` say why they may be falling behind, and `doubts` why a person should look."""

    person: Person
    cells: list[Cell]
    total: float | None
    worries: list[str]
    doubts: list[str]

    @property
    def slip_days(self) -> int:
        return sum(cell.slip_days for cell in self.cells)


def standing(member: Member, parts: list[Part], policy: TermPolicy, excused: set[str]) -> Standing:
    cells = [_cell(part, member.grades.get(part.name), part.name in excused) for part in parts]
    cells = _with_lowest_dropped(list(_with_slip_days(cells, policy.slip_days)), policy.drop_lowest)
    unscored = [cell.part.name for cell in cells if cell.score is None and cell.status != EXCUSED]
    stops = [f"{name} has no score, so there is no total. Run grade-class again." for name in unscored]
    if not member.keys and len(parts) > 1:
        stops.append(NO_KEY)
    total, counted = None, [cell for cell in cells if cell.counts]
    if counted and not stops:
        total = round(_mean(counted), 2)
    doubts = [*stops, *member.doubts]
    for name, grade in member.grades.items():
        if f"{Topic.MATCH}:" in grade.review.casefold():
            doubts.append(f"{name} has a doubtful match: see its report.")
    worries = [] if total is None else list(_worries(cells, total, policy))
    return Standing(member.person, cells, total, worries, doubts)


def _cell(part: Part, grade: Grade | None, is_excused: bool) -> Cell:
    if is_excused or (grade and review.EXCUSED in grade.review):
        return Cell(part, grade, EXCUSED, None)
    if grade is None:
        return Cell(part, None, ABSENT, 0.0)
    return Cell(part, grade, grade.status, (grade.score or 0.0) if grade.status == review.MISSING else grade.score)


def _with_slip_days(cells: list[Cell], left: int) -> Iterator[Cell]:
    """They are spent in the order of the assignments, and only where they win points back."""
    for cell in cells:
        grade, policy = cell.grade, cell.part.record.facts.late
        if grade and policy and grade.late_penalty and grade.autograded and cell.score is not None and cell.counts:
            days = int(grade.days_late or 0)
            spent = min(days, left)
            penalty = late.penalty(grade.autograded, policy.percent(days - spent))
            score = scores.final(grade.autograded, penalty, grade.adjustment or 0)
            if penalty < grade.late_penalty and score > cell.score:
                cell, left = replace(cell, score=score, slip_days=spent), left - spent
        yield cell


def _mean(cells: list[Cell]) -> float:
    return statistics.fmean([cell.percent for cell in cells], [cell.part.plan.weight for cell in cells])


def _with_lowest_dropped(cells: list[Cell], count: int) -> list[Cell]:
    """Drops what leaves the best total, so that neither a drop nor a better score ever lowers it.

    Each round drops those that pull the last round's total down most, until that gains nothing. One always remains.
    """
    counted, dropped = [cell for cell in cells if cell.counts], set[str]()
    droppable = [cell for cell in counted if cell.part.plan.can_drop and cell.score is not None]
    while droppable:
        total = _mean([cell for cell in counted if cell.part.name not in dropped])
        pulls = sorted((round(c.part.plan.weight * (c.percent - total), 9), c.part.name) for c in droppable)
        dropped = {name for pull, name in pulls[: min(count, len(counted) - 1)] if pull <= 0}
        if _mean([cell for cell in counted if cell.part.name not in dropped]) < total + 1e-9:
            break
    return [replace(cell, is_dropped=cell.part.name in dropped) for cell in cells]


def _worries(cells: list[Cell], total: float, policy: TermPolicy) -> Iterator[str]:
    *earlier, latest = cells = [cell for cell in cells if cell.status != EXCUSED]
    done = [cell for cell in cells if not cell.is_missing]
    if not done:
        yield "Has handed in nothing."
    elif latest.is_missing:
        yield f"Nothing handed in since {done[-1].part.name}."
    elif len(cells) - len(done) > 1:
        yield f"Missed {len(cells) - len(done)} assignments."
    if total < policy.behind_below:
        yield f"The total is below {written(policy.behind_below)}."
    before = [cell.percent for cell in earlier if not cell.is_missing]
    if before and not latest.is_missing and statistics.fmean(before) - latest.percent >= FALL:
        yield f"Fell to {latest.percent:.0f}% in {latest.part.name}, from a mean of {statistics.fmean(before):.0f}%."
