"""Makes the syntax nodes that an edit puts in. They carry no position, and so take that of the edit."""

from __future__ import annotations

import ast
import copy
import functools
from typing import Any, TypeVar

Node = TypeVar("Node", bound=ast.AST)


def changed(node: Node, **fields: object) -> Node:
    """A shallow copy of the node, with other values in these fields."""
    result = copy.copy(node)
    vars(result).update(fields)
    return result


def variable(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def expression(text: str, **holes: ast.expr) -> ast.expr:
    """The expression `text`, with a node in the place of each name in `holes`. Raises SyntaxError."""
    return _filled(_parsed(text), holes)


def negated(test: ast.expr) -> ast.expr:
    """The test with `not` typed before it, which reaches only as far as the first `and` or `or`."""
    if isinstance(test, ast.BoolOp):
        first, *others = test.values
        is_unbracketed = isinstance(test.op, ast.Or) and isinstance(getattr(first, "op", None), ast.And)
        first = negated(first) if is_unbracketed else ast.UnaryOp(ast.Not(), first)
        return changed(test, values=[first, *others])
    return ast.UnaryOp(ast.Not(), test)


@functools.lru_cache(maxsize=512)
def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _filled(part: Any, holes: dict[str, ast.expr]) -> Any:
    if isinstance(part, ast.Name) and part.id in holes:
        return holes[part.id]
    if isinstance(part, list):
        return [_filled(item, holes) for item in part]
    if isinstance(part, ast.AST) and part._fields:
        fields = {name: _filled(value, holes) for name, value in ast.iter_fields(part)}
        return type(part)(**fields)
    return part
