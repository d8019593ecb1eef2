"""Describes how a failed result is wrong, in the conditions that need no declaring. `scoring` chooses among them."""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np

from hwkit.core.model import conditions
from hwkit.core.model.conditions import Condition, Conditions
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Kind
from hwkit.core.model.result import Result
from hwkit.core.values.compare import Comparison, Mismatch, Tolerance, compare, matches
from hwkit.core.values.plain import identical, leaves

MAX_REORDERED = 5  # Outputs, of which every order is tried.


def with_flaws(result: Result, question: Question) -> Result:
    """A failed result, with its `flaws` and `is_partly_right` filled in."""
    flaws: list[Conditions] = []
    if result.fault and result.fault.kind is Kind.CHANGED:
        flaws.append(frozenset({conditions.CHANGED}))
    if result.claim or not result.probe or not result.outcome.has_value:
        # There is no value to describe, so only a condition of the case can excuse it.
        return replace(result, flaws=flaws or [frozenset()], is_partly_right=False)

    tolerance = result.probe.tolerance
    right: list[Comparison] = []  # The parts with right values, however they are wrapped.
    wrong: list[Comparison] = []
    faulty: list[tuple[Comparison, list[Condition]]] = []
    for part in result.parts:
        wrappings = _wrappings(part, tolerance, question)
        if part.wrong:
            faulty.append((part, wrappings))
        if part.wrong and not wrappings:
            wrong.append(part)
        else:
            right.append(part)

    is_reordered = bool(faulty) and _is_reordered(result.parts, question, tolerance)
    for part, wrappings in faulty:
        flaw = frozenset(conditions.wrong_output(name, len(question.returns)) for name in _to_blame(part, wrong))
        if is_reordered:
            flaw |= {conditions.OTHER_ORDER}
        if wrappings:
            flaws += [flaw | {wrapping} for wrapping in wrappings]
        else:
            flaws.append(flaw)
    is_partly_right = is_reordered or not wrong or any(part.output and _takes_work(part, result) for part in right)
    return replace(result, flaws=flaws, is_partly_right=is_partly_right)


def _to_blame(part: Comparison, wrong: list[Comparison]) -> list[str]:
    """The named outputs that account for a wrong part."""
    if part.output:
        return [part.output]
    if part.is_gradient:  # The gradient of a wrong output is wrong with it.
        return [other.output for other in wrong if other.output]
    return []


def _takes_work(part: Comparison, result: Result) -> bool:
    """Whether a right output earns something by itself. One of all zeros or ones, or an input handed back, does not."""
    expected = part.expected
    if expected is None:
        return False
    if isinstance(expected, np.ndarray) and ((expected == 0).all() or (expected == 1).all()):
        return False
    given = leaves([call.arguments for call in result.calls])
    return not any(identical(expected, leaf) for leaf in given)


def _wrappings(part: Comparison, tolerance: Tolerance, question: Question) -> list[Condition]:
    """How right values are wrapped wrongly, if that is all that is wrong with the part."""
    if part.mismatch is Mismatch.STRUCTURE and _has_extra_output(part, tolerance, question):
        return [conditions.EXTRA_OUTPUT]
    if part.mismatch not in (Mismatch.SHAPE, Mismatch.DTYPE, Mismatch.NUMBER_KIND):
        return []
    if part.actual.squeeze().shape != part.expected.squeeze().shape:
        return []
    reshaped = part.actual.reshape(part.expected.shape)
    if not (tolerance.excess(reshaped, part.expected) <= 1).all():
        return []
    found = []
    if part.mismatch is Mismatch.SHAPE:
        found.append(conditions.EXTRA_AXIS)
    if not matches(reshaped, part.expected, tolerance):
        found.append(conditions.OTHER_DTYPE)
    return found


def _has_extra_output(part: Comparison, tolerance: Tolerance, question: Question) -> bool:
    if not isinstance(part.actual, tuple):
        return False
    asked_for: object
    if isinstance(part.expected, tuple):
        asked_for = part.actual[: len(part.expected)]
    else:
        asked_for = part.actual[0] if part.actual else None
    return not any(found.wrong for found in compare(asked_for, part.expected, tolerance, question.returns))


def _is_reordered(parts: list[Comparison], question: Question, tolerance: Tolerance) -> bool:
    """Whether one other order of the named outputs makes every call of the probe right."""
    count = len(question.returns)
    outputs = [part for part in parts if part.output == part.name]
    if not outputs or count > MAX_REORDERED or len(outputs) % count:
        return False
    others = [part for part in parts if part.output != part.name]
    if any(part.wrong and not part.is_gradient for part in others):
        return False
    calls = [outputs[start : start + count] for start in range(0, len(outputs), count)]

    def is_right_in(order: tuple[int, ...]) -> bool:
        for call in calls:
            for index, part in zip(order, call, strict=True):
                if not matches(call[index].actual, part.expected, tolerance):
                    return False
        return True

    _, *other_orders = itertools.permutations(range(count))
    return any(map(is_right_in, other_orders))
