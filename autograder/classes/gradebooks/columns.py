"""Which column of a gradebook is this assignment's."""

from __future__ import annotations

import re
from collections import Counter

from autograder.classes.gradebooks.layout import Column, Layout
from autograder.classes.tables import Table
from autograder.errors import GradeworkError
from hwkit.core.model.manifest import Manifest

HARMLESS = Counter(["code", "coding", "programming", "autograded", "autograder"])


def choose(table: Table, layout: Layout, manifest: Manifest, wanted: str | None) -> Column:
    if wanted:
        found = [c for c in layout.columns if _plain(wanted) in (_plain(table.header[c.index]), _plain(c.title))]
    else:
        found = [layout.sole] if layout.sole else _ours(layout.columns, manifest)
    if len(found) != 1:
        shown = found or [column for column in layout.columns if column.title]
        choices = "; ".join(table.header[column.index].strip() for column in shown)
        raise GradeworkError(
            f"{table.path}: cannot tell which column is {wanted or f'{manifest.name} ({manifest.title})'}. "
            f"Name it with --column. {'These fit' if found else 'Its assignments are'}: "
            f"{choices or f'none. Create the assignment in {layout.system} first, and export it as points'}"
        )
    if found[0].unfit:
        raise GradeworkError(f"{table.path}: {found[0].title} cannot take points, as {found[0].unfit}.")
    return found[0]


def _ours(columns: list[Column], manifest: Manifest) -> list[Column]:
    """Titles that name this assignment and say nothing else: "HW 1: Linear regression", but not "HW1 Written"."""
    short, title, module = (_words(name) for name in (manifest.name.partition("_")[0], manifest.title, manifest.module))
    allowed = _words(manifest.name) | title | module | HARMLESS
    plain = [column for column in columns if column.title and _words(column.title) <= allowed]
    named = [column for column in plain if any(name and name <= _words(column.title) for name in (short, title))]
    return named or [column for column in plain if module <= _words(column.title)]


def _words(title: str) -> Counter[str]:
    """So that "Homework 01:" and "hw1" read alike."""
    words = re.findall(r"[^\W\d_]+|\d+", title.casefold().replace("homework", "hw"))
    return Counter(word.lstrip("0") or "0" for word in words)


def _plain(title: str) -> str:
    return " ".join(title.casefold().split())
