"""The grader's time limit for one probe: CPU time and time asleep, without libraries' imports and debuggers' stops."""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hwkit.core.running.timer import Stopwatch
from hwkit.student.rules import callers

IMPORT_SECONDS = 60.0  # More than the grader's, since a first import compiles files and a virus scanner reads them.
NAP = 0.05


@contextmanager
def limit(seconds: float, is_own: Callable[[str], bool]) -> Iterator[None]:
    """Raise TimeUp in the body once it has been charged `seconds`."""
    stopwatch = Stopwatch()
    thread = threading.get_ident()
    counted = 0.0
    charged = 0.0
    importing = 0.0

    def has_time() -> bool:
        nonlocal counted, charged, importing
        lap = stopwatch.seconds - counted
        counted = stopwatch.seconds
        frame = sys._current_frames().get(thread)
        if callers.is_at_a_prompt(frame, is_own):
            return True
        if importing < IMPORT_SECONDS and callers.is_importing(frame, is_own):
            importing += lap
            return True
        charged += lap
        return charged < seconds or _is_traced_by_a_debugger()

    # With a limit of 0, the stopwatch asks at each of its ticks whether to go on.
    with _interruptible_sleep(), stopwatch.limit(0, paused=has_time):
        yield


def _is_traced_by_a_debugger() -> bool:
    """Code that a debugger follows line by line is many times slower than on the grader."""
    from pytest_timeout import is_debugging

    return bool(is_debugging())


@contextmanager
def _interruptible_sleep() -> Iterator[None]:
    """Windows has no signal that ends a sleep, so there a long one is taken as many short ones."""
    sleep = time.sleep

    def in_naps(seconds: float) -> None:
        end = time.monotonic() + seconds
        sleep(min(seconds, NAP))
        while time.monotonic() < end:
            sleep(NAP)

    if not hasattr(signal, "SIGALRM"):
        time.sleep = in_naps  # type: ignore[assignment]
    try:
        yield
    finally:
        time.sleep = sleep
