"""The judge's tasks that record the public suite: its conditions, and what `hwkit.student.recording` reads."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from autograder.judge.pointing import right_steps
from autograder.judge.reference import Reference
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from hwkit.core.feedback import calls
from hwkit.core.model.conditions import Condition
from hwkit.core.model.outcome import KitError, Outcome
from hwkit.core.model.probe import Expected, Probe
from hwkit.core.running.run import right_answer
from hwkit.core.values.plain import encode
from hwkit.student.recording import FORMAT


def declared(suite: Suite, sandbox: Sandbox) -> dict[str, list[Condition]]:
    """The judge's task that lists the conditions of each question's public cases."""
    found = {}
    for name in suite.job.manifest.names:
        possible = suite.cases[name, False][0].possible
        # What recognises a condition is a function of the suite, which cannot leave the judge.
        found[name] = [replace(condition, holds=None, within=None) for condition in possible]
    return found


def task(suite: Suite, sandbox: Sandbox) -> bytes:
    """The recording. On the way, the expected values must pass both suites.

    Whether the reference keeps the bans shows afterwards, when it is graded as a submission.
    """
    reference = suite.reference
    runner = right_answer(reference)
    entries = {}
    tests = {}
    prices = {}
    steps: dict[str, Any] = {}
    for question in suite.job.manifest.questions:
        public = suite.run(question, False, runner, suite.job.seed)
        hidden = suite.run(question, True, runner, suite.job.seed)
        failures = public.failures + hidden.failures
        if failures:
            raise KitError(f"The reference fails {failures[0].case}. `gradework verify` says why.")
        tests[question.name] = public.cases_run
        prices[question.name] = reference.prices(question.name)
        steps |= right_steps(suite, question)
        checked = {check.probe.key for check in public.checks if check.probe}
        for probe, expected in suite.expectations(question, hidden=False).items():
            entries[probe.key] = _entry(probe, expected, reference, is_checked=probe.key in checked)
    return encode({"format": FORMAT, "probes": entries, "tests": tests, "steps": steps, "prices": prices})


def _entry(probe: Probe, expected: Expected, reference: Reference, is_checked: bool) -> dict[str, Any]:
    mistakes = {}
    if is_checked and not probe.is_large:
        for sentence, outcome in reference.mistakes(probe).items():
            mistakes[sentence] = _stored(outcome, expected)
    return {
        "value": expected.value,
        "description": calls.describe(expected.calls, values=True),
        "fingerprint": calls.fingerprint(expected.calls),
        "mistakes": encode(mistakes),
    }


def _stored(mistake: Outcome, expected: Expected) -> Any:
    if mistake.fault:
        return mistake.value, mistake.fault.identity
    if mistake.value is expected.value:
        return None
    return mistake.value, None
