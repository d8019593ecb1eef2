"""Which mutants are made. Stored courses list equivalent ones by these very lines, so none may come or go."""

import ast
import textwrap

import pytest

from autograder.verify.mutants import mutants


def changed_lines(source):
    return sorted(line for line, _ in mutants(ast.parse(source).body[0]))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a - b * c", ["a + b * c", "a - b / c", "a - b + c", "b * c - a"]),
        ("a // b % c", ["a % b % c", "a * b % c", "a // b // c"]),
        ("a < b >= c", ["a <= b >= c", "a > b >= c", "a < b > c", "a < b <= c"]),
        ("a and b and c", ["a or (b and c)", "a and b or c"]),
        ("a is None", ["a is not None"]),
        ("~a & b", ["a & b", "~a | b"]),
        ("a[-1]", ["a[1]", "a[-0]", "a[-2]"]),
        ("x = 0.5", ["x = 1.5", "x = -0.5"]),
        ("a[b:c:d]", ["a[:c:d]", "a[b::d]", "a[b:c]"]),
        ("a.T @ b", ["a @ b", "b @ a.T"]),
        ("a.amax(dim=b, out=c)", ["a.amin(dim=b, out=c)", "a.amax(out=c)"]),
        ("np.exp(a).copy()", ["a.copy()", "np.exp(a)"]),
        ("g(a, b, c)", ["g(b, a, c)", "g(a, c, b)"]),
        ("max(a, b)", ["min(a, b)"]),
        ("a.transpose(b, c)", ["a"]),
        ("zip(a, strict=True)", []),
        ("a += b", ["a = b", "a -= b"]),
        ("a if b else c", ["a if not b else c"]),
        ("if a: pass\nelif b: pass", ["if not a:"]),
        ("while a or b: break", ["while not a or b:", "while a and b:", "continue"]),
        ("for a in b: continue", ["for a in []:"]),
        ("assert a, g(True)", ["assert not a, g(True)", "assert a, g(False)"]),
    ],
)
def test_the_mutants_of_a_statement(body, expected):
    assert changed_lines("def f():\n" + textwrap.indent(body, "    ")) == sorted(expected)


def test_defaults_and_decorators_are_mutated_but_not_annotations():
    source = "@cached(False)\ndef f(a: Size[3], *, b=True) -> int | None:\n    'The docstring.'\n    c: Size[2] = a"
    assert changed_lines(source) == ["@cached(True)", "def f(a, *, b=False):", "def f(a, /, b=True):"]


def test_the_methods_of_a_class_are_mutated():
    ((line, text),) = mutants(ast.parse("class A:\n  def f(self): return not self.a").body[0])
    assert line == "return self.a"
    assert text.startswith("class A:")
