"""`run.json`: what a run was given and what it came to. The next run and the term read this, and no spreadsheet."""

from __future__ import annotations

import json
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, PositiveFloat, model_validator

from autograder.classes.concerns import Topic
from autograder.classes.grades import Grade, OwnScores
from autograder.classes.identity.person import Key, Person
from autograder.classes.review import GradeStatus
from autograder.course.config import LatePolicy

FORMAT: Literal[2] = 2


class GivenFile(BaseModel):
    """A file or a download that a run was given."""

    path: str
    contents: list[str] | None = None  # A line for each row or submission. None where they were not recorded.


class Given(BaseModel):
    """The options of a run whose loss the next run must notice. A path is empty where it was not recorded."""

    adjustments: list[GivenFile] = []  # With the folder's own marks.csv.
    earlier: list[GivenFile] = []
    groups: str | None = None
    gradebook: str | None = None
    column: bool = False
    unscaled: bool = False
    keep_higher: bool = False
    due: bool = False
    source: bool = False
    seed: bool = False
    lines: bool = False


class StoredGrade(BaseModel):
    """What is kept of one student's grade."""

    name: str
    id: str = ""
    email: str = ""
    keys: list[Key] = []
    status: GradeStatus
    score: float | None = None
    points: dict[str, float] = {}  # By question.
    autograded: float | None = None
    days_late: int | None = None
    late_penalty: float = 0
    adjustment: float | None = None
    marks: float = 0  # The part of `adjustment` that is for written answers.
    own_scores: OwnScores = OwnScores()
    submission: str = ""  # The same for partners.
    has_upload: bool = True
    is_gradable: bool = True  # Whether their upload holds an answer that was graded.
    lacks_work: bool = False  # Whether a grade that a person enters stands.
    is_unassigned: bool = False
    has_unread_grade: bool = False
    excused_in_gradebook: bool = False  # The term reads those whom course.toml excuses from that file itself.
    is_doubtful_match: bool = False
    feedback: str = ""  # Their page, as a path in the folder.

    @model_validator(mode="after")
    def _with_implied_facts(self) -> Self:
        """Where a fact is not given, it is the usual one for the status."""
        implied = {
            "has_upload": self.status not in (GradeStatus.MISSING, GradeStatus.UNASSIGNED),
            "is_gradable": self.status in (GradeStatus.GRADED, GradeStatus.KEPT),
            "lacks_work": self.status in (GradeStatus.MISSING, GradeStatus.REFUSED),
            "is_unassigned": self.status is GradeStatus.UNASSIGNED,
        }
        for name in implied.keys() - self.model_fields_set:
            setattr(self, name, implied[name])
        return self

    @classmethod
    def of(cls, grade: Grade) -> StoredGrade:
        student = grade.student
        return cls(
            name=student.person.name,
            id=student.person.id,
            email=student.person.email,
            keys=student.keys,
            status=grade.status,
            score=grade.score,
            points=grade.summary.points,
            autograded=grade.autograded,
            days_late=student.lateness.days,
            late_penalty=grade.penalty,
            adjustment=student.adjustment,
            marks=grade.marks,
            own_scores=grade.own_scores,
            submission=student.handin.code,
            has_upload=student.handin.path is not None,
            is_gradable=grade.summary.is_gradable,
            lacks_work=grade.lacks_work,
            is_unassigned=grade.is_unassigned,
            has_unread_grade=grade.has_unread_grade,
            excused_in_gradebook=student.excused_in_gradebook,
            is_doubtful_match=any(concern.topic is Topic.MATCH for concern in grade.concerns),
            feedback=grade.feedback_page,
        )

    @property
    def is_entered_by_hand(self) -> bool:
        return self.status is GradeStatus.BY_HAND

    @property
    def person(self) -> Person:
        return Person(self.name, self.id, self.email)


class RunRecord(BaseModel):
    """One run of `grade-class`."""

    format: Literal[2] = FORMAT
    course: str = ""
    assignment: str
    title: str
    version: str = ""
    total: PositiveFloat
    seed: int | None = None
    source: str = ""  # The system that the download came from.
    due: str | None = None  # --due, as it was typed.
    column: str | None = None  # Of the gradebook.
    due_at: AwareDatetime | None = None
    late: LatePolicy | None = None
    plan: str = ""  # The stamp of the assignment's times in course.toml.
    written_points: float = 0
    adjustments: list[str] = []  # As they were typed.
    questions: dict[str, float] = {}  # Their points, without those of extra credit.
    mistakes: dict[str, tuple[str, int]] = {}  # The commonest in each question, and how many made it.
    unmarked: int = 0  # Written answers that are owed a mark.
    given: Given = Given()
    grades: list[StoredGrade] = []

    @property
    def out_of(self) -> float:
        return self.total + self.written_points

    def dumped(self) -> bytes:
        # Not by pydantic's own JSON, which refuses a name with bytes that are not UTF-8.
        return json.dumps(self.model_dump(), indent=1, default=lambda time: time.isoformat()).encode() + b"\n"
