"""Words about which file was graded, and how it was loaded."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from hwkit.core.feedback.differences import listing
from hwkit.core.loading.loader import Loaded
from hwkit.core.model.manifest import Manifest

MAX_OTHERS = 8


def other_files(loaded: Loaded, everything: bool) -> Iterator[str]:
    """Without `everything`, files that hold no answers of their own go unmentioned."""
    work = loaded.work
    names = [name for name in work.others if everything or name in work.passed_over]
    for name in names[:MAX_OTHERS]:
        yield f"Passed over {name[-120:]}: {work.others[name].removesuffix('.')}."
    if names[MAX_OTHERS:]:
        yield f"Passed over {len(names) - MAX_OTHERS} more files."
    if work.tie:
        yield f"{work.tie} These tests ran on {work.name}. Upload only one of them."


def redefinitions(loaded: Loaded, manifest: Manifest) -> Iterator[str]:
    for name in manifest.holders:
        found = loaded.definitions(name)
        # Writing an answer below its stub is no accident.
        if any(not statement.is_stub for statement in found[:-1]):
            places = listing([loaded.work.cells.where(statement.line) for statement in found[-4:]])
            yield f"{name} is defined {len(found)} times, at {places}. As in Python, the last one counts."


def dedented(loaded: Loaded) -> Iterator[str]:
    for statement in loaded.kept:
        if statement.dedented:
            place = loaded.work.cells.where(statement.line).capitalize()
            yield f"{place}, `{statement.text[:80]}`, is indented by mistake, and was read without the indentation."


def other_python(loaded: Loaded, manifest: Manifest) -> Iterator[str]:
    """A syntax error may be none in the Python that the handout promises."""
    here = sys.version_info[:2]
    if here < tuple(map(int, manifest.python.split("."))):
        if any(statement.error and statement.binds for statement in loaded.statements):
            yield (
                f"This is Python {here[0]}.{here[1]}, and the handout promises Python {manifest.python}. "
                "If a line with a syntax error is valid there, use that version."
            )
