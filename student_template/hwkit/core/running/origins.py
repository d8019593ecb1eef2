"""Finds the operation and the line that first made a NaN or an infinity, by running one failed case again.

The case runs as a probe like any other, so the laptop and the grader do it alike. That probe raises at the operation,
and the fault then holds the student's line.
"""

from __future__ import annotations

import functools
import io
import pickle
import sys
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np

from hwkit.core.model.outcome import Fault, Kind
from hwkit.core.model.probe import Runner, pack
from hwkit.core.model.result import Result
from hwkit.core.model.scoring import deductions
from hwkit.core.running.trial import Trial
from hwkit.core.values.compare import Comparison, Mismatch
from hwkit.core.values.plain import leaves, room_for


class FirstNaN(BaseException):
    """Raised with the name of the operation. It is no Exception, so that an answer's own `except` lets it pass."""


class FirstInfinity(BaseException):
    """The same, for an infinity."""


MAX_TRACED = 2  # Cases, which is as many as a verdict shows.
NAN = FirstNaN.__name__
INFINITY = FirstInfinity.__name__
# These hand out memory as they find it, or numbers that were made elsewhere.
NO_ARITHMETIC = {"empty", "empty_like", "new_empty", "get", "tensor", "as_tensor", "new_tensor"}


def found_in(trial: Trial, runner: Runner) -> dict[Result, list[Fault]]:
    """The origins in those failures with a wrong NaN or infinity that a verdict may show."""
    failures = [failure for failure in trial.failures if failure.probe and _wrong_values(failure).size]
    if not failures or any(failure.is_fatal for failure in trial.failures):
        return {}
    failures.sort(key=lambda failure: (len(failure.special), bool(failure.claim), failure.size))
    chosen = []
    for condition in deductions(trial.question, trial.results)[:MAX_TRACED]:
        chosen += [failure for failure in failures if failure.shows(condition)][:1]
    return {failure: _traced(failure, runner) for failure in dict.fromkeys(chosen or failures[:1])}


def _traced(failure: Result, runner: Runner) -> list[Fault]:
    """Where the case makes its first infinity, if that comes first, and its first NaN, if the result holds one."""
    has_nan = bool(np.isnan(_wrong_values(failure)).any())
    first = _first(failure, runner, infinities=True)
    if first is None:
        return []
    if first.name == NAN:
        return [first] if has_nan else []
    if not has_nan:
        return [first]
    nan = _first(failure, runner, infinities=False)
    return [first, nan] if nan else []


def _wrong_values(failure: Result) -> Any:
    """The NaNs and infinities that stand where other values should."""
    return np.concatenate([[], *map(_not_finite, failure.parts)])


def _not_finite(part: Comparison) -> Any:
    if part.mismatch is not Mismatch.VALUES:
        return []
    return part.actual[(part.excesses > 1) & ~np.isfinite(part.actual)]


def _first(failure: Result, runner: Runner, infinities: bool) -> Fault | None:
    assert failure.probe and failure.expected
    code = pack(functools.partial(_run_until_made, failure.probe.code, infinities))
    fault = runner(replace(failure.probe, code=code, room=room_for(failure.expected.value))).fault
    if fault is None or fault.kind is not Kind.RAISED or not fault.frames:
        return None
    return fault if fault.name in (NAN, INFINITY) else None


def _run_until_made(code: bytes, infinities: bool, hw: Any) -> None:
    """Run a pickled probe, quietly, and raise at the first operation that makes a NaN or, if asked, an infinity."""
    probe = pickle.loads(code)
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(io.StringIO()))
        stack.enter_context(redirect_stderr(io.StringIO()))
        stack.callback(setattr, sys, "breakpointhook", sys.breakpointhook)
        sys.breakpointhook = lambda *args, **kwargs: None
        stack.enter_context(np.errstate(invalid="log", divide="log", over="log", call=_NumpyLog(infinities)))
        if "torch" in sys.modules:
            stack.enter_context(_torch_mode(infinities))
        probe(hw)


class _NumpyLog:
    """Takes numpy's reports, such as "Warning: invalid value encountered in sqrt"."""

    def __init__(self, infinities: bool) -> None:
        self.infinities = infinities

    def write(self, report: str) -> None:
        operation = report.split()[-1]
        if "invalid value" not in report:
            if self.infinities:
                raise FirstInfinity(operation)
        elif operation != "cast":  # That one makes an integer of a NaN.
            raise FirstNaN(operation)


def _torch_mode(infinities: bool) -> Any:
    """A context in which each operation of torch is looked at."""
    import torch

    def holds(values: Any, test: Any) -> bool:
        for leaf in leaves(values):
            if isinstance(leaf, float) and test(torch.tensor(leaf, dtype=torch.float64)):
                return True
            if isinstance(leaf, torch.Tensor) and leaf.is_floating_point() and test(leaf).any():
                return True
        return False

    class Mode(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            # The inputs come first, since an operation may overwrite them.
            had_nan = holds([args, kwargs], torch.isnan)
            had_infinity = holds([args, kwargs], torch.isinf)
            result = function(*args, **kwargs or {})
            operation = getattr(function, "__name__", "").strip("_")
            if had_nan or operation in NO_ARITHMETIC:
                return result
            if holds(result, torch.isnan):
                raise FirstNaN(operation)
            if infinities and not had_infinity and holds(result, torch.isinf):
                raise FirstInfinity(operation)
            return result

    return Mode()
