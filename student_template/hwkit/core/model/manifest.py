"""The facts about one assignment, as `gradework build` resolves them from `assignment.toml`."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hwkit.core.model.conditions import Condition
from hwkit.core.model.measure import Measure
from hwkit.core.model.outcome import KitError
from hwkit.core.model.target import Target

FORMAT = 2
MANIFEST_FILE = "_kit/manifest.json"
PUBLIC_SUITE = "test_public.py"
HIDDEN_SUITE = "test_hidden.py"
STAND_INS = re.compile(r"stand_ins(_\w+)?\.py")  # Library calls for the experiment, under the questions' names.
DATA = "data"


def distribution_of(requirement: str) -> str:
    """The normalised name in a pip requirement such as `scikit_learn==1.9`."""
    name = re.split(r"[^\w.-]", requirement)[0]
    return re.sub(r"[-_.]+", "-", name).lower()


@dataclass(frozen=True)
class Question:
    """One function, class or method that the student writes, with its points and its rules."""

    name: str
    signature: str
    parameters: list[str]
    returns: list[str]
    hints: list[str]
    public_points: float
    hidden_points: float
    partial_credit: bool = False
    costs: dict[str, float] = field(default_factory=dict)  # In place of a condition's own, by its text.
    optional: list[str] = field(default_factory=list)  # The parameters that have a default.
    mutates: list[str] = field(default_factory=list)  # The parameters that it may change.
    mutates_objects: bool = False  # Whether it may change an object that it is given, and a method any argument.
    loops: bool = True
    cpu_seconds: float | None = None  # In place of the assignment's.
    extra_credit: bool = False
    measure: Measure | None = None
    docstring: str = ""  # As it is handed out. That of a class has those of its methods after it.
    starter: dict[str, str] = field(default_factory=dict)  # The body of each stub that does more than raise.

    @property
    def takes_nothing(self) -> bool:
        """Whether it is a function without parameters. That has one right result, and so is all or nothing."""
        return self.signature.endswith("()")

    @property
    def is_class(self) -> bool:
        return self.signature.startswith("class ")

    def covers(self, function: str) -> bool:
        """Whether that function or method is a part of this answer."""
        return f"{function}.".startswith(f"{self.name}.")

    def priced(self, condition: Condition) -> Condition:
        """The condition with the cost that it has here. Without partial credit, every condition costs everything."""
        if not self.partial_credit or self.takes_nothing:
            return replace(condition, cost=1.0)
        return replace(condition, cost=self.costs.get(condition.text, condition.cost))

    @cached_property
    def target(self) -> Target:
        return Target(self.name, self.signature, self.parameters)

    @property
    def points(self) -> float:
        return round(self.public_points + self.hidden_points, 2)


@dataclass(frozen=True)
class Ban:
    """Library calls that some or all questions forbid, and what to do `instead`."""

    instead: str
    packages: list[str]
    functions: list[str]
    torch: list[str]
    questions: list[str]

    def covers(self, question: str | None) -> bool:
        return not self.questions or question in self.questions


@dataclass(frozen=True)
class Manifest:
    """An assignment's questions, bans and limits."""

    name: str
    title: str
    version: str
    module: str
    framework: str
    questions: list[Question]
    bans: list[Ban]
    packages: list[str]
    cpu_seconds: float
    memory_mb: int
    deadline_seconds: float
    hidden_visibility: str
    python: str = "3.13"  # The version that the handout promises.
    point_at_lines: bool = True
    slip_cost: float = 1.0  # The share of a question's points that a slip loses. At 1, no price or mend is paid.
    given: list[str] = field(default_factory=list)  # The functions that are written for the student.
    classes: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # With questions: their methods' parameters.
    files: dict[str, str] = field(default_factory=dict)  # The given modules and data, with their SHA-256.
    submissions: dict[str, float] = field(default_factory=dict)  # The `limit` in any `hours`, if there is one.
    format: int = FORMAT

    @property
    def filename(self) -> str:
        return f"{self.module}.py"

    @property
    def names(self) -> list[str]:
        return [question.name for question in self.questions]

    @property
    def holders(self) -> list[str]:
        """The top-level names that hold the answers."""
        return list(dict.fromkeys(question.target.holder for question in self.questions))

    @cached_property
    def methods(self) -> list[Target]:
        """Every method of the classes that hold answers."""
        targets = []
        for owner, methods in self.classes.items():
            for method, parameters in methods.items():
                name = f"{owner}.{method}"
                targets.append(Target(name, f"{name}({', '.join(parameters)})", parameters))
        return targets

    @property
    def pays_for_slips(self) -> bool:
        return self.slip_cost < 1

    @property
    def has_data(self) -> bool:
        return any(name.startswith(f"{DATA}/") for name in self.files)

    @property
    def total(self) -> float:
        return round(sum(question.points for question in self.questions if not question.extra_credit), 2)

    @property
    def most(self) -> float:
        """The total with the extra credit."""
        return round(sum(question.points for question in self.questions), 2)

    def seconds(self, name: str | None) -> float:
        """The time limit for one test of a question."""
        question = self.question(name or "")
        if question and question.cpu_seconds:
            return question.cpu_seconds
        return self.cpu_seconds

    @property
    def public_total(self) -> float:
        return round(sum(question.public_points for question in self.questions if not question.extra_credit), 2)

    def framework_of(self, question: str) -> str:
        """A question that may not use torch is one of numpy, whatever stands beside it."""
        is_banned = any("torch" in ban.packages and ban.covers(question) for ban in self.bans)
        return "numpy" if is_banned else self.framework

    def question(self, name: str) -> Question | None:
        return self._by_name.get(name)

    @cached_property
    def _by_name(self) -> dict[str, Question]:
        return {question.name: question for question in self.questions}

    def steps_of(self, name: str) -> list[str]:
        """The functions that an answer may be built from."""
        return [*self.given, *self.before(name)]

    def before(self, name: str) -> list[str]:
        """The questions that come before this one."""
        return self.names[: self.names.index(name)]

    @classmethod
    def bare(cls, module: str) -> Manifest:
        """A manifest for an experiment, which has no questions and no bans."""
        return cls(
            name=module,
            title=module,
            version="",
            module=module,
            framework="numpy",
            questions=[],
            bans=[],
            packages=[],
            cpu_seconds=60,
            memory_mb=0,
            deadline_seconds=0,
            hidden_visibility="",
        )

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Manifest:
        """A manifest from its JSON, in today's format or an earlier one."""
        data = _migrated(stored)
        questions = [_question(fields) for fields in data["questions"]]
        bans = [Ban(**fields) for fields in data["bans"]]
        return cls(**{**data, "questions": questions, "bans": bans})

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        """The manifest in a student's assignment folder. Raises KitError."""
        too_new = KitError(f"{folder.name} is newer than hwkit. Update the kit: copy the hwkit folder from its zip.")
        try:
            manifest = cls.from_dict(json.loads((folder / MANIFEST_FILE).read_text(encoding="utf-8")))
        except TypeError:  # A field that this version does not know.
            raise too_new from None
        except (ValueError, KeyError, AttributeError):
            raise KitError(f"{folder.name}/{MANIFEST_FILE} is damaged. Copy it from the zip again.") from None
        if manifest.format > FORMAT:
            raise too_new
        return manifest


def _question(fields: dict[str, Any]) -> Question:
    if fields.get("measure"):
        fields = {**fields, "measure": Measure(**fields["measure"])}
    return Question(**fields)


def _migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored manifest in today's format.

    Format 1 has no `format` and no `mutates_objects`. There, a change to an object counted only in an assignment
    that used partial credit, `mutates` or a method as a question. Its other missing fields have defaults.
    """
    if stored.get("format", 1) >= FORMAT:
        return stored
    questions = stored["questions"]
    is_checked = any(q.get("partial_credit") or q.get("mutates") or "." in q["name"] for q in questions)
    questions = [{**fields, "mutates_objects": not is_checked} for fields in questions]
    return {**stored, "questions": questions, "format": FORMAT}
