"""The one comparison routine, used on the laptop and on the grader: structure, then shape, then values."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwkit.plain import Opaque, is_numeric, leaves

RESULT = "the result"
SHOWN_WHOLE = 16  # Arrays up to this size are printed in full.


@dataclass(frozen=True)
class Tolerance:
    """An element may be off by `rtol * (|expected| + scale) + atol`.

    `scale` is the array's largest magnitude, capped at 1. It forgives rounding in elements that cancel
    to nearly zero, without letting an array of tiny values pass whatever it holds.
    """

    rtol: float = 1e-5
    atol: float = 1e-8
    exact_dtype: bool = False

    def excess(self, actual: NDArray[Any], expected: NDArray[Any]) -> NDArray[np.float64]:
        """Each element's error as a multiple of what is allowed. Integers and booleans must be equal."""
        if expected.dtype.kind != "f":
            return np.where(actual == expected, 0.0, np.inf)
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
        size = np.where(np.isfinite(expected), np.abs(expected), 0.0)
        allowed = self.rtol * (size + min(1.0, size.max(initial=0.0))) + self.atol
        with np.errstate(all="ignore"):
            ratio = np.abs(actual - expected) / allowed
        same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        return np.where(same, 0.0, np.where(np.isnan(ratio), np.inf, ratio))


@dataclass(frozen=True)
class Part:
    """The verdict on one output.

    `detail` may quote values and the student's own text. `summary` holds neither, so it may describe a
    hidden test. `malformed` means that the values could not even be lined up.
    """

    name: str
    excess: float
    actual: Any
    expected: Any
    summary: str = ""
    detail: str = ""
    malformed: bool = False

    @property
    def wrong(self) -> bool:
        return self.excess > 1


def compare(
    actual: Any, expected: Any, tolerance: Tolerance, names: Sequence[str] = (), name: str = RESULT
) -> list[Part]:
    """Compare two pieces of plain data. `names` labels the items of a tuple."""
    if is_numeric(expected) or _is_vector(expected):
        return [_compare_arrays(actual, np.asarray(expected), tolerance, name)]
    if isinstance(expected, dict):
        return _compare_dicts(actual, expected, tolerance, names, name)
    if isinstance(expected, list | tuple):
        labelled = isinstance(expected, tuple) and len(names) == len(expected)
        is_sequence = isinstance(actual, list | tuple) or (isinstance(actual, np.ndarray) and actual.ndim > 0)
        if not is_sequence or len(actual) != len(expected):
            return [_misfit(name, actual, expected, f"({', '.join(names)})" if labelled else "")]
        labels = names if labelled else [_inside(name, index) for index in range(len(expected))]
        return [
            part
            for label, mine, theirs in zip(labels, actual, expected, strict=True)
            for part in compare(mine, theirs, tolerance, (), label)
        ]
    if type(actual) is not type(expected) or isinstance(expected, Opaque):
        return [_misfit(name, actual, expected)]
    if actual == expected:
        return [Part(name, 0.0, actual, expected)]
    detail = f"{name} is {actual[:300]!r}; expected {expected[:300]!r}."
    return [Part(name, math.inf, actual, expected, f"{name} is not the expected text.", detail)]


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


def show(value: Any) -> str:
    """A small array or a number, on one line."""
    array = np.asarray(value)
    if array.ndim:
        return "[" + ", ".join(map(show, array)) + "]"
    return f"{array.item():.7g}" if array.dtype.kind == "f" else str(array.item())


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(is_numeric(x) and np.ndim(x) == 0 for x in value)


def _inside(name: str, key: Any) -> str:
    return f"{'result' if name == RESULT else name}[{key!r}]"


def _kind(value: Any, quoting: bool) -> str:
    if isinstance(value, Opaque):
        return value.description if quoting else "too large, or not made of numbers"
    if isinstance(value, list | tuple | dict):
        return f"a {type(value).__name__} of {len(value)} item{'' if len(value) == 1 else 's'}"
    if is_numeric(value):
        return f"an array of shape {np.shape(value)}" if np.ndim(value) else "a single number"
    return "None" if value is None else "a string"


def _misfit(name: str, actual: Any, expected: Any, wanted: str = "") -> Part:
    ending = f"; expected {wanted or _kind(expected, True)}."
    if actual is None and name == RESULT:
        ending += " Is a return statement missing?"
    summary, detail = (f"{name} is {_kind(actual, quoting)}{ending}" for quoting in (False, True))
    return Part(name, math.inf, actual, expected, summary, detail, malformed=True)


def _compare_dicts(
    actual: Any, expected: dict[Any, Any], tolerance: Tolerance, names: Sequence[str], name: str
) -> list[Part]:
    if not isinstance(actual, dict):
        return [_misfit(name, actual, expected)]
    if actual.keys() != expected.keys():
        missing = reprlib.repr([key for key in expected if key not in actual])
        extra = reprlib.repr([key for key in actual if key not in expected])
        summary = f"{name} has the wrong keys."
        detail = f"{summary} Missing: {missing}. Not expected: {extra}."
        return [Part(name, math.inf, actual, expected, summary, detail, malformed=True)]
    return [
        part
        for key, item in expected.items()
        for part in compare(actual[key], item, tolerance, names, _inside(name, key))
    ]


def _compare_arrays(value: Any, expected: NDArray[Any], tolerance: Tolerance, name: str) -> Part:
    actual = as_array(value)
    if actual is None:
        return _misfit(name, value, expected)
    problem = _form_problem(actual, expected, tolerance)
    if problem:
        summary = detail = f"{name} {problem}."
        if actual.shape != expected.shape and expected.dtype.kind != "f":
            detail += _whole(actual, expected)
        return Part(name, math.inf, actual, expected, summary, detail, malformed=True)
    if (actual == expected).all():
        return Part(name, 0.0, actual, expected)
    excess = tolerance.excess(actual, expected)
    worst = float(excess.max(initial=0.0))
    if worst <= 1:
        return Part(name, worst, actual, expected)
    if not expected.ndim:
        detail = f"{name} is {show(actual)}; expected {show(expected)}."
        return Part(name, worst, actual, expected, f"{name} has the wrong value.", detail)
    index = tuple(int(i) for i in np.unravel_index(excess.argmax(), excess.shape))
    detail = (
        f"{name} is wrong in {int((excess > 1).sum())} of {excess.size} elements. The worst is at "
        f"{list(index)}: {show(actual[index])}; expected {show(expected[index])}.{_whole(actual, expected)}"
    )
    summary = f"{name} has the right shape, {expected.shape}, but wrong values."
    return Part(name, worst, actual, expected, summary, detail)


def _form_problem(actual: NDArray[Any], expected: NDArray[Any], tolerance: Tolerance) -> str:
    if actual.shape != expected.shape:
        # The sizes of an empty array cost nothing to choose, so they could smuggle out a hidden input.
        ordinary = (actual.ndim <= 8 and max(actual.shape, default=0) < 10_000) or actual.size > 0
        wanted = expected.shape if expected.ndim else "a single number, shape ()"
        return f"has shape {actual.shape if ordinary else '(empty)'}; expected {wanted}"
    if not expected.size:
        return ""
    if tolerance.exact_dtype and actual.dtype != expected.dtype:
        return f"has dtype {actual.dtype}; expected {expected.dtype}"
    if expected.dtype.kind == "b" and actual.dtype.kind != "b":
        return f"has dtype {actual.dtype}; expected booleans"
    if expected.dtype.kind in "iu" and actual.dtype.kind not in "iu":
        return f"has dtype {actual.dtype}; expected integers"
    return ""


def _whole(actual: NDArray[Any], expected: NDArray[Any]) -> str:
    if not all(math.prod(size or 1 for size in array.shape) <= SHOWN_WHOLE for array in (actual, expected)):
        return ""
    return f"\n  yours:    {show(actual)}\n  expected: {show(expected)}"
