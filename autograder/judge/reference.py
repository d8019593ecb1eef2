"""The reference and its known variants, run live in the trusted process."""

from __future__ import annotations

import functools
import inspect
import pickle
from collections.abc import Callable, Collection
from dataclasses import replace
from types import CodeType
from typing import Any

import numpy as np

from autograder import catalog
from autograder.errors import GradeworkError
from autograder.judge.job import Job
from autograder.judge.solution import Solution
from autograder.sandbox.lending import Parcel
from hwkit.core.feedback.differences import difference
from hwkit.core.model.outcome import Fault, Kind, KitError, Outcome
from hwkit.core.model.probe import Expected, Probe, Runner
from hwkit.core.model.target import Target
from hwkit.core.running.homework import Homework
from hwkit.core.running.timer import TimeUp, time_limit
from hwkit.core.values.compare import Tolerance, compare, matches
from hwkit.core.values.plain import MAX_BYTES, Opaque, is_numeric, leaves

CACHED_PROBES = 2048
CACHED_TEXTS = 256


class Reference:
    """The oracle of a judge. Its outputs are cached, so a class costs one run of the reference."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.solution = Solution(job.reference, [*job.manifest.names, *job.given])
        self._compiled = functools.lru_cache(CACHED_TEXTS)(self.compile)
        self._code = self.compile(self.solution.text)
        self.homework = self.answer(banning=False)
        self.prepared: dict[Probe, Expected] = {}  # From the file that a zip keeps.
        self.expected = functools.lru_cache(CACHED_PROBES)(self._expected)
        self._outcomes_so_far = functools.lru_cache(CACHED_PROBES)(_no_outcomes)  # Of the mistakes, by sentence.
        self._catalogue = functools.cache(self._known_mistakes)  # To look things up in, and never to run.

    def compile(self, text: str) -> CodeType:
        return compile(text, self.job.reference, "exec", dont_inherit=True)

    def answer(self, changed: str = "", banning: bool = True, **functions: Callable[..., Any]) -> Homework:
        """A fresh copy of the reference, with the definitions in `changed` and `functions` in place of its own."""
        manifest = self.job.manifest if banning else replace(self.job.manifest, bans=[])
        homework = Homework(manifest, self.job.reference, home=self.job.public)
        fault = homework.execute([self._code, self._compiled(changed)])
        if fault:
            raise GradeworkError(f"{self.job.reference} does not load: {fault.name}: {fault.text}")
        for name, function in functions.items():
            Target(name, "", []).put(homework.namespace, function)
        return homework

    def variant(self, variant: catalog.Variant) -> Homework:
        """The reference, with a mistake or an alternative in place of one answer."""
        if variant.function:
            return self.answer("", True, **{variant.question: variant.function})
        try:
            return self.answer(self.solution.edited(variant.where, variant.edits))
        except (ValueError, SyntaxError) as error:
            raise GradeworkError(f"{self.job.private / 'mistakes.py'}: {variant.name}: {error}.") from None

    def variants(self, filename: str) -> list[catalog.Variant]:
        """The variants in a file of the catalogue, but for those of dropped questions."""
        path = self.job.private / filename
        names = self.job.manifest.names
        variants = catalog.load(path, self.homework.module)
        for variant in variants:
            if variant.question not in names + self.job.given:
                raise GradeworkError(f"{path}: {variant.name}: no question is called {variant.question}.")
        return [variant for variant in variants if variant.question in names]

    def mistakes(self, probe: Probe, among: Collection[str] | None = None) -> dict[str, Outcome]:
        """What the known mistakes make of the probe, or only those whose sentences are `among` these.

        Each is loaded anew. One that keeps state would otherwise depend on who was graded before.
        """
        if among is None:
            among = [variant.sentence for variant in self._catalogue(probe.question)]
        outcomes = self._outcomes_so_far(probe)
        missing = set(among) - set(outcomes)
        if missing:
            for variant in self._known_mistakes(probe.question):
                if variant.sentence in missing:
                    outcomes[variant.sentence] = self._outcome_of(variant, probe)
        return {sentence: outcomes[sentence] for sentence in among}

    def prices(self, question: str) -> dict[str, float]:
        """The share of the points that each known mistake loses, by its sentence. Empty if slips earn nothing."""
        manifest = self.job.manifest
        if not manifest.pays_for_slips:
            return {}
        prices = {}
        for variant in self._catalogue(question):
            if variant.is_priced:
                prices[variant.sentence] = manifest.slip_cost if variant.cost is None else float(variant.cost)
        return prices

    def alternatives(self, question: str) -> list[Homework]:
        return [self.variant(variant) for variant in self._alternatives if variant.question == question]

    def runner(self, homework: Homework) -> Runner:
        """A runner of probes on the course's own code, in this process."""

        def run(probe: Probe) -> Outcome:
            try:
                with time_limit(self.job.manifest.seconds(probe.question), cpu=True):
                    return homework.run(probe.code, probe.question, probe.room)
            except TimeUp:
                return Outcome(fault=Fault(Kind.TIMEOUT))

        return run

    def lend(self, names: list[str]) -> bytes:
        """These answers, pickled by value with the globals that they use and no others."""
        namespace = self.homework.namespace
        parcels = {}
        classes = {name: namespace[name] for name in self.job.manifest.classes if name not in names}
        for name in names:
            holder, _, method = name.partition(".")
            answer = inspect.getattr_static(namespace[holder], method) if method else namespace[name]
            parcels[name] = Parcel.of(answer, classes)
        return pickle.dumps(parcels)

    @functools.cached_property
    def _alternatives(self) -> list[catalog.Variant]:
        return [variant for variant in self.variants("alternatives.py") if variant.role == "alternative"]

    def _known_mistakes(self, question: str | None) -> list[catalog.Variant]:
        mistakes = [variant for variant in self.variants("mistakes.py") if variant.role == "mistake"]
        return [variant for variant in mistakes if variant.question == question]

    def _expected(self, probe: Probe) -> Expected:
        if probe in self.prepared:
            return self.prepared[probe]
        outcome = self.runner(self.homework)(replace(probe, room=MAX_BYTES))
        _require_value(probe, outcome)
        _require_example(probe, outcome.value)
        first_arguments = leaves([call.arguments for call in outcome.calls[:1]])
        size = sum(np.size(leaf) for leaf in first_arguments if is_numeric(leaf))
        return Expected(outcome.value, size=size, calls=outcome.calls)

    def _outcome_of(self, mistake: catalog.Variant, probe: Probe) -> Outcome:
        right = self.expected(probe).value
        outcome = self.runner(self.variant(mistake))(probe)
        if not outcome.fault and matches(outcome.value, right, probe.tolerance):
            return Outcome(right)
        return Outcome(outcome.value, outcome.fault)


def _no_outcomes(probe: Probe) -> dict[str, Outcome]:
    return {}


def _require_value(probe: Probe, outcome: Outcome) -> None:
    """Raise KitError unless the reference has given a value that can be compared."""
    fault = outcome.fault
    if fault:
        line = f" (line {fault.frames[-1][1]})" if fault.frames else ""
        what = f"{fault.kind} {fault.name} {fault.text}".strip()
        if fault.kind is Kind.CHANGED:
            what = f'it changes its argument. To allow that, give the question mutates = ["{fault.name}"].'
        raise KitError(f"The reference fails {probe.key}{line}: {what}")
    for leaf in leaves(outcome.value):
        if isinstance(leaf, Opaque):
            raise KitError(
                f"The probe of {probe.key} returns {leaf.description}, which cannot be compared. A result is made "
                f"of arrays, numbers, text, bytes and torch modules, and has at most {MAX_BYTES >> 20} MB."
            )


def _require_example(probe: Probe, value: Any) -> None:
    """Raise KitError unless the reference's value is that of the probe's worked example, if it has one."""
    if probe.example is None:
        return
    for part in compare(probe.example, value, Tolerance(0, probe.within)):
        if part.wrong:
            raise KitError(f"The example of {probe.key} is not what the reference gives: {difference(part, True)}")
