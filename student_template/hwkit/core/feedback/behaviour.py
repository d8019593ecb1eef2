"""A digest of how an answer fails, by which `grade-class` puts like answers together. It decides no points."""

from __future__ import annotations

import hashlib
import re
from typing import Any

import numpy as np

from hwkit.core.model.outcome import Fault, Kind
from hwkit.core.model.result import Result
from hwkit.core.values.plain import leaves

MAX_NUMBERS = 1000  # Of one output.
DECIMALS = 4  # Of each number, as a part of its output's largest.
# What differs between two answers that fail at the same kind of step: their own names, and sizes.
PARTICULARS = re.compile(r"'[^']*'|\([^()]*\)|\d+")


def digest(failures: list[Result]) -> str:
    """It is the same for answers that fail the same cases, with the same outputs or the same kind of exception."""
    facts = []
    for failure in failures:
        if failure.fault and not failure.fault.leaves_a_value:
            facts.append(ascii(_of_fault(failure.fault)))
        else:
            outputs = [_of_output(leaf) for leaf in leaves(failure.outcome.value)[:MAX_NUMBERS]]
            facts.append(ascii([failure.case, bool(failure.fault), outputs]))
    return hashlib.sha256(ascii(sorted(set(facts))).encode()).hexdigest()[:16]


def _of_fault(fault: Fault) -> list[object]:
    if fault.kind not in (Kind.RAISED, Kind.UNUSABLE):
        return [fault.kind.value, fault.name]
    # The library's own words tell a product from a reshape. A guess at what was meant may follow them.
    step = PARTICULARS.sub("", fault.text).partition("\n")[0].partition(". ")[0]
    return [fault.kind.value, fault.name, step, fault.in_backward]


def _of_output(output: Any) -> object:
    """Numbers are rounded, since two ways to write one formula differ in their last digits."""
    if not isinstance(output, np.ndarray | float):
        return output
    numbers = np.ravel(output)[:MAX_NUMBERS].astype(np.float64)
    largest = np.abs(numbers).max(initial=0.0, where=np.isfinite(numbers))
    parts = np.round(numbers / (largest or 1.0), DECIMALS) + 0.0  # The sum turns -0.0 into 0.0.
    return np.shape(output), f"{largest:.{DECIMALS}g}", parts.tolist()
