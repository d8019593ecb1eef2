"""One top-level statement of an answer file: its code, the names that it sets, and the names that it uses."""

from __future__ import annotations
import __future__

import ast
import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from types import CodeType

from hwkit.core.loading import continued, names
from hwkit.core.loading.names import Definition, Function

ANY_NAME = "*"  # What `from helper import *` binds.
LAZY = __future__.annotations.compiler_flag
CONTINUED = "hwkit.continued"  # The decorator of a part of a class.
MAIN_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__")


@dataclass(frozen=True, eq=False)
class Statement:
    """A top-level statement, which is equal only to itself.

    One that does not compile has an `error`, and neither `code` nor `node`.
    """

    line: int
    text: str  # Of its first line, or of the line with the error.
    code: CodeType | None = None
    binds: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()
    package: str = ""  # That it imports from.
    error: str = ""
    node: ast.stmt | None = None
    lenient: CodeType | None = None  # To run if `code` fails: the same, with annotations left unevaluated.
    dedented: bool = False  # Whether it was indented by mistake.
    is_part: bool = False  # Whether it continues a class. It then binds that class's members, as "Tensor.exp".
    lines: Sequence[str] = field(default=(), repr=False)  # Of the whole file.

    @property
    def source(self) -> str:
        if self.node is None:
            return self.text
        first = self.node.lineno
        if isinstance(self.node, Definition) and self.node.decorator_list:
            first = self.node.decorator_list[0].lineno
        return "\n".join(self.lines[first - 1 : self.node.end_lineno])

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, Definition)

    @property
    def is_idle(self) -> bool:
        """Whether it does no work as the file loads: a definition, or a main guard."""
        return self.is_definition or is_main_guard(self.node)

    @property
    def is_stub(self) -> bool:
        """Whether it defines something that is not started."""
        return isinstance(self.node, Definition) and is_stub(self.node)

    @property
    def started(self) -> set[str]:
        """The names that it sets to something other than a stub. A class with a stub among them has its methods."""
        started = set() if self.is_stub else set(self.binds)
        if isinstance(self.node, ast.ClassDef):
            for part in self.node.body:
                if isinstance(part, Function) and not is_stub(part):
                    started.add(f"{self.node.name}.{part.name}")
        return started


def is_main_guard(node: ast.AST | None) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) in MAIN_GUARDS


def compiled(node: ast.stmt, lines: Sequence[str], path: str, lazy: bool) -> list[Statement]:
    """The statements that one node of the file at `path` makes. Raises SyntaxError.

    Annotations are not evaluated, so one that names a missing package costs nothing. But a decorator may read
    them, so a decorated definition is first tried as Python would run it, unless the file itself is `lazy`.
    """
    text = lines[node.lineno - 1][:400].strip()
    statement = Statement(line=node.lineno, text=text, node=node, lines=lines)
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [_one_import(statement, node, alias, path) for alias in node.names]

    if isinstance(node, ast.ClassDef) and CONTINUED in map(ast.unparse, node.decorator_list):
        return [_part(statement, node, path)]

    code = _compile(node, path, LAZY)
    if _does_nothing(node):
        return []
    if isinstance(node, ast.If) and is_main_guard(node) and not node.orelse:
        return [replace(statement, code=code, uses=frozenset({"__name__"}))]

    uses = names.looked_up(code)
    lenient = None
    if isinstance(node, ast.ClassDef) or (isinstance(node, Function) and node.decorator_list):
        strict = _compile(node, path, flags=0)
        uses |= names.looked_up(strict)
        if not lazy and strict != code:
            lenient = code
            code = strict
    binds = names.bound(node)
    return [replace(statement, code=code, lenient=lenient, binds=frozenset(binds), uses=frozenset(uses))]


def _part(statement: Statement, node: ast.ClassDef, path: str) -> Statement:
    """A part of a class imports the kit by itself, since a notebook's first cell is not run here."""
    decorator = ast.parse(f"__import__('{continued.__name__}', fromlist=['continued']).continued", mode="eval").body
    for piece in ast.walk(decorator):
        ast.copy_location(piece, node.decorator_list[0])
    runnable = copy.copy(node)
    runnable.decorator_list = [decorator]
    code = _compile(runnable, path, LAZY)
    binds = set[str]()
    for member in node.body:
        binds.update(f"{node.name}.{name}" for name in names.bound(member))
    return replace(statement, code=code, binds=frozenset(binds), uses=frozenset(names.looked_up(code)), is_part=True)


def _one_import(whole: Statement, node: ast.Import | ast.ImportFrom, alias: ast.alias, path: str) -> Statement:
    """`import a, b` counts as two statements, so that a missing b does not lose a."""
    part = copy.copy(node)
    part.names = [alias]
    module = alias.name if isinstance(node, ast.Import) else node.module or ""
    return replace(
        whole,
        node=part,
        code=_compile(part, path, LAZY),
        binds=frozenset(names.bound(part)),
        package=module.partition(".")[0],
    )


def _compile(node: ast.stmt, path: str, flags: int) -> CodeType:
    return compile(ast.Module([node], []), path, "exec", flags, dont_inherit=True)


def _does_nothing(node: ast.stmt) -> bool:
    """A docstring, or a pasted line of output that happens to be Python, such as `loss: 0.31`."""
    match node:
        case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.AnnAssign(value=None):
            return True
    return False


def is_stub(node: Definition) -> bool:
    body = [part for part in node.body if not _does_nothing(part)]
    if isinstance(node, ast.ClassDef):
        return any(isinstance(part, Function) and is_stub(part) for part in body)
    if len(body) == 1:
        return ast.unparse(body[0]).startswith("raise NotImplementedError")
    return not body
