"""Names what the grader refuses an answer, in the same words there and on the student's computer."""

from __future__ import annotations

import socket
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

PROCESS = "The grader lets no answer start a new process, as multiprocessing and subprocess do. Threads work."
NETWORK = "The grader lets no answer use the network."
FILE = "The grader lets an answer open only the files that were given or that it wrote itself, and not {}"
BY_MODULE = {"subprocess": PROCESS, "multiprocessing": PROCESS, "socket": NETWORK}
MAX_CAUSES = 5


def named(error: BaseException) -> str:
    """The sentence for the refusal behind an exception, or nothing. A library may have wrapped it in its own."""
    cause: BaseException | None = error
    for _ in range(MAX_CAUSES):
        if cause is None:
            break
        if isinstance(cause, PermissionError | FileNotFoundError | socket.gaierror):
            return _sentence(cause)
        cause = cause.__cause__ or cause.__context__
        if not isinstance(error, OSError):
            break  # The answer has dealt with the refusal, and then failed in another way.
    return ""


def _sentence(error: OSError) -> str:
    if error.strerror in (PROCESS, NETWORK):
        return str(error.strerror)
    for frame, _ in traceback.walk_tb(error.__traceback__):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in BY_MODULE:
            return BY_MODULE[package]
    if error.filename:
        return FILE.format(error.filename)
    return ""


@contextmanager
def loaders_in_this_process(torch: Any) -> Iterator[None]:
    """Torch's DataLoader makes its batches without worker processes, whatever `num_workers` says."""
    loader_class = torch.utils.data.DataLoader
    iterate = loader_class.__iter__

    def without_workers(loader: Any) -> Any:
        workers = loader.num_workers
        timeout = loader.timeout
        loader.num_workers = 0
        loader.timeout = 0
        try:
            return iterate(loader)
        finally:
            loader.num_workers = workers
            loader.timeout = timeout

    loader_class.__iter__ = without_workers
    try:
        yield
    finally:
        loader_class.__iter__ = iterate
