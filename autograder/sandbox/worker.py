"""The worker: loads a submission and runs probes on it. Nothing that it says is trusted."""

from __future__ import annotations

import builtins
import marshal
import os
import pickle
import signal
import sys
from pathlib import Path
from time import monotonic
from typing import Any

from autograder.sandbox.channel import Channel
from autograder.sandbox.lending import Loans
from autograder.sandbox.messages import (
    SEVERAL_BYTES,
    SEVERAL_SECONDS,
    Execute,
    ListBorrowed,
    Message,
    Request,
    RunBatch,
    RunProbe,
    RunProbes,
)
from hwkit.core.mending.batches import run_batch
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.running.homework import Homework
from hwkit.core.running.surroundings import seed_generators
from hwkit.core.running.timer import AGAIN, TimeUp
from hwkit.core.values.plain import encode

KILL_AFTER = 0.5  # CPU seconds past the limit, for code that TimeUp cannot interrupt.
IMPORT_SECONDS = 20.0
RAISING = signal.ITIMER_VIRTUAL  # The timer that raises TimeUp.
KILLING = signal.ITIMER_PROF  # The timer that ends the process.


class _WorkerHomework(Homework):
    """A homework in a worker, where reference code may stand in for some of its answers."""

    passed_on = ()  # Only student code can raise KeyboardInterrupt here.

    def __init__(self, manifest: Manifest, path: Path) -> None:
        super().__init__(manifest, path)
        self.works_at_home = False  # It has a folder that it can write in, with a link to the data.
        self.loans = Loans()
        self._modules_before = set(sys.modules)

    def between_statements(self) -> None:
        self.loans.bind(self.namespace, self.is_own)

    def imported_since(self) -> list[str]:
        return list(sys.modules.keys() - self._modules_before)


class _Imports:
    """Charges the importing of libraries to an allowance of its own: `torch.optim` alone takes seconds."""

    def __init__(self, folder: Path) -> None:
        self.allowed = False
        self._own = {name.removesuffix(".py") for name in os.listdir(folder)}
        self._import = builtins.__import__
        self._seconds_left = IMPORT_SECONDS

    def __call__(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        is_done = not fromlist and name in sys.modules  # As for each name in a pickle.
        if is_done or not self._is_free(name, fromlist):
            return self._import(name, globals, locals, fromlist, level)
        self.allowed = False
        raising = signal.setitimer(RAISING, self._seconds_left)
        killing = signal.setitimer(KILLING, self._seconds_left + KILL_AFTER)
        try:
            return self._import(name, globals, locals, fromlist, level)
        finally:
            seconds_left, _ = signal.setitimer(RAISING, *raising)
            signal.setitimer(KILLING, *killing)
            self._seconds_left = min(self._seconds_left, seconds_left)
            self.allowed = True

    def _is_free(self, name: str, fromlist: Any) -> bool:
        if not self.allowed or self._seconds_left <= 0:
            return False
        if name.partition(".")[0] in self._own:
            return False
        if name not in sys.modules:
            return True
        # Setting a timer rounds it up, so a loop over an import that is already done would never time out.
        present = getattr(sys.modules[name], "__dict__", {})
        return any(wanted not in present for wanted in fromlist or ())


def serve(channel: Channel, manifest: Manifest, path: Path) -> None:
    """Answer the judge's messages until it ends this process."""
    imports = _Imports(path.parent)
    builtins.__import__ = imports
    signal.signal(signal.SIGVTALRM, _time_up)
    homework = _WorkerHomework(manifest, path)
    channel.send(b"ready")
    while True:
        message: Message = pickle.loads(channel.receive())
        if isinstance(message, Execute) and message.afresh:
            homework.forget(homework.imported_since())
            homework = _WorkerHomework(manifest, path)
            seed_generators()
        imports.allowed = message.imports
        if isinstance(message, RunProbes):
            reply = _replies(homework, message.probes)
        else:
            reply, _ = _reply(homework, message)
        imports.allowed = False
        channel.send(reply)


def _replies(homework: _WorkerHomework, probes: list[RunProbe]) -> bytes:
    end = monotonic() + SEVERAL_SECONDS
    replies = []
    size = 0
    for probe in probes:
        reply, fault = _reply(homework, probe)
        replies.append(reply)
        size += len(reply)
        if fault or size > SEVERAL_BYTES or monotonic() > end:
            break
    return encode(Outcome(replies).to_plain())


def _reply(homework: _WorkerHomework, message: Request) -> tuple[bytes, Fault | None]:
    """The encoded outcome, and its fault."""
    try:
        signal.setitimer(KILLING, message.seconds + KILL_AFTER)
        signal.setitimer(RAISING, message.seconds, AGAIN)
        try:
            outcome = _outcome(homework, message)
        finally:
            signal.setitimer(RAISING, 0)
            signal.setitimer(KILLING, 0)
        return encode(outcome.to_plain()), outcome.fault
    except TimeUp:
        fault = Fault(Kind.TIMEOUT)
    except MemoryError:
        fault = Fault(Kind.MEMORY)
    return encode(Outcome(fault=fault).to_plain()), fault


def _outcome(homework: _WorkerHomework, message: Request) -> Outcome:
    if isinstance(message, RunProbe):
        return homework.run(message.probe, message.question, message.room)
    if isinstance(message, RunBatch):
        return run_batch(homework, message.batch)
    if isinstance(message, ListBorrowed):
        return Outcome(homework.loans.used)
    homework.loans.parcels |= pickle.loads(message.stand_ins)
    return Outcome(fault=homework.execute(marshal.loads(message.codes)))


def _time_up(*_: object) -> None:
    raise TimeUp
