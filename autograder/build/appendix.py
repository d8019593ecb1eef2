"""Words the sections at a handout's end, which are for looking up: every cost, and every call that is not allowed."""

from __future__ import annotations

import itertools
import re
from dataclasses import replace

from autograder.course.course import Assignment
from hwkit.core.model import conditions
from hwkit.core.model.conditions import Condition
from hwkit.core.model.manifest import Ban
from hwkit.core.model.scoring import dearest_first

Costs = dict[str, list[Condition]]  # Each question's conditions, dearest first.
COSTS_TITLE = "What each kind of case costs"
BANS_TITLE = "Calls that are not allowed"
COSTS = (
    f"## {COSTS_TITLE}\n\nAn answer that is otherwise right loses this share of its question's points "
    "for each kind of case in which it is wrong. A second call checks that an answer keeps nothing from one call to "
    "the next."
)
EVERYWHERE = "These shares hold in every question, unless its own list gives another:"
FUNCTIONS_IN_BRIEF = 3
QUESTIONS_APART = 3  # A ban is repeated under each of its questions, up to this many.


def sections(assignment: Assignment, costs: Costs) -> list[str]:
    """The Markdown of those sections that have something to say."""
    found = []
    if assignment.config.partial_credit:
        found.append(_costs(assignment, costs))
    long_bans = [ban for ban in assignment.manifest.bans if _in_brief(ban) != ban]
    if long_bans:
        found.append("\n\n".join([f"## {BANS_TITLE}", *map(_ban_in_full, long_bans)]))
    return found


def link_to(title: str) -> str:
    """The address of a section, as Jupyter writes it. The handout's page understands that too."""
    return "#" + title.replace(" ", "-")


def ban_in_brief(ban: Ban, graded: list[str]) -> str:
    """A ban with its first names. The others are mostly a library's inner names for the same thing."""
    scope = "this question" if ban.questions else "this assignment"
    if is_broad(ban):
        scope = _by_number(ban.questions, graded)
    brief = _in_brief(ban)
    more = f", and [related calls]({link_to(BANS_TITLE)})" if brief != ban else ""
    return f"**Not allowed in {scope}:** {_banned_names(brief)}{more}. {ban.instead}"


def is_broad(ban: Ban) -> bool:
    """Whether a ban is stated once, among the rules, though it holds for only some questions."""
    return bool(ban.packages and len(ban.questions) > 1) or len(ban.questions) > QUESTIONS_APART


def as_code(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def plain(text: str) -> str:
    """So that Markdown shows it as it is."""
    return re.sub(r"([\\`*_$<\[])", r"\\\1", text)


def _by_number(questions: list[str], graded: list[str]) -> str:
    """Questions that follow each other go by their numbers, and others by their names."""
    numbers = [number for number, name in enumerate(graded, 1) if name in questions]
    if len(numbers) > 1 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"questions {numbers[0]} to {numbers[-1]}"
    return as_code(questions)


def _costs(assignment: Assignment, costs: Costs) -> str:
    common = []
    for condition in (*conditions.FREE, conditions.EXAMPLE):
        cost = assignment.config.costs.get(condition.text, condition.cost)
        common.append(replace(condition, cost=cost))
    paragraphs = [COSTS, EVERYWHERE, _shares(common)]
    for question in assignment.manifest.questions:
        own = list(costs.get(question.name, []))
        for condition in common:
            priced = question.priced(condition)
            if priced.cost != condition.cost and priced not in own:
                own.append(priced)
        if own:
            paragraphs += [f"`{question.name}`", _shares(own)]
    return "\n\n".join(paragraphs)


def _shares(listed: list[Condition]) -> str:
    items = []
    for share, alike in itertools.groupby(dearest_first(listed), key=lambda condition: f"{condition.cost:.0%}"):
        texts = "; ".join(condition.shown for condition in alike)
        items.append(f"- {share}: {plain(texts)}")
    return "\n".join(items)


def _in_brief(ban: Ban) -> Ban:
    functions = ban.functions[:FUNCTIONS_IN_BRIEF]
    torch = [] if functions else ban.torch[:1]
    return replace(ban, functions=functions, torch=torch)


def _ban_in_full(ban: Ban) -> str:
    scope = as_code(ban.questions) or "this assignment"
    return f"**Not allowed in {scope}:** {_banned_names(ban)}."


def _banned_names(ban: Ban) -> str:
    parts = [f"`{name.removesuffix('.__init__')}`" for name in ban.packages + ban.functions]
    if ban.torch:
        parts.append(f"torch's {as_code(ban.torch)}, as a function, a method or a module")
    return ", ".join(parts)
