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

MANIFEST_FILE = "_kit/manifest.json"
PUBLIC_SUITE = "test_public.py"
HIDDEN_SUITE = "test_hidden.py"
STAND_INS = "stand_ins.py"  # Library calls for the experiment, under the names of the questions.
DATA = "data"


def distribution_of(requirement: str) -> str:
    """The normalised name in a pip requirement such as `scikit_learn==1.9`."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


@dataclass(frozen=True)
class Question:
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

    @property
    def is_class(self) -> bool:
        return self.signature.startswith("class ")

    def covers(self, function: str) -> bool:
        """Whether that function or method is a part of this answer."""
        return f"{function}.".startswith(f"{self.name}.")

    def priced(self, condition: Condition) -> Condition:
        return replace(condition, cost=self.costs.get(condition.text, condition.cost))

    @cached_property
    def target(self) -> Target:
        return Target(self.name, self.signature, self.parameters)

    @property
    def points(self) -> float:
        return round(self.public_points + self.hidden_points, 2)


@dataclass(frozen=True)
class Ban:
    instead: str
    packages: list[str]
    functions: list[str]
    torch: list[str]
    questions: list[str]

    def covers(self, question: str | None) -> bool:
        return not self.questions or question in self.questions


@dataclass(frozen=True)
class Manifest:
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
    given: list[str] = field(default_factory=list)  # The functions that are written for the student.
    classes: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # With questions: their methods' parameters.
    files: dict[str, str] = field(default_factory=dict)  # The given modules and data, with their SHA-256.
    submissions: dict[str, float] = field(default_factory=dict)  # The `limit` in any `hours`, if there is one.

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
        return [
            Target(f"{owner}.{name}", f"{owner}.{name}({', '.join(parameters)})", parameters)
            for owner, methods in self.classes.items()
            for name, parameters in methods.items()
        ]

    @property
    def has_data(self) -> bool:
        return any(name.startswith(f"{DATA}/") for name in self.files)

    @property
    def total(self) -> float:
        return round(sum(question.points for question in self.questions if not question.extra_credit), 2)

    @property
    def most(self) -> float:
        """With the extra credit."""
        return round(sum(question.points for question in self.questions), 2)

    def seconds(self, name: str | None) -> float:
        """The time limit for one test of a question."""
        question = self.question(name or "")
        return (question and question.cpu_seconds) or self.cpu_seconds

    @property
    def public_total(self) -> float:
        return round(sum(question.public_points for question in self.questions if not question.extra_credit), 2)

    def question(self, name: str) -> Question | None:
        return next((question for question in self.questions if question.name == name), None)

    def steps_of(self, name: str) -> list[str]:
        """The functions that an answer may be built from."""
        return [*self.given, *self.names[: self.names.index(name)]]

    @classmethod
    def bare(cls, module: str) -> Manifest:
        """For an experiment, which has no questions and no bans."""
        return cls(module, module, "", module, "numpy", [], [], [], 60, 0, 0, "")

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Manifest:
        questions = [
            Question(**q | {"measure": q.get("measure") and Measure(**q["measure"])}) for q in data["questions"]
        ]
        return cls(**{**data, "questions": questions, "bans": [Ban(**ban) for ban in data["bans"]]})

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        try:
            return cls.from_dict(json.loads((folder / MANIFEST_FILE).read_text(encoding="utf-8")))
        except TypeError:  # A field that this version does not know.
            raise KitError(
                f"{folder.name} is newer than hwkit. Update the kit: copy the hwkit folder from its zip."
            ) from None
        except (ValueError, KeyError):
            raise KitError(f"{folder.name}/{MANIFEST_FILE} is damaged. Copy it from the zip again.") from None
