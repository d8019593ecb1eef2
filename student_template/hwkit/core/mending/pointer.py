"""Adds to a failed public verdict the line that a small edit mends, or else the step that goes wrong."""

from __future__ import annotations

import ast
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hwkit.core.feedback import pointers
from hwkit.core.loading.loader import Loaded
from hwkit.core.mending import steps
from hwkit.core.mending.lines import Bench, Search
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Kind
from hwkit.core.model.report import Verdict
from hwkit.core.running.probe import Probe
from hwkit.core.running.trial import Trial

SECONDS = 3.0  # For one answer.
WITH_A_CAUSE = 1.0  # For one whose mistake is already named.
TOTAL_SECONDS = 8.0
HOPELESS = {Kind.BANNED, Kind.MISSING, Kind.NOT_STARTED, Kind.SIGNATURE, Kind.DEADLINE, Kind.KILLED}


@dataclass(frozen=True)
class Known:
    """What right answers do in a question's public tests: every probe's value, and the steps of a few."""

    values: Mapping[Probe, Any]
    steps: Mapping[str, steps.Steps]  # By the probe's key.


def is_worth_trying(verdict: Verdict, trial: Trial, manifest: Manifest) -> bool:
    is_hopeless = trial.question.measure or any(fault.kind in HOPELESS for fault in trial.faults)
    return manifest.point_at_lines and verdict.has_failed and not verdict.calls_wrong and not is_hopeless


def pointed(
    verdict: Verdict, trial: Trial, known: Known, bench: Bench, loaded: Loaded, manifest: Manifest, end: float
) -> Verdict:
    deadline = min(end, time.monotonic() + (WITH_A_CAUSE if verdict.known else SECONDS))
    step = None if verdict.known else _step(trial, known, bench, manifest)
    with suppress(RecursionError):  # Code that is nested too deeply to walk.
        if lines := Search(bench, trial, dict(known.values), loaded, manifest, deadline).lines():
            return pointers.at_lines(verdict, lines, loaded)
    definitions = [s.node for s in loaded.definitions(step.function)] if step else []
    if step and definitions and isinstance(node := definitions[-1], ast.FunctionDef):
        names = [arg.arg for arg in node.args.posonlyargs + node.args.args + node.args.kwonlyargs]
        if max(step.parameters) < len(names):
            return pointers.at_step(verdict, step.function, step.number, step.of, [names[i] for i in step.parameters])
    return verdict


def _step(trial: Trial, known: Known, bench: Bench, manifest: Manifest) -> steps.Step | None:
    names = manifest.steps_of(trial.question.name)
    probes = [e.probe for e in trial.evidence if e.wrong and not e.outcome.fault and known.steps.get(e.probe.key)]
    found = [
        steps.first_wrong(bench.run(steps.tracing(p, names), 1), known.steps[p.key]) for p in probes[: steps.PROBES]
    ]
    return found[0] if len(found) > 1 and len(set(found)) == 1 else None
