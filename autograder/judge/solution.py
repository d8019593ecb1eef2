"""A reference solution: its functions, the regions between its markers, and the stubs made from it."""

from __future__ import annotations

import ast
import copy
import re
import textwrap
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from autograder.errors import GradeworkError

Definition = ast.FunctionDef | ast.ClassDef
Node = TypeVar("Node", bound=ast.AST)
MARKER = re.compile(r"\s*#\s*(BEGIN|END) SOLUTION( NO PROMPT)?\s*", re.IGNORECASE)
NEAR_MARKER = re.compile(r"#\s*((begin|end)\W*sol|solution\s*(no prompt)?\s*$)", re.IGNORECASE)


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


def _first_line(node: Definition) -> int:
    return min(part.lineno for part in [node, *node.decorator_list])


@dataclass(frozen=True)
class Region:
    """The lines of two markers, counted from 1, and the definition that they lie in, if any."""

    begin: int
    end: int
    owner: str | None


class Solution:
    """`questions` tells which methods are questions of their own. Any other belongs to its class."""

    def __init__(self, path: Path, questions: Collection[str] = ()) -> None:
        self.path, self._asked = path, {name for name in questions if "." in name}
        try:
            self.text = path.read_text(encoding="utf-8-sig")
            self.tree = ast.parse(self.text, path)
        except (SyntaxError, UnicodeDecodeError) as error:
            raise GradeworkError(f"{path}: {error}") from None
        self.lines = self.text.split("\n")
        self.definitions = {node.name: node for node in self.tree.body if isinstance(node, Definition)}
        self.methods = {
            f"{owner}.{node.name}": node
            for owner, definition in self.definitions.items()
            for node in (definition.body if isinstance(definition, ast.ClassDef) else ())
            if isinstance(node, ast.FunctionDef)
        }
        self.nodes: dict[str, Definition] = {**self.definitions, **self.methods}
        self.regions = self._regions()

    def parameters(self, name: str) -> list[str]:
        node = self.nodes[name]
        return [arg.arg for arg in node.args.args] if isinstance(node, ast.FunctionDef) else []

    def optional(self, name: str) -> list[str]:
        node = self.nodes[name]
        return self.parameters(name)[::-1][: len(node.args.defaults)] if isinstance(node, ast.FunctionDef) else []

    def signature(self, name: str) -> str:
        """The signature without annotations, as a message shows it."""
        node = self.nodes[name]
        if isinstance(node, ast.ClassDef):
            return f"class {name}"
        return f"{name}({ast.unparse(stripped(copy.deepcopy(node.args)))})"

    def uses(self, name: str) -> set[str]:
        """The definitions that `name` can reach, itself included. A method that is a question is reached by none."""
        found, waiting = set[str](), [name]
        while waiting:
            if (current := waiting.pop()) in self.nodes and current not in found:
                found.add(current)
                asked = [self.nodes[x] for x in self._asked if x in self.nodes and x != current]
                parts = [part for part in ast.iter_child_nodes(self.nodes[current]) if part not in asked]
                waiting += [node.id for part in parts for node in ast.walk(part) if isinstance(node, ast.Name)]
        return found

    def edited(self, name: str, edits: Mapping[str, str]) -> str:
        """Source that redefines one function, class or method, with replacements made below its docstring."""
        if name not in self.nodes:
            raise ValueError(f"the reference defines no {name}")
        node = self.nodes[name]
        split = (node.body[0].end_lineno or 0) if ast.get_docstring(node) else node.lineno - 1
        body = "\n".join(self.lines[split : node.end_lineno])
        for old, new in edits.items():
            if body.count(old) != 1:
                raise ValueError(f"`{old}` stands {body.count(old)} times in {name}, not once")
            body = body.replace(old, new)
        return self._in_place(name, "\n".join([*self.lines[_first_line(node) - 1 : split], body]))

    def redefined(self, name: str, text: str) -> str:
        """Source that redefines it as `text`, which is not indented."""
        return self._in_place(name, textwrap.indent(text, " " * self.nodes[name].col_offset))

    def _in_place(self, name: str, text: str) -> str:
        """A method or a class takes the whole file with it, so that subclasses are made again too."""
        node = self.nodes[name]
        if name not in self.methods and isinstance(node, ast.FunctionDef):
            return text
        return "\n".join([*self.lines[: _first_line(node) - 1], text, *self.lines[node.end_lineno :]])

    def secret_regions(self, given: Collection[str] = ()) -> list[Region]:
        """The regions that stay out of the stubs. A given answer brings its private helpers with it."""
        shown = {used for name in given for used in self.uses(name)}

        def is_given(region: Region) -> bool:
            return region.owner in given if region.owner else bool(shown & set(self.helpers_in(region)))

        return [region for region in self.regions if not is_given(region)]

    def helpers_in(self, region: Region) -> list[str]:
        return [name for name, node in self.definitions.items() if region.begin < node.lineno < region.end]

    def stubs(self, given: Collection[str] = ()) -> str:
        lines, secret = list(self.lines), self.secret_regions(given)
        for region in reversed(self.regions):
            if region not in secret:
                del lines[region.end - 1], lines[region.begin - 1]
            elif region.owner:
                indent = lines[region.begin - 1].partition("#")[0]
                lines[region.begin - 1 : region.end] = [f'{indent}raise NotImplementedError("{region.owner}")']
            else:
                del lines[region.begin - 1 : region.end]
        text = re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines)).rstrip() + "\n"
        try:
            ast.parse(text)
        except SyntaxError as error:
            raise GradeworkError(
                f"{self.path}: the SOLUTION markers cut a statement in two, at `{(error.text or '').strip()}`."
            ) from None
        return text

    def _regions(self) -> list[Region]:
        regions, begin = [], None
        for number, line in enumerate(self.lines, 1):
            marker = MARKER.fullmatch(line)
            if not marker:
                if NEAR_MARKER.search(line):
                    raise self._error(number, "write `# BEGIN SOLUTION` or `# END SOLUTION`, alone on its line")
            elif marker[1].upper() == "BEGIN":
                if begin:
                    raise self._error(begin, "BEGIN SOLUTION has no END SOLUTION before the next BEGIN")
                begin = number
            elif not begin:
                raise self._error(number, "END SOLUTION has no BEGIN SOLUTION")
            else:
                regions.append(Region(begin, number, self._owner(begin, number)))
                begin = None
        if begin:
            raise self._error(begin, "BEGIN SOLUTION has no END SOLUTION")
        return regions

    def _owner(self, begin: int, end: int) -> str | None:
        if self.lines[begin - 1].startswith("#"):
            return None
        before = [node for node in self.tree.body if node.lineno < begin]
        if not before or not isinstance(before[-1], Definition) or any(begin < n.lineno < end for n in self.tree.body):
            raise self._error(begin, "an indented BEGIN SOLUTION and its END SOLUTION must lie in one function")
        inside = [name for name, node in self.methods.items() if before[-1].lineno < node.lineno < begin]
        return inside[-1] if inside and inside[-1] in self._asked else before[-1].name

    def _error(self, line: int, message: str) -> GradeworkError:
        return GradeworkError(f"{self.path}, line {line}: {message}.")
