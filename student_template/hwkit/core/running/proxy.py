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
from hwkit.core.running.bans import call_as_student, unwatched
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
    _inside: bool = False  # An answer.

    def call(self, target: Target, answer: Callable[..., Any], bound: int, /, *args: Any, **kwargs: Any) -> Any:
        """The first `bound` arguments are a method's object or class."""
        self.reached.add(target.name)
        if self._inside and target.holder != target.name:
            return answer(*args, **kwargs)
        positional, kwargs = target.by_position(list(args), kwargs)
        given = dict(zip(target.parameters[bound:], positional[bound:], strict=False)) | kwargs
        asked = self.manifest.question(target.name) or self.manifest.question(target.holder)
        is_shown = len(self.calls) < MAX_CALLS or all(call.function != target.name for call in self.calls)
        with unwatched():  # A test may call a given constructor thousands of times, and those calls need no copy.
            before = {key: Snapshot.of(x, self._is_looked_into) for key, x in given.items() if asked or is_shown}
        if is_shown:
            self.calls.append(Call(target.name, {key: snapshot.shown for key, snapshot in before.items()}))
        try:
            kwargs = target.fit(answer, positional, kwargs) if asked else kwargs
        except Misfit as misfit:
            raise Stop(Fault(Kind.SIGNATURE, target.name, str(misfit))) from None
        outer, self._inside = self._inside, True
        try:
            result = call_as_student(answer, positional, kwargs)
        finally:
            self._inside = outer
        if asked and (not asked.mutates_objects or target.holder == target.name):
            with unwatched():
                self.changed += [key for key in given if key not in asked.mutates and before[key].differs(given[key])]
        return result

    def _is_looked_into(self, value: object) -> bool:
        """A torch module, or an object of the homework's classes. A test's own stand-in may well count its calls."""
        classes = [self.namespace.get(name) for name in self.manifest.classes]
        is_ours = hasattr(value, "state_dict") or any(kind in classes for kind in type(value).__mro__)
        asked = self.manifest.question(self.question or "")
        return is_ours and not (asked and asked.mutates_objects)

    @contextmanager
    def on_methods(self) -> Iterator[None]:
        """A test gets the real class, so the calls of its methods are seen in the class itself."""
        with ExitStack() as stack:
            for target in self.manifest.methods:
                owner, name = self.namespace.get(target.holder), target.name.partition(".")[2]
                found: Any = inspect.getattr_static(owner, name, None) if isinstance(owner, type) else None
                function = found.__func__ if isinstance(found, classmethod | staticmethod) else found
                if isinstance(owner, type) and callable(function) and hasattr(function, "__code__"):
                    seen: Any = self._seen(target, function, not isinstance(found, staticmethod))
                    stack.enter_context(replaced(owner, name, seen if function is found else type(found)(seen)))
            yield

    def _seen(self, target: Target, function: Any, bound: bool) -> Callable[..., Any]:
        return functools.wraps(function)(lambda *args, **kwargs: self.call(target, function, bound, *args, **kwargs))


class Proxy:
    """Its own attribute is private, since every public name is the module's."""

    def __init__(self, log: Log) -> None:
        self._log = log

    def __getattr__(self, name: str) -> Any:
        log = self._log
        question, answer = log.manifest.question(name), log.namespace.get(name)
        if answer is None or (question and not callable(answer)):
            raise Stop(Fault(Kind.MISSING, name))
        if question is None or name in log.manifest.classes:
            log.reached.add(name)
            return answer
        return functools.partial(log.call, question.target, answer, 0)


def namespace_of(hw: Proxy) -> dict[str, Any]:
    return hw._log.namespace
