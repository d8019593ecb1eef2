"""Gradescope: a folder a submission, and `submission_metadata.yml`, which says whose each is."""

from __future__ import annotations

import math
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml

from autograder.classes.concerns import Concern, Topic
from autograder.classes.downloads.handin import Attempt, Handin, Piece
from autograder.classes.downloads.reader import Context, Reader
from autograder.classes.identity.person import Person
from autograder.errors import GradeworkError

METADATA = "submission_metadata.yml"
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # A base loader keeps an id such as 007 as text.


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
    for key, unlisted in folders.items():
        handins.append(_unsigned(key, unlisted, f"{METADATA} does not say whose it is."))
    return handins


def _records(metadata: Path) -> dict[str, Any]:
    try:
        text = metadata.read_text(encoding="utf-8-sig")
        text = re.sub(r"(?m)^\.\.\.\s*$", "", text)  # Real exports can hold a bare `...` between entries.
        records = yaml.load(text, LOADER)
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise GradeworkError(f"{METADATA} is not valid YAML in UTF-8: {error}") from None
    if not isinstance(records, dict):
        raise GradeworkError(f"{METADATA} lists no submissions.")
    return records


def _handin(key: str, record: Any, folder: Path | None) -> Handin:
    concerns = []
    people = [_person(key, submitter) for submitter in record.get(":submitters") or []]
    if not people:
        people = [Person(key)]
        concerns.append(Concern(Topic.MATCH, f"{METADATA} names no submitter."))
    submitted = _text(record, ":created_at")
    time = _time(submitted)
    if submitted and not time:
        concerns.append(Concern(Topic.FILES, f"Its time, {submitted}, cannot be read."))
    if not folder:
        concerns.append(Concern(Topic.FILES, f"{METADATA} lists {key}, but the download has no such folder."))
    score = float(_text(record, ":score") or "nan")
    return Handin(
        people=tuple(people),
        attempts=_attempts(folder, time),
        submitted=submitted,
        previous=score if math.isfinite(score) else None,
        concerns=tuple(concerns),
    )


def _unsigned(key: str, folder: Path | None, reason: str) -> Handin:
    return Handin((Person(key),), _attempts(folder, None), concerns=(Concern(Topic.MATCH, reason),))


def _attempts(folder: Path | None, time: datetime | None) -> tuple[Attempt, ...]:
    if not folder:
        return ()
    return (Attempt((Piece(folder),), time),)


def _person(key: str, submitter: Any) -> Person:
    email = _text(submitter, ":email")
    name = _text(submitter, ":name") or email or key
    return Person(name, id=_text(submitter, ":sid"), email=email, id_kind="sis")


def _time(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(re.sub(r" (?=Z|[+-]\d)", "", text))
    except ValueError:
        return None


def _text(table: Any, field: str) -> str:
    value = str(table.get(field, "")).strip()
    return "" if value in ("~", "null") else value


READER = Reader("Gradescope", _claims, _read, own_files=(METADATA,))
