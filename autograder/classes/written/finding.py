"""Finds the written work in an upload. That needs no code that can be graded, and no judge."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import hwkit
from autograder.build import handout, markdown, texts
from autograder.course.course import Assignment
from autograder.judge.archives import Listing
from hwkit.core.loading.entries import Refused
from hwkit.core.loading.writing import Attachment, Writing, WrittenWork
from hwkit.core.model.manifest import HIDDEN_SUITE, PUBLIC_SUITE
from hwkit.core.written import files
from hwkit.core.written.handed_out import HandedOut, words_of

__all__ = ["HandedOut", "digest_of", "handed_out", "in_listing", "in_upload", "with_earlier"]

# Where the kit words the conditions that a handout lists with their costs.
CONDITIONS = ("testing/*.py", "core/model/conditions.py", "core/running/flaws.py")


def handed_out(assignment: Assignment) -> HandedOut:
    """What the assignment's student zip says, as far as that is known without running its suites."""
    ours = texts.of(assignment)
    sources = [assignment.public / PUBLIC_SUITE, assignment.private / HIDDEN_SUITE]
    for pattern in CONDITIONS:
        sources += Path(hwkit.__file__).parent.glob(pattern)
    module = assignment.manifest.module
    return HandedOut(
        manifest=assignment.manifest,
        handout=ours.handout,
        questions=markdown.written_questions(ours.handout),
        other_texts=[handout.COSTS, *ours.others],
        files=frozenset(ours.files) - {f"{module}.py", f"{module}.ipynb"},
        words=frozenset(words_of(" ".join(map(_read, sources)))),
        earlier=tuple(ours.earlier),
    )


def in_upload(path: Path, handed: HandedOut) -> WrittenWork:
    """The written work in a file, a folder or an archive. An OSError is the machine's fault, and is passed on."""
    try:
        listing = Listing(path)
    except Refused as reason:
        if not handed.questions:
            return WrittenWork()
        return WrittenWork(attachments=(Attachment(name=path.name, data=None, problem=str(reason)),))
    return in_listing(listing, handed)


def in_listing(listing: Listing, handed: HandedOut) -> WrittenWork:
    """The written work in an upload that has been opened."""
    work = files.find(listing.entries, handed)
    if not handed.questions:
        return work
    unopened = []
    for name, why in listing.unopened.items():
        problem = why.replace(name.rpartition("/")[2][:100], "An archive")  # Its name often holds the student's.
        unopened.append(Attachment(name=name, data=None, problem=problem))
    return replace(work, attachments=(*work.attachments, *unopened))


def with_earlier(work: WrittenWork, earlier: Iterable[WrittenWork]) -> WrittenWork:
    """`work`, with what only the earlier attempts hold. Those come newest first, and the newest answer counts."""
    for attempt in earlier:
        answers = {label: _from_earlier(answer) for label, answer in attempt.answers.items()}
        unplaced = work.unplaced
        if unplaced is None and attempt.unplaced:
            unplaced = _from_earlier(attempt.unplaced)
        names = {Path(attachment.name).name for attachment in work.attachments}
        digests = {attachment.digest for attachment in work.attachments}
        attachments = list(work.attachments)
        for attachment in attempt.attachments:
            if Path(attachment.name).name not in names and attachment.digest not in digests:
                attachments.append(attachment)
        work = WrittenWork(answers=answers | work.answers, unplaced=unplaced, attachments=tuple(attachments))
    return work


def digest_of(work: WrittenWork, label: str) -> str:
    """Stands for what a mark is given for. That includes attached files, since an answer may be "see the PDF"."""
    if label not in work.answers or not work.attachments:
        return work.digest(label)
    parts = [work.digest(label), *sorted(attachment.digest for attachment in work.attachments)]
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


def _from_earlier(writing: Writing) -> Writing:
    return replace(writing, is_earlier=True)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
