"""Cuts from an answer file the code that belongs to one question, without running any of it."""

from __future__ import annotations

import ast
import re

from hwkit.core.loading import needs, source
from hwkit.core.loading.cells import NO_CELLS, Cells
from hwkit.core.loading.statements import Statement
from hwkit.core.model.target import Target

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
STARTS_DEFINITION = re.compile(r"(def|class)\s|@")
BLANK = re.compile(r"pass|return( None| \.\.\.)?|raise NotImplementedError.*", re.DOTALL)


class AnswerFile:
    """The top-level statements of a student's file, of the stubs or of the reference."""

    def __init__(self, text: str, cells: Cells = NO_CELLS) -> None:
        self._lines = text.split("\n")
        self._statements = source.split(text, "answers.py", cells)

    def is_started(self, target: Target, stubs: AnswerFile) -> bool:
        """Whether the answer holds anything that its stub does not, other than a blank such as `pass`."""
        own = self._own(target, stubs)
        if not all(statement.is_definition for statement in own):
            return True  # It has a syntax error, or is imported or assigned.
        try:
            return bool(_steps(own, target) - _steps(stubs._own(target, stubs), target))
        except RecursionError:
            return True

    def excerpt(self, target: Target, stubs: AnswerFile) -> str:
        """The answer, and then all that it uses and that was not handed out. Docstrings are left out."""
        own = self._own(target, stubs)
        given = {statement.source for statement in stubs._statements}
        parts = [self._text(statement) for statement in own]
        for statement in self._used_by(own):
            if statement not in own and statement.source not in given:
                parts.append(self._text(statement))
        return "\n\n".join(dict.fromkeys(parts))

    def imports(self, target: Target, stubs: AnswerFile) -> set[str]:
        """The modules that the answer uses."""
        return {statement.package for statement in self._used_by(self._own(target, stubs))}

    def _own(self, target: Target, stubs: AnswerFile) -> list[Statement]:
        """What defines the answer. If nothing does, it may be any new function that nothing calls, renamed."""
        own = [statement for statement in self._statements if target.holder in statement.binds]
        if own:
            return own
        known = set[str]()
        for statement in stubs._statements:
            known |= statement.binds
        known |= needs.reachable(self._statements, known)
        return [each for each in self._statements if each.is_definition and not each.binds & known]

    def _used_by(self, own: list[Statement]) -> list[Statement]:
        roots = set[str]()
        for statement in own:
            roots |= statement.binds
        names = needs.reachable(self._statements, roots)
        return [statement for statement in self._statements if statement.binds & names]

    def _text(self, statement: Statement) -> str:
        if statement.node is None:
            return self._around(statement.line)
        left_out = _docstring_lines(statement.node)
        lines = statement.source.split("\n")
        first = (statement.node.end_lineno or 0) - len(lines) + 1
        return "\n".join(line for number, line in enumerate(lines, first) if number not in left_out)

    def _around(self, line: int) -> str:
        """The definition in which a line with a syntax error lies."""
        start = min(line, len(self._lines)) - 1
        while start > 0 and not STARTS_DEFINITION.match(self._lines[start]):
            start -= 1
        stop = line
        while stop < len(self._lines) and not STARTS_DEFINITION.match(self._lines[stop]):
            stop += 1
        return "\n".join(self._lines[start:stop]).rstrip()


def _steps(statements: list[Statement], target: Target) -> set[str]:
    """The simple statements in these definitions, or in the method that the question asks for, without blanks."""
    steps = set()
    for statement in statements:
        assert statement.node
        for node in ast.walk(_method_in(statement.node, target)):
            is_simple = isinstance(node, ast.stmt) and not hasattr(node, "body")
            if is_simple and not _is_constant(node):
                steps.add(ast.unparse(node))
    return {step for step in steps if not BLANK.fullmatch(step)}


def _method_in(node: ast.stmt, target: Target) -> ast.stmt:
    """The part of a definition that is the answer. A class that lacks the method has none."""
    if not target.method or not isinstance(node, ast.ClassDef):
        return node
    for part in reversed(node.body):
        if isinstance(part, DEFINITIONS) and part.name == target.method:
            return part
    return ast.Pass()


def _is_constant(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _docstring_lines(node: ast.stmt) -> set[int]:
    """The numbers of the lines that hold nothing but a docstring."""
    numbers = set[int]()
    for part in ast.walk(node):
        if not isinstance(part, DEFINITIONS) or len(part.body) < 2 or not ast.get_docstring(part):
            continue
        docstring = part.body[0]
        last = docstring.end_lineno or docstring.lineno
        if part.lineno < docstring.lineno and last < part.body[1].lineno:
            numbers.update(range(docstring.lineno, last + 1))
    return numbers
