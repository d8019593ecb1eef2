"""Makes the `assignment.toml` of a composed assignment."""

from __future__ import annotations

import itertools
from typing import Any

import tomlkit

from autograder.compose.picks import Pick
from autograder.course.config import BanConfig, Config, Limits, QuestionConfig
from hwkit.core.model.manifest import distribution_of

NO_TORCH = "Write it with numpy."
# An assignment has one value for each of these. It takes the first source's.
OF_THE_FIRST = ("total", "public_share", "partial_credit", "slip_cost", "hidden_visibility", "point_at_lines")


def hours(pick: Pick, question: QuestionConfig) -> float:
    """A question's share of its source's hours, which goes by points."""
    config = pick.source.config
    return config.hours * question.points / sum(each.points for each in config.questions)


def config(picks: list[Pick], own: dict[str, Any], experiment_packages: list[list[str]]) -> Config:
    """`own` holds the title, the module and the prerequisites."""
    sources = [pick.source.config for pick in picks]
    first = sources[0]
    framework = next((source.framework for source in sources if source.framework == "torch"), first.framework)
    limits = {name: max(getattr(source.limits, name) for source in sources) for name in Limits.model_fields}
    limits["cpu_seconds"] = first.limits.cpu_seconds
    costs = first.costs if all(source.costs == first.costs for source in sources) else {}
    points = _points(picks)
    questions = [
        _question(question, pick, points[question.name], limits["cpu_seconds"], costs)
        for pick in picks
        for question in _present(pick)
    ]
    all_hours = sum(hours(pick, question) for pick in picks for question in _present(pick))
    return Config(
        **own,
        **{name: getattr(first, name) for name in OF_THE_FIRST},
        format=2,
        version="1.0",
        framework=framework,
        hours=max(0.5, round(2 * all_hours) / 2),
        divided=True,
        mutates_objects=any(source.mutates_objects for source in sources),
        costs=costs,
        packages=_requirements([source.packages for source in sources]),
        experiment_packages=_union(experiment_packages),
        hand_out=_union([source.hand_out for source in sources]),
        public_lines=_union([source.public_lines for source in sources]),
        limits=Limits(**limits),
        submissions=first.submissions,
        questions=questions,
        bans=_bans(picks, framework),
    )


def differences(picks: list[Pick]) -> list[str]:
    """A sentence for each setting on which the sources disagree."""
    found = []
    for name in (*OF_THE_FIRST, "mutates_objects"):
        values = [getattr(pick.source.config, name) for pick in picks]
        chosen = any(values) if name == "mutates_objects" else values[0]
        if len(set(values)) > 1:
            each = ", ".join(f"{value} in {pick.source.name}" for pick, value in zip(picks, values, strict=True))
            found.append(f"{name} is {each}. It is now {chosen} for every question.")
    return found


def as_toml(config: Config) -> str:
    fields = config.model_dump(exclude_defaults=True)
    for question in fields["questions"]:
        if "hints" in question:
            question["hints"] = tomlkit.item(question["hints"]).multiline(True)
        if "costs" in question:
            question["costs"] = _inline(question["costs"])
        if "tiers" in question:
            tiers = tomlkit.array()
            tiers.extend(map(_inline, question["tiers"]))
            question["tiers"] = tiers
    for table in [fields, *fields["questions"]]:
        for name, value in table.items():
            if isinstance(value, float) and value.is_integer():
                table[name] = int(value)
    fields["questions"] = fields.pop("questions")
    return tomlkit.dumps(fields)


def _inline(values: dict[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(values)
    return table


def _present(pick: Pick) -> list[QuestionConfig]:
    return [question for question in pick.source.config.questions if question.name in pick.questions]


def _points(picks: list[Pick]) -> dict[str, float]:
    """Whole points that go by hours. Those of the graded questions add up to the total."""
    weights = {question.name: hours(pick, question) for pick in picks for question in _present(pick)}
    regular = [
        question.name
        for pick in picks
        for question in _present(pick)
        if question.name in pick.graded and not question.extra_credit
    ]
    total = picks[0].source.config.total
    scale = total / (sum(weights[name] for name in regular) or sum(weights.values()))
    exact = {name: round(scale * weight, 6) for name, weight in weights.items()}
    if min(exact.values()) < 1 or total % 1:
        return {name: max(0.01, round(value, 2)) for name, value in exact.items()}
    points = {name: float(int(value)) for name, value in exact.items()}
    spare = round(total - sum(points[name] for name in regular))
    for name in sorted(regular, key=lambda name: points[name] - exact[name])[:spare]:
        points[name] += 1
    return points


def _question(
    question: QuestionConfig, pick: Pick, points: float, cpu_seconds: float, costs: dict[str, float]
) -> QuestionConfig:
    """It takes over what its source said of all questions and the new assignment does not."""
    source = pick.source.config
    changes: dict[str, Any] = {"points": points, "given": question.name in pick.given}
    if source.costs != costs:
        changes["costs"] = source.costs | question.costs
    if source.limits.cpu_seconds != cpu_seconds and not question.cpu_seconds:
        changes["cpu_seconds"] = source.limits.cpu_seconds
    return question.model_copy(update=changes)


def _bans(picks: list[Pick], framework: str) -> list[BanConfig]:
    """Each holds for its own source's questions. Those of a numpy source do not get torch with the others."""
    bans = []
    for pick in picks:
        source = pick.source.config
        others = [other.source.config for other in picks if other is not pick]
        own = list(source.bans)
        if source.framework != framework and not any("torch" in ban.packages and not ban.questions for ban in own):
            own.append(BanConfig(packages=["torch"], instead=NO_TORCH))
        for ban in own:
            if not ban.questions and all(ban in other.bans for other in others):
                bans.append(ban)
                continue
            questions = [name for name in pick.questions if name in ban.questions or not ban.questions]
            if questions:
                bans.append(ban.model_copy(update={"questions": questions}))
    return [ban for number, ban in enumerate(bans) if ban not in bans[:number]]


def _union(lists: list[list[str]]) -> list[str]:
    return list(dict.fromkeys(itertools.chain(*lists)))


def _requirements(lists: list[list[str]]) -> list[str]:
    """Each package once, in the version of the first source that has it."""
    found = dict[str, str]()
    for requirement in _union(lists):
        found.setdefault(distribution_of(requirement), requirement)
    return list(found.values())
