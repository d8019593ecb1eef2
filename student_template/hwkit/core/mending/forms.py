"""Rewrites for code that means the right thing and says it in a form that Python or the library does not take.

Most of them are worth a run only if the answer raises an exception, and some only for the name that it complains of.
"""

from __future__ import annotations

import ast
import builtins
import difflib
from collections.abc import Iterator

from hwkit.core.mending import tables
from hwkit.core.mending.kinds import EditKind, Rewrite
from hwkit.core.mending.nodes import changed, expression, variable
from hwkit.core.mending.scope import Scope

BUILTINS = [name for name in dir(builtins) if name.islower() and not name.startswith("_")]


def rewrites(node: ast.expr, parent: ast.AST, scope: Scope) -> Iterator[Rewrite]:
    if isinstance(parent, ast.For | ast.comprehension) and parent.iter is node:
        for text in tables.AROUND_AN_ITERABLE:
            yield Rewrite(EditKind.ADDITION, 1, expression(text, X=node), text)
    if scope.exception:
        yield from _other_forms(node, parent, scope)
        yield from _conversions(node, parent, scope)


def _other_forms(node: ast.expr, parent: ast.AST, scope: Scope) -> Iterator[Rewrite]:
    match node:
        case ast.Name(id=scope.unknown, ctx=ast.Load()):
            for text in _meant_by_name(node.id, scope):
                yield Rewrite(EditKind.NAME, 0, expression(text), f"{node.id} {text}")
        case ast.Attribute():
            yield from _attribute(node, parent, scope)
        case ast.Call():
            yield from _call(node, scope)
        case ast.Subscript(ctx=ast.Load()):
            items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            yield Rewrite(EditKind.BRACKETS, 1, ast.Call(node.value, items, []), "call")
            listed = ast.List(items, ast.Load())  # `np.array[1, 2]` lacks the call's own brackets.
            yield Rewrite(EditKind.BRACKETS, 1, ast.Call(node.value, [listed], []), "call on a list")
            if len(items) == 2:
                yield Rewrite(EditKind.BRACKETS, 1, expression("X[A][B]", X=node.value, A=items[0], B=items[1]))
            yield Rewrite(EditKind.ADDITION, 2, changed(node, slice=expression("int(X)", X=node.slice)), "int")
            yield Rewrite(EditKind.ADDITION, 2, expression("X.get(A, 0)", X=node.value, A=node.slice), "get")
        case ast.Tuple(ctx=ast.Load()) | ast.List(ctx=ast.Load()):
            other = ast.List if isinstance(node, ast.Tuple) else ast.Tuple
            yield Rewrite(EditKind.BRACKETS, 1, other(node.elts, ast.Load()), "other brackets")
            yield Rewrite(EditKind.BRACKETS, 1, ast.List([node], ast.Load()), "in a list")
        case ast.Dict(keys=[]):
            for text in ("[]", "set()"):
                yield Rewrite(EditKind.BRACKETS, 1, expression(text))
        case ast.BoolOp(values=[left, right]):
            operator = ast.BitAnd() if isinstance(node.op, ast.And) else ast.BitOr()
            yield Rewrite(EditKind.OPERATOR, 1, ast.BinOp(left, operator, right), "bitwise")
        case ast.UnaryOp(op=ast.Not() | ast.USub()):
            yield Rewrite(EditKind.OPERATOR, 1, changed(node, op=ast.Invert()), "invert")


def _conversions(node: ast.expr, parent: ast.AST, scope: Scope) -> Iterator[Rewrite]:
    if isinstance(node, ast.Name | ast.Call | ast.BinOp | ast.Subscript | ast.Attribute | ast.Compare):
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        is_module = isinstance(node, ast.Name) and node.id in scope.modules
        if is_read and not is_module and getattr(parent, "func", None) is not node:
            for text in tables.CONVERSIONS + tables.CONVERSIONS_IN[scope.framework]:
                yield Rewrite(EditKind.ADDITION, 3, expression(text, X=node), text)


def first_statements(function: ast.FunctionDef, scope: Scope) -> Iterator[ast.stmt]:
    """Statements that may be missing at the start of a function: an import, or the first value of a variable."""
    texts = []
    if scope.exception == "NameError" and scope.unknown in tables.IMPORTS:
        texts.append(tables.IMPORTS[scope.unknown])
    if scope.exception in ("NameError", "UnboundLocalError"):
        for name in _never_started(function, scope):
            texts += [f"{name} = {value}" for value in ("0", "[]", "1", "None")]
    for text in texts:
        (statement,) = ast.parse(text).body
        for node in ast.walk(statement):
            for position in node._attributes:
                delattr(node, position)
        yield statement


def _never_started(function: ast.FunctionDef, scope: Scope) -> list[str]:
    """The variables that are added to, which may lack a first value."""
    names = []
    for node in ast.walk(function):
        match node:
            case ast.AugAssign(target=ast.Name(id=name)):
                names.append(name)
            case ast.Attribute(value=ast.Name(id=name), attr="append") if name == scope.unknown:
                names.append(name)
    return list(dict.fromkeys(names))


def _meant_by_name(name: str, scope: Scope) -> Iterator[str]:
    """What a name that is not defined may have stood for."""
    known = [*scope.names, *scope.functions, "True", "False", "None", *BUILTINS]
    yield from difflib.get_close_matches(name, known)
    yield from (other for other in known if other.lower() == name.lower())
    if "self" in scope.names:
        yield f"self.{name}"
        for key in difflib.get_close_matches(name, scope.keys):
            if key.isidentifier() and key != name:
                yield f"self.{key}"
    for module in tables.MODULES:
        yield f"{module}.{name}"
    # A size that the docstring names, such as N, and that the answer never sets.
    for other in scope.names:
        if other != "self" and len(name) <= 3:
            yield from (f"{other}.shape[{axis}]" for axis in (0, -1, 1))


def _attribute(node: ast.Attribute, parent: ast.AST, scope: Scope) -> Iterator[Rewrite]:
    is_called = getattr(parent, "func", None) is node
    if node.attr == scope.unknown:
        for other in [*scope.near, *tables.SYNONYMS.get(node.attr, [])]:
            yield Rewrite(EditKind.NAME, 0, changed(node, attr=other), f"{node.attr} {other}")
        if isinstance(node.value, ast.Name) and isinstance(node.ctx, ast.Load):
            yield Rewrite(EditKind.NAME, 0, variable(node.attr), f"only {node.attr}")
    if not is_called and isinstance(node.ctx, ast.Load):
        yield Rewrite(EditKind.BRACKETS, 1, ast.Call(node, [], []), "called")


def _call(call: ast.Call, scope: Scope) -> Iterator[Rewrite]:
    args = call.args
    library = "torch" if scope.framework == "torch" else "np"
    if not args and not call.keywords:
        yield Rewrite(EditKind.BRACKETS, 1, call.func, "not called")
    if args and not call.keywords:
        index = args[0] if len(args) == 1 else ast.Tuple(args, ast.Load())
        yield Rewrite(EditKind.BRACKETS, 1, ast.Subscript(call.func, index, ast.Load()), "index")
    for start in range(min(2, len(args))):
        for stop in range(start + 2, len(args) + 1):
            together = ast.Tuple(args[start:stop], ast.Load())
            yield Rewrite(EditKind.BRACKETS, 1, changed(call, args=[*args[:start], together, *args[stop:]]), "tuple")
    if len(args) == 1:
        yield Rewrite(EditKind.BRACKETS, 2, changed(call, args=[ast.Starred(args[0], ast.Load())]), "starred")
    for place, keyword in enumerate(call.keywords):
        for other in tables.SYNONYMS.get(keyword.arg or "", []):
            keywords = list(call.keywords)
            keywords[place] = changed(keyword, arg=other)
            yield Rewrite(EditKind.ARGUMENT, 1, changed(call, keywords=keywords), f"{keyword.arg} {other}")
    if len(call.keywords) == 1:
        by_position = changed(call, args=[*args, call.keywords[0].value], keywords=[])
        yield Rewrite(EditKind.ARGUMENT, 1, by_position, "by position")

    match call.func:
        case ast.Name(id=name) | ast.Attribute(value=ast.Name(id="math" | "np" | "torch" | "F"), attr=name):
            for other in dict.fromkeys([name, *tables.SYNONYMS.get(name, [])]):
                yield Rewrite(EditKind.NAME, 1, changed(call, func=expression(f"{library}.{other}")), f"as {other}")
            if args:
                method = changed(call, func=ast.Attribute(args[0], name, ast.Load()), args=args[1:])
                yield Rewrite(EditKind.NAME, 1, method, "as a method")
        case ast.Attribute(value=owner, attr=scope.unknown):
            for text in (f"{library}.{scope.unknown}", f"F.{scope.unknown}", scope.unknown):
                yield Rewrite(EditKind.NAME, 0, changed(call, func=expression(text), args=[owner, *args]), text)
