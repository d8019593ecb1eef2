"""From a trial to its verdict: the state, the conditions, the cause, and the failures that are shown."""

from __future__ import annotations

import math
from dataclasses import replace

from hwkit.core.feedback import behaviour
from hwkit.core.feedback.diagnose import Diagnosis, diagnose
from hwkit.core.feedback.evidence import failed_examples, only_seen
from hwkit.core.feedback.messages import Writer
from hwkit.core.feedback.prices import price
from hwkit.core.model.conditions import Condition
from hwkit.core.model.manifest import Manifest, Question
from hwkit.core.model.outcome import Kind
from hwkit.core.model.report import State, Verdict
from hwkit.core.model.result import Result
from hwkit.core.model.scoring import deductions
from hwkit.core.running.bans import ban_of
from hwkit.core.running.loops import LOOP
from hwkit.core.running.trial import Trial

MAX_SHOWN = 2  # Failing cases: one for each of the dearest conditions.
SEVERITY = [State.TIMED_OUT, State.WRONG, State.NOT_STARTED, State.WAITING]


def verdict(trial: Trial, hidden: bool, writer: Writer, quoting: bool = True, is_whole: bool = True) -> Verdict:
    """The verdict on a trial. Only one that `is_whole`, with none of its cases deselected, can earn any points.

    Without `quoting`, a public verdict too holds nothing that student code wrote.
    """
    question = trial.question
    passed = Verdict(question.name, hidden, State.PASSED, tests=trial.cases_run, results=len(trial.results))
    passed = _with_metric(passed, trial)
    if not trial.has_failed:
        return passed

    when = deductions(question, trial.results) if is_whole else []
    diagnosis = diagnose(trial)
    shown = _shown(trial, when, diagnosis)
    first = shown[0]
    state = State.WRONG if when else state_of(first, question)

    # The cause is told once, under the first case that shows it.
    told: Diagnosis | None = None
    described = []
    for failure in shown:
        tells_cause = told is None and diagnosis is not None and diagnosis.explains(failure)
        if tells_cause:
            told = diagnosis
        described.append(writer.describe(failure, told if tells_cause else None, hidden or not quoting))

    is_counted = state is State.WRONG and not trial.is_over
    return replace(
        passed,
        state=state,
        when={condition.text: condition.cost for condition in when},
        of_result=[condition.text for condition in when if condition.of_result],
        worded={condition.text: condition.shown for condition in when},
        price=price(trial) if is_whole else None,
        seen=only_seen(trial.results, when),
        failed_examples=failed_examples(trial.results, when),
        shown=described,
        more_failures=len(trial.failures) - len(shown) if is_counted else 0,
        banned=_banned(trial, writer.manifest),
        waits_for=first.fault.name if first.fault and state is State.WAITING else "",
        behaviour="" if hidden else behaviour.digest(trial.failures),
        cause=told.sentence if told else "",
        known=told.known if told else False,
        line=writer.raising_line(first.fault),
    )


def followed_through(trial: Trial, hidden: bool, writer: Writer, lent: list[str]) -> Verdict:
    """The verdict on a second trial. Its worker held reference code, so nothing that it wrote is quoted."""
    found = verdict(trial, hidden, writer, quoting=False)
    if trial.has_failed:
        return replace(found, lent=lent)
    return replace(found, lent=lent, state=State.FOLLOWED_THROUGH)


def after_earlier(found: Verdict, earlier: list[Verdict]) -> Verdict:
    """A failed verdict that names the first of the `earlier` answers, which it calls, to fail too."""
    wrong = [other.question for other in earlier if other.has_failed]
    if not wrong or not found.has_failed:
        return found
    # A general pattern, or a line that raises, may well come from the earlier answer.
    cause = found.cause if found.known else ""
    return replace(found, calls_wrong=wrong[0], cause=cause, line=None)


def state_of(failure: Result, question: Question) -> State:
    """The state that one failure would give its question."""
    fault = failure.fault
    if fault is None:
        return State.WRONG
    if fault.kind is Kind.NOT_STARTED:
        return State.NOT_STARTED if question.covers(fault.name) else State.WAITING
    if fault.kind in (Kind.TIMEOUT, Kind.DEADLINE):
        return State.TIMED_OUT
    return State.WRONG


def first_shown(trial: Trial) -> Result:
    """The failure that the verdict on a failed trial shows first."""
    return _shown(trial, deductions(trial.question, trial.results), diagnose(trial))[0]


def _shown(trial: Trial, when: list[Condition], diagnosis: Diagnosis | None) -> list[Result]:
    """The smallest plain failure of each condition, or of the whole trial. One that the cause explains is preferred."""

    def rank(failure: Result) -> tuple[int, ...]:
        is_banned = failure.fault is not None and failure.fault.kind is Kind.BANNED
        is_explained = diagnosis is not None and diagnosis.explains(failure)
        return (
            not is_banned,
            SEVERITY.index(state_of(failure, trial.question)),
            len(failure.special),
            not is_explained,
            bool(failure.claim),
            failure.size,
        )

    if not when:
        return [min(trial.failures, key=rank)]
    shown = []
    for condition in when[:MAX_SHOWN]:
        best = min((failure for failure in trial.failures if failure.shows(condition)), key=rank)
        if best not in shown:
            shown.append(best)
    return shown


def _banned(trial: Trial, manifest: Manifest) -> str:
    for fault in trial.faults:
        if fault.kind is Kind.BANNED:
            found = ban_of(manifest.bans, fault.name)
            return found[0] if found else LOOP
    return ""


def _with_metric(found: Verdict, trial: Trial) -> Verdict:
    """The verdict with the worst metric, if the question is a measured one."""
    measure = trial.question.measure
    if measure is None or not trial.metrics:
        return found
    odd = [value for value in trial.metrics if not math.isfinite(value)]
    if odd:
        return replace(found, measure=measure, odd_metric=str(odd[0]))
    worst = max(trial.metrics) if measure.lower_is_better else min(trial.metrics)
    return replace(found, measure=measure, metric=worst)
