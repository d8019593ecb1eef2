"""Grades many submissions on warm judges, keeping each result so that a later run does only what is new."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from autograder.errors import GradeworkError
from autograder.files import write_whole
from autograder.judge import digest, headlines, uploads
from autograder.judge.client import Judge
from autograder.judge.job import Job
from hwkit.core.loading import submissions
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.report import Report, Status

REPORT = TypeAdapter(Report)
AHEAD = 200  # Results wait in order; this many may finish behind a slow one.


@dataclass(frozen=True)
class Graded:
    """`work` is what was found to grade."""

    report: Report
    work: Submission | None = None


class Pool:
    def __init__(
        self, job: Job, store: Path, secrets: list[Path], size: int, lines: bool = False, unconfined: bool = False
    ) -> None:
        self._job, self._store, self._secrets, self._lines = job, store, secrets, lines
        self._engine, self._version = digest.of_engine(), digest.of_job(job) + " with lines" * lines
        self._unconfined = unconfined
        self._storing = threading.Lock()  # Two students may hand in the same file.
        self._threads = ThreadPoolExecutor(size)
        self._own, self._judges = threading.local(), list[Judge]()  # Each thread keeps one judge.
        self._closing = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for judge in self._judges:
            judge.interrupt()
        self._threads.shutdown()
        for judge in self._judges:
            judge.close()

    def grade(self, paths: Iterable[Path]) -> Iterator[Graded]:
        """In the order of `paths`."""
        waiting = deque[Future[Graded]]()
        for path in paths:
            waiting.append(self._threads.submit(self._grade, path))
            while waiting and (len(waiting) > AHEAD or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def _grade(self, path: Path) -> Graded:
        manifest = self._job.manifest
        try:
            work = uploads.find(path, manifest)
        except submissions.Refused as reason:
            return Graded(headlines.refused(manifest, str(reason)))
        except OSError as error:
            return Graded(headlines.grader_error(manifest, str(error)))
        facts = {"/work": ascii(replace(work, helpers={})).encode(), "/engine": (self._engine + self._version).encode()}
        file = self._store / f"{digest.of_files(facts | work.helpers)}.json"
        with suppress(OSError, ValueError):  # Absent or damaged: it is graded afresh.
            return Graded(REPORT.validate_json(file.read_bytes()), work)
        report = self._judged(path)
        if report.status is Status.GRADER_ERROR and not self._closing:
            report = self._judged(path)  # The judge itself may have been killed.
        if report.status is Status.GRADED:
            with self._storing:
                write_whole(file, REPORT.dump_json(report))
        return Graded(report, work)

    def _judged(self, path: Path) -> Report:
        judge = vars(self._own).pop("judge", None) or self._new_judge()
        try:
            report = judge.grade(path, lines=self._lines)
        except GradeworkError as error:
            if not self._closing:
                judge.close()  # Whatever went wrong, the next grading gets a new one.
            return headlines.grader_error(self._job.manifest, str(error))
        self._own.judge = judge
        return report

    def _new_judge(self) -> Judge:
        judge = Judge(self._job, self._secrets)
        self._judges.append(judge)
        try:
            judge.warm()
        except GradeworkError as error:
            raise GradeworkError(f"Grading stopped: the assignment's own tests do not run. {error}") from None
        if not self._unconfined:
            judge.require_confinement()
        return judge
