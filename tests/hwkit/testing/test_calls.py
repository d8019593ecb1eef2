"""The probes that make a generator's call, under each condition that changes how it is made."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from hwkit.testing import FLOAT32, GRADIENTS, SECOND_CALL, call, floats
from hwkit.testing.calls import probe_of


def probed(answer, made, when=None, later=None, name="f"):
    """The probe's result for this answer, and its tolerance."""
    under = [when.condition] if when else []
    probe, tolerance = probe_of(name, ["x", "w"], lambda: later, made, under, np.random.RandomState(0))
    return probe(SimpleNamespace(f=answer)), tolerance


def test_a_method_is_called_on_an_object_with_a_copy_of_the_weights():
    class Scaler:
        def __init__(self, size):
            self.w = np.zeros(size)

        def forward(self, x):
            self.w *= x
            return self.w

    weights = np.array([1.0, 2.0])
    result, _ = probed(Scaler, call(3).on(2, weights={"w": weights}).then(list), name="f.forward")
    assert result == [3.0, 6.0]
    assert list(weights) == [1.0, 2.0]
    with pytest.raises(ValueError, match=r"w has shape \(5,\); expected \(2,\)"):
        probed(Scaler, call(3).on(5, weights={"w": weights}), name="f.forward")


def test_float32_rounds_the_inputs_and_never_tightens_the_tolerance():
    made = call([floats(1)], w=floats(2))
    result, tolerance = probed(lambda x, w: {x[0].dtype, w.dtype}, made, FLOAT32)
    assert result == {torch.float32}
    assert tolerance == {"exact_dtype": True, "rtol": 1e-4}
    assert probed(lambda x, w: 0, made.within(rtol=0.1), FLOAT32)[1]["rtol"] == 0.1


def test_gradients_are_named_and_drawn_as_stored_recordings_have_them():
    result, _ = probed(lambda x, w: 2 * x, call(floats([1, 1]), floats([5])), GRADIENTS)
    rng = np.random.RandomState(0)
    upstream = rng.uniform(0.02, 0.06, 997) * rng.choice([-1, 1], 997)
    assert list(result) == ["result", "gradient of x", "gradient of w"]
    assert result["gradient of x"].tolist() == list(2 * upstream[:2])
    assert result["gradient of w"].tolist() == [0]
    chosen, _ = probed(lambda x, w: x * w, call(floats(1), floats(5)).gradients_of("w"), GRADIENTS)
    assert list(chosen) == ["result", "gradient of w"]


def test_a_second_call_exposes_a_shared_buffer_and_a_cache_by_identity():
    buffer = np.zeros(1)
    cache = {}

    def into_a_buffer(x):
        buffer[:] = x
        return buffer

    def later_and_first(answer):
        result, _ = probed(answer, call(np.array([1.0])), SECOND_CALL, later=call(np.array([2.0])))
        return [value[0] for value in result.values()]

    assert later_and_first(np.copy) == [2, 1]
    assert later_and_first(into_a_buffer) == [2, 2]
    assert later_and_first(lambda x: cache.setdefault(id(x), x.copy())) == [1, 1]


def test_a_tiny_result_is_compared_at_the_usual_scale():
    result, _ = probed(lambda x: (x, None), call(0.25).divided_by(0.125))
    assert result == {"the result divided by 0.125": (2.0, None)}
