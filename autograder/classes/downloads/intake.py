"""Opens a download, tells whose format it has, and accounts for every file in it."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from autograder.classes.downloads import archive, blackboard, brightspace, canvas, drafts, gradescope, moodle, plain
from autograder.classes.downloads.assembly import account, assemble
from autograder.classes.downloads.reader import Context, Reader
from autograder.classes.roster import Concern, Download, Fate, File, Handin, Topic
from autograder.errors import GradeworkError
from hwkit.core.loading.entries import CLUTTER

# An entry is the first's that claims it, so Canvas comes after those whose names nobody makes by chance.
SYSTEMS = {
    "gradescope": gradescope.READER,
    "moodle": moodle.READER,
    "blackboard": blackboard.READER,
    "brightspace": brightspace.READER,
    "canvas": canvas.READER,
}
READERS = SYSTEMS | {"folder": plain.READER}
LITTER = {"__MACOSX", "__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", ".ipynb_checkpoints"}


def read(export: Path, scratch: Path, context: Context, source: str | None) -> Download:
    """`scratch` is a new folder for unpacked and regrouped files. `source` is a key of READERS."""
    root, failed = export, {}
    if not export.is_dir():
        root = scratch / "export"
        root.mkdir(parents=True)
        failed = archive.unpack(export, root)
    entries, outside = _top(root, context)
    reader = READERS[source] if source else _recognise(entries, context)
    claimed = [entry for entry in entries if reader.claims(entry)]
    handins = reader.read(claimed, context) if claimed else []
    if not handins:
        raise GradeworkError(f"{export} holds no submission{f' in the format of {reader.title}' * bool(source)}.")
    handins = [assemble(handin, scratch / str(index), context.manifest) for index, handin in enumerate(handins)]
    strays, notes = list[File](), list[str]()
    for entry in [
        *outside,
        *(entry for entry in entries if entry.name in reader.own_files or not reader.claims(entry)),
    ]:
        if _is_litter(entry) or entry.name in reader.own_files:
            strays.append(File(entry, Fate.LISTED, "made by a program"))
        else:
            why = "holds answers, but is nobody's" if drafts.text_of(entry, context.manifest) else "not a submission"
            strays += account(entry, Fate.LISTED, why)
            notes.append(f"{entry.relative_to(root)}: {why}. It was not graded.")
    notes += [f"{name}: {why}." for name, why in failed.items()]
    known = {file.path for file in strays}.union(file.path for handin in handins for file in handin.files)
    strays += [
        File(root / name.lstrip("/"), Fate.LISTED, why) for name, why in failed.items() if root / name not in known
    ]
    return Download(reader.title, root, [_with_damage(h, root, failed) for h in handins], strays, notes)


def _recognise(entries: list[Path], context: Context) -> Reader:
    """The system whose names fit all that holds answers, else a plain folder. Anything between is not guessed."""
    systems = {entry: _system(entry) for entry in entries}
    if "gradescope" in systems.values():
        return gradescope.READER
    found = [name for name in SYSTEMS if name in systems.values()]
    if not found:
        return plain.READER
    name, reader = found[0], SYSTEMS[found[0]]
    claimed = [entry for entry in entries if reader.claims(entry)]
    rest = [entry for entry in entries if not reader.claims(entry) and drafts.text_of(entry, context.manifest)]
    if reader is canvas.READER and (len(rest) > len(claimed) or canvas.has_no_ids(claimed)):
        return plain.READER
    if rest:
        doubt = f"{claimed[0].name} is named so, but {rest[0].name} is not, and holds answers"
    else:
        doubt = reader.doubt(reader.read(claimed, context), context)
    if doubt:
        raise GradeworkError(
            f"Cannot tell whether this is a download from {reader.title}: {doubt}. "
            f"Give --from {name} if it is, or --from folder if each file or folder is one student."
        )
    return reader


def _system(entry: Path) -> str | None:
    return next((name for name, reader in SYSTEMS.items() if reader.claims(entry)), None)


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
    outside = list[Path]()
    while True:
        entries = sorted(entry for entry in folder.iterdir() if not _is_hidden(entry))
        outside += sorted(filter(_is_hidden, folder.iterdir()))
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
        return not any(drafts.text_of(entry, context.manifest) for entry in others)
    is_work = any(child.is_file() and child.stem.lower() == context.manifest.module.lower() for child in children)
    return not is_work and not any(map(plain.READER.claims, others))


def _with_damage(handin: Handin, root: Path, failed: dict[str, str]) -> Handin:
    own = [piece.path for attempt in handin.attempts for piece in attempt.pieces]
    lost = [f"{name}: {why}." for name, why in failed.items() if any(map((root / name).is_relative_to, own))]
    if not lost:
        return handin
    return replace(handin, damaged=True, concerns=(*handin.concerns, Concern(Topic.FILES, " ".join(lost))))
