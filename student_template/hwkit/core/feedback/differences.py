"""Words for how a result differs from the expected one. Without `values` they quote nothing that may be secret."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Sized
from typing import Any

import numpy as np

from hwkit.core.feedback.wording import listing
from hwkit.core.values.compare import RESULT, Comparison, Mismatch
from hwkit.core.values.plain import Opaque, is_numeric

SHOWN_WHOLE = 16  # Arrays up to this size are printed in full.
MAX_PARTS = 4


def differences(parts: list[Comparison], values: bool) -> list[str]:
    """A line for each wrong output, and one that names or counts the right ones."""
    wrong: dict[str, Comparison] = {}
    for part in parts:
        if part.wrong:
            wrong.setdefault(part.name, part)  # A probe may make several calls.
    lines = [difference(part, values) for part in list(wrong.values())[:MAX_PARTS]]
    if len(wrong) > MAX_PARTS:
        more = len(wrong) - MAX_PARTS
        lines.append("1 more output is wrong." if more == 1 else f"{more} more outputs are wrong.")
    if all(part.mismatch in (Mismatch.DTYPE, Mismatch.NUMBER_KIND) for part in wrong.values()):
        return lines  # A test may show one output's dtype and its values as two parts.
    names = dict.fromkeys(part.name for part in parts if not _is_zero_gradient(part))
    right = [name for name in names if name not in wrong]
    if 0 < len(right) <= MAX_PARTS:
        verb = "is" if len(right) == 1 else "are"
        lines.append(f"{listing(right)} {verb} right in this case.")
    elif right:
        lines.append(f"{len(right)} other parts are right in this case.")
    return lines


def _is_zero_gradient(part: Comparison) -> bool:
    """A gradient that could not be taken counts as zero, so a zero one is not known to be right."""
    return part.is_gradient and isinstance(part.expected, np.ndarray) and not part.expected.any()


def difference(part: Comparison, values: bool) -> str:
    """How one output is wrong."""
    name = part.name
    match part.mismatch:
        case Mismatch.STRUCTURE:
            return _structure(part, values)
        case Mismatch.KEYS:
            return _keys(part, values)
        case Mismatch.SHAPE:
            return _shape(part, values)
        case Mismatch.DTYPE:
            return f"{name} has dtype {part.actual.dtype}; expected {part.expected.dtype}."
        case Mismatch.NUMBER_KIND:
            wanted = "booleans" if part.expected.dtype == bool else "integers"
            return f"{name} has dtype {part.actual.dtype}; expected {wanted}."
        case Mismatch.TEXT if values:
            return f"{name} is {part.actual[:300]!r}; expected {part.expected[:300]!r}."
        case Mismatch.TEXT:
            return f"{name} is not the expected text."
    return _values(part) if values else _no_values(part)


def show(value: Any) -> str:
    """A small array or a number, on one line."""
    array = np.asarray(value)
    if array.ndim:
        return "[" + ", ".join(map(show, array)) + "]"
    return f"{array.item():z.7g}" if array.dtype.kind == "f" else str(array.item())


def worst_index(part: Comparison) -> tuple[int, ...]:
    """The element that lies furthest beyond the tolerance, in an output of the right shape."""
    indices = np.unravel_index(part.excesses.argmax(), part.excesses.shape)
    return tuple(map(int, indices))


def _structure(part: Comparison, values: bool) -> str:
    if part.labels:
        wanted = f"({', '.join(part.labels)})"
    elif part.is_list:
        wanted = _kind(part.expected.tolist(), quoting=True)
    else:
        wanted = _kind(part.expected, quoting=True)
    text = f"{part.name} is {_kind(part.actual, values)}; expected {wanted}."
    if part.actual is None and part.name == RESULT:
        text += " Is a return statement missing?"
    return text


def _keys(part: Comparison, values: bool) -> str:
    text = f"{part.name} has the wrong keys."
    if values:
        missing = [key for key in part.expected if key not in part.actual]
        extra = [key for key in part.actual if key not in part.expected]
        text += f" Missing: {reprlib.repr(missing)}. Not expected: {reprlib.repr(extra)}."
    return text


def _shape(part: Comparison, values: bool) -> str:
    actual = part.actual
    expected = part.expected
    if part.is_list and actual.ndim == 1:
        whole = _whole(actual, expected) if values else ""
        return f"{part.name} has {_items(actual)}; expected {len(expected)}.{whole}"
    # The sizes of an empty array cost nothing to choose, so they could smuggle out a hidden input.
    is_modest = actual.ndim <= 8 and max(actual.shape, default=0) < 10_000
    shape = actual.shape if is_modest or actual.size > 0 else "(empty)"
    wanted = expected.shape if expected.ndim else "a single number, shape ()"
    whole = _whole(actual, expected) if values and expected.dtype.kind != "f" else ""
    return f"{part.name} has shape {shape}; expected {wanted}.{whole}"


def _no_values(part: Comparison) -> str:
    if not part.expected.ndim:
        return f"{part.name} has the wrong value."
    return f"{part.name} has the right shape, {part.expected.shape}, but wrong values."


def _values(part: Comparison) -> str:
    actual = part.actual
    expected = part.expected
    if not expected.ndim:
        return f"{part.name} is {show(actual)}; expected {show(expected)}."
    count = int((part.excesses > 1).sum())
    worst = worst_index(part)
    return (
        f"{part.name} is wrong in {count} of {part.excesses.size} elements. The worst is at "
        f"{list(worst)}: {show(actual[worst])}; expected {show(expected[worst])}.{_whole(actual, expected)}"
    )


def _kind(value: Any, quoting: bool) -> str:
    if isinstance(value, Opaque):
        return value.description if quoting else "too large, or not made of numbers"
    if isinstance(value, list | tuple | dict):
        return f"a {type(value).__name__} of {_items(value)}"
    if is_numeric(value):
        return f"an array of shape {np.shape(value)}" if np.ndim(value) else "a single number"
    if value is None:
        return "None"
    return "bytes" if isinstance(value, bytes) else "a string"


def _items(value: Sized) -> str:
    return "1 item" if len(value) == 1 else f"{len(value)} items"


def _whole(actual: Any, expected: Any) -> str:
    """Both arrays in full, on lines of their own, if they are small."""
    for array in (actual, expected):
        written = math.prod(size or 1 for size in array.shape)  # An empty row is written too.
        if written > SHOWN_WHOLE:
            return ""
    return f"\n  yours:    {show(actual)}\n  expected: {show(expected)}"
