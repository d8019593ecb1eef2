"""A condition: a named exception to an answer's being right, and what it costs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

LEAST_COST = 0.05  # Of any condition, so that wrong work is always visibly short of full marks.


@dataclass(frozen=True)
class Condition:
    """`text` completes "Right except when ...", or "Right except that ..." if it is about the result itself.

    `cost` is a share of the question's points. `holds` recognises it in the arguments of a call.
    """

    text: str
    cost: float = field(compare=False)
    of_result: bool = field(default=False, compare=False)
    holds: Callable[..., object] | None = field(default=None, compare=False, repr=False)
    within: Condition | None = field(default=None, compare=False, repr=False)  # That it cannot occur without.

    def __post_init__(self) -> None:
        if not LEAST_COST <= self.cost <= 1:
            raise ValueError(f"The cost of {self.text!r} must be a share of the points, from {LEAST_COST} to 1.")

    @property
    def implied(self) -> frozenset[Condition]:
        return frozenset({self}) | (self.within.implied if self.within else frozenset())


@dataclass(frozen=True)
class Label:
    """What is known about a test before it runs. A listed one may turn out to have any of `possible` too."""

    conditions: frozenset[Condition] = frozenset()
    generated: bool = False
    random: bool = False
    possible: tuple[Condition, ...] = ()
    sides: frozenset[Condition] = frozenset()  # Conditions of which each of its generator's cases has one.

    @property
    def turn(self) -> tuple[bool, bool]:
        """Ordinary cases run first: if one of them hangs, no other need be tried."""
        return not self.generated, bool(self.conditions - self.sides)


# Seen in the arguments of a listed case.
SIZE_ONE = Condition("an axis has size 1", 0.1)
EMPTY = Condition("an input is empty", 0.1)
OPTION = Condition("an optional argument is given", 0.35)
# Seen in a result.
CHANGED = Condition("an argument is changed", 0.15, of_result=True)
EXTRA_AXIS = Condition("an axis of size 1 is extra or missing", 0.1, of_result=True)
OTHER_DTYPE = Condition("the dtype is another", 0.1, of_result=True)
OTHER_ORDER = Condition("the outputs come in another order", 0.15, of_result=True)
EXTRA_OUTPUT = Condition("more is returned than was asked for", 0.15, of_result=True)
EXAMPLE = Condition("a worked example fails", LEAST_COST, of_result=True)
FREE = (SIZE_ONE, EMPTY, OPTION, CHANGED, EXTRA_AXIS, OTHER_DTYPE, OTHER_ORDER, EXTRA_OUTPUT)


def method_called(name: str) -> Condition:
    """In a class that is one question."""
    return Condition(f"{name} is called", 0.4)


def wrong_output(name: str, outputs: int) -> Condition:
    """One output of several. All of them together cost more than everything."""
    return Condition(f"{name} is wrong", round(max(0.3, min(0.6, 1.2 / outputs)), 2), of_result=True)
