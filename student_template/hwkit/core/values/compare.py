"""The one comparison routine, used on the laptop and on the grader: structure, then shape, then values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwkit.core.values.plain import Opaque, is_numeric, leaves

RESULT = "the result"
PIECE = 2**19  # A larger array is compared in pieces, to save memory.


@dataclass(frozen=True)
class Tolerance:
    """An element may be off by `rtol * (|expected| + scale) + atol`.

    `scale` is the array's largest magnitude, capped at 1. It forgives rounding in elements that cancel
    to nearly zero, without letting an array of tiny values pass whatever it holds.
    """

    rtol: float = 1e-5
    atol: float = 1e-8
    exact_dtype: bool = False

    def excess(self, actual: NDArray[Any], expected: NDArray[Any]) -> NDArray[Any]:
        """Each element's error as a multiple of what is allowed. Integers and booleans must be equal."""
        if expected.dtype.kind != "f":
            return np.where(actual == expected, 0.0, np.inf)
        scale = min(1.0, float(np.abs(expected).max(initial=0.0, where=np.isfinite(expected))))
        if expected.size <= PIECE:
            return self._excess(actual, expected, scale)
        pieces = (np.array_split(array.ravel(), expected.size // PIECE) for array in (actual, expected))
        excesses = [self._excess(a, e, scale).clip(max=1e30).astype(np.float32) for a, e in zip(*pieces, strict=True)]
        return np.concatenate(excesses).reshape(expected.shape)

    def _excess(self, actual: NDArray[Any], expected: NDArray[Any], scale: float) -> NDArray[Any]:
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
        allowed = self.rtol * (np.where(np.isfinite(expected), np.abs(expected), 0.0) + scale) + self.atol
        with np.errstate(all="ignore"):
            ratio = np.abs(actual - expected) / allowed
        same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        return np.where(same, 0.0, np.where(np.isnan(ratio), np.inf, ratio))


class Mismatch(Enum):
    STRUCTURE = auto()  # Another kind of thing, or a sequence of another length.
    KEYS = auto()
    SHAPE = auto()
    DTYPE = auto()
    NUMBER_KIND = auto()  # Not integers, or not booleans.
    TEXT = auto()
    VALUES = auto()


@dataclass(frozen=True)
class Comparison:
    """The comparison of one output. `excess` is its largest error, as a multiple of what is allowed."""

    name: str
    actual: Any
    expected: Any
    mismatch: Mismatch | None = None
    excess: float = math.inf
    excesses: Any = None  # Of each element, where values are wrong.
    labels: Sequence[str] = ()  # Of the items that were expected, where the structure is wrong.
    output: str = ""  # Which of the question's named outputs it belongs to.
    is_list: bool = False  # Whether a list of numbers was expected, which is compared as an array.

    @property
    def wrong(self) -> bool:
        return self.mismatch is not None

    @property
    def malformed(self) -> bool:
        """Whether the values could not even be lined up."""
        return self.mismatch not in (None, Mismatch.TEXT, Mismatch.VALUES)


def compare(
    actual: Any, expected: Any, tolerance: Tolerance, names: Sequence[str] = (), name: str = RESULT
) -> list[Comparison]:
    """Compare two pieces of plain data. `names` labels the items of a tuple."""
    if is_numeric(expected) or _is_vector(expected):
        part = _compare_arrays(actual, np.asarray(expected), tolerance, name)
        return [replace(part, is_list=True) if isinstance(expected, list) else part]
    if isinstance(expected, dict):
        return _compare_dicts(actual, expected, tolerance, names, name)
    if isinstance(expected, list | tuple):
        labelled = isinstance(expected, tuple) and len(names) == len(expected)
        is_sequence = isinstance(actual, list | tuple) or (isinstance(actual, np.ndarray) and actual.ndim > 0)
        if not is_sequence or len(actual) != len(expected):
            return [Comparison(name, actual, expected, Mismatch.STRUCTURE, labels=names if labelled else ())]
        labels = names if labelled else [_inside(name, index) for index in range(len(expected))]
        return [
            replace(part, output=label) if labelled else part
            for label, mine, theirs in zip(labels, actual, expected, strict=True)
            for part in compare(mine, theirs, tolerance, (), label)
        ]
    if type(actual) is not type(expected) or isinstance(expected, Opaque):
        return [Comparison(name, actual, expected, Mismatch.STRUCTURE)]
    return [
        Comparison(name, actual, expected, None, 0.0)
        if actual == expected
        else Comparison(name, actual, expected, Mismatch.TEXT)
    ]


def matches(actual: Any, expected: Any, tolerance: Tolerance) -> bool:
    return not any(part.wrong for part in compare(actual, expected, tolerance))


def conform(actual: Any, expected: Any) -> Any:
    """Rebuild a well-formed `actual` in the containers of `expected`: a list for an array becomes one."""
    if is_numeric(expected):
        return np.asarray(actual)[()]
    if isinstance(expected, dict):
        return {key: conform(actual[key], item) for key, item in expected.items()}
    if _is_vector(expected):
        return np.asarray(actual).tolist()
    if isinstance(expected, list | tuple):
        return type(expected)(map(conform, actual, expected))
    return actual


def as_array(value: Any) -> NDArray[Any] | None:
    """`value` as one array of numbers, or None if it is anything else."""
    if not all(map(is_numeric, leaves(value))):
        return None
    try:
        array = np.asarray(value)
    except ValueError:  # Ragged.
        return None
    return array if array.dtype.kind in "biuf" else None


def same_form(actual: Any, expected: Any) -> bool:
    """Whether a right `actual` also comes in the containers and dtypes of `expected`."""
    if isinstance(expected, dict):
        return all(same_form(actual[key], item) for key, item in expected.items())
    if isinstance(expected, list | tuple):
        return type(actual) is type(expected) and all(map(same_form, actual, expected))
    return not is_numeric(expected) or (is_numeric(actual) and np.result_type(actual) == np.result_type(expected))


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(is_numeric(x) and np.ndim(x) == 0 for x in value)


def _inside(name: str, key: Any) -> str:
    if name == RESULT and isinstance(key, str) and (key == "result" or " " in key.strip()):
        return RESULT if key == "result" else key  # A probe's own words for a part of what it returns.
    return f"{'result' if name == RESULT else name}[{key!r}]"


def _compare_dicts(
    actual: Any, expected: dict[Any, Any], tolerance: Tolerance, names: Sequence[str], name: str
) -> list[Comparison]:
    if not isinstance(actual, dict):
        return [Comparison(name, actual, expected, Mismatch.STRUCTURE)]
    if actual.keys() != expected.keys():
        return [Comparison(name, actual, expected, Mismatch.KEYS)]
    return [
        replace(part, output=key) if key in names else part
        for key, item in expected.items()
        for part in compare(actual[key], item, tolerance, names, _inside(name, key))
    ]


def _compare_arrays(value: Any, expected: NDArray[Any], tolerance: Tolerance, name: str) -> Comparison:
    actual = as_array(value)
    if actual is None:
        return Comparison(name, value, expected, Mismatch.STRUCTURE)
    if mismatch := _form_mismatch(actual, expected, tolerance):
        return Comparison(name, actual, expected, mismatch)
    if (actual == expected).all():
        return Comparison(name, actual, expected, None, 0.0)
    excesses = tolerance.excess(actual, expected)
    worst = float(excesses.max(initial=0.0))
    return Comparison(name, actual, expected, Mismatch.VALUES if worst > 1 else None, worst, excesses)


def _form_mismatch(actual: NDArray[Any], expected: NDArray[Any], tolerance: Tolerance) -> Mismatch | None:
    if actual.shape != expected.shape:
        return Mismatch.SHAPE
    if not expected.size:
        return None
    if tolerance.exact_dtype and actual.dtype != expected.dtype:
        return Mismatch.DTYPE
    if any(expected.dtype.kind in kinds and actual.dtype.kind not in kinds for kinds in ("b", "iu")):
        return Mismatch.NUMBER_KIND
    return None
