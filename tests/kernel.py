"""What this kernel offers, asked of the kernel itself. If our code drops a layer, its tests fail and do not skip."""

import ctypes
import ctypes.util
import sys
from pathlib import Path

import pytest

LANDLOCK_CREATE_RULESET = 444
ASK_VERSION = 1


def _has_landlock():
    if sys.platform != "linux":
        return False
    arguments = map(ctypes.c_long, (LANDLOCK_CREATE_RULESET, 0, 0, ASK_VERSION))
    return ctypes.CDLL(None).syscall(*arguments) > 0


def _has_seccomp():
    if sys.platform != "linux":
        return False
    return "Seccomp:" in Path("/proc/self/status").read_text() and ctypes.util.find_library("seccomp") is not None


HAS_LANDLOCK = _has_landlock()
HAS_SECCOMP = _has_seccomp()
needs_landlock = pytest.mark.skipif(not HAS_LANDLOCK, reason="this kernel has no Landlock")
needs_seccomp = pytest.mark.skipif(not HAS_SECCOMP, reason="this system has no seccomp")
