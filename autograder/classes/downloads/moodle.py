"""Moodle: a folder `Name_number_assignsubmission_file`, or that stem and `_file`."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from autograder.classes.downloads.handin import Attempt, Handin, Piece, System
from autograder.classes.downloads.reader import Context, Reader
from autograder.classes.identity.person import Person

# A team's folder has the group's name and id. That of the default group has no number.
NAME = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_(?P<plugin>[a-z]+)_?(?P<file>.*)", re.DOTALL)


def _claims(entry: Path) -> bool:
    return bool(NAME.fullmatch(entry.name))


def _read(entries: list[Path], context: Context) -> list[Handin]:
    uploads = defaultdict[Person, list[Piece]](list)
    others = defaultdict[Person, list[Piece]](list)  # Such as text that was typed in.
    for entry in entries:
        match = NAME.fullmatch(entry.name)
        assert match
        number = match["id"] or ""
        person = Person(match["name"] or number, number, id_kind="moodle")
        piece = Piece(entry, "" if entry.is_dir() else match["file"])
        if match["plugin"] == "file":
            uploads[person].append(piece)
        else:
            others[person].append(piece)
    people = sorted({*uploads, *others}, key=lambda person: (person.name, person.id))
    return [_handin(person, uploads[person], others[person]) for person in people]


def _handin(person: Person, uploads: list[Piece], others: list[Piece]) -> Handin:
    if not uploads:
        return Handin((person,), (Attempt(tuple(others)),))
    extras = tuple(piece.path for piece in others)
    return Handin((person,), (Attempt(tuple(uploads)),), extras=extras)


READER = Reader(System.MOODLE, _claims, _read)
