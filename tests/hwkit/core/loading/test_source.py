"""Splitting a file into statements."""

import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from hwkit.core.loading import source
from hwkit.core.loading.cells import Cells
from support import HW01, REFERENCE

DEFINITIONS = HW01.solution.definitions
FRAGMENTS = ["def f(x):", "class A:", "    def m(self):", "    return (", "  x = 1", "@f", '"""', ")", "else:", ""]


@settings(max_examples=60)
@given(name=st.sampled_from(list(DEFINITIONS)), damage=st.sampled_from([*'()"[:$\t', '"""']), data=st.data())
def test_damage_to_one_function_spares_the_others(name, damage, data):
    lines = REFERENCE.split("\n")
    body = range(DEFINITIONS[name].lineno, DEFINITIONS[name].end_lineno)
    index = data.draw(st.sampled_from([index for index in body if lines[index]]))
    column = data.draw(st.integers(4, len(lines[index])))
    lines[index] = lines[index][:column] + damage + lines[index][column:]
    text = "\n".join(lines)

    statements = source.split(text, "regression.py")
    defined = set().union(*(statement.binds for statement in statements if statement.code))
    assert defined >= set(DEFINITIONS) - {name}
    try:
        ast.parse(text)
    except SyntaxError:
        assert any(statement.error and name in statement.binds for statement in statements)


@settings(max_examples=200)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text("ab (:'\\\t#=", max_size=6), min_size=1, max_size=12))
def test_any_text_splits_into_statements_that_run_or_say_why_not(lines):
    for statement in source.split("\n".join(lines), "work.py"):
        assert bool(statement.code) != bool(statement.error)
        assert 1 <= statement.line <= len(lines)


def test_a_line_is_named_by_its_cell():
    cells = Cells(starts=(2, 10), numbers=(3, 7))
    assert [cells.where(line) for line in (1, 9, 10)] == ["line 1", "cell 3, line 8", "cell 7, line 1"]
    assert [cells.number(line) for line in (1, 9, 10)] == [0, 3, 7]
    assert Cells(starts=(2, 10)).where(11) == "line 2 of its cell"
