"""A probe, pickled once, and what the reference makes of it."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import cloudpickle

from hwkit.core.model.outcome import Call, Outcome
from hwkit.core.values.compare import Tolerance
from hwkit.core.values.plain import USUAL_BYTES, room_for


@dataclass(frozen=True)
class Probe:
    """A function of the homework module, which a test hands to `check` or `observe`."""

    key: str  # The test's name, and the probe's place in it. Recordings are stored by it.
    question: str
    code: bytes  # The pickled function.
    tolerance: Tolerance = field(default_factory=Tolerance)
    example: Any = field(default=None, compare=False)  # A literal answer, which the reference must reproduce.
    within: float = 0.0  # How closely it must.
    room: int = field(default=USUAL_BYTES, compare=False)  # For its result.
    may_vary: bool = field(default=False, compare=False)  # Whether its inputs may come from the student's results.

    @property
    def is_large(self) -> bool:
        return len(self.code) > USUAL_BYTES // 4

    def with_room_for(self, expected: Expected) -> Probe:
        if self.room == expected.room:
            return self
        return replace(self, room=expected.room)


@dataclass(frozen=True)
class Expected:
    """What the reference makes of a probe. A recording keeps a `description` of the `calls` in their place."""

    value: Any
    size: int = 0  # How many numbers the first call is given. The smallest failing case is the one to show.
    calls: tuple[Call, ...] = ()
    description: str = ""

    @cached_property
    def room(self) -> int:
        """How large a result may be, to be compared with this one."""
        return room_for(self.value)


Runner = Callable[[Probe], Outcome]
"""Runs probes on one piece of work: a submission, or a variant of the reference."""


class Oracle(Protocol):
    """The source of expected values: the reference on the grader, a recording on the laptop."""

    def expected(self, probe: Probe) -> Expected: ...

    def mistakes(self, probe: Probe, among: Collection[str] | None = None) -> dict[str, Outcome]:
        """What each known mistake makes of the probe, by the sentence that explains it.

        Where a mistake passes, its value is the expected value itself. On the grader each one takes a run, so ask only
        `among` the sentences that are still in question.
        """

    def prices(self, question: str) -> dict[str, float]:
        """The share of the points that each known mistake loses, by its sentence. Empty if slips earn nothing."""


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
