"""Lays out a class download on disk, so that one student's files can neither escape nor spoil the rest."""

from __future__ import annotations

import errno
import os
import shutil
import stat
import zipfile
from contextlib import suppress
from pathlib import Path, PurePosixPath

from autograder.errors import GradeworkError
from hwkit.core.loading.entries import CLUTTER, DAMAGE, MAX_MEGABYTES

MAX_FILES = 1_000_000
MAX_GIGABYTES = 8
MAX_BYTES = MAX_MEGABYTES * 2**20
# The kinds of file that grading reads.
READ = {".py", ".md", ".txt", ".ipynb", ".json", ".yml", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz"}
UNOPENED = {*CLUTTER, ".git", ".venv"}
# What one name or one damaged member can cause. Any other error, such as a full disk, is the machine's.
OWN_ERRORS = (errno.ENAMETOOLONG, errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.EILSEQ, errno.EINVAL, None)


def unpack(path: Path, folder: Path) -> dict[str, str]:
    """Unpack into `folder`, and return what could not be, with why. Files that are never read keep only their size."""
    try:
        archive = zipfile.ZipFile(path)
    except DAMAGE:
        raise GradeworkError(f"{path} is neither a folder nor a readable zip.") from None
    with archive:
        members = archive.infolist()
        if len(members) > MAX_FILES or sum(m.file_size for m in members if _is_read(m)) > MAX_GIGABYTES * 2**30:
            raise GradeworkError(f"{path} is past the limit of {MAX_FILES:,} files or {MAX_GIGABYTES} GB of code.")
        failed = {}
        for member in members:
            name = PurePosixPath(_name(member))
            if name.is_absolute() or ".." in name.parts:
                failed[str(name)] = "this name leads outside the zip"
                continue
            try:
                _extract(archive, member, folder, name)
            except DAMAGE as error:
                if isinstance(error, OSError) and error.errno not in OWN_ERRORS:
                    raise
                twice = isinstance(error, FileExistsError)
                failed[str(name)] = "it is in the zip twice" if twice else f"not unpacked ({type(error).__name__})"
        return failed


def _name(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/")
    try:  # macOS and Info-ZIP write UTF-8 names without setting the flag that says so.
        return name if member.flag_bits & 0x800 else name.encode("cp437").decode()
    except UnicodeError:
        return name


def _is_read(member: zipfile.ZipInfo) -> bool:
    suffix = PurePosixPath(member.filename).suffix.lower()
    return suffix in READ and member.file_size <= (2**30 if suffix == ".yml" else MAX_BYTES)


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path, name: PurePosixPath) -> None:
    if closed := next((parent for parent in reversed(name.parents) if parent.name in UNOPENED), None):
        (folder / closed).mkdir(parents=True, exist_ok=True)
        return
    target = folder / name
    (target if member.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
    if member.is_dir():
        return
    if stat.S_ISLNK(member.external_attr >> 16):
        os.mkfifo(target)  # Refused as the link would be, and leads nowhere.
        return
    with target.open("xb") as file:
        if not _is_read(member):
            file.truncate(min(member.file_size, MAX_BYTES + 1))
            return
        try:
            shutil.copyfileobj(archive.open(member), file)
        except BaseException:
            with suppress(OSError):
                file.truncate(0)  # Half a file would be graded as if it were whole.
            raise
