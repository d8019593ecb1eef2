"""Answers the client's requests, one pickle each way. Both ends are trusted."""

from __future__ import annotations

import os
import pickle
import socket
import sys
import traceback
from pathlib import Path

from autograder.errors import GradeworkError
from autograder.judge.collection import collect
from autograder.judge.faults import MachineFault
from autograder.judge.job import PACKAGED, Job, packaged_course
from autograder.judge.reference import Reference
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from autograder.sandbox.channel import Channel
from hwkit.core.model.outcome import KitError

PRIVATE_PARTS = ("solutions", "course.toml", "dist", ".git")  # Of a course. Each may be a link to elsewhere.


def serve(client: Channel, server: int, connection: socket.socket, missing: list[str]) -> None:
    """A request holds a task and its arguments. The task is called with the suite, the sandbox and those.

    It ends by raising EOFError, when the client has gone.
    """

    def answer_requests(suite: Suite) -> None:
        while True:
            request = client.receive()
            try:
                task, args, kwargs = pickle.loads(request)
                reply = pickle.dumps(task(suite, sandbox, *args, **kwargs))
            except Exception as error:
                reply = pickle.dumps(_for_the_client(error))
            client.send(reply)

    job, secrets = pickle.loads(client.receive())
    try:
        sandbox = Sandbox(server, connection, job, [*_courses(job), *secrets], missing)
        reference = Reference(job)
        collect(job, lambda tests: answer_requests(Suite(job, reference, tests)))
    except Exception as error:
        while True:
            client.receive()
            client.send(pickle.dumps(_for_the_client(error)))


def _courses(job: Job) -> list[Path]:
    """Where answers and seeds lie: in the job's course, and in any that is installed."""
    installed = [Path(entry, PACKAGED) for entry in sys.path]
    paths = [job.reference, job.private, job.root]
    if job.archive:
        paths.append(job.archive)
    for root in (job.root, packaged_course(), *installed):
        paths += [root / part for part in PRIVATE_PARTS]
    return [path.resolve() for path in paths if os.path.exists(path)]


def _for_the_client(error: Exception) -> GradeworkError:
    if isinstance(error, MachineFault):
        return error
    if isinstance(error, GradeworkError | KitError):
        return GradeworkError(str(error))
    return GradeworkError("".join(traceback.format_exception(error)))
