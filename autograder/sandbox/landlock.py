"""The file layer: a worker reads Python and the submission, writes its scratch folder, and nothing else."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable
from pathlib import Path

from autograder.sandbox.linux import IS_LINUX, syscall

# These system calls have the same numbers on every architecture.
CREATE_RULESET = 444
ADD_RULE = 445
RESTRICT_SELF = 446

ASK_VERSION = 1
PATH_BENEATH = 1
WRITE_FILE = 1 << 1
READ_FILE = 1 << 2
READ_DIR = 1 << 3
FILE_RIGHTS = {1: 13, 2: 14, 3: 15}  # How many of the low bits each version of the interface knows.
TCP = 0b11  # Binding and connecting, from version 4.
SCOPES = 0b11  # Abstract sockets and signals, from version 6.


def version() -> int:
    """The version of Landlock that the kernel offers, or 0 if it offers none."""
    if not IS_LINUX:
        return 0
    try:
        return syscall(CREATE_RULESET, None, 0, ASK_VERSION)
    except OSError:
        return 0


class Ruleset:
    """The files that a worker may open. It is built once, and applied in each worker."""

    def __init__(self, readable: Iterable[Path], secrets: list[Path], scratch: Path) -> None:
        offered = version()
        everything = (1 << FILE_RIGHTS[min(offered, 3)]) - 1
        network = TCP if offered >= 4 else 0
        scopes = SCOPES if offered >= 6 else 0
        handled = struct.pack("QQQ", everything, network, scopes)
        self._fd = syscall(CREATE_RULESET, handled, len(handled), 0)
        self._secrets = set(secrets)
        self._above_secrets: set[Path] = set()
        for secret in secrets:
            self._above_secrets.update(secret.parents)
        for path in readable:
            self._allow_reading(path)
        self._allow(scratch, everything)
        self._allow(Path(os.devnull), READ_FILE | WRITE_FILE)

    def apply(self) -> None:
        syscall(RESTRICT_SELF, self._fd, 0)

    def _allow_reading(self, path: Path) -> None:
        """Rules can only allow, so a folder with a secret inside is allowed entry by entry."""
        if path in self._secrets:
            return
        if not os.path.isdir(path):
            self._allow(path, READ_FILE)
        elif path not in self._above_secrets:
            self._allow(path, READ_FILE | READ_DIR)
        else:
            self._allow(path, READ_DIR)
            for entry in path.iterdir():
                if not entry.is_symlink():
                    self._allow_reading(entry)

    def _allow(self, path: Path, rights: int) -> None:
        try:
            fd = os.open(path, os.O_PATH)
        except (FileNotFoundError, PermissionError):
            return  # A worker could not open it either.
        try:
            syscall(ADD_RULE, self._fd, PATH_BENEATH, struct.pack("=Qi", rights, fd), 0)
        finally:
            os.close(fd)
