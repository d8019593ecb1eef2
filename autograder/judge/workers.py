"""The trusted side's handle on the server and on one worker."""

from __future__ import annotations

import marshal
import math
import os
import pickle
import shutil
import signal
import socket
import time
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from autograder.errors import GradeworkError
from autograder.files import write_tree
from autograder.job import Job
from autograder.sandbox.channel import Channel
from autograder.sandbox.server import REAP, SPAWN
from autograder.sandbox.worker import IMPORT_SECONDS
from hwkit.outcome import Fault, Kind, Outcome
from hwkit.plain import decode
from hwkit.probe import KitError, Probe
from hwkit.source import Statement

NO_STAND_INS = pickle.dumps({})


class Sandbox:
    """Runs one worker at a time, on the files last given to `stage`."""

    def __init__(self, connection: socket.socket, job: Job, secrets: list[Path]) -> None:
        self._channel = Channel(connection)
        self._channel.send(pickle.dumps((job.manifest, secrets, job.reference)))
        self.folder: Path
        self.folder, self.layers, self.warning = pickle.loads(self._channel.receive())
        self.parent = os.getppid()

    def stage(self, files: Mapping[str, bytes]) -> None:
        for path in self.folder.iterdir():
            (shutil.rmtree if path.is_dir() else os.unlink)(path)
        for name, content in files.items():
            with suppress(OSError):  # A helper's name may be too long, or clash with a folder's.
                write_tree(self.folder, {name: content})

    def ask(self, verb: bytes, *fds: int) -> int:
        if fds:
            socket.send_fds(self._channel.socket, [verb], fds)
        else:
            self._channel.socket.sendall(verb)
        return int(pickle.loads(self._channel.receive()))


class _GiveUp(Exception):
    pass


class Worker:
    """After a fault of the process itself, `alive` is false and every request returns that fault."""

    def __init__(self, sandbox: Sandbox, deadline: float) -> None:
        self._sandbox, self.deadline = sandbox, math.inf
        ours, theirs = socket.socketpair()
        with theirs:
            self._pid = sandbox.ask(SPAWN, theirs.fileno())
        self._channel = Channel(ours, self._tick)
        self._ended: Fault | None = None
        self._expected, self._sent = list[Probe](), deque[Probe]()
        self._start_clock(60)
        try:
            self._channel.receive()
        except (EOFError, _GiveUp):  # No student code has run yet.
            raise GradeworkError(f"A worker could not start: it {self._end().text}.") from None
        self.deadline = deadline

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def alive(self) -> bool:
        return self._ended is None

    def close(self) -> None:
        if self.alive:
            self._end()

    def execute(
        self, statements: Iterable[Statement], seconds: float, stand_ins: bytes = NO_STAND_INS, imports: bool = True
    ) -> Fault | None:
        codes = marshal.dumps([statement.code for statement in statements])
        return self._reply(seconds, ("execute", seconds, imports, [(codes, stand_ins)])).fault

    def expect(self, probes: list[Probe]) -> None:
        """Say that the next calls of `run` will be for these. They then go in one message, which is quicker."""
        self._expected = probes

    def run(self, probe: Probe, seconds: float) -> Outcome:
        request = None
        if not self._sent:
            self._sent, self._expected = deque(self._expected or [probe]), []
            request = ("run", seconds, True, [(each.code, each.question) for each in self._sent])
        if self._sent.popleft() is not probe:
            raise KitError(f"{probe.key} was run out of turn.")
        return self._reply(seconds, request)

    def _reply(self, seconds: float, request: tuple[Any, ...] | None) -> Outcome:
        """Send `request`, if any, and wait for the worker's next reply."""
        if self._ended:
            return Outcome(fault=self._ended)
        self._start_clock(seconds)
        try:
            if request:
                self._channel.send(pickle.dumps(request))
            return Outcome.from_plain(decode(self._channel.receive()))
        except _GiveUp as reason:
            return Outcome(fault=self._end(Fault(reason.args[0])))
        except ValueError:
            return Outcome(fault=self._end(Fault(Kind.CRASHED, text="sent the grader something unreadable")))
        except (EOFError, ConnectionError):
            return Outcome(fault=self._end())

    def _start_clock(self, seconds: float) -> None:
        self._seconds, self._asleep, self._looked = seconds, 0.0, time.monotonic()
        self._cpu: list[float] = []

    def _tick(self) -> None:
        """The worker times its own CPU use. This catches a sleep, and a worker that stopped its timer.

        Time spent waiting for a processor counts for nothing, so a loaded machine changes no verdict.
        """
        import psutil  # Most gradings never wait long enough to need it.

        if os.getppid() != self._sandbox.parent:
            raise SystemExit
        now = time.monotonic()
        if now > self.deadline:
            raise _GiveUp(Kind.DEADLINE)
        with suppress(psutil.Error):
            process = psutil.Process(self._pid)
            cpu = sum(process.cpu_times()[:2])
            if self._cpu[-1:] == [cpu] and process.status() not in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                self._asleep += now - self._looked
            self._cpu[1:], self._looked = [cpu], now
            if self._asleep > self._seconds or cpu - self._cpu[0] > self._seconds + IMPORT_SECONDS + 1:
                raise _GiveUp(Kind.TIMEOUT)

    def _end(self, fault: Fault | None = None) -> Fault:
        code = self._sandbox.ask(REAP)
        self._channel.socket.close()
        if code == -signal.SIGPROF:
            found = Fault(Kind.TIMEOUT)
        elif code == -signal.SIGKILL:
            found = Fault(Kind.CRASHED, text="was killed, probably for using too much memory,")
        elif code < 0:
            found = Fault(Kind.CRASHED, text=f"crashed ({signal.strsignal(-code)})")
        else:
            found = Fault(Kind.CRASHED, text=f"exited with status {code}")
        self._ended = fault or found
        return self._ended
