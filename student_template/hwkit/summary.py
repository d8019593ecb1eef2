"""The table that ends a local test run: each question, its public points, and what to do next."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hwkit.manifest import Manifest

PASSED = "passed"
WRONG = "wrong"
NOT_STARTED = "not started"
WAITING = "waiting for {}"
KIT_FAULT = "the kit is at fault"
PARTLY_RUN = "passed, of the tests that ran"
COLOURS = {PASSED: "green", WRONG: "red"}


@dataclass
class Tally:
    manifest: Manifest
    folder: Path
    recorded: Counter[str] = field(default_factory=Counter)
    states: dict[str, list[str]] = field(default_factory=dict)
    causes: dict[str, str] = field(default_factory=dict)
    banned: dict[str, str] = field(default_factory=dict)
    timed_out: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, state: str) -> None:
        self.states.setdefault(name, []).append(state)

    def state(self, name: str) -> str:
        states = self.states[name]
        if WRONG in states:
            return WRONG
        whole = PASSED if len(states) >= self.recorded[name] else PARTLY_RUN
        return next((state for state in states if state != PASSED), whole)

    def lines(self, here: Path) -> Iterator[tuple[str, str]]:
        """Each line of the table, with its colour."""
        for note in self.notes:
            yield note, "yellow"
        ran = [question for question in self.manifest.questions if question.name in self.states]
        width, earned = max(len(question.name) for question in ran), 0.0
        for question in ran:
            state = self.state(question.name)
            points = question.public_points if state == PASSED else 0
            earned += points
            label = "timed out" if question.name in self.timed_out else state
            row = f"{question.name:{width}}  {points:4g} / {question.public_points:<4g}  {label}"
            yield row, COLOURS.get(state, "yellow")
            if question.name in self.causes:
                yield f"    Likely cause: {self.causes[question.name]}", ""
        hidden = round(self.manifest.total - self.manifest.public_total, 2)
        yield "", ""
        scope = "" if len(ran) == len(self.manifest.questions) else ", in the questions that ran"
        yield f"Public points: {earned:g} of {sum(question.public_points for question in ran):g}{scope}.", "bold"
        yield f"Hidden tests remain: on the grader they give the other {hidden:g} points of this assignment.", ""
        if sum(self.state(question.name) not in (PASSED, NOT_STARTED) for question in ran) > 1:
            yield "Here a bug also fails the questions that call it. On the grader it costs points only once.", ""
        yield from self._next([question.name for question in ran], Path(os.path.relpath(self.folder, here)))

    def _next(self, ran: list[str], folder: Path) -> Iterator[tuple[str, str]]:
        names = self.manifest.names
        todo = [name for name in ran if self.state(name) != PASSED] or names[names.index(ran[-1]) + 1 :]
        if todo:
            yield f"Next: pytest {folder.as_posix()} --question {todo[0]}", "bold"
            yield f"Stuck? python -m hwkit hint {todo[0]}", ""
        elif ran == names:
            yield f"Next: python -m hwkit submit {self.manifest.name}", "bold"
        else:
            yield f"Next: pytest {folder.as_posix()}", "bold"
