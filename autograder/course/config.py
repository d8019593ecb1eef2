"""The formats of `assignment.toml` and `course.toml`."""

from __future__ import annotations

import hashlib
import itertools
import tomllib
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from autograder.errors import GradeworkError
from hwkit.core.model.conditions import LEAST_COST

Name = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")]
Asked = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*(\.[A-Za-z_]\w*)?$")]
Dotted = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*(\.\w+)*$")]
Text = Annotated[str, Field(min_length=1)]
Requirement = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.\-\[\],<>=!~* ]*$")]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Cost = Annotated[float, Field(ge=LEAST_COST, le=1)]
Model = TypeVar("Model", bound=BaseModel)


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Tier(Table):
    at: Annotated[float, Field(allow_inf_nan=False)]
    share: Annotated[float, Field(gt=0, le=1)]


class QuestionConfig(Table):
    name: Asked
    points: Positive
    returns: list[Text] = []
    hints: list[Text] = []
    given: bool = False
    costs: dict[Text, Cost] = {}
    mutates: list[Name] = []
    loops: bool = True
    cpu_seconds: Positive | None = None
    extra_credit: bool = False
    metric: Text | None = None
    tiers: list[Tier] = []
    lower_is_better: bool = False

    @model_validator(mode="after")
    def _has_tiers_in_order(self) -> Self:
        if bool(self.metric) != bool(self.tiers):
            raise ValueError("a measured question needs both metric and tiers")
        tiers = sorted(self.tiers, key=lambda tier: tier.at, reverse=not self.lower_is_better)
        steps = [a.share - b.share if a.at != b.at else 0 for a, b in itertools.pairwise(tiers)]
        if tiers and (tiers[0].share != 1 or any(round(step, 6) < LEAST_COST for step in steps)):
            raise ValueError(
                f"tiers: the best needs share = 1, and each worse one at least {LEAST_COST} less. "
                "For a loss, set lower_is_better = true"
            )
        return self


class BanConfig(Table):
    instead: Text
    packages: list[Dotted] = []
    functions: list[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*(\.\w+)+$")]] = []
    torch: list[Name] = []
    questions: list[Asked] = []

    @model_validator(mode="after")
    def _bans_something(self) -> Self:
        if not (self.packages or self.functions or self.torch):
            raise ValueError("give one of packages, functions and torch")
        if self.packages and self.questions:
            raise ValueError("packages are banned for a whole assignment, so leave out questions")
        return self


class Limits(Table):
    cpu_seconds: Positive = 5
    memory_mb: Annotated[int, Field(ge=64)] = 384
    deadline_seconds: Positive = 420


class Submissions(Table):
    limit: Annotated[int, Field(ge=1)]
    hours: Annotated[float, Field(gt=0, le=100_000)]


class Config(Table):
    format: Literal[1] = 1
    title: Text
    version: Text
    module: Name
    framework: Literal["numpy", "torch"]
    prerequisites: Text
    hours: Positive
    total: Positive = 100
    public_share: Annotated[float, Field(ge=0, le=1)] = 0.3
    partial_credit: bool = False
    point_at_lines: bool = True
    costs: dict[Text, Cost] = {}
    hidden_visibility: Literal["after_published", "after_due_date", "hidden", "visible"] = "after_published"
    packages: list[Requirement] = []
    experiment_packages: list[Requirement] = []
    limits: Limits = Limits()
    submissions: Submissions | None = None
    questions: Annotated[list[QuestionConfig], Field(min_length=1)]
    bans: list[BanConfig] = []

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        names = [question.name for question in self.questions]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"questions: the name {name} is used twice")
            if "." in name and name.partition(".")[0] in names:
                raise ValueError(f"questions: {name} cannot be a question beside its whole class")
        for question in self.questions:
            if (question.cpu_seconds or 0) > self.limits.deadline_seconds / 5:
                raise ValueError(
                    f"questions[{question.name}].cpu_seconds: it runs twice, perhaps on half a CPU, so it can be "
                    "at most a fifth of limits.deadline_seconds"
                )
        if all(question.given or question.extra_credit for question in self.questions):
            raise ValueError("questions: every question is given or extra credit, so none is left to grade")
        for number, ban in enumerate(self.bans, 1):
            if unknown := set(ban.questions) - set(names):
                raise ValueError(f"bans[{number}].questions: no question is called {min(unknown)}")
            if ban.torch and self.framework != "torch":
                raise ValueError(f'bans[{number}].torch: this needs framework = "torch"')
        return self


def _moment(value: object) -> datetime:
    if isinstance(value, dict):
        raise ValueError("put quotes around an id that holds a dot")
    with suppress(ValueError):
        value = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
    if not isinstance(value, datetime) or not value.tzinfo:
        raise ValueError("give a date, a time and its offset from UTC, such as 2027-02-01T23:59:00-05:00")
    return value


Moment = Annotated[datetime, BeforeValidator(_moment)]
Percent = Annotated[float, Field(ge=0, le=100)]
Amount = Annotated[float, Field(ge=0, le=1e6)]


class LatePolicy(Table):
    percent_per_day: Percent
    max_percent: Percent = 100
    grace_minutes: Amount = 0

    @model_validator(mode="after")
    def _is_in_percent(self) -> Self:
        if 0 < self.percent_per_day < 1 or 0 < self.max_percent < 1:
            raise ValueError("a percentage is 0, or from 1 to 100: write 10 for a tenth")
        return self

    def percent(self, days: int) -> float:
        return min(days * self.percent_per_day, self.max_percent)

    def in_words(self) -> str:
        grace = f", after {self.grace_minutes:g} minutes of grace" * bool(self.grace_minutes)
        return f"{self.percent_per_day:g}% a day, at most {self.max_percent:g}%{grace}"


class TermPolicy(Table):
    drop_lowest: Annotated[int, Field(ge=0)] = 0
    slip_days: Annotated[int, Field(ge=0)] = 0
    behind_below: Percent = 60


class AssignmentPolicy(Table):
    due: Moment | None = None
    extensions: dict[str, Moment] = {}
    written_points: Amount = 0
    weight: Amount = 1
    can_drop: bool = True
    excused: list[Text] = []

    @model_validator(mode="after")
    def _extends(self) -> Self:
        for who, until in self.extensions.items():
            if self.due is None or until < self.due:
                raise ValueError(f"the extension for {who} needs a due time that comes before it")
        return self

    @property
    def stamp(self) -> str:
        """Tells whether a run of grade-class had these times."""
        times = [str(self.due), sorted((who, str(until)) for who, until in self.extensions.items())]
        return hashlib.sha256(ascii(times).encode()).hexdigest()[:16]


class CourseConfig(Table):
    format: Literal[1] = 1
    seed: int | None = None
    late: LatePolicy | None = None
    term: TermPolicy = TermPolicy()
    assignments: dict[str, AssignmentPolicy] = {}


def read_toml(path: Path, model: type[Model]) -> Model:
    """Read and validate a file. An error names the file and each field at fault."""
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return model.model_validate(data)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise GradeworkError(f"{path}: not valid TOML in UTF-8: {error}") from None
    except ValidationError as error:
        raise GradeworkError("\n".join(f"{path}: {_problem(item, data)}" for item in error.errors())) from None


def _problem(error: Any, data: Any) -> str:
    field = ""
    for key in error["loc"]:
        data = data[key] if isinstance(key, int) else data.get(key)
        if isinstance(key, int):
            field += f"[{data.get('name', key + 1) if isinstance(data, dict) else key + 1}]"
        else:
            field += f".{key}"
    message = "no such field" if error["type"] == "extra_forbidden" else error["msg"].removeprefix("Value error, ")
    return f"{field.removeprefix('.')}: {message}".removeprefix(": ")
