"""A grade: what a student gets after the course's policy."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from autograder.classes.concerns import Concern
from autograder.classes.downloads.handin import Handin
from autograder.classes.review import GradeStatus, ReportSummary
from autograder.classes.roster import Student


@dataclass(frozen=True, slots=True)
class Grade:
    """One student's row of grades.csv."""

    student: Student
    summary: ReportSummary  # Of the report on their submission.
    status: GradeStatus
    score: float | None
    autograded: float | None = None  # What the tests gave, before the penalty and the adjustments.
    penalty: float = 0
    previous: float | None = None  # The higher of their scores on Gradescope and in the gradebook.
    concerns: tuple[Concern, ...] = ()
    feedback_page: str = ""  # The two pages are paths in the output folder.
    code_page: str = ""

    @property
    def name(self) -> str:
        return self.student.person.name

    @property
    def handin(self) -> Handin:
        return self.student.handin

    @property
    def review(self) -> str:
        """All the concerns on one line."""
        sentences = [f"{concern.topic.capitalize()}: {concern.reason}" for concern in self.concerns]
        return " ".join(" ".join(sentences).split())

    def with_concerns(self, concerns: Iterable[Concern]) -> Grade:
        return replace(self, concerns=(*self.concerns, *concerns))


def names_of(grades: list[Grade]) -> str:
    """How a page calls partners."""
    return " & ".join(grade.name for grade in grades)
