"""How a probe's calls are described."""

import numpy as np
import pytest

from hwkit.core.feedback.calls import describe, fingerprint
from hwkit.core.model.outcome import Call

CALL = Call("Net.__init__", {"x": np.array([1, 2]), "w": np.zeros((6, 6)), "rate": 0.5, "text": "hi", "mask": None})


def test_a_public_call_shows_what_is_short():
    assert describe([CALL, CALL], values=True) == "Net(x=[1, 2], w (6, 6), rate=0.5, text='hi', mask=None)"


def test_a_hidden_call_shows_only_shapes():
    assert describe([CALL], values=False) == "Net(x (2,), w (6, 6), rate, text, mask=None)"


def test_the_fingerprint_is_the_one_that_stored_recordings_hold():
    calls = [Call("f", {"x": np.array([1.0, 0.0, -1.0])}), CALL]
    assert fingerprint(calls) == pytest.approx([4, np.pi / 4 * (np.cos(1) - np.cos(3))])
