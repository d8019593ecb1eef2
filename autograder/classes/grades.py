"""A grade: what a student gets after the course's policy."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from autograder.classes.concerns import Concern
from autograder.classes.downloads.handin import Handin
from autograder.classes.gradebooks.cells import Cell
from autograder.classes.review import GradeStatus, ReportSummary
from autograder.classes.roster import Student


@dataclass(frozen=True, slots=True)
class OwnScores:
    """Every score that the runs in one folder have worked out for a student. Any of them may have been imported."""

    for_work: tuple[float, ...] = ()
    without_work: tuple[float, ...] = ()  # These are made of adjustments and marks alone.

    def with_score(self, score: float | None, is_for_work: bool) -> OwnScores:
        if score is None:
            return self
        if is_for_work:
            return replace(self, for_work=tuple(sorted({*self.for_work, score})))
        return replace(self, without_work=tuple(sorted({*self.without_work, score})))

    def is_for_work(self, cell: Cell) -> bool:
        return any(map(cell.shows, self.for_work))

    def is_by_hand(self, cell: Cell) -> bool:
        """Whether a person entered the cell's grade. A 0 tells nothing: systems fill that in for missing work."""
        return bool(cell.score) and not any(map(cell.shows, self.for_work + self.without_work))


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
    is_from_gradebook: bool = False  # Whether `score` is the gradebook's, and not made of the above.
    is_unassigned: bool = False  # Whether the gradebook says that this work is not assigned to them.
    has_unread_grade: bool = False  # Whether nothing can be graded, and the gradebook has a grade such as B+.
    has_slip_days_in_gradebook: bool = False  # Whether their cell shows the score as slip days raise it.
    own_scores: OwnScores = OwnScores()
    about_lateness: str = ""  # For the student, beside the penalty.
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
    def is_entered_by_hand(self) -> bool:
        return self.status is GradeStatus.BY_HAND

    @property
    def is_over_limit(self) -> bool:
        return self.handin.over_limit is not None

    @property
    def lacks_work(self) -> bool:
        """Whether nothing of theirs can be graded. That is not known after a grader error."""
        if self.is_over_limit:
            return self.autograded is None
        return not self.summary.is_gradable and self.summary.status is not GradeStatus.ERROR

    @property
    def marks(self) -> float:
        """The sum of their written marks."""
        return round(sum(each.points for each in self.student.adjustments if each.label), 2)

    @property
    def about_score(self) -> str:
        """For the student: why the score is not that of the tests on their page, or does not count."""
        if self.student.is_excused:
            return "You are excused from this assignment, so it does not count."
        if self.is_unassigned:
            return "This work is not assigned to you, so it does not count."
        if self.is_entered_by_hand:
            return "The course staff entered this score by hand."
        if self.is_from_gradebook or self.status is GradeStatus.KEPT:
            return "Your earlier score counts, as it was higher than the regrade below."
        if self.is_over_limit and self.autograded is None:
            return "Your last upload was over the limit on submissions. Ask the staff to grade the one before it."
        if self.is_over_limit:
            return "Your last upload was over the limit on submissions, so the last one that was graded counts."
        return ""

    @property
    def review(self) -> str:
        """All the concerns on one line."""
        sentences = [f"{concern.topic.capitalize()}: {concern.reason}" for concern in self.concerns]
        return " ".join(" ".join(sentences).split())

    def with_concerns(self, concerns: Iterable[Concern]) -> Grade:
        return replace(self, concerns=(*self.concerns, *concerns))


def names_of(grades: list[Grade]) -> str:
    """How a page for the staff calls partners."""
    return " & ".join(grade.student.display_name for grade in grades)
