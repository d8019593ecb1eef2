"""No two choices of a value item may be the same value."""

import numpy as np

from hwkit.core.quiz.values import as_choice


def test_a_value_in_other_brackets_is_no_other_choice():
    written = {}
    first = as_choice((np.array([1.0, 0.0]), 2), written)
    assert first == "([1, 0], 2)"
    assert as_choice([[True, False], 2.0], written) == first
    assert as_choice([[[1, 0]], 2], written) != first


def test_a_value_that_no_pencil_gives_is_no_choice():
    assert as_choice(np.array([1 / 7]), {}) == as_choice(np.array([np.nan]), {}) == ""
