"""What would excuse each failure of a trial. `scoring` then chooses among those conditions."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from hwkit.core.model import conditions
from hwkit.core.model.conditions import Condition
from hwkit.core.model.manifest import Question
from hwkit.core.model.outcome import Kind
from hwkit.core.model.scoring import Cover, cheapest_cover
from hwkit.core.running.trial import Sample, Trial
from hwkit.core.values.compare import Comparison, Mismatch, Tolerance, compare, matches
from hwkit.core.values.plain import identical, leaves

MAX_REORDERED = 5


@dataclass(frozen=True)
class _Flaws:
    """Each flaw of a sample, as the conditions of the result that would excuse it, and whether a part is right."""

    sample: Sample
    each: list[Cover]
    partly_right: bool


def exceptions(trial: Trial) -> list[Condition]:
    """The conditions under which a failed trial is wrong, dearest first. Without any, it earns nothing."""
    if trial.question.measure:
        shortfalls = [finding.shortfall for finding in trial.findings if finding.shortfall]
        failed = [f for f in trial.findings if not f.shortfall]
        is_changed = trial.question.partial_credit and all(f.fault and f.fault.leaves_a_value for f in failed)
        when = sorted(shortfalls, key=lambda condition: -condition.cost)[:1]
        when += [trial.question.priced(conditions.CHANGED)] * bool(failed)
        return when if (not failed or is_changed) and sum(condition.cost for condition in when) < 1 else []
    if not trial.question.partial_credit or not trial.findings or trial.is_over:
        return []
    question = trial.question
    flaws = [_flaws(sample, question) for sample in trial.samples]
    outputs = {condition for f in flaws for flaw in f.each for condition in flaw if condition not in conditions.FREE}
    failures = [
        # A property that fails does not say which output is to blame.
        frozenset(map(question.priced, flaw | f.sample.conditions | (outputs if _is_claim(f.sample) else set())))
        for f in flaws
        for flaw in f.each
        if not f.sample.is_example
    ]

    def shown_right(cover: Cover) -> int:
        remaining = (f for f in flaws if f.sample.random and cover.isdisjoint(f.sample.conditions))
        return sum(f.partly_right and all(flaw & cover for flaw in f.each) for f in remaining)

    # A worked example is special in many ways at once, so whatever excuses the other failures excuses it too.
    return cheapest_cover(failures or [frozenset({conditions.EXAMPLE})], shown_right) or []


def excuses(condition: Condition, sample: Sample, question: Question) -> bool:
    """Whether a failed sample shows this condition."""
    if sample.finding and sample.finding.shortfall:
        return condition == sample.finding.shortfall
    if condition == conditions.EXAMPLE:
        return sample.is_example
    return condition in sample.conditions or any(condition in flaw for flaw in _flaws(sample, question).each)


def _is_claim(sample: Sample) -> bool:
    return bool(sample.finding and sample.finding.claim)


def _flaws(sample: Sample, question: Question) -> _Flaws:
    finding = sample.finding
    if finding is None:
        return _Flaws(sample, [], True)
    if finding.claim or not finding.probe or (finding.fault and not finding.fault.leaves_a_value):
        changed = finding.fault and finding.fault.kind is Kind.CHANGED
        return _Flaws(sample, [frozenset({conditions.CHANGED} if changed else ())], False)
    tolerance, each = finding.probe.tolerance, [frozenset({conditions.CHANGED})] if finding.fault else []
    wrong = [part for part in finding.parts if part.wrong]
    order = {conditions.OTHER_ORDER} if wrong and _is_reordered(finding.parts, question, tolerance) else set()
    wrappings = {id(part): set(_wrapping(part, tolerance, question)) for part in wrong}
    unwrapped = [part for part in wrong if not wrappings[id(part)]]
    for part in wrong:
        # The gradient of a wrong output is wrong with it.
        names = [part.output] if part.output else [p.output for p in unwrapped if p.output and _is_gradient(part)]
        outputs = order | {conditions.wrong_output(name, len(question.returns)) for name in names}
        each += [frozenset(outputs | {wrapping}) for wrapping in wrappings[id(part)]] or [frozenset(outputs)]
    right = [part for part in finding.parts if not part.wrong or wrappings[id(part)]]
    return _Flaws(
        sample, each, bool(order) or not unwrapped or any(part.output and _takes_work(part, sample) for part in right)
    )


def _is_gradient(part: Comparison) -> bool:
    return part.name.startswith("gradient of ")


def _takes_work(part: Comparison, sample: Sample) -> bool:
    """An output that is all zeros or ones, or an input handed back, earns nothing by itself."""
    given = leaves([call.arguments for call in sample.calls])
    is_constant = isinstance(part.expected, np.ndarray) and any((part.expected == x).all() for x in (0, 1))
    return not (part.expected is None or is_constant or any(identical(part.expected, leaf) for leaf in given))


def _wrapping(part: Comparison, tolerance: Tolerance, question: Question) -> Iterator[Condition]:
    """How right values are wrapped wrongly, if that is all that is wrong."""
    actual, expected, loose = part.actual, part.expected, replace(tolerance, exact_dtype=False)
    if part.mismatch is Mismatch.STRUCTURE and isinstance(actual, tuple):
        asked = actual[: len(expected)] if isinstance(expected, tuple) else actual[0] if actual else None
        if not any(p.wrong for p in compare(asked, expected, tolerance, question.returns)):
            yield conditions.EXTRA_OUTPUT
    elif part.mismatch in (Mismatch.SHAPE, Mismatch.DTYPE, Mismatch.NUMBER_KIND):
        if actual.squeeze().shape == expected.squeeze().shape:
            actual = actual.reshape(expected.shape)
            if (loose.excess(actual, expected) <= 1).all():
                if part.mismatch is Mismatch.SHAPE:
                    yield conditions.EXTRA_AXIS
                if not matches(actual, expected, tolerance):
                    yield conditions.OTHER_DTYPE


def _is_reordered(parts: list[Comparison], question: Question, tolerance: Tolerance) -> bool:
    count, named = len(question.returns), [part for part in parts if part.output == part.name]
    if (
        not named
        or count > MAX_REORDERED
        or len(named) % count
        or any(p.wrong and p.output != p.name for p in parts if not _is_gradient(p))
    ):
        return False
    calls = [named[start : start + count] for start in range(0, len(named), count)]
    return any(
        all(
            matches(call[mine].actual, call[theirs].expected, tolerance)
            for call in calls
            for theirs, mine in enumerate(order)
        )
        for order in itertools.islice(itertools.permutations(range(count)), 1, None)
    )
