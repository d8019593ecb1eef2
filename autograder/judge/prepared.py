"""Keeps a zip's inputs and expected values, so that its image makes them once and not for every submission."""

from __future__ import annotations

import pickle
from contextlib import suppress

from autograder.files import write_whole
from autograder.judge import digest
from autograder.judge.suite import Suite


def prepare(suite: Suite) -> None:
    """Read the kept file, or make it. It lies among the secrets, and is written before any student code has run."""
    path = suite.job.private / "__pycache__" / f"prepared-{digest.of_job(suite.job)}.pickle"
    if path.exists():
        suite.gathered, suite.reference.prepared = pickle.loads(path.read_bytes())
        return
    for question in suite.job.manifest.questions:
        for hidden in (False, True):
            suite.reference.prepared |= suite.expectations(question, hidden)
    with suppress(OSError):  # A read-only zip is only slower.
        write_whole(path, pickle.dumps((suite.gathered, suite.reference.prepared)))
