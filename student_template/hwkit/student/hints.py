"""Gives a question's hints, one more each time."""

from __future__ import annotations

import contextlib
import textwrap
from pathlib import Path

from hwkit.core.model.manifest import MANIFEST_FILE, Manifest
from hwkit.core.model.report import State, Verdict
from hwkit.student.workspace import Workspace

LAST = "last-question"  # A file beside the manifest.


def remember(folder: Path, name: str) -> None:
    """Note the question at which a run of the tests has left the student."""
    with contextlib.suppress(OSError):
        (folder / MANIFEST_FILE).with_name(LAST).write_text(name, encoding="utf-8")


def remembered(folder: Path) -> str:
    """The question that was noted last, or nothing."""
    try:
        name = (folder / MANIFEST_FILE).with_name(LAST).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
    return name if name in Manifest.read(folder).names else ""


def give_if_unfinished(workspace: Workspace | None, name: str, everything: bool) -> bool:
    """Give a hint for this question if it was tested and does not pass. Returns whether it did."""
    if workspace is None:
        return False
    states = {verdict.question: verdict.state for verdict in workspace.report.verdicts}
    if states.get(name, State.PASSED) is State.PASSED:
        return False
    give_after_run(workspace, name, everything)
    return True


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


def give_after_run(workspace: Workspace, name: str | None, everything: bool) -> None:
    """Give a hint for this question, or for the first that does not pass. If its code raised, say that first."""
    for verdict in workspace.report.verdicts:
        if verdict.question == name or (name is None and verdict.state is not State.PASSED):
            _show_exception(workspace, verdict)
            give(workspace.folder, verdict.question, everything)
            return
    if name:
        give(workspace.folder, name, everything)
    else:
        print(f"Every question of {workspace.folder.name} passes its public tests. Name one to see its hints.")


def _show_exception(workspace: Workspace, verdict: Verdict) -> None:
    """The hints are about the method, and are no help while the code does not run to its end."""
    if not verdict.has_failed:
        return
    for failure in workspace.trials[verdict.question].failures:
        if failure.fault and not failure.fault.leaves_a_value:
            print(f"First mend this, which stops {verdict.question} before it has a result:")
            print(textwrap.indent(workspace.writer.write(failure), "  "), end="\n\n")
            return
