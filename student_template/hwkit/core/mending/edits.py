"""The one mutator: every small edit of a definition, each with a kind and a rank.

The search for a mend tries them by rank. `verify --mutants` takes the kinds that people make.
Their order depends only on the definition and the scope, so it is the same on every machine.
"""

from __future__ import annotations

import ast
import itertools
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from hwkit.core.mending import blocks, expressions, forms
from hwkit.core.mending.kinds import HUMAN_KINDS, LAST_RANK, EditKind
from hwkit.core.mending.nodes import changed, expression
from hwkit.core.mending.scope import Scope

NEARBY_LINES = 3  # Between two assignments whose targets are exchanged.
MAX_EXCHANGED = 8  # Variables of one statement.
MAX_ITEMS = 8  # Of dictionaries, which may have been forgotten.
MAX_PLACES = 4  # For one edit that is made wherever it fits.
NEVER_RUN = ("annotation", "returns", "type_params")  # Fields of a node.


@dataclass(frozen=True)
class Replacement:
    """Puts `new` in a field of `parent`, or at `index` of that field."""

    line: int
    parent: ast.AST
    field: str
    index: int | None
    new: Any

    @property
    def old(self) -> Any:
        value = getattr(self.parent, self.field)
        return value if self.index is None else value[self.index]

    def make(self) -> None:
        nodes = [self.new]
        if isinstance(self.new, list):
            nodes = [node for node in self.new if node not in self.old]
        for node in nodes:
            if not hasattr(node, "lineno"):
                node.lineno = node.end_lineno = self.line
                node.col_offset = node.end_col_offset = 0
            ast.fix_missing_locations(node)
        value = self.new
        if self.index is not None:
            value = list(getattr(self.parent, self.field))
            value[self.index] = self.new
        setattr(self.parent, self.field, value)


@dataclass(frozen=True)
class Edit:
    """One small change, in one place or alike in several. A lower rank is likelier to mend a wrong answer."""

    kind: EditKind
    rank: int
    label: str
    replacements: tuple[Replacement, ...]

    @property
    def lines(self) -> list[int]:
        return sorted({replacement.line for replacement in self.replacements})

    @property
    def is_arithmetic(self) -> bool:
        """Whether it adds a term, a factor or a power."""
        return self.kind is EditKind.ADDITION and isinstance(self.replacements[0].new, ast.BinOp)

    @property
    def side(self) -> str:
        """If it only adds a statement, whether "before" or "after" its line. Ask while the edit is not made."""
        old = self.replacements[0].old
        new = self.replacements[0].new
        if self.kind is not EditKind.STATEMENT or not isinstance(old, list) or not isinstance(new, list):
            return ""
        if new[1:] == old:
            return "before"
        bodies = [(old, new)]
        for one, other in zip(old, new, strict=False):
            if isinstance(one, ast.For | ast.While) and isinstance(other, ast.For | ast.While):
                bodies.append((one.body, other.body))
        return "after" if any(longer[:-1] == body for body, longer in bodies) else ""

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Make the edit in the tree itself, and then undo it. To copy the tree each time would take far longer."""
        before = [(place, getattr(place.parent, place.field)) for place in self.replacements]
        for replacement in self.replacements:
            replacement.make()
        try:
            yield
        finally:
            for place, old in reversed(before):
                setattr(place.parent, place.field, old)


def edits(function: ast.FunctionDef, scope: Scope, ranks: range) -> list[Edit]:
    """The edits of these ranks in one place each, and then those that fit in several places, made in all of them."""
    scope = replace(scope, unread=_unread(function), unread_items=_unread_items(function, scope))
    singles = [*_of_the_whole(function, scope), *_single_edits(function, scope)]
    singles = [edit for edit in singles if edit.rank in ranks and not _is_in_the_head(edit, function)]
    return singles + list(_repeated(singles)) + [edit for edit in _exchanges(function) if edit.rank in ranks]


def human_edits(definition: ast.FunctionDef | ast.ClassDef) -> list[Edit]:
    """The slips that a person could make in this code, in one place each."""
    return [edit for edit in _single_edits(definition, Scope()) if edit.kind in HUMAN_KINDS]


def _is_in_the_head(edit: Edit, function: ast.FunctionDef) -> bool:
    """Whether it changes a default or a decorator. Those are handed out."""
    place = edit.replacements[0]
    return place.parent is function.args or (place.parent is function and place.field != "body")


def _of_the_whole(function: ast.FunctionDef, scope: Scope) -> Iterator[Edit]:
    """A statement is missing at the start of the function, or a `return` at its end."""
    written = [node for node in function.body if not blocks.is_docstring(node)]
    if not written:
        return
    for statement in forms.first_statements(function, scope):
        body = [statement, *function.body]
        yield Edit(EditKind.STATEMENT, 0, "", (Replacement(written[0].lineno, function, "body", None, body),))
    if isinstance(written[-1], ast.Return | ast.Raise):
        return
    first_lines = _first_lines(function)
    latest_first = sorted(first_lines, key=lambda name: -first_lines[name])
    choices = [(1, name) for name in latest_first]
    choices += [(3, ", ".join(pair)) for pair in itertools.permutations(latest_first[:5], 2)]
    last_line = max(getattr(node, "lineno", 0) for node in ast.walk(written[-1]) if isinstance(node, ast.stmt))
    for rank, text in choices:
        body = [*function.body, ast.Return(expression(text))]
        yield Edit(EditKind.STATEMENT, rank, "", (Replacement(last_line, function, "body", None, body),))


def _exchanges(function: ast.FunctionDef) -> Iterator[Edit]:
    """Two things have each other's place: two variables in one statement, or the targets of two assignments."""
    assigned = []
    for statement in ast.walk(function):
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            assigned.append(statement)
        if isinstance(statement, ast.Assign | ast.AugAssign | ast.Return | ast.Expr):
            yield from _exchanged_variables(statement, function)
    for first, second in itertools.combinations(assigned, 2):
        if abs(first.lineno - second.lineno) <= NEARBY_LINES:
            one = Replacement(first.lineno, first, "targets", None, second.targets)
            other = Replacement(second.lineno, second, "targets", None, first.targets)
            yield Edit(EditKind.ORDER, 2, "", (one, other))
    yield from _exchanged_indices(function)


def _exchanged_indices(function: ast.FunctionDef) -> Iterator[Edit]:
    """Two parts of one array or dictionary, on lines near each other, are each taken for the other."""
    parts = defaultdict[str, list[ast.Subscript]](list)
    for node in ast.walk(function):
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name):
            parts[node.value.id].append(node)
    for alike in parts.values():
        for first, second in itertools.combinations(alike[:MAX_EXCHANGED], 2):
            is_nested = second in ast.walk(first)
            if abs(first.lineno - second.lineno) <= NEARBY_LINES and not is_nested:
                one = Replacement(first.lineno, first, "slice", None, second.slice)
                other = Replacement(second.lineno, second, "slice", None, first.slice)
                yield Edit(EditKind.ORDER, 1, "", (one, other))


def _exchanged_variables(statement: ast.stmt, function: ast.FunctionDef) -> Iterator[Edit]:
    local = {*_first_lines(function)}
    places: list[Replacement] = []  # Each puts back the variable that stands there.
    for parent in ast.walk(statement):
        for field, value in ast.iter_fields(parent):
            for index, child in children(value):
                if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Load) and child.id in local:
                    places.append(Replacement(child.lineno, parent, field, index, child))
    for first, second in itertools.combinations(places[:MAX_EXCHANGED], 2):
        if first.parent is not second.parent and first.new.id != second.new.id:
            yield Edit(EditKind.ORDER, 2, "", (replace(first, new=second.new), replace(second, new=first.new)))


def _repeated(singles: list[Edit]) -> Iterator[Edit]:
    alike = defaultdict[tuple[str, type, str], list[Edit]](list)
    for edit in singles:
        if edit.label and edit.rank < LAST_RANK:
            place = edit.replacements[0]
            if edit.rank == 0:  # The exception names it, and it is wrong wherever it stands.
                alike[edit.label, ast.AST, ""].append(edit)
            else:
                alike[edit.label, type(place.parent), place.field].append(edit)
    for group in alike.values():
        if len(group) > 1 and (len(group) <= MAX_PLACES or group[0].rank == 0):
            everywhere = tuple(edit.replacements[0] for edit in group)
            yield replace(group[0], rank=group[0].rank + 1, replacements=everywhere)


def _single_edits(definition: ast.FunctionDef | ast.ClassDef, scope: Scope) -> Iterator[Edit]:
    """Goes through the tree level by level, so that an outer expression comes before its parts."""
    first_lines = _first_lines(definition)
    waiting = deque[tuple[ast.AST, bool]]([(definition, False)])
    while waiting:
        parent, parent_is_aside = waiting.popleft()
        if blocks.is_docstring(parent):
            continue
        for field, value in ast.iter_fields(parent):
            if field in NEVER_RUN:
                continue
            is_aside = parent_is_aside or _is_aside(parent, field)
            waiting.extend((child, is_aside) for _, child in children(value))
            for edit in _edits_of_field(parent, field, scope, first_lines):
                if not is_aside:
                    yield edit
                elif edit.kind in HUMAN_KINDS:
                    yield replace(edit, rank=LAST_RANK)


def _edits_of_field(parent: ast.AST, field: str, scope: Scope, first_lines: dict[str, int]) -> Iterator[Edit]:
    value = getattr(parent, field)
    if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
        for line, rewrite in blocks.rewrites(value, parent, list(first_lines)):
            replacement = Replacement(line=line, parent=parent, field=field, index=None, new=rewrite.new)
            yield Edit(rewrite.kind, rewrite.rank, rewrite.label, (replacement,))
    if isinstance(parent, ast.FunctionDef) and field == "args":
        yield from _slash_for_star(parent)
    for index, child in children(value):
        if not isinstance(child, ast.expr):
            continue
        known_names = [name for name, line in first_lines.items() if line <= child.lineno]
        for rewrite in expressions.rewrites(child, parent, replace(scope, names=known_names)):
            replacement = Replacement(line=child.lineno, parent=parent, field=field, index=index, new=rewrite.new)
            yield Edit(rewrite.kind, rewrite.rank, rewrite.label, (replacement,))


def _slash_for_star(function: ast.FunctionDef) -> Iterator[Edit]:
    """`def f(a, /, b)` for `def f(a, *, b)`."""
    old = function.args
    if not old.args or not old.kwonlyargs or old.vararg or old.posonlyargs:
        return
    defaults = [*old.defaults, *old.kw_defaults]
    while defaults and defaults[0] is None:
        del defaults[0]
    if None in defaults:  # A parameter without a default would follow one that has one.
        return
    new = changed(old, posonlyargs=old.args, args=old.kwonlyargs, kwonlyargs=[], kw_defaults=[], defaults=defaults)
    replacement = Replacement(line=function.lineno, parent=function, field="args", index=None, new=new)
    yield Edit(EditKind.MISTYPED_OPERATOR, LAST_RANK, "", (replacement,))


def children(value: Any) -> Iterator[tuple[int | None, ast.AST]]:
    """The nodes in a field, each with its index if the field is a list."""
    if isinstance(value, ast.AST):
        yield None, value
    elif isinstance(value, list):
        for index, item in enumerate(value):
            if isinstance(item, ast.AST):
                yield index, item


def _is_aside(parent: ast.AST, field: str) -> bool:
    """Whether this part computes no result, so that a guess at what was meant there is not worth a run."""
    return isinstance(parent, ast.Raise | ast.Assert) or field in ("decorator_list", "bases")


def _unread(function: ast.FunctionDef) -> list[str]:
    """The parameters and variables that nothing reads. What was forgotten is often one of them."""
    read = {node.id for node in ast.walk(function) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    return [name for name in _first_lines(function) if name not in read and name not in ("_", "self")]


def _unread_items(function: ast.FunctionDef, scope: Scope) -> list[str]:
    """Expressions such as `p["bias"]`, for the keys that it never uses of a dictionary that it does."""
    dictionaries = []
    used = set()
    for node in ast.walk(function):
        match node:
            case ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=str(key))):
                dictionaries.append(name)
                used.add(key)
    items = []
    for name in dict.fromkeys(dictionaries):
        items += [f"{name}[{key!r}]" for key in scope.keys if key not in used]
    return items[:MAX_ITEMS]


def _first_lines(definition: ast.AST) -> dict[str, int]:
    """Each local name, with the line that first sets it. That is 0 for a parameter."""
    found = {node.arg: 0 for node in ast.walk(definition) if isinstance(node, ast.arg)}
    for node in ast.walk(definition):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found[node.id] = min(node.lineno, found.get(node.id, node.lineno))
        elif isinstance(node, ast.FunctionDef) and node is not definition:
            found.setdefault(node.name, node.lineno)
    return found
