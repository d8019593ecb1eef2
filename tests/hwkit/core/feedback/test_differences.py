"""The words, and the picture, for how a result differs from the expected one."""

import numpy as np
import pytest

from hwkit.core.feedback.differences import differences
from hwkit.core.feedback.pictures import figure
from hwkit.core.values.compare import Tolerance, compare

SECRET = 7341


def told(actual, expected, values=True, names=()):
    return "\n".join(differences(compare(actual, expected, Tolerance(), names), values))


@pytest.mark.parametrize(
    ("actual", "expected", "words"),
    [
        (None, 1.0, "the result is None; expected a single number. Is a return statement missing?"),
        ([1], [1, 2], "the result has 1 item; expected 2.\n  yours:    [1]\n  expected: [1, 2]"),
        (np.zeros((2, 3)), np.zeros((3, 2)), "the result has shape (2, 3); expected (3, 2)."),
        ({"a": 1}, {"b": 1}, "Missing: ['b']. Not expected: ['a']."),
        (np.array([1.0, 2.5, 9]), np.array([1.0, 2, 3]), "in 2 of 3 elements. The worst is at [2]: 9; expected 3."),
    ],
)
def test_a_public_difference_is_shown(actual, expected, words):
    assert words in told(actual, expected)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SECRET, 1),
        (np.array([SECRET, 1.0]), np.array([1.0, 1.0])),
        (np.array([[SECRET]]), np.array([[1, 2]])),
        ([SECRET], [1, 2]),
        (str(SECRET), "other"),
        ({SECRET: 1}, {1: 1}),
    ],
)
def test_a_hidden_difference_quotes_neither_value(first, second):
    for actual, expected in ((first, second), (second, first)):
        assert str(SECRET) in told(actual, expected)
        assert str(SECRET) not in told(actual, expected, values=False)


def test_the_sizes_of_an_empty_array_smuggle_nothing_out():
    assert "has shape (empty)" in told(np.zeros((0, 10**9)), np.zeros(3), values=False)


def test_the_right_outputs_are_named():
    text = told((1.0, 2.0, 0.0), (1.0, 2.0, 3.0), names=["dx", "dw", "db"])
    assert text == "db is 0; expected 3.\ndx and dw are right in this case."


def test_the_picture_shows_the_slice_that_the_message_names():
    expected = np.ones((2, 2, 2))
    expected[1] = 1000
    actual = expected.copy()
    actual[0, 1, 0] += 1
    actual[1, 0, 0] += 2  # The larger difference, but the smaller share.
    (part,) = compare(actual, expected, Tolerance())
    assert "The worst is at [0, 1, 0]" in told(actual, expected)
    drawn = figure(part)
    assert drawn.get_suptitle() == "the result, at [0, :, :]"
    assert drawn.axes[2].images[0].get_array().tolist() == [[0, 0], [1, 0]]


def test_a_gradient_that_may_never_have_been_taken_is_not_called_right():
    for gradient, is_named in ((np.zeros(2), False), (np.ones(2), True)):
        text = told({"loss": 0.0, "gradient of x": gradient}, {"loss": 1.0, "gradient of x": gradient})
        assert ("gradient of x is right" in text) == is_named
