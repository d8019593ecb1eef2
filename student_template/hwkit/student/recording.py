"""The outputs that `gradework build` records, which stand in for the reference on a student's laptop.

The file is plain data (see `values.plain`): a dict of
    format    FORMAT
    tests     how many public tests each question has
    steps     the calls that right answers make, by the probe's key (see `mending.steps`)
    prices    for each question, the share of the points that each mistake loses, by its sentence
    probes    by key, a dict of the reference's `value`, the `description` of its calls, the `fingerprint` of their
              inputs, and the `mistakes`

`mistakes` is encoded once more, since it is seldom read. It holds, by each mistake's sentence, None where the
mistake passes, and otherwise its value and the identity of its fault, if any.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from hwkit.core.feedback.calls import fingerprint
from hwkit.core.feedback.wording import RESTORE
from hwkit.core.model.outcome import Call, Fault, Kind, KitError, Outcome
from hwkit.core.model.probe import Expected, Probe
from hwkit.core.values.plain import decode, encode

RECORDING_FILE = "_kit/recorded.bin"
FORMAT = 3


class Recording:
    """The oracle of the student's computer."""

    def __init__(self, folder: Path) -> None:
        try:
            stored = decode((folder / RECORDING_FILE).read_bytes())
        except (OSError, ValueError):
            raise KitError(f"{RECORDING_FILE} is missing or damaged. {RESTORE}") from None
        if stored["format"] > FORMAT:
            raise KitError(f"hwkit is older than {folder.name}. Copy the hwkit folder from its zip.")
        data = _migrated(stored)
        self.tests = Counter[str](data["tests"])
        self.steps = data["steps"]
        self._entries = data["probes"]
        self._prices = data["prices"]

    def expected(self, probe: Probe) -> Expected:
        entry = self._entry(probe)
        size, _ = entry["fingerprint"]
        return Expected(entry["value"], size=int(size), description=entry["description"])

    def mistakes(self, probe: Probe, among: Collection[str] | None = None) -> dict[str, Outcome]:
        entry = self._entry(probe)
        outcomes = {}
        for sentence, stored in decode(entry["mistakes"]).items():
            if among is None or sentence in among:
                outcomes[sentence] = Outcome(entry["value"]) if stored is None else _outcome(*stored)
        return outcomes

    def prices(self, question: str) -> dict[str, float]:
        return dict(self._prices.get(question, {}))

    def require_same_inputs(self, probe: Probe, calls: Sequence[Call]) -> None:
        """Raise KitError unless the probe made its calls with the inputs that were recorded."""
        pairs = zip(fingerprint(calls), self._entry(probe)["fingerprint"], strict=True)
        if not all(math.isclose(mine, recorded, abs_tol=1e-6) for mine, recorded in pairs):
            raise KitError(f"The inputs of {probe.key} are not the ones that were recorded.")

    def _entry(self, probe: Probe) -> dict[str, Any]:
        if probe.key not in self._entries:
            raise KitError(f"No output is recorded for {probe.key}.")
        return self._entries[probe.key]


def _outcome(value: Any, identity: tuple[str, str, str, str] | None) -> Outcome:
    if identity is None:
        return Outcome(value)
    kind, name, text, detail = identity
    return Outcome(value, Fault(Kind(kind), name, text, detail))


def _migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored recording in today's format.

    In formats 1 and 2 an entry is a pair of tuples, and a fault has further items after its identity. They have
    no prices. Format 1 does not encode the mistakes apart, and has no steps.
    """
    if stored["format"] == FORMAT:
        return stored
    entries = {}
    for key, (reference, mistakes) in stored["probes"].items():
        value, description, _, inputs = reference
        if stored["format"] == 2:
            mistakes = decode(mistakes)
        for sentence, outcome in mistakes.items():
            if outcome and outcome[1]:
                mistakes[sentence] = outcome[0], outcome[1][:4]
        entries[key] = {"value": value, "description": description, "fingerprint": inputs, "mistakes": encode(mistakes)}
    steps = stored.get("steps", {})
    return {"format": FORMAT, "tests": stored["tests"], "steps": steps, "prices": {}, "probes": entries}
