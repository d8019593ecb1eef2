"""Blackboard: a flat folder of `assignment_username_attempt_time_file`, with a receipt `….txt` for each attempt."""

from __future__ import annotations

import re
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from autograder.classes.downloads.handin import Attempt, Handin, Piece, System
from autograder.classes.downloads.reader import Context, Reader
from autograder.classes.identity.person import Person
from autograder.errors import GradeworkError

# The head is the assignment's title and the user name.
NAME = re.compile(r"(?P<head>.+?_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))", re.DOTALL)
RECEIPT = re.compile(r"[^:\n]+: *(?P<name>.*?) *\((?P<user>[^()\n]+)\)\s*")  # Name: Ana Ruiz (aruiz)


def _claims(entry: Path) -> bool:
    return _time(entry) is not None


def _time(entry: Path) -> datetime | None:
    match = NAME.fullmatch(entry.name)
    if not match:
        return None
    try:
        return datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
    except ValueError:
        return None


def _read(entries: list[Path], context: Context) -> list[Handin]:
    uploads = defaultdict[str, dict[datetime, list[Piece]]](dict)
    receipts = defaultdict[str, list[Path]](list)
    for entry in entries:
        match = NAME.fullmatch(entry.name)
        time = _time(entry)
        assert match and time
        pieces = uploads[match["head"]].setdefault(time, [])
        if match["file"]:
            pieces.append(Piece(entry, match["file"]))
        else:
            receipts[match["head"]].append(entry)

    signed = {}
    for head, paths in receipts.items():
        person = _signer(head, paths[-1])
        if person:
            signed[head] = person
    title = _title(list(uploads), signed, context)

    handins = []
    for head, by_time in uploads.items():
        user = head.removeprefix(title)
        person = signed.get(head) or Person(user, user, id_kind="login")
        attempts = tuple(Attempt(tuple(by_time[time]), time) for time in sorted(by_time))
        handins.append(Handin((person,), attempts, receipts=tuple(receipts[head])))
    return handins


def _signer(head: str, receipt: Path) -> Person | None:
    """Whom a receipt names, if that fits the name of its file."""
    if not receipt.is_file():
        return None
    with receipt.open(encoding="utf-8-sig", errors="replace") as file:
        match = RECEIPT.fullmatch(file.readline(500))
    if not match or not head.casefold().endswith(f"_{match['user']}".casefold()):
        return None
    return Person(match["name"] or match["user"], match["user"], id_kind="login")


def _title(heads: list[str], signed: dict[str, Person], context: Context) -> str:
    """What stands before every user name. Both may hold underscores: receipts or the gradebook tell its end."""
    titles = {head[: -len(person.id)] for head, person in signed.items()}
    if not titles:
        titles = _titles_without_receipts(heads, context)
    title, *other_titles = sorted(titles)
    others = [head for head in heads if not head.startswith(title)] or other_titles
    if others:
        raise GradeworkError(
            f"This Blackboard download mixes assignments: some names start with {title}, and one with {others[0]}. "
            "Grade one assignment at a time."
        )
    return title


def _titles_without_receipts(heads: list[str], context: Context) -> set[str]:
    """The common start that leaves most known user names, or else the longest."""

    def is_common(start: str) -> bool:
        return all(head[:-1].startswith(start) for head in heads)

    def known_users(start: str) -> int:
        return sum(bool(context.roster.holders_in("login", head.removeprefix(start))) for head in heads)

    starts = [heads[0][: underscore.end()] for underscore in re.finditer("_", heads[0])]
    longest_first = [start for start in reversed(starts) if is_common(start)]
    if longest_first:
        return {max(longest_first, key=known_users)}
    return {head.rpartition("_")[0] + "_" for head in heads}


READER = Reader(System.BLACKBOARD, _claims, _read)
