"""CPU time, wall time and peak memory of a command, over its whole process tree. Linux only."""

from __future__ import annotations

import resource
import statistics
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    """What a command took: seconds of CPU and of wall time, and its peak memory."""

    cpu: float
    wall: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.cpu:.2f} | {self.wall:.2f} | {self.mebibytes:.0f}"


def measure(command: Command, folder: Path, every: float = 0.05) -> Cost:
    """Memory is the largest sum of proportional set sizes, sampled `every` so many seconds."""
    before = children_cpu()
    started = time.monotonic()
    peak = 0
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.returncode is None:
            peak = max(peak, _memory(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(every)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(cpu=children_cpu() - before, wall=time.monotonic() - started, mebibytes=peak / 2**20)


def median(costs: list[Cost]) -> Cost:
    return Cost(
        cpu=statistics.median(cost.cpu for cost in costs),
        wall=statistics.median(cost.wall for cost in costs),
        mebibytes=statistics.median(cost.mebibytes for cost in costs),
    )


def children_cpu() -> float:
    """The seconds of all the processes that have ended under this one."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _memory(pid: int) -> int:
    total = 0
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                try:
                    total += process.memory_full_info().pss
                except psutil.AccessDenied:  # A judge closes its memory to all but root. This overstates it.
                    total += process.memory_info().rss
    return total
