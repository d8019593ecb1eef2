"""The conditions that an assignment's public suite declares, for its handout."""

from __future__ import annotations

import functools
import importlib.util
import sys
from pathlib import Path

from autograder.course.course import CONFIG_FILE, Assignment
from autograder.errors import GradeworkError
from hwkit.core.model import conditions
from hwkit.core.model.conditions import Condition
from hwkit.core.model.manifest import PUBLIC_SUITE


def priced(assignment: Assignment) -> dict[str, list[Condition]]:
    """Each question's own conditions and outputs, dearest first. Refuses a cost that names none of them."""
    path, found = assignment.public / PUBLIC_SUITE, dict[str, list[Condition]]()
    declared = _declared(path, path.read_bytes())
    for question in assignment.manifest.questions:
        outputs = [conditions.wrong_output(name, len(question.returns)) for name in question.returns]
        own = {*declared.get(question.name, ()), *outputs * (len(outputs) > 1)}
        if question.is_class:
            methods = [
                conditions.method_called(x)
                for x in assignment.manifest.classes[question.name]
                if x != "__init__" and f"{question.name}.{x}" not in assignment.manifest.given
            ]
            own.update(methods * (len(methods) > 1))  # If the only one is wrong, nothing is left to be right.
        found[question.name] = sorted(map(question.priced, own), key=lambda c: (-c.cost, c.text))
    tables = {"costs": (assignment.config.costs, [c for own in found.values() for c in own])}
    tables |= {
        f"questions[{q.name}].costs": (q.costs, found[q.name]) for q in assignment.config.questions if not q.given
    }
    for field, (costs, priceable) in tables.items():
        known = sorted({condition.text for condition in (*priceable, *conditions.FREE)})
        if unknown := costs.keys() - set(known):
            raise GradeworkError(
                f'{assignment.public / CONFIG_FILE}: {field}: no condition is called "{min(unknown)}". '
                f"Choose from: {'; '.join(known)}"
            )
    return found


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
