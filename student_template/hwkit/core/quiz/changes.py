"""Chooses, among the mutator's edits, those that a person could have made and a teacher would ask about."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from hwkit.core.mending.edits import Edit, edits
from hwkit.core.mending.kinds import LAST_RANK, EditKind
from hwkit.core.mending.scope import Scope
from hwkit.core.quiz.listing import Listing, written

MAX_CHANGES = 120  # Of one answer.
MOST_FORGOTTEN = 24  # Characters of a result of which only a variable is left.
LONGEST_COMPARED = 100  # Characters of a line that is printed both before and after its change.
AXIS_KEYWORDS = {"axis", "dim", "start_dim", "end_dim", "diagonal", "k"}
AXIS_FUNCTIONS = {"sum", "mean", "max", "amax", "argmax", "softmax", "log_softmax", "cumsum", "flip", "size"}
AXIS_FUNCTIONS |= {"transpose", "swapaxes", "unsqueeze", "squeeze", "flatten", "cat", "stack", "concatenate"}
OF_ANOTHER_LIBRARY = {"numpy": "keepdim=True", "torch": "keepdims=True"}
FLAGS = {"keepdims", "keepdim", "descending", "reverse", "unbiased", "include_self", "norm_first"}
ORDERED_FUNCTIONS = {"where", "reshape", "view", "permute", "zeros", "ones", "dot", "matmul", "outer"}
FORGETTABLE = {"relu", "tanh", "sigmoid", "softmax", "sqrt", "abs", "flip", "clamp", "clip", "unsqueeze", "reversed"}
CONFUSED = [
    {"sum", "mean"},
    {"max", "sum"},
    {"softmax", "log_softmax"},
    {"var", "std"},
    {"cat", "stack"},
    {"concatenate", "stack"},
    {"append", "extend"},
    {"sort", "argsort"},
    {"dot", "outer"},
    {"dot", "multiply"},
    {"matmul", "multiply"},
    {"dot", "matmul"},
]
MISTYPED = [{ast.Add, ast.Sub}, {ast.Mult, ast.Div}, {ast.BitAnd, ast.BitOr}]
COMPARED = [{ast.Lt, ast.LtE}, {ast.Gt, ast.GtE}, {ast.Lt, ast.Gt}, {ast.LtE, ast.GtE}, {ast.Eq, ast.NotEq}]


class Merit(IntEnum):
    """How good an item an edit makes."""

    NONE = 0
    IF_CATALOGUED = 1  # A guess, unless it behaves like one of the course's known mistakes.
    FAIR = 2  # A slip of the hand.
    GOOD = 3  # A slip of the mind.


@dataclass(frozen=True)
class Change:
    """The answer with one line changed."""

    listing: Listing
    line: int
    merit: Merit
    takes_other_size: bool = False  # As `x.shape[0]` for `x.shape[1]`. What that does depends on the sizes at hand.
    may_stay_right: bool = True  # Whether passing every test would show that, and make an item worth asking.

    @property
    def is_easy_to_spot(self) -> bool:
        return len(self.listing.line(self.line)) <= LONGEST_COMPARED

    @property
    def note(self) -> str:
        return f"Line {self.line} becomes:  {self.listing.line(self.line)}"


def changes_of(listing: Listing, functions: set[str], framework: str) -> list[Change]:
    """The changes of any merit, the best first. `functions` are the names of the assignment's own."""
    tree = listing.tree()
    parents = {child: parent for parent in ast.walk(tree) for child in ast.iter_child_nodes(parent)}
    found: dict[str, Change] = {}
    for edit in edits(tree, Scope(last_rank=2), range(1, LAST_RANK + 1)):
        if edit.label == OF_ANOTHER_LIBRARY[framework]:
            continue
        merit = _merit(edit, parents, functions)
        change = applied(listing, tree, edit, merit) if merit else None
        if change and change.listing.text not in found and not _has_idle_choice(change):
            found[change.listing.text] = replace(
                change, takes_other_size=_is_in_a_size(edit, parents), may_stay_right=_may_stay_right(edit)
            )
    return sorted(found.values(), key=lambda change: -change.merit)[:MAX_CHANGES]


def applied(listing: Listing, tree: ast.FunctionDef, edit: Edit, merit: Merit = Merit.NONE) -> Change | None:
    """What an edit of the listing's `tree` makes of it, if that differs in just one line."""
    with edit.applied():
        changed = replace(listing, text=written(tree))
    if len(changed.lines) != len(listing.lines):
        return None
    pairs = enumerate(zip(listing.lines, changed.lines, strict=True), 1)
    differing = [number for number, (old, new) in pairs if old != new]
    return Change(changed, differing[0], merit) if len(differing) == 1 else None


def _has_idle_choice(change: Change) -> bool:
    """Whether the changed line chooses between a thing and itself, which nobody would write."""
    for node in ast.walk(change.listing.tree()):
        branches: list[ast.expr] = []
        if isinstance(node, ast.IfExp):
            branches = [node.body, node.orelse]
        elif isinstance(node, ast.Call) and _called(node) == "where":
            branches = node.args[1:]
        if len(branches) == 2 and ast.dump(branches[0]) == ast.dump(branches[1]):
            return True
    return False


def _is_in_a_size(edit: Edit, parents: dict[ast.AST, ast.AST]) -> bool:
    parent = edit.replacements[0].parent
    if isinstance(parent, ast.UnaryOp):
        parent = parents[parent]
    is_in_shape = isinstance(parent, ast.Subscript) and getattr(parent.value, "attr", "") == "shape"
    return is_in_shape or _called(parent) == "size"


def _may_stay_right(edit: Edit) -> bool:
    """Another comparison or a lost step may matter only at a tie or an extreme, which tests often leave out."""
    new = edit.replacements[0].new
    if edit.kind is EditKind.BRACKETS and isinstance(getattr(new, "op", None), ast.Mult):
        return False  # As `rate * (a @ b)`, which is no change to a reader.
    return edit.kind not in (EditKind.REMOVAL, EditKind.LOST_BOUND) and not isinstance(new, ast.Compare)


def _merit(edit: Edit, parents: dict[ast.AST, ast.AST], functions: set[str]) -> Merit:
    if len(edit.replacements) > 1:
        return Merit.NONE
    place = edit.replacements[0]
    old = getattr(place.parent, place.field)
    if place.index is not None:
        old = old[place.index]
    if isinstance(old, list):  # A block of statements.
        return {EditKind.LOST_UPDATE: Merit.GOOD, EditKind.MISTYPED_OPERATOR: Merit.FAIR}.get(edit.kind, Merit.NONE)
    new = place.new
    bares_a_set = _called(new) == "set" or isinstance(new, ast.Set | ast.SetComp)  # Whose order nobody can foresee.
    if bares_a_set or isinstance(getattr(old, "ctx", None), ast.Store):
        return Merit.NONE

    match edit.kind:
        case EditKind.LOST_KEYWORD | EditKind.LOST_STEP | EditKind.LOST_BOUND | EditKind.LOST_SIGN:
            return Merit.IF_CATALOGUED if isinstance(new, ast.Constant) else Merit.GOOD
        case EditKind.OPPOSITE_FUNCTION:
            otherwise = Merit.IF_CATALOGUED if getattr(new, "attr", "").startswith("zeros") else Merit.FAIR
            return Merit.GOOD if _is_confused(old, new) else otherwise
        case EditKind.SWAPPED_OPERANDS:
            return Merit.GOOD if isinstance(old.op, ast.MatMult) else Merit.IF_CATALOGUED
        case EditKind.FLIPPED_FLAG:
            return Merit.GOOD if getattr(place.parent, "arg", "") in FLAGS else Merit.NONE
        case EditKind.OFF_BY_ONE | EditKind.CONSTANT:
            return _of_a_number(old, new, parents)
        case EditKind.SWAPPED_ARGUMENTS:
            return _of_swapped_arguments(old, new, functions)
        case EditKind.OPERATOR:
            return _of_an_operator(old, new)
        case EditKind.REMOVAL:
            is_all_gone = isinstance(new, ast.Name) and isinstance(place.parent, ast.Return)
            is_too_much = is_all_gone and len(ast.unparse(old)) > MOST_FORGOTTEN
            return Merit.NONE if is_too_much else _of_a_removal(old, new, functions)
        case EditKind.ORDER:
            return _of_an_order(old, place.parent)
    return _of_a_guess(edit, old, new)


def _of_a_guess(edit: Edit, old: Any, new: Any) -> Merit:
    """Of the other kinds, a few forms are slips that people make."""
    place = edit.replacements[0]
    match edit.kind:
        case EditKind.NAME if isinstance(old, ast.Attribute) and isinstance(new, ast.Attribute):
            is_safer = (old.attr, new.attr) == ("view", "reshape")  # The other way, it depends on the memory's layout.
            if _is_confused(old, new):
                return Merit.GOOD
            return Merit.FAIR if is_safer else Merit.NONE
        case EditKind.NAME if isinstance(old, ast.Name) and edit.rank == 1:
            is_value = getattr(place.parent, "func", None) is not old and not isinstance(place.parent, ast.Attribute)
            return Merit.IF_CATALOGUED if is_value else Merit.NONE
        case EditKind.ARGUMENT if edit.label in ("keepdims=True", "keepdim=True"):
            has_axis = bool(old.args or old.keywords)
            return Merit.NONE if any(keyword.arg in FLAGS for keyword in old.keywords) or not has_axis else Merit.GOOD
        case EditKind.INDEX if edit.label == "other end":
            return Merit.FAIR
        case EditKind.BRACKETS if isinstance(old, ast.BinOp) and isinstance(new, ast.BinOp):
            return Merit.FAIR if _loses_brackets(old, new) or _is_regrouped(old, new) else Merit.IF_CATALOGUED
    return Merit.NONE


def _of_a_number(old: ast.AST, new: ast.AST, parents: dict[ast.AST, ast.AST]) -> Merit:
    """Another axis or index is a slip. A 3 for the 2 of a formula is not."""
    if not isinstance(old, ast.Constant) or not isinstance(new, ast.Constant) or type(old.value) is not int:
        return Merit.NONE
    if type(new.value) is not int:
        return Merit.NONE
    whole: ast.AST = old
    if isinstance(parents[old], ast.UnaryOp):
        whole = parents[old]
        if new.value < 1:  # -0 and --1.
            return Merit.NONE
    is_near = abs(new.value - old.value) == 1 and new.value >= 0
    if _is_axis(whole, parents):
        return Merit.GOOD if is_near or new.value == -1 else Merit.NONE
    if isinstance(parents[whole], ast.Subscript | ast.Slice) and (is_near or new.value == -1):
        return Merit.FAIR
    return Merit.IF_CATALOGUED if is_near else Merit.NONE


def _is_axis(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    parent = parents[node]
    if isinstance(parent, ast.keyword):
        return parent.arg in AXIS_KEYWORDS
    if isinstance(parent, ast.Subscript):
        return getattr(parent.value, "attr", "") == "shape"
    is_method = isinstance(parent, ast.Call) and isinstance(parent.func, ast.Attribute)
    return is_method and _called(parent) in AXIS_FUNCTIONS


def _of_swapped_arguments(old: ast.Call, new: ast.Call, functions: set[str]) -> Merit:
    name = _called(old)
    if name == "where":
        return Merit.GOOD if old.args[0] is new.args[0] else Merit.NONE
    if name in ORDERED_FUNCTIONS:
        is_of_a_module = ast.unparse(old.func) in ("np.reshape", "torch.reshape", "torch.permute")
        return Merit.NONE if is_of_a_module else Merit.GOOD
    return Merit.IF_CATALOGUED if name in functions else Merit.NONE


def _of_an_operator(old: ast.AST, new: ast.AST) -> Merit:
    if isinstance(old, ast.Compare) and isinstance(new, ast.Compare):
        pair = {type(old.ops[0]), type(new.ops[0])}
        if pair in COMPARED:
            return Merit.GOOD if pair in COMPARED[:2] else Merit.FAIR
    if isinstance(old, ast.BinOp) and isinstance(new, ast.BinOp):
        if isinstance(old.op, ast.MatMult) and isinstance(new.op, ast.Mult):
            return Merit.GOOD
        if {type(old.op), type(new.op)} in MISTYPED:
            return Merit.FAIR
    return Merit.FAIR if isinstance(old, ast.BoolOp) else Merit.NONE


def _of_a_removal(old: ast.AST, new: ast.AST, functions: set[str]) -> Merit:
    """A term, a factor or a step is forgotten."""
    match old:
        case ast.BinOp(op=ast.MatMult()):
            return Merit.IF_CATALOGUED
        case ast.BinOp(op=ast.Add() | ast.Mult() | ast.BitAnd() | ast.BitOr(), left=left, right=right):
            dropped = right if new is left else left
            is_the_lesser = len(ast.unparse(dropped)) <= len(ast.unparse(new))
            return Merit.GOOD if is_the_lesser and not isinstance(new, ast.Constant) else Merit.IF_CATALOGUED
        case ast.BinOp(left=left) if new is left and not isinstance(new, ast.Constant):
            return Merit.GOOD
        case ast.Call() if getattr(new, "id", "") not in ("np", "torch", "F", "math"):
            if _called(old) in FORGETTABLE:
                return Merit.GOOD
            return Merit.IF_CATALOGUED if _called(old) in {*functions, "maximum"} else Merit.NONE
        case ast.Subscript(slice=ast.Tuple(elts=parts)) if all(map(_only_adds_an_axis, parts)):
            return Merit.GOOD
        case ast.Subscript(slice=ast.Slice()):
            return Merit.FAIR
    return Merit.NONE


def _of_an_order(old: ast.AST, parent: ast.AST) -> Merit:
    match old:
        case ast.Tuple(elts=parts) if isinstance(parent, ast.Subscript):
            return Merit.GOOD if len(parts) == 2 or all(map(_only_adds_an_axis, parts)) else Merit.NONE
        case ast.Tuple(elts=[_, _]) | ast.List(elts=[_, _]) if isinstance(parent, ast.Call):
            return Merit.GOOD
        case ast.IfExp():
            return Merit.FAIR
    return Merit.NONE


def _only_adds_an_axis(index: ast.expr) -> bool:
    return ast.unparse(index) in (":", "None", "...", "np.newaxis")


def _loses_brackets(old: ast.BinOp, new: ast.BinOp) -> bool:
    return ast.unparse(new).count("(") < ast.unparse(old).count("(")


def _is_regrouped(old: ast.BinOp, new: ast.BinOp) -> bool:
    """Whether it is a chain of products, which people bracket either way."""
    return isinstance(old.op, ast.MatMult) and isinstance(new.op, ast.MatMult | ast.Mult) and _is_a_product(old.left)


def _is_a_product(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult | ast.Mult)


def _is_confused(old: ast.AST, new: ast.AST) -> bool:
    return {getattr(old, "attr", ""), getattr(new, "attr", "")} in CONFUSED


def _called(call: ast.AST) -> str:
    match call:
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            return name
    return ""
