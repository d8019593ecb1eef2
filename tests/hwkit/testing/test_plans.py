"""Which cases a generator gets. Stored recordings depend on their order and their knobs."""

from hwkit.testing import either, empty, size_one, when
from hwkit.testing.plans import recipes

LEFT = when("l", 0.1, side="left")
RIGHT = when("r", 0.1, side="right")


def made(defaults, declared, always=None, count=2):
    """Each case as one string: its conditions' first letters, and then its knobs."""
    lines = []
    for recipe in recipes(defaults, declared, always, count):
        letters = sorted(condition.text[0] for condition in recipe.conditions)
        lines.append(" ".join(["".join(letters) or "-", *map(str, recipe.knobs.values())]))
    return lines


def test_ordinary_cases_then_each_condition_and_then_each_pair():
    declared = [when("a", 0.3, a=[1, 2]), when("b", 0.3, b=7)]
    expected = ["- 3 0 0", "- 4 0 0", "- 5 0 0", "a 3 1 0", "a 4 2 0", "b 3 0 7", "b 4 0 7", "ab 4 2 7"]
    assert made({"N": [3, 4, 5], "a": 0, "b": 0}, declared) == expected


def test_conditions_that_turn_the_same_knob_are_not_paired():
    declared = [when("a", 0.3, x=1), when("b", 0.3, x=2)]
    assert made({"x": 0}, declared, count=1) == ["- 0", "a 1", "a 1", "b 2", "b 2"]


def test_sizes_of_one_come_singly_and_together_and_empty_comes_once():
    declared = [size_one("N", "d"), empty(N=0)]
    assert made({"N": 3, "d": 4}, declared, count=1) == ["- 3 4", "a 1 4", "a 3 1", "a 1 1", "a 0 4"]


def test_sides_take_turns_and_a_cheap_side_gets_the_other_beside_it():
    sides = either(LEFT, RIGHT)
    defaults = {"side": None, "x": 0}
    assert made(defaults, [sides, when("c", 0.05, x=1)], count=1)[2:] == ["cl left 1", "cr right 1"]
    both = ["cl left 1", "cr right 1", "cr right 1", "cl left 1"]
    assert made(defaults, [sides, when("c", 0.1, x=1)], count=1)[2:] == both


def test_a_condition_within_a_side_stays_on_it():
    declared = [either(LEFT, RIGHT), when("c", 0.3, x=1).only_within(RIGHT)]
    assert made({"side": None, "x": 0}, declared, count=1)[2:] == ["cr right 1", "cr right 1"]


def test_many_combinations_of_sides_share_out_the_ordinary_cases():
    declared = [either(LEFT, RIGHT), either(when("u", 0.1), when("v", 0.1))]
    expected = ["lu 3 left", "lv 4 left", "ru 3 right", "rv 4 right"]
    assert made({"N": [3, 4], "side": None}, declared) == expected


def test_every_case_has_the_condition_that_always_holds():
    always = when("a", 0.3, {"x": 1}, {"x": 2}, {"x": 3})
    assert made({"x": 0}, [], always) == ["a 1", "a 2", "a 3"]
