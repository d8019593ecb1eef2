"""Measures one worker from outside. Waiting for a processor or for the disk counts for nothing."""

from __future__ import annotations

import time
from contextlib import suppress

import psutil

from autograder.sandbox.channel import TICK_SECONDS
from autograder.sandbox.linux import IS_LINUX

STALE_SECONDS = 0.02  # Asking the system at every probe would cost a twentieth of a grading.
LONGEST_STEP = 2 * TICK_SECONDS  # A longer gap between two looks means that the judge itself was held up.
BUSY = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
STOPPED = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)


class Meter:
    """The seconds that a process has spent computing and `asleep`, and for how long it has now been `stopped`."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._process: psutil.Process | None = None
        self._cpu = 0.0
        self._cpu_read_at = time.monotonic()
        self._looked_at = time.monotonic()
        self._cpu_at_look = 0.0
        self._was_idle = False
        self.asleep = 0.0
        self.stopped = 0.0

    @property
    def cpu(self) -> float:
        now = time.monotonic()
        if now - self._cpu_read_at > STALE_SECONDS:
            self._cpu_read_at = now
            with suppress(psutil.Error):  # It has gone, and the last reading stands.
                times = self._found().cpu_times()
                self._cpu = times.user + times.system
        return self._cpu

    def begin(self) -> None:
        """The process has been given work. Until now it was waiting for that, which is not sleeping."""
        self._looked_at = time.monotonic()
        self._was_idle = False
        self.stopped = 0.0

    def look(self) -> None:
        """Note what the process is doing, while the judge waits for it."""
        now = time.monotonic()
        if now - self._looked_at < TICK_SECONDS / 2:
            return
        step = min(now - self._looked_at, LONGEST_STEP)
        computed = self.cpu - self._cpu_at_look
        self._looked_at = now
        self._cpu_at_look += computed

        states = self._states()
        if any(state in STOPPED for state in states):
            self.stopped = step if computed else self.stopped + step
            self._was_idle = False
            return
        self.stopped = 0.0
        # macOS calls a sleeping process running.
        is_idle = not any(state in BUSY for state in states) if IS_LINUX else computed == 0
        # One look is not enough: it may have just sent its reply.
        if is_idle and self._was_idle:
            self.asleep += max(step - computed, 0)
        self._was_idle = is_idle

    def _states(self) -> list[str]:
        """Of all its threads, since one may sleep while it waits for another that is starved."""
        try:
            process = self._found()
            if IS_LINUX and process.num_threads() > 1:
                return [psutil.Process(thread.id).status() for thread in process.threads()]
            return [process.status()]
        except psutil.Error:  # A thread has just ended.
            return [psutil.STATUS_RUNNING]

    def _found(self) -> psutil.Process:
        if self._process is None:
            self._process = psutil.Process(self._pid)
        return self._process
