"""The sort of value that an expression has in one run: a number, an array of some shape, a list, and so on.

The process that runs the answer notes them. The search then spends no run on an edit that cannot work.
"""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass
from enum import StrEnum
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np

NOTE = "__note__"  # The function through which noting code passes each value, with the number of its expression.


class Family(StrEnum):
    NUMBER = "number"  # Of Python's own.
    ARRAY = "array"
    SEQUENCE = "sequence"
    DICTIONARY = "dictionary"
    FUNCTION = "function"
    UNKNOWN = "unknown"


FAMILIES: dict[type, Family] = {
    list: Family.SEQUENCE,
    tuple: Family.SEQUENCE,
    dict: Family.DICTIONARY,
    FunctionType: Family.FUNCTION,
    BuiltinFunctionType: Family.FUNCTION,
    MethodType: Family.FUNCTION,
}


@dataclass(frozen=True)
class Sort:
    """What is known of a value. Only a number or an array has a shape, and only if it is always the same."""

    family: Family = Family.UNKNOWN
    shape: tuple[int, ...] | None = None
    is_float: bool = False  # Whether it is known to hold floating-point numbers.

    @property
    def is_numeric(self) -> bool:
        return self.family in (Family.NUMBER, Family.ARRAY)

    def shared_with(self, other: Sort) -> Sort:
        """What is true of both."""
        if self == other:
            return self
        if self.family is not other.family:
            return UNKNOWN
        shape = self.shape if self.shape == other.shape else None
        return Sort(self.family, shape, self.is_float and other.is_float)


UNKNOWN = Sort()
INTEGER = Sort(Family.NUMBER, ())


def sort_of(value: Any) -> Sort:
    """It runs none of the student's code."""
    kind = type(value)
    if kind in (bool, int, float):
        return Sort(Family.NUMBER, (), is_float=kind is float)
    if kind in FAMILIES:
        return Sort(FAMILIES[kind])
    if kind is np.ndarray or issubclass(kind, np.number):
        return Sort(Family.ARRAY, value.shape, is_float=value.dtype.kind == "f")
    torch = sys.modules.get("torch")
    if torch and kind in (torch.Tensor, torch.nn.Parameter):
        return Sort(Family.ARRAY, tuple(value.shape), is_float=value.dtype.is_floating_point)
    return UNKNOWN


class Notes:
    """Gathers the sorts of one run, by the number of each expression."""

    def __init__(self) -> None:
        self._sorts: dict[int, Sort] = {}

    def note(self, number: int, value: Any) -> Any:
        sort = sort_of(value)
        self._sorts[number] = sort.shared_with(self._sorts.get(number, sort))
        return value

    def written(self) -> str:
        rows = [(number, sort.family, sort.shape, sort.is_float) for number, sort in self._sorts.items()]
        return json.dumps(rows) if rows else ""


def read(written: str) -> dict[int, Sort] | None:
    """The sorts that a worker has sent, or None if they make no sense."""
    sorts = {}
    try:
        for number, family, shape, is_float in json.loads(written):
            sizes = None if shape is None else tuple(map(int, shape))
            sorts[int(number)] = Sort(Family(family), sizes, bool(is_float))
    except (ValueError, TypeError, OverflowError, RecursionError):
        return None
    return sorts
