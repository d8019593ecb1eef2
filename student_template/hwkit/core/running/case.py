"""Turns the tests that pytest has collected into cases. The laptop, the judge and the handout all use these."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from functools import cached_property

import pytest

from hwkit.core.model.conditions import Condition, Conditions
from hwkit.core.model.probe import Probe


@dataclass(frozen=True, eq=False)
class Case:
    """One test of a question with one set of parameters, and what is known about it before it runs."""

    item: pytest.Item
    conditions: Conditions = frozenset()  # Those that it is marked with.
    possible: tuple[Condition, ...] = ()  # All that its question declares. A listed case may turn out to have any.
    sides: Conditions = frozenset()  # Conditions of which every case of its generator has one.
    is_generated: bool = False  # Whether `cases` made it. Otherwise it is listed in the suite.
    is_random: bool = False  # Whether it draws from `rng`.
    observes: bool = False  # Whether it looks at the student's values, so that its probes may depend on them.
    probes: list[Probe] | None = None  # All its checks, if they were gathered. Its body then need not run.

    @cached_property
    def id(self) -> str:
        return self.item.nodeid

    @property
    def name(self) -> str:
        """The id without its file. It seeds `rng` and is part of each probe's key, so recordings depend on it."""
        return self.id.partition("::")[2]

    @property
    def claim(self) -> str:
        """What the test says it shows: the first line of its docstring, or else its name."""
        docstring = inspect.getdoc(getattr(self.item, "function", None))
        if docstring:
            return docstring.partition("\n")[0]
        name: str = getattr(self.item, "originalname", self.item.name)
        return name.removeprefix("test_").replace("_", " ").capitalize() + "."


def question_of(item: pytest.Item) -> str | None:
    """The question that a test is marked with."""
    marker = item.get_closest_marker("question")
    if marker is None or not marker.args:
        return None
    return str(marker.args[0])


def is_generated(item: pytest.Item) -> bool:
    return any("sides" in mark.kwargs for mark in item.iter_markers("conditions"))


def cases_of(items: list[pytest.Item]) -> list[Case]:
    """The cases of one question's tests, in the order in which they run."""
    declared: list[Condition] = []
    for item in items:
        declared += _conditions_of(item)
    possible = tuple(dict.fromkeys(declared))
    cases = [_case(item, possible) for item in items]
    if any(case.is_generated for case in cases):
        # Ordinary cases run first: if one of them hangs, no other need be tried.
        cases.sort(key=lambda case: (not case.is_generated, bool(case.conditions - case.sides)))
    return cases


def _case(item: pytest.Item, possible: tuple[Condition, ...]) -> Case:
    fixtures = getattr(item, "fixturenames", ())
    sides: set[Condition] = set()
    for mark in item.iter_markers("conditions"):
        sides.update(mark.kwargs.get("sides", ()))
    return Case(
        item=item,
        conditions=_conditions_of(item),
        possible=possible,
        sides=frozenset(sides),
        is_generated=is_generated(item),
        is_random="rng" in fixtures,
        observes="observe" in fixtures,
    )


def _conditions_of(item: pytest.Item) -> Conditions:
    found: set[Condition] = set()
    for mark in item.iter_markers("conditions"):
        for condition in mark.args:
            found |= condition.implied
    return frozenset(found)
