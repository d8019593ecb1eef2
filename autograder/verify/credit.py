"""Checks that one question's partial credit is sound: its conditions, and what its mistakes earn."""

from __future__ import annotations

from collections.abc import Iterator

from autograder.judge.reference import Reference
from autograder.judge.suite import Suite
from autograder.verify.findings import Finding
from hwkit.core.model import scoring
from hwkit.core.model.conditions import Condition
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.model.probe import Probe, Runner
from hwkit.core.model.report import State, Verdict
from hwkit.core.running.run import right_answer
from hwkit.core.running.trial import Trial
from hwkit.core.values.plain import encode

UNSTEADY = "Some cases show it only by luck. Make it show for certain under one condition, and never in the others."
ROOM = 0.05  # Of the span of the tiers.
MAX_NAMED = 6  # Failing cases.


def earned(trial: Trial) -> tuple[float, list[str]]:
    """The share of the points that a trial's conditions give, and those conditions."""
    state = State.WRONG if trial.has_failed else State.PASSED
    when = {condition.text: condition.cost for condition in scoring.deductions(trial.question, trial.results)}
    return scoring.share(Verdict(trial.question.name, hidden=True, state=state, when=when)), list(when)


def unsteadiness(trials: dict[str, Trial]) -> str:
    """The problem, if a mistake does not earn the same in all these trials."""
    earnings = [earned(trial) for trial in trials.values()]
    if all(earning == earnings[0] for earning in earnings):
        return ""
    lines = ["does not always earn the same:"]
    for (where, trial), (share, when) in zip(trials.items(), earnings, strict=True):
        failing = list(dict.fromkeys(failure.case.partition("::")[2] for failure in trial.failures))
        lines.append(f"{where}: {share:.0%} {when}. Fails: {', '.join(failing[:MAX_NAMED])}")
    lines.append(UNSTEADY)
    return "\n  ".join(lines)


def too_near(trial: Trial, top: bool) -> Iterator[str]:
    """Where a metric that should clear the `top` tier, or else miss the lowest, does so with little room."""
    measure = trial.question.measure
    if measure is None:
        return
    best, _ = measure.tiers[0]
    worst, _ = measure.tiers[-1]
    span = abs(best - worst) or abs(best) / 2
    room = ROOM * span
    threshold = best if top else worst
    for value in trial.metrics:
        margin = measure.margin(value, threshold)
        clearance = margin if top else -margin
        if clearance < room:
            yield f"measures {value:.4g}, and should stay {room:.2g} clear of the tier at {threshold:g}"


def gaps(suite: Suite, question: Question, seed: int) -> Iterator[Finding]:
    """What the question's cases lack, for its partial credit to be fair."""
    runner = right_answer(suite.reference)
    public = suite.run(question, False, runner, seed)
    hidden = suite.run(question, True, runner, seed)
    lacking = [*_missing_cases("public", public), *_missing_cases("hidden", hidden)]
    for condition in _conditions(hidden) - _conditions(public):
        lacking.append(f'the condition "{condition.text}" is hidden only: it costs points before a student can see it.')
    # A suite that declares no condition promises no partial credit.
    cases = suite.cases[question.name, False] + suite.cases[question.name, True]
    has_declared = any(case.possible for case in cases)
    for text in lacking:
        yield Finding(text, is_advice=not has_declared)
    costs: set[tuple[str, float]] = set()
    for result in public.results + hidden.results:
        costs.update((condition.text, condition.cost) for condition in result.conditions)
    if len(costs) > len({text for text, _ in costs}):
        yield Finding("one condition is declared with two costs.")
    share, _ = earned(suite.run(question, True, table_of(public, suite.reference), seed))
    if share:
        yield Finding(f"a table of the public cases earns {share:.0%} of the hidden points: draw the inputs from rng.")


def _missing_cases(name: str, trial: Trial) -> Iterator[str]:
    ordinary = [result for result in trial.results if result.is_ordinary and result.is_random]
    if len(ordinary) < scoring.ORDINARY_NEEDED:
        yield f"for partial credit, the {name} tests need {scoring.ORDINARY_NEEDED} ordinary cases that draw from rng."
    for condition in _conditions(trial):
        having = [result for result in trial.results if condition in result.conditions]
        if not any(result.special <= condition.implied for result in having):
            yield f'no {name} case has the condition "{condition.text}" alone.'


def _conditions(trial: Trial) -> set[Condition]:
    return set[Condition]().union(*(result.conditions for result in trial.results))


def table_of(public: Trial, reference: Reference) -> Runner:
    """An answer that knows the results of the public checks, and no others."""

    def row(probe: Probe) -> bytes:
        expected = reference.expected(probe)
        return encode([expected.value, *(call.arguments for call in expected.calls)])

    table = {row(check.probe) for check in public.checks if check.probe}

    def look_up(probe: Probe) -> Outcome:
        if row(probe) in table:
            return right_answer(reference)(probe)
        return Outcome(fault=Fault(Kind.RAISED, "KeyError"))

    return look_up
