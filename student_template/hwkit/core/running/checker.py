"""What a case's fixtures do: run a probe, judge its outcome, and add the result to the trial."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from hwkit.core.model.outcome import Call, Fault, KitError, Outcome
from hwkit.core.model.probe import Expected, Probe, Runner, pack
from hwkit.core.model.result import Result
from hwkit.core.running.case import Case
from hwkit.core.running.flaws import with_flaws
from hwkit.core.running.recognise import conditions_of, methods_called
from hwkit.core.running.trial import Trial
from hwkit.core.values.compare import Comparison, Tolerance, compare, conform
from hwkit.core.values.plain import MAX_BYTES


class CaseOver(Exception):
    """Ends the body of a case that cannot go on. Its failure is already in the trial."""


class Checker:
    """Judges one run of one case. `salt` seeds its inputs: the assignment's name and, if hidden, the secret seed."""

    def __init__(self, case: Case, trial: Trial, runner: Runner, salt: str) -> None:
        self.case = case
        self.trial = trial
        self.salt = salt
        self.was_run = False
        self.probes: list[Probe] = []  # Those that the body has made.
        self.results: list[Result] = []  # Of this case alone.
        self.error: BaseException | None = None  # What ended the body early.
        self.runner_error: Exception | None = None  # Student code never raises through a runner, so this is ours.
        self._runner = runner
        self._observed: Probe | None = None  # The last probe of a test of a property.
        self._expected: Expected | None = None  # Of that probe.
        self._calls: list[Call] = []  # Of all the observed probes.

    def probe(self, function: Callable[[Any], Any], **details: Any) -> Probe:
        """The case's next probe. `details` are further fields of it."""
        code = pack(function)
        if len(code) > MAX_BYTES:
            raise KitError(
                f"The inputs of {self.case.name} take {len(code) >> 20} MB, and the limit is {MAX_BYTES >> 20} MB."
            )
        key = f"{self.case.name}#{len(self.probes) + 1}"
        probe = Probe(key, self.trial.question.name, code, may_vary=self.case.observes, **details)
        self.probes.append(probe)
        return probe

    def check(self, probe: Probe) -> None:
        """Compare the probe's value with the expected one. A wrong value does not end the case."""
        expected = self.trial.oracle.expected(probe)
        outcome = self._run(probe, expected)
        parts = self._compare(outcome.value, expected.value, probe.tolerance) if outcome.has_value else []
        self._add(
            expected.calls or outcome.calls,
            probe=probe,
            expected=expected,
            outcome=outcome,
            parts=parts,
            is_check=True,
            is_example=probe.example is not None and not self.case.is_generated,
        )
        if not outcome.has_value:
            raise CaseOver

    def observe(self, probe: Probe) -> Any:
        """The student's value, once it is known to have the reference's structure and shapes."""
        try:
            expected = self.trial.oracle.expected(probe)
        except KitError:  # The probe may close over an earlier, wrong value of the student's.
            raise AssertionError("An earlier result could not be used in the next step.") from None
        outcome = self._run(probe, expected)
        self._observed = probe
        self._expected = expected
        self._calls += expected.calls or outcome.calls
        if not outcome.has_value:
            self._add_observed(outcome=Outcome(fault=outcome.fault))
            raise CaseOver
        if outcome.fault:  # An argument was changed. The property is still to be tested, and that result counts.
            self._add_observed(outcome=Outcome(fault=outcome.fault), is_random=False)
        parts = compare(outcome.value, expected.value, probe.tolerance, self.trial.question.returns)
        malformed = [part for part in parts if part.malformed]
        if malformed:
            self._add_observed(parts=malformed)
            raise CaseOver
        return conform(outcome.value, expected.value)

    def agree(self, actual: Any, expected: Any, tolerance: Tolerance) -> None:
        """Fail unless two observed values are equal within the tolerance."""
        parts = self._compare(actual, expected, tolerance)
        if any(part.wrong for part in parts):
            self._add_observed(parts=parts, claim=self.case.claim)
            raise CaseOver

    def measured(self, value: float) -> None:
        """Note the metric of the last observed value, and fail unless it reaches the top tier."""
        question = self.trial.question
        if question.measure is None:
            raise KitError(f"A test measures {question.name}, which has no metric in assignment.toml.")
        self.trial.metrics.append(value)
        shortfall = question.measure.shortfall(value)
        if shortfall:
            self._add_observed(shortfall=shortfall)
            raise CaseOver

    def body_returned(self) -> None:
        """Note that the body ran to its end: if it observed anything, its property holds."""
        if self._observed:
            self._add_observed()

    def body_raised(self, error: BaseException) -> None:
        """Note that the body itself raised, as at a plain `assert`."""
        detail = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
        self._add_observed(claim=self.case.claim, detail=detail[:1000])

    def body_stopped(self, fault: Fault) -> None:
        """Note that the body was stopped from outside, between two probes."""
        self._add(self._calls, outcome=Outcome(fault=fault))

    def _run(self, probe: Probe, expected: Expected) -> Outcome:
        try:
            return self._runner(probe.with_room_for(expected))
        except Exception as error:
            self.runner_error = error
            raise

    def _compare(self, actual: Any, expected: Any, tolerance: Tolerance) -> list[Comparison]:
        parts = compare(actual, expected, tolerance, self.trial.question.returns)
        for part in parts:
            self.trial.excess = max(self.trial.excess, part.excess)
        return parts

    def _add_observed(self, **facts: Any) -> None:
        self._add(tuple(self._calls), probe=self._observed, expected=self._expected, **facts)

    def _add(self, calls: Sequence[Call], is_random: bool = True, **facts: Any) -> None:
        """Add a result with these `facts` to the trial, and with what the case and the calls say about it."""
        question = self.trial.question
        methods = methods_called(calls, question)
        result = Result(
            case=self.case.id,
            calls=calls,
            conditions=conditions_of(self.case, calls, question) | methods,
            sides=self.case.sides | methods,
            is_random=is_random and self.case.is_random,
            **facts,
        )
        if result.has_failed:
            result = with_flaws(result, question)
        self.results.append(result)
        self.trial.add(result)
