"""Runs every variant of one question against that question's tests."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from autograder.catalog import Variant
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from autograder.verify import credit
from autograder.verify.findings import ROOM, Audit
from hwkit.core.feedback.diagnose import diagnose
from hwkit.core.feedback.messages import Writer
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Kind, Outcome
from hwkit.core.running.homework import Homework
from hwkit.core.running.probe import Probe
from hwkit.core.running.trial import Trial
from hwkit.core.values.plain import MAX_BYTES, is_numeric, leaves, plain

MISTAKES_NEEDED, ALTERNATIVES_NEEDED = 3, 2
SIZE_SLACK = 1.25
Student = Callable[[Probe], Outcome]


def task(suite: Suite, sandbox: Sandbox, name: str, seeds: list[int], mutants: bool) -> Audit:
    question = suite.job.manifest.question(name)
    assert question
    auditor = _Auditor(suite, question, seeds)
    auditor.check_right_answers()
    auditor.check_wrong_answers()
    auditor.check_empty_answers()
    if question.partial_credit and not question.measure:
        auditor.found.problems += [f"{name}: {text}" for text in credit.gaps(suite, question, seeds[0])]
    if mutants and not question.measure:  # Most changes to a training run change little, and none is wrong.
        from autograder.verify.mutants import hunt

        auditor.found.killed, auditor.found.survivors = hunt(suite, question, seeds[0])
    return auditor.found


class _Auditor:
    def __init__(self, suite: Suite, question: Question, seeds: list[int]) -> None:
        self.suite, self.reference, self.question, self.seeds = suite, suite.reference, question, seeds
        self.found = Audit(question.name, len(suite.tests[question.name, False]), len(suite.tests[question.name, True]))
        self.variants = [
            variant
            for filename in ("mistakes.py", "alternatives.py")
            for variant in self.reference.variants(filename)
            if variant.question == question.name
        ]
        self.writer = Writer(suite.job.manifest)

    def check_right_answers(self) -> None:
        probes: dict[bool, list[Probe]] = {False: [], True: []}
        for hidden in () if self.question.measure else (False, True):  # A measured question has no checks.
            trial = self._run(self.reference.homework, hidden, self.seeds[0])
            probes[hidden] = [evidence.probe for evidence in trial.evidence]
        self._check_sizes(probes)
        # A measured question's reference has just trained as the oracle, and trains again as a submission.
        right = self._altered_result(lambda leaf: leaf) if self.question.measure else self.reference.answer()
        answers: dict[str, Homework | Student] = {"the reference": right}
        answers |= {f"the alternative {v.name}": self.reference.variant(v) for v in self._with_role("alternative")}
        self.found.alternatives = len(answers) - 1
        if self.found.alternatives < (needed := 1 if self.question.measure else ALTERNATIVES_NEEDED):
            self._problem(f"alternatives.py needs at least {needed} for this question.")
        if not self.question.is_class and not self.question.measure:
            if not any(probe.tolerance.exact_dtype for probe in probes[False] + probes[True]):
                answers["the reference rounded to float32"] = self._altered(_to_float32)
                if self.suite.job.manifest.framework == "numpy":
                    answers["the reference with lists for arrays"] = self._altered(_to_list)
        for label, answer in answers.items():
            self._check_right(label, answer)

    def _check_right(self, label: str, answer: Homework | Student) -> None:
        for hidden, seed in [(False, 0), *((True, seed) for seed in self.seeds)]:
            trial = self._run(answer, hidden, seed)
            if trial.findings:
                message = self.writer.write(trial.findings[0])
                self._problem(f"{label} fails {trial.failed[0].name} (seed {seed}):\n{message}")
                return
            for text in credit.too_near(self.question, trial, top=True):
                self._problem(f"{label} {text} (seed {seed}).")
            self.found.metrics += trial.metrics * (label == "the reference")
            self.found.worst_right = max(self.found.worst_right, trial.excess)
            if trial.excess > 1 / ROOM:
                self._problem(f"{label} uses {trial.excess:.2g} of the tolerance; the most allowed is {1 / ROOM}.")
                return

    def _check_sizes(self, probes: dict[bool, list[Probe]]) -> None:
        """A slow answer must time out in public, where the student can still see it."""
        run = self.reference.runner(self.reference.homework)

        def size(probe: Probe) -> int:
            arguments = leaves([call.arguments for call in run(probe).calls[:1]])
            return sum(np.size(x) if is_numeric(x) else math.prod(getattr(x, "shape", None) or [0]) for x in arguments)

        public, hidden = (max(map(size, probes[visibility]), default=0) for visibility in (False, True))
        if hidden > SIZE_SLACK * public + 50:
            self._problem(f"the largest hidden input has {hidden} numbers, and the largest public one only {public}.")

    def check_wrong_answers(self) -> None:
        mistakes, solution = self._with_role("mistake"), self.reference.solution
        self.found.mistakes = len(mistakes)
        lines = sum(r.end - r.begin - 1 for r in solution.regions if r.owner == self.question.name)
        if len(mistakes) < (needed := MISTAKES_NEEDED if lines > 1 and not self.question.measure else 1):
            self._problem(f"mistakes.py needs at least {needed} for this question.")
        for variant in mistakes:
            self._check_mistake(variant)
        for variant in self._with_role("banned"):
            self._check_banned(variant)

    def _check_banned(self, variant: Variant) -> None:
        for hidden in (False, True):
            trial = self._run(self.reference.variant(variant), hidden, self.seeds[0])
            faults = trial.faults
            if not any(fault.kind is Kind.BANNED for fault in faults):
                why = f" {self.writer.fault(faults[0])}" if faults else ""
                self._problem(f"the banned call in {variant.name} is not refused.{why}")
                return

    def _check_mistake(self, variant: Variant) -> None:
        answer, caught, partial = self.reference.variant(variant), True, self.question.partial_credit
        trials = {"the public tests": self._run(answer, False, 0)}
        for seed in self.seeds:
            trial = self._run(answer, True, seed, lambda trial: trial.excess >= 100 * ROOM and not partial)
            trials[f"seed {seed}"] = trial
            faults = trial.faults
            exact = faults or any(not finding.parts for finding in trial.findings)
            distance = math.inf if exact else trial.excess
            self.found.nearest_wrong = min(self.found.nearest_wrong, distance)
            if not trial.findings:
                caught = False
                self._problem(f"the mistake {variant.name} passes the hidden tests (seed {seed}).")
            elif distance < ROOM:
                self._problem(f"the mistake {variant.name} is only {distance:.2g} tolerances away; {ROOM} are needed.")
            elif any(f.kind in (Kind.TIMEOUT, Kind.BANNED) or f.name == "NameError" for f in faults):
                self._problem(f"the mistake {variant.name} is itself broken: {self.writer.fault(faults[0])}")
            else:
                continue
            break
        self.found.caught += caught
        if (partial or self.question.measure) and caught:
            share, when, problem = credit.of_mistake(trials)
            self.found.scores.append((variant.name, share, when))
            if problem:
                self._problem(f"the mistake {variant.name} {problem}")
        diagnosis = diagnose(trials["the public tests"])
        if diagnosis and diagnosis.sentence == variant.sentence:
            self.found.named += 1
        elif diagnosis and diagnosis.known:
            self._problem(f"the mistake {variant.name} gets another's sentence: {diagnosis.sentence}")
        elif not self.question.measure:
            self.found.unnamed.append(variant.name)

    def check_empty_answers(self) -> None:
        for label, answer in self._empty_answers():
            for hidden in (False, True):
                trial = self._run(answer, hidden, self.seeds[0], lambda _: not self.question.partial_credit)
                if not trial.findings:
                    self._problem(f"{label} passes the {'hidden' if hidden else 'public'} tests.")
                elif share := credit.earned(trial)[0]:
                    self._problem(f"{label} earns {share:.0%} of the {'hidden' if hidden else 'public'} points.")
                for text in credit.too_near(self.question, trial, top=False):
                    self._problem(f"{label} {text}.")

    def _empty_answers(self) -> Iterator[tuple[str, Homework | Student]]:
        if self.question.is_class:
            return
        returned = list[object]()
        if self.question.measure:  # Running its reference again would train again.
            yield "an answer of zeros", self._altered_result(lambda leaf: leaf * 0)
            yield "an answer of ones", self._altered_result(_to_one)
        else:
            self._run(self._wrapped(functools.partial(_noting, returned)), False, 0)
        if any(
            is_numeric(x) or isinstance(x, str | bytes) for x in leaves(plain(returned[:1], MAX_BYTES, modules=False))
        ):
            yield "an answer of zeros", self._altered(lambda leaf: leaf * 0)  # Not for one that returns an object.
            yield "an answer of ones", self._altered(_to_one)
        first: list[Any] = []

        def constant(right: Any, *args: Any, **kwargs: Any) -> Any:
            first[:] = first or [right(*args, **kwargs)]
            return first[0].detach().clone() if hasattr(first[0], "detach") else copy.copy(first[0])

        if not self.question.measure:  # Zeros and ones are its constants.
            yield "a constant answer", self._wrapped(constant)
        for index, parameter in enumerate(self.question.parameters):
            yield f"handing back {parameter}", self._wrapped(lambda _, *args, index=index, **__: args[index])

    def _altered(self, change: Callable[[Any], Any]) -> Homework:
        """The reference, with `change` applied to each array, number and string that it returns."""
        return self._wrapped(lambda right, *args, **kwargs: _changed(right(*args, **kwargs), change))

    def _altered_result(self, change: Callable[[Any], Any]) -> Student:
        """The same for a whole probe, from the result that is already known."""
        return lambda probe: Outcome(plain(_changed(self.reference.expected(probe).value, change), MAX_BYTES))

    def _wrapped(self, wrapper: Callable[..., Any]) -> Homework:
        """The reference, with an answer that is `wrapper` called on the right one and the arguments."""
        answer, target = self.reference.answer("", False), self.question.target
        right, (holder, _, method) = target.find(answer.namespace), target.name.partition(".")
        found: Any = vars(answer.namespace[holder])[method] if method else right

        def wrapped(*args: Any, **kwargs: Any) -> Any:
            return wrapper(right, *args, **kwargs)

        target.put(answer.namespace, wrapped if found is right else type(found)(wrapped))
        return answer

    def _run(self, answer: Homework | Student, hidden: bool, seed: int, *enough: Any) -> Trial:
        student = self.reference.runner(answer) if isinstance(answer, Homework) else answer
        return self.suite.run(self.question, hidden, student, seed, *enough)

    def _with_role(self, role: str) -> list[Variant]:
        return [variant for variant in self.variants if variant.role == role]

    def _problem(self, text: str) -> None:
        self.found.problems.append(f"{self.question.name}: {text}")


def _changed(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, list | tuple):
        return (tuple if isinstance(value, tuple) else list)(_changed(item, change) for item in value)
    if isinstance(value, dict):
        return {key: _changed(item, change) for key, item in value.items()}
    return change(value) if is_numeric(value) or isinstance(value, str | bytes) or hasattr(value, "nbytes") else value


def _noting(results: list[object], right: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    results.append(right(*args, **kwargs))
    return results[-1]


def _to_one(value: Any) -> Any:
    return "1" if isinstance(value, str) else b"1" if isinstance(value, bytes) else value * 0 + 1


def _to_float32(value: Any) -> Any:
    if isinstance(value, float):
        return np.float32(value)
    if isinstance(value, np.ndarray):
        return value.astype(np.float32) if value.dtype.kind == "f" else value
    return value.float() if hasattr(value, "is_floating_point") and value.is_floating_point() else value


def _to_list(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) and value.size else value
