"""A condition: a named exception to an answer's being right, and what it costs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

LEAST_COST = 0.05  # Of any condition, so that wrong work is always visibly short of full marks.


@dataclass(frozen=True)
class Condition:
    """A kind of case, or a way of being wrong, for which an answer loses only a share of the points.

    `text` completes "Right except when ...", or "Right except that ..." if it is about the result itself.
    It is also the name in `costs` and in results.json, and it seeds the cases, so a better wording goes into `worded`.
    `cost` is a share of the question's points. `holds` recognises it in the arguments of a call.
    """

    text: str
    cost: float = field(compare=False)
    of_result: bool = field(default=False, compare=False)
    holds: Callable[..., object] | None = field(default=None, compare=False, repr=False)
    within: Condition | None = field(default=None, compare=False, repr=False)  # That it cannot occur without.
    worded: str = field(default="", compare=False)  # What students read, if not the text.
    is_cause: bool = field(default=True, compare=False)  # If not, no answer is called "right except" for it.

    def __post_init__(self) -> None:
        if not LEAST_COST <= self.cost <= 1:
            raise ValueError(f"The cost of {self.text!r} must be a share of the points, from {LEAST_COST} to 1.")

    @property
    def shown(self) -> str:
        """What students read."""
        return self.worded or self.text

    @property
    def implied(self) -> frozenset[Condition]:
        """This condition, and all that it cannot occur without."""
        if self.within is None:
            return frozenset({self})
        return frozenset({self}) | self.within.implied


Conditions = frozenset[Condition]

# Seen in the arguments of a listed case.
SIZE_ONE = Condition("an axis has size 1", 0.1)
EMPTY = Condition("an input is empty", 0.1)
OPTION = Condition("an optional argument is given", 0.35)
# Seen in a result.
CHANGED = Condition("an argument is changed", 0.15, of_result=True)
EXTRA_AXIS = Condition("an axis of size 1 is extra or missing", 0.1, of_result=True)
OTHER_DTYPE = Condition("the dtype is another", 0.1, of_result=True, worded="the result has the wrong dtype")
OTHER_ORDER = Condition(
    "the outputs come in another order", 0.15, of_result=True, worded="the outputs are in the wrong order"
)
EXTRA_OUTPUT = Condition("more is returned than was asked for", 0.15, of_result=True)
EXAMPLE = Condition("a worked example fails", LEAST_COST, of_result=True)
FREE = (SIZE_ONE, EMPTY, OPTION, CHANGED, EXTRA_AXIS, OTHER_DTYPE, OTHER_ORDER, EXTRA_OUTPUT)


def method_called(name: str) -> Condition:
    """The condition of the cases that call one method, in a class that is one question."""
    return Condition(f"{name} is called", 0.4, worded=f"the test uses your method {name}", is_cause=False)


def wrong_output(name: str, outputs: int) -> Condition:
    """The condition that one of several outputs is wrong. All of them together cost more than everything."""
    cost = max(0.3, min(0.6, 1.2 / outputs))
    return Condition(f"{name} is wrong", round(cost, 2), of_result=True)
