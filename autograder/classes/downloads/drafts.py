"""How much of the assignment a file, a folder or an archive answers. It tells a copy from a scratch file.

An OSError passes through and stops the run. Taken for "no answers", it would let an older attempt count.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from autograder.judge import uploads
from hwkit.core.loading import source, submissions
from hwkit.core.model.manifest import Manifest


@dataclass(frozen=True)
class Draft:
    """The answers that an upload holds."""

    code: str = ""  # The answer file, with the helpers that it imports.
    started: int = 0  # How many of its answers are no stubs.
    imports: frozenset[str] = frozenset()  # As names of files.
    refusal: str = ""  # Why the grader would refuse it.


def text_of(path: Path, manifest: Manifest) -> str:
    """The answer file that the grader would find there, or nothing."""
    try:
        return uploads.find(path, manifest).text
    except submissions.Refused:
        return ""


def read(path: Path, manifest: Manifest) -> Draft:
    try:
        work = uploads.find(path, manifest)
    except submissions.Refused as reason:
        return Draft(refusal=str(reason))
    statements = list(source.split(work.text, manifest.filename, work.cells))
    imports = frozenset(f"{statement.package}.py" for statement in statements if statement.package)
    texts = [work.text]
    for name in sorted(imports.intersection(work.helpers)):
        helper = work.helpers[name].decode(errors="replace")
        texts.append(helper)
        statements += source.split(helper, manifest.filename)
    defined: set[str] = set()
    for statement in statements:
        if not statement.is_stub and not statement.package:
            defined.update(statement.binds)
    started = sum(name.partition(".")[0] in defined for name in manifest.names)
    return Draft(code="\n".join(texts).strip(), started=started, imports=imports)
