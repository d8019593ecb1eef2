"""A probe, pickled once, and what the reference makes of it."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import cloudpickle

from hwkit.core.model.outcome import Call, Outcome
from hwkit.core.values.compare import Tolerance
from hwkit.core.values.plain import USUAL_BYTES


@dataclass(frozen=True)
class Probe:
    """`key` names the test and the probe's place in it. `code` is the pickled function."""

    key: str
    question: str
    code: bytes
    tolerance: Tolerance = field(default_factory=Tolerance)
    example: Any = field(default=None, compare=False)
    within: float = 0.0
    room: int = field(default=USUAL_BYTES, compare=False)  # For its result.

    @property
    def is_large(self) -> bool:
        return len(self.code) > USUAL_BYTES // 4


class Expected(Protocol):
    """The reference's value, and its calls: described with values, with shapes alone, and as a digest."""

    @property
    def value(self) -> Any: ...
    @property
    def made(self) -> Sequence[Call]: ...
    @property
    def call(self) -> str: ...
    @property
    def call_shapes(self) -> str: ...
    @property
    def fingerprint(self) -> list[float]: ...


class Oracle(Protocol):
    """The source of expected values: the reference on the grader, a recording on the laptop."""

    def expected(self, probe: Probe) -> Expected: ...

    def mistakes(self, probe: Probe) -> dict[str, Outcome]:
        """What each known mistake makes of the probe, by the sentence that explains it."""


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch and type(obj) is torch.Tensor and obj.layout == torch.strided and obj.numel():
            if obj.is_contiguous() and not obj.requires_grad and obj.dtype != torch.bfloat16:
                return torch.from_numpy, (obj.numpy(),)  # Ten times quicker than torch's own pickling.
        return super().reducer_override(obj)


def pack(function: Callable[..., Any]) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(function)
    return buffer.getvalue()
