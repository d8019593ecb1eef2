"""Finds the code that a written question asks about, as in "Quote the line of your `mse_gradient`"."""

from __future__ import annotations

import ast
import re
import textwrap
import warnings

from autograder.build.rubric import WrittenQuestion
from autograder.classes.excerpts import AnswerFile
from autograder.classes.zeros import MAX_CHARACTERS
from autograder.course.course import Assignment
from autograder.judge.headlines import UNPRINTABLE
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.manifest import Question
from hwkit.core.model.target import Target

IN_BACKTICKS = re.compile(r"`([\w.]+)`")


class CodeQuoter:
    """The marker reads this code beside the answer. No mark depends on it."""

    def __init__(self, assignment: Assignment, written: dict[str, WrittenQuestion]) -> None:
        self._stubs = AnswerFile(assignment.stubs)
        self._named: dict[str, list[Question]] = {}
        for label, question in written.items():
            names = set(IN_BACKTICKS.findall(question.text))
            named = [each for each in assignment.manifest.questions if names & _names_of(each)]
            if named:
                self._named[label] = named

    def quote(self, work: Submission | None) -> dict[str, str]:
        """The student's code for each written question that names some, by its label."""
        if not work or not self._named:
            return {}
        file = AnswerFile(work.text, work.cells)
        quoted = {}
        for label, questions in self._named.items():
            excerpts = dict.fromkeys(file.excerpt(question.target, self._stubs) for question in questions)
            code = UNPRINTABLE.sub("?", "\n\n".join(excerpts))
            if len(code) > MAX_CHARACTERS:
                code = code[:MAX_CHARACTERS] + "\n[cut]"
            quoted[label] = code.strip()
        return quoted


def method_alone(code: str, target: Target) -> str:
    """A method out of its class, which may fill many screens. It is empty for a function, or if it is not found."""
    if not target.method:
        return ""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ""
    lines = code.split("\n")
    found = []
    for statement in statements:
        if not isinstance(statement, ast.ClassDef) or statement.name != target.holder:
            continue
        for method in statement.body:
            if isinstance(method, ast.FunctionDef) and method.name == target.method:
                found.append(textwrap.dedent("\n".join(lines[method.lineno - 1 : method.end_lineno])))
    return "\n\n".join(found)


def _names_of(question: Question) -> set[str]:
    return {question.name, question.target.name, question.target.holder}
