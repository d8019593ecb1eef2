"""Checks that no mend pays for an answer without work, or for a wrong method.

Nearly all of them are ruled out before any edit is run: the search leaves alone an answer that computes nothing, and
one that the public cases show to be a catalogued mistake. The rest are searched here, in the judge.
"""

from __future__ import annotations

import ast
import copy
import inspect
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from types import FunctionType

from autograder.catalog import Variant
from autograder.judge.suite import Suite
from autograder.verify.mutants import limit_memory
from hwkit.core.feedback.messages import Writer
from hwkit.core.feedback.verdicts import verdict
from hwkit.core.loading import source
from hwkit.core.loading.loader import Loaded
from hwkit.core.mending.answer import Answer
from hwkit.core.mending.batches import Batch, run_batch
from hwkit.core.mending.mender import is_mendable, may_gain
from hwkit.core.mending.patches import Patch, patched
from hwkit.core.mending.search import Search
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Outcome
from hwkit.core.model.probe import Probe
from hwkit.core.model.scoring import share
from hwkit.core.running.homework import Homework
from hwkit.core.running.trial import Trial


class TrustedBench:
    """Runs edits of the course's own code, in this process."""

    def __init__(self, suite: Suite, question: Question, homework: Homework) -> None:
        self._suite = suite
        self._question = question
        self._homework = homework

    def is_out_of_time(self) -> bool:
        return False

    def run(self, probe: Probe) -> Outcome:
        return self._suite.reference.runner(self._homework)(probe)

    def run_batch(self, batch: Batch) -> Outcome:
        return run_batch(self._homework, batch, may_exit=False)

    def trial(self, patches: list[Patch], until_wrong: bool) -> Trial:
        def run(probe: Probe) -> Outcome:
            return self.run(patched(probe, patches))

        return self._suite.run(self._question, hidden=False, runner=run, seed=0, enough=lambda _: until_wrong)


def problems(suite: Suite, question: Question, mistakes: list[Variant]) -> Iterator[str]:
    """What earns by a mend though it should not, among the answers without work and the question's `mistakes`."""
    if not suite.job.manifest.pays_for_slips or question.measure:
        return
    statements = source.split(suite.reference.solution.text, str(suite.job.reference))
    reference = Answer(question, Loaded(statements=statements), suite.job.manifest)
    for label, answer in _without_work(reference):
        if answer.has_work:
            yield f"{label} counts as work, so a mend could pay for it."
    for variant in mistakes:
        if variant.cost == 1:
            earned = _earned_by_a_mend(suite, reference, variant)
            if earned:
                yield (
                    f"the wrong method {variant.name} earns {earned:.0%} by a mend, because the public tests do not "
                    "tell which mistake it is. Add a public case that does, or give it a lower cost."
                )


def _without_work(reference: Answer) -> Iterator[tuple[str, Answer]]:
    """The reference with the body of its answer replaced, each with its label."""
    question = reference.question
    bodies = {
        "the stub": "raise NotImplementedError",
        "an empty body": "pass",
        "a constant": "return 0.5",
        "a table of the public results": "return RESULTS[repr(locals)]",
    }
    for parameter in question.parameters:
        bodies[f"handing back {parameter}"] = f"return {parameter}"
        bodies[f"handing back a copy of {parameter}"] = f"return {parameter}.copy()"
        bodies[f"returning zeros like {parameter}"] = f"return np.zeros({parameter}.shape)"
    for label, body in bodies.items():
        answer = copy.copy(reference)
        answer.functions = dict(reference.functions)
        for name, function in reference.functions.items():
            if question.covers(name):
                answer.functions[name] = copy.copy(function)
                answer.functions[name].body = ast.parse(body).body
        yield label, answer


def _earned_by_a_mend(suite: Suite, reference: Answer, variant: Variant) -> float:
    """The share of the public points that a mend gives to a mistake, or 0 if its conditions give as much."""
    question = reference.question
    manifest = suite.job.manifest
    homework = suite.reference.variant(_named_as_the_answer(variant))
    bench = TrustedBench(suite, question, homework)
    trial = suite.run(question, hidden=False, runner=bench.run, seed=0)
    found = verdict(trial, hidden=False, writer=Writer(manifest))
    if not is_mendable(trial) or not may_gain(found, manifest):
        return 0.0
    limit_memory()
    search = Search(_answer_of(suite, reference, variant), trial, bench)
    search.run()
    earned = 1 - search.best.loss if search.best else 0.0
    return earned if earned > share(found) else 0.0


def _named_as_the_answer(variant: Variant) -> Variant:
    """A patch goes only into a function that has the name of its question."""
    function = variant.function
    if not isinstance(function, FunctionType):
        return variant
    code = function.__code__.replace(co_name=variant.question.rpartition(".")[2])
    renamed = FunctionType(code, function.__globals__, argdefs=function.__defaults__, closure=function.__closure__)
    renamed.__kwdefaults__ = function.__kwdefaults__
    return replace(variant, function=renamed)


def _answer_of(suite: Suite, reference: Answer, variant: Variant) -> Answer:
    """The code of a mistake, as if a student had handed it in."""
    solution = suite.reference.solution
    question = reference.question
    text = solution.text
    if variant.function is None:
        text += "\n" + solution.edited(variant.where, variant.edits)
    statements = source.split(text, str(suite.job.reference))
    answer = Answer(question, Loaded(statements=statements), reference.manifest)
    if variant.function is None:
        return answer
    (written,) = ast.parse(textwrap.dedent(inspect.getsource(variant.function))).body
    if isinstance(written, ast.FunctionDef):
        written.name = question.name.rpartition(".")[2]
        answer.functions[question.name] = written
    elif isinstance(written, ast.ClassDef):
        for method in written.body:
            if isinstance(method, ast.FunctionDef):
                answer.functions[f"{question.name}.{method.name}"] = method
    return answer
