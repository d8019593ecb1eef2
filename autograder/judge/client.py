"""Starts a judge with a clean environment, sends it requests, and replaces it if the machine ends it."""

from __future__ import annotations

import math
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

import autograder
import hwkit
from autograder.errors import GradeworkError
from autograder.judge import tasks, timing
from autograder.judge.faults import MachineFault
from autograder.judge.faults import NotConfined as NotConfined
from autograder.judge.job import Job
from autograder.sandbox.channel import Channel
from hwkit.core.model.report import Report

if TYPE_CHECKING:
    from autograder.judge.suite import Suite
    from autograder.judge.workers import Sandbox

P = ParamSpec("P")
T = TypeVar("T")

TRIES = 3
PATIENCE = 3  # A judge is taken to be stuck after this many times Gradescope's time-out.
CLOSING_SECONDS = 10
STDERR = 2
PASSED_ON = ("TMPDIR", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
ENVIRONMENT = {
    "PATH": os.defpath,
    "LC_ALL": "C.UTF-8",
    "PYTHONUTF8": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONBREAKPOINT": "0",
    "MPLBACKEND": "Agg",
    "CUDA_VISIBLE_DEVICES": "",
    "KMP_TOPOLOGY_METHOD": "flat",  # Under gVisor, the OpenMP of conda's torch aborts as it maps the CPUs.
    "USER": "student",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
NOT_CONFINED = """\
Nothing was graded: a submission could read or change your files, because {reason}.
Grade on Linux 5.13 or newer, in WSL 2, or in a container. On a Mac, run this in the folder that holds your course:
    colima start && docker run --rm -it -v "$PWD":/course -w /course python:3.13 bash
Then install Gradework in that container, and run the same command there.
If you trust every submission, give --unconfined to grade here all the same."""


def cores() -> int:
    """How many judges can work at once. In a container that may be fewer than the machine has."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Judge:
    """A process that grades submissions for one assignment.

    `secrets` are further paths that a worker must not read, such as other students' files. Once time.monotonic()
    has passed `end`, every request fails.
    """

    def __init__(self, job: Job, secrets: Sequence[Path] = (), end: float = math.inf) -> None:
        if os.name != "posix":
            raise GradeworkError("Building and grading need Linux or macOS. On Windows, run gradework in WSL.")
        self.job = job
        self._secrets = [path.resolve() for path in secrets]
        self._end = end
        self._request_ends = end
        self._is_interrupted = False
        self._knows_its_job = False
        self._starting = threading.Lock()  # Another thread may interrupt a judge that is being replaced.
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def grade(self, submission: Path, seed: int | None = None, lines: bool = False) -> Report:
        """A report that is fit to keep. Raises GradeworkError where the grader or the machine is at fault.

        With `lines`, take a few seconds to look for the line of each wrong answer.
        """
        if seed is None:
            seed = self.job.seed
        return self._ask_in_time(tasks.grade, submission.resolve(), seed, lines)

    def warm(self) -> None:
        """Run the reference through both suites, so that a broken one shows before any submission is graded."""
        self._ask_in_time(tasks.warm)

    def prepare(self) -> None:
        """Like `warm`, but keep the work beside the hidden suite, or take it from there."""
        self._ask_in_time(tasks.prepare)

    def is_confined(self) -> bool:
        """Whether a submission can neither read nor change the instructor's files."""
        return not self._ask_in_time(tasks.exposure)

    def require_confinement(self) -> None:
        """Raise NotConfined unless `is_confined`. No student code is run to find that out."""
        reason = self._ask_in_time(tasks.exposure)
        if reason:
            raise NotConfined(NOT_CONFINED.format(reason=reason))

    def ask(self, task: Callable[Concatenate[Suite, Sandbox, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Have the judge call `task` with its suite, its sandbox and these arguments, however long that takes."""
        reply: T = self._request(pickle.dumps((task, args, kwargs)), math.inf)
        return reply

    def interrupt(self) -> None:
        """Tell the judge to end for good. It first ends its worker and removes its files."""
        with self._starting:
            self._is_interrupted = True
            self._process.terminate()

    def close(self) -> None:
        self.interrupt()
        self._stop()

    def _ask_in_time(self, task: Callable[Concatenate[Suite, Sandbox, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        seconds = PATIENCE * timing.time_out(self.job.manifest)
        reply: T = self._request(pickle.dumps((task, args, kwargs)), seconds)
        return reply

    def _request(self, request: bytes, seconds: float) -> Any:
        self._request_ends = min(self._end, time.monotonic() + seconds)
        for _ in range(TRIES - 1):
            try:
                return self._exchange(request)
            except MachineFault:
                continue
        return self._exchange(request)

    def _exchange(self, request: bytes) -> Any:
        if self._process.poll() is not None:
            self._stop()
            self._start()
        try:
            if not self._knows_its_job:
                self._channel.send(pickle.dumps((self.job, self._secrets)))
                self._knows_its_job = True
            self._channel.send(request)
            reply = pickle.loads(self._channel.receive())
        except (EOFError, ConnectionError):
            self._stop()
            raise MachineFault(f"The grader stopped unexpectedly, with status {self._process.returncode}.") from None
        if isinstance(reply, MachineFault):
            self._stop()  # Its server may be gone.
        if isinstance(reply, GradeworkError):
            raise reply
        return reply

    def _tick(self) -> None:
        self._process.send_signal(signal.SIGCONT)  # In case it was stopped from outside.
        if time.monotonic() > self._request_ends:
            self._stop()
            raise GradeworkError("The grader did not finish in time: it is stuck, or the machine is overloaded.")

    def _start(self) -> None:
        manifest = self.job.manifest
        with self._starting:
            if self._is_interrupted:
                raise GradeworkError("The grader was interrupted.")
            ours, theirs = socket.socketpair()
            with theirs:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "autograder.judge", manifest.framework, *manifest.packages],
                    stdin=theirs.fileno(),
                    stdout=STDERR,  # A print in a suite must not end up in a command's output.
                    cwd="/",
                    env=_environment(),
                )
        self._channel = Channel(ours, self._tick)
        self._knows_its_job = False

    def _stop(self) -> None:
        self._process.terminate()
        self._process.send_signal(signal.SIGCONT)
        self._channel.socket.close()
        try:
            self._process.wait(CLOSING_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _environment() -> dict[str, str]:
    environment = dict(ENVIRONMENT)
    for name in PASSED_ON:
        if name in os.environ:
            environment[name] = os.environ[name]
    search = [os.path.abspath(entry) for entry in sys.path if entry]
    for package in (autograder, hwkit):
        search.append(str(Path(package.__file__ or "").resolve().parents[1]))
    environment["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(search))
    return environment
