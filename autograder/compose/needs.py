"""Works out from the code which questions a question needs beside it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from functools import cached_property

from autograder.compose import scopes
from autograder.course import dropping
from autograder.course.course import Assignment
from hwkit.core.loading import names
from hwkit.core.model.manifest import HIDDEN_SUITE, PUBLIC_SUITE

IN_CODE_FONT = re.compile(r"`([\w.]+)[`(]")


class Needs:
    """What the definitions of one assignment's reference need."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._solution = assignment.solution
        self.questions = [question.name for question in assignment.config.questions]

    def of(self, question: str) -> list[str]:
        """The questions that its answer or its tests call, or that its contract names, and those that they need."""
        reached = names.reachable([question], self._direct)
        return [name for name in self.questions if name in reached and name != question]

    def reached(self, questions: Iterable[str]) -> set[str]:
        """Every name that these questions' answers and tests use, directly or not."""
        mentioned = set[str]()
        for question in questions:
            mentioned |= {question, question.partition(".")[0]}
            for calls in self._tested:
                mentioned |= calls.get(question, set()) & self._solution.definitions.keys()
        return names.reachable(mentioned, self._uses)

    def of_callers(self, mentioned: Iterable[str]) -> set[str]:
        """The questions that code needs which mentions these names of the module. A class is needed whole."""
        found = set[str]()
        for name in names.reachable(mentioned, self._uses):
            found.update(question for question in self.questions if name in (question, question.partition(".")[0]))
        return found

    def named_in(self, text: str) -> set[str]:
        """The definitions that a text names: in code font, or anywhere if the name is no ordinary word."""
        words = {*IN_CODE_FONT.findall(text), *re.findall(r"\w+_\w+", text)}
        return words & self._solution.nodes.keys()

    @cached_property
    def _tested(self) -> list[dict[object, set[str]]]:
        suites = [self._assignment.public / PUBLIC_SUITE, self._assignment.private / HIDDEN_SUITE]
        return [dropping.called_by_tests(suite) for suite in suites]

    @cached_property
    def _direct(self) -> dict[str, set[str]]:
        found = {}
        for position, question in enumerate(self.questions):
            reached = self.reached([question])
            earlier = set(self.questions[:position])
            implied = self._methods_called(question, reached) | self.named_in(self._solution.docstring(question))
            found[question] = reached.intersection(self.questions) | (implied & earlier)
        return found

    def _methods_called(self, question: str, reached: set[str]) -> set[str]:
        """Which method a call or an operator ends in cannot be read, so a class that is used is needed whole."""
        answer = self._solution.nodes[question]
        holder = question.partition(".")[0]
        found = {f"{holder}.{name}" for name in _taken_from_self(answer)}
        has_operator = any(isinstance(node, ast.BinOp) for node in ast.walk(answer))
        for other in reached - {holder}:
            methods = [name for name in self._solution.methods_of(other) if name in self.questions]
            short = {name.partition(".")[2] for name in methods}
            if has_operator or short & {*scopes.attributes(answer), "forward", "__call__"}:
                found.update(methods)
        return found

    @cached_property
    def _uses(self) -> dict[str, set[str]]:
        """The names that each name's statements mention. A method that is a question stands apart from its class."""
        asked = {name: node for name, node in self._solution.methods.items() if name in self.questions}
        found = {name: scopes.read(node) for name, node in asked.items()}
        for statement in self._solution.tree.body:
            for name in names.bound(statement):
                found.setdefault(name, set()).update(scopes.read(statement, without=asked.values()))
        return found


def _taken_from_self(method: ast.AST) -> set[str]:
    attributes = [node for node in ast.walk(method) if isinstance(node, ast.Attribute)]
    return {node.attr for node in attributes if ast.unparse(node.value) == "self"}
