"""What an audit finds, as it passes from the judge to the command."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

ROOM = 10  # Right answers stay this many times inside a tolerance, and mistakes this many times outside.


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
    alternatives: int = 0
    worst_right: float = 0.0
    nearest_wrong: float = math.inf
    scores: list[tuple[str, float, list[str]]] = field(default_factory=list)  # Of each mistake, with its conditions.
    metrics: list[float] = field(default_factory=list)  # Of the reference, on each seed.
    unnamed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    killed: list[list[str]] = field(default_factory=list)
    survivors: list[list[str]] = field(default_factory=list)
