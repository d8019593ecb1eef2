"""The system-call layer, through libseccomp: no network, no new process, no reach into another one."""

from __future__ import annotations

import ctypes
import errno
import os
import struct
import tempfile

from autograder.sandbox.linux import load_filter

ALLOW, ERRNO = 0x7FFF0000, 0x00050000
NOT_EQUAL, MASKED_EQUAL = 1, 7
OPTIMIZE, BINARY_TREE = 8, 2
CLONE_THREAD, MAP_SHARED_ANONYMOUS, F_SETOWN, F_SETOWN_EX, FIOSETOWN, SIOCSPGRP = 0x10000, 0x21, 8, 15, 0x8901, 0x8902
OWN_PID = 0x7A5C3E1F  # Stands in the compiled filter for the process id, which each worker fills in.
LOW_HALF = 0xFFFFFFFF

DENIED = """
    socket connect bind io_uring_setup
    fork vfork execve execveat setsid setpgid unshare setns
    ptrace process_vm_readv process_vm_writev pidfd_open pidfd_getfd pidfd_send_signal tkill
    rt_sigqueueinfo rt_tgsigqueueinfo setpriority sched_setscheduler sched_setattr sched_setparam ioprio_set
    memfd_create memfd_secret shmget shmat msgget semget mq_open add_key request_key keyctl
    mount open_by_handle_at bpf perf_event_open userfaultfd truncate
""".split()
# Landlock does not govern a file's metadata. These report success and do nothing, so shutil.copy works.
IGNORED = """
    chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat utimensat
    setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat
""".split()
# Calls that are newer than the libseccomp of some systems. From 424 on, all architectures share numbers.
NUMBERS = {"fchmodat2": 452, "setxattrat": 463, "removexattrat": 466}


class _Condition(ctypes.Structure):
    _fields_ = (("argument", ctypes.c_uint), ("test", ctypes.c_int), ("a", ctypes.c_uint64), ("b", ctypes.c_uint64))


class Filter:
    """Built once and applied in each worker. Raises OSError where there is no libseccomp."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL("libseccomp.so.2")
        self._library.seccomp_init.restype = ctypes.c_void_p
        self._context = ctypes.c_void_p(self._library.seccomp_init(ALLOW))
        self._library.seccomp_attr_set(self._context, OPTIMIZE, BINARY_TREE)  # Loads faster; older versions ignore it.
        for name in DENIED:
            self._refuse(name)
        for name in IGNORED:
            self._refuse(name, code=0)
        self._refuse("clone3", code=errno.ENOSYS)  # Its flags cannot be read, and the C library then uses clone.
        self._refuse("clone", _Condition(0, MASKED_EQUAL, CLONE_THREAD, 0))
        # Shared memory escapes the limit on data.
        self._refuse("mmap", _Condition(3, MASKED_EQUAL, MAP_SHARED_ANONYMOUS, MAP_SHARED_ANONYMOUS), errno.ENOMEM)
        for name in ("prlimit64", "sched_setaffinity"):
            self._refuse(name, _Condition(0, NOT_EQUAL, 0, 0))
        # Owning a file's events is a way to signal another process.
        for name, command in (("fcntl", F_SETOWN), ("fcntl", F_SETOWN_EX), ("ioctl", FIOSETOWN), ("ioctl", SIOCSPGRP)):
            self._refuse(name, _Condition(1, MASKED_EQUAL, LOW_HALF, command))
        for name in ("kill", "tgkill"):
            self._refuse(name, _Condition(0, NOT_EQUAL, OWN_PID, 0))
        with tempfile.TemporaryFile() as file:
            if failed := self._library.seccomp_export_bpf(self._context, file.fileno()):
                raise OSError(-failed, "seccomp_export_bpf")
            file.seek(0)
            self._program = file.read()

    def apply(self) -> None:
        load_filter(self._program.replace(struct.pack("I", OWN_PID), struct.pack("I", os.getpid())))

    def _refuse(self, name: str, condition: _Condition | None = None, code: int = errno.EPERM) -> None:
        number = self._library.seccomp_syscall_resolve_name(name.encode())
        conditions = (1, ctypes.byref(condition)) if condition else (0, None)
        if number >= 0:  # Else this architecture has no such call.
            if failed := self._library.seccomp_rule_add_array(self._context, ERRNO | code, number, *conditions):
                raise OSError(-failed, f"seccomp rule for {name}")
        elif name in NUMBERS:
            self._library.seccomp_rule_add_array(self._context, ERRNO | code, NUMBERS[name], *conditions)
