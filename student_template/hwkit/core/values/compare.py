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
GRADIENT_OF = "gradient of "  # A suite declares a gradient by giving it such a key in the dict that a probe returns.
PIECE = 2**19  # A larger array is compared in pieces, to save memory.


@dataclass(frozen=True)
class Tolerance:
    """How far an element may be off: by `rtol * (|expected| + scale) + atol`.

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
        largest = np.abs(expected).max(initial=0.0, where=np.isfinite(expected))
        scale = min(1.0, float(largest))
        if expected.size <= PIECE:
            return self._excess(actual, expected, scale)
        count = expected.size // PIECE
        actual_pieces = np.array_split(actual.ravel(), count)
        expected_pieces = np.array_split(expected.ravel(), count)
        excesses = []
        for actual_piece, expected_piece in zip(actual_pieces, expected_pieces, strict=True):
            excess = self._excess(actual_piece, expected_piece, scale)
            excesses.append(excess.clip(max=1e30).astype(np.float32))
        return np.concatenate(excesses).reshape(expected.shape)

    def _excess(self, actual: NDArray[Any], expected: NDArray[Any], scale: float) -> NDArray[Any]:
        actual = actual.astype(np.float64)
        expected = expected.astype(np.float64)
        magnitude = np.where(np.isfinite(expected), np.abs(expected), 0.0)
        allowed = self.rtol * (magnitude + scale) + self.atol
        with np.errstate(all="ignore"):
            ratio = np.abs(actual - expected) / allowed
        ratio = np.where(np.isnan(ratio), np.inf, ratio)
        both_nan = np.isnan(actual) & np.isnan(expected)
        return np.where((actual == expected) | both_nan, 0.0, ratio)


class Mismatch(Enum):
    """The way in which an output differs from what was expected."""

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
    is_gradient: bool = False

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
        if isinstance(expected, list):
            part = replace(part, is_list=True)
        return [part]
    if isinstance(expected, dict):
        return _compare_dicts(actual, expected, tolerance, names, name)
    if isinstance(expected, list | tuple):
        return _compare_sequences(actual, expected, tolerance, names, name)
    if type(actual) is not type(expected) or isinstance(expected, Opaque):
        return [Comparison(name, actual, expected, Mismatch.STRUCTURE)]
    if actual == expected:
        return [Comparison(name, actual, expected, excess=0.0)]
    return [Comparison(name, actual, expected, Mismatch.TEXT)]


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
    if not is_numeric(value) and not all(map(is_numeric, leaves(value))):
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
    if is_numeric(expected):
        return is_numeric(actual) and np.result_type(actual) == np.result_type(expected)
    return True


def _is_vector(value: Any) -> bool:
    """Whether it is a list of numbers."""
    if not isinstance(value, list) or not value:
        return False
    return all(is_numeric(item) and np.ndim(item) == 0 for item in value)


def _inside(name: str, key: Any) -> str:
    """What a message calls the item `key` of the output `name`."""
    if name != RESULT:
        return f"{name}[{key!r}]"
    if key == "result":
        return RESULT
    if isinstance(key, str) and " " in key.strip():
        return key  # A probe's own words for a part of what it returns.
    return f"result[{key!r}]"


def _compare_sequences(
    actual: Any, expected: Sequence[Any], tolerance: Tolerance, names: Sequence[str], name: str
) -> list[Comparison]:
    is_named = isinstance(expected, tuple) and len(names) == len(expected)
    is_sequence = isinstance(actual, list | tuple) or (isinstance(actual, np.ndarray) and actual.ndim > 0)
    if not is_sequence or len(actual) != len(expected):
        return [Comparison(name, actual, expected, Mismatch.STRUCTURE, labels=names if is_named else ())]
    parts = []
    for index, item in enumerate(expected):
        label = names[index] if is_named else _inside(name, index)
        found = compare(actual[index], item, tolerance, name=label)
        if is_named:
            found = [replace(part, output=label) for part in found]
        parts += found
    return parts


def _compare_dicts(
    actual: Any, expected: dict[Any, Any], tolerance: Tolerance, names: Sequence[str], name: str
) -> list[Comparison]:
    if not isinstance(actual, dict):
        return [Comparison(name, actual, expected, Mismatch.STRUCTURE)]
    if actual.keys() != expected.keys():
        return [Comparison(name, actual, expected, Mismatch.KEYS)]
    parts = []
    for key, item in expected.items():
        found = compare(actual[key], item, tolerance, names, _inside(name, key))
        if key in names:
            found = [replace(part, output=key) for part in found]
        if name == RESULT and isinstance(key, str) and key.startswith(GRADIENT_OF):
            found = [replace(part, is_gradient=True) for part in found]
        parts += found
    return parts


def _compare_arrays(value: Any, expected: NDArray[Any], tolerance: Tolerance, name: str) -> Comparison:
    actual = as_array(value)
    if actual is None:
        return Comparison(name, value, expected, Mismatch.STRUCTURE)
    if mismatch := _form_mismatch(actual, expected, tolerance):
        return Comparison(name, actual, expected, mismatch)
    if (actual == expected).all():
        return Comparison(name, actual, expected, excess=0.0)
    excesses = tolerance.excess(actual, expected)
    worst = float(excesses.max(initial=0.0))
    mismatch = Mismatch.VALUES if worst > 1 else None
    return Comparison(name, actual, expected, mismatch, excess=worst, excesses=excesses)


def _form_mismatch(actual: NDArray[Any], expected: NDArray[Any], tolerance: Tolerance) -> Mismatch | None:
    if actual.shape != expected.shape:
        return Mismatch.SHAPE
    if not expected.size:
        return None
    if tolerance.exact_dtype and actual.dtype != expected.dtype:
        return Mismatch.DTYPE
    if expected.dtype.kind == "b" and actual.dtype.kind != "b":
        return Mismatch.NUMBER_KIND
    if expected.dtype.kind in "iu" and actual.dtype.kind not in "iu":
        return Mismatch.NUMBER_KIND
    return None
