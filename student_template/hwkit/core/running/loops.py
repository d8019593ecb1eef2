"""Catches a loop in the student's own code as it runs, however it is written.

A loop is a line that one call of a function runs twice. Under a debugger, nothing is caught.
"""

from __future__ import annotations

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from hwkit.core.model.manifest import Manifest
from hwkit.core.running.watch import Watch, call_as_student, in_every_thread

LOOP = "a loop"
MAX_CALLS = 16  # Of one function in one call of the answer. More is recursion, or a library that loops over it.


@dataclass
class _LoopBan:
    """The ban on loops in one run. `calls` counts those of each function since the answer was last called."""

    watch: Watch
    calls: Counter[CodeType] = field(default_factory=Counter)


_ban: _LoopBan | None = None


def prepare(manifest: Manifest) -> None:
    """Call this before the file loads, so that a thread that it starts can be checked later."""
    if not all(question.loops for question in manifest.questions):
        in_every_thread(_traced)


@contextmanager
def forbidden(watch: Watch) -> Iterator[None]:
    """Make a loop a hit, in the body and in the student's threads."""
    global _ban
    in_every_thread(_traced)
    before = _ban
    _ban = _LoopBan(watch)
    try:
        with _traced():
            yield
    finally:
        _ban = before


@contextmanager
def _traced() -> Iterator[None]:
    before = sys.gettrace()
    sys.settrace(before or _entered)
    try:
        yield
    finally:
        if sys.gettrace() in (_entered, None):
            sys.settrace(before)


def _entered(frame: FrameType, event: str, argument: Any) -> Any:
    """The trace function, which Python calls whenever a function starts."""
    ban = _ban
    if ban is None:
        return None
    code = frame.f_code
    if code is call_as_student.__code__:
        ban.calls.clear()
        _trace_running_threads(ban)
    if not _is_checked(code, ban):
        return None
    ban.calls[code] += 1
    if ban.calls[code] > MAX_CALLS or "map" in code.co_names:
        ban.watch.refuse(LOOP)
    return frame.f_trace or _line_counter(most=1)  # A generator that is resumed has a counter already.


def _trace_running_threads(ban: _LoopBan) -> None:
    """Count the lines of the functions that other threads are in already.

    Such a thread may go round once for each job that it is given, which is no loop over the data. So it gets the
    allowance that calls have.
    """
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    frame: FrameType | None
    for frame in frames.values():
        while frame:
            if _is_checked(frame.f_code, ban):
                frame.f_trace = _line_counter(most=MAX_CALLS)
            frame = frame.f_back


def _is_checked(code: CodeType, ban: _LoopBan) -> bool:
    return ban.watch.is_own(code.co_filename) and code.co_name != "<module>"


def _line_counter(most: int) -> Any:
    """A trace function for one call, in which a line may run `most` times."""
    runs = Counter[int]()

    def count(frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            runs[frame.f_lasti] += 1
            if _ban and runs[frame.f_lasti] > most:
                _ban.watch.refuse(LOOP)
        return count

    return count
