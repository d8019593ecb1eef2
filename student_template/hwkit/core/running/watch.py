"""The rules in force while student code runs, in every thread that it starts, and who is to blame for a call."""

from __future__ import annotations

import _thread
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from hwkit.core.model.manifest import HIDDEN_SUITE, PUBLIC_SUITE, Ban

# nn.Softmax, Tensor.softmax and torch.ops are spellings of an operation, not libraries that use it.
SPELLINGS = tuple(os.path.join("", "torch", part) for part in ("nn", "_", "overrides", "functional"))
TEST_CODE = (PUBLIC_SUITE, HIDDEN_SUITE, "<dynamic-code>")  # cloudpickle may give a probe the last as its file.
# Every Python thread starts through one of these. Which of them exist depends on the version.
THREAD_STARTERS = (
    (_thread, "start_new_thread"),
    (_thread, "start_new"),
    (_thread, "start_joinable_thread"),
    (threading, "_start_new_thread"),
    (threading, "_start_joinable_thread"),
)

ThreadSetup = Callable[[], AbstractContextManager[object]]


class BannedCall(RuntimeError):
    """Raised in student code that does what the question forbids."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is not allowed in this assignment")


@dataclass
class Watch:
    """The bans of one run, in force inside `with watch:`. Hits are recorded, so that `except` cannot hide one."""

    bans: list[Ban]
    is_own: Callable[[str], bool]  # Whether a file is the student's.
    question: str | None = None  # None as the file loads.
    hits: list[str] = field(default_factory=list)
    thread: int = field(default_factory=threading.get_ident)

    def __post_init__(self) -> None:
        self.operations = set[str]()  # Looked up at every call of torch.
        for ban in self.bans:
            self.operations.update(ban.torch)

    def __enter__(self) -> None:
        _watches.append(self)

    def __exit__(self, *_: object) -> None:
        _watches.pop()

    def refuse(self, name: str) -> None:
        """Record a hit, and raise BannedCall.

        In a test, another thread goes on instead. The answer may be waiting for it, and would then only time out.
        """
        self.hits.append(name)
        if self.question is None or threading.get_ident() == self.thread:
            raise BannedCall(name)

    def blames_student(self, frame: FrameType | None, name: str) -> bool:
        """False if a test, or a permitted library that calls `name` itself, stands nearer than the student."""
        for code in _callers(frame):
            if self.is_own(code.co_filename) or code is call_as_student.__code__:
                return True
            if code.co_filename.endswith(TEST_CODE):
                return False
            if name in code.co_names and _is_library(code.co_filename):
                return False
        return False


_watches: list[Watch] = []
_thread_setups: set[ThreadSetup] = set()
_this_thread = threading.local()  # In a followed thread, `started_by` holds the callers that started it.


def call_as_student(function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Any:
    """Call an answer. This marks the stack, for an answer that is the banned function: `softmax = torch.softmax`."""
    return function(*args, **kwargs)


def current_watch() -> Watch | None:
    try:
        return _watches[-1]
    except IndexError:  # Asking first would be a race with the thread that ends the run.
        return None


def in_every_thread(setup: ThreadSetup) -> None:
    """From now on, a thread that student code starts runs inside `setup()`. This is for checks that are per thread."""
    follow_threads()
    _thread_setups.add(setup)


@functools.cache
def follow_threads() -> None:
    """From now on, a thread that student code starts remembers who started it."""
    for module, name in THREAD_STARTERS:
        if hasattr(module, name):
            setattr(module, name, functools.partial(_start_thread, getattr(module, name)))


def _start_thread(start: Callable[..., Any], function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if not _watches and not hasattr(_this_thread, "started_by"):
        return start(function, *args, **kwargs)
    started_by = list(_callers(sys._getframe(1)))
    return start(functools.partial(_run_thread, started_by, function), *args, **kwargs)


def _run_thread(started_by: list[CodeType], function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
    _this_thread.started_by = started_by
    with ExitStack() as stack:
        for setup in list(_thread_setups):
            stack.enter_context(setup())
        function(*args, **kwargs)


def _callers(frame: FrameType | None) -> Iterator[CodeType]:
    """The code on the stack, innermost first. A thread's stack goes on in the stack that started it."""
    while frame:
        yield frame.f_code
        frame = frame.f_back
    yield from getattr(_this_thread, "started_by", ())


def _is_library(filename: str) -> bool:
    if filename.startswith("<"):
        return False
    return not any(spelling in filename for spelling in SPELLINGS)
