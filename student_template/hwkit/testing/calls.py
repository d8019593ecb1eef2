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
from hwkit.testing.objects import load
from hwkit.testing.tensors import in_float32, with_gradients
from hwkit.testing.variations import refill, unscaled

FLOAT32_RTOL = 1e-4


@dataclass(frozen=True)
class Invocation:
    """One call of the question's function or method. For a class, it is a call of the object itself.

    A suite may subclass it, as `type(call())`, to override `made`.
    """

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    view: Callable[[Any], Any] | None = None
    tolerance: tuple[tuple[str, Any], ...] = ()
    differentiable: tuple[str, ...] = ()
    # How to make the object, if the question is a class or a method.
    init_args: tuple[Any, ...] = ()
    init_kwargs: dict[str, Any] = field(default_factory=dict)
    weights: dict[str, Any] = field(default_factory=dict)

    def on(self, *args: Any, weights: dict[str, Any] | None = None, **kwargs: Any) -> Invocation:
        """Call it on an object that is made with these arguments, and then loaded with `weights`."""
        return replace(self, init_args=args, init_kwargs=kwargs, weights=weights or {})

    def then(self, view: Callable[[Any], Any]) -> Invocation:
        """Compare `view(result)` instead of the result."""
        return replace(self, view=view)

    def gradients_of(self, *names: str) -> Invocation:
        """Under GRADIENTS, compare the gradients of only these arguments and weights."""
        return replace(self, differentiable=names)

    def divided_by(self, scale: float) -> Invocation:
        """Hold a tiny or huge result to the usual number of digits."""
        if scale == 1:
            return self
        return self.then(functools.partial(unscaled, scale=scale))

    def within(self, **tolerance: Any) -> Invocation:
        """Compare with the `rtol`, `atol` or `exact_dtype` that `check` takes."""
        return replace(self, tolerance=(*self.tolerance, *tolerance.items()))

    def made(self, name: str, hw: Any) -> Any:
        """Make the call of the answer `name` in the module `hw`, and return what is to be compared."""
        holder, _, method = name.partition(".")
        answer = getattr(hw, holder)
        if isinstance(answer, type):
            instance = answer(*self.init_args, **self.init_kwargs)
            answer = load(instance, self.weights)
        if method:
            answer = getattr(answer, method)
        result = answer(*self.args, **self.kwargs)
        if not self.view:
            return result
        try:
            return self.view(result)
        except Exception as error:
            if result is None:  # What a library makes of None seldom names it.
                raise TypeError(f"{name} returned a 'NoneType' object") from error
            raise


def call(*args: Any, **kwargs: Any) -> Invocation:
    """What a generator returns: the arguments for the question's function."""
    return Invocation(args, kwargs)


def probe_of(
    name: str,
    parameters: list[str],
    draw: Callable[[], Invocation],
    made: Invocation,
    under: Collection[Condition],
    rng: np.random.RandomState,
) -> tuple[Callable[[Any], Any], dict[str, Any]]:
    """The probe that makes the call as the conditions ask, and its tolerance. `draw` gives another call like it."""
    tolerance = dict(made.tolerance)
    if FLOAT32.condition in under:
        made = replace(
            made,
            args=in_float32(made.args),
            kwargs=in_float32(made.kwargs),
            weights=in_float32(made.weights),
        )
        tolerance["exact_dtype"] = True
        tolerance["rtol"] = max(FLOAT32_RTOL, Tolerance(**tolerance).rtol)
    if SECOND_CALL.condition in under:
        return functools.partial(_called_again, name, made, draw()), tolerance
    probe = functools.partial(made.made, name)
    if GRADIENTS.condition in under:
        return with_gradients(rng, probe, _differentiable_inputs(made, parameters)), tolerance
    return probe, tolerance


def _differentiable_inputs(made: Invocation, parameters: list[str]) -> dict[str, Any]:
    """The arguments and weights whose gradients are compared, by name."""
    names = [name for name in parameters if name != "self"]
    if not names:
        names = [f"argument {index + 1}" for index in range(len(made.args))]
    positional = dict(zip(names, made.args, strict=False))
    inputs = positional | made.kwargs | made.weights
    if made.differentiable:
        return {name: inputs[name] for name in made.differentiable}
    return inputs


def _called_again(name: str, first: Invocation, later: Invocation, hw: Any) -> dict[str, Any]:
    """The results of a first and a later call, whose new values lie in arrays that the answer has seen before.

    This catches a buffer that is handed out twice, state that is kept, and a cache that goes by identity.
    """
    args, kwargs = copy.deepcopy((first.args, first.kwargs))
    first_result = first.made(name, hw)
    replace(first, args=args, kwargs=kwargs).made(name, hw)
    later = replace(later, args=refill(args, later.args), kwargs=refill(kwargs, later.kwargs))
    return {
        "the result of a later call": later.made(name, hw),
        "the first result, after later calls,": first_result,
    }
