"""An argument as it was before a call: to show in a message, and to tell whether the call changed it."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hwkit.core.values.plain import USUAL_BYTES, Opaque, identical, is_numeric, plain, viewed

Opens = Callable[[object], bool]  # Whether an object's attributes are looked at.
UNCHANGEABLE = {type(None), bool, int, float, str}
MAX_DEPTH = 3  # Of containers that are searched for objects and large arrays.


@dataclass(slots=True)
class Snapshot:
    """A copy of an argument. `shown` is plain data for a message, and `state` is what a later value is held to."""

    shown: Any
    state: Any
    opens: Opens

    @classmethod
    def of(cls, value: Any, opens: Opens) -> Snapshot:
        state = _state(value, opens, 0)
        shown = state.shown if isinstance(state, _Parts) else state
        return cls(shown, state, opens)

    def differs(self, value: Any) -> bool:
        if type(value) in UNCHANGEABLE:
            return False
        array = viewed(value)
        if array is not None and type(self.state) is np.ndarray and array.dtype == self.state.dtype:
            return not identical(self.state, array)  # Most arguments, which need no second copy.
        return not _same(self.state, _state(value, self.opens, 0))


@dataclass(frozen=True)
class _Parts:
    """The state of a value that plain data cannot hold."""

    shown: Any
    parts: dict[Any, Any]
    may_grow: bool = False  # True of an object: a new attribute on it changes nothing that it had.


def _state(value: Any, opens: Opens, depth: int) -> Any:
    if type(value) in UNCHANGEABLE:
        is_huge = type(value) is int and value.bit_length() > 63
        return plain(value) if is_huge else value
    array = viewed(value)
    if array is not None and array.nbytes <= USUAL_BYTES:
        return plain(array)
    torch = sys.modules.get("torch")
    if isinstance(value, np.ndarray) or (torch and isinstance(value, torch.Tensor)):
        if getattr(value, "is_sparse", False) or value.nbytes <= USUAL_BYTES:
            return plain(value)
        return _checksum(value, torch)
    copied = plain(value, USUAL_BYTES, modules=False)
    if depth >= MAX_DEPTH or not _holds_opaque(copied):
        return copied
    if isinstance(value, list | tuple | dict):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return _Parts(copied, {key: _state(item, opens, depth + 1) for key, item in items})
    if not opens(value):
        return copied
    numbers = _public_numbers(value, torch)
    data = numbers.get("data")
    shape = None if data is None else tuple(np.shape(data))
    parts = {key: _state(item, opens, depth + 1) for key, item in numbers.items()}
    return _Parts(Opaque(copied.description, shape), parts, may_grow=True)


def _checksum(array: Any, torch: Any) -> _Parts:
    """Stands for an array or a tensor that is too large to copy."""
    shape = tuple(array.shape)
    if not isinstance(array, np.ndarray):
        array = array.detach().contiguous().view(torch.uint8).numpy()
    checksum = zlib.crc32(np.ascontiguousarray(array).data)
    return _Parts(Opaque("a large array", shape), {shape: checksum})


def _public_numbers(value: Any, torch: Any) -> dict[str, Any]:
    """The numbers and arrays that an object holds, by attribute."""
    is_module = torch and isinstance(value, torch.nn.Module)
    attributes = value.state_dict() if is_module else getattr(value, "__dict__", {})
    numbers = {}
    for name, item in attributes.items():
        if not name.startswith("_") and (is_numeric(item) or hasattr(item, "nbytes")):
            numbers[name] = item
    return numbers


def _holds_opaque(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_opaque, value.values()))
    if isinstance(value, list | tuple):
        return any(map(_holds_opaque, value))
    return isinstance(value, Opaque)


def _same(before: Any, after: Any) -> bool:
    if not (isinstance(before, _Parts) and isinstance(after, _Parts)):
        return identical(before, after)
    if not before.parts.keys() <= after.parts.keys():
        return False
    if len(after.parts) > len(before.parts) and not before.may_grow:
        return False
    return all(_same(item, after.parts[key]) for key, item in before.parts.items())
