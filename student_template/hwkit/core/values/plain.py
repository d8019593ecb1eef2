"""Plain data: all that may leave a worker or sit in a recording, and its format.

The format is a JSON header followed by raw array bytes, so reading it cannot run code.
"""

from __future__ import annotations

import json
import math
import sys
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

USUAL_BYTES = 8 * 2**20
MAX_BYTES = 64 * 2**20  # Of a test's inputs, and of the reference's result.
MAX_DEPTH = 24
ITEM_BYTES = 32  # What one Python value counts for against those.
DTYPES = {
    name: np.dtype(name)
    for name in ["bool", "float16", "float32", "float64", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64))]
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}  # dtype.name itself costs more than copying a small array.


@dataclass(frozen=True)
class Opaque:
    """Stands for a value that is not plain data."""

    description: str
    shape: tuple[int, ...] | None = None


class _TooLarge(Exception):
    pass


def plain(value: object, room: int = USUAL_BYTES, modules: bool = True) -> Any:
    """Copy `value` as arrays, numbers, text, bytes and containers of them.

    Tensors become arrays, and with `modules` a torch module becomes its `state_dict`.
    """
    if type(value) is np.ndarray and value.dtype in NAMES and value.nbytes < room // 2:
        return value.copy()  # Most arguments and results.
    torch = sys.modules.get("torch")
    if torch and type(value) is torch.Tensor:
        with suppress(TypeError, RuntimeError):  # Sparse, of a dtype that numpy lacks, or the like.
            array = value.detach().numpy()  # type: ignore[attr-defined]
            if array.dtype in NAMES and array.nbytes < room // 2:
                return array.copy()

    def spend(size: int, what: str) -> None:
        nonlocal room
        room -= size
        if room < 0:
            raise _TooLarge(what)

    def copy(item: Any, depth: int) -> Any:
        spend(ITEM_BYTES, "a very long sequence")
        if depth > MAX_DEPTH:
            raise _TooLarge("a very deeply nested container")
        if item is None or type(item) in (bool, float):
            return item
        if type(item) is np.ndarray and item.dtype in NAMES and item.nbytes <= room:
            spend(item.nbytes, "")
            return item.copy()
        if torch and isinstance(item, torch.Tensor):
            spend(0 if item.numel() < room else room + 1, f"a huge array of shape {tuple(item.shape)}")
            item = item.detach().to_dense()
            item = (item.float() if item.dtype == torch.bfloat16 else item).numpy(force=True)
        if isinstance(item, np.ndarray):
            spend(item.nbytes, f"a huge array of shape {item.shape}")
            if item.dtype.kind in "OU":
                return copy(item.tolist(), depth + 1)
            if item.dtype.kind not in "biuf":
                return Opaque(f"an array of {item.dtype}")
            return np.array(item, dtype=NAMES.get(item.dtype.newbyteorder("="), "float64"), order="C")
        if isinstance(item, np.bool_ | np.integer | np.floating):
            return copy(np.asarray(item), depth)[()]
        if isinstance(item, int):
            return int(item) if item.bit_length() < 64 else Opaque("a huge integer")
        if isinstance(item, float):
            return float(item)
        if isinstance(item, str):
            spend(len(item), "a very long string")
            return str(item)
        if isinstance(item, bytes | bytearray):
            spend(len(item), "a very long string of bytes")
            return bytes(item)
        if modules and torch and isinstance(item, torch.nn.Module):
            return copy(item.state_dict(), depth + 1)
        if isinstance(item, list | tuple | range | deque):
            items = [copy(element, depth + 1) for element in item]
            return tuple(items) if isinstance(item, tuple) else items
        if isinstance(item, Mapping):
            return {key_of(key, depth + 1): copy(element, depth + 1) for key, element in item.items()}
        return Opaque(f"an object of type {type(item).__name__}")

    def key_of(key: Any, depth: int) -> Any:
        copied = copy(key, depth)
        if isinstance(copied, tuple):
            return tuple(key_of(part, depth + 1) for part in copied)
        return copied.item() if isinstance(copied, np.ndarray | np.generic) else copied

    try:
        return copy(value, 0)
    except _TooLarge as error:
        return Opaque(str(error))


def encode(value: Any) -> bytes:
    """Serialise plain data."""
    buffers: list[bytes] = []

    def tag(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            buffers.append(item.astype(item.dtype.newbyteorder("<"), copy=False).tobytes())
            return ["array", NAMES[item.dtype], item.shape]
        if isinstance(item, list | tuple):
            return ["tuple" if isinstance(item, tuple) else "list", *map(tag, item)]
        if isinstance(item, dict):
            return ["dict", *([tag(key), tag(element)] for key, element in item.items())]
        if isinstance(item, bytes):
            buffers.append(item)
            return ["bytes", len(item)]
        if isinstance(item, Opaque):
            return ["opaque", item.description]
        return item

    return b"".join([json.dumps(tag(value)).encode(), b"\n", *buffers])


def decode(data: bytes) -> Any:
    """Read what `encode` wrote. Anything else, however it was made, raises ValueError."""
    header, _, body = data.partition(b"\n")
    offset = 0

    def untag(item: Any, depth: int) -> Any:
        nonlocal offset
        if depth > 2 * MAX_DEPTH:
            raise ValueError("nested too deeply")
        match item:
            case int() if item.bit_length() >= 64:
                raise ValueError("integer out of range")
            case None | bool() | int() | float() | str():
                return item
            case ["array", str(dtype), list(shape)] if dtype in DTYPES and all(
                type(size) is int and 0 <= size <= MAX_BYTES for size in shape
            ):
                array = np.frombuffer(body, DTYPES[dtype].newbyteorder("<"), math.prod(shape), offset)
                offset += array.nbytes
                return array.astype(dtype).reshape(shape)[()]
            case ["list", *items]:
                return [untag(element, depth + 1) for element in items]
            case ["tuple", *items]:
                return tuple(untag(element, depth + 1) for element in items)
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


def leaves(value: Any) -> list[Any]:
    """Every array, number and string inside plain data."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def room_for(expected: Any) -> int:
    """How large a result may be, to be compared with this one. Lists and wider dtypes take more room."""
    size = sum(len(x) if isinstance(x, str | bytes) else getattr(x, "nbytes", ITEM_BYTES) for x in leaves(expected))
    return min(USUAL_BYTES // 4 + ITEM_BYTES * size, USUAL_BYTES + 2 * size)


def is_numeric(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic | int | float)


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
    return bool(first == second or (first != first and second != second))
