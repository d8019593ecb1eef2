"""Makes one thing to grade of a student's attempts, and accounts for each of their files.

`submissions.find` says which file of an attempt is the work. This adds only what a download knows: which is newer.
"""

from __future__ import annotations

import itertools
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from autograder.classes.downloads import drafts
from autograder.classes.roster import Attempt, Concern, Fate, File, Handin, Piece, Topic
from autograder.judge import uploads
from hwkit.core.loading import submissions
from hwkit.core.loading.candidates import Tie
from hwkit.core.loading.entries import CLUTTER
from hwkit.core.model.manifest import Manifest

NEWER = "a newer copy was handed in"
CARRIED = (".py", ".md")  # What one attempt may lend to another: helpers, and the written answers.


def assemble(handin: Handin, scratch: Path, manifest: Manifest) -> Handin:
    """`scratch` is a path of this hand-in's own."""
    files = [file for extra in handin.extras for file in account(extra, Fate.ATTACHED)]
    if not handin.attempts:
        return replace(handin, files=tuple(files))
    folder = scratch / (re.sub(r"\W", "", handin.people[0].id)[:50] or "files")
    if len(handin.attempts) > 1:
        attempt, left, concerns = _merged(handin.attempts, scratch, manifest)
        files += left
    else:
        attempt, concerns = handin.attempts[0], []
    files += [file for path in attempt.replaced for file in account(path, Fate.SUPERSEDED, NEWER)]
    if len(attempt.pieces) == 1 and not attempt.pieces[0].name:
        folder = attempt.pieces[0].path
        files += account(folder, Fate.ATTACHED, inside="." if folder.is_dir() else folder.name)
    else:
        laid = _lay_out(_spread(attempt), folder)
        if attempt.ordered and len(laid) > 1:
            laid, concerns = _untied(laid, folder, manifest)
        files += laid
    submitted = handin.submitted or (str(attempt.time) if attempt.time else "")
    handin = replace(handin, submitted=submitted, time=attempt.time, late=attempt.late)
    return replace(handin, path=folder, files=tuple(files), concerns=(*handin.concerns, *concerns))


def account(path: Path, fate: Fate, note: str = "", inside: str = "") -> Iterator[File]:
    """A line for each file at or below `path`. A folder that is empty, or that the grader never opens, is one line."""
    waiting = [(path, inside)]
    while waiting:
        current, name = waiting.pop()
        is_open = _is_folder(current) and (current == path or not submissions.is_clutter(current.name))
        if children := sorted(current.iterdir(), reverse=True) if is_open else []:
            waiting += [(child, name and f"{name}/{child.name}".removeprefix("./")) for child in children]
        else:
            yield File(current, fate, note, name)


def _merged(
    attempts: tuple[Attempt, ...], scratch: Path, manifest: Manifest
) -> tuple[Attempt, list[File], list[Concern]]:
    """The newest attempt that is a copy of the work, with the newest helpers; the other files; and any doubt.

    A copy answers more than half as many questions as the fullest attempt does, and no other imports it.
    """
    order, spread = range(len(attempts)), [_spread(attempt) for attempt in attempts]
    folders = [scratch / f"attempt-{index}" for index in order]
    for pieces, folder in zip(spread, folders, strict=True):
        _lay_out(pieces, folder)
    read = [drafts.read(folder, manifest) for folder in folders]
    imported = {name for draft in read for name in draft.imports} - {manifest.filename}
    rivals = [i for i in order if read[i].code and not all(piece.name in imported for piece in spread[i])]
    most = max((read[i].started for i in rivals), default=0)
    best = max([i for i in rivals if 2 * read[i].started > most] or rivals or order)
    kept, left, last = dict[str, Piece](), list[File](), best
    for index in reversed(order):
        for piece in spread[index]:
            is_needed = piece.name in read[best].imports and piece.name in imported
            is_spare = piece.name.lower().endswith(CARRIED) and not drafts.text_of(
                folders[index] / piece.name, manifest
            )
            is_lent = is_needed or (is_spare and not submissions.is_named(piece.name, manifest))
            if piece.name not in kept and (index == best or is_lent):
                kept[piece.name] = piece
                last = max(last, index) if is_needed else last
            else:
                fate = Fate.ATTACHED if index > best and not read[index].code else Fate.SUPERSEDED
                left += account(piece.path, fate, f"{_called(attempts, best)} counts")
    concerns = [
        Concern(Topic.FILES, f"Graded {_called(attempts, best)}, not {_called(attempts, index)}. {why}")
        for index in order[best + 1 :]
        if (why := read[index].refusal or "That holds far fewer answers." * (index in rivals))
        if not all(piece in kept.values() for piece in spread[index]) or not spread[index]
    ]
    if last != best:
        concerns.append(Concern(Topic.FILES, f"Graded {_called(attempts, best)}, with a helper from a later one."))
    return replace(attempts[last], pieces=tuple(kept.values())), left, concerns


def _untied(files: list[File], folder: Path, manifest: Manifest) -> tuple[list[File], list[Concern]]:
    """Of files that could each be the work, only the first stays in `folder`."""
    try:
        uploads.find(folder, manifest)
    except Tie as tie:
        tied = {rival.entry.path.parts[0] for rival in tie.rivals}
        newest, *older = (file for file in files if file.inside in tied)
        if older:
            for file in older:
                (folder / file.inside).unlink()
            rest, concerns = _untied([file for file in files if file not in older], folder, manifest)
            names = ", ".join(file.path.name for file in older)
            reason = f"Graded {newest.path.name}, which is newer than {names}. Their answers differ."
            superseded = [File(file.path, Fate.SUPERSEDED, NEWER) for file in older]
            return rest + superseded, [Concern(Topic.FILES, reason), *concerns]
    except (submissions.Refused, OSError):
        pass  # Grading says why.
    return files, []


def _called(attempts: tuple[Attempt, ...], index: int) -> str:
    return f"the attempt of {attempts[index].time}" if attempts[index].time else f"attempt {index + 1}"


def _spread(attempt: Attempt) -> list[Piece]:
    """Its pieces, each with a name. A folder that the system made stands for what it holds."""
    pieces = []
    for piece in attempt.pieces:
        if not piece.name and _is_folder(piece.path) and (children := sorted(piece.path.iterdir())):
            pieces += [Piece(child, child.name) for child in children]
        else:
            pieces.append(Piece(piece.path, (piece.name or piece.path.name).lstrip(". ") or "file"))
    return pieces


def _lay_out(pieces: list[Piece], folder: Path) -> list[File]:
    folder.mkdir(parents=True)
    files = list[File]()
    for piece in pieces:
        target = first = folder / piece.name
        for number in itertools.count(1):
            if not os.path.lexists(target):
                break
            target = first.with_stem(f"{first.stem} ({number})")
        if not _is_folder(piece.path):
            _link(piece.path, target)
        elif not submissions.is_clutter(piece.name):
            shutil.copytree(piece.path, target, True, shutil.ignore_patterns(".*", *CLUTTER), _link)
        files += account(piece.path, Fate.ATTACHED, inside=target.name)
    return files


def _link(path: Path | str, target: Path | str) -> None:
    try:
        os.link(path, target, follow_symlinks=False)
    except OSError:  # Another file system.
        shutil.copyfile(path, target, follow_symlinks=False)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
