"""In an answer that is built from other functions, finds the first call that no right answer makes.

A call is kept as two numbers for each argument, under a hash, so a recording shows none of the solution's steps.
"""

from __future__ import annotations

import functools
import hashlib
import inspect
import math
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any

import numpy as np

from hwkit.core.model.outcome import Outcome
from hwkit.core.running.probe import Probe, pack
from hwkit.core.running.proxy import namespace_of
from hwkit.core.values.plain import is_numeric, leaves, plain

MAX_CALLS = 12  # An answer that makes more is a loop, and loops differ too much.
PROBES = 3  # Ordinary cases, which must all point at the same call.
Digest = list[float]
Steps = dict[str, list[list[Digest]]]  # By function and number of calls: for each call, its arguments and result.


@dataclass(frozen=True)
class Step:
    function: str
    number: int  # Among the answer's calls of that function, from 0.
    of: int
    parameters: tuple[int, ...]


def tracing(probe: Probe, names: Iterable[str]) -> Probe:
    """A probe for the calls that the answer itself makes of these functions."""
    return replace(probe, code=pack(functools.partial(_traced, probe.code, list(names))))


def known(outcomes: list[Outcome]) -> Steps:
    """The calls of the reference, which comes first, where no other right answer contradicts them."""
    first, *others = (_grouped(outcome) for outcome in outcomes)
    return {
        key: calls
        for key, calls in first.items()
        if all(any(all(map(_same, call, ours)) for ours in calls) for other in others for call in other.get(key, ()))
    }


def first_wrong(outcome: Outcome, right: Steps) -> Step | None:
    calls = _calls(outcome)
    counts = {name: sum(other == name for other, _ in calls) for name, _ in calls}
    for index, (name, mine) in enumerate(calls):
        theirs = [call for call in right.get(_key(name, counts[name]), ()) if len(call) == len(mine)]
        if not theirs:
            return None  # It goes another way.
        if any(_same(mine[-1], call[-1]) for call in theirs):
            continue
        number = sum(other == name for other, _ in calls[:index])
        differing = [tuple(i for i in range(len(mine) - 1) if not _same(mine[i], call[i])) for call in theirs]
        wrong = differing[number]
        # Another size, or the arguments of another of these calls, may be a right way that we do not know.
        if 0 < len(wrong) <= 2 and len(wrong) == min(map(len, differing)) and mine[-1][0] == theirs[number][-1][0]:
            return Step(name, number, counts[name], wrong)
        return None
    return None


def _traced(code: bytes, names: list[str], hw: Any) -> list[Any]:
    namespace, calls, depth = namespace_of(hw), list[Any](), 0

    def noting(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            nonlocal depth
            if depth or len(calls) > MAX_CALLS:
                return function(*args, **kwargs)
            bound = inspect.signature(function).bind(*args, **kwargs)
            bound.apply_defaults()
            given, depth = [_digest(value) for value in bound.arguments.values()], 1
            result = function(*args, **kwargs)
            calls.append((name, [*given, _digest(result)]))
            depth = 0
            return result

        return call

    originals = {name: namespace[name] for name in names if isinstance(namespace.get(name), FunctionType)}
    namespace.update({name: noting(name, function) for name, function in originals.items()})
    try:
        pickle.loads(code)(hw)
    finally:
        namespace.update(originals)
    return calls if len(calls) <= MAX_CALLS else []


def _digest(value: Any) -> Digest:
    arrays = [np.ravel(leaf) for leaf in leaves(plain(value)) if is_numeric(leaf)]
    numbers = np.arcsinh(np.nan_to_num(np.concatenate([[0.0], *arrays])))
    size = np.abs(numbers).sum() or 1.0
    return [float(numbers.size), float(np.log(size) + (numbers * np.cos(np.arange(numbers.size))).sum() / size)]


def _same(first: Digest, second: Digest) -> bool:
    return all(math.isclose(a, b, abs_tol=1e-6) for a, b in zip(first, second, strict=True))


def _calls(outcome: Outcome) -> list[tuple[str, list[Digest]]]:
    with suppress(TypeError, ValueError):  # It may come from a worker, and be anything.
        calls = [(str(name), [[float(a), float(b)] for a, b in digests]) for name, digests in outcome.value]
        return [call for call in calls[:MAX_CALLS] if call[1]]
    return []


def _grouped(outcome: Outcome) -> Steps:
    by_name = defaultdict[str, list[list[Digest]]](list)
    for name, digests in _calls(outcome):
        by_name[name].append(digests)
    return {_key(name, len(calls)): calls for name, calls in by_name.items()}


def _key(name: str, count: int) -> str:
    return hashlib.sha256(f"{name}/{count}".encode()).hexdigest()[:16]
