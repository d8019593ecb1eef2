"""A homework file, loaded into this process, and the running of probes on it."""

from __future__ import annotations

import functools
import marshal
import os
import pickle
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from hwkit.core.model.manifest import HIDDEN_SUITE, PUBLIC_SUITE, Ban, Manifest
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.running import loops, operands, origins, refusals
from hwkit.core.running.bans import replaced, watching
from hwkit.core.running.proxy import Log, Proxy, Stop
from hwkit.core.running.surroundings import own_streams, uncompiled
from hwkit.core.running.timer import TimeUp
from hwkit.core.running.watch import Watch, call_as_student
from hwkit.core.values.plain import USUAL_BYTES, plain

SEARCHED_FRAMES = 200
SHOWN_FRAMES = 6
MAX_TEXT = 1000


class Homework:
    """The module of one answer file. `home` is where the given modules and data lie, if not beside `path`."""

    passed_on: tuple[type[BaseException], ...] = (KeyboardInterrupt,)  # These are no fault of the code that runs.

    def __init__(self, manifest: Manifest, path: Path, home: Path | None = None) -> None:
        self.manifest = manifest
        self.path = path
        self.folder = str(path.parent)
        self.home = home or path.parent
        self.search = [self.folder]  # These are searched last, so a file called numpy.py hides nothing.
        if self.home != path.parent:
            self.search.append(str(self.home))
        self.works_at_home = manifest.has_data
        self.module = ModuleType(manifest.module)
        self.module.__file__ = str(self.home / path.name)
        self.namespace = vars(self.module)
        self.executed: list[CodeType] = []
        self.wants_float64 = False
        self.tells_shapes = True  # Whether a fault lists the shapes on its line, which is slow.
        self.reached: set[str] = set()  # The functions and methods that the last probe came to.
        self.last_error: BaseException | None = None
        self._folders = (self.folder + os.sep, str(self.home) + os.sep)
        self._given = [name.removesuffix(".py") for name in manifest.files if "/" not in name]
        self._modules = {manifest.module: self.module}  # Another assignment may have one of the same name.
        loops.prepare(manifest)

    def is_own(self, filename: str) -> bool:
        """Whether a file holds the student's code."""
        if not filename.startswith(self._folders) or filename.endswith((PUBLIC_SUITE, HIDDEN_SUITE)):
            return False
        return "site-packages" not in filename.removeprefix(self.folder)

    def place(self, filename: str, line: int) -> tuple[str, int]:
        """A line of the student's own, as a message names it."""
        return os.path.relpath(filename, self.folder), line

    def execute(self, codes: list[CodeType]) -> Fault | None:
        """Run top-level statements, past any that fails, and return the last fault."""
        fault = None
        with self._running(None, loading=True):
            self.between_statements()
            for code in codes:
                try:
                    exec(code, self.namespace)
                    self.executed.append(code)
                except BaseException as error:
                    fault = self._fault(error)
                self.between_statements()
        return fault

    def between_statements(self) -> None:
        """A subclass may change the namespace here, as the file loads."""

    def run(self, probe: bytes, question: str | None, room: int = USUAL_BYTES) -> Outcome:
        """Run a fresh copy of a pickled probe, under the rules of `question`."""
        function = pickle.loads(probe)
        log = Log(self.namespace, self.manifest, question)
        value = None
        fault = None
        self.last_error = None
        with self._running(question) as watch:
            try:
                value = plain(self._call(function, log, watch), room)
            except Stop as stop:
                fault = stop.fault
            except BaseException as error:
                fault = self._fault(error)
        self.reached = log.reached
        if watch.hits:
            fault = Fault(Kind.BANNED, watch.hits[0], frames=fault.frames if fault else ())
        elif log.changed and fault is None:
            fault = Fault(Kind.CHANGED, log.changed[0])
        elif log.changed and fault and fault.kind in (Kind.RAISED, Kind.UNUSABLE):
            fault = Fault(Kind.CHANGED, log.changed[0], detail=fault.name)
        if fault and not fault.leaves_a_value:
            value = None
        return Outcome(value, fault, tuple(log.calls))

    def forget(self, modules: Iterable[str]) -> None:
        """Have those of these modules that are the student's imported anew."""
        own = []
        for name in modules:
            attributes = getattr(sys.modules[name], "__dict__", {})
            places = [attributes.get("__file__"), *attributes.get("__path__", ())] if "." not in name else []
            if any(self.is_own(str(place)) for place in places):
                own.append(name)
        for name in list(sys.modules):
            if name.partition(".")[0] in own:
                del sys.modules[name]

    def forget_helpers(self) -> None:
        """Have the modules that lie beside the answer file imported anew."""
        beside = {name.removesuffix(".py") for name in os.listdir(self.folder)}
        self.forget(beside & sys.modules.keys())

    def portable(self) -> Callable[[], Homework]:
        """A function that can be pickled, and that loads the same work in another process."""
        return functools.partial(_loaded, self.manifest, self.path, marshal.dumps(self.executed))

    def install(self) -> None:
        """Leave the module as an import would, for code that calls it directly."""
        sys.modules[self.manifest.module] = self.module
        sys.path += self.search

    def _call(self, probe: Callable[[Proxy], Any], log: Log, watch: Watch) -> Any:
        question = self.manifest.question(log.question or "")
        if question and question.target.holder != question.name and not question.target.find(self.namespace):
            raise Stop(Fault(Kind.MISSING, question.name))
        with log.on_methods() if self.manifest.methods else nullcontext():
            if question is None or question.loops:
                return probe(Proxy(log))
            with loops.forbidden(watch):
                return probe(Proxy(log))

    @contextmanager
    def _running(self, question: str | None, loading: bool = False) -> Iterator[Watch]:
        """Apply the bans, and undo afterwards what student code commonly does to global state."""
        bans = [ban for ban in self.manifest.bans if ban.covers(question)]
        partly_banned = [ban for ban in bans if ban.packages and ban.questions]
        watch = Watch(bans, self.is_own, question)
        folder = os.getcwd()
        depth = sys.getrecursionlimit()
        path = sys.path
        sys.path = path + self.search
        sys.modules.update(self._modules)
        if self.works_at_home:
            os.chdir(self.home)
        try:
            with (
                np.errstate(all="ignore"),
                warnings.catch_warnings(action="ignore"),
                own_streams(),
                self._torch_state(loading) if self.manifest.framework == "torch" else nullcontext(),
                self._replaced(partly_banned) if partly_banned else nullcontext(),
                watching(watch),
            ):
                yield watch
        finally:
            sys.modules.pop(self.manifest.module, None)
            for name in self._given:
                if name in sys.modules:
                    self._modules[name] = sys.modules.pop(name)
            # Folders that student code added stay on its own search path.
            self.search = [entry for entry in sys.path if entry not in path]
            sys.path = path
            sys.setrecursionlimit(depth)
            os.chdir(folder)

    @contextmanager
    def _replaced(self, bans: list[Ban]) -> Iterator[None]:
        """A package that only some questions ban was imported for real, as the file loaded."""
        with ExitStack() as stack:
            for namespace in self._own_namespaces():
                stack.enter_context(replaced(namespace, bans))
            yield

    def _own_namespaces(self) -> list[dict[str, Any]]:
        """Those of the answer file, and of the student's own modules that it has taken anything from."""
        found = {id(self.namespace): self.namespace}
        for value in self.namespace.values():
            if isinstance(value, ModuleType | FunctionType):
                namespace = vars(value) if isinstance(value, ModuleType) else value.__globals__
                if self.is_own(str(namespace.get("__file__"))):
                    found[id(namespace)] = namespace
        return list(found.values())

    @contextmanager
    def _torch_state(self, loading: bool) -> Iterator[None]:
        import torch

        dtype = torch.get_default_dtype()
        threads = torch.get_num_threads()
        if threads > 1:  # As on the grader. On a busy computer, threads that wait for each other are far slower.
            torch.set_num_threads(1)
        _set_dtype(torch, torch.float64 if self.wants_float64 else torch.float32)
        try:
            with torch.enable_grad(), uncompiled(torch), refusals.loaders_in_this_process(torch):
                yield
        finally:
            if loading:  # Answers may rely on a default of float64 set at the top of the file.
                self.wants_float64 = torch.get_default_dtype() == torch.float64
                torch.set_default_device(None)
            _set_dtype(torch, dtype)
            if threads > 1:
                torch.set_num_threads(threads)

    def _fault(self, error: BaseException) -> Fault:
        if isinstance(error, self.passed_on):
            raise error
        self.last_error = error
        stack = list(traceback.walk_tb(error.__traceback__))
        frames = self._own_frames(stack)
        last_line = traceback.format_exception_only(error)[-1]
        text = last_line.partition(": ")[2].strip()[:MAX_TEXT]
        innermost = stack[-1][0].f_code
        if isinstance(error, TimeUp):
            return Fault(Kind.TIMEOUT, frames=frames)
        if isinstance(error, origins.FirstNaN | origins.FirstInfinity):
            return Fault(Kind.RAISED, type(error).__name__, str(error), frames=frames)
        if isinstance(error, MemoryError) or "can't allocate memory" in text:  # torch raises a plain RuntimeError.
            return Fault(Kind.MEMORY, frames=frames)
        if isinstance(error, NotImplementedError) and self.is_own(innermost.co_filename):
            return Fault(Kind.NOT_STARTED, innermost.co_qualname.partition(".<locals>")[0])
        in_answer = bool(frames) or any(frame.f_code is call_as_student.__code__ for frame, _ in stack)
        unknown_name = error.name if isinstance(error, NameError) else None
        return Fault(
            Kind.RAISED if in_answer else Kind.UNUSABLE,
            name=type(error).__name__,
            text=refusals.named(error)[:MAX_TEXT] or text,
            detail=unknown_name or "",
            frames=frames,
            shapes=self._shapes(stack) if self.tells_shapes else "",
            in_backward=any(frame.f_globals.get("__name__") == "torch.autograd" for frame, _ in stack),
        )

    def _own_frames(self, stack: list[tuple[FrameType, int]]) -> tuple[tuple[str, int, str], ...]:
        frames = []
        for frame, line in stack[-SEARCHED_FRAMES:]:
            code = frame.f_code
            if self.is_own(code.co_filename):
                file, number = self.place(code.co_filename, line or 0)
                frames.append((file, number, code.co_name))
        return tuple(frames[-SHOWN_FRAMES:])

    def _shapes(self, stack: list[tuple[FrameType, int]]) -> str:
        """Of the arrays on the student's innermost line."""
        with suppress(Exception):  # The student's own objects can do anything.
            for frame, line in reversed(stack):
                if self.is_own(frame.f_code.co_filename):
                    return operands.shapes(frame, line)
        return ""


def _set_dtype(torch: Any, dtype: Any) -> None:
    if torch.get_default_dtype() != dtype:  # Setting it is slow.
        torch.set_default_dtype(dtype)


def _loaded(manifest: Manifest, path: Path, codes: bytes) -> Homework:
    homework = Homework(manifest, path)
    homework.execute(marshal.loads(codes))
    return homework
