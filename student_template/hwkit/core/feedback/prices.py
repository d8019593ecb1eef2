"""Finds the price of a wrong answer that is a catalogued mistake.

This asks for more than a diagnosis does. The answer must do what the mistake does in every check of the trial, and
what it does must be something that takes the work. Only that trial counts, so that public results, which a student
can read in the recording, earn no hidden point.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from hwkit.core.model.outcome import Outcome
from hwkit.core.model.result import Result
from hwkit.core.model.scoring import ORDINARY_NEEDED
from hwkit.core.running.trial import Trial
from hwkit.core.values.compare import Comparison, Tolerance, as_array, matches
from hwkit.core.values.plain import encode, is_numeric, leaves


def price(trial: Trial) -> float | None:
    """The cost of the catalogued mistake that the answer is, or None. Of several that fit, the dearest counts."""
    alike = mistakes_alike(trial)
    if not alike or not _is_distinctive(trial):
        return None
    return max(alike.values())


def mistakes_alike(trial: Trial) -> dict[str, float]:
    """The price of each mistake that a failed answer behaves like throughout, by its sentence."""
    if trial.question.measure or any(failure.is_fatal for failure in trial.failures):
        return {}
    checks = [result for result in trial.results if _is_compared(result)]
    failed = [check for check in checks if check.has_failed]
    passed = [check for check in checks if not check.has_failed]
    if not failed:
        return {}
    for failure in trial.failures:
        if not _is_compared(failure) and not _follows_from(failure, failed):
            return {}

    alike = trial.oracle.prices(trial.question.name)
    for check in failed + passed:
        if not alike:
            break
        assert check.probe
        outcomes = trial.oracle.mistakes(check.probe, among=alike)
        alike = {sentence: cost for sentence, cost in alike.items() if _is_same(check, outcomes[sentence])}
    return alike


def _is_compared(result: Result) -> bool:
    """Whether the oracle knows what the mistakes make of it. It does not for a property or a large input."""
    return result.is_check and result.probe is not None and not result.probe.is_large


def _follows_from(failure: Result, failed: list[Result]) -> bool:
    """Whether a failure that cannot be compared lies in a kind of case where a check shows the mistake."""
    if failure.fault and not any(_how_it_ends(check.outcome) == _how_it_ends(failure.outcome) for check in failed):
        return False
    return any(check.conditions - check.sides <= failure.conditions for check in failed)


def _how_it_ends(outcome: Outcome) -> tuple[str, str] | None:
    """Its fault, without the text. That differs between versions of a library, and a price must not."""
    if outcome.fault is None:
        return None
    return outcome.fault.kind, outcome.fault.name


def _is_same(check: Result, mistake: Outcome) -> bool:
    assert check.probe and check.expected
    if _how_it_ends(check.outcome) != _how_it_ends(mistake):
        return False
    if not check.outcome.has_value:
        return not mistake.has_value
    if not mistake.fault and mistake.value is check.expected.value:  # That is how an oracle says that it passes.
        return not check.has_failed
    return check.has_failed and matches(check.outcome.value, mistake.value, check.probe.tolerance)


def _is_distinctive(trial: Trial) -> bool:
    """Whether the answer works out a value where it fails, and several different values from random inputs."""
    has_telling_failure = False
    values: set[bytes] = set()
    for check in filter(_is_compared, trial.results):
        worked_out = [part.actual for part in _telling_parts(check) if _takes_work(part.actual, check)]
        if worked_out and check.has_failed:
            has_telling_failure = True
        if worked_out and check.is_random:
            values.add(encode(worked_out))
        if has_telling_failure and len(values) >= ORDINARY_NEEDED:
            return True
    return False


def _telling_parts(check: Result) -> list[Comparison]:
    """The wrong outputs, or else the wrong gradients, or else all outputs. An input handed back has gradients too."""
    outputs = [part for part in check.parts if not part.is_gradient]
    wrong_outputs = [part for part in outputs if part.wrong]
    wrong_gradients = [part for part in check.parts if part.wrong and part.is_gradient]
    return wrong_outputs or wrong_gradients or outputs


def _takes_work(value: Any, check: Result) -> bool:
    """Whether it holds anything but None, NaN, zeros, ones, arrays of one number, and inputs handed back."""
    if _is_an_input(value, check):
        return False
    if isinstance(value, str | bytes):
        return bool(value)
    if isinstance(value, dict):
        return any(_takes_work(item, check) for item in value.values())
    numbers = None if isinstance(value, tuple) else as_array(value)
    if numbers is None:
        return isinstance(value, list | tuple) and any(_takes_work(item, check) for item in value)
    finite = np.unique(numbers[np.isfinite(numbers)])
    if numbers.size == 1:
        return finite.size == 1 and finite[0] not in (0, 1)
    return finite.size > 1 or (finite.size == 1 and bool(np.isinf(numbers).any()))  # A mask may hold 0 and -inf.


def _is_an_input(value: Any, check: Result) -> bool:
    for call in check.calls:
        arguments = list(call.arguments.values())
        arrays = [leaf for leaf in leaves(arguments) if is_numeric(leaf) and np.ndim(leaf)]
        if any(matches(value, given, Tolerance()) for given in arguments + arrays):
            return True
    return False
