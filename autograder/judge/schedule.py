"""The one order of tests and workers, on every route.

Every public test comes first, so that no public message can tell anything about a hidden one. Questions that pass
share a worker, which gets their probes several at a time. A wrong answer counts only in a worker that has served no
other question, and has got them one by one.
"""

from __future__ import annotations

from autograder.judge.ahead import RunnerAhead
from autograder.judge.staging import ConfinedRunner
from autograder.judge.suite import Suite
from autograder.judge.timing import allowance, shares
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Kind
from hwkit.core.running.trial import Trial

SHARING_SHARE = 0.05  # Of the allowance. After that no worker is shared, so running twice costs slow work little.

Trials = dict[tuple[str, bool], Trial]
"""By the question's name, and whether the tests are hidden."""


def run_all(suite: Suite, runner: ConfinedRunner, seed: int, end: float) -> Trials:
    """Run every question's tests, until the sandbox's clock shows `end`."""
    manifest = runner.submission.manifest
    sandbox = runner.submission.sandbox
    sharing_ends = sandbox.clock() + SHARING_SHARE * allowance(manifest)
    order = [(question, False) for question in manifest.questions]
    order += [(question, True) for question in manifest.questions]
    trials: Trials = {}

    for (question, hidden), seconds in shares(order, end, sandbox.clock):
        is_first = question.name == manifest.names[0]
        if not sandbox.is_scratch_empty():
            runner.close()
        trial = None
        shared_seconds = min(seconds, sharing_ends - sandbox.clock())
        if (is_first or runner.alive) and shared_seconds > 0 and _is_worth_a_try(question, hidden, trials):
            runner.allow(shared_seconds)
            runner.reload()
            ahead = RunnerAhead(runner, suite.stretches(question, hidden, seed))
            trial = suite.run(question, hidden, ahead, seed, enough=_is_wrong)
        if trial is None or _is_wrong(trial):
            trial = _run_fresh(suite, runner, question, hidden, seed, seconds)
        trials[question.name, hidden] = trial
    return trials


def _is_wrong(trial: Trial) -> bool:
    """Whether it failed, other than by meeting a stub in every case. A stub is the same in any worker."""
    stubs_met = [fault for fault in trial.faults if fault.kind is Kind.NOT_STARTED]
    return trial.has_failed and len(stubs_met) < len(trial.results)


def _is_worth_a_try(question: Question, hidden: bool, trials: Trials) -> bool:
    """Whether these tests are to be tried in a shared worker first."""
    if question.measure:
        return False  # It is slow, and a metric that passes is reported too.
    is_likely_wrong = hidden and _is_wrong(trials[question.name, False])
    return not is_likely_wrong


def _run_fresh(
    suite: Suite, runner: ConfinedRunner, question: Question, hidden: bool, seed: int, seconds: float
) -> Trial:
    runner.close()
    runner.allow(seconds)
    trial = suite.run(question, hidden, runner, seed)
    if _is_wrong(trial):
        runner.close()
    return trial
