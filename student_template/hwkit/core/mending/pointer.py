"""Adds to a failed public verdict the line that a small edit mends, or else the step that goes wrong."""

from __future__ import annotations

import ast
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from hwkit.core.loading.loader import Loaded
from hwkit.core.mending import steps
from hwkit.core.mending.lines import Bench, Search
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Kind
from hwkit.core.model.probe import Expected, Probe
from hwkit.core.model.report import Verdict, WrongStep
from hwkit.core.running.trial import Trial

SECONDS = 3.0  # For one answer.
WITH_A_CAUSE = 1.0  # For one whose mistake is already named.
TOTAL_SECONDS = 8.0
HOPELESS = {Kind.BANNED, Kind.MISSING, Kind.NOT_STARTED, Kind.SIGNATURE, Kind.DEADLINE, Kind.KILLED}


def is_worth_trying(verdict: Verdict, trial: Trial, manifest: Manifest) -> bool:
    """Whether a small edit of this answer could be all that it needs."""
    if not manifest.point_at_lines or not verdict.has_failed or verdict.calls_wrong:
        return False
    return not trial.question.measure and not any(fault.kind in HOPELESS for fault in trial.faults)


@dataclass(frozen=True)
class Pointer:
    """Looks for the place where one failed answer goes wrong, with the public cases alone."""

    trial: Trial
    expected: Mapping[Probe, Expected]  # Every probe that a right answer meets.
    right_steps: Mapping[str, steps.Steps]  # The calls that right answers make, by the probe's key.
    bench: Bench
    loaded: Loaded
    manifest: Manifest

    def pointed(self, verdict: Verdict, end: float) -> Verdict:
        """The verdict, with the lines or the step if any is found before the time `end`."""
        seconds = WITH_A_CAUSE if verdict.known else SECONDS
        deadline = min(end, time.monotonic() + seconds)
        step = None if verdict.known else self._wrong_step()  # Before any edit has changed the bench.
        search = Search(
            bench=self.bench,
            trial=self.trial,
            expected=self.expected,
            loaded=self.loaded,
            manifest=self.manifest,
            deadline=deadline,
        )
        with suppress(RecursionError):  # Code that is nested too deeply to walk.
            lines = search.lines()
            if lines:
                return self._at_lines(verdict, lines)
        return replace(verdict, step=step)

    def _at_lines(self, verdict: Verdict, lines: list[int]) -> Verdict:
        work = self.loaded.work
        code = work.text.split("\n")
        mended = [(work.cells.where(line), code[line - 1].strip()[:200]) for line in lines]
        return replace(verdict, mended=mended, line=None if work.cells else lines[0])

    def _wrong_step(self) -> WrongStep | None:
        """The call at which several wrong cases all first part from the right answers."""
        probes = []
        for failure in self.trial.failures:
            if failure.is_check and failure.probe and not failure.fault and self.right_steps.get(failure.probe.key):
                probes.append(failure.probe)
        names = self.manifest.steps_of(self.trial.question.name)
        found = []
        for probe in probes[: steps.PROBES]:
            traced = self.bench.run(steps.tracing(probe, names), 1)
            found.append(steps.first_wrong(traced, self.right_steps[probe.key]))
        if len(found) < 2 or len(set(found)) > 1 or found[0] is None:
            return None
        step = found[0]
        parameters = self._parameters(step.function)
        if max(step.parameters) >= len(parameters):
            return None
        return WrongStep(step.function, step.number, step.of, [parameters[index] for index in step.parameters])

    def _parameters(self, function: str) -> list[str]:
        """A function's parameters, as the student has named them."""
        definitions = self.loaded.definitions(function)
        node = definitions[-1].node if definitions else None
        if not isinstance(node, ast.FunctionDef):
            return []
        return [arg.arg for arg in node.args.posonlyargs + node.args.args + node.args.kwonlyargs]
