"""Lists the files of an upload, those inside its archives too, within limits. Nothing is unpacked to disk."""

from __future__ import annotations

import io
import lzma
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath

MAX_FILES = 2000
MAX_MEGABYTES = 200
MAX_DEPTH = 3  # Of archives in archives.
MAX_TAR_MEMBERS = 50_000  # Clutter included, since a tar has no index and must be read through.
CLUTTER = {"__MACOSX", "__pycache__", "site-packages", "node_modules", "venv", "hwkit"}
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
ARCHIVE = re.compile(r"\.(zip|tgz|tar|tar[^/]{0,12}\.(gz|bz2|xz))$", re.IGNORECASE)
DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(RuntimeError, NotImplementedError, EOFError, ValueError, OSError),
)
TOO_MANY = f"The upload holds too many files: the limit is {MAX_FILES:,}."
TOO_LARGE = f"The upload is too large: the limit is {MAX_MEGABYTES} MB, unpacked."


class Refused(Exception):
    """There is nothing to grade. The message says what was found."""


@dataclass(frozen=True)
class Entry:
    """`depth` counts the archives that it lies in. `read` raises Refused if one of them is damaged."""

    path: PurePosixPath
    size: int
    read: Callable[[], bytes]
    depth: int = 0


@dataclass
class Listing:
    """`unopened` says why, for each archive that could not be opened."""

    entries: list[Entry] = field(default_factory=list)
    unopened: dict[str, str] = field(default_factory=dict)
    _files: int = 0
    _bytes: int = 0

    @classmethod
    def of(cls, path: Path) -> Listing:
        listing = cls()
        waiting = listing._bounded(_walk(path) if path.is_dir() else [_file(path, path.name)])
        for entry in waiting:
            if not ARCHIVE.search(entry.path.name):
                listing.entries.append(entry)
                continue
            try:
                waiting += listing._inside(entry)
            except Refused as reason:
                listing.unopened[str(entry.path)] = str(reason)
        return listing

    def _inside(self, archive: Entry) -> list[Entry]:
        if archive.depth == MAX_DEPTH:
            raise Refused(f"Archives are opened only {MAX_DEPTH} deep.")
        self._bounded([])
        self._bytes -= archive.size  # Its contents count instead.
        members = _zip_members if archive.path.suffix.lower() == ".zip" else _tar_members
        try:
            inner = self._bounded(_uncluttered(list(members(io.BytesIO(archive.read())))))
        except DAMAGE:
            raise _damaged(archive) from None
        except Refused as reason:
            if str(reason) == TOO_LARGE:
                self._bytes += MAX_MEGABYTES * 2**20  # So that a thousand such archives are not read one by one.
            raise
        return [
            replace(entry, path=archive.path / entry.path, read=partial(_read, archive, entry), depth=archive.depth + 1)
            for entry in inner
        ]

    def _bounded(self, entries: Iterable[Entry]) -> list[Entry]:
        found = list[Entry]()
        for entry in entries:
            found.append(entry)
            self._files += 1
            self._bytes += entry.size
            if self._files > MAX_FILES or self._bytes > MAX_MEGABYTES * 2**20:
                break
        if self._files > MAX_FILES:
            raise Refused(TOO_MANY)
        if self._bytes > MAX_MEGABYTES * 2**20:
            raise Refused(TOO_LARGE)
        return found


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in CLUTTER


def _damaged(archive: Entry) -> Refused:
    return Refused(f"{archive.path.name[:100]} is damaged, or locked with a password.")


def _read(archive: Entry, member: Entry) -> bytes:
    try:
        return member.read()
    except DAMAGE:
        raise _damaged(archive) from None


def _zip_members(data: io.BytesIO) -> Iterator[tuple[Entry, bool]]:
    """Each file, and whether it is a link."""
    archive = zipfile.ZipFile(data)
    for info in archive.infolist():
        path = PurePosixPath(info.filename.replace("\\", "/"))
        if not info.is_dir() or path.name in ENVIRONMENT_MARKS:
            yield Entry(path, info.file_size, partial(archive.read, info)), stat.S_ISLNK(info.external_attr >> 16)


def _tar_members(data: io.BytesIO) -> Iterator[tuple[Entry, bool]]:
    archive = tarfile.open(fileobj=data)  # noqa: SIM115 - It lies in memory, and is read later.

    def read(info: tarfile.TarInfo) -> bytes:
        file = archive.extractfile(info)
        return file.read() if file else b""

    for count, info in enumerate(archive):
        if count > MAX_TAR_MEMBERS or info.offset_data + info.size > MAX_MEGABYTES * 2**20:
            raise Refused(TOO_MANY if count > MAX_TAR_MEMBERS else TOO_LARGE)
        path = PurePosixPath(info.name)
        if not info.isdir() or path.name in ENVIRONMENT_MARKS:
            yield Entry(path, info.size, partial(read, info)), not info.isfile()


def _uncluttered(members: list[tuple[Entry, bool]]) -> Iterator[Entry]:
    """A link or a name that leads outside refuses the whole archive."""
    environments = {e.path.parent for e, _ in members if e.path.name in ENVIRONMENT_MARKS} - {PurePosixPath()}
    for entry, is_link in members:
        path = entry.path
        if path.is_absolute() or ".." in path.parts or re.match("[A-Za-z]:", str(path)):
            raise Refused(f"The archive holds a name that leads outside it: {str(path)[:100]}")
        if any(map(is_clutter, path.parts)) or not environments.isdisjoint(path.parents):
            continue
        if is_link:
            raise Refused(f"The archive holds a link, {str(path)[:100]}, and links are refused.")
        yield entry


def _file(path: Path, name: str) -> Entry:
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode):
        raise Refused(f"{name[:100]} is a link or a special file, and those are refused.")
    return Entry(PurePosixPath(name), status.st_size, path.read_bytes)


def _walk(root: Path) -> Iterator[Entry]:
    for folder, folders, files in os.walk(root):
        if ENVIRONMENT_MARKS.intersection(folders + files) and Path(folder) != root:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        for name in sorted(files) + [name for name in folders if Path(folder, name).is_symlink()]:
            if not is_clutter(name):
                yield _file(Path(folder, name), Path(folder, name).relative_to(root).as_posix())
