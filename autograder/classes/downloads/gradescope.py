"""Gradescope: a folder a submission, and `submission_metadata.yml`, which says whose each is."""

from __future__ import annotations

import math
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml

from autograder.classes.concerns import Concern, Topic
from autograder.classes.downloads.handin import Attempt, Handin, OverLimit, Piece, System
from autograder.classes.downloads.reader import Context, Reader
from autograder.classes.identity.person import Person
from autograder.errors import GradeworkError
from autograder.gradescope.tries import OVER
from hwkit.core.model.report import Status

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
            handins.append(_handin(key, record, folder, context.manifest.version))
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


def _handin(key: str, record: Any, folder: Path | None, version: str) -> Handin:
    concerns = []
    people = [_person(key, submitter) for submitter in record.get(":submitters") or []]
    if not people:
        people = [Person(key)]
        concerns.append(Concern(Topic.MATCH, f"{METADATA} names no submitter."))
    submitted = _text(record, ":created_at")
    time = _time(submitted)
    if not folder:
        concerns.append(Concern(Topic.FILES, f"{METADATA} lists {key}, but the download has no such folder."))
    over_limit = _over_limit(record, time)
    kept_version = _text(_facts(record), "version") or version
    if over_limit and kept_version != version:  # A regrade on Gradescope does the same.
        over_limit = None
        reason = f"It was over the limit, but the score that it kept is of version {kept_version}, so it was graded."
        concerns.append(Concern(Topic.LIMIT, reason))
    return Handin(
        people=tuple(people),
        attempts=_attempts(folder, time),
        submitted=submitted,
        is_time_unread=time is None,
        previous=_score(record, ":score"),
        over_limit=over_limit,
        concerns=tuple(concerns),
    )


def _over_limit(record: Any, time: datetime | None) -> OverLimit | None:
    """What was kept in place of this upload's score, if the autograder refused to grade it."""
    if not _was_over(record):
        return None
    kept = _score(_part(record, ":results"), "score")  # `:score` may include points that were given by hand.
    if kept is None:
        kept = _score(record, ":score")
    graded_at = _time(_text(_facts(record), "kept_from")) or _last_graded(record, time)
    return OverLimit(kept, graded_at=graded_at)


def _last_graded(record: Any, time: datetime | None) -> datetime | None:
    """When the last upload before `time` was made that the autograder graded."""
    graded_times = []
    for earlier in record.get(":history") or []:
        made = _time(_text(earlier, ":created_at"))
        if made and time and made < time and _was_graded(earlier):
            graded_times.append(made)
    return max(graded_times, default=None)


def _was_over(record: Any) -> bool:
    return _text(_facts(record), OVER).lower() == "true"


def _was_graded(record: Any) -> bool:
    status = _text(_facts(record), "status") or Status.GRADED
    return status == Status.GRADED and not _was_over(record) and _score(record, ":score") is not None


def _facts(record: Any) -> dict[str, Any]:
    """What the autograder noted about an upload. No student can write there."""
    return _part(_part(record, ":results"), "extra_data")


def _part(table: Any, field: str) -> dict[str, Any]:
    part = table.get(field)
    return part if isinstance(part, dict) else {}


def _score(table: Any, field: str) -> float | None:
    score = float(_text(table, field) or "nan")
    return score if math.isfinite(score) else None


def _unsigned(key: str, folder: Path | None, reason: str) -> Handin:
    concerns = (Concern(Topic.MATCH, reason),)
    return Handin((Person(key),), _attempts(folder, None), is_time_unread=True, concerns=concerns)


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


READER = Reader(System.GRADESCOPE, _claims, _read, own_files=(METADATA,))
