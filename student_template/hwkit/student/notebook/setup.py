"""`hwkit.start`, which a notebook's first cell calls. It imports nothing that it may have to install."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from hwkit.core.model.manifest import Manifest
from hwkit.core.running import bans
from hwkit.student import packages

FIRST_FOLDER = Path.cwd()  # The kernel's, in which the notebook lies.
_started: list[Path] = []


def start(name: str) -> None:
    """Make the assignment in the folder `name` the one that `check` tests, and install what it lacks."""
    folder = Path(__file__).resolve().parents[3] / name
    manifest = Manifest.read(folder)
    if not provide(folder / "requirements.txt"):
        print(packages.NO_TORCH if manifest.framework == "torch" else "pip could not install everything.")
        return
    bans.prepare(manifest.bans)  # Before a cell can import a banned function under another name.
    if manifest.files:  # So that a cell finds the given modules and data as the answer file does.
        sys.path.append(str(folder))
        vars(sys.modules["__main__"])["__file__"] = str(folder / manifest.filename)
    if manifest.has_data:
        os.chdir(folder)
    _started[:] = [folder]
    print(f"Ready: {manifest.name}, version {manifest.version}.")


def provide(requirements: Path) -> bool:
    """Install only what is missing: replacing a package that is already imported would need a restart."""
    unmet = list(packages.unmet(requirements))
    if not unmet:
        return True
    print(f"Installing {', '.join(unmet)} ...", flush=True)
    return packages.install(*unmet, quiet=True)


def started() -> Path:
    """The folder of the assignment that `start` was given."""
    if not _started:
        raise RuntimeError("Run the notebook's first cell: it sets up the assignment.")
    return _started[0]
