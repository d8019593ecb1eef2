"""Chooses a generator's cases: each condition alone and beside each other one, the same on every seed.

Stored recordings depend on the order of the cases and on their knobs, so neither may change.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hwkit.core.model.conditions import Condition
from hwkit.testing.conditions import Either, Knobs, When


@dataclass(frozen=True)
class Recipe:
    """How to make one case: its conditions, and the value of every knob."""

    conditions: frozenset[Condition]
    knobs: Knobs
    raises: type[Exception] | None = None


def recipes(defaults: Knobs, declared: Sequence[When | Either], always: When | None, count: int) -> list[Recipe]:
    """The ordinary cases, of which there are at least `count`; then each condition alone; then each pair."""
    whens = [item for item in declared if isinstance(item, When)]
    eithers = [item for item in declared if isinstance(item, Either)]
    everywhere = [always] if always else []

    count = max(count, _longest_list(defaults | _knobs(always, 0)))
    if always:
        count = max(count, len(always.settings))
    found = []
    for index, sides in _ordinary(eithers, count):
        background = [*everywhere, *sides]
        found.append(_recipe(defaults, index, background, tried=[], setting={}))
    for index, turn, tried, setting in [*_singles(whens), *_pairs(whens)]:
        for sides in _sides(eithers, turn, tried, setting):
            background = [*everywhere, *sides]
            found.append(_recipe(defaults, index, background, tried, setting))
    return found


def _ordinary(eithers: list[Either], count: int) -> Iterator[tuple[int, Sequence[When]]]:
    """The index and the sides of each ordinary case."""
    combinations = list(itertools.product(*(either.sides for either in eithers)))
    if len(combinations) <= 2:
        for index in range(count):
            for sides in combinations:
                yield index, sides
        return
    # With more combinations, each takes only every other index, which halves the number of cases.
    for even in range(0, count, 2):
        for number, sides in enumerate(combinations):
            yield even + number % 2, sides


def _singles(whens: list[When]) -> Iterator[tuple[int, int, list[When], Knobs]]:
    """Each setting of each condition: an index for the knobs, a turn for the sides, the condition, and its knobs."""
    for when in whens:
        least = when.at_least if len(when.settings) == 1 else 1
        turns = itertools.count()
        for number, setting in enumerate(when.settings):
            repeats = max(_longest_list(setting), least)
            indices = range(repeats) if repeats > 1 else [number % 2]
            for index in indices:
                yield index, next(turns), [when], _knobs(when.within, index) | setting


def _pairs(whens: list[When]) -> Iterator[tuple[int, int, list[When], Knobs]]:
    """The same for each pair of conditions that turn different knobs."""
    pairable = [when for when in whens if not when.alone]
    for turn, (first, second) in enumerate(itertools.combinations(pairable, 2), 1):
        first_knobs = _knobs(first, turn)
        second_knobs = _knobs(second, turn)
        if first_knobs.keys().isdisjoint(second_knobs):
            yield turn % 2, turn, [first, second], first_knobs | second_knobs


def _sides(eithers: list[Either], turn: int, tried: list[When], setting: Knobs) -> Iterator[Sequence[When]]:
    """The sides whose turn it is, and the next ones too if a side costs no more than the tried condition.

    Otherwise a failure could be put down to that cheaper side.
    """
    free = [either.sides for either in eithers if not _is_decided(either, tried, setting)]
    sides = [options[turn % len(options)] for options in free]
    yield sides
    cheapest = min(when.condition.cost for when in tried)
    if any(side.condition.cost <= cheapest for side in sides):
        yield [options[(turn + 1) % len(options)] for options in free]


def _is_decided(either: Either, tried: list[When], setting: Knobs) -> bool:
    """Whether the tried conditions already imply a side, or turn one of its knobs."""
    implied = _implied(tried)
    for side in either.sides:
        shared_knobs = setting.keys() & _knobs(side, 0).keys()
        if side.condition in implied or shared_knobs:
            return True
    return False


def _recipe(defaults: Knobs, index: int, background: list[When], tried: list[When], setting: Knobs) -> Recipe:
    """One case. Where a knob's value is a list, `index` picks the item."""
    knobs = dict(defaults)
    for when in background:
        knobs |= _knobs(when, index)
    knobs |= setting
    for name, value in knobs.items():
        if isinstance(value, list):
            knobs[name] = value[index % len(value)]
    errors = [when.raises for when in [*tried, *background] if when.raises]
    return Recipe(_implied(background) | _implied(tried), knobs, raises=errors[0] if errors else None)


def _implied(whens: Sequence[When]) -> frozenset[Condition]:
    return frozenset().union(*(when.condition.implied for when in whens))


def _knobs(when: When | None, index: int) -> Knobs:
    """The knobs that bring about a condition, and those that it lies within."""
    if when is None:
        return {}
    setting = when.settings[index % len(when.settings)]
    return _knobs(when.within, index) | setting


def _longest_list(knobs: Knobs) -> int:
    lengths = [len(value) for value in knobs.values() if isinstance(value, list)]
    return max([1, *lengths])
