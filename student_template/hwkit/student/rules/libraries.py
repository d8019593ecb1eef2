"""Makes the packages that the grader lacks look absent to the student's code, and to no other."""

from __future__ import annotations

import builtins
import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NoReturn

from hwkit.core.model.manifest import Manifest
from hwkit.core.running import bans
from hwkit.core.running.offered import offered
from hwkit.core.running.watch import current_watch
from hwkit.student.rules import callers

LOADED_BY_THE_GRADER = {"hwkit", "psutil", "pytest_timeout"}
_find_spec = importlib.util.find_spec


@contextmanager
def refusing(manifest: Manifest) -> Iterator[None]:
    """Within this block, the student's code can neither import nor find such a package."""
    real_import = builtins.__import__
    real_import_module = importlib.import_module
    real_find_spec = importlib.util.find_spec

    def is_refused(name: str) -> bool:
        return _is_asked_by_student() and is_lacking(name, manifest)

    def import_(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if not level and is_refused(name):
            _refuse(name)
        return real_import(name, globals, locals, fromlist, level)

    def import_module(name: str, package: str | None = None) -> ModuleType:
        if is_refused(name):
            _refuse(name)
        return real_import_module(name, package)

    def find_spec(name: str, package: str | None = None) -> Any:
        if is_refused(name):
            return None
        return real_find_spec(name, package)

    builtins.__import__ = import_
    importlib.import_module = import_module
    importlib.util.find_spec = find_spec
    try:
        yield
    finally:
        builtins.__import__ = real_import
        importlib.import_module = real_import_module
        importlib.util.find_spec = real_find_spec


@contextmanager
def hiding(namespace: dict[str, Any], manifest: Manifest) -> Iterator[None]:
    """Within this block, what a notebook's cells have imported from such a package fails when it is used."""
    hidden = {}
    for name, value in list(namespace.items()):
        origin = _origin(value)
        if origin and not name.startswith("_") and is_lacking(origin, manifest):
            hidden[name] = value
            namespace[name] = _Absent(origin, value)
    try:
        yield
    finally:
        namespace.update(hidden)


def is_lacking(module: str, manifest: Manifest) -> bool:
    """Whether a module is installed here, and not on the grader. A debugger never is."""
    package = module.partition(".")[0]
    if package in ("", "__main__", manifest.module):
        return False
    if package in sys.stdlib_module_names or module.startswith(callers.DEBUGGERS):
        return False
    if package in _on_the_grader(manifest.framework, tuple(manifest.packages)):
        return False
    return _is_installed(package)


@functools.cache
def _on_the_grader(framework: str, requirements: tuple[str, ...]) -> set[str]:
    return offered(framework, requirements).modules | LOADED_BY_THE_GRADER


def _is_installed(package: str) -> bool:
    """The student's own modules and the given ones are not."""
    try:
        spec = _find_spec(package)
    except (ImportError, ValueError):
        return False
    if spec is None:
        return False
    places = [spec.origin or "", *(spec.submodule_search_locations or [])]
    return any({"site-packages", "dist-packages"}.intersection(Path(place).parts) for place in places)


def _is_asked_by_student() -> bool:
    watch = current_watch()
    if watch is None:
        return False
    for frame in callers.stack(sys._getframe()):
        if callers.module_of(frame) not in (__name__, bans.__name__):
            return watch.is_own(frame.f_code.co_filename) and callers.answer_behind(frame) is not None
    return False


def _origin(value: object) -> str:
    """The module that a module, a class or a function comes from."""
    kind = type(value)
    if issubclass(kind, ModuleType):
        return str(vars(value).get("__name__", ""))
    if issubclass(kind, type | FunctionType | BuiltinFunctionType):
        return str(value.__module__)
    return ""


def _refuse(module: str) -> NoReturn:
    package = module.partition(".")[0]
    raise ModuleNotFoundError(f"No module named '{package}' on the grader", name=package)


class _Absent:
    """Stands for something from a package that the grader lacks. At a debugger's prompt it still works."""

    def __init__(self, module: str, value: Any) -> None:
        self.__module = module
        self.__value = value

    def __real(self) -> Callable[..., Any]:
        if _is_asked_by_student():
            _refuse(self.__module)
        return self.__value

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(self.__real(), attribute)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__real()(*args, **kwargs)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self.__real())  # type: ignore[arg-type]
