"""Tries small edits of an answer against the public cases, and names the line of one that passes them all."""

from __future__ import annotations

import ast
import copy
import time
import warnings
from collections.abc import Iterator, Mapping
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
from hwkit.core.model.probe import Expected, Probe
from hwkit.core.running.trial import Trial
from hwkit.core.values.compare import compare

MAX_NODES = 1500  # Of a function that is worth trying.
MAX_KEYS = 40  # Of dictionaries and attributes, which an edit may put in place of another.
LEAST_SECONDS = 0.05  # For one run of an edited answer, or SLOWER times that of the answer itself.
SLOWER = 8
LIKELIEST = range(1, 2)  # These are ranks of edits.
LIKELY = range(1, 3)
UNLIKELY = range(3, 9)
MAX_LEADS = 3  # Likely edits that mend a part, and are followed up with a second edit.

Progress = tuple[bool, int]  # Greater is nearer to right: whether there is a value, and minus how much is wrong.
RIGHT: Progress = (True, 0)


class Bench(Protocol):
    """A process that has loaded the work, and can be thrown away. After a crash it starts afresh."""

    def define(self, code: CodeType) -> bool: ...

    def run(self, probe: Probe, seconds: float) -> Outcome: ...


@dataclass
class Search:
    """The search for an edit that mends one answer."""

    bench: Bench
    trial: Trial
    expected: Mapping[Probe, Expected]  # Every public probe that a right answer meets.
    loaded: Loaded
    manifest: Manifest
    deadline: float
    _order: list[Probe] = field(default_factory=list)  # Each edit is first tried on the first of these.
    _seconds: float = LEAST_SECONDS

    def lines(self) -> list[int]:
        """The lines of one mending edit, or of two; none if the time runs out first."""
        self._order = self._failing_first()
        if not self._order:
            return []
        unedited = self._time_the_answer()
        definitions = [copy.deepcopy(node) for node in self._definitions()]
        for ranks, leads in ((LIKELY, MAX_LEADS), (UNLIKELY, 0)):
            for node in definitions:
                if self._passes(node):  # Loading it again is enough, so the fault lies in state or in chance.
                    return []
                found = self._mend(node, ranks, unedited, leads)
                if found:
                    return found
                self._define(node)
        return []

    def _failing_first(self) -> list[Probe]:
        """Every probe, the smallest failing ones first. A worked example is too special to lead, if another can."""
        failures = sorted(self.trial.failures, key=lambda failure: failure.size)
        failing = [failure.probe for failure in failures if failure.is_check and failure.probe]
        leading = [probe for probe in failing if probe.example is None] or failing
        return [probe for probe in dict.fromkeys([*leading, *self.expected]) if probe in self.expected]

    def _time_the_answer(self) -> Outcome:
        """Run the answer as it is, and set the time limit of its edits from that."""
        outcome = self.bench.run(self._order[0], 10 * LEAST_SECONDS)
        if outcome.fault and outcome.fault.kind is Kind.TIMEOUT:
            return outcome
        started = time.monotonic()  # The first run may have paid for a new process.
        outcome = self.bench.run(self._order[0], 10 * LEAST_SECONDS)
        self._seconds = max(LEAST_SECONDS, SLOWER * (time.monotonic() - started))
        return outcome

    def _mend(self, node: ast.stmt, ranks: range, before: Outcome, max_leads: int) -> list[int]:
        """The lines of an edit of these ranks that mends `node`, or of a lead and a second edit."""
        probe = self._order[0]
        start = self._progress(probe, before)
        raising_line = self._raising_line(before)

        def likeliest_first(edit: Edit) -> float:
            return edit.rank - 1.5 if raising_line in edit.lines else edit.rank

        leads: list[tuple[Progress, Edit]] = []
        for edit in sorted(self._edits(node, ranks), key=likeliest_first):
            if time.monotonic() > self.deadline:
                return []
            with edit.applied():
                if not self._define(node):
                    continue
                progress = self._progress(probe, self.bench.run(probe, self._seconds))
                if progress == RIGHT and self._passes(node):
                    return edit.lines
                if progress > start:
                    leads.append((progress, edit))

        leads.sort(key=lambda lead: lead[0], reverse=True)
        # Whatever raised, any edit that stops it is a lead, and most of those are no mend at all.
        second_ranks = LIKELIEST if before.fault else ranks
        for _, edit in leads[:max_leads]:
            with edit.applied():
                if self._passes(node):
                    return edit.lines
                outcome = self.bench.run(self._order[0], self._seconds)
                second = self._mend(node, second_ranks, outcome, max_leads=0)
                if second:
                    return sorted({*edit.lines, *second})
        return []

    def _passes(self, node: ast.stmt) -> bool:
        """Whether it passes everything. The case that it fails is tried first from now on."""
        if not self._define(node):
            return False
        for probe in self._order:
            if time.monotonic() > self.deadline + 1:
                return False
            outcome = self.bench.run(probe, 20 * self._seconds)
            if self._progress(probe, outcome) != RIGHT:
                self._order.remove(probe)
                self._order.insert(0, probe)
                return False
        return True

    def _progress(self, probe: Probe, outcome: Outcome) -> Progress:
        if not outcome.has_value:
            return False, -1
        parts = compare(outcome.value, self.expected[probe].value, probe.tolerance, self.trial.question.returns)
        wrong = sum(part.wrong for part in parts) + sum(part.malformed for part in parts)
        if outcome.fault:
            wrong += 1
        return True, -wrong

    def _define(self, node: ast.stmt) -> bool:
        """Load a definition into the bench, and say whether that worked."""
        compiled = [statement.code for statement in self.loaded.statements if statement.code]
        path = compiled[0].co_filename
        with suppress(SyntaxError, ValueError, TypeError, SystemError), warnings.catch_warnings(action="ignore"):
            code = compile(ast.Module([node], []), path, "exec", LAZY, dont_inherit=True)
            return self.bench.define(code)
        return False

    def _raising_line(self, outcome: Outcome) -> int | None:
        frames = outcome.fault.frames if outcome.fault else ()
        lines = [line for file, line, _ in frames if file == self.loaded.filename]
        return lines[-1] if lines else None

    def _definitions(self) -> Iterator[ast.stmt]:
        """The answer, and then the student's own helpers that it uses."""
        holder = self.trial.question.target.holder
        helpers = needs.reachable(self.loaded.statements, [holder]).difference(self.manifest.holders)
        for name in [holder, *sorted(helpers)]:
            found = self.loaded.definitions(name)
            if found and found[-1].node:
                yield found[-1].node

    def _edits(self, node: ast.stmt, ranks: range) -> Iterator[Edit]:
        scope = Scope(
            functions=self._functions(),
            modules=self._modules(),
            keys=self._keys(node),
            framework=self.manifest.framework,
        )
        for function in self._editable(node):
            is_small = len(list(ast.walk(function))) <= MAX_NODES
            if is_small and time.monotonic() < self.deadline:
                yield from edits(function, scope, ranks)

    def _editable(self, node: ast.stmt) -> Iterator[ast.FunctionDef]:
        """A function itself, or the methods of a class that are not another question."""
        if isinstance(node, ast.FunctionDef):
            yield node
            return
        question = self.trial.question
        for method in getattr(node, "body", []):
            if isinstance(method, ast.FunctionDef):
                name = f"{question.target.holder}.{method.name}"
                if name == question.name or name not in self.manifest.names:
                    yield method

    def _functions(self) -> dict[str, list[str]]:
        """The file's functions that an edit may call, with their parameters. A later answer would only hide the bug."""
        names = self.manifest.names
        later = names[names.index(self.trial.question.name) + 1 :]
        functions = {}
        for statement in self.loaded.statements:
            node = statement.node
            if isinstance(node, ast.FunctionDef) and node.name not in later:
                functions[node.name] = [arg.arg for arg in node.args.args]
        return functions

    def _modules(self) -> list[str]:
        modules = {"np"}
        if self.manifest.framework != "numpy":
            modules.add(self.manifest.framework)
        for statement in self.loaded.statements:
            if isinstance(statement.node, ast.Import):
                modules.update(statement.binds)
        return sorted(modules)

    def _keys(self, node: ast.stmt) -> list[str]:
        """The keys of the dictionaries that the tests give, and the attributes and keys that the answer uses."""
        keys: list[object] = []
        for result in self.trial.results[:8]:
            for call in result.calls:
                keys += _keys_in(list(call.arguments.values()))
        for part in ast.walk(node):
            if isinstance(part, ast.Attribute) and isinstance(part.value, ast.Name) and part.value.id == "self":
                keys.append(part.attr)
        for part in ast.walk(node):
            if isinstance(part, ast.Subscript) and isinstance(part.slice, ast.Constant):
                keys.append(part.slice.value)
        return [key for key in dict.fromkeys(keys) if isinstance(key, str)][:MAX_KEYS]


def _keys_in(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _keys_in(item)
