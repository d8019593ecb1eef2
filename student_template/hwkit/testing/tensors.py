"""Torch inputs, and gradients through an answer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from hwkit.core.values.compare import GRADIENT_OF

UPSTREAM = 997  # The length of the upstream gradient, which is repeated to fit any result. A prime, so never in step.


def randn(rng: np.random.RandomState, *shape: int, scale: float = 1.0) -> Any:
    """A float64 tensor of normal numbers."""
    import torch

    return torch.from_numpy(scale * rng.randn(*shape))


def floats(values: Any) -> Any:
    """A float64 tensor of these numbers."""
    import torch

    return torch.tensor(values, dtype=torch.float64)


def float_tensors(value: Any, path: str = "") -> dict[str, Any]:
    """Every float tensor inside dicts and lists, by its path."""
    if is_float_tensor(value):
        return {path: value}
    found: dict[str, Any] = {}
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in items:
            inner_path = f"{path}.{key}".lstrip(".")
            found |= float_tensors(item, inner_path)
    return found


def in_float32(value: Any) -> Any:
    """`value`, with every float tensor in it rounded."""
    if isinstance(value, dict):
        return {key: in_float32(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(in_float32, value))
    return value.float() if is_float_tensor(value) else value


def with_gradients(rng: np.random.RandomState, probe: Callable[[Any], Any], inputs: Any) -> Callable[[Any], Any]:
    """A probe for the result of `probe`, and the gradient of each float tensor in the dict `inputs`.

    `probe` must close over those same tensors. A gradient is zero where none arrives.
    """
    import torch

    # Small, because the tolerance follows the largest entry of a gradient only up to 1.
    sizes = rng.uniform(0.02, 0.06, UPSTREAM)
    signs = rng.choice([-1, 1], UPSTREAM)
    upstream = torch.from_numpy(sizes * signs)

    def differentiated(hw: Any) -> dict[str, Any]:
        leaves = float_tensors(inputs)
        for leaf in leaves.values():
            leaf.requires_grad_()
        result = probe(hw)
        results = list(result) if isinstance(result, tuple) else [result]
        outputs = [output.flatten() for output in float_tensors(results).values()]
        flat = torch.cat([upstream[:0], *outputs])
        if flat.requires_grad:
            repeated = upstream[torch.arange(len(flat)) % UPSTREAM]
            (flat * repeated).sum().backward()
        found = {"result": result}
        for path, leaf in leaves.items():
            found[GRADIENT_OF + path] = torch.zeros_like(leaf) if leaf.grad is None else leaf.grad
        return found

    return differentiated


def is_float_tensor(value: Any) -> bool:
    return hasattr(value, "is_floating_point") and value.is_floating_point()
