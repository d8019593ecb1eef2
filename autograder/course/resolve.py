"""Resolves `assignment.toml` and the reference into a manifest: points, signatures, bans and given files."""

from __future__ import annotations

import ast
import hashlib
import itertools
from dataclasses import dataclass
from pathlib import Path

from autograder.course.config import Config, QuestionConfig
from autograder.errors import GradeworkError
from autograder.files import read_tree
from autograder.judge.solution import Solution
from hwkit.core.model.manifest import DATA, STAND_INS, Ban, Manifest, Question
from hwkit.core.model.measure import Measure

MAX_DATA_MEGABYTES = 100
NOT_GIVEN = ("experiment.py", "conftest.py")  # Nor are the stand-ins.
LOOPING = ["numpy.vectorize", "numpy.frompyfunc", "numpy.apply_along_axis", "numpy.apply_over_axes"]


@dataclass(frozen=True)
class Worth:
    """A question's points, and the part of them that its public tests give."""

    whole: float
    public: float


def resolve(name: str, config: Config, solution: Solution, public: Path, handed_out: list[str]) -> Manifest:
    """`handed_out` names the dropped questions whose answers students get."""
    worths = _worths(config)
    return Manifest(
        name=name,
        title=config.title,
        version=config.version,
        module=config.module,
        framework=config.framework,
        questions=[_question(question, config, solution, worths[question.name]) for question in config.graded],
        bans=_bans(config),
        packages=config.packages,
        cpu_seconds=config.limits.cpu_seconds,
        memory_mb=config.limits.memory_mb,
        deadline_seconds=config.limits.deadline_seconds,
        hidden_visibility=config.hidden_visibility,
        point_at_lines=config.point_at_lines,
        slip_cost=config.slip_cost,
        given=_given_code(solution, handed_out),
        classes=_classes(config, solution),
        files=_files(public, config),
        submissions=config.submissions.model_dump() if config.submissions else {},
    )


def apportion(total: float, weights: list[float]) -> list[float]:
    """Split `total` by `weights` into hundredths that add up to it."""
    running_totals = itertools.accumulate(weights, initial=0)
    edges = [round(100 * total * part / sum(weights)) for part in running_totals]
    return [(after - before) / 100 for before, after in itertools.pairwise(edges)]


def _worths(config: Config) -> dict[str, Worth]:
    """By question. Extra credit comes on top of the total, on the same scale."""
    regular = [question for question in config.graded if not question.extra_credit]
    weights = [question.points for question in regular]
    wholes = apportion(config.total, weights)
    publics = apportion(config.total * config.public_share, wholes)
    worths = {}
    for question, whole, public in zip(regular, wholes, publics, strict=True):
        worths[question.name] = Worth(whole, min(public, whole))
    for question in config.graded:
        if question.extra_credit:
            points = question.points * config.total / sum(weights)
            worths[question.name] = Worth(round(points, 2), round(points * config.public_share, 2))
    return worths


def _question(question: QuestionConfig, config: Config, solution: Solution, worth: Worth) -> Question:
    return Question(
        name=question.name,
        signature=solution.signature(question.name),
        parameters=solution.parameters(question.name),
        optional=solution.optional(question.name),
        returns=question.returns,
        hints=question.hints,
        public_points=worth.public,
        hidden_points=round(worth.whole - worth.public, 2),
        partial_credit=config.partial_credit,
        costs=config.costs | question.costs,
        mutates=question.mutates,
        mutates_objects=config.mutates_objects,
        loops=question.loops,
        cpu_seconds=question.cpu_seconds,
        extra_credit=question.extra_credit,
        measure=_measure(question),
        docstring=solution.docstring(question.name),
        starter=solution.starter(question.name),
    )


def _measure(question: QuestionConfig) -> Measure | None:
    if not question.metric:
        return None
    best_first = sorted(question.tiers, key=lambda tier: -tier.share)
    tiers = [[tier.at, tier.share] for tier in best_first]
    return Measure(question.metric, tiers, question.lower_is_better)


def _bans(config: Config) -> list[Ban]:
    bans = [Ban(**ban.model_dump()) for ban in config.bans]
    without_loops = [question.name for question in config.graded if not question.loops]
    if without_loops:
        instead = "These loop in Python: work on whole arrays instead."
        bans.append(Ban(instead=instead, packages=[], functions=LOOPING, torch=[], questions=without_loops))
    return bans


def _given_code(solution: Solution, handed_out: list[str]) -> list[str]:
    """The functions, classes and methods that are whole in the student's file."""
    stubbed = [region for region in solution.regions if region.owner and region.owner not in handed_out]
    published = solution.helpers_of(handed_out)
    hidden = [helper for helper in solution.helpers if helper not in published]
    found = []
    for name, node in solution.nodes.items():
        holder = solution.definitions[name.partition(".")[0]]
        if holder not in hidden and not any(region.lies_in(node) for region in stubbed):
            found.append(name)
    return found


def _classes(config: Config, solution: Solution) -> dict[str, dict[str, list[str]]]:
    """For each class that holds a question, the parameters of each of its methods."""
    classes = {}
    for question in config.questions:
        holder = question.name.partition(".")[0]
        if isinstance(solution.definitions[holder], ast.ClassDef):
            methods = solution.methods_of(holder)
            classes[holder] = {method.partition(".")[2]: solution.parameters(method) for method in methods}
    return classes


def _files(public: Path, config: Config) -> dict[str, str]:
    """The modules and data that are handed out, and that the grader therefore has too."""
    megabytes = sum(path.stat().st_size for path in (public / DATA).rglob("*")) / 2**20
    if megabytes > MAX_DATA_MEGABYTES:
        raise GradeworkError(f"{public / DATA} holds {megabytes:.0f} MB, and the limit is {MAX_DATA_MEGABYTES} MB.")
    tree = read_tree(public / DATA, f"{DATA}/")
    not_given = (*NOT_GIVEN, f"{config.module}.py")
    for path in sorted(public.glob("*.py")):
        is_left_out = path.name in not_given or STAND_INS.fullmatch(path.name)
        if not is_left_out and not path.name.startswith(("test_", ".")):
            tree[path.name] = path.read_bytes()
    return {name: hashlib.sha256(content).hexdigest() for name, content in tree.items()}
