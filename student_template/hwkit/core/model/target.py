"""What a question asks the student to write, and how a test's call reaches it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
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

    @property
    def holder(self) -> str:
        """The top-level name under which it lies."""
        return self.name.partition(".")[0]

    def find(self, namespace: Mapping[str, Any]) -> Callable[..., Any] | None:
        found, method = namespace.get(self.holder), self.name.partition(".")[2]
        if method:
            found = inspect.getattr_static(found, method, None) if isinstance(found, type) else None
            found = getattr(found, "__func__", getattr(found, "fget", found))
        return found if callable(found) else None

    def put(self, namespace: dict[str, Any], answer: object) -> None:
        if self.holder == self.name:
            namespace[self.name] = answer
        else:
            setattr(namespace[self.holder], self.name.partition(".")[2], answer)

    def by_position(self, args: list[Any], kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """The call with as few keywords as possible: a parameter's name is then the student's to choose."""
        args, kwargs = list(args), dict(kwargs)
        while len(args) < len(self.parameters) and self.parameters[len(args)] in kwargs:
            args.append(kwargs.pop(self.parameters[len(args)]))
        return args, kwargs

    def fit(self, answer: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        """`kwargs` under the names that `answer` gives them. Raises Misfit."""
        if not isinstance(answer, FunctionType):
            return kwargs
        code, parameters = answer.__code__, self.parameters
        unchanged = list(code.co_varnames[: code.co_argcount]) == parameters and not code.co_kwonlyargcount
        if unchanged and len(args) == len(parameters):
            return kwargs
        signature = inspect.signature(answer, follow_wrapped=False)
        own = list(signature.parameters)
        named = [p.name for p in signature.parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        renamed = dict(zip(parameters, named, strict=False))
        if not code.co_flags & inspect.CO_VARKEYWORDS:
            kwargs = {key if key in own else renamed.get(key, key): value for key, value in kwargs.items()}
        try:
            if any(key in parameters and key != expected for expected, key in renamed.items()):
                raise TypeError("reordered")
            signature.bind(*args, **kwargs)
        except TypeError:
            raise Misfit(f"{self.name}({', '.join(own)})") from None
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
