"""From a trial to its verdict: the state, the conditions, the cause, and the failures that are shown."""

from __future__ import annotations

import math
import re
from dataclasses import replace

from hwkit.core.feedback.diagnose import Diagnosis, diagnose
from hwkit.core.feedback.differences import listing
from hwkit.core.feedback.messages import Writer
from hwkit.core.model.conditions import Condition
from hwkit.core.model.outcome import Kind
from hwkit.core.model.report import State, Verdict
from hwkit.core.running.bans import ban_of
from hwkit.core.running.credit import exceptions, excuses
from hwkit.core.running.loops import LOOP
from hwkit.core.running.trial import Finding, Sample, Trial

MAX_SHOWN = 2  # Failing cases: one for each of the dearest conditions.
SEVERITY = [State.TIMED_OUT, State.WRONG, State.NOT_STARTED, State.WAITING]


def verdict(trial: Trial, hidden: bool, writer: Writer, quoting: bool = True, is_whole: bool = True) -> Verdict:
    """Without `quoting`, a public verdict too is worded with nothing that student code wrote.

    Only a trial that `is_whole` can earn partial credit.
    """
    name, findings = trial.question.name, trial.findings
    metric, measured = _measured(trial)
    if not findings:
        text = f"Passed the {'hidden' if hidden else 'public'} tests ({len(trial.tests)})."
        return Verdict(name, hidden, State.PASSED, " ".join([text, *measured]), metric=metric)
    when, diagnosis = exceptions(trial) if is_whole else [], diagnose(trial)
    shown = [sample.finding for sample in _shown(trial, when, diagnosis) if sample.finding]
    state = State.WRONG if when else state_of(shown[0], name)
    told = next((finding for finding in shown if diagnosis and diagnosis.explains(finding)), None)
    lines = [writer.write(f, diagnosis if f is told else None, hidden or not quoting) for f in shown]
    if state is State.WRONG and (more := len(findings) - len(shown)) and not trial.is_over:
        lines.append(f"{more} more {'case fails' if more == 1 else 'cases fail'}, of {len(trial.samples)}.")
    return Verdict(
        name,
        hidden,
        state,
        "\n".join(filter(None, [sentence(when), *lines, *measured])),
        cause=diagnosis.sentence if diagnosis and told else "",
        known=bool(diagnosis and told and diagnosis.known),
        banned=_banned(trial, writer),
        waits_for=shown[0].fault.name if shown[0].fault and state is State.WAITING else "",
        when={condition.text: condition.cost for condition in when},
        exception=sentence(when),
        metric=metric,
        line=writer.raising_line(shown[0].fault),
    )


def _banned(trial: Trial, writer: Writer) -> str:
    for fault in trial.faults:
        if fault.kind is Kind.BANNED:
            found = ban_of(writer.manifest.bans, fault.name)
            return found[0] if found else LOOP
    return ""


def _measured(trial: Trial) -> tuple[float | None, list[str]]:
    """The worst metric of a measured question, and a sentence on it."""
    measure = trial.question.measure
    if measure is None or not trial.metrics:
        return None, []
    value = min(trial.metrics, key=lambda x: measure.margin(x, 0) if math.isfinite(x) else -math.inf)
    sentence = f"Its {measure.metric} is {value:.4g}. The points are {measure.in_words()}."
    return value if math.isfinite(value) else None, [sentence]


def shown_samples(trial: Trial) -> list[Sample]:
    return _shown(trial, exceptions(trial), diagnose(trial))


def _shown(trial: Trial, when: list[Condition], diagnosis: Diagnosis | None) -> list[Sample]:
    """The smallest plain case of each condition, or of the whole trial. One that the cause explains comes first."""
    failed, question = [sample for sample in trial.samples if sample.finding], trial.question

    def rank(sample: Sample) -> tuple[object, ...]:
        finding = sample.finding
        assert finding
        return (
            not (finding.fault and finding.fault.kind is Kind.BANNED),
            SEVERITY.index(state_of(finding, question.name)),
            len(sample.conditions - sample.sides),
            not (diagnosis and diagnosis.explains(finding)),
            bool(finding.claim),
            finding.expected.fingerprint[0] if finding.expected else 0,
        )

    groups = [[sample for sample in failed if excuses(c, sample, question)] for c in when[:MAX_SHOWN]] or [failed]
    return list({id(sample): sample for sample in (min(group, key=rank) for group in groups)}.values())


def sentence(when: list[Condition]) -> str:
    clauses = [f"{'that' if c.of_result else 'when'} {c.text} ({c.cost:.0%} off)" for c in when]
    return f"Right except {listing(clauses)}." if when else ""


def state_of(finding: Finding, question: str) -> State:
    fault = finding.fault
    if fault and fault.kind is Kind.NOT_STARTED:
        return State.NOT_STARTED if f"{fault.name}.".startswith(f"{question}.") else State.WAITING
    return State.TIMED_OUT if fault and fault.kind in (Kind.TIMEOUT, Kind.DEADLINE) else State.WRONG


def after_earlier(found: Verdict, earlier: list[Verdict]) -> Verdict:
    """Without a reference, all that can be said of a failed answer that calls a failed one is which comes first."""
    wrong = next((other.question for other in earlier if other.has_failed), "")
    if not wrong or not found.has_failed:
        return found
    text = found.text if found.known or not found.cause else re.sub(r"\n *Likely cause: .*", "", found.text)
    note = f"It calls {wrong}, which fails its own tests: mend that first."
    return replace(found, text=f"{note}\n{text}", cause=found.cause * found.known, line=None, calls_wrong=wrong)


def followed_through(trial: Trial, hidden: bool, writer: Writer, lent: list[str]) -> Verdict:
    """The verdict of a second trial. Its worker held reference code, so nothing that it wrote is quoted."""
    swap = f"with the reference's {listing(lent)} in place of yours: one mistake costs points once."
    if not trial.findings:
        metric, _ = _measured(trial)
        return Verdict(trial.question.name, hidden, State.FOLLOWED_THROUGH, f"Passed {swap}", metric=metric)
    found = verdict(trial, hidden, writer, quoting=False)
    return replace(found, text=f"Graded {swap}\n{found.text}")
