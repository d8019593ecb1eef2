"""Recognises starter code: what a stub holds beside its `raise`. It is no work of the student's."""

from __future__ import annotations

import ast

from hwkit.core.loading.names import Function
from hwkit.core.model.manifest import Manifest


def body_of(function: Function) -> str:
    """A function's code, without its docstring, its comments and its layout."""
    has_docstring = ast.get_docstring(function) is not None
    statements = function.body[1:] if has_docstring else function.body
    return "\n".join(map(ast.unparse, statements))


def untouched(node: ast.stmt | None, manifest: Manifest) -> set[str]:
    """What a definition leaves as its starter code was handed out: itself, or some methods and so their class."""
    if isinstance(node, Function):
        return {node.name} if _is_starter(node, node.name, manifest) else set()
    found = set[str]()
    if isinstance(node, ast.ClassDef):
        for method in node.body:
            if isinstance(method, Function) and _is_starter(method, f"{node.name}.{method.name}", manifest):
                found |= {node.name, f"{node.name}.{method.name}"}
    return found


def _is_starter(function: Function, name: str, manifest: Manifest) -> bool:
    for question in manifest.questions:
        if name in question.starter:
            # Parsed again, since two versions of Python may print one tree differently.
            return ast.unparse(ast.parse(question.starter[name])) == ast.unparse(ast.parse(body_of(function)))
    return False
