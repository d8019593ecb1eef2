"""A process on the student's computer in which edits of their answer are tried. It may hang or crash harmlessly."""

from __future__ import annotations

import faulthandler
import multiprocessing
import os
import pickle
import signal
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from hwkit.core.mending.batches import Batch, run_batch
from hwkit.core.mending.patches import Patch, patched
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.model.probe import Probe, Runner
from hwkit.core.running.homework import Homework
from hwkit.core.running.timer import TimeUp
from hwkit.core.running.trial import Trial
from hwkit.student import rules

START_SECONDS = 20.0
SLOWER = 10  # The process times its own CPU use. One that sleeps or cannot be interrupted gets this many times that.
CAN_FORK = sys.platform == "linux"  # Elsewhere it is missing, or unsafe with the system's libraries.


class LocalBench:
    """Runs edited answers in a copy of this process, which is started anew after a hang or a crash.

    It may be used for `seconds`. `run_cases` runs the question's public cases on a runner, perhaps only until one is
    wrong.
    """

    def __init__(self, homework: Homework, run_cases: Callable[[Runner, bool], Trial], seconds: float) -> None:
        self._homework = homework
        self._run_cases = run_cases
        self._end = time.monotonic() + seconds
        self._process: Any = None

    def is_out_of_time(self) -> bool:
        return time.monotonic() > self._end

    def run(self, probe: Probe) -> Outcome:
        return self._ask(probe, self._homework.manifest.seconds(probe.question))

    def run_batch(self, batch: Batch) -> Outcome:
        return self._ask(batch, batch.seconds)

    def trial(self, patches: list[Patch], until_wrong: bool) -> Trial:
        self.close()
        try:
            return self._run_cases(lambda probe: self.run(patched(probe, patches)), until_wrong)
        finally:
            self.close()

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None

    def _ask(self, request: Probe | Batch, seconds: float) -> Outcome:
        kind = Kind.CRASHED
        with suppress(OSError, EOFError, pickle.PicklingError, TypeError):
            if self._process or self._start():
                self._pipe.send(request)
                if self._pipe.poll(SLOWER * seconds):
                    return self._pipe.recv()
                kind = Kind.TIMEOUT
        self.close()
        return Outcome(fault=Fault(kind))

    def _start(self) -> bool:
        context: Any = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
        self._pipe, theirs = context.Pipe()
        if CAN_FORK:
            process = context.Process(target=_serve, args=(theirs, self._pipe, self._homework), daemon=True)
        else:
            pickled = cloudpickle.dumps(self._homework.portable())
            process = context.Process(target=_serve, args=(theirs, None, pickled), daemon=True)
        with theirs, warnings.catch_warnings(action="ignore"):
            process.start()
        self._process = process
        return bool(self._pipe.poll(START_SECONDS) and self._pipe.recv())


def _serve(pipe: Any, inherited: Any, work: Homework | bytes) -> None:
    if inherited:
        inherited.close()  # Or this process would outlive its parent.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.disable()
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    os.dup2(sys.stderr.fileno(), 2)
    sys.breakpointhook = lambda *args, **kwargs: None
    with suppress(BaseException):
        homework = pickle.loads(work)() if isinstance(work, bytes) else work
        if "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(1)  # The parent's threads are not here.
        _limit_memory(homework.manifest.memory_mb)
        pipe.send(True)
        while True:
            pipe.send(_answer(homework, pipe.recv()))
    os._exit(0)


def _answer(homework: Homework, request: Probe | Batch) -> Outcome:
    if isinstance(request, Batch):
        with rules.for_loading(homework.manifest, homework.home):
            return run_batch(homework, request)
    try:
        with rules.for_probe(homework, request.question):
            return homework.run(request.code, request.question, request.room)
    except TimeUp:
        return Outcome(fault=Fault(Kind.TIMEOUT))


def _limit_memory(megabytes: int) -> None:
    """An edited size may ask for any amount. Only Linux can refuse it."""
    if sys.platform == "linux":
        import resource

        pages = int(Path("/proc/self/statm").read_text().split()[5])
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        with suppress(ValueError):  # The hard limit is lower already.
            resource.setrlimit(resource.RLIMIT_DATA, (pages * resource.getpagesize() + megabytes * 2**20, hard))
