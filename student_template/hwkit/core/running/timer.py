"""Time limits for code that runs in this process, on Unix and on Windows."""

from __future__ import annotations

import ctypes
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

AGAIN = 0.2  # Seconds until TimeUp is raised again, in case a bare `except` swallowed it.
TICK = 0.01  # Seconds between two looks of a stopwatch.
AWAKE_SHARE = 0.1  # Code that used less CPU than this share of a tick was asleep.


class TimeUp(BaseException):
    """Raised inside code that has run past its limit."""


@contextmanager
def time_limit(seconds: float, *, cpu: bool = False, paused: Callable[[], bool] = bool) -> Iterator[None]:
    """Raise TimeUp in the body after `seconds` of wall or CPU time, unless `paused()` is true."""
    yield from _alarm(first=seconds, then=AGAIN, is_up=lambda: not paused(), cpu=cpu)


class Stopwatch:
    """Counts the seconds that code computes or sleeps, and not those that it waits for a busy machine.

    It looks at every tick. A sleeping process sees each tick, and has used next to no CPU. One that waits for the
    machine sees a tick only when it runs again, and has then had its turn on the CPU since the last.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._cpu = 0.0
        self._wall = 0.0

    @contextmanager
    def limit(self, seconds: float, paused: Callable[[], bool] = bool) -> Iterator[None]:
        """Count the body's time, and raise TimeUp in it after `seconds`, unless `paused()` is true."""
        end = self.seconds + seconds

        def is_up() -> bool:
            nonlocal end
            computed = self._lap()
            is_asleep = computed < AWAKE_SHARE * TICK
            self.seconds += TICK if is_asleep else computed
            if self.seconds < end or paused():
                return False
            end = self.seconds + AGAIN
            return True

        self._lap()
        try:
            yield from _alarm(first=TICK, then=TICK, is_up=is_up)
        finally:
            self.seconds += self._lap()

    def _lap(self) -> float:
        """The CPU seconds since the last lap. Computing on several cores at once counts once."""
        cpu = time.process_time()
        wall = time.perf_counter()
        computed = min(cpu - self._cpu, wall - self._wall)
        self._cpu = cpu
        self._wall = wall
        return computed


def _alarm(first: float, then: float, is_up: Callable[[], bool], cpu: bool = False) -> Iterator[None]:
    """Ask `is_up` after `first` seconds and every `then` seconds from there on. A yes raises TimeUp in the body."""
    if hasattr(signal, "SIGALRM") and threading.current_thread() is threading.main_thread():
        return _by_signal(first, then, is_up, cpu)
    return _by_thread(first, then, is_up)


def _by_signal(first: float, then: float, is_up: Callable[[], bool], cpu: bool) -> Iterator[None]:
    def ring(*_: object) -> None:
        if is_up():
            raise TimeUp

    clock = signal.ITIMER_VIRTUAL if cpu else signal.ITIMER_REAL
    number = signal.SIGVTALRM if cpu else signal.SIGALRM
    previous = signal.signal(number, ring)
    outer_timer = signal.setitimer(clock, first, then)
    try:
        yield
    finally:
        signal.setitimer(clock, 0)
        signal.signal(number, previous)
        signal.setitimer(clock, *outer_timer)


def _by_thread(first: float, then: float, is_up: Callable[[], bool]) -> Iterator[None]:
    target = ctypes.c_ulong(threading.get_ident())
    done = threading.Event()

    def ring() -> None:
        delay = first
        while not done.wait(delay):
            if is_up():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(target, ctypes.py_object(TimeUp))
            delay = then

    thread = threading.Thread(target=ring, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
