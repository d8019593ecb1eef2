"""What student code finds around it while it runs, and what is put back afterwards."""

from __future__ import annotations

import io
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import numpy as np

_replacements: list[object] = []  # Streams that student code made. Collecting one would close the file beneath it.


class _Relay(io.BufferedIOBase):
    def __init__(self, target: TextIO) -> None:
        self.target = target

    def write(self, data: Any) -> int:
        self.target.write(bytes(data).decode(errors="replace"))
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self.target.fileno()

    def close(self) -> None:
        pass


@contextmanager
def own_streams() -> Iterator[None]:
    """Output streams that can be wrapped, detached or closed, as in a script, without harm to ours."""
    before = sys.stdout, sys.stderr
    given = [io.TextIOWrapper(_Relay(s), "utf-8", "replace", "\n", write_through=True) for s in before]  # type: ignore[type-var]
    sys.stdout, sys.stderr = given
    try:
        yield
    finally:
        _replacements.extend(s for s in (sys.stdout, sys.stderr) if s not in given and s not in _replacements)
        sys.stdout, sys.stderr = before


@contextmanager
def uncompiled(torch: Any) -> Iterator[None]:
    """Torch's compilers hand back what they are given. Compiled code needs a C++ compiler, and hides banned calls."""

    def unchanged(function: Any = None, *_: Any, **__: Any) -> Any:
        return unchanged if function is None else function

    before = torch.compile, torch.jit.script, torch.jit.trace
    torch.compile = torch.jit.script = torch.jit.trace = unchanged
    try:
        yield
    finally:
        torch.compile, torch.jit.script, torch.jit.trace = before


def seed_generators() -> None:
    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)


def seeded(probe: Callable[[Any], Any], hw: Any) -> Any:
    """With the global random generators in one state, so that training gives the same result on every run."""
    seed_generators()
    return probe(hw)
