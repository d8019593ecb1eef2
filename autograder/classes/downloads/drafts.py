"""How much of the assignment a file, a folder or an archive answers. It tells a copy from a scratch file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from autograder.judge import uploads
from hwkit.core.loading import source, submissions
from hwkit.core.model.manifest import Manifest


@dataclass(frozen=True)
class Draft:
    """`code` is the answer file with the helpers that it imports. `started` counts its answers that are no stubs."""

    code: str = ""
    started: int = 0
    imports: frozenset[str] = frozenset()
    refusal: str = ""


def text_of(path: Path | None, manifest: Manifest) -> str:
    """The answer file that the grader would find there, or nothing."""
    try:
        return uploads.find(path, manifest).text if path else ""
    except (submissions.Refused, OSError):
        return ""


def read(path: Path, manifest: Manifest) -> Draft:
    try:
        work = uploads.find(path, manifest)
    except (submissions.Refused, OSError) as reason:
        return Draft(refusal=str(reason))
    statements = source.split(work.text, manifest.filename, work.cells)
    imports = frozenset(f"{statement.package}.py" for statement in statements if statement.package)
    helpers = [work.helpers[name].decode(errors="replace") for name in sorted(imports.intersection(work.helpers))]
    statements += [statement for text in helpers for statement in source.split(text, manifest.filename)]
    started = {name for each in statements if not each.is_stub and not each.package for name in each.binds}
    count = sum(name.partition(".")[0] in started for name in manifest.names)
    return Draft("\n".join([work.text, *helpers]).strip(), count, imports)
