"""What the judge sends to the server and to a worker. Only plain data comes back from a worker."""

from __future__ import annotations

import pickle
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from hwkit.core.model.manifest import Manifest
from hwkit.core.model.report import Gap

if TYPE_CHECKING:  # It imports numpy, which the process that starts a judge does without.
    from hwkit.core.mending.batches import Batch

# To the server. These are one byte each, since SPAWN travels with the worker's socket.
SPAWN = b"s"
REAP = b"r"

NO_STAND_INS = pickle.dumps({})

# A worker starts no further one of several probes after this long, or with this much to send.
SEVERAL_SECONDS = 0.1
SEVERAL_BYTES = 2**19


class Layer(StrEnum):
    """One means of confining a worker."""

    USER = "unprivileged user"
    SECCOMP = "seccomp"
    LANDLOCK = "Landlock"


@dataclass(frozen=True)
class SetUp:
    """To the server, once. `secrets` are paths that a worker must not read."""

    manifest: Manifest
    secrets: list[Path]


@dataclass(frozen=True)
class Ready:
    """The server's reply to SetUp: where files go, what confines a worker, and what that leaves open."""

    folder: Path  # For the submission.
    home: Path  # Where a worker starts, and can write.
    layers: list[Layer]
    gaps: list[Gap]


@dataclass(frozen=True)
class Reaped:
    """The server's reply to REAP."""

    exit_code: int  # Negative for a signal.
    grown_mb: float  # How much more memory than the server the worker ever held.


@dataclass(frozen=True)
class Execute:
    """To a worker: run top-level statements. With `imports`, importing a library does not count against `seconds`."""

    codes: bytes  # A marshalled list of code objects.
    seconds: float
    stand_ins: bytes = NO_STAND_INS  # Pickled parcels of reference code, by the name that each replaces.
    imports: bool = True
    afresh: bool = False  # Whether to forget first all that the student's modules hold.


@dataclass(frozen=True)
class RunProbe:
    """To a worker: run a pickled probe, under the bans of `question`."""

    probe: bytes
    question: str
    seconds: float
    room: int  # For its result.
    imports: bool = True


@dataclass(frozen=True)
class RunProbes:
    """To a worker: run the first of these, and go on while they are quick and end in small values.

    The reply's value lists the reply to each one that was run.
    """

    probes: list[RunProbe]
    imports: bool = True

    @property
    def seconds(self) -> float:
        """For all of them together."""
        return self.probes[0].seconds

    @property
    def room(self) -> int:
        return SEVERAL_BYTES + max(probe.room for probe in self.probes)


@dataclass(frozen=True)
class RunBatch:
    """To a worker: run edits of an answer on one public probe."""

    batch: Batch
    seconds: float
    imports: bool = True


@dataclass(frozen=True)
class ListBorrowed:
    """To a worker: name the stand-ins that were called."""

    seconds: float = 1.0
    imports: bool = False


Request = Execute | RunProbe | RunBatch | ListBorrowed  # Each has one outcome.
Message = Request | RunProbes
