"""Canvas: a flat folder of `name[_LATE]_user_attachment_file`, or `[LATE_]anon_id_attachment_file`."""

from __future__ import annotations

import re
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from autograder.classes.concerns import Concern, Topic
from autograder.classes.downloads.drafts import Drafts
from autograder.classes.downloads.handin import Attempt, Handin, Piece, System
from autograder.classes.downloads.reader import Context, Reader
from autograder.classes.identity import names
from autograder.classes.identity.person import Person
from autograder.classes.identity.roster import Roster
from hwkit.core.loading import submissions

# No id of Canvas's starts with 0. What was typed in, or linked to, has no attachment.
REST = r"_(?:(?P<attachment>[1-9]\d*)_(?P<file>.+)|(?P<typed>(?:text|link)\.html$))"
IDS = re.compile(rf"(?=_(?P<user>[1-9]\d*){REST})", re.DOTALL)
ANONYMOUS = re.compile(rf"(?P<late>LATE_)?anon_(?P<user>[A-Za-z0-9]+){REST}", re.DOTALL)
RESUBMITTED = re.compile(r"( \(\d+\)|-\d+|-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})+(?=\.\w+$)")
ANON = "anon"


@dataclass(frozen=True)
class _CanvasFile:
    """One way to read the name of a file."""

    path: Path
    name: str  # The student's.
    late: bool
    user: str
    attachment: int
    file: str  # The student's own name for it.

    @classmethod
    def of(cls, path: Path, name: str, late: bool, match: re.Match[str]) -> _CanvasFile:
        return cls(
            path=path,
            name=name,
            late=late,
            user=match["user"],
            attachment=int(match["attachment"] or 0),
            file=match["file"] or match["typed"],
        )

    @property
    def lengths(self) -> tuple[int, int]:
        """Of its two numbers."""
        return len(self.user), len(str(self.attachment))


def _claims(entry: Path) -> bool:
    return bool(_readings(entry))


def _readings(path: Path) -> list[_CanvasFile]:
    """Every way to read the name: a student's name, and a file's, can hold numbers too."""
    if path.is_dir():
        return []
    anonymous = ANONYMOUS.match(path.name)
    if anonymous:
        return [_CanvasFile.of(path, ANON, bool(anonymous["late"]), anonymous)]
    readings = []
    for match in IDS.finditer(path.name):
        words = path.name[: match.start()].split("_")
        name = "_".join(word for word in words if word != "LATE")
        late = "LATE" in (words[0], words[-1])
        readings.append(_CanvasFile.of(path, name, late, match))
    return readings


def _read(entries: list[Path], context: Context) -> list[Handin]:
    files, unsure = _likeliest(entries, context.roster)
    by_user = defaultdict[str, list[_CanvasFile]](list)
    for file in sorted(files, key=lambda file: file.attachment):
        by_user[file.user].append(file)
    # An anonymous id is of letters and digits, and is nobody's user id even if by chance it has no letter.
    is_anonymous = not all(user.isdecimal() for user in by_user)
    handins = []
    for user, own in by_user.items():
        person = Person(own[-1].name or user, user, id_kind="canvas")
        if is_anonymous and person.name == ANON:
            person = Person(f"{ANON}_{user}", user, id_kind="anonymous")
        attempt = _attempt(own[::-1], context.drafts)
        handins.append(Handin((person,), (attempt,), concerns=_concerns(user, own, unsure)))
    return handins


def _concerns(user: str, files: list[_CanvasFile], unsure: set[Path]) -> tuple[Concern, ...]:
    doubts = []
    for file in files:
        if file.path in unsure:
            doubts.append(f"{file.path.name} can be read in two ways; taken as user {user}.")
    carried = dict.fromkeys(file.name for file in files)
    if len(carried) > 1:
        doubts.append(f"The files of user {user} carry several names, and count as one's: {', '.join(carried)}.")
    return tuple(Concern(Topic.MATCH, doubt) for doubt in doubts)


def _attempt(files: list[_CanvasFile], drafts: Drafts) -> Attempt:
    """One user's files, newest first. Canvas renames a second `tools.py` to `tools-1.py`, which no import finds."""
    copies = defaultdict[str, list[_CanvasFile]](list)
    for file in files:
        copies[RESUBMITTED.sub("", file.file)].append(file)
    kept_as: dict[_CanvasFile, str] = {}
    replaced = []
    for name, same in copies.items():
        if len(same) > 1 and _may_be_the_work(name, same, drafts):
            for file in same:  # Their contents tell which is.
                kept_as[file] = file.file
        else:
            kept_as[same[0]] = name
            replaced += [file.path for file in same[1:]]
    pieces = tuple(Piece(file.path, kept_as[file]) for file in files if file in kept_as)
    return Attempt(pieces, late=any(file.late for file in kept_as), ordered=True, replaced=tuple(replaced))


def _may_be_the_work(name: str, copies: list[_CanvasFile], drafts: Drafts) -> bool:
    return submissions.is_named(name, drafts.manifest) or any(drafts.read(file.path).text for file in copies)


def _likeliest(entries: list[Path], enrolled: Roster) -> tuple[list[_CanvasFile], set[Path]]:
    """One reading of each name, and the entries whose reading nothing but the lengths of the numbers bears out."""
    readings = [_readings(entry) for entry in entries]
    certain = [options[0] for options in readings if len(options) == 1]
    users = {(file.name, file.user) for file in certain}
    lengths = [file.lengths for file in certain if file.attachment]
    usual = [statistics.median(column) for column in zip(*lengths, strict=True)]

    def evidence(file: _CanvasFile) -> tuple[bool, bool, bool]:
        is_enrolled = bool(enrolled.holders_in("canvas", file.user))
        follows_late_mark = f"LATE_{file.user}_" in file.path.name
        has_other_files = (file.name, file.user) in users
        return is_enrolled, follows_late_mark, has_other_files

    def plausibility(file: _CanvasFile) -> tuple[float, ...]:
        oddness = sum(abs(length - typical) for length, typical in zip(file.lengths, usual, strict=False))
        return *evidence(file), -oddness, min(file.lengths)

    files = []
    unsure = set()
    for options in readings:
        file = max(options, key=plausibility)
        files.append(file)
        if len(options) > 1 and not any(evidence(file)):
            unsure.add(file.path)
    return files, unsure


def _doubt(handins: list[Handin], context: Context) -> str:
    """Any file may be called `word_1_2_word`. Where reading it as Canvas's would merge people, that takes more."""
    merged = []
    for handin in handins:
        person = handin.people[0]
        files = _files_of(handin)
        first_and_last = f"{files[0].path.name} and {files[-1].path.name}"
        if len({file.name for file in files}) > 1:
            return f"the id {person.id} stands beside several names, as in {first_and_last}"
        has_canvas_marks = person.id_kind == "anonymous" or any(file.late for file in files)
        seats = context.roster.holders_in("canvas", person.id)
        is_enrolled = any(names.are_akin(person.name, context.enrolled[seat].name) for seat in seats)
        if not has_canvas_marks and not is_enrolled and _may_be_several_people(files, context.drafts):
            merged.append(f"{first_and_last} would count as one student's")
    called = {handin.people[0].name for handin in handins}
    if len(handins) > 1 and len(called) == 1 and called != {ANON}:
        return f"every student would be called {called.pop()}"
    if 2 * len(merged) > len(handins):  # In most of the class, so it is no one student's habit.
        return merged[0]
    return ""


def _files_of(handin: Handin) -> list[_CanvasFile]:
    """Its files again, as they were read."""
    attempt = handin.attempts[0]
    paths = [piece.path for piece in attempt.pieces] + list(attempt.replaced)
    files = []
    for path in sorted(paths):
        theirs = [file for file in _readings(path) if file.user == handin.people[0].id]
        files.append(theirs[0])
    return files


def _may_be_several_people(files: list[_CanvasFile], drafts: Drafts) -> bool:
    """Canvas gives a second upload of a file a new name, such as `regression-1.py`."""
    if len(files) < 2:
        return False
    if len({file.file for file in files}) < len(files):
        return True
    stems = set()
    for file in files:
        if not submissions.is_named(file.file, drafts.manifest) and drafts.read(file.path).answers.count:
            stems.add(Path(RESUBMITTED.sub("", file.file)).stem)
    return len(stems) > 1


def has_no_ids(entries: list[Path]) -> bool:
    """In ana_2027_11_hw.py and bo_2027_11_hw.py the numbers are plainly nobody's."""
    files, _ = _likeliest(entries, Roster([]))
    called = {file.name for file in files}
    users = {file.user for file in files}
    return len(called) >= 2 * len(users)


READER = Reader(System.CANVAS, _claims, _read, doubt=_doubt)
