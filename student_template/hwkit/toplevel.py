"""Decides which top-level statements of a homework file run. One that fails or is slow is skipped."""

from __future__ import annotations

import importlib.util
import sys
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from hwkit.manifest import Manifest
from hwkit.source import Statement, reachable

SPARE_SECONDS = 0.25  # The limit for a statement that no answer seems to need.
SPARE_TOTAL = 5.0  # Past this, such statements are no longer tried.
TOTAL_SECONDS = 60.0  # Past this, every statement gets the short limit.
MAX_NOTES = 20

Attempt = Callable[[Statement, float], str | None]
"""Runs a statement within a time limit, and returns why it failed, if it did."""


@dataclass(frozen=True)
class Skip:
    statement: Statement
    reason: str

    def __str__(self) -> str:
        separator = "\n" if self.statement.error else " "
        return f"Skipped line {self.statement.line}, `{self.statement.text[:80]}`:{separator}{self.reason}"


@dataclass(frozen=True)
class Plan:
    kept: list[Statement] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)

    def skip_of(self, name: str) -> Skip | None:
        """The skipped statement that would have been the last to set `name`."""
        kept = max((statement.line for statement in self.kept if name in statement.binds), default=0)
        later = (s for s in reversed(self.skipped) if name in s.statement.binds and s.statement.line >= kept)
        return next(later, None)

    def is_broken(self, name: str) -> bool:
        """Whether the last definition of `name` has a syntax error. An earlier one must not stand in."""
        skip = self.skip_of(name)
        return bool(skip and skip.statement.error)

    def notes(self) -> list[str]:
        notes = list(dict.fromkeys(map(str, self.skipped)))
        if len(notes) > MAX_NOTES:
            notes[MAX_NOTES:] = [f"Skipped {len(notes) - MAX_NOTES} more statements."]
        return notes


def vet(statements: list[Statement], manifest: Manifest, helpers: Collection[str], attempt: Attempt) -> Plan:
    """Try the statements in order. `helpers` names the student's own modules."""
    needed = reachable(statements, manifest.names)
    cheap = {*sys.stdlib_module_names, "numpy", manifest.framework, *helpers}
    plan, unimported = Plan(), set[str]()
    started, spare = time.monotonic(), 0.0
    for statement in statements:
        before = time.monotonic()
        reason: str | None
        if statement.error:
            reason = statement.error
        elif statement.binds & needed:
            patient = before - started < TOTAL_SECONDS
            reason = attempt(statement, manifest.cpu_seconds if patient else SPARE_SECONDS)
        elif statement.package and statement.package not in cheap:
            # A plotting library would otherwise be imported again for every question.
            unimported |= statement.binds
            if statement.package in sys.modules or importlib.util.find_spec(statement.package):
                continue
            reason = f"{statement.package} is not installed here. No answer needs it."
        elif statement.uses & unimported and not statement.is_idle:
            reason = "no answer needs it."
        elif spare > SPARE_TOTAL:
            reason = "the file does too much work at top level, and no answer needs this line."
        else:
            reason = attempt(statement, SPARE_SECONDS)
            spare += time.monotonic() - before
        if reason is None:
            plan.kept.append(statement)
        else:
            plan.skipped.append(Skip(statement, reason))
    return plan
