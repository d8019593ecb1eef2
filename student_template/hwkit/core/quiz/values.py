"""Value items: what does the answer return with one line changed, on a public input that a pencil can do?

Each choice is what the code returns with some change or with none, and the change that is shown is drawn last.
"""

from __future__ import annotations

import ast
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
from hwkit.core.values.compare import matches
from hwkit.core.values.plain import leaves

MAX_CASES = 4
MAX_GIVEN = 26  # Numbers in the call.
MAX_WORK = 120  # Numbers on the way to the result.
MAX_CALL = 170  # Characters.
MAX_CHOICE = 44
UNCHANGED_SHARE = 0.3  # Of keys. It is above a quarter, since some answers have no change that leaves the result.


def make(subject: Subject, rng: Random) -> Item | None:
    """The item whose choices are most often ones that could have been the key."""
    ranked = _ranked(subject, rng)
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def possible_keys(subject: Subject) -> int:
    """How many of the choices of such an item could be its key."""
    return max((keys for keys, _ in _ranked(subject, Random(0))), default=0)


def _ranked(subject: Subject, rng: Random) -> list[tuple[int, Item]]:
    small = [check for check in subject.checks if check.size <= MAX_GIVEN and _has_round_inputs(check)]
    rng.shuffle(small)
    small.sort(key=lambda check: not check.is_example)
    ranked: list[tuple[int, Item]] = []
    for check in small[:MAX_CASES]:
        trace = subject.trace(check)
        call = _call(subject, trace) if trace and _is_for_a_pencil(trace) else ""
        if trace and call:
            ranked += _items(subject, check, trace, call, rng)
        if any(keys == len(LETTERS) for keys, _ in ranked):
            break
    return ranked


def _items(subject: Subject, check: Result, trace: Trace, call: str, rng: Random) -> Iterator[tuple[int, Item]]:
    """An item for each part of the result that changes can alter, with how many of its choices could be the key."""
    reached = {line for line, _, _ in trace.shapes}
    changes = [change for change in subject.changes if change.line in reached]
    changes = [change for change in changes if not subject.result(change.listing, check).fault]
    shown: list[tuple[Change, Any]] = []
    for change in subject.best_first(changes, [check], rng):
        changed = subject.trace(check, change.listing) if change.is_easy_to_spot else None
        if changed and _is_for_a_pencil(changed) and _is_flat(changed.returned) <= _is_flat(trace.returned):
            shown.append((change, changed.returned))
    tempting = _tempting(subject, check, trace, changes)

    for index, part in _parts(trace.returned, rng):
        written: dict[str, str] = {}
        unchanged = as_choice(part, written)
        by_choice: dict[str, list[Change]] = {}
        for change, value in shown:
            choice = as_choice(_part(value, index), written)
            is_felt = subject.result(change.listing, check).has_failed
            if choice and choice != literal(_part(value, index)):
                continue  # It would be the key in a form that it does not have.
            if choice and (choice != unchanged or (change.merit is Merit.GOOD and not is_felt)):
                by_choice.setdefault(choice, []).append(change)
        offered = [unchanged, *by_choice, *(as_choice(_part(value, index), written) for value in tempting)]
        choices = [choice for choice in dict.fromkeys(offered) if choice][: len(LETTERS)]
        keys = [choice for choice in choices if choice in by_choice]
        if not unchanged or len(choices) < len(LETTERS) or set(keys) <= {unchanged}:
            continue
        altered = [choice for choice in keys if choice != unchanged]
        right = unchanged if unchanged in keys and rng.random() < UNCHANGED_SHARE else rng.choice(altered)
        change = by_choice[right][0]
        asked = "result" if index is None else f"result[{index}]"
        explanation = f"With the change, `{asked}` is {right}. Without it, it is {unchanged}."
        explanation += subject.known_mistake(change)
        if right == unchanged:
            explanation = f"On this input the change does not alter `{asked}`, which is {right} either way."
        item = Item(
            question=subject.question.name,
            kind=ItemKind.VALUE,
            lines=subject.listing.printed(),
            notes=[change.note, f"Then:  result = {call}"],
            text=f"Line {change.line} is changed as shown. What is `{asked}`? (Arrays are written as lists.)",
            right=f"`{right}`",
            wrong=[f"`{choice}`" for choice in choices if choice != right],
            explanation=explanation,
            case=probe_of(check).key,
        )
        yield len(keys), item


def _tempting(subject: Subject, check: Result, trace: Trace, changes: list[Change]) -> list[Any]:
    """What the catalogued mistakes and the lesser changes return, for choices that are still lacking."""
    probe = probe_of(check)
    if not check.expected or not matches(trace.returned, check.expected.value, probe.tolerance):
        return []  # The case does more with the result.
    outcomes = list(subject.trial.oracle.mistakes(probe).values())
    outcomes += [subject.result(change.listing, check).outcome for change in changes]
    return [outcome.value for outcome in outcomes if not outcome.fault]


def _has_round_inputs(check: Result) -> bool:
    return bool(check.calls) and all(literal(value) for value in check.calls[0].arguments.values())


def _is_for_a_pencil(trace: Trace) -> bool:
    return trace.has_returned and trace.is_round and trace.work <= MAX_WORK


def _is_flat(value: Any) -> bool:
    """Whether it is an array of one number throughout. A change that leads there takes no thought."""
    return isinstance(value, np.ndarray) and value.size > 2 and value.min() == value.max()


def _call(subject: Subject, trace: Trace) -> str:
    """The call in full, or nothing if it cannot be written so."""
    parameters = {arg.arg for arg in subject.listing.tree().args.args}
    if parameters != {argument.name for argument in trace.arguments}:
        return ""
    if {"chr", "ord"} & {node.id for node in ast.walk(subject.listing.tree()) if isinstance(node, ast.Name)}:
        return ""
    if not all(argument.literal for argument in trace.arguments):
        return ""
    given = ", ".join(f"{argument.name}={argument.literal}" for argument in trace.arguments)
    call = f"{subject.listing.name}({given})"
    return call if len(call) <= MAX_CALL else ""


def _parts(value: Any, rng: Random) -> Iterator[tuple[int | None, Any]]:
    """What may be asked for: the whole result, and else one of its outputs or rows."""
    yield None, value
    if isinstance(value, tuple | list | np.ndarray) and _is_nested(value):
        for index in rng.sample(range(len(value)), len(value)):
            yield index, value[index]


def _is_nested(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 1
    return isinstance(value, tuple) or any(isinstance(item, list | np.ndarray) for item in value)


def _part(value: Any, index: int | None) -> Any:
    if index is None:
        return value
    is_indexed = isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim > 0)
    return value[index] if is_indexed and index < len(value) else None


def as_choice(value: Any, written: dict[str, str]) -> str:
    """The value as a choice. Empty if it is too long, or is not all finite.

    `written` keeps the choices so far. One that differs only as a tuple from a list, or True from 1, is that one.
    """
    text = "" if value is None else literal(value)
    floats = [leaf for leaf in leaves(value) if isinstance(leaf, float | np.ndarray | np.floating)]
    if len(text) > MAX_CHOICE or not all(np.isfinite(leaf).all() for leaf in floats):
        return ""
    return written.setdefault(_in_one_form(ast.literal_eval(text)), text) if text else ""


def _in_one_form(value: Any) -> str:
    if isinstance(value, dict):
        value = sorted(value.items(), key=repr)
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_in_one_form, value))}]"
    return repr(float(value) if isinstance(value, int) else value)
