"""What `gradework list` and `gradework grade` print."""

from __future__ import annotations

import textwrap

import click

from autograder.course.course import Assignment
from autograder.judge import headlines
from hwkit.core.feedback import wording
from hwkit.core.model.report import Report, State, Status
from hwkit.core.model.scoring import points, score, worth


def questions(assignment: Assignment, where: str, needs: dict[str, list[str]]) -> None:
    manifest = assignment.manifest
    facts = f"version {manifest.version}, {manifest.filename}, {manifest.framework}, {manifest.total:g} points"
    click.echo(f"{manifest.name}{where}: {manifest.title} ({facts}, {assignment.config.hours_left:g} h)")
    for question in manifest.questions:
        line = f"  {question.name:36}{question.points:6g}  ({question.public_points:g} public)"
        if needs[question.name]:
            line = f"{line:61} needs {', '.join(needs[question.name])}"
        click.echo(line)


def grade(report: Report) -> None:
    manifest = report.manifest
    click.echo(headlines.headline(report))
    click.echo(headlines.preface(report))
    if report.status is Status.GRADED:
        click.echo(headlines.confinement(report))
    click.echo()
    for verdict in report.verdicts:
        earned = f"{points(manifest, verdict):6g} / {worth(manifest, verdict):<6g}"
        colour = "green" if verdict.state.is_right else "red"
        click.secho(f"{headlines.title(verdict):52}{earned}{wording.label(verdict)}", fg=colour)
        if verdict.state not in (State.PASSED, State.NOT_STARTED, State.WAITING, State.NOT_RUN):
            click.echo(textwrap.indent(headlines.explanation(manifest, verdict), "    "))
    click.echo(f"\nScore: {score(report):g} / {manifest.total:g}")
    if report.cut_short:
        click.echo(headlines.CUT_SHORT)
