"""A damaged archive is the student's, and a failing disk is the machine's."""

import bz2
import errno
import io
import os
import tarfile
import zipfile
from pathlib import Path

import pytest

from autograder.judge import archives, uploads
from hwkit.core.loading.entries import Refused
from support import HW01, REFERENCE, make_zip, notebook_of, write

ZIP = make_zip(io.BytesIO(), {"regression.py": REFERENCE}).getvalue()


def failing(error):
    def fail(*args, **kwargs):
        raise error

    return fail


@pytest.mark.parametrize("number", [errno.EIO, errno.ENOSPC, errno.EMFILE])
@pytest.mark.parametrize("files", [{"work.zip": ZIP}, {"regression.py": REFERENCE}], ids=["zip", "file"])
def test_a_file_that_the_machine_cannot_read_is_not_refused(tmp_path, monkeypatch, files, number):
    manifest = HW01.manifest
    write(tmp_path, files)
    with monkeypatch.context() as patch, pytest.raises(OSError, match=os.strerror(number)):
        patch.setattr(Path, "read_bytes", failing(OSError(number, os.strerror(number))))
        uploads.find(tmp_path, manifest)


def test_a_folder_that_cannot_be_listed_is_not_empty(tmp_path, monkeypatch):
    manifest = HW01.manifest
    with monkeypatch.context() as patch, pytest.raises(OSError, match="the disk"):
        patch.setattr(os, "scandir", failing(OSError(errno.EIO, "the disk")))
        uploads.find(tmp_path, manifest)


@pytest.mark.parametrize("error", [OSError(errno.EIO, "the disk"), MemoryError()])
def test_a_notebook_is_not_blamed_for_the_machine(tmp_path, monkeypatch, error):
    write(tmp_path, {"regression.ipynb": notebook_of(REFERENCE)})
    monkeypatch.setattr("nbformat.convert", failing(error))
    with pytest.raises(type(error)):
        uploads.find(tmp_path, HW01.manifest)


def tarred(content):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        info = tarfile.TarInfo("regression.py")
        info.size = len(content)
        archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def test_damage_is_refused_also_where_it_raises_an_os_error(tmp_path):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("regression.py", REFERENCE)
    for name, content in {"bz2.zip": packed.getvalue().replace(b"BZh", b"???"), "cut.zip": ZIP[:-30]}.items():
        with pytest.raises(Refused, match="is damaged"):
            uploads.find(write(tmp_path, {name: content}) / name, HW01.manifest)


def test_after_one_archive_that_is_too_large_no_other_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 50_000)
    write(tmp_path, {"a.tar.bz2": bz2.compress(tarred(bytes(60_000))), "b.zip": ZIP})
    assert archives.Listing(tmp_path).unopened == dict.fromkeys(["a.tar.bz2", "b.zip"], archives.TOO_LARGE)
