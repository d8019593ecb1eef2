"""Shows a student their written answers as the marker will get them."""

from __future__ import annotations

import io
import re
import sys
import textwrap
from dataclasses import replace
from pathlib import Path, PurePosixPath

from hwkit.core.loading.entries import Entry, is_clutter
from hwkit.core.loading.writing import MAX_CHARACTERS, Writing, WrittenWork
from hwkit.core.model.manifest import Manifest
from hwkit.core.written import files, pictures
from hwkit.core.written.handed_out import HandedOut

HANDOUT = "README.md"


def show(folder: Path, work: Path, manifest: Manifest) -> list[Path]:
    """Print the written answers in an assignment's folder and in the file `work`. Returns the files that hold them."""
    if not (folder / HANDOUT).is_file():
        print(f"Your written answers were not checked, since {HANDOUT} is missing. Copy it from the zip again.")
        return []
    handed = HandedOut.of_handout(manifest, (folder / HANDOUT).read_text(encoding="utf-8-sig", errors="replace"))
    if not handed.questions:
        return []
    paths = _paths(folder, work)
    # A picture in another folder is handed in only if an answer refers to it.
    elsewhere = [name for name, path in paths.items() if path.parent != folder and _is_picture(path)]
    entries = [Entry(PurePosixPath(name), path.stat().st_size, read=path.read_bytes) for name, path in paths.items()]
    found = files.find(entries, replace(handed, files=frozenset(elsewhere)))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # An answer may hold letters that this terminal lacks.
    _print(found, list(handed.questions))

    names = list[str]()
    for writing in [*found.answers.values(), found.unplaced]:
        if writing:
            names += writing.files
    names += [attachment.name for attachment in found.attachments]
    return [paths[name] for name in names]


def _paths(folder: Path, work: Path) -> dict[str, Path]:
    """The files that may hold written work, by their path in an upload."""
    paths = {}
    for path in sorted([*folder.glob("*"), *folder.glob("*/*")]):
        name = path.relative_to(folder)
        is_wanted = _is_picture(path) or (path.parent == folder and path.suffix != ".py" and path.name != HANDOUT)
        if is_wanted and path.is_file() and not _is_another_copy(path, work) and not any(map(is_clutter, name.parts)):
            paths[name.as_posix()] = path
    if work.parent != folder:
        for path in sorted(work.parent.glob("*")):
            if path.is_file() and (_is_picture(path) or path.name.lower().startswith("answers")):
                paths[f"beside/{path.name}"] = path
    paths[work.name] = work
    return paths


def _is_another_copy(path: Path, work: Path) -> bool:
    """Whether it is the assignment's notebook, while the work is that notebook under another name."""
    return path.suffix == work.suffix == ".ipynb" and b"hwkit.start(" in path.read_bytes()


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in pictures.SUFFIXES


def _print(found: WrittenWork, labels: list[str]) -> None:
    if found != WrittenWork():
        print("\nThe marker will see these written answers, with their formulas and pictures drawn.")
    for label, answer in found.answers.items():
        _print_writing(label, answer)
    if found.unplaced:
        _print_writing("Under no question", found.unplaced)
        print(f"  If that is an answer, start it with its label, such as **{labels[0]}.**")
    for attachment in found.attachments:
        print(f"\n{attachment.name} is not read here. The marker gets a link to it. {attachment.problem}".rstrip())
    blank = ", ".join(label for label in labels if label not in found.answers)
    if blank and (found.unplaced or found.attachments):
        print(f"\nNothing stands under {blank}. The marker will look in the rest.")
    elif blank:
        print(f"\nNot answered: {blank}.")
    print()


def _print_writing(title: str, writing: Writing) -> None:
    def described(image: re.Match[str]) -> str:
        if image["address"] in writing.pictures:
            return "[a picture]"
        return f"[a picture that was not found, and that the marker will not see: {image['address']}]"

    print(f"\n{title} (from {', '.join(writing.files)})")
    print(textwrap.indent(pictures.IMAGE.sub(described, writing.text[:MAX_CHARACTERS]), "  | ", lambda line: True))
    if len(writing.text) > MAX_CHARACTERS:
        print(f"  This is cut at {MAX_CHARACTERS:,} characters. The marker gets a link to the rest.")
