"""Gives a question's hints, one more each time."""

from __future__ import annotations

import contextlib
from pathlib import Path

from hwkit.core.model.manifest import MANIFEST_FILE, Manifest
from hwkit.core.model.report import Report, State


def give(folder: Path, name: str, everything: bool) -> None:
    """Print the hints that were given before, and the next one."""
    question = Manifest.read(folder).question(name)
    assert question
    print(f"{folder.name}: {question.signature}")
    for number, text in enumerate(question.hints, 1):
        print(f"Hint {number} of {len(question.hints)}: {text}")
        seen = (folder / MANIFEST_FILE).with_name(f"seen-{name}-{number}")
        is_last = number == len(question.hints)
        if not (is_last or everything or seen.exists()):
            with contextlib.suppress(OSError):
                seen.touch()
            print("Try that first. The same command then gives the next hint.")
            return
    print("There is no further hint. The handout and the docstring say the rest.")


def give_next(folder: Path, report: Report, everything: bool) -> None:
    """Give a hint for the first question that does not pass."""
    for verdict in report.verdicts:
        if verdict.state is not State.PASSED:
            give(folder, verdict.question, everything)
            return
    print(f"Every question of {folder.name} passes its public tests. Name one to see its hints.")
