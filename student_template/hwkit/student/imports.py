"""What a student's answers import: files of their own, which must be uploaded too, and packages."""

from __future__ import annotations

import dis
import hashlib
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from types import CodeType

from hwkit.core.loading import needs, source
from hwkit.core.loading.loader import Loaded
from hwkit.core.model.manifest import Manifest, distribution_of

NEVER_OWN = ("hwkit", "numpy", "torch")  # A student's file of such a name is not the one that is imported.


def dependencies(path: Path, loaded: Loaded, manifest: Manifest) -> tuple[list[Path], set[str]]:
    """The student's own files, and the packages, that the answers in `path` import, directly or not."""
    needed = needs.reachable(loaded.statements, manifest.holders)
    waiting: list[str] = []
    for statement in loaded.statements:
        if statement.code and statement.binds & needed:
            waiting += _imported_by(statement.code)

    provided = {*loaded.work.helpers, *manifest.files}  # A cell of the notebook writes it, or it is given.
    helpers = set[Path]()
    packages = set[str]()
    while waiting:
        name = waiting.pop()
        files = {*path.parent.glob(f"{name}.py"), *path.parent.glob(f"{name}/**/*.py")}
        if files and name not in NEVER_OWN:
            for helper in files - helpers - {path}:
                helpers.add(helper)
                waiting += _imported_by_file(helper)
        elif files or f"{name}.py" not in provided:
            packages.add(name)
    return sorted(helper for helper in helpers if not _is_as_given(helper, manifest)), packages


def unavailable(packages: set[str], manifest: Manifest) -> Iterator[str]:
    """A sentence for each of these packages that an answer cannot import on the grader."""
    installed = set(map(distribution_of, manifest.packages))
    available = {*sys.stdlib_module_names, "numpy", manifest.framework, *installed}
    for name in sorted(packages - available):
        bans = [ban for ban in manifest.bans if name in ban.packages]
        if bans:
            yield f"An answer imports {name}, which is banned. {bans[0].instead}"
            continue
        providers = metadata.packages_distributions().get(name, [])
        if installed.isdisjoint(map(distribution_of, providers)):
            yield f"An answer imports {name}, which the grader does not have."


def _imported_by_file(path: Path) -> Iterator[str]:
    """What a helper imports, other than under its main guard."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    for statement in source.split(text, str(path)):
        if statement.code and "__name__" not in statement.uses:
            yield from _imported_by(statement.code)


def _imported_by(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME" and instruction.argval:
            yield instruction.argval.partition(".")[0]
        elif isinstance(instruction.argval, CodeType):
            yield from _imported_by(instruction.argval)


def _is_as_given(path: Path, manifest: Manifest) -> bool:
    return manifest.files.get(path.name) == hashlib.sha256(path.read_bytes()).hexdigest()
