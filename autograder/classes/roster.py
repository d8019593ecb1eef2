"""Who handed in what, and what came of it."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from autograder.classes.ids import Ids


class Topic(StrEnum):
    """Why a person should look. The report shows them in this order."""

    QUESTION = "failed by most"
    ERROR = "grader error"
    MATCH = "doubtful match"
    GRADEBOOK = "gradebook not filled"
    LATE = "late"
    ADJUSTED = "adjusted"
    REFUSED = "refused"
    ZERO = "zero"
    FILES = "ignored file"
    DOUBT = "other doubt"
    KILLED = "killed"
    TIME = "timed out"
    BANNED = "banned call"


@dataclass(frozen=True, slots=True)
class Concern:
    topic: Topic
    reason: str


@dataclass(frozen=True, slots=True)
class Person:
    """`id_kind` says who issued `id`: canvas, moodle, brightspace, anonymous, sis, login, or "" if unknown.

    A feedback page is named after a digest of this repr, so a change to it breaks links that were handed out.
    """

    name: str
    id: str = ""
    email: str = ""
    id_kind: str = ""
    other_ids: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def keys(self) -> list[tuple[str, str]]:
        """Each kind and value that is known, but the name."""
        keys = [(self.id_kind, self.id), *self.other_ids, ("email", self.email)]
        return list(dict.fromkeys(key for key in keys if key[1]))

    @property
    def is_named(self) -> bool:
        """False where a key stands in for the name."""
        return all(self.name != value for _, value in self.keys)

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})" if self.id and self.id not in self.name else self.name

    @classmethod
    def of(cls, name: str, ids: dict[str, str], email: str = "") -> Person:
        """The first of `ids` that is not empty is the one shown."""
        (kind, first), *others = [(kind, value) for kind, value in ids.items() if value] or [("", "")]
        name = " ".join(unicodedata.normalize("NFC", name).split())
        return cls(name or first or email, first, email, kind, tuple(others))


@dataclass(frozen=True, slots=True)
class Piece:
    """A file or folder of the download. `name` is the student's own for it, where the system changed that."""

    path: Path
    name: str = ""


@dataclass(frozen=True, slots=True)
class Attempt:
    """What was uploaded at one time. `time` has no offset where the download gives none.

    `ordered` says that `pieces` run from the newest to the oldest. `replaced` holds older copies of them.
    """

    pieces: tuple[Piece, ...]
    time: datetime | None = None
    late: bool | None = None
    ordered: bool = False
    replaced: tuple[Path, ...] = ()


class Fate(StrEnum):
    GRADED = "graded"
    ATTACHED = "attached"
    SUPERSEDED = "superseded"
    LISTED = "listed"  # It is nobody's.


@dataclass(frozen=True, slots=True)
class File:
    """A line of the account. `inside` is its path in what is handed to the grader, if it is part of that."""

    path: Path
    fate: Fate
    note: str = ""
    inside: str = ""


@dataclass(frozen=True, slots=True)
class Handin:
    """One submission, with `people` as the download names them.

    A reader gives `attempts`, oldest first, and `extras`, such as receipts. `assembly` then makes `path`, which is
    what gets graded, and takes `time` and the system's own mark `late` from the attempt that counts.

    `previous` is the score on Gradescope.
    """

    people: tuple[Person, ...]
    attempts: tuple[Attempt, ...] = ()
    extras: tuple[Path, ...] = ()
    submitted: str = ""
    previous: float | None = None
    concerns: tuple[Concern, ...] = ()
    path: Path | None = None
    time: datetime | None = None
    late: bool | None = None
    files: tuple[File, ...] = ()
    damaged: bool = False  # Whether a file of it could not be unpacked.


@dataclass(frozen=True, slots=True)
class Download:
    """`strays` are nobody's. `notes` are about the whole class."""

    source: str
    root: Path
    handins: list[Handin]
    strays: list[File]
    notes: list[str]

    def name_of(self, file: File) -> str:
        return file.path.relative_to(self.root).as_posix()


@dataclass(frozen=True, slots=True)
class Student:
    """`person` is as they are shown. `seat` is their place in the class list, if they surely have one.

    `also` is how that list and the download know them, where `person` shows only a part of it.
    """

    person: Person
    handin: Handin
    seat: int | None = None
    concerns: tuple[Concern, ...] = ()
    also: tuple[Person, ...] = ()

    @property
    def keys(self) -> list[tuple[str, str]]:
        """One of each kind. The class list's comes first, since a student may have mistyped their own."""
        keys = dict[str, str]()
        for person in (*self.also, self.person):
            keys |= {kind: value for kind, value in person.keys if kind not in keys}
        return list(keys.items())


def ids_of(students: list[Student]) -> Ids:
    """Someone with no key at all goes by their name."""

    def keys(student: Student) -> list[str]:
        return [value for _, value in (*student.person.keys, *student.keys)] or [student.person.name]

    return Ids([(student.person.label, student.person.id, keys(student)) for student in students])


@dataclass(frozen=True, slots=True)
class Lateness:
    """`days` counts each day that is begun after the grace. It and `hours` are None where nothing tells."""

    days: int | None = None
    hours: float | None = None
    percent: float = 0
    due: datetime | None = None
    is_extended: bool = False
    concerns: tuple[Concern, ...] = ()

    def in_words(self) -> str:
        due = f"{'the extension until' if self.is_extended else 'the due time,'} {self.due:%Y-%m-%d %H:%M %Z}"
        if not self.days:
            return f"No penalty, with {due}."
        how = "Marked late" if self.hours is None else f"Handed in {round(self.hours, 2):g} hours after {due}"
        return f"{how}. That counts as {self.days} day{'s' * (self.days > 1)}: {self.percent:g}% of the tests' points."


@dataclass(frozen=True, slots=True)
class Adjustment:
    """`label` is that of the written question, if this is its mark."""

    points: float
    reason: str
    label: str = ""


@dataclass(frozen=True, slots=True)
class Result:
    """What the class's pages need of one report. `causes` holds (question, sentence) for each wrong answer."""

    status: str
    score: float | None = None
    points: tuple[float, ...] = ()
    causes: tuple[tuple[str, str], ...] = ()
    concerns: tuple[Concern, ...] = ()
    metrics: tuple[tuple[str, float], ...] = ()  # Of each measured question, on its hidden tests.
    written: tuple[tuple[str, str], ...] = ()  # Each label, and its answer.


@dataclass(frozen=True, slots=True)
class Row:
    """A line of grades.csv. `earlier` is the score that --keep-higher keeps, and the two pages are paths in --out.

    `autograded` is what the tests gave, before `penalty` and `adjustments`.
    """

    student: Student
    result: Result
    status: str
    score: float | None
    earlier: float | None
    feedback: str
    code: str
    concerns: tuple[Concern, ...]
    autograded: float | None = None
    lateness: Lateness = Lateness()
    penalty: float = 0
    adjustments: tuple[Adjustment, ...] = ()

    def with_concerns(self, concerns: Iterable[Concern]) -> Row:
        return replace(self, concerns=(*self.concerns, *concerns))

    @property
    def name(self) -> str:
        return self.student.person.name

    @property
    def handin(self) -> Handin:
        return self.student.handin

    @property
    def review(self) -> str:
        return " ".join(
            f"{concern.topic.capitalize()}: {' '.join(concern.reason.split())}" for concern in self.concerns
        )


T = TypeVar("T", Student, Row)


def by_submission(items: Iterable[T]) -> list[list[T]]:
    """Those who share a hand-in, together."""
    teams: dict[int, list[T]] = {}
    for item in items:
        teams.setdefault(id(item.handin), []).append(item)
    return list(teams.values())
