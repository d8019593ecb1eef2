"""The steps on which the right answers to a question agree. `hwkit.core.mending.steps` compares a student's."""

from __future__ import annotations

from collections import defaultdict

from hwkit.core.mending.steps import Digest, Steps, calls_in, is_same, key_of
from hwkit.core.model.outcome import Outcome


def agreed_steps(outcomes: list[Outcome]) -> Steps:
    """The calls of the reference, which comes first, where no other right answer contradicts them."""
    reference, *others = (_grouped(outcome) for outcome in outcomes)
    agreed = {}
    for key, calls in reference.items():
        theirs = []
        for other in others:
            theirs += other.get(key, [])
        if all(_is_among(call, calls) for call in theirs):
            agreed[key] = calls
    return agreed


def _is_among(call: list[Digest], calls: list[list[Digest]]) -> bool:
    return any(all(map(is_same, call, other)) for other in calls)


def _grouped(outcome: Outcome) -> Steps:
    by_name = defaultdict[str, list[list[Digest]]](list)
    for name, digests in calls_in(outcome):
        by_name[name].append(digests)
    return {key_of(name, len(calls)): calls for name, calls in by_name.items()}
