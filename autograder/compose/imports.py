"""Keeps the files of one source importing each other, when a file or a name in it is renamed."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from dataclasses import replace

from autograder.compose.script import Import, Script, Statement


def taken_from(script: Script, module: str) -> set[str]:
    """The names that a script imports from a module, or takes as its attributes."""
    found = {each.name for each in script.imports if each.module == module}
    for node in ast.walk(script.tree):
        if isinstance(node, ast.ImportFrom) and node.module == module:
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == module:
            found.add(node.attr)
    return found


def with_names(script: Script, module: str, new: Mapping[str, str]) -> Script:
    """The script, once `module` calls some of its names otherwise."""

    def change(each: Import) -> Import:
        if each.module == module and each.name in new:
            return Import(module, new[each.name], each.binds)
        return each

    return _changed(script, change)


def with_modules(script: Script, new: Mapping[str, str]) -> Script:
    """The script, once some modules are called otherwise."""

    def change(each: Import) -> Import:
        if each.module:
            return replace(each, module=new.get(each.module, each.module))
        return Import("", new[each.name], each.binds) if each.name in new else each

    return _changed(script, change)


def _changed(script: Script, change: Callable[[Import], Import]) -> Script:
    def in_statement(statement: Statement) -> Statement:
        sources = {}
        for node in ast.walk(statement.tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                before = [Import(getattr(node, "module", ""), alias.name, alias.asname or "") for alias in node.names]
                after = [change(each) for each in before]
                if after != before:
                    start = f"from {after[0].module} import " if after[0].module else "import "
                    sources[node] = start + ", ".join(each.item for each in after)
        return statement.edited(sources)

    return replace(script.mapped(in_statement), imports=tuple(map(change, script.imports)))
