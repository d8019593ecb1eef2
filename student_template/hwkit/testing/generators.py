"""`cases`: turns a function that makes one random case into all the tests of a question."""

from __future__ import annotations

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from hwkit.core.model.conditions import Condition
from hwkit.testing.calls import Invocation, probe_of
from hwkit.testing.conditions import FLOAT32, GRADIENTS, SECOND_CALL, Either, Knobs, When
from hwkit.testing.plans import Recipe, recipes

ORDINARY = 4  # Cases, at least.
VARIATIONS = {when.condition for when in (SECOND_CALL, GRADIENTS, FLOAT32)}


def cases(
    question: str,
    /,
    *conditions: When | Either,
    knobs: Knobs | None = None,
    always: When | None = None,
    count: int = 0,
    **tolerance: Any,
) -> Callable[[Callable[..., Any]], Callable[..., None]]:
    """Make a test of each ordinary case, of each condition alone, and of each pair of conditions.

    The generator's arguments with defaults are its knobs, as are the items of `knobs`; the others are fixtures.
    A list as a knob's value gives its items to successive cases. The generator returns a `call`, or uses
    `check` or `observe` itself. With `always`, every case has that condition. `count` is the least number of
    cases without further ones.
    """
    import pytest

    from hwkit.fixtures import checker_of

    def decorate(generator: Callable[..., Any]) -> Callable[..., None]:
        defaults, fixture_names = _knobs_and_fixtures(generator, knobs or {})

        @functools.wraps(generator)
        def test(recipe: Recipe, request: pytest.FixtureRequest, **fixtures: Any) -> None:
            wanted = {name: fixtures[name] for name in fixture_names}
            draw = functools.partial(generator, **wanted, **recipe.knobs)
            made = draw()
            if isinstance(made, Invocation):
                made = made.within(**tolerance | dict(made.tolerance))
                parameters = checker_of(request).trial.question.parameters
                probe, needed = probe_of(question, parameters, draw, made, recipe.conditions, fixtures["rng"])
                fixtures["check"](probe, raises=recipe.raises, **needed)
            elif made is not None or _needs_a_call(recipe, always):
                raise TypeError(f"{generator.__name__} must return call(...).")

        # pytest reads from the signature which fixtures a test wants.
        names = dict.fromkeys(["recipe", "request", "rng", "check", *fixture_names])
        keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
        vars(test)["__signature__"] = inspect.Signature(keywords)

        least = 2 if always else ORDINARY
        listing = recipes(defaults, conditions, always, count or least)
        sides = _sides(conditions)
        params = []
        for recipe, name in zip(listing, _names(listing), strict=True):
            unknown = recipe.knobs.keys() - defaults.keys()
            if unknown:
                raise TypeError(f"{generator.__name__} has no argument {min(unknown)} with a default value.")
            mark = pytest.mark.conditions.with_args(*recipe.conditions, sides=sides)
            params.append(pytest.param(recipe, id=name, marks=mark))
        parametrized = pytest.mark.parametrize("recipe", params)(test)
        return pytest.mark.question(question)(parametrized)

    return decorate


def _knobs_and_fixtures(generator: Callable[..., Any], shared: Knobs) -> tuple[Knobs, list[str]]:
    """A generator's knobs with their defaults, and the names of its other arguments."""
    defaults = {}
    fixtures = []
    for name, parameter in inspect.signature(generator).parameters.items():
        if parameter.default is not parameter.empty:
            defaults[name] = parameter.default
        elif name not in shared and parameter.kind is not parameter.VAR_KEYWORD:
            fixtures.append(name)
    return defaults | shared, fixtures


def _needs_a_call(recipe: Recipe, always: When | None) -> bool:
    """Whether the case has a variation that is left to us. Under `always`, the generator may make it itself."""
    variations = recipe.conditions & VARIATIONS
    if always:
        variations -= {always.condition}
    return bool(variations or recipe.raises)


def _sides(declared: tuple[When | Either, ...]) -> set[Condition]:
    sides: set[Condition] = set()
    for either in declared:
        if isinstance(either, Either):
            sides.update(side.condition for side in either.sides)
    return sides


def _names(listing: list[Recipe]) -> Iterator[str]:
    """The id of each case, such as "padding is 0 2". It seeds the case, so it must never change."""
    seen = Counter[str]()
    for recipe in listing:
        texts = sorted(condition.text for condition in recipe.conditions)
        title = " and ".join(texts) or "ordinary"
        seen[title] += 1
        yield f"{title} {seen[title]}"
