"""Which top-level statements the answers depend on, as far as reading the code can tell."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from hwkit.core.loading.statements import ANY_NAME, Function, Statement, root

REFLECTION = frozenset({"globals", "locals", "vars", "eval", "exec", "modules", "__dict__", "__globals__"})


class Uses:
    """What each top-level name is made from."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self._direct = defaultdict[str, set[str]](set)
        for statement in statements:
            for name in statement.binds:
                self._direct[name] |= statement.uses

    def beyond(self, roots: Iterable[str], known: Collection[str] = ()) -> set[str]:
        found, waiting = set[str](), list(roots)
        while waiting:
            name = waiting.pop()
            if name not in found and name not in known:
                found.add(name)
                waiting += self._direct.get(name, ())
        return found


def reachable(statements: Iterable[Statement], roots: Iterable[str]) -> set[str]:
    """The top-level names that `roots` can depend on, directly or not."""
    return Uses(statements).beyond([ANY_NAME, *roots])


def entangled(statements: list[Statement], needed: set[str], own: set[str], cheap: set[str]) -> set[Statement]:
    """Every statement that may change what the answers do, as by filling a table that they read.

    This errs towards too many: the price of one too many is time, and that of one too few is a grade.
    `own` holds the student's helper modules, and `cheap` the packages that are always imported.
    """
    effects, uses = _Effects(statements, own, cheap), Uses(statements)
    by_name = defaultdict[str, list[Statement]](list)
    for statement in statements:
        for name in effects.of(statement):
            by_name[name].append(statement)
    found, live, waiting = set[Statement](), set(needed), list(needed)
    while waiting:
        for statement in by_name.pop(waiting.pop(), ()):
            if statement not in found:
                found.add(statement)
                more = uses.beyond(statement.uses | statement.binds, live)
                live |= more
                waiting += more
    return set(statements) if live & REFLECTION else found


class _Effects:
    """What running a statement may change: any of the file's own objects that it can get hold of."""

    def __init__(self, statements: list[Statement], own: set[str], cheap: set[str]) -> None:
        self.functions = defaultdict[str, list[Statement]](list)
        self.objects, self.shared = set[str](), set[str]()
        for statement in statements:
            if _is_plain_function(statement):
                self.functions[min(statement.binds)].append(statement)
            elif statement.package and statement.package not in own:
                self.shared |= statement.binds if statement.package in cheap else set()
            elif not _is_constant(statement.node):
                self.objects |= statement.binds
        self.objects -= self.shared
        self._own: dict[Statement, set[str]] = {}

    def of(self, statement: Statement) -> set[str]:
        changed = set(statement.binds)
        if statement.package or _is_plain_function(statement) or statement.uses <= {"__name__"}:
            return changed
        seen, waiting = {statement}, [statement]
        while waiting:
            current = waiting.pop()
            changed |= self._direct(current)
            called = {function for name in current.uses for function in self.functions.get(name, ())} - seen
            seen |= called
            waiting += called
        return changed

    def _direct(self, statement: Statement) -> set[str]:
        if statement not in self._own:
            assert statement.node
            handled = set(_handled(statement.node, self.functions.keys())) & statement.uses
            changed = handled | (statement.uses & self.objects)
            # A library is shared with every helper module, under any name.
            self._own[statement] = changed | (
                {ANY_NAME} if handled & self.shared or statement.uses & REFLECTION else set()
            )
        return self._own[statement]


def _handled(node: ast.AST, functions: Collection[str]) -> Iterator[str]:
    """The names that are written to, and the functions that are handled rather than called."""
    called = {id(part.func) for part in ast.walk(node) if isinstance(part, ast.Call)}
    for part in ast.walk(node):
        match part:
            case ast.Global(names=names):
                yield from names
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                yield from root(part)
            case ast.Call(func=ast.Name(id="setattr" | "delattr"), args=[target, *_]):
                yield from root(target)
            case ast.Name(id=name) if name in functions and id(part) not in called:
                yield name


def _is_plain_function(statement: Statement) -> bool:
    node = statement.node
    if not isinstance(node, Function) or node.decorator_list:
        return False
    return not any(isinstance(part, ast.Call) for default in node.args.defaults for part in ast.walk(default))


def _is_constant(node: ast.AST | None) -> bool:
    match node:
        case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.UnaryOp(operand=value):
            return _is_constant(value)
        case ast.BinOp(left=left, right=right):
            return isinstance(right, ast.Constant) and isinstance(left, ast.Constant)
    return isinstance(node, ast.Constant)
