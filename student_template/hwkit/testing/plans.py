"""Chooses a generator's cases: each condition alone and beside each other one, the same on every seed."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hwkit.core.model.conditions import Condition
from hwkit.testing.conditions import Either, Knobs, When


@dataclass(frozen=True)
class Plan:
    """One case: its conditions, and the value of every knob."""

    conditions: frozenset[Condition]
    knobs: Knobs


@dataclass(frozen=True)
class Planner:
    defaults: Knobs
    declared: Sequence[When | Either]
    always: When | None

    def plans(self, count: int) -> Iterator[Plan]:
        """`count` is the least number of ordinary cases."""
        whens = [when for when in self.declared if isinstance(when, When)]
        count = max(
            count, _longest(self.defaults | _knobs(self.always, 0)), len(self.always.settings) if self.always else 0
        )
        combinations = list(itertools.product(*self._eithers))
        for index in range(count if len(combinations) <= 2 else (count + 1) // 2):
            for number, sides in enumerate(combinations):
                yield self._plan(index if len(combinations) <= 2 else 2 * index + number % 2, sides)
        for when in whens:
            turn = itertools.count()
            for number, setting in enumerate(when.settings):
                repeats = max(_longest(setting), when.at_least if len(when.settings) == 1 else 1)
                for index in range(repeats) if repeats > 1 else [number % 2]:
                    yield from self._on_sides(index, next(turn), [when], _knobs(when.within, index) | setting)
        for turn_, pair in enumerate(itertools.combinations([when for when in whens if not when.alone], 2), 1):
            first, second = (_knobs(when, turn_) for when in pair)
            if first.keys().isdisjoint(second):
                yield from self._on_sides(turn_ % 2, turn_, pair, first | second)

    @property
    def _eithers(self) -> list[tuple[When, ...]]:
        return [either.sides for either in self.declared if isinstance(either, Either)]

    def _on_sides(self, index: int, turn: int, whens: Sequence[When], knobs: Knobs) -> Iterator[Plan]:
        """The sides take turns. One that is cheap enough to excuse the case by chance gets the next as company."""
        implied = _implied(whens)
        free = [
            sides
            for sides in self._eithers
            if not any(side.condition in implied or knobs.keys() & _knobs(side, 0).keys() for side in sides)
        ]
        for step in (0, 1):
            sides = [options[(turn + step) % len(options)] for options in free]
            yield self._plan(index, sides, implied, knobs)
            if all(side.condition.cost > min(when.condition.cost for when in whens) for side in sides):
                break

    def _plan(
        self, index: int, sides: Sequence[When], more: frozenset[Condition] = frozenset(), setting: Knobs | None = None
    ) -> Plan:
        knobs, whens = dict(self.defaults), [*filter(None, [self.always]), *sides]
        for when in whens:
            knobs |= _knobs(when, index)
        picked = {
            name: x[index % len(x)] if isinstance(x, list) else x for name, x in (knobs | (setting or {})).items()
        }
        return Plan(_implied(whens) | more, picked)


def _implied(whens: Sequence[When]) -> frozenset[Condition]:
    return frozenset().union(*(when.condition.implied for when in whens))


def _knobs(when: When | None, index: int) -> Knobs:
    return _knobs(when.within, index) | when.settings[index % len(when.settings)] if when else {}


def _longest(knobs: Knobs) -> int:
    return max([1, *(len(value) for value in knobs.values() if isinstance(value, list))])
