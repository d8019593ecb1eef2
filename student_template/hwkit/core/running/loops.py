"""Catches a loop in the student's own code as it runs, however it is written."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from hwkit.core.running.bans import Watch, call_as_student

LOOP = "a loop"
MAX_CALLS = 16  # Of one function in one call of the answer. More is recursion, or a library that loops over it.


@contextmanager
def forbidden(watch: Watch) -> Iterator[None]:
    """A loop is an instruction that one call runs twice. Under a debugger, nothing is caught."""
    calls = Counter[CodeType]()

    def entered(frame: FrameType, event: str, _: Any) -> Any:
        code, seen = frame.f_code, set[int]()
        if code is call_as_student.__code__:
            calls.clear()
        if not watch.is_own(code.co_filename) or code.co_name == "<module>":
            return None
        calls[code] += 1
        if calls[code] > MAX_CALLS or "map" in code.co_names:
            watch.refuse(LOOP)

        def stepped(frame: FrameType, event: str, _: Any) -> Any:
            if event == "line":
                if frame.f_lasti in seen:
                    watch.refuse(LOOP)
                seen.add(frame.f_lasti)
            return stepped

        return frame.f_trace or stepped  # A generator that is resumed has one already.

    before = sys.gettrace()
    sys.settrace(before or entered)
    try:
        yield
    finally:
        if sys.gettrace() in (entered, None):
            sys.settrace(before)
