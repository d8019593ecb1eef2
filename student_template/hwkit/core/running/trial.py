"""A trial: the results of one question's public or hidden cases, on one piece of work."""

from __future__ import annotations

from dataclasses import dataclass, field

from hwkit.core.model import scoring
from hwkit.core.model.conditions import Conditions
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Fault
from hwkit.core.model.probe import Oracle
from hwkit.core.model.result import Result
from hwkit.core.values.compare import same_form


@dataclass
class Trial:
    """The results so far. `run_question` fills it, and `verdicts.verdict` sums it up."""

    question: Question
    oracle: Oracle  # Where the expected values came from. It also knows the catalogued mistakes.
    results: list[Result] = field(default_factory=list)
    failures: list[Result] = field(default_factory=list)
    cases_run: int = 0
    cases_left_out: int = 0  # Because they could not have changed the score.
    excess: float = 0.0  # The largest error, as a multiple of the tolerance.
    metrics: list[float] = field(default_factory=list)  # Of a measured question.
    origins: dict[Result, list[Fault]] = field(default_factory=dict)  # Of wrong NaNs and infinities, in a few failures.

    def add(self, result: Result) -> None:
        self.results.append(result)
        if result.has_failed:
            self.failures.append(result)

    @property
    def has_failed(self) -> bool:
        return bool(self.failures)

    @property
    def checks(self) -> list[Result]:
        return [result for result in self.results if result.is_check]

    @property
    def faults(self) -> list[Fault]:
        return [failure.fault for failure in self.failures if failure.fault]

    @property
    def is_over(self) -> bool:
        """Whether the answer earns nothing, so that the remaining cases can be left out."""
        return scoring.is_lost(self.question, self.failures)

    @property
    def has_other_form(self) -> bool:
        """Whether a right result came as a list for an array, or in another dtype. A later answer may choke on it."""
        for check in self.checks:
            if check.expected and not check.has_failed and not same_form(check.outcome.value, check.expected.value):
                return True
        return False

    def would_repeat(self, conditions: Conditions) -> bool:
        """Whether these include all the conditions of a case that hung or crashed. What excuses that excuses these."""
        fatal = [failure for failure in self.failures if failure.is_fatal]
        return any(failure.conditions and failure.conditions <= conditions for failure in fatal)
