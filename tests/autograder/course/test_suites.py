"""Tests that an author adds to a suite, and that call more than their own question."""

import json

import pytest

from support import HW01, copy_of_hw01, gradework, lost, starting_with, write


@pytest.fixture
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(copy_of_hw01(tmp_path))
    return tmp_path


def add_hidden_test(course, text):
    with (course / "solutions" / HW01.name / "test_hidden.py").open("a") as file:
        file.write(f"from test_public import linear, np, pytest, question, when\n{text}")


def test_a_banned_call_in_a_tests_own_callback_is_not_the_students(course):
    add_hidden_test(
        course,
        """
@question("add_bias")
def test_with_a_callback(check):
    class Lazy:
        def __len__(self):
            return round(np.polyfit([0, 1], [0, 2], 1)[0])
        def __array__(self, *args, **kwargs):
            return np.ones((2, 3))
    check(lambda hw: hw.add_bias(Lazy()))
""",
    )
    assert "Score: 100 / 100" in gradework("grade", "hw01", HW01.solution.path).output


def test_follow_through_knows_of_tests_that_a_submission_never_reached(course):
    """Or a judge that has graded others would lend more than a new one, and give another score."""
    add_hidden_test(
        course,
        """
@question("gaussian_nll")
def test_with_a_bias(check, rng):
    X, y, w = linear(rng, 5, 3)
    check(lambda hw: hw.gaussian_nll(hw.add_bias(X[:, 1:]), y, w, 1.0))
""",
    )
    text = starting_with("add_bias", "return X", text=starting_with("mse_loss", "raise NotImplementedError"))
    file = write(course, {"mine.py": text}) / "mine.py"
    gradework("grade", "hw01", file, "--json", "results.json")
    assert lost(json.loads((course / "results.json").read_text())) == {"add_bias", "mse_loss"}
