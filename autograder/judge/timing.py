"""How much time a submission gets. Points depend on its CPU time and its time asleep, and never on wall time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from hwkit.core.model.manifest import Manifest

T = TypeVar("T")

TIME_OUT_MARGIN = 180  # How far Gradescope's time-out lies beyond the deadline. The default, 420, gives ten minutes.
GRADESCOPE_CPUS = 0.5
GRADER_SECONDS = 50  # The CPU time that is kept for the grader's own work.
LEAST_SHARE = 0.5  # The seconds that a question gets, however much the others have used.


def time_out(manifest: Manifest) -> float:
    """The wall time after which Gradescope ends a run."""
    return manifest.deadline_seconds + TIME_OUT_MARGIN


def allowance(manifest: Manifest) -> float:
    """The seconds that a submission may use on any route: no more than Gradescope can give before its time-out."""
    on_gradescope = GRADESCOPE_CPUS * time_out(manifest) - GRADER_SECONDS
    return min(manifest.deadline_seconds, on_gradescope)


def shares(tasks: list[T], end: float, clock: Callable[[], float]) -> Iterator[tuple[T, float]]:
    """Each task with its seconds: all that are left, less half an equal share for each later task."""
    if not tasks:
        return
    half_share = (end - clock()) / (2 * len(tasks))
    for number, task in enumerate(tasks, 1):
        kept = half_share * (len(tasks) - number)
        yield task, max(end - clock() - kept, LEAST_SHARE)
