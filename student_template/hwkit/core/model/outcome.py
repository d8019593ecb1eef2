"""What one run of a probe comes to: a value, or a fault."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class KitError(Exception):
    """The tests or the grader are at fault, not the student."""


class Kind(StrEnum):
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
    """Every field may come from student code. `frames` holds (file, line, function), innermost last.

    `shapes` describes the arrays on that innermost line.
    """

    kind: Kind
    name: str = ""
    text: str = ""
    detail: str = ""
    frames: tuple[tuple[str, int, str], ...] = ()
    shapes: str = ""

    @property
    def leaves_a_value(self) -> bool:
        return self.kind is Kind.CHANGED and not self.detail

    def to_plain(self) -> tuple[Any, ...]:
        return self.kind.value, self.name, self.text, self.detail, self.frames, self.shapes

    @classmethod
    def from_plain(cls, data: Any) -> Fault:
        match data:
            case (str(kind), str(name), str(text), str(detail), tuple(frames), *shapes) if all(
                isinstance(frame, tuple) and list(map(type, frame)) == [str, int, str] for frame in frames
            ):
                return cls(
                    Kind(kind), name[:200], text[:1000], detail[:200], frames[-6:], "".join(map(str, shapes))[:300]
                )
        raise ValueError("not a fault")


@dataclass(frozen=True)
class Call:
    function: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    fault: Fault | None = None
    calls: tuple[Call, ...] = ()

    def to_plain(self) -> tuple[Any, Any]:
        return self.value, self.fault.to_plain() if self.fault else None

    @classmethod
    def from_plain(cls, data: Any) -> Outcome:
        if not isinstance(data, tuple) or len(data) != 2:
            raise ValueError("not an outcome")
        return cls(data[0], None if data[1] is None else Fault.from_plain(data[1]))
