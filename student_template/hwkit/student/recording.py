"""The outputs that `gradework build` records, which stand in for the reference on a student's laptop."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from hwkit.core.model.outcome import KitError, Outcome
from hwkit.core.running.probe import Expected, Oracle, Probe
from hwkit.core.values.plain import decode, encode

RECORDING_FILE = "_kit/recorded.bin"
FORMAT = 2  # In format 1 the mistakes are not encoded apart.
RESTORE = "This is a fault in the kit, not in your answer. Restore this folder's tests from the zip, or tell the staff."


class Recorded(NamedTuple):
    value: Any
    call: str
    call_shapes: str
    fingerprint: list[float]

    @property
    def made(self) -> tuple[()]:
        """Not recorded: the student's own run makes the same calls."""
        return ()


def record(probes: list[Probe], oracle: Oracle, checked: set[str], steps: dict[str, Any]) -> bytes:
    """Record the reference on every probe, and the mistakes on those whose keys are in `checked`."""
    entries = {}
    for probe in probes:
        expected = oracle.expected(probe)
        mistakes = oracle.mistakes(probe) if probe.key in checked and not probe.is_large else {}
        entries[probe.key] = (
            tuple(getattr(expected, name) for name in Recorded._fields),
            encode({sentence: _stored(outcome, expected) for sentence, outcome in mistakes.items()}),  # Seldom read.
        )
    tests = dict.fromkeys((probe.question, probe.key.rpartition("#")[0]) for probe in probes)
    return encode(
        {"format": FORMAT, "probes": entries, "tests": dict(Counter(name for name, _ in tests)), "steps": steps}
    )


def _stored(outcome: Outcome, expected: Expected) -> Any:
    if outcome.fault:
        return Outcome(outcome.value, replace(outcome.fault, frames=(), shapes="")).to_plain()
    return None if outcome.value is expected.value else outcome.to_plain()


class Recording:
    def __init__(self, folder: Path) -> None:
        try:
            data = decode((folder / RECORDING_FILE).read_bytes())
        except (OSError, ValueError):
            raise KitError(f"{RECORDING_FILE} is missing or damaged. {RESTORE}") from None
        if data["format"] > FORMAT:
            raise KitError(f"hwkit is older than {folder.name}. Copy the hwkit folder from its zip.")
        self._entries = data["probes"]
        self.tests = Counter[str](data["tests"])  # How many public tests each question has.
        self.steps = data.get("steps", {})

    def expected(self, probe: Probe) -> Expected:
        if probe.key not in self._entries:
            raise KitError(f"No output is recorded for {probe.key}. {RESTORE}")
        return Recorded(*self._entries[probe.key][0])

    def mistakes(self, probe: Probe) -> dict[str, Outcome]:
        (value, *_), mistakes = self._entries[probe.key]
        mistakes = decode(mistakes) if isinstance(mistakes, bytes) else mistakes
        return {
            sentence: Outcome(value) if stored is None else Outcome.from_plain(stored)
            for sentence, stored in mistakes.items()
        }
