"""Runs every variant of one question against that question's tests."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from autograder.catalog import Variant
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from autograder.verify import altered, credit, mends, prices
from autograder.verify.findings import ROOM, Audit, Finding
from hwkit.core.feedback.diagnose import diagnose, shows_only_a_symptom
from hwkit.core.feedback.messages import Writer
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Kind
from hwkit.core.model.probe import Runner
from hwkit.core.model.result import Result
from hwkit.core.running.run import right_answer
from hwkit.core.running.trial import Trial
from hwkit.core.values.plain import is_numeric, leaves

MISTAKES_NEEDED = 3
ALTERNATIVES_NEEDED = 2
SIZE_SLACK = 1.25
REFERENCE = "the reference"


def task(suite: Suite, sandbox: Sandbox, name: str, seeds: list[int], mutants: bool) -> Audit:
    """The judge's task that audits one question."""
    question = suite.job.manifest.question(name)
    assert question
    auditor = _Auditor(suite, question, seeds)
    auditor.check_right_answers()
    auditor.check_wrong_answers()
    auditor.check_empty_answers()
    auditor.check_prices()
    auditor.check_mends()
    auditor.check_conditions()
    if mutants and not question.measure:  # Most changes to a training run change little, and none is wrong.
        from autograder.verify.mutants import hunt

        auditor.found.killed, auditor.found.survivors = hunt(suite, question, seeds[0])
    return auditor.found


class _Auditor:
    """Fills in the audit of one question."""

    def __init__(self, suite: Suite, question: Question, seeds: list[int]) -> None:
        self.suite = suite
        self.reference = suite.reference
        self.question = question
        self.seeds = seeds
        self.writer = Writer(suite.job.manifest)
        self.found = Audit(
            question=question.name,
            public_tests=len(suite.cases[question.name, False]),
            hidden_tests=len(suite.cases[question.name, True]),
        )
        catalogue = self.reference.variants("mistakes.py") + self.reference.variants("alternatives.py")
        self.variants = [variant for variant in catalogue if variant.question == question.name]
        # Where a wrong answer can earn nothing, there is no share to audit, and a trial may stop early.
        has_partial_credit = question.partial_credit and not question.takes_nothing
        self.has_conditions = has_partial_credit or question.measure is not None
        self.has_prices = suite.job.manifest.pays_for_slips and question.measure is None
        self.has_shares = self.has_conditions or self.has_prices
        self.underpriced: set[str] = set()  # The mistakes that have been named for it.

    def check_right_answers(self) -> None:
        """The reference and every alternative must pass, with room to spare."""
        alternatives = self._with_role("alternative")
        answers = {f"the alternative {variant.name}": self._runner(variant) for variant in alternatives}
        if self.question.measure:  # Its reference has just trained as the oracle, and it has no checks.
            answers = {REFERENCE: right_answer(self.reference), **answers}
        else:
            answers = {REFERENCE: self.reference.runner(self.reference.answer()), **answers}
            public = self._run(right_answer(self.reference), hidden=False).checks
            hidden = self._run(right_answer(self.reference), hidden=True).checks
            self._check_sizes(public, hidden)
            is_exact = any(check.probe and check.probe.tolerance.exact_dtype for check in public + hidden)
            if not self.question.is_class and not is_exact:
                answers.update(altered.other_forms(self.reference, self.question))

        self.found.alternatives = len(alternatives)
        needed = 1 if self.question.measure else ALTERNATIVES_NEEDED
        if len(alternatives) < needed and not self.question.takes_nothing:
            self._advise(f"write at least {needed} in alternatives.py, to show that other right answers pass.")
        for label, runner in answers.items():
            self._check_right(label, runner)

    def check_wrong_answers(self) -> None:
        """Every mistake must fail clearly, and every banned call must be refused."""
        mistakes = self._with_role("mistake")
        self.found.mistakes = len(mistakes)
        lines = len(self.reference.solution.lines_of_answer(self.question.name))
        needed = MISTAKES_NEEDED if lines > 1 and not self.question.measure else 1
        if len(mistakes) < needed and not self.question.takes_nothing:
            self._advise(f"write at least {needed} in mistakes.py, so that a student who makes one is told which.")
        for variant in mistakes:
            self._check_mistake(variant)
        for variant in self._with_role("banned"):
            self._check_banned(variant)

    def check_empty_answers(self) -> None:
        """An answer that does no work must earn nothing."""
        for label, runner in altered.empty_answers(self.suite, self.question):
            for hidden, visibility in ((False, "public"), (True, "hidden")):
                trial = self._run(runner, hidden, enough=lambda _: not self.has_shares)
                share, _ = credit.earned(trial)
                if not trial.has_failed:
                    self._problem(f"{label} passes the {visibility} tests.")
                elif share:
                    self._problem(f"{label} earns {share:.0%} of the {visibility} points.")
                for text in credit.too_near(trial, top=False):
                    self._problem(f"{label} {text}.")
                self._check_unpaid(label, trial)

    def check_prices(self) -> None:
        """No price may pay for an empty body, or for a table of the public results."""
        if self.has_prices and self.question.takes_nothing:
            for variant in self._with_role("mistake"):
                if variant.cost != 1:
                    self._problem(f"it takes no arguments, and so is all or nothing. Give {variant.name} cost=1.")
        elif self.has_prices:
            for label, runner in prices.other_empty_answers(self.suite, self.question, self.seeds[0]):
                for hidden in (False, True):
                    self._check_unpaid(label, self._run(runner, hidden))

    def check_mends(self) -> None:
        """No mend may pay for an answer without work, or for a wrong method."""
        for text in mends.problems(self.suite, self.question, self._with_role("mistake")):
            self._problem(text)

    def check_conditions(self) -> None:
        """The cases must be enough to price each condition."""
        if self.has_conditions and not self.question.measure:
            for finding in credit.gaps(self.suite, self.question, self.seeds[0]):
                self._add(finding)

    def _check_unpaid(self, label: str, trial: Trial) -> None:
        for name in prices.underpriced(trial, self._with_role("mistake")):
            if name not in self.underpriced:
                self.underpriced.add(name)
                self._problem(f"the mistake {name} does what {label} does, which takes no work. Give it cost=1.")

    def _check_right(self, label: str, runner: Runner) -> None:
        runs = [(False, 0)] + [(True, seed) for seed in self.seeds]
        for hidden, seed in runs:
            trial = self.suite.run(self.question, hidden, runner, seed)
            if trial.has_failed:
                failure = trial.failures[0]
                self._problem(f"{label} fails {failure.case} (seed {seed}):\n{self.writer.write(failure)}")
                return
            for text in credit.too_near(trial, top=True):
                self._problem(f"{label} {text} (seed {seed}).")
            if label == REFERENCE:
                self.found.metrics += trial.metrics
            self.found.worst_right = max(self.found.worst_right, trial.excess)
            if trial.excess > 1 / ROOM:
                self._problem(f"{label} uses {trial.excess:.2g} of the tolerance; the most allowed is {1 / ROOM}.")
                return

    def _check_sizes(self, public: list[Result], hidden: list[Result]) -> None:
        """A slow answer must time out in public, where the student can still see it."""
        in_public = max(map(_input_size, public), default=0)
        in_hidden = max(map(_input_size, hidden), default=0)
        if in_hidden > SIZE_SLACK * in_public + 50:
            self._problem(
                f"the largest hidden input has {in_hidden} numbers, and the largest public one only {in_public}."
            )

    def _check_banned(self, variant: Variant) -> None:
        for hidden in (False, True):
            faults = self._run(self._runner(variant), hidden).faults
            if not any(fault.kind is Kind.BANNED for fault in faults):
                why = f" {self.writer.fault(faults[0])}" if faults else ""
                self._problem(f"the banned call in {variant.name} is not refused.{why}")
                return

    def _check_mistake(self, variant: Variant) -> None:
        def is_far_off(trial: Trial) -> bool:
            return not self.has_shares and trial.excess >= 100 * ROOM

        runner = self._runner(variant)
        public = self._run(runner, hidden=False)
        trials = {"the public tests": public}
        for seed in self.seeds:
            trial = self.suite.run(self.question, True, runner, seed, is_far_off)
            trials[f"seed {seed}"] = trial
            self.found.nearest_wrong = min(self.found.nearest_wrong, _distance(trial))
            problem = self._problem_of_mistake(trial, seed)
            if problem:
                self._problem(f"the mistake {variant.name} {problem}")
                break
        if trial.has_failed:
            self.found.caught += 1
            if self.has_shares:
                self._check_share(variant, trials)
        self._check_diagnosis(variant, public)

    def _problem_of_mistake(self, trial: Trial, seed: int) -> str:
        if not trial.has_failed:
            return f"passes the hidden tests (seed {seed})."
        if _distance(trial) < ROOM:
            return f"is only {_distance(trial):.2g} tolerances away; {ROOM} are needed."
        if any(fault.kind in (Kind.TIMEOUT, Kind.BANNED) or fault.name == "NameError" for fault in trial.faults):
            return f"is itself broken: {self.writer.fault(trial.faults[0])}"
        return ""

    def _check_share(self, variant: Variant, trials: dict[str, Trial]) -> None:
        public, *hidden = trials.values()
        self.found.earnings.append(prices.earning(variant, public, hidden))
        problem = credit.unsteadiness(trials)
        if problem:
            self._problem(f"the mistake {variant.name} {problem}")

    def _check_diagnosis(self, variant: Variant, public: Trial) -> None:
        diagnosis = diagnose(public)
        if diagnosis and diagnosis.sentence == variant.sentence:
            self.found.named += 1
        elif diagnosis and diagnosis.known:
            self._problem(f"the mistake {variant.name} gets another's sentence: {diagnosis.sentence}")
        elif shows_only_a_symptom(public):
            self.found.symptoms += 1
        elif not self.question.measure:
            self.found.unnamed.append(variant.name)

    def _run(self, runner: Runner, hidden: bool, enough: Callable[[Trial], bool] | None = None) -> Trial:
        """A trial on the first seed."""
        return self.suite.run(self.question, hidden, runner, self.seeds[0], enough)

    def _runner(self, variant: Variant) -> Runner:
        return self.reference.runner(self.reference.variant(variant))

    def _with_role(self, role: str) -> list[Variant]:
        return [variant for variant in self.variants if variant.role == role]

    def _problem(self, text: str) -> None:
        self._add(Finding(text))

    def _advise(self, text: str) -> None:
        self._add(Finding(text, is_advice=True))

    def _add(self, finding: Finding) -> None:
        self.found.findings.append(replace(finding, text=f"{self.question.name}: {finding.text}"))


def _distance(trial: Trial) -> float:
    """How far a mistake is from passing, in tolerances. No tolerance would mend a fault or a failed assertion."""
    if any(failure.fault or not failure.parts for failure in trial.failures):
        return math.inf
    return trial.excess


def _input_size(check: Result) -> int:
    """How many numbers the first call is given, with those in objects and in arrays too large to copy."""
    size = 0
    for leaf in leaves([call.arguments for call in check.calls[:1]]):
        if is_numeric(leaf):
            size += np.size(leaf)
        elif getattr(leaf, "shape", None):
            size += math.prod(leaf.shape)
    return size
