"""How a local test run ends: each failure, a table of the questions and their public points, and what to do next."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hwkit.core.feedback import wording
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.report import Report, State, Verdict
from hwkit.core.model.scoring import credit, out_of, points, score, worth

COLOURS = {State.PASSED: "green", State.WRONG: "red", State.TIMED_OUT: "red"}
Line = tuple[str, str]  # Text, and its colour or "bold".


@dataclass(frozen=True)
class Commands:
    """What the student would type. A question's name takes the place of QUESTION."""

    one: str
    hint: str
    every: str
    submit: str

    @classmethod
    def in_terminal(cls, folder: Path, name: str) -> Commands:
        path = folder.as_posix()
        pytest = f'pytest "{path}"' if " " in path else f"pytest {path}"
        return cls(
            one=f"{pytest} --question QUESTION",
            hint="python -m hwkit hint QUESTION",
            every=pytest,
            submit=f"python -m hwkit submit {name}",
        )


IN_NOTEBOOK = Commands(
    one='hwkit.check("QUESTION")',
    hint='hwkit.hint("QUESTION")',
    every="hwkit.status()",
    submit="hwkit.submit()",
)


def failure(report: Report, verdict: Verdict) -> Iterator[Line]:
    """A heading with the points of a failed question, and its message."""
    earned = f"{points(report.manifest, verdict):g} of {worth(report.manifest, verdict):g} public points"
    heading = f"{verdict.question}: {earned}. {wording.what_it_costs(verdict)}"
    yield heading.strip(), "yellow" if credit(verdict) else "red"
    yield textwrap.indent(wording.message(verdict, with_cost=False), "  "), ""


def summary(report: Report, commands: Commands) -> Iterator[Line]:
    """The notes, the table of points, and the next command."""
    manifest = report.manifest
    verdicts = report.verdicts
    for note in report.notes:
        yield note, "yellow"
    width = max(len(verdict.question) for verdict in verdicts)
    for verdict in verdicts:
        yield from _row(manifest, verdict, width)

    possible = sum(out_of(manifest, verdict) for verdict in verdicts)
    scope = "" if len(verdicts) == len(manifest.questions) else ", in the questions that ran"
    hidden = round(manifest.total - manifest.public_total, 2)
    yield "", ""
    yield f"Public points: {score(report):g} of {possible:g}{scope}.", "bold"
    yield f"Hidden tests remain: on the grader they give the other {hidden:g} points of this assignment.", ""
    if any(verdict.calls_wrong for verdict in verdicts):
        yield "Here a bug also fails the questions that call it. On the grader it costs points only once.", ""
    yield from _next(report, commands)


def _row(manifest: Manifest, verdict: Verdict, width: int) -> Iterator[Line]:
    earned = f"{points(manifest, verdict):4g} / {worth(manifest, verdict):<4g}"
    row = f"{verdict.question:{width}}  {earned}  {wording.label(verdict)}"
    if verdict.calls_wrong:
        row += f"; it calls {verdict.calls_wrong}, so mend that first"
    if worth(manifest, verdict) and not out_of(manifest, verdict):
        row += " (extra credit)"
    if verdict.measure and verdict.metric is not None:
        row += f" ({verdict.measure.metric} {verdict.metric:.4g})"
    yield row, "yellow" if credit(verdict) else COLOURS.get(verdict.state, "yellow")
    cause = wording.likely_cause(verdict.cause, verdict.known)
    for sentence in (wording.what_it_costs(verdict), cause, wording.pointer(verdict)):
        if sentence:
            yield f"    {sentence}", ""


def _next(report: Report, commands: Commands) -> Iterator[Line]:
    """The command to type next: for a failed question, else for an unfinished one, else for the one that follows."""
    names = report.manifest.names
    ran = [verdict.question for verdict in report.verdicts]
    failed = [verdict.question for verdict in report.verdicts if verdict.has_failed]
    unfinished = [verdict.question for verdict in report.verdicts if verdict.state is not State.PASSED]
    following = names[names.index(ran[-1]) + 1 :]
    to_do = failed or unfinished or following
    if to_do:
        yield f"Next: {commands.one.replace('QUESTION', to_do[0])}", "bold"
        yield f"Stuck? {commands.hint.replace('QUESTION', to_do[0])}", ""
    elif ran == names:
        yield f"Next: {commands.submit}", "bold"
    else:
        yield f"Next: {commands.every}", "bold"
