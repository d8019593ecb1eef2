"""One file among a student's, wherever it lies, and the files that are ignored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

CLUTTER = {"__MACOSX", "__pycache__", "site-packages", "node_modules", "venv", "hwkit"}


class Refused(Exception):
    """There is nothing to grade. The message says what was found."""


@dataclass(frozen=True)
class Entry:
    """A file in a folder or an archive."""

    path: PurePosixPath
    size: int
    read: Callable[[], bytes]  # Raises Refused if its archive is damaged, and OSError if the machine fails.
    depth: int = 0  # How many archives it lies in.


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in CLUTTER
