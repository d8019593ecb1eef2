"""The calls that right answers make, with which the step that goes wrong in a student's answer is found."""

from __future__ import annotations

from autograder.judge.steps import agreed_steps
from autograder.judge.suite import Suite
from hwkit.core.mending import steps
from hwkit.core.model.manifest import Question

MAX_TRACED = 8 * steps.PROBES  # Probes of one question.


def right_steps(suite: Suite, question: Question) -> dict[str, steps.Steps]:
    """The calls that right answers make of the assignment's other functions, by the key of each public probe."""
    reference = suite.reference
    names = suite.job.manifest.steps_of(question.name)
    if reference.solution.uses(question.name).isdisjoint(names):
        return {}
    if question.name not in suite.steps:
        answers = [reference.homework, *reference.alternatives(question.name)]
        probes = list(suite.expectations(question, hidden=False))
        found = {}
        for probe in probes[:MAX_TRACED]:
            tracing = steps.tracing(probe, names)
            found[probe.key] = agreed_steps([reference.runner(answer)(tracing) for answer in answers])
        suite.steps[question.name] = found
    return suite.steps[question.name]
