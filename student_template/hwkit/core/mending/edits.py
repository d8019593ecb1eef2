"""The small edits of one definition, likeliest first."""

from __future__ import annotations

import ast
import copy
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from hwkit.core.mending.expressions import ARITHMETIC, Scope, rewrites

MAX_PLACES = 4  # For one edit that is made wherever it fits.
UNRUN = ("annotation", "returns", "decorator_list", "type_params", "bases")


@dataclass(frozen=True)
class Change:
    """Puts `new` in a field of `parent`, or at `index` of that field."""

    line: int
    parent: ast.AST
    field: str
    index: int | None
    new: Any


@dataclass(frozen=True)
class Edit:
    rank: int
    label: str
    changes: tuple[Change, ...]

    @property
    def lines(self) -> list[int]:
        return sorted({change.line for change in self.changes})

    @contextmanager
    def applied(self) -> Iterator[None]:
        """In the tree itself, since copying it for each of thousands of edits would take most of the time."""
        before = [getattr(change.parent, change.field) for change in self.changes]
        for change in self.changes:
            new: Any = change.new
            for node in new if isinstance(new, list) else [new]:
                if not hasattr(node, "lineno"):
                    node.lineno, node.end_lineno, node.col_offset, node.end_col_offset = change.line, change.line, 0, 0
                ast.fix_missing_locations(node)
            if change.index is not None:
                items = getattr(change.parent, change.field)
                new = [*items[: change.index], new, *items[change.index + 1 :]]
            setattr(change.parent, change.field, new)
        try:
            yield
        finally:
            for change, old in reversed(list(zip(self.changes, before, strict=True))):
                setattr(change.parent, change.field, old)


def edits(function: ast.FunctionDef, scope: Scope, ranks: range) -> list[Edit]:
    """Those of these ranks: each by itself, and wherever the same one fits in several places."""
    found = [edit for edit in _single(function, scope) if edit.rank in ranks]
    alike = defaultdict[tuple[str, str, str], list[Edit]](list)
    for edit in found:
        alike[edit.label, type(edit.changes[0].parent).__name__, edit.changes[0].field].append(edit)
    for group in alike.values():
        if 1 < len(group) <= MAX_PLACES and not isinstance(group[0].changes[0].new, list):
            found.append(replace(group[0], rank=group[0].rank + 1, changes=tuple(e.changes[0] for e in group)))
    return found


def _single(function: ast.FunctionDef, scope: Scope) -> Iterator[Edit]:
    first_set = {node.arg: 0 for node in ast.walk(function) if isinstance(node, ast.arg)}
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            first_set[node.id] = min(node.lineno, first_set.get(node.id, node.lineno))
    waiting: list[ast.AST] = [function]
    for parent in waiting:
        for field, value in ast.iter_fields(parent):
            if field in UNRUN or isinstance(parent, ast.Raise | ast.Assert) or _is_docstring(parent):
                continue
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                for rank, label, line, body in _blocks(value, list(first_set)):
                    yield Edit(rank, label, (Change(line, parent, field, None, body),))
            for index, child in enumerate(value) if isinstance(value, list) else [(None, value)]:
                if isinstance(child, ast.AST):
                    waiting.append(child)
                if isinstance(child, ast.expr):
                    here = replace(scope, names=[name for name, line in first_set.items() if line <= child.lineno])
                    for rank, label, new in rewrites(child, parent, here):
                        yield Edit(rank, label, (Change(child.lineno, parent, field, index, new),))


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _blocks(body: list[ast.stmt], names: list[str]) -> Iterator[tuple[int, str, int, list[ast.stmt]]]:
    """The block with one statement changed, removed, moved or indented otherwise; and that statement's line."""
    for index, node in enumerate(body):
        before, after = body[:index], body[index + 1 :]
        if _is_docstring(node):
            continue
        for rank, label, new in _statements(node, names, not after):
            yield rank, label, node.lineno, [*before, new, *after]
        if after and not hasattr(node, "body"):
            yield 2, "order", node.lineno, [*before, after[0], node, *after[1:]]
        if isinstance(node, ast.For | ast.While | ast.If) and not node.orelse:
            if len(node.body) > 1:
                yield (
                    1,
                    "dedent",
                    node.body[-1].lineno,
                    [*before, _holding(node, node.body[:-1]), node.body[-1], *after],
                )
            if after:
                yield 1, "indent", after[0].lineno, [*before, _holding(node, [*node.body, after[0]]), *after[1:]]
            if len(node.body) > 1:
                yield 1, "hoist", node.body[0].lineno, [*before, node.body[0], _holding(node, node.body[1:]), *after]
            if before and not _is_docstring(before[-1]):
                yield 2, "sink", before[-1].lineno, [*before[:-1], _holding(node, [before[-1], *node.body]), *after]


def _statements(node: ast.stmt, names: list[str], is_last: bool) -> Iterator[tuple[int, str, ast.stmt]]:
    match node:
        case ast.Assign(targets=[ast.Name() | ast.Subscript() | ast.Attribute() as target], value=value):
            yield from ((1, f"{op}=", ast.AugAssign(target, op(), value)) for op in (ast.Add, ast.Sub, ast.Mult))
        case ast.AugAssign(target=target, op=op, value=value):
            yield 1, "=", ast.Assign([target], value)
            yield from ((1, f"{other}=", ast.AugAssign(target, other(), value)) for other in ARITHMETIC[:5])
            read = copy.copy(target)
            read.ctx = ast.Load()
            yield 1, "not in place", ast.Assign([target], ast.BinOp(read, op, value))
        case ast.Expr(value=value):  # A result is thrown away.
            yield from ((1, f"{name} =", ast.Assign([ast.Name(name, ast.Store())], value)) for name in names)
            if is_last:
                yield 1, "return", ast.Return(value)
                yield from ((1, f"return {name}", ast.Return(ast.Name(name, ast.Load()))) for name in names)
        case ast.Break():
            yield 1, "continue", ast.Continue()
        case ast.Continue():
            yield 1, "break", ast.Break()
    if not hasattr(node, "body"):
        yield 2, "remove", ast.Pass()


def _holding(node: ast.stmt, body: list[ast.stmt]) -> ast.stmt:
    changed = copy.copy(node)
    vars(changed)["body"] = body
    return changed
