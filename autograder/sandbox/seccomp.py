"""The system-call layer, through libseccomp: no network, no new process, no reach into another one."""

from __future__ import annotations

import ctypes
import errno
import os
import signal
import socket
import struct

from autograder.sandbox import linux

LIBRARY = "libseccomp.so.2"

# What a rule does.
ALLOW = 0x7FFF0000
TRAP = 0x00030000  # Sends SIGSYS.
RETURN_ERROR = 0x00050000  # The error's number goes in the low bits.
REFUSE = RETURN_ERROR | errno.EPERM
PRETEND = RETURN_ERROR | 0

# How a rule tests an argument.
NOT_EQUAL = 1
EQUAL = 4
MASKED_EQUAL = 7
LOW_HALF = 0xFFFFFFFF

OPTIMIZE = 8
BINARY_TREE = 2
CLONE_THREAD = 0x10000
MAP_SHARED_ANONYMOUS = 0x21
OWN_PID = 0x7A5C3E1F  # Stands in the compiled filter for the process id, which each worker fills in.

REFUSED = """
    socket connect bind io_uring_setup
    fork vfork execve execveat setsid setpgid unshare setns
    ptrace process_vm_readv process_vm_writev pidfd_open pidfd_getfd pidfd_send_signal tkill
    rt_sigqueueinfo rt_tgsigqueueinfo setpriority sched_setscheduler sched_setattr sched_setparam ioprio_set
    memfd_create memfd_secret shmget shmat msgget semget mq_open add_key request_key keyctl
    mount open_by_handle_at bpf perf_event_open userfaultfd truncate
""".split()
# Landlock does not govern a file's metadata. These report success and do nothing, so shutil.copy works.
PRETENDED = """
    chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat utimensat
    setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat
""".split()
# Calls that are newer than the libseccomp of some systems. From 424 on, all architectures share numbers.
NUMBERS = {"fchmodat2": 452, "setxattrat": 463, "removexattrat": 466}
# Owning a file's events is a way to signal another process.
SET_OWNER = [
    ("fcntl", 8),  # F_SETOWN
    ("fcntl", 15),  # F_SETOWN_EX
    ("ioctl", 0x8901),  # FIOSETOWN
    ("ioctl", 0x8902),  # SIOCSPGRP
]
# The signals by which people and machines end or stop a process. A worker that sends one to itself gets SIGSYS
# instead, so the judge can tell its doing from theirs.
OUTSIDE_SIGNALS = (
    signal.SIGKILL,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGSTOP,
)


def is_offered() -> bool:
    """Whether this system has both the kernel's part and the library."""
    if not linux.has_filters():
        return False
    try:
        ctypes.CDLL(LIBRARY)
    except OSError:
        return False
    return True


class _ArgumentTest(ctypes.Structure):
    """libseccomp's `scmp_arg_cmp`. A masked test has the mask in `first` and the value in `second`."""

    _fields_ = (
        ("position", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


class Filter:
    """The system calls that a worker may make. It is built once, and applied in each worker."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL(LIBRARY)
        self._library.seccomp_init.restype = ctypes.c_void_p
        self._context = ctypes.c_void_p(self._library.seccomp_init(ALLOW))
        self._library.seccomp_attr_set(self._context, OPTIMIZE, BINARY_TREE)  # Loads faster; older versions ignore it.
        self._add_rules()
        self._program = self._exported()

    def apply(self) -> None:
        placeholder = struct.pack("I", OWN_PID)
        pid = struct.pack("I", os.getpid())
        linux.load_filter(self._program.replace(placeholder, pid))

    def _exported(self) -> bytes:
        """The program goes through a socket, which has room for any filter. A file would fail on a full disk."""
        reading, writing = socket.socketpair()
        with reading, reading.makefile("rb") as file:
            with writing:
                failure = self._library.seccomp_export_bpf(self._context, writing.fileno())
            if failure:
                raise OSError(-failure, "seccomp_export_bpf")
            return file.read()

    def _add_rules(self) -> None:
        for name in REFUSED:
            self._add(name, REFUSE)
        for name in PRETENDED:
            self._add(name, PRETEND)

        # The flags of clone3 cannot be read. Told that it does not exist, the C library uses clone.
        self._add("clone3", RETURN_ERROR | errno.ENOSYS)
        is_no_thread = _ArgumentTest(0, MASKED_EQUAL, CLONE_THREAD, 0)
        self._add("clone", REFUSE, is_no_thread)

        # Shared memory escapes the limit on data.
        is_shared = _ArgumentTest(3, MASKED_EQUAL, MAP_SHARED_ANONYMOUS, MAP_SHARED_ANONYMOUS)
        self._add("mmap", RETURN_ERROR | errno.ENOMEM, is_shared)

        for name in ("prlimit64", "sched_setaffinity"):
            self._add(name, REFUSE, _ArgumentTest(0, NOT_EQUAL, 0))
        for name, command in SET_OWNER:
            self._add(name, REFUSE, _ArgumentTest(1, MASKED_EQUAL, LOW_HALF, command))

        to_itself = _ArgumentTest(0, EQUAL, OWN_PID)
        to_another = _ArgumentTest(0, NOT_EQUAL, OWN_PID)
        for name, position in (("kill", 1), ("tgkill", 2)):
            self._add(name, REFUSE, to_another)
            for number in OUTSIDE_SIGNALS:
                self._add(name, TRAP, to_itself, _ArgumentTest(position, MASKED_EQUAL, LOW_HALF, number))

    def _add(self, name: str, action: int, *tests: _ArgumentTest) -> None:
        array = (_ArgumentTest * len(tests))(*tests)
        number = self._library.seccomp_syscall_resolve_name(name.encode())
        if number >= 0:  # Otherwise this architecture has no such call, or the library does not know it.
            failure = self._library.seccomp_rule_add_array(self._context, action, number, len(tests), array)
            if failure:
                raise OSError(-failure, f"seccomp rule for {name}")
        elif name in NUMBERS:
            self._library.seccomp_rule_add_array(self._context, action, NUMBERS[name], len(tests), array)
