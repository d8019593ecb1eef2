"""A process on the student's computer in which edits of their answer are tried. It may hang or crash harmlessly."""

from __future__ import annotations

import faulthandler
import marshal
import multiprocessing
import os
import pickle
import signal
import sys
import warnings
from contextlib import suppress
from types import CodeType
from typing import Any

import cloudpickle

from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.model.probe import Probe
from hwkit.core.running.homework import Homework
from hwkit.core.running.timer import TimeUp, time_limit

START_SECONDS = 20.0
GRACE_SECONDS = 0.5  # For an operation that cannot be interrupted.
CAN_FORK = sys.platform == "linux"  # Elsewhere it is missing, or unsafe with the system's libraries.


class LocalBench:
    """Runs edited answers in a copy of this process, which is started anew after a hang or a crash."""

    def __init__(self, homework: Homework) -> None:
        self._homework = homework
        self._process: Any = None

    def define(self, code: CodeType) -> bool:
        outcome = self._ask(marshal.dumps(code), question=None, seconds=1)
        return outcome.fault is None

    def run(self, probe: Probe, seconds: float) -> Outcome:
        return self._ask(probe.code, probe.question, seconds)

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None

    def _ask(self, code: bytes, question: str | None, seconds: float) -> Outcome:
        with suppress(OSError, EOFError, pickle.PicklingError, TypeError):
            if self._process or self._start():
                self._pipe.send((code, question, seconds))
                if self._pipe.poll(seconds + GRACE_SECONDS):
                    return self._pipe.recv()
        self.close()
        return Outcome(fault=Fault(Kind.CRASHED))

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
        pipe.send(True)
        while True:
            code, question, seconds = pipe.recv()
            pipe.send(_answer(homework, code, question, seconds))
    os._exit(0)


def _answer(homework: Homework, code: bytes, question: str | None, seconds: float) -> Outcome:
    """With a question, `code` is a probe to run. Without one, it is a definition to load."""
    try:
        with time_limit(seconds):
            if question is None:
                return Outcome(fault=homework.execute([marshal.loads(code)]))
            outcome = homework.run(code, question)
    except TimeUp:
        return Outcome(fault=Fault(Kind.TIMEOUT))
    return Outcome(outcome.value, outcome.fault)
