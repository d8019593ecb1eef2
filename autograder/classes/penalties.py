"""The arithmetic of a score: the late penalty, the adjustments, and what slip days give back.

`grade-class` promises with the same functions that `term` pays with.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from autograder.classes.roster import Lateness
from autograder.course.config import LatePolicy


@dataclass(frozen=True)
class Points:
    """What one student's score is made of."""

    autograded: float
    adjustment: float = 0  # With the written marks.
    marks: float = 0  # The written marks alone.
    days_late: int = 0
    policy: LatePolicy | None = None

    @property
    def is_cut_off(self) -> bool:
        return self.policy is not None and self.policy.cuts_off(self.days_late)

    @property
    def penalty(self) -> float:
        if self.policy is None:
            return 0
        if self.is_cut_off:
            return round(self.autograded + self.marks, 2)
        return round(self.autograded * self.policy.percent(self.days_late) / 100, 2)

    @property
    def score(self) -> float:
        return max(0.0, round(self.autograded - self.penalty + self.adjustment, 2))

    def with_slip_days(self, days: int) -> Points:
        """Each forgives one day. They do not move the cut-off."""
        if self.is_cut_off:
            return self
        return replace(self, days_late=max(0, self.days_late - days))

    def scores_with_slip_days(self, most: int) -> list[float]:
        """The score with one slip day, with two, and so on."""
        return [self.with_slip_days(days).score for days in range(1, min(most, self.days_late) + 1)]

    def fewest_slip_days(self, most: int) -> int | None:
        """How many it takes to win any points back, if `most` are enough. Above the cap, that is more than one."""
        for days, score in enumerate(self.scores_with_slip_days(most), 1):
            if score > self.score:
                return days
        return None


def in_words(lateness: Lateness, points: Points, slip_days: int) -> str:
    """What a student is told about their lateness. `slip_days` are the most that this assignment can take."""
    if points.policy is None or lateness.due is None:
        return ""
    what = "the extension until" if lateness.is_extended else "the due time,"
    due = f"{what} {lateness.due:%Y-%m-%d %H:%M %Z}"
    if not lateness.percent:
        return f"No penalty, with {due}." if lateness.is_extended else ""

    how = "Marked late"
    if lateness.hours is not None:
        how = f"Handed in {round(lateness.hours, 2):g} hours after {due}"
    late = f"{how}. That counts as {_days(points.days_late)}"
    if points.is_cut_off:
        cutoff = points.policy.cutoff_days
        too_late = f"more than {_days(cutoff)} late" if cutoff else "late"
        whatever = ", even with slip days" if slip_days else ""
        return f"{late}. Work that is {too_late} earns no points{whatever}."
    return f"{late}: {lateness.percent:g}% of the tests' points. {_about_slip_days(points, slip_days)}".strip()


def _about_slip_days(points: Points, most: int) -> str:
    if not most or not points.penalty:
        return ""
    fewest = points.fewest_slip_days(most)
    if fewest is None:
        return f"Slip days cannot change this score: one assignment can take at most {most}, which is too few."
    spent = min(most, points.days_late)
    best = points.with_slip_days(spent).score
    promise = f"If earlier assignments leave you {_days(spent, 'slip day')}, the term counts this score as {best:g}."
    if fewest < spent:
        promise += f" With at least {fewest}, it gives back a part of that."
    return promise


def _days(count: int, noun: str = "day") -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
