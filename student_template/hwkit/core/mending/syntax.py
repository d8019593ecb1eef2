"""Mends a syntax error that one character causes: a lost colon, comma or bracket, `=` for `==`, or a stray space."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterator

from hwkit.core.loading import source
from hwkit.core.loading.loader import Loaded
from hwkit.core.loading.statements import Statement

MAX_REPAIRS = 12  # That parse. Each is then run.
MAX_LINES = 150  # Of a definition.
MAX_WIDTH = 200  # Of a line that is retyped.
TYPED = ")]:,=(*}\"'"
BOUNDARY = re.compile(r"\b|(?<=\W)")  # Anywhere but inside a word.


def repairs(loaded: Loaded, name: str) -> Iterator[tuple[int, list[Statement]]]:
    """For each edit that makes the broken function `name` parse: its line, and all the statements of the file."""
    skip = loaded.skip_of(name)
    paths = [statement.code.co_filename for statement in loaded.statements if statement.code]
    if skip is None or not skip.statement.error or not paths:
        return
    lines = loaded.work.text.split("\n")
    for index, retyped in itertools.islice(_parsing(lines, skip.statement.line - 1, name), MAX_REPAIRS):
        text = "\n".join([*lines[:index], retyped, *lines[index + 1 :]])
        yield index + 1, source.split(text, paths[0], loaded.work.cells)


def _parsing(lines: list[str], error: int, name: str) -> Iterator[tuple[int, str]]:
    """The line of the error or the one before it, by its index, retyped so that the definition parses."""
    span = _span(lines, error, name.rpartition(".")[2])
    seen = set()
    for index in (error, error - 1):
        if index not in span or len(lines[index]) > MAX_WIDTH:
            continue
        for retyped in _retyped(lines[index]):
            block = [retyped if number == index else lines[number] for number in span]
            opening = "if True:\n" if block[0].startswith((" ", "\t")) else ""
            try:
                program = ast.dump(ast.parse(opening + "\n".join(block)))
            except (SyntaxError, ValueError):
                continue
            if program not in seen:
                seen.add(program)
                yield index, retyped


def _span(lines: list[str], error: int, function: str) -> range:
    """The indices of the lines of the definition in which the error lies."""
    head = re.compile(rf"(\s*)def +{function}\b")
    for start in range(error, max(-1, error - MAX_LINES), -1):
        found = head.match(lines[start])
        if not found:
            continue
        outside = re.compile(rf"\s{{0,{len(found[1])}}}[^\s#)]")
        stop = error + 1
        while stop < min(len(lines), start + MAX_LINES) and not outside.match(lines[stop]):
            stop += 1
        return range(start, stop)
    return range(0)


def _retyped(line: str) -> Iterator[str]:
    """The line with another indentation, or with one character more, less or other. The end is tried first."""
    code = line.lstrip()
    indent = len(line.expandtabs(4)) - len(code.expandtabs(4))
    nearest = 4 * round(indent / 4)
    for spaces in (nearest, nearest + 4, nearest - 4):
        yield " " * spaces + code
    places = [found.start() for found in BOUNDARY.finditer(line) if found.start() >= len(line) - len(code)]
    for place in reversed(places):
        before = line[:place]
        after = line[place:]
        for character in TYPED:
            yield before + character + after
        if after and not after[0].isalnum():
            yield before + after[1:]
        if after.startswith((")", "]", ";")):
            for character in ")]:":
                yield before + character + after[1:]
