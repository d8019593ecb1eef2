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
    """Passes bytes on to a text stream, and never closes it."""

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
    stdout = sys.stdout
    stderr = sys.stderr
    given = [_relayed(stdout), _relayed(stderr)]
    sys.stdout, sys.stderr = given
    try:
        yield
    finally:
        for stream in (sys.stdout, sys.stderr):
            if stream not in given and stream not in _replacements:
                _replacements.append(stream)
        sys.stdout = stdout
        sys.stderr = stderr


def _relayed(target: TextIO) -> TextIO:
    relay: Any = _Relay(target)
    return io.TextIOWrapper(relay, encoding="utf-8", errors="replace", newline="\n", write_through=True)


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
    """Run a probe with the global random generators in one state, so that training always gives the same result."""
    seed_generators()
    return probe(hw)
