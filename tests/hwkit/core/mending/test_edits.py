"""The edits that the search for a wrong line tries."""

import ast
import os
import sys
import textwrap

import pytest

from hwkit.core.mending.edits import edits
from hwkit.core.mending.kinds import LAST_RANK, EditKind
from hwkit.core.mending.scope import Scope
from support import run

EVERY_RANK = range(LAST_RANK + 1)
SCOPE = Scope(functions={"norm": ["x", "eps"]}, modules=["np"], keys=["W1", "W2"])


def function_of(body):
    return ast.parse("def f(x, eps):\n" + textwrap.indent(body, "    ")).body[0]


def edits_between(wrong, right):
    function = function_of(wrong)
    wanted = ast.unparse(function_of(right))
    found = []
    for edit in edits(function, SCOPE, EVERY_RANK):
        with edit.applied():
            if ast.unparse(function) == wanted:
                found.append(edit)
    return sorted(found, key=lambda edit: edit.rank)


@pytest.mark.parametrize(
    ("wrong", "right", "kind", "rank"),
    [
        ("return x * eps", "return x @ eps", EditKind.OPERATOR, 1),
        ("return eps * x * 2", "return eps * x ** 2", EditKind.OPERATOR, 1),
        ("return x ^ 2 + eps", "return x ** 2 + eps", EditKind.OPERATOR, 1),
        ("return x - eps / 2", "return (x - eps) / 2", EditKind.BRACKETS, 1),
        ("return np.sqrt(x) + eps", "return np.sqrt(x + eps)", EditKind.BRACKETS, 2),
        ("return x.sum(1)", "return x.mean(1)", EditKind.OPPOSITE_FUNCTION, 1),
        ("return x.sum(1)", "return x.sum(1, keepdims=True)", EditKind.ARGUMENT, 1),
        ("return norm(x)", "return norm(x, eps=eps)", EditKind.ARGUMENT, 1),
        ("return x['W1']", "return x['W2']", EditKind.CONSTANT, 1),
        ("return np.einsum('ij->ij', x)", "return np.einsum('ij->ji', x)", EditKind.ORDER, 2),
        ("return x[eps]", "return x[:, eps]", EditKind.INDEX, 2),
        ("return x @ eps", "return x.T @ eps", EditKind.ADDITION, 4),
        ("return x.T", "return x.T / eps ** 0.5", EditKind.ADDITION, 4),
        ("return np.sqrt(x)", "return np.sqrt(x + eps)", EditKind.ADDITION, 2),
        ("return np.sqrt(x) - eps", "return np.sqrt(x + eps) - eps", EditKind.ADDITION, 3),
        ("return x + 1", "return eps(x + 1)", EditKind.ADDITION, 2),
        ("return eps @ x['W1']", "return eps @ x['W1'] + x['W2']", EditKind.ADDITION, 3),
        ("a = x[2:4] + 1\nb = x[4:]", "a = x[4:] + 1\nb = x[2:4]", EditKind.ORDER, 1),
        ("x + eps", "return x + eps", EditKind.STATEMENT, 1),
        ("x += eps", "x = x + eps", EditKind.STATEMENT, 1),
        ("for i in x:\n  eps += i\n  return eps", "for i in x:\n  eps += i\nreturn eps", EditKind.INDENTATION, 1),
        ("return x - eps * 2", "return x - eps + 2", EditKind.MISTYPED_OPERATOR, LAST_RANK),
    ],
)
def test_a_slip_is_mended_by_an_edit_of_this_kind_and_rank(wrong, right, kind, rank):
    first = edits_between(wrong, right)[0]
    assert (first.kind, first.rank) == (kind, rank)


def test_a_list_that_lacks_its_call_gets_one_after_an_exception():
    function = function_of("return np.array[x, eps]")
    made = []
    for edit in edits(function, Scope(exception="TypeError"), range(2)):
        with edit.applied():
            made.append(ast.unparse(function.body[0]))
    assert "return np.array([x, eps])" in made


def test_a_slip_that_is_made_twice_is_one_edit_with_both_lines():
    (edit,) = edits_between("a = x.max()\nb = eps.max()", "a = x.min()\nb = eps.min()")
    assert edit.lines == [2, 3]
    assert edit.rank == 2


def test_every_edit_is_undone_and_stays_on_its_own_lines():
    function = function_of("y = x.sum(0) ^ 2\nif y > 0.5 and eps:\n  y -= norm(x[1:])\nreturn y")
    ast.increment_lineno(function, 100)
    before = ast.dump(function, include_attributes=True)
    for edit in edits(function, SCOPE, EVERY_RANK):
        with edit.applied():
            assert min(node.lineno for node in ast.walk(function) if isinstance(node, ast.expr)) > 100
    assert ast.dump(function, include_attributes=True) == before


def test_what_is_raised_is_edited_last():
    found = edits(function_of("raise ValueError(x + 1)"), SCOPE, range(LAST_RANK))
    assert [edit.kind for edit in found] == [EditKind.REMOVAL]


def test_the_order_does_not_depend_on_hashing():
    code = """
import ast
from hwkit.core.mending.edits import Scope, edits
function = ast.parse("def f(a, b, c):\\n d = np.sum(a) - np.sum(b[1:])\\n return max(d, c) * 2").body[0]
for edit in edits(function, Scope(modules=list({"np", "math", "torch", "F", "nn"})), range(9)):
    with edit.applied():
        print(edit.rank, ast.unparse(function))
"""
    first = run(sys.executable, "-c", code, env=with_hash_seed(1))
    second = run(sys.executable, "-c", code, env=with_hash_seed(2))
    assert first.returncode == 0
    assert first.stdout == second.stdout


def with_hash_seed(seed):
    return os.environ | {"PYTHONHASHSEED": str(seed)}
