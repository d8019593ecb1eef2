"""Opens a download, tells whose format it has, and accounts for every file in it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from autograder.classes.concerns import Concern, Topic
from autograder.classes.downloads import archive, blackboard, brightspace, canvas, gradescope, moodle, plain
from autograder.classes.downloads.archive import LostFile
from autograder.classes.downloads.assembly import account, assemble
from autograder.classes.downloads.handin import Download, Fate, FileFate, Handin
from autograder.classes.downloads.reader import Context, Reader
from autograder.errors import GradeworkError
from hwkit.core.loading.entries import CLUTTER

# An entry is the first's that claims it, so Canvas comes after those whose names nobody makes by chance.
IN_ORDER = (gradescope.READER, moodle.READER, blackboard.READER, brightspace.READER, canvas.READER)
SYSTEMS = {reader.system.value: reader for reader in IN_ORDER}
READERS = SYSTEMS | {"folder": plain.READER}
LITTER = {"__MACOSX", "__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", ".ipynb_checkpoints"}


def read(export: Path, scratch: Path, context: Context, source: str | None) -> Download:
    """`scratch` is a new folder for unpacked and regrouped files. `source` is a key of READERS."""
    root = export
    lost = []
    if not export.is_dir():
        root = scratch / "export"
        root.mkdir(parents=True)
        lost = archive.unpack(export, root)
    entries, outside = _top(root, context)

    reader = READERS[source] if source else _recognise(entries, context)
    claimed = [entry for entry in entries if reader.claims(entry)]
    found = reader.read(claimed, context) if claimed else []
    if not found:
        in_format = f" in the format of {reader.system.called}" if source else ""
        raise GradeworkError(f"{export} holds no submission{in_format}.")
    handins = []
    for index, handin in enumerate(found):
        assembled = assemble(handin, scratch / str(index), context.drafts)
        handins.append(_with_losses(assembled, root, lost))
    handins = list(_with_codes(handins, context.manifest.name))

    unclaimed = [entry for entry in entries if entry.name in reader.own_files or not reader.claims(entry)]
    strays, notes = _strays(outside + unclaimed, root, reader, context)
    accounted = {file.path for file in strays}
    for handin in handins:
        accounted.update(file.path for file in handin.files)
    for file in lost:
        notes.append(f"{file.name}: {file.why}.")
        if root / file.name not in accounted:
            strays.append(FileFate(root / file.name.lstrip("/"), Fate.LISTED, file.why))
    return Download(system=reader.system, root=root, handins=handins, strays=strays, notes=notes, drafts=context.drafts)


def _strays(entries: list[Path], root: Path, reader: Reader, context: Context) -> tuple[list[FileFate], list[str]]:
    """The account of entries that are nobody's, and a note on each that a person may have put there."""
    strays = []
    notes = []
    for entry in entries:
        if _is_litter(entry) or entry.name in reader.own_files:
            strays.append(FileFate(entry, Fate.LISTED, "made by a program"))
            continue
        why = "holds answers, but is nobody's" if context.drafts.read(entry).text else "not a submission"
        strays += account(entry, Fate.LISTED, why)
        notes.append(f"{entry.relative_to(root)}: {why}. It was not graded.")
    return strays, notes


def _recognise(entries: list[Path], context: Context) -> Reader:
    """The system whose names fit all that holds answers, else a plain folder. Anything between is not guessed."""
    seen = set(map(_system, entries))
    found = [name for name in SYSTEMS if name in seen]
    if not found:
        return plain.READER
    name = found[0]
    reader = SYSTEMS[name]
    if reader is gradescope.READER:
        return reader
    claimed = [entry for entry in entries if reader.claims(entry)]
    rest = [entry for entry in entries if not reader.claims(entry) and context.drafts.read(entry).text]
    if reader is canvas.READER and (len(rest) > len(claimed) or canvas.has_no_ids(claimed)):
        return plain.READER
    doubt = ""
    if rest:
        doubt = f"{claimed[0].name} is named so, but {rest[0].name} is not, and holds answers"
    elif reader.doubt:
        doubt = reader.doubt(reader.read(claimed, context), context)
    if doubt:
        raise GradeworkError(
            f"Cannot tell whether this is a download from {reader.system.called}: {doubt}. "
            f"Give --from {name} if it is, or --from folder if each file or folder is one student."
        )
    return reader


def _system(entry: Path) -> str | None:
    for name, reader in SYSTEMS.items():
        if reader.claims(entry):
            return name
    return None


def _is_litter(entry: Path) -> bool:
    return entry.name in LITTER or (entry.name.startswith("._") and not entry.is_dir())


def _is_hidden(entry: Path) -> bool:
    """A student with one name may be listed as ". Suharto", so a dot alone hides nothing."""
    if _is_litter(entry):
        return True
    looks_hidden = re.match(r"\.\S", entry.name) or entry.name in CLUTTER
    return bool(looks_hidden) and _system(entry) in (None, "gradescope")


def _top(folder: Path, context: Context) -> tuple[list[Path], list[Path]]:
    """The entries of the folder that holds the class, and all that lies hidden in it or around it."""
    outside = []
    while True:
        entries = []
        for entry in sorted(folder.iterdir()):
            if _is_hidden(entry):
                outside.append(entry)
            else:
                entries.append(entry)
        folders = [entry for entry in entries if entry.is_dir()]
        if len(folders) != 1 or not _is_wrapper(folders[0], entries, context):
            return entries, outside
        folder = folders[0]
        outside += [entry for entry in entries if entry != folder]


def _is_wrapper(folder: Path, entries: list[Path], context: Context) -> bool:
    """Whether the class lies in this folder, rather than one student's work."""
    if folder.is_symlink() or any(map(_system, entries)):
        return False
    children = list(folder.iterdir())
    others = [entry for entry in entries if entry != folder]
    if any(map(_system, children)):
        return not any(context.drafts.read(entry).text for entry in others)
    module = context.manifest.module.lower()
    is_work = any(child.is_file() and child.stem.lower() == module for child in children)
    return not is_work and not any(map(plain.READER.claims, others))


def _with_losses(handin: Handin, root: Path, lost: list[LostFile]) -> Handin:
    own = []
    for attempt in handin.attempts:
        own += [piece.path for piece in attempt.pieces]
    theirs = [file for file in lost if any(map((root / file.name).is_relative_to, own))]
    if not theirs:
        return handin
    concern = Concern(Topic.FILES, " ".join(f"{file.name}: {file.why}." for file in theirs))
    is_corrupt = any(file.is_corrupt for file in theirs)
    return replace(handin, lacks_a_file=True, is_corrupt=is_corrupt, concerns=(*handin.concerns, concern))


def _with_codes(handins: list[Handin], assignment: str) -> Iterator[Handin]:
    """Only the assignment and who handed in decide a code, so a new download keeps it, and the marks with it."""
    taken = set()
    for handin in handins:
        if not handin.path:
            yield handin
            continue
        authors = sorted(person.email or person.id or person.name for person in handin.people)
        key = ascii([assignment, authors])
        while key in taken:
            key += "+"
        taken.add(key)
        yield replace(handin, code=f"sub-{hashlib.sha256(key.encode()).hexdigest()[:8]}")
