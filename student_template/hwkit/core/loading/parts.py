"""Joins the parts of a class, which `@hwkit.continued` marks, so that whatever reads the code sees one plain class."""

from __future__ import annotations

import ast
import copy
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from hwkit.core.loading import names
from hwkit.core.loading.cells import Cells
from hwkit.core.loading.statements import CONTINUED, Statement, is_stub
from hwkit.core.model.manifest import Manifest


def joined(statements: list[Statement]) -> list[Statement]:
    """The statements, with each part's methods entered in the `node` and the `uses` of its class.

    A part still runs in its own place, where its defaults and decorators are defined. As in the kernel, a class
    that is defined again gets the methods of the parts above it, unless it has answers of its own for them.
    """
    result = list[Statement]()
    place_of = dict[str, int]()  # Of each class in `result`.
    parts_of = defaultdict[str, list[Statement]](list)

    def add(part: Statement, name: str) -> None:
        result[place_of[name]] = _with_part(result[place_of[name]], part)
        result.append(replace(part))

    for statement in statements:
        node = statement.node
        if not isinstance(node, ast.ClassDef):
            result.append(statement)
        elif statement.is_part:
            parts_of[node.name].append(statement)
            if node.name in place_of:
                add(statement, node.name)
        else:
            place_of[node.name] = len(result)
            result.append(statement)
            for part in parts_of[node.name]:
                if not part.binds & statement.started:
                    add(part, node.name)
    for name, parts in parts_of.items():
        if name not in place_of:  # The class may come from a helper. If not, running the part says what is missing.
            result += parts
    return result


def _with_part(whole: Statement, part: Statement) -> Statement:
    assert isinstance(whole.node, ast.ClassDef) and isinstance(part.node, ast.ClassDef)
    body = list(whole.node.body)
    for member in part.node.body:
        if isinstance(member, names.Function):
            earlier = [old for old in whole.node.body if isinstance(old, names.Function) and old.name == member.name]
            if earlier and is_stub(member):
                continue
            body = [old for old in body if old not in earlier]
        body.append(member)
    node = copy.copy(whole.node)
    node.body = body
    return replace(whole, node=node, uses=whole.uses | part.uses | part.binds)


def bare_methods(statements: list[Statement], manifest: Manifest, cells: Cells) -> Iterator[str]:
    """A note for each `def` at top level that looks like the answer to a method which has none."""
    answered = set[str]()
    mentioned = set[str]()
    for statement in statements:
        answered |= statement.started
        if statement.node and not statement.is_definition:
            mentioned |= names.used(statement.node)  # As by `Tensor.exp = exp`.
    unanswered = [question.target for question in manifest.questions if question.name not in answered]
    for statement in statements:
        node = statement.node
        if not isinstance(node, ast.FunctionDef) or node.name in mentioned or node.name in manifest.holders:
            continue
        holders = [target.holder for target in unanswered if target.method == node.name]
        if holders and node.args.args and node.args.args[0].arg == "self":
            yield bare_method(node.name, holders, cells.where(statement.line), in_notebook=bool(cells))


def bare_method(method: str, holders: list[str], place: str, in_notebook: bool) -> str:
    """The note on one such `def`. `holders` are the classes that it may be meant for."""
    said = f"`def {method}`, at {place}, stands outside its class, so it is no answer yet."
    heading = " or ".join(f"`class {holder}:`" for holder in holders)
    if in_notebook:
        return f"{said} Indent it, under the two lines `@{CONTINUED}` and {heading}."
    return f"{said} Move it into {heading}, in place of the stub."


def unmarked_parts(statements: list[Statement], manifest: Manifest, cells: Cells) -> Iterator[str]:
    """A note for each class in a notebook that looks like a part, and replaces the class that it should continue."""
    if not cells:
        return
    begun = set[str]()
    unmarked = dict[str, str]()
    for statement in statements:
        node = statement.node
        if not isinstance(node, ast.ClassDef) or statement.is_part or not has_parts(node.name, manifest):
            continue
        if any(isinstance(member, ast.FunctionDef) and member.name == "__init__" for member in node.body):
            begun.add(node.name)
            unmarked.pop(node.name, None)
        elif node.name in begun:
            unmarked[node.name] = unmarked_part(node.name, f"at {cells.where(statement.line)}")
    yield from unmarked.values()


def has_parts(holder: str, manifest: Manifest) -> bool:
    """Whether this is a class whose methods are questions of their own."""
    return any(name.startswith(f"{holder}.") for name in manifest.names)


def unmarked_part(holder: str, place: str) -> str:
    return (
        f"`class {holder}:`, {place}, has no `__init__`, and replaces the whole class. To add to the class instead, "
        f"put `@{CONTINUED}` on the line above it. Then run the cell that begins the class, and that cell, again."
    )
