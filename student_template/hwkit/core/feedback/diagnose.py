"""Names the cause of a failure: a known mistake if the outputs match one, else a general pattern."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from hwkit.core.feedback.patterns import recognise
from hwkit.core.model.conditions import Conditions
from hwkit.core.model.outcome import Kind, Outcome
from hwkit.core.model.probe import Oracle
from hwkit.core.model.result import Result
from hwkit.core.running.trial import Trial
from hwkit.core.values.compare import matches
from hwkit.core.values.plain import is_numeric, leaves


@dataclass(frozen=True)
class Diagnosis:
    """The likely cause of a trial's failures."""

    sentence: str
    known: bool  # Whether it is an entry of the assignment's catalogue.
    shown_by: list[Result]
    factor: float | None = None  # Where the result is off by a constant factor.

    def explains(self, failure: Result) -> bool:
        return failure in self.shown_by


def diagnose(trial: Trial) -> Diagnosis | None:
    """The one cause that fits the checks so far. Where none or several fit, there is no diagnosis."""
    checks = [check for check in trial.checks if check.probe and not check.probe.is_large]  # Mistakes skip those.
    failures = [check for check in checks if check.has_failed]
    passes = [check for check in checks if not check.has_failed]
    if not failures or any(failure.is_fatal for failure in failures):
        return None
    alike = {check: _mistakes_like(check, trial.oracle) for check in checks}

    def fitting(group: list[Result]) -> set[str]:
        """The mistakes that behave as the answer does in all these checks."""
        return set.intersection(*(alike[check] for check in group))

    always = fitting(checks)
    # Zeros, NaN or an error come from many bugs; they count only beside tests that the mistake also passes.
    if len(always) == 1 and (passes or _are_distinctive(failures)):
        return Diagnosis(always.pop(), known=True, shown_by=failures)
    for group in _plainest(failures):
        # With two bugs at once, the cases of one condition may still show one of them alone, to several digits.
        here = fitting(group + passes)
        if not always and len(here) == 1 and sum(map(_has_digits, group)) > 1:
            return Diagnosis(here.pop(), known=True, shown_by=group)
        pattern = recognise(group)
        if pattern:
            return Diagnosis(pattern.sentence, known=False, shown_by=group, factor=pattern.factor)
    return None


def _plainest(failures: list[Result]) -> list[list[Result]]:
    """The failures that a cause must explain: the ordinary ones, or else all those of one condition by itself."""
    groups: dict[Conditions, list[Result]] = {}
    for failure in failures:
        if not failure.is_example:
            groups.setdefault(failure.special, []).append(failure)
    if not groups:
        return [failures]
    plainest = [special for special in groups if not any(other < special for other in groups)]
    plainest.sort(key=lambda special: -sum(condition.cost for condition in special))
    return [groups[special] for special in plainest]


def _mistakes_like(check: Result, oracle: Oracle) -> set[str]:
    """The sentences of the catalogued mistakes that come to the same as the answer in this check."""
    assert check.probe
    mistakes = oracle.mistakes(check.probe)
    return {sentence for sentence, outcome in mistakes.items() if _is_same(check, outcome)}


def _is_same(check: Result, mistake: Outcome) -> bool:
    assert check.probe and check.expected
    tolerance = check.probe.tolerance
    if check.fault and mistake.fault:
        if check.fault.identity != mistake.fault.identity:
            return False
        has_values = check.fault.leaves_a_value and mistake.value is not None
        return not has_values or matches(check.outcome.value, mistake.value, tolerance)
    if check.fault or mistake.fault:
        return False
    if mistake.value is check.expected.value:  # That is how an oracle says that the mistake passes.
        return not check.has_failed
    return check.has_failed and matches(check.outcome.value, mistake.value, tolerance)


def _wrong_numbers(failure: Result) -> Any:
    """The finite numbers in the wrong outputs, as one flat array."""
    wrong = [part.actual for part in failure.parts if part.wrong]
    arrays = [np.ravel(leaf) for leaf in leaves(wrong) if is_numeric(leaf)]
    numbers = np.concatenate([[], *arrays])
    return numbers[np.isfinite(numbers)]


def _has_digits(failure: Result) -> bool:
    """Whether a wrong number is too far from round to agree with a mistake's by chance."""
    numbers = _wrong_numbers(failure)
    return bool((np.abs(numbers - numbers.round(2)) > 1e-4).any())


def _has_text(failure: Result) -> bool:
    returned = leaves([part.actual for part in failure.parts])
    return any(isinstance(leaf, str | bytes) and leaf for leaf in returned)


def _are_distinctive(failures: list[Result]) -> bool:
    """Whether these failures are unlikely to come from more than one bug."""
    for failure in failures:
        if failure.fault and failure.fault.kind in (Kind.CHANGED, Kind.SIGNATURE):
            return True
        if _has_text(failure) or _has_digits(failure):
            return True
    numbers = np.concatenate([_wrong_numbers(failure) for failure in failures])
    return np.unique(numbers).size > 1
