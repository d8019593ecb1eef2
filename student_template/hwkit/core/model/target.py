"""What a question asks the student to write, and how a test's call reaches it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType
from typing import Any


class Misfit(Exception):
    """The student's version cannot take the stub's arguments. The text is its own signature."""


@dataclass(frozen=True)
class Target:
    """A function or class at the top level of the answer file, or a method such as `Linear.forward`.

    `signature` is the stub's, as a message shows it.
    """

    name: str
    signature: str
    parameters: list[str]

    @cached_property
    def holder(self) -> str:
        """The top-level name under which it lies."""
        return self.name.partition(".")[0]

    @property
    def method(self) -> str:
        """The name within the class. Empty for a function or a class."""
        return self.name.partition(".")[2]

    def find(self, namespace: Mapping[str, Any]) -> Callable[..., Any] | None:
        """The answer in a loaded file, or None if it has none."""
        found = namespace.get(self.holder)
        if self.method:
            if not isinstance(found, type):
                return None
            found = inspect.getattr_static(found, self.method, None)
            found = getattr(found, "fget", found)  # A property.
            found = getattr(found, "__func__", found)  # A class method or a static one.
        return found if callable(found) else None

    def put(self, namespace: dict[str, Any], answer: object) -> None:
        if self.method:
            setattr(namespace[self.holder], self.method, answer)
        else:
            namespace[self.name] = answer

    def by_position(self, args: list[Any], kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """The call with as few keywords as possible: a parameter's name is then the student's to choose."""
        args = list(args)
        kwargs = dict(kwargs)
        for parameter in self.parameters[len(args) :]:
            if parameter not in kwargs:
                break
            args.append(kwargs.pop(parameter))
        return args, kwargs

    def fit(self, answer: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        """`kwargs` under the names that `answer` gives them. Raises Misfit."""
        if not isinstance(answer, FunctionType):
            return kwargs
        code = answer.__code__
        is_as_in_stub = list(code.co_varnames[: code.co_argcount]) == self.parameters and not code.co_kwonlyargcount
        required = code.co_argcount - len(answer.__defaults__ or ())
        is_by_position = len(args) == len(self.parameters) or (not kwargs and required <= len(args) < code.co_argcount)
        if is_as_in_stub and is_by_position:
            return kwargs  # Most calls, which are spared the slow look at the signature.

        signature = inspect.signature(answer, follow_wrapped=False)
        own = list(signature.parameters)
        misfit = Misfit(f"{self.name}({', '.join(own)})")
        named = [p.name for p in signature.parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        renamed = dict(zip(self.parameters, named, strict=False))
        is_reordered = any(theirs in self.parameters and theirs != ours for ours, theirs in renamed.items())
        if is_reordered:
            raise misfit
        if not code.co_flags & inspect.CO_VARKEYWORDS:
            kwargs = {key if key in own else renamed.get(key, key): value for key, value in kwargs.items()}
        try:
            signature.bind(*args, **kwargs)
        except TypeError:
            raise misfit from None
        return kwargs


@contextmanager
def replaced(owner: type, name: str, value: object) -> Iterator[None]:
    """Set an attribute of a class for a while. It may be one that the class inherits."""
    before = vars(owner).get(name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if before is None:
            delattr(owner, name)
        else:
            setattr(owner, name, before)
