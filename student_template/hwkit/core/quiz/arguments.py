"""Describes what a call was given: in outline, or in full where a pencil could copy it."""

from __future__ import annotations

import ast
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from hwkit.core.values.plain import plain

Shape = tuple[int, ...]
MAX_OUTLINE = 64  # Characters for one argument.
MAX_LITERAL = 80
DENOMINATORS = np.array([24, 40, 100, 9])  # Of the fractions that are easy to work with.
LARGEST = 1000


@dataclass(frozen=True)
class Argument:
    """A parameter, or a part of one such as `self.weight`. Either description is empty if it would be too long."""

    name: str
    outline: str  # All that can decide a shape.
    literal: str
    shape: Shape | None  # If it is an array.
    shapes: list[Shape]  # Of all the arrays in it.

    @classmethod
    def of(cls, name: str, value: Any) -> Argument:
        return cls(name, outline(value), literal(value), shape_of(value), shapes_in(value))

    @classmethod
    def from_plain(cls, data: Any) -> Argument:
        """Read what a worker sent, which cannot be trusted. Raises TypeError or ValueError."""
        name, in_outline, in_full, shape, shapes = data
        shape = None if shape is None else as_shape(shape)
        return cls(str(name), str(in_outline), str(in_full), shape, [as_shape(each) for each in shapes])


def as_shape(sizes: Any) -> Shape:
    return tuple(int(size) for size in sizes)


def inputs_of(function: ast.FunctionDef) -> list[str]:
    """The parameters that a function reads. Of `self` or a dictionary, the parts that it reads by name."""
    parameters = [arg.arg for arg in [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]]
    found: list[tuple[int, str]] = []
    waiting: list[ast.AST] = list(reversed(function.body))
    while waiting:
        node = waiting.pop()
        root = root_of(node)
        if root in parameters:
            found.append((parameters.index(root), ast.unparse(node)))
        else:
            waiting += reversed(list(ast.iter_child_nodes(node)))
    found.sort(key=lambda pair: pair[0])
    return list(dict.fromkeys(name for _, name in found))


def root_of(node: ast.AST) -> str:
    """The variable of `x`, `p["w"]` or `self.w`. Empty for any other expression."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Subscript(value=inner, slice=ast.Constant(value=str())):
            return root_of(inner)
        case ast.Attribute(value=ast.Name(id="self")):
            return "self"
    return ""


def shape_of(value: Any) -> Shape | None:
    with suppress(Exception):  # The student's own objects can do anything.
        if isinstance(value.shape, tuple):
            return as_shape(value.shape)
    return None


def shapes_in(value: Any) -> list[Shape]:
    shape = shape_of(value)
    if shape is not None:
        return [shape]
    items = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(items, list | tuple):
        return []
    return [shape for item in items[:MAX_OUTLINE] for shape in shapes_in(item)]


def outline(value: Any) -> str:
    """Such as `shape (4, 3)` or `2`. Empty for a function, or anything else whose effect a reader cannot know."""
    text = ""
    if isinstance(value, float):
        text = f"{value:g}"
    elif value is None or isinstance(value, int | str):
        text = repr(value)
    elif shape_of(value) is not None:
        text = f"shape {shape_of(value)}"
    elif hasattr(value, "in_features"):
        text = f"Linear({value.in_features}, {value.out_features})"
    elif isinstance(value, dict):
        items = {key: outline(item) for key, item in value.items()}
        if all(items.values()):
            text = "{" + ", ".join(f"{key!r}: {item}" for key, item in items.items()) + "}"
    elif isinstance(value, list | tuple) and len(value) < MAX_OUTLINE:
        parts = [outline(item) for item in value]
        if all(parts):
            text = _bracketed(parts, value)
    return text if len(text) <= MAX_OUTLINE else ""


def literal(value: Any) -> str:
    """The value as Python writes it, with arrays as lists. Empty unless it is short, and its numbers are round."""
    with suppress(ValueError):
        text = _literal(plain(value, modules=False))
        if len(text) <= MAX_LITERAL:
            return text
    return ""


def is_round(numbers: Any) -> bool:
    """Whether all of these are easy fractions, or infinite."""
    if numbers.dtype.kind not in "biuf":
        return False
    finite = numbers[~np.isinf(numbers)].astype(float)
    multiples = finite[:, None] * DENOMINATORS
    is_whole = np.abs(multiples - multiples.round()) < 1e-4
    is_tiny = (finite != 0) & (np.abs(finite) < 1e-3) & (np.abs(finite) > 1e-14)
    return bool(np.all(is_whole.any(axis=1) & (np.abs(finite) <= LARGEST) & ~is_tiny))


def fill(value: Any, which: str) -> None:
    """Fill an array with its "min" or its "max". A shape that this alters cannot be told from shapes alone."""
    if shape_of(value) is not None:
        array = value if isinstance(value, np.ndarray) else value.data
        array[...] = getattr(array, which)()


def _literal(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        if not 0 < value.size < MAX_LITERAL:
            raise ValueError("too large")
        return _literal(value.tolist())
    if isinstance(value, float):
        if np.isinf(value):
            return str(value)
        is_tiny = 1e-14 < abs(value) < 1e-3
        if not abs(value - round(value, 3)) < 1e-6 or is_tiny or abs(value) > LARGEST:
            raise ValueError("not round")
        return f"{round(value, 3) + 0.0:g}"
    if value is None or isinstance(value, int | str):
        return repr(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return _bracketed([_literal(item) for item in value], value)
    raise ValueError("not plain data")


def _bracketed(parts: list[str], like: object) -> str:
    inside = ", ".join(parts)
    if isinstance(like, list):
        return f"[{inside}]"
    return f"({inside},)" if len(parts) == 1 else f"({inside})"


def described(given: list[Argument]) -> str:
    """The outlines, for a note."""
    parts = []
    for argument in given:
        if argument.shape is not None:
            parts.append(f"{argument.name}.shape = {argument.shape}")
        elif argument.outline:
            parts.append(f"{argument.name} = {argument.outline}")
    return ";  ".join(dict.fromkeys(parts))
