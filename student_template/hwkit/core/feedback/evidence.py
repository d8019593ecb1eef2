"""Whether a trial shows that an answer is wrong *because* of a condition, or only that its failures lie there."""

from __future__ import annotations

from collections.abc import Sequence

from hwkit.core.model.conditions import Condition
from hwkit.core.model.result import Result

ENOUGH = 2  # Failing cases. One by itself has many traits, and any of them may be the cause.


def only_seen(results: Sequence[Result], when: Sequence[Condition]) -> dict[str, list[int]]:
    """The paid conditions that are not shown to be the cause. Each text has its failing cases and all its cases."""
    seen = {}
    for condition in when:
        if condition.of_result:
            continue
        under = [result for result in results if condition in result.conditions]
        failures = [result for result in under if _needs_an_excuse(result, when)]
        all_fail = {failure.case for failure in failures} == {result.case for result in under}
        if not (all_fail and condition.is_cause and _is_shown(condition, failures, results, when)):
            seen[condition.text] = [len(failures), len(under)]  # Results, as the rest of the message counts them.
    return seen


def failed_examples(results: Sequence[Result], when: Sequence[Condition]) -> int:
    """How many worked examples fail in a way that none of the paid conditions counts."""
    outside = [result for result in results if result.is_example and result.conditions.isdisjoint(when)]
    return sum(_needs_an_excuse(result, when) for result in outside)


def _needs_an_excuse(result: Result, when: Sequence[Condition]) -> bool:
    """Whether it failed in a way that no paid condition about the result describes."""
    return any(flaw.isdisjoint(when) for flaw in result.flaws)


def _is_shown(
    condition: Condition, failures: list[Result], results: Sequence[Result], when: Sequence[Condition]
) -> bool:
    """Whether the condition is the one account of these failures, which are all its cases."""
    others = set(when) - {condition}
    own = [failure for failure in failures if others.isdisjoint(failure.conditions)]
    if len({failure.case for failure in own}) < ENOUGH:
        return False
    # An exception or a hang can come from any detail that these few inputs happen to share.
    if any(not failure.outcome.has_value for failure in own):
        return False
    if any(result.is_example and result.has_failed and not result.conditions & set(when) for result in results):
        return False
    shared = frozenset.intersection(*(failure.conditions for failure in own)) - {condition}
    for result in results:
        if not _needs_an_excuse(result, when):
            shared -= result.conditions
    return not shared
