"""In an answer that is built from other functions, finds the first call that no right answer makes.

A call is kept as two numbers for each argument, under a hash, so a recording shows none of the solution's steps.
"""

from __future__ import annotations

import functools
import hashlib
import inspect
import math
import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any

import numpy as np

from hwkit.core.model.outcome import Outcome
from hwkit.core.model.probe import Probe, pack
from hwkit.core.running.proxy import namespace_of
from hwkit.core.values.plain import is_numeric, leaves, plain

MAX_CALLS = 12  # An answer that makes more is a loop, and loops differ too much.
MAX_WRONG = 2  # Arguments of one call.
PROBES = 3  # Ordinary cases, which must all point at the same call.
Digest = list[float]
Steps = dict[str, list[list[Digest]]]  # By function and number of calls: for each call, its arguments and result.


@dataclass(frozen=True)
class Step:
    """One of an answer's calls, and the positions of the arguments in it that are wrong."""

    function: str
    number: int  # Among the answer's calls of that function, from 0.
    of: int
    parameters: tuple[int, ...]


def tracing(probe: Probe, names: Iterable[str]) -> Probe:
    """A probe for the calls that the answer itself makes of these functions."""
    return replace(probe, code=pack(functools.partial(_traced, probe.code, list(names))))


def first_wrong(outcome: Outcome, right: Steps) -> Step | None:
    """The first call in a traced outcome whose result no right call has, if it is clear which arguments are wrong."""
    calls = calls_in(outcome)
    names = [name for name, _ in calls]
    for index, (name, mine) in enumerate(calls):
        count = names.count(name)
        theirs = [call for call in right.get(key_of(name, count), []) if len(call) == len(mine)]
        if not theirs:
            return None  # It goes another way.
        if any(is_same(mine[-1], call[-1]) for call in theirs):
            continue
        number = names[:index].count(name)
        counterpart = theirs[number]
        wrong = _differing_arguments(mine, counterpart)
        # Another size, or the arguments of another of these calls, may be a right way that we do not know.
        has_same_size = mine[-1][0] == counterpart[-1][0]
        is_nearest = all(len(wrong) <= len(_differing_arguments(mine, call)) for call in theirs)
        if 0 < len(wrong) <= MAX_WRONG and has_same_size and is_nearest:
            return Step(function=name, number=number, of=count, parameters=wrong)
        return None
    return None


def calls_in(outcome: Outcome) -> list[tuple[str, list[Digest]]]:
    """The calls in a traced outcome: each function's name, and the digests of its arguments and its result."""
    calls = []
    try:
        for name, pairs in outcome.value:
            digests = [[float(size), float(mixture)] for size, mixture in pairs]
            calls.append((str(name), digests))
    except (TypeError, ValueError):  # It may come from a worker, and be anything.
        return []
    return [(name, digests) for name, digests in calls[:MAX_CALLS] if digests]


def is_same(first: Digest, second: Digest) -> bool:
    return all(math.isclose(a, b, abs_tol=1e-6) for a, b in zip(first, second, strict=True))


def key_of(name: str, count: int) -> str:
    """The key in `Steps` for a function that is called `count` times."""
    return hashlib.sha256(f"{name}/{count}".encode()).hexdigest()[:16]


def _differing_arguments(mine: list[Digest], theirs: list[Digest]) -> tuple[int, ...]:
    return tuple(index for index in range(len(mine) - 1) if not is_same(mine[index], theirs[index]))


def _traced(code: bytes, names: list[str], hw: Any) -> list[Any]:
    namespace = namespace_of(hw)
    calls: list[Any] = []
    is_inside = False  # One of the noted functions. What that calls in turn is its own business.

    def noting(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            nonlocal is_inside
            if is_inside or len(calls) > MAX_CALLS:
                return function(*args, **kwargs)
            bound = inspect.signature(function).bind(*args, **kwargs)
            bound.apply_defaults()
            given = [_digest(value) for value in bound.arguments.values()]
            is_inside = True
            result = function(*args, **kwargs)
            calls.append((name, [*given, _digest(result)]))
            is_inside = False
            return result

        return call

    originals = {name: namespace[name] for name in names if isinstance(namespace.get(name), FunctionType)}
    for name, function in originals.items():
        namespace[name] = noting(name, function)
    try:
        pickle.loads(code)(hw)
    finally:
        namespace.update(originals)
    return calls if len(calls) <= MAX_CALLS else []


def _digest(value: Any) -> Digest:
    """How many numbers a value holds, and a mixture of them that depends on their size and their order."""
    arrays = [np.ravel(leaf) for leaf in leaves(plain(value)) if is_numeric(leaf)]
    numbers = np.concatenate([[0.0], *arrays])
    numbers = np.arcsinh(np.nan_to_num(numbers))
    scale = np.abs(numbers).sum() or 1.0
    weights = np.cos(np.arange(numbers.size))
    mixture = np.log(scale) + (numbers * weights).sum() / scale
    return [float(numbers.size), float(mixture)]
