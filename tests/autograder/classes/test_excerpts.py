"""Which answers count as started, and what is shown of them."""

import pytest

from autograder.classes.excerpts import AnswerFile
from hwkit.core.model.target import Target
from support import COURSE

STUB = 'def f(x):\n    """The contract."""\n    n = len(x)\n    raise NotImplementedError\n'
CLASS = "class A:\n    def one(self):\n        raise NotImplementedError\n\n    def two(self):\n        {}\n"
GIVEN = "def given(x):\n    return x\n"
STUBS = AnswerFile(STUB + GIVEN + CLASS.format("raise NotImplementedError"))
F = Target("f", "f(x)", ["x"])


@pytest.mark.parametrize("body", ["raise NotImplementedError('later')", "pass", "...", "return None", "# Hm."])
def test_a_stub_or_a_blank_is_not_started(body):
    text = STUB.replace("raise NotImplementedError", body).replace("The contract", "Reworded")
    assert not AnswerFile(text).is_started(F, STUBS)


@pytest.mark.parametrize(
    "text",
    [
        STUB.replace("len(x)", "len(x) + 1"),
        STUB.replace("raise NotImplementedError", "return (x +"),
        "def renamed(x):\n    return x + 1\n",
        "f = lambda x: x + 1\n",
    ],
    ids=["above the raise", "syntax error", "renamed", "assigned"],
)
def test_any_work_is_started_and_shown(text):
    file = AnswerFile(f"# By Ana\n{GIVEN}{text}")
    assert file.is_started(F, STUBS)
    assert "+" in file.excerpt(F, STUBS) and "Ana" not in file.excerpt(F, STUBS)


def test_a_deleted_answer_is_not_started():
    assert not AnswerFile(GIVEN).is_started(F, STUBS)


def test_each_method_is_started_by_itself():
    file = AnswerFile(CLASS.format("return 2"))
    assert file.is_started(Target("A.two", "two()", []), STUBS)
    assert not file.is_started(Target("A.one", "one()", []), STUBS)


def test_an_excerpt_has_the_answer_first_and_then_only_the_students_code_that_it_uses():
    answer = STUB.replace("raise NotImplementedError", "return given(mine(x))")
    file = AnswerFile(f"K = 2\nNAME = 'Ana'\n{GIVEN}def mine(x):\n    return K\n{answer}")
    expected = "def f(x):\n    n = len(x)\n    return given(mine(x))\n\nK = 2\n\ndef mine(x):\n    return K"
    assert file.excerpt(F, STUBS) == expected


@pytest.mark.parametrize("name", COURSE.names)
def test_in_the_course_every_reference_is_started_and_no_stub_is(name):
    assignment = COURSE.assignment(name)
    stubs = AnswerFile(assignment.stubs)
    untouched = AnswerFile(assignment.stubs)
    reference = AnswerFile(assignment.solution.text)
    for question in assignment.manifest.questions:
        assert reference.is_started(question.target, stubs), question.name
        assert not untouched.is_started(question.target, stubs), question.name
