"""Finds the work, and the helper modules beside it, in whatever was uploaded or lies in the student's folder."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from hwkit.core.loading import candidates, written
from hwkit.core.loading.candidates import ONLY_STUBS, Candidate, Tie, is_named
from hwkit.core.loading.entries import Entry, Refused, is_clutter
from hwkit.core.loading.source import NO_CELLS, Cells
from hwkit.core.model.manifest import Manifest

__all__ = ["Refused", "Submission", "choose", "in_folder", "in_place", "is_clutter", "is_named"]

MAX_HELPER_BYTES = 8 * 2**20
UNTOUCHED = "_kit/{}.notebook"  # An empty file, named by the SHA-256 of the notebook as it was handed out.


@dataclass(frozen=True)
class Submission:
    """`name` is the answer file's path in the upload, and `text` its Python source, also if it is a notebook."""

    name: str
    text: str
    helpers: dict[str, bytes]  # By their path from its folder.
    cells: Cells = NO_CELLS
    written: dict[str, str] = field(default_factory=dict)  # By the question's label.
    others: dict[str, str] = field(default_factory=dict)  # Each file that might have been the work, and why it is not.
    tie: str = ""  # On the student's computer: why the grader would refuse the whole folder.

    @property
    def passed_over(self) -> list[str]:
        """The files that may hold answers that are not graded."""
        return [name for name, why in self.others.items() if not why.startswith((ONLY_STUBS, "all its"))]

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
        here = [e for e in here if e.path.suffix != ".ipynb" or hashlib.sha256(e.read()).hexdigest() not in untouched]
    try:
        return choose(entries, {}, manifest, here)
    except Tie as tie:  # A backup must not stop the tests.
        return replace(_upload(tie.rivals[0], entries, {}), tie=str(tie))


def in_place(path: Path, manifest: Manifest) -> Submission:
    """This very file, with the Python files around it. Raises OSError, Refused or source.Unreadable."""
    entry = Entry(PurePosixPath(path.name), path.stat().st_size, path.read_bytes)
    return _upload(Candidate(entry, candidates.read(entry, manifest), manifest), _around(path.parent), {})


def _around(folder: Path) -> list[Entry]:
    found = [path for pattern in ("*.py", "*.ipynb", "*/*.py", written.FILE) for path in sorted(folder.glob(pattern))]
    return [
        Entry(PurePosixPath(path.relative_to(folder).as_posix()), path.stat().st_size, path.read_bytes)
        for path in found
        if path.is_file() and not any(map(is_clutter, path.relative_to(folder).parts))
    ]


def choose(
    entries: list[Entry], unopened: dict[str, str], manifest: Manifest, among: list[Entry] | None = None
) -> Submission:
    found, unread = candidates.gather(entries if among is None else among, manifest)
    troubles = [*unread.values(), *unopened.values()]
    if not found:
        if troubles or not entries:
            raise Refused(troubles[0] if troubles else "The upload is empty.")
        raise Refused(f"Found {candidates.names(entries)}, but no file with the functions of {manifest.name}.")
    chosen, passed = candidates.choose(found)
    if troubles:
        # What cannot be read may be the work, so stubs or a file of a lesser name must not be graded in its place.
        better = [why for entry, why in unread.items() if candidates.rank(entry, manifest) < chosen.rank]
        if better or (among is None and not chosen.answers and "import *" not in chosen.document.text):
            raise Refused((better or troubles)[0])
    others = {str(candidate.entry.path): why for candidate, why in passed.items()}
    others |= {str(entry.path): why for entry, why in unread.items()} | unopened
    return _upload(chosen, entries, others)


def _upload(chosen: Candidate, entries: list[Entry], others: dict[str, str]) -> Submission:
    path, document = chosen.entry.path, chosen.document
    beside = {
        entry.path.relative_to(path.parent).as_posix(): entry
        for entry in entries
        if entry.path.suffix == ".py" and entry.path.is_relative_to(path.parent) and entry.path != path
    }
    beside = {name: e for name, e in beside.items() if name != chosen.manifest.filename and str(e.path) not in others}
    if sum(entry.size for entry in beside.values()) > MAX_HELPER_BYTES:
        raise Refused("The Python files beside your answers are too large: the limit is 8 MB in all.")
    answers = dict[str, str]()
    for entry in entries:
        if entry.path.name.lower() == written.FILE and entry.size <= candidates.MAX_SOURCE_BYTES:
            answers = _merged(answers, written.in_text(entry.read().decode("utf-8-sig", "replace")))
    helpers = {name: entry.read() for name, entry in beside.items()} | document.helpers
    return Submission(str(path), document.text, helpers, document.cells, _merged(answers, document.written), others)


def _merged(first: dict[str, str], second: dict[str, str]) -> dict[str, str]:
    """A question that is answered in two places keeps both answers."""
    texts = {label: dict.fromkeys([first.get(label, ""), second.get(label, "")]) for label in first | second}
    return {label: "\n\n".join(filter(None, both)) for label, both in texts.items()}
