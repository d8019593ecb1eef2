"""Points at the line or the step of each wrong answer, in confined workers that see only public cases."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping

from autograder.judge.staging import Staged
from autograder.judge.steps import agreed_steps
from autograder.judge.suite import Suite
from hwkit.core.feedback.verdicts import after_earlier
from hwkit.core.loading import needs
from hwkit.core.mending import pointer, steps
from hwkit.core.model.manifest import Question
from hwkit.core.model.report import Verdict
from hwkit.core.running.trial import Trial

MAX_TRACED = 8 * steps.PROBES  # Probes of one question.


def point(
    suite: Suite, submission: Staged, verdicts: list[Verdict], trials: Mapping[str, Trial], end: float
) -> Iterator[Verdict]:
    """Each of the public `verdicts`, with what more can be said of it before the time `end`."""
    manifest = submission.manifest
    end = min(end, time.monotonic() + pointer.TOTAL_SECONDS)
    for index, verdict in enumerate(verdicts):
        trial = trials[verdict.question]
        if verdict.has_failed:
            used = needs.reachable(submission.loaded.statements, [verdict.question])
            called = [earlier for earlier in verdicts[:index] if earlier.question in used]
            verdict = after_earlier(verdict, called)
        if pointer.is_worth_trying(verdict, trial, manifest) and time.monotonic() < end:
            with submission.running(end - time.monotonic() + 2) as bench:
                verdict = pointer.Pointer(
                    trial=trial,
                    expected=suite.expectations(trial.question, hidden=False),
                    right_steps=right_steps(suite, trial.question),
                    bench=bench,
                    loaded=submission.loaded,
                    manifest=manifest,
                ).pointed(verdict, end)
        yield verdict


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
