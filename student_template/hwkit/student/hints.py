"""Gives a question's hints, one more each time."""

from __future__ import annotations

import contextlib
from pathlib import Path

from hwkit.core.model.manifest import MANIFEST_FILE, Manifest
from hwkit.core.model.report import Report, State


def give(folder: Path, name: str, everything: bool) -> None:
    question = Manifest.read(folder).question(name)
    assert question
    print(f"{folder.name}: {question.signature}")
    for number, text in enumerate(question.hints, 1):
        print(f"Hint {number} of {len(question.hints)}: {text}")
        seen = (folder / MANIFEST_FILE).with_name(f"seen-{name}-{number}")
        if number < len(question.hints) and not everything and not seen.exists():
            with contextlib.suppress(OSError):
                seen.touch()
            print("Try that first. The same command then gives the next hint.")
            return
    print("There is no further hint. The handout and the docstring say the rest.")


def give_next(folder: Path, report: Report, everything: bool) -> None:
    """For the first question that does not pass."""
    if name := next((v.question for v in report.verdicts if v.state is not State.PASSED), None):
        give(folder, name, everything)
    else:
        print(f"Every question of {folder.name} passes its public tests. Name one to see its hints.")
