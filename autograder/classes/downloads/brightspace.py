"""Brightspace: a folder an attempt, `user-assignment - Name - Feb 1, 2027 905 PM`, or that stem and ` - file`."""

from __future__ import annotations

import re
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from autograder.classes.concerns import Concern, Topic
from autograder.classes.downloads import dates
from autograder.classes.downloads.handin import Attempt, Handin, Piece, System
from autograder.classes.downloads.reader import Context, Reader
from autograder.classes.identity.person import Person

WORD = r"[^\W\d_]+"
NAME = re.compile(
    r"(?P<stem>(?P<first>\d+)-(?P<second>\d+) - (?P<name>.+?) ?- "
    rf"(?P<date>{WORD}\.? \d\d?|\d\d? {WORD}\.?),? (?P<year>\d{{4}}),? "
    r"(?P<hour>\d\d?)[:_.]?(?P<minute>\d\d)(?:\s?(?P<half>[AaPp])\.?[Mm]\.?)?"
    r"(?: ?\(\d+\))?)(?: - (?P<file>.+))?",
    re.DOTALL,
)


def _claims(entry: Path) -> bool:
    return bool(NAME.fullmatch(entry.name))


def _read(entries: list[Path], context: Context) -> list[Handin]:
    matches = {}
    for entry in entries:
        match = NAME.fullmatch(entry.name)
        assert match
        matches[entry] = match
    # One number is the student's and the other the assignment's. The order is not published.
    firsts = {match["first"] for match in matches.values()}
    seconds = {match["second"] for match in matches.values()}
    number = "second" if len(firsts) == 1 and len(seconds) > 1 else "first"

    uploads = defaultdict[Person, dict[str, list[Piece]]](dict)
    times = {}
    for entry, match in matches.items():
        person = Person(match["name"], match[number], id_kind="brightspace")
        pieces = uploads[person].setdefault(match["stem"], [])
        pieces.append(Piece(entry, match["file"] or ""))
        times[match["stem"]] = _time(match)
    return [_handin(person, by_stem, times) for person, by_stem in uploads.items()]


def _handin(person: Person, by_stem: dict[str, list[Piece]], times: dict[str, datetime | None]) -> Handin:
    attempts = [Attempt(tuple(pieces), times[stem]) for stem, pieces in by_stem.items()]
    if not all(attempt.time for attempt in attempts):
        last = list(by_stem)[-1]
        concerns = []
        if len(attempts) > 1:
            reason = f"The dates of their attempts cannot be read, so the last is taken to be {last}."
            concerns.append(Concern(Topic.FILES, reason))
        written = last.rpartition("- ")[2]
        return Handin((person,), tuple(attempts), submitted=written, is_time_unread=True, concerns=tuple(concerns))
    attempts.sort(key=lambda attempt: attempt.time or datetime.min)
    return Handin((person,), tuple(attempts))


def _time(match: re.Match[str]) -> datetime | None:
    half = f"{match['half']}M" if match["half"] else ""
    return dates.read(f"{match['date']} {match['year']} {match['hour']}:{match['minute']} {half}")


READER = Reader(System.BRIGHTSPACE, _claims, _read, own_files=("index.html",))
