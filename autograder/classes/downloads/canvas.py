"""Canvas: a flat folder of `name[_LATE]_user_attachment_file`, or `[LATE_]anon_id_attachment_file`."""

from __future__ import annotations

import re
import statistics
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from autograder.classes import names
from autograder.classes.downloads import drafts
from autograder.classes.downloads.reader import Context, Reader
from autograder.classes.roster import Attempt, Concern, Handin, Person, Piece, Topic
from hwkit.core.loading import submissions
from hwkit.core.model.manifest import Manifest

# No id of Canvas's starts with 0. What was typed in, or linked to, has no attachment.
REST = r"_(?:(?P<attachment>[1-9]\d*)_(?P<file>.+)|(?P<typed>(?:text|link)\.html$))"
IDS = re.compile(rf"(?=_(?P<user>[1-9]\d*){REST})", re.DOTALL)
ANONYMOUS = re.compile(rf"(?P<late>LATE_)?anon_(?P<user>[A-Za-z0-9]+){REST}", re.DOTALL)
RESUBMITTED = re.compile(r"( \(\d+\)|-\d+|-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})+(?=\.\w+$)")
ANON = "anon"


@dataclass(frozen=True)
class _File:
    path: Path
    name: str
    late: bool
    user: str
    attachment: int
    file: str


def _readings(path: Path) -> list[_File]:
    """Every way to read the name: a student's name, and a file's, can hold numbers too."""

    def reading(name: str, late: bool, match: re.Match[str]) -> _File:
        return _File(path, name, late, match["user"], int(match["attachment"] or 0), match["file"] or match["typed"])

    if path.is_dir():
        return []
    if match := ANONYMOUS.match(path.name):
        return [reading(ANON, bool(match["late"]), match)]
    readings = []
    for match in IDS.finditer(path.name):
        words = path.name[: match.start()].split("_")
        readings.append(reading("_".join(w for w in words if w != "LATE"), "LATE" in (words[0], words[-1]), match))
    return readings


def _read(entries: list[Path], context: Context) -> list[Handin]:
    files, unsure = _likeliest(entries, context.known("canvas"))
    by_user = defaultdict[str, list[_File]](list)
    for file in sorted(files, key=lambda file: file.attachment):
        by_user[file.user].append(file)
    # An anonymous id is of letters and digits, and is nobody's user id even if by chance it has no letter.
    masked = not all(user.isdecimal() for user in by_user)
    handins = []
    for user, own in by_user.items():
        person = Person(own[-1].name or user, user, id_kind="canvas")
        if masked and person.name == ANON:
            person = Person(f"{ANON}_{user}", user, id_kind="anonymous")
        doubts = [f"{f.path.name} can be read in two ways; taken as user {user}." for f in own if f.path in unsure]
        if len(carried := dict.fromkeys(file.name for file in own)) > 1:
            doubts.append(f"The files of user {user} carry several names, and count as one's: {', '.join(carried)}.")
        concerns = tuple(Concern(Topic.MATCH, doubt) for doubt in doubts)
        handins.append(Handin((person,), (_attempt(own[::-1], context.manifest),), concerns=concerns))
    return handins


def _attempt(files: list[_File], manifest: Manifest) -> Attempt:
    """One user's files, newest first. Canvas renames a second `tools.py` to `tools-1.py`, which no import finds."""
    copies = defaultdict[str, list[_File]](list)
    for file in files:
        copies[RESUBMITTED.sub("", file.file)].append(file)
    own, replaced = dict[_File, str](), list[Path]()
    for name, same in copies.items():
        if len(same) > 1 and (
            submissions.is_named(name, manifest) or any(drafts.text_of(f.path, manifest) for f in same)
        ):
            own |= {file: file.file for file in same}  # Their contents tell which is the work.
        else:
            own[same[0]] = name
            replaced += [file.path for file in same[1:]]
    pieces = tuple(Piece(file.path, own[file]) for file in files if file in own)
    return Attempt(pieces, late=any(file.late for file in own), ordered=True, replaced=tuple(replaced))


def _likeliest(entries: list[Path], known: Collection[str]) -> tuple[list[_File], set[Path]]:
    """One reading of each name, and the entries whose reading nothing but the lengths of the numbers bears out."""

    def lengths(file: _File) -> tuple[int, int]:
        return len(file.user), len(str(file.attachment))

    def plausibility(file: _File) -> tuple[float, ...]:
        oddness = sum(abs(length - typical) for length, typical in zip(lengths(file), usual, strict=False))
        borne_out = file.user in known, f"LATE_{file.user}_" in file.path.name, (file.name, file.user) in users
        return *borne_out, -oddness, min(lengths(file))

    readings = [_readings(entry) for entry in entries]
    certain = [options[0] for options in readings if len(options) == 1]
    users = {(file.name, file.user) for file in certain}
    usual = [statistics.median(column) for column in zip(*(lengths(f) for f in certain if f.attachment), strict=True)]
    files = [max(options, key=plausibility) for options in readings]
    pairs = zip(files, readings, strict=True)
    return files, {file.path for file, options in pairs if len(options) > 1 and not any(plausibility(file)[:3])}


def _doubt(handins: list[Handin], context: Context) -> str:
    """Any file may be called `word_1_2_word`. Where reading it as Canvas's would merge people, that takes more."""
    known, merged = context.known("canvas"), []
    for handin in handins:
        person = handin.people[0]
        (attempt,) = handin.attempts
        paths = sorted([*(piece.path for piece in attempt.pieces), *attempt.replaced])
        own = [next(file for file in _readings(path) if file.user == person.id) for path in paths]
        if len({file.name for file in own}) > 1:
            return f"the id {person.id} stands beside several names, as in {paths[0].name} and {paths[-1].name}"
        vouched = person.id_kind == "anonymous" or any(file.late for file in own)
        vouched |= person.id in known and names.are_akin(person.name, known[person.id].name)
        if not vouched and len(own) > 1 and _may_be_several_people(own, context):
            merged.append(f"{paths[0].name} and {paths[-1].name} would count as one student's")
    people = [handin.people[0] for handin in handins]
    if len(people) > 1 and len({person.name for person in people}) == 1 and people[0].name != ANON:
        return f"every student would be called {people[0].name}"
    return merged[0] if len(merged) > max(len(handins) / 2, len(handins) > 1) else ""


def _may_be_several_people(files: list[_File], context: Context) -> bool:
    """Canvas gives a second upload of a file a new name, such as `regression-1.py`."""
    manifest = context.manifest
    work = [file.file for file in files if drafts.read(file.path, manifest).started]
    stems = {Path(RESUBMITTED.sub("", name)).stem for name in work if not submissions.is_named(name, manifest)}
    return len({file.file for file in files}) < len(files) or len(stems) > 1


def has_no_ids(entries: list[Path]) -> bool:
    """In ana_2027_11_hw.py and bo_2027_11_hw.py the numbers are plainly nobody's."""
    files = _likeliest(entries, ())[0]
    return len({file.name for file in files}) >= 2 * len({file.user for file in files})


READER = Reader("Canvas", lambda entry: bool(_readings(entry)), _read, _doubt)
