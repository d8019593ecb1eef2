"""An argument as it was before a call: to show in a message, and to tell whether the call changed it."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hwkit.core.values.plain import USUAL_BYTES, Opaque, identical, is_numeric, plain

Opens = Callable[[object], bool]  # Whether an object's attributes are looked at.
UNCHANGEABLE = {type(None), bool, int, float, str}
MAX_DEPTH = 3  # Of containers that are searched for objects and large arrays.


@dataclass(frozen=True)
class Snapshot:
    shown: Any
    state: Any
    opens: Opens

    @classmethod
    def of(cls, value: Any, opens: Opens) -> Snapshot:
        state = _state(value, opens, 0)
        return cls(state.shown if isinstance(state, _Parts) else state, state, opens)

    def differs(self, value: Any) -> bool:
        if type(value) is np.ndarray and type(self.state) is np.ndarray and value.dtype == self.state.dtype:
            return not identical(self.state, value)  # Most arguments, which need no second copy.
        return type(value) not in UNCHANGEABLE and not _same(self.state, _state(value, self.opens, 0))


@dataclass(frozen=True)
class _Parts:
    """What plain data cannot hold. An object `may_grow`: a new attribute on it changes nothing that it had."""

    shown: Any
    parts: dict[Any, Any]
    may_grow: bool = False


def _state(value: Any, opens: Opens, depth: int) -> Any:
    if type(value) in UNCHANGEABLE:
        return plain(value) if type(value) is int and value.bit_length() > 63 else value
    torch = sys.modules.get("torch")
    if isinstance(value, np.ndarray) or (torch and isinstance(value, torch.Tensor)):
        if getattr(value, "is_sparse", False) or value.nbytes <= USUAL_BYTES:
            return plain(value)
        array = value if isinstance(value, np.ndarray) else value.detach().contiguous().view(torch.uint8).numpy()  # type: ignore[union-attr]
        shape = tuple(value.shape)  # Too large to copy: a checksum stands for it.
        return _Parts(Opaque("a large array", shape), {shape: zlib.crc32(np.ascontiguousarray(array).data)})
    copied = plain(value, USUAL_BYTES, modules=False)
    if depth >= MAX_DEPTH or not _holds_opaque(copied):
        return copied
    if isinstance(value, list | tuple | dict):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return _Parts(copied, {key: _state(item, opens, depth + 1) for key, item in items})
    if not opens(value):
        return copied
    own = value.state_dict() if torch and isinstance(value, torch.nn.Module) else getattr(value, "__dict__", {})
    numbers = {k: x for k, x in own.items() if not k.startswith("_") and (is_numeric(x) or hasattr(x, "nbytes"))}
    data = numbers.get("data")
    shown = Opaque(copied.description, None if data is None else tuple(np.shape(data)))
    return _Parts(shown, {key: _state(item, opens, depth + 1) for key, item in numbers.items()}, may_grow=True)


def _holds_opaque(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(_holds_opaque, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Opaque)


def _same(before: Any, after: Any) -> bool:
    if not (isinstance(before, _Parts) and isinstance(after, _Parts)):
        return identical(before, after)
    has_keys = before.parts.keys() <= after.parts.keys() and (before.may_grow or len(before.parts) == len(after.parts))
    return has_keys and all(_same(item, after.parts[key]) for key, item in before.parts.items())
