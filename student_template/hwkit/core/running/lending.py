"""Reference code that stands in for the student's own, in follow-through."""

from __future__ import annotations

import inspect
import io
import pickle
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any

import cloudpickle

from hwkit.core.model.target import Target


@dataclass(eq=False)
class Loan:
    """Takes the calls that the student's `own` version takes: by their keywords, and with their extra options."""

    function: Callable[..., Any]
    own: Callable[..., Any] | None = None
    used: bool = False

    def __post_init__(self) -> None:
        self.__name__, self.__code__ = self.function.__name__, self.function.__code__

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        self.used = True
        translated = self._translated(args, kwargs)
        return self.function(*args, **kwargs) if translated is None else self.function(**translated)

    def _translated(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any] | None:
        if self.own is None or (not kwargs and len(args) == self.function.__code__.co_argcount):
            return None
        signature, stub = inspect.signature(self.own), inspect.signature(self.function).parameters
        if any(
            p.kind in (p.VAR_POSITIONAL, p.POSITIONAL_ONLY) for p in [*signature.parameters.values(), *stub.values()]
        ):
            return None
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError:
            return None
        given = set(bound.arguments)
        bound.apply_defaults()
        pairs = zip(signature.parameters, stub, strict=False)
        names = {own: name for own, name in pairs if name not in signature.parameters} | {name: name for name in stub}
        return {
            names[own]: value
            for own, value in bound.arguments.items()
            if own in names and (own in given or stub[names[own]].default is inspect.Parameter.empty)
        }


@dataclass(frozen=True)
class Parcel:
    """A pickled answer. It refers to these `classes` by name, so it brings none of their methods along."""

    code: bytes
    classes: tuple[str, ...]

    @classmethod
    def of(cls, answer: object, classes: Mapping[str, type]) -> Parcel:
        names, met, buffer = {id(value): name for name, value in classes.items()}, set[str](), io.BytesIO()

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, obj: object) -> str | None:
                met.update([names[id(obj)]] if id(obj) in names else [])
                return names.get(id(obj))

        Pickler(buffer).dump(answer)
        return cls(buffer.getvalue(), tuple(sorted(met)))

    def opened(self, namespace: Mapping[str, Any]) -> Any:
        class Unpickler(pickle.Unpickler):
            def persistent_load(self, name: str) -> Any:
                return namespace[name]

        return Unpickler(io.BytesIO(self.code)).load()


@dataclass
class Loans:
    """Bound again after every top-level statement, so that aliases and default arguments get them too."""

    parcels: dict[str, Parcel] = field(default_factory=dict)
    _opened: dict[str, tuple[list[object], Any]] = field(default_factory=dict)

    @property
    def used(self) -> Collection[str]:
        return [name for name, (_, lent) in self._opened.items() if not isinstance(lent, Loan) or lent.used]

    def bind(self, namespace: dict[str, Any], is_own: Callable[[str], bool]) -> None:
        for name, parcel in self.parcels.items():
            target = Target(name, "", [])
            classes = [namespace.get(x) for x in (*parcel.classes, *{target.holder} - {name})]
            if not all(isinstance(found, type) for found in classes):
                continue
            if name not in self._opened or self._opened[name][0] != classes:
                answer = parcel.opened(namespace)
                self._opened[name] = classes, Loan(answer) if isinstance(answer, FunctionType) else answer
            own, lent = target.find(namespace), self._opened[name][1]
            if isinstance(own, FunctionType) and is_own(own.__code__.co_filename):
                if name == target.holder:
                    own.__globals__[name] = lent  # It may live in a helper module.
                if isinstance(lent, Loan):
                    lent.own = own
            target.put(namespace, lent)
