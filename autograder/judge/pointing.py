"""Points at the line or the step of each wrong answer, in confined workers that see only public cases."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping

from autograder.judge.staging import Staged
from autograder.judge.suite import Suite
from hwkit.core.feedback.verdicts import after_earlier
from hwkit.core.loading import needs
from hwkit.core.mending import pointer, steps
from hwkit.core.model.manifest import Question
from hwkit.core.model.report import Verdict
from hwkit.core.running.trial import Trial


def point(
    suite: Suite, submission: Staged, verdicts: list[Verdict], trials: Mapping[str, Trial], end: float
) -> Iterator[Verdict]:
    """Each public verdict that has more to say. `verdicts` and `trials` are the public ones."""
    manifest, end = submission.manifest, min(end, time.monotonic() + pointer.TOTAL_SECONDS)
    for index, verdict in enumerate(verdicts):
        trial = trials[verdict.question]
        if verdict.has_failed:
            used = needs.reachable(submission.loaded.statements, [verdict.question])
            verdict = after_earlier(verdict, [v for v in verdicts[:index] if v.question in used])
        if pointer.is_worth_trying(verdict, trial, manifest) and time.monotonic() < end:
            values = {probe: met.value for probe, met in suite.expectations(trial.question, (False,)).items()}
            known = pointer.Known(values, right_steps(suite, trial.question))
            with submission.running(end + 2) as bench:
                verdict = pointer.pointed(verdict, trial, known, bench, submission.loaded, manifest, end)
        yield verdict


def right_steps(suite: Suite, question: Question) -> dict[str, steps.Steps]:
    """By the key of each public probe. Empty if the reference calls none of the assignment's other functions."""
    reference, names = suite.reference, suite.job.manifest.steps_of(question.name)
    if reference.solution.uses(question.name).isdisjoint(names):
        return {}
    if question.name not in suite.steps:
        answers = [reference.homework, *reference.alternatives(question.name)]
        suite.steps[question.name] = {
            probe.key: steps.known([reference.runner(answer)(steps.tracing(probe, names)) for answer in answers])
            for probe in list(suite.expectations(question, (False,)))[: 8 * steps.PROBES]
        }
    return suite.steps[question.name]
