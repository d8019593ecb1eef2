"""Watches the cells as they run, so that the kernel's answers are those that the grader would find."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hwkit.core.loading import continued, parts, scratch
from hwkit.core.model.manifest import Manifest
from hwkit.student.notebook import setup


class Memory:
    """What earlier cells defined, and a later one may have replaced."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.answers: dict[str, Any] = {}  # The student's last own value of each name.
        self.taken_by: dict[str, str] = {}  # The line of scratch work that has an answer's name now.
        self.replaced: set[str] = set()  # Classes that lost their `__init__` to a part without its mark.
        self.unreadable: set[str] = set()  # Questions whose cell had a syntax error when it last ran.
        self.last_run: dict[str, tuple[str, float]] = {}  # The text of each question's cell as it last ran, and when.

    def after_cell(self, result: Any) -> None:
        self._note_run(result)
        names = namespace()
        for name in [*self.manifest.holders, *self.manifest.given]:
            if name not in names:
                self.answers.pop(name, None)
                self.taken_by.pop(name, None)
            elif self._is_taken(name):
                self.taken_by.setdefault(name, _line_with(name, result))
            else:
                self._keep_methods(name)
                self.answers[name] = names[name]
                self.taken_by.pop(name, None)

    def warnings(self) -> Iterator[str]:
        """Why the kernel's answers may not be those that the student sees in the cells."""
        for name in sorted(self.replaced):
            yield parts.unmarked_part(name, "in the cell that defined it last")
        for name in sorted(self.unreadable):
            yield f"The cell that holds {name} has a syntax error, so it did not run. Mend it, and run it again."

    def _note_run(self, result: Any) -> None:
        for name in self.manifest.names:
            if holds(_text_of(result), name):
                self.last_run[name] = _text_of(result).strip(), time.time()
                if result.error_before_exec:
                    self.unreadable.add(name)
                else:
                    self.unreadable.discard(name)

    def _is_taken(self, name: str) -> bool:
        answer = self.answers.get(name)
        if not callable(answer) or continued.is_stub(answer):
            return False
        return scratch.is_scratch(namespace()[name], answer)

    def _keep_methods(self, name: str) -> None:
        """A class whose cell has run again gets back the methods that other cells had added."""
        old = self.answers.get(name)
        new = namespace()[name]
        if old is new or not isinstance(old, type) or not isinstance(new, type):
            return
        if "__init__" in vars(new):
            self.replaced.discard(name)
        elif "__init__" in vars(old) and parts.has_parts(name, self.manifest):
            self.replaced.add(name)
        for key, member in continued.added_to(old).items():
            if key not in vars(new) or continued.is_stub(vars(new)[key]):
                continued.put(new, key, member)


_memory: dict[Path, Memory] = {}  # Of the assignment that was started last.


def start(*arguments: Any, **options: Any) -> None:
    """Set up the assignment in the folder of this name, as a notebook's first cell does."""
    setup.start(*arguments, **options)
    try:
        folder = setup.started()
    except RuntimeError:
        return  # `setup.start` has said why.
    ipython = shell()
    if ipython is None or folder in _memory:
        return
    for memory in _memory.values():
        ipython.events.unregister("post_run_cell", memory.after_cell)
    _memory.clear()
    _memory[folder] = Memory(Manifest.read(folder))
    ipython.events.register("post_run_cell", _memory[folder].after_cell)


def shell() -> Any:
    """IPython's shell, or None outside one."""
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def namespace() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


@contextmanager
def with_own_answers() -> Iterator[list[str]]:
    """Within this block, each answer has its name back from scratch work. Gives the notes to show."""
    names = namespace()
    scratch_values = {}
    notes = []
    for memory in _memory.values():
        memory.after_cell(None)  # The cell that is running may have defined something too.
        for name, line in memory.taken_by.items():
            scratch_values[name] = names[name]
            names[name] = memory.answers[name]
            notes.append(scratch.note("a cell", line, name))
        notes += memory.warnings()
    try:
        yield notes
    finally:
        names.update(scratch_values)


def holds(cell: str, question: str) -> bool:
    """Whether the text of a cell, which need not compile, defines this question."""
    return all(re.search(rf"^ *(def|class) {word}\b", cell, re.MULTILINE) for word in question.split("."))


def memory_of(folder: Path) -> Memory:
    """What is known of the cells that have run. Outside IPython, that is nothing."""
    return _memory.get(folder) or Memory(Manifest.read(folder))


def not_run(manifest: Manifest) -> list[str]:
    """The questions whose cells have not run since the kernel started."""
    missing = []
    for question in manifest.questions:
        answer = question.target.find(namespace())
        is_inherited = getattr(answer, "__module__", "") == "torch.nn.modules.module"  # torch's own `forward`.
        if answer is None or is_inherited:
            missing.append(question.name)
    return missing


def bare_methods(manifest: Manifest) -> Iterator[str]:
    """A note for each function that has the name of a method without an answer."""
    holders: dict[str, list[str]] = {}
    for question in manifest.questions:
        target = question.target
        is_open = question.name in not_run(manifest) or continued.is_stub(target.find(namespace()))
        code = getattr(namespace().get(target.method), "__code__", None)
        if is_open and code and code.co_varnames[:1] == ("self",):
            holders.setdefault(target.method, []).append(target.holder)
    for method, classes in holders.items():
        yield parts.bare_method(method, classes, "the top of a cell", in_notebook=True)


def _line_with(name: str, result: Any) -> str:
    """The line of the cell that has just run which is likeliest to have set a name."""
    lines = [line.strip() for line in _text_of(result).split("\n")]
    setting = [line for line in lines if name in line.partition("=")[0]]
    importing = [line for line in lines if "import " in line or line.startswith("%")]
    return [*setting, *importing, f"{name} = ..."][0]


def _text_of(result: Any) -> str:
    """The code of the cell that has just run."""
    info = getattr(result, "info", None)
    return getattr(info, "raw_cell", "")
