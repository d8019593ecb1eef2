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
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType
from typing import Self

from autograder.errors import GradeworkError
from autograder.files import write_tree
from autograder.judge.job import Job
from autograder.sandbox.channel import Channel
from autograder.sandbox.messages import NO_STAND_INS, REAP, SPAWN, Borrowed, Execute, Message, Ready, Run, SetUp
from autograder.sandbox.worker import IMPORT_SECONDS
from hwkit.core.model.manifest import DATA
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.model.report import Gap
from hwkit.core.running.probe import Probe
from hwkit.core.values.plain import USUAL_BYTES, decode


@dataclass(frozen=True)
class Sandbox:
    """Runs one worker at a time, on the files last given to `stage`. `parent` is the client's process."""

    channel: Channel
    folder: Path
    layers: list[str]
    gaps: list[Gap]
    parent: int
    modules: dict[str, bytes]  # The given ones. A student's own copy takes the place of one.
    has_data: bool  # It is staged once, and stays.
    upsets: set[Kind] = field(default_factory=set)  # The faults since `take_upsets` that a machine can cause.

    @classmethod
    def start(cls, connection: socket.socket, job: Job, secrets: list[Path]) -> Sandbox:
        channel = Channel(connection)
        channel.send(pickle.dumps(SetUp(job.manifest, secrets, job.reference)))
        ready: Ready = pickle.loads(channel.receive())
        given = job.given_files()
        modules = {name: given.pop(name) for name in list(given) if "/" not in name}
        write_tree(ready.folder, given)
        return cls(channel, ready.folder, ready.layers, ready.gaps, os.getppid(), modules, bool(given))

    def spawn(self, deadline: float) -> Worker:
        ours, theirs = socket.socketpair()
        with theirs:
            worker = Worker(self, self.ask(SPAWN, theirs.fileno()), ours)
        worker.await_start(deadline)
        return worker

    def stage(self, files: Mapping[str, bytes]) -> None:
        for path in self.folder.iterdir():
            if not (self.has_data and path.name == DATA):
                (shutil.rmtree if path.is_dir() else os.unlink)(path)
        for name, content in {**self.modules, **files}.items():
            if not (self.has_data and name.startswith(f"{DATA}/")):
                with suppress(OSError):  # A helper's name may be too long, or clash with a folder's.
                    write_tree(self.folder, {name: content})

    def ask(self, verb: bytes, *fds: int) -> int:
        if fds:
            socket.send_fds(self.channel.socket, [verb], fds)
        else:
            self.channel.socket.sendall(verb)
        return int(pickle.loads(self.channel.receive()))


class _GiveUp(Exception):
    pass


class Worker:
    """After a fault of the process itself, `alive` is false and every request returns that fault."""

    def __init__(self, sandbox: Sandbox, pid: int, connection: socket.socket) -> None:
        self._sandbox, self._pid, self.deadline = sandbox, pid, math.inf
        self._channel = Channel(connection, self._tick)
        self._ended: Fault | None = None

    def await_start(self, deadline: float) -> None:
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
        self,
        codes: list[CodeType | None],
        seconds: float,
        stand_ins: bytes = NO_STAND_INS,
        imports: bool = True,
        afresh: bool = False,
    ) -> Fault | None:
        return self._ask(Execute(marshal.dumps(codes), stand_ins, seconds, imports, afresh)).fault

    def run(self, probe: Probe, seconds: float) -> Outcome:
        return self._ask(Run(probe.code, probe.question, seconds, probe.room))

    def borrowed(self) -> list[object]:
        names = self._ask(Borrowed()).value
        return names if isinstance(names, list) else []

    def _ask(self, message: Message) -> Outcome:
        if self._ended:
            return Outcome(fault=self._ended)
        self._start_clock(message.seconds)
        try:
            self._channel.send(pickle.dumps(message))
            return Outcome.from_plain(decode(self._channel.receive(3 * getattr(message, "room", USUAL_BYTES))))
        except _GiveUp as reason:
            fault = self._end(Fault(reason.args[0]))
        except ValueError:
            fault = self._end(Fault(Kind.CRASHED, text="sent the grader something unreadable"))
        except (EOFError, ConnectionError):
            fault = self._end()
        self._sandbox.upsets.update({fault.kind} & {Kind.KILLED, Kind.DEADLINE})
        return Outcome(fault=fault)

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
            found = Fault(Kind.KILLED, text="was killed")
        elif code < 0:
            found = Fault(Kind.CRASHED, text=f"crashed ({signal.strsignal(-code)})")
        else:
            found = Fault(Kind.CRASHED, text=f"exited with status {code}")
        self._ended = fault or found
        return self._ended
