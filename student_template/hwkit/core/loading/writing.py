"""What a student wrote for the written questions, as the marker gets it."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field

MAX_CHARACTERS = 20_000  # Of one answer as it is shown. The rest is behind a link.


@dataclass(frozen=True)
class Writing:
    """A student's own text, in Markdown, with the pictures that it shows."""

    text: str
    pictures: dict[str, bytes] = field(default_factory=dict)  # By their address in the text.
    files: tuple[str, ...] = ()  # Where it stands. A file's name may give the student's away.
    is_earlier: bool = False  # Whether it is from an attempt before the one that counts.

    @property
    def digest(self) -> str:
        """Changes with the words and the pictures, and not with spacing or the file's name."""
        return _digest(self.text.split())  # A picture's address is made from its content.


@dataclass(frozen=True)
class Attachment:
    """A file that may hold answers, and that the marker must open to see them."""

    name: str  # Its path in the upload.
    data: bytes | None  # None if it could not be had.
    problem: str = ""  # Why it could not be read, as a sentence. A PDF or a photograph has none.

    @property
    def digest(self) -> str:
        if self.data is None:
            return _digest([self.name])
        return hashlib.sha256(self.data).hexdigest()[:16]


@dataclass(frozen=True)
class WrittenWork:
    """All the written work of one upload."""

    answers: dict[str, Writing] = field(default_factory=dict)  # By the question's label. None is empty.
    unplaced: Writing | None = None  # What belongs to no question that can be told.
    attachments: tuple[Attachment, ...] = ()

    def awaits_mark(self, label: str) -> bool:
        """Whether there is anything that may answer this question. Only if not is it "no answer found"."""
        return label in self.answers or self.unplaced is not None or bool(self.attachments)

    def digest(self, label: str) -> str:
        """Stands for what a mark on this question is given for. It is empty if there is nothing.

        That is the question's own answer or, where it has none, the unplaced text and the attachments.
        """
        if label in self.answers:
            return self.answers[label].digest
        parts = sorted(attachment.digest for attachment in self.attachments)
        if self.unplaced:
            parts.append(self.unplaced.digest)
        return _digest(parts) if parts else ""


def _digest(parts: list[str]) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
