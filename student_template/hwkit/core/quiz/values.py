"""Value items: what does the answer return with one line changed, on a public input that a pencil can do?

Each choice is what some change returns, and the one that is shown is drawn last. So no choice is likelier than another.
"""

from __future__ import annotations

from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np

from hwkit.core.model.result import Result
from hwkit.core.quiz.arguments import literal
from hwkit.core.quiz.changes import Change, Merit
from hwkit.core.quiz.items import LETTERS, Item, ItemKind
from hwkit.core.quiz.subject import Subject, probe_of
from hwkit.core.quiz.tracing import Trace
from hwkit.core.values.plain import leaves

MAX_CASES = 4
MAX_GIVEN = 26  # Numbers in the call.
MAX_WORK = 90  # Numbers on the way to the result.
MAX_CALL = 170  # Characters.
MAX_CHOICE = 44


def make(subject: Subject, rng: Random) -> Item | None:
    small = [check for check in subject.checks if check.size <= MAX_GIVEN and _has_round_inputs(check)]
    rng.shuffle(small)
    small.sort(key=lambda check: not check.is_example)
    for check in small[:MAX_CASES]:
        trace = subject.trace(check)
        call = _call(subject, trace) if trace and _is_for_a_pencil(trace) else ""
        item = _item(subject, check, trace, call, rng) if trace and call else None
        if item:
            return item
    return None


def _item(subject: Subject, check: Result, trace: Trace, call: str, rng: Random) -> Item | None:
    reached = {line for line, _, _ in trace.shapes}
    changes = [change for change in subject.changes if change.line in reached]
    returned: list[tuple[Change, Any]] = []
    for change in subject.best_first(changes, check, rng):
        changed = None if subject.result(change.listing, check).fault else subject.trace(check, change.listing)
        if changed and _is_for_a_pencil(changed):
            returned.append((change, changed.returned))

    for index, part in _parts(trace.returned, rng):
        unchanged = _choice(part)
        by_choice: dict[str, list[Change]] = {}
        for change, value in returned:
            choice = _choice(_part(value, index, trace.returned))
            if choice and (choice != unchanged or change.merit is Merit.GOOD):
                by_choice.setdefault(choice, []).append(change)
        others = [choice for choice in by_choice if choice != unchanged]
        if not unchanged or len(others) < len(LETTERS) - 1:
            continue
        # What the code returned before tempts most. It is offered only where a change can leave it so, or it must be.
        offers_unchanged = unchanged in by_choice or len(others) < len(LETTERS)
        choices = ([unchanged] * offers_unchanged + others)[: len(LETTERS)]
        right = rng.choice([choice for choice in choices if choice in by_choice])
        change = by_choice[right][0]
        asked = "result" if index is None else f"result[{index}]"
        explanation = f"With the change, `{asked}` is {right}. Without it, it is {unchanged}."
        if right == unchanged:
            explanation = f"On this input the change does not alter `{asked}`, which is {right} either way."
        return Item(
            question=subject.question.name,
            kind=ItemKind.VALUE,
            lines=subject.listing.printed(),
            notes=[change.note, f"Then:  result = {call}"],
            text=f"Line {change.line} is changed as shown. What is `{asked}`? (Arrays are written as lists.)",
            right=f"`{right}`",
            wrong=[f"`{choice}`" for choice in choices if choice != right],
            explanation=explanation + subject.known_mistake(change),
            case=probe_of(check).key,
        )
    return None


def _has_round_inputs(check: Result) -> bool:
    return bool(check.calls) and all(literal(value) for value in check.calls[0].arguments.values())


def _is_for_a_pencil(trace: Trace) -> bool:
    return trace.has_returned and trace.is_round and trace.work <= MAX_WORK


def _call(subject: Subject, trace: Trace) -> str:
    """The call in full, or nothing if it cannot be written so."""
    parameters = {arg.arg for arg in subject.listing.tree().args.args}
    if parameters != {argument.name for argument in trace.arguments}:
        return ""
    if not all(argument.literal for argument in trace.arguments):
        return ""
    given = ", ".join(f"{argument.name}={argument.literal}" for argument in trace.arguments)
    call = f"{subject.listing.name}({given})"
    return call if len(call) <= MAX_CALL else ""


def _parts(value: Any, rng: Random) -> Iterator[tuple[int | None, Any]]:
    """What may be asked for: the whole result, and else one of its outputs or rows."""
    yield None, value
    if isinstance(value, tuple) or (isinstance(value, np.ndarray) and value.ndim > 1):
        for index in rng.sample(range(len(value)), len(value)):
            yield index, value[index]


def _part(value: Any, index: int | None, unchanged: Any) -> Any:
    if index is None:
        return value
    has_it = type(value) is type(unchanged) and getattr(value, "ndim", 1) > 0 and index < len(value)
    return value[index] if has_it else None


def _choice(value: Any) -> str:
    """The value as a choice. Empty if it is too long, or is not all finite."""
    text = "" if value is None else literal(value)
    floats = [leaf for leaf in leaves(value) if isinstance(leaf, float | np.ndarray | np.floating)]
    is_finite = all(np.isfinite(leaf).all() for leaf in floats)
    return text if is_finite and len(text) <= MAX_CHOICE else ""
