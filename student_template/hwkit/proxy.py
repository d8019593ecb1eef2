"""The `hw` that a probe receives. It records calls and notices an argument being changed."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from hwkit.bans import call_as_student
from hwkit.manifest import Manifest, Question
from hwkit.outcome import Call, Fault, Kind
from hwkit.plain import identical, plain

MAX_CALLS = 3  # How many of a probe's calls are kept, to be shown.


class Stop(BaseException):
    """Ends a probe with a fault that the proxy noticed."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class Proxy:
    """Appends to `calls`. Its own attributes are private, since every public name is the module's."""

    def __init__(self, module: ModuleType, manifest: Manifest, calls: list[Call]) -> None:
        self._module, self._manifest, self._calls = module, manifest, calls

    def __getattr__(self, name: str) -> Any:
        target, question = getattr(self._module, name, None), self._manifest.question(name)
        if target is None or (question and not callable(target)):
            raise Stop(Fault(Kind.MISSING, name))
        if question is None:
            return target
        return lambda *args, **kwargs: self._call(question, target, list(args), kwargs)

    def _call(self, question: Question, target: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Any:
        parameters = question.parameters
        # By position where possible: a parameter's name is then the student's to choose in every test alike.
        while len(args) < len(parameters) and parameters[len(args)] in kwargs:
            args.append(kwargs.pop(parameters[len(args)]))
        given = dict(zip(parameters, args, strict=False)) | kwargs
        before = {key: plain(value) for key, value in given.items()}
        if len(self._calls) < MAX_CALLS:
            self._calls.append(Call(question.name, before))
        if isinstance(target, FunctionType):
            kwargs = fit(question, target, args, kwargs)
        result = call_as_student(target, args, kwargs)
        for key, value in given.items():
            if not identical(before[key], plain(value)):
                raise Stop(Fault(Kind.CHANGED, key))
        return result


def fit(question: Question, function: FunctionType, args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    """`kwargs` under the names that `function` gives them. Raises Stop if it cannot take the stub's arguments."""
    code, parameters = function.__code__, question.parameters
    unchanged = list(code.co_varnames[: code.co_argcount]) == parameters and not code.co_kwonlyargcount
    if unchanged and len(args) == len(parameters):
        return kwargs
    signature = inspect.signature(function, follow_wrapped=False)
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
        raise Stop(Fault(Kind.SIGNATURE, question.name, f"{question.name}({', '.join(own)})")) from None
    return kwargs
