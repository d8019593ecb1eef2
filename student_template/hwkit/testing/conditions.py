"""Conditions as a suite declares them: a fact about a case, its cost, and how a generator brings it about."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from hwkit.core.model import conditions
from hwkit.core.model.conditions import Condition

Test = TypeVar("Test", bound=Callable[..., Any])
Knobs = dict[str, Any]


@dataclass(frozen=True)
class When:
    """A condition, with the ways in which a generator brings it about: each of `settings` is one.

    As a decorator, it marks a listed test.
    """

    condition: Condition
    settings: tuple[Knobs, ...] = field(compare=False)
    alone: bool = False
    within: When | None = None
    at_least: int = 2  # Cases.
    raises: type[Exception] | None = None  # What the call must raise in these cases.

    def using(self, *settings: Knobs, **knobs: Any) -> When:
        """The same condition, brought about by other settings or with further knobs, and not paired."""
        ways = settings or self.settings
        return replace(self, settings=tuple(way | knobs for way in ways), alone=True)

    def only_within(self, *others: When) -> When:
        """The same, tried only in cases that have these conditions too. An answer that lacks one pays only for it."""
        within, *further = filter(None, [self.within, *others])
        if further:
            within = within.only_within(*further)
        condition = replace(self.condition, within=within.condition)
        return replace(self, condition=condition, within=within, alone=True)

    def beside(self, *others: When) -> list[When]:
        """Each of the others, only within this one."""
        return [other.only_within(self) for other in others]

    def __call__(self, test: Test) -> Test:
        import pytest

        return pytest.mark.conditions.with_args(self.condition)(test)


@dataclass(frozen=True)
class Either:
    """Conditions of which every case has exactly one."""

    sides: tuple[When, ...]


def either(*sides: When) -> Either:
    """Conditions of which every case has exactly one, such as two modes. An answer may be right on just one side."""
    return Either(sides)


def when(
    text: str,
    cost: float,
    /,
    *settings: Knobs,
    alone: bool = False,
    within: When | None = None,
    holds: Callable[..., object] | None = None,
    worded: str = "",
    is_cause: bool = True,
    **knobs: Any,
) -> When:
    """A condition that completes "Right except when ...", and costs this share of the points.

    `knobs` are the generator's arguments that bring it about; for several ways, give a dict for each. It is
    tried by itself and, unless `alone`, beside each other condition. `within` names one that it needs.
    `holds` recognises it in a listed case, from the arguments that it names: `lambda padding=0: padding == 0`.
    Students read `worded` in place of the text. With `is_cause=False` they read only how many of its cases fail.
    """
    needed = within.condition if within else None
    condition = Condition(text, cost, holds=holds, within=needed, worded=worded, is_cause=is_cause)
    ways = tuple(knobs | setting for setting in settings) or (knobs,)
    return When(condition, settings=ways, alone=alone, within=within)


def raises(error: type[Exception], text: str, cost: float, /, *settings: Knobs, **knobs: Any) -> When:
    """A condition, as for `when`, under which the call must raise `error`."""
    return replace(when(text, cost, *settings, alone=True, **knobs), raises=error)


def size_one(*axes: str, cost: float = conditions.SIZE_ONE.cost) -> When:
    """Each of these knobs is 1 in turn, and then all of them are."""
    settings = [{axis: 1} for axis in axes]
    if len(axes) > 1:
        settings.append(dict.fromkeys(axes, 1))
    return when(conditions.SIZE_ONE.text, cost, *settings, alone=True)


def empty(*settings: Knobs, cost: float = conditions.EMPTY.cost, **knobs: Any) -> When:
    return _once(when(conditions.EMPTY.text, cost, *settings, **knobs))


def long_axis(*settings: Knobs, cost: float = 0.1, **knobs: Any) -> When:
    return _once(when("an axis is long", cost, *settings, **knobs))


def large(*settings: Knobs, cost: float = 0.15, **knobs: Any) -> When:
    return when("the numbers are large", cost, *settings, alone=True, **knobs)


def tiny(*settings: Knobs, cost: float = 0.1, **knobs: Any) -> When:
    return when("the numbers are tiny", cost, *settings, alone=True, **knobs)


def _once(declared: When) -> When:
    """The same condition, never paired, and with a single case for each setting."""
    return replace(declared, alone=True, at_least=1)


# These change how the call is made, and need no knob.
SECOND_CALL = _once(when("it is called a second time", 0.2))
FLOAT32 = _once(when("the inputs are float32", 0.1))
GRADIENTS = when("gradients flow through it", 0.3, alone=True)
