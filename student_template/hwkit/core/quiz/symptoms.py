"""Symptom items: one line was changed and is not marked. Given what goes wrong, which line is it?

The lines on offer are drawn first, and then the one to change. No edit of another of them mends the changed code.
"""

from __future__ import annotations

from random import Random

from hwkit.core.mending.edits import edits
from hwkit.core.mending.scope import Scope
from hwkit.core.model.result import Result
from hwkit.core.quiz.changes import Change, applied
from hwkit.core.quiz.failures import shows_in_the_call, what_went_wrong
from hwkit.core.quiz.items import LETTERS, WRONG_CHOICES, Item, ItemKind
from hwkit.core.quiz.subject import Subject, is_clear, probe_of

MAX_TRIED = 5  # Changes.
MENDING_RANKS = range(3)
LEAST_CHANGEABLE = 2  # Lines. With fewer, everyone's key would be the same line.


def make(subject: Subject, rng: Random) -> Item | None:
    lines = subject.listing.working_lines
    if len(lines) < len(LETTERS) or not subject.typical:
        return None
    check = rng.choice(subject.typical)
    by_line = changes_by_line(subject, check, rng)
    call = subject.call_note(check)
    if len(by_line) < LEAST_CHANGEABLE or not call:
        return None
    lines = rng.sample(lines, len(lines))
    lines.sort(key=lambda line: line not in by_line)
    changes = [by_line[line][turn] for turn in (0, 1) for line in lines if turn < len(by_line.get(line, []))]
    for change in changes[:MAX_TRIED]:
        if not shows_in_the_call(subject, change, check):
            continue
        others = _other_lines(subject, change, check, lines)
        if len(others) == WRONG_CHOICES:
            symptom = what_went_wrong(subject, change, check, tells_why=False)
            line = change.line
            return Item(
                question=subject.question.name,
                kind=ItemKind.SYMPTOM,
                lines=change.listing.printed(),
                notes=[subject.purpose, f"Called with:  {call}"],
                text=f"This code was right until one line was changed. Now, in this call, {symptom}. Which line?",
                right=f"Line {line}",
                wrong=[f"Line {other}" for other in others],
                explanation=f"Line {line} was `{subject.listing.line(line)}`.{subject.known_mistake(change)}",
                case=probe_of(check).key,
            )
    return None


def changes_by_line(subject: Subject, check: Result, rng: Random) -> dict[int, list[Change]]:
    """The changes that clearly fail the check, the best first."""
    by_line: dict[int, list[Change]] = {}
    for change in subject.best_first(subject.changes, [check], rng):
        result = subject.result(change.listing, check)
        if result.has_failed and is_clear(result):
            by_line.setdefault(change.line, []).append(change)
    return by_line


def _other_lines(subject: Subject, change: Change, check: Result, lines: list[int]) -> list[int]:
    """The first few of `lines` in which no edit makes up for the change."""
    tree = change.listing.tree()
    scope = Scope(framework=subject.manifest.framework_of(subject.question.name), last_rank=MENDING_RANKS[-1])
    candidates = edits(tree, scope, MENDING_RANKS)
    others: list[int] = []
    for line in lines:
        if line == change.line or len(others) == WRONG_CHOICES:
            continue
        mends = (applied(change.listing, tree, edit) for edit in candidates if edit.lines == [line])
        if not any(_is_right(subject, mend, check) for mend in mends if mend):
            others.append(line)
    return others


def _is_right(subject: Subject, mend: Change, first: Result) -> bool:
    if subject.result(mend.listing, first).has_failed:
        return False
    return not any(result.has_failed for result in subject.results(mend.listing, subject.checks))
