"""Finds the file in which the running notebook is saved, also after it was renamed or saved under another name."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from pathlib import Path

from hwkit.core.loading import notebook
from hwkit.core.loading.source import Unreadable
from hwkit.core.loading.submissions import UNTOUCHED
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import KitError
from hwkit.student.notebook.kernel import holds, memory_of, namespace
from hwkit.student.notebook.setup import FIRST_FOLDER

COLAB_SECONDS = 20
NAME_IT = 'Save this notebook, and run this cell again. Or name its file: hwkit.submit("{}")'


def find(folder: Path, scratch: Path) -> Path:
    """The notebook's file. On Colab it is a copy in `scratch`. Raises KitError, which asks for the name."""
    if "google.colab" in sys.modules:
        return _from_colab(scratch / f"{Manifest.read(folder).module}.ipynb")
    return _file(folder)


def on_disk(folder: Path) -> Path | None:
    """The notebook's file, if it has one that can be told without asking."""
    if "google.colab" in sys.modules:
        return None
    try:
        return _file(folder)
    except (KitError, OSError):
        return None


def edited(folder: Path) -> list[str]:
    """The questions whose cells were changed and saved after they last ran."""
    path = on_disk(folder)
    if path is None:
        return []
    cells = _code_cells(path)
    saved_at = path.stat().st_mtime
    names = []
    for name, (text, ran_at) in memory_of(folder).last_run.items():
        if saved_at > ran_at and text not in cells and any(holds(cell, name) for cell in cells):
            names.append(name)
    return names


def _file(folder: Path) -> Path:
    in_vs_code = namespace().get("__vsc_ipynb_file__")
    if in_vs_code and Path(in_vs_code).is_file():
        return Path(in_vs_code).resolve()
    return _from_jupyter(folder)


def named(name: str) -> Path:
    """The file that the student names, from the working folder or the notebook's. Raises KitError."""
    for path in (Path(name), FIRST_FOLDER / name, FIRST_FOLDER / f"{name}.ipynb"):
        if path.is_file():
            return path.resolve()
    raise KitError(f"There is no file {name} in {FIRST_FOLDER}. {NAME_IT.format('path/to/the.ipynb')}")


def _from_colab(path: Path) -> Path:
    from google.colab import _message

    reply = _message.blocking_request("get_ipynb", timeout_sec=COLAB_SECONDS)
    if not reply:
        raise KitError(
            "Colab did not hand over this notebook, as happens in VS Code. Save it, upload the file to Colab as you "
            'did the zip, and name it: hwkit.submit("its-name.ipynb")'
        )
    path.write_text(json.dumps(reply["ipynb"]), encoding="utf-8")
    return path


def _from_jupyter(folder: Path) -> Path:
    """Jupyter tells only the name that the notebook had as the kernel started, so the files are asked too.

    This notebook is the one that holds the cells which ran last, and that was saved last.
    """
    told = _told()
    places = {FIRST_FOLDER.resolve(), folder}
    matches = {}
    for path in sorted({*told, *[path for place in places for path in place.glob("*.ipynb")]}):
        cells = _code_cells(path)
        is_of_the_assignment = any(folder.name in cell for cell in cells) and not _is_untouched(path, folder)
        if path in told or is_of_the_assignment:
            matches[path] = _match(cells)
    if not matches:
        raise KitError(f"The saved notebook was not found. {NAME_IT.format('path/to/the.ipynb')}")
    newest = max(matches, key=lambda path: path.stat().st_mtime_ns)
    if matches[newest] == max(matches.values()):
        return newest
    names = ", ".join(path.name for path in matches)
    likeliest = os.path.relpath(max(matches, key=lambda path: matches[path]))
    raise KitError(f"Which of these files is this notebook? {names}\n{NAME_IT.format(Path(likeliest).as_posix())}")


def _told() -> list[Path]:
    for text in (namespace().get("__session__"), os.getenv("JPY_SESSION_NAME")):
        if text:
            for path in (Path(text), FIRST_FOLDER / Path(text).name):
                if path.is_file():
                    return [path.resolve()]
    return []


def _code_cells(path: Path) -> set[str]:
    try:
        cells = notebook.cells_of(path.read_bytes(), path.name)
    except (Unreadable, OSError):
        return set()
    return {cell["source"].strip() for cell in cells if cell["cell_type"] == "code"}


def _is_untouched(path: Path, folder: Path) -> bool:
    return (folder / UNTOUCHED.format(hashlib.sha256(path.read_bytes()).hexdigest())).exists()


def _match(cells: set[str]) -> list[bool]:
    """Whether the file holds each cell that has run, the latest first. The kit's own cells tell nothing."""
    history = [cell.strip() for cell in reversed(namespace().get("In", []))]
    return [cell in cells for cell in history if not cell.startswith("hwkit.")]
