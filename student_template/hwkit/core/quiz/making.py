"""Makes an item of any kind."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from hwkit.core.quiz import consequences, shapes, symptoms, values
from hwkit.core.quiz.items import Item, ItemKind
from hwkit.core.quiz.subject import Subject, probe_of


def make(subject: Subject, kind: ItemKind, rng: Random, telling: Sequence[str] = ()) -> Item | None:
    """An item of this kind, or None if the answer gives no good one. `telling` is as for `consequences.make`."""
    if not subject.checks or subject.result(subject.listing, subject.checks[0]).has_failed:
        return None
    item = _of_kind(subject, kind, rng, telling)
    # Once time has run out every run fails, and a failure then proves nothing.
    return item if subject.run(probe_of(subject.checks[0])).has_value else None


def _of_kind(subject: Subject, kind: ItemKind, rng: Random, telling: Sequence[str]) -> Item | None:
    match kind:
        case ItemKind.SHAPE:
            return shapes.make(subject, rng)
        case ItemKind.VALUE:
            return values.make(subject, rng)
        case ItemKind.CONSEQUENCE:
            return consequences.make(subject, rng, telling)
        case ItemKind.SYMPTOM:
            return symptoms.make(subject, rng)
