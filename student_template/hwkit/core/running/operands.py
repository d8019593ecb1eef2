"""The shapes of the arrays on a line that raised."""

from __future__ import annotations

import dis
import functools
import itertools
from types import CodeType, FrameType
from typing import Any

import numpy as np

MAX_SHOWN = 6


def shapes(frame: FrameType, line: int) -> str:
    found, scope = dict[str, str](), frame.f_globals | dict(frame.f_locals)
    for name, following, key in _loads(frame.f_code, line):
        value: Any = scope.get(name)
        if following == "LOAD_CONST" and type(value) is dict and isinstance(key, str):
            name, value = f"{name}[{key!r}]", value.get(key)
        elif following == "LOAD_ATTR" and name == "self":
            name, value = f"self.{key}", vars(value).get("_parameters", {}).get(key, vars(value).get(key))
        if isinstance(value, np.ndarray) or (type(value).__module__.startswith("torch") and hasattr(value, "shape")):
            found[name] = f"{name} {tuple(value.shape)}"
    return ", ".join(list(found.values())[:MAX_SHOWN])


@functools.lru_cache(64)
def _loads(code: CodeType, line: int) -> list[tuple[str, str, object]]:
    """Each variable that the line reads, with the instruction that follows and its argument."""
    on_line = [x for x in dis.get_instructions(code) if x.positions and x.positions.lineno == line]
    return [
        (name, following.opname, following.argval)
        for load, following in itertools.pairwise(on_line)
        if any(kind in load.opname for kind in ("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL"))
        for name in (load.argval if isinstance(load.argval, tuple) else [load.argval])
    ]
