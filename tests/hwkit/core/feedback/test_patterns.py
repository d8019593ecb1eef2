"""General ways of being wrong."""

import numpy as np
import pytest

from hwkit.core.feedback.differences import differences
from hwkit.core.feedback.patterns import recognise
from hwkit.core.model.outcome import Outcome
from hwkit.core.model.probe import Expected, Probe
from hwkit.core.model.result import Result
from hwkit.core.values.compare import Tolerance, compare


def failure(wrong, right):
    parts = compare(wrong, right, Tolerance())
    return Result(probe=Probe("", "", b""), expected=Expected(right), outcome=Outcome(wrong), parts=parts)


@pytest.mark.parametrize(
    ("change", "word"),
    [
        (lambda a: a.T, "transposed"),
        (lambda a: -a, "sign"),
        (lambda a: 3 * a, "constant factor"),
        (lambda a: a + 1, "off by one"),
        (lambda a: np.roll(a, 1, axis=1), "shifted"),
        (lambda a: np.pad(a[1:-1, 1:-1], 1), "border"),
        (lambda a: np.where(a > 0, a, np.nan), ""),
        (lambda a: a**3, ""),
        (lambda a: 0 * a, ""),
    ],
)
@pytest.mark.parametrize("seed", range(5))
def test_general_patterns(change, word, seed):
    right = np.random.RandomState(seed).randn(5, 7)
    pattern = recognise([failure(change(right), right)])
    if word:
        assert word in pattern.sentence
    else:
        assert pattern is None


def test_one_shifted_list_of_tokens_may_be_chance():
    shifted = failure(np.array([0, 4, 7, 2, 9]), np.array([4, 7, 2, 9, 1]))
    assert recognise([shifted]) is None
    assert "shifted" in recognise([shifted, shifted]).sentence


def test_a_factor_is_constant_only_if_it_is_one_factor():
    first, second = np.random.RandomState(0).randn(2, 5)
    steady = recognise([failure(3 * first, first), failure(3 * second, second)])
    assert "constant factor" in steady.sentence and steady.factor == pytest.approx(3)
    normalised = recognise([failure(right / np.linalg.norm(right), right) for right in (first, second)])
    two_factors = recognise([failure((2 * first, 3 * second), (first, second))])
    for pattern in (normalised, two_factors):
        assert "constant" not in pattern.sentence and pattern.factor is None


def test_single_numbers_with_different_factors_show_nothing():
    assert recognise([failure(np.array(2.0), np.array(1.5)), failure(np.array(7.0), np.array(0.3))]) is None


def test_a_pattern_is_claimed_only_of_the_items_that_show_it():
    right = [np.arange(4) * size for size in range(2, 9)]
    wrong = failure([right[0] + 1, *right[1:]], right)
    assert recognise([wrong]).sentence == "in each part that is wrong, every value is off by one."
    lines = differences(wrong.parts, values=False)
    assert lines[0].startswith("result[0] ") and lines[1] == "6 other parts are right in this case."
