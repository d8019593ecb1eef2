"""Sends a worker several probes in one message, which is cheaper than taking turns with it at every probe."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from autograder.judge.staging import ConfinedRunner
from hwkit.core.model.outcome import Outcome
from hwkit.core.model.probe import Probe

MAX_PROBES = 64  # Of one message.
MAX_BYTES = 2**18


class RunnerAhead:
    """A runner that is told which probes will come, in `stretches` that no other probe interrupts.

    The worker may run some that come after a wrong value, and a crash cannot be laid to one of them. So this is only
    for a trial that is run again if it is wrong.
    """

    def __init__(self, runner: ConfinedRunner, stretches: list[list[Probe]]) -> None:
        self._runner = runner
        self._stretches = deque(deque(stretch) for stretch in stretches if stretch)
        self._outcomes = deque[Outcome]()  # Of the first probes of the first stretch.

    def __call__(self, probe: Probe) -> Outcome:
        if not self._stretches or probe != self._stretches[0][0]:
            return self._runner(probe)
        stretch = self._stretches[0]
        if not self._outcomes:
            self._outcomes += self._runner.run_several(list(_one_message(stretch)))
        outcome = self._outcomes.popleft()
        stretch.popleft()
        if outcome.fault:
            self._stretches.clear()  # From here on, cases may be left out.
        elif not stretch:
            self._stretches.popleft()
        return outcome


def _one_message(probes: deque[Probe]) -> Iterator[Probe]:
    """The first probe, and as many more as are worth sending with it."""
    size = 0
    for count, probe in enumerate(probes):
        size += len(probe.code)
        if count and (count == MAX_PROBES or size > MAX_BYTES):
            return
        yield probe
