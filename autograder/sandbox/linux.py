"""The few system calls that Python's standard library lacks."""

from __future__ import annotations

import ctypes
import errno
import os
import struct
import sys

IS_LINUX = sys.platform == "linux"
PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_KEEPCAPS = 8
PR_SET_SECCOMP = 22
PR_SET_NO_NEW_PRIVS = 38
SECCOMP_MODE_FILTER = 2
INSTRUCTION_BYTES = 8
CAP_DAC_READ_SEARCH = 1 << 2
CAPABILITY_VERSION = 0x20080522
_libc = ctypes.CDLL(None, use_errno=True)


def syscall(number: int, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    return _checked(_libc.syscall(ctypes.c_long(number), *words))


def prctl(option: int, value: int) -> None:
    if IS_LINUX:
        unused = ctypes.c_ulong(0)
        _checked(_libc.prctl(option, ctypes.c_ulong(value), unused, unused, unused))


def has_filters() -> bool:
    """Whether the kernel takes seccomp filters. Given none, such a kernel complains of the address."""
    if not IS_LINUX:
        return False
    _libc.prctl(PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), None)
    return ctypes.get_errno() == errno.EFAULT


def load_filter(program: bytes) -> None:
    """Install a seccomp filter, which is a sequence of BPF instructions."""
    address = ctypes.cast(ctypes.c_char_p(program), ctypes.c_void_p).value
    header = struct.pack("HP", len(program) // INSTRUCTION_BYTES, address)
    _checked(_libc.prctl(PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), header))


def keep_capabilities(mask: int) -> None:
    """Give up every capability that is not in `mask`."""
    if IS_LINUX:
        header = struct.pack("Ii", CAPABILITY_VERSION, 0)
        sets = struct.pack("6I", mask, mask, 0, 0, 0, 0)  # Effective, permitted and inheritable, in two halves.
        _checked(_libc.capset(header, sets))


def _checked(result: int) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result
