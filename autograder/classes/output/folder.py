"""The output folder. One run uses it at a time, and replaces only files that a run wrote and nobody changed."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock

from autograder.errors import GradeworkError
from autograder.files import write_tree, write_whole

LEDGER = ".written.json"
SCRATCH = ".unpacked-"
PAGES = ("feedback", "code")
PAGE_NAME = f"*-{'[0-9a-f]' * 8}.html"
# How our files begin, for a folder without a ledger, as the first release leaves it.
OUR_PAGE = re.compile(rb"<!doctype html>\n.*?content=\"default-src 'none'; img-src data:; .*?<h1>", re.DOTALL)
OUR_GRADES = re.compile(rb"\xef\xbb\xbfname,id,score,status,.*,email,submitted,late,previous,feedback(,review.*)?\r\n")


@dataclass(frozen=True)
class Folder:
    """New files wait in `scratch` until `publish`, so a run that stops leaves the earlier ones as they were."""

    path: Path
    scratch: Path

    def stage(self, name: str, content: bytes) -> None:
        write_tree(self.scratch / "new", {name: content})

    def is_edited(self, name: str) -> bool:
        """Whether a file of that name is there, and is not as a run wrote it."""
        path = self.path / name
        return path.exists() and _digest(path) not in self._ledger({}).get(name, [])

    def publish(self) -> None:
        """Put the new files in place, and remove our other pages, which would show scores that no longer hold."""
        staged = self.scratch / "new"
        new = {path.relative_to(staged).as_posix(): _digest(path) for path in staged.rglob("*") if path.is_file()}
        pages = [f"{part}/{page.name}" for part in PAGES for page in (self.path / part).glob(PAGE_NAME)]
        present = {name: _digest(self.path / name) for name in [*new, *pages] if (self.path / name).exists()}
        ledger = self._ledger(present)
        ours = {name for name, digest in present.items() if digest in [*ledger.get(name, []), new.get(name)]}
        if foreign := sorted((present.keys() - ours) & new.keys()):
            more = f" and {len(foreign) - 5} more" * (len(foreign) > 5)
            raise GradeworkError(
                f"Nothing was replaced in {self.path}. It holds {', '.join(foreign[:5])}{more}, which gradework did "
                "not write, or which someone has changed since. Move that away and run the command again, which "
                "reuses these results, or choose another --out."
            )
        # Both versions count as ours until all are in place, in case the run is killed between two files.
        self._record(ledger | {name: [*ledger.get(name, []), digest] for name, digest in new.items()})
        for name, digest in new.items():
            if present.get(name) != digest:
                write_whole(self.path / name, (staged / name).read_bytes())
        for name in ours - new.keys():
            (self.path / name).unlink()
        others = {name: digests for name, digests in ledger.items() if name not in ours}
        self._record(others | {name: [digest] for name, digest in new.items()})

    def _ledger(self, present: dict[str, str]) -> dict[str, list[str]]:
        """The digests that each of our files may have."""
        try:
            return dict(json.loads((self.path / LEDGER).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            book = self.path / "gradebook.csv"
            present = present | ({book.name: _digest(book)} if book.exists() else {})
            return {name: [digest] for name, digest in present.items() if self._looks_ours(name)}

    def _looks_ours(self, name: str) -> bool:
        if not (self.path / name).is_file():
            return False
        if name.endswith(".html"):
            return bool(OUR_PAGE.match((self.path / name).read_bytes()))
        if name == "grades.csv":
            return bool(OUR_GRADES.match((self.path / name).read_bytes()))
        # A filled gradebook has no mark of ours but the byte-order mark and the company it keeps.
        return (self.path / name).read_bytes().startswith(b"\xef\xbb\xbf") and self._looks_ours("grades.csv")

    def _record(self, ledger: dict[str, list[str]]) -> None:
        write_whole(self.path / LEDGER, json.dumps(ledger, indent=1, sort_keys=True).encode())


@contextmanager
def opened(path: Path) -> Iterator[Folder]:
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise GradeworkError(f"Another run is using {path}. Wait for it to end, or choose another --out.") from None
    with lock:
        for stale in path.glob(f"{SCRATCH}*"):  # Left by a run that was killed.
            shutil.rmtree(stale)
        with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=path) as scratch:
            yield Folder(path, Path(scratch))


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else "not a file"
