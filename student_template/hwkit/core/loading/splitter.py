"""Parses lines into statements, and saves what can be saved of lines with a syntax error."""

from __future__ import annotations

import ast
import re
import traceback
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePath

from hwkit.core.loading.cells import Cells
from hwkit.core.loading.names import Function
from hwkit.core.loading.statements import CONTINUED, Statement, compiled

MAX_JOINED = 200  # How many unindented lines one string or bracket may span in a file with a syntax error.
MAX_EFFORT = 3_000_000  # Characters parsed in search of such ends: for definitions, and again for all else.
MAX_BROKEN = 50  # Past this, a broken statement is listed only if it defines something.
MAX_CUTS = 5  # How often a block is cut shorter in search of a part that parses.
STARTS_BLOCK = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
DEFINES = re.compile(
    r"(?:[ \t]*(?:[@#].*)?\n)*"  # Decorators, comments and blank lines.
    r"[ \t]*(?:async +)?(?:def|class) +(?P<name>\w+) *(?=[(:\[]|$)",
    re.MULTILINE,
)
DEFINITION = re.compile(r"^[ \t]*(?:def|class)\s+(\w+)", re.MULTILINE)
METHOD = re.compile(r"(?P<indent>[ \t]+)(?:async +)?def +(?P<name>\w+)")
RETURNS = re.compile(r"^\s*return\b", re.MULTILINE)
UNFINISHED = re.compile("never closed|unterminated triple|unexpected EOF")  # Python says so only in its message.
LAZY_FILE = re.compile(r"^from __future__ import .*\bannotations\b", re.MULTILINE)


class Splitter:
    """The lines of one file. They are counted from 0 here, and `stop` is the first line that is left out."""

    def __init__(self, text: str, path: str, cells: Cells) -> None:
        self.lines = text.split("\n")
        self._path = path
        self._cells = cells
        self._lazy = bool(LAZY_FILE.search(text))
        self._effort = Counter[str]()
        self._broken_count = 0

    def parse(self, start: int, stop: int, indent: int = 0) -> list[Statement]:
        """The statements on these lines, less `indent` columns. Raises SyntaxError, with the file's line numbers."""
        lines = self.lines[start:stop]
        if indent:
            lines = [line[indent:] if line[:indent].isspace() else line for line in lines]

        def renumbered(number: re.Match[str]) -> str:
            return str(self._cells.line_in_cell(start + int(number[0])))

        try:
            tree = ast.parse("\n".join(lines) + "\n", self._path)
        except SyntaxError as error:
            error.lineno = min(start + (error.lineno or 1), stop)
            error.msg = re.sub(r"(?<=line )\d+", renumbered, error.msg)
            raise
        except (RecursionError, MemoryError, ValueError):
            raise self._too_deep(start) from None
        statements = []
        try:
            if start:
                ast.increment_lineno(tree, start)
            for node in tree.body:
                statements += compiled(node, self.lines, self._path, self._lazy)
        except (RecursionError, MemoryError):
            raise self._too_deep(start) from None
        return statements

    def recover(self, start: int, stop: int) -> list[Statement]:
        """All that can be saved of lines with a syntax error. A block runs from one unindented line to the next."""
        # Python refuses a blank line that holds a no-break space, and allows a form feed before any line.
        self.lines[start:stop] = [line.lstrip("\f") if line.strip() else "" for line in self.lines[start:stop]]
        edges = [*self._block_starts(start, stop), stop]
        found = list[Statement]()
        unended = ""  # The function just above, if lines that were cut off from it could still have run.
        index = 0
        while index + 1 < len(edges):
            try:
                statements, blocks = self._joined(edges[index : index + MAX_JOINED])
            except SyntaxError as error:
                blocks = 1
                statements = self._mended_class(edges[index], edges[index + 1])
                if not statements:
                    statements = self._salvage(error, edges[index], edges[index + 1], unended)
            for statement in statements:
                if isinstance(statement.node, Function) and not _ends(statement.node.body):
                    unended = statement.node.name
                elif statement.is_idle or (statement.error and statement.binds):
                    unended = ""
            found += statements
            index += blocks
        return found

    def _text(self, start: int, stop: int) -> str:
        return "\n".join(self.lines[start:stop])

    def _too_deep(self, start: int) -> SyntaxError:
        return SyntaxError("too deeply nested for Python", (self._path, start + 1, 1, None))

    def _block_starts(self, start: int, stop: int) -> Iterator[int]:
        yield start
        after_decorator = self.lines[start].startswith("@")
        for index in range(start + 1, stop):
            line = self.lines[index]
            if not STARTS_BLOCK.match(line):
                continue
            is_decorated = after_decorator and line.startswith(("@", "def ", "class ", "async "))
            if not is_decorated:
                yield index
            after_decorator = line.startswith("@")

    def _joined(self, edges: list[int]) -> tuple[list[Statement], int]:
        """The first block, joined with as many more as it takes to close a string or a bracket; and how many in all."""
        start = edges[0]
        kind = "definitions" if self.lines[start].startswith(("@", "def ", "class ")) else "others"
        errors = []
        for blocks, stop in enumerate(edges[1:], 1):
            try:
                return self.parse(start, stop), blocks
            except SyntaxError as error:
                errors.append(error)
                self._effort[kind] += sum(map(len, self.lines[start:stop])) + 100
                if not UNFINISHED.search(error.msg) or self._effort[kind] > MAX_EFFORT:
                    break
        raise errors[0]

    def _mended_class(self, start: int, stop: int) -> list[Statement]:
        """A class in which each method with a syntax error only raises it, and those methods as broken statements."""
        owner = DEFINES.match(self._text(start, start + 20))
        if not owner or "class" not in owner[0].split():
            return []
        heads = self._method_heads(start, stop)
        if not heads:
            return []
        before = self.lines[start:stop]
        broken = list[Statement]()
        for first, last in pairwise([*heads, stop]):
            indent = heads[first]["indent"]
            name = heads[first]["name"]
            while self.lines[last - 1].startswith(f"{indent}@"):
                last -= 1  # A decorator of the next method.
            try:
                self.parse(first, last, len(indent))
            except SyntaxError as error:
                for statement in self._broken(error, first, last):
                    broken.append(replace(statement, binds=frozenset({f"{owner['name']}.{name}"})))
                words = f"{error.msg}, at {self._cells.where(error.lineno or first + 1)}"
                self.lines[first:last] = [""] * (last - first)
                self.lines[first] = f"{indent}def {name}(*a, **k): raise SyntaxError({words!r})"
        try:
            return [*self.parse(start, stop), *broken]
        except SyntaxError:
            self.lines[start:stop] = before
            return []

    def _method_heads(self, start: int, stop: int) -> dict[int, re.Match[str]]:
        """The `def` lines of a class that are indented like its first, by their index."""
        heads = dict[int, re.Match[str]]()
        indent = ""
        for index in range(start, stop):
            head = METHOD.match(self.lines[index])
            if not head:
                continue
            indent = indent or head["indent"]
            if head["indent"] == indent and len(heads) < MAX_BROKEN:
                heads[index] = head
        return heads

    def _salvage(self, error: SyntaxError, start: int, stop: int, unended: str) -> list[Statement]:
        """Cut a block above its error, if what stands there is complete: the rest is a stray line, or prose."""
        head, cut = self._above(error, start)
        last = head[-1].node if head else None
        is_stray = isinstance(error, IndentationError) and cut + 1 == error.lineno
        is_stray_definition = is_stray and bool(DEFINES.match(self.lines[cut]))
        if isinstance(last, Function):
            is_complete = is_stray_definition or (_ends(last.body) and not head[-1].is_stub)
        elif last:
            is_complete = is_stray_definition or not hasattr(last, "body")
        else:
            is_complete = is_stray and not DEFINITION.search(self._text(start, cut))
        if not is_complete:
            return self._broken(error, start, stop, unended)

        follows_function = isinstance(last, Function)
        if is_stray:
            dedented = self._dedented(cut, stop, imports_only=follows_function)
            if dedented:
                return head + dedented
        return head + self._broken(error, cut, stop, "" if follows_function else unended)

    def _above(self, error: SyntaxError, start: int) -> tuple[list[Statement], int]:
        """The statements that parse from `start` to somewhere above the error, and the line at which they stop."""
        cut = (error.lineno or 0) - 1
        for _ in range(MAX_CUTS):
            if cut <= start:
                break
            try:
                return self.parse(start, cut), cut
            except SyntaxError as earlier:
                cut = (earlier.lineno or 0) - 1
        return [], cut

    def _dedented(self, start: int, stop: int, imports_only: bool) -> list[Statement]:
        """Lines that are whole statements but for their indentation."""
        found = list[Statement]()
        for index in range(start, stop):
            line = self.lines[index]
            indent = len(line) - len(line.lstrip())
            try:
                found += self.parse(index, index + 1, indent)
            except SyntaxError:
                return []
        if imports_only and not all(statement.package for statement in found):
            return []
        return [replace(statement, dedented=True) for statement in found]

    def _broken(self, error: SyntaxError, start: int, stop: int, unended: str = "") -> list[Statement]:
        """These lines as one statement that does not compile, or as none if there are too many of its like."""
        block = self._text(start, stop)
        defined = set[str]()
        if definition := DEFINES.match(block):
            if f"@{CONTINUED}" not in definition[0]:  # A damaged part leaves the rest of its class alone.
                defined.add(definition["name"])
        elif unended and RETURNS.search(block) and not block.startswith("if __name__"):
            defined.add(unended)  # This is its tail, cut off from it by a line that lost its indentation.
        self._broken_count += 1
        if self._broken_count > MAX_BROKEN and not defined:
            return []
        line = min(max(error.lineno or 0, start + 1), stop)
        text = self.lines[line - 1][:200]
        message = self._message(error, line, text)
        return [Statement(line=line, text=text.strip(), binds=frozenset(defined), error=message)]

    def _message(self, error: SyntaxError, line: int, text: str) -> str:
        """The error as Python prints it, but with the cell for a notebook."""
        column = min(error.offset or 1, 200)
        shown = type(error)(error.msg, (PurePath(self._path).name, line, column, text))
        place, *rest = traceback.format_exception_only(shown)
        if self._cells:
            place = f"  In {self._cells.where(line)}\n"
        return "".join([place, *rest]).rstrip()


def _ends(body: list[ast.stmt]) -> bool:
    """Whether no line added below could ever run."""
    if not body:
        return False
    match body[-1]:
        case ast.Return() | ast.Raise() | ast.While(test=ast.Constant(value=True)):
            return True
        case ast.If(body=first, orelse=second):
            return _ends(first) and _ends(second)
        case ast.With(body=inner):
            return _ends(inner)
        case ast.Try(body=inner, handlers=handlers, orelse=orelse):
            return _ends(inner + orelse) and all(_ends(handler.body) for handler in handlers)
    return False
