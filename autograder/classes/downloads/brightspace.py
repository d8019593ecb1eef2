"""Brightspace: a folder an attempt, `user-assignment - Name - Feb 1, 2027 905 PM`, or that stem and ` - file`."""

from __future__ import annotations

import re
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from autograder.classes.downloads.reader import Context, Reader
from autograder.classes.roster import Attempt, Concern, Handin, Person, Piece, Topic

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
WORD = r"[^\W\d_]+"
NAME = re.compile(
    r"(?P<first>\d+)-(?P<second>\d+) - (?P<name>.+?) ?- "
    rf"(?P<when>(?P<date>{WORD}\.? \d\d?|\d\d? {WORD}\.?),? (?P<year>\d{{4}}),? "
    r"(?P<hour>\d\d?)[:_.]?(?P<minute>\d\d)(?:\s?(?P<half>[AaPp])\.?[Mm]\.?)?)"
    r"(?: ?\(\d+\))?(?: - (?P<file>.+))?",
    re.DOTALL,
)


def _read(entries: list[Path], context: Context) -> list[Handin]:
    matches = {entry: match for entry in entries if (match := NAME.fullmatch(entry.name))}
    # One number is the student's and the other the assignment's. The order is not published.
    first, second = ({match[part] for match in matches.values()} for part in ("first", "second"))
    number = "second" if len(first) == 1 and len(second) > 1 else "first"
    by_person = defaultdict[Person, dict[str, list[Path]]](dict)
    for entry, match in matches.items():
        stem = entry.name[: match.start("file") - 3] if match["file"] else entry.name
        by_person[Person(match["name"], match[number], id_kind="brightspace")].setdefault(stem, []).append(entry)
    handins = []
    for person, own in by_person.items():
        attempts = [
            Attempt(tuple(Piece(path, matches[path]["file"] or "") for path in paths), _time(matches[paths[0]]))
            for paths in own.values()
        ]
        concerns = []
        if not all(attempt.time for attempt in attempts) and len(attempts) > 1:
            reason = f"The dates of their attempts cannot be read, so the last is taken to be {list(own)[-1]}."
            concerns.append(Concern(Topic.FILES, reason))
        else:
            attempts.sort(key=lambda attempt: attempt.time or datetime.min)
        handins.append(Handin((person,), tuple(attempts), concerns=tuple(concerns)))
    return handins


def _time(match: re.Match[str]) -> datetime | None:
    """Not by strptime, which reads 105 as 10:5 and takes its months from the locale."""
    day, month = sorted(match["date"].lower().split())
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] in "Pp")
    try:
        return datetime(int(match["year"]), MONTHS.index(month[:3]) + 1, int(day), hour, int(match["minute"]))
    except ValueError:
        return None


READER = Reader("Brightspace", lambda entry: bool(NAME.fullmatch(entry.name)), _read, own_files=("index.html",))
