"""Plain data: all that may leave a worker or sit in a recording, and its format.

The format is a JSON header followed by raw array bytes, so reading it cannot run code.
"""

from __future__ import annotations

import json
import math
import sys
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

USUAL_BYTES = 8 * 2**20
MAX_BYTES = 64 * 2**20  # Of a test's inputs, and of the reference's result.
MAX_DEPTH = 24
ITEM_BYTES = 32  # What one Python value counts for against those.
FLOATS = ("float16", "float32", "float64")
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
DTYPES = {name: np.dtype(name) for name in ("bool", *FLOATS, *INTEGERS)}
NUMERIC = np.ndarray | np.generic | int | float
STORED = {name: dtype.newbyteorder("<") for name, dtype in DTYPES.items()}
NAMES = {dtype: name for name, dtype in DTYPES.items()}  # dtype.name itself costs more than copying a small array.


@dataclass(frozen=True)
class Opaque:
    """Stands for a value that is not plain data."""

    description: str
    shape: tuple[int, ...] | None = None


class _TooLarge(Exception):
    """Ends a copy. The message describes the value."""


def plain(value: object, room: int = USUAL_BYTES, modules: bool = True) -> Any:
    """Copy `value` as arrays, numbers, text, bytes and containers of them.

    Tensors become arrays, and with `modules` a torch module becomes its `state_dict`.
    """
    array = viewed(value)
    if array is not None and array.dtype in NAMES and array.nbytes < room // 2:
        return array.copy()  # Most arguments and results.
    try:
        return _Copier(room, modules, sys.modules.get("torch")).copy(value, depth=0)
    except _TooLarge as error:
        return Opaque(str(error))


def viewed(value: Any) -> Any:
    """An ordinary array or tensor as an array over the same memory, or None for anything else."""
    if type(value) is np.ndarray:
        return value
    torch = sys.modules.get("torch")
    if not torch or type(value) is not torch.Tensor:
        return None
    try:
        with torch._C.DisableTorchFunction():  # A ban on operations would take longer than the copy.
            return value.detach().numpy()
    except (TypeError, RuntimeError):  # Sparse, of a dtype that numpy lacks, or the like.
        return None


class _Copier:
    """Makes one plain copy, and keeps count of the room that is left for it."""

    def __init__(self, room: int, modules: bool, torch: Any) -> None:
        self._room = room
        self._modules = modules
        self._torch = torch  # None if it has not been imported.

    def copy(self, item: Any, depth: int) -> Any:
        self._spend(ITEM_BYTES, "a very long sequence")
        if depth > MAX_DEPTH:
            raise _TooLarge("a very deeply nested container")
        if item is None or type(item) in (bool, float):
            return item
        if type(item) is int and item.bit_length() < 64:
            return item
        if isinstance(item, np.ndarray):
            return self._array(item, depth)
        if self._torch and isinstance(item, self._torch.Tensor):
            return self._tensor(item, depth)
        if isinstance(item, np.bool_ | np.integer | np.floating):
            return self.copy(np.asarray(item), depth)[()]
        if isinstance(item, int):
            return int(item) if item.bit_length() < 64 else Opaque("a huge integer")
        if isinstance(item, float):
            return float(item)
        if isinstance(item, str):
            self._spend(len(item), "a very long string")
            return str(item)
        if isinstance(item, bytes | bytearray):
            self._spend(len(item), "a very long string of bytes")
            return bytes(item)
        if self._modules and self._torch and isinstance(item, self._torch.nn.Module):
            return self.copy(item.state_dict(), depth + 1)
        if isinstance(item, list | tuple | range | deque):
            items = [self.copy(element, depth + 1) for element in item]
            return tuple(items) if isinstance(item, tuple) else items
        if isinstance(item, Mapping):
            return {self._key(key, depth + 1): self.copy(element, depth + 1) for key, element in item.items()}
        return Opaque(f"an object of type {type(item).__name__}")

    def _tensor(self, tensor: Any, depth: int) -> Any:
        array = viewed(tensor)
        if array is not None:
            return self._array(array, depth)
        if tensor.numel() >= self._room:  # Before a sparse one is made dense.
            raise _TooLarge(f"a huge array of shape {tuple(tensor.shape)}")
        tensor = tensor.detach().to_dense()
        if tensor.dtype == self._torch.bfloat16:
            tensor = tensor.float()
        return self._array(tensor.numpy(force=True), depth)

    def _array(self, array: Any, depth: int) -> Any:
        self._room -= array.nbytes
        if self._room < 0:
            raise _TooLarge(f"a huge array of shape {array.shape}")
        if type(array) is np.ndarray and array.dtype in NAMES:
            return array.copy()
        if array.dtype.kind in "OU":
            return self.copy(array.tolist(), depth + 1)
        if array.dtype.kind not in "biuf":
            return Opaque(f"an array of {array.dtype}")
        dtype = NAMES.get(array.dtype.newbyteorder("="), "float64")
        return np.array(array, dtype=dtype, order="C")

    def _key(self, key: Any, depth: int) -> Any:
        """A copy that can be hashed."""
        copied = self.copy(key, depth)
        if isinstance(copied, tuple):
            return tuple(self._key(part, depth + 1) for part in copied)
        if isinstance(copied, np.ndarray | np.generic):
            return copied.item()
        return copied

    def _spend(self, size: int, description: str) -> None:
        self._room -= size
        if self._room < 0:
            raise _TooLarge(description)


def encode(value: Any) -> bytes:
    """Serialise plain data."""
    buffers: list[bytes] = []

    def tag(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            name = NAMES[item.dtype]
            buffers.append(item.astype(STORED[name], copy=False).tobytes())
            return ["array", name, item.shape]
        if isinstance(item, list):
            return ["list", *map(tag, item)]
        if isinstance(item, tuple):
            return ["tuple", *map(tag, item)]
        if isinstance(item, dict):
            pairs = [[tag(key), tag(element)] for key, element in item.items()]
            return ["dict", *pairs]
        if isinstance(item, bytes):
            buffers.append(item)
            return ["bytes", len(item)]
        if isinstance(item, Opaque):
            return ["opaque", item.description]
        return item

    header = json.dumps(tag(value)).encode()
    return b"".join([header, b"\n", *buffers])


def decode(data: bytes) -> Any:
    """Read what `encode` wrote. Anything else, however it was made, raises ValueError."""
    header, _, body = data.partition(b"\n")
    offset = 0

    def untag(item: Any, depth: int) -> Any:
        nonlocal offset
        if depth > 2 * MAX_DEPTH:
            raise ValueError("nested too deeply")
        if type(item) is int and item.bit_length() >= 64:
            raise ValueError("integer out of range")
        if type(item) not in (list, dict):
            return item
        match item:
            case ["array", str(dtype), list(shape)] if dtype in DTYPES and all(map(_is_size, shape)):
                array = np.frombuffer(body, STORED[dtype], math.prod(shape), offset)
                offset += array.nbytes
                return array.astype(DTYPES[dtype]).reshape(shape)[()]
            case ["list", *items]:
                return [untag(element, depth + 1) for element in items]
            case ["tuple", *items]:
                return tuple([untag(element, depth + 1) for element in items])
            case ["dict", *pairs]:
                return {untag(key, depth + 1): untag(element, depth + 1) for key, element in pairs}
            case ["bytes", int(size)] if 0 <= size <= len(body) - offset:
                offset += size
                return body[offset - size : offset]
            case ["opaque", str(description)]:
                return Opaque(description[:200])
        raise ValueError("unknown item")

    try:
        return untag(json.loads(header), 0)
    except (TypeError, OverflowError, RecursionError) as error:
        raise ValueError("not plain data") from error


def _is_size(size: object) -> bool:
    return type(size) is int and 0 <= size <= MAX_BYTES


def leaves(value: Any) -> list[Any]:
    """Every array, number and string inside plain data."""
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list | tuple):
        return [value]
    found = []
    for item in value:
        found += leaves(item)
    return found


def room_for(expected: Any) -> int:
    """How large a result may be, to be compared with this one. Lists and wider dtypes take more room."""
    size = 0
    for leaf in leaves(expected):
        if isinstance(leaf, str | bytes):
            size += len(leaf)
        else:
            size += getattr(leaf, "nbytes", ITEM_BYTES)
    return min(USUAL_BYTES // 4 + ITEM_BYTES * size, USUAL_BYTES + 2 * size)


def is_numeric(value: Any) -> bool:
    return isinstance(value, NUMERIC)


def identical(first: Any, second: Any) -> bool:
    """Whether two pieces of plain data are the same to the last bit."""
    if type(first) is not type(second):
        return False
    if isinstance(first, np.ndarray):
        return first.shape == second.shape and first.tobytes() == second.tobytes()
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(identical, first, second))
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(identical(first[key], second[key]) for key in first)
    if first == second:
        return True
    return bool(first != first and second != second)  # Both are NaN.
