"""Catches banned calls as they run, whatever name they go by.

Three kinds need three mechanisms: a banned package is imported as a stand-in, a banned function is
replaced by a guard, and a banned torch operation is seen by a `TorchFunctionMode`.
"""

from __future__ import annotations

import builtins
import functools
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

from hwkit.core.model.manifest import Ban
from hwkit.core.running.watch import BannedCall, Watch, current_watch, follow_threads, in_every_thread

# numpy's six kinds of series share one `fit` method, which only hands its work to the function of that kind.
# So a ban on the method is a ban on these functions.
SERIES_FITS = {
    "numpy.polynomial.Polynomial.fit": "numpy.polynomial.polynomial.polyfit",
    "numpy.polynomial.Chebyshev.fit": "numpy.polynomial.chebyshev.chebfit",
    "numpy.polynomial.Legendre.fit": "numpy.polynomial.legendre.legfit",
    "numpy.polynomial.Laguerre.fit": "numpy.polynomial.laguerre.lagfit",
    "numpy.polynomial.Hermite.fit": "numpy.polynomial.hermite.hermfit",
    "numpy.polynomial.HermiteE.fit": "numpy.polynomial.hermite_e.hermefit",
}
_real_import_module = importlib.import_module


def prepare(bans: list[Ban]) -> None:
    """Install the guards, which do nothing outside `watching`."""
    for ban in bans:
        if ban.functions:
            _guard_all(tuple(ban.functions))
        if ban.torch:
            in_every_thread(_torch_mode())


@contextmanager
def watching(watch: Watch) -> Iterator[None]:
    """Apply the bans to the body, and to the threads that student code starts."""
    prepare(watch.bans)
    packages = _packages(watch.bans)
    mode = _torch_mode()() if watch.operations else nullcontext()
    import_before = builtins.__import__
    import_module_before = importlib.import_module
    try:
        if packages:
            builtins.__import__, importlib.import_module = _importers(packages, watch.is_own)
        with watch, mode:
            yield
    finally:
        builtins.__import__ = import_before
        importlib.import_module = import_module_before


def unwatched() -> Any:
    """For the kit's own copying of tensors, which would otherwise spend most of its time in the ban on operations."""
    torch = sys.modules.get("torch")
    if torch is None:
        return nullcontext()
    return torch._C.DisableTorchFunction()


def ban_of(bans: list[Ban], hit: str) -> tuple[str, Ban] | None:
    """The banned name that a recorded hit falls under, and its ban."""
    for ban in bans:
        operations = [f"torch.{name}" for name in ban.torch]
        for name in [*ban.packages, *_with_siblings(ban.functions), *operations]:
            if _within(hit, name):
                return name, ban
    return None


def stand_ins(namespace: dict[str, Any], bans: list[Ban]) -> dict[str, Any]:
    """Stand-ins for the names that were imported from a banned package while nobody watched."""
    packages = _packages(bans)
    found = {}
    for name, value in namespace.items():
        if isinstance(value, ModuleType) and _touches(value.__name__, packages):
            found[name] = _StandIn(value.__name__, packages)
        elif isinstance(value, type | FunctionType | BuiltinFunctionType):
            if any(_within(str(value.__module__), package) for package in packages):
                found[name] = _StandIn(f"{value.__module__}.{value.__name__}", packages)
        elif isinstance(value, np.ufunc):  # It does not say which module it is from.
            function = value.__name__
            for package in packages:
                if getattr(sys.modules.get(package), function, None) is value:
                    found[name] = _StandIn(f"{package}.{function}", packages)
    return found


@contextmanager
def replaced(namespace: dict[str, Any], bans: list[Ban]) -> Iterator[None]:
    """Within this block, the names that were imported from these bans' packages are stand-ins."""
    new = stand_ins(namespace, bans)
    before = {name: namespace[name] for name in new}
    namespace.update(new)
    try:
        yield
    finally:
        namespace.update(before)


def _packages(bans: list[Ban]) -> list[str]:
    packages = []
    for ban in bans:
        packages += ban.packages
    return packages


def _with_siblings(functions: Sequence[str]) -> Sequence[str]:
    if SERIES_FITS.keys().isdisjoint(functions):
        return functions
    return [*functions, *SERIES_FITS.values()]


def _within(name: str, package: str) -> bool:
    return f"{name}.".startswith(f"{package}.")


def _touches(name: str, packages: list[str]) -> bool:
    """Whether `name` lies in one of the packages, or holds one."""
    return any(_within(name, package) or _within(package, name) for package in packages)


class _StandIn:
    """A banned package or anything in it. Importing it is harmless; calling it is a hit."""

    def __init__(self, name: str, packages: list[str]) -> None:
        self.__name = name
        self.__packages = packages

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        name = f"{self.__name}.{attribute}"
        if _touches(name, self.__packages):
            return _StandIn(name, self.__packages)
        return pkgutil.resolve_name(name)  # The permitted part of a partly banned package.

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        watch = current_watch()
        if watch:
            watch.refuse(self.__name)
        raise BannedCall(self.__name)  # In any thread, since there is no real function to go on with.

    def __instancecheck__(self, instance: object) -> bool:
        return False

    def __or__(self, other: object) -> _StandIn:  # In annotations.
        return self

    __ror__ = __or__


def _importers(packages: list[str], is_own: Callable[[str], bool]) -> tuple[Any, Any]:
    """`__import__` and `import_module`, changed to give the student stand-ins."""
    real_import = builtins.__import__
    real_import_module = importlib.import_module

    def asked_by_student() -> bool:
        filename = sys._getframe(2).f_code.co_filename
        return is_own(filename) or filename == "<string>"

    def import_(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        returned = name if fromlist else name.partition(".")[0]
        if level or not _touches(returned, packages) or not asked_by_student():
            return real_import(name, globals, locals, fromlist, level)
        stand_in = _StandIn(returned, packages)
        if fromlist and "*" in fromlist:
            members = dir(_real_import_module(name))
            vars(stand_in)["__all__"] = [member for member in members if not member.startswith("_")]
        return stand_in

    def import_module(name: str, package: str | None = None) -> Any:
        if _touches(name, packages) and asked_by_student():
            return _StandIn(name, packages)
        return real_import_module(name, package)

    return import_, import_module


@functools.cache
def _guard_all(functions: tuple[str, ...]) -> None:
    follow_threads()
    for function in _with_siblings(functions):
        _guard(function)


@functools.cache
def _guard(dotted: str) -> None:
    """Replace a function or method by one that looks at the bans first, wherever its package holds it."""
    owner_name, _, name = dotted.rpartition(".")
    try:
        owner = pkgutil.resolve_name(owner_name)
        original = inspect.getattr_static(owner, name)
    except (ImportError, AttributeError):
        return  # What is not installed cannot be called.
    is_wrapped = isinstance(original, classmethod | staticmethod)
    function = original.__func__ if is_wrapped else original

    def guard(*args: Any, **kwargs: Any) -> Any:
        watch = current_watch()
        if watch and any(dotted in _with_siblings(ban.functions) for ban in watch.bans):
            if watch.blames_student(sys._getframe(1), name):
                watch.refuse(dotted)
        return function(*args, **kwargs)

    guard.__name__ = name
    guard.__doc__ = function.__doc__
    replacement = type(original)(guard) if is_wrapped else guard
    holders = owner.__mro__ if isinstance(owner, type) else _modules_of(dotted.partition(".")[0])
    for holder in holders:
        if getattr(holder, "__dict__", {}).get(name) is original:
            setattr(holder, name, replacement)


def _modules_of(package: str) -> list[ModuleType]:
    return [module for name, module in list(sys.modules.items()) if _within(name, package)]


@functools.cache
def _torch_mode() -> Any:
    """The class of the mode. A mode holds in one thread, which may outlive a run, so it asks for the current bans."""
    from torch.overrides import TorchFunctionMode

    class BanMode(TorchFunctionMode):
        def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            watch = current_watch()
            name = _operation(getattr(func, "__name__", ""))
            if watch and name in watch.operations and watch.blames_student(sys._getframe(1), name):
                watch.refuse(f"torch.{name}")
            return func(*args, **kwargs) if kwargs else func(*args)

    return BanMode


@functools.cache
def _operation(name: str) -> str:
    """One name for `softmax`, `_softmax`, `special_softmax` and `softmax.int`."""
    return name.partition(".")[0].strip("_").removeprefix("special_").removeprefix("native_")
