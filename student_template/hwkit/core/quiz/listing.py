"""An answer as a paper prints it: one statement a line, and nothing that would give a key away."""

from __future__ import annotations

import ast
import copy
from dataclasses import dataclass

from hwkit.core.loading.loader import Loaded
from hwkit.core.loading.statements import Statement
from hwkit.core.mending import blocks, patches
from hwkit.core.mending.patches import Patch
from hwkit.core.model.manifest import Manifest, Question
from hwkit.core.quiz.items import rows_of

MAX_ROWS = 16  # Of an answer with its helpers. More is too much to read in two minutes.
MAX_CHARACTERS = 600
IDLE_WORDS = ("def", "else:", "try:", "pass", "import", "from", "break", "continue", "raise")


@dataclass(frozen=True)
class Listing:
    """The function or method `name`. Its `text` is both what is printed and what is run."""

    name: str
    text: str
    helpers: list[str]  # The lines of the student's own functions and constants that it uses.
    path: str  # Of the file, so that this code counts as the student's.

    @property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @property
    def characters(self) -> int:
        """How much there is to read."""
        return sum(len(line.strip()) for line in [*self.helpers, *self.lines])

    def tree(self) -> ast.FunctionDef:
        (function,) = ast.parse(self.text).body
        assert isinstance(function, ast.FunctionDef)
        return function

    @property
    def working_lines(self) -> list[int]:
        """The numbers of the lines that could hold a slip."""
        numbers = range(self.tree().lineno + 1, len(self.lines) + 1)
        return [number for number in numbers if self.lines[number - 1].split()[0] not in IDLE_WORDS]

    def line(self, number: int) -> str:
        """One line as it is printed, without its indentation."""
        return _tidied(self.lines[number - 1]).strip()

    def printed(self, comments: dict[int, str] | None = None) -> list[str]:
        """The helpers, and then the numbered lines. `comments` are by line."""
        printed = [f"    {_tidied(line)}" for line in self.helpers]
        for number, line in enumerate(self.lines, 1):
            text = f"{number:>2}  {_tidied(line)}"
            if comments and number in comments:
                text += f"  # {comments[number]}"
            printed.append(text)
        owner, dot, _ = self.name.partition(".")
        if dot:
            printed[len(self.helpers)] += f"  # in class {owner}"
        return printed

    def patch(self, tree: ast.FunctionDef | None = None, counting: bool = True) -> Patch | None:
        """The patch that puts this code, or `tree`, in the answer's place."""
        return patches.compiled(self.name, tree or self.tree(), self.path, counting, is_new=False)


def listing_of(question: Question, loaded: Loaded, manifest: Manifest) -> Listing | None:
    """The answer to a question, or None if it is too long or is no plain `def`. Of a class, its longest method."""
    if question.measure or not loaded.definitions(question.target.holder):
        return None
    try:
        listing = _listing(question, loaded, manifest)
    except RecursionError:  # An expression of hundreds of terms.
        return None
    is_short = listing and rows_of(listing.printed()) <= MAX_ROWS and listing.characters <= MAX_CHARACTERS
    return listing if is_short else None


def _listing(question: Question, loaded: Loaded, manifest: Manifest) -> Listing | None:
    statements = loaded.kept or loaded.statements  # A notebook's kernel has run them, and not the loader.
    functions: dict[str, ast.FunctionDef] = {}
    for statement in statements:
        node = statement.node
        if isinstance(node, ast.FunctionDef):
            functions[node.name] = node
        elif isinstance(node, ast.ClassDef):
            methods = [method for method in node.body if isinstance(method, ast.FunctionDef)]
            functions |= {f"{node.name}.{method.name}": method for method in methods}

    handed_out = {*manifest.names, *manifest.given, *(method.name for method in manifest.methods)}
    names = [name for name in functions if question.covers(name) and name in handed_out]
    names = [name for name in names if not name.endswith(".__init__")] or names
    if not names:
        return None
    name = max(names, key=lambda name: len(written(_cleaned(functions[name]))))
    function = _cleaned(functions[name])

    own = {other: node for other, node in functions.items() if other not in handed_out}
    helpers = _helpers(function, question.target.holder, {**_constants(statements), **own})
    constructor = functions.get(f"{question.name}.__init__")
    if constructor and constructor is not functions[name]:
        helpers = [*written(_cleaned(constructor)).split("\n"), *helpers]
    path = next(statement.code.co_filename for statement in statements if statement.code)
    return Listing(name, written(function), helpers, path)


def written(tree: ast.AST) -> str:
    """The text of a tree, without blank lines."""
    return "\n".join(line for line in ast.unparse(tree).split("\n") if line.strip())


def _constants(statements: list[Statement]) -> dict[str, ast.stmt]:
    constants: dict[str, ast.stmt] = {}
    for statement in statements:
        if isinstance(statement.node, ast.Assign | ast.AnnAssign):
            constants |= dict.fromkeys(sorted(statement.binds), statement.node)
    return constants


def _helpers(function: ast.FunctionDef, holder: str, known: dict[str, ast.stmt]) -> list[str]:
    """The lines of those `known` definitions that the function uses, itself or through another."""
    used: list[ast.stmt] = [function]
    found = set()
    for definition in used:
        nodes = list(ast.walk(definition))
        local = {node.arg for node in nodes if isinstance(node, ast.arg)}
        local |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        names = [node.id for node in nodes if isinstance(node, ast.Name) and node.id not in local]
        names += [f"{holder}.{node.attr}" for node in nodes if isinstance(node, ast.Attribute)]
        for name in names:
            if name in known and name not in found:
                found.add(name)
                helper = known[name]
                used.append(_cleaned(helper) if isinstance(helper, ast.FunctionDef) else helper)
    lines = []
    for text in dict.fromkeys(map(written, used[1:])):
        lines += text.split("\n")
    return lines


def _cleaned(function: ast.FunctionDef) -> ast.FunctionDef:
    """A copy without docstrings, annotations, prints and assertions. Like comments, they often state a shape."""
    cleaned = copy.deepcopy(function)
    _Cleaner().visit(cleaned)
    return ast.fix_missing_locations(cleaned)


class _Cleaner(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST | None:
        if blocks.is_docstring(node) or blocks.is_print(node) or isinstance(node, ast.Assert):
            return None
        if isinstance(node, ast.AnnAssign):
            return self.visit(ast.Assign([node.target], node.value)) if node.value else None
        if isinstance(node, ast.arg):
            node.annotation = None
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        self.generic_visit(node)
        if getattr(node, "body", None) == []:
            vars(node)["body"] = [ast.Pass()]
        return node


def _tidied(line: str) -> str:
    """The line without the brackets that `ast.unparse` adds and people leave out, such as those of `return a, b`."""
    try:
        (statement,) = ast.parse(line.strip()).body
    except SyntaxError:  # The head of a block.
        return line
    for node in ast.walk(statement):
        if isinstance(node, ast.GeneratorExp):
            line = line.replace(f"({ast.unparse(node)})", ast.unparse(node))
    match statement:
        case ast.Return(value=ast.Tuple() as values) | ast.Assign(targets=[ast.Tuple()], value=ast.Tuple() as values):
            bracketed = ast.unparse(values)
            if len(values.elts) > 1 and line.endswith(bracketed):
                return line.removesuffix(bracketed) + bracketed[1:-1]
    return line
