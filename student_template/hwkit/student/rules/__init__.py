"""The grader's rules, on the student's computer: what it refuses is refused here, and its time limits hold.

This tells an honest student early. It confines nothing, and where it cannot tell what the grader would do, it allows.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hwkit.core.model.manifest import Manifest
from hwkit.core.running.homework import Homework
from hwkit.student.rules import clock, libraries, system


@contextmanager
def for_loading(manifest: Manifest, folder: Path) -> Iterator[None]:
    """The rules for the top-level statements of an answer file. `folder` is the assignment's."""
    with system.refusing(manifest, folder), libraries.refusing(manifest):
        yield


@contextmanager
def for_probe(homework: Homework, question: str) -> Iterator[None]:
    """The rules for one run of a probe."""
    manifest = homework.manifest
    with (
        for_loading(manifest, homework.home),
        libraries.hiding(homework.namespace, manifest),
        clock.limit(manifest.seconds(question), homework.is_own),
    ):
        yield
