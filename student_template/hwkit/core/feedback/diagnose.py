"""Names the cause of a failure if the outputs single out a known mistake, and else a symptom that they show."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hwkit.core.feedback.patterns import recognise
from hwkit.core.model.conditions import Conditions
from hwkit.core.model.outcome import Fault, Outcome
from hwkit.core.model.probe import Oracle
from hwkit.core.model.result import Result
from hwkit.core.running.trial import Trial
from hwkit.core.values.compare import Comparison, Mismatch, matches
from hwkit.core.values.plain import is_numeric, leaves

NOT_FINITE = "the result holds NaN or infinity."


@dataclass(frozen=True)
class Diagnosis:
    """The likely cause of a trial's failures, or a symptom that they show."""

    sentence: str
    known: bool  # Whether it is an entry of the assignment's catalogue.
    shown_by: list[Result]
    factor: float | None = None  # Where the result is off by a constant factor.
    origins: dict[Result, list[Fault]] = field(default_factory=dict)  # Of a NaN or an infinity. See `running.origins`.

    def explains(self, failure: Result) -> bool:
        return failure in self.shown_by


def diagnose(trial: Trial) -> Diagnosis | None:
    """The one known mistake that the checks single out, or else a symptom, or nothing."""
    checks = _compared(trial)
    failures = [check for check in checks if check.has_failed]
    if any(failure.is_fatal for failure in failures):
        return None
    return _known_cause(trial, failures) or _pattern(failures) or _not_finite(trial)


def shows_only_a_symptom(trial: Trial) -> bool:
    """Whether it fails, and only in ways that many bugs share. No mistake is then named."""
    failures = [check for check in _compared(trial) if check.has_failed]
    return bool(failures) and not _are_distinctive(failures)


def _same_as(trial: Trial) -> set[str]:
    """The sentences of all the catalogued mistakes that behave as a failed answer does, in every check."""
    checks = _compared(trial)
    failures = [check for check in checks if check.has_failed]
    if not failures or any(failure.is_fatal for failure in failures):
        return set()
    return _fitting(checks, trial.oracle)


def _are_distinctive(failures: list[Result]) -> bool:
    """Whether the wrong values of these failures are unlikely to come from more than one bug.

    Many bugs end in NaN, in one constant, in the same exception or in a changed argument, so those count for nothing.
    """
    if any(_has_text(failure) or _has_digits(failure) for failure in failures):
        return True
    numbers = np.concatenate([[], *map(_wrong_numbers, failures)])
    if np.unique(numbers).size > 1:
        return True
    return sum(map(_has_a_telling_shape, failures)) > 1


def _compared(trial: Trial) -> list[Result]:
    """The checks that the mistakes are run on, which are all but the large ones."""
    return [check for check in trial.checks if check.probe and not check.probe.is_large]


def _fitting(checks: list[Result], oracle: Oracle) -> set[str]:
    """The mistakes that behave as the answer does in all these checks. Failures rule out most, so they come first."""
    first, *others = sorted(checks, key=lambda check: not check.has_failed)
    fitting = _mistakes_like(first, oracle, among=None)
    for check in others:
        if not fitting:
            break
        fitting = _mistakes_like(check, oracle, among=fitting)
    return fitting


def _known_cause(trial: Trial, failures: list[Result]) -> Diagnosis | None:
    always = _same_as(trial)
    if len(always) == 1 and _are_distinctive(failures):
        return Diagnosis(always.pop(), known=True, shown_by=failures)
    if always:
        return None
    # With two bugs at once, the cases of one condition may still show one of them alone, to several digits.
    passes = [check for check in _compared(trial) if not check.has_failed]
    for group in _plainest(failures):
        if sum(map(_has_digits, group)) > 1:
            here = _fitting(group + passes, trial.oracle)
            if len(here) == 1:
                return Diagnosis(here.pop(), known=True, shown_by=group)
    return None


def _not_finite(trial: Trial) -> Diagnosis | None:
    if not trial.origins:
        return None
    return Diagnosis(NOT_FINITE, known=False, shown_by=list(trial.origins), origins=trial.origins)


def _pattern(failures: list[Result]) -> Diagnosis | None:
    for group in _plainest(failures):
        pattern = recognise(group)
        if pattern is None:
            continue
        if pattern.is_a_multiple:
            # A few special cases may be multiples by chance, as when a gradient is added twice. So all must agree.
            pattern = recognise(failures) if any(failure.is_ordinary for failure in group) else None
        if pattern:
            return Diagnosis(pattern.sentence, known=False, shown_by=pattern.shown_by, factor=pattern.factor)
    return None


def _plainest(failures: list[Result]) -> list[list[Result]]:
    """The failures that a cause must explain: the ordinary ones, or else all those of one condition by itself."""
    groups: dict[Conditions, list[Result]] = {}
    for failure in failures:
        if not failure.is_example:
            groups.setdefault(failure.special, []).append(failure)
    if not groups:
        return [failures] if failures else []
    plainest = [special for special in groups if not any(other < special for other in groups)]
    plainest.sort(key=lambda special: -sum(condition.cost for condition in special))
    return [groups[special] for special in plainest]


def _mistakes_like(check: Result, oracle: Oracle, among: set[str] | None) -> set[str]:
    """The sentences of the catalogued mistakes that come to the same as the answer in this check."""
    assert check.probe
    mistakes = oracle.mistakes(check.probe, among)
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
    """The finite numbers that are wrong, as one flat array."""
    wrong = [_wrong_values(part) for part in failure.parts if part.wrong]
    arrays = [np.ravel(leaf) for leaf in leaves(wrong) if is_numeric(leaf)]
    numbers = np.concatenate([[], *arrays])
    return numbers[np.isfinite(numbers)]


def _wrong_values(part: Comparison) -> Any:
    """The wrong elements of an output. Its right ones say nothing about the bug."""
    if part.mismatch is not Mismatch.VALUES:
        return part.actual
    return part.actual[part.excesses > 1]


def _has_digits(failure: Result) -> bool:
    """Whether a wrong number is too far from round to agree with a mistake's by chance."""
    numbers = _wrong_numbers(failure)
    return bool((np.abs(numbers - numbers.round(2)) > 1e-4).any())


def _has_text(failure: Result) -> bool:
    returned = leaves([part.actual for part in failure.parts if part.wrong])
    return any(isinstance(leaf, str | bytes) and leaf for leaf in returned)


def _has_a_telling_shape(failure: Result) -> bool:
    """Whether an output is wrong in some of its elements only, as a mask can be. Their places then tell the bug."""
    for part in failure.parts:
        if part.mismatch is Mismatch.VALUES and np.isfinite(part.actual).all() and np.unique(part.actual).size > 1:
            return True
    return False
