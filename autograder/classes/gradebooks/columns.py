"""Which column of a gradebook is this assignment's."""

from __future__ import annotations

import re
from collections import Counter

from autograder.classes.gradebooks.export import Export
from autograder.classes.gradebooks.layout import Column, Layout
from autograder.classes.tables import CsvTable
from autograder.errors import GradeworkError
from hwkit.core.model.manifest import Manifest

HARMLESS = Counter(["code", "coding", "programming", "autograded", "autograder"])


def choose(export: Export, manifest: Manifest, wanted: str | None, how: str = "Name it with --column.") -> Column:
    """`wanted` is the title that --column gives, and `how` tells the instructor what to do if none fits."""
    layout = export.layout
    if wanted:
        found = [column for column in layout.columns if _is_called(wanted, column, export.table)]
    elif layout.sole:
        found = [layout.sole]
    else:
        found = _ours(layout.columns, manifest)
    return _only(found, export, wanted or f"{manifest.name} ({manifest.title})", how)


def choose_called(export: Export, title: str, how: str) -> Column:
    """The column whose title has just these words, in any order: "Quiz: Homework 2" for "hw02 quiz"."""
    found = [column for column in export.layout.columns if _words(column.title) == _words(title)]
    return _only(found, export, title, how)


def _only(found: list[Column], export: Export, which: str, how: str) -> Column:
    table = export.table
    if len(found) != 1:
        choices = _choices(found, table, export.layout)
        raise GradeworkError(f"{table.path}: cannot tell which column is {which}. {how} {choices}")
    column = found[0]
    if column.unfit:
        raise GradeworkError(f"{table.path}: {column.title} cannot take points, as {column.unfit}.")
    return column


def _choices(found: list[Column], table: CsvTable, layout: Layout) -> str:
    shown = found or [column for column in layout.columns if column.title]
    titles = "; ".join(table.header[column.index].strip() for column in shown)
    if found:
        return f"These fit: {titles}"
    if shown:
        return f"Its assignments are: {titles}"
    return f"It has no assignments. Create the assignment in {layout.system} first, and export it as points."


def _is_called(wanted: str, column: Column, table: CsvTable) -> bool:
    return _plain(wanted) in (_plain(table.header[column.index]), _plain(column.title))


def _ours(columns: list[Column], manifest: Manifest) -> list[Column]:
    """Titles that name this assignment and say nothing else: "HW 1: Linear regression", but not "HW1 Written"."""
    short = _words(manifest.name.partition("_")[0])
    title = _words(manifest.title)
    module = _words(manifest.module)
    allowed = _words(manifest.name) | title | module | HARMLESS
    by_name = []
    by_module = []
    for column in columns:
        words = _words(column.title)
        if not column.title or not words <= allowed:
            continue
        if (short and short <= words) or (title and title <= words):
            by_name.append(column)
        elif module <= words:
            by_module.append(column)
    return by_name or by_module


def _words(title: str) -> Counter[str]:
    """The words of a title, so that "Homework 01:" and "hw1" read alike."""
    words = re.findall(r"[^\W\d_]+|\d+", title.casefold().replace("homework", "hw"))
    return Counter(word.lstrip("0") or "0" for word in words)


def _plain(title: str) -> str:
    return " ".join(title.casefold().split())
