"""What a download holds."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from autograder.classes.concerns import Concern
from autograder.classes.downloads.drafts import Drafts
from autograder.classes.identity.person import Person


class System(StrEnum):
    """Where a download comes from. The values are those of `--from`."""

    GRADESCOPE = "gradescope"
    MOODLE = "moodle"
    BLACKBOARD = "blackboard"
    BRIGHTSPACE = "brightspace"
    CANVAS = "canvas"
    FOLDER = "folder"

    @property
    def called(self) -> str:
        """How a message calls it."""
        return "a folder" if self is System.FOLDER else self.capitalize()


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


@dataclass(frozen=True, slots=True)
class OverLimit:
    """What Gradescope kept when it refused an upload for being over the limit on submissions."""

    kept: float | None  # The score of the last upload that was graded. None if the export does not show it.
    graded_at: datetime | None = None  # When that upload was made, if the export tells.


@dataclass(frozen=True, slots=True, eq=False)
class Handin:
    """All that one student or group uploaded. The submission is the work that the grader finds in it.

    Two hand-ins are never equal, however alike, so one can be the key of a dict.
    """

    # A system's reader gives these.
    people: tuple[Person, ...]  # As the download names them.
    attempts: tuple[Attempt, ...] = ()  # The oldest first.
    extras: tuple[Path, ...] = ()  # What they gave beside their files, such as text that was typed in.
    receipts: tuple[Path, ...] = ()  # What the system wrote about it.
    submitted: str = ""  # The time, as the download writes it.
    is_time_unread: bool = False  # Whether the system has a time for it that could not be read.
    previous: float | None = None  # The score on Gradescope.
    over_limit: OverLimit | None = None
    group: str = ""  # The name of the Moodle team that handed it in.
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

    @property
    def entries(self) -> tuple[str, ...]:
        """The system's own names for its files or folders in the download, the newest first."""
        names: list[str] = []
        for attempt in reversed(self.attempts):
            names += [piece.path.name for piece in attempt.pieces]
        return tuple(names)

    @property
    def unused_files(self) -> list[Path]:
        """Their own files that are no part of `path`, the newest first. They may still hold written answers."""
        return [file.path for file in self.files if not file.inside and file.path not in self.receipts]


@dataclass(frozen=True, slots=True)
class Download:
    """A whole class's hand-ins."""

    system: System
    root: Path
    handins: list[Handin]
    strays: list[FileFate]  # The files that are nobody's.
    notes: list[str]  # About the whole class.
    drafts: Drafts  # Whoever needs an upload's work asks here, so that it is read once.

    @property
    def source(self) -> str:
        """The system, as a message calls it."""
        return self.system.called

    def name_of(self, file: FileFate) -> str:
        return file.path.relative_to(self.root).as_posix()
