"""Blackboard: a flat folder of `assignment_username_attempt_time_file`, with a receipt `….txt` for each attempt."""

from __future__ import annotations

import re
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from autograder.classes.downloads.reader import Context, Reader
from autograder.classes.roster import Attempt, Handin, Person, Piece
from autograder.errors import GradeworkError

NAME = re.compile(r"(?P<head>.+?_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))", re.DOTALL)
RECEIPT = re.compile(r"[^:\n]+: *(?P<name>.*?) *\((?P<user>[^()\n]+)\)\s*")  # Name: Ana Ruiz (aruiz)


def _time(entry: Path) -> datetime | None:
    try:
        return datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S") if (match := NAME.fullmatch(entry.name)) else None
    except ValueError:
        return None


def _read(entries: list[Path], context: Context) -> list[Handin]:
    attempts = defaultdict[str, dict[datetime, list[Piece]]](dict)
    receipts = defaultdict[str, list[Path]](list)
    for entry in entries:
        if (match := NAME.fullmatch(entry.name)) and (time := _time(entry)):
            pieces = attempts[match["head"]].setdefault(time, [])
            if match["file"]:
                pieces.append(Piece(entry, match["file"]))
            else:
                receipts[match["head"]].append(entry)
    signed = {head: person for head, paths in receipts.items() if (person := _signed(head, paths[-1]))}
    title = _title(list(attempts), signed, context)
    return [
        Handin(
            (signed.get(head) or Person(head[len(title) :], head[len(title) :], id_kind="login"),),
            tuple(Attempt(tuple(own[time]), time) for time in sorted(own)),
            tuple(receipts[head]),
        )
        for head, own in attempts.items()
    ]


def _signed(head: str, receipt: Path) -> Person | None:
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
        starts = [heads[0][: match.end()] for match in re.finditer("_", heads[0])]
        options = [start for start in reversed(starts) if all(head[:-1].startswith(start) for head in heads)]
        known = {user.casefold() for user in context.known("login")}
        best = max(options, key=lambda o: sum(head[len(o) :].casefold() in known for head in heads), default=None)
        titles = {best} if best else {head.rpartition("_")[0] + "_" for head in heads}
    title = min(titles)
    if other := next((head for head in heads if not head.startswith(title)), None) or max(titles - {title}, default=""):
        raise GradeworkError(
            f"This Blackboard download mixes assignments: some names start with {title}, and one with {other}. "
            "Grade one assignment at a time."
        )
    return title


READER = Reader("Blackboard", lambda entry: _time(entry) is not None, _read)
