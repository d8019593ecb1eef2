"""Resolves `assignment.toml` and the reference into a manifest: points, signatures, bans and given files."""

from __future__ import annotations

import ast
import hashlib
import itertools
from pathlib import Path

from autograder.course.config import Config, QuestionConfig
from autograder.errors import GradeworkError
from autograder.files import read_tree
from autograder.judge.solution import Solution
from hwkit.core.model.manifest import DATA, STAND_INS, Ban, Manifest, Question
from hwkit.core.model.measure import Measure

MAX_DATA_MEGABYTES = 100
NOT_GIVEN = ("experiment.py", STAND_INS, "conftest.py")
LOOPING = ["numpy.vectorize", "numpy.frompyfunc", "numpy.apply_along_axis", "numpy.apply_over_axes"]


def resolve(name: str, config: Config, solution: Solution, public: Path) -> Manifest:
    asked = [question for question in config.questions if not question.given]
    regions = solution.secret_regions([question.name for question in config.questions if question.given])
    helpers = {helper for region in regions for helper in solution.helpers_in(region)}
    secret = {
        x for x, node in solution.nodes.items() if any(node.lineno < r.begin < (node.end_lineno or 0) for r in regions)
    }
    holders = [question.name.partition(".")[0] for question in config.questions]
    bans = [Ban(**ban.model_dump()) for ban in config.bans]
    if unlooped := [question.name for question in asked if not question.loops]:
        bans.append(Ban("These loop in Python: work on whole arrays instead.", [], LOOPING, [], unlooped))
    copied = {"title", "version", "module", "framework", "packages", "hidden_visibility", "point_at_lines"}
    return Manifest(
        name=name,
        questions=[
            _question(q, config, solution, *points) for q, points in zip(asked, _points(config, asked), strict=True)
        ],
        bans=bans,
        given=[x for x in solution.nodes if x not in secret and x.partition(".")[0] not in helpers],
        classes={
            holder: {
                x.partition(".")[2]: solution.parameters(x) for x in solution.methods if x.startswith(f"{holder}.")
            }
            for holder in holders
            if isinstance(solution.definitions[holder], ast.ClassDef)
        },
        files=_files(public, config),
        submissions=config.submissions.model_dump() if config.submissions else {},
        **config.model_dump(include=copied),
        **config.limits.model_dump(),
    )


def _points(config: Config, asked: list[QuestionConfig]) -> list[tuple[float, float]]:
    """Each question's whole and public points. Extra credit comes on top of the total, on the same scale."""
    weights = [question.points for question in asked if not question.extra_credit]
    whole = apportion(config.total, weights)
    regular = zip(whole, apportion(config.total * config.public_share, whole), strict=True)

    def extra(question: QuestionConfig) -> tuple[float, float]:
        points = question.points * config.total / sum(weights)
        return round(points, 2), round(points * config.public_share, 2)

    return [extra(question) if question.extra_credit else next(regular) for question in asked]


def apportion(total: float, weights: list[float]) -> list[float]:
    """Split `total` by `weights` into hundredths that add up to it."""
    edges = [round(100 * total * part / sum(weights)) for part in itertools.accumulate(weights, initial=0)]
    return [(after - before) / 100 for before, after in itertools.pairwise(edges)]


def _question(question: QuestionConfig, config: Config, solution: Solution, whole: float, shown: float) -> Question:
    tiers = [[tier.at, tier.share] for tier in sorted(question.tiers, key=lambda tier: -tier.share)]
    return Question(
        signature=solution.signature(question.name),
        parameters=solution.parameters(question.name),
        optional=solution.optional(question.name),
        public_points=min(shown, whole),
        hidden_points=round(whole - min(shown, whole), 2),
        mutates_objects=not (
            config.partial_credit or any(q.mutates or "." in q.name for q in config.questions if not q.given)
        ),
        partial_credit=config.partial_credit,
        costs=config.costs | question.costs,
        measure=Measure(question.metric, tiers, question.lower_is_better) if question.metric else None,
        **question.model_dump(include={"name", "returns", "hints", "mutates", "loops", "cpu_seconds", "extra_credit"}),
    )


def _files(public: Path, config: Config) -> dict[str, str]:
    """The modules and data that are handed out, and that the grader therefore has too."""
    megabytes = sum(path.stat().st_size for path in (public / DATA).rglob("*")) / 2**20
    if megabytes > MAX_DATA_MEGABYTES:
        raise GradeworkError(f"{public / DATA} holds {megabytes:.0f} MB, and the limit is {MAX_DATA_MEGABYTES} MB.")
    tree = read_tree(public / DATA, f"{DATA}/")
    for path in sorted(public.glob("*.py")):
        if path.name not in (*NOT_GIVEN, f"{config.module}.py") and not path.name.startswith(("test_", ".")):
            tree[path.name] = path.read_bytes()
    return {name: hashlib.sha256(content).hexdigest() for name, content in tree.items()}
