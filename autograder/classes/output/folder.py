"""The output folder. One run uses it at a time, and replaces only files that a run wrote and nobody changed."""

from __future__ import annotations

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from autograder.classes.concerns import some_of
from autograder.errors import GradeworkError
from autograder.files import write_tree, write_whole

GRADES = "grades.csv"
GRADEBOOK = "gradebook.csv"
FILES = "files.csv"
MARKS = "marks.csv"
RECORD = "run.json"
REPORT = "report.html"
WRITTEN = "written.html"
FEEDBACK = "feedback"
CODE = "code"
FEEDBACK_ZIP = "feedback.zip"
WRITTEN_FILES = "written"  # What written.html shows and links to.
TERM_SHEET = "term.csv"
TERM_PAGE = "term.html"
QUIZ = "quiz.json"
CACHE = ".results"
LEDGER = ".written.json"
SCRATCH = ".unpacked-"

Ledger = dict[str, list[str]]
"""For each file that a run wrote, the digests that it may have."""


class OutputFolder:
    """New files wait in `scratch` until `publish`, so a run that stops leaves the earlier ones as they were."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = path
        self.scratch = scratch
        self._staged = scratch / "new"
        self._ledger = _read_ledger(path / LEDGER)

    @property
    def has_ledger(self) -> bool:
        return bool(self._ledger)

    def stage(self, name: str, content: bytes) -> None:
        write_tree(self._staged, {name: content})

    def adopt(self, names: Iterable[str]) -> None:
        """Count these files as a run's own from now on."""
        for name in names:
            self._ledger[name] = [_digest(self.path / name)]

    def is_edited(self, name: str) -> bool:
        """Whether a file of that name is there, and is not as a run wrote it."""
        return _is_edited(self.path / name, self._ledger.get(name, []))

    def publish(self) -> list[str]:
        """Put the new files in place, and remove those of earlier runs, whose scores no longer hold.

        Returns the names of the files and folders that were written.
        """
        new = self._staged_digests()
        self._require_replaceable(new)
        outdated = [name for name in self._ledger if name not in new and self._is_removable(name)]

        # Both versions count as ours until all are in place, in case the run is killed between two files.
        for name, digest in new.items():
            self._ledger.setdefault(name, []).append(digest)
        self._save_ledger()
        for name, digest in new.items():
            if _digest(self.path / name) != digest:
                write_whole(self.path / name, (self._staged / name).read_bytes())
            self._ledger[name] = [digest]
        for name in outdated:
            (self.path / name).unlink(missing_ok=True)
            del self._ledger[name]
        self._save_ledger()
        return sorted(entry.name + "/" if entry.is_dir() else entry.name for entry in self._staged.iterdir())

    def _staged_digests(self) -> dict[str, str]:
        files = [path for path in self._staged.rglob("*") if path.is_file()]
        return {path.relative_to(self._staged).as_posix(): _digest(path) for path in files}

    def _require_replaceable(self, new: dict[str, str]) -> None:
        foreign = []
        for name, digest in sorted(new.items()):
            if self.is_edited(name) and _digest(self.path / name) != digest:
                foreign.append(name)
        if foreign:
            raise GradeworkError(
                f"Nothing was replaced in {self.path}. It holds {some_of(foreign, 5)}, which gradework did "
                "not write, or which someone has changed since. Move that away and run the command again, which "
                "reuses these results, or choose another --out."
            )

    def _is_removable(self, name: str) -> bool:
        is_page = Path(name).parent in (Path(FEEDBACK), Path(CODE))
        is_written_file = Path(name).is_relative_to(WRITTEN_FILES)
        is_of_one_run = is_page or is_written_file or name in (GRADEBOOK, WRITTEN, FEEDBACK_ZIP)
        return is_of_one_run and not self.is_edited(name)

    def _save_ledger(self) -> None:
        write_whole(self.path / LEDGER, json.dumps(self._ledger, indent=1, sort_keys=True).encode())


@contextmanager
def opened(path: Path) -> Iterator[OutputFolder]:
    """The folder, for this run alone."""
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise GradeworkError(f"Another run is using {path}. Wait for it to end, or choose another --out.") from None
    with lock:
        for stale in path.glob(f"{SCRATCH}*"):  # Left by a run that was killed.
            shutil.rmtree(stale)
        with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=path) as scratch:
            yield OutputFolder(path, Path(scratch))


def is_edited(path: Path, name: str) -> bool:
    """As `OutputFolder.is_edited`, for a folder that is only read."""
    return _is_edited(path / name, _read_ledger(path / LEDGER).get(name, []))


def _is_edited(file: Path, digests: list[str]) -> bool:
    return file.exists() and _digest(file) not in digests


def _read_ledger(path: Path) -> Ledger:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):  # No file is then known to be ours, which is the safe side.
        return {}


def _digest(path: Path) -> str:
    if not path.is_file():
        return "not a file"
    return hashlib.sha256(path.read_bytes()).hexdigest()
