"""Fills a handout's generated regions from `assignment.toml`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from autograder.build import conditions
from autograder.build.versions import grader_versions
from autograder.course.course import Assignment
from autograder.errors import GradeworkError
from hwkit.core.model.conditions import Condition
from hwkit.core.model.manifest import Ban, Question

REGION = re.compile(r"^<!-- (overview|question [\w.]+) -->\n.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)
ALL_OR_NOTHING = "A question's public points need all of its public tests to pass, and likewise its hidden points."
PARTIAL = (
    "An answer that is right in the ordinary cases loses only a share of its points for each kind of case in which "
    "it is wrong, and the tests name it. Right values with an extra axis or another dtype, or with an argument "
    "changed, also cost only a share. An answer that is wrong in the plainest cases earns nothing."
)
COSTS = (
    "## What slips cost\n\nAn answer that is otherwise right loses this share of its question's points for each kind "
    "of case in which it is wrong. A second call checks that an answer keeps nothing from one call to the next."
)
READING = re.compile(r"^(?=## Further reading$)|\Z", re.MULTILINE)


def render(assignment: Assignment, with_costs: bool = False, in_notebook: bool = False) -> str:
    """The costs come from the suite. Only what students get has them, so that changing one takes one edit."""
    costs = conditions.priced(assignment) if with_costs and assignment.config.partial_credit else {}
    path = assignment.public / "README.md"
    text = path.read_text(encoding="utf-8-sig")
    regions = {f"question {q.name}": _question(assignment, q.name, in_notebook) for q in assignment.config.questions}
    regions["overview"] = _overview(assignment, in_notebook)
    found = REGION.findall(text)
    for name in [*regions, *found]:
        if name not in regions:
            raise GradeworkError(f"{path}: `<!-- {name} -->` names no question of assignment.toml.")
        if found.count(name) != 1:
            raise GradeworkError(f"{path}: it needs, once, a line `<!-- {name} -->` and then a line `<!-- end -->`.")
    text = REGION.sub(lambda match: f"<!-- {match[1]} -->\n{regions[match[1]]}\n<!-- end -->", text)
    return READING.sub(lambda _: _costs(costs), text, count=1) if any(costs.values()) else text


def _costs(costs: dict[str, list[Condition]]) -> str:
    """A section for looking up, which would be in the way beside each question."""
    parts = [COSTS]
    for name, own in costs.items():
        shares = itertools.groupby(own, key=lambda condition: f"{condition.cost:.0%}")
        lines = [f"- {share}: {_plain('; '.join(condition.text for condition in same))}" for share, same in shares]
        parts += [f"`{name}`", "\n".join(lines)] * bool(lines)
    return "\n" + "\n\n".join(parts) + "\n\n"


def _question(assignment: Assignment, name: str, in_notebook: bool) -> str:
    question = assignment.manifest.question(name)
    if question is None:
        return f"### `{name}` (given)\n\nThis function is written for you and is not graded. Read it: you may call it."
    number = assignment.manifest.names.index(name) + 1
    bans = "".join(f"\n\n{_ban(ban, 'in this question')}" for ban in assignment.manifest.bans if name in ban.questions)
    rules = "".join(f"\n\n{rule}" for rule in _rules(question))
    test = "" if in_notebook else f"\n\nTest it with `pytest {assignment.name} --question {name}`"
    return f"### Question {number}: `{name}` ({_points(question)}){test}{rules}{bans}"


def _points(question: Question) -> str:
    return f"{question.points:g} points{', extra credit' * question.extra_credit}"


def _rules(question: Question) -> Iterator[str]:
    if question.mutates:
        yield f"It may change {', '.join(f'`{name}`' for name in question.mutates)}."
    if not question.loops:
        yield "**No loops:** no `for`, `while`, comprehension, `map` or recursion, here or in what it calls."
    if question.cpu_seconds:
        yield f"One test of it may take {question.cpu_seconds:g} seconds of CPU time."
    if question.measure:
        yield f"Its points go by {_plain(question.measure.metric)}: {question.measure.in_words()}."


def _plain(text: str) -> str:
    """So that Markdown shows it as it is."""
    return re.sub(r"([\\`*_$<\[])", r"\\\1", text)


def _overview(assignment: Assignment, in_notebook: bool) -> str:
    manifest, config = assignment.manifest, assignment.config
    rows = [
        f"| {i} | `{q.name}` | {q.points:g}{' extra' * q.extra_credit} |" for i, q in enumerate(manifest.questions, 1)
    ]
    rule = PARTIAL if config.partial_credit else ALL_OR_NOTHING
    place = "this notebook" if in_notebook else f"`{manifest.filename}`"
    ample = ", which is ample for plain loops" if any(q.loops and not q.measure for q in manifest.questions) else ""
    paragraphs = [
        f"Version {manifest.version}. About {config.hours:g} hour{'s' * (config.hours != 1)}. "
        f"**You need:** {config.prerequisites}",
        f"Write your answers in {place}, the one file that you upload. Each docstring is the whole "
        "contract of its question. Leave every argument unchanged, and call your earlier answers freely.",
        "\n".join(["| | Question | Points |", "|---|---|---:|", *rows]),
        f"Of the {manifest.total:g} points, {manifest.public_total:g} come from the public tests, which you can run, "
        "and the rest from hidden tests of the same contracts. "
        f"{rule} One test may take {manifest.cpu_seconds:g} seconds of CPU "
        f"time{ample}. The grader has {', '.join(grader_versions(manifest))}, and no GPU.",
        *[
            f"At most {limit['limit']:g} submissions are graded in any {limit['hours']:g} hours."
            for limit in [manifest.submissions]
            if limit
        ],
        *(_ban(ban, "in this assignment") for ban in manifest.bans if not ban.questions),
    ]
    return "\n\n".join(paragraphs)


def _ban(ban: Ban, scope: str) -> str:
    names = [f"`{name.removesuffix('.__init__')}`" for name in ban.packages + ban.functions]
    if ban.torch:
        names.append(f"torch's {', '.join(f'`{name}`' for name in ban.torch)} in any spelling")
    return f"**Not allowed {scope}:** {', '.join(names)}. {ban.instead}"
