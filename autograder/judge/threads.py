"""Threads that each wait for a judge, so that several judges work at once."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from autograder.errors import GradeworkError
from autograder.judge.client import Judge
from autograder.judge.job import Job

# In Python 3.11.5 to 3.11.7, two threads that parse code at once can raise a SystemError. So either one thread does
# all the parsing, or each holds this meanwhile.
PARSING = threading.Lock()


class JudgeThreads(ThreadPoolExecutor):
    """A pool whose judges end with its `with` block. So Ctrl-C waits for none of them, and none is started again."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._judges: list[Judge] = []
        self._is_over = False
        self._starting = threading.Lock()

    def new_judge(self, job: Job, secrets: Sequence[Path] = ()) -> Judge:
        with self._starting:
            if self._is_over:
                raise GradeworkError("The grader was interrupted.")
            judge = Judge(job, secrets)
            self._judges.append(judge)
        return judge

    def __exit__(self, *_: object) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        with self._starting:
            self._is_over = True
        for judge in self._judges:
            judge.interrupt()
        self.shutdown()
        for judge in self._judges:
            judge.close()
