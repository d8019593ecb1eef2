"""The call that a generator returns, and the probes that make it."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hwkit.core.model.conditions import Condition
from hwkit.core.values.compare import Tolerance
from hwkit.testing.conditions import FLOAT32, GRADIENTS, SECOND_CALL
from hwkit.testing.objects import Instance
from hwkit.testing.tensors import in_float32, with_gradients
from hwkit.testing.variations import refill, unscaled

FLOAT32_RTOL = 1e-4


@dataclass(frozen=True)
class Call:
    """One call of the question's function or method. For a class, it is a call of the object itself."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    view: Callable[[Any], Any] | None = None
    tolerance: tuple[tuple[str, Any], ...] = ()
    differentiable: tuple[str, ...] = ()
    instance: Instance = field(default_factory=Instance)

    def on(self, *args: Any, weights: dict[str, Any] | None = None, **kwargs: Any) -> Call:
        """Call it on an object that is made with these arguments, and then loaded with `weights`."""
        return replace(self, instance=Instance(args, kwargs, weights or {}))

    def then(self, view: Callable[[Any], Any]) -> Call:
        """Compare `view(result)` instead of the result."""
        return replace(self, view=view)

    def gradients_of(self, *names: str) -> Call:
        """Under GRADIENTS, compare the gradients of only these arguments and weights."""
        return replace(self, differentiable=names)

    def divided_by(self, scale: float) -> Call:
        """Hold a tiny or huge result to the usual number of digits."""
        return self if scale == 1 else self.then(functools.partial(unscaled, scale=scale))

    def within(self, **tolerance: Any) -> Call:
        """With the `rtol`, `atol` or `exact_dtype` that `check` takes."""
        return replace(self, tolerance=(*self.tolerance, *tolerance.items()))

    def made(self, name: str, hw: Any) -> Any:
        holder, _, method = name.partition(".")
        answer = getattr(hw, holder)
        if isinstance(answer, type):
            answer = self.instance.made(holder, hw)
        result = (getattr(answer, method) if method else answer)(*self.args, **self.kwargs)
        return self.view(result) if self.view else result


def call(*args: Any, **kwargs: Any) -> Call:
    """What a generator returns: the arguments for the question's function."""
    return Call(args, kwargs)


def probe_of(
    name: str,
    parameters: list[str],
    draw: Callable[[], Call],
    made: Call,
    under: Collection[Condition],
    rng: np.random.RandomState,
) -> tuple[Callable[[Any], Any], dict[str, Any]]:
    """The probe that makes the call as the conditions ask, and its tolerance. `draw` gives another call like it."""
    tolerance = dict(made.tolerance)
    if FLOAT32.condition in under:
        made = replace(made, args=in_float32(made.args), kwargs=in_float32(made.kwargs))
        made = replace(made, instance=replace(made.instance, weights=in_float32(made.instance.weights)))
        tolerance |= {"exact_dtype": True, "rtol": max(FLOAT32_RTOL, Tolerance(**tolerance).rtol)}
    if SECOND_CALL.condition in under:
        return functools.partial(_again, name, made, draw()), tolerance
    probe = functools.partial(made.made, name)
    if GRADIENTS.condition in under:
        names = [name for name in parameters if name != "self"] or [f"argument {i + 1}" for i in range(len(made.args))]
        inputs = dict(zip(names, made.args, strict=False)) | made.kwargs | made.instance.weights
        return with_gradients(rng, probe, {name: inputs[name] for name in made.differentiable or inputs}), tolerance
    return probe, tolerance


def _again(name: str, first: Call, later: Call, hw: Any) -> dict[str, Any]:
    """Catches a buffer that is handed out twice, state that is kept, and a cache that goes by identity."""
    args, kwargs = copy.deepcopy((first.args, first.kwargs))
    kept = first.made(name, hw)
    replace(first, args=args, kwargs=kwargs).made(name, hw)
    later = replace(later, args=refill(args, later.args), kwargs=refill(kwargs, later.kwargs))
    return {"the result of a later call": later.made(name, hw), "the first result, after later calls,": kept}
