"""Answers the client's requests, one pickle each way. Both ends are trusted."""

from __future__ import annotations

import os
import pickle
import socket
import sys
import traceback

from autograder.errors import GradeworkError
from autograder.judge.collection import collect
from autograder.judge.job import packaged_course
from autograder.judge.reference import Reference
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from hwkit.core.model.outcome import KitError


def serve(connection: socket.socket) -> None:
    """A request holds a task and its arguments. The task is called with the suite, the sandbox and those."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A print in a suite must not be taken for a reply.

    def reply(message: object) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    def answer_requests(suite: Suite) -> None:
        while sys.stdin.buffer.peek():  # type: ignore[union-attr]
            task, args, kwargs = pickle.load(sys.stdin.buffer)
            try:
                reply(task(suite, sandbox, *args, **kwargs))
            except Exception as error:
                reply(_error(error))

    job, secrets = pickle.load(sys.stdin.buffer)
    try:
        courses = [root / part for root in (job.root, packaged_course()) for part in ("solutions", "dist", ".git")]
        sandbox = Sandbox.start(connection, job, [*courses, *secrets])
        reference = Reference(job)
        collect(job, lambda tests: answer_requests(Suite(job, reference, tests)))
    except Exception as error:
        reply(_error(error))


def _error(error: Exception) -> GradeworkError:
    if isinstance(error, GradeworkError | KitError):
        return GradeworkError(str(error))
    return GradeworkError("".join(traceback.format_exception(error)))
