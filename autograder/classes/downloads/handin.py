"""What a download holds."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from autograder.classes.concerns import Concern
from autograder.classes.identity.person import Person


@dataclass(frozen=True, slots=True)
class Piece:
    """A file or folder of the download."""

    path: Path
    name: str = ""  # The student's own name for it, where the system changed that.


@dataclass(frozen=True, slots=True)
class Attempt:
    """What was uploaded at one time."""

    pieces: tuple[Piece, ...]
    time: datetime | None = None  # Without an offset where the download gives none.
    late: bool | None = None  # The system's own mark.
    ordered: bool = False  # Whether `pieces` run from the newest to the oldest.
    replaced: tuple[Path, ...] = ()  # Older copies of the pieces.


class Fate(StrEnum):
    """What became of a file."""

    GRADED = "graded"
    ATTACHED = "attached"
    SUPERSEDED = "superseded"
    LISTED = "listed"  # It is nobody's.


@dataclass(frozen=True, slots=True)
class FileFate:
    """A file of the download, and what became of it."""

    path: Path
    fate: Fate
    note: str = ""
    inside: str = ""  # Its path in what is handed to the grader, if it is part of that.


@dataclass(frozen=True, slots=True, eq=False)
class Handin:
    """All that one student or group uploaded. The submission is the work that the grader finds in it.

    Two hand-ins are never equal, however alike, so one can be the key of a dict.
    """

    # A system's reader gives these.
    people: tuple[Person, ...]  # As the download names them.
    attempts: tuple[Attempt, ...] = ()  # The oldest first.
    extras: tuple[Path, ...] = ()  # Such as receipts.
    submitted: str = ""  # The time, as the download writes it.
    previous: float | None = None  # The score on Gradescope.
    concerns: tuple[Concern, ...] = ()

    # `assembly` adds these, from the attempt that counts.
    path: Path | None = None  # What gets graded. None if nothing was handed in.
    time: datetime | None = None
    late: bool | None = None
    files: tuple[FileFate, ...] = ()

    # `intake` adds these.
    code: str = ""  # Stands for the names in written.html and marks.csv.
    lacks_a_file: bool = False  # Whether a file of it could not be unpacked, for whatever reason.
    is_corrupt: bool = False  # Whether the reason was damage to the contents of a file that grading reads.


@dataclass(frozen=True, slots=True)
class Download:
    """A whole class's hand-ins."""

    source: str  # The system that it came from.
    root: Path
    handins: list[Handin]
    strays: list[FileFate]  # The files that are nobody's.
    notes: list[str]  # About the whole class.

    def name_of(self, file: FileFate) -> str:
        return file.path.relative_to(self.root).as_posix()
