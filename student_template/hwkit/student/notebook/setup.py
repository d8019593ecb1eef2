"""`hwkit.start`, which a notebook's first cell calls. It imports nothing that it may have to install."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from hwkit.core.model.manifest import Manifest, distribution_of
from hwkit.core.running import bans
from hwkit.student import packages
from hwkit.student.updates import news

FIRST_FOLDER = Path.cwd()  # The kernel's, in which the notebook lies.
COLAB_SECONDS = 10  # How long Colab may take to hand over the notebook. In VS Code it may never do so.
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
    with suppress(OSError):  # A folder that cannot be written to is no reason to stop.
        news.remember_first(folder)
    news.tell(folder, _notebook_text(folder, manifest))


def provide(requirements: Path) -> bool:
    """Install what is lacking, and return whether that worked. Nothing that the kernel has imported is replaced."""
    in_use = packages.in_use()
    wanted = []
    for line in packages.unmet(requirements):
        name = distribution_of(line)
        if name in in_use:
            print(
                f"This assignment asks for {line}, and goes on with {name} {in_use[name]}, which is in use. "
                f'If that fails, run `%pip install "{line}"` in a cell, and restart the kernel.'
            )
        else:
            wanted.append(line)
    if not wanted:
        return True
    print(f"Installing {', '.join(wanted)} ...", flush=True)
    return packages.install_beside(in_use, wanted)


def started() -> Path:
    """The folder of the assignment that `start` was given."""
    if not _started:
        raise RuntimeError("Run the notebook's first cell: it sets up the assignment.")
    return _started[0]


def _notebook_text(folder: Path, manifest: Manifest) -> str | None:
    """The student's notebook, if it can be had."""
    if "google.colab" in sys.modules:
        with suppress(Exception):  # Colab does not document this call.
            from google.colab import _message

            return json.dumps(_message.blocking_request("get_ipynb", timeout_sec=COLAB_SECONDS)["ipynb"])
    name = f"{manifest.module}.ipynb"
    running = Path(os.getenv("JPY_SESSION_NAME") or name).name
    for path in (FIRST_FOLDER / running, FIRST_FOLDER / name, folder / name):
        if path.is_file():
            return path.read_text(encoding="utf-8", errors="replace")
    return None
