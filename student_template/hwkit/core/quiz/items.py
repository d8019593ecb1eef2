"""An item: some code, a question about it, and choices of which one is right."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import StrEnum
from random import Random

LETTERS = "ABCD"
WRONG_CHOICES = len(LETTERS) - 1
COLUMNS = 104  # Characters of code that fit across a printed page.


class ItemKind(StrEnum):
    SHAPE = "shape"
    VALUE = "value"
    CONSEQUENCE = "consequence"
    SYMPTOM = "symptom"


@dataclass(frozen=True)
class Item:
    """One item, before its choices have an order. Names and code in its sentences stand between backticks."""

    question: str
    kind: ItemKind
    lines: list[str]  # Of code. Those of the answer itself are numbered.
    notes: list[str]  # Below the code: the changed line, and the call.
    text: str
    right: str
    wrong: list[str]
    explanation: str
    case: str  # The key of the public probe whose call the notes describe.

    @property
    def code(self) -> str:
        """All that tells of the code. The text and the choices alone must not lead to the key."""
        return "\n".join([*self.lines, *self.notes])

    def choices(self, key: str, rng: Random) -> list[str]:
        """The choices in a random order, but with the right one at the letter `key`."""
        choices = rng.sample(self.wrong, len(self.wrong))
        choices.insert(LETTERS.index(key), self.right)
        return choices


def rows_of(lines: list[str]) -> int:
    """How many rows of print these lines of code take. The rest of a line that is too long is indented."""
    return sum(1 + math.ceil(max(0, len(line) - COLUMNS) / (COLUMNS - 24)) for line in lines)
