"""Finds the written work among a student's files, whichever of them holds the code."""

from __future__ import annotations

import json
import re
from pathlib import PurePosixPath

from hwkit.core.loading import notebook
from hwkit.core.loading.entries import Entry, Refused
from hwkit.core.loading.source import Unreadable
from hwkit.core.loading.writing import Attachment, Writing, WrittenWork
from hwkit.core.model.manifest import MANIFEST_FILE
from hwkit.core.written import pictures
from hwkit.core.written.documents import Reader
from hwkit.core.written.handed_out import HandedOut
from hwkit.core.written.pictures import Album
from hwkit.core.written.placing import UNPLACED

MAX_TEXT_MEGABYTES = 20  # Pasted pictures make a text large.
MAX_MEGABYTES = 100  # Of a notebook, and of a file that is linked.
MAX_UNLABELLED = 20_000  # A longer text without any label is more likely a log or data, and is linked.
TEXTS = {".md", ".markdown", ".txt", ".text", ".rmd", ".qmd", ".rst"}
CODE_AND_DATA = {
    *(".pyc", ".pyi", ".sh", ".bat", ".toml", ".json", ".jsonl", ".yml", ".yaml", ".ini", ".cfg", ".lock", ".log"),
    *(".csv", ".tsv", ".npy", ".npz", ".pt", ".pth", ".pkl", ".bin", ".safetensors", ".gz", ".db", ".notebook"),
}
NOT_WRITTEN = re.compile(r"handout.*\.html?|requirements.*\.txt|stubs\.txt|license|makefile|agents\.md", re.IGNORECASE)
MADE_BY_RUNS = {"_kit", "data", "results", "pictures"}  # The folders that the kit and the experiments fill.
NAMED_AS_ANSWERS = re.compile(r"answer|written|write-?up|(?<![a-z0-9])w\d", re.IGNORECASE)
SCRIPT = re.compile(r"\.py\b[^.]*(\.txt)?$", re.IGNORECASE)
BETWEEN_FILES = "\n\n---\n\n"


def find(entries: list[Entry], handed: HandedOut) -> WrittenWork:
    """All that these files say beyond what was handed out. An assignment without written questions has none."""
    if not handed.questions:
        return WrittenWork()
    foreign = _folders_of_other_assignments(entries, handed)
    entries = [entry for entry in entries if foreign.isdisjoint(entry.path.parents)]
    # The README around the assignments' folders is that of whichever zip the student unpacked last.
    course_readmes = {entry.path.parents[2] / "README.md" for entry in entries if _is_manifest(entry)}
    album = Album(entries)
    texts: dict[str, dict[str, str]] = {}  # By label, and then by file.
    linked: dict[Entry, str] = {}  # With the problem, if there is one.
    for entry in sorted(entries, key=lambda entry: entry.path):
        if not _may_hold_answers(entry, handed):
            continue
        try:
            found = _read(Reader(file=entry, handed=handed, album=album))
        except (Unreadable, Refused) as problem:
            linked[entry] = _without_name(str(problem), entry)
            continue
        if found is None:
            linked[entry] = ""
            continue
        if entry.path in course_readmes:
            found.pop(UNPLACED, None)
        for label, text in found.items():
            texts.setdefault(label, {})[str(entry.path)] = text

    writings = {label: _merged(by_file, album) for label, by_file in texts.items()}
    shown = {address for writing in writings.values() for address in writing.pictures}
    attachments = {}
    for entry, why in linked.items():
        if album.address_of(entry) not in shown:
            attachment = _attachment(entry, why)
            attachments[attachment.digest] = attachment
    return WrittenWork(
        answers={label: writings[label] for label in handed.questions if label in writings},
        unplaced=writings.get(UNPLACED),
        attachments=tuple(attachments.values()),
    )


def _is_manifest(entry: Entry) -> bool:
    return entry.path.match(f"*/{MANIFEST_FILE}")


def _folders_of_other_assignments(entries: list[Entry], handed: HandedOut) -> set[PurePosixPath]:
    """Some students hand in their folder for the whole course, in which every assignment has a W1."""
    folders = set()
    for entry in entries:
        if _is_manifest(entry):
            try:
                if json.loads(entry.read())["name"] != handed.manifest.name:
                    folders.add(entry.path.parents[1])
            except (Refused, ValueError, KeyError, TypeError, RecursionError):
                continue  # Nothing shows that it is another's.
    # Work that was done in the wrong folder is still the work.
    code = [entry for entry in entries if entry.path.stem == handed.manifest.module]
    return folders - {entry.path.parent for entry in code}


def _may_hold_answers(entry: Entry, handed: HandedOut) -> bool:
    path = entry.path
    if not entry.size or path.suffix.lower() in CODE_AND_DATA or NOT_WRITTEN.fullmatch(path.name):
        return False
    if NAMED_AS_ANSWERS.search(path.name) or path.suffix.lower() in (".md", ".ipynb", ".pdf", ".docx"):
        return not (path.suffix != ".md" and _is_handed_out(path, handed))
    is_made_by_a_run = not MADE_BY_RUNS.isdisjoint(path.parent.parts) and path.suffix.lower() not in (".jpg", ".jpeg")
    return not is_made_by_a_run and not _is_handed_out(path, handed)


def _is_handed_out(path: PurePosixPath, handed: HandedOut) -> bool:
    return any(f"/{path}".endswith(f"/{name}") for name in [*handed.files, *handed.manifest.files])


def _read(reader: Reader) -> dict[str, str] | None:
    """The file's text by its label, or None if the marker must open it. Raises Unreadable or Refused."""
    entry = reader.file
    suffix = entry.path.suffix.lower()
    is_script = bool(SCRIPT.search(entry.path.name))
    is_named = bool(NAMED_AS_ANSWERS.search(entry.path.name))
    is_text = suffix in TEXTS or (is_named and not suffix)
    if entry.size > MAX_MEGABYTES * 2**20:
        raise Unreadable(f"This file is too large: the limit is {MAX_MEGABYTES} MB.")
    if suffix in pictures.SUFFIXES:
        return None
    data = entry.read()
    if suffix == ".ipynb" or notebook.looks_like_one(data):
        return reader.notebook(data)
    if not is_text and not is_script:
        return None
    if len(data) > MAX_TEXT_MEGABYTES * 2**20:
        raise Unreadable(f"This file is too large to be shown: the limit is {MAX_TEXT_MEGABYTES} MB.")
    if is_script:
        return reader.script(data.decode("utf-8-sig", "replace"))
    found = reader.text(_decoded(data))
    if not is_named and list(found) == [UNPLACED] and len(found[UNPLACED]) > MAX_UNLABELLED:
        return None
    return found


def _decoded(data: bytes) -> str:
    problem = Unreadable("This file cannot be read as text, because it is not saved as plain text in UTF-8.")
    if b"\0" in data:
        raise problem
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise problem from None


def _attachment(entry: Entry, problem: str) -> Attachment:
    name = str(entry.path)
    if entry.size > MAX_MEGABYTES * 2**20:
        return Attachment(name=name, data=None, problem=problem)
    try:
        return Attachment(name=name, data=entry.read(), problem=problem)
    except Refused as reason:
        return Attachment(name=name, data=None, problem=_without_name(str(reason), entry))


def _without_name(problem: str, entry: Entry) -> str:
    """An archive's name often holds the student's."""
    for folder in entry.path.parent.parts:
        if problem.startswith(f"{folder[:100]} is "):
            return problem.replace(folder[:100], "Its archive", 1)
    return problem


def _merged(by_file: dict[str, str], album: Album) -> Writing:
    """What several files say to one question. A text that another begins with, as a draft may, is shown once."""
    kept = dict[str, str]()  # By its words.
    for text in sorted(by_file.values(), key=lambda text: (-len(text), text)):
        words = f" {' '.join(text.split())} "
        if not any(longer.startswith(words) for longer in kept):
            kept[words] = text
    text = BETWEEN_FILES.join(kept.values())
    return Writing(text=text, pictures=album.shown_in(text), files=(*by_file, *album.files_in(text)))
