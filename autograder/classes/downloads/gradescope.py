"""Gradescope: a folder a submission, and `submission_metadata.yml`, which says whose each is."""

from __future__ import annotations

import math
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml

from autograder.classes.downloads.reader import Context, Reader
from autograder.classes.roster import Attempt, Concern, Handin, Person, Piece, Topic
from autograder.errors import GradeworkError

METADATA = "submission_metadata.yml"


def _claims(entry: Path) -> bool:
    return entry.name == METADATA or (entry.is_dir() and (entry.parent / METADATA).is_file())


def _read(entries: list[Path], context: Context) -> list[Handin]:
    folders = {entry.name: entry for entry in entries}
    handins = []
    for key, record in _records(folders.pop(METADATA)).items():
        folder = folders.pop(key, None)
        try:
            handins.append(_handin(key, record, folder))
        except (AttributeError, TypeError, ValueError):
            handins.append(_unsigned(key, folder, f"Its entry in {METADATA} cannot be read."))
    return handins + [_unsigned(key, path, f"{METADATA} does not say whose it is.") for key, path in folders.items()]


def _records(metadata: Path) -> dict[str, Any]:
    try:
        # Real exports can hold a bare `...` between entries. The base loader keeps an id such as 007 as text.
        text = re.sub(r"(?m)^\.\.\.\s*$", "", metadata.read_text(encoding="utf-8-sig"))
        records = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise GradeworkError(f"{METADATA} is not valid YAML in UTF-8: {error}") from None
    if not isinstance(records, dict):
        raise GradeworkError(f"{METADATA} lists no submissions.")
    return records


def _text(table: Any, field: str) -> str:
    value = str(table.get(field, "")).strip()
    return "" if value in ("~", "null") else value


def _handin(key: str, record: Any, folder: Path | None) -> Handin:
    people = tuple(
        Person(_text(who, ":name") or _text(who, ":email") or key, _text(who, ":sid"), _text(who, ":email"), "sis")
        for who in record.get(":submitters") or []
    )
    submitted, score = _text(record, ":created_at"), float(_text(record, ":score") or "nan")
    concerns = [] if people else [Concern(Topic.MATCH, f"{METADATA} names no submitter.")]
    time = None
    try:
        time = datetime.fromisoformat(re.sub(r" (?=Z|[+-]\d)", "", submitted)) if submitted else None
    except ValueError:
        concerns.append(Concern(Topic.FILES, f"Its time, {submitted}, cannot be read."))
    if not folder:
        concerns.append(Concern(Topic.FILES, f"{METADATA} lists {key}, but the download has no such folder."))
    attempts = (Attempt((Piece(folder),), time),) if folder else ()
    previous = score if math.isfinite(score) else None
    return Handin(people or (Person(key),), attempts, (), submitted, previous, tuple(concerns))


def _unsigned(key: str, folder: Path | None, reason: str) -> Handin:
    attempts = (Attempt((Piece(folder),)),) if folder else ()
    return Handin((Person(key),), attempts, concerns=(Concern(Topic.MATCH, reason),))


READER = Reader("Gradescope", _claims, _read, own_files=(METADATA,))
