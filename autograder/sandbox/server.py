"""The process that workers are forked from. It has numpy or torch loaded, and has never seen a secret."""

from __future__ import annotations

import gc
import os
import pdb
import pickle
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from autograder.sandbox import linux, worker
from autograder.sandbox.channel import Channel
from autograder.sandbox.confine import Confinement, library_path
from autograder.sandbox.messages import SPAWN, Ready, SetUp
from hwkit.core.model.manifest import DATA
from hwkit.core.running import bans
from hwkit.core.running.homework import Homework
from hwkit.core.running.surroundings import seed_generators

SHARED_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/run/lock")


def start() -> tuple[int, socket.socket]:
    """Fork the server. It ends, leaving nothing behind, when the returned socket closes."""
    ours, theirs = socket.socketpair()
    gc.freeze()  # Or the first collection in each worker would copy every page that holds an object.
    pid = os.fork()
    if pid:
        theirs.close()
        return pid, ours
    try:
        ours.close()
        os.setsid()  # Out of reach of Ctrl-C, so that it lives to clean up.
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        os.dup2(nowhere, 1)
        with suppress(EOFError, ConnectionError):
            channel = Channel(theirs)
            set_up = pickle.loads(channel.receive())
            _Server(channel, set_up, Path(tempfile.mkdtemp(prefix="gradework-")).resolve()).run()
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)


class _Server:
    def __init__(self, channel: Channel, set_up: SetUp, work: Path) -> None:
        self.channel, self.work = channel, work
        self.manifest, self.secrets, self.canary = set_up.manifest, set_up.secrets, set_up.canary
        self.pid, self.started = 0, 0.0

    def run(self) -> None:
        try:
            self._prepare()
            while True:
                verb, fds, _, _ = socket.recv_fds(self.channel.socket, 1, 1)
                if not verb:
                    return
                self.channel.send(pickle.dumps(self._spawn(fds[0]) if verb == SPAWN else self._reap()))
        finally:
            self._reap()
            _remove(self.work)

    def _prepare(self) -> None:
        os.umask(0o022)
        for name in ("submission", "scratch"):
            (self.work / name).mkdir()
        sys.path[:] = library_path(self.manifest.framework)
        sys.dont_write_bytecode = True
        bans.prepare(self.manifest.bans)
        pdb.set_trace = lambda *args, **kwargs: None
        self.confinement = Confinement(self.work, sys.path, self.secrets, self.canary, self.manifest.memory_mb)
        self.homework = Homework(self.manifest, self.work / "submission" / self.manifest.filename, interruptible=False)
        self.home = tempfile.tempdir = str(self.work / "scratch" / "home")
        os.environ.update(HOME=self.home, TMPDIR=self.home, PYTHONPATH="")
        seed_generators()
        gc.freeze()
        ready = Ready(self.work / "submission", self.confinement.layers, self.confinement.gaps)
        self.channel.send(pickle.dumps(ready))

    def _spawn(self, fd: int) -> int:
        # Every page that is touched after a fork gets copied, so all that can be is prepared once.
        self._reap()  # In case the judge failed before it ended the last one.
        os.mkdir(self.home, 0o700)
        if self.confinement.uid:
            os.chown(self.home, self.confinement.uid, self.confinement.uid)
        if self.manifest.has_data:
            os.symlink(self.work / "submission" / DATA, os.path.join(self.home, DATA))
        self.started = time.time()
        self.pid = os.fork()
        if self.pid:
            os.close(fd)
            return self.pid
        try:
            random.seed(0)  # Python seeds it afresh in each child.
            os.setsid()
            os.chdir(self.home)
            linux.prctl(linux.PR_SET_DUMPABLE, 1)  # Or its own files in /proc belong to root.
            self.confinement.apply()
            os.dup2(1, 2)
            self.channel.socket.detach()
            os.closerange(3, fd)
            os.closerange(fd + 1, 1024)
            worker.serve(Channel(socket.socket(fileno=fd)), self.homework)
        finally:
            os._exit(1)

    def _reap(self) -> int:
        """End the worker, remove what it wrote, and return its exit code."""
        if not self.pid:
            return 0
        for kill in (os.kill, os.killpg):
            with suppress(OSError):
                kill(self.pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        self.pid = 0
        for entry in os.scandir(os.path.dirname(self.home)):
            _remove(entry.path)
        if self.confinement.uid and "Landlock" not in self.confinement.layers:
            self._sweep()
        return code

    def _sweep(self) -> None:
        """Without Landlock a worker can write wherever anyone can."""
        for folder in filter(os.path.isdir, SHARED_FOLDERS):
            for path in Path(folder).iterdir():
                with suppress(OSError):
                    status = path.lstat()
                    if status.st_uid == self.confinement.uid and status.st_ctime >= self.started - 1:
                        _remove(path)


def _remove(path: Path | str) -> None:
    try:
        os.rmdir(path)
    except OSError:  # shutil.rmtree gives up on folders that are closed or nested very deeply.
        if os.path.isdir(path) and not os.path.islink(path):
            subprocess.run(["chmod", "-R", "u+rwx", path], check=False, stderr=subprocess.DEVNULL)
        subprocess.run(["rm", "-rf", path], check=False)
