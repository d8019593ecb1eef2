"""The conditions of a listed case, as far as the arguments of its call show them."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence

import numpy as np

from hwkit.core.model import conditions
from hwkit.core.model.conditions import Condition, Label
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Call
from hwkit.core.values.plain import leaves


def conditions_of(label: Label, calls: Sequence[Call], question: Question) -> frozenset[Condition]:
    call = next((call for call in calls if question.covers(call.function) and call.arguments), None)
    if label.generated or call is None:
        return label.conditions
    found = [condition for condition in label.possible if _holds(condition, call)]
    # A suite that names its own conditions has said which cases are ordinary.
    return label.conditions.union(*(c.implied for c in found), () if label.possible else _free(call, question))


def methods_called(calls: Sequence[Call], question: Question) -> frozenset[Condition]:
    """In a class that is one question, a wrong or unwritten method spoils only the cases that call it."""
    if not question.is_class or not question.partial_credit:
        return frozenset()
    names = {call.function.partition(".")[2] for call in calls if question.covers(call.function)} - {"", "__init__"}
    return frozenset(map(conditions.method_called, names))


def _holds(condition: Condition, call: Call) -> bool:
    if condition.holds is None:
        return False
    wanted = inspect.signature(condition.holds).parameters
    if any(name not in call.arguments and p.default is p.empty for name, p in wanted.items()):
        return False
    return bool(condition.holds(**{name: value for name, value in call.arguments.items() if name in wanted}))


def _free(call: Call, question: Question) -> Iterator[Condition]:
    sizes = {size for leaf in leaves(call.arguments) if isinstance(leaf, np.ndarray) for size in leaf.shape}
    if 1 in sizes:
        yield conditions.SIZE_ONE
    if 0 in sizes or any(isinstance(value, list | str) and not value for value in call.arguments.values()):
        yield conditions.EMPTY
    if any(call.arguments.get(name) is not None for name in question.optional):
        yield conditions.OPTION
