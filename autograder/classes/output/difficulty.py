"""How a class did on each question. The class report and the term's page both show this figure."""

from __future__ import annotations

import statistics
from dataclasses import dataclass

from autograder.classes.output.record import StoredGrade


@dataclass(frozen=True)
class Difficulty:
    """How a class did on one question."""

    name: str
    share: float  # Of its points.
    full: int  # How many have all of them.
    graded: int


def hardest_first(worth: dict[str, float], grades: list[StoredGrade]) -> list[Difficulty]:
    """Over the submissions that could be graded, so a group counts once. `worth` has each question's points."""
    submissions = {}
    for place, grade in enumerate(grades):
        if grade.is_gradable:
            submissions[grade.submission or str(place)] = grade.points
    found = []
    for name, most in worth.items():
        earned = [points[name] for points in submissions.values() if name in points]
        if most and earned:
            full = sum(points >= most for points in earned)
            found.append(Difficulty(name, share=statistics.fmean(earned) / most, full=full, graded=len(earned)))
    return sorted(found, key=lambda difficulty: difficulty.share)
