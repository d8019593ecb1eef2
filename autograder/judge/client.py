"""Starts a judge with a clean environment, and sends it requests."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar

import autograder
import hwkit
from autograder.errors import GradeworkError
from autograder.judge import tasks
from autograder.judge.job import Job
from hwkit.core.model.report import Gap, Report

if TYPE_CHECKING:
    from autograder.judge.suite import Suite
    from autograder.judge.workers import Sandbox

P = ParamSpec("P")
T = TypeVar("T")

GRACE_SECONDS = 45  # Beyond the deadline, for importing torch on a slow machine.
RETRY_SHARE = 0.25  # Of the deadline. After a longer first try, Gradescope would cut a second one short.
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
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"),
}


def cores() -> int:
    """How many judges can work at once. In a container that may be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class NotConfined(GradeworkError):
    """Student code must not run on this machine, unless the instructor says so."""


class Judge:
    """`secrets` are further paths that a worker must not read, such as other students' files."""

    def __init__(self, job: Job, secrets: Sequence[Path] = ()) -> None:
        if os.name != "posix":
            raise GradeworkError("Building and grading need Linux or macOS. On Windows, run gradework in WSL.")
        self.job = job
        roots = [str(Path(package.__file__ or "").resolve().parents[1]) for package in (autograder, hwkit)]
        search = dict.fromkeys(os.path.abspath(entry) for entry in [*sys.path, *roots] if entry)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "autograder.judge", job.manifest.framework],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd="/",
            env=ENVIRONMENT
            | {name: os.environ[name] for name in PASSED_ON if name in os.environ}
            | {"PYTHONPATH": os.pathsep.join(search)},
        )
        self._send((job, [path.resolve() for path in secrets]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def grade(self, submission: Path, seed: int | None = None, lines: bool = False) -> Report:
        """Raises GradeworkError where the grader or the machine is at fault, so a report is always fit to keep.

        With `lines`, take a few seconds to look for the line of each wrong answer.
        """
        return self.ask(tasks.grade, submission.resolve(), seed, lines)

    def warm(self) -> None:
        """Run the reference through both suites, so that a broken one shows before any submission is graded."""
        self.ask(tasks.warm)

    def prepare(self) -> None:
        """Like `warm`, but keep the work beside the hidden suite, or take it from there."""
        self.ask(tasks.prepare)

    def require_confinement(self) -> None:
        """Raise NotConfined if a submission could read or change the instructor's files."""
        gaps = self.ask(tasks.gaps)
        if Gap.READ in gaps or Gap.WRITE in gaps:
            raise NotConfined("A submission could read or change your files. Grade on Linux, or give --unconfined.")

    def ask(self, task: Callable[Concatenate[Suite, Sandbox, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Have the judge call `task` with its suite, its sandbox and these arguments."""
        assert self._process.stdout
        self._send((task, args, kwargs))
        try:
            reply = pickle.load(self._process.stdout)
        except EOFError:
            raise GradeworkError(f"The grader stopped unexpectedly, with status {self._process.wait()}.") from None
        if isinstance(reply, GradeworkError):
            raise reply
        return reply

    def interrupt(self) -> None:
        """Tell the judge to end. It first ends its worker and removes its files."""
        self._process.terminate()

    def close(self) -> None:
        self.interrupt()
        try:
            self._process.wait(15)
        except subprocess.TimeoutExpired:
            self._process.kill()
        with suppress(BrokenPipeError), self._process:
            pass

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # The reply, or its absence, tells why.
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()
