"""Splits a homework file into top-level statements without running it, so that one can fail alone."""

from __future__ import annotations

import importlib.util
import re
import warnings
from dataclasses import replace
from itertools import pairwise

from hwkit.core.loading import parts
from hwkit.core.loading.cells import NO_CELLS, Cells
from hwkit.core.loading.splitter import Splitter
from hwkit.core.loading.statements import Statement


class Unreadable(Exception):
    """The bytes are not something that Python or Jupyter would run."""


def decode(data: bytes, filename: str) -> str:
    """The text of a source file, as Python reads it. Raises Unreadable."""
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
    splitter = Splitter(text, path, cells)
    statements = list[Statement]()
    settled = set[str]()  # The names that whole cells have defined.
    cell_starts = [line - 1 for line in cells.starts]
    edges = sorted({0, *cell_starts, len(splitter.lines)})
    with warnings.catch_warnings(action="ignore"):
        for start, stop in pairwise(edges):
            try:
                found = splitter.parse(start, stop)
            except SyntaxError:
                statements += _sparing(settled, splitter.recover(start, stop))
                continue
            statements += found
            for statement in found:
                if not statement.is_stub:
                    settled |= statement.binds
    return parts.joined(statements)


def _sparing(settled: set[str], recovered: list[Statement]) -> list[Statement]:
    """Jupyter runs no part of a damaged cell, so what is recovered from one replaces none of the settled names."""
    kept = []
    for statement in recovered:
        if statement.error or statement.package or not statement.binds & settled:
            kept.append(replace(statement, binds=statement.binds - settled))
    return kept
