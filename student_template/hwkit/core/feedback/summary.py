"""How a local test run ends: each failure, a table of the questions and their public points, and what to do next."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hwkit.core.feedback.wording import label
from hwkit.core.model.report import Report, State, Verdict
from hwkit.core.model.scoring import out_of, points, score, worth

COLOURS = {State.PASSED: "green", State.WRONG: "red", State.TIMED_OUT: "red"}


@dataclass(frozen=True)
class Commands:
    """What the student would type. A question's name takes the place of QUESTION."""

    one: str
    hint: str
    every: str
    submit: str

    @classmethod
    def in_terminal(cls, folder: Path, name: str) -> Commands:
        pytest = f'pytest "{folder.as_posix()}"' if " " in str(folder) else f"pytest {folder.as_posix()}"
        return cls(
            f"{pytest} --question QUESTION", "python -m hwkit hint QUESTION", pytest, f"python -m hwkit submit {name}"
        )


IN_NOTEBOOK = Commands('hwkit.check("QUESTION")', 'hwkit.hint("QUESTION")', "hwkit.status()", "hwkit.submit()")


def failure(report: Report, verdict: Verdict) -> Iterator[tuple[str, str]]:
    earned = f"{points(report.manifest, verdict):g} of {worth(report.manifest, verdict):g} public points"
    yield f"{verdict.question}: {earned}. {verdict.exception}".strip(), "yellow" if verdict.when else "red"
    yield textwrap.indent(verdict.text.replace(f"{verdict.exception}\n", "", bool(verdict.exception)), "  "), ""


def summary(report: Report, commands: Commands) -> Iterator[tuple[str, str]]:
    """Each line of the table, with its colour."""
    manifest, verdicts = report.manifest, report.verdicts
    for note in report.notes:
        yield note, "yellow"
    width = max(len(verdict.question) for verdict in verdicts)
    for verdict in verdicts:
        earned = f"{points(manifest, verdict):4g} / {worth(manifest, verdict):<4g}"
        colour = "yellow" if verdict.when else COLOURS.get(verdict.state, "yellow")
        extra = " (extra credit)" * (not out_of(manifest, verdict) and bool(worth(manifest, verdict)))
        calls = f"; it calls {verdict.calls_wrong}, so mend that first" if verdict.calls_wrong else ""
        question = manifest.question(verdict.question)
        if question and question.measure and verdict.metric is not None:
            extra += f" ({question.measure.metric} {verdict.metric:.4g})"
        yield f"{verdict.question:{width}}  {earned}  {label(verdict)}{calls}{extra}", colour
        for line in filter(
            None, [verdict.exception, verdict.cause and f"Likely cause: {verdict.cause}", verdict.pointer]
        ):
            yield f"    {line}", ""
    hidden = round(manifest.total - manifest.public_total, 2)
    yield "", ""
    scope = "" if len(verdicts) == len(manifest.questions) else ", in the questions that ran"
    yield f"Public points: {score(report):g} of {sum(out_of(manifest, v) for v in verdicts):g}{scope}.", "bold"
    yield f"Hidden tests remain: on the grader they give the other {hidden:g} points of this assignment.", ""
    if any(verdict.calls_wrong for verdict in verdicts):
        yield "Here a bug also fails the questions that call it. On the grader it costs points only once.", ""
    yield from _next(report, commands)


def _next(report: Report, commands: Commands) -> Iterator[tuple[str, str]]:
    names, ran = report.manifest.names, [verdict.question for verdict in report.verdicts]
    unfinished = sorted((v for v in report.verdicts if v.state is not State.PASSED), key=lambda v: not v.has_failed)
    todo = [verdict.question for verdict in unfinished] or names[names.index(ran[-1]) + 1 :]
    if todo:
        yield f"Next: {commands.one.replace('QUESTION', todo[0])}", "bold"
        yield f"Stuck? {commands.hint.replace('QUESTION', todo[0])}", ""
    else:
        yield f"Next: {commands.submit if ran == names else commands.every}", "bold"
