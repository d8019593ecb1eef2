"""What suites share. docs/authoring.md shows each name in use.

Probes call these inside a worker, so nothing here imports pytest, nor torch until it is asked for a tensor.
"""

from hwkit.testing.calls import call
from hwkit.testing.conditions import (
    FLOAT32,
    GRADIENTS,
    SECOND_CALL,
    either,
    empty,
    large,
    long_axis,
    raises,
    size_one,
    tiny,
    when,
)
from hwkit.testing.generators import cases
from hwkit.testing.objects import load
from hwkit.testing.tensors import float_tensors, floats, in_float32, randn, with_gradients
from hwkit.testing.variations import second_call, unscaled

__all__ = [
    "FLOAT32",
    "GRADIENTS",
    "SECOND_CALL",
    "call",
    "cases",
    "either",
    "empty",
    "float_tensors",
    "floats",
    "in_float32",
    "large",
    "load",
    "long_axis",
    "raises",
    "randn",
    "second_call",
    "size_one",
    "tiny",
    "unscaled",
    "when",
    "with_gradients",
]
