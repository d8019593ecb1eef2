"""The conditions that describe a wrong result."""

import numpy as np
import pytest

from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Call
from hwkit.core.model.probe import Probe
from hwkit.core.model.result import Result
from hwkit.core.running.flaws import with_flaws
from hwkit.core.values.compare import Tolerance, compare

QUESTION = Question("f", "f(x)", ["x"], ["h", "c"], [], public_points=3, hidden_points=7, partial_credit=True)
X, H, C = np.random.RandomState(0).randn(3, 4)


def described(actual, expected):
    parts = compare(actual, expected, Tolerance(), QUESTION.returns)
    result = with_flaws(Result(probe=Probe("", "f", b""), parts=parts, calls=[Call("f", {"x": X})]), QUESTION)
    return [{condition.text for condition in flaw} for flaw in result.flaws], result.is_partly_right


@pytest.mark.parametrize(
    ("actual", "flaws"),
    [
        ((H, -C), [{"c is wrong"}]),
        ((H, C[:, None]), [{"c is wrong", "an axis of size 1 is extra or missing"}]),
        ((H, C, X), [{"more is returned than was asked for"}]),
        ((C, H), [{f"{name} is wrong", "the outputs come in another order"} for name in "hc"]),
    ],
)
def test_a_partly_right_result_is_described(actual, flaws):
    assert described(actual, (H, C)) == (flaws, True)


@pytest.mark.parametrize("free", [X, np.zeros(4), np.ones(4)])
def test_a_right_output_that_takes_no_work_earns_nothing(free):
    assert described((free, -C), (free, C)) == ([{"c is wrong"}], False)


@pytest.mark.parametrize(("key", "excuses"), [("gradient of x", {"c is wrong"}), ("another part", set())])
def test_a_wrong_output_accounts_for_a_wrong_gradient_and_for_nothing_else(key, excuses):
    flaws, _ = described({"result": (H, -C), key: -X}, {"result": (H, C), key: X})
    assert flaws == [{"c is wrong"}, excuses]
