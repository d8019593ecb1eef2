"""Reads what the students answered, and marks it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from autograder.classes import tables
from autograder.classes.identity.person import Person
from autograder.classes.identity.roster import Roster, unpadded
from autograder.classes.output import sheets
from autograder.errors import GradeworkError
from autograder.quiz.record import BLANK, Marked, Paper, Quiz, Response

IDS = ("id", "student id", "sid")
ANSWERS = ("answers", "responses")
BETWEEN = re.compile(r"[\s,;/|]")
NO_ANSWER = re.compile(r"[-–—_?*.]")  # Scanners write * for two marks.
BUBBLES = "ABCDE"  # A sheet has one more than an item has choices. That one is a wrong answer.


@dataclass(frozen=True)
class Mark:
    """One student's quiz. `answers` is empty if they did not sit it."""

    person: Person
    paper: Paper
    answers: str

    @property
    def right(self) -> list[bool]:
        """Of each item."""
        return [answer == key for answer, key in zip(self.answers, self.paper.key, strict=False)]

    @property
    def points(self) -> int:
        return sum(self.right)


def read(path: Path, quiz: Quiz) -> Marked:
    """A response for each row that has answers. Anything that could give someone another's mark stops the run."""
    table, _ = tables.read(path, _has_columns, "It needs the columns id and answers.")
    roster = Roster([paper.person for paper in quiz.papers])
    found: dict[str, tuple[Response, int]] = {}
    rows = zip(table.ids(*IDS), table.texts(*ANSWERS), table.ids("version"), table.lines, strict=True)
    for typed, cell, version, line in rows:
        where = f"{path}, line {line}"
        if not cell:
            continue
        if not typed:
            raise GradeworkError(f"{where}: these answers have no id.")
        paper = _paper(quiz, roster, typed, version, where)
        student = paper.id if quiz.is_personal else typed
        response = Response(id=student, paper=paper.id, answers=_answers(cell, quiz.size, where))
        earlier, earlier_line = found.setdefault(unpadded(student), (response, line))
        if (earlier.paper, earlier.answers) != (response.paper, response.answers):
            raise GradeworkError(f"{where}: {typed} has other answers in line {earlier_line}. Keep one row.")
    if not found:
        raise GradeworkError(f"{path} holds no answers.")
    return Marked(responses=[response for response, _ in found.values()])


def marks(quiz: Quiz, marked: Marked) -> list[Mark]:
    """Of everyone who has a paper with their name, or else of everyone who answered."""
    if quiz.is_personal:
        answers = {response.paper: response.answers for response in marked.responses}
        return [Mark(paper.person, paper, answers.get(paper.id, "")) for paper in quiz.papers]
    papers = {paper.id: paper for paper in quiz.papers}
    responses = sorted(marked.responses, key=lambda response: response.id)
    return [Mark(Person(each.id, each.id), papers[each.paper], each.answers) for each in responses]


def sheet(everyone: list[Mark]) -> bytes:
    """scores.csv, of those who sat the quiz."""
    rows = [["id", "points", "name", "out_of", "version", "answers", "key"]]
    for mark in everyone:
        paper = mark.paper
        if mark.answers:
            out_of = str(len(paper.items))
            rows.append(
                [mark.person.id, str(mark.points), paper.name, out_of, str(paper.version), mark.answers, paper.key]
            )
    return sheets.table(rows)


def _has_columns(table: tables.CsvTable) -> bool | None:
    return True if table.column(*IDS) is not None and table.column(*ANSWERS) is not None else None


def _paper(quiz: Quiz, roster: Roster, typed: str, version: str, where: str) -> Paper:
    number = unpadded(version.upper().removeprefix("V"))
    if version and not quiz.is_personal:
        papers = [paper for paper in quiz.papers if str(paper.version) == number]
        if not papers:
            raise GradeworkError(f"{where}: there is no version {version}.")
        return papers[0]
    seat = roster.find(typed, where)
    if seat is None and quiz.is_personal:
        raise GradeworkError(f"{where}: no paper has the id {typed}. Give the id that is printed on the paper.")
    if seat is None:
        raise GradeworkError(f"{where}: these papers have no names, so each row needs its paper's `version`.")
    paper = quiz.papers[seat]
    if version and number != str(paper.version):
        raise GradeworkError(
            f"{where}: the paper of {paper.person.label} is version {paper.version}, not {version}. "
            "Check the id, and whose paper they sat."
        )
    return paper


def _answers(cell: str, size: int, where: str) -> str:
    answers = NO_ANSWER.sub(BLANK, BETWEEN.sub("", sheets.unescaped(cell))).upper()
    if len(answers) != size or not set(answers) <= {*BUBBLES, BLANK}:
        raise GradeworkError(
            f"{where}: {cell[:40]!r} is not {size} answers. Give a letter for each item, or _ if it is left out."
        )
    return answers
