"""The work as a running kernel holds it, and the file in which the notebook is saved."""

from __future__ import annotations

import functools
import inspect
import json
import linecache
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any

from hwkit.core.loading import source
from hwkit.core.loading.loader import Loaded
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.manifest import Manifest
from hwkit.core.running import bans
from hwkit.core.running.homework import Homework
from hwkit.student.notebook.setup import FIRST_FOLDER
from hwkit.student.workspace import Workspace

CELL_FILE = re.compile(r"ipykernel_\d+|ipython-input-")
NAME = "The notebook"


class Cells(Homework):
    """The kernel's names. The cells that define its functions count as one file."""

    def __init__(self, manifest: Manifest, path: Path) -> None:
        super().__init__(manifest, path)
        vars(self.module).update({name: value for name, value in namespace().items() if not name.startswith("__")})
        self.namespace = namespace()
        classes = [x for x in namespace().values() if isinstance(x, type) and x.__module__ == "__main__"]
        methods = [method for found in classes for method in vars(found).values()]
        functions = [inspect.unwrap(x) for x in (*namespace().values(), *methods) if type(x) is FunctionType]
        order = list(linecache.cache)  # That in which they were run.
        files = set(filter(CELL_FILE.search, (f.__code__.co_filename for f in functions if type(f) is FunctionType)))
        self.starts, self.text = dict[str, int](), ""
        for file in sorted(files.intersection(order), key=order.index):
            self.starts[file] = self.text.count("\n") + 1
            self.text += "".join(linecache.getlines(file)).rstrip("\n") + "\n"
        if manifest.framework == "torch":
            import torch

            self.wants_float64 = torch.get_default_dtype() == torch.float64

    def is_own(self, filename: str) -> bool:
        return bool(CELL_FILE.search(filename)) or super().is_own(filename)

    def portable(self) -> Callable[[], Homework]:
        own = {name: x for name, x in namespace().items() if getattr(x, "__module__", "") == "__main__" and callable(x)}
        return functools.partial(_rebuilt, self.manifest, self.path, own)

    def place(self, filename: str, line: int) -> tuple[str, int]:
        if filename in self.starts:
            return self.manifest.filename, self.starts[filename] + line - 1
        return super().place(filename, line)


def _rebuilt(manifest: Manifest, path: Path, own: dict[str, Any]) -> Homework:
    """Functions that are pickled together share their globals, of which they bring those that they use."""
    homework = Homework(manifest, path)
    homework.namespace = next((x.__globals__ for x in own.values() if type(x) is FunctionType), homework.namespace)
    homework.namespace.update(own)
    return homework


def namespace() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def workspace(folder: Path) -> Workspace:
    manifest = Manifest.read(folder)
    path = folder / manifest.filename
    homework = Cells(manifest, path)
    work = Submission(NAME, homework.text, {}, source.Cells(tuple(homework.starts.values())))
    statements = [s for s in source.split(work.text, str(path), work.cells) if s.is_definition or s.package]
    latest = list({statement.binds: statement for statement in statements}.values())
    return Workspace(folder, path, homework, Loaded(work, path.name, {path.name: work.text}, latest))


@contextmanager
def as_on_the_grader(manifest: Manifest) -> Iterator[None]:
    """What a cell has imported from a banned package is a stand-in for the while."""
    names = namespace()
    stand_ins = bans.stand_ins(names, manifest.bans)
    before = {name: names[name] for name in stand_ins}
    names.update(stand_ins)
    try:
        yield
    finally:
        names.update(before)


def saved(folder: Path, scratch: Path) -> Path | None:
    """The notebook's file, as Colab, VS Code or Jupyter tells it; or else the one of the assignment's name."""
    name = f"{Manifest.read(folder).module}.ipynb"
    if "google.colab" in sys.modules:
        from google.colab import _message

        reply = _message.blocking_request("get_ipynb", timeout_sec=60)
        if reply:
            (scratch / name).write_text(json.dumps(reply["ipynb"]), encoding="utf-8")
        return scratch / name if reply else None
    told = [namespace().get(key) for key in ("__vsc_ipynb_file__", "__session__")] + [os.getenv("JPY_SESSION_NAME")]
    paths = [path for text in told if text for path in (Path(text), FIRST_FOLDER / Path(text).name)]
    return next((path.resolve() for path in [*paths, FIRST_FOLDER / name] if path.is_file()), None)
