"""One top-level statement of an answer file: its code, the names that it sets, and the names that it uses."""

from __future__ import annotations
import __future__

import ast
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import CodeType

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
ANY_NAME = "*"  # What `from helper import *` binds.
LAZY = __future__.annotations.compiler_flag


@dataclass(frozen=True, eq=False)
class Statement:
    """One that does not compile has an `error`, and neither `code` nor `node`. Statements are equal by identity."""

    line: int
    text: str  # Of its first line, or of the line with the error.
    code: CodeType | None
    binds: frozenset[str]
    uses: frozenset[str]
    package: str = ""  # That it imports from.
    error: str = ""
    node: ast.stmt | None = None
    lenient: CodeType | None = None  # To run if `code` fails: the same, with annotations left unevaluated.
    dedented: bool = False  # Whether it was indented by mistake.
    lines: Sequence[str] = field(default=(), repr=False)  # Of the whole file.

    @property
    def source(self) -> str:
        if self.node is None:
            return self.text
        first = min(part.lineno for part in [self.node, *getattr(self.node, "decorator_list", [])])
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
        return isinstance(self.node, Definition) and _is_stub(self.node)

    @property
    def started(self) -> set[str]:
        """The names that it sets to something other than a stub. A class with a stub among them has its methods."""
        if isinstance(self.node, ast.ClassDef):
            methods = [part for part in self.node.body if isinstance(part, Function)]
            written = {f"{self.node.name}.{method.name}" for method in methods if not _is_stub(method)}
            return written if self.is_stub else {*written, *self.binds}
        return set() if self.is_stub else set(self.binds)


def is_main_guard(node: ast.AST | None) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) in ("__name__ == '__main__'", "'__main__' == __name__")


def compiled(node: ast.stmt, lines: Sequence[str], path: str, lazy: bool) -> Iterator[Statement]:
    """`import a, b` counts as two statements, so that a missing b does not lose a.

    Annotations are not evaluated, so one that names a missing package costs nothing. But a decorator may read
    them, so a decorated definition is first tried as Python would run it, unless the file itself is `lazy`.
    """

    def build(part: ast.stmt, flags: int = LAZY) -> CodeType:
        return compile(ast.Module([part], []), path, "exec", flags, dont_inherit=True)

    line, text = node.lineno, lines[node.lineno - 1][:400].strip()
    if isinstance(node, ast.Import | ast.ImportFrom):
        for alias in node.names:
            part = copy.copy(node)
            part.names = [alias]
            package = (alias.name if isinstance(node, ast.Import) else node.module or "").partition(".")[0]
            code = build(part)
            yield Statement(line, text, code, frozenset(bound(part)), frozenset(), package, node=part, lines=lines)
        return
    code, lenient = build(node), None
    uses = set(_names(code))
    if isinstance(node, ast.ClassDef) or getattr(node, "decorator_list", None):
        strict = build(node, 0)
        uses.update(_names(strict))
        if not lazy and strict != code:
            code, lenient = strict, code
    if isinstance(node, ast.If) and is_main_guard(node) and not node.orelse:
        yield Statement(line, text, code, frozenset(), frozenset({"__name__"}), node=node, lines=lines)
    elif not _does_nothing(node):
        yield Statement(line, text, code, frozenset(bound(node)), frozenset(uses), "", "", node, lenient, lines=lines)


def bound(node: ast.AST) -> Iterator[str]:
    """The names that a statement sets, or whose contents it sets."""
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            yield name
        case ast.alias(name=name, asname=asname):
            yield asname or name.partition(".")[0]
        case ast.Name(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            yield from root(node)
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="append" | "extend" | "update"), args=[_]):
            yield name
        case ast.MatchAs(name=str(name), pattern=None):
            yield name
        case ast.comprehension():
            pass  # Its variable is its own.
        case _:
            for child in ast.iter_child_nodes(node):
                yield from bound(child)


def root(node: ast.AST) -> list[str]:
    """The `a` of `a.b[c].d`, if there is one."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return [node.id] if isinstance(node, ast.Name) else []


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _does_nothing(node: ast.stmt) -> bool:
    """A docstring, or a pasted line of output that happens to be Python, such as `loss: 0.31`."""
    match node:
        case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.AnnAssign(value=None):
            return True
    return False


def _is_stub(node: Definition) -> bool:
    body = [part for part in node.body if not _does_nothing(part)]
    if isinstance(node, ast.ClassDef):
        return any(isinstance(part, Function) and _is_stub(part) for part in body)
    return not body or (len(body) == 1 and ast.unparse(body[0]).startswith("raise NotImplementedError"))
