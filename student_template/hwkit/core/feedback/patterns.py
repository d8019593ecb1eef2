"""Recognises general ways of being wrong: transposed, scaled, negated, shifted, wrong at the border."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwkit.core.model.result import Result
from hwkit.core.values.compare import PIECE, Comparison, Tolerance, matches

ENOUGH = 3  # Fewer distinct values than this could fit a pattern by chance.
MAX_REORDERED = 5  # Outputs, of which every order is tried.
REORDERED = "the outputs are right but returned in the wrong order."
CONSTANT_FACTOR = "the values are off by a constant factor."
MULTIPLE = "the values are in the right proportions, but their scale is off, and not always by the same amount."
Array = NDArray[Any]


@dataclass(frozen=True)
class Pattern:
    """A general way of being wrong. A `weak` one counts only if every failure shows it, and two at least."""

    sentence: str
    factor: float | None = None
    weak: bool = False
    is_a_multiple: bool = False  # Whether the wrong outputs are multiples of the expected ones.
    shown_by: list[Result] = field(default_factory=list)


def recognise(failures: list[Result]) -> Pattern | None:
    """The pattern that all these checks show. One too small to show any pattern does not speak against it."""
    patterns = []
    showing = []
    silent = []
    for failure in failures:
        pattern = _of_outputs(failure)
        if pattern:
            patterns.append(pattern)
            showing.append(failure)
        else:
            silent.append(failure)
    sentences = {pattern.sentence for pattern in patterns}
    if len(sentences) != 1 or len(silent) >= len(patterns) or any(map(_could_show_one, silent)):
        return None
    is_weak = all(pattern.weak for pattern in patterns)
    if is_weak and (silent or len(patterns) < 2):
        return None

    found = replace(patterns[0], shown_by=showing)
    if found.is_a_multiple and (silent or not _is_one_factor([pattern.factor for pattern in patterns])):
        if any(pattern.weak for pattern in patterns):
            return None  # Any number is a multiple of any other.
        found = replace(found, sentence=MULTIPLE, factor=None)
    if found.sentence != REORDERED and any(map(_has_a_right_output, showing)):
        found = replace(found, sentence=f"in each part that is wrong, {found.sentence}")
    return found


def _is_one_factor(factors: list[float | None]) -> bool:
    known = [factor for factor in factors if factor is not None]
    return len(known) == len(factors) and bool(np.allclose(known, known[0], rtol=1e-4, atol=0))


def _has_a_right_output(failure: Result) -> bool:
    return not all(part.wrong for part in failure.parts)


def _could_show_one(failure: Result) -> bool:
    if failure.fault:
        return True
    return any(part.wrong and _distinct(part.expected) >= ENOUGH for part in failure.parts)


def _distinct(value: Any) -> int:
    return np.unique(value).size if isinstance(value, np.ndarray) else ENOUGH


def _of_outputs(failure: Result) -> Pattern | None:
    """The pattern that every wrong output of one check shows."""
    if failure.fault or not failure.probe or not failure.expected:
        return None
    tolerance = failure.probe.tolerance
    if _is_reordered(failure.outcome.value, failure.expected.value, tolerance):
        return Pattern(REORDERED)
    patterns = []
    for part in failure.parts:
        if part.wrong:
            pattern = _of_array(part, tolerance)
            if pattern is None:
                return None
            patterns.append(pattern)
    if len({pattern.sentence for pattern in patterns}) != 1:
        return None
    if not _is_one_factor([pattern.factor for pattern in patterns]):
        return replace(patterns[0], factor=None, weak=any(pattern.weak for pattern in patterns))
    return patterns[0]


def _is_reordered(actual: Any, expected: Any, tolerance: Tolerance) -> bool:
    if not isinstance(expected, tuple) or not isinstance(actual, tuple | list):
        return False
    if len(actual) != len(expected) or len(expected) > MAX_REORDERED:
        return False
    return any(matches(order, expected, tolerance) for order in itertools.permutations(actual))


def _of_array(part: Comparison, tolerance: Tolerance) -> Pattern | None:
    for array in (part.actual, part.expected):
        if not isinstance(array, np.ndarray) or not 0 < array.size <= PIECE:
            return None
    actual = part.actual.astype(np.float64)
    expected = part.expected.astype(np.float64)
    is_finite = np.isfinite(expected).all()
    has_shape = actual.shape == expected.shape

    if not has_shape and _close(actual.squeeze(), expected.squeeze(), tolerance):
        return Pattern("the values are right, but an axis of size 1 is extra or missing.")
    if has_shape and part.malformed:
        return None  # Only the dtype is wrong.
    for axes in itertools.combinations(range(actual.ndim), 2):
        if _close(actual.swapaxes(*axes), expected, tolerance):
            return Pattern("the values are transposed: two axes are swapped.", weak=_distinct(expected) < ENOUGH)
    if not has_shape or not is_finite or not np.isfinite(actual).all():
        return None
    kind = part.expected.dtype.kind
    return (
        _of_arithmetic(actual, expected, kind, tolerance)
        or _of_shift(actual, expected, kind, tolerance)
        or _of_border(actual, expected, tolerance)
    )


def _of_arithmetic(actual: Array, expected: Array, kind: str, tolerance: Tolerance) -> Pattern | None:
    """A wrong sign, a constant factor, or one too much or too little. `kind` is that of the expected dtype."""
    weak = _distinct(expected) < ENOUGH
    with np.errstate(all="ignore"):
        if _close(-actual, expected, tolerance):
            return Pattern("the sign is wrong.", weak=weak and kind != "f")
        factor = float((actual * expected).sum() / (expected * expected).sum())
        is_factor = 1e-9 < abs(factor) < np.inf and abs(factor - 1) > 0.01  # Any small error looks like one near 1.
        if is_factor and _close(actual / factor, expected, tolerance):
            return Pattern(CONSTANT_FACTOR, factor=factor, weak=weak, is_a_multiple=True)
    if kind != "b" and (_close(actual - 1, expected, tolerance) or _close(actual + 1, expected, tolerance)):
        return Pattern("every value is off by one.", weak=weak)
    return None


def _of_shift(actual: Array, expected: Array, kind: str, tolerance: Tolerance) -> Pattern | None:
    for axis in range(actual.ndim):
        mine = np.moveaxis(actual, axis, 0)
        theirs = np.moveaxis(expected, axis, 0)
        distinct = _distinct(theirs[1:-1])
        if len(mine) < ENOUGH or distinct < 2:
            continue
        if _close(mine[1:], theirs[:-1], tolerance) or _close(mine[:-1], theirs[1:], tolerance):
            return Pattern("the values are shifted by one position.", weak=distinct < ENOUGH or kind != "f")
    return None


def _of_border(actual: Array, expected: Array, tolerance: Tolerance) -> Pattern | None:
    if actual.ndim < 2 or min(actual.shape[-2:]) < ENOUGH:
        return None
    is_wrong = tolerance.excess(actual, expected) > 1
    wrong: Any = is_wrong.reshape(-1, *actual.shape[-2:]).any(axis=0)  # Of the last two axes.
    if wrong[1:-1, 1:-1].any() or _distinct(expected[..., 1:-1, 1:-1]) < ENOUGH:
        return None
    edges = [wrong[0, 1:-1], wrong[-1, 1:-1], wrong[1:-1, 0], wrong[1:-1, -1]]
    if sum(edge.all() for edge in edges) < 2:  # One side may be a test's special row.
        return None
    return Pattern("only the border is wrong: the first or last rows and columns.")


def _close(first: Array, second: Array, tolerance: Tolerance) -> bool:
    return first.shape == second.shape and bool((tolerance.excess(first, second) <= 1).all())
