"""The one comparison."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from hwkit.core.feedback.differences import difference
from hwkit.core.values.compare import Tolerance, compare, matches

SHAPES = arrays.array_shapes(min_dims=2, max_dims=2, max_side=4)
EXPECTED = arrays.arrays(np.float64, SHAPES, elements=st.floats(-1e8, 1e8))


@settings(max_examples=100)
@given(EXPECTED)
def test_rounding_and_lists_pass_and_another_shape_fails(expected):
    assert matches(expected.astype(np.float32), expected, Tolerance())
    assert matches(expected.tolist(), expected, Tolerance())
    assert not matches(expected[..., None], expected, Tolerance())


@settings(max_examples=100)
@given(expected=EXPECTED, data=st.data())
def test_any_real_change_fails_and_is_located(expected, data):
    index = data.draw(st.sampled_from(list(np.ndindex(expected.shape))))
    one_percent = 0.01 * np.abs(expected).max() + 1e-6
    for wrong in (expected[index] + one_percent, np.nan, np.inf):
        changed = expected.copy()
        changed[index] = wrong
        (part,) = compare(changed, expected, Tolerance())
        assert part.wrong
        assert str(list(index)) in difference(part, True)


def test_kinds_of_number():
    assert matches(3, 3.0, Tolerance())
    assert matches(np.int32(3), 3, Tolerance())
    assert not matches(3.0, 3, Tolerance())
    assert not matches(np.ones(2), np.ones(2, bool), Tolerance())
    assert not matches(np.ones(2, "float32"), np.ones(2), Tolerance(exact_dtype=True))
    assert not matches(-1e9, -np.inf, Tolerance())


def test_a_gradient_is_one_by_its_key_in_what_the_probe_returns():
    value = {"result": (1.0, 2.0), "gradient of x": 3.0, "gradient of params": {"w": 4.0}}
    parts = compare(value, value, Tolerance(), names=["gradient of the loss", "b"])
    assert [part.is_gradient for part in parts] == [False, False, True, True]


def test_an_infinity_does_not_widen_the_tolerance_of_the_tiny_values_beside_it():
    expected = np.array([1e-6, 2e-6, -np.inf])
    assert matches(expected.astype(np.float32), expected, Tolerance())
    assert not matches(2 * expected, expected, Tolerance())
