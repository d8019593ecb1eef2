"""Objects of the student's classes, with the test's own weights in them."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from hwkit.testing.tensors import is_float_tensor


def load(thing: Any, weights: Mapping[str, Any]) -> Any:
    """Put copies of these arrays or tensors in the attributes that they name, such as "proj.weight". Returns `thing`.

    A torch module takes the weights' dtype. A tensor that requires a gradient goes in as it is, and receives one.
    """
    dtypes = [value.dtype for value in weights.values() if is_float_tensor(value)]
    if dtypes and hasattr(thing, "named_parameters"):
        thing.to(dtypes[0])
    for path, value in weights.items():
        *parents, name = path.split(".")
        owner = functools.reduce(getattr, parents, thing)
        old = getattr(owner, name)
        if np.shape(old) != np.shape(value):
            raise ValueError(f"{path} has shape {tuple(np.shape(old))}; expected {tuple(np.shape(value))}")
        is_parameter = name in getattr(owner, "_parameters", ())
        if not is_parameter:
            copied = value.clone() if hasattr(value, "clone") else np.copy(value)
            setattr(owner, name, copied)
        elif value.requires_grad:
            owner._parameters[name] = value
        else:
            old.data = value.clone()
    return thing
