"""The work as a running kernel holds it."""

from __future__ import annotations

import ast
import functools
import inspect
import linecache
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any

from hwkit.core.loading import source
from hwkit.core.loading.cells import Cells, in_the_cell_of
from hwkit.core.loading.loader import Loaded
from hwkit.core.loading.names import Definition
from hwkit.core.loading.statements import CONTINUED
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.manifest import Manifest
from hwkit.core.running import bans
from hwkit.core.running.homework import Homework
from hwkit.student import backups
from hwkit.student.notebook import saved
from hwkit.student.notebook.kernel import memory_of, namespace
from hwkit.student.notebook.setup import started
from hwkit.student.workspace import Workspace

CELL_FILE = re.compile(r"ipykernel_\d+|ipython-input-")
NAME = "The notebook"


class KernelHomework(Homework):
    """The kernel's names. The cells that define its functions count as one file, whose source is `text`."""

    def __init__(self, manifest: Manifest, path: Path) -> None:
        super().__init__(manifest, path)
        self.namespace = namespace()
        for name, value in self.namespace.items():
            if not name.startswith("__"):
                setattr(self.module, name, value)
        self.text = ""
        self.starts: dict[str, int] = {}  # Each cell's first line in `text`, by the kernel's name for the cell.
        for cell in _defining_cells():
            self.starts[cell] = self.text.count("\n") + 1
            self.text += "".join(linecache.getlines(cell)).rstrip("\n") + "\n"
        if manifest.framework == "torch":
            import torch

            self.wants_float64 = torch.get_default_dtype() == torch.float64

    def is_own(self, filename: str) -> bool:
        return bool(CELL_FILE.search(filename)) or super().is_own(filename)

    def portable(self) -> Callable[[], Homework]:
        own = {name: value for name, value in namespace().items() if _is_defined_in_a_cell(value)}
        return functools.partial(_rebuilt, self.manifest, self.path, own)

    def place(self, filename: str, line: int) -> tuple[str, int]:
        if filename in self.starts:
            return self.manifest.filename, self.starts[filename] + line - 1
        return super().place(filename, line)


def _defining_cells() -> list[str]:
    """The cells that define the kernel's functions and methods, in the order in which they were run."""
    values = list(namespace().values())
    for value in namespace().values():
        if isinstance(value, type) and _is_defined_in_a_cell(value):
            values += vars(value).values()
    functions = [inspect.unwrap(value) for value in values if type(value) is FunctionType]
    files = {function.__code__.co_filename for function in functions if type(function) is FunctionType}
    return [file for file in list(linecache.cache) if file in files and CELL_FILE.search(file)]


def _is_defined_in_a_cell(value: object) -> bool:
    return callable(value) and getattr(value, "__module__", "") == "__main__"


def _rebuilt(manifest: Manifest, path: Path, own: dict[str, Any]) -> Homework:
    """The work in another process. Functions that are pickled together share their globals, and bring them along."""
    homework = Homework(manifest, path)
    functions = [value for value in own.values() if type(value) is FunctionType]
    if functions:
        homework.namespace = functions[0].__globals__
    homework.namespace.update(own)
    return homework


def place_in_a_cell(filename: str, line: int) -> str:
    return in_the_cell_of(_held_by(filename), line) if CELL_FILE.search(filename) else ""


def _held_by(cell: str) -> str:
    """The name by which a student knows a cell: its first question, or else the first thing that it defines."""
    try:
        statements = ast.parse("".join(linecache.getlines(cell))).body
    except SyntaxError:
        return ""
    defined = []
    for node in statements:
        if isinstance(node, ast.ClassDef) and CONTINUED in map(ast.unparse, node.decorator_list):
            defined += [f"{node.name}.{part.name}" for part in node.body if isinstance(part, Definition)]
        elif isinstance(node, Definition):
            defined.append(node.name)
    manifest = memory_of(started()).manifest  # An interrupt asks this during a test, when files cannot be read.
    questions = [name for name in defined if name in manifest.names or name in manifest.holders]
    return [*questions, *defined, ""][0]


def workspace(folder: Path) -> Workspace:
    """A workspace for what the cells now define."""
    manifest = Manifest.read(folder)
    backups.keep(folder, manifest, saved.on_disk(folder))
    path = folder / manifest.filename
    homework = KernelHomework(manifest, path)
    cells = Cells(tuple(homework.starts.values()), holds=tuple(map(_held_by, homework.starts)))
    work = Submission(name=NAME, text=homework.text, helpers={}, cells=cells)
    latest = {}
    for statement in source.split(work.text, str(path), cells):
        if statement.is_definition or statement.package:
            latest[statement.binds] = statement
    loaded = Loaded(work=work, filename=path.name, sources={path.name: work.text}, statements=list(latest.values()))
    return Workspace(folder, path, homework, loaded)


@contextmanager
def as_on_the_grader(manifest: Manifest) -> Iterator[None]:
    """Within this block, what a cell has imported from a banned package is replaced by a stand-in."""
    with bans.replaced(namespace(), [ban for ban in manifest.bans if not ban.questions]):
        yield
