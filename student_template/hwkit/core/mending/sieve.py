"""Tells, from one run of an answer, which edits are not worth a run of their own.

Those are edits of statements that the run never came to, and edits that put together values which do not fit, such
as a list and a factor. Where a sort is not known, the edit is kept.
"""

from __future__ import annotations

import ast
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from hwkit.core.mending import sorts
from hwkit.core.mending.batches import Reading
from hwkit.core.mending.edits import NEVER_RUN, Edit, Replacement, children
from hwkit.core.mending.kinds import EditKind
from hwkit.core.mending.nodes import variable
from hwkit.core.mending.sorts import INTEGER, UNKNOWN, Family, Sort

NOTED = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.Compare)
NOT_NOTED = (*NEVER_RUN, "pattern", "decorator_list")  # Fields of a node.
# Written out, so that the search is the same in every version of Python.
METHODS = {
    Family.NUMBER: {"real", "imag", "bit_length", "is_integer"},
    Family.SEQUENCE: {
        "append",
        "clear",
        "copy",
        "count",
        "extend",
        "index",
        "insert",
        "pop",
        "remove",
        "reverse",
        "sort",
    },
    Family.DICTIONARY: {"clear", "copy", "get", "items", "keys", "pop", "popitem", "setdefault", "update", "values"},
}


class _Misfit(Exception):
    """An expression would raise."""


class Sieve:
    """For some functions as they now stand. Run them with `noting` applied, and give that reading to `learn`."""

    def __init__(self, functions: dict[str, ast.FunctionDef]) -> None:
        self._functions = functions
        self._noted: list[ast.expr] = []
        self._sorts: dict[ast.AST, Sort] = {}
        self._variables: dict[str, dict[str, Sort]] = {name: {} for name in functions}
        self._unreached: set[int] = set()  # Lines.
        self._indices: set[ast.AST] = set()  # Expressions that must come to whole numbers.
        self._not_set: dict[ast.AST, set[str]] = {}  # By expression: the variables that its statement is first to set.
        self.has_right_form = False  # Whether the answer gave a result in which only the numbers are wrong.

        replacements = []
        for function in functions.values():
            for parent, field, index, node in _expressions(function):
                noted = ast.Call(variable(sorts.NOTE), [ast.Constant(len(self._noted)), node], [])
                replacements.append(Replacement(node.lineno, parent, field, index, noted))
                self._noted.append(node)
        self.noting = Edit(EditKind.ADDITION, 0, "", tuple(replacements))

    def learn(self, reading: Reading) -> None:
        found = sorts.read(reading.sorts)
        if found is None:
            return
        self._sorts = {node: found[number] for number, node in enumerate(self._noted) if number in found}
        self.has_right_form = reading.has_value and not reading.malformed
        for name, function in self._functions.items():
            self._variables[name] = self._variables_of(function)
            self._indices.update(_indices(function, self._sorts))
            self._not_set.update(_not_yet_set(function))
        self._unreached = self._unreached_lines(reading.line)

    def keeps(self, function: str, edit: Edit) -> bool:
        """Whether this edit of the function may bring that run nearer to right."""
        if not all(isinstance(place.new, ast.expr) for place in edit.replacements):
            return True
        if self._unreached.issuperset(edit.lines):
            return False
        if len(edit.replacements) > 1:  # One place may change the sorts at another.
            return True
        (place,) = edit.replacements
        not_set = self._not_set.get(place.old)
        if not_set and not_set & (_names(place.new) - _names(place.old)):
            return False
        try:
            new = self._sort(place.new, self._variables[function])
        except _Misfit:
            return False
        if isinstance(place.parent, ast.Call) and place.field == "func":
            return new.family in (Family.FUNCTION, Family.UNKNOWN)
        old = self._sorts.get(place.old, UNKNOWN)
        if place.old in self._indices and new.is_float and not old.is_float:
            return False
        if edit.kind is EditKind.NAME and self.has_right_form:
            return _are_alike(new, old)
        if edit.kind is EditKind.ADDITION and not self.has_right_form:
            is_float_array = old.is_float and bool(old.shape)
            return not (is_float_array and new == old)  # Other numbers in the same shape leave the form as it is.
        if edit.is_arithmetic:
            return self._is_a_likely_operand(place, old, new, self._variables[function])
        return True

    def _is_a_likely_operand(self, place: Replacement, old: Sort, new: Sort, variables: dict[str, Sort]) -> bool:
        """A lost term is of the kind of what it is added to. Only within a formula can a lost factor bring an axis."""
        is_term = isinstance(place.new.op, ast.Add | ast.Sub)
        has_other_shape = None not in (old.shape, new.shape) and old.shape != new.shape
        if has_other_shape and (is_term or not isinstance(place.parent, ast.BinOp)):
            return False
        operand = self._sort(place.new.right, variables)
        if is_term and isinstance(place.new.right, ast.Name) and old.is_numeric and operand.is_numeric:
            return operand.is_float == old.is_float
        return True

    def _variables_of(self, function: ast.FunctionDef) -> dict[str, Sort]:
        """The sort of each name that was read. One that is set twice may have had another shape unseen."""
        variables: dict[str, Sort] = {}
        times_set = _times_set(function)
        for node in ast.walk(function):
            if isinstance(node, ast.Name) and node in self._sorts:
                sort = self._sorts[node]
                variables[node.id] = sort.shared_with(variables.get(node.id, sort))
        for name, sort in variables.items():
            if times_set[name] > 1 and sort.family is Family.ARRAY:
                variables[name] = replace(sort, shape=None)
        return variables

    def _unreached_lines(self, raising_line: int) -> set[int]:
        noted = set(self._noted)
        unreached = set[int]()
        for function in self._functions.values():
            for statement in ast.walk(function):
                if not isinstance(statement, ast.Assign | ast.AugAssign | ast.Return | ast.Expr):
                    continue
                parts = noted.intersection(ast.walk(statement))
                lines = {part.lineno for part in parts} | {statement.lineno}
                if parts and parts.isdisjoint(self._sorts) and raising_line not in lines:
                    unreached |= lines
        return unreached - {node.lineno for node in self._noted if node in self._sorts}

    def _sort(self, node: ast.expr, variables: dict[str, Sort]) -> Sort:
        """The sort of an expression that an edit has made. Raises _Misfit."""
        if node in self._sorts:
            return self._sorts[node]
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                return variables.get(name, UNKNOWN)
            case ast.Constant(value=value):
                return sorts.sort_of(value)
            case ast.BinOp(left=left, op=operator, right=right):
                return _of_operation(self._sort(left, variables), operator, self._sort(right, variables))
            case ast.UnaryOp(op=ast.USub() | ast.Invert(), operand=operand):
                return _of_operation(INTEGER, ast.Sub(), self._sort(operand, variables))
            case ast.Attribute(value=owner, attr=name):
                family = self._sort(owner, variables).family
                if family in METHODS and name not in METHODS[family]:
                    raise _Misfit
            case ast.Subscript(value=owner, slice=index):
                family = self._sort(owner, variables).family
                if family in (Family.NUMBER, Family.FUNCTION):
                    raise _Misfit
                if family is Family.SEQUENCE and isinstance(index, ast.Tuple):
                    raise _Misfit
            case ast.Call(func=callee, args=arguments):
                if self._sort(callee, variables).family not in (Family.FUNCTION, Family.UNKNOWN):
                    raise _Misfit
                given = [self._sort(argument, variables) for argument in arguments]
                if isinstance(callee, ast.Name) and len(given) == 1:
                    return _of_builtin(callee.id, given[0])
        return UNKNOWN


def _expressions(function: ast.FunctionDef) -> Iterator[tuple[ast.AST, str, int | None, ast.expr]]:
    """Each expression of its body whose value is worth noting, with its parent, field and index."""
    waiting: list[ast.AST] = list(function.body)
    while waiting:
        parent = waiting.pop()
        for field, value in ast.iter_fields(parent):
            if field in NOT_NOTED:
                continue
            for index, child in children(value):
                waiting.append(child)
                is_read = isinstance(getattr(child, "ctx", ast.Load()), ast.Load)
                is_method = field == "func" and isinstance(child, ast.Attribute)
                if isinstance(child, NOTED) and is_read and not is_method:
                    yield parent, field, index, child


def _indices(function: ast.FunctionDef, found: dict[ast.AST, Sort]) -> Iterator[ast.AST]:
    """The indices of arrays and lists and the arguments of `range`, with the terms and factors that they consist of."""
    waiting: list[ast.AST] = []
    for node in ast.walk(function):
        match node:
            case ast.Subscript() if found.get(node.value, UNKNOWN).family in (Family.ARRAY, Family.SEQUENCE):
                waiting.append(node.slice)
            case ast.Call(func=ast.Name(id="range")):
                waiting += node.args
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(node, ast.Tuple | ast.Slice | ast.BinOp | ast.UnaryOp):
            waiting += ast.iter_child_nodes(node)


def _not_yet_set(function: ast.FunctionDef) -> Iterator[tuple[ast.AST, set[str]]]:
    """Each part of an assignment's value, with the variables that are set there and nowhere else."""
    times_set = _times_set(function)
    for statement in ast.walk(function):
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            names = {name for name in _names(statement.targets[0]) if times_set[name] == 1}
            parts = list(ast.walk(statement.value))
            if not any(isinstance(part, ast.Lambda) for part in parts):  # That would run later.
                yield from ((part, names) for part in parts)


def _times_set(function: ast.FunctionDef) -> Counter[str]:
    times = Counter[str]()
    for node in ast.walk(function):
        if isinstance(node, ast.arg):
            times[node.arg] += 1
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            times[node.id] += 1
    return times


def _names(expression: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}


def _of_operation(left: Sort, operator: ast.operator, right: Sort) -> Sort:
    families = {left.family, right.family}
    if Family.FUNCTION in families or (Family.DICTIONARY in families and not isinstance(operator, ast.BitOr)):
        raise _Misfit
    if families == {Family.SEQUENCE} and not isinstance(operator, ast.Add):
        raise _Misfit
    if families == {Family.SEQUENCE, Family.NUMBER} and not isinstance(operator, ast.Mult):
        raise _Misfit
    if isinstance(operator, ast.MatMult):
        return _of_product(left.shape, right.shape)
    if not (left.is_numeric and right.is_numeric):
        return UNKNOWN
    family = Family.ARRAY if Family.ARRAY in families else Family.NUMBER
    is_float = left.is_float or right.is_float or isinstance(operator, ast.Div)
    if left.shape is None or right.shape is None:
        return Sort(family, None, is_float)
    shape = []
    for one, other in itertools.zip_longest(reversed(left.shape), reversed(right.shape), fillvalue=1):
        if one != other and 1 not in (one, other):
            raise _Misfit
        shape.append(other if one == 1 else one)
    return Sort(family, tuple(reversed(shape)), is_float)


def _of_product(left: tuple[int, ...] | None, right: tuple[int, ...] | None) -> Sort:
    if left == () or right == ():
        raise _Misfit
    if left and right and left[-1] != right[-2:][0]:
        raise _Misfit
    return UNKNOWN


def _of_builtin(name: str, argument: Sort) -> Sort:
    is_collection = argument.family in (Family.SEQUENCE, Family.DICTIONARY)
    has_several = argument.shape is not None and math.prod(argument.shape) != 1
    if name in ("int", "float", "range") and (is_collection or has_several):
        raise _Misfit
    if name in ("len", "sorted", "reversed", "list", "tuple", "enumerate") and argument.shape == ():
        raise _Misfit
    return INTEGER if name in ("int", "len") else UNKNOWN


def _are_alike(one: Sort, other: Sort) -> bool:
    """Whether one could have been written for the other, in an answer whose result has the right form."""
    if Family.UNKNOWN in (one.family, other.family):
        return True
    if not (one.is_numeric and other.is_numeric):
        return one.family is other.family
    if one.shape is None or other.shape is None:
        return True
    return bool(one.shape) == bool(other.shape)
