"""Finds where code mentions a name of its module, as opposed to a local variable that is spelled the same."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Set

from hwkit.core.loading.names import Definition, Function

Mention = ast.Name | Definition
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def mentions(node: ast.AST, local: Set[str] = frozenset(), of_class: Set[str] = frozenset()) -> Iterator[Mention]:
    """Each place that reads, sets or defines a name of the module. A class's names do not reach into its methods."""
    if isinstance(node, ast.Name | Definition) and name_of(node) not in local and name_of(node) not in of_class:
        yield node
    outside, inside = _sides(node)
    for child in outside:
        yield from mentions(child, local, of_class)
    own = _locals(node, inside) if inside else set()
    for child in inside:
        if isinstance(node, ast.ClassDef):
            yield from mentions(child, local, own)
        else:
            yield from mentions(child, local | own)


def name_of(mention: Mention) -> str:
    return mention.id if isinstance(mention, ast.Name) else mention.name


def read(node: ast.AST, without: Collection[ast.AST] = ()) -> set[str]:
    """The module's names that a node mentions as variables, except in its parts `without`."""
    skipped = {inner for part in without for inner in ast.walk(part)}
    return {found.id for found in mentions(node) if isinstance(found, ast.Name) and found not in skipped}


def attributes(node: ast.AST) -> set[str]:
    return {inner.attr for inner in ast.walk(node) if isinstance(inner, ast.Attribute)}


def texts(node: ast.AST) -> set[str]:
    constants = [inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant)]
    return {value for value in constants if isinstance(value, str)}


def annotations_in(node: ast.AST) -> list[ast.AST]:
    found: list[ast.AST | None] = []
    for inner in ast.walk(node):
        if isinstance(inner, ast.arg | ast.AnnAssign):
            found.append(inner.annotation)
        elif isinstance(inner, Function):
            found.append(inner.returns)
    return [annotation for annotation in found if annotation]


def _sides(node: ast.AST) -> tuple[list[ast.AST], list[ast.AST]]:
    """The parts of a node that are evaluated around it, and those that are evaluated in a scope of its own."""
    inside: list[ast.AST] = []
    if isinstance(node, Definition):
        inside += node.body
    elif isinstance(node, ast.Lambda):
        inside.append(node.body)
    elif isinstance(node, Comprehension):
        first, *others = node.generators
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        return [first.iter], [first.target, *first.ifs, *others, *results]
    return [child for child in ast.iter_child_nodes(node) if child not in inside], inside


def _locals(node: ast.AST, inside: list[ast.AST]) -> set[str]:
    found = set[str]()
    declared_global = set[str]()
    if isinstance(node, Function | ast.Lambda):
        found |= {inner.arg for inner in ast.iter_child_nodes(node.args) if isinstance(inner, ast.arg)}
    waiting = list(inside)
    while waiting:
        inner = waiting.pop()
        if isinstance(inner, ast.Global):
            declared_global.update(inner.names)
        elif isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
            found.add(inner.id)
        elif isinstance(inner, ast.alias):
            found.add(inner.asname or inner.name.partition(".")[0])
        elif isinstance(inner, Definition | ast.ExceptHandler) and inner.name:
            found.add(inner.name)
        waiting += _sides(inner)[0]
    return found - declared_global
