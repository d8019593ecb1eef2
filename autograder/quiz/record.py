"""What a quiz's folder keeps: `quiz.json` has the papers, and `marked.json` what each student answered."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, Field

from autograder.classes.identity.person import Key, Person
from autograder.classes.output import folder
from autograder.errors import GradeworkError
from hwkit.core.quiz.items import ItemKind

QUIZ = folder.QUIZ
MARKED = "marked.json"
SCORES = "scores.csv"
PAPERS_PAGE = "papers.html"
KEY_PAGE = "key.html"
RESULTS_PAGE = "results.html"
BLANK = "-"


class Stored(BaseModel):
    def dumped(self) -> bytes:
        # Not by pydantic's own JSON, which refuses a name with bytes that are not UTF-8.
        return json.dumps(self.model_dump(), indent=1).encode() + b"\n"


class PrintedItem(BaseModel):
    """An item as it stands on a paper, with what only the staff see."""

    question: str
    kind: ItemKind
    code: str
    text: str
    choices: list[str]
    key: str
    explanation: str
    case: str  # The public probe whose call it describes.
    not_own: str = ""  # Why it is about the reference, if it is.


class Paper(BaseModel):
    """One student's paper. One that was made without a download has no name."""

    id: str
    name: str = ""
    email: str = ""
    keys: list[Key] = []
    version: int
    collect: bool  # Whether it shows some of the reference.
    homework_percent: float | None = None
    items: list[PrintedItem] = Field(min_length=1)

    @property
    def key(self) -> str:
        return "".join(item.key for item in self.items)

    @property
    def person(self) -> Person:
        return Person(self.name or self.id, self.id, self.email, other_ids=tuple(self.keys))


class Quiz(Stored):
    format: Literal[1] = 1
    assignment: str
    title: str
    seed: int
    is_personal: bool  # Whether it was made from a download.
    questions: list[str] = []  # As --question gave them.
    papers: list[Paper] = Field(min_length=1)

    @property
    def size(self) -> int:
        """The number of items on a paper."""
        return len(self.papers[0].items)


class Response(BaseModel):
    """What one student answered: a letter or BLANK for each item."""

    id: str
    paper: str  # Its id.
    answers: str


class Marked(Stored):
    format: Literal[1] = 1
    responses: list[Response]


Kind = TypeVar("Kind", bound=Stored)


def read(kind: type[Kind], path: Path) -> Kind | None:
    """What the file holds, or None if it is not there."""
    if not path.exists():
        return None
    try:
        return kind.model_validate(json.loads(path.read_bytes()))
    except ValueError:
        raise GradeworkError(f"{path} is damaged, or a newer Gradework wrote it.") from None
