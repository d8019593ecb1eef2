"""Makes one thing to grade of a student's attempts, and accounts for each of their files.

The grader says which file of an attempt is the work. This adds only what a download knows: which is newer.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.classes.concerns import Concern, Topic
from autograder.classes.downloads.drafts import Draft, Drafts
from autograder.classes.downloads.handin import Attempt, Fate, FileFate, Handin, Piece
from hwkit.core.loading import submissions
from hwkit.core.loading.candidates import has_far_fewer
from hwkit.core.loading.entries import CLUTTER

NEWER = "a newer copy was handed in"
CARRIED = (".py", ".md")  # What one attempt may lend to another: helpers, and the written answers.


@dataclass(frozen=True)
class _OpenedAttempt:
    """One of several attempts, laid out in a folder and read."""

    number: int
    attempt: Attempt
    pieces: list[Piece]
    folder: Path
    draft: Draft

    @property
    def called(self) -> str:
        if self.attempt.time:
            return f"the attempt of {self.attempt.time}"
        return f"attempt {self.number + 1}"


def assemble(handin: Handin, scratch: Path, drafts: Drafts) -> Handin:
    """The hand-in with its `path`, and what follows from that. `scratch` is a path of its own."""
    files: list[FileFate] = []
    for extra in handin.extras + handin.receipts:
        files += account(extra, Fate.ATTACHED)
    if not handin.attempts:
        return replace(handin, files=tuple(files))

    path = scratch / (re.sub(r"\W", "", handin.people[0].id)[:50] or "files")
    attempt = handin.attempts[0]
    concerns: list[Concern] = []
    if len(handin.attempts) > 1:
        attempt, unused, concerns = _merged(handin.attempts, path, drafts)
        files += unused
    for older in attempt.replaced:
        files += account(older, Fate.SUPERSEDED, NEWER)

    if len(attempt.pieces) == 1 and not attempt.pieces[0].name:  # It can be graded where it lies.
        path = attempt.pieces[0].path
        files += account(path, Fate.ATTACHED, inside="." if path.is_dir() else path.name)
    else:
        laid_out = _lay_out(_named_pieces(attempt), path)
        if attempt.ordered and len(laid_out) > 1:
            laid_out, concerns = _untied(laid_out, path, drafts)
        files += laid_out
    return replace(
        handin,
        path=path,
        submitted=handin.submitted or str(attempt.time or ""),
        time=attempt.time,
        late=attempt.late,
        files=tuple(files),
        concerns=(*handin.concerns, *concerns),
    )


def account(path: Path, fate: Fate, note: str = "", inside: str = "") -> Iterator[FileFate]:
    """A line for each file at or below `path`. A folder that is empty, or that the grader never opens, is one line."""
    waiting = [(path, inside)]
    while waiting:
        current, name = waiting.pop()
        children = []
        if _is_folder(current) and (current == path or not submissions.is_clutter(current.name)):
            children = sorted(current.iterdir(), reverse=True)
        if not children:
            yield FileFate(current, fate, note, inside=name)
        for child in children:
            child_name = f"{name}/{child.name}".removeprefix("./") if name else ""
            waiting.append((child, child_name))


def _merged(attempts: tuple[Attempt, ...], path: Path, drafts: Drafts) -> tuple[Attempt, list[FileFate], list[Concern]]:
    """The newest attempt that is a copy of the work, with the newest helpers; the other files; and any doubt.

    `path` is where that attempt will be laid out.
    """
    manifest = drafts.manifest
    opened = [_opened(number, attempt, path.parent, drafts) for number, attempt in enumerate(attempts)]
    imported: set[str] = set()
    for each in opened:
        imported |= each.draft.answers.imports - {manifest.filename}
    rivals = [each for each in opened if each.draft.code and not _is_only_helpers(each, imported)]
    best = _newest_copy(rivals) if rivals else opened[-1]
    needed = best.draft.answers.imports - {manifest.filename}

    kept: dict[str, Piece] = {}
    unused: list[FileFate] = []
    completed = best  # The attempt with which the work was whole, and which therefore dates it.
    for each in reversed(opened):
        for piece in each.pieces:
            is_wanted = each is best or piece.name in needed or _is_spare(piece, each.folder, drafts)
            if is_wanted and piece.name not in kept:
                kept[piece.name] = piece
                if piece.name in needed and each.number > completed.number:
                    completed = each
            else:
                is_addition = each.number > best.number and not each.draft.code
                fate = Fate.ATTACHED if is_addition else Fate.SUPERSEDED
                unused += account(piece.path, fate, f"{best.called} counts")

    if list(kept.values()) == best.pieces:
        drafts.keep(path, best.draft)

    concerns = []
    for later in opened[best.number + 1 :]:
        is_all_used = later.pieces and all(piece in kept.values() for piece in later.pieces)
        why = later.draft.refusal
        if later in rivals:
            why = "That holds far fewer answers."
        if why and not is_all_used:
            concerns.append(Concern(Topic.FILES, f"Graded {best.called}, not {later.called}. {why}"))
    if completed is not best:
        concerns.append(Concern(Topic.FILES, f"Graded {best.called}, with a helper from a later one."))
    return replace(completed.attempt, pieces=tuple(kept.values())), unused, concerns


def _opened(number: int, attempt: Attempt, scratch: Path, drafts: Drafts) -> _OpenedAttempt:
    pieces = _named_pieces(attempt)
    folder = scratch / f"attempt-{number}"
    _lay_out(pieces, folder)
    return _OpenedAttempt(number, attempt, pieces=pieces, folder=folder, draft=drafts.take(folder))


def _is_only_helpers(attempt: _OpenedAttempt, imported: set[str]) -> bool:
    return all(piece.name in imported for piece in attempt.pieces)


def _newest_copy(rivals: list[_OpenedAttempt]) -> _OpenedAttempt:
    """A copy of the work answers more than half as many questions as the fullest attempt does."""
    most = max(rival.draft.answers.count for rival in rivals)
    copies = [rival for rival in rivals if not has_far_fewer(rival.draft.answers.count, most)]
    return (copies or rivals)[-1]


def _is_spare(piece: Piece, folder: Path, drafts: Drafts) -> bool:
    """Whether it may join another attempt's work without being taken for the work."""
    if not piece.name.lower().endswith(CARRIED) or submissions.is_named(piece.name, drafts.manifest):
        return False
    return not drafts.take(folder / piece.name).text


def _untied(files: list[FileFate], folder: Path, drafts: Drafts) -> tuple[list[FileFate], list[Concern]]:
    """Of files that could each be the work, only the first stays in `folder`."""
    tied = drafts.read(folder).tied
    rivals = [file for file in files if file.inside in tied]
    if len(rivals) < 2:
        return files, []
    newest, *older = rivals
    for file in older:
        (folder / file.inside).unlink()
    drafts.forget(folder)
    rest, concerns = _untied([file for file in files if file not in older], folder, drafts)
    names = ", ".join(file.path.name for file in older)
    concern = Concern(Topic.FILES, f"Graded {newest.path.name}, which is newer than {names}. Their answers differ.")
    superseded = [FileFate(file.path, Fate.SUPERSEDED, NEWER) for file in older]
    return rest + superseded, [concern, *concerns]


def _named_pieces(attempt: Attempt) -> list[Piece]:
    """Its pieces, each with a name. A folder that the system made stands for what it holds."""
    pieces = []
    for piece in attempt.pieces:
        children = []
        if not piece.name and _is_folder(piece.path):
            children = sorted(piece.path.iterdir())
        if children:
            pieces += [Piece(child, child.name) for child in children]
        else:
            name = piece.name or piece.path.name
            pieces.append(Piece(piece.path, name.lstrip(". ") or "file"))
    return pieces


def _lay_out(pieces: list[Piece], folder: Path) -> list[FileFate]:
    """Put the pieces into a new folder, under the students' own names for them."""
    folder.mkdir(parents=True)
    files: list[FileFate] = []
    for piece in pieces:
        target = _free_path(folder / piece.name)
        if not _is_folder(piece.path):
            _link(piece.path, target)
        elif not submissions.is_clutter(piece.name):
            ignore = shutil.ignore_patterns(".*", *CLUTTER)
            shutil.copytree(piece.path, target, symlinks=True, ignore=ignore, copy_function=_link)
        files += account(piece.path, Fate.ATTACHED, inside=target.name)
    return files


def _free_path(wanted: Path) -> Path:
    path = wanted
    number = 0
    while os.path.lexists(path):
        number += 1
        path = wanted.with_stem(f"{wanted.stem} ({number})")
    return path


def _link(path: Path | str, target: Path | str) -> None:
    try:
        os.link(path, target, follow_symlinks=False)
    except OSError:  # Another file system.
        shutil.copyfile(path, target, follow_symlinks=False)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
