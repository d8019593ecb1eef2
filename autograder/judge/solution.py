"""A reference solution: its functions, the regions between its markers, and the stubs made from it."""

from __future__ import annotations

import ast
import copy
import functools
import re
import textwrap
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from autograder.errors import GradeworkError
from autograder.judge import markers
from autograder.judge.markers import Region
from hwkit.core.loading import names, starter

Definition = ast.FunctionDef | ast.ClassDef
Node = TypeVar("Node", bound=ast.AST)


def stripped(tree: Node) -> Node:
    """Take the docstrings and annotations out of `tree`, and return it."""
    for node in ast.walk(tree):
        if isinstance(node, Definition) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.AnnAssign):
            node.annotation = ast.Name("object")
    return tree


def _first_line(node: ast.stmt) -> int:
    if isinstance(node, Definition) and node.decorator_list:
        return node.decorator_list[0].lineno
    return node.lineno


class Solution:
    """The file with an assignment's answers.

    `questions` tells which methods are questions of their own. Any other method belongs to its class.
    A *helper* is a statement between two markers at the top level.
    """

    def __init__(self, path: Path, questions: Collection[str] = ()) -> None:
        self.path = path
        try:
            self.text = path.read_text(encoding="utf-8-sig")
            self.tree = ast.parse(self.text, path)
        except (SyntaxError, UnicodeDecodeError) as error:
            raise GradeworkError(f"{path}: {error}") from None
        self.lines = self.text.split("\n")
        self.definitions = {node.name: node for node in self.tree.body if isinstance(node, Definition)}
        self.methods = self._methods()
        self.nodes: dict[str, Definition] = {**self.definitions, **self.methods}
        self._asked_methods = {name: node for name, node in self.methods.items() if name in questions}
        self.regions = self._regions()

    def parameters(self, name: str) -> list[str]:
        node = self.nodes[name]
        if isinstance(node, ast.ClassDef):
            return []
        return [argument.arg for argument in node.args.args]

    def optional(self, name: str) -> list[str]:
        """The parameters that have a default, last first."""
        node = self.nodes[name]
        if isinstance(node, ast.ClassDef):
            return []
        return self.parameters(name)[::-1][: len(node.args.defaults)]

    def methods_of(self, holder: str) -> list[str]:
        """The full names of a class's methods. A function has none."""
        return [name for name in self.methods if name.startswith(f"{holder}.")]

    def signature(self, name: str) -> str:
        """The signature without annotations, as a message shows it."""
        node = self.nodes[name]
        if isinstance(node, ast.ClassDef):
            return f"class {name}"
        arguments = stripped(copy.deepcopy(node.args))
        return f"{name}({ast.unparse(arguments)})"

    def docstring(self, name: str) -> str:
        """The docstring of a definition. That of a class has those of its methods after it."""
        parts = [ast.get_docstring(self.nodes[part]) for part in [name, *self.methods_of(name)]]
        return "\n\n".join(part for part in parts if part)

    def uses(self, name: str) -> set[str]:
        """The definitions that `name` can reach, itself included. A method that is a question is reached by none."""
        return names.reachable([name], self._direct_uses) & self.nodes.keys()

    def helpers_of(self, answers: Collection[str]) -> list[ast.stmt]:
        """The helpers that these answers need, without those that only another answer which they call needs."""
        needs = defaultdict[str, set[str]](set)
        for name, used in self._direct_uses.items():
            needs[name] |= used
        for statement in self.tree.body:
            if not isinstance(statement, Definition):
                for name in names.bound(statement):
                    needs[name] |= names.used(statement)
        others = {region.owner for region in self.regions if region.owner and region.owner not in answers}
        reached = names.reachable(answers, needs, known=others)
        return [helper for helper in self.helpers if names.bound(helper) & reached]

    @property
    def helpers(self) -> list[ast.stmt]:
        outermost = [region for region in self.regions if not region.owner]
        return [node for node in self.tree.body if any(region.holds(node) for region in outermost)]

    def helpers_in(self, region: Region) -> list[str]:
        return [name for name, node in self.definitions.items() if region.holds(node)]

    def lines_of_answer(self, name: str) -> list[str]:
        """The lines between an answer's markers."""
        found: list[str] = []
        for region in self.regions:
            if region.owner == name:
                found += region.code
        return found

    def starter(self, name: str) -> dict[str, str]:
        """The body of each of an answer's stubs that does more than raise, by the name of its function or method."""
        found = {}
        for part in [name, *self.methods_of(name)]:
            inside = [region for region in self.regions if self._function_of(region) == part]
            if inside and part in self._stub_functions:
                body = starter.body_of(self._stub_functions[part])
                if body != f"raise NotImplementedError({name!r})":
                    found[part] = body
        return found

    def lines_of(self, statement: ast.stmt) -> list[str]:
        return self.lines[_first_line(statement) - 1 : statement.end_lineno]

    def edited(self, name: str, edits: Mapping[str, str]) -> str:
        """Source that redefines one function, class or method, with replacements made below its docstring."""
        if name not in self.nodes:
            raise ValueError(f"the reference defines no {name}")
        node = self.nodes[name]
        split = node.lineno - 1
        if ast.get_docstring(node):
            split = node.body[0].end_lineno or split
        head = self.lines[_first_line(node) - 1 : split]
        lines = list(self.lines)
        for region in self.regions:
            if not region.code:  # Starter code in quotes, which may repeat a part of the answer.
                lines[region.begin - 1 : region.end] = [""] * (region.end - region.begin + 1)
        body = "\n".join(lines[split : node.end_lineno])
        for old, new in edits.items():
            if body.count(old) != 1:
                raise ValueError(f"`{old}` stands {body.count(old)} times in {name}, not once")
            body = body.replace(old, new)
        return self._in_place(name, "\n".join([*head, body]))

    def redefined(self, name: str, text: str) -> str:
        """Source that redefines it as `text`, which is not indented."""
        indent = " " * self.nodes[name].col_offset
        return self._in_place(name, textwrap.indent(text, indent))

    def stubs(self, written: Collection[str] = ()) -> str:
        """The file with a stub for each answer but those in `written`, which keep the helpers that they need."""
        helpers = self.helpers_of(written)
        lines = list(self.lines)
        for region in reversed(self.regions):
            lines[region.begin - 1 : region.end] = self._in_stubs(region, written, helpers)
        text = re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines)).rstrip() + "\n"
        try:
            ast.parse(text)
        except SyntaxError as error:
            line = (error.text or "").strip()
            why = "the SOLUTION markers cut a statement in two, or the starter code is not Python"
            raise GradeworkError(f"{self.path}: {why}, at `{line}`.") from None
        return text

    def _in_stubs(self, region: Region, written: Collection[str], helpers: list[ast.stmt]) -> list[str]:
        """The lines that take the place of a region."""
        if region.owner in written:
            return list(region.code)
        if region.owner:
            function = self._function_of(region)
            first = next(other for other in self.regions if self._function_of(other) == function)
            return region.stub(is_first=region is first)
        lines = []
        for helper in helpers:
            if region.holds(helper):
                lines += [*self.lines_of(helper), "", ""]
        return lines

    def _function_of(self, region: Region) -> str | None:
        """The function or the method that a region lies in."""
        if not region.owner:
            return None
        methods = [name for name in self.methods_of(region.owner) if self.methods[name].lineno < region.begin]
        return methods[-1] if methods else region.owner

    @functools.cached_property
    def _stub_functions(self) -> dict[str, ast.FunctionDef]:
        found = {}
        for node in ast.parse(self.stubs()).body:
            if isinstance(node, ast.FunctionDef):
                found[node.name] = node
            elif isinstance(node, ast.ClassDef):
                found |= {f"{node.name}.{part.name}": part for part in node.body if isinstance(part, ast.FunctionDef)}
        return found

    def _in_place(self, name: str, text: str) -> str:
        """A method or a class takes the whole file with it, so that subclasses are made again too."""
        node = self.nodes[name]
        if name not in self.methods and isinstance(node, ast.FunctionDef):
            return text
        before = self.lines[: _first_line(node) - 1]
        after = self.lines[node.end_lineno :]
        return "\n".join([*before, text, *after])

    @functools.cached_property
    def _direct_uses(self) -> dict[str, set[str]]:
        """The names that each definition mentions."""
        found = {}
        for name, node in self.nodes.items():
            others = [method for method in self._asked_methods.values() if method is not node]
            found[name] = names.used(node, without=others)
        return found

    def _methods(self) -> dict[str, ast.FunctionDef]:
        found = {}
        for holder, definition in self.definitions.items():
            if isinstance(definition, ast.ClassDef):
                for node in definition.body:
                    if isinstance(node, ast.FunctionDef):
                        found[f"{holder}.{node.name}"] = node
        return found

    def _regions(self) -> list[Region]:
        try:
            found = list(markers.regions(self.lines))
        except markers.Misplaced as error:
            raise self._error(error.line, str(error)) from None
        return [replace(region, owner=self._owner(region.begin, region.end)) for region in found]

    def _owner(self, begin: int, end: int) -> str | None:
        if self.lines[begin - 1].startswith("#"):
            return None
        before = [node for node in self.tree.body if node.lineno < begin]
        between = [node for node in self.tree.body if begin < node.lineno < end]
        if between or not before or not isinstance(before[-1], Definition):
            raise self._error(begin, "an indented BEGIN SOLUTION and its END SOLUTION must lie in one function")
        holder = before[-1]
        methods = [name for name, node in self.methods.items() if holder.lineno < node.lineno < begin]
        if methods and methods[-1] in self._asked_methods:
            return methods[-1]
        return holder.name

    def _error(self, line: int, message: str) -> GradeworkError:
        return GradeworkError(f"{self.path}, line {line}: {message}.")
