"""The plain words for an exception, tried on the exceptions that Python and numpy really raise."""

import numpy as np
import pytest

from hwkit.core.feedback.exceptions import meaning
from hwkit.core.feedback.messages import Writer
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Fault, Kind


class Tensor:
    __array_ufunc__ = None


def depth(n):
    return depth(n - 1) + 1 if n else 0


def fault_of(function, kind=Kind.RAISED):
    with pytest.raises(Exception) as caught:
        function()
    return Fault(kind, caught.type.__name__, str(caught.value))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda: depth(100_000), "nested too deep"),
        (lambda: np.exp(Tensor()), "x.exp()"),
        (lambda: np.exp(object()), "x.exp()"),
        (lambda: np.ones(3) @ 2, "no matrix product"),
        (lambda: np.ones((2, 3)) @ np.ones((2, 3)), "matrix product do not fit"),
        (lambda: np.ones((2, 3))[[0, 1], [0, 1, 2]], "cannot be broadcast"),
        (lambda: np.array([[1], [1, 2]]), "differ in shape"),
        (lambda: list(range(2))[0, 1], "takes one index"),
        (lambda: np.ones(2)[-3], "outside its axis"),
        (lambda: np.stack([np.ones(2), np.ones(3)]), "stacked"),
        (lambda: np.take_along_axis(np.ones((2, 2)), np.zeros(2, int), 0), ""),
        (lambda: np.array([300], np.uint8), ""),
    ],
)
def test_meanings(function, words):
    said = meaning(fault_of(function))
    assert words in said and bool(words) == bool(said)


def test_a_test_that_is_handed_none_asks_for_the_return():
    fault = fault_of(lambda: None.data, Kind.UNUSABLE)
    assert "Is a return statement missing?" in Writer(Manifest.bare("hw")).fault(fault)


def test_a_method_that_hands_itself_to_numpy_is_first_told_to_hand_over_its_array():
    words = meaning(Fault(Kind.RAISED, "TypeError", "operand 'Tensor' does not support ufuncs (__array_ufunc__=None)"))
    assert words.index("the array that the object holds") < words.index("method or operator")
