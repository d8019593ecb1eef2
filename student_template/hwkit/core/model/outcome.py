"""What one run of a probe comes to: a value, or a fault."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

MAX_FRAMES = 6


class KitError(Exception):
    """The tests or the grader are at fault, not the student."""


class Kind(StrEnum):
    """A kind of fault. The comments say what the fields of such a fault hold."""

    NOT_STARTED = "not_started"  # name: the function whose stub raised
    MISSING = "missing"  # name: the function
    SIGNATURE = "signature"  # name: the function; text: the student's signature
    RAISED = "raised"  # name: the exception's type; text: its message; detail: a NameError's name
    UNUSABLE = "unusable"  # the probe itself failed on what the student returned; as RAISED
    CHANGED = "changed"  # name: the argument; detail: why the probe then had no value
    BANNED = "banned"  # name: what was called
    TIMEOUT = "timeout"
    DEADLINE = "deadline"  # the question's share of the whole run is spent
    MEMORY = "memory"
    CRASHED = "crashed"  # text: how the process ended
    KILLED = "killed"  # from outside, as when the machine runs out of memory


@dataclass(frozen=True)
class Fault:
    """Why a probe did not simply return a value. Every field may come from student code."""

    kind: Kind
    name: str = ""
    text: str = ""
    detail: str = ""
    frames: tuple[tuple[str, int, str], ...] = ()  # Each is (file, line, function), the innermost last.
    shapes: str = ""  # Of the arrays on the innermost line.
    in_backward: bool = False  # Whether the exception came while torch was taking a gradient.

    @property
    def leaves_a_value(self) -> bool:
        return self.kind is Kind.CHANGED and not self.detail

    @property
    def identity(self) -> tuple[str, str, str, str]:
        """What happened, without where. Two answers fail alike if this is equal."""
        return self.kind.value, self.name, self.text, self.detail

    def to_plain(self) -> tuple[Any, ...]:
        return *self.identity, self.frames, self.shapes, self.in_backward

    @classmethod
    def from_plain(cls, data: Any) -> Fault:
        """Read what a worker sent, which cannot be trusted. Raises ValueError."""
        match data:
            case (str(kind), str(name), str(text), str(detail), tuple(frames), str(shapes), bool(in_backward)):
                if all(map(_is_frame, frames)):
                    return cls(
                        kind=Kind(kind),
                        name=name[:200],
                        text=text[:1000],
                        detail=detail[:200],
                        frames=frames[-MAX_FRAMES:],
                        shapes=shapes[:300],
                        in_backward=in_backward,
                    )
        raise ValueError("not a fault")


def _is_frame(frame: object) -> bool:
    return isinstance(frame, tuple) and list(map(type, frame)) == [str, int, str]


@dataclass(frozen=True)
class Call:
    """A call that a probe made of the homework, with copies of its arguments."""

    function: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """What one run of a probe comes to. Its `calls` do not leave a worker."""

    value: Any = None
    fault: Fault | None = None
    calls: tuple[Call, ...] = ()

    @property
    def has_value(self) -> bool:
        return self.fault is None or self.fault.leaves_a_value

    def to_plain(self) -> tuple[Any, Any]:
        if self.fault is None:
            return self.value, None
        return self.value, self.fault.to_plain()

    @classmethod
    def from_plain(cls, data: Any) -> Outcome:
        """Read what a worker sent, which cannot be trusted. Raises ValueError."""
        if not isinstance(data, tuple) or len(data) != 2:
            raise ValueError("not an outcome")
        value, fault = data
        if fault is None:
            return cls(value)
        return cls(value, Fault.from_plain(fault))
