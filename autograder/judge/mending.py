"""Pays for a mend, and points at the line or the step of a wrong answer.

The search runs in confined workers that see only public cases. What it finds is then scored in fresh workers, like
any other answer.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from autograder.judge.following import Attempt
from autograder.judge.pointing import right_steps
from autograder.judge.staging import ConfinedRunner, Staged
from autograder.judge.suite import Suite
from autograder.sandbox.messages import NO_STAND_INS, RunBatch
from hwkit.core.mending import mender
from hwkit.core.mending.batches import Batch
from hwkit.core.mending.mender import Mender, is_mendable, may_gain
from hwkit.core.mending.patches import Patch, patched
from hwkit.core.mending.search import Found
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Kind, Outcome
from hwkit.core.model.probe import Probe
from hwkit.core.model.report import Verdict
from hwkit.core.model.scoring import deductions, share
from hwkit.core.running.trial import Trial

SAFETY_SECONDS = 40.0  # For the search of one answer, which takes a few.


class ConfinedBench:
    """The workers of one search. They and the judge together may use `seconds`."""

    def __init__(self, suite: Suite, submission: Staged, question: Question, lent: list[str], seconds: float) -> None:
        self._suite = suite
        self._submission = submission
        self._question = question
        self._stand_ins = suite.reference.lend(lent) if lent else NO_STAND_INS
        self._end = submission.sandbox.clock() + seconds
        self._own_seconds = time.process_time()
        self._runner = ConfinedRunner(submission, self._stand_ins)
        self._runner.allow(seconds)

    def is_out_of_time(self) -> bool:
        return self._seconds_left() <= 0

    def run(self, probe: Probe) -> Outcome:
        return self._runner(probe)

    def run_batch(self, batch: Batch) -> Outcome:
        return self._runner.ask(RunBatch(batch, batch.seconds))

    def trial(self, patches: list[Patch], until_wrong: bool, hidden: bool = False, seed: int = 0) -> Trial:
        self._runner.close()  # There is one worker at a time.
        seconds = self._submission.manifest.seconds(self._question.name)
        with self._submission.running(self._seconds_left(), self._stand_ins) as runner:
            return self._suite.run(
                self._question,
                hidden,
                lambda probe: runner.run(patched(probe, patches), seconds),
                seed,
                enough=lambda _: until_wrong,
            )

    def close(self) -> None:
        self._runner.close()
        self._seconds_left()

    def _seconds_left(self) -> float:
        """The judge makes the edits, so its own time is charged to the submission too."""
        sandbox = self._submission.sandbox
        now = time.process_time()
        sandbox.charge(now - self._own_seconds)
        self._own_seconds = now
        return self._end - sandbox.clock()


@dataclass
class Mending:
    """The searches of one submission, until the sandbox's clock shows `end`. With `lines`, they also only point."""

    suite: Suite
    submission: Staged
    seed: int
    end: float
    lines: bool
    cut_short: bool = False  # Whether a safety limit may have lowered the points.
    _pointing_seconds: float = mender.ALL_POINTING_SECONDS  # What is left of them.

    def verdicts(self, attempts: list[Attempt], may_point: bool) -> tuple[Verdict, Verdict]:
        """The public and the hidden verdict on one question. Its `attempts` start with the student's own two."""
        manifest = self.submission.manifest
        verdicts = [attempt.verdict for attempt in attempts]
        gaining = self._gaining(attempts)
        searched = self._to_search(attempts) if gaining else attempts[0]
        public = _best(verdicts, hidden=False)
        points = self.lines and may_point and manifest.point_at_lines and public.has_failed and not searched.lent
        if not is_mendable(searched.trial) or not (gaining or (points and self._pointing_seconds > 0)):
            return public, _best(verdicts, hidden=True)

        sandbox = self.submission.sandbox
        question = searched.trial.question
        finder = Mender(searched.trial, self.submission.loaded, manifest)
        seconds = SAFETY_SECONDS if gaining else min(mender.POINTING_SECONDS, self._pointing_seconds)
        started = sandbox.clock()
        with closing(self._bench(question, searched.lent, seconds)) as bench:
            step = None
            if points and not public.known:
                step = finder.wrong_step(bench, right_steps(self.suite, question))
            search = finder.search(bench)
        if not gaining:
            self._pointing_seconds -= sandbox.clock() - started
        elif search.is_cut_short:
            self.cut_short = True

        if points:
            verdicts.insert(0, finder.pointed(public, search.best, step))
        if search.best and search.best.cost < 1:
            verdicts += self._paid(finder, search.best, searched, gaining)
        return _best(verdicts, hidden=False), _best(verdicts, hidden=True)

    def _gaining(self, attempts: list[Attempt]) -> list[Attempt]:
        """The attempts whose mend could raise the question's points."""
        manifest = self.submission.manifest
        verdicts = [attempt.verdict for attempt in attempts]
        if any(verdict.price == 1 and not verdict.hidden for verdict in verdicts):
            return []  # A wrong method, even if the hidden cases do not tell which.
        gaining = []
        for attempt in attempts:
            best = _best(verdicts, attempt.verdict.hidden)
            if may_gain(attempt.verdict, manifest) and share(best) < 1 - manifest.slip_cost:
                gaining.append(attempt)
        return gaining

    def _to_search(self, attempts: list[Attempt]) -> Attempt:
        """The last public attempt. With right earlier answers, no edit can make up for a wrong one."""
        return [attempt for attempt in attempts if not attempt.verdict.hidden][-1]

    def _paid(self, finder: Mender, found: Found, searched: Attempt, gaining: list[Attempt]) -> Iterator[Verdict]:
        """The verdicts of the attempts on which the mended answer earns."""
        question = searched.trial.question
        for attempt in gaining:
            if attempt is searched:
                yield finder.paid(attempt.verdict, found, found.when)
                continue
            with closing(self._bench(question, attempt.lent, SAFETY_SECONDS)) as bench:
                trial = bench.trial(found.patches, until_wrong=False, hidden=attempt.verdict.hidden, seed=self.seed)
            when = deductions(question, trial.results)
            if when or not trial.has_failed:
                yield finder.paid(attempt.verdict, found, when)
            elif any(fault.kind is Kind.DEADLINE for fault in trial.faults):
                self.cut_short = True

    def _bench(self, question: Question, lent: list[str], seconds: float) -> ConfinedBench:
        seconds = min(seconds, self.end - self.submission.sandbox.clock())
        return ConfinedBench(self.suite, self.submission, question, lent, seconds)


def _best(verdicts: list[Verdict], hidden: bool) -> Verdict:
    """The first of the public or the hidden verdicts that earns most."""
    return max((verdict for verdict in verdicts if verdict.hidden == hidden), key=share)
