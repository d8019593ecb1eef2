"""What one expression may have been meant to be."""

from __future__ import annotations

import ast
import difflib
import functools
import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

from hwkit.core.mending import forgotten, forms, operators, tables
from hwkit.core.mending.kinds import LAST_RANK, EditKind, Rewrite
from hwkit.core.mending.nodes import changed, expression, negated, variable
from hwkit.core.mending.scope import Scope

MAX_ITEMS = 6  # Of a tuple or a list whose items are swapped and dropped.
MAX_ARGUMENTS = 8  # Of a call in which any two are swapped.
MAX_KEY_LENGTH = 40  # A longer string is a message, not a key.
EINSUM = re.compile(r"[a-zA-Z,. ]+->[a-zA-Z. ]*")


def rewrites(node: ast.expr, parent: ast.AST, scope: Scope) -> Iterator[Rewrite]:
    """Changes to the expression itself, and then things that may be missing around it."""
    match node:
        case ast.BinOp() | ast.BoolOp() | ast.Compare() | ast.UnaryOp():
            yield from operators.rewrites(node, parent)
        case ast.IfExp():
            swapped = changed(node, body=node.orelse, orelse=node.body)
            yield Rewrite(EditKind.ORDER, 1, swapped, "branches")
            opposite = changed(node, test=negated(node.test))
            yield Rewrite(EditKind.NEGATED_TEST, LAST_RANK, opposite)
        case ast.Constant():
            yield from _constant(node.value, parent, scope)
        case ast.Name():
            yield from _name(node, parent, scope)
        case ast.Attribute():
            yield from _attribute(node, parent, scope)
        case ast.Call():
            yield from _swapped_arguments(node)
            yield from _less_in_a_call(node)
            yield from _more_in_a_call(node, scope)
        case ast.Subscript():
            yield from _subscript(node)
        case ast.Slice():
            yield from _slice(node)
        case ast.Tuple() | ast.List() if len(node.elts) <= MAX_ITEMS:
            yield from _items(node)
    yield from forms.rewrites(node, parent, scope)
    if _is_computed_value(node, parent, scope):
        yield from _instead(node, scope)
        yield from _around(node, parent, scope)
        if not _is_test(node, parent):
            yield from forgotten.rewrites(node, parent, scope, is_count=_is_count(parent))


def _constant(value: Any, parent: ast.AST, scope: Scope) -> Iterator[Rewrite]:
    for kind, rank, other in _other_constants(value, scope):
        yield Rewrite(kind, rank, ast.Constant(other), f"{value!r} {other!r}")
    if isinstance(value, int | float) and not isinstance(parent, ast.JoinedStr):
        for stated in scope.numbers:
            if stated not in (value, 0, 1, 2):
                yield Rewrite(EditKind.CONSTANT, 2, ast.Constant(stated), f"{value!r} {stated!r}")
        for name in scope.names:
            yield Rewrite(EditKind.NAME, 3, variable(name), f"{value!r} {name}")


def _other_constants(value: Any, scope: Scope) -> Iterator[tuple[EditKind, int, Any]]:
    if isinstance(value, bool):
        yield EditKind.FLIPPED_FLAG, 1, not value
    elif isinstance(value, int):
        neighbours = [value + 1, value - 1]
        for whole in dict.fromkeys([*neighbours, -value, 0, 1, -1, 2, -2]):
            if whole != value:
                kind = EditKind.OFF_BY_ONE if whole in neighbours else EditKind.CONSTANT
                yield kind, 1, whole
        yield EditKind.CONSTANT, 2, -math.inf
    elif isinstance(value, float):
        for number in (-value, 2 * value, value / 2, 0.0, 1.0, -math.inf):
            if number != value:
                yield EditKind.CONSTANT, 1, number
    elif isinstance(value, str) and len(value) < MAX_KEY_LENGTH:
        for key in scope.keys:
            if key != value:
                yield EditKind.CONSTANT, _rank_by_spelling(value, key), key
        if EINSUM.fullmatch(value):
            for text in _swapped_letters(value):
                yield EditKind.ORDER, 2, text
    if isinstance(value, float | complex):
        yield EditKind.OFF_BY_ONE, LAST_RANK, value + 1
        yield EditKind.OFF_BY_ONE, LAST_RANK, value - 1


def _swapped_letters(subscripts: str) -> Iterator[str]:
    """An einsum's subscripts, with two letters of one operand swapped."""
    for i, j in itertools.combinations(range(len(subscripts)), 2):
        if subscripts[i : j + 1].isalpha():
            yield "".join(_swapped(list(subscripts), i, j))


def _name(node: ast.Name, parent: ast.AST, scope: Scope) -> Iterator[Rewrite]:
    name = node.id
    is_callee = _is_callee(node, parent)
    opposite = tables.OPPOSITES[name] if name in tables.BUILTINS_WITH_OPPOSITES else None
    if is_callee:
        for other in _relatives(name):
            kind = EditKind.OPPOSITE_FUNCTION if other == opposite else EditKind.NAME
            yield Rewrite(kind, 1, changed(node, id=other), f"{name} {other}")
    elif opposite and _is_read(node):
        yield Rewrite(EditKind.OPPOSITE_FUNCTION, LAST_RANK, changed(node, id=opposite))

    if name in scope.modules and name not in scope.names:
        others = sorted(scope.modules)
    elif is_callee:
        others = [*scope.functions, *scope.names]
    else:
        others = scope.names
    for other in others:
        if other == name:
            continue
        rank = _rank_by_spelling(name, other)
        if isinstance(node.ctx, ast.Store):
            rank += 2
        yield Rewrite(EditKind.NAME, rank, changed(node, id=other), f"{name} {other}")


def _attribute(node: ast.Attribute, parent: ast.AST, scope: Scope) -> Iterator[Rewrite]:
    name = node.attr
    opposite = tables.OPPOSITES.get(name)
    for other in _relatives(name):
        kind = EditKind.OPPOSITE_FUNCTION if other == opposite else EditKind.NAME
        yield Rewrite(kind, 1, changed(node, attr=other), f"{name} {other}")
    if opposite and opposite not in _relatives(name):
        yield Rewrite(EditKind.OPPOSITE_FUNCTION, LAST_RANK, changed(node, attr=opposite))

    if name.removesuffix("_") in tables.IN_PLACE:
        twin = name.removesuffix("_") if name.endswith("_") else f"{name}_"
        yield Rewrite(EditKind.NAME, 1, changed(node, attr=twin), "in place")
    if not _is_read(node):
        for other in difflib.get_close_matches(name, [*scope.keys, *tables.SET_ATTRIBUTES]):
            if other != name:
                yield Rewrite(EditKind.NAME, 1, changed(node, attr=other), f"{name} {other}")

    owner = node.value.id if isinstance(node.value, ast.Name) else ""
    if owner == "self":
        for key in scope.keys:
            if key.isidentifier() and key != name:
                yield Rewrite(EditKind.NAME, 2, changed(node, attr=key), f"{name} {key}")
    if owner in scope.modules and _is_callee(node, parent):  # A library's function, where an argument was meant.
        for other in scope.names:
            yield Rewrite(EditKind.NAME, 2, variable(other), f"{name} {other}")
    elif _is_read(node):
        kind = EditKind.LOST_STEP if name in tables.LOST_ATTRIBUTES else EditKind.REMOVAL
        yield Rewrite(kind, 1, node.value, f"no {name}")


def _swapped_arguments(call: ast.Call) -> Iterator[Rewrite]:
    name = _function_name(call)
    count = len(call.args)
    is_unswapped = name in tables.UNSWAPPED or (name in tables.UNSWAPPED_IF_TWO and count == 2)
    for i, j in itertools.combinations(range(count), 2):
        is_a_slip = j == i + 1 and not is_unswapped
        if count > MAX_ARGUMENTS and not is_a_slip:
            continue
        kind = EditKind.SWAPPED_ARGUMENTS if is_a_slip else EditKind.ORDER
        rank = 1 if count <= MAX_ARGUMENTS else LAST_RANK
        swapped = changed(call, args=_swapped(call.args, i, j))
        yield Rewrite(kind, rank, swapped, f"{name} swap {i} {j}")


def _less_in_a_call(call: ast.Call) -> Iterator[Rewrite]:
    """The call without one of its arguments, without its function, or around less than it was."""
    name = _function_name(call)
    args = call.args
    for index in range(len(args)):
        shorter = changed(call, args=_without(args, index))
        yield Rewrite(EditKind.ARGUMENT, 2, shorter, f"{name} without {index}")
    for index, keyword in enumerate(call.keywords):
        kind = EditKind.LOST_KEYWORD if keyword.arg in tables.LOST_KEYWORDS else EditKind.ARGUMENT
        shorter = changed(call, keywords=_without(call.keywords, index))
        yield Rewrite(kind, 1, shorter, f"without {keyword.arg}")

    is_lost_function = name in tables.LOST_FUNCTIONS and len(args) == 1
    is_lost_method = name in tables.LOST_METHODS and not is_lost_function
    if args:
        kind = EditKind.LOST_STEP if is_lost_function else EditKind.REMOVAL
        yield Rewrite(kind, 1, args[0], f"no {name}")
    if isinstance(call.func, ast.Attribute):
        kind = EditKind.LOST_STEP if is_lost_method else EditKind.REMOVAL
        yield Rewrite(kind, 1, call.func.value, f"no {name}")
    if args and isinstance(args[0], ast.BinOp):
        shorter = changed(call, args=[args[0].left, *args[1:]])
        outside = changed(args[0], left=shorter)
        yield Rewrite(EditKind.BRACKETS, 2, outside, "outside")


def _more_in_a_call(call: ast.Call, scope: Scope) -> Iterator[Rewrite]:
    """An argument was left out, or landed in the wrong place."""
    name = _function_name(call)
    args = call.args
    for text in _missing_keywords(name):
        key, _, value = text.partition("=")
        longer = _with_keyword(call, key, expression(value))
        yield Rewrite(EditKind.ARGUMENT, 1, longer, text)
    parameters = scope.functions.get(name, [])
    for key in parameters[len(args) :]:
        for other in scope.names:
            rank = 1 if other == key else 2
            longer = _with_keyword(call, key, variable(other))
            yield Rewrite(EditKind.ARGUMENT, rank, longer, f"{key}={other}")
        if args:
            shorter = changed(call, args=args[:-1])
            by_keyword = _with_keyword(shorter, key, args[-1])
            yield Rewrite(EditKind.ARGUMENT, 1, by_keyword, f"as {key}")
    if name in tables.OF_ONE_ARGUMENT or (parameters and len(args) >= len(parameters)):
        return
    for other in scope.names:
        longer = changed(call, args=[*args, variable(other)])
        yield Rewrite(EditKind.ARGUMENT, 3, longer, f"{name} and {other}")
    for axis in (-1, 0, 1):
        longer = changed(call, args=[*args, ast.Constant(axis)])
        yield Rewrite(EditKind.ARGUMENT, 2, longer, f"{name} and {axis}")


def _subscript(node: ast.Subscript) -> Iterator[Rewrite]:
    index = node.slice
    if _is_read(node):
        yield Rewrite(EditKind.REMOVAL, 2, node.value, "no index")
    if not isinstance(index, ast.Slice | ast.Tuple):
        up_to = changed(node, slice=ast.Slice(upper=index))
        yield Rewrite(EditKind.INDEX, 1, up_to, "up to")
    items = index.elts if isinstance(index, ast.Tuple) else [index]
    shifted = ast.Tuple([ast.Slice(), *items], ast.Load())
    yield Rewrite(EditKind.INDEX, 2, changed(node, slice=shifted), "next axis")


def _slice(node: ast.Slice) -> Iterator[Rewrite]:
    other_end = changed(node, lower=node.upper, upper=node.lower)
    yield Rewrite(EditKind.INDEX, 1, other_end, "other end")
    for text in ("X[:-1]", "X[1:]"):
        shifted = expression(text)
        assert isinstance(shifted, ast.Subscript)
        yield Rewrite(EditKind.INDEX, 2, shifted.slice, text)
    for end in ("lower", "upper"):
        if getattr(node, end):
            unbounded = changed(node, **{end: None})
            yield Rewrite(EditKind.LOST_BOUND, 2, unbounded, f"{end} None")
            continue
        for bound in (1, -1):
            bounded = changed(node, **{end: ast.Constant(bound)})
            yield Rewrite(EditKind.INDEX, 2, bounded, f"{end} {bound}")
    if node.step:
        yield Rewrite(EditKind.LOST_BOUND, LAST_RANK, changed(node, step=None))


def _items(node: ast.Tuple | ast.List) -> Iterator[Rewrite]:
    indices = range(len(node.elts))
    for i, j in itertools.combinations(indices, 2):
        swapped = changed(node, elts=_swapped(node.elts, i, j))
        yield Rewrite(EditKind.ORDER, 1, swapped, f"swap {i} {j}")
    for index in indices:
        shorter = changed(node, elts=_without(node.elts, index))
        yield Rewrite(EditKind.REMOVAL, 2, shorter, f"no {index}")


def _instead(node: ast.expr, scope: Scope) -> Iterator[Rewrite]:
    """A variable was meant where something else stands, or an attribute where a variable does."""
    if isinstance(node, ast.Name):
        if "self" in scope.names and node.id != "self":
            for key in filter(str.isidentifier, scope.keys):
                rank = 1 if key == node.id else 4
                yield Rewrite(EditKind.NAME, rank, expression(f"self.{key}"), f"{node.id} self.{key}")
        return
    rank = 2 if isinstance(node, ast.Attribute) else 3
    for name in scope.names:
        yield Rewrite(EditKind.NAME, rank, variable(name))


def _around(node: ast.expr, parent: ast.AST, scope: Scope) -> Iterator[Rewrite]:
    """Something is missing around a value. That is likelier around the whole value of a statement than inside it."""
    if _is_test(node, parent):
        for text in tables.AROUND_A_TEST:
            yield Rewrite(EditKind.ADDITION, 1, expression(text, X=node), text)
        return
    is_whole = isinstance(parent, ast.stmt | ast.Lambda)
    is_count = _is_count(parent)
    if not is_whole and scope.last_rank < 3 and not is_count:
        return

    rank = 2 if is_whole or is_count else 3
    for text in tables.AROUND_A_COUNT:
        yield Rewrite(EditKind.ADDITION, rank, expression(text, X=node), text)

    rank = 2 if is_whole else 4
    in_framework = tables.AROUND_IN_TORCH if scope.framework == "torch" else tables.AROUND_IN_NUMPY
    for text in tables.SCALINGS:
        yield Rewrite(EditKind.ADDITION, min(rank, 3), expression(text, X=node), text)
    for text in tables.AROUND_AN_ARRAY + in_framework:
        yield Rewrite(EditKind.ADDITION, rank, expression(text, X=node), text)

    for word, text in tables.STEPS_IN[scope.framework].items():
        step_rank = rank if word in scope.mentioned else rank + 1
        if not isinstance(node, ast.Name):
            step_rank -= 1
        yield Rewrite(EditKind.ADDITION, step_rank, expression(text, X=node), text)
    for function, parameters in scope.functions.items():
        if len(parameters) == 1:
            yield Rewrite(EditKind.ADDITION, rank, ast.Call(variable(function), [node], []), function)


def _is_computed_value(node: ast.expr, parent: ast.AST, scope: Scope) -> bool:
    """Whether it could be a number or an array that the code works out, as a function or a module could not."""
    if not _is_read(node) or _is_callee(node, parent):
        return False
    if isinstance(node, ast.Name):
        return node.id not in scope.modules
    return isinstance(node, ast.BinOp | ast.Call | ast.Subscript | ast.Attribute | ast.Compare)


def _is_read(node: ast.expr) -> bool:
    return not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)


def _is_callee(node: ast.expr, parent: ast.AST) -> bool:
    return isinstance(parent, ast.Call) and parent.func is node


def _is_test(node: ast.expr, parent: ast.AST) -> bool:
    if isinstance(parent, ast.If | ast.IfExp | ast.While):
        return parent.test is node
    return isinstance(parent, ast.BoolOp)


def _is_count(parent: ast.AST) -> bool:
    return isinstance(parent, ast.Slice | ast.Compare) or _is_range(parent)


def _is_range(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "range"


def _function_name(call: ast.Call) -> str:
    match call.func:
        case ast.Attribute(attr=name) | ast.Name(id=name):
            return name
    return ""


@functools.cache
def _rank_by_spelling(written: str, other: str) -> int:
    """A name that looks like the written one is the likelier."""
    are_letters = len(written) == len(other) == 1
    if are_letters or difflib.SequenceMatcher(None, written, other).ratio() >= 0.5:
        return 1
    return 2


@functools.cache
def _relatives(name: str) -> list[str]:
    found: list[str] = []
    for family in tables.FAMILIES:
        if name in family:
            found += [other for other in family if other != name and other not in found]
    return found


def _missing_keywords(function: str) -> Iterator[str]:
    for functions, keywords in tables.MISSING_KEYWORDS:
        if function in functions:
            yield from keywords


def _with_keyword(call: ast.Call, key: str, value: ast.expr) -> ast.Call:
    return changed(call, keywords=[*call.keywords, ast.keyword(key, value)])


def _swapped(items: list[Any], i: int, j: int) -> list[Any]:
    result = list(items)
    result[i] = items[j]
    result[j] = items[i]
    return result


def _without(items: list[Any], index: int) -> list[Any]:
    return items[:index] + items[index + 1 :]
