"""Refuses an answer new processes, the network and other files, with the errors that the grader's system raises.

Python's audit events tell of these on every operating system.
"""

from __future__ import annotations

import errno
import functools
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path
from types import FrameType
from typing import Any

from hwkit.core.model.manifest import Manifest
from hwkit.core.running.refusals import NETWORK, PROCESS
from hwkit.student.rules import callers

REFUSED = {
    "subprocess.Popen": PROCESS,
    "os.fork": PROCESS,
    "os.forkpty": PROCESS,
    "os.exec": PROCESS,
    "os.posix_spawn": PROCESS,
    "os.spawn": PROCESS,
    "os.startfile": PROCESS,
    "socket.getaddrinfo": NETWORK,
    "socket.connect": NETWORK,
    "socket.bind": NETWORK,
    "socket.sendto": NETWORK,
}
EVENTS = {"open", *REFUSED}
# Python itself may connect or start a program for these, on a system other than the grader's.
HARMLESS_FUNCTIONS = ("socketpair", "_fallback_socketpair")
HARMLESS_MODULES = ("platform", "uuid", "ctypes.util")
SYSTEM_FOLDERS = ("/usr", "/lib", "/lib64", "/etc", "/dev", "/proc", "/sys", "/System", "/Library")
# Code that first looks for a file, as for a cache, does without it on the grader.
LOOKING = {"exists", "isfile", "is_file", "listdir", "scandir", "glob", "iterdir"}
NO_SHELL = 127 << 8  # What os.system returns on the grader.
CLOCK_SLACK = 0.05  # Seconds by which a file's time may lag behind the clock.


@dataclass(frozen=True)
class _Run:
    """One stretch of the student's code under these rules."""

    manifest: Manifest
    folder: Path
    started: float


_in_force: list[_Run] = []
_written: set[Path] = set()  # The files that the student's code has made.


@contextmanager
def refusing(manifest: Manifest, folder: Path) -> Iterator[None]:
    """Within this block, refuse what the student's code asks for. `folder` holds the given files."""
    _listen()
    start = BaseProcess.start
    system = os.system

    def start_process(process: BaseProcess) -> None:  # On macOS no audit event tells of this.
        if callers.answer_behind(sys._getframe()):
            raise PermissionError(errno.EPERM, PROCESS)
        start(process)

    def run_command(command: Any) -> int:  # On the grader it raises nothing.
        if callers.answer_behind(sys._getframe()):
            return NO_SHELL
        return system(command)

    _in_force.append(_Run(manifest, folder, started=time.time() - CLOCK_SLACK))
    BaseProcess.start = start_process  # type: ignore[method-assign, assignment]
    os.system = run_command
    try:
        yield
    finally:
        os.system = system
        BaseProcess.start = start  # type: ignore[method-assign]
        _in_force.pop()


@functools.cache
def _listen() -> None:
    """An audit hook cannot be removed, so this one does nothing outside `refusing`."""
    tempfile.gettempdir()  # Its first call opens files.
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in EVENTS or not _in_force:
        return
    frame = sys._getframe(1)
    answer = callers.answer_behind(frame)
    if answer is None or _is_harmless(frame):
        return
    if event in REFUSED:
        raise PermissionError(errno.EPERM, REFUSED[event])
    file, _, flags = arguments
    if isinstance(file, int):
        return
    name = os.fsdecode(file)
    if name == os.devnull:
        return
    path = Path(os.path.realpath(name))
    if flags & (os.O_WRONLY | os.O_RDWR):
        if not _can_write(path):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)
        _written.add(path)
    elif not _can_read(path, answer):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)


def _is_harmless(frame: FrameType) -> bool:
    for caller in callers.stack(frame):
        if caller.f_code.co_name in HARMLESS_FUNCTIONS or callers.module_of(caller) in HARMLESS_MODULES:
            return True
    return False


def _can_write(path: Path) -> bool:
    """On the grader the current folder is a scratch folder."""
    return _lies_in(path, [os.getcwd(), tempfile.gettempdir(), "/tmp", "/dev"])


def _can_read(path: Path, answer: FrameType) -> bool:
    run = _in_force[-1]
    if path in _written or path.suffix in (".py", ".pyc") or not path.is_file():
        return True
    if any(path == (run.folder / name).resolve() for name in run.manifest.files):
        return True
    libraries = [entry for entry in sys.path if entry.endswith("-packages")]
    standard = os.path.dirname(os.__file__)
    if _lies_in(path, [*libraries, standard, *SYSTEM_FOLDERS, os.environ.get("SYSTEMROOT", standard)]):
        return True
    # A library may have written the file without Python's `open`, as torch.save does.
    if _can_write(path) and path.stat().st_mtime >= run.started:
        _written.add(path)
        return True
    return not LOOKING.isdisjoint(answer.f_code.co_names)


def _lies_in(path: Path, folders: list[str]) -> bool:
    return any(path.is_relative_to(os.path.realpath(folder)) for folder in folders)
