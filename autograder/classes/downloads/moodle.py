"""Moodle: a folder `Name_number_assignsubmission_file`, or that stem and `_file`."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from autograder.classes.downloads.reader import Context, Reader
from autograder.classes.roster import Attempt, Handin, Person, Piece

NAME = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_(?P<plugin>[a-z]+)_?(?P<file>.*)", re.DOTALL)


def _read(entries: list[Path], context: Context) -> list[Handin]:
    uploads = defaultdict[Person, list[Piece]](list)
    others = defaultdict[Person, list[Piece]](list)  # Such as text that was typed in.
    for entry in entries:
        if match := NAME.fullmatch(entry.name):
            person = Person(match["name"] or match["id"], match["id"], id_kind="moodle")
            piece = Piece(entry, "" if entry.is_dir() else match["file"])
            (uploads if match["plugin"] == "file" else others)[person].append(piece)
    return [
        Handin((person,), (Attempt(tuple(uploads[person])),), tuple(piece.path for piece in others[person]))
        if person in uploads
        else Handin((person,), (Attempt(tuple(others[person])),))
        for person in sorted({*uploads, *others}, key=lambda person: (person.name, person.id))
    ]


READER = Reader("Moodle", lambda entry: bool(NAME.fullmatch(entry.name)), _read)
