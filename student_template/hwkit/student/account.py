"""What a student is told of each failed question after a run: one message, with what they printed and pictures."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from pathlib import Path

from hwkit.core.feedback import summary
from hwkit.core.model.report import State
from hwkit.student.workspace import Workspace

MAX_PRINTED = 30  # Lines.
Line = tuple[str, str]


def failures(workspace: Workspace, pictures: bool, asked: bool) -> Iterator[Line | Path]:
    """Lines with their colours, and the files of pictures. `asked` says that the student named the questions."""
    report = workspace.report
    for verdict in report.verdicts:
        if verdict.state not in (State.WRONG, State.TIMED_OUT, State.KIT_FAULT):
            continue
        if not asked and any(v.question == verdict.calls_wrong and not v.when for v in report.verdicts):
            continue  # One bug gets one message.
        yield from summary.failure(report, verdict)
        for sample in workspace.shown(verdict.question)[:1]:
            if lines := workspace.printed.get(sample.test, "").splitlines():
                more = [f"[{len(lines) - MAX_PRINTED} more lines]"] if lines[MAX_PRINTED:] else []
                text = "\n".join([line[:300] for line in lines[:MAX_PRINTED]] + more)
                yield f"  In that case your code printed:\n{textwrap.indent(text, '    ')}", ""
            if pictures and sample.finding:
                from hwkit.core.feedback.pictures import draw

                try:
                    yield from draw(sample.finding.parts, workspace.folder / "pictures", verdict.question)
                except ModuleNotFoundError:
                    yield "  There is no picture, because matplotlib is not installed.", ""
        yield "", ""
