"""Turns a notebook, or the script that Colab makes of one, into Python source. No kernel is ever started."""

from __future__ import annotations

import ast
import functools
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from hwkit.core.loading import magics
from hwkit.core.loading.cells import NO_CELLS, Cells
from hwkit.core.loading.source import Unreadable

MAX_MAGICS = 200  # In one cell. Any more count as syntax errors.
PRELUDE = "def display(*things, **options): pass"  # Jupyter gives every notebook this name.
CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(\w+)(.*)")
RUN_THEIR_BODY = {"time", "capture", "prun"}
LINE_MAGIC = re.compile(
    r"(?P<indent>\s*)(?:"
    r"(?:[\w, ]+=\s*)?%time +(?P<timed>.*)"  # x = %time f()
    r"|(?:[\w, ]+=\s*)?[%!?].*"  # %matplotlib inline, files = !ls, ?f
    r"|[\w.]+\?+\s*)"  # f?
)
COLAB_CELL = re.compile(r"^(# Commented out IPython magic.*\n)((?:# +#.*\n|# *\n)*# %%.*(?:\n#.*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Document:
    """The code in one file. `helpers` are the modules that its cells write."""

    text: str
    cells: Cells = NO_CELLS
    helpers: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # On magics that the grader cannot run as Jupyter does.


def looks_like_one(data: bytes) -> bool:
    """Whether it is a notebook by its content, since students rename one to .py."""
    return bool(re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"(cells|metadata|nbformat\w*|worksheets)"\s*:', data[:200]))


def read(data: bytes, filename: str, is_answer_file: Callable[[str], bool]) -> Document:
    """The code cells from top to bottom, whatever order they were run in."""
    cells = [(cell["cell_type"], cell["source"]) for cell in cells_of(data, filename)]
    helpers = dict[str, bytes]()
    code = "\n".join(text for kind, text in cells if kind == "code")
    notes = list[str]()

    @functools.cache
    def translated(magic: str) -> str:
        if translated.cache_info().currsize > MAX_MAGICS:
            return "pass"
        python = magics.as_python(magic, code, is_answer_file)
        if note := magics.note(magic, python):
            notes.append(note)
        return python or "pass"

    chunks = [PRELUDE]
    starts = []
    numbers = []
    line = 2  # The prelude is line 1.
    for number, (kind, text) in enumerate(cells, 1):
        if kind == "code":
            python = _without_cell_magic(text, helpers, is_answer_file)
            chunks.append(_without_line_magics(python, translated))
            starts.append(line)
            numbers.append(number)
            line += text.count("\n") + 1
    return Document(
        text="\n".join(chunks) + "\n",
        cells=Cells(tuple(starts), tuple(numbers)),
        helpers=helpers,
        notes=notes,
    )


def read_script(text: str, is_answer_file: Callable[[str], bool]) -> Document:
    """Colab's "Download .py" turns a whole cell into comments if it starts with a magic, such as %%writefile."""
    helpers = dict[str, bytes]()

    def restored(match: re.Match[str]) -> str:
        cell = re.sub(r"^# ?", "", match[2], flags=re.MULTILINE)
        return match[1] + _without_cell_magic(cell, helpers, is_answer_file)

    return Document(COLAB_CELL.sub(restored, text), helpers=helpers)


def cells_of(data: bytes, filename: str) -> list[dict[str, Any]]:
    """The cells, each with at least its `cell_type` and its `source`. Raises Unreadable."""
    try:
        import nbformat  # Slow to import, and most work is no notebook.
    except ModuleNotFoundError:
        raise Unreadable(f"Reading {filename} needs one more package: python -m pip install nbformat") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            # Not nbformat.reads, which validates: an output that breaks the schema is no reason to refuse the code.
            notebook = nbformat.convert(nbformat.reader.reads(data.decode("utf-8-sig")), 4)
        return [
            {**cell, "cell_type": cell["cell_type"], "source": _clean(cell.get("source", ""))}
            for cell in notebook["cells"]
        ]
    except (OSError, MemoryError):
        raise  # The machine's fault, and not the notebook's.
    except Exception:  # nbformat raises whatever a malformed file trips over.
        raise Unreadable(f"{filename} is not a notebook that Jupyter could open. Save or download it again.") from None


def _clean(text: str) -> str:
    """Line ends as Python reads them, and only characters that a source file can hold."""
    return re.sub(r"\r\n?", "\n", text).replace("\0", "?").encode(errors="replace").decode()


def _without_cell_magic(text: str, helpers: dict[str, bytes], is_answer_file: Callable[[str], bool]) -> str:
    """The Python that a cell runs, on the same lines. A module that the cell writes is entered in `helpers`."""
    match = CELL_MAGIC.match(text)
    if not match:
        return text
    magic = match[1]
    options = match[2].split()
    body = text[match.end() :]
    target = ""
    if options and magic in ("writefile", "file"):
        target = PurePosixPath(options[-1].strip("'\"")).name
    if magic in RUN_THEIR_BODY or is_answer_file(target):
        return "\n" * match[0].count("\n") + body
    if re.fullmatch(r"\w+\.py", target):
        appends = "-a" in options or "--append" in options
        before = helpers.get(target, b"") if appends else b""
        helpers[target] = before + body[1:].encode() + b"\n"
    return "\n" * text.count("\n")


def _without_line_magics(text: str, translated: Callable[[str], str]) -> str:
    """A cell with Python for its magics. A line is one only where Python stumbles, so a continued `% 2` stays."""
    lines = _unindented(text.split("\n"))
    suspects = [line for line in lines if LINE_MAGIC.fullmatch(line[:200])]
    for _ in suspects[:MAX_MAGICS]:
        index = _first_error(lines)
        if index is None:
            break
        match = LINE_MAGIC.fullmatch(lines[index][:200])
        if not match:
            break
        if match["timed"]:
            lines[index] = re.sub("%time +", "", lines[index], count=1)
            continue
        while lines[index].endswith("\\") and index + 1 < len(lines):
            lines[index] = ""
            index += 1
        lines[index] = match["indent"] + translated(match[0].strip())
    return "\n".join(lines)


def _unindented(lines: list[str]) -> list[str]:
    """Jupyter forgives a cell that is indented as a whole."""
    for first in lines:
        if first.strip():
            indent = first.removesuffix(first.lstrip())
            return [line.removeprefix(indent) for line in lines]
    return lines


def _first_error(lines: list[str]) -> int | None:
    """The index of the line with the first syntax error, if Python names one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines))
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines)) - 1
    except (RecursionError, MemoryError):
        pass  # Too deeply nested. The loader reports that.
    return None
