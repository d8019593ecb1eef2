"""A Python file as its docstring, imports and statements. It can be cut down, renamed in, and merged with others.

Statements stay text, so that their comments and layout reach the new file.
"""

from __future__ import annotations

import ast
import builtins
import itertools
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from autograder.compose import scopes
from autograder.errors import GradeworkError
from hwkit.core.loading import names

OURS = ("hwkit", "autograder", "test_public")  # Their imports come last.
WIDTH = 120
KEYWORD = re.compile(rb"\A(?:async\s+)?(?:def|class)\s+")
Node = TypeVar("Node", bound=ast.expr | ast.stmt)


@dataclass(frozen=True)
class Import:
    """`from module import name as alias`. Without a module it is a plain `import`."""

    module: str
    name: str
    alias: str = ""

    @property
    def binds(self) -> str:
        return self.alias or self.name.partition(".")[0]

    @property
    def item(self) -> str:
        return f"{self.name} as {self.alias}" if self.alias else self.name

    @property
    def package(self) -> str:
        return (self.module or self.name).partition(".")[0]

    @property
    def meaning(self) -> str:
        """The dotted name of what it binds."""
        if self.module:
            return f"{self.module}.{self.name}"
        return self.name if self.alias else self.package


@dataclass(frozen=True)
class Statement:
    """A top-level statement, with the comments and blank lines above it."""

    text: str
    is_hidden: bool = False  # Whether it stands between SOLUTION markers.

    @cached_property
    def tree(self) -> ast.Module:
        return ast.parse(self.text)

    @property
    def node(self) -> ast.stmt:
        return self.tree.body[0]

    @cached_property
    def binds(self) -> set[str]:
        return names.bound(self.tree)

    @cached_property
    def reads(self) -> set[str]:
        return scopes.read(self.tree)

    def without(self, nodes: Iterable[ast.stmt | ast.expr], passing: Iterable[ast.stmt] = ()) -> Statement:
        """It without the lines of these parts, and with `pass` in place of those in `passing`."""
        lines = self.text.split("\n")
        kept = dict(enumerate(lines))
        for node in [*nodes, *passing]:
            for number in _lines_of(node, lines):
                kept.pop(number, None)
        for node in passing:
            kept[node.lineno - 1] = " " * node.col_offset + "pass"
        return replace(self, text="\n".join(kept[number] for number in sorted(kept)))

    def edited(self, edits: Mapping[Node, str]) -> Statement:
        """It with new source for some nodes, which do not overlap. For a definition that is only its name."""
        data = self.text.encode()
        starts = [0, *itertools.accumulate(len(line) + 1 for line in data.split(b"\n"))]
        for node in sorted(edits, key=lambda node: (node.lineno, node.col_offset), reverse=True):
            start = starts[node.lineno - 1] + node.col_offset
            stop = starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
            if isinstance(node, names.Definition):
                start += len(KEYWORD.findall(data[start:])[0])
                stop = start + len(node.name.encode())
            data = data[:start] + edits[node].encode() + data[stop:]
        return replace(self, text=data.decode())

    def renamed(self, new: Mapping[str, str]) -> Statement:
        found = {mention: scopes.name_of(mention) for mention in scopes.mentions(self.tree)}
        return self.edited({mention: new[name] for mention, name in found.items() if name in new})


@dataclass(frozen=True)
class Script:
    docstring: str = ""
    imports: tuple[Import, ...] = ()
    statements: tuple[Statement, ...] = ()

    @classmethod
    def read(cls, path: Path) -> Script:
        """A file that is not there is an empty one."""
        try:
            return cls.parse(path.read_text(encoding="utf-8-sig") if path.is_file() else "")
        except (SyntaxError, UnicodeDecodeError) as error:
            raise GradeworkError(f"{path} does not load: {error}") from None

    @classmethod
    def parse(cls, text: str, hidden: Collection[int] = ()) -> Script:
        """`hidden` holds the first lines of the statements that students do not get."""
        tree = ast.parse(text)
        lines = text.split("\n")
        docstring = ""
        imports = list[Import]()
        statements = list[Statement]()
        start = 0
        for node, following in itertools.zip_longest(tree.body, tree.body[1:]):
            stop = node.end_lineno or start
            if following and following.lineno == stop:  # They share a line.
                continue
            below = lines[stop : first_line(following) - 1 if following else None]
            stop += max((count for count, line in enumerate(below, 1) if _is_indented_comment(line)), default=0)
            statement = Statement("\n".join(lines[start:stop]), is_hidden=node.lineno in hidden)
            is_alone = len(statement.tree.body) == 1
            if node is tree.body[0] and ast.get_docstring(tree):
                docstring = (ast.get_source_segment(text, node) or "").lstrip("rRuU").strip("\"'")
            elif isinstance(node, ast.Import | ast.ImportFrom) and is_alone and not statement.is_hidden:
                module = getattr(node, "module", "")
                imports += [Import(module, alias.name, alias.asname or "") for alias in node.names]
            else:
                statements.append(statement)
            start = stop
        return cls(docstring, tuple(imports), tuple(statements))

    @cached_property
    def binds(self) -> set[str]:
        return {each.binds for each in self.imports}.union(*(statement.binds for statement in self.statements))

    @cached_property
    def reads(self) -> set[str]:
        return set[str]().union(*(statement.reads for statement in self.statements))

    @cached_property
    def tree(self) -> ast.Module:
        return ast.Module([node for statement in self.statements for node in statement.tree.body], [])

    @property
    def packages(self) -> set[str]:
        """What it imports or looks for with `find_spec`, also inside its functions."""
        found = {each.package for each in self.imports}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Import):
                found |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module:
                found.add(node.module.partition(".")[0])
            elif isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "find_spec":
                found |= scopes.texts(node)
        return found

    @property
    def text(self) -> str:
        body = ""
        after_definition = True
        for statement in self.statements:
            is_definition = isinstance(statement.node, names.Definition) or statement.is_hidden
            text = statement.text.lstrip("\n")
            gap = 2 if is_definition or after_definition else min(len(statement.text) - len(text), 2)
            if statement.is_hidden:
                text = f"# BEGIN SOLUTION\n{text}\n\n\n# END SOLUTION"
            body += "\n" * gap + text + "\n"
            after_definition = is_definition
        body = body.replace("\n\n\n# END SOLUTION\n\n\n# BEGIN SOLUTION\n", "\n\n\n")
        if self.statements and not isinstance(self.statements[0].node, names.Definition):
            body = body.removeprefix("\n")
        head = [f'"""{self.docstring}"""'] if self.docstring else []
        return "\n\n".join([*head, *_import_blocks(self.imports)]) + "\n" + body

    def reached(self, roots: Iterable[str]) -> set[str]:
        needs = dict[str, set[str]]()
        for statement in self.statements:
            for name in statement.binds:
                needs.setdefault(name, set()).update(statement.reads)
        return names.reachable(roots, needs)

    def keeping(self, is_root: Callable[[Statement], bool], roots: Iterable[str] = ()) -> Script:
        """Only the statements that are roots or that set the names `roots`, and what those need."""
        wanted = set(roots).union(*(statement.reads for statement in self.statements if is_root(statement)))
        reached = self.reached(wanted)
        statements = [statement for statement in self.statements if is_root(statement) or statement.binds & reached]
        imports = [each for each in self.imports if each.binds in (*reached, "*") or each.module == "__future__"]
        return Script(self.docstring, tuple(imports), tuple(statements))

    def mapped(self, change: Callable[[Statement], Statement]) -> Script:
        return replace(self, statements=tuple(map(change, self.statements)))

    def renamed(self, new: Mapping[str, str]) -> Script:
        imports = [replace(each, alias=new[each.binds]) if each.binds in new else each for each in self.imports]
        return replace(self.mapped(lambda statement: statement.renamed(new)), imports=tuple(imports))

    def meaning(self, name: str) -> list[str]:
        """How a name is set, in a form that is equal for two scripts if they set it alike."""
        found = sorted({each.meaning for each in self.imports if each.binds == name})
        return found + [ast.dump(statement.tree) for statement in self.statements if name in statement.binds]


def first_line(node: ast.stmt | ast.expr) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def clashes(script: Script, others: Iterable[Script]) -> set[str]:
    """The names of `script` that would mean something else in one file with the others."""
    found = set[str]()
    shared = set[str]()
    for other in others:
        for name in script.binds & other.binds:
            (shared if script.meaning(name) == other.meaning(name) else found).add(name)
        found |= script.binds & _builtins(other)
    return found | {name for name in shared if script.reached([name]) & found}


def suffixed(name: str, suffix: str) -> str:
    return f"{name}_{suffix.upper() if name.isupper() else suffix}"


def set_apart(scripts: Mapping[str, Script]) -> dict[str, dict[str, str]]:
    """For each script, new names for those that clash with another's. They end in the script's key."""
    renames = {}
    done = list[Script]()
    built_in = set[str]().union(*map(_builtins, scripts.values()))
    for key, script in scripts.items():
        renames[key] = {name: suffixed(name, key) for name in clashes(script, done) | (script.binds & built_in)}
        done.append(script.renamed(renames[key]))
    return renames


def merged(docstring: str, scripts: Iterable[Script]) -> Script:
    """One file of scripts that do not clash. What several of them set alike is set once."""
    imports = dict[tuple[str, str, str], Import]()
    statements = list[Statement]()
    taken = set[str]()
    for script in scripts:
        for each in script.imports:
            is_submodule = not (each.module or each.alias)
            imports.setdefault((each.binds, each.meaning, each.name if is_submodule else ""), each)
        own = [statement for statement in script.statements if not (statement.binds and statement.binds <= taken)]
        statements += own
        taken = taken.union(*(statement.binds for statement in own))
    return Script(docstring, tuple(imports.values()), tuple(statements))


def _lines_of(node: ast.stmt | ast.expr, lines: list[str]) -> range:
    """A decorator's lines, or a statement's with the comments and blank lines that belong to it. From 0."""
    start = first_line(node) - 1
    stop = node.end_lineno or start
    if isinstance(node, ast.expr):
        return range(start, stop)
    indent = " " * node.col_offset
    while not lines[start - 1].strip() or lines[start - 1].startswith(f"{indent}#"):
        start -= 1
    while stop < len(lines) and lines[stop].startswith(f"{indent} ") and _is_comment(lines[stop]):
        stop += 1
    return range(start, stop)


def _builtins(script: Script) -> set[str]:
    return (script.reads - script.binds) & vars(builtins).keys()


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _is_indented_comment(line: str) -> bool:
    return _is_comment(line) and not line.startswith("#")


def _import_blocks(imports: Iterable[Import]) -> list[str]:
    """The standard library's imports, then other libraries', then ours."""
    blocks = []
    for _, group in itertools.groupby(sorted(imports, key=_import_order), key=_import_group):
        lines = []
        for module, alike in itertools.groupby(group, key=lambda each: each.module):
            items = [each.item for each in alike]
            if not module:
                lines += [f"import {item}" for item in items]
            elif "*" in items:
                lines += [f"from {module} import {item}" for item in items]
            elif len(line := f"from {module} import {', '.join(items)}") <= WIDTH:
                lines.append(line)
            else:
                lines += [f"from {module} import (", *(f"    {item}," for item in items), ")"]
        blocks.append("\n".join(lines))
    return blocks


def _import_group(each: Import) -> int:
    if each.package == "__future__":
        return 0
    if each.package in sys.stdlib_module_names:
        return 1
    return 3 if each.package in OURS else 2


def _import_order(each: Import) -> tuple[int, str, str]:
    return _import_group(each), each.module, each.name
