"""Tries small edits of an answer against the public cases, and names the line of one that passes them all."""

from __future__ import annotations

import ast
import copy
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, Protocol

from hwkit.core.loading import needs
from hwkit.core.loading.loader import Loaded
from hwkit.core.loading.statements import LAZY
from hwkit.core.mending.edits import Edit, edits
from hwkit.core.mending.expressions import Scope
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Kind, Outcome
from hwkit.core.running.probe import Probe
from hwkit.core.running.trial import Trial
from hwkit.core.values.compare import compare

MAX_NODES = 1500  # Of a function that is worth trying.
LEAST_SECONDS = 0.05  # For one run of an edited answer, or SLOWER times that of the answer itself.
SLOWER = 8
STAGES = (range(1, 3), range(3, 9))  # Of ranks. Between them, edits that mended a part are followed up.
MAX_LEADS = 3


class Bench(Protocol):
    """A process that has loaded the work, and can be thrown away. After a crash it starts afresh."""

    def define(self, code: CodeType) -> bool: ...

    def run(self, probe: Probe, seconds: float) -> Outcome: ...


@dataclass
class Search:
    """`expected` holds every public probe that a right answer meets, with the reference's value."""

    bench: Bench
    trial: Trial
    expected: dict[Probe, Any]
    loaded: Loaded
    manifest: Manifest
    deadline: float
    _order: list[Probe] = field(default_factory=list)
    _seconds: float = LEAST_SECONDS

    def lines(self) -> list[int]:
        """The lines of one mending edit, or of two; none if the time runs out first."""
        failed = sorted((e for e in self.trial.evidence if e.wrong), key=lambda e: e.expected.fingerprint[0])
        sizable = [e for e in failed if e.probe.example is None] or failed
        self._order = list(
            dict.fromkeys(p for p in [*(e.probe for e in sizable), *self.expected] if p in self.expected)
        )
        if not self._order:
            return []
        started = time.monotonic()
        first = self.bench.run(self._order[0], 10 * LEAST_SECONDS)
        if not (first.fault and first.fault.kind is Kind.TIMEOUT):
            started = time.monotonic()  # The first run may have paid for a new process.
            first = self.bench.run(self._order[0], 10 * LEAST_SECONDS)
            self._seconds = max(LEAST_SECONDS, SLOWER * (time.monotonic() - started))
        definitions = [copy.deepcopy(node) for node in self._definitions()]
        for ranks in STAGES:
            for node in definitions:
                if self._passes(node):  # Loading it again is enough, so the fault lies in state or in chance.
                    return []
                if found := self._mend(node, ranks, first, ranks is STAGES[0]):
                    return found
                self._define(node)
        return []

    def _mend(self, node: ast.stmt, ranks: range, before: Outcome, may_follow: bool) -> list[int]:
        leads = list[tuple[tuple[int, int], Edit, Outcome]]()
        probe, raised = self._order[0], self._raising_line(before)
        for edit in sorted(self._edits(node, ranks), key=lambda e: e.rank - 1.5 * (raised in e.lines)):
            if time.monotonic() > self.deadline:
                return []
            with edit.applied():
                if not self._define(node):
                    continue
                outcome = self.bench.run(probe, self._seconds)
                progress = self._progress(probe, outcome)
                if not progress[1] and self._passes(node):
                    return edit.lines
                if progress > self._progress(probe, before):
                    leads.append((progress, edit, outcome))
        for _, edit, outcome in sorted(leads, key=lambda lead: lead[0], reverse=True)[: MAX_LEADS * may_follow]:
            with edit.applied():
                if self._passes(node):
                    return edit.lines
                outcome = self.bench.run(self._order[0], self._seconds)
                # Whatever raised, any edit that stops it is a lead, and most of those are no mend at all.
                if found := self._mend(node, range(1, 2) if before.fault else ranks, outcome, False):
                    return sorted({*edit.lines, *found})
        return []

    def _passes(self, node: ast.stmt) -> bool:
        """Whether it passes everything. The case that it fails is tried first from now on."""
        if not self._define(node):
            return False
        for probe in self._order:
            if time.monotonic() > self.deadline + 1:
                return False
            if self._progress(probe, self.bench.run(probe, 20 * self._seconds))[1]:
                self._order.remove(probe)
                self._order.insert(0, probe)
                return False
        return True

    def _progress(self, probe: Probe, outcome: Outcome) -> tuple[int, int]:
        """Greater is nearer to right: whether there is a value, and minus how much is wrong with it."""
        if outcome.fault and not outcome.fault.leaves_a_value:
            return 0, -1
        parts = compare(outcome.value, self.expected[probe], probe.tolerance, self.trial.question.returns)
        return 1, -sum(part.wrong + part.malformed for part in parts) - bool(outcome.fault)

    def _define(self, node: ast.stmt) -> bool:
        path = next(s.code.co_filename for s in self.loaded.statements if s.code)
        with suppress(SyntaxError, ValueError, TypeError, SystemError), warnings.catch_warnings(action="ignore"):
            return self.bench.define(compile(ast.Module([node], []), path, "exec", LAZY, dont_inherit=True))
        return False

    def _raising_line(self, outcome: Outcome) -> int:
        frames = outcome.fault.frames if outcome.fault else ()
        return next((line for file, line, _ in reversed(frames) if file == self.loaded.filename), 0)

    def _definitions(self) -> list[ast.stmt]:
        """The answer, and then the student's own helpers that it uses."""
        target = self.trial.question.target
        others = {question.target.holder for question in self.manifest.questions}
        used = sorted(needs.reachable(self.loaded.statements, [target.holder]) - others)
        latest = [found[-1].node for name in [target.holder, *used] if (found := self.loaded.definitions(name))]
        return [node for node in latest if node]

    def _edits(self, node: ast.stmt, ranks: range) -> Iterator[Edit]:
        statements, target = self.loaded.statements, self.trial.question.target
        functions = {s.node.name: s.node for s in statements if isinstance(s.node, ast.FunctionDef)}
        names = self.manifest.names
        for later in names[names.index(self.trial.question.name) + 1 :]:  # Calling one would only hide the bug.
            functions.pop(later, None)
        arguments = [call.arguments for sample in self.trial.samples[:8] for call in sample.calls]
        written: list[object] = [
            x.attr for x in ast.walk(node) if isinstance(x, ast.Attribute) and getattr(x.value, "id", "") == "self"
        ]
        written += [
            x.slice.value for x in ast.walk(node) if isinstance(x, ast.Subscript) and isinstance(x.slice, ast.Constant)
        ]
        keys = [*_keys([list(given.values()) for given in arguments]), *written]
        scope = Scope(
            [],
            {name: [arg.arg for arg in function.args.args] for name, function in functions.items()},
            list(
                {
                    "np",
                    self.manifest.framework.replace("numpy", "np"),
                    *(n for s in statements if isinstance(s.node, ast.Import) for n in s.binds),
                }
            ),
            [key for key in dict.fromkeys(keys) if isinstance(key, str)][:40],
            self.manifest.framework,
        )
        methods = [part for part in getattr(node, "body", []) if isinstance(part, ast.FunctionDef)]
        for function in [node] if isinstance(node, ast.FunctionDef) else methods:
            is_ours = function is node or self.manifest.question(f"{target.holder}.{function.name}") in (
                None,
                self.trial.question,
            )
            if is_ours and sum(1 for _ in ast.walk(function)) <= MAX_NODES and time.monotonic() < self.deadline:
                yield from edits(function, scope, ranks)


def _keys(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for item in value if isinstance(value, list | tuple) else ():
        yield from _keys(item)
