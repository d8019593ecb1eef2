"""Practice for the quiz: the same kinds of item, about those of the student's answers that pass the public tests."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from contextlib import closing
from random import Random

from hwkit.core.model.outcome import KitError
from hwkit.core.model.probe import Runner
from hwkit.core.model.report import State
from hwkit.core.quiz import making
from hwkit.core.quiz.items import LETTERS, Item, ItemKind
from hwkit.core.quiz.listing import listing_of
from hwkit.core.quiz.subject import Subject
from hwkit.core.running.trial import Trial
from hwkit.student.bench import LocalBench
from hwkit.student.workspace import Workspace

SIZE = 5
SAFETY_SECONDS = 120.0
WIDTH = 100
STOP = "Q"
NONE_PASSES = "The quiz asks about answers that pass their public tests, and there is no such answer yet."
NO_ITEMS = "These answers give no item: they are too long to show, or too short to change. Try again with more of them."


def items_about(workspace: Workspace, rng: Random) -> list[Item]:
    """One round of items, of all the kinds that the answers allow. Raises KitError if there are none."""
    passed = [verdict.question for verdict in workspace.report.verdicts if verdict.state is State.PASSED]
    if not passed:
        raise KitError(NONE_PASSES)
    with closing(LocalBench(workspace.homework, _no_cases, SAFETY_SECONDS)) as bench:
        subjects = list(_subjects(workspace, rng.sample(passed, len(passed)), bench.run))
        items: list[Item] = []
        for kind in [*ItemKind, *rng.sample(list(ItemKind), len(ItemKind))]:
            item = _next_item(subjects, kind, items, rng) if len(items) < SIZE else None
            if item:
                items.append(item)
    if not items:
        raise KitError(NO_ITEMS)
    # A symptom comes first, since another item about the same answer would show the line as it should be.
    return sorted(items, key=lambda item: item.kind is not ItemKind.SYMPTOM)


def practise(items: list[Item], rng: Random) -> None:
    """Ask each item, and explain it once it is answered."""
    points = 0
    answered = 0
    for item in items:
        key = rng.choice(LETTERS)
        print(f"\nItem {answered + 1} of {len(items)}: {item.question}\n\n{item.code}\n\n{_wrapped(item.text)}")
        for letter, choice in zip(LETTERS, item.choices(key, rng), strict=True):
            print(f"  {letter}  {choice.replace('`', '')}")
        answer = _answer()
        if answer == STOP:
            break
        answered += 1
        points += answer == key
        verdict = "Right." if answer == key else f"No, it is {key}."
        print(_wrapped(f"{verdict} {item.explanation}"))
    print(f"\n{points} of {answered} right. Nothing is recorded, and the next round has other items.")


def _subjects(workspace: Workspace, names: list[str], run: Runner) -> Iterator[Subject]:
    for name in names:
        trial = workspace.trials[name]
        listing = listing_of(trial.question, workspace.loaded, workspace.manifest)
        if listing:
            yield Subject(listing, workspace.manifest, trial, run)


def _next_item(subjects: list[Subject], kind: ItemKind, made: list[Item], rng: Random) -> Item | None:
    """About an answer that has had as few items as possible, and none of this kind."""
    asked = [item.question for item in made]
    had_this_kind = {item.question for item in made if item.kind is kind}
    for subject in sorted(subjects, key=lambda subject: asked.count(subject.question.name)):
        item = None if subject.question.name in had_this_kind else making.make(subject, kind, rng)
        if item:
            return item
    return None


def _answer() -> str:
    """A letter, or STOP."""
    while True:
        try:
            typed = input(f"Your answer ({LETTERS[0]} to {LETTERS[-1]}, or {STOP} to stop): ").strip().upper()
        except (EOFError, NotImplementedError):  # A notebook that is run unattended raises the second.
            return STOP
        if typed in (*LETTERS, STOP):
            return typed


def _wrapped(text: str) -> str:
    return textwrap.fill(text, WIDTH)


def _no_cases(runner: Runner, until_wrong: bool) -> Trial:
    raise KitError("A quiz runs single probes, and no whole trial.")
