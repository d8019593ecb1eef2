"""The stubs in an assignment's folder are made from its reference. An edit to them is never dropped unsaid."""

from __future__ import annotations

import difflib
import hashlib
from collections.abc import Iterator
from pathlib import Path

from autograder.course.course import OUT, Assignment
from autograder.files import write_whole

SHOWN_LINES = 8
REMEDY = "Starter code and docstrings belong in the reference: outside the markers, or in a PROMPT block."


def ignored(assignments: list[Assignment]) -> Iterator[str]:
    """What `build` says of stubs that differ from those which it hands out."""
    for assignment in assignments:
        changes = _changes(assignment)
        if changes:
            yield (
                f"Students get stubs made from {assignment.solution.path}, and not {_path(assignment)}, "
                f"which differs:\n{changes}\n{REMEDY} `gradework sync` rewrites the stubs."
            )


def set_aside(assignment: Assignment) -> Iterator[str]:
    """Keep a copy of stubs that `sync` is about to change, and say so. Nothing tells an edit from an older version."""
    changes = _changes(assignment)
    if not changes:
        return
    path = _path(assignment)
    content = path.read_bytes()
    digest = hashlib.sha256(content).hexdigest()[:8]
    kept = assignment.course.root / OUT / "old-stubs" / f"{path.stem}-{digest}.py"
    write_whole(kept, content)
    yield f"The stubs of {assignment.name} change, and the old ones are kept in {kept}:\n{changes}\n{REMEDY}"


def _path(assignment: Assignment) -> Path:
    return assignment.public / assignment.manifest.filename


def _changes(assignment: Assignment) -> str:
    """The first lines that the file has too many or too few. Empty if there are none, or there is no file."""
    path = _path(assignment)
    if not path.exists():
        return ""
    old = _lines(path.read_text(encoding="utf-8-sig", errors="replace"))
    new = _lines(assignment.solution.stubs())
    dropped = []
    added = []
    for tag, old_start, old_stop, new_start, new_stop in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            dropped += [f"  dropped: {line}" for line in old[old_start:old_stop]]
            added += [f"  added:   {line}" for line in new[new_start:new_stop]]
    changes = dropped + added
    if len(changes) > SHOWN_LINES:
        changes[SHOWN_LINES:] = [f"  and {len(changes) - SHOWN_LINES} more"]
    return "\n".join(changes)


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]
