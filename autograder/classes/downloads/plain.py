"""A plain folder: each file or folder is one student, named after it."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from autograder.classes.downloads.handin import Attempt, Handin, Piece, System
from autograder.classes.downloads.reader import Context, Reader
from autograder.classes.identity.person import Person

HANDED_IN = {".py", ".ipynb", ".pdf", ".zip", ".tar", ".tgz", ".rar", ".7z"}


def _claims(entry: Path) -> bool:
    return entry.is_dir() or not HANDED_IN.isdisjoint(suffix.lower() for suffix in entry.suffixes)


def _read(entries: list[Path], context: Context) -> list[Handin]:
    """`ana.py`, `ana.pdf` and `ana/` are one student's."""
    pieces = defaultdict[str, list[Piece]](list)
    for entry in entries:
        name = entry.name if entry.is_dir() else re.sub(r"(?i)(\.py|\.tar)?\.\w+$", "", entry.name)
        pieces[name].append(Piece(entry))
    handins = []
    for name, own in pieces.items():
        person = Person(name, id=name)
        handins.append(Handin((person,), (Attempt(tuple(own)),)))
    return handins


READER = Reader(System.FOLDER, _claims, _read)
