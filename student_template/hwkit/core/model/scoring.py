"""Where points are decided, for the student's computer and for the grader."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator

from hwkit.core.model.conditions import Condition
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.report import Report, Verdict

ORDINARY_NEEDED = 3  # Random cases that must remain and pass, for any partial credit.
Cover = frozenset[Condition]


def cheapest_cover(failures: Collection[Cover], shown_right: Callable[[Cover], int]) -> list[Condition] | None:
    """The cheapest conditions that excuse every failure, dearest first; or None if the answer earns nothing.

    Each failure is given as the conditions that would excuse it. `shown_right` counts the random cases that
    lie outside a set of conditions and pass. Fewer failures can only leave more to choose from, so mending a
    bug never lowers a score.
    """

    def covers(chosen: Cover, left: list[Cover]) -> Iterator[Cover]:
        if not left:
            yield chosen
            return
        for condition in min(left, key=len):
            if _cost(more := chosen | {condition}) < 1 and more not in seen:
                seen.add(more)
                yield from covers(more, [failure for failure in left if condition not in failure])

    def narrowest_first(cover: Cover) -> tuple[float, int, int, list[str]]:
        return _cost(cover), len(cover), -shown_right(cover), sorted(condition.text for condition in cover)

    seen = set[Cover]()
    found = [cover for cover in covers(frozenset(), list(set(failures))) if shown_right(cover) >= ORDINARY_NEEDED]
    return sorted(min(found, key=narrowest_first), key=lambda c: (-c.cost, c.text)) if found else None


def _cost(conditions: Collection[Condition]) -> float:
    return round(sum(condition.cost for condition in conditions), 6)


def share(verdict: Verdict) -> float:
    """The part of its points that a verdict earns."""
    if verdict.state.is_right:
        return 1.0
    return round(1 - sum(verdict.when.values()), 6) if verdict.when else 0.0


def worth(manifest: Manifest, verdict: Verdict) -> float:
    question = manifest.questions[manifest.names.index(verdict.question)]
    return question.hidden_points if verdict.hidden else question.public_points


def out_of(manifest: Manifest, verdict: Verdict) -> float:
    """What it adds to the total: nothing, if it is extra credit."""
    return 0.0 if manifest.questions[manifest.names.index(verdict.question)].extra_credit else worth(manifest, verdict)


def points(manifest: Manifest, verdict: Verdict) -> float:
    whole = worth(manifest, verdict)
    if verdict.state.is_right:
        return whole
    return max(0.0, round(min(whole * share(verdict), whole - 0.01), 2))  # Rounding never makes full marks.


def score(report: Report, *, question: str | None = None, hidden: bool | None = None) -> float:
    """The points of the whole report, or of one question, or of one visibility."""
    chosen = [v for v in report.verdicts if question in (None, v.question) and hidden in (None, v.hidden)]
    return round(sum((points(report.manifest, verdict) for verdict in chosen), 0.0), 2)
