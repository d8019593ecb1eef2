"""Catches banned calls as they run, whatever name they go by.

Three kinds need three mechanisms: a banned package is imported as a stand-in, a banned function is
replaced by a guard, and a banned torch operation is seen by a `TorchFunctionMode`.
"""

from __future__ import annotations

import builtins
import functools
import importlib
import inspect
import os
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from types import BuiltinFunctionType, FrameType, FunctionType, ModuleType
from typing import Any

from hwkit.core.model.manifest import HIDDEN_SUITE, PUBLIC_SUITE, Ban

# nn.Softmax, Tensor.softmax and torch.ops are spellings of an operation, not libraries that use it.
SPELLINGS = tuple(os.path.join("", "torch", part) for part in ("nn", "_", "overrides", "functional"))
TEST_CODE = (PUBLIC_SUITE, HIDDEN_SUITE, "<dynamic-code>")  # cloudpickle may give a probe the last as its file.
_import_module = importlib.import_module


class BannedCall(RuntimeError):
    pass


@dataclass
class Watch:
    """The bans in force for one run. Hits are recorded, so that `except` cannot hide one."""

    bans: list[Ban]
    is_own: Callable[[str], bool]
    hits: list[str] = field(default_factory=list)

    def refuse(self, name: str) -> None:
        self.hits.append(name)
        raise BannedCall(f"{name} is not allowed in this assignment")

    def blames_student(self, frame: FrameType | None, name: str) -> bool:
        """False if a test, or a permitted library that calls `name` itself, stands nearer than the student."""
        while frame:
            code = frame.f_code
            if self.is_own(code.co_filename) or code is call_as_student.__code__:
                return True
            if code.co_filename.endswith(TEST_CODE):
                return False
            is_library = not code.co_filename.startswith("<") and not any(
                spelling in code.co_filename for spelling in SPELLINGS
            )
            if is_library and name in code.co_names:
                return False
            frame = frame.f_back
        return False


_watches: list[Watch] = []


def call_as_student(function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Any:
    """Marks the stack, for an answer that is itself the banned function: `softmax = torch.softmax`."""
    return function(*args, **kwargs)


def unwatched() -> Any:
    """For the kit's own copying of tensors, which would otherwise spend most of its time in the ban on operations."""
    torch = sys.modules.get("torch")
    return getattr(torch and torch._C, "DisableTorchFunction", nullcontext)()


def ban_of(bans: list[Ban], hit: str) -> tuple[str, Ban] | None:
    """The entry of `bans` that a recorded hit falls under."""
    for ban in bans:
        for name in [*ban.packages, *ban.functions, *(f"torch.{name}" for name in ban.torch)]:
            if _within(hit, name):
                return name, ban
    return None


def prepare(bans: list[Ban]) -> None:
    """Install the guards, which do nothing outside `watching`."""
    for ban in bans:
        for function in ban.functions:
            _guard(function)
        if ban.torch:
            _torch_mode()


def stand_ins(namespace: dict[str, Any], bans: list[Ban]) -> dict[str, Any]:
    """For the names that were imported from a banned package while nobody watched."""
    packages, found = [package for ban in bans for package in ban.packages], {}
    for name, value in namespace.items():
        if isinstance(value, ModuleType) and _touches(value.__name__, packages):
            found[name] = _StandIn(value.__name__, packages)
        elif isinstance(value, type | FunctionType | BuiltinFunctionType):
            if any(_within(str(value.__module__), package) for package in packages):
                found[name] = _StandIn(f"{value.__module__}.{value.__name__}", packages)
    return found


@contextmanager
def watching(watch: Watch) -> Iterator[None]:
    prepare(watch.bans)
    packages = [package for ban in watch.bans for package in ban.packages]
    operations = {name for ban in watch.bans for name in ban.torch}
    importers = builtins.__import__, importlib.import_module
    _watches.append(watch)
    try:
        if packages:
            builtins.__import__, importlib.import_module = _importers(packages, watch.is_own)
        with _torch_mode()(watch, operations) if operations else nullcontext():
            yield
    finally:
        builtins.__import__, importlib.import_module = importers
        _watches.pop()


def _within(name: str, package: str) -> bool:
    return f"{name}.".startswith(f"{package}.")


class _StandIn:
    """A banned package or anything in it. Importing it is harmless; calling it is a hit."""

    def __init__(self, name: str, packages: list[str]) -> None:
        self.__name, self.__packages = name, packages

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        name = f"{self.__name}.{attribute}"
        if _touches(name, self.__packages):
            return _StandIn(name, self.__packages)
        return pkgutil.resolve_name(name)  # The permitted part of a partly banned package.

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        _watches[-1].refuse(self.__name)

    def __instancecheck__(self, instance: object) -> bool:
        return False

    def __or__(self, other: object) -> _StandIn:  # In annotations.
        return self

    __ror__ = __or__


def _touches(name: str, packages: list[str]) -> bool:
    return any(_within(name, package) or _within(package, name) for package in packages)


def _importers(packages: list[str], is_own: Callable[[str], bool]) -> tuple[Any, Any]:
    """`__import__` and `import_module`, changed to give the student stand-ins."""
    real_import = builtins.__import__

    def asked_by_student() -> bool:
        filename = sys._getframe(2).f_code.co_filename
        return is_own(filename) or filename == "<string>"

    def import_(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        returned = name if fromlist else name.partition(".")[0]
        if level or not _touches(returned, packages) or not asked_by_student():
            return real_import(name, globals, locals, fromlist, level)
        stand_in = _StandIn(returned, packages)
        if fromlist and "*" in fromlist:
            vars(stand_in)["__all__"] = [x for x in dir(_import_module(name)) if not x.startswith("_")]
        return stand_in

    def import_module(name: str, package: str | None = None) -> Any:
        if _touches(name, packages) and asked_by_student():
            return _StandIn(name, packages)
        return _import_module(name, package)

    return import_, import_module


@functools.cache
def _guard(dotted: str) -> None:
    owner_name, _, name = dotted.rpartition(".")
    try:
        owner = pkgutil.resolve_name(owner_name)
        original = inspect.getattr_static(owner, name)
    except (ImportError, AttributeError):
        return  # What is not installed cannot be called.
    wrap: Any = type(original)
    function = original.__func__ if isinstance(original, classmethod | staticmethod) else original

    def guard(*args: Any, **kwargs: Any) -> Any:
        for watch in _watches[-1:]:
            if any(dotted in ban.functions for ban in watch.bans):
                if watch.blames_student(sys._getframe(1), name):
                    watch.refuse(dotted)
        return function(*args, **kwargs)

    guard.__name__, guard.__doc__ = name, function.__doc__
    package = dotted.partition(".")[0]
    modules = [module for key, module in list(sys.modules.items()) if key.partition(".")[0] == package]
    for holder in owner.__mro__ if isinstance(owner, type) else modules:
        if getattr(holder, "__dict__", {}).get(name) is original:
            setattr(holder, name, guard if function is original else wrap(guard))


@functools.cache
def _torch_mode() -> Any:
    from torch.overrides import TorchFunctionMode

    class Mode(TorchFunctionMode):
        def __init__(self, watch: Watch, operations: set[str]) -> None:
            super().__init__()
            self.watch, self.operations = watch, operations

        def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            name = _operation(getattr(func, "__name__", ""))
            if name in self.operations and self.watch.blames_student(sys._getframe(1), name):
                self.watch.refuse(f"torch.{name}")
            return func(*args, **(kwargs or {}))

    return Mode


@functools.cache
def _operation(name: str) -> str:
    """One name for `softmax`, `_softmax`, `special_softmax` and `softmax.int`."""
    return name.partition(".")[0].strip("_").removeprefix("special_").removeprefix("native_")
