"""Finds the code that a written question asks about, as in "Quote the line of your `mse_gradient`"."""

from __future__ import annotations

import re

from autograder.build.rubric import WrittenQuestion
from autograder.classes.excerpts import AnswerFile
from autograder.classes.zeros import MAX_CHARACTERS
from autograder.course.course import Assignment
from autograder.judge.headlines import UNPRINTABLE
from hwkit.core.loading.submissions import Submission
from hwkit.core.model.manifest import Question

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


def _names_of(question: Question) -> set[str]:
    return {question.name, question.target.name, question.target.holder}
