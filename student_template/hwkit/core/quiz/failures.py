"""Says what a change does to one call. A case may sort or reduce a result, so this goes by the call's own."""

from __future__ import annotations

import textwrap

from hwkit.core.model.result import Result
from hwkit.core.quiz.changes import Change
from hwkit.core.quiz.subject import Subject, probe_of
from hwkit.core.values.compare import Comparison, compare
from hwkit.core.values.plain import Opaque, leaves

MAX_WHY = 160  # Characters of an exception's message.


def shows_in_the_call(subject: Subject, change: Change, check: Result) -> bool:
    """Whether the failure of a case lies in its first call, which is the one that a paper describes."""
    after = subject.trace(check, change.listing)
    if after is None:
        return False
    if subject.result(change.listing, check).fault:
        return not after.has_returned
    is_hidden_in_an_object = any(leaf is None or isinstance(leaf, Opaque) for leaf in leaves(after.returned))
    return is_hidden_in_an_object or not subject.returns_the_same(change, check)


def what_went_wrong(subject: Subject, change: Change, check: Result, tells_why: bool = True) -> str:
    """A clause on a case that the change fails. With `tells_why`, it has an exception's own words."""
    fault = subject.result(change.listing, check).fault
    if fault:
        why = textwrap.shorten(fault.text.partition("\n")[0].strip(" ."), MAX_WHY).replace("`", "'")
        return f"it raises `{fault.name}`" + (f" ({why})" if tells_why else "")
    parts = _parts(subject, change, check)
    wrong = [part for part in parts if part.wrong]
    for part in wrong:
        shapes = [getattr(value, "shape", None) for value in (part.actual, part.expected)]
        if part.malformed and (part.is_list or None in shapes):
            return f"{_named(part.name)} has the wrong size"
        if part.malformed:
            return f"{_named(part.name)} has shape {shapes[0]} in place of {shapes[1]}"
    names = list(dict.fromkeys(part.output for part in wrong))
    if names and all(names) and len(names) < len({part.output for part in parts}):
        return f"the values of {' and '.join(map(_named, names))} are wrong, and all else is right"
    return "the result is wrong, though nothing raises"


def _parts(subject: Subject, change: Change, check: Result) -> list[Comparison]:
    """Each output of the call, beside what it was before the change. Nothing if any is no plain data."""
    before = subject.trace(check)
    after = subject.trace(check, change.listing)
    if not before or not after or any(isinstance(leaf, Opaque) for leaf in leaves([before.returned, after.returned])):
        return []
    return compare(after.returned, before.returned, probe_of(check).tolerance, subject.question.returns)


def _named(name: str) -> str:
    return name if " " in name else f"`{name}`"
