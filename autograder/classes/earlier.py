"""Reads `--earlier`: the download of an earlier term, whose code is compared and never graded."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from autograder.classes.downloads import intake
from autograder.classes.downloads.handin import FileFate, Handin
from autograder.classes.downloads.reader import Context
from autograder.errors import GradeworkError
from autograder.judge import digest
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.manifest import Manifest


@dataclass(frozen=True)
class EarlierTerm:
    """The submissions of an earlier term."""

    path: Path
    works: dict[str, Submission]  # By whose each is, and where to find it.

    @property
    def digests(self) -> list[str]:
        """One for each submission. They tell this download from another, wherever it lies."""
        return sorted({digest.of_files({"": ascii(work.text).encode()})[:12] for work in self.works.values()})


def read(path: Path, scratch: Path, manifest: Manifest) -> EarlierTerm:
    if (path / "grades.csv").exists() and (path / "report.html").exists():
        raise GradeworkError(f"{path} is an output of grade-class. Give --earlier the download that it was made from.")
    try:
        download = intake.read(path, scratch / "recognised", Context(manifest), None)
    except GradeworkError:  # No grade depends on whose a file is, so an unclear format is read file by file.
        download = intake.read(path, scratch / "plain", Context(manifest), "folder")
    works = {}
    for handin in download.handins:
        if not handin.path:
            continue
        work = download.drafts.take(handin.path).work
        if not work:
            continue
        file = path / download.name_of(_file_of(work, handin))
        works[f"{handin.people[0].name}, in {file}"] = work
    if not works:
        raise GradeworkError(f"--earlier: {path} holds no answers to {manifest.name}.")
    return EarlierTerm(path, works)


def _file_of(work: Submission, handin: Handin) -> FileFate:
    for file in handin.files:
        if file.inside == work.name:
            return file
    return handin.files[0]
