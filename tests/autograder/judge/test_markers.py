"""The markers of Gradework, nbgrader and otter, and the stubs that they make."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.errors import GradeworkError
from autograder.judge.solution import Solution

HEAD = 'def f(x):\n    """Doubles."""\n'
RAISE = 'raise NotImplementedError("f")'
GUARD = f"{RAISE}  # Delete this line when you start."
PROMPTED = """\
# BEGIN SOLUTION NO PROMPT
y = 2 * x
return y
# END SOLUTION
''' # BEGIN PROMPT
y = ...
return y
'''; # END PROMPT"""


def solution_of(folder, body, head=HEAD):
    path = folder / "reference.py"
    path.write_text(head + textwrap.indent(body, "    ") + "\n")
    return Solution(path, ["f"])


def run(text):
    namespace = {}
    exec(text, namespace)
    return namespace["f"](3)


@pytest.mark.parametrize(
    ("body", "stub"),
    [
        ("### BEGIN SOLUTION\nreturn 2 * x\n### END SOLUTION", RAISE),
        ("y = x\n### BEGIN SOLUTION ###\ny *= 2\n### END SOLUTION ###\nreturn y", f"y = x\n{RAISE}\nreturn y"),
        ("return 2 * x # SOLUTION", RAISE),
        ("y, z = x, 2 #SOLUTION\nreturn y * z", f"{RAISE}  # In place of this line: y, z = ...\nreturn y * z"),
        ("y = 2 # SOLUTION NO PROMPT\nreturn y * x # SOLUTION", f"{GUARD}\n{RAISE}"),
        ("x += x # SOLUTION\nassert x # SOLUTION NO PROMPT\nreturn x", f"{RAISE}\nreturn x"),
        ("# BEGIN SOLUTION\nreturn 2 * x # SOLUTION\n# END SOLUTION", RAISE),
        (PROMPTED, f"{GUARD}\ny = ...\nreturn y"),
    ],
)
def test_a_stub_raises_where_the_answer_was_and_a_given_answer_works(tmp_path, body, stub):
    solution = solution_of(tmp_path, body)
    assert solution.stubs() == HEAD + textwrap.indent(stub, "    ") + "\n"
    with pytest.raises(NotImplementedError):
        run(solution.stubs())
    assert run(solution.text) == run(solution.stubs(["f"])) == 6
    assert "PROMPT" not in solution.stubs(["f"])
    assert bool(solution.starter("f")) == (stub != RAISE)


def test_each_method_of_a_class_raises_before_its_starter_code(tmp_path):
    method = textwrap.indent(PROMPTED, "    ")
    solution = solution_of(tmp_path, f"def a(self, x):\n{method}\ndef b(self, x):\n{method}", head="class f:\n")
    assert solution.stubs().count(GUARD) == 2
    assert list(solution.starter("f")) == ["f.a", "f.b"]


def test_a_mistakes_edit_does_not_see_the_starter_code(tmp_path):
    assert run(solution_of(tmp_path, PROMPTED).edited("f", {"return y": "return -y"})) == -6


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return (2 *  # SOLUTION\n    x)", "cut a statement in two"),
        ("return (2 *\n    x)  # SOLUTION", "cut a statement in two"),
        ("return 2 * x  # solution", "line 3: write"),
        ("# SOLUTION\nreturn 2 * x", "line 3: write"),
        ("''' # BEGIN PROMPT\ny = ...\n'''", "BEGIN PROMPT has no END PROMPT"),
        ("''' # BEGIN PROMPT\ny = ?\n''' # END PROMPT", "starter code is not Python"),
        ("''' # BEGIN PROMPT\ny = 2 # SOLUTION\n''' # END PROMPT", "line 4: write"),
        ("### END SOLUTION\npass", "has no BEGIN"),
        ("print(2 * x) # IGNORE", "otter would hide this"),
    ],
)
def test_what_cannot_be_read_is_refused(tmp_path, body, words):
    with pytest.raises(GradeworkError, match=words):
        solution_of(tmp_path, body).stubs()


def test_a_variable_is_no_question(tmp_path):
    with pytest.raises(GradeworkError, match=r"line 1: .*a function without arguments"):
        solution_of(tmp_path, "pass", head="answer = 42 # SOLUTION\n" + HEAD)


PIECES = [
    "given = 1",
    "y = secret # SOLUTION",
    "secret() # SOLUTION NO PROMPT",
    "### BEGIN SOLUTION\nsecret()\n### END SOLUTION",
    "# BEGIN SOLUTION NO PROMPT\nsecret()\n# END SOLUTION",
    "''' # BEGIN PROMPT\ny = ... + 1\n''' # END PROMPT",
    "# BEGIN SOLUTION",
    "# END SOLUTION",
    "# END PROMPT",
]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=5))
def test_any_mixture_is_refused_or_hides_every_answer_and_raises(tmp_path_factory, pieces):
    try:
        stubs = solution_of(tmp_path_factory.getbasetemp(), "\n".join([*pieces, "return secret # SOLUTION"])).stubs()
    except GradeworkError:
        return
    assert "secret" not in stubs
    with pytest.raises(NotImplementedError):
        run(stubs)
