"""Keeps the last few versions of a student's work, which unpacking the zip again would replace with the stubs."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from hwkit.core.loading import written
from hwkit.core.model.manifest import Manifest

FOLDER = ".backups"  # The grader passes over a folder whose name starts with a dot.
VERSIONS = 10  # Of each file.


def keep(folder: Path, manifest: Manifest) -> None:
    """Copy each file of the zip that a student writes in, if it has changed since its last copy."""
    for name in (manifest.filename, f"{manifest.module}.ipynb", written.FILE):
        with suppress(OSError):  # A missing file, or a full disk, must not stop the tests.
            _keep(folder / name, folder / FOLDER)


def _keep(path: Path, backups: Path) -> None:
    content = path.read_bytes()
    copies = sorted(backups.glob(f"{path.name}.*.bak"))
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
