"""The two pages of a submission: its feedback, for the student, and its code, for the staff."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress

from autograder.classes.downloads import drafts
from autograder.classes.pool import Graded
from autograder.classes.review import ERROR
from autograder.classes.roster import Fate, File, Handin, Row
from autograder.classes.run import Run
from autograder.judge import headlines
from autograder.templating import render
from hwkit.core.model import scoring
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.report import Status

MAX_LISTINGS = 12
MAX_CHARACTERS = 200_000  # Of one listing.


def name_for(handin: Handin, apart: int = 0) -> str:
    """A safe file name that stays the same from run to run. `apart` gives another for the same hand-in."""
    letters = unicodedata.normalize("NFKD", handin.people[0].name).encode("ascii", "ignore").decode()
    key = ascii((handin.people, handin.path and handin.path.name)) + "+" * apart
    slug = "-".join(re.findall("[a-z0-9]+", letters.lower()))[:40] or "student"
    return f"{slug}-{hashlib.sha256(key.encode()).hexdigest()[:8]}.html"


def names_of(rows: list[Row]) -> str:
    return " & ".join(row.name for row in rows)


def feedback(run: Run, rows: list[Row], graded: Graded | None) -> bytes:
    """`rows` share a hand-in, a score and how it is made."""
    manifest, report = run.assignment.manifest, graded.report if graded else None
    if rows[0].status == ERROR:
        report = headlines.grader_error(manifest, "")
    verdicts = report.verdicts if report and report.status is Status.GRADED else []
    return render(
        "feedback.html",
        title=f"{manifest.title}: {names_of(rows)}",
        manifest=manifest,
        row=rows[0],
        out_of=run.out_of,
        written_points=run.written_points,
        has_slip_days=run.has_slip_days,
        report=report,
        verdicts=[verdict for verdict in verdicts if not (verdict.hidden and manifest.hidden_visibility == "hidden")],
        headlines=headlines,
        scoring=scoring,
    ).encode(errors="replace")


def code(run: Run, rows: list[Row], graded: Graded, files: list[File]) -> bytes:
    manifest = run.assignment.manifest
    return render(
        "code.html",
        title=f"{manifest.title}: the code of {names_of(rows)}",
        row=rows[0],
        concerns=list(dict.fromkeys(concern for row in rows for concern in row.concerns)),
        files=[(run.download.name_of(file), file) for file in files],
        listings=[
            (
                title,
                headlines.UNPRINTABLE.sub("?", text[:MAX_CHARACTERS].rstrip()).split("\n"),
                len(text) > MAX_CHARACTERS,
            )
            for (title, text), _ in zip(_listings(run, graded, files), range(MAX_LISTINGS), strict=False)
        ],
    ).encode(errors="replace")


def _listings(run: Run, graded: Graded, files: list[File]) -> Iterator[tuple[str, str]]:
    """What was graded, then the code that was not."""
    if work := graded.work:
        yield f"{work.name}, as graded", work.text
    for file in files:
        if text := _text(file, run.assignment.manifest) if file.fate is not Fate.GRADED else "":
            yield f"{run.download.name_of(file)}, {file.fate}", text


def _text(file: File, manifest: Manifest) -> str:
    if file.path.is_symlink() or not file.path.is_file():
        return ""
    if file.path.suffix.lower() == ".py":
        with suppress(OSError), file.path.open(encoding="utf-8-sig", errors="replace") as opened:
            return opened.read(MAX_CHARACTERS + 1)
    return drafts.text_of(file.path, manifest)
