"""The process that workers are forked from. It has numpy or torch loaded, and has never seen a secret."""

from __future__ import annotations

import gc
import os
import pdb
import pickle
import random
import resource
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
from autograder.sandbox.messages import SPAWN, Layer, Ready, Reaped, SetUp
from autograder.sandbox.packages import OfferedOnly
from hwkit.core.model.manifest import DATA
from hwkit.core.running import bans
from hwkit.core.running.surroundings import seed_generators

SHARED_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/run/lock")
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
RSS_UNITS_PER_MB = 2**10 if linux.IS_LINUX else 2**20


def start(modules: set[str]) -> tuple[int, socket.socket]:
    """Fork the server. It ends, leaving nothing behind, when the returned socket closes.

    `modules` are the installed ones that its workers may import. If the system fails it, it sends the OSError.
    """
    ours, theirs = socket.socketpair()
    gc.freeze()  # Or the first collection in each worker would copy every page that holds an object.
    pid = os.fork()
    if pid:
        theirs.close()
        return pid, ours
    try:
        ours.close()
        os.setsid()  # Out of reach of Ctrl-C, so that it lives to clean up.
        for number in ENDING_SIGNALS:
            signal.signal(number, signal.default_int_handler)
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        os.dup2(nowhere, 1)
        with suppress(EOFError, ConnectionError):
            _serve(Channel(theirs), modules)
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)


def _serve(channel: Channel, modules: set[str]) -> None:
    set_up = pickle.loads(channel.receive())
    try:
        work = Path(tempfile.mkdtemp(prefix="gradework-")).resolve()
        try:
            _Server(channel, set_up, work, modules).run()
        finally:
            _remove(work)
    except OSError as error:
        channel.send(pickle.dumps(error))


class _Server:
    """Every page that is touched after a fork gets copied, so all that can be is prepared here, once."""

    def __init__(self, channel: Channel, set_up: SetUp, work: Path, modules: set[str]) -> None:
        self.channel = channel
        self.manifest = set_up.manifest
        self.folder = work / "submission"
        self.scratch = work / "scratch"
        self.home = self.scratch / "home"
        self.worker_pid = 0
        self.worker_started = 0.0

        os.umask(0o022)
        self.folder.mkdir()
        self.scratch.mkdir()
        sys.path[:] = library_path(self.manifest.framework)
        sys.dont_write_bytecode = True
        OfferedOnly(modules).install()
        bans.prepare(self.manifest.bans)
        pdb.set_trace = lambda *args, **kwargs: None
        self.confinement = Confinement(work, sys.path, set_up.secrets, self.manifest.memory_mb)
        tempfile.tempdir = str(self.home)
        os.environ.update(HOME=str(self.home), TMPDIR=str(self.home), PYTHONPATH="")
        seed_generators()
        gc.freeze()

    def run(self) -> None:
        ready = Ready(self.folder, self.home, self.confinement.layers, self.confinement.gaps)
        self.channel.send(pickle.dumps(ready))
        try:
            while True:
                verb, fds, _, _ = socket.recv_fds(self.channel.socket, 1, 1)
                if not verb:
                    return
                reply = self._spawn(fds[0]) if verb == SPAWN else self._reap()
                self.channel.send(pickle.dumps(reply))
        finally:
            self._reap()

    def _spawn(self, fd: int) -> int:
        self._reap()  # In case the judge failed before it ended the last one.
        self.home.mkdir(0o700)
        if self.confinement.uid:
            os.chown(self.home, self.confinement.uid, self.confinement.uid)
        if self.manifest.has_data:
            os.symlink(self.folder / DATA, self.home / DATA)
        self.worker_started = time.time()
        self.worker_pid = os.fork()
        if self.worker_pid:
            os.close(fd)
            return self.worker_pid
        try:
            self._become_worker(fd)
        finally:
            os._exit(1)

    def _become_worker(self, fd: int) -> None:
        for number in ENDING_SIGNALS:
            signal.signal(number, signal.SIG_DFL)  # An exception would look like the student's.
        random.seed(0)  # Python seeds it afresh in each child.
        os.setsid()
        os.chdir(self.home)
        linux.prctl(linux.PR_SET_DUMPABLE, 1)  # Or its own files in /proc belong to root.
        self.confinement.apply()
        os.dup2(1, 2)
        self.channel.socket.detach()
        os.closerange(3, fd)
        os.closerange(fd + 1, 1024)
        channel = Channel(socket.socket(fileno=fd))
        worker.serve(channel, self.manifest, self.folder / self.manifest.filename)

    def _reap(self) -> Reaped:
        """End the worker, and remove what it wrote."""
        if not self.worker_pid:
            return Reaped(exit_code=0, grown_mb=0)
        for kill in (os.kill, os.killpg):
            with suppress(OSError):
                kill(self.worker_pid, signal.SIGKILL)
        _, status, usage = os.wait4(self.worker_pid, 0)
        self.worker_pid = 0
        for path in self.scratch.iterdir():
            _remove(path)
        if self.confinement.uid and Layer.LANDLOCK not in self.confinement.layers:
            self._sweep()
        grown = usage.ru_maxrss - resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return Reaped(exit_code=os.waitstatus_to_exitcode(status), grown_mb=grown / RSS_UNITS_PER_MB)

    def _sweep(self) -> None:
        """Without Landlock a worker can write wherever anyone can."""
        for folder in filter(os.path.isdir, SHARED_FOLDERS):
            for path in Path(folder).iterdir():
                with suppress(OSError):
                    status = path.lstat()
                    if status.st_uid == self.confinement.uid and status.st_ctime >= self.worker_started - 1:
                        _remove(path)


def _remove(path: Path) -> None:
    try:
        os.rmdir(path)
    except OSError:  # shutil.rmtree gives up on folders that are closed or nested very deeply.
        if os.path.isdir(path) and not os.path.islink(path):
            subprocess.run(["chmod", "-R", "u+rwx", path], check=False, stderr=subprocess.DEVNULL)
        subprocess.run(["rm", "-rf", path], check=False)
