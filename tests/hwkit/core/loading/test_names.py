"""The names that a statement sets and needs."""

import ast

import pytest

from hwkit.core.loading import names

LAYER = """
@register
class Layer(Base, metaclass=Meta):
    size: Size = SIZE

    @cached
    def forward(self, x: Tensor, scale=SCALE, *, shift=SHIFT) -> Output:
        return activation(x)
"""


def statement(text):
    return ast.parse(text).body[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a, (b, *c) = f()", {"a", "b", "c"}),
        ("import os.path, numpy as np", {"os", "np"}),
        ("table[key].size = 1", {"table"}),
        ("rows.append(row)", {"rows"}),
        ("squares = [i * i for i in numbers]", {"squares"}),
        ("def f(x):\n    y = x", {"f"}),
        ("print(x)", set()),
    ],
)
def test_what_a_statement_sets(text, expected):
    assert names.bound(statement(text)) == expected


def test_loading_needs_annotations_and_defaults_but_no_body():
    on_load = names.used_on_load(statement(LAYER))
    assert on_load >= {"register", "Base", "Meta", "Size", "SIZE", "cached", "Tensor", "SCALE", "SHIFT", "Output"}
    assert names.used(statement(LAYER)) - on_load == {"activation", "x"}


def test_a_part_can_be_left_out():
    layer = statement(LAYER)
    assert names.used(layer, without=[layer.body[1]]) == {"register", "Base", "Meta", "size", "Size", "SIZE"}


def test_compiled_code_looks_up_globals_and_attributes_but_no_locals():
    code = compile("def f(w):\n    return helper.scale(w)", "answers.py", "exec")
    assert names.looked_up(code) == {"f", "helper", "scale"}


def test_what_roots_reach_through_a_cycle():
    needs = {"a": {"b"}, "b": {"a", "c"}, "d": {"e"}}
    assert names.reachable(["a"], needs) == {"a", "b", "c"}
    assert names.reachable(["a"], needs, known={"b"}) == {"a"}
