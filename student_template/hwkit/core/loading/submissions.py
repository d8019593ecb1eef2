"""Finds the work, and the helper modules beside it, in whatever was uploaded or lies in the student's folder."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from hwkit.core.loading import candidates
from hwkit.core.loading.candidates import Candidate, Tie, is_named
from hwkit.core.loading.cells import NO_CELLS, Cells
from hwkit.core.loading.entries import Entry, Refused, is_clutter
from hwkit.core.model.manifest import Manifest

__all__ = ["Refused", "Submission", "choose", "in_folder", "in_place", "is_clutter", "is_named"]

MAX_HELPER_BYTES = 8 * 2**20
UNTOUCHED = "_kit/{}.notebook"  # An empty file, named by the SHA-256 of the notebook as it was handed out.


@dataclass(frozen=True)
class Submission:
    """A student's work, as it is graded."""

    name: str  # The answer file's path in the upload.
    text: str  # Its Python source, also if it is a notebook.
    helpers: dict[str, bytes]  # By their path from its folder.
    cells: Cells = NO_CELLS
    others: dict[str, str] = field(default_factory=dict)  # Each file that might have been the work, and why it is not.
    passed_over: list[str] = field(default_factory=list)  # Those of `others` that may hold answers of their own.
    notes: list[str] = field(default_factory=list)  # On the magics of a notebook.
    tie: str = ""  # On the student's computer: why the grader would refuse the whole folder.

    @property
    def helper_names(self) -> set[str]:
        """The names that the helpers are imported by."""
        return {path.partition("/")[0].removesuffix(".py") for path in self.helpers}

    def files(self, manifest: Manifest) -> dict[str, bytes]:
        """All the code, with the answer file under the assignment's name."""
        return {**self.helpers, manifest.filename: self.text.encode()}


def in_folder(folder: Path, manifest: Manifest) -> Submission:
    """The work in the student's own folder, whose data and archives are nobody's business. Raises Refused."""
    entries = _around(folder)
    here = [entry for entry in entries if len(entry.path.parts) == 1]
    if (folder / manifest.filename).exists():  # Reading a notebook is slow, and most are never opened.
        untouched = {path.stem for path in folder.glob(UNTOUCHED.format("*"))}
        here = [entry for entry in here if not _is_untouched_notebook(entry, untouched)]
    try:
        return choose(entries, {}, manifest, among=here)
    except Tie as tie:  # A backup must not stop the tests.
        return replace(_submission(tie.rivals[0], entries, others={}), tie=str(tie))


def in_place(path: Path, manifest: Manifest) -> Submission:
    """This very file, with the Python files around it. Raises OSError, Refused or source.Unreadable."""
    entry = _entry(path, path.parent)
    work = Candidate(entry, candidates.read(entry, manifest), manifest)
    return _submission(work, _around(path.parent), others={})


def choose(
    entries: list[Entry], unopened: dict[str, str], manifest: Manifest, among: list[Entry] | None = None
) -> Submission:
    """The work among some files, with its helpers. Raises Refused.

    `unopened` says why for each archive that could not be opened. In a student's own folder, the work is `among`
    only some of the entries.
    """
    found, unread = candidates.gather(entries if among is None else among, manifest)
    troubles = [*unread.values(), *unopened.values()]
    if not found:
        if troubles:
            raise Refused(troubles[0])
        if not entries:
            raise Refused("The upload is empty.")
        raise Refused(f"Found {candidates.listed(entries)}, but no file with the functions of {manifest.name}.")
    choice = candidates.choose(found)
    work = choice.work

    # What cannot be read may be the work, so a file of a lesser name, or stubs, must not be graded in its place.
    for entry, why in unread.items():
        if candidates.rank(entry, manifest) < work.rank:
            raise Refused(why)
    if troubles and among is None and not work.answers and "import *" not in work.document.text:
        raise Refused(troubles[0])

    others = {str(candidate.entry.path): why for candidate, why in choice.reasons.items()}
    others |= {str(entry.path): why for entry, why in unread.items()}
    others |= unopened
    redundant = {str(candidate.entry.path) for candidate in choice.redundant}
    passed_over = [name for name in others if name not in redundant]
    return replace(_submission(work, entries, others), passed_over=passed_over)


def _entry(path: Path, folder: Path) -> Entry:
    name = path.relative_to(folder).as_posix()
    return Entry(PurePosixPath(name), path.stat().st_size, read=path.read_bytes)


def _around(folder: Path) -> list[Entry]:
    entries = []
    for pattern in ("*.py", "*.ipynb", "*/*.py"):
        for path in sorted(folder.glob(pattern)):
            parts = path.relative_to(folder).parts
            if path.is_file() and not any(map(is_clutter, parts)):
                entries.append(_entry(path, folder))
    return entries


def _is_untouched_notebook(entry: Entry, digests: set[str]) -> bool:
    return entry.path.suffix == ".ipynb" and hashlib.sha256(entry.read()).hexdigest() in digests


def _submission(work: Candidate, entries: list[Entry], others: dict[str, str]) -> Submission:
    document = work.document
    helpers = _helpers(work, entries, others)
    return Submission(
        name=str(work.entry.path),
        text=document.text,
        helpers=helpers | document.helpers,
        cells=document.cells,
        others=others,
        notes=document.notes,
    )


def _helpers(work: Candidate, entries: list[Entry], others: dict[str, str]) -> dict[str, bytes]:
    """The Python files in or below the work's folder, except those that might have been the work."""
    folder = work.entry.path.parent
    beside = dict[str, Entry]()
    for entry in entries:
        if entry.path.suffix != ".py" or not entry.path.is_relative_to(folder):
            continue
        name = entry.path.relative_to(folder).as_posix()
        if entry.path != work.entry.path and name != work.manifest.filename and str(entry.path) not in others:
            beside[name] = entry
    if sum(entry.size for entry in beside.values()) > MAX_HELPER_BYTES:
        raise Refused("The Python files beside your answers are too large: the limit is 8 MB in all.")
    return {name: entry.read() for name, entry in beside.items()}
