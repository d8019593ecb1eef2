"""Gives each student their items and a version. The choices are ordered so that the paper has that version's key."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property
from random import Random

from autograder.classes.downloads.handin import Handin
from autograder.classes.roster import Student, ids_of
from autograder.quiz import sheet
from autograder.quiz.record import Paper, PrintedItem
from autograder.quiz.setting import VERSIONS, OwnItems, Slot
from hwkit.core.quiz.items import LETTERS, Item

MOST_OF_A_LETTER = 2  # In one key, so that circling the same letter throughout earns little.
NO_WORK = "no work was found"
NOT_RIGHT = "their answer does not pass by itself"
NO_ITEM = "their answer gives no such item"
NO_ROOM = "their answer does not fit on the sheet"
GRADER_FAILED = "the grader failed on their work"
NO_DOWNLOAD = "no download was given"


def derived(seed: int, *words: object) -> str:
    """A seed for one purpose. The course's own cannot be worked out from what is drawn with it."""
    return hashlib.sha256(ascii((seed, "quiz", *words)).encode()).hexdigest()


@dataclass(frozen=True)
class Sitter:
    """A student who gets a paper."""

    student: Student
    paper_id: str

    @property
    def handin(self) -> Handin:
        return self.student.handin


def sitters(students: list[Student]) -> list[Sitter]:
    """Each student with an id that fits nobody else. It is their own id where that will do."""
    roster = ids_of(students)
    found = []
    for seat, student in enumerate(students):
        person = student.person
        values = [person.id, person.email, *(value for _, value in student.keys), person.name]
        own = [value for value in values if value and roster.holders("", value) == {seat}]
        namesakes = sum(other.person.name == person.name for other in students[:seat])
        paper_id = own[0] if own else f"{person.name} #{namesakes + 1}"  # Not the seat, which a late hand-in moves.
        found.append(Sitter(student, paper_id))
    return found


@dataclass(frozen=True)
class Setter:
    """Makes the papers of one quiz. A paper depends on no other student, so a late hand-in changes only its own."""

    slots: list[Slot]
    seed: str

    def seed_of(self, paper_id: str) -> str:
        return f"{self.seed}/{paper_id}"

    @cached_property
    def keys(self) -> list[str]:
        """Of each version. Every letter is some version's key to each item, so a neighbour's answers are no help."""
        rng = Random(self.seed)
        while True:
            columns = [rng.sample([*LETTERS, rng.choice(LETTERS)], VERSIONS) for _ in self.slots]
            keys = ["".join(letters) for letters in zip(*columns, strict=True)]
            if all(key.count(letter) <= MOST_OF_A_LETTER for key in keys for letter in key):
                return keys

    def versions(self) -> list[Paper]:
        """A paper of each version, about the reference."""
        papers = []
        for version in range(1, VERSIONS + 1):
            rng = Random(self.seed_of(str(version)))
            pairs = zip(self.slots, self.keys[version - 1], strict=True)
            printed = [_printed(slot.spares[version - 1], key, rng, NO_DOWNLOAD) for slot, key in pairs]
            papers.append(Paper(id=f"V{version}", version=version, collect=True, items=printed))
        return papers

    def paper(self, sitter: Sitter, own: OwnItems | None, partner: int) -> Paper:
        """`own` is what their submission gave, and `partner` their place among those who share it."""
        student = sitter.student
        rng = Random(self.seed_of(sitter.paper_id))
        version = rng.randint(1, VERSIONS)
        items = []
        spares = []
        for place, (slot, key) in enumerate(zip(self.slots, self.keys[version - 1], strict=True)):
            item = own.items[partner][place] if own and own.items else None
            why = NO_ROOM if item else _why_not(own, slot.question)
            spare = _printed(rng.choice(slot.spares), key, rng, why)
            spares.append(spare)
            items.append(_printed(item, key, rng) if item else spare)
        items = _fitted(items, spares)
        return Paper(
            id=sitter.paper_id,
            name=student.person.name,
            email=student.person.email,
            keys=student.keys,
            version=version,
            collect=any(item.not_own for item in items),
            homework_percent=None if own is None or own.percent is None else round(own.percent, 1),
            items=items,
        )


def _printed(item: Item, key: str, rng: Random, not_own: str = "") -> PrintedItem:
    return PrintedItem(
        question=item.question,
        kind=item.kind,
        code=item.code,
        text=item.text,
        choices=item.choices(key, rng),
        key=key,
        explanation=item.explanation,
        case=item.case,
        not_own=not_own,
    )


def _why_not(own: OwnItems | None, question: str) -> str:
    if own and own.has_failed:
        return GRADER_FAILED
    if own is None or own.percent is None:
        return NO_WORK
    return NO_ITEM if question in own.right else NOT_RIGHT


def _fitted(items: list[PrintedItem], spares: list[PrintedItem]) -> list[PrintedItem]:
    """While the sheet is too full, the item that is longest beside its spare gives way to that."""
    items = list(items)
    savings = [sheet.item_rows(item) - sheet.item_rows(spare) for item, spare in zip(items, spares, strict=True)]
    for place in sorted(range(len(items)), key=lambda place: -savings[place]):
        if savings[place] > 0 and sheet.rows(items) > sheet.MOST_ROWS:
            items[place] = spares[place]
    return items
