"""Splits a homework file into top-level statements without running it, so that one can fail alone."""

from __future__ import annotations

import ast
import bisect
import importlib.util
import re
import traceback
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePath

from hwkit.core.loading.statements import Function, Statement, compiled

MAX_JOINED = 200  # How many unindented lines one string or bracket may span in a file with a syntax error.
MAX_EFFORT = 3_000_000  # Characters parsed in search of such ends: for definitions, and again for all else.
MAX_BROKEN = 50  # Past this, a broken statement is listed only if it defines something.
STARTS_BLOCK = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
DEFINES = re.compile(r"(?:[ \t]*(?:[@#].*)?\n)*[ \t]*(?:async +)?(?:def|class) +(\w+) *(?=[(:\[]|$)", re.MULTILINE)
DEFINITION = re.compile(r"^[ \t]*(?:def|class)\s+(\w+)", re.MULTILINE)
METHOD = re.compile(r"([ \t]+)(?:async +)?def +(\w+)")
RETURNS = re.compile(r"^\s*return\b", re.MULTILINE)
UNFINISHED = re.compile("never closed|unterminated triple|unexpected EOF")
LAZY_FILE = re.compile(r"^from __future__ import .*\bannotations\b", re.MULTILINE)


class Unreadable(Exception):
    """The bytes are not something that Python or Jupyter would run."""


@dataclass(frozen=True)
class Cells:
    """Where a notebook's cells lie in the text made from it: the first line of each, and its number if known."""

    starts: tuple[int, ...] = ()
    numbers: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.starts)

    def where(self, line: int) -> str:
        index = bisect.bisect(self.starts, line) - 1
        if index < 0:
            return f"line {line}"
        inside = f"line {line - self.starts[index] + 1}"
        return f"cell {self.numbers[index]}, {inside}" if self.numbers else f"{inside} of its cell"


NO_CELLS = Cells()


def decode(data: bytes, filename: str) -> str:
    try:
        text = importlib.util.decode_source(data)
        if "\0" in text:
            raise ValueError("null byte")
    except (SyntaxError, ValueError, LookupError) as error:
        if re.match("unknown encoding|encoding problem|.* not a text encoding", str(error)):
            raise Unreadable(
                f"Python cannot read {filename}: it takes the word after `coding:`, in a comment on the first two "
                f"lines, for the file's encoding ({str(error)[:60]}). Reword that comment."
            ) from None
        raise Unreadable(
            f"Python cannot read {filename}: it is not UTF-8 text. In your editor choose Save As, "
            "pick the encoding UTF-8, and save it as a plain .py file."
        ) from None
    return text


def split(text: str, path: str, cells: Cells = NO_CELLS) -> list[Statement]:
    """Compile each top-level statement of `text` on its own, keeping the file's line numbers."""
    splitter = _Splitter(text, path, cells)
    statements, settled = list[Statement](), set[str]()
    edges = sorted({0, *(line - 1 for line in cells.starts), len(splitter.lines)})
    with warnings.catch_warnings(action="ignore"):
        for start, stop in pairwise(edges):
            try:
                found = splitter.parse(start, stop)
                settled.update(name for s in found if not s.is_stub for name in s.binds)
            except SyntaxError:
                # Jupyter runs no part of a damaged cell, so it replaces nothing that a whole cell has defined.
                found = splitter.recover(start, stop)
                found = [
                    replace(s, binds=s.binds - settled) for s in found if s.error or s.package or not s.binds & settled
                ]
            statements += found
    return statements


class _Splitter:
    """Lines are counted from 0 here, and `stop` is the first line that is left out."""

    def __init__(self, text: str, path: str, cells: Cells) -> None:
        self.lines, self.path, self.cells = text.split("\n"), path, cells
        self.lazy = bool(LAZY_FILE.search(text))
        self.effort = {False: 0, True: 0}
        self.broken = 0

    def parse(self, start: int, stop: int, indent: int = 0) -> list[Statement]:
        try:
            tree = ast.parse(
                "\n".join(line[indent:] if line[:indent].isspace() else line for line in self.lines[start:stop]) + "\n",
                self.path,
            )
        except SyntaxError as error:
            error.lineno = min(start + (error.lineno or 1), stop)
            error.msg = re.sub(r"(?<=line )\d+", lambda number: self._number(start + int(number[0])), error.msg)
            raise
        except (RecursionError, MemoryError, ValueError):
            raise SyntaxError("too deeply nested for Python", (self.path, start + 1, 1, None)) from None
        try:
            nodes = ast.increment_lineno(tree, start).body if start else tree.body
            return [statement for node in nodes for statement in compiled(node, self.lines, self.path, self.lazy)]
        except (RecursionError, MemoryError):
            raise SyntaxError("too deeply nested for Python", (self.path, start + 1, 1, None)) from None

    def recover(self, start: int, stop: int) -> list[Statement]:
        """All that can be saved of lines with a syntax error. A block runs from one unindented line to the next."""
        # Python refuses a blank line that holds a no-break space, and allows a form feed before any line.
        self.lines[start:stop] = [line.lstrip("\f") if line.strip() else "" for line in self.lines[start:stop]]
        edges, index = [*self._block_starts(start, stop), stop], 0
        found, unended = list[Statement](), ""
        while index + 1 < len(edges):
            try:
                statements, blocks = self._joined(edges[index : index + MAX_JOINED])
            except SyntaxError as error:
                block = edges[index], edges[index + 1]
                statements, blocks = self._mended_class(*block) or self._salvage(error, *block, unended), 1
            for statement in statements:
                if statement.is_idle or (statement.error and statement.binds):
                    node = statement.node
                    unended = node.name if isinstance(node, Function) and not _ends(node.body) else ""
            found += statements
            index += blocks
        return found

    def _block_starts(self, start: int, stop: int) -> Iterator[int]:
        yield start
        decorated = self.lines[start].startswith("@")
        for index in range(start + 1, stop):
            line = self.lines[index]
            if STARTS_BLOCK.match(line):
                if not (decorated and line.startswith(("@", "def ", "class ", "async "))):
                    yield index
                decorated = line.startswith("@")

    def _joined(self, edges: list[int]) -> tuple[list[Statement], int]:
        """The first block, joined with as many more as it takes to close a string or a bracket."""
        errors, defines = [], self.lines[edges[0]].startswith(("@", "def ", "class "))
        for blocks, stop in enumerate(edges[1:], 1):
            try:
                return self.parse(edges[0], stop), blocks
            except SyntaxError as error:
                errors.append(error)
                self.effort[defines] += sum(map(len, self.lines[edges[0] : stop])) + 100
                if not UNFINISHED.search(error.msg) or self.effort[defines] > MAX_EFFORT:
                    break
        raise errors[0]

    def _mended_class(self, start: int, stop: int) -> list[Statement]:
        """A class in which each method with a syntax error only raises it, and those methods as broken statements."""
        owner = DEFINES.match("\n".join(self.lines[start : start + 20]))
        heads = [(i, m) for i in range(start, stop) if (m := METHOD.match(self.lines[i]))]
        if not owner or "class" not in owner[0].split() or not heads:
            return []
        indent, before, broken = heads[0][1][1], self.lines[start:stop], list[Statement]()
        heads = [(i, m) for i, m in heads if m[1] == indent][:MAX_BROKEN]
        for (first, head), last in zip(heads, [*(i for i, _ in heads[1:]), stop], strict=True):
            while self.lines[last - 1].startswith(f"{indent}@"):
                last -= 1
            try:
                self.parse(first, last, len(indent))
            except SyntaxError as error:
                for found in self._broken(error, first, last, ""):
                    broken.append(replace(found, binds=frozenset({f"{owner[1]}.{head[2]}"})))
                words = f"{error.msg}, at {self.cells.where(error.lineno or first + 1)}"
                self.lines[first:last] = [f"{indent}def {head[2]}(*a, **k): raise SyntaxError({words!r})"] + [""] * (
                    last - first - 1
                )
        try:
            return [*self.parse(start, stop), *broken]
        except SyntaxError:
            self.lines[start:stop] = before
            return []

    def _salvage(self, error: SyntaxError, start: int, stop: int, unended: str) -> list[Statement]:
        """Cut a block above its error, if what stands there is complete: the rest is a stray line, or prose."""
        cut, head = (error.lineno or 0) - 1, list[Statement]()
        for _ in range(5):
            try:
                head = self.parse(start, cut) if cut > start else []
                break
            except SyntaxError as earlier:
                cut = (earlier.lineno or 0) - 1
        last = head[-1].node if head else None
        is_stray = isinstance(error, IndentationError) and cut + 1 == error.lineno
        if isinstance(last, Function):
            is_complete = _ends(last.body) and not head[-1].is_stub
            is_complete |= is_stray and bool(DEFINES.match(self.lines[cut]))
        elif last:
            is_complete = not hasattr(last, "body") or (is_stray and bool(DEFINES.match(self.lines[cut])))
        else:
            is_complete = is_stray and not DEFINITION.search("\n".join(self.lines[start:cut]))
        if not is_complete:
            return self._broken(error, start, stop, unended)
        if is_stray and (dedented := self._dedented(cut, stop, imports_only=isinstance(last, Function))):
            return head + dedented
        return head + self._broken(error, cut, stop, "" if isinstance(last, Function) else unended)

    def _dedented(self, start: int, stop: int, imports_only: bool) -> list[Statement]:
        """Lines that are whole statements but for their indentation."""
        found = list[Statement]()
        for index in range(start, stop):
            line = self.lines[index]
            try:
                found += self.parse(index, index + 1, len(line) - len(line.lstrip()))
            except SyntaxError:
                return []
        if imports_only and not all(statement.package for statement in found):
            return []
        return [replace(statement, dedented=True) for statement in found]

    def _broken(self, error: SyntaxError, start: int, stop: int, unended: str) -> list[Statement]:
        block = "\n".join(self.lines[start:stop])
        defined = [match[1]] if (match := DEFINES.match(block)) else []
        if not defined and unended and RETURNS.search(block) and not block.startswith("if __name__"):
            defined = [unended]  # Its tail, cut off from it by a line that lost its indentation.
        self.broken += 1
        if self.broken > MAX_BROKEN and not defined:
            return []
        line = min(max(error.lineno or 0, start + 1), stop)
        text, name = self.lines[line - 1][:200], PurePath(self.path).name
        shown = type(error)(error.msg, (name, line, min(error.offset or 1, 200), text))
        first, *rest = traceback.format_exception_only(shown)
        message = "".join([f"  In {self.cells.where(line)}\n" if self.cells else first, *rest]).rstrip()
        return [Statement(line, text.strip(), None, frozenset(defined), frozenset(), error=message)]

    def _number(self, line: int) -> str:
        return re.findall(r"\d+", self.cells.where(line))[-1]


def _ends(body: list[ast.stmt]) -> bool:
    """Whether no line added below could ever run."""
    match body[-1] if body else None:
        case ast.Return() | ast.Raise() | ast.While(test=ast.Constant(value=True)):
            return True
        case ast.If(body=first, orelse=second):
            return _ends(first) and _ends(second)
        case ast.With(body=inner):
            return _ends(inner)
        case ast.Try(body=inner, handlers=handlers, orelse=orelse):
            return _ends(inner + orelse) and all(_ends(handler.body) for handler in handlers)
    return False
