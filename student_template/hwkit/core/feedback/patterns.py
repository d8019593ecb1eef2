"""Recognises general ways of being wrong: transposed, scaled, negated, shifted, wrong at the border."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwkit.core.running.trial import Evidence
from hwkit.core.values.compare import PIECE, Comparison, Tolerance, matches

ENOUGH = 3  # Fewer distinct values than this could fit a pattern by chance.


@dataclass(frozen=True)
class Pattern:
    """A `weak` pattern needs every failure, and two at least."""

    sentence: str
    factor: float | None = None
    weak: bool = False


def recognise(failures: list[Evidence]) -> Pattern | None:
    """The pattern that all these failures show. One too small to show any pattern does not speak against it."""
    found = [(None if evidence.outcome.fault else _of_outputs(evidence), evidence) for evidence in failures]
    patterns = [pattern for pattern, _ in found if pattern]
    silent = [evidence for pattern, evidence in found if not pattern]
    if len({pattern.sentence for pattern in patterns}) != 1 or len(silent) >= len(patterns):
        return None
    if any(e.outcome.fault or any(p.wrong and _distinct(p.expected) >= ENOUGH for p in e.parts) for e in silent):
        return None
    factors = [pattern.factor for pattern in patterns if pattern.factor is not None]
    steady = bool(factors) and np.allclose(factors, factors[0], rtol=1e-4)
    if all(pattern.weak for pattern in patterns) and (silent or len(patterns) < 2 or (factors and not steady)):
        return None
    return Pattern(patterns[0].sentence, factors[0] if steady else None)


def _distinct(value: Any) -> int:
    return np.unique(value).size if isinstance(value, np.ndarray) else ENOUGH


def _of_outputs(evidence: Evidence) -> Pattern | None:
    actual, expected, tolerance = evidence.outcome.value, evidence.expected.value, evidence.probe.tolerance
    if isinstance(expected, tuple) and isinstance(actual, tuple | list) and len(actual) == len(expected) <= 5:
        if any(matches(order, expected, tolerance) for order in itertools.permutations(actual)):
            return Pattern("the outputs are right but returned in the wrong order.")
    first, *others = (_of_array(part, tolerance) for part in evidence.parts if part.wrong)
    return first if first and all(other and other.sentence == first.sentence for other in others) else None


def _of_array(part: Comparison, tolerance: Tolerance) -> Pattern | None:
    if not isinstance(part.actual, np.ndarray) or not isinstance(part.expected, np.ndarray):
        return None
    if not 0 < part.actual.size <= PIECE or not 0 < part.expected.size <= PIECE:
        return None
    actual, expected = part.actual.astype(np.float64), part.expected.astype(np.float64)
    weak = _distinct(expected) < ENOUGH

    def close(first: NDArray[Any], second: NDArray[Any]) -> bool:
        return first.shape == second.shape and bool((tolerance.excess(first, second) <= 1).all())

    if np.isnan(actual).any() or (np.isinf(actual).any() and np.isfinite(expected).all()):
        return Pattern("the result holds NaN or infinity. Look for an overflow, 0 / 0 or the log of 0.")
    if actual.shape != expected.shape and close(actual.squeeze(), expected.squeeze()):
        return Pattern("the values are right, but an axis of size 1 is extra or missing.")
    if part.malformed and actual.shape == expected.shape:
        return None  # Only the dtype is wrong.
    for axes in itertools.combinations(range(actual.ndim), 2):
        if close(actual.swapaxes(*axes), expected):
            return Pattern("the result is transposed: two of its axes are swapped.", weak=weak)
    if actual.shape != expected.shape or not np.isfinite(expected).all():
        return None
    with np.errstate(all="ignore"):
        if close(-actual, expected):
            return Pattern("the sign is wrong.", weak=weak and part.expected.dtype.kind != "f")
        factor = float((actual * expected).sum() / (expected * expected).sum())
        # Any small error looks like a factor near 1.
        if 1e-9 < abs(factor) < np.inf and abs(factor - 1) > 0.01 and close(actual / factor, expected):
            return Pattern("the result is off by a constant factor.", factor, weak)
    if part.expected.dtype.kind != "b" and (close(actual - 1, expected) or close(actual + 1, expected)):
        return Pattern("every value is off by one.", weak=weak)
    for axis in range(actual.ndim):
        mine, theirs = np.moveaxis(actual, axis, 0), np.moveaxis(expected, axis, 0)
        if len(mine) >= ENOUGH and _distinct(theirs[1:-1]) > 1:
            if close(mine[1:], theirs[:-1]) or close(mine[:-1], theirs[1:]):
                by_chance = _distinct(theirs[1:-1]) < ENOUGH or part.expected.dtype.kind != "f"
                return Pattern("the values are shifted by one position.", weak=by_chance)
    if actual.ndim >= 2 and min(actual.shape[-2:]) >= ENOUGH:
        wrong: Any = (tolerance.excess(actual, expected) > 1).reshape(-1, *actual.shape[-2:]).any(axis=0)
        edges = [wrong[0, 1:-1], wrong[-1, 1:-1], wrong[1:-1, 0], wrong[1:-1, -1]]
        inside_is_right = not wrong[1:-1, 1:-1].any() and _distinct(expected[..., 1:-1, 1:-1]) >= ENOUGH
        if inside_is_right and sum(edge.all() for edge in edges) >= 2:  # One side may be a test's special row.
            return Pattern("only the border is wrong: the first or last rows and columns.")
    return None
