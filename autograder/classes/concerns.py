"""Reasons for a person to look at a grade."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class Topic(StrEnum):
    """The kinds of concern. The report shows them in this order."""

    QUESTION = "failed by most"
    ERROR = "grader error"
    MATCH = "doubtful match"
    GRADEBOOK = "gradebook not filled"
    BY_HAND = "entered by hand"
    LIMIT = "over the limit"
    LATE = "late"
    ADJUSTED = "adjusted"
    PUBLIC_ONLY = "public tests only"
    REFUSED = "refused"
    ZERO = "zero"
    FILES = "ignored file"
    DOUBT = "other doubt"
    TIME = "timed out"
    BANNED = "banned call"


@dataclass(frozen=True, slots=True)
class Concern:
    """One reason to look. `reason` is for a person to read, and decides nothing."""

    topic: Topic
    reason: str


def some_of(items: Sequence[str], most: int, separator: str = ", ") -> str:
    """A list for a message, which counts what it has no room for."""
    text = separator.join(items[:most])
    if len(items) > most:
        text += f" and {len(items) - most} more"
    return text
