"""Rewrites that put back a forgotten term, factor or step. What the answer has and never uses is the likeliest."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator

from hwkit.core.mending import tables
from hwkit.core.mending.kinds import EditKind, Rewrite
from hwkit.core.mending.nodes import expression
from hwkit.core.mending.scope import Scope

MAX_UNREAD = 3  # With more names than these, one small edit is not all that is missing.


def rewrites(node: ast.expr, parent: ast.AST, scope: Scope, is_count: bool) -> Iterator[Rewrite]:
    """The value with one more operand: a variable, an attribute, a dictionary's item or a number from the docstring."""
    if _is_only_looked_into(node, parent):
        return
    unread = [name for name in scope.unread if name in scope.names][:MAX_UNREAD]
    names = [name for name in scope.names if name not in ("self", "_")]
    numbers = [str(number) for number in scope.numbers if number not in (0, 1, 2)]
    attributes = []
    if "self" in scope.names:
        attributes = [f"self.{key}" for key in scope.keys if key.isidentifier()]

    arithmetic = _arithmetic(parent)
    is_whole = isinstance(parent, ast.stmt | ast.Lambda) or is_count
    rank = 3 if is_whole else 4
    operands = [name for name in names if name not in unread] + numbers
    likelier = [text for text in arithmetic if text in tables.LIKELIER]
    choices = [
        (2, unread, arithmetic + tables.APPLICATIONS),
        (3, operands, likelier),
        (rank, operands, [text for text in arithmetic if text not in likelier]),
        (rank + 1, attributes, [*arithmetic, "N(X)"]),
    ]
    if not _is_a_product(parent):
        choices.append((rank + 1, names, tables.AVERAGES))
        choices.append((rank + 2, names, tables.AROUND_WITH_A_SIZE))
    if not isinstance(node, ast.Name | ast.Attribute):
        choices.append((3, scope.unread_items, likelier))
        choices.append((3, scope.unread_items, [f"X + N[{name}]" for name in unread]))

    for choice_rank, others, texts in choices:
        if choice_rank > scope.last_rank:
            continue
        for operand, text in itertools.product(others, texts):
            longer = expression(text, X=node, N=expression(operand))
            label = f"{text} {operand}" if is_whole or operand in unread else ""
            yield Rewrite(EditKind.ADDITION, choice_rank, longer, label)


def _arithmetic(parent: ast.AST) -> list[str]:
    """A factor within a product, or a term within a sum, comes to the same as one around it, which is tried too."""
    if _is_a_product(parent):
        return tables.TERMS
    if isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Sub):
        return tables.FACTORS
    return tables.FACTORS + tables.TERMS


def _is_a_product(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div)


def _is_only_looked_into(node: ast.expr, parent: ast.AST) -> bool:
    """Whether only its size or a part of it is used."""
    match parent:
        case ast.Subscript(value=owner):
            return owner is node
        case ast.Attribute(attr="shape" | "size" | "ndim" | "dtype" | "T" | "append"):
            return True
        case ast.Call(func=ast.Name(id="len") | ast.Attribute(attr="zeros_like" | "ones_like")):
            return True
    return False
