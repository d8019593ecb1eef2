"""Grades many submissions at once, each on a judge that is kept warm."""

from __future__ import annotations

import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

from autograder.classes.cache import ReportCache
from autograder.classes.downloads.drafts import Draft, Drafts
from autograder.errors import GradeworkError
from autograder.judge import headlines
from autograder.judge.client import Judge
from autograder.judge.job import Job
from autograder.judge.threads import JudgeThreads
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.report import Report

AHEAD = 200  # Reports are given in order. This many may wait behind a slow one.
P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Judged:
    """The report on a hand-in, with the work that was found in it."""

    report: Report
    work: Submission | None = None


class Judges:
    """Up to `size` judges for one assignment, each with a thread that waits for it."""

    def __init__(self, job: Job, secrets: list[Path], size: int, unconfined: bool) -> None:
        self._job = job
        self._secrets = secrets
        self._unconfined = unconfined
        self._threads = JudgeThreads(size)
        self._idle = queue.SimpleQueue[Judge]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.__exit__()

    def submit(self, work: Callable[Concatenate[Judge, P], T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Have `work` called with a free judge and these arguments."""

        def with_a_judge() -> T:
            judge = self._free_judge()
            try:
                return work(judge, *args, **kwargs)
            finally:
                self._idle.put(judge)

        return self._threads.submit(with_a_judge)

    def _free_judge(self) -> Judge:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            return self._new_judge()

    def _new_judge(self) -> Judge:
        judge = self._threads.new_judge(self._job, self._secrets)
        if not self._unconfined:
            judge.require_confinement()
        try:
            judge.warm()
        except GradeworkError as error:
            raise GradeworkError(f"Grading stopped: the assignment's own tests do not run. {error}") from None
        return judge


class Pool(Judges):
    """Judges that grade. Their reports are kept in the folder `store`."""

    def __init__(
        self, job: Job, store: Path, secrets: list[Path], size: int, lines: bool = False, unconfined: bool = False
    ) -> None:
        super().__init__(job, secrets, size, unconfined)
        self._lines = lines
        self._cache = ReportCache(store, job, lines, unconfined)

    def __enter__(self) -> Self:
        self._cache.open()
        return self

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._cache.close()

    def grade(self, paths: Iterable[Path], drafts: Drafts) -> Iterator[Judged]:
        """The reports, in the order of `paths`."""
        waiting = deque[Future[Judged]]()
        for path in paths:
            waiting.append(self._threads.submit(self._grade, path, _draft(path, drafts)))
            while waiting and (len(waiting) > AHEAD or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def _grade(self, path: Path, draft: Draft | Exception) -> Judged:
        manifest = self._job.manifest
        if isinstance(draft, Exception):
            return Judged(headlines.grader_error(manifest, f"Their upload could not be read: {draft!r}."))
        work = draft.work
        if not work:
            return Judged(headlines.refused(manifest, draft.refusal))
        kept = self._cache.get(work)
        if kept:
            return Judged(kept, work)
        judge = self._free_judge()
        try:
            report = judge.grade(path, lines=self._lines)
        except GradeworkError as error:
            return Judged(headlines.grader_error(manifest, str(error)), work)
        finally:
            self._idle.put(judge)
        if not report.cut_short:  # Another run may get further.
            self._cache.put(work, report)
        return Judged(report, work)


def _draft(path: Path, drafts: Drafts) -> Draft | Exception:
    """What an upload holds, or why it cannot be read. This parses code, so it is not for a judge's thread."""
    try:
        return drafts.take(path)
    except (OSError, MemoryError) as error:
        return error
