"""What `gradework list` and `gradework grade` print."""

from __future__ import annotations

import textwrap
from typing import Any

import click

from hwkit.manifest import Manifest


def questions(manifest: Manifest) -> None:
    facts = f"version {manifest.version}, {manifest.filename}, {manifest.framework}, {manifest.total:g} points"
    click.echo(f"{manifest.name}: {manifest.title} ({facts})")
    for question in manifest.questions:
        click.echo(f"  {question.name:36}{question.points:6g}  ({question.public_points:g} public)")


def grade(graded: dict[str, Any]) -> None:
    submission, *tests = graded["tests"]
    click.echo(f"{graded['output']}\n{submission['output']}\n")
    for test in tests:
        state, colour = test["extra_data"]["state"], "green" if test["status"] == "passed" else "red"
        click.secho(f"{test['name']:52}{test['score']:6g} / {test['max_score']:<6g}{state}", fg=colour)
        if state not in ("passed", "not started", "not run"):
            click.echo(textwrap.indent(test["output"], "    "))
    click.echo(f"\nScore: {graded['score']:g} / {graded['extra_data']['max_score']:g}")
