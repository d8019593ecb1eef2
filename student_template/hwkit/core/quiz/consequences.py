"""Consequence items: one line is changed. Does the answer stay right, raise, go wrong, or fail only in some cases?

The effect is drawn first, and a change is then sought that has it. So no effect is likelier than another.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from random import Random

from hwkit.core.model.conditions import Condition
from hwkit.core.model.result import Result
from hwkit.core.quiz.changes import Change
from hwkit.core.quiz.failures import what_went_wrong
from hwkit.core.quiz.items import Item, ItemKind
from hwkit.core.quiz.subject import Subject, has_raised, is_clear, probe_of

MOST = 0.75  # Of the cases, for "usually".
HALF = 0.5  # Of the cases with a condition, for "can fail".
MAX_TRIED = 16  # Changes that are run on every check, for one effect.
MAX_CONDITION = 48  # Characters.


class Effect(Enum):
    """What a change does, as a choice words it."""

    NOTHING = "It stays right, even when {}."
    SOMETIMES = "It can fail, but only when {}."
    RAISES = "It usually raises, and not only when {}."
    WRONG = "It runs but is usually wrong, and not only when {}."


# Of being drawn first. An effect that fewer answers can be given weighs more.
WEIGHTS = {Effect.NOTHING: 1.7, Effect.SOMETIMES: 1.3, Effect.RAISES: 1.5, Effect.WRONG: 1.0}


@dataclass(frozen=True)
class Finding:
    """A change and its effect, which holds with any of these conditions in its sentence."""

    change: Change
    effect: Effect
    conditions: list[str]


def make(subject: Subject, rng: Random, telling: Sequence[str] = ()) -> Item | None:
    """`telling` are conditions under which some change of such an answer fails. To name one then gives nothing away."""
    effects = sorted(Effect, key=lambda effect: rng.expovariate(WEIGHTS[effect]))
    for effect in effects:
        for finding, condition in proved(subject, effect, rng, telling):
            return _item(subject, finding, condition)
    return None


def proved(subject: Subject, effect: Effect, rng: Random, telling: Sequence[str] = ()) -> Iterator[tuple[Finding, str]]:
    """The changes that have this effect, the best first, each with a condition to name."""
    for finding in _findings(subject, effect, rng):
        named = [text for text in finding.conditions if text in telling]
        if telling and not named and effect is not Effect.SOMETIMES:
            continue
        condition = rng.choice(named or finding.conditions)
        if _is_confirmed(subject, finding, condition):
            yield finding, condition


def _findings(subject: Subject, effect: Effect, rng: Random) -> Iterator[Finding]:
    """The changes that have this effect on the public checks, the best first."""
    ordinary = [check for check in subject.checks if check.is_ordinary]
    if not ordinary or not subject.typical:
        return
    firsts = [subject.typical[0]]
    if effect in (Effect.NOTHING, Effect.SOMETIMES):
        firsts = [ordinary[0], ordinary[-1]]  # Where every case lies on one of two sides, one of each.
    if effect is Effect.RAISES and not subject.call_note(subject.typical[0]):
        return  # Whether shapes fit cannot be told without any sizes.
    changes = [change for change in subject.changes if change.is_easy_to_spot]
    if effect is Effect.NOTHING:
        changes = [change for change in changes if change.may_stay_right]
    changes = [change for change in changes if _may_have(effect, subject.results(change.listing, firsts))]
    if effect is Effect.SOMETIMES:  # The cases without the condition might pass only by the luck of their sizes.
        changes = [change for change in changes if not change.takes_other_size]
    changes = changes[:MAX_TRIED]
    for change in subject.best_first(changes, subject.checks if effect is Effect.SOMETIMES else firsts, rng):
        conditions = fitting_conditions(effect, subject.results(change.listing, subject.checks))
        if conditions:
            yield Finding(change, effect, conditions)


def fitting_conditions(effect: Effect, results: list[Result]) -> list[str]:
    """The conditions with which the effect's sentence is true of these results, and those of the others are false."""
    if effect is not Effect.NOTHING:
        results = [result for result in results if not result.is_example]
    fitting = []
    for condition in _conditions(results):
        inside = [result for result in results if condition in result.conditions]
        outside = [result for result in results if condition not in result.conditions]
        if outside and _fits(effect, inside, outside):
            fitting.append((len(inside), condition.text))
    fitting.sort()
    if effect is Effect.SOMETIMES:
        del fitting[1:]  # A wider condition only happens to hold in the cases of the narrowest.
    return [text for _, text in fitting]


def _fits(effect: Effect, inside: list[Result], outside: list[Result]) -> bool:
    results = inside + outside
    match effect:
        case Effect.NOTHING:
            return not _share_failed(results)
        case Effect.SOMETIMES:
            return not _share_failed(outside) and _share_failed(inside) >= HALF and all(map(is_clear, inside))
        case Effect.RAISES:
            return all(sum(map(has_raised, side)) >= MOST * len(side) for side in (inside, outside))
    is_usual = min(_share_failed(inside), _share_failed(outside)) >= MOST
    return is_usual and not any(has_raised(result) or result.is_fatal for result in results)


def _may_have(effect: Effect, results: list[Result]) -> bool:
    match effect:
        case Effect.NOTHING:
            return not _share_failed(results)
        case Effect.SOMETIMES:
            return _share_failed(results) < 1
        case Effect.RAISES:
            return all(has_raised(result) and is_clear(result) for result in results)
    return _share_failed(results) == 1 and all(is_clear(result) and not result.fault for result in results)


def _share_failed(results: list[Result]) -> float:
    return sum(result.has_failed for result in results) / len(results)


def _conditions(results: list[Result]) -> list[Condition]:
    found = {condition for result in results for condition in result.conditions}
    found = {condition for condition in found if not condition.of_result and not condition.worded}
    return [condition for condition in found if len(condition.text) <= MAX_CONDITION]


def _is_confirmed(subject: Subject, finding: Finding, condition: str) -> bool:
    """Whether the whole suites agree. The hidden one can only strike an item, so that nothing of it is shown."""
    if finding.effect in (Effect.RAISES, Effect.WRONG):
        return True  # The public checks have shown all that these claim.
    spared = [check for check in subject.checks if condition not in {each.text for each in check.conditions}]
    spared = [check for check in spared if not check.is_example]
    if not all(subject.returns_the_same(finding.change, check) for check in spared[:1] + spared[-1:]):
        return False
    failures = subject.failures_in_suites(finding.change.listing)
    if finding.effect is Effect.NOTHING:
        return not failures
    generated = [failure for failure in failures if not failure.is_example]
    return all(condition in {each.text for each in failure.conditions} for failure in generated)


def _item(subject: Subject, finding: Finding, condition: str) -> Item:
    check = subject.typical[0]
    call = subject.call_note(check)
    change = finding.change
    return Item(
        question=subject.question.name,
        kind=ItemKind.CONSEQUENCE,
        lines=subject.listing.printed(),
        notes=[*([f"One possible call:  {call}"] if call else []), change.note],
        text=f"Line {change.line} is changed as shown. What does the code now do, on valid inputs?",
        right=finding.effect.value.format(condition),
        wrong=[effect.value.format(condition) for effect in Effect if effect is not finding.effect],
        explanation=_explanation(subject, finding, condition) + subject.known_mistake(change),
        case=probe_of(check).key,
    )


def _explanation(subject: Subject, finding: Finding, condition: str) -> str:
    results = subject.results(finding.change.listing, subject.checks)
    failed = [check for check, result in zip(subject.checks, results, strict=True) if result.has_failed]
    failed.sort(key=lambda check: check.is_example)
    match finding.effect:
        case Effect.NOTHING:
            return f"Both forms of the line lead to the same results. All {len(results)} public checks still pass."
        case Effect.SOMETIMES:
            what = what_went_wrong(subject, finding.change, failed[0])
            return f"The change matters only when {condition}. In one such call, {what}."
    shown = what_went_wrong(subject, finding.change, subject.typical[0])
    call = "the call that is shown" if subject.call_note(subject.typical[0]) else "a typical call"
    return f"In {call}, {shown}. The condition plays no part: {len(failed)} public checks fail."
