"""What the judge sends to the server and to a worker. Only plain data comes back from a worker."""

from __future__ import annotations

import pickle
from dataclasses import dataclass
from pathlib import Path

from hwkit.core.model.manifest import Manifest
from hwkit.core.model.report import Gap

SPAWN, REAP = b"s", b"r"  # To the server. One byte each, since SPAWN travels with the worker's socket.
NO_STAND_INS = pickle.dumps({})


@dataclass(frozen=True)
class SetUp:
    """To the server, once. `secrets` are paths that a worker must not read, and `canary` is one to test that on."""

    manifest: Manifest
    secrets: list[Path]
    canary: Path


@dataclass(frozen=True)
class Ready:
    """The server's reply: where a submission's files go, what confines a worker, and what that leaves open."""

    folder: Path
    layers: list[str]
    gaps: list[Gap]


@dataclass(frozen=True)
class Execute:
    """To a worker: run top-level statements. With `imports`, importing a library does not count against `seconds`."""

    codes: bytes  # A marshalled list of code objects.
    stand_ins: bytes  # Pickled parcels of reference code, by the name that each replaces.
    seconds: float
    imports: bool = True
    afresh: bool = False  # Whether to forget first all that the student's modules hold.


@dataclass(frozen=True)
class Borrowed:
    """To a worker: name the stand-ins that were called."""

    seconds: float = 1.0
    imports: bool = False


@dataclass(frozen=True)
class Run:
    """To a worker: run a pickled probe, under the bans of `question`."""

    probe: bytes
    question: str
    seconds: float
    room: int  # For its result.
    imports: bool = True


Message = Execute | Run | Borrowed
