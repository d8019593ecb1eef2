"""A time limit for code running in this process, on Unix and on Windows."""

from __future__ import annotations

import ctypes
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

AGAIN = 0.2  # Seconds until TimeUp is raised again, in case a bare `except` swallowed it.


class TimeUp(BaseException):
    """Raised inside code that has run past its limit."""


@contextmanager
def time_limit(seconds: float, *, cpu: bool = False, paused: Callable[[], bool] = bool) -> Iterator[None]:
    """Raise TimeUp in the body after `seconds` of wall or CPU time, unless `paused()` is true."""
    if hasattr(signal, "SIGALRM") and threading.current_thread() is threading.main_thread():
        limit = _by_signal(seconds, cpu, paused)
    else:
        limit = _by_thread(seconds, paused)
    yield from limit


def _by_signal(seconds: float, cpu: bool, paused: Callable[[], bool]) -> Iterator[None]:
    def ring(*_: object) -> None:
        if not paused():
            raise TimeUp

    clock, number = (signal.ITIMER_VIRTUAL, signal.SIGVTALRM) if cpu else (signal.ITIMER_REAL, signal.SIGALRM)
    previous = signal.signal(number, ring)
    signal.setitimer(clock, seconds, AGAIN)
    try:
        yield
    finally:
        signal.setitimer(clock, 0)
        signal.signal(number, previous)


def _by_thread(seconds: float, paused: Callable[[], bool]) -> Iterator[None]:
    target, done = ctypes.c_ulong(threading.get_ident()), threading.Event()

    def ring() -> None:
        delay = seconds
        while not done.wait(delay):
            if not paused():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(target, ctypes.py_object(TimeUp))
            delay = AGAIN

    thread = threading.Thread(target=ring, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
