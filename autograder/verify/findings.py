"""What an audit finds, as it passes from the judge to the command."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

ROOM = 10  # Right answers stay this many times inside a tolerance, and mistakes this many times outside.


@dataclass(frozen=True)
class Finding:
    """An error, which could give a wrong grade, a leak or a broken handout; or advice, which would only improve it."""

    text: str
    is_advice: bool = False


@dataclass(frozen=True)
class Earning:
    """What one catalogued mistake earns, by its conditions or its price. A mend is not counted."""

    mistake: str
    price: float | None  # None if slips earn nothing in this question.
    public: float
    hidden: list[float]  # On each seed.
    when: list[str]  # The conditions, if they give the hidden share.


@dataclass
class Audit:
    """What `verify` finds about one question.

    Errors are multiples of the tolerance. A mutant is a pair: the function, and its changed line.
    """

    question: str
    public_tests: int
    hidden_tests: int
    mistakes: int = 0
    caught: int = 0
    named: int = 0
    symptoms: int = 0  # The mistakes whose outputs many bugs share, so that only the symptom is told.
    alternatives: int = 0
    worst_right: float = 0.0
    nearest_wrong: float = math.inf
    earnings: list[Earning] = field(default_factory=list)
    metrics: list[float] = field(default_factory=list)  # Of the reference, on each seed.
    unnamed: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    killed: list[list[str]] = field(default_factory=list)
    survivors: list[list[str]] = field(default_factory=list)

    @property
    def has_errors(self) -> bool:
        return any(not finding.is_advice for finding in self.findings)
