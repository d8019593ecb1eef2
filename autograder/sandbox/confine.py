"""Finds out which layers of confinement this system offers, and applies them to a worker."""

from __future__ import annotations

import os
import pwd
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from autograder.sandbox import landlock, linux, seccomp
from hwkit.core.model.report import Gap

SYSTEM_FILES = """
    /usr/lib /usr/lib64 /usr/local/lib /usr/share/zoneinfo /usr/share/fonts /lib /lib64 /etc/ld.so.cache
    /etc/localtime /dev/urandom /dev/zero /proc/cpuinfo /proc/meminfo /sys/devices/system/cpu
""".split()
USER_IDS = range(61184, 65520)  # The range that systemd keeps for transient users.
MAX_FILE_BYTES = 64 * 2**20
MAX_THREADS = 64


def library_path(framework: str) -> list[str]:
    """The entries of sys.path that hold Python and installed packages, without any project's own folder."""
    homes = {str(Path(sys.modules[name].__file__ or "").parents[1]) for name in ("numpy", framework)}
    standard = Path(os.__file__).parent
    return [
        entry
        for entry in sys.path
        if entry in homes or entry.endswith(("site-packages", "dist-packages")) or Path(entry).is_relative_to(standard)
    ]


class Confinement:
    """`work` holds the folders submission/ and scratch/. `canary` is a secret file, to test the layers on."""

    def __init__(self, work: Path, path: list[str], secrets: list[Path], canary: Path, memory_mb: int) -> None:
        self._limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: MAX_FILE_BYTES}
        if linux.IS_LINUX:
            # Data, not address space: torch maps hundreds of megabytes that it never touches.
            self._limits[resource.RLIMIT_DATA] = data_bytes() + memory_mb * 2**20
        self.uid: int | None = None
        self._capabilities = 0
        self._ruleset: landlock.Ruleset | None = None
        self._filter: seccomp.Filter | None = None
        python = [Path(entry).resolve() for entry in path if os.path.isdir(entry)]
        libraries = [Path(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)]
        readable = {x.resolve() for x in (*python, *libraries, *map(Path, SYSTEM_FILES), work / "submission")}
        with suppress(OSError):
            ruleset = landlock.Ruleset(readable, secrets, work / "scratch")
            self._ruleset = ruleset if _succeeds(ruleset.apply) else None
        with suppress(OSError):
            calls = seccomp.Filter()
            self._filter = calls if _succeeds(calls.apply) else None
        if os.geteuid() == 0:
            self._choose_user(work, python)
        self.exposed = _succeeds(self.apply, canary.read_bytes)

    @property
    def layers(self) -> list[str]:
        layers = {"unprivileged user": self.uid, "seccomp": self._filter, "Landlock": self._ruleset}
        return [name for name, layer in layers.items() if layer]

    @property
    def gaps(self) -> list[Gap]:
        """What is not confined."""
        is_open = {
            Gap.READ: self.exposed,
            Gap.WRITE: not (self.uid or self._ruleset),
            Gap.NETWORK: not self._filter,
            Gap.MEMORY: not linux.IS_LINUX,
        }
        return [gap for gap in Gap if is_open[gap]]

    def apply(self) -> None:
        """Confine this process, for good."""
        with suppress(OSError), open("/proc/self/oom_score_adj", "wb", buffering=0) as file:
            file.write(b"1000")  # If memory runs out, lose the worker.
        limits = dict(self._limits)
        if self.uid or not self._filter:
            limits[resource.RLIMIT_NPROC] = MAX_THREADS
        for limit, value in limits.items():
            with suppress(ValueError):  # A lower limit already holds.
                resource.setrlimit(limit, (value, value))
        if self.uid:
            linux.prctl(linux.PR_SET_KEEPCAPS, 1)
            os.setgroups([])
            os.setgid(self.uid)
            os.setuid(self.uid)
        linux.keep_capabilities(self._capabilities)
        linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
        linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
        for layer in (self._ruleset, self._filter):
            if layer:
                layer.apply()

    def _choose_user(self, work: Path, python: list[Path]) -> None:
        """Drop root only if imports still work afterwards: Python may lie in a folder that is root's alone."""

        def reach_python() -> None:
            for folder in (*python, work / "submission"):
                os.listdir(folder)

        start = os.getpid() % len(USER_IDS)
        self.uid = next(uid for uid in (*USER_IDS[start:], *USER_IDS[:start]) if not _is_account(uid))
        with suppress(OSError):
            os.chown(work, 0, self.uid)
            work.chmod(0o750)
        if _succeeds(self.apply, reach_python):
            return
        if self._ruleset:
            # Let the worker pass closed folders. Landlock still decides which files it may open.
            self._capabilities = linux.CAP_DAC_READ_SEARCH
            if _succeeds(self.apply, reach_python):
                return
        self.uid, self._capabilities = None, 0


def data_bytes() -> int:
    """What this process holds against RLIMIT_DATA, on Linux."""
    return int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize()


def _is_account(uid: int) -> bool:
    with suppress(KeyError):
        return bool(pwd.getpwuid(uid))
    return False


def _succeeds(*steps: Callable[[], object]) -> bool:
    """Try steps that cannot be undone, in a child process."""
    pid = os.fork()
    if pid == 0:
        try:
            linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
            for step in steps:
                step()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0
