"""Runs the mutants of one question's answer against its hidden tests."""

from __future__ import annotations

import ast
import copy
import resource
import warnings
from collections.abc import Iterator
from contextlib import suppress

from autograder.judge.solution import Definition, stripped
from autograder.judge.suite import Suite
from autograder.sandbox import confine, linux
from autograder.verify.operators import mutations
from hwkit.core.model.manifest import Question

MEMORY_BYTES = 2**30  # A mutated size may ask for any amount.


def hunt(suite: Suite, question: Question, seed: int) -> tuple[list[list[str]], list[list[str]]]:
    """The killed and the surviving mutants of the answer, and of the private helpers that it uses."""
    reference, solution = suite.reference, suite.reference.solution
    if linux.IS_LINUX:
        with suppress(ValueError):
            hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
            resource.setrlimit(resource.RLIMIT_DATA, (confine.data_bytes() + MEMORY_BYTES, hard))
    private = {name for region in solution.regions if not region.owner for name in solution.helpers_in(region)}
    killed, survivors = list[list[str]](), list[list[str]]()
    for name in [question.name, *sorted(private & solution.uses(question.name))]:
        for line, text in _mutants(solution.nodes[name]):
            with warnings.catch_warnings(action="ignore"):
                student = reference.runner(reference.answer(solution.redefined(name, text)))
            trial = suite.run(question, True, student, seed, lambda _: True)
            (killed if trial.findings else survivors).append([name, line])
    return killed, survivors


def _mutants(definition: Definition) -> Iterator[tuple[str, str]]:
    """Each mutant's changed line, which names it wherever the function moves, and its source."""
    bare = stripped(copy.deepcopy(definition))
    for node in ast.walk(bare):
        if isinstance(node, ast.Call):  # zip's strict= is an assertion, not a part of the answer.
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "strict"]
    original = ast.unparse(bare)
    seen = {original}
    for mutated in mutations(original + "\n"):
        with suppress(SyntaxError):
            text = ast.unparse(ast.parse(mutated))
            if text not in seen:
                seen.add(text)
                pairs = zip(text.split("\n"), original.split("\n"), strict=False)
                yield next(new for new, old in pairs if new != old).strip(), text
