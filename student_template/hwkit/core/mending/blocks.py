"""What a block of statements may have been meant to be."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from hwkit.core.mending import tables
from hwkit.core.mending.kinds import LAST_RANK, EditKind, Rewrite
from hwkit.core.mending.nodes import changed, expression, negated, variable


def rewrites(block: list[ast.stmt], parent: ast.AST, names: list[str]) -> Iterator[tuple[int, Rewrite]]:
    """The block with one statement changed, removed, moved or indented otherwise, each with that statement's line."""
    for index, node in enumerate(block):
        if is_docstring(node):
            continue
        before = block[:index]
        after = block[index + 1 :]
        is_elif = _is_elif(node, parent)
        for rewrite in _statement(node, names, is_last=not after, is_elif=is_elif):
            edited = [*before, rewrite.new, *after]
            yield node.lineno, rewrite._replace(new=edited)
        if after and not _is_compound(node):
            following, *rest = after
            edited = [*before, following, node, *rest]
            yield node.lineno, Rewrite(EditKind.ORDER, 2, edited)
        if isinstance(node, ast.For | ast.While | ast.If) and not node.orelse:
            yield from _indentations(before, node, after)
        if isinstance(node, ast.For | ast.While):
            for rewrite in _forgotten(node, names):
                yield node.body[-1].lineno, rewrite._replace(new=[*before, rewrite.new, *after])


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_print(node: ast.AST) -> bool:
    match node:
        case ast.Expr(value=ast.Call(func=ast.Name(id="print"))):
            return True
    return False


def _forgotten(loop: ast.For | ast.While, names: list[str]) -> Iterator[Rewrite]:
    """The loop with one more statement at its end, which carries a value on to the next round."""
    set_inside = []
    for node in ast.walk(loop):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id not in set_inside:
            set_inside.append(node.id)
    for name in names:
        if name in set_inside:
            continue
        target = ast.Name(name, ast.Store())
        endings: list[ast.stmt] = [ast.Assign([target], variable(other)) for other in set_inside]
        endings += [ast.Expr(expression(f"{name}.append({other})")) for other in set_inside]
        if isinstance(loop, ast.While):
            endings.insert(0, ast.AugAssign(target, ast.Add(), ast.Constant(1)))
        for ending in endings:
            yield Rewrite(EditKind.STATEMENT, 3, changed(loop, body=[*loop.body, ending]))


def _indentations(
    before: list[ast.stmt], node: ast.For | ast.While | ast.If, after: list[ast.stmt]
) -> Iterator[tuple[int, Rewrite]]:
    """One statement leaves the body of `node`, or joins it, at either end."""
    if len(node.body) > 1:
        *kept, last = node.body
        shorter = changed(node, body=kept)
        yield _moved(last, rank=1, block=[*before, shorter, last, *after])
    if after:
        following, *rest = after
        longer = changed(node, body=[*node.body, following])
        yield _moved(following, rank=1, block=[*before, longer, *rest])
    if len(node.body) > 1:
        first, *kept = node.body
        shorter = changed(node, body=kept)
        yield _moved(first, rank=1, block=[*before, first, shorter, *after])
    if before and not is_docstring(before[-1]):
        *rest, preceding = before
        longer = changed(node, body=[preceding, *node.body])
        yield _moved(preceding, rank=2, block=[*rest, longer, *after])


def _moved(statement: ast.stmt, rank: int, block: list[ast.stmt]) -> tuple[int, Rewrite]:
    return statement.lineno, Rewrite(EditKind.INDENTATION, rank, block)


def _statement(node: ast.stmt, names: list[str], is_last: bool, is_elif: bool) -> Iterator[Rewrite]:
    match node:
        case ast.Assign(targets=[ast.Name() | ast.Subscript() | ast.Attribute() as target]):
            yield from _assignment(node, target, names)
        case ast.Return(value=ast.expr() as value):
            for name in names:
                for text in ("X, N", "N, X"):
                    longer = expression(text, X=value, N=variable(name))
                    yield Rewrite(EditKind.STATEMENT, 3, changed(node, value=longer))
        case ast.AugAssign():
            yield from _update(node)
        case ast.Expr():
            yield from _unused_result(node.value, names, is_last)
        case ast.Break():
            yield Rewrite(EditKind.LOST_BREAK, 1, ast.Continue())
        case ast.Continue():
            yield Rewrite(EditKind.STATEMENT, 1, ast.Break())
        case ast.If() | ast.While() | ast.Assert() if not is_elif:
            opposite = changed(node, test=negated(node.test))
            yield Rewrite(EditKind.NEGATED_TEST, LAST_RANK, opposite)
        case ast.For():
            over_nothing = changed(node, iter=expression("[]"))
            yield Rewrite(EditKind.LOST_LOOP, LAST_RANK, over_nothing)
    if not _is_compound(node):
        yield Rewrite(EditKind.REMOVAL, 2, ast.Pass())


def _assignment(
    node: ast.Assign, target: ast.Name | ast.Subscript | ast.Attribute, names: list[str]
) -> Iterator[Rewrite]:
    value = node.value
    for operator in (ast.Add, ast.Sub, ast.Mult):
        update = ast.AugAssign(target, operator(), value)
        yield Rewrite(EditKind.OPERATOR, 1, update)
    if isinstance(value, ast.BinOp) and ast.unparse(value.left) == ast.unparse(target):
        in_place = ast.AugAssign(target, value.op, value.right)
        yield Rewrite(EditKind.STATEMENT, 1, in_place)
    if isinstance(target, ast.Name) and "self" in names:
        attribute = ast.Attribute(variable("self"), target.id, ast.Store())
        yield Rewrite(EditKind.STATEMENT, 2, changed(node, targets=[target, attribute]))


def _update(node: ast.AugAssign) -> Iterator[Rewrite]:
    operator = type(node.op)
    overwriting = ast.Assign([node.target], node.value)
    yield Rewrite(EditKind.LOST_UPDATE, 1, overwriting)
    for other in tables.UPDATES:
        if other is not operator:
            is_other_sign = {operator, other} == {ast.Add, ast.Sub}
            kind = EditKind.MISTYPED_OPERATOR if is_other_sign else EditKind.OPERATOR
            yield Rewrite(kind, 1, changed(node, op=other()))
    old_value = changed(node.target, ctx=ast.Load())
    new_value = ast.BinOp(old_value, node.op, node.value)
    not_in_place = ast.Assign([node.target], new_value)
    yield Rewrite(EditKind.STATEMENT, 1, not_in_place)


def _unused_result(value: ast.expr, names: list[str], is_last: bool) -> Iterator[Rewrite]:
    for name in names:
        target = ast.Name(name, ast.Store())
        yield Rewrite(EditKind.STATEMENT, 1, ast.Assign([target], value))
    match value:
        case ast.Compare(left=ast.Name() | ast.Subscript() | ast.Attribute() as left, ops=[ast.Eq()]):
            yield Rewrite(EditKind.STATEMENT, 1, ast.Assign([changed(left, ctx=ast.Store())], value.comparators[0]))
        case ast.Call(func=ast.Name(id="print"), args=[printed]) if is_last:
            yield Rewrite(EditKind.STATEMENT, 1, ast.Return(printed))
    if is_last:
        yield Rewrite(EditKind.STATEMENT, 1, ast.Return(value))
        for name in names:
            yield Rewrite(EditKind.STATEMENT, 1, ast.Return(variable(name)))


def _is_compound(node: ast.stmt) -> bool:
    return hasattr(node, "body")


def _is_elif(node: ast.stmt, parent: ast.AST) -> bool:
    return isinstance(node, ast.If) and isinstance(parent, ast.If) and parent.orelse == [node]
