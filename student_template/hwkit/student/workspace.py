"""One assignment on the student's own computer: their work, loaded as the grader will load it, and its trials."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from hwkit.core.feedback.messages import Writer
from hwkit.core.feedback.verdicts import after_earlier, verdict
from hwkit.core.loading import needs, source, submissions
from hwkit.core.loading.loader import Loaded, load_here
from hwkit.core.mending import mender
from hwkit.core.mending.mender import Mender, is_mendable, may_gain
from hwkit.core.model.manifest import Manifest, Question
from hwkit.core.model.outcome import Fault, Kind, KitError, Outcome
from hwkit.core.model.probe import Probe, Runner
from hwkit.core.model.report import Report, State, Status, Verdict
from hwkit.core.running.case import Case
from hwkit.core.running.checker import Checker
from hwkit.core.running.homework import Homework
from hwkit.core.running.run import run_question
from hwkit.core.running.trial import Trial
from hwkit.student import backups, rules
from hwkit.student.bench import LocalBench
from hwkit.student.recording import Recording

SAFETY_SECONDS = 120.0  # For the search of one answer, which takes a few.
CUT_SHORT = "Time ran out in the search for a small change to {names}. The grader may give more points than these."


class Workspace:
    """The student's work on one assignment, and what its public cases have shown. `path` is the file that holds it."""

    def __init__(self, folder: Path, path: Path, homework: Homework, loaded: Loaded) -> None:
        self.folder = folder
        self.path = path
        self.homework = homework
        self.loaded = loaded
        self.manifest = homework.manifest
        self.recording = Recording(folder)
        self.writer = Writer(self.manifest, loaded)
        self.trials: dict[str, Trial] = {}  # Of the questions that were run.
        self.kit_faults: dict[str, str] = {}  # Why a question has no trial, though it was run.
        self.unasked: set[str] = set()  # Questions that were run only because a failed one calls them.
        self.printed: dict[str, str] = {}  # By the id of a failed case.
        self.reached_by = {name: set[str]() for name in self.manifest.names}  # What a question's tests have called.
        self._summed_up: dict[str, Verdict] = {}  # Each trial's own verdict.
        self._mended: dict[str, Verdict] = {}  # The verdicts on the answers that were searched.
        self._cut_short: list[str] = []  # The questions whose points a safety limit may have lowered.
        self._pointing_seconds = mender.ALL_POINTING_SECONDS  # What is left of them.

    @classmethod
    def of_folder(cls, folder: Path, paused: Callable[[], bool] = bool, file: Path | None = None) -> Workspace:
        """The work in the assignment's folder, or else that in `file`. Raises KitError."""
        manifest = Manifest.read(folder)
        try:
            work = submissions.in_place(file, manifest) if file else submissions.in_folder(folder, manifest)
        except (submissions.Refused, source.Unreadable, OSError) as reason:
            backups.keep(folder, manifest)
            raise KitError(
                f"{reason}\nKeep your answers in {folder.name}/{manifest.filename}, or in the notebook."
            ) from None
        path = file or folder / work.name
        backups.keep(folder, manifest, path)
        with rules.for_loading(manifest, folder):
            homework, loaded = load_here(work, manifest, path, paused, folder)
        return cls(folder, path, homework, loaded)

    def run(self, question: Question, cases: Iterable[Case], after: Callable[[Checker], bool] | None = None) -> None:
        """Run a question's cases, and keep the trial or the kit's fault. `after` is as for `run_question`."""

        def after_case(checker: Checker) -> bool:
            if any(result.has_failed for result in checker.results):
                self.printed[checker.case.id] = _printed_by(checker.case)
            return after(checker) if after else False

        salt = self.manifest.name
        try:
            self.trials[question.name] = run_question(question, cases, self._run, self.recording, salt, after_case)
        except KitError as error:
            self.kit_faults[question.name] = str(error)
        except MemoryError:
            self.kit_faults[question.name] = "The tests themselves ran out of memory."

    def mend(self, question: Question, cases: list[Case], lines: bool, say: Callable[[str], None]) -> None:
        """Search a wrong answer for a mend, if that could raise its points. With `lines`, also just for its line."""
        name = question.name
        trial = self.trials.get(name)
        if trial is None or not is_mendable(trial) or len(cases) != self.recording.tests[name]:
            return
        found = self._verdicts()[name]
        is_gaining = may_gain(found, self.manifest) and self._is_whole(trial)
        points = lines and self.manifest.point_at_lines
        if found.calls_wrong or not (is_gaining or (points and self._pointing_seconds > 0)):
            return
        if lines or any(fault.kind is Kind.TIMEOUT for fault in trial.faults):
            say(f"Searching for the line at fault in {name} ...")

        def run_cases(runner: Runner, until_wrong: bool) -> Trial:
            def should_stop(checker: Checker) -> bool:
                return until_wrong and checker.trial.has_failed

            return run_question(question, cases, runner, self.recording, self.manifest.name, should_stop)

        finder = Mender(trial, self.loaded, self.manifest)
        seconds = SAFETY_SECONDS if is_gaining else min(mender.POINTING_SECONDS, self._pointing_seconds)
        started = time.monotonic()
        with closing(LocalBench(self.homework, run_cases, seconds)) as bench, suppress(KitError):
            step = finder.wrong_step(bench, self.recording.steps) if points and not found.known else None
            search = finder.search(bench)
            paid = finder.paid(found, search.best, search.best.when) if search.best and is_gaining else found
            if points and not paid.mend:
                paid = finder.pointed(found, search.best, step)
            self._mended[name] = paid
            if is_gaining and search.is_cut_short:
                self._cut_short.append(name)
        if not is_gaining:
            self._pointing_seconds -= time.monotonic() - started

    def calls(self, name: str) -> list[str]:
        """The earlier answers that this one, or its tests, can call."""
        used = set() if "." in name else needs.reachable(self.loaded.statements, [name])
        for reached in self.reached_by[name]:
            used |= {reached, reached.partition(".")[0]}
        return [earlier for earlier in self.manifest.before(name) if earlier in used]

    def place(self, filename: str, line: int) -> str:
        """A line as a message names it, or nothing if the file is not the student's."""
        if not self.homework.is_own(filename):
            return ""
        if Path(filename) == self.path and self.loaded.work.cells:
            return self.loaded.work.cells.where(line)
        return f"line {line} of {Path(filename).name}"

    def adopt(self, name: str, earlier: Workspace) -> None:
        """Take a trial that passed from an earlier run, in place of running it again."""
        self.trials[name] = earlier.trials[name]
        self.reached_by[name] = earlier.reached_by[name]

    @cached_property
    def report(self) -> Report:
        """The report on the questions that have been run. Ask for it only when they all have."""
        verdicts = self._verdicts() | self._mended
        notes = self.writer.notes(every_file=False)
        if self._cut_short:
            notes.append(CUT_SHORT.format(names=", ".join(self._cut_short)))
        return Report(
            manifest=self.manifest,
            status=Status.GRADED,
            verdicts=list(verdicts.values()),
            notes=notes,
            file=self.path.name,
            cut_short=bool(self._cut_short),
        )

    def _verdicts(self) -> dict[str, Verdict]:
        """The verdicts on the questions that have been run, before any search."""
        verdicts: dict[str, Verdict] = {}
        for name in self.manifest.names:
            trial = self.trials.get(name)
            if name in self.kit_faults:
                verdicts[name] = Verdict(name, False, State.KIT_FAULT, kit_fault=self.kit_faults[name])
            elif trial and (trial.has_failed or name not in self.unasked):
                earlier = [verdicts[called] for called in self.calls(name) if called in verdicts]
                verdicts[name] = after_earlier(self._verdict(trial), earlier)
        return verdicts

    def _verdict(self, trial: Trial) -> Verdict:
        if trial.question.name not in self._summed_up:
            is_whole = self._is_whole(trial)
            found = verdict(trial, False, self.writer, is_whole=is_whole)
            if found.state is State.PASSED and not is_whole:
                found = replace(found, state=State.PARTLY_RUN)
            self._summed_up[trial.question.name] = found
        return self._summed_up[trial.question.name]

    def _is_whole(self, trial: Trial) -> bool:
        """Whether none of its question's cases was deselected."""
        return trial.cases_run + trial.cases_left_out >= self.recording.tests[trial.question.name]

    def _run(self, probe: Probe) -> Outcome:
        """The runner: the student's code runs in this process, so that debuggers work."""
        if self.loaded.is_broken(probe.question):
            return Outcome(fault=Fault(Kind.MISSING, probe.question))
        try:
            with rules.for_probe(self.homework, probe.question):
                outcome = self.homework.run(probe.code, probe.question, probe.room)
        except Exception as error:  # What student code raises comes back as a fault.
            raise KitError(f"{probe.key} could not be run: {type(error).__name__}: {error}.") from error
        self.reached_by[probe.question] |= self.homework.reached
        if outcome.calls and not probe.may_vary:
            self.recording.require_same_inputs(probe, outcome.calls)
        return outcome


def _printed_by(case: Case) -> str:
    """What pytest has captured while the case's body ran."""
    return "".join(text for phase, _, text in case.item._report_sections if phase == "call")
