"""Reads each upload once, and counts its answers. That tells a copy of the work from a scratch file.

An OSError passes through. Taken for "no answers", it would let an older attempt count.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from autograder.judge import uploads
from hwkit.core.loading import notebook, submissions
from hwkit.core.loading.candidates import Candidate, Tie
from hwkit.core.loading.entries import Entry
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.manifest import Manifest

MAX_KEPT_BYTES = 100 * 2**20  # Of code. Past this, an upload is read again when it is next needed.


@dataclass(frozen=True)
class Answers:
    """How much of the assignment a submission answers."""

    count: int = 0  # Of the questions that it has started, be they functions, methods or classes.
    imports: frozenset[str] = frozenset()  # As names of files.


@dataclass(frozen=True)
class Draft:
    """What the grader finds in a file, a folder or an archive."""

    manifest: Manifest
    work: Submission | None = None
    refusal: str = ""  # Why there is no work.
    tied: frozenset[str] = frozenset()  # The names at its top that could each be the work, if that is why.

    @property
    def text(self) -> str:
        """The answer file, or nothing."""
        return self.work.text if self.work else ""

    @property
    def code(self) -> str:
        """The answer file, with the helpers that it imports."""
        return "\n".join([self.text, *self._helpers(self.answers.imports).values()]).strip()

    @property
    def size(self) -> int:
        """Roughly the bytes that it holds."""
        helpers = self.work.helpers.values() if self.work else []
        return len(self.text) + sum(map(len, helpers))

    @cached_property
    def answers(self) -> Answers:
        """Counted as the grader counts them when it chooses between files."""
        if not self.work:
            return Answers()
        main = self._candidate(self.work.name, notebook.Document(self.work.text, self.work.cells))
        imports = frozenset(f"{statement.package}.py" for statement in main.statements if statement.package)
        started = set(main.answers)
        for name, text in self._helpers(imports).items():
            started |= self._candidate(name, notebook.Document(text)).answers
        return Answers(len(started), imports)

    def _helpers(self, imports: frozenset[str]) -> dict[str, str]:
        helpers = self.work.helpers if self.work else {}
        return {name: helpers[name].decode("utf-8-sig", "replace") for name in sorted(imports.intersection(helpers))}

    def _candidate(self, name: str, document: notebook.Document) -> Candidate:
        entry = Entry(PurePosixPath(name), len(document.text), read=document.text.encode)
        return Candidate(entry, document, self.manifest)


class Drafts:
    """The uploads of one download that have been read, and will be needed again."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self._kept: dict[Path, Draft] = {}
        self._kept_bytes = 0

    def read(self, path: Path) -> Draft:
        """What is there. It is kept for the next reader."""
        draft = self.take(path)
        self.keep(path, draft)
        return draft

    def take(self, path: Path) -> Draft:
        """What is there, for the last reader."""
        return self.forget(path) or _read(path, self.manifest)

    def keep(self, path: Path, draft: Draft) -> None:
        """Note that `path` holds this, if there is room."""
        if self._kept_bytes + draft.size <= MAX_KEPT_BYTES:
            self._kept[path] = draft
            self._kept_bytes += draft.size

    def forget(self, path: Path) -> Draft | None:
        """Drop what was kept for `path`, and return it."""
        draft = self._kept.pop(path, None)
        if draft:
            self._kept_bytes -= draft.size
        return draft


def _read(path: Path, manifest: Manifest) -> Draft:
    try:
        return Draft(manifest, uploads.find(path, manifest))
    except Tie as tie:
        tied = frozenset(rival.entry.path.parts[0] for rival in tie.rivals)
        return Draft(manifest, refusal=str(tie), tied=tied)
    except submissions.Refused as reason:
        return Draft(manifest, refusal=str(reason))
