"""Other ways to make the same call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np


def unscaled(result: Any, scale: float) -> dict[str, Any]:
    """Undo the scale of the inputs, so that tiny and huge results are held to the usual number of digits."""

    def divided(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: divided(part) for key, part in value.items()}
        if isinstance(value, tuple):
            return tuple(map(divided, value))
        if isinstance(value, list):
            return list(map(divided, value))
        return None if value is None else value / np.float64(scale)

    return {f"the result divided by {scale:g}": divided(result)}


def second_call(function: Callable[..., Any], old: Sequence[Any], new: Sequence[Any], *others: Any) -> dict[str, Any]:
    """Call the function on the old arrays, write the new values into them, and call it again."""
    arguments = deepcopy(old)
    function(*arguments, *others)
    arguments = refill(arguments, new)
    return {"the result of a second call, with new values in the same arrays": function(*arguments, *others)}


def refill(old: Any, new: Any) -> Any:
    """`new`, in the arrays, lists and dicts of `old` wherever they fit."""
    if type(old) is not type(new):
        return new
    is_array = bool(getattr(old, "shape", ()))
    if is_array and old.shape == new.shape and old.dtype == new.dtype:
        old[...] = new
    elif isinstance(old, dict) and old.keys() == new.keys():
        for key in old:
            old[key] = refill(old[key], new[key])
    elif type(old) is list and len(old) == len(new):
        old[:] = map(refill, old, new)
    elif type(old) is tuple and len(old) == len(new):
        return tuple(map(refill, old, new))
    else:
        return new
    return old
