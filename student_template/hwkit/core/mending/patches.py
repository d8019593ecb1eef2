"""A patch: other code for one of the student's functions, which is put in place for a while.

The function stays the same object, so its aliases, decorators and subclasses all get the new code, as they would if
the file had been edited and loaded again.
"""

from __future__ import annotations

import ast
import functools
import inspect
import marshal
import pickle
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from types import CodeType, FunctionType
from typing import Any

from hwkit.core.loading.statements import LAZY
from hwkit.core.model.probe import Probe, pack
from hwkit.core.model.target import Target
from hwkit.core.running.proxy import namespace_of

TICK = "__tick__"  # The function that counting code calls at each step, with the name of its patch.


@dataclass(frozen=True)
class Patch:
    """The new code of the function or method `name`. One that `is_new` had a syntax error, and was never defined."""

    name: str
    code: bytes  # Of its `def`, marshalled.
    is_new: bool = False


def compiled(name: str, function: ast.FunctionDef, path: str, counting: bool, is_new: bool) -> Patch | None:
    """The patch for a function as its tree now stands, or None if that does not compile."""
    statement: ast.stmt = function
    owner, dot, _ = name.partition(".")
    if dot:  # Only within a class can it call super().
        statement = ast.parse(f"class {owner}: pass").body[0]
        assert isinstance(statement, ast.ClassDef)
        statement.body = [function]
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        if counting:
            stack.enter_context(_with_ticks(name, function))
        try:
            code = compile(ast.Module([statement], []), path, "exec", LAZY, dont_inherit=True)
        except (SyntaxError, ValueError, TypeError, SystemError):
            return None
    return Patch(name, marshal.dumps(code), is_new)


@contextmanager
def installed(patches: Sequence[Patch], namespace: dict[str, Any]) -> Iterator[None]:
    """Within this block the functions of a loaded file have the code of these patches."""
    with ExitStack() as stack:
        for patch in patches:
            target = Target(patch.name, "", [])
            code = marshal.loads(patch.code)
            if patch.is_new:
                _define(target, code, namespace)
            function = _plain_function(target, namespace)
            for part in patch.name.split("."):
                code = _inner(code, part)
            if function and code.co_freevars == function.__code__.co_freevars:
                stack.callback(setattr, function, "__code__", function.__code__)
                function.__code__ = code
        yield


def patched(probe: Probe, patches: Sequence[Patch]) -> Probe:
    """The same probe, of the work with these patches."""
    return replace(probe, code=pack(functools.partial(_run_patched, probe.code, patches)))


def _run_patched(code: bytes, patches: Sequence[Patch], hw: Any) -> Any:
    with installed(patches, namespace_of(hw)):
        return pickle.loads(code)(hw)


def _plain_function(target: Target, namespace: dict[str, Any]) -> FunctionType | None:
    """The function as its `def` made it, beneath any decorators."""
    found = target.find(namespace)
    if found is None:
        return None
    function = inspect.unwrap(found)
    is_meant = isinstance(function, FunctionType) and function.__code__.co_name == target.name.rpartition(".")[2]
    return function if is_meant else None


def _inner(code: CodeType, name: str) -> CodeType:
    """The code of the function or class of that name, which `code` defines."""
    (inner,) = [part for part in code.co_consts if isinstance(part, CodeType) and part.co_name == name]
    return inner


def _define(target: Target, code: CodeType, namespace: dict[str, Any]) -> None:
    """Define a function for good. A method takes over the function that the loader left in its place."""
    made: dict[str, Any] = {}
    exec(code, namespace, made)
    if not target.method:
        namespace[target.name] = made[target.name]
        return
    new = _plain_function(target, made)
    old = _plain_function(target, namespace)
    if new and old and not new.__closure__:
        old.__code__ = new.__code__
        old.__defaults__ = new.__defaults__
        old.__kwdefaults__ = new.__kwdefaults__


@contextmanager
def _with_ticks(name: str, function: ast.FunctionDef) -> Iterator[None]:
    """Within this block the tree calls TICK as any function in it starts, and each time that a loop goes round."""
    call, statement = _tick(name)
    added: list[list[Any]] = []
    for node in list(_statements(function)):
        if isinstance(node, ast.FunctionDef | ast.For | ast.While):
            node.body.insert(0, statement)
            added.append(node.body)
    for comprehension in _comprehensions(function):
        comprehension.ifs.insert(0, call)
        added.append(comprehension.ifs)
    try:
        yield
    finally:
        for items in added:
            del items[0]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """The statement and those within it. To walk the expressions too would take longer than a run."""
    yield node
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for inner in getattr(node, field, ()):
            yield from _statements(inner)


@functools.lru_cache(maxsize=64)
def _comprehensions(function: ast.FunctionDef) -> list[ast.comprehension]:
    """No edit adds one, so one look is enough."""
    return [node for node in ast.walk(function) if isinstance(node, ast.comprehension)]


@functools.cache
def _tick(name: str) -> tuple[ast.expr, ast.stmt]:
    statement = ast.parse(f"{TICK}({name!r})").body[0]
    assert isinstance(statement, ast.Expr)
    return statement.value, statement
