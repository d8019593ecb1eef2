"""What a client commonly asks of a judge. Each imports what it needs only there, so that the client stays light."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from autograder.sandbox.messages import Layer
from hwkit.core.model.report import Gap, Report

if TYPE_CHECKING:
    from autograder.judge.suite import Suite
    from autograder.judge.workers import Sandbox


def grade(suite: Suite, sandbox: Sandbox, path: Path, seed: int, lines: bool) -> Report:
    from autograder.judge import grading

    return grading.grade(suite, sandbox, path, seed, lines)


def warm(suite: Suite, sandbox: Sandbox) -> None:
    for question in suite.job.manifest.questions:
        suite.called(question)


def prepare(suite: Suite, sandbox: Sandbox) -> None:
    from autograder.judge import prepared

    prepared.prepare(suite)


def exposure(suite: Suite, sandbox: Sandbox) -> str:
    """Why a submission could read or change the instructor's files, or nothing if it could not.

    An unprivileged user is not enough: it can read and write whatever everyone can.
    """
    if Layer.LANDLOCK not in sandbox.layers:
        return "this system has no Landlock"
    if Layer.SECCOMP not in sandbox.layers:
        return "this system has no seccomp (on Debian or Ubuntu, install libseccomp2)"
    if Gap.READ in sandbox.gaps:
        return "the course or the submissions hold a folder of Python's own, which a worker must read"
    return ""
