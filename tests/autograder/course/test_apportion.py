"""Sharing an assignment's points among its questions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.course.resolve import apportion


@given(total=st.integers(1, 300), weights=st.lists(st.floats(0.1, 20), min_size=1, max_size=12))
def test_points_always_add_up(total, weights):
    points = apportion(total, weights)
    assert sum(points) == pytest.approx(total)
    assert points == pytest.approx([total * weight / sum(weights) for weight in weights], abs=0.0101)
