"""What a judge does for a quiz. It chooses the questions on the reference, and then asks them of each submission.

Every item is made in confined workers, from public cases. The hidden ones can only strike an item.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from random import Random

from autograder.judge import grading, timing, uploads
from autograder.judge.staging import Staged, admit
from autograder.judge.suite import Suite
from autograder.judge.workers import Sandbox
from hwkit.core.loading.loader import Loaded
from hwkit.core.loading.source import split
from hwkit.core.loading.submissions import Submission
from hwkit.core.mending.patches import patched
from hwkit.core.model import scoring
from hwkit.core.model.manifest import Manifest, Question
from hwkit.core.model.report import State, Status
from hwkit.core.quiz import consequences, making, shapes, symptoms, values
from hwkit.core.quiz.consequences import Effect
from hwkit.core.quiz.items import LETTERS, Item, ItemKind, rows_of
from hwkit.core.quiz.listing import Listing, listing_of
from hwkit.core.quiz.subject import Subject
from hwkit.core.running.trial import Trial

# The scarcer kinds choose their question first.
KINDS = (ItemKind.VALUE, ItemKind.SYMPTOM, ItemKind.CONSEQUENCE, ItemKind.SHAPE, ItemKind.SHAPE)
FILLERS = (ItemKind.VALUE, ItemKind.CONSEQUENCE)  # For the place of a kind that no answer gave.
VERSIONS = 5
SHORT_ROWS = 7  # A reference that is longer leaves less room for a student's own, which is longer still.
SHORT_CHARACTERS = 280
MOST_ROWS = 11
PATIENCE = 3  # After so many questions, one will do on which a single choice cannot be the key.
TELLING = 4  # Changes whose conditions are noted.
FIT_WEIGHT = 6  # Of the share of the class whose own answer may serve, beside the promise of the reference.
SAFETY_SECONDS = 120.0  # For the items about one answer, which take about one.


@dataclass(frozen=True)
class Wishes:
    """What the choice of questions goes by, beside the reference."""

    questions: list[str]  # To choose among. Empty for all.
    earlier: list[tuple[str, ItemKind]]  # The slots of the folder's last run, which stay if they can.
    fit: dict[tuple[str, ItemKind], float]  # The share of the class whose answer has a length that will do.


@dataclass(frozen=True)
class Slot:
    """One place on every paper. `spares` are its items about the reference, one for each version."""

    question: str
    kind: ItemKind
    spares: list[Item]
    telling: list[str] = field(default_factory=list)  # As for `consequences.make`.


@dataclass(frozen=True)
class OwnItems:
    """What one submission gives: for each seed an item a slot, or None where the reference must stand in."""

    items: list[list[Item | None]]
    right: set[str]  # The questions that it answers rightly.
    percent: float | None  # Of the tests' points. None if it holds no work.
    has_failed: bool = False  # Whether the grader failed on it.


def choose(suite: Suite, sandbox: Sandbox, seed: str, wishes: Wishes) -> list[Slot]:
    """The slots, in the assignment's order."""
    manifest = suite.job.manifest
    work = Submission(manifest.filename, suite.reference.solution.text, helpers={})
    staged = admit(work, manifest, sandbox, timing.allowance(manifest))
    questions = [question for question in manifest.questions if question.name in wishes.questions]
    questions = questions or [question for question in manifest.questions if not question.extra_credit]
    promise = _promise(questions, staged, Random(seed))

    def best_slot(kind: ItemKind, names: Collection[str]) -> Slot | None:
        among = [question for question in questions if question.name in names and question.name in promise]
        among.sort(key=lambda each: -promise[each.name] - FIT_WEIGHT * wishes.fit.get((each.name, kind), 0))
        return _best_slot(suite, staged, among, kind, seed)

    kept = [slot for name, kind in wishes.earlier if (slot := best_slot(kind, [name]))]
    if kept and len(kept) == len(wishes.earlier):
        return kept

    slots: list[Slot] = []
    for turn, kind in enumerate((*KINDS, *FILLERS, *ItemKind)):
        if len(slots) == len(KINDS):
            break
        taken = {slot.question for slot in slots}
        slot = best_slot(kind, promise.keys() - taken)
        is_needed = turn >= len(KINDS + FILLERS) or all(other.kind is not kind for other in slots)
        if slot is None and is_needed and kind is not ItemKind.SYMPTOM:
            # An answer may serve twice, unless one item shows what the other hides.
            barred = {slot.question for slot in slots if slot.kind in (kind, ItemKind.SYMPTOM)}
            slot = best_slot(kind, taken - barred)
        if slot:
            slots.append(slot)
    return sorted(slots, key=lambda slot: manifest.names.index(slot.question))


def ask(suite: Suite, sandbox: Sandbox, path: Path, slots: list[Slot], seeds: list[str]) -> OwnItems:
    """Grade a submission, and make the items about its right answers. Partners have a seed each."""
    manifest = suite.job.manifest
    items: list[list[Item | None]] = [[None] * len(slots) for _ in seeds]
    report = grading.grade(suite, sandbox, path, suite.job.seed, lines=False)
    if report.status is not Status.GRADED:
        return OwnItems(items, right=set(), percent=None)
    right = set(manifest.names) - {verdict.question for verdict in report.verdicts if verdict.state is not State.PASSED}

    allowance = grading.LOADING_SHARE * timing.allowance(manifest)
    staged = admit(uploads.find(path, manifest), manifest, sandbox, allowance)
    for place, slot in enumerate(slots):
        question = manifest.question(slot.question)
        if question is None or question.name not in right:
            continue
        with _subject(suite, staged, question) as subject:
            for own, seed in zip(items, seeds, strict=True):
                if subject:
                    own[place] = making.make(subject, slot.kind, Random(f"{seed}/{place}"), slot.telling)
    return OwnItems(items, right, percent=100 * scoring.score(report) / manifest.total)


def fit_of(works: Iterable[Submission], manifest: Manifest) -> dict[tuple[str, ItemKind], float]:
    """`Wishes.fit` for these submissions. They are only read."""
    counts = Counter[tuple[str, ItemKind]]()
    total = 0
    for work in works:
        total += 1
        statements = split(work.text, manifest.filename, work.cells)
        loaded = Loaded(work=work, statements=statements)
        for question in manifest.questions:
            listing = listing_of(question, loaded, manifest)
            lines = len(listing.working_lines) if listing else 0
            for kind in ItemKind:
                counts[question.name, kind] += lines >= (len(LETTERS) if kind is ItemKind.SYMPTOM else 1)
    return {key: count / total for key, count in counts.items()}


def _promise(questions: list[Question], staged: Staged, rng: Random) -> dict[str, float]:
    """A score for each question whose reference fits on a paper. One of a few lines is best."""
    promise = {}
    for question in questions:
        listing = listing_of(question, staged.loaded, staged.manifest)
        rows = rows_of(listing.printed()) if listing else 0
        if listing and rows <= MOST_ROWS:
            excess = max(0, rows - SHORT_ROWS) / 2 + max(0, listing.characters - SHORT_CHARACTERS) / 80
            promise[question.name] = min(len(listing.lines), 4) - excess + 2 * rng.random()
    return promise


def _best_slot(suite: Suite, staged: Staged, questions: list[Question], kind: ItemKind, seed: str) -> Slot | None:
    """The first question on which any of the choices can be the key, or else the one that comes nearest."""
    tried: list[tuple[int, Question, list[str]]] = []
    for question in questions:
        with _subject(suite, staged, question) as subject:
            keys, telling = _possible_keys(subject, kind) if subject else (0, [])
            is_enough = keys + (len(tried) >= PATIENCE) >= len(LETTERS)
            slot = _slot(subject, kind, seed, telling) if is_enough else None
        if slot:
            return slot
        tried.append((0 if is_enough else keys, question, telling))
    for keys, question, telling in sorted(tried, key=lambda each: -each[0]):
        if keys:
            with _subject(suite, staged, question) as subject:
                slot = _slot(subject, kind, seed, telling)
            if slot:
                return slot
    return None


def _possible_keys(subject: Subject, kind: ItemKind) -> tuple[int, list[str]]:
    """How many of an item's choices could be its key, and the conditions that are telling."""
    rng = Random(0)
    if not subject.typical:
        return 0, []
    if kind is ItemKind.SYMPTOM:
        is_long_enough = len(subject.listing.working_lines) >= len(LETTERS)
        return len(symptoms.changes_by_line(subject, subject.typical[0], rng)) if is_long_enough else 0, []
    if kind is ItemKind.VALUE:
        return values.possible_keys(subject), []
    if kind is ItemKind.SHAPE:
        return len(LETTERS) if shapes.is_promising(subject) else 0, []
    telling = [condition for _, condition in islice(consequences.proved(subject, Effect.SOMETIMES, rng), TELLING)]
    if not telling:
        return 1, []  # "Only when" could never be the key.
    others = [effect for effect in Effect if effect is not Effect.SOMETIMES]
    count = sum(any(consequences.proved(subject, effect, rng, telling)) for effect in others)
    return count + 1, sorted(set(telling))


def _slot(subject: Subject | None, kind: ItemKind, seed: str, telling: list[str]) -> Slot | None:
    if subject is None:
        return None
    spares = []
    for version in range(VERSIONS):
        item = making.make(subject, kind, Random(f"{seed}/{subject.question.name}/{version}"), telling)
        if item is None:
            return None
        spares.append(item)
    return Slot(subject.question.name, kind, spares, telling)


@contextmanager
def _subject(suite: Suite, staged: Staged, question: Question) -> Iterator[Subject | None]:
    """The answer to a question, if it fits on a paper and still passes as it is printed there."""
    listing = listing_of(question, staged.loaded, staged.manifest)
    if listing is None:
        yield None
        return
    with staged.running(SAFETY_SECONDS) as runner:

        def trial_of(code: Listing, hidden: bool) -> Trial:
            """A worker that has met a hidden case serves nothing else."""
            patch = code.patch(counting=False)
            assert patch
            runner.close()
            try:
                return suite.run(question, hidden, lambda probe: runner(patched(probe, [patch])), suite.job.seed)
            finally:
                runner.close()

        def retry(code: Listing) -> list[Trial]:
            return [trial_of(code, hidden=False), trial_of(code, hidden=True)]

        trial = trial_of(listing, hidden=False) if listing.patch(counting=False) else None
        yield Subject(listing, staged.manifest, trial, runner, retry) if trial and not trial.has_failed else None
