"""One assignment on the student's own computer: their work, loaded as the grader will load it, and its trials."""

from __future__ import annotations

import copy
import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hwkit.core.feedback.calls import fingerprint
from hwkit.core.feedback.messages import Writer
from hwkit.core.feedback.verdicts import after_earlier, shown_samples, verdict
from hwkit.core.loading import needs, source, submissions
from hwkit.core.loading.loader import Loaded, load_here
from hwkit.core.mending import pointer
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import Fault, Kind, KitError, Outcome
from hwkit.core.model.report import Report, State, Status, Verdict
from hwkit.core.running.homework import Homework
from hwkit.core.running.probe import Probe
from hwkit.core.running.trial import Sample, Trial
from hwkit.student.bench import LocalBench
from hwkit.student.recording import RESTORE, Recording


class Workspace:
    """`path` is the file that holds the work."""

    def __init__(self, folder: Path, path: Path, homework: Homework, loaded: Loaded) -> None:
        self.folder, self.path, self.homework, self.loaded = folder, path, homework, loaded
        self.manifest = manifest = homework.manifest
        self.recording = Recording(folder)
        self.writer = Writer(manifest, loaded)
        self.trials = {q.name: Trial(q, self._run, self.recording) for q in manifest.questions}
        self.reached = Counter[str]()  # How many of each question's tests were run, or needed no run.
        self.unasked: set[str] = set()  # Questions that were run only because a failed one calls them.
        self.kit_faults: dict[str, str] = {}
        self.printed: dict[str, str] = {}  # By test.
        self.checks_inputs = True
        self.reached_by = {name: set[str]() for name in manifest.names}  # What its tests have called.
        self.met: dict[str, dict[Probe, Any]] = {}  # For the questions whose line is looked for: see `as_if_right`.

    @classmethod
    def of_folder(cls, folder: Path, paused: Callable[[], bool] = bool, file: Path | None = None) -> Workspace:
        """The work in the assignment's folder, or else that in `file`. Raises KitError."""
        manifest = Manifest.read(folder)
        try:
            work = submissions.in_place(file, manifest) if file else submissions.in_folder(folder, manifest)
        except (submissions.Refused, source.Unreadable, OSError) as reason:
            raise KitError(
                f"{reason}\nKeep your answers in {folder.name}/{manifest.filename}, or in the notebook."
            ) from None
        path = file or folder / work.name
        return cls(folder, path, *load_here(work, manifest, path, paused, folder))

    def calls(self, name: str) -> list[str]:
        """The earlier answers that this one, or its tests, can call."""
        named = needs.reachable(self.loaded.statements, [name]) if "." not in name else set()
        used, names = named | {x for y in self.reached_by[name] for x in (y, y.partition(".")[0])}, self.manifest.names
        return [earlier for earlier in names[: names.index(name)] if earlier in used]

    def adopt(self, name: str, earlier: Workspace) -> None:
        """Take a finished trial from an earlier run, in place of running it again."""
        trial = self.trials[name] = earlier.trials[name]
        trial.student, trial.oracle = self._run, self.recording
        self.reached[name], self.reached_by[name] = earlier.reached[name], earlier.reached_by[name]

    def as_if_right(self, name: str) -> Trial:
        """A trial of the recorded values themselves. It notes every probe, however far the student's answer got."""
        met = self.met.setdefault(name, {})

        def right_answer(probe: Probe) -> Outcome:
            met[probe] = self.recording.expected(probe).value
            return Outcome(copy.deepcopy(met[probe]))

        return Trial(self.trials[name].question, right_answer, self.recording)

    def shown(self, name: str) -> list[Sample]:
        return shown_samples(self.trials[name]) if self.trials[name].findings else []

    @cached_property
    def report(self) -> Report:
        """On the questions that have been run. Ask for it only when they all have."""
        verdicts = dict[str, Verdict]()
        for name, trial in self.trials.items():
            if name in self.kit_faults or trial.findings or (trial.tests and name not in self.unasked):
                verdicts[name] = self._verdict(trial, [verdicts[n] for n in self.calls(name) if n in verdicts])
        end = time.monotonic() + pointer.TOTAL_SECONDS
        for name, met in self.met.items():
            if pointer.is_worth_trying(verdicts[name], self.trials[name], self.manifest) and time.monotonic() < end:
                known = pointer.Known(met, self.recording.steps)
                with closing(LocalBench(self.homework)) as bench:
                    verdicts[name] = pointer.pointed(
                        verdicts[name], self.trials[name], known, bench, self.loaded, self.manifest, end
                    )
        notes = self.writer.notes(every_file=False)
        return Report(self.manifest, Status.GRADED, list(verdicts.values()), notes, self.path.name)

    def _verdict(self, trial: Trial, earlier: list[Verdict]) -> Verdict:
        name = trial.question.name
        is_whole = self.reached[name] >= self.recording.tests[name] and name not in self.kit_faults
        found = verdict(trial, False, self.writer, is_whole=is_whole)
        if found.state is State.PASSED and name in self.kit_faults:
            return replace(found, state=State.KIT_FAULT, text=self.kit_faults[name])
        if found.state is State.PASSED and not is_whole:
            return replace(found, state=State.PARTLY_RUN)
        return after_earlier(found, earlier)

    def _run(self, probe: Probe) -> Outcome:
        if self.loaded.is_broken(probe.question):
            return Outcome(fault=Fault(Kind.MISSING, probe.question))
        outcome = self.homework.run(probe.code, probe.question, probe.room)
        self.reached_by[probe.question] |= self.homework.reached
        if outcome.calls and self.checks_inputs:
            pairs = zip(fingerprint(outcome.calls), self.recording.expected(probe).fingerprint, strict=True)
            if not all(math.isclose(mine, theirs, abs_tol=1e-6) for mine, theirs in pairs):
                raise KitError(f"The inputs of {probe.key} are not the ones that were recorded. {RESTORE}")
        return outcome
