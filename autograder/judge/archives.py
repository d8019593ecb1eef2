"""Lists the files of an upload, those inside its archives too, within limits. Nothing is unpacked to disk.

An archive is read whole before it is opened. So an error in reading is the machine's, and is passed on as an
OSError, while an error in opening is the archive's, and refuses it.
"""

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
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from hwkit.core.loading.entries import Entry, Refused, is_clutter

MAX_FILES = 2000
MAX_MEGABYTES = 200
MAX_BYTES = MAX_MEGABYTES * 2**20
MAX_DEPTH = 3  # Of archives in archives.
MAX_TAR_MEMBERS = 50_000  # Clutter included, since a tar has no index and must be read through.
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
ARCHIVE = re.compile(r"\.(zip|tgz|tar|tar[^/]{0,12}\.(gz|bz2|xz))$", re.IGNORECASE)
# What a damaged archive can raise. gzip and bz2 raise OSError, so this tells damage only of bytes in memory.
DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    RuntimeError,
    NotImplementedError,
    EOFError,
    ValueError,
    OSError,
)
TOO_MANY = f"The upload holds too many files: the limit is {MAX_FILES:,}."
TOO_LARGE = f"The upload is too large: the limit is {MAX_MEGABYTES} MB, unpacked."

Member = tuple[Entry, bool]  # A file in an archive, and whether it is a link.


class Listing:
    """The files of a file, a folder or an archive. Making one raises Refused, or the machine's OSError."""

    def __init__(self, path: Path) -> None:
        self.entries: list[Entry] = []
        self.unopened: dict[str, str] = {}  # Why, for each archive that could not be opened.
        self._files = 0
        self._bytes = 0
        on_disk = _walk(path) if path.is_dir() else [_file(path, path.name)]
        waiting = self._counted(on_disk)
        for entry in waiting:
            if not ARCHIVE.search(entry.path.name):
                self.entries.append(entry)
                continue
            try:
                waiting += self._inside(entry)
            except Refused as reason:
                self.unopened[str(entry.path)] = str(reason)

    def _inside(self, archive: Entry) -> list[Entry]:
        if archive.depth == MAX_DEPTH:
            raise Refused(f"Archives are opened only {MAX_DEPTH} deep.")
        self._check_limits()
        self._bytes -= archive.size  # Its contents count instead.
        data = io.BytesIO(archive.read())
        is_zip = archive.path.suffix.lower() == ".zip"
        try:
            members = _zip_members(data) if is_zip else self._tar_members(data)
        except DAMAGE:
            raise _damaged(archive) from None
        found = []
        for entry in self._counted(_uncluttered(members)):
            read = partial(_read_member, archive, entry.read)
            found.append(replace(entry, path=archive.path / entry.path, read=read, depth=archive.depth + 1))
        return found

    def _tar_members(self, data: io.BytesIO) -> list[Member]:
        archive = tarfile.open(fileobj=data)  # noqa: SIM115 - It lies in memory, and is read later.

        def read(info: tarfile.TarInfo) -> bytes:
            file = archive.extractfile(info)
            return file.read() if file else b""

        members = []
        for count, info in enumerate(archive):
            if count > MAX_TAR_MEMBERS:
                raise Refused(TOO_MANY)
            unpacked = info.offset_data + info.size
            if unpacked > MAX_BYTES:
                self._bytes += unpacked  # So that a thousand such archives are not read one by one.
                raise Refused(TOO_LARGE)
            path = PurePosixPath(info.name)
            if not info.isdir() or path.name in ENVIRONMENT_MARKS:
                entry = Entry(path, info.size, read=partial(read, info))
                members.append((entry, not info.isfile()))
        return members

    def _counted(self, entries: Iterable[Entry]) -> list[Entry]:
        found = []
        for entry in entries:
            found.append(entry)
            self._files += 1
            self._bytes += entry.size
            self._check_limits()
        return found

    def _check_limits(self) -> None:
        if self._files > MAX_FILES:
            raise Refused(TOO_MANY)
        if self._bytes > MAX_BYTES:
            raise Refused(TOO_LARGE)


def _damaged(archive: Entry) -> Refused:
    return Refused(f"{archive.path.name[:100]} is damaged, or locked with a password.")


def _read_member(archive: Entry, read: Callable[[], bytes]) -> bytes:
    try:
        return read()
    except DAMAGE:
        raise _damaged(archive) from None


def _zip_members(data: io.BytesIO) -> list[Member]:
    archive = zipfile.ZipFile(data)
    members = []
    for info in archive.infolist():
        path = PurePosixPath(info.filename.replace("\\", "/"))
        if not info.is_dir() or path.name in ENVIRONMENT_MARKS:
            entry = Entry(path, info.file_size, read=partial(archive.read, info))
            members.append((entry, stat.S_ISLNK(info.external_attr >> 16)))
    return members


def _uncluttered(members: list[Member]) -> Iterator[Entry]:
    """The members that are not ignored. A link, or a name that leads outside, refuses the whole archive."""
    environments = {entry.path.parent for entry, _ in members if entry.path.name in ENVIRONMENT_MARKS}
    environments.discard(PurePosixPath())  # The work itself may lie beside a mark.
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
    return Entry(PurePosixPath(name), status.st_size, read=path.read_bytes)


def _walk(root: Path) -> Iterator[Entry]:
    def stop(error: OSError) -> None:
        raise error  # A folder that cannot be listed is not an empty one.

    for folder, folders, files in os.walk(root, onerror=stop):
        if ENVIRONMENT_MARKS.intersection(folders + files) and Path(folder) != root:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        linked_folders = [name for name in folders if Path(folder, name).is_symlink()]
        for name in sorted(files) + linked_folders:
            if not is_clutter(name):
                path = Path(folder, name)
                yield _file(path, path.relative_to(root).as_posix())
