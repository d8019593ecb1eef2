"""What a client commonly asks of a judge. Each imports what it needs only there, so that the client stays light."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from hwkit.core.model.report import Gap, Report

if TYPE_CHECKING:
    from autograder.judge.suite import Suite
    from autograder.judge.workers import Sandbox


def grade(suite: Suite, sandbox: Sandbox, path: Path, seed: int | None, lines: bool) -> Report:
    from autograder.judge import grading

    return grading.grade(suite, sandbox, path, suite.job.seed if seed is None else seed, lines)


def warm(suite: Suite, sandbox: Sandbox) -> None:
    for question in suite.job.manifest.questions:
        suite.called(question)


def prepare(suite: Suite, sandbox: Sandbox) -> None:
    from autograder.judge import prepared

    prepared.prepare(suite)


def gaps(suite: Suite, sandbox: Sandbox) -> list[Gap]:
    return sandbox.gaps
