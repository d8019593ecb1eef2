"""The conditions that an assignment's public suite declares, for its handout."""

from __future__ import annotations

from autograder.course.course import CONFIG_FILE, Assignment
from autograder.errors import GradeworkError
from hwkit.core.model import conditions
from hwkit.core.model.conditions import Condition
from hwkit.core.model.manifest import Manifest, Question
from hwkit.core.model.scoring import dearest_first


def priced(assignment: Assignment, declared: dict[str, list[Condition]]) -> dict[str, list[Condition]]:
    """Each question's own conditions and outputs, dearest first. Refuses a cost that names none of them."""
    manifest = assignment.manifest
    found = {}
    every = []
    for question in manifest.questions:
        own = {*declared[question.name], *_outputs(question), *_methods(question, manifest)}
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
