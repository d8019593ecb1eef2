"""Where points are decided, for the student's computer and for the grader.

`deductions` chooses the conditions that a failed answer pays for, and a verdict keeps them. `share`, `points` and
`score` then do the arithmetic. All-or-nothing is no second rule: there, every condition costs all the points.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from enum import StrEnum

from hwkit.core.model.conditions import CHANGED, EXAMPLE, FREE, Condition, Conditions
from hwkit.core.model.manifest import Manifest, Question
from hwkit.core.model.outcome import Kind
from hwkit.core.model.report import Report, Verdict
from hwkit.core.model.result import Result

ORDINARY_NEEDED = 3  # Random cases that must remain and pass, for any partial credit.
MAX_SLOW_FAULTS = 3  # Each may cost the whole time limit, and a new worker.
UNFORGIVEN = {Kind.BANNED, Kind.DEADLINE}


class Credit(StrEnum):
    """What a wrong answer's points come from."""

    CONDITIONS = "conditions"
    PRICE = "price"
    MEND = "mend"


def deductions(question: Question, results: Sequence[Result]) -> list[Condition]:
    """The conditions under which a failed answer is wrong, dearest first. Without any, it earns nothing."""
    failures = [result for result in results if result.has_failed]
    if question.measure:
        return _measured_deductions(question, failures)
    if not failures or is_lost(question, failures):
        return []

    def shown_right(cover: Conditions) -> int:
        return sum(_is_right_outside(result, cover) for result in results)

    return cheapest_cover(_excuses(question, failures), shown_right) or []


def is_lost(question: Question, failures: Sequence[Result]) -> bool:
    """Whether hangs, crashes or a banned call leave the answer no points, whatever its other cases come to."""
    fatal = [failure for failure in failures if failure.is_fatal]
    kinds = [failure.fault.kind for failure in fatal if failure.fault]
    if UNFORGIVEN.intersection(kinds):
        return True
    if len(kinds) - kinds.count(Kind.NOT_STARTED) > MAX_SLOW_FAULTS:
        return True
    for failure in fatal:
        excuses = {EXAMPLE} if failure.is_example else failure.conditions
        if all(question.priced(condition).cost >= 1 for condition in excuses):
            return True
    # Ordinary cases can be excused only by a side that they all lie on.
    sides = [failure.conditions for failure in fatal if failure.is_ordinary]
    return bool(sides) and not frozenset.intersection(*sides)


def cheapest_cover(flaws: Collection[Conditions], shown_right: Callable[[Conditions], int]) -> list[Condition] | None:
    """The cheapest conditions that excuse every flaw, dearest first; or None if the answer earns nothing.

    Each flaw is given as the conditions that would excuse it. `shown_right` counts the random cases that
    lie outside a set of conditions and pass. Fewer flaws can only leave more to choose from, so mending a
    bug never lowers a score.
    """
    tried: set[Conditions] = set()
    covers: list[Conditions] = []

    def extend(chosen: Conditions, unexcused: list[Conditions]) -> None:
        if not unexcused:
            covers.append(chosen)
            return
        for condition in min(unexcused, key=len):
            more = chosen | {condition}
            if _cost(more) < 1 and more not in tried:
                tried.add(more)
                extend(more, [flaw for flaw in unexcused if condition not in flaw])

    def narrowest_first(cover: Conditions) -> tuple[float, int, int, list[str]]:
        texts = sorted(condition.text for condition in cover)
        return _cost(cover), len(cover), -shown_right(cover), texts

    extend(frozenset(), list(set(flaws)))
    earned = [cover for cover in covers if shown_right(cover) >= ORDINARY_NEEDED]
    if not earned:
        return None
    return dearest_first(min(earned, key=narrowest_first))


def dearest_first(conditions: Iterable[Condition]) -> list[Condition]:
    return sorted(conditions, key=lambda condition: (-condition.cost, condition.text))


def _excuses(question: Question, failures: Sequence[Result]) -> list[Conditions]:
    """For each flaw of each failure, the conditions that would excuse it, at this question's prices."""
    wrong_outputs: set[Condition] = set()
    for failure in failures:
        wrong_outputs.update(*failure.flaws)
    wrong_outputs.difference_update(FREE)

    excuses = []
    for failure in failures:
        if failure.is_example:
            continue  # It is special in many ways at once, so whatever excuses the other failures excuses it too.
        for flaw in failure.flaws:
            conditions = flaw | failure.conditions
            if failure.claim:  # A property that fails does not say which output is to blame.
                conditions |= wrong_outputs
            excuses.append(frozenset(map(question.priced, conditions)))
    return excuses or [frozenset({question.priced(EXAMPLE)})]


def _is_right_outside(result: Result, cover: Conditions) -> bool:
    """Whether a result shows the answer to be right where none of these conditions holds."""
    if not result.is_random or not cover.isdisjoint(result.conditions):
        return False
    return result.is_partly_right and all(flaw & cover for flaw in result.flaws)


def _measured_deductions(question: Question, failures: Sequence[Result]) -> list[Condition]:
    """A measured question pays for the lowest tier that it misses, and for a changed argument."""
    shortfalls = [failure.shortfall for failure in failures if failure.shortfall]
    others = [failure for failure in failures if not failure.shortfall]
    if not all(failure.fault and failure.fault.leaves_a_value for failure in others):
        return []
    conditions = []
    if shortfalls:
        conditions.append(max(shortfalls, key=lambda condition: condition.cost))
    if others:
        conditions.append(question.priced(CHANGED))
    return conditions if _cost(conditions) < 1 else []


def _cost(conditions: Collection[Condition]) -> float:
    return round(sum(condition.cost for condition in conditions), 6)


def share(verdict: Verdict) -> float:
    """The part of its points that a verdict earns."""
    if verdict.state.is_right:
        return 1.0
    return max(_offers(verdict).values(), default=0.0)


def credit(verdict: Verdict) -> Credit | None:
    """What gives a wrong answer its points, or None if it has none. In a tie, the conditions do."""
    offers = _offers(verdict)
    if verdict.state.is_right or not offers:
        return None
    return max(offers, key=lambda source: offers[source])


def _offers(verdict: Verdict) -> dict[Credit, float]:
    """The shares that a wrong answer can choose from: that of its conditions, and that of its price or else its mend.

    A price of 1 marks a wrong method, which therefore earns nothing by a mend either.
    """
    costs = {}
    if verdict.when:
        costs[Credit.CONDITIONS] = sum(verdict.when.values())
    if verdict.price is not None:
        costs[Credit.PRICE] = verdict.price
    elif verdict.mend:
        costs[Credit.MEND] = verdict.mend.cost + sum(verdict.mend.when.values())
    shares = {source: round(1 - cost, 6) for source, cost in costs.items()}
    return {source: part for source, part in shares.items() if part > 0}


def worth(manifest: Manifest, verdict: Verdict) -> float:
    """The points that a verdict can earn."""
    question = _question_of(manifest, verdict)
    return question.hidden_points if verdict.hidden else question.public_points


def out_of(manifest: Manifest, verdict: Verdict) -> float:
    """What it adds to the total: nothing, if it is extra credit."""
    if _question_of(manifest, verdict).extra_credit:
        return 0.0
    return worth(manifest, verdict)


def points(manifest: Manifest, verdict: Verdict) -> float:
    """The points that a verdict earns."""
    whole = worth(manifest, verdict)
    if verdict.state.is_right:
        return whole
    earned = min(whole * share(verdict), whole - 0.01)  # Rounding never makes full marks.
    return max(0.0, round(earned, 2))


def score(report: Report, *, question: str | None = None, hidden: bool | None = None) -> float:
    """The points of the whole report, or of one question, or of one visibility."""
    total = 0.0
    for verdict in report.verdicts:
        if question in (None, verdict.question) and hidden in (None, verdict.hidden):
            total += points(report.manifest, verdict)
    return round(total, 2)


def _question_of(manifest: Manifest, verdict: Verdict) -> Question:
    return manifest.questions[manifest.names.index(verdict.question)]
