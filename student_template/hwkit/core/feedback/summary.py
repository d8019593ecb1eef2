"""How a local test run ends: each failure, a table of the questions and their public points, and what to do next."""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Iterator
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


def summary(report: Report, commands: Commands, unasked: Collection[str] = ()) -> Iterator[Line]:
    """The table, and the next command. The `unasked` questions were run only because another calls them."""
    yield from table(report)
    yield from _next(report, commands, unasked)


def table(report: Report, outdated: Collection[str] = ()) -> Iterator[Line]:
    """The notes and the points. The `outdated` answers have changed since the version that was tested."""
    manifest = report.manifest
    verdicts = report.verdicts
    for note in report.notes:
        yield note, "yellow"
    width = max(len(verdict.question) for verdict in verdicts)
    for verdict in verdicts:
        yield from _row(manifest, verdict, width, verdict.question in outdated)

    possible = sum(out_of(manifest, verdict) for verdict in verdicts)
    scope = "" if len(verdicts) == len(manifest.questions) else ", in the questions that ran"
    hidden = round(manifest.total - manifest.public_total, 2)
    yield "", ""
    yield f"Public points: {score(report):g} of {possible:g}{scope}.", "bold"
    yield f"Hidden tests remain: on the grader they give the other {hidden:g} points of this assignment.", ""
    if any(verdict.calls_wrong for verdict in verdicts):
        yield "If an answer fails only because it calls a wrong one, on the grader that costs points only once.", ""


def next_question(report: Report, unasked: Collection[str] = ()) -> str:
    """A failed question, else an unfinished one, else the one that follows. Empty if there is none."""
    names = report.manifest.names
    asked = [verdict for verdict in report.verdicts if verdict.question not in unasked]
    failed = [verdict.question for verdict in asked if verdict.has_failed]
    unfinished = [verdict.question for verdict in asked if verdict.state is not State.PASSED]
    following = names[names.index(report.verdicts[-1].question) + 1 :]
    return [*failed, *unfinished, *following, ""][0]


def _row(manifest: Manifest, verdict: Verdict, width: int, is_outdated: bool) -> Iterator[Line]:
    earned = f"{points(manifest, verdict):4g} / {worth(manifest, verdict):<4g}"
    row = f"{verdict.question:{width}}  {earned}  {wording.label(verdict)}"
    if is_outdated:
        row += " (the earlier version)"
    if worth(manifest, verdict) and not out_of(manifest, verdict):
        row += " (extra credit)"
    if verdict.measure and verdict.metric is not None:
        row += f" ({verdict.measure.metric} {verdict.metric:.4g})"
    yield row, "yellow" if credit(verdict) else COLOURS.get(verdict.state, "yellow")
    cause = wording.likely_cause(verdict.cause, verdict.known)
    for sentence in (wording.what_it_costs(verdict), cause, wording.pointer(verdict)):
        if sentence:
            yield f"    {sentence}", ""


def _next(report: Report, commands: Commands, unasked: Collection[str]) -> Iterator[Line]:
    question = next_question(report, unasked)
    if question:
        yield f"Next: {commands.one.replace('QUESTION', question)}", "bold"
        yield f"Stuck? {commands.hint.replace('QUESTION', question)}", ""
    elif len(report.verdicts) == len(report.manifest.names):
        yield f"Next: {commands.submit}", "bold"
    else:
        yield f"Next: {commands.every}", "bold"
