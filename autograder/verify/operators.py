"""Small changes to a function's source: cosmic-ray's for operators and constants, our own for array code."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator
from typing import Any

import parso
from cosmic_ray.ast import ast_nodes
from cosmic_ray.mutating import mutate_code
from cosmic_ray.operators.provider import OperatorProvider

# cosmic-ray tries every operator in place of every other. These are the slips that people make.
BINARY = "Add_Sub Sub_Add Mul_Div Mul_Add Div_Mul Div_FloorDiv FloorDiv_Mod FloorDiv_Mul Mod_FloorDiv Pow_Mul"
BITWISE = "BitAnd_BitOr BitOr_BitAnd RShift_LShift LShift_RShift"
COMPARISONS = "Lt_LtE LtE_Lt Gt_GtE GtE_Gt Lt_Gt Gt_Lt LtE_GtE GtE_LtE Eq_NotEq NotEq_Eq Is_IsNot IsNot_Is"
LIBRARY_OPERATORS = [
    *(f"ReplaceBinaryOperator_{pair}" for pair in f"{BINARY} {BITWISE}".split()),
    *(f"ReplaceComparisonOperator_{pair}" for pair in COMPARISONS.split()),
    *(f"ReplaceUnaryOperator_Delete_{name}" for name in ("USub", "Not", "Invert")),
    *("NumberReplacer", "AddNot", "ReplaceTrueWithFalse", "ReplaceFalseWithTrue"),
    *("ReplaceAndWithOr", "ReplaceOrWithAnd", "ReplaceBreakWithContinue", "ZeroIterationForLoop"),
]
PAIRS = (
    "sum:mean max:min amax:amin argmax:argmin maximum:minimum sin:cos tril:triu any:all zeros:ones zeros_like:ones_like"
)
OPPOSITES = {a: b for pair in PAIRS.split() for a, b in (pair.split(":"), pair.split(":")[::-1])}
DROPPED_KEYWORDS = {"axis", "dim", "keepdims", "keepdim", "descending", "correction", "unbiased", "diagonal"}
DROPPED_METHODS = {"transpose", "permute", "swapaxes", "copy", "clone", "sqrt", "exp", "log", "abs"}
DROPPED_FUNCTIONS = {"sqrt", "exp", "log", "abs", "tanh", "relu", "reversed", "sorted"}
COMMUTATIVE = {"max", "min", "maximum", "minimum", "logaddexp", "hypot", "isinstance"}


def mutations(text: str) -> Iterator[str]:
    """Versions of `text` that differ from it in one place."""
    nodes, provider = list(ast_nodes(parso.parse(text))), OperatorProvider()
    for name in LIBRARY_OPERATORS:
        operator = provider[name]()
        for occurrence in range(sum(1 for node in nodes for _ in operator.mutation_positions(node))):
            if mutated := mutate_code(text, operator, occurrence):
                yield mutated
    tree = ast.parse(text)
    for node in ast.walk(tree):
        for replacement in _replacements(node):
            # deepcopy takes what its memo holds for a node in place of the node.
            yield ast.unparse(copy.deepcopy(tree, {id(node): replacement}))


def _replacements(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Attribute(attr="T" | "mT"):
            yield node.value
        case ast.Attribute(attr=name) if name in OPPOSITES:
            yield _with(node, attr=OPPOSITES[name])
        case ast.Name(id="max" | "min" | "any" | "all" as name, ctx=ast.Load()):
            yield _with(node, id=OPPOSITES[name])
        case ast.BinOp(op=ast.MatMult() | ast.Sub() | ast.Div()):
            yield _with(node, left=node.right, right=node.left)
        case ast.AugAssign():
            yield ast.copy_location(ast.Assign([node.target], node.value), node)
            if isinstance(node.op, ast.Add | ast.Sub):
                yield _with(node, op=ast.Sub() if isinstance(node.op, ast.Add) else ast.Add())
        case ast.Slice():
            for end in ("lower", "upper", "step"):
                if getattr(node, end):
                    yield _with(node, **{end: None})
        case ast.Call():
            yield from _call_replacements(node)


def _call_replacements(call: ast.Call) -> Iterator[ast.AST]:
    name = call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")
    for keyword in call.keywords:
        if keyword.arg in DROPPED_KEYWORDS:
            yield _with(call, keywords=[other for other in call.keywords if other is not keyword])
    if name in DROPPED_FUNCTIONS and len(call.args) == 1:
        yield call.args[0]
    elif name in DROPPED_METHODS and isinstance(call.func, ast.Attribute):
        yield call.func.value
    swaps_axes = name in ("transpose", "swapaxes") and len(call.args) == 2
    if name not in COMMUTATIVE and not swaps_axes:
        for index in range(len(call.args) - 1):
            args = list(call.args)
            args[index : index + 2] = args[index + 1], args[index]
            yield _with(call, args=args)


def _with(node: ast.AST, **fields: Any) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed
