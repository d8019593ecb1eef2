"""Rewrites of operators: another one in its place, other brackets, or an operand moved or dropped."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator
from contextlib import suppress

from hwkit.core.mending import tables
from hwkit.core.mending.kinds import LAST_RANK, EditKind, Rewrite
from hwkit.core.mending.nodes import changed, expression

Operation = ast.BinOp | ast.BoolOp | ast.Compare | ast.UnaryOp


def rewrites(node: Operation, parent: ast.AST) -> Iterator[Rewrite]:
    match node:
        case ast.BinOp():
            yield from _arithmetic(node)
            yield from _brackets(node)
        case ast.Compare(ops=[operator]):
            yield from _comparisons(node, type(operator))
        case ast.BoolOp():
            other = ast.Or() if isinstance(node.op, ast.And) else ast.And()
            yield Rewrite(EditKind.OPERATOR, 1, changed(node, op=other), "and or")
            for value in node.values:
                yield Rewrite(EditKind.REMOVAL, 2, value, "one test")
        case ast.UnaryOp():
            kind = EditKind.REMOVAL if isinstance(node.op, ast.UAdd) else EditKind.LOST_SIGN
            yield Rewrite(kind, 1, node.operand, "no sign")
    if not isinstance(parent, Operation):
        with suppress(SyntaxError, ValueError):  # Not every tree can be written out and read again.
            yield from _mistyped(node)


def _arithmetic(node: ast.BinOp) -> Iterator[Rewrite]:
    operator = type(node.op)
    family = tables.BITWISE if operator in tables.BITWISE else tables.ARITHMETIC
    for other in family:
        if other is not operator:
            yield Rewrite(EditKind.OPERATOR, 1, changed(node, op=other()), f"{operator} {other}")
    order_matters = operator in (ast.MatMult, ast.Sub, ast.Div)
    kind = EditKind.SWAPPED_OPERANDS if order_matters else EditKind.ORDER
    swapped = changed(node, left=node.right, right=node.left)
    yield Rewrite(kind, 1, swapped, "operands")
    yield Rewrite(EditKind.REMOVAL, 1, node.left, "left")
    yield Rewrite(EditKind.REMOVAL, 1, node.right, "right")


def _brackets(node: ast.BinOp) -> Iterator[Rewrite]:
    """Brackets were forgotten, or misplaced."""
    left = node.left
    right = node.right
    if isinstance(left, ast.BinOp):
        inner = ast.BinOp(left.right, node.op, right)
        outer = ast.BinOp(left.left, left.op, inner)
        yield Rewrite(EditKind.BRACKETS, 1, outer, "bracket right")
        for tighter in tables.TIGHTER.get(type(node.op), ()):  # `a * b * 2` for `a * b ** 2`
            retyped = ast.BinOp(left.left, left.op, ast.BinOp(left.right, tighter(), right))
            yield Rewrite(EditKind.OPERATOR, 1, retyped, f"tighter {tighter}")
    if isinstance(right, ast.BinOp):
        inner = ast.BinOp(left, node.op, right.left)
        outer = ast.BinOp(inner, right.op, right.right)
        yield Rewrite(EditKind.BRACKETS, 1, outer, "bracket left")
    if isinstance(left, ast.Call) and left.args:
        inner = changed(node, left=left.args[0])
        call = changed(left, args=[inner, *left.args[1:]])
        yield Rewrite(EditKind.BRACKETS, 2, call, "inside")
    if isinstance(node.op, ast.BitXor):  # It binds less tightly than the ** that was meant.
        with suppress(SyntaxError, ValueError):
            text = ast.unparse(node).replace("^", "**")
            yield Rewrite(EditKind.OPERATOR, 1, expression(text), "power")


def _comparisons(node: ast.Compare, operator: type[ast.cmpop]) -> Iterator[Rewrite]:
    for family in tables.COMPARISONS:
        if operator not in family:
            continue
        for other in family:
            if other is not operator:
                yield Rewrite(EditKind.OPERATOR, 1, changed(node, ops=[other()]), f"{operator} {other}")


def _mistyped(formula: Operation) -> Iterator[Rewrite]:
    """A whole formula with one symbol typed for another.

    This works on the text, because the new symbol may bind differently: `a - b * c` becomes `a - b + c`.
    """
    text = ast.unparse(formula).encode()  # Columns count bytes.
    for start, end in _gaps(ast.parse(text, mode="eval").body):
        before = text[:start].decode()
        gap = text[start:end].decode()
        after = text[end:].decode()
        symbol = gap.strip(" ()")
        for other in tables.MISTYPED.get(symbol, []):
            retyped = before + gap.replace(symbol, other) + after
            yield Rewrite(EditKind.MISTYPED_OPERATOR, LAST_RANK, expression(retyped))


def _gaps(node: ast.AST) -> Iterator[tuple[int, int]]:
    """The columns between each two neighbouring operands of a formula."""
    if not isinstance(node, Operation):
        return
    operands = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    for left, right in itertools.pairwise(operands):
        yield left.end_col_offset or 0, right.col_offset
    for operand in operands:
        yield from _gaps(operand)
