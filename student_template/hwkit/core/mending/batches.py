"""The loop that runs edited answers, in a process that is thrown away, and what it says of each run.

A run is ended after a count of steps, which is the same on any machine. A step is one round of a loop, or one call
of a function, in the student's own file. Within a library nothing is counted, so there a limit on time ends the run,
or else the process.
"""

from __future__ import annotations

import builtins
import difflib
import faulthandler
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from hwkit.core.mending import sorts
from hwkit.core.mending.patches import TICK, Patch, installed
from hwkit.core.model.outcome import Kind, Outcome
from hwkit.core.model.probe import Probe
from hwkit.core.running.homework import Homework
from hwkit.core.running.surroundings import seed_generators
from hwkit.core.running.timer import TimeUp, time_limit
from hwkit.core.values.compare import Comparison, compare
from hwkit.core.values.plain import is_numeric, leaves, room_for

FARTHEST = 1e12  # In tolerances. A value that is further off, or is not a number, counts as this far.
NEAR_NAMES = 4
GRACE_SECONDS = 0.5  # Past a run's limit, until its process is ended.
WALL_FACTOR = 4  # A limit on CPU time is this many times longer where only wall time can be told.


@dataclass(frozen=True)
class Batch:
    """Runs of one public probe. Each has all of `patches`, and one of `edits` on top."""

    probe: Probe
    expected: Any
    patches: list[Patch]
    edits: list[Patch]
    max_steps: int  # Of one run.
    run_seconds: float  # Of one run, for a hang inside a library, where no step is counted.
    is_first: bool = False  # Whether edits are to be made from its reading, which then needs the near names.

    @property
    def seconds(self) -> float:
        return 1 + len(self.edits) * self.run_seconds


@dataclass(frozen=True)
class Reading:
    """How near one run came to the expected value. The defaults describe a run that ended its process."""

    has_value: bool = False
    malformed: int = 0  # Outputs that have another structure or shape.
    wrong: int = 0  # Outputs that are wrong in any way. A changed argument counts as one.
    distance: float = 0.0  # Grows with the errors of the wrong outputs.
    mixture: float = 0.0  # Of all its numbers. It tells two values apart.
    steps: int = 0
    seconds: float = 0.0
    has_hung: bool = False
    reached: str = ""  # The functions that it came to, with spaces between.
    exception: str = ""  # The name of its type.
    line: int = 0  # That raised, or 0.
    unknown: str = ""  # The name or the attribute that Python did not find.
    near: str = ""  # Attributes that are spelled like the unknown one, with spaces between.
    sorts: str = ""  # Of its expressions, if its code notes them.

    @property
    def is_right(self) -> bool:
        return self.has_value and not self.wrong

    @property
    def remoteness(self) -> tuple[float, ...]:
        """Less is nearer to right. Without a value, an answer that got further is nearer."""
        return not self.has_value, -self.line, self.malformed, self.wrong, self.distance

    @classmethod
    def from_plain(cls, data: Any) -> Reading:
        """Read what a worker sent, which cannot be trusted."""
        types = [type(field.default) for field in fields(cls)]
        if not isinstance(data, tuple) or [type(item) for item in data] != types:
            return cls()
        return cls(*data)


def run_batch(homework: Homework, batch: Batch, may_exit: bool = True) -> Outcome:
    """An outcome whose value holds the fields of a reading for each edit.

    If it `may_exit`, a run that cannot be interrupted ends this process, and so does not use up the whole batch's time.
    """
    readings = []
    homework.tells_shapes = False
    with installed(batch.patches, homework.namespace):
        for edit in batch.edits:
            with installed([edit], homework.namespace):
                reading = _run(homework, batch, may_exit)
            readings.append(tuple(vars(reading).values()))
    return Outcome(readings)


class _Counter:
    """Counts the steps of one run, and ends the run when they are too many."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.steps = 0
        self.reached: set[str] = set()

    def tick(self, function: str) -> bool:
        if self.steps >= self.most:
            raise TimeUp
        self.steps += 1
        self.reached.add(function)
        return True


@contextmanager
def _exit_after(seconds: float) -> Iterator[None]:
    """End the process if the body takes longer. Python cannot interrupt a library, as in `lstsq` of an infinity."""
    if hasattr(signal, "setitimer"):
        outer_timer = signal.setitimer(signal.ITIMER_PROF, seconds)  # Nothing handles its signal.
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, *outer_timer)
    else:
        faulthandler.dump_traceback_later(WALL_FACTOR * seconds, exit=True)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()


def _run(homework: Homework, batch: Batch, may_exit: bool) -> Reading:
    probe = batch.probe
    counter = _Counter(batch.max_steps)
    setattr(builtins, TICK, counter.tick)
    notes = sorts.Notes()
    setattr(builtins, sorts.NOTE, notes.note)
    seed_generators()
    started = time.process_time()
    last_resort = _exit_after(batch.run_seconds + GRACE_SECONDS) if may_exit else nullcontext()
    try:
        with last_resort, time_limit(batch.run_seconds, cpu=True):
            outcome = homework.run(probe.code, probe.question, room_for(batch.expected))
    except TimeUp:
        return Reading(has_hung=True, steps=counter.steps)
    seconds = time.process_time() - started
    facts = _of_value(outcome, batch) if outcome.has_value else _of_fault(outcome, homework, batch)
    reached = " ".join(sorted(counter.reached))
    return Reading(steps=counter.steps, seconds=seconds, reached=reached, sorts=notes.written(), **facts)


def _of_value(outcome: Outcome, batch: Batch) -> dict[str, Any]:
    parts = compare(outcome.value, batch.expected, batch.probe.tolerance)
    wrong = [part for part in parts if part.wrong]
    return {
        "has_value": True,
        "malformed": sum(part.malformed for part in wrong),
        "wrong": len(wrong) + (1 if outcome.fault else 0),
        "distance": round(float(sum(_distance(part) for part in wrong)), 2),
        "mixture": _mixture(outcome.value) if batch.probe.may_vary else 0.0,
    }


def _distance(part: Comparison) -> float:
    excesses = FARTHEST if part.excesses is None else part.excesses
    return float(np.mean(np.log1p(np.fmin(excesses, FARTHEST))))


def _mixture(value: Any) -> float:
    arrays = [np.ravel(leaf) for leaf in leaves(value) if is_numeric(leaf)]
    numbers = np.arcsinh(np.nan_to_num(np.concatenate([[0.0], *arrays]).real))
    return round(float(numbers @ np.cos(np.arange(numbers.size))), 3)


def _of_fault(outcome: Outcome, homework: Homework, batch: Batch) -> dict[str, Any]:
    fault = outcome.fault
    assert fault
    if fault.kind is Kind.TIMEOUT:
        return {"has_hung": True}
    facts: dict[str, Any] = {"exception": fault.name}
    for file, line, _ in fault.frames:
        if file == homework.path.name:
            facts["line"] = line
    error = homework.last_error
    if isinstance(error, NameError | AttributeError) and error.name:
        facts["unknown"] = error.name
        if isinstance(error, AttributeError) and batch.is_first:
            facts["near"] = " ".join(_near_attributes(error.obj, error.name))
    return facts


def _near_attributes(owner: object, name: str) -> list[str]:
    with suppress(Exception):  # The student's own objects can do anything.
        known = [attribute for attribute in dir(owner) if attribute.startswith("_") == name.startswith("_")]
        return difflib.get_close_matches(name, known, NEAR_NAMES)
    return []
