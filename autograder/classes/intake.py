"""Reads a class download: Gradescope's, Canvas's, Moodle's, or a plain folder."""

from __future__ import annotations

import math
import os
import re
import shutil
import statistics
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml

from autograder import upload
from autograder.classes import archive
from autograder.classes.roster import Handin, Person, Roster
from autograder.errors import GradeworkError

METADATA = "submission_metadata.yml"
MOODLE = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)_?(?P<file>.*)", re.DOTALL)
CANVAS_IDS = re.compile(r"(?=_(\d+)_(\d+)_(.+))", re.DOTALL)
CANVAS_RESUBMITTED = re.compile(r"(-\d+|-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})+(?=\.\w+$)")
HANDED_IN = {".py", ".zip", ".ipynb", ".pdf"}


def read(export: Path, scratch: Path, filename: str, canvas_ids: Collection[str], due: datetime | None) -> Roster:
    """`scratch` is an empty folder for unpacked and regrouped files. `filename` is the answer file's name."""
    root, failed = export, []
    if not export.is_dir():
        root = scratch / "export"
        root.mkdir()
        failed = archive.unpack(export, root)
    entries = _entries(root)
    while _is_wrapper(entries, filename):
        entries = _entries(entries[0])
    if metadata := next((entry for entry in entries if entry.name == METADATA), None):
        roster = _gradescope(metadata, entries, due)
    elif any(MOODLE.fullmatch(entry.name) for entry in entries):
        roster = _moodle(entries, scratch)
    elif entries and 2 * sum(bool(_canvas_readings(entry)) for entry in entries) >= len(entries):
        roster = _canvas(entries, scratch, canvas_ids)
    else:
        roster = _plain(entries)
    if not roster.handins:
        raise GradeworkError(f"{export} holds no submission.")
    roster.unmatched += failed
    return roster


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not upload.is_clutter(path.name))


def _is_wrapper(entries: list[Path], filename: str) -> bool:
    """Whether all lies in one folder, and that folder is not a single student's."""
    if len(entries) != 1 or not entries[0].is_dir() or entries[0].is_symlink():
        return False
    return not (MOODLE.fullmatch(entries[0].name) or (entries[0] / filename).exists())


def _plain(entries: list[Path]) -> Roster:
    roster = Roster("a folder")
    for entry in entries:
        if entry.is_dir() or HANDED_IN.intersection(suffix.lower() for suffix in entry.suffixes):
            name = entry.name if entry.is_dir() else re.sub(r"(\.py)?\.\w+$", "", entry.name)
            roster.handins.append(Handin((Person(name, name),), entry))
        else:
            roster.unmatched.append(f"{entry.name}: not a submission.")
    return roster


def _gradescope(metadata: Path, entries: list[Path], due: datetime | None) -> Roster:
    try:
        # Real exports can hold a bare `...` between entries. The base loader keeps an id such as 007 as text.
        text = re.sub(r"(?m)^\.\.\.\s*$", "", metadata.read_text(encoding="utf-8-sig"))
        records = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise GradeworkError(f"{METADATA} is not valid YAML in UTF-8: {error}") from None
    if not isinstance(records, dict):
        raise GradeworkError(f"{METADATA} lists no submissions.")
    roster, folders = Roster("Gradescope"), {entry.name: entry for entry in entries if entry != metadata}
    for key, record in records.items():
        try:
            roster.handins.append(_gradescope_handin(key, record, folders.get(key), due))
            folders.pop(key, None)
        except (AttributeError, TypeError, ValueError):
            roster.unmatched.append(f"{key}: its entry in {METADATA} cannot be read.")
    for name, entry in folders.items():
        roster.unmatched.append(f"{name}: {METADATA} does not say whose it is.")
        if entry.is_dir():
            roster.handins.append(Handin((Person(name),), entry))
    return roster


def _gradescope_handin(key: str, record: Any, folder: Path | None, due: datetime | None) -> Handin:
    def text(table: Any, field: str) -> str:
        value = str(table.get(field, "")).strip()
        return "" if value in ("~", "null") else value

    people = tuple(
        Person(text(who, ":name"), text(who, ":sid"), text(who, ":email"), "sis")
        for who in record.get(":submitters") or []
    )
    submitted, score = text(record, ":created_at"), float(text(record, ":score") or "nan")
    late = None
    if due and submitted:
        late = datetime.fromisoformat(re.sub(r" (?=Z|[+-]\d)", "", submitted)).astimezone() > due
    return Handin(people or (Person(key),), folder, submitted, late, score if math.isfinite(score) else None)


def _moodle(entries: list[Path], scratch: Path) -> Roster:
    roster, paths = Roster("Moodle"), dict[Person, Path]()
    for entry in entries:
        match = MOODLE.fullmatch(entry.name)
        if not match:
            roster.unmatched.append(f"{entry.name}: not named as Moodle names a submission.")
            continue
        person = Person(match["name"], match["id"], id_kind="moodle")
        if "_assignsubmission_file" not in entry.name:
            paths.setdefault(person, entry)
        elif entry.is_dir():
            paths[person] = entry
        else:  # Downloaded without folders.
            paths[person] = _gather(entry, scratch / match["id"], match["file"] or entry.name)
    roster.handins = [Handin((person,), path) for person, path in paths.items()]
    return roster


@dataclass(frozen=True)
class _CanvasFile:
    path: Path
    name: str
    late: bool
    user: str
    attachment: str
    file: str


def _canvas_readings(path: Path) -> list[_CanvasFile]:
    """Every way to read the name: a student's name, and a file's, can hold numbers too."""
    readings = []
    for match in CANVAS_IDS.finditer(path.name) if not path.is_dir() else ():
        words = path.name[: match.start()].split("_")
        name = "_".join(word for word in words if word != "LATE")
        readings.append(_CanvasFile(path, name, "LATE" in (words[0], words[-1]), match[1], match[2], match[3]))
    return readings


def _canvas(entries: list[Path], scratch: Path, known_ids: Collection[str]) -> Roster:
    roster, by_user = Roster("Canvas"), defaultdict[str, list[_CanvasFile]](list)
    readings = {entry: _canvas_readings(entry) for entry in entries}
    certain = [options[0] for options in readings.values() if len(options) == 1]
    usual = [statistics.median(len(getattr(f, part)) for f in certain) for part in ("user", "attachment") if certain]

    def plausibility(file: _CanvasFile) -> tuple[float, ...]:
        lengths = len(file.user), len(file.attachment)
        oddness = sum(abs(length - typical) for length, typical in zip(lengths, usual, strict=False))
        return file.user in known_ids, f"LATE_{file.user}_" in file.path.name, -oddness, min(lengths)

    for entry, options in readings.items():
        if not options:
            roster.unmatched.append(f"{entry.name}: not named as Canvas names an uploaded file.")
            continue
        file = max(options, key=plausibility)
        by_user[file.user].append(file)
        if len(options) > 1 and not any(plausibility(file)[:2]):
            roster.unmatched.append(f"{entry.name}: its numbers can be read in two ways; taken as user {file.user}.")
    for user, files in by_user.items():
        files.sort(key=lambda file: int(file.attachment))
        newest = {CANVAS_RESUBMITTED.sub("", file.file): file for file in files}
        for name, file in newest.items():
            folder = _gather(file.path, scratch / user, name)
        late = any(file.late for file in newest.values())
        roster.handins.append(Handin((Person(files[-1].name, user, id_kind="canvas"),), folder, late=late))
    return roster


def _gather(path: Path, folder: Path, name: str) -> Path:
    """Put a student's file into their folder, under the name that they gave it."""
    folder.mkdir(exist_ok=True)
    target = folder / (name.lstrip(".") or "file")
    try:
        os.link(path, target, follow_symlinks=False)
    except OSError:  # Another file system.
        shutil.copyfile(path, target, follow_symlinks=False)
    return folder
