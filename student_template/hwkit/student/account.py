"""What a student is told of each failed question after a run: one message, with what they printed and pictures."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from pathlib import Path

from hwkit.core.feedback import summary
from hwkit.core.feedback.verdicts import first_shown
from hwkit.core.model.report import State
from hwkit.core.model.result import Result
from hwkit.student.workspace import Workspace

MAX_PRINTED = 30  # Lines.
Line = summary.Line


def failures(workspace: Workspace, pictures: bool) -> Iterator[Line | Path]:
    """Lines with their colours, and the files of pictures."""
    report = workspace.report
    for verdict in report.verdicts:
        if not verdict.has_failed and verdict.state is not State.KIT_FAULT:
            continue
        if verdict.question in workspace.unasked:
            continue  # It has its row in the table.
        yield from summary.failure(report, verdict)
        if verdict.has_failed:
            shown = first_shown(workspace.trials[verdict.question])
            yield from _printed(workspace.printed.get(shown.case, ""))
            if pictures:
                yield from _pictures(shown, workspace.folder / "pictures", verdict.question)
        yield "", ""


def _printed(output: str) -> Iterator[Line]:
    lines = output.splitlines()
    if not lines:
        return
    shown = [line[:300] for line in lines[:MAX_PRINTED]]
    if len(lines) > MAX_PRINTED:
        shown.append(f"[{len(lines) - MAX_PRINTED} more lines]")
    text = textwrap.indent("\n".join(shown), "    ")
    yield f"  In that case your code printed:\n{text}", ""


def _pictures(failure: Result, folder: Path, question: str) -> Iterator[Line | Path]:
    from hwkit.core.feedback.pictures import draw

    try:
        yield from draw(failure.parts, folder, question)
    except ModuleNotFoundError:
        yield "  There is no picture, because matplotlib is not installed.", ""
