"""One submission in the sandbox: its files staged, its statements tried, and fresh workers that have loaded it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from types import CodeType

from autograder.judge.workers import Sandbox, Worker
from autograder.sandbox.messages import NO_STAND_INS
from hwkit.core.loading.loader import SPARE_SECONDS, Loaded, load
from hwkit.core.loading.statements import Statement
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.running.probe import Probe

LOAD_FACTOR = 4  # Loading the whole file may take this many times the limit of one test.


@dataclass(frozen=True)
class Staged:
    work: Submission
    manifest: Manifest
    sandbox: Sandbox
    loaded: Loaded

    @contextmanager
    def running(self, deadline: float, stand_ins: bytes = NO_STAND_INS) -> Iterator[LoadedWorker]:
        with closing(LoadedWorker(self, deadline, stand_ins)) as student:
            yield student


class LoadedWorker:
    """Runs probes in a worker that has loaded the file, and has seen no other question's tests."""

    def __init__(self, submission: Staged, deadline: float, stand_ins: bytes) -> None:
        self._submission, self._deadline, self._stand_ins = submission, deadline, stand_ins
        self._worker: Worker | None = None

    def __call__(self, probe: Probe) -> Outcome:
        if self._submission.loaded.is_broken(probe.question):
            return Outcome(fault=Fault(Kind.MISSING, probe.question))
        return self.run(probe, self._submission.manifest.seconds(probe.question))

    def run(self, probe: Probe, seconds: float) -> Outcome:
        return self._living().run(probe, seconds)

    def start_over(self, deadline: float) -> None:
        """For other tests of the same question: the same worker, with the file loaded anew."""
        self._deadline = deadline
        if self._worker and self._worker.alive:
            self._worker.deadline = deadline
            self._load(self._worker, afresh=True)

    def define(self, code: CodeType) -> bool:
        return self._living().execute([code], 1) is None

    def _living(self) -> Worker:
        if self._worker is None or not self._worker.alive:
            self._worker = self._submission.sandbox.spawn(self._deadline)
            self._load(self._worker)
        return self._worker

    def _load(self, worker: Worker, afresh: bool = False) -> None:
        codes, seconds = [s.code for s in self._submission.loaded.kept], self._submission.manifest.cpu_seconds
        worker.execute(codes, LOAD_FACTOR * seconds, self._stand_ins, afresh=afresh)

    def borrowed(self, lent: list[str]) -> list[str]:
        """Those of the lent functions that were called."""
        said = [name for name in (self._worker.borrowed() if self._worker else []) if isinstance(name, str)]
        return [name for name in lent if name in said] or lent

    def close(self) -> None:
        if self._worker:
            self._worker.close()


def admit(work: Submission, manifest: Manifest, sandbox: Sandbox, deadline: float) -> Staged:
    """Stage the files, and try the top-level statements in a worker, before any test."""
    sandbox.stage(work.files(manifest))
    kept = list[CodeType | None]()
    worker: Worker = sandbox.spawn(deadline)

    def attempt(statement: Statement, seconds: float) -> Fault | None:
        nonlocal worker
        if time.monotonic() > deadline:
            # No time to try it. An import or a definition is harmless; anything else may not be.
            return None if statement.package or statement.is_definition else Fault(Kind.DEADLINE)
        if not worker.alive:
            worker = sandbox.spawn(deadline)
            worker.execute(kept, LOAD_FACTOR * manifest.cpu_seconds)
        fault = worker.execute([statement.code], seconds, imports=seconds > SPARE_SECONDS)
        if fault is None:
            kept.append(statement.code)
        elif fault.kind is Kind.MEMORY:
            worker.close()
        return fault

    try:
        return Staged(
            work, manifest, sandbox, load(work, manifest, sandbox.folder / manifest.filename, attempt, time.monotonic)
        )
    finally:
        worker.close()
