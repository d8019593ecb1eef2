"""What a script from `gradework grade --explain` calls: one case, in this process, where a debugger works."""

from __future__ import annotations

import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from autograder.course import zipped
from autograder.course.course import Course
from autograder.files import Tree, write_tree
from autograder.judge import uploads
from hwkit.core.feedback.messages import Writer
from hwkit.core.loading.loader import load_here
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.probe import pack
from hwkit.core.model.result import Result
from hwkit.core.running.timer import time_limit
from hwkit.core.values.compare import Tolerance, compare
from hwkit.core.values.plain import room_for

__all__ = ["Tolerance", "replay"]


def replay(
    probe: Callable[[Any], Any], expected: Any, tolerance: Tolerance, path: str, course: str, name: str, question: str
) -> None:
    """Print the call and how its result differs from `expected`. Exits with 1 if it does."""
    manifest, given_files = _read(Path(course), name)
    work = uploads.find(Path(path), manifest)
    with tempfile.TemporaryDirectory() as folder:
        write_tree(Path(folder), given_files | work.files(manifest))
        homework, loaded = load_here(work, manifest, Path(folder, manifest.filename))
        with time_limit(manifest.seconds(question), cpu=True):
            outcome = homework.run(pack(probe), question, room_for(expected))
        for call in outcome.calls:
            print(f"{call.function}(")
            for key, value in call.arguments.items():
                print(f"  {key} = {value!r}")
            print(")")
        if homework.last_error:
            traceback.print_exception(homework.last_error)
    asked = manifest.question(question)
    outputs = asked.returns if asked else []
    parts = [] if outcome.fault else compare(outcome.value, expected, tolerance, outputs)
    message = Writer(manifest, loaded).write(Result(outcome=outcome, parts=parts))
    print(message or "The result is the expected one.")
    sys.exit(1 if message else 0)


def _read(path: Path, name: str) -> tuple[Manifest, Tree]:
    """An assignment's manifest and its given files, from a course or an autograder zip."""
    opening = zipped.opened(path) if zipped.is_zip(path) else nullcontext(Course(path))
    with opening as course:
        assignment = course.assignment(name)
        return assignment.manifest, assignment.job().given_files()
