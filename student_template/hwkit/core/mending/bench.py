"""What a search needs of the place where it runs, and the count of its runs there."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol

from hwkit.core.mending.batches import Batch, Reading
from hwkit.core.mending.patches import Patch
from hwkit.core.model.outcome import Kind, Outcome
from hwkit.core.model.probe import Probe
from hwkit.core.model.result import Result
from hwkit.core.running.trial import Trial

STEPS_PER_RUN = 100  # A long run counts as one more for each of these.
MOST_STEPS = 50_000  # An answer that takes more has hung.
STEPS_AFTER_A_HANG = 1000  # For an edit of such an answer, and at least for any edit.
STEPS_AFTER_AN_EXCEPTION = 5000
LONGER = 4  # An edit of an answer that gives a value may take this many times its steps.
LEAST_SECONDS = 1.0  # Of CPU time, for a run that hangs inside a library; or SLOWER times that of the answer itself.
SLOWER = 20
FIRST_SECONDS = 20.0  # For the answer itself, which has shown that it ends.


class CutShort(Exception):
    """A safety limit on time has ended a search, which another machine might have finished."""


class Bench(Protocol):
    """Processes that have loaded the work, and are thrown away. They see only public cases."""

    def is_out_of_time(self) -> bool: ...

    def run(self, probe: Probe) -> Outcome: ...

    def run_batch(self, batch: Batch) -> Outcome:
        """What `batches.run_batch` makes of it. After a crash the next batch gets a new process."""

    def trial(self, patches: list[Patch], until_wrong: bool) -> Trial:
        """The public cases of the question, on the work with these patches, in a process that has run nothing else."""


class Runs:
    """Runs edited answers on a bench, and counts the runs."""

    def __init__(self, bench: Bench) -> None:
        self.count = 0
        self._bench = bench
        self._max_steps = MOST_STEPS
        self._seconds = LEAST_SECONDS

    def first(self, result: Result, patches: list[Patch]) -> Reading:
        """Run the answer that is about to be edited, and set the limits of its edits from that."""
        has_timed_out = result.fault is not None and result.fault.kind is Kind.TIMEOUT
        max_steps = STEPS_AFTER_A_HANG if has_timed_out else MOST_STEPS
        seconds = LONGER * LEAST_SECONDS if has_timed_out else FIRST_SECONDS
        reading = self._one(result, patches, max_steps, seconds, is_first=True)
        if reading.has_hung:
            self._max_steps = STEPS_AFTER_A_HANG
            self._seconds = LEAST_SECONDS
            if reading.steps < max_steps:  # No count can end it, so it is not worth an edit.
                return Reading(has_hung=True)
            return reading
        least = STEPS_AFTER_A_HANG if reading.has_value else STEPS_AFTER_AN_EXCEPTION
        self._max_steps = max(least, LONGER * reading.steps)
        self._seconds = max(LEAST_SECONDS, SLOWER * reading.seconds)
        return reading

    def again(self, result: Result, patches: list[Patch]) -> Reading:
        """Run an edited answer on another result, which may be a far larger one."""
        return self._one(result, patches, MOST_STEPS, LONGER * self._seconds)

    def each(self, result: Result, patches: list[Patch], edits: list[Patch]) -> list[Reading]:
        """A reading for each of the edits."""
        assert result.probe and result.expected
        batch = Batch(
            probe=result.probe,
            expected=result.expected.value,
            patches=patches,
            edits=edits,
            max_steps=self._max_steps,
            run_seconds=self._seconds,
        )
        return self._readings(batch)

    def trial(self, patches: list[Patch], until_wrong: bool) -> Trial:
        self._require_time()
        trial = self._bench.trial(patches, until_wrong)
        if any(fault.kind is Kind.DEADLINE for fault in trial.faults):
            raise CutShort
        return trial

    def _one(
        self, result: Result, patches: list[Patch], max_steps: int, seconds: float, is_first: bool = False
    ) -> Reading:
        assert result.probe and result.expected
        if not patches:
            return Reading()
        batch = Batch(
            probe=result.probe,
            expected=result.expected.value,
            patches=patches[:-1],
            edits=patches[-1:],
            max_steps=max_steps,
            run_seconds=seconds,
            is_first=is_first,
        )
        (reading,) = self._readings(batch)
        return reading

    def _readings(self, batch: Batch) -> list[Reading]:
        self._require_time()
        outcome = self._bench.run_batch(batch)
        if outcome.fault and outcome.fault.kind is Kind.DEADLINE:
            raise CutShort
        if isinstance(outcome.value, list) and len(outcome.value) == len(batch.edits):
            readings = [Reading.from_plain(data) for data in outcome.value]
            for reading in readings:
                self.count += 1 + max(0, reading.steps) // STEPS_PER_RUN
            return readings
        if len(batch.edits) == 1:
            self.count += 1
            return [Reading()]
        # One of the edits ended the process. Run alone, it takes no other with it.
        readings = []
        for edit in batch.edits:
            readings += self._readings(replace(batch, edits=[edit]))
        return readings

    def _require_time(self) -> None:
        if self._bench.is_out_of_time():
            raise CutShort
