"""The trusted side's handles on the server and on one worker."""

from __future__ import annotations

import errno
import math
import os
import pickle
import shutil
import signal
import socket
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from autograder.files import write_tree
from autograder.judge.faults import MachineFault
from autograder.judge.job import Job
from autograder.judge.meter import Meter
from autograder.sandbox.channel import Channel
from autograder.sandbox.confine import MAX_FILE_BYTES
from autograder.sandbox.messages import REAP, SPAWN, Layer, Message, Ready, Reaped, RunProbe, RunProbes, SetUp
from autograder.sandbox.seccomp import OUTSIDE_SIGNALS
from autograder.sandbox.worker import IMPORT_SECONDS
from hwkit.core.model.manifest import DATA
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.values.plain import USUAL_BYTES, decode

STOPPED_SECONDS = 3.0  # A worker that stays stopped for this long is given up.
HUNGRY_MB = 64  # A worker that was killed after it grew by this much may have brought that on itself.
ROOM_BYTES = MAX_FILE_BYTES
ROOM_FILES = 16
UNREADABLE = Fault(Kind.CRASHED, text="sent the grader something unreadable")
BAD_NAMES = (errno.ENAMETOOLONG, errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.EILSEQ)


class Sandbox:
    """The judge's handle on the server. It runs one worker at a time, on the files last given to `stage`.

    `missing` names those of the assignment's packages that are not installed.
    """

    def __init__(
        self, server: int, connection: socket.socket, job: Job, secrets: list[Path], missing: list[str]
    ) -> None:
        self.missing = missing
        self._server = server
        self._client = os.getppid()
        self._channel = Channel(connection, self._wake_server)
        self._has_data = job.manifest.has_data
        self._meter: Meter | None = None
        self._charged = 0.0
        self._work: Path | None = None  # The server's folder, which it cannot remove if it is killed.

        with suppress(ConnectionError):  # The reply, or its absence, tells why.
            self._channel.send(pickle.dumps(SetUp(job.manifest, secrets)))
        ready: Ready = self._reply()
        self._work = ready.folder.parent
        self.folder = ready.folder
        self.home = ready.home
        self.layers = ready.layers
        self.gaps = ready.gaps

        given = job.given_files()
        self._modules = {name: content for name, content in given.items() if "/" not in name}
        for name, content in given.items():
            if name not in self._modules:
                self._write(name, content)  # Data is staged once, and stays.

    def stage(self, files: Mapping[str, bytes]) -> None:
        """Put a submission where workers read it. The student's copy of a given module takes its place."""
        for path in self.folder.iterdir():
            if self._has_data and path.name == DATA:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        for name, content in {**self._modules, **files}.items():
            is_data = self._has_data and name.startswith(f"{DATA}/")
            if not is_data:
                self._write(name, content)

    def spawn(self) -> Worker:
        ours, theirs = socket.socketpair()
        with theirs, suppress(ConnectionError):
            socket.send_fds(self._channel.socket, [SPAWN], [theirs.fileno()])
        self._stop_meter()
        self._meter = Meter(self._reply())
        return Worker(self, ours, self._meter)

    def reap(self) -> Reaped:
        """End the worker, and remove what it wrote."""
        self._stop_meter()
        with suppress(ConnectionError):
            self._channel.socket.sendall(REAP)
        reaped: Reaped = self._reply()
        return reaped

    def clock(self) -> float:
        """The seconds that all workers so far have spent computing or asleep."""
        if self._meter is None:
            return self._charged
        return self._charged + self._meter.cpu + self._meter.asleep

    def charge(self, seconds: float) -> None:
        """Move the clock on, or back for time that the machine wasted."""
        self._charged += seconds

    def is_scratch_empty(self) -> bool:
        """Whether the worker's folders are still as the server made them."""
        at_first = [DATA] if self._has_data else []
        try:
            return os.listdir(self.home.parent) == [self.home.name] and os.listdir(self.home) == at_first
        except OSError:
            return False

    def has_room(self) -> bool:
        """Whether a worker could write a file of the largest size that it may."""
        disk = os.statvfs(self.folder)
        counts_files = disk.f_files > 0
        if counts_files and disk.f_favail < ROOM_FILES:
            return False
        return disk.f_bavail * disk.f_frsize >= ROOM_BYTES

    def require_room(self) -> None:
        if not self.has_room():
            raise MachineFault(
                f"The temporary folder {tempfile.gettempdir()} is full, or has less than {ROOM_BYTES >> 20} MB free. "
                "Make room there, or set TMPDIR to another folder."
            )

    def end_if_orphaned(self) -> None:
        if os.getppid() != self._client:
            raise SystemExit

    def _write(self, name: str, content: bytes) -> None:
        try:
            write_tree(self.folder, {name: content})
        except OSError as error:
            if error.errno not in BAD_NAMES:  # A helper's name may be too long, or clash with a folder's.
                raise MachineFault(f"Could not write in the temporary folder: {error}") from None

    def _reply(self) -> Any:
        try:
            reply = pickle.loads(self._channel.receive())
        except (EOFError, ConnectionError):
            if self._work:
                shutil.rmtree(self._work, ignore_errors=True)
            raise MachineFault("The process that starts workers was ended from outside.") from None
        if isinstance(reply, OSError):
            raise MachineFault(f"No worker could be started: {reply}") from None
        return reply

    def _stop_meter(self) -> None:
        self._charged = self.clock()
        self._meter = None

    def _wake_server(self) -> None:
        self.end_if_orphaned()
        os.kill(self._server, signal.SIGCONT)  # In case it was stopped from outside.


class _GiveUp(Exception):
    """Ends the wait for a worker."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind


class Worker:
    """The judge's handle on one worker. After a fault of the process itself, every request returns that fault.

    It is given up when the sandbox's clock passes `deadline`.
    """

    def __init__(self, sandbox: Sandbox, connection: socket.socket, meter: Meter) -> None:
        self.deadline = math.inf
        self.was_signalled = False  # Whether it was ended or stopped by a signal that can come from outside.
        self.is_blameless = False  # Whether that signal certainly did.
        self._sandbox = sandbox
        self._channel = Channel(connection, self._tick)
        self._meter = meter
        self._ended: Fault | None = None
        self._begin(math.inf)
        try:
            self._channel.receive()
        except (EOFError, ConnectionError, _GiveUp):  # No student code has run yet.
            raise MachineFault(f"A worker could not start: it {self._end().text}.") from None

    @property
    def alive(self) -> bool:
        return self._ended is None

    def close(self) -> None:
        if self.alive:
            self._end(Fault(Kind.CRASHED))

    def ask(self, message: Message) -> Outcome:
        if self._ended:
            return Outcome(fault=self._ended)
        room = message.room if isinstance(message, RunProbe | RunProbes) else USUAL_BYTES
        self._begin(message.seconds)
        try:
            self._check_deadline()
            self._channel.send(pickle.dumps(message))
            return Outcome.from_plain(decode(self._channel.receive(3 * room)))
        except _GiveUp as reason:
            fault = self._end(Fault(reason.kind))
        except ValueError:
            fault = self._end(UNREADABLE)
        except (EOFError, ConnectionError):
            fault = self._end()
        return Outcome(fault=fault)

    def _begin(self, seconds: float) -> None:
        self._meter.begin()
        self._sleep_limit = self._meter.asleep + seconds
        self._cpu_limit = self._meter.cpu + seconds + IMPORT_SECONDS + 1

    def _tick(self) -> None:
        """The worker times its own CPU use. This catches a sleep, and a worker that has turned its timer off."""
        self._sandbox.end_if_orphaned()
        meter = self._meter
        meter.look()
        if meter.stopped > STOPPED_SECONDS:
            self._sandbox.charge(meter.stopped)
            self._note_signal(is_hungry=False)
            raise _GiveUp(Kind.TIMEOUT)
        self._check_deadline()
        if meter.asleep > self._sleep_limit or meter.cpu > self._cpu_limit:
            raise _GiveUp(Kind.TIMEOUT)

    def _check_deadline(self) -> None:
        if self._sandbox.clock() > self.deadline:
            raise _GiveUp(Kind.DEADLINE)

    def _note_signal(self, is_hungry: bool) -> None:
        """Under seccomp a worker cannot send itself such a signal, though it can make the system run out of memory."""
        self.was_signalled = True
        self.is_blameless = Layer.SECCOMP in self._sandbox.layers and not is_hungry

    def _end(self, reason: Fault | None = None) -> Fault:
        """Have the server end the process. Without a `reason`, it has ended already, and its exit code tells why."""
        self._ended = Fault(Kind.CRASHED)  # It is gone, even if the server is too.
        try:
            reaped = self._sandbox.reap()
        finally:
            self._channel.socket.close()
        if reason is None and -reaped.exit_code in OUTSIDE_SIGNALS:
            self._note_signal(is_hungry=reaped.exit_code == -signal.SIGKILL and reaped.grown_mb > HUNGRY_MB)
        self._ended = reason or _fault_of(reaped.exit_code)
        return self._ended


def _fault_of(exit_code: int) -> Fault:
    if exit_code >= 0:
        return Fault(Kind.CRASHED, text=f"exited with status {exit_code}")
    if exit_code == -signal.SIGPROF:
        return Fault(Kind.TIMEOUT)
    if exit_code == -signal.SIGKILL:
        return Fault(Kind.KILLED, text="was killed")
    if exit_code == -signal.SIGSYS:
        return Fault(Kind.CRASHED, text="was killed by a signal that it sent itself")
    return Fault(Kind.CRASHED, text=f"crashed ({signal.strsignal(-exit_code)})")
