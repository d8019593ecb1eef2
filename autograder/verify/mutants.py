"""Runs the mutants of one question's answer against its hidden tests."""

from __future__ import annotations

import ast
import copy
import resource
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from autograder.judge.solution import Definition, Solution, stripped
from autograder.judge.suite import Suite
from autograder.sandbox import confine, linux
from hwkit.core.mending.edits import human_edits
from hwkit.core.model.manifest import Question

MEMORY_BYTES = 2**30  # A mutated size may ask for any amount.


def hunt(suite: Suite, question: Question, seed: int) -> tuple[list[list[str]], list[list[str]]]:
    """The killed and the surviving mutants of the answer, and of the private helpers that it uses."""
    reference = suite.reference
    solution = reference.solution
    limit_memory()
    killed = []
    survivors = []
    for name in [question.name, *_private_helpers(solution, question.name)]:
        for line, text in mutants(solution.nodes[name]):
            with warnings.catch_warnings(action="ignore"):
                student = reference.runner(reference.answer(solution.redefined(name, text)))
            trial = suite.run(question, hidden=True, runner=student, seed=seed, enough=lambda _: True)
            if trial.has_failed:
                killed.append([name, line])
            else:
                survivors.append([name, line])
    return killed, survivors


def mutants(definition: Definition) -> Iterator[tuple[str, str]]:
    """Each mutant's changed line, which names it wherever the function moves, and its source."""
    bare = _bare(definition)
    original = ast.unparse(bare)
    seen = {original}
    for edit in human_edits(bare):
        with edit.applied():
            edited = ast.unparse(bare)
        try:
            text = ast.unparse(ast.parse(edited))  # One spelling for each program.
        except SyntaxError:
            continue
        if text not in seen:
            seen.add(text)
            yield _changed_line(original, text), text


def _bare(definition: Definition) -> Definition:
    """A copy without what is no part of the answer: docstrings, annotations, and zip's `strict=`."""
    bare = stripped(copy.deepcopy(definition))
    for node in ast.walk(bare):
        if isinstance(node, ast.Call):
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "strict"]
    return cast(Definition, ast.parse(ast.unparse(bare)).body[0])


def _changed_line(original: str, mutant: str) -> str:
    pairs = zip(original.split("\n"), mutant.split("\n"), strict=False)
    differing = [new for old, new in pairs if new != old]
    return differing[0].strip()


def _private_helpers(solution: Solution, question: str) -> list[str]:
    private = set[str]()
    for region in solution.regions:
        if not region.owner:
            private.update(solution.helpers_in(region))
    return sorted(private & solution.uses(question))


def limit_memory() -> None:
    if linux.IS_LINUX:
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        with suppress(ValueError):  # The hard limit is lower already.
            resource.setrlimit(resource.RLIMIT_DATA, (confine.data_bytes() + MEMORY_BYTES, hard))
