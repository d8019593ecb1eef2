"""The kinds of edit, and which of them people commonly make."""

from __future__ import annotations

from enum import Enum, auto
from typing import Any, NamedTuple

LAST_RANK = 8  # Of an edit that is a good mutant, but that seldom mends what no earlier one does.


class EditKind(Enum):
    """What an edit does to the code."""

    # Slips that people make.
    MISTYPED_OPERATOR = auto()  # `-` for `+`, `<=` for `<`, `or` for `and`
    OFF_BY_ONE = auto()  # A number is one more or one less.
    FLIPPED_FLAG = auto()  # True for False
    NEGATED_TEST = auto()  # `if not` for `if`
    OPPOSITE_FUNCTION = auto()  # min for max, mean for sum
    SWAPPED_OPERANDS = auto()  # `b - a` for `a - b`
    SWAPPED_ARGUMENTS = auto()  # Two neighbours in a call
    LOST_SIGN = auto()  # `-`, `~` or `not`
    LOST_KEYWORD = auto()  # axis, keepdims
    LOST_STEP = auto()  # sqrt, `.T`, `.copy()`
    LOST_BOUND = auto()  # Of a slice
    LOST_UPDATE = auto()  # `=` for `+=`
    LOST_BREAK = auto()  # continue for break
    LOST_LOOP = auto()  # A loop runs no times.

    # Guesses at what was meant. Made in right code, most of them are nonsense.
    OPERATOR = auto()
    CONSTANT = auto()
    NAME = auto()
    ORDER = auto()
    BRACKETS = auto()
    INDEX = auto()
    ARGUMENT = auto()
    ADDITION = auto()
    REMOVAL = auto()
    STATEMENT = auto()
    INDENTATION = auto()


# `verify --mutants` makes these. A stored course lists, by their text, those that change nothing. So to make one more
# or one fewer of them anywhere can stop a stored course from verifying.
HUMAN_KINDS = frozenset(
    {
        EditKind.MISTYPED_OPERATOR,
        EditKind.OFF_BY_ONE,
        EditKind.FLIPPED_FLAG,
        EditKind.NEGATED_TEST,
        EditKind.OPPOSITE_FUNCTION,
        EditKind.SWAPPED_OPERANDS,
        EditKind.SWAPPED_ARGUMENTS,
        EditKind.LOST_SIGN,
        EditKind.LOST_KEYWORD,
        EditKind.LOST_STEP,
        EditKind.LOST_BOUND,
        EditKind.LOST_UPDATE,
        EditKind.LOST_BREAK,
        EditKind.LOST_LOOP,
    }
)


class Rewrite(NamedTuple):
    """Something that could stand in the place of a node or a block. A lower rank is likelier to mend it."""

    kind: EditKind
    rank: int
    new: Any
    label: str = ""  # The same for the same rewrite elsewhere. One without a label is made in only one place.
