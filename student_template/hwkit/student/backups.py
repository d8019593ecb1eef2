"""Keeps the last few versions of a student's work, which a slip or unpacking the zip again could destroy."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from hwkit.core.loading import written
from hwkit.core.model.manifest import Manifest

FOLDER = ".backups"  # The grader passes over a folder whose name starts with a dot.
VERSIONS = 10  # Of each file.


def keep(folder: Path, manifest: Manifest, work: Path | None = None) -> None:
    """Copy each file that a student writes in, if it has changed. `work` is the one under test, wherever it lies."""
    paths = [folder / manifest.filename, folder / written.FILE, *folder.glob("*.ipynb")]
    if work:  # Copies go by name, so it takes the place of a namesake.
        paths = [work, *(path for path in paths if path.name != work.name)]
    for path in paths:
        with suppress(OSError):  # A missing file, or a full disk, must not stop the tests.
            _keep(path, folder / FOLDER)


def _keep(path: Path, backups: Path) -> None:
    content = path.read_bytes()
    copies = sorted(copy for copy in backups.glob("*.bak") if copy.name.rsplit(".", 3)[0] == path.name)
    if copies and copies[-1].read_bytes() == content:
        return
    number = _number(copies[-1]) + 1 if copies else 1
    backups.mkdir(exist_ok=True)
    partial = backups / "partial"
    partial.write_bytes(content)
    partial.replace(backups / f"{path.name}.{number:06}.{time.strftime('%Y-%m-%d-%H%M')}.bak")
    for old in copies[: 1 - VERSIONS]:
        old.unlink()


def _number(copy: Path) -> int:
    digits = copy.name.split(".")[-3]
    return int(digits) if digits.isdecimal() else 0
