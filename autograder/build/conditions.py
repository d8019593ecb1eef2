"""The conditions that an assignment's public suite declares, for its handout."""

from __future__ import annotations

import functools
import importlib.util
import sys
from pathlib import Path

from autograder.course.course import CONFIG_FILE, Assignment
from autograder.errors import GradeworkError
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from hwkit.core.model import conditions
from hwkit.core.model.conditions import Condition
from hwkit.core.model.manifest import PUBLIC_SUITE, Manifest, Question
from hwkit.core.model.scoring import dearest_first


def declared(suite: Suite, sandbox: Sandbox) -> dict[str, list[Condition]]:
    """The judge's task that lists the conditions of each question's public cases."""
    found = {}
    for name in suite.job.manifest.names:
        possible = suite.cases[name, False][0].possible
        # What recognises a condition is a function of the suite, which cannot leave the judge.
        found[name] = [Condition(condition.text, condition.cost, condition.of_result) for condition in possible]
    return found


def priced(assignment: Assignment, declared: dict[str, list[Condition]] | None = None) -> dict[str, list[Condition]]:
    """Each question's own conditions and outputs, dearest first. Refuses a cost that names none of them."""
    if declared is None:
        path = assignment.public / PUBLIC_SUITE
        declared = {name: list(found) for name, found in _declared(path, path.read_bytes()).items()}
    manifest = assignment.manifest
    found = {}
    every = []
    for question in manifest.questions:
        own = {*declared.get(question.name, ()), *_outputs(question), *_methods(question, manifest)}
        found[question.name] = dearest_first(map(question.priced, own))
        every += found[question.name]
    _require_known(assignment, "costs", assignment.config.costs, every)
    for asked in assignment.config.questions:
        if not asked.given:
            _require_known(assignment, f"questions[{asked.name}].costs", asked.costs, found[asked.name])
    return found


def _outputs(question: Question) -> list[Condition]:
    if len(question.returns) < 2:  # If the only one is wrong, nothing is left to be right.
        return []
    return [conditions.wrong_output(name, len(question.returns)) for name in question.returns]


def _methods(question: Question, manifest: Manifest) -> list[Condition]:
    if not question.is_class:
        return []
    methods = []
    for method in manifest.classes[question.name]:
        if method != "__init__" and f"{question.name}.{method}" not in manifest.given:
            methods.append(conditions.method_called(method))
    return methods if len(methods) > 1 else []


def _require_known(assignment: Assignment, field: str, costs: dict[str, float], own: list[Condition]) -> None:
    known = {condition.text for condition in (*own, *conditions.FREE)}
    unknown = costs.keys() - known
    if unknown:
        raise GradeworkError(
            f'{assignment.public / CONFIG_FILE}: {field}: no condition is called "{min(unknown)}". '
            f"Choose from: {'; '.join(sorted(known))}"
        )


@functools.cache
def _declared(path: Path, content: bytes) -> dict[str, set[Condition]]:
    spec = importlib.util.spec_from_file_location("public_suite", path)
    assert spec
    suite, found = importlib.util.module_from_spec(spec), dict[str, set[Condition]]()
    sys.modules[spec.name] = suite  # Dataclasses look their module up.
    try:
        exec(compile(content, path, "exec", dont_inherit=True), vars(suite))
    except Exception as error:
        raise GradeworkError(f"{path} does not load: {type(error).__name__}: {error}") from error
    for test in [value for name, value in vars(suite).items() if name.startswith("test")]:
        shared = getattr(test, "pytestmark", [])
        cases = [case for mark in shared if mark.name == "parametrize" for case in mark.args[1]]
        for marks in [shared, *([*shared, *getattr(case, "marks", ())] for case in cases)]:
            for question in [mark.args[0] for mark in marks if mark.name == "question"]:
                named = [c for mark in marks if mark.name == "conditions" for c in mark.args]
                found.setdefault(question, set()).update(*(condition.implied for condition in named))
    return found
