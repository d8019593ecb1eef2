"""One right answer that items are made about, and what its changes do on the public cases."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random

import numpy as np

from hwkit.core.feedback.prices import mistakes_alike
from hwkit.core.model.manifest import Manifest, Question
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.model.probe import Probe, Runner
from hwkit.core.model.result import Result
from hwkit.core.quiz import arguments, tracing
from hwkit.core.quiz.changes import Change, Merit, changes_of
from hwkit.core.quiz.listing import Listing
from hwkit.core.quiz.tracing import Trace
from hwkit.core.running.trial import Trial
from hwkit.core.values.compare import Mismatch, Tolerance, compare, matches
from hwkit.core.values.plain import identical, leaves, room_for

EDGE_COST = 0.2  # A condition that costs no more is an edge, and its cases are not typical.
TYPICAL_CASES = 3
TYPICAL_NUMBERS = 5000
MAX_NOTE = 190  # Characters.
OF_SHAPES = ("ValueError", "RuntimeError", "IndexError")  # Other exceptions come from edits that make no sense.


@dataclass
class Subject:
    """An answer that has passed the public `trial`. `run` runs probes on the work that holds it.

    `retry` runs other code through whole suites, each in a fresh process. A laptop has none to run.
    """

    listing: Listing
    manifest: Manifest
    trial: Trial
    run: Runner
    retry: Callable[[Listing], list[Trial]] = lambda _: []
    _results: dict[tuple[str, Result], Result] = field(default_factory=dict)
    _traces: dict[tuple[str, Result, str], Trace | None] = field(default_factory=dict)
    _retried: dict[str, list[Result]] = field(default_factory=dict)

    @property
    def question(self) -> Question:
        return self.trial.question

    @property
    def purpose(self) -> str:
        """The note that says what the answer is for."""
        summary = self.question.docstring.strip().partition("\n\n")[0]
        return "Purpose:  " + " ".join(summary.replace("``", "").split())

    @cached_property
    def checks(self) -> list[Result]:
        return [check for check in self.trial.checks if not (probe_of(check).may_vary or probe_of(check).is_large)]

    @cached_property
    def typical(self) -> list[Result]:
        """A few cases without an edge, in which a size tells as well as possible which axis it belongs to."""
        checks = [check for check in self.checks if not check.is_example and check.size <= TYPICAL_NUMBERS]
        best = sorted(checks, key=_oddness)[:TYPICAL_CASES]
        return [check for check in best if _oddness(check)[:2] == _oddness(best[0])[:2]]

    @cached_property
    def changes(self) -> list[Change]:
        return changes_of(self.listing, {*self.manifest.names, *self.manifest.given}, self.manifest.framework)

    def trace(self, check: Result, listing: Listing | None = None, fill: str = "") -> Trace | None:
        listing = listing or self.listing
        key = listing.text, check, fill
        if key not in self._traces:
            probe = tracing.traced(probe_of(check), listing, fill)
            self._traces[key] = Trace.read(self.run(probe)) if probe else None
        return self._traces[key]

    def failures_in_suites(self, listing: Listing) -> list[Result]:
        """What other code fails in the whole suites. Some of it is hidden, so none of it may be shown."""
        if listing.text not in self._retried:
            self._retried[listing.text] = [failure for trial in self.retry(listing) for failure in trial.failures]
        return self._retried[listing.text]

    def call_note(self, check: Result) -> str:
        """The outline of a case's call. Empty if it has none that is short enough."""
        trace = self.trace(check)
        described = arguments.described(trace.arguments) if trace else ""
        return described if len(described) <= MAX_NOTE else ""

    def results(self, listing: Listing, checks: list[Result]) -> list[Result]:
        """What these checks come to with other code in the answer's place."""
        missing = [check for check in checks if (listing.text, check) not in self._results]
        patch = listing.patch() if missing else None
        outcome = Outcome(fault=Fault(Kind.MISSING))
        for check in missing:
            assert check.expected
            probe = replace(probe_of(check), room=room_for(check.expected.value))
            has_hung = outcome.fault and outcome.fault.kind is Kind.TIMEOUT
            if patch and not has_hung:
                outcome = self.run(tracing.limited(probe, patch))
            parts = []
            if outcome.has_value:
                parts = compare(outcome.value, check.expected.value, probe.tolerance, self.question.returns)
            self._results[listing.text, check] = replace(check, outcome=outcome, parts=parts)
        return [self._results[listing.text, check] for check in checks]

    def result(self, listing: Listing, check: Result) -> Result:
        return self.results(listing, [check])[0]

    def best_first(self, changes: list[Change], checks: list[Result], rng: Random) -> list[Change]:
        """Those changes that are worth an item. Best is one that fails these checks as a catalogued mistake does."""
        ranked = []
        for change in changes:
            failures = [result for result in self.results(change.listing, checks) if result.has_failed]
            is_catalogued = bool(failures) and self._is_catalogued(failures[0])
            if is_catalogued or change.merit > Merit.IF_CATALOGUED:
                ranked.append((change.merit + is_catalogued + 1.5 * rng.random(), change))
        return [change for _, change in sorted(ranked, key=lambda pair: -pair[0])]

    def returns_the_same(self, change: Change, check: Result) -> bool:
        """Whether the first call's own result stays as it was. A case may look at only a part of that."""
        before = self.trace(check)
        after = self.trace(check, change.listing)
        if not before or not after:
            return False
        return identical(after.returned, before.returned) or matches(after.returned, before.returned, Tolerance(1e-4))

    def known_mistake(self, change: Change) -> str:
        """A sentence on the catalogued mistake that a change behaves like in every check, or nothing."""
        trial = Trial(self.question, self.trial.oracle)
        for result in self.results(change.listing, self.checks):
            trial.add(result)
        if trial.faults:  # Many mistakes raise alike.
            return ""
        sentences = list(mistakes_alike(trial))
        return f" It acts like a known mistake: {sentences[0]}" if len(sentences) == 1 else ""

    def _is_catalogued(self, result: Result) -> bool:
        if result.fault:
            return False
        probe = probe_of(result)
        mistakes = [outcome for outcome in self.trial.oracle.mistakes(probe).values() if not outcome.fault]
        return any(matches(result.outcome.value, mistake.value, probe.tolerance) for mistake in mistakes)


def probe_of(check: Result) -> Probe:
    assert check.probe
    return check.probe


def has_raised(result: Result) -> bool:
    return result.fault is not None and result.fault.kind is Kind.RAISED


def is_clear(result: Result) -> bool:
    """Whether a reader could foresee it: it is right, it has wrong numbers or shapes, or its shapes do not fit."""
    fault = result.fault
    if fault:
        return has_raised(result) and fault.name in OF_SHAPES and not fault.in_backward
    return all(part.mismatch not in (Mismatch.DTYPE, Mismatch.NUMBER_KIND) for part in result.parts)


def _oddness(check: Result) -> tuple[int, int, int, int]:
    """Its edges, how few different sizes it has, how little it asks of an answer, and how large it is."""
    edges = [condition for condition in check.special if condition.cost <= EDGE_COST]
    sizes: set[int] = set()
    for leaf in leaves([call.arguments for call in check.calls[:2]]):
        shape = np.shape(leaf) if isinstance(leaf, np.ndarray) else getattr(leaf, "shape", None)
        sizes.update(shape or ())
    is_large = max(sizes, default=0) > 16
    return len(edges) + is_large + bool(sizes & {0, 1}), -min(len(sizes), 5), -min(len(check.special), 1), check.size
