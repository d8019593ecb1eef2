"""`feedback.zip`: each student's feedback, named as the download's own system takes it back."""

from __future__ import annotations

import io
import json
import re
import zipfile
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import PurePosixPath

from autograder.classes.concerns import some_of
from autograder.classes.downloads import brightspace, canvas
from autograder.classes.downloads.handin import Download, Handin, System
from autograder.classes.identity.person import Key
from autograder.classes.output.folder import FEEDBACK_ZIP
from autograder.classes.roster import Student

PAGE = "feedback.html"
SYSTEMS = (System.MOODLE, System.CANVAS, System.BRIGHTSPACE)
# The types in which Canvas can be sent feedback, the best first.
CANVAS_TYPES = (".html", ".txt", ".md", ".py", ".ipynb", ".zip")
MAX_NAMED = 8  # Students in one note.


class FeedbackZip:
    """Gathers one file for each student."""

    def __init__(self, download: Download, has_worksheet: bool) -> None:
        self._system = download.system
        # A team's folder looks like a student's, and Moodle would take the group's number for some student's.
        self._lacks_worksheet = self._system is System.MOODLE and not has_worksheet
        self._files: dict[str, bytes] = {}
        self._left_out: list[str] = []
        # A partner's upload may not be the one that was graded, but it is where the system takes their feedback.
        self._uploads: dict[Key, Handin] = {}
        for handin in download.handins:
            for person in handin.people:
                self._uploads[person.id_kind, person.id] = handin

    @property
    def is_possible(self) -> bool:
        return self._system in SYSTEMS and not self._lacks_worksheet

    def add(self, student: Student, page: bytes) -> None:
        """`page` must show nothing of anyone else."""
        name = self._name(student)
        if not name or name in self._files:
            self._left_out.append(student.person.label)
        elif self._system is System.CANVAS:
            self._files[name] = _in_type(page, PurePosixPath(name).suffix.lower())
        else:
            self._files[name] = page

    def content(self) -> bytes | None:
        return _zipped(self._files) if self._files else None

    def notes(self) -> Iterator[str]:
        if self._left_out:
            yield (
                f"{FEEDBACK_ZIP} lacks {some_of(self._left_out, MAX_NAMED, '; ')}, since no file is sure to reach "
                f"them through {self._system.called}. Send them their page from feedback/."
            )
        if self._lacks_worksheet:
            yield (
                f"To get a {FEEDBACK_ZIP} for Moodle, give --gradebook the grading worksheet. "
                "Only that tells a student's number from a group's."
            )

    def _name(self, student: Student) -> str:
        """The student's path in the zip. It is empty if there is none that is sure to reach them."""
        if self._system is System.MOODLE:
            return "" if student.seat is None else _moodle_name(student)
        upload = self._upload_of(student)
        if upload is None:
            return ""
        if self._system is System.CANVAS:
            return _canvas_name(upload)
        return _brightspace_name(upload)

    def _upload_of(self, student: Student) -> Handin | None:
        for person in (student.person, *student.also):
            for kind, value in person.keys:
                if kind in (self._system.value, "anonymous") and (kind, value) in self._uploads:
                    return self._uploads[kind, value]
        return None


def _moodle_name(student: Student) -> str:
    """Moodle splits a folder's name at underscores, and goes by the participant's number alone."""
    participant = dict(student.keys).get("moodle", "")
    if not participant.isdecimal():
        return ""
    name = " ".join(re.findall(r"[^\W_]+", student.person.name))[:80] or "Student"
    return f"{name}_{participant}_assignsubmission_file/{PAGE}"


def _brightspace_name(upload: Handin) -> str:
    match = brightspace.NAME.fullmatch(upload.entries[0]) if upload.entries else None
    if not match:
        return ""
    return f"{match['stem']} - {PAGE}" if match["file"] else f"{match['stem']}/{PAGE}"


def _canvas_name(upload: Handin) -> str:
    """The name of the upload whose type suits feedback best."""
    user = upload.people[0].id
    names = []
    for entry in upload.entries:
        anonymous = canvas.ANONYMOUS.match(entry)
        match = re.search(rf"_{re.escape(user)}_[1-9]\d*_", entry)
        if match and anonymous:
            names.append(entry)
        elif match:
            # Canvas takes the first two numbers for user and attachment, so one in the name would reach a stranger.
            words = [word for word in entry[: match.start()].split("_") if not word.isdecimal()]
            names.append(("_".join(words) or "student") + entry[match.start() :])
    for suffix in CANVAS_TYPES:
        for name in names:
            if name.lower().endswith(suffix):
                return name
    return ""


def _in_type(page: bytes, suffix: str) -> bytes:
    """Canvas shows feedback under the name of the student's file, so it must open as a file of that type."""
    if suffix == ".html":
        return page
    if suffix == ".zip":
        return _zipped({PAGE: page})
    text = _TextOfPage.of(page.decode())
    if suffix == ".py":
        # Python takes a comment on the first two lines for the name of an encoding, if it looks like one.
        text = "#\n#\n" + "".join(f"# {line}".rstrip() + "\n" for line in text.splitlines())
    elif suffix in (".md", ".ipynb"):
        text = "".join(f"    {line}".rstrip() + "\n" for line in text.splitlines())  # As a code block, it stays text.
    if suffix == ".ipynb":
        cell = {"cell_type": "markdown", "metadata": {}, "source": text}
        text = json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)
    return text.encode()


def _zipped(files: dict[str, bytes]) -> bytes:
    """The same files give the same bytes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    return content.getvalue()


class _TextOfPage(HTMLParser):
    """The words of a feedback page. A row of a table becomes its title with its points, and then its details."""

    def __init__(self) -> None:
        super().__init__()
        self._paragraphs: list[str] = []
        self._cells = [""]
        self._is_preformatted = False

    @classmethod
    def of(cls, page: str) -> str:
        parser = cls()
        parser.feed(page.partition("<body")[2].partition(">")[2])
        return "\n\n".join(parser._paragraphs) + "\n"

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("td", "th"):
            self._cells.append("")
        elif tag in ("pre", "li", "div"):
            self._cells[-1] += "\n"
        if tag == "pre":
            self._is_preformatted = True

    def handle_data(self, data: str) -> None:
        self._cells[-1] += data if self._is_preformatted else re.sub(r"\s+", " ", data)

    def handle_endtag(self, tag: str) -> None:
        if tag == "pre":
            self._is_preformatted = False
        is_in_row = len(self._cells) > 1
        if tag == "tr" or (tag in ("h1", "h2", "p", "pre") and not is_in_row):
            self._end_paragraph()

    def _end_paragraph(self) -> None:
        cells = [cell.strip() for cell in self._cells if cell.strip()]
        self._cells = [""]
        if cells:
            title, *details = cells[0].splitlines()
            heading = ": ".join([title.strip().removesuffix(".") if cells[1:] else title, *cells[1:]])
            self._paragraphs.append("\n".join([heading, *(f"    {line}".rstrip() for line in details)]))
