"""Reading source trees, and writing files whole or not at all."""

from __future__ import annotations

import io
import os
import shutil
import stat
import zipfile
from collections.abc import Mapping
from pathlib import Path

Tree = dict[str, bytes]
"""File contents by relative POSIX path."""


def read_tree(folder: Path, prefix: str = "", leave_out: tuple[str, ...] = ()) -> Tree:
    """Every file under `folder`, but caches, hidden files, and those whose path starts with one of `leave_out`."""
    tree = {}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and not is_hidden(name) and not name.startswith(leave_out):
            tree[prefix + name] = path.read_bytes()
    return tree


def is_hidden(name: str) -> bool:
    """Whether a relative path is, or lies in, a cache or a file whose name starts with a dot."""
    return any(part.startswith(".") or part == "__pycache__" for part in name.split("/"))


def encoded(texts: Mapping[str, str]) -> Tree:
    return {name: text.encode() for name, text in texts.items()}


def write_tree(folder: Path, tree: Mapping[str, bytes]) -> None:
    for name, content in tree.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def write_whole(path: Path, content: bytes) -> None:
    """Write a file so that it is never seen half written. One that exists keeps its permissions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        if path.is_file():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def zipped(tree: Mapping[str, bytes]) -> bytes:
    """A zip whose bytes depend on the contents alone. Scripts with a #! line are executable."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(tree.items()):
            mode = 0o755 if content.startswith(b"#!") else 0o644
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def unzipped(path: Path) -> Tree:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
