"""Lays out a class download on disk, so that one student's files can neither escape nor spoil the rest."""

from __future__ import annotations

import errno
import os
import shutil
import stat
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from autograder.errors import GradeworkError
from autograder.judge.archives import DAMAGE, MAX_MEGABYTES
from hwkit.core.loading.entries import CLUTTER

MAX_FILES = 1_000_000
MAX_GIGABYTES = 20
MAX_BYTES = MAX_MEGABYTES * 2**20
MAX_METADATA_BYTES = 2**30
# The kinds of file that grading reads. Others may hold written answers, unless they are plainly data.
READ = {".py", ".md", ".txt", ".ipynb", ".json", ".yml", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz"}
DATA = {".npy", ".npz", ".pt", ".pth", ".pkl", ".bin", ".safetensors", ".ckpt", ".h5", ".pyc", ".so"}
UNOPENED = {*CLUTTER, ".git", ".venv"}
# What one member's name can cause. Any other error of the system, such as a full disk, is the machine's.
NAME_ERRORS = (errno.ENAMETOOLONG, errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.EILSEQ, errno.EINVAL)
UTF8_FLAG = 0x800


@dataclass(frozen=True)
class LostFile:
    """A member of the zip that could not be unpacked."""

    name: str
    why: str
    is_corrupt: bool = False  # Whether grading reads it, and its contents are at fault.


def unpack(path: Path, folder: Path) -> list[LostFile]:
    """Unpack into `folder`, and return what could not be. Data, and files past the limit, keep only their size."""
    try:
        archive = zipfile.ZipFile(path)
    except DAMAGE as error:
        if _is_the_machines(error):
            raise
        raise GradeworkError(f"{path} is neither a folder nor a readable zip.") from None
    with archive:
        members = archive.infolist()
        size = sum(member.file_size for member in members if _is_read(member))
        if len(members) > MAX_FILES or size > MAX_GIGABYTES * 2**30:
            limit = f"{MAX_FILES:,} files or {MAX_GIGABYTES} GB"
            raise GradeworkError(f"{path} is past the limit of {limit}. Unpack it yourself, and give the folder.")
        lost = [_try_to_extract(archive, member, folder) for member in members]
    return list(dict.fromkeys(file for file in lost if file))


def _try_to_extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> LostFile | None:
    name = PurePosixPath(_name(member))
    if name.is_absolute() or ".." in name.parts:
        return LostFile(str(name), "this name leads outside the zip")
    try:
        _extract(archive, member, folder, name)
    except FileExistsError:
        return LostFile(str(name), "it is in the zip twice")
    except DAMAGE as error:
        if _is_the_machines(error):
            raise
        is_of_name = isinstance(error, OSError) and error.errno in NAME_ERRORS
        is_corrupt = not is_of_name and name.suffix.lower() in READ
        return LostFile(str(name), f"not unpacked ({type(error).__name__})", is_corrupt=is_corrupt)
    return None


def _is_the_machines(error: Exception) -> bool:
    """A decompressor's OSError has no number."""
    return isinstance(error, OSError) and error.errno not in (None, *NAME_ERRORS)


def _name(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/")
    if member.flag_bits & UTF8_FLAG:
        return name
    try:  # macOS and Info-ZIP write UTF-8 names without setting the flag that says so.
        return name.encode("cp437").decode()
    except UnicodeError:
        return name


def _is_read(member: zipfile.ZipInfo) -> bool:
    suffix = PurePosixPath(member.filename).suffix.lower()
    limit = MAX_METADATA_BYTES if suffix == ".yml" else MAX_BYTES
    return suffix not in DATA and member.file_size <= limit


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path, name: PurePosixPath) -> None:
    for parent in reversed(name.parents):
        if parent.name in UNOPENED:
            (folder / parent).mkdir(parents=True, exist_ok=True)
            return
    target = folder / name
    if member.is_dir():
        target.mkdir(parents=True, exist_ok=True)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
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
