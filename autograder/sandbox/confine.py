"""Finds out which layers of confinement this system offers, and applies them to a worker."""

from __future__ import annotations

import functools
import os
import pwd
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from autograder.sandbox import landlock, linux, seccomp
from autograder.sandbox.messages import Layer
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
    homes = {Path(sys.modules[name].__file__ or "").parents[1] for name in ("numpy", framework)}
    standard = Path(os.__file__).parent
    kept = []
    for entry in sys.path:
        holds_packages = Path(entry) in homes or entry.endswith(("site-packages", "dist-packages"))
        if holds_packages or Path(entry).is_relative_to(standard):
            kept.append(entry)
    return kept


class Confinement:
    """Every layer that this system offers. Raises OSError if one of them cannot be applied.

    `work` holds the folders submission/ and scratch/, and `path` is the workers' sys.path.
    """

    def __init__(self, work: Path, path: list[str], secrets: list[Path], memory_mb: int) -> None:
        self._limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: MAX_FILE_BYTES}
        if linux.IS_LINUX:
            # Data, not address space: torch maps hundreds of megabytes that it never touches.
            self._limits[resource.RLIMIT_DATA] = data_bytes() + memory_mb * 2**20
        self.uid: int | None = None
        self._capabilities = 0
        self._ruleset: landlock.Ruleset | None = None
        self._filter: seccomp.Filter | None = None

        python = [Path(entry).resolve() for entry in path if os.path.isdir(entry)]
        if landlock.version():
            self._ruleset = _ruleset(work, python, secrets)
        if seccomp.is_offered():
            self._filter = seccomp.Filter()
        if not _succeeds(self.apply):
            raise OSError(f"This system offers {' and '.join(self.layers)}, but a worker could not be confined")
        if os.geteuid() == 0:
            self._choose_user(work, python)
        self._is_exposed = _succeeds(self.apply, functools.partial(_open_any, secrets))

    @property
    def layers(self) -> list[Layer]:
        layers = []
        if self.uid:
            layers.append(Layer.USER)
        if self._filter:
            layers.append(Layer.SECCOMP)
        if self._ruleset:
            layers.append(Layer.LANDLOCK)
        return layers

    @property
    def gaps(self) -> list[Gap]:
        """What is not confined."""
        gaps = []
        if self._is_exposed:
            gaps.append(Gap.READ)
        guards_files = self._ruleset and self._filter  # Landlock alone lets an owner change a file's mode.
        if not self.uid and not guards_files:
            gaps.append(Gap.WRITE)
        if not self._filter:
            gaps.append(Gap.NETWORK)
        if not linux.IS_LINUX:
            gaps.append(Gap.MEMORY)
        return gaps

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
        if self._ruleset:
            self._ruleset.apply()
        if self._filter:
            self._filter.apply()

    def _choose_user(self, work: Path, python: list[Path]) -> None:
        """Drop root only if imports still work afterwards: Python may lie in a folder that is root's alone."""

        def reach_python() -> None:
            for folder in (*python, work / "submission"):
                os.listdir(folder)

        self.uid = _unused_uid()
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
        self.uid = None
        self._capabilities = 0


def data_bytes() -> int:
    """What this process holds against RLIMIT_DATA, on Linux."""
    pages = int(Path("/proc/self/statm").read_bytes().split()[5])
    return pages * resource.getpagesize()


def _ruleset(work: Path, python: list[Path], secrets: list[Path]) -> landlock.Ruleset:
    libraries = {Path(prefix, "lib").resolve() for prefix in (sys.prefix, sys.base_prefix)}
    libraries |= {Path(name).resolve() for name in SYSTEM_FILES}
    # The packages of another Python may include a copy of the course.
    foreign = []
    for library in libraries:
        foreign += [folder for folder in library.glob("python*/*-packages") if folder.resolve() not in python]
    readable = {*python, *libraries, work / "submission"}
    return landlock.Ruleset(readable, [*secrets, *foreign], work / "scratch")


def _open_any(paths: list[Path]) -> None:
    """Raise unless one of these files, or a file in one of these folders, can be opened."""
    for path in paths:
        if _opens(path):
            return
        for folder, _, names in os.walk(path):
            if any(_opens(Path(folder, name)) for name in names):
                return
    raise PermissionError


def _opens(path: Path) -> bool:
    try:
        if path.is_symlink() or not path.is_file():
            return False
        path.open("rb").close()
    except OSError:
        return False
    return True


def _unused_uid() -> int:
    """Each server starts its search elsewhere, so that their workers are different users."""
    start = os.getpid() % len(USER_IDS)
    for uid in (*USER_IDS[start:], *USER_IDS[:start]):
        try:
            pwd.getpwuid(uid)
        except KeyError:
            return uid
    raise OSError("No user id is free for a worker")


def _succeeds(*steps: Callable[[], object]) -> bool:
    """Try steps that cannot be undone, in a child process."""
    pid = os.fork()
    if pid == 0:
        try:
            for step in steps:
                step()
            os._exit(0)
        finally:
            os._exit(1)
    _, status = os.waitpid(pid, 0)
    if os.WIFSIGNALED(status) and os.WTERMSIG(status) in seccomp.OUTSIDE_SIGNALS:
        raise OSError("A trial of the confinement was killed")
    return status == 0
