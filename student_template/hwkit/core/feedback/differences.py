"""Words for how a result differs from the expected one. Without `values` they quote nothing that may be secret."""

from __future__ import annotations

import math
import reprlib
from typing import Any

import numpy as np

from hwkit.core.values.compare import RESULT, Comparison, Mismatch
from hwkit.core.values.plain import Opaque, is_numeric

SHOWN_WHOLE = 16  # Arrays up to this size are printed in full.
MAX_PARTS = 4


def differences(parts: list[Comparison], values: bool) -> list[str]:
    wrong = [part for part in parts if part.wrong]
    wrong = list({part.name: part for part in reversed(wrong)}.values())[::-1]  # A probe may make several calls.
    lines = [difference(part, values) for part in wrong[:MAX_PARTS]]
    if len(wrong) > MAX_PARTS:
        lines.append(f"{len(wrong) - MAX_PARTS} more outputs are wrong.")
    right = [name for name in dict.fromkeys(part.name for part in parts) if all(name != p.name for p in wrong)]
    if wrong and 0 < len(right) <= MAX_PARTS:
        lines.append(f"{listing(right)} {'is' if len(right) == 1 else 'are'} right.")
    return lines


def difference(part: Comparison, values: bool) -> str:
    name, actual, expected = part.name, part.actual, part.expected
    match part.mismatch:
        case Mismatch.STRUCTURE:
            wanted = (
                f"({', '.join(part.labels)})"
                if part.labels
                else _kind(expected.tolist() if part.is_list else expected, True)
            )
            advice = " Is a return statement missing?" if actual is None and name == RESULT else ""
            return f"{name} is {_kind(actual, values)}; expected {wanted}.{advice}"
        case Mismatch.KEYS:
            missing = reprlib.repr([key for key in expected if key not in actual])
            extra = reprlib.repr([key for key in actual if key not in expected])
            return f"{name} has the wrong keys." + (f" Missing: {missing}. Not expected: {extra}." if values else "")
        case Mismatch.SHAPE if part.is_list and actual.ndim == 1:
            whole = _whole(actual, expected) if values else ""
            return f"{name} has {len(actual)} item{'s' * (len(actual) != 1)}; expected {len(expected)}.{whole}"
        case Mismatch.SHAPE:
            # The sizes of an empty array cost nothing to choose, so they could smuggle out a hidden input.
            ordinary = (actual.ndim <= 8 and max(actual.shape, default=0) < 10_000) or actual.size > 0
            wanted = expected.shape if expected.ndim else "a single number, shape ()"
            whole = _whole(actual, expected) if values and expected.dtype.kind != "f" else ""
            return f"{name} has shape {actual.shape if ordinary else '(empty)'}; expected {wanted}.{whole}"
        case Mismatch.DTYPE:
            return f"{name} has dtype {actual.dtype}; expected {expected.dtype}."
        case Mismatch.NUMBER_KIND:
            return f"{name} has dtype {actual.dtype}; expected {'booleans' if expected.dtype == bool else 'integers'}."
        case Mismatch.TEXT if values:
            return f"{name} is {actual[:300]!r}; expected {expected[:300]!r}."
        case Mismatch.TEXT:
            return f"{name} is not the expected text."
    return _values(part) if values else _no_values(part)


def show(value: Any) -> str:
    """A small array or a number, on one line."""
    array = np.asarray(value)
    if array.ndim:
        return "[" + ", ".join(map(show, array)) + "]"
    return f"{array.item():z.7g}" if array.dtype.kind == "f" else str(array.item())


def listing(names: list[str], last: str = "and") -> str:
    return f" {last} ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def _no_values(part: Comparison) -> str:
    if not part.expected.ndim:
        return f"{part.name} has the wrong value."
    return f"{part.name} has the right shape, {part.expected.shape}, but wrong values."


def _values(part: Comparison) -> str:
    actual, expected, excess = part.actual, part.expected, part.excesses
    if not expected.ndim:
        return f"{part.name} is {show(actual)}; expected {show(expected)}."
    index = tuple(int(i) for i in np.unravel_index(excess.argmax(), excess.shape))
    return (
        f"{part.name} is wrong in {int((excess > 1).sum())} of {excess.size} elements. The worst is at "
        f"{list(index)}: {show(actual[index])}; expected {show(expected[index])}.{_whole(actual, expected)}"
    )


def _kind(value: Any, quoting: bool) -> str:
    if isinstance(value, Opaque):
        return value.description if quoting else "too large, or not made of numbers"
    if isinstance(value, list | tuple | dict):
        return f"a {type(value).__name__} of {len(value)} item{'' if len(value) == 1 else 's'}"
    if is_numeric(value):
        return f"an array of shape {np.shape(value)}" if np.ndim(value) else "a single number"
    return "None" if value is None else "bytes" if isinstance(value, bytes) else "a string"


def _whole(actual: Any, expected: Any) -> str:
    if not all(math.prod(size or 1 for size in array.shape) <= SHOWN_WHOLE for array in (actual, expected)):
        return ""
    return f"\n  yours:    {show(actual)}\n  expected: {show(expected)}"
