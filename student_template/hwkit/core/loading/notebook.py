"""Turns a notebook, or the script that Colab makes of one, into Python source. No kernel is ever started."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from hwkit.core.loading import written
from hwkit.core.loading.source import NO_CELLS, Cells, Unreadable

MAX_MAGICS = 200  # In one cell. Any more count as syntax errors.
PRELUDE = "def display(*things, **options): pass"  # Jupyter gives every notebook this name.
CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(\w+)(.*)")
RUN_THEIR_BODY = {"time", "capture", "prun"}
LINE_MAGIC = re.compile(r"(\s*)(?:([\w, ]+=\s*)?%time +(.*)|(?:[\w, ]+=\s*)?[%!?].*|[\w.]+\?+\s*)")
COLAB_CELL = re.compile(r"^(# Commented out IPython magic.*\n)((?:# +#.*\n|# *\n)*# %%.*(?:\n#.*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Document:
    """The code in one file. `helpers` are the modules that its cells write, and `written` its written answers."""

    text: str
    cells: Cells = NO_CELLS
    helpers: dict[str, bytes] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)


def looks_like_one(data: bytes) -> bool:
    """By its content, since students rename a notebook to .py."""
    return bool(re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"(cells|metadata|nbformat\w*|worksheets)"\s*:', data[:200]))


def read(data: bytes, filename: str, is_answer_file: Callable[[str], bool]) -> Document:
    """The code cells from top to bottom, whatever order they were run in."""
    chunks, starts, numbers, line = [PRELUDE], [], [], 2
    helpers, cells = dict[str, bytes](), _cells(data, filename)
    for number, (kind, text) in enumerate(cells, 1):
        if kind == "code":
            chunks.append(_without_line_magics(_without_cell_magic(text, helpers, is_answer_file)))
            starts.append(line)
            numbers.append(number)
            line += text.count("\n") + 1
    return Document("\n".join(chunks) + "\n", Cells(tuple(starts), tuple(numbers)), helpers, written.in_cells(cells))


def read_script(text: str, is_answer_file: Callable[[str], bool]) -> Document:
    """Colab's "Download .py" turns a whole cell into comments if it starts with a magic, such as %%writefile."""
    helpers = dict[str, bytes]()

    def restored(match: re.Match[str]) -> str:
        cell = re.sub(r"^# ?", "", match[2], flags=re.MULTILINE)
        return match[1] + _without_cell_magic(cell, helpers, is_answer_file)

    return Document(COLAB_CELL.sub(restored, text), helpers=helpers)


def _cells(data: bytes, filename: str) -> list[tuple[str, str]]:
    try:
        import nbformat  # Slow to import, and most work is no notebook.
    except ModuleNotFoundError:
        raise Unreadable(f"Reading {filename} needs one more package: python -m pip install nbformat") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            # Not nbformat.reads, which validates: an output that breaks the schema is no reason to refuse the code.
            notebook = nbformat.convert(nbformat.reader.reads(data.decode("utf-8-sig")), 4)
        return [(cell["cell_type"], _clean(cell.get("source", ""))) for cell in notebook["cells"]]
    except Exception:  # nbformat raises whatever a malformed file trips over.
        raise Unreadable(f"{filename} is not a notebook that Jupyter could open. Save or download it again.") from None


def _clean(text: str) -> str:
    """Line ends as Python reads them, and only characters that a source file can hold."""
    return re.sub(r"\r\n?", "\n", text).replace("\0", "?").encode(errors="replace").decode()


def _without_cell_magic(text: str, helpers: dict[str, bytes], is_answer_file: Callable[[str], bool]) -> str:
    """The Python that a cell runs, on the same lines."""
    match = CELL_MAGIC.match(text)
    if not match:
        return text
    name, options, body = match[1], match[2].split(), text[match.end() :]
    target = PurePosixPath(options[-1].strip("'\"")).name if options and name in ("writefile", "file") else ""
    if name in RUN_THEIR_BODY or is_answer_file(target):
        return "\n" * match[0].count("\n") + body
    if re.fullmatch(r"\w+\.py", target):
        helpers[target] = (
            (helpers.get(target, b"") if {"-a", "--append"} & set(options) else b"") + body[1:].encode() + b"\n"
        )
    return "\n" * text.count("\n")


def _without_line_magics(text: str) -> str:
    """A line counts as a magic only where Python stumbles over it, so `% 2` on a continued line stays."""
    lines = text.split("\n")
    first = next((line for line in lines if line.strip()), "")
    if indent := first[: len(first) - len(first.lstrip())]:  # Jupyter forgives a cell that is indented as a whole.
        lines = [line.removeprefix(indent) for line in lines]
    for _ in range(min(MAX_MAGICS, sum(bool(LINE_MAGIC.fullmatch(line[:200])) for line in lines))):
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse("\n".join(lines))
            break
        except (RecursionError, MemoryError):
            break
        except SyntaxError as error:
            index = min(error.lineno or 1, len(lines)) - 1
            if not (match := LINE_MAGIC.fullmatch(lines[index][:200])):
                break
            if match[3]:
                lines[index] = re.sub("%time +", "", lines[index], count=1)
                continue
            while lines[index].endswith("\\") and index + 1 < len(lines):
                lines[index], index = "", index + 1
            lines[index] = f"{match[1]}pass"
    return "\n".join(lines)
