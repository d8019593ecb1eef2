"""Names the cause of a failure: a known mistake if the outputs match one, else a general pattern."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwkit.core.feedback.patterns import recognise
from hwkit.core.model.conditions import Condition
from hwkit.core.model.outcome import Kind, Outcome
from hwkit.core.running.trial import Evidence, Finding, Trial
from hwkit.core.values.compare import matches
from hwkit.core.values.plain import is_numeric, leaves

TELLING_FAULTS = (Kind.RAISED, Kind.UNUSABLE, Kind.CHANGED, Kind.SIGNATURE)


@dataclass(frozen=True)
class Diagnosis:
    """`known` is true for an entry of the assignment's catalogue. `shown_by` holds the probes that show it."""

    sentence: str
    known: bool
    shown_by: list[Evidence]
    factor: float | None = None

    def explains(self, finding: Finding) -> bool:
        return any(evidence.probe is finding.probe for evidence in self.shown_by)


def diagnose(trial: Trial) -> Diagnosis | None:
    """The one cause that fits the evidence so far. Where none or several fit, there is no diagnosis."""
    checks = [evidence for evidence in trial.evidence if not evidence.probe.is_large]  # No mistake is run on those.
    failures = [evidence for evidence in checks if evidence.wrong]
    if not failures or any(e.outcome.fault and e.outcome.fault.kind not in TELLING_FAULTS for e in failures):
        return None
    alike = {
        id(evidence): {
            sentence for sentence, outcome in trial.oracle.mistakes(evidence.probe).items() if _same(evidence, outcome)
        }
        for evidence in checks
    }
    always = set.intersection(*alike.values())
    # Zeros, NaN or an error come from many bugs; they count only beside tests that the mistake also passes.
    if len(always) == 1 and (len(failures) < len(checks) or _are_distinctive(failures)):
        return Diagnosis(always.pop(), True, failures)
    passes = [alike[id(evidence)] for evidence in checks if not evidence.wrong]
    for group in _plainest(trial, failures):
        # With two bugs at once, the cases of one condition may still show one of them alone, to several digits.
        fitting = set.intersection(*(alike[id(evidence)] for evidence in group), *passes)
        if not always and len(fitting) == 1 and sum(map(_has_digits, group)) > 1:
            return Diagnosis(fitting.pop(), True, group)
        if pattern := recognise(group):
            return Diagnosis(pattern.sentence, False, group, pattern.factor)
    return None


def _plainest(trial: Trial, failures: list[Evidence]) -> list[list[Evidence]]:
    """The failures that a cause must explain: the ordinary ones, or else all those of one condition by itself."""
    samples = {id(sample.finding.probe): sample for sample in trial.samples if sample.finding}
    groups = defaultdict[frozenset[Condition], list[Evidence]](list)
    for evidence in failures:
        if not (sample := samples[id(evidence.probe)]).is_example:
            groups[sample.conditions - sample.sides].append(evidence)
    plainest = [found for found in groups if not any(other < found for other in groups)]
    plainest.sort(key=lambda found: -sum(condition.cost for condition in found))
    return [groups[found] for found in plainest] or [failures]


def _same(evidence: Evidence, mistake: Outcome) -> bool:
    mine, theirs = evidence.outcome.fault, mistake.fault
    if mine and theirs:
        if replace(mine, frames=(), shapes="") != replace(theirs, frames=(), shapes=""):
            return False
        has_values = mine.leaves_a_value and mistake.value is not None
        return not has_values or matches(evidence.outcome.value, mistake.value, evidence.probe.tolerance)
    if mine or theirs:
        return False
    if mistake.value is evidence.expected.value:
        return not evidence.wrong
    tolerance = evidence.probe.tolerance
    return evidence.wrong and matches(evidence.outcome.value, mistake.value, tolerance)


def _wrong_numbers(evidence: Evidence) -> Any:
    wrong = [part.actual for part in evidence.parts if part.wrong]
    numbers = np.concatenate([[], *(np.ravel(leaf) for leaf in leaves(wrong) if is_numeric(leaf))])
    return numbers[np.isfinite(numbers)]


def _has_digits(evidence: Evidence) -> bool:
    numbers = _wrong_numbers(evidence)
    return bool((np.abs(numbers - numbers.round(2)) > 1e-4).any())


def _are_distinctive(failures: list[Evidence]) -> bool:
    if any(e.outcome.fault and e.outcome.fault.kind in (Kind.CHANGED, Kind.SIGNATURE) for e in failures):
        return True
    text = any(
        isinstance(leaf, str | bytes) and leaf for e in failures for part in e.parts for leaf in leaves(part.actual)
    )
    return (
        text or any(map(_has_digits, failures)) or np.unique(np.concatenate([*map(_wrong_numbers, failures)])).size > 1
    )
