"""Answers that are made from the reference: right ones in another form, and empty ones that must earn nothing."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from autograder.judge.reference import Reference
from autograder.judge.suite import Suite
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Outcome
from hwkit.core.model.probe import Probe, Runner
from hwkit.core.values.plain import MAX_BYTES, is_numeric, leaves, plain

Change = Callable[[Any], Any]  # Of one array, number or string.


def other_forms(reference: Reference, question: Question) -> Iterator[tuple[str, Runner]]:
    """Right answers that return their values in another form, each with its label."""
    yield "the reference rounded to float32", _altered(reference, question, _to_float32)
    if reference.job.manifest.framework_of(question.name) == "numpy":
        yield "the reference with lists for arrays", _altered(reference, question, _to_list)


def empty_answers(suite: Suite, question: Question) -> Iterator[tuple[str, Runner]]:
    """Answers that do no work, each with its label."""
    reference = suite.reference
    if question.starter and not question.measure:
        yield "the starter code alone", _starter_alone(reference, question)
    if question.is_class:
        return
    if question.takes_nothing and not question.measure:  # Its right answer is a constant, which may be 0 or 1.
        if _returns_data(suite, question):
            yield "another constant", _altered(reference, question, _to_another)
        return
    if question.measure:  # Running its reference again would train again. Zeros and ones are its constants.
        yield "an answer of zeros", _altered_outcome(reference, _to_zero)
        yield "an answer of ones", _altered_outcome(reference, _to_one)
    else:
        if _returns_data(suite, question):
            yield "an answer of zeros", _altered(reference, question, _to_zero)
            yield "an answer of ones", _altered(reference, question, _to_one)
        yield "a constant answer", _constant(reference, question)
    for index, parameter in enumerate(question.parameters):
        yield f"handing back {parameter}", _wrapped(reference, question, functools.partial(_argument, index))


def empty_body(reference: Reference, question: Question) -> Runner:
    """An answer that does nothing, and so returns None."""
    return _wrapped(reference, question, lambda *args, **kwargs: None)


def _starter_alone(reference: Reference, question: Question) -> Runner:
    """The stub, as it is once a student has deleted each line that raises."""
    stubs = reference.solution.stubs([name for name in reference.solution.nodes if name != question.name])
    return reference.runner(reference.answer(stubs.replace(f'raise NotImplementedError("{question.name}")', "pass")))


def _returns_data(suite: Suite, question: Question) -> bool:
    """Whether the reference returns numbers or text, and not just an object."""
    returned = []

    def noting(right: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        returned.append(right(*args, **kwargs))
        return returned[-1]

    suite.run(question, False, _wrapped(suite.reference, question, noting), 0)
    first = plain(returned[:1], MAX_BYTES, modules=False)
    return any(is_numeric(leaf) or isinstance(leaf, str | bytes) for leaf in leaves(first))


def _constant(reference: Reference, question: Question) -> Runner:
    """An answer that always returns what is right for its first call."""
    kept: list[Any] = []

    def constant(right: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if not kept:
            kept.append(right(*args, **kwargs))
        value = kept[0]
        return value.detach().clone() if hasattr(value, "detach") else copy.copy(value)

    return _wrapped(reference, question, constant)


def _argument(index: int, right: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return args[index]


def _altered(reference: Reference, question: Question, change: Change) -> Runner:
    """The reference, with `change` applied to all that it returns."""

    def altered(right: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return _changed(right(*args, **kwargs), change)

    return _wrapped(reference, question, altered)


def _altered_outcome(reference: Reference, change: Change) -> Runner:
    """The same for a whole probe, from the value that is already known."""

    def run(probe: Probe) -> Outcome:
        changed = _changed(reference.expected(probe).value, change)
        return Outcome(plain(changed, MAX_BYTES))

    return run


def _wrapped(reference: Reference, question: Question, wrapper: Callable[..., Any]) -> Runner:
    """The reference, with an answer that calls `wrapper` on the right answer and the arguments."""
    homework = reference.answer(banning=False)
    target = question.target
    right = target.find(homework.namespace)

    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(right, *args, **kwargs)

    answer: Any = wrapped
    if target.method:
        declared = vars(homework.namespace[target.holder])[target.method]
        if declared is not right:  # A property, a class method or a static one.
            answer = type(declared)(wrapped)
    target.put(homework.namespace, answer)
    return reference.runner(homework)


def _changed(value: Any, change: Change) -> Any:
    if isinstance(value, tuple):
        return tuple(_changed(item, change) for item in value)
    if isinstance(value, list):
        return [_changed(item, change) for item in value]
    if isinstance(value, dict):
        return {key: _changed(item, change) for key, item in value.items()}
    if is_numeric(value) or isinstance(value, str | bytes) or hasattr(value, "nbytes"):
        return change(value)
    return value


def _to_zero(value: Any) -> Any:
    return value * 0


def _to_one(value: Any) -> Any:
    if isinstance(value, str):
        return "1"
    if isinstance(value, bytes):
        return b"1"
    return value * 0 + 1


def _to_another(value: Any) -> Any:
    if isinstance(value, str | bytes):
        return value + _to_one(value)
    return value + abs(value) + 1  # Far enough for any relative tolerance.


def _to_float32(value: Any) -> Any:
    if isinstance(value, float):
        return np.float32(value)
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return value.astype(np.float32)
    if hasattr(value, "is_floating_point") and value.is_floating_point():
        return value.float()
    return value


def _to_list(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.size:
        return value.tolist()
    return value
