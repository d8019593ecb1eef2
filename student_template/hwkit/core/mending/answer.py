"""The part of a student's file that a mend may edit, and how much of it is the student's own work."""

from __future__ import annotations

import ast
import copy
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from hwkit.core.loading import needs
from hwkit.core.loading.loader import Loaded
from hwkit.core.mending import blocks, patches, syntax, tables
from hwkit.core.mending.patches import Patch
from hwkit.core.mending.scope import Scope
from hwkit.core.model.manifest import Manifest, Question
from hwkit.core.model.result import Result

MAX_NODES = 1500  # Of a function that is worth trying.
MAX_KEYS = 40  # Of dictionaries and attributes, which an edit may put in place of another.
MAX_NUMBERS = 8  # From the docstring.
NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?:e-?\d+)?")
QUOTED = re.compile(r'"([^"\n]{1,20})"')


class Answer:
    """One answer, as trees that edits change and change back.

    `functions` holds every function and method that it can come to, by name. A syntax error in one of them may have
    been mended already, and then `repairs` has the line of that edit.
    """

    def __init__(self, question: Question, loaded: Loaded, manifest: Manifest) -> None:
        self.question = question
        self.loaded = loaded
        self.manifest = manifest
        self.functions: dict[str, ast.FunctionDef] = {}
        self.repairs: dict[str, int] = {}
        for name, function in self._definitions(loaded):
            self.functions[name] = copy.deepcopy(function)

    @property
    def editable(self) -> list[str]:
        """The answer itself, and then the student's own helpers. Other answers and given code are not edited."""
        handed_out = {*self.manifest.names, *self.manifest.given, *(method.name for method in self.manifest.methods)}
        own = []
        helpers = []
        for name, function in self.functions.items():
            if len(list(ast.walk(function))) > MAX_NODES:
                continue
            if self.question.covers(name):
                own.append(name)
            elif name not in handed_out and name.partition(".")[0] not in self.manifest.names:
                helpers.append(name)
        return own + sorted(helpers)

    @property
    def has_work(self) -> bool:
        """Whether it computes anything. A stub, starter code, a constant, an input handed back and a table do not."""
        own = [name for name in self.functions if self.question.covers(name)]
        return any(_work(self.functions[name]) - _work(self._starter(name)) for name in own)

    def size(self, names: list[str]) -> int:
        """How many words of these functions the student wrote."""
        given = Counter[str]()
        for name in names:
            given.update(_word(node) for node in _nodes(self._starter(name)))
        return (self.words(names) - given).total()

    def _starter(self, name: str) -> ast.FunctionDef:
        """The function with the body that it was handed out with."""
        function = copy.copy(self.functions[name])
        function.body = ast.parse(self.question.starter.get(name, "")).body
        return function

    def repaired(self) -> Iterator[Answer]:
        """The answers that one edit makes of this one, if it has a syntax error."""
        name = self.question.name
        for line, statements in syntax.repairs(self.loaded, name):
            loaded = Loaded(work=self.loaded.work, filename=self.loaded.filename, statements=statements)
            answer = Answer(self.question, loaded, self.manifest)
            if name in answer.functions:
                answer.repairs[name] = line
                yield answer

    def patch(self, name: str, counting: bool) -> Patch | None:
        """The patch for one function as it now stands. A `counting` one counts its steps."""
        paths = [statement.code.co_filename for statement in self.loaded.statements if statement.code]
        return patches.compiled(name, self.functions[name], paths[0], counting, is_new=name in self.repairs)

    def patches(self, names: Iterable[str], counting: bool) -> list[Patch]:
        found = [self.patch(name, counting) for name in names]
        return [patch for patch in found if patch]

    def words(self, names: Iterable[str]) -> Counter[str]:
        """The names, numbers and operators in these functions. They measure how much an edit supplies."""
        words = Counter[str]()
        for name in names:
            words.update(_word(node) for node in _nodes(self.functions[name]))
        del words[""]
        return words

    def scope(self, results: list[Result]) -> Scope:
        """What an edit may draw on: the file, the docstring as it was handed out, and these public results."""
        docstring = self.question.docstring
        numbers = [float(text) if set(text) & set(".e") else int(text) for text in NUMBER.findall(docstring)]
        return Scope(
            functions=self._callable(),
            modules=tables.MODULES,
            keys=self._keys(results),
            framework=self.manifest.framework_of(self.question.name),
            numbers=list(dict.fromkeys(numbers))[:MAX_NUMBERS],
            mentioned=frozenset(re.findall(r"[a-z_]+", docstring.lower())),
        )

    def _definitions(self, loaded: Loaded) -> Iterator[tuple[str, ast.FunctionDef]]:
        for name in sorted(needs.reachable(loaded.statements, [self.question.target.holder])):
            found = loaded.definitions(name)
            node = found[-1].node if found else None
            if isinstance(node, ast.FunctionDef):
                yield name, node
            elif isinstance(node, ast.ClassDef):
                for method in node.body:
                    if isinstance(method, ast.FunctionDef):
                        yield f"{name}.{method.name}", method

    def _callable(self) -> dict[str, list[str]]:
        """The file's functions that an edit may call, with their parameters. A later answer would only hide the bug."""
        names = self.manifest.names
        later = names[names.index(self.question.name) :]
        functions = {}
        for statement in self.loaded.statements:
            node = statement.node
            if isinstance(node, ast.FunctionDef) and node.name not in later:
                functions[node.name] = [arg.arg for arg in node.args.args]
        return dict(sorted(functions.items()))

    def _keys(self, results: list[Result]) -> list[str]:
        """The attributes that its class sets, the keys that the tests give or it uses, and the docstring's strings."""
        keys: list[object] = []
        holder = self.question.target.holder
        nodes: list[ast.AST] = []
        for name, function in self.functions.items():
            if name.partition(".")[0] == holder:
                nodes += _nodes(function)
        for node in nodes:
            match node:
                case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                    keys.append(node.attr)
        for result in results[:8]:
            for call in result.calls[:1]:
                keys += _keys_in(list(call.arguments.values()))
        for node in nodes:
            match node:
                case ast.Subscript(slice=ast.Constant(value=key)) | ast.Attribute(value=ast.Name(id="self"), attr=key):
                    keys.append(key)
        keys += QUOTED.findall(self.question.docstring)
        return [key for key in dict.fromkeys(keys) if isinstance(key, str)][:MAX_KEYS]


def _nodes(function: ast.FunctionDef) -> Iterator[ast.AST]:
    """The nodes of its body. A table of constants counts as one, and what only checks or prints as none."""
    waiting: list[ast.AST] = list(reversed(function.body))
    while waiting:
        node = waiting.pop()
        if blocks.is_docstring(node) or blocks.is_print(node) or isinstance(node, ast.Raise | ast.Assert):
            continue
        if _is_table(node):
            yield ast.Constant(...)
            continue
        yield node
        waiting += reversed(list(ast.iter_child_nodes(node)))


def _is_table(node: ast.AST) -> bool:
    if not isinstance(node, ast.List | ast.Tuple | ast.Dict | ast.Set):
        return False
    parts = list(ast.walk(node))
    constants = [part for part in parts if isinstance(part, ast.Constant)]
    return len(constants) > 6 and not any(isinstance(part, ast.Name) for part in parts)


def _work(function: ast.FunctionDef) -> Counter[str]:
    local = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
    local |= {node.id for node in ast.walk(function) if isinstance(node, ast.Name) and type(node.ctx) is ast.Store}
    return Counter(_deed(node) for node in _nodes(function) if _is_work(node, local))


def _deed(node: ast.AST) -> str:
    """What a node does, whatever it does it to. A name in a gap of the starter code does not make that new work."""
    if isinstance(node, ast.Call):
        return ast.unparse(node.func)
    return type(getattr(node, "op", node)).__name__


def _is_work(node: ast.AST, local: set[str]) -> bool:
    match node:
        case ast.Subscript(value=ast.Name(id=name)):
            return name in local  # Otherwise it only looks something up in a table.
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name not in tables.IDLE_FUNCTIONS
        case ast.Subscript(value=ast.Attribute(attr="shape")):
            return False
        case ast.Attribute(attr=name):
            return name in tables.LOST_ATTRIBUTES
    return isinstance(node, ast.BinOp | ast.AugAssign | ast.Compare | ast.Subscript | ast.Call)


def _word(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name, ctx=ast.Load()) if name not in (*tables.MODULES, "self"):
            return name
        case ast.Attribute(attr=name):
            return name
        case ast.Constant(value=value):
            return repr(value)
        case ast.operator() | ast.cmpop() | ast.unaryop() | ast.boolop() | ast.Subscript():
            return type(node).__name__
    return ""


def _keys_in(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _keys_in(item)
