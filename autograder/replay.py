"""What a script from `gradework grade --explain` calls: one case, in this process, where a debugger works."""

from __future__ import annotations

import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from autograder import upload
from autograder.course import Course
from autograder.files import write_tree
from hwkit import source
from hwkit.compare import Tolerance, compare
from hwkit.homework import Homework
from hwkit.messages import Writer
from hwkit.probe import pack
from hwkit.timer import time_limit
from hwkit.toplevel import vet
from hwkit.trial import Finding


def replay(
    probe: Callable[[Any], Any], expected: Any, tolerance: Tolerance, path: str, course: str, name: str, question: str
) -> None:
    """Print the call and how its result differs from `expected`. Exits with 1 if it does."""
    manifest = Course(Path(course)).assignment(name).manifest
    found = upload.find(Path(path), manifest)
    __import__(manifest.framework)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, manifest.filename)
        write_tree(file.parent, {**found.helpers, file.name: found.text.encode()})
        homework = Homework(manifest, file)

        def attempt(statement: source.Statement, seconds: float) -> str | None:
            with time_limit(seconds):
                fault = homework.execute([statement.code] if statement.code else [])
            return fault.kind if fault else None

        plan = vet(source.split(found.text, str(file)), manifest, found.helper_names, attempt)
        with time_limit(manifest.cpu_seconds, cpu=True):
            outcome = homework.run(pack(probe), question)
        for call in outcome.calls:
            print(
                f"{call.function}(", *(f"  {key} = {value!r}" for key, value in call.arguments.items()), ")", sep="\n"
            )
        if homework.last_error:
            traceback.print_exception(homework.last_error)
    asked = manifest.question(question)
    parts = [] if outcome.fault else compare(outcome.value, expected, tolerance, asked.returns if asked else ())
    message = Writer(manifest, {file.name: found.text}, plan).write(Finding(fault=outcome.fault, parts=parts))
    print(message or "The result is the expected one.")
    sys.exit(1 if message else 0)
