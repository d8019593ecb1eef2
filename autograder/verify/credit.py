"""Proves that one question's partial credit is sound: its conditions, and what its mistakes earn."""

from __future__ import annotations

import copy
from collections.abc import Iterator

from autograder.judge.suite import Suite
from hwkit.core.model.conditions import Condition
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Fault, Kind, Outcome
from hwkit.core.model.scoring import ORDINARY_NEEDED
from hwkit.core.running.credit import exceptions
from hwkit.core.running.probe import Probe
from hwkit.core.running.trial import Trial
from hwkit.core.values.plain import encode

UNSTEADY = "Some cases show it only by luck. Make it show for certain under one condition, and never in the others."
ROOM = 0.05  # Of the span of the tiers.


def earned(trial: Trial) -> tuple[float, list[str]]:
    """A trial's share of the points, and its conditions."""
    when = exceptions(trial)
    share = round(1 - sum(condition.cost for condition in when), 6) if when or not trial.findings else 0.0
    return share, [condition.text for condition in when]


def of_mistake(trials: dict[str, Trial]) -> tuple[float, list[str], str]:
    """What a mistake earns on the hidden tests; and a problem, if that is not the same in all these trials."""
    results = {where: earned(trial) for where, trial in trials.items()}
    share, when = list(results.values())[-1]
    if all(result == (share, when) for result in results.values()):
        return share, when, ""
    lines = [
        f"\n  {where}: {results[where][0]:.0%} {results[where][1]}. Fails: "
        + ", ".join(test.name.partition("::")[2] for test in trial.failed[:6])
        for where, trial in trials.items()
    ]
    return share, when, f"does not always earn the same:{''.join(lines)}\n  {UNSTEADY}"


def too_near(question: Question, trial: Trial, top: bool) -> Iterator[str]:
    """Where a metric that should clear the top tier, or miss the lowest, does so with little room."""
    if measure := question.measure:
        best, worst = measure.tiers[0][0], measure.tiers[-1][0]
        room, threshold = ROOM * (abs(best - worst) or abs(best) / 2), best if top else worst
        for value in trial.metrics:
            if measure.margin(value, threshold) * (1 if top else -1) < room:
                yield f"measures {value:.4g}, and should stay {room:.2g} clear of the tier at {threshold:g}"


def gaps(suite: Suite, question: Question, seed: int) -> Iterator[str]:
    run = suite.reference.runner(suite.reference.homework)
    public, hidden = (suite.run(question, visibility, run, seed) for visibility in (False, True))
    for name, trial in (("public", public), ("hidden", hidden)):
        if sum(sample.is_ordinary and sample.random for sample in trial.samples) < ORDINARY_NEEDED:
            yield f"the {name} tests need {ORDINARY_NEEDED} ordinary cases that draw from rng."
        for condition in _conditions(trial):
            if not any(
                condition in s.conditions and s.conditions - s.sides <= condition.implied for s in trial.samples
            ):
                yield f'no {name} case has the condition "{condition.text}" alone.'
    for condition in _conditions(hidden) - _conditions(public):
        yield f'the condition "{condition.text}" is hidden only: a student could not find it before it costs points.'
    costs = {(c.text, c.cost) for t in (public, hidden) for sample in t.samples for c in sample.conditions}
    if len(costs) > len(dict(costs)):
        yield "one condition is declared with two costs."
    if share := earned(suite.run(question, True, _Memory(suite, public), seed))[0]:
        yield f"a table of the public cases earns {share:.0%} of the hidden points: draw the inputs from rng."


def _conditions(trial: Trial) -> set[Condition]:
    return {condition for sample in trial.samples for condition in sample.conditions}


class _Memory:
    """An answer that knows the results of the public calls, and no others."""

    def __init__(self, suite: Suite, public: Trial) -> None:
        self._reference = suite.reference
        self._known = {self._key(evidence.probe) for evidence in public.evidence}

    def __call__(self, probe: Probe) -> Outcome:
        if self._key(probe) in self._known:
            return Outcome(copy.deepcopy(self._reference.expected(probe).value))
        return Outcome(fault=Fault(Kind.RAISED, "KeyError"))

    def _key(self, probe: Probe) -> bytes:
        expected = self._reference.expected(probe)
        return encode([expected.value, *(call.arguments for call in expected.made)])
