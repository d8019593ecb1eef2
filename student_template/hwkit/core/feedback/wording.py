"""A verdict in words. Nothing here imports numpy, since the process that starts a judge needs none."""

from __future__ import annotations

from hwkit.core.model.report import State, Verdict


def label(verdict: Verdict) -> str:
    """Its state, in a word or two."""
    if verdict.when:
        return "partly right"
    if verdict.state is State.WAITING and verdict.waits_for:
        return f"waiting for {verdict.waits_for}"
    return verdict.state


def right_except(verdict: Verdict) -> str:
    """The sentence that names the conditions under which it is wrong. Empty if there are none."""
    return verdict.exception


def message(verdict: Verdict) -> str:
    """All that the student is told."""
    return verdict.text
