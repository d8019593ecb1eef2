"""Which edits are left out after one run of an answer, and which never are."""

import ast
import textwrap

import numpy as np
import pytest

from hwkit.core.mending import sorts
from hwkit.core.mending.batches import Reading
from hwkit.core.mending.edits import edits
from hwkit.core.mending.kinds import LAST_RANK
from hwkit.core.mending.scope import Scope
from hwkit.core.mending.sieve import Sieve

ARGUMENTS = {"x": np.ones((2, 3)), "w": np.ones(3), "rate": 0.5, "n": 1, "layers": [np.ones(3)] * 2}


def function_of(body):
    return ast.parse("def f(x, w, rate, n, layers):\n" + textwrap.indent(body, "    ")).body[0]


def is_kept(wrong, edited, malformed=0, written=None):
    function = function_of(wrong)
    sieve = Sieve({"f": function})
    notes = sorts.Notes()
    namespace = {sorts.NOTE: notes.note, "np": np}
    with sieve.noting.applied():
        exec(compile(ast.Module([function], []), "f.py", "exec"), namespace)
    namespace["f"](**ARGUMENTS)
    sieve.learn(Reading(has_value=True, malformed=malformed, sorts=written or notes.written()))
    assert ast.unparse(function) == ast.unparse(function_of(wrong))

    wanted = ast.unparse(function_of(edited))
    making = []
    for edit in edits(function, Scope(modules=["np"]), range(LAST_RANK)):
        with edit.applied():
            if ast.unparse(function) == wanted:
                making.append(edit)
    assert making
    return any(sieve.keeps("f", edit) for edit in making)


@pytest.mark.parametrize(
    ("wrong", "edited"),
    [
        ("if n > 5:\n  return x + 1\nreturn x", "if n > 5:\n  return x - 1\nreturn x"),
        ("return x * rate", "return x @ rate"),
        ("return x * rate", "return x * rate.T"),
        ("return x.T @ x @ w", "return x.T * x @ w"),
        ("return layers[n] * rate", "return layers[n] * layers"),
        ("return layers[n] * rate", "return layers[n * rate] * rate"),
        ("y = x * rate\nreturn y", "y = x * y\nreturn y"),
    ],
    ids=["not reached", "product", "attribute", "shapes", "list for number", "index", "not yet set"],
)
def test_an_edit_that_cannot_work_is_left_out(wrong, edited):
    assert not is_kept(wrong, edited)


@pytest.mark.parametrize(
    ("wrong", "edited"),
    [
        ("if n > 5:\n  return x + 1\nreturn x", "if n < 5:\n  return x + 1\nreturn x"),
        ("for i in layers:\n  return x\n  x = x + i", "for i in layers:\n  x = x + i\n  return x"),
        ("return x - w", "return x - w * rate"),
        ("return x * rate + w", "return x * n + w"),
        ("y = x.T\ny = y.T\nreturn np.exp(w) + y[0]", "y = x.T\ny = y.T\nreturn np.exp(w) + y[1]"),
        ("return [i * 2 for i in layers]", "return [i * rate for i in layers]"),
    ],
)
def test_an_edit_that_may_work_is_kept(wrong, edited):
    assert is_kept(wrong, edited)


def test_a_factor_cannot_mend_a_wrong_shape_but_another_variable_can():
    assert not is_kept("return w * rate", "return w * rate * rate", malformed=1)
    assert is_kept("y = w * rate\nreturn rate", "y = w * rate\nreturn w", malformed=1)


@pytest.mark.parametrize("written", ["[", "7", '[[0, "no such", null, 0]]', '[[0, "array", [1e999], 0]]'])
def test_without_sorts_that_make_sense_every_edit_is_kept(written):
    assert is_kept("return x * rate", "return x @ rate", written=written)
