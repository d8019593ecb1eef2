"""Reads a file as a curious student would: inside archives, notebooks and pages too."""

from __future__ import annotations

import bz2
import gzip
import html
import io
import json
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from autograder.errors import GradeworkError

MAX_DEPTH = 5  # Of archives in archives.
MAX_MEGABYTES = 1024  # Of all that one file unpacks to.
PAGES = (".html", ".htm", ".svg", ".xml")
JSON = (".ipynb", ".json")
TAG = re.compile(r"<[^<>]*>")
UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)


def unpacked(name: str, content: bytes) -> Iterator[tuple[str, bytes]]:
    """The file itself and, if it is an archive, every file in it, each under a name such as `old.zip/notes.txt`."""
    room = MAX_MEGABYTES << 20
    waiting = [(name, content, 0)]
    while waiting:
        current, data, depth = waiting.pop()
        yield current, data
        try:
            for member, stream in _members(current, data):
                inner = stream.read(room + 1)
                room -= len(inner)
                if room < 0 or depth == MAX_DEPTH:
                    raise GradeworkError(
                        f"{name} cannot be searched for answers: it unpacks to more than {MAX_MEGABYTES} MB, "
                        f"or has archives more than {MAX_DEPTH} deep."
                    )
                waiting.append((f"{current}/{member}", inner, depth + 1))
        except UNREADABLE as error:
            raise GradeworkError(f"{current} cannot be searched for answers, as it does not unpack: {error}") from None


def text_of(name: str, content: bytes) -> str:
    """What a file says, with the escapes of a notebook or a page undone."""
    # Without its zero bytes, code that was saved as UTF-16 reads like any other.
    text = content.replace(b"\0", b"").decode("utf-8-sig", errors="ignore")
    if name.lower().endswith(PAGES):
        return html.unescape(f"{text}\n{TAG.sub('', text)}")
    if name.lower().endswith(JSON) or '"cell_type"' in text:
        try:
            return "\n".join(_strings_in(json.loads(text)))
        except (ValueError, RecursionError):
            return text.replace('\\"', '"')
    return text


def _members(name: str, content: bytes) -> Iterator[tuple[str, IO[bytes] | io.BufferedIOBase]]:
    """The files in an archive, which is known by its first bytes. Any other file has none."""
    stream = io.BytesIO(content)
    inner_name = name.rpartition("/")[2].rpartition(".")[0]
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(stream) as archive:
            for entry in archive.infolist():
                yield entry.filename, archive.open(entry)
    elif content[257:262] == b"ustar":
        with tarfile.open(fileobj=stream) as tar:
            for member in tar:
                file = tar.extractfile(member) if member.isfile() else None
                if file:
                    yield member.name, file
    elif content.startswith(b"\x1f\x8b\x08"):
        yield inner_name, gzip.GzipFile(fileobj=stream)
    elif content.startswith(b"BZh") and content[4:10] == b"1AY&SY":
        yield inner_name, bz2.BZ2File(stream)
    elif content.startswith(b"\xfd7zXZ\0"):
        with lzma.LZMAFile(stream) as unpacking:
            yield inner_name, unpacking


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _strings_in(item)
