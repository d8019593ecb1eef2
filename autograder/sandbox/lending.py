"""Reference code that stands in for the student's own, in follow-through."""

from __future__ import annotations

import inspect
import io
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FunctionType, MethodType
from typing import Any

import cloudpickle

from hwkit.core.model.target import Target

UNNAMED = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.POSITIONAL_ONLY)


class Loan:
    """A lent function. It takes the calls that the student's `own` version takes, with their keywords and options."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.own: Callable[..., Any] | None = None
        self.used = False
        self.__name__ = function.__name__
        self.__code__ = function.__code__

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        self.used = True
        translated = self._translated(args, kwargs)
        if translated is None:
            return self.function(*args, **kwargs)
        return self.function(**translated)

    def _translated(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any] | None:
        """The arguments under the reference's names, or None if the call is to be passed on as it is."""
        is_plain = not kwargs and len(args) == self.function.__code__.co_argcount
        if self.own is None or is_plain:
            return None
        signature = inspect.signature(self.own)
        theirs = signature.parameters
        ours = inspect.signature(self.function).parameters
        if any(parameter.kind in UNNAMED for parameter in [*theirs.values(), *ours.values()]):
            return None
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError:
            return None
        passed = set(bound.arguments)
        bound.apply_defaults()

        our_names = {name: name for name in ours}
        for their_name, our_name in zip(theirs, ours, strict=False):
            if our_name not in theirs:  # The student renamed it.
                our_names.setdefault(their_name, our_name)

        translated = {}
        for their_name, value in bound.arguments.items():
            if their_name not in our_names:
                continue
            our_name = our_names[their_name]
            if their_name in passed or ours[our_name].default is inspect.Parameter.empty:
                translated[our_name] = value
        return translated


@dataclass(frozen=True)
class Parcel:
    """A pickled answer. It refers to these `classes` by name, so it brings none of their methods along."""

    code: bytes
    classes: tuple[str, ...]

    @classmethod
    def of(cls, answer: object, classes: Mapping[str, type]) -> Parcel:
        met = set()

        class PicklerByName(cloudpickle.Pickler):
            def persistent_id(self, obj: object) -> str | None:
                for name, value in classes.items():
                    if obj is value:
                        met.add(name)
                        return name
                return None

        buffer = io.BytesIO()
        PicklerByName(buffer).dump(answer)
        return cls(buffer.getvalue(), tuple(sorted(met)))

    def opened(self, namespace: Mapping[str, Any]) -> Any:
        class UnpicklerByName(pickle.Unpickler):
            def persistent_load(self, name: str) -> Any:
                return namespace[name]

        return UnpicklerByName(io.BytesIO(self.code)).load()


class Loans:
    """All that is lent to one worker, by the name that each parcel replaces."""

    def __init__(self) -> None:
        self.parcels: dict[str, Parcel] = {}
        self._opened: dict[str, Any] = {}
        self._opened_with: dict[str, list[object]] = {}  # The student's classes, as they were defined then.

    @property
    def used(self) -> list[str]:
        """A lent class cannot tell whether it was used, and counts as if it was."""
        return [name for name, lent in self._opened.items() if not isinstance(lent, Loan) or lent.used]

    def bind(self, namespace: dict[str, Any], is_own: Callable[[str], bool]) -> None:
        """Put the loans in place. This follows every top-level statement, so that aliases and defaults get them."""
        for name in self.parcels:
            target = Target(name, "", [])
            lent = self._open(target, namespace)
            if lent is None:
                continue
            own = target.find(namespace)
            if isinstance(own, FunctionType) and is_own(own.__code__.co_filename):
                if name == target.holder:
                    own.__globals__[name] = lent  # It may live in a helper module.
                if isinstance(lent, Loan):
                    lent.own = own
            target.put(namespace, lent)

    def _open(self, target: Target, namespace: dict[str, Any]) -> Any:
        """The lent answer, or None while a class that it needs is not defined."""
        name = target.name
        parcel = self.parcels[name]
        classes = [namespace.get(needed) for needed in parcel.classes]
        if target.holder != name:
            classes.append(namespace.get(target.holder))
        if not all(isinstance(found, type) for found in classes):
            return None
        if self._opened_with.get(name) != classes:
            answer = parcel.opened(namespace)
            self._opened[name] = Loan(answer) if isinstance(answer, FunctionType) else answer
            self._opened_with[name] = classes
        return self._opened[name]
