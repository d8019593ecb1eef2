"""Words about which file was graded, and how it was loaded."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator

from hwkit.core.feedback.wording import listing
from hwkit.core.loading.loader import Loaded
from hwkit.core.model.manifest import Manifest

MAX_OTHERS = 8
# What Python has learnt since 3.11: freer f-strings, `type X = ...`, and `def f[T]` or `class C[T]`.
NEWER_SYNTAX = re.compile(r"""\b(?i:r?f|fr)["']|^type +\w|\b(def|class) +\w+ *\[""")


def other_files(loaded: Loaded, everything: bool) -> Iterator[str]:
    """The files that were not graded. Without `everything`, only those that may hold answers of their own."""
    work = loaded.work
    names = list(work.others) if everything else work.passed_over
    for name in names[:MAX_OTHERS]:
        yield f"Passed over {name[-120:]}: {work.others[name].removesuffix('.')}."
    if len(names) > MAX_OTHERS:
        yield f"Passed over {len(names) - MAX_OTHERS} more files."
    if work.tie:
        yield f"{work.tie} These tests ran on {work.name}. Upload only one of them."


def redefinitions(loaded: Loaded, manifest: Manifest) -> Iterator[str]:
    for name in manifest.holders:
        if note := redefinition(loaded, name):
            yield note


def redefinition(loaded: Loaded, name: str) -> str:
    """A note if a top-level name is defined more than once, and else nothing."""
    found = loaded.definitions(name)
    if all(statement.is_stub for statement in found[:-1]):
        return ""  # Writing an answer below its stub is no accident.
    places = listing([loaded.work.cells.where(statement.line) for statement in found[-4:]])
    return f"{name} is defined {len(found)} times, at {places}. As in Python, the last one counts."


def dedented(loaded: Loaded) -> Iterator[str]:
    for statement in loaded.kept:
        if statement.dedented:
            place = loaded.work.cells.where(statement.line).capitalize()
            yield f"{place}, `{statement.text[:80]}`, is indented by mistake, and was read without the indentation."


def other_python(loaded: Loaded, manifest: Manifest) -> Iterator[str]:
    """A syntax error may be none in the Python that the handout promises."""
    here = sys.version_info[:2]
    promised = tuple(map(int, manifest.python.split(".")))
    broken_lines = [statement.text for statement in loaded.statements if statement.error and statement.binds]
    if here < promised and any(NEWER_SYNTAX.search(line) for line in broken_lines):
        yield (
            f"This is Python {here[0]}.{here[1]}, and the handout promises Python {manifest.python}. "
            "If a line with a syntax error is valid there, use that version."
        )
