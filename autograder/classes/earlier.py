"""Reads `--earlier`: the download of an earlier term, whose code is compared and never graded."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from autograder.classes.downloads import intake
from autograder.classes.downloads.reader import Context
from autograder.errors import GradeworkError
from autograder.judge import uploads
from hwkit.core.loading import submissions
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.manifest import Manifest


def works(path: Path, scratch: Path, manifest: Manifest) -> Iterator[tuple[str, Submission]]:
    """Each submission's answers, with where to find them."""
    if (path / "grades.csv").exists() and (path / "report.html").exists():
        raise GradeworkError(f"{path} is an output of grade-class. Give --earlier the download that it was made from.")
    try:
        download = intake.read(path, scratch / "recognised", Context(manifest), None)
    except GradeworkError:  # No grade depends on whose a file is, so an unclear format is read file by file.
        download = intake.read(path, scratch / "plain", Context(manifest), "folder")
    count = 0
    for handin in download.handins:
        try:
            work = uploads.find(handin.path, manifest) if handin.path else None
        except (submissions.Refused, OSError):
            continue
        if work:
            count += 1
            file = next((file for file in handin.files if file.inside == work.name), handin.files[0])
            yield f"{handin.people[0].name}, in {path / download.name_of(file)}", work
    if not count:
        raise GradeworkError(f"--earlier: {path} holds no answers to {manifest.name}.")
