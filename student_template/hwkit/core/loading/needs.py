"""Which top-level statements the answers depend on, as far as reading the code can tell."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable

from hwkit.core.loading import names
from hwkit.core.loading.statements import ANY_NAME, Statement

REFLECTION = frozenset({"globals", "locals", "vars", "eval", "exec", "modules", "__dict__", "__globals__"})


def reachable(statements: Iterable[Statement], roots: Iterable[str]) -> set[str]:
    """The top-level names that `roots` can depend on, directly or not."""
    return names.reachable([ANY_NAME, *roots], made_from(statements))


def entangled(statements: list[Statement], needed: set[str], own: set[str], cheap: set[str]) -> set[Statement]:
    """Every statement that may change what the answers do, as by filling a table that they read.

    This errs towards too many: the price of one too many is time, and that of one too few is a grade.
    `own` holds the student's helper modules, and `cheap` the packages that are always imported.
    """
    effects = _Effects(statements, own, cheap)
    changers = defaultdict[str, list[Statement]](list)
    for statement in statements:
        for name in effects.of(statement):
            changers[name].append(statement)

    sources = made_from(statements)
    found = set[Statement]()
    live = set(needed)
    waiting = list(needed)
    while waiting:
        name = waiting.pop()
        for statement in changers.pop(name, ()):
            if statement in found:
                continue
            found.add(statement)
            more = names.reachable(statement.uses | statement.binds, sources, known=live)
            live |= more
            waiting += more
    if live & REFLECTION:
        return set(statements)
    return found


def made_from(statements: Iterable[Statement]) -> dict[str, set[str]]:
    """For each top-level name, the names that the statements which set it use."""
    sources = defaultdict[str, set[str]](set)
    for statement in statements:
        for name in statement.binds:
            sources[name] |= statement.uses
    return sources


class _Effects:
    """What running a statement may change: any of the file's own objects that it can get hold of."""

    def __init__(self, statements: list[Statement], own: set[str], cheap: set[str]) -> None:
        self._functions = defaultdict[str, list[Statement]](list)
        self._objects = set[str]()
        self._libraries = set[str]()
        for statement in statements:
            if _is_plain_function(statement):
                (name,) = statement.binds
                self._functions[name].append(statement)
            elif statement.package and statement.package not in own:
                if statement.package in cheap:
                    self._libraries |= statement.binds
            elif not _is_constant(statement.node):
                self._objects |= statement.binds
        self._objects -= self._libraries
        self._changed_by: dict[Statement, set[str]] = {}

    def of(self, statement: Statement) -> set[str]:
        """The names that it may change, itself or through the functions that it calls."""
        changed = set(statement.binds)
        if statement.package or _is_plain_function(statement) or statement.uses <= {"__name__"}:
            return changed
        seen = {statement}
        waiting = [statement]
        while waiting:
            current = waiting.pop()
            if current not in self._changed_by:
                self._changed_by[current] = self._direct(current)
            changed |= self._changed_by[current]
            for name in current.uses:
                called = set(self._functions.get(name, ())) - seen
                seen |= called
                waiting += called
        return changed

    def _direct(self, statement: Statement) -> set[str]:
        assert statement.node
        handled = _handled(statement.node, self._functions.keys()) & statement.uses
        changed = handled | (statement.uses & self._objects)
        # A library is shared with every helper module, under any name.
        if handled & self._libraries or statement.uses & REFLECTION:
            changed.add(ANY_NAME)
        return changed


def _handled(node: ast.AST, functions: Collection[str]) -> set[str]:
    """The names that are written to, and the functions that are handled rather than called."""
    called = {call.func for call in _calls(node)}
    handled = set[str]()
    for part in ast.walk(node):
        match part:
            case ast.Global():
                handled.update(part.names)
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                handled |= names.owner(part)
            case ast.Call(func=ast.Name(id="setattr" | "delattr"), args=[target, *_]):
                handled |= names.owner(target)
            case ast.Name(id=name) if name in functions and part not in called:
                handled.add(name)
    return handled


def _is_plain_function(statement: Statement) -> bool:
    """Whether it is a `def` that calls nothing as it loads."""
    node = statement.node
    if not isinstance(node, names.Function) or node.decorator_list:
        return False
    return not any(_calls(default) for default in node.args.defaults)


def _calls(node: ast.AST) -> list[ast.Call]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Call)]


def _is_constant(node: ast.AST | None) -> bool:
    match node:
        case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.UnaryOp(operand=value):
            return _is_constant(value)
        case ast.BinOp(left=left, right=right):
            return isinstance(right, ast.Constant) and isinstance(left, ast.Constant)
    return isinstance(node, ast.Constant)
