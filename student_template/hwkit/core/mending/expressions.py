"""What one expression may have been meant to be. A lower rank is a likelier slip."""

from __future__ import annotations

import ast
import copy
import difflib
import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Rewrite = tuple[int, str, ast.expr]  # Its rank; a label that is the same for the same edit elsewhere; the result.
ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Pow, ast.MatMult, ast.Mod)
COMPARISONS = [(ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq), (ast.Is, ast.IsNot), (ast.In, ast.NotIn)]
FAMILIES = """
    sum mean max min amax|argmax argmin|maximum minimum max min|floor ceil round int|zeros ones empty|any all
    |zeros_like ones_like|view reshape permute transpose|sin cos|exp log log2 log10 sqrt abs|softmax log_softmax
    |triu tril|append extend|relu gelu tanh sigmoid|var std|cat stack|concatenate stack hstack vstack|cumsum cumprod
    |squeeze unsqueeze|repeat repeat_interleave tile expand|dot outer matmul multiply|sort argsort|values indices
    |long float bool double|keys values items|shape size|sqrt rsqrt
"""
KEYWORDS = {
    "sum mean max min amax var std norm logsumexp any all": "keepdims=True keepdim=True axis=-1 axis=0 axis=1",
    "argmax argmin cat stack concatenate cumsum sort argsort squeeze": "axis=-1 axis=0 axis=1",
    "var std": "unbiased=False ddof=1",
    "sort argsort sorted": "descending=True reverse=True stable=True",
    "triu tril": "diagonal=1 diagonal=-1",
    "gelu": "approximate='tanh'",
    "zeros ones empty full array arange tensor zeros_like": "dtype=float dtype=int dtype=bool",
}
ARRAY_WRAPS = "X.T;X[:, None];X[..., None];X[None];X[0];X[-1];X[:, -1];-X;~X;abs(X);X ** 2;X ** 0.5;1 - X;X * 2;X / 2"
NUMPY_WRAPS = (
    "X.copy();X.sum();X.mean();X.sum(axis=0);X.ravel();X[::-1];np.exp(X);np.log(X);X - X.max(-1, keepdims=True)"
)
TORCH_WRAPS = (
    "X.transpose(-2, -1);X.transpose(1, 2);X.squeeze(-1);X.unsqueeze(1);X.long();X.bool();X.double();X.item()"
    ";X.clone();X.contiguous();X.tolist();X.mean();X.sum();X.exp();X.log();X.flatten();X.flatten(0, 1)"
)


@dataclass(frozen=True)
class Scope:
    """What an expression could have used instead: local names, the file's functions and modules, and dict keys."""

    names: list[str]
    functions: dict[str, list[str]]  # With their parameters.
    modules: list[str]
    keys: list[str]
    framework: str


def rewrites(node: ast.expr, parent: ast.AST, scope: Scope) -> Iterator[Rewrite]:
    yield from _own(node, parent, scope)
    is_value = isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and not _is_callee(node, parent)
    if is_value and isinstance(node, ast.Name | ast.BinOp | ast.Call | ast.Subscript | ast.Attribute | ast.Compare):
        if not (isinstance(node, ast.Name) and node.id in scope.modules):
            yield from _wrapped(node, parent, scope)


def _own(node: ast.expr, parent: ast.AST, scope: Scope) -> Iterator[Rewrite]:
    match node:
        case ast.BinOp():
            yield from _arithmetic(node)
        case ast.Compare(ops=[op]):
            for comparison in (kind for family in COMPARISONS if type(op) in family for kind in family):
                yield 1, f"{type(op)} {comparison}", _with(node, ops=[comparison()])
        case ast.BoolOp(op=op, values=values):
            yield 1, "and or", _with(node, op=ast.Or() if isinstance(op, ast.And) else ast.And())
            yield from ((2, "one test", value) for value in values)
        case ast.UnaryOp(operand=operand):
            yield 1, "no sign", operand
        case ast.IfExp(body=body, orelse=orelse):
            yield 1, "branches", _with(node, body=orelse, orelse=body)
        case ast.Constant(value=value):
            yield from ((rank, f"{value!r} {new!r}", ast.Constant(new)) for rank, new in _constants(value, scope))
            if isinstance(value, int | float) and not isinstance(parent, ast.JoinedStr):
                yield from ((3, f"{value!r} {name}", ast.Name(name, ast.Load())) for name in scope.names)
        case ast.Name(id=name):
            for rank, other in _names(name, _is_callee(node, parent), scope):
                yield rank + 2 * isinstance(node.ctx, ast.Store), f"{name} {other}", _with(node, id=other)
        case ast.Attribute(value=value, attr=name):
            yield from ((1, f"{name} {other}", _with(node, attr=other)) for other in _relatives(name))
            if isinstance(value, ast.Name) and value.id == "self":
                yield from ((2, f"{name} {key}", _with(node, attr=key)) for key in scope.keys if key.isidentifier())
            if _is_callee(node, parent) and isinstance(value, ast.Name) and value.id in scope.modules:
                yield from ((2, f"{name} {other}", ast.Name(other, ast.Load())) for other in scope.names)
            elif isinstance(node.ctx, ast.Load):
                yield 1, f"no {name}", value
        case ast.Call():
            yield from _call(node, scope)
        case ast.Subscript(value=value, slice=index):
            if isinstance(node.ctx, ast.Load):
                yield 2, "no index", value
            if not isinstance(index, ast.Slice | ast.Tuple):
                yield 1, "up to", _with(node, slice=ast.Slice(None, index))
            items = index.elts if isinstance(index, ast.Tuple) else [index]
            yield 2, "next axis", _with(node, slice=ast.Tuple([ast.Slice(), *items], ast.Load()))
        case ast.Slice(lower=lower, upper=upper):
            yield 1, "other end", _with(node, lower=upper, upper=lower)
            for end, value in (("lower", lower), ("upper", upper)):
                for new in [None] if value else [ast.Constant(1), ast.Constant(-1)]:
                    yield 2, f"{end} {new and new.value!r}", _with(node, **{end: new})
        case ast.Tuple(elts=items) | ast.List(elts=items) if len(items) <= 6:
            yield from ((1, label, _with(node, elts=order)) for label, order in _reordered(items))
            yield from ((2, f"no {i}", _with(node, elts=items[:i] + items[i + 1 :])) for i in range(len(items)))


def _arithmetic(node: ast.BinOp) -> Iterator[Rewrite]:
    left, op, right = node.left, node.op, node.right
    for other in (ast.BitAnd, ast.BitOr) if isinstance(op, ast.BitAnd | ast.BitOr) else ARITHMETIC:
        yield 1, f"{type(op)} {other}", _with(node, op=other())
    yield 1, "operands", _with(node, left=right, right=left)
    yield 1, "left", left
    yield 1, "right", right
    if isinstance(left, ast.BinOp):  # Brackets were forgotten, or misplaced.
        yield 1, "bracket right", ast.BinOp(left.left, left.op, ast.BinOp(left.right, op, right))
    if isinstance(right, ast.BinOp):
        yield 1, "bracket left", ast.BinOp(ast.BinOp(left, op, right.left), right.op, right.right)
    if isinstance(left, ast.Call) and left.args:
        yield 2, "inside", _with(left, args=[_with(node, left=left.args[0]), *left.args[1:]])
    if isinstance(op, ast.BitXor):  # It binds less tightly than the ** that was meant.
        yield 1, "power", ast.parse(ast.unparse(node).replace("^", "**"), mode="eval").body


def _call(node: ast.Call, scope: Scope) -> Iterator[Rewrite]:
    args, keywords, name = node.args, node.keywords, getattr(node.func, "attr", getattr(node.func, "id", ""))
    yield from (
        (1, f"{name} {label}", _with(node, args=order)) for label, order in _reordered(args[:8]) if not args[8:]
    )
    for index in range(len(args)):
        yield 2, f"{name} without {index}", _with(node, args=args[:index] + args[index + 1 :])
    for keyword in keywords:
        yield 1, f"without {keyword.arg}", _with(node, keywords=[k for k in keywords if k is not keyword])
    for inner in [*args[:1], *([node.func.value] if isinstance(node.func, ast.Attribute) else [])]:
        yield 1, f"no {name}", inner
    if args and isinstance(args[0], ast.BinOp):
        yield 2, "outside", _with(args[0], left=_with(node, args=[args[0].left, *args[1:]]))
    for text in (text for names, texts in KEYWORDS.items() if name in names.split() for text in texts.split()):
        key, _, value = text.partition("=")
        yield 1, text, _with(node, keywords=[*keywords, ast.keyword(key, _template(value))])
    for key in scope.functions.get(name, [])[len(args) :]:  # An argument was left out, or landed in the wrong place.
        for other in scope.names:
            yield (
                1 if other == key else 2,
                f"{key}={other}",
                _with(node, keywords=[*keywords, ast.keyword(key, _name(other))]),
            )
        if args:
            yield 1, f"as {key}", _with(node, args=args[:-1], keywords=[*keywords, ast.keyword(key, args[-1])])
    yield from ((3, f"{name} and {other}", _with(node, args=[*args, _name(other)])) for other in scope.names)
    yield from ((2, f"{name} and {x}", _with(node, args=[*args, ast.Constant(x)])) for x in (-1, 0, 1))


def _wrapped(node: ast.expr, parent: ast.AST, scope: Scope) -> Iterator[Rewrite]:
    is_whole = isinstance(parent, ast.stmt)
    if isinstance(parent, ast.If | ast.IfExp | ast.While | ast.BoolOp) and getattr(parent, "test", node) is node:
        yield from ((1, text, _filled(text, node)) for text in ("not X", "X is not None"))
        return
    is_count = (
        isinstance(parent, ast.Slice | ast.Compare) or getattr(getattr(parent, "func", None), "id", "") == "range"
    )
    yield from ((2 if is_whole or is_count else 3, text, _filled(text, node)) for text in ("X + 1", "X - 1", "int(X)"))
    for text in f"{ARRAY_WRAPS};{TORCH_WRAPS if scope.framework == 'torch' else NUMPY_WRAPS}".split(";"):
        yield 2 if is_whole else 4, text, _filled(text, node)
    for name in scope.names:  # A factor or a term is missing.
        for text in ("X * N", "X / N", "X + N", "X - N", "X / len(N)", "X / N ** 0.5"):
            yield 3 if is_whole or is_count else 5, f"{text} {name}", _filled(text, node, name)


def _constants(value: object, scope: Scope) -> Iterator[tuple[int, Any]]:
    if isinstance(value, bool):
        yield 1, not value
    elif isinstance(value, int):
        yield from ((1, new) for new in dict.fromkeys([value + 1, value - 1, -value, 0, 1, -1, 2, -2]) if new != value)
        yield 2, float("-inf")
    elif isinstance(value, float):
        yield from ((1, new) for new in (-value, 2 * value, value / 2, 0.0, 1.0, float("-inf")) if new != value)
    elif isinstance(value, str) and len(value) < 40:
        yield from ((1 if _alike(value, key) else 2, key) for key in scope.keys if key != value)
        if re.fullmatch(r"[a-zA-Z,. ]+->[a-zA-Z. ]*", value):  # Two of einsum's letters have changed places.
            for i, j in itertools.combinations(range(len(value)), 2):
                if value[i : j + 1].isalpha():
                    yield 2, f"{value[:i]}{value[j]}{value[i + 1 : j]}{value[i]}{value[j + 1 :]}"


def _names(name: str, is_callee: bool, scope: Scope) -> Iterator[tuple[int, str]]:
    if is_callee:
        yield from ((1, other) for other in _relatives(name))
    others = scope.modules if name in scope.modules else [*scope.functions, *scope.names] if is_callee else scope.names
    yield from ((1 if _alike(name, other) else 2, other) for other in others if other != name)


@functools.cache
def _alike(first: str, second: str) -> bool:
    return len(first) == len(second) == 1 or difflib.SequenceMatcher(None, first, second).ratio() >= 0.5


@functools.cache
def _relatives(name: str) -> list[str]:
    families = [family.split() for family in FAMILIES.split("|")]
    return list(dict.fromkeys(other for family in families if name in family for other in family if other != name))


def _reordered(items: list[ast.expr]) -> Iterator[tuple[str, list[ast.expr]]]:
    for i, j in itertools.combinations(range(len(items)), 2):
        order = list(items)
        order[i], order[j] = order[j], order[i]
        yield f"swap {i} {j}", order


def _is_callee(node: ast.expr, parent: ast.AST) -> bool:
    return isinstance(parent, ast.Call) and parent.func is node


def _with(node: ast.expr, **fields: object) -> ast.expr:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


@functools.cache
def _template(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _filled(text: str, node: ast.expr, name: str = "") -> ast.expr:
    """The expression `text`, with `node` for its X and `name` for its N."""

    def fill(part: Any) -> Any:
        if isinstance(part, ast.Name) and part.id in ("X", "N"):
            return node if part.id == "X" else _name(name)
        if isinstance(part, ast.expr):
            return type(part)(**{field: fill(value) for field, value in ast.iter_fields(part)})
        return list(map(fill, part)) if isinstance(part, list) else part

    return fill(_template(text))
