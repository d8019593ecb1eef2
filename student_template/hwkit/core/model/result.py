"""The result of one case: what was run, what came of it, and under which conditions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hwkit.core.model.conditions import EXAMPLE, Condition, Conditions
from hwkit.core.model.outcome import Call, Fault, Kind, Outcome

if TYPE_CHECKING:  # These import numpy, which a process that only adds up points does without.
    from hwkit.core.model.probe import Expected, Probe
    from hwkit.core.values.compare import Comparison

QUICK_FAULTS = {Kind.RAISED, Kind.UNUSABLE, Kind.CHANGED, Kind.SIGNATURE}


@dataclass(frozen=True, eq=False)
class Result:
    """What one case came to, right or wrong. A case that calls `check` several times has a result for each."""

    case: str = ""  # Its id.

    # What was run. For a test of a property, the probe is the last one that it observed.
    probe: Probe | None = None
    expected: Expected | None = None
    outcome: Outcome = field(default_factory=Outcome)
    calls: Sequence[Call] = ()
    is_check: bool = False  # Whether the outcome was compared with the expected value.

    # What may be wrong, beside a fault.
    parts: list[Comparison] = field(default_factory=list)  # The comparison of each output.
    claim: str = ""  # The test's own sentence for a property that does not hold.
    detail: str = ""  # The text of a failed assertion. It may quote values.
    shortfall: Condition | None = None  # The tier that a measured question misses.

    # What scoring needs to know.
    conditions: Conditions = frozenset()  # Of the case.
    sides: Conditions = frozenset()  # Conditions that make no case special, since every case has one of them.
    is_random: bool = False
    is_example: bool = False  # Whether it is a worked example.
    flaws: Sequence[Conditions] = ()  # For each thing that is wrong, the conditions that describe it.
    is_partly_right: bool = True  # Whether something in it is right that takes work to get right.

    @property
    def fault(self) -> Fault | None:
        return self.outcome.fault

    @property
    def has_failed(self) -> bool:
        return bool(self.fault or self.claim or self.shortfall) or any(part.wrong for part in self.parts)

    @property
    def is_fatal(self) -> bool:
        """Whether it ended in a way that cases of the same kind could only repeat, perhaps slowly."""
        return self.fault is not None and self.fault.kind not in QUICK_FAULTS

    @property
    def special(self) -> Conditions:
        """The conditions that set its case apart from the ordinary ones."""
        return self.conditions - self.sides

    @property
    def is_ordinary(self) -> bool:
        return not self.special and not self.is_example

    @property
    def size(self) -> int:
        """How many numbers its first call is given."""
        return self.expected.size if self.expected else -1

    def shows(self, condition: Condition) -> bool:
        """Whether this failure is an instance of the condition."""
        if self.shortfall:
            return condition == self.shortfall
        if condition == EXAMPLE:
            return self.is_example
        return condition in self.conditions or any(condition in flaw for flaw in self.flaws)
