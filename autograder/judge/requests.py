"""Answers the client's requests, one JSON line each way."""

from __future__ import annotations

import base64
import json
import os
import socket
import sys
import traceback
from pathlib import Path
from typing import Any

from autograder.errors import GradeworkError
from autograder.job import Job, packaged_course
from autograder.judge import grading, prepared
from autograder.judge.reference import Reference
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from hwkit.outcome import Outcome
from hwkit.probe import KitError, Probe
from hwkit.recording import record


class Requests:
    """Each public method is a verb of the protocol."""

    def __init__(self, suite: Suite, sandbox: Sandbox) -> None:
        self._suite, self._sandbox = suite, sandbox

    def grade(self, path: str, seed: int | None) -> dict[str, Any]:
        return grading.grade(self._suite, self._sandbox, Path(path), self._suite.job.seed if seed is None else seed)

    def warm(self) -> None:
        """Run the reference through both suites, so that a broken one shows before any submission is graded."""
        for question in self._suite.job.manifest.questions:
            self._suite.called(question)

    def prepare(self) -> None:
        prepared.prepare(self._suite)

    def record(self) -> str:
        """The recording of the public suite. On the way, the reference must pass both suites."""
        suite, reference = self._suite, self._suite.reference
        probes, checked, run_reference = list[Probe](), set[str](), reference.runner(reference.answer())

        def noting(probe: Probe) -> Outcome:
            probes.append(probe)
            return run_reference(probe)

        for question in suite.job.manifest.questions:
            public = suite.run(question, False, noting, suite.job.seed)
            for item, _ in public.failures + suite.run(question, True, run_reference, suite.job.seed).failures:
                raise KitError(f"The reference fails {item.nodeid}. `gradework verify` says why.")
            checked.update(evidence.probe.key for evidence in public.trial.evidence)
        return base64.b64encode(record(probes, reference, checked)).decode()

    def explain(self, path: str, question: str) -> str:
        from autograder.judge.explain import script

        return script(self._suite, self._sandbox, Path(path), question)

    def audit(self, question: str, seeds: list[int], mutants: bool) -> dict[str, Any]:
        from autograder.judge.audit.variants import audit

        return audit(self._suite, question, seeds, mutants)


def serve(connection: socket.socket) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # A print in a suite must not be taken for a reply.

    def reply(message: dict[str, Any]) -> None:
        print(json.dumps(message), file=replies, flush=True)

    def loop(suite: Suite) -> None:
        requests = Requests(suite, sandbox)
        for line in sys.stdin:
            request = json.loads(line)
            try:
                reply({"value": getattr(requests, request["verb"])(**request["arguments"])})
            except Exception as error:
                reply(_error(error))

    start = json.loads(sys.stdin.readline())
    job = Job.from_dict(start["job"], Path(start["root"]))
    try:
        courses = [root / part for root in (job.root, packaged_course()) for part in ("solutions", "dist", ".git")]
        sandbox = Sandbox(connection, job, [*courses, *map(Path, start["secrets"])])
        Suite(job, Reference(job), loop)
    except Exception as error:
        reply(_error(error))


def _error(error: Exception) -> dict[str, str]:
    expected = isinstance(error, GradeworkError | KitError)
    return {"error": str(error) if expected else "".join(traceback.format_exception(error))}
