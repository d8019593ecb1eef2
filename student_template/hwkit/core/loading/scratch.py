"""Tells scratch work that takes an answer's name, as `mse_loss = mse_loss(X, y, w)` does, from a new answer."""

from __future__ import annotations

import ast
import sys
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from hwkit.core.loading.statements import ANY_NAME, Statement

MAX_DEPTH = 4  # Of wrappers around the student's function.
NO_FUNCTIONS = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.Compare, ast.List, ast.ListComp, ast.Dict, ast.Tuple)


def is_scratch(value: object, answer: object) -> bool:
    """Whether `value`, which now has the name of `answer`, is a result or a library's function."""
    if value is answer:
        return False
    if not callable(value):
        return True
    if isinstance(answer, type) and isinstance(value, answer):
        return True
    return not _holds_own_code(value, MAX_DEPTH)


def _holds_own_code(value: Any, depth: int) -> bool:
    """Whether something callable is the student's, or a library's wrapper around something of theirs."""
    if type(value).__name__ == "ScriptFunction":  # TorchScript keeps no link to the function that it compiled.
        return True
    if not _is_library(getattr(value, "__module__", None) or type(value).__module__):
        return True
    inside = [getattr(value, name, None) for name in ("__wrapped__", "func", "pyfunc")]
    inside += getattr(value, "args", None) or ()
    for cell in getattr(value, "__closure__", None) or ():
        with suppress(ValueError):  # An empty cell.
            inside.append(cell.cell_contents)
    return depth > 0 and any(_holds_own_code(part, depth - 1) for part in inside if callable(part))


def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    if package == "__main__":
        return False
    return package in sys.stdlib_module_names or "site-packages" in file or "dist-packages" in file


def threatened(statement: Statement, answers: set[str]) -> set[str]:
    """Those of `answers` that a statement may give another value, other than by a `def` or a class."""
    if statement.is_definition or statement.error:
        return set()
    if ANY_NAME in statement.binds:
        return set(answers)
    if isinstance(statement.node, ast.Delete):
        return answers & statement.uses
    return answers & statement.binds


def is_plainly_scratch(statement: Statement, answers: set[str], own_packages: Collection[str]) -> bool:
    """Whether reading it is enough to tell that it only takes an answer's name. It then need not run."""
    if not statement.binds or not statement.binds <= answers:
        return False
    if statement.package:
        return statement.package not in own_packages
    match statement.node:
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(func=ast.Name(id=called))):
            return called == name
        case ast.Assign(targets=[ast.Name()], value=value):
            return isinstance(value, NO_FUNCTIONS)
    return False


class Guard:
    """Three statements that look after one answer while another statement runs."""

    def __init__(self, name: str, line: int) -> None:
        held = f"_hwkit_held_{name}"
        module = f"__import__({__name__!r}, fromlist=['is_scratch'])"
        self.name = name
        self.hold = _statement(f"{held} = {name}", line)
        self.test = _statement(f"if {module}.is_scratch({name}, {held}): raise ValueError", line)
        self.restore = _statement(f"{name} = {held}", line)


def _statement(text: str, line: int) -> Statement:
    return Statement(line=line, text=text, code=compile(text, "<hwkit>", "exec"))


def note(place: str, text: str, name: str) -> str:
    return (
        f"{place.capitalize()}, `{text[:80]}`, gives the name {name} to something else. That costs nothing: "
        f"your own {name} is graded. Use another name there."
    )
