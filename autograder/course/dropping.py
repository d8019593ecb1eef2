"""Decides which dropped questions can be handed out with their answers.

An answer that shares code with a graded one is withheld: students keep its stub, and it earns nothing. That
works unless a graded question needs it.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from autograder.course import lines
from autograder.course.config import Config
from autograder.errors import GradeworkError
from autograder.judge.solution import Solution
from hwkit.core.loading import names

# An operator, an index, or a call of a method or of a library. A line without one only passes values on.
COMPUTATION = re.compile(r"[-+*/%@&|^~<>\[]|==|!=|\.\w+\(")


@dataclass(frozen=True)
class Overlap:
    """What a dropped answer has in common with the graded `question`: a hidden helper, or else a line."""

    question: str
    helper: str = ""
    line: str = ""


def withheld(solution: Solution, config: Config) -> dict[str, Overlap]:
    """The dropped questions whose answers would publish a part of a graded one."""
    found = {}
    for dropped in config.dropped:
        for question in config.graded:
            shared = overlap(solution, dropped, question.name, config.public_lines)
            if shared:
                found[dropped] = shared
                break
    return found


def code_of(solution: Solution, answers: list[str]) -> list[str]:
    """The lines of these answers, and of the hidden helpers that they need."""
    found = []
    for answer in answers:
        found += solution.lines_of_answer(answer)
    for helper in solution.helpers_of(answers):
        found += solution.lines_of(helper)
    return found


def require_unneeded(solution: Solution, config: Config, config_file: Path, suites: list[Path]) -> None:
    """Stop if students could not finish a graded question without an answer that is withheld."""
    for dropped, common in withheld(solution, config).items():
        need = _need_for(dropped, solution, config, suites)
        if not need:
            continue
        if common.helper:
            shared = f"the hidden helper {common.helper}"
            remedy = f"move {common.helper} out of its SOLUTION markers in {solution.path}"
        else:
            shared = f"the line `{common.line}`"
            remedy = "add that line to `public_lines`"
        raise GradeworkError(
            f"{config_file}: questions[{dropped}].given: students would need this answer, since {need}. "
            f"But it shares {shared} with {common.question}, which is still graded. "
            f"Drop {common.question} too or, if students may see that much of it, {remedy}."
        )


def overlap(solution: Solution, dropped: str, graded: str, public_lines: list[str]) -> Overlap | None:
    """What the answer to `dropped` would publish of the answer to `graded`, if anything."""
    theirs = solution.helpers_of([graded])
    for helper in solution.helpers_of([dropped]):
        if helper in theirs:
            return Overlap(graded, helper=min(names.bound(helper)))
    published = lines.squeezed("\n".join(code_of(solution, [dropped])))
    for line in lines.telling(code_of(solution, [graded]), public_lines):
        if _computes(line) and lines.squeezed(line) in published:
            return Overlap(graded, line=line)
    return None


def _computes(line: str) -> bool:
    """Two answers can well open the same loop, or unpack the same argument, and neither tells how the other goes."""
    return bool(COMPUTATION.search(line)) and not line.endswith(":")


def _need_for(dropped: str, solution: Solution, config: Config, suites: list[Path]) -> str:
    """Why a graded question needs the dropped one, or nothing if none does."""
    if "." in dropped:
        return "its class is not whole without it"
    graded = [question.name for question in config.graded]
    for question in graded:
        if dropped in solution.uses(question):
            return f"the answer to {question} calls it"
    for suite in suites:
        calls = called_by_tests(suite)
        for name in sorted(set[str]().union(*(calls.get(question, ()) for question in graded))):
            if dropped in solution.uses(name):
                return f"a test of a graded question in {suite.name} calls {name}"
    return ""


def called_by_tests(suite: Path) -> dict[object, set[str]]:
    """By question, every attribute, such as the `f` of `hw.f`, that its tests or their helpers mention."""
    try:
        statements = ast.parse(suite.read_bytes()).body
    except SyntaxError as error:
        raise GradeworkError(f"{suite} does not load: {error}") from None
    needs = defaultdict[str, set[str]](set)
    attributes = defaultdict[str, set[str]](set)
    tests = defaultdict[object, list[str]](list)
    for statement in statements:
        for name in names.bound(statement):
            needs[name] |= names.used(statement)
            attributes[name] |= {node.attr for node in ast.walk(statement) if isinstance(node, ast.Attribute)}
        if isinstance(statement, ast.FunctionDef):
            for text in _texts_in(statement.decorator_list):
                tests[text].append(statement.name)
    found = {}
    for question, own in tests.items():
        found[question] = set[str]().union(*(attributes[name] for name in names.reachable(own, needs)))
    return found


def _texts_in(decorators: Iterable[ast.expr]) -> set[object]:
    found = set[object]()
    for decorator in decorators:
        found |= {node.value for node in ast.walk(decorator) if isinstance(node, ast.Constant)}
    return found
