"""Reads the comments that mark a reference's answers, as Gradework, nbgrader and otter write them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

BLOCK = re.compile(r"\s*#+\s*(BEGIN|END) SOLUTION( NO PROMPT)?[\s#]*", re.IGNORECASE)
LINE = re.compile(r"(\s*[^\s#].*?)\s*# ?SOLUTION\b( NO PROMPT)?.*")
PROMPT = re.compile(r"""\s*(r?"{3}|r?'{3})?;?\s*# (BEGIN|END) PROMPT\s*""")
NEARLY = re.compile(r"#\s*((begin|end)\W*(sol|prompt\s*$)|solution\s*(no prompt)?\s*$)", re.IGNORECASE)
HIDDEN_BY_OTTER = re.compile(r"# ((BEGIN |END )?IGNORE|SEED)\s*$")


class Misplaced(Exception):
    """A marker that cannot be read, on this line."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class Region:
    """Marked lines, from `begin` to `end` and counted from 1, which students get in another form."""

    begin: int
    end: int
    indent: str
    code: tuple[str, ...]  # What the reference runs here.
    starter: tuple[str, ...] = ()  # What students get here.
    is_gap: bool = True  # Whether a stub shows that something is missing here.
    sets: str = ""  # What a gap of one line assigns to.
    owner: str | None = None  # The answer that it lies in, or None at the top level.

    def holds(self, node: ast.stmt) -> bool:
        return self.begin < node.lineno < self.end

    def lies_in(self, node: ast.stmt) -> bool:
        return node.lineno < self.begin <= (node.end_lineno or 0)

    def stub(self, is_first: bool) -> list[str]:
        """What takes its place in a stub. The first of a function raises, so that no starter code runs into a gap."""
        if not self.is_gap and not is_first:
            return list(self.starter)
        line = f'{self.indent}raise NotImplementedError("{self.owner}")'
        if self.sets:
            line += f"  # In place of this line: {self.sets} = ..."
        elif not self.is_gap:
            line += "  # Delete this line when you start."
        return [line, *self.starter]


def regions(lines: list[str]) -> Iterator[Region]:
    """The regions of a file, as yet without their owners. Raises Misplaced."""
    number = 1
    while number <= len(lines):
        region = _region_at(lines, number)
        if region:
            yield region
            number = region.end
        number += 1


def _region_at(lines: list[str], number: int) -> Region | None:
    line = lines[number - 1]
    indent = line.removesuffix(line.lstrip())
    if block := BLOCK.fullmatch(line):
        end = _end(lines, number, BLOCK, "SOLUTION")
        return Region(number, end, indent, code=tuple(lines[number : end - 1]), is_gap=not block[2])
    if prompt := PROMPT.fullmatch(line):
        _require_indent(number, indent)
        end = _end(lines, number, PROMPT, "PROMPT")
        starter = tuple(lines[number : end - 1])
        is_quoted = bool(prompt[1])
        return Region(number, end, indent, code=() if is_quoted else starter, starter=starter, is_gap=False)
    if marked := LINE.fullmatch(line):
        _require_indent(number, indent)
        is_gap = not marked[2]
        sets = _assigned(marked[1]) if is_gap else ""
        return Region(number, number, indent, code=(marked[1],), is_gap=is_gap, sets=sets)
    _require_no_near_miss(line, number)
    if HIDDEN_BY_OTTER.search(line):
        raise Misplaced(number, "otter would hide this from students, and Gradework would not. Delete it")
    return None


def _end(lines: list[str], begin: int, marker: re.Pattern[str], word: str) -> int:
    """The line that closes the block which `begin` opens."""
    if "BEGIN" not in lines[begin - 1].upper():
        raise Misplaced(begin, f"END {word} has no BEGIN {word}")
    for number, line in enumerate(lines[begin:], begin + 1):
        if marker.fullmatch(line):
            if "BEGIN" in line.upper():
                raise Misplaced(begin, f"BEGIN {word} has no END {word} before the next BEGIN")
            return number
        is_hidden_twice = marker is BLOCK and LINE.fullmatch(line)
        if not is_hidden_twice:
            _require_no_near_miss(line, number)
    raise Misplaced(begin, f"BEGIN {word} has no END {word}")


def _require_no_near_miss(line: str, number: int) -> None:
    if NEARLY.search(line):
        raise Misplaced(
            number,
            "write `# BEGIN SOLUTION` or `# END SOLUTION`, alone on its line, or `# SOLUTION` after a line of code. "
            "A PROMPT block lies outside those, and holds none of them",
        )


def _require_indent(number: int, indent: str) -> None:
    if not indent:
        raise Misplaced(
            number,
            "this marker must lie in a function. To ask for a value, make it what a function without arguments "
            "returns. To hide a line, put it between `# BEGIN SOLUTION` and `# END SOLUTION`",
        )


def _assigned(line: str) -> str:
    """The left side of an assignment, or nothing for any other line."""
    try:
        statement = ast.parse(line.strip()).body[0]
    except SyntaxError:  # It is a part of a statement, which the stubs then report.
        return ""
    if isinstance(statement, ast.Assign):
        return ast.get_source_segment(line.strip(), statement.targets[0]) or ""
    return ""
