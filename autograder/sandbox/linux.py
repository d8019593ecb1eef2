"""The few system calls that Python's standard library lacks."""

from __future__ import annotations

import ctypes
import os
import struct
import sys

IS_LINUX = sys.platform == "linux"
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_KEEPCAPS, PR_SET_NO_NEW_PRIVS = 1, 4, 8, 38
PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 22, 2
CAP_DAC_READ_SEARCH = 1 << 2
CAPABILITY_VERSION = 0x20080522
_libc = ctypes.CDLL(None, use_errno=True)


def syscall(number: int, *arguments: int | bytes | None) -> int:
    return _checked(_libc.syscall(*(ctypes.c_long(x) if isinstance(x, int) else x for x in (number, *arguments))))


def prctl(option: int, value: int) -> None:
    if IS_LINUX:
        _checked(_libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))


def load_filter(program: bytes) -> None:
    """Install a seccomp filter: BPF instructions of 8 bytes each."""
    header = struct.pack("HP", len(program) // 8, ctypes.cast(ctypes.c_char_p(program), ctypes.c_void_p).value)
    _checked(_libc.prctl(PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), header))


def keep_capabilities(mask: int) -> None:
    if IS_LINUX:
        _checked(_libc.capset(struct.pack("Ii", CAPABILITY_VERSION, 0), struct.pack("6I", mask, mask, 0, 0, 0, 0)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
