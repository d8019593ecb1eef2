"""Describes the calls that a probe makes, for messages and for recordings."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from hwkit.core.feedback.differences import show
from hwkit.core.model.outcome import Call
from hwkit.core.values.plain import Opaque, is_numeric, leaves

SHOWN_INLINE = 32  # An array that fits in this many characters is written out in a public call.


def describe(calls: Sequence[Call], values: bool) -> str:
    """One line a call. Without `values` it gives shapes and nothing else."""
    lines = []
    for call in calls:
        function = call.function.removesuffix(".__init__")
        arguments = [_argument(name, value, values) for name, value in call.arguments.items()]
        lines.append(f"{function}({', '.join(arguments)})")
    return "\n".join(dict.fromkeys(lines))


def fingerprint(calls: Sequence[Call]) -> list[float]:
    """A digest of the first call's numbers that survives differences in the last bit between machines."""
    arguments = calls[0].arguments if calls else {}
    arrays = [np.ravel(leaf) for leaf in leaves(arguments) if is_numeric(leaf)]
    numbers = np.concatenate([[0.0], *arrays])
    numbers = np.arctan(np.nan_to_num(numbers))
    weights = np.cos(np.arange(numbers.size))
    return [float(numbers.size), float((numbers * weights).sum())]


def _argument(name: str, value: Any, values: bool) -> str:
    if isinstance(value, np.ndarray) and value.ndim:
        if values and 0 < value.size <= SHOWN_INLINE:
            written = show(value)
            if len(written) <= SHOWN_INLINE:
                return f"{name}={written}"
        return f"{name} {value.shape}"
    if isinstance(value, Opaque) and value.shape is not None:
        return f"{name} {value.shape}"
    if value is None:
        return f"{name}=None"
    if not values or isinstance(value, Opaque):
        return name
    if is_numeric(value):
        return f"{name}={show(value)}"
    if any(isinstance(leaf, np.ndarray | Opaque) for leaf in leaves(value)):
        return f"{name} ({type(value).__name__} of {len(value)})"
    shortener = reprlib.Repr()
    shortener.maxlist = shortener.maxtuple = 12
    shortener.maxstring = 80
    return f"{name}={shortener.repr(value)}"
