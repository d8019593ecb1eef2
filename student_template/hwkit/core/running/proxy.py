"""The `hw` that a probe receives. It records the test's calls, and notices an argument being changed."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Call, Fault, Kind
from hwkit.core.model.target import Misfit, Target, replaced
from hwkit.core.running.bans import unwatched
from hwkit.core.running.watch import call_as_student
from hwkit.core.values.snapshots import Snapshot

MAX_CALLS = 3  # How many of a probe's calls are kept, to be shown; after those, the first of each other function.


class Stop(BaseException):
    """Ends a probe with a fault that the proxy noticed."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


@dataclass
class Log:
    """What one probe did: its own `calls`, the arguments that they `changed`, and every method that was `reached`."""

    namespace: dict[str, Any]
    manifest: Manifest
    question: str | None
    calls: list[Call] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    reached: set[str] = field(default_factory=set)
    _inside: bool = False  # Whether an answer is running.

    def call(self, target: Target, answer: Callable[..., Any], bound: int, /, *args: Any, **kwargs: Any) -> Any:
        """Call an answer for the test. The first `bound` arguments are a method's object or class."""
        self.reached.add(target.name)
        is_method = target.holder != target.name
        if self._inside and is_method:
            return answer(*args, **kwargs)
        positional, kwargs = target.by_position(list(args), kwargs)
        given = dict(zip(target.parameters[bound:], positional[bound:], strict=False)) | kwargs
        asked = self.manifest.question(target.name) or self.manifest.question(target.holder)
        is_shown = len(self.calls) < MAX_CALLS or all(call.function != target.name for call in self.calls)

        before = {}
        if asked or is_shown:  # A test may call a given constructor thousands of times, and those calls need no copy.
            with unwatched():
                before = {name: Snapshot.of(value, self._is_looked_into) for name, value in given.items()}
        if is_shown:
            shown = {name: snapshot.shown for name, snapshot in before.items()}
            self.calls.append(Call(target.name, shown))
        if asked:
            try:
                kwargs = target.fit(answer, positional, kwargs)
            except Misfit as misfit:
                raise Stop(Fault(Kind.SIGNATURE, target.name, str(misfit))) from None

        was_inside = self._inside
        self._inside = True
        try:
            result = call_as_student(answer, positional, kwargs)
        finally:
            self._inside = was_inside

        if asked and not (is_method and asked.mutates_objects):
            with unwatched():
                for name, value in given.items():
                    if name not in asked.mutates and before[name].differs(value):
                        self.changed.append(name)
        return result

    def _is_looked_into(self, value: object) -> bool:
        """Whether it is a torch module, or of a class of the homework. A test's own object may well count its calls."""
        asked = self.manifest.question(self.question or "")
        if asked and asked.mutates_objects:
            return False
        classes = [self.namespace.get(name) for name in self.manifest.classes]
        return hasattr(value, "state_dict") or any(kind in classes for kind in type(value).__mro__)

    @contextmanager
    def on_methods(self) -> Iterator[None]:
        """Log the calls of methods. A test gets the real class, so they are replaced in the class itself."""
        with ExitStack() as stack:
            for target in self.manifest.methods:
                owner = self.namespace.get(target.holder)
                if not isinstance(owner, type):
                    continue
                name = target.name.partition(".")[2]
                logged = self._logged(target, inspect.getattr_static(owner, name, None))
                if logged:
                    stack.enter_context(replaced(owner, name, logged))
            yield

    def _logged(self, target: Target, method: Any) -> Any:
        """A method of the same kind that goes through `call`, or None if it is not written in Python."""
        is_wrapped = isinstance(method, classmethod | staticmethod)
        function = method.__func__ if is_wrapped else method
        if not callable(function) or not hasattr(function, "__code__"):
            return None
        bound = 0 if isinstance(method, staticmethod) else 1

        @functools.wraps(function)
        def logged(*args: Any, **kwargs: Any) -> Any:
            return self.call(target, function, bound, *args, **kwargs)

        return type(method)(logged) if is_wrapped else logged


class Proxy:
    """Stands for the student's module. Its own attribute is private, since every public name is the module's."""

    _log: Log

    def __init__(self, log: Log) -> None:
        vars(self)["_log"] = log

    def __setattr__(self, name: str, value: object) -> None:
        """Refused: a right answer may hold the function under another name, or import it from a helper."""
        raise TypeError(f"A probe cannot set hw.{name}. Compare results, or pass the stand-in as an argument.")

    def __delattr__(self, name: str) -> None:
        raise TypeError(f"A probe cannot delete hw.{name}.")

    def __getattr__(self, name: str) -> Any:
        log = self._log
        question = log.manifest.question(name)
        answer = log.namespace.get(name)
        if answer is None or (question and not callable(answer)):
            raise Stop(Fault(Kind.MISSING, name))
        if question is None or name in log.manifest.classes:
            log.reached.add(name)
            return answer
        return functools.partial(log.call, question.target, answer, 0)


def namespace_of(hw: Proxy) -> dict[str, Any]:
    return hw._log.namespace


def raised_by(probe: Callable[[Any], Any], error: type[Exception], hw: Any) -> str:
    """Whether the probe raises `error`, in words that a message can show. Any other exception is the answer's fault."""
    try:
        probe(hw)
    except (NotImplementedError, MemoryError, RecursionError):  # A stub's or a runaway's, whatever their base class.
        raise
    except error:
        return raising(error)
    return "no exception"


def raising(error: type[Exception]) -> str:
    return f"raises {error.__name__}"
