"""The shapes of the arrays on a line that raised."""

from __future__ import annotations

import dis
import functools
import itertools
from types import CodeType, FrameType
from typing import Any

import numpy as np

MAX_SHOWN = 6
VARIABLE_LOADS = ("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL")


def shapes(frame: FrameType, line: int) -> str:
    """Such as `X (5, 3), w (4,)`: the arrays that the line reads as `x`, `params["w"]` or `self.w`."""
    scope = frame.f_globals | dict(frame.f_locals)
    found = dict[str, str]()
    for name, following in _loads(frame.f_code, line):
        value: Any = scope.get(name)
        key = following.argval
        if following.opname == "LOAD_CONST" and type(value) is dict and isinstance(key, str):
            name = f"{name}[{key!r}]"
            value = value.get(key)
        elif following.opname == "LOAD_ATTR" and name == "self":
            name = f"self.{key}"
            attributes = vars(value)
            parameters = attributes.get("_parameters", {})  # Where a torch module keeps them.
            value = parameters.get(key, attributes.get(key))
        is_tensor = type(value).__module__.startswith("torch") and hasattr(value, "shape")
        if is_tensor or isinstance(value, np.ndarray):
            found[name] = f"{name} {tuple(value.shape)}"
    return ", ".join(list(found.values())[:MAX_SHOWN])


@functools.lru_cache(64)
def _loads(code: CodeType, line: int) -> list[tuple[str, dis.Instruction]]:
    """Each variable that the line reads, with the instruction that follows."""
    on_line = []
    for instruction in dis.get_instructions(code):
        if instruction.positions and instruction.positions.lineno == line:
            on_line.append(instruction)
    loads = []
    for load, following in itertools.pairwise(on_line):
        if any(kind in load.opname for kind in VARIABLE_LOADS):
            names = load.argval if isinstance(load.argval, tuple) else [load.argval]  # Python 3.13 loads two at once.
            loads += [(name, following) for name in names]
    return loads
