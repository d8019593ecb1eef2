"""General ways of being wrong."""

import numpy as np
import pytest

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
        (lambda a: np.where(a > 0, a, np.nan), "NaN"),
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
