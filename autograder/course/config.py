"""The formats of `assignment.toml` and `course.toml`."""

from __future__ import annotations

import difflib
import functools
import hashlib
import itertools
import tomllib
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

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
EXPECTED_TIME = (
    "give a date, a time and its offset from UTC, such as 2027-02-01T23:59:00-05:00. "
    "The offset can be left out if course.toml names a zone"
)


class Settings(BaseModel):
    """A TOML table that allows no unknown field and converts no value."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Tier(Settings):
    at: Annotated[float, Field(allow_inf_nan=False)]
    share: Annotated[float, Field(gt=0, le=1)]


def _descend(tiers: list[Tier]) -> bool:
    """Whether the first tier earns everything, and each one after it clearly less."""
    for better, worse in itertools.pairwise(tiers):
        if better.at == worse.at or round(better.share - worse.share, 6) < LEAST_COST:
            return False
    return tiers[0].share == 1


class QuestionConfig(Settings):
    """One `[[questions]]` table."""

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
        if tiers and not _descend(tiers):
            raise ValueError(
                f"tiers: the best needs share = 1, and each worse one at least {LEAST_COST} less. "
                "For a loss, set lower_is_better = true"
            )
        return self


class BanConfig(Settings):
    instead: Text
    packages: list[Dotted] = []
    functions: list[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*(\.\w+)+$")]] = []
    torch: list[Name] = []
    questions: list[Asked] = []

    @model_validator(mode="after")
    def _bans_something(self) -> Self:
        if not (self.packages or self.functions or self.torch):
            raise ValueError("give one of packages, functions and torch")
        return self


class Limits(Settings):
    cpu_seconds: Positive = 5
    memory_mb: Annotated[int, Field(ge=64)] = 384
    deadline_seconds: Positive = 420


class Submissions(Settings):
    limit: Annotated[int, Field(ge=1)]
    hours: Annotated[float, Field(gt=0, le=100_000)]


class Config(Settings):
    """An `assignment.toml`."""

    format: Literal[1, 2] = 1
    title: Text
    version: Text
    module: Name
    framework: Literal["numpy", "torch"]
    prerequisites: Text
    hours: Positive
    total: Positive = 100
    public_share: Annotated[float, Field(ge=0, le=1)] = 0.3
    partial_credit: bool = False
    slip_cost: Cost = 1
    mutates_objects: bool = False
    point_at_lines: bool = True
    divided: bool = False
    costs: dict[Text, Cost] = {}
    hidden_visibility: Literal["after_published", "after_due_date", "hidden", "visible"] = "after_published"
    packages: list[Requirement] = []
    experiment_packages: list[Requirement] = []
    hand_out: list[Text] = []
    public_lines: list[Text] = []
    limits: Limits = Limits()
    submissions: Submissions | None = None
    questions: Annotated[list[QuestionConfig], Field(min_length=1)]
    bans: list[BanConfig] = []

    @property
    def graded(self) -> list[QuestionConfig]:
        return [question for question in self.questions if not question.given]

    @property
    def hours_left(self) -> float:
        """The hours of the graded questions. Those of a divided handout go by points, to the nearest half."""
        if not (self.divided and self.dropped):
            return self.hours
        share = sum(question.points for question in self.graded) / sum(question.points for question in self.questions)
        return min(self.hours, max(0.5, round(2 * self.hours * share) / 2))

    @property
    def dropped(self) -> list[str]:
        return [question.name for question in self.questions if question.given]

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


def moment(value: object) -> datetime:
    """A date with its time of day, as TOML or a person writes it. It may lack an offset."""
    if isinstance(value, dict):
        raise ValueError("put quotes around an id that holds a dot")
    if isinstance(value, str) and len(value.strip()) > len("2027-02-01"):
        with suppress(ValueError):
            value = datetime.fromisoformat(value.strip())
    if not isinstance(value, datetime):
        raise ValueError(EXPECTED_TIME)
    return value


def in_zone(time: datetime, zone: str | None) -> datetime:
    """A due time on the clocks of the course's zone. Without a zone it needs an offset of its own."""
    if zone is None:
        if not time.tzinfo:
            raise ValueError(EXPECTED_TIME)
        return time
    if time.tzinfo:
        return time.astimezone(ZoneInfo(zone))
    local = time.replace(tzinfo=ZoneInfo(zone))
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise ValueError(f"the clocks of {zone} skip or repeat {time}, so give its offset from UTC")
    return local


@functools.cache
def _known_zone(name: str) -> str:
    zones = available_timezones()
    if name in zones:
        return name
    likely = difflib.get_close_matches(name, zones, n=1) or ["America/New_York"]
    raise ValueError(f'no time zone is called {name}. Give one such as "{likely[0]}"')


Moment = Annotated[datetime, BeforeValidator(moment)]
Count = Annotated[int, Field(ge=0)]
Percent = Annotated[float, Field(ge=0, le=100)]
Amount = Annotated[float, Field(ge=0, le=1e6)]


class LatePolicy(Settings):
    """The `[late]` table."""

    percent_per_day: Percent
    max_percent: Percent = 100
    grace_minutes: Amount = 0
    cutoff_days: Count | None = None

    @model_validator(mode="after")
    def _is_in_percent(self) -> Self:
        if 0 < self.percent_per_day < 1 or 0 < self.max_percent < 1:
            raise ValueError("a percentage is 0, or from 1 to 100: write 10 for a tenth")
        return self

    def cuts_off(self, days: int) -> bool:
        """Whether work that is this late earns nothing."""
        return self.cutoff_days is not None and days > self.cutoff_days

    def percent(self, days: int) -> float:
        if self.cuts_off(days):
            return 100
        return min(days * self.percent_per_day, self.max_percent)

    def in_words(self) -> str:
        words = f"{self.percent_per_day:g}% a day, at most {self.max_percent:g}%"
        if self.grace_minutes:
            words += f", after {self.grace_minutes:g} minutes of grace"
        if self.cutoff_days is not None:
            words += f"; no points if more than {self.cutoff_days} day(s) late"
        return words


class TermPolicy(Settings):
    """The `[term]` table."""

    drop_lowest: Count = 0
    slip_days: Count = 0
    slip_days_each: Count | None = None
    behind_below: Percent = 60

    @property
    def most_slip_days(self) -> int:
        """The most that one assignment can take."""
        if self.slip_days_each is None:
            return self.slip_days
        return min(self.slip_days, self.slip_days_each)


class QuizPolicy(Settings):
    """One `[assignments.NAME.quiz]` table."""

    weight: Amount = 1
    can_drop: bool = True
    excused: list[Text] = []


class AssignmentPolicy(Settings):
    """One `[assignments.NAME]` table."""

    due: Moment | None = None
    extensions: dict[str, Moment] = {}
    written_points: Amount = 0
    weight: Amount = 1
    can_drop: bool = True
    excused: list[Text] = []
    quiz: QuizPolicy = QuizPolicy()

    def with_zone(self, zone: str | None) -> Self:
        """The same, with its times on the clocks of the course's zone."""
        due = in_zone(self.due, zone) if self.due else None
        extensions = {who: in_zone(until, zone) for who, until in self.extensions.items()}
        for who, until in extensions.items():
            if due is None or until.astimezone(UTC) < due:
                raise ValueError(f"the extension for {who} needs a due time that comes before it")
        return self.model_copy(update={"due": due, "extensions": extensions})

    @property
    def stamp(self) -> str:
        """Tells whether a run of grade-class had these times, in this zone."""
        extensions = sorted((who, str(until)) for who, until in self.extensions.items())
        times = [str(self.due), extensions]
        if self.due and isinstance(self.due.tzinfo, ZoneInfo):
            times.append(self.due.tzinfo.key)
        return hashlib.sha256(ascii(times).encode()).hexdigest()[:16]


class CourseConfig(Settings):
    """A `course.toml`."""

    format: Literal[1] = 1
    name: Text | None = None
    zone: Annotated[str, AfterValidator(_known_zone)] | None = None
    seed: int | None = None
    hand_out: list[Text] = []
    late: LatePolicy | None = None
    term: TermPolicy = TermPolicy()
    assignments: dict[str, AssignmentPolicy] = {}

    @field_validator("assignments")
    @classmethod
    def _with_zone(cls, plans: dict[str, AssignmentPolicy], info: ValidationInfo) -> dict[str, AssignmentPolicy]:
        if "zone" not in info.data:  # The zone is at fault, and has its own message.
            return plans
        placed = {}
        for name, plan in plans.items():
            try:
                placed[name] = plan.with_zone(info.data["zone"])
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        return placed


def read_toml(path: Path, model: type[Model]) -> Model:
    """Read and validate a file. An error names the file and each field at fault."""
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return model.model_validate(data)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise GradeworkError(f"{path}: not valid TOML in UTF-8: {error}") from None
    except ValidationError as error:
        problems = [f"{path}: {_problem(item, data)}" for item in error.errors()]
        raise GradeworkError("\n".join(problems)) from None


def _problem(error: Any, data: Any) -> str:
    """One of pydantic's errors, as `questions[add_bias].points: ...`."""
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        message = "no such field"
    field = _field(error["loc"], data)
    return f"{field}: {message}" if field else message


def _field(keys: list[str | int], data: Any) -> str:
    """The way to a value. An item of a list goes by its name if it has one, and else by its number."""
    field = ""
    for key in keys:
        if isinstance(key, str):
            data = data.get(key)
            field += f".{key}"
        else:
            data = data[key]
            is_named = isinstance(data, dict) and "name" in data
            field += f"[{data['name'] if is_named else key + 1}]"
    return field.removeprefix(".")
