"""Decides whether a failed answer is searched, and enters what was found in its verdict."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace

from hwkit.core.loading.loader import Loaded
from hwkit.core.mending import steps
from hwkit.core.mending.answer import Answer
from hwkit.core.mending.bench import Bench
from hwkit.core.mending.search import Found, Search
from hwkit.core.model.conditions import Condition
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Kind
from hwkit.core.model.report import Mend, Verdict, WrongStep
from hwkit.core.model.scoring import share
from hwkit.core.running.trial import Trial

POINTING_SECONDS = 3.0  # The safety limit for a search on which no points depend.
ALL_POINTING_SECONDS = 8.0  # For all such searches of one submission.
HOPELESS = {Kind.BANNED, Kind.NOT_STARTED, Kind.SIGNATURE, Kind.DEADLINE, Kind.MEMORY, Kind.KILLED}


def may_gain(verdict: Verdict, manifest: Manifest) -> bool:
    """Whether a mend could raise the points of this verdict."""
    return verdict.has_failed and verdict.price is None and share(verdict) < round(1 - manifest.slip_cost, 6)


def is_mendable(trial: Trial) -> bool:
    """Whether a small edit could be all that the answer of this public trial needs."""
    if not trial.has_failed or trial.question.measure or trial.question.takes_nothing:
        return False
    return not any(fault.kind in HOPELESS for fault in trial.faults)


@dataclass(frozen=True)
class Mender:
    """Looks for the place where one answer goes wrong. `trial` is its public one, which has failed."""

    trial: Trial
    loaded: Loaded
    manifest: Manifest

    def search(self, bench: Bench) -> Search:
        """A search that has run to its end."""
        search = Search(Answer(self.trial.question, self.loaded, self.manifest), self.trial, bench)
        search.run()
        return search

    def paid(self, verdict: Verdict, found: Found, when: list[Condition]) -> Verdict:
        """The verdict with the mend, if that raises its points. Mended, it is wrong only `when` these hold."""
        places = [self._place(found, line) for line in found.lines]
        mend = Mend(
            places=places if self.manifest.point_at_lines else [],
            cost=found.cost,
            edits=found.edits,
            when={condition.text: condition.cost for condition in when},
            of_result=[condition.text for condition in when if condition.of_result],
            worded={condition.text: condition.shown for condition in when},
        )
        with_mend = replace(verdict, mend=mend)
        if share(with_mend) <= share(verdict):
            return verdict
        if verdict.hidden or not self.manifest.point_at_lines:
            return with_mend
        return self._at_lines(with_mend, found)

    def pointed(self, verdict: Verdict, found: Found | None, step: WrongStep | None) -> Verdict:
        """A public verdict without a mend, with the lines whose edits pass every public case, or else with the step."""
        if not found or found.when:
            return replace(verdict, step=step)
        if verdict.known and any(map(self._sets_a_name, found.lines)):
            return verdict  # The edit may only cancel the bug of a later line, and so lead away from the cause.
        return self._at_lines(verdict, found)

    def wrong_step(self, bench: Bench, right_steps: dict[str, steps.Steps]) -> WrongStep | None:
        """The call at which several wrong cases all first part from the calls that right answers make."""
        probes = []
        for failure in self.trial.failures:
            if failure.is_check and failure.probe and not failure.fault and right_steps.get(failure.probe.key):
                probes.append(failure.probe)
        names = self.manifest.steps_of(self.trial.question.name)
        found = []
        for probe in probes[: steps.PROBES]:
            traced = bench.run(steps.tracing(probe, names))
            found.append(steps.first_wrong(traced, right_steps[probe.key]))
        if len(found) < 2 or len(set(found)) > 1 or found[0] is None:
            return None
        step = found[0]
        parameters = self._parameters(step.function)
        if max(step.parameters) >= len(parameters):
            return None
        return WrongStep(step.function, step.number, step.of, [parameters[index] for index in step.parameters])

    def _sets_a_name(self, line: int) -> bool:
        """Whether the line is part of an assignment to a name, or of the head of a `for`."""
        trees = [statement.node for statement in self.loaded.statements if statement.node]
        for node in (node for tree in trees for node in ast.walk(tree)):
            if isinstance(node, ast.For) and node.lineno <= line < node.body[0].lineno:
                return True
            if isinstance(node, ast.Assign) and node.lineno <= line <= (node.end_lineno or node.lineno):
                return any(isinstance(target, ast.Name | ast.Tuple) for target in node.targets)
        return False

    def _place(self, found: Found, line: int) -> str:
        where = self.loaded.work.cells.where(line)
        return f"what comes just {found.sides[line]} {where}" if line in found.sides else where

    def _at_lines(self, verdict: Verdict, found: Found) -> Verdict:
        work = self.loaded.work
        code = work.text.split("\n")
        mended = [(self._place(found, line), code[line - 1].strip()[:200]) for line in found.lines]
        return replace(verdict, mended=mended, line=None if work.cells else found.lines[0])

    def _parameters(self, function: str) -> list[str]:
        """A function's parameters, as the student has named them."""
        definitions = self.loaded.definitions(function)
        node = definitions[-1].node if definitions else None
        if not isinstance(node, ast.FunctionDef):
            return []
        return [arg.arg for arg in node.args.posonlyargs + node.args.args + node.args.kwonlyargs]
