"""Keeps each submission's report, so that a later run grades only what is new."""

from __future__ import annotations

import shutil
import threading
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from autograder.files import write_whole
from autograder.judge import digest
from autograder.judge.job import Job
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.report import Report

REPORT = TypeAdapter(Report)
EXPOSED = "unconfined"  # A file of this name says that submissions could have written to the folder.


class ReportCache:
    """A folder with one file a report, named by a digest of all that decides the report."""

    def __init__(self, folder: Path, job: Job, lines: bool, unconfined: bool) -> None:
        self._folder = folder
        self._unconfined = unconfined
        self._setting = f"{digest.of_job(job)} {lines=} {unconfined=}"
        self._writing = threading.Lock()  # Two students may hand in the same file.

    def open(self) -> None:
        """Call this before any submission runs.

        An unconfined submission can write a report under any name. A confined run that follows one keeps nothing.
        """
        if self._unconfined:
            self._mark_as_exposed()
        elif (self._folder / EXPOSED).exists():
            self._empty()

    def close(self) -> None:
        """Call this once no submission runs any more."""
        if self._unconfined:
            self._mark_as_exposed()  # Again, since a submission could have removed the mark.

    def get(self, work: Submission) -> Report | None:
        try:
            return REPORT.validate_json(self._file(work).read_bytes())
        except (OSError, ValueError):  # It is absent or damaged, so the work is graded afresh.
            return None

    def put(self, work: Submission, report: Report) -> None:
        with self._writing:
            write_whole(self._file(work), REPORT.dump_json(report))

    def _file(self, work: Submission) -> Path:
        without_helpers = replace(work, helpers={})
        parts = {"/work": ascii(without_helpers).encode(), "/setting": self._setting.encode()}
        return self._folder / f"{digest.of_files(parts | work.helpers)}.json"

    def _mark_as_exposed(self) -> None:
        write_whole(self._folder / EXPOSED, b"")

    def _empty(self) -> None:
        # The mark goes last, in case the run is killed on the way.
        for report in self._folder.glob("*.json"):
            report.unlink()
        shutil.rmtree(self._folder)
