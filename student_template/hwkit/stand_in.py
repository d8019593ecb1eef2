"""Lets an experiment train in full when a right answer is too slow for that.

A library then stands in for the student's functions, once both have given the same results on a small input. The
library's side is the module `stand_ins.py` beside `experiment.py`, which is imported only if it may be needed.
"""

from __future__ import annotations

import importlib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwkit.lab import Lab, LabError

TOLERANCE = 1e-4  # A share of the largest value. Rounding to float32 costs about 1e-6.
LENIENCY = 1.5  # Code that takes no more than this many times the library's time is kept, however slow the machine.


def choose(
    lab: Lab,
    functions: str,
    *,
    trial: Callable[[Any], Mapping[str, Any]],
    steps: Sequence[Callable[[Any], object]],
    seconds: float,
    yours: Any = None,
    module: str = "stand_ins",
) -> Any:
    """The code to train with: `yours`, which is `lab.hw` unless given, or else the stand-ins in `module`.

    `functions` names, for the student, what would be replaced. `trial` and each of `steps` take either code.
    `trial` returns named results for one small input. The last of `steps` is a whole step of training, which may
    take `seconds` of CPU time. Those before it are smaller, so that very slow code never starts a whole one.
    """
    yours = yours or lab.hw
    library = None
    limit = seconds
    for step in steps:
        cost = _seconds(step, yours)
        if cost > limit and library is None:
            library = _library(functions, module)
            limit = max(limit, LENIENCY * _seconds(steps[-1], library))
        if cost > limit:
            _require_agreement(lab, functions, trial, yours, library)
            return library
    return yours


def _require_agreement(
    lab: Lab, functions: str, trial: Callable[[Any], Mapping[str, Any]], yours: Any, library: Any
) -> None:
    """End the experiment if the two differ on the trial. Otherwise say that the library stands in."""
    expected = trial(library)
    gaps = {name: gap(value, expected[name]) for name, value in trial(yours).items()}
    wrong = [name for name, size in gaps.items() if math.isnan(size) or size > TOLERANCE]
    if wrong:
        raise LabError(
            f"Your {functions} would train too slowly, and {library.LIBRARY} cannot stand in: on a small input, "
            f"your code differs from it in {' and '.join(wrong)}. Run the tests to find the cause."
        )
    lab.result(
        f"stand-in for {functions}",
        gaps,
        f"Your {functions} would train too slowly. On a small input your code agrees with {library.LIBRARY}, to "
        f"{max(gaps.values()):.0e} of the largest value, so this training and its results use that instead.",
    )


def gap(values: Any, expected: Any) -> float:
    """The largest difference, as a share of the largest expected value. Both are numbers, arrays or lists of them."""
    ours = _flat(values)
    theirs = _flat(expected)
    if ours.shape != theirs.shape:
        return math.inf
    largest = np.abs(theirs).max() or 1
    return float(np.abs(ours - theirs).max() / largest)


def with_gradients(name: str, output: Any, weights: Sequence[Any]) -> dict[str, Any]:
    """For a trial in torch: a tensor, and the gradients that a fixed mixture of its entries gives to `weights`."""
    import torch

    mixture = (output.flatten() * torch.arange(output.numel()).cos()).sum()
    found = torch.autograd.grad(mixture, weights, materialize_grads=True) if mixture.requires_grad else []
    return {name: output, f"the gradients of {name}": found}


def through_torch(function: Callable[..., Any], *arrays: Any, dout: Any = None) -> Any:
    """For a stand-in in numpy: a torch function's result, or with `dout` the gradients of all its arguments."""
    import torch

    inputs = [torch.tensor(array, requires_grad=dout is not None) for array in arrays]
    with torch.enable_grad():  # The caller may itself be a backward pass, in which torch records nothing.
        output = function(*inputs)
    if dout is None:
        return output.detach().numpy()
    gradients = torch.autograd.grad(output, inputs, torch.as_tensor(dout))
    return [gradient.numpy() for gradient in gradients]


def call_with(network: Any, weights: Mapping[str, Any], *args: Any, **options: Any) -> Any:
    """For a stand-in in torch: run a library's module on `weights`, which go by the module's own names."""
    from torch.func import functional_call

    try:
        for name in weights:
            network.get_parameter(name)
    except AttributeError as error:
        package = type(network).__module__.partition(".")[0]
        raise LabError(
            f"This version of {package} names its weights in another way "
            f"({error}). Install the oldest version that requirements-experiment.txt allows."
        ) from None
    return functional_call(network, dict(weights), args, options, tie_weights=False)


def _library(functions: str, module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise LabError(
            f"Your {functions} would train slowly here, and the stand-in needs the package {error.name}: "
            "install requirements-experiment.txt."
        ) from None


def _seconds(step: Callable[[Any], object], code: Any) -> float:
    step(code)  # A first call may pay for imports.
    started = time.thread_time()
    elapsed = 0.0
    calls = 0
    while elapsed < 0.1:  # The clock of Windows ticks 64 times a second.
        step(code)
        calls += 1
        elapsed = time.thread_time() - started
    return elapsed / calls


def _flat(value: Any) -> NDArray[np.float64]:
    if isinstance(value, list | tuple):
        return np.concatenate([np.zeros(0), *map(_flat, value)])
    if hasattr(value, "detach"):
        value = value.detach().numpy()
    return np.asarray(value, dtype=np.float64).ravel()
