"""Makes slips that only the search for a mend can pay for: each earns 0 by its conditions, and is in no catalogue."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator
from itertools import cycle, islice
from random import Random

from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from hwkit.core.feedback.prices import mistakes_alike
from hwkit.core.mending.mender import is_mendable
from hwkit.core.model.manifest import Question
from hwkit.core.model.scoring import deductions

PER_QUESTION = 2
OPERATORS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.MatMult: ast.Mult}


def find(suite: Suite, sandbox: Sandbox) -> list[str]:
    """A task for a judge: whole files with one slip each, spread evenly over the questions.

    They are not chosen for having a mend, so some may cost a whole search in vain.
    """
    found = []
    for question in suite.job.manifest.questions:
        texts = list(_slipped(suite, question))
        Random(0).shuffle(texts)
        needing = (text for text in texts if _needs_the_search(suite, question, text))
        found.append(list(islice(needing, PER_QUESTION)))
    turns = [cycle(texts) for texts in found if texts]
    return [next(texts) for texts in turns * PER_QUESTION]


def _needs_the_search(suite: Suite, question: Question, text: str) -> bool:
    runner = suite.reference.runner(suite.reference.answer(text))
    trial = suite.run(question, False, runner, suite.job.seed)
    return is_mendable(trial) and not deductions(question, trial.results) and not mistakes_alike(trial)


def _slipped(suite: Suite, question: Question) -> Iterator[str]:
    """The reference, with each slip that can be made in the body of this answer."""
    solution = suite.reference.solution
    body = solution.nodes[question.name].body
    inside = {node for statement in body for node in ast.walk(statement)}
    for index, node in enumerate(ast.walk(solution.tree)):
        if node in inside:
            tree = copy.deepcopy(solution.tree)
            if _slip(list(ast.walk(tree))[index]):
                yield ast.unparse(tree)


def _slip(node: ast.AST) -> bool:
    """Make a slip in the node, if it lends itself to one."""
    match node:
        case ast.BinOp() | ast.AugAssign() if type(node.op) in OPERATORS:
            node.op = OPERATORS[type(node.op)]()
        case ast.Constant(value=int(number) | float(number)) if not isinstance(number, bool):
            node.value = number + 1
        case ast.Call(args=[first, second]):
            node.args = [second, first]
        case ast.Call(keywords=[_, *others]):
            node.keywords = others
        case ast.Attribute(attr=name) if len(name) > 4:
            node.attr = name[:-1]
        case _:
            return False
    return True
