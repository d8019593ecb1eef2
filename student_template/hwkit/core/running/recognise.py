"""The conditions of a case, as far as its marks and the arguments of its calls show them."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator, Sequence

import numpy as np

from hwkit.core.model import conditions
from hwkit.core.model.conditions import Condition, Conditions
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Call
from hwkit.core.running.case import Case
from hwkit.core.values.plain import leaves

_signature = functools.lru_cache(256)(inspect.signature)


def conditions_of(case: Case, calls: Sequence[Call], question: Question) -> Conditions:
    """A generated case has the conditions that it was made for. A listed one may show more in its first call."""
    if case.is_generated:
        return case.conditions
    with_arguments = [call for call in calls if question.covers(call.function) and call.arguments]
    if not with_arguments:
        return case.conditions
    call = with_arguments[0]
    if not case.possible:  # A suite that names its own conditions has said which cases are ordinary.
        return case.conditions.union(_free(call, question))
    found = case.conditions
    for condition in case.possible:
        if _holds(condition, call):
            found |= condition.implied
    return found


def methods_called(calls: Sequence[Call], question: Question) -> Conditions:
    """In a class that is one question, a wrong or unwritten method spoils only the cases that call it."""
    if not question.is_class:
        return frozenset()
    names = {call.function.partition(".")[2] for call in calls if question.covers(call.function)}
    return frozenset(map(conditions.method_called, names - {"", "__init__"}))


def _holds(condition: Condition, call: Call) -> bool:
    if condition.holds is None:
        return False
    arguments = {}
    for name, parameter in _signature(condition.holds).parameters.items():
        if name in call.arguments:
            arguments[name] = call.arguments[name]
        elif parameter.default is parameter.empty:
            return False
    return bool(condition.holds(**arguments))


def _free(call: Call, question: Question) -> Iterator[Condition]:
    """The conditions that need no declaring."""
    sizes: set[int] = set()
    for leaf in leaves(call.arguments):
        if isinstance(leaf, np.ndarray):
            sizes.update(leaf.shape)
    if 1 in sizes:
        yield conditions.SIZE_ONE
    if 0 in sizes or any(isinstance(value, list | str) and not value for value in call.arguments.values()):
        yield conditions.EMPTY
    if any(call.arguments.get(name) is not None for name in question.optional):
        yield conditions.OPTION
