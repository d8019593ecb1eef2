"""One assignment on the student's own computer: their file, loaded as the grader will load it."""

from __future__ import annotations

import io
import math
import sys
from collections.abc import Callable
from pathlib import Path

from hwkit import source
from hwkit.calls import fingerprint
from hwkit.homework import Homework
from hwkit.manifest import Manifest
from hwkit.messages import Writer
from hwkit.outcome import Fault, Kind, Outcome
from hwkit.probe import KitError, Probe
from hwkit.recording import RESTORE, Recording
from hwkit.timer import time_limit
from hwkit.toplevel import vet
from hwkit.trial import Trial

SLOWER = 4  # Local limits are wall time on an unknown machine, so they are this many times the grader's.


class Workspace:
    """Raises OSError or source.Unreadable if the answer file cannot be read."""

    def __init__(self, folder: Path, paused: Callable[[], bool] = bool) -> None:
        self.manifest = manifest = Manifest.read(folder)
        self.path = folder / manifest.filename
        self.text = source.decode(self.path.read_bytes(), manifest.filename)
        self.statements = source.split(self.text, str(self.path))
        self.homework = Homework(manifest, self.path)
        self.helpers = {path.stem for path in folder.iterdir() if path.suffix == ".py" or path.is_dir()}
        self._paused = paused
        self.recording = Recording(folder)
        if manifest.framework == "torch":
            import torch  # noqa: F401  Its import is slow, and is not the student's work.
        sources = {path.name: path.read_text("utf-8", "replace") for path in folder.glob("*.py")}
        self.writer = Writer(manifest, sources)
        self.plan = self.writer.plan = vet(self.statements, manifest, self.helpers, self._attempt)
        self.trials = {q.name: Trial(q, self._run, self.recording) for q in manifest.questions}
        self.checks_inputs = True

    def _attempt(self, statement: source.Statement, seconds: float) -> str | None:
        assert statement.code
        keyboard, sys.stdin = sys.stdin, sys.stdin if "breakpoint" in statement.uses else io.StringIO()
        try:
            with time_limit(seconds * SLOWER, paused=self._paused):
                fault = self.homework.execute([statement.code])
        finally:
            sys.stdin = keyboard
        return self.writer.top_level(fault) if fault else None

    def _run(self, probe: Probe) -> Outcome:
        if self.plan.is_broken(probe.question):
            return Outcome(fault=Fault(Kind.MISSING, probe.question))
        outcome = self.homework.run(probe.code, probe.question)
        if outcome.calls and self.checks_inputs:
            pairs = zip(fingerprint(outcome.calls), self.recording.expected(probe).fingerprint, strict=True)
            if not all(math.isclose(mine, theirs, abs_tol=1e-6) for mine, theirs in pairs):
                raise KitError(f"The inputs of {probe.key} are not the ones that were recorded. {RESTORE}")
        return outcome
