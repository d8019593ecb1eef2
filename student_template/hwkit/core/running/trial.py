"""One question's tests at one visibility, run on one piece of work."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hwkit.core.model.conditions import Condition, Label
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Call, Fault, Kind, KitError, Outcome
from hwkit.core.running.probe import Expected, Oracle, Probe
from hwkit.core.running.recognise import conditions_of, methods_called
from hwkit.core.values.compare import Comparison, Tolerance, compare, conform, same_form
from hwkit.core.values.plain import room_for

# After one of these, tests of the same kind could only repeat it, slowly.
FINAL = set(Kind) - {Kind.RAISED, Kind.UNUSABLE, Kind.CHANGED, Kind.SIGNATURE}
UNFORGIVEN = {Kind.BANNED, Kind.DEADLINE}
MAX_SLOW_FAULTS = 3  # Each may cost the whole time limit, and a new worker.


@dataclass(frozen=True)
class Finding:
    """What went wrong in one test: a fault, outputs that differ, or a property that does not hold.

    `claim` is the test's own fixed sentence; `detail` is an assertion's text and may quote values.
    """

    probe: Probe | None = None
    expected: Expected | None = None
    fault: Fault | None = None
    parts: list[Comparison] = field(default_factory=list)
    claim: str = ""
    detail: str = ""
    shortfall: Condition | None = None  # Of a measured question.


class Failure(Exception):
    def __init__(self, finding: Finding) -> None:
        super().__init__("see the report of this test")
        self.finding = finding


@dataclass(frozen=True)
class Evidence:
    """One check, right or wrong."""

    probe: Probe
    expected: Expected
    outcome: Outcome
    parts: list[Comparison]

    @property
    def wrong(self) -> bool:
        return self.outcome.fault is not None or any(part.wrong for part in self.parts)


@dataclass(frozen=True)
class Sample:
    """One case as scoring sees it: a check, or a test of a property. It has no finding if it passed."""

    test: str
    finding: Finding | None
    conditions: frozenset[Condition]
    random: bool
    is_example: bool
    calls: Sequence[Call]
    sides: frozenset[Condition]

    @property
    def is_ordinary(self) -> bool:
        return self.conditions <= self.sides and not self.is_example


@dataclass(frozen=True)
class Tested:
    """One test that was run. It has no finding if it passed."""

    name: str
    finding: Finding | None


class Trial:
    """Each test lies between `begin` and `end`. With partial credit a failed check does not end its test."""

    def __init__(self, question: Question, student: Callable[[Probe], Outcome], oracle: Oracle) -> None:
        self.question, self.student, self.oracle = question, student, oracle
        self.tests: list[Tested] = []
        self.samples: list[Sample] = []
        self.evidence: list[Evidence] = []
        self.excess = 0.0  # The largest error so far, as a multiple of the tolerance.
        self.metrics: list[float] = []
        self._final: list[tuple[Kind, Sample]] = []
        self.begin("", Label())

    @property
    def has_failed(self) -> bool:
        return bool(self.findings)

    @property
    def failed(self) -> list[Tested]:
        return [test for test in self.tests if test.finding]

    @property
    def findings(self) -> list[Finding]:
        return [sample.finding for sample in self.samples if sample.finding]

    @property
    def faults(self) -> list[Fault]:
        return [finding.fault for finding in self.findings if finding.fault]

    @property
    def is_over(self) -> bool:
        """Whether the answer earns nothing, and the remaining tests can be left out."""
        if not self.question.partial_credit:
            return bool(self._final)
        slow = sum(kind is not Kind.NOT_STARTED for kind, _ in self._final)
        ordinary = [sample.conditions for _, sample in self._final if sample.is_ordinary]
        on_no_one_side = bool(ordinary) and not frozenset.intersection(*ordinary)
        return slow > MAX_SLOW_FAULTS or on_no_one_side or any(kind in UNFORGIVEN for kind, _ in self._final)

    @property
    def has_other_form(self) -> bool:
        """Whether a right result came as a list for an array, or in another dtype. A later answer may choke on it."""
        return any(not e.wrong and not same_form(e.outcome.value, e.expected.value) for e in self.evidence)

    def would_repeat(self, label: Label) -> bool:
        """Whether a test has all the conditions of one that hung or crashed. What excuses that excuses it too."""
        return any(sample.conditions and sample.conditions <= label.conditions for _, sample in self._final)

    def begin(self, name: str, label: Label) -> None:
        self._name, self._label, self._start = name, label, len(self.samples)
        self._observed, self._calls = Finding(), list[Call]()

    def end(self, finding: Finding | None) -> Finding | None:
        """Note what the test raised, and return the first thing that was wrong in it."""
        is_noted = finding and self.samples and self.samples[-1].finding is finding
        if (finding or self._observed.probe) and not is_noted:
            self._note(finding, self._calls)
        first = next((sample.finding for sample in self.samples[self._start :] if sample.finding), None)
        self.tests.append(Tested(self._name, first))
        return first

    def check(self, probe: Probe) -> None:
        expected = self.oracle.expected(probe)
        outcome = self.student(replace(probe, room=room_for(expected.value)))
        has_value = outcome.fault is None or outcome.fault.leaves_a_value
        parts = self._compare(outcome.value, expected.value, probe.tolerance) if has_value else []
        self.evidence.append(Evidence(probe, expected, outcome, parts))
        finding = Finding(probe, expected, outcome.fault, parts) if self.evidence[-1].wrong else None
        self._note(finding, expected.made or outcome.calls, probe.example is not None)
        if finding and not (has_value and self.question.partial_credit):
            raise Failure(finding)

    def observe(self, probe: Probe) -> Any:
        """The student's value, once it is known to have the reference's structure and shapes."""
        try:
            expected = self.oracle.expected(probe)
        except KitError:  # The probe may close over an earlier, wrong value of the student's.
            raise AssertionError("An earlier result could not be used in the next step.") from None
        outcome = self.student(replace(probe, room=room_for(expected.value)))
        self._observed = Finding(probe, expected)
        self._calls += expected.made or outcome.calls
        if outcome.fault:
            if not (outcome.fault.leaves_a_value and self.question.partial_credit):
                raise Failure(Finding(probe, expected, outcome.fault))
            self._note(Finding(probe, expected, outcome.fault), self._calls, random=False)
        parts = compare(outcome.value, expected.value, probe.tolerance, self.question.returns)
        if malformed := [part for part in parts if part.malformed]:
            raise Failure(Finding(probe, expected, parts=malformed))
        return conform(outcome.value, expected.value)

    def agree(self, actual: Any, expected: Any, claim: str, tolerance: Tolerance) -> None:
        parts = self._compare(actual, expected, tolerance)
        if any(part.wrong for part in parts):
            raise Failure(Finding(self._observed.probe, self._observed.expected, parts=parts, claim=claim))

    def measured(self, value: float) -> None:
        """Note the metric of the last observed value, and fail unless it reaches the top tier."""
        if self.question.measure is None:
            raise KitError(f"A test measures {self.question.name}, which has no metric in assignment.toml.")
        self.metrics.append(value)
        if shortfall := self.question.measure.shortfall(value):
            raise Failure(Finding(self._observed.probe, self._observed.expected, shortfall=shortfall))

    def assertion(self, error: BaseException, claim: str) -> Finding:
        """The finding for a plain `assert` that failed in a test."""
        detail = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
        return Finding(self._observed.probe, self._observed.expected, claim=claim, detail=detail[:1000])

    def _note(
        self, finding: Finding | None, calls: Sequence[Call], is_example: bool = False, random: bool = True
    ) -> None:
        found = conditions_of(self._label, calls, self.question) if self.question.partial_credit else frozenset()
        is_example = is_example and not self._label.generated
        methods = methods_called(calls, self.question)
        sample = Sample(
            self._name,
            finding,
            found | methods,
            random and self._label.random,
            is_example,
            calls,
            self._label.sides | methods,
        )
        self.samples.append(sample)
        if finding and finding.fault and finding.fault.kind in FINAL:
            self._final.append((finding.fault.kind, sample))

    def _compare(self, actual: Any, expected: Any, tolerance: Tolerance) -> list[Comparison]:
        parts = compare(actual, expected, tolerance, self.question.returns)
        self.excess = max([self.excess, *(part.excess for part in parts)])
        return parts
