"""The names that code sets and the names that it needs, as far as reading it can tell."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Mapping
from types import CodeType

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef


def bound(node: ast.AST) -> set[str]:
    """The names that a statement sets, or whose contents it sets, as `table[0] = 1` and `rows.append(1)` do."""
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.alias(name=name, asname=asname):
            return {asname or name.partition(".")[0]}
        case ast.Name(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            return owner(node)
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="append" | "extend" | "update"), args=[_]):
            return {name}
        case ast.MatchAs(name=str(name), pattern=None):
            return {name}
        case ast.comprehension():
            return set()  # Its variable is its own.
    found = set[str]()
    for child in ast.iter_child_nodes(node):
        found |= bound(child)
    return found


def owner(node: ast.AST) -> set[str]:
    """The `a` of `a.b[c].d`. The set is empty if the expression does not start with a name."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def used(node: ast.AST, without: Collection[ast.AST] = ()) -> set[str]:
    """The variables that a node mentions anywhere, annotations included, except in its parts `without`."""
    if node in without:
        return set()
    if isinstance(node, ast.Name):
        return {node.id}
    found = set[str]()
    for child in ast.iter_child_nodes(node):
        found |= used(child, without)
    return found


def used_on_load(node: ast.AST) -> set[str]:
    """The variables that a statement needs as it loads: in decorators, defaults and annotations, but no def's body."""
    bodies = list[ast.AST]()
    for part in ast.walk(node):
        if isinstance(part, Function):
            bodies += part.body
    return used(node, without=bodies)


def looked_up(code: CodeType) -> set[str]:
    """The names that compiled code may look up, at any time: globals and attributes, but no local variables.

    This is `used` for a student's file, where `helper.f` may well be the file's own `f`, and where a function's
    local `w` must not pass for the `w` of a scratch line.
    """
    found = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            found |= looked_up(constant)
    return found


def reachable(roots: Iterable[str], needs: Mapping[str, Iterable[str]], known: Collection[str] = ()) -> set[str]:
    """The roots, and every name that they need, directly or not. The search leaves out what is `known` already."""
    found = set[str]()
    waiting = list(roots)
    while waiting:
        name = waiting.pop()
        if name not in found and name not in known:
            found.add(name)
            waiting += needs.get(name, ())
    return found
