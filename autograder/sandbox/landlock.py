"""The file layer: a worker reads Python and the submission, writes its scratch folder, and nothing else."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from autograder.sandbox.linux import IS_LINUX, syscall

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446  # The same on every architecture.
WRITE_FILE, READ_FILE, READ_DIR = 1 << 1, 1 << 2, 1 << 3
FILE_RIGHTS_BY_ABI = {1: 13, 2: 14, 3: 15}  # How many of the low bits each version of the interface knows.


class Ruleset:
    """Built once and applied in each worker. Raises OSError where the kernel has no Landlock."""

    def __init__(self, readable: Iterable[Path], secrets: list[Path], scratch: Path) -> None:
        if not IS_LINUX:
            raise OSError("Landlock is part of Linux")
        abi = syscall(CREATE_RULESET, None, 0, 1)
        everything = (1 << FILE_RIGHTS_BY_ABI[min(abi, 3)]) - 1
        # From version 4 it can also deny TCP, and from 6 signals and abstract sockets.
        handled = struct.pack("QQQ", everything, 0b11 if abi >= 4 else 0, 0b11 if abi >= 6 else 0)
        self._fd = syscall(CREATE_RULESET, handled, len(handled), 0)
        for path in readable:
            self._allow_reading(path, secrets)
        self._allow(scratch, everything)
        self._allow(Path(os.devnull), READ_FILE | WRITE_FILE)

    def apply(self) -> None:
        syscall(RESTRICT_SELF, self._fd, 0)

    def _allow_reading(self, path: Path, secrets: list[Path]) -> None:
        """Rules can only allow, so a folder with a secret inside is allowed entry by entry."""
        if path in secrets:
            return
        if not any(secret.is_relative_to(path) for secret in secrets):
            self._allow(path, READ_FILE | READ_DIR if path.is_dir() else READ_FILE)
        elif path.is_dir():
            self._allow(path, READ_DIR)
            for entry in path.iterdir():
                if not entry.is_symlink():
                    self._allow_reading(entry, secrets)

    def _allow(self, path: Path, rights: int) -> None:
        with suppress(FileNotFoundError, PermissionError):
            fd = os.open(path, os.O_PATH)
            try:
                syscall(ADD_RULE, self._fd, 1, struct.pack("=Qi", rights, fd), 0)
            finally:
                os.close(fd)
