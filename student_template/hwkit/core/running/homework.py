"""A homework file, loaded into this process, and the running of probes on it."""

from __future__ import annotations

import functools
import marshal
import os
import pickle
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from types import CodeType, ModuleType

import numpy as np

from hwkit.core.model.manifest import HIDDEN_SUITE, PUBLIC_SUITE, Manifest
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.running import loops, operands
from hwkit.core.running.bans import Watch, call_as_student, watching
from hwkit.core.running.lending import Loans, Parcel
from hwkit.core.running.proxy import Log, Proxy, Stop
from hwkit.core.running.surroundings import own_streams, uncompiled
from hwkit.core.running.timer import TimeUp
from hwkit.core.values.plain import USUAL_BYTES, plain


class Homework:
    """`interruptible` lets Ctrl-C through. In a worker only student code can have raised it.

    `home` is where the given modules and data lie, if not beside `path`.
    """

    def __init__(self, manifest: Manifest, path: Path, interruptible: bool = True, home: Path | None = None) -> None:
        self.manifest, self.interruptible, self.path = manifest, interruptible, path
        self.folder, self.home = str(path.parent), home or path.parent
        self.search = list(
            {self.folder: 0, str(self.home): 0}
        )  # Searched last, so a file called numpy.py hides nothing.
        self.works_at_home = interruptible and manifest.has_data  # A worker has a folder that it can write in.
        self.module = ModuleType(manifest.module)
        self.module.__file__ = str(self.home / path.name)
        self.namespace = vars(self.module)
        self.executed: list[CodeType] = []
        self.wants_float64 = False
        self.loans = Loans()
        self.reached: set[str] = set()  # The functions and methods that the last probe came to.
        self.last_error: BaseException | None = None
        self._folders = (self.folder + os.sep, str(self.home) + os.sep)
        self._given = [name.removesuffix(".py") for name in manifest.files if "/" not in name]
        self._modules = {manifest.module: self.module}  # Another assignment may have one of the same name.

    def is_own(self, filename: str) -> bool:
        if not filename.startswith(self._folders) or filename.endswith((PUBLIC_SUITE, HIDDEN_SUITE)):
            return False
        return "site-packages" not in filename.removeprefix(self.folder)

    def place(self, filename: str, line: int) -> tuple[str, int]:
        """A line of the student's own, as a message names it."""
        return os.path.relpath(filename, self.folder), line

    def execute(self, codes: list[CodeType], lent: Mapping[str, Parcel] | None = None) -> Fault | None:
        """Run top-level statements, past any that fails, and return the last fault."""
        fault = None
        self.loans.parcels |= lent or {}
        with self._running(None, loading=True):
            self.loans.bind(self.namespace, self.is_own)
            for code in codes:
                try:
                    exec(code, self.namespace)
                    self.executed.append(code)
                except BaseException as error:
                    fault = self._fault(error)
                self.loans.bind(self.namespace, self.is_own)
        return fault

    def run(self, probe: bytes, question: str | None, room: int = USUAL_BYTES) -> Outcome:
        """Run a fresh copy of a pickled probe, under the rules of `question`."""
        function, log = pickle.loads(probe), Log(self.namespace, self.manifest, question)
        asked = self.manifest.question(question or "")
        value = fault = self.last_error = None
        with self._running(question) as watch:
            try:
                if asked and asked.target.holder != asked.name and not asked.target.find(self.namespace):
                    raise Stop(Fault(Kind.MISSING, asked.name))
                with log.on_methods(), loops.forbidden(watch) if asked and not asked.loops else nullcontext():
                    result = function(Proxy(log))
                value = plain(result, room)
            except Stop as stop:
                fault = stop.fault
            except BaseException as error:
                fault = self._fault(error)
        self.reached = log.reached
        if watch.hits:
            fault = Fault(Kind.BANNED, watch.hits[0], frames=fault.frames if fault else ())
        elif log.changed and (fault is None or fault.kind in (Kind.RAISED, Kind.UNUSABLE)):
            fault = Fault(Kind.CHANGED, log.changed[0], detail=fault.name if fault else "")
        return Outcome(value if fault is None or fault.leaves_a_value else None, fault, tuple(log.calls))

    def forgotten(self) -> Homework:
        """One that has loaded nothing, and that will import the student's helper modules again."""
        for name in [entry.removesuffix(".py") for entry in os.listdir(self.folder)]:
            module = sys.modules.get(name)
            if any(map(self.is_own, [getattr(module, "__file__", None) or "", *getattr(module, "__path__", ())])):
                for inner in [key for key in sys.modules if key.partition(".")[0] == name]:
                    del sys.modules[inner]
        return Homework(self.manifest, self.path, self.interruptible, self.home)

    def portable(self) -> Callable[[], Homework]:
        """Can be pickled, and loads the same work in another process."""
        return functools.partial(_loaded, self.manifest, self.path, marshal.dumps(self.executed))

    def install(self) -> None:
        """Leave the module as an import would, for code that calls it directly."""
        sys.modules[self.manifest.module] = self.module
        sys.path += self.search

    @contextmanager
    def _running(self, question: str | None, loading: bool = False) -> Iterator[Watch]:
        """Apply the bans, and undo afterwards what student code commonly does to global state."""
        watch = Watch([ban for ban in self.manifest.bans if ban.covers(question)], self.is_own)
        folder, depth, path = os.getcwd(), sys.getrecursionlimit(), sys.path
        framework = self._torch_state(loading) if self.manifest.framework == "torch" else nullcontext()
        sys.path = path + self.search
        sys.modules.update(self._modules)
        if self.works_at_home:
            os.chdir(self.home)
        try:
            quiet = warnings.catch_warnings(action="ignore")
            with np.errstate(all="ignore"), quiet, own_streams(), framework, watching(watch):
                yield watch
        finally:
            sys.modules.pop(self.manifest.module, None)
            self._modules |= {name: sys.modules.pop(name) for name in self._given if name in sys.modules}
            # Folders that student code added stay on its own search path.
            self.search = [entry for entry in sys.path if entry not in path]
            sys.path = path
            sys.setrecursionlimit(depth)
            os.chdir(folder)

    @contextmanager
    def _torch_state(self, loading: bool) -> Iterator[None]:
        import torch

        before, threads = torch.get_default_dtype(), torch.get_num_threads()
        if threads > 1:  # As on the grader. On a busy computer, threads that wait for each other are far slower.
            torch.set_num_threads(1)
        torch.set_default_dtype(torch.float64 if self.wants_float64 else torch.float32)
        try:
            with torch.enable_grad(), uncompiled(torch):
                yield
        finally:
            if loading:  # Answers may rely on a default of float64 set at the top of the file.
                self.wants_float64 = torch.get_default_dtype() == torch.float64
                torch.set_default_device(None)
            torch.set_default_dtype(before)
            if threads > 1:
                torch.set_num_threads(threads)

    def _fault(self, error: BaseException) -> Fault:
        if isinstance(error, KeyboardInterrupt) and self.interruptible:
            raise error
        self.last_error = error
        stack = list(traceback.walk_tb(error.__traceback__))
        frames = tuple(
            (*self.place(frame.f_code.co_filename, line or 0), frame.f_code.co_name)
            for frame, line in stack[-200:]
            if self.is_own(frame.f_code.co_filename)
        )[-6:]
        text = traceback.format_exception_only(error)[-1].partition(": ")[2].strip()[:1000]
        if isinstance(error, TimeUp):
            return Fault(Kind.TIMEOUT, frames=frames)
        if isinstance(error, MemoryError) or "can't allocate memory" in text:
            return Fault(Kind.MEMORY, frames=frames)
        if isinstance(error, NotImplementedError) and self.is_own(stack[-1][0].f_code.co_filename):
            return Fault(Kind.NOT_STARTED, stack[-1][0].f_code.co_qualname.partition(".<locals>")[0])
        inside = frames or any(frame.f_code is call_as_student.__code__ for frame, _ in stack)
        unknown = (error.name or "") if isinstance(error, NameError) else ""
        shapes = ""
        with suppress(Exception):  # The student's own objects can do anything.
            shapes = operands.shapes(
                *next((f, line) for f, line in reversed(stack) if self.is_own(f.f_code.co_filename))
            )
        return Fault(Kind.RAISED if inside else Kind.UNUSABLE, type(error).__name__, text, unknown, frames, shapes)


def _loaded(manifest: Manifest, path: Path, codes: bytes) -> Homework:
    homework = Homework(manifest, path)
    homework.execute(marshal.loads(codes))
    return homework
