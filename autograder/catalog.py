"""The variants that `mistakes.py` and `alternatives.py` declare."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Literal, TypeVar

from autograder.errors import GradeworkError
from hwkit.core.model.conditions import LEAST_COST

Answer = TypeVar("Answer", bound=Callable[..., Any])
Role = Literal["mistake", "alternative", "banned"]

reference: Any = ModuleType("reference")
"""The assignment's reference, for a variant that calls its other functions."""


@dataclass(frozen=True)
class Variant:
    """An answer to one question: a function, or `edits` to the reference's definition called `where`."""

    role: Role
    question: str
    name: str
    sentence: str = ""
    function: Callable[..., Any] | None = None
    edits: Mapping[str, str] = field(default_factory=dict)
    where: str = ""
    cost: float | None = None  # The share of the points that a mistake loses, in place of `slip_cost`.
    is_priced: bool = True  # If not, it is left to the conditions and the mend.

    def __post_init__(self) -> None:
        if self.cost is None:
            return
        if type(self.cost) not in (int, float) or not LEAST_COST <= self.cost <= 1:
            raise ValueError(f"the cost of {self.name} must be a share of the points, from {LEAST_COST} to 1.")


_declared: list[Variant] = []


def mistake(question: str, sentence: str, *, cost: float | None = None) -> Callable[[Answer], Answer]:
    """Mark a wrong answer. `sentence` follows "Likely cause: " and points the way without giving code.

    `cost` is the share of the points that it loses: the assignment's `slip_cost` if left out, and 1 for a wrong method.
    """
    return _declare("mistake", question, sentence, cost)


def edit(
    question: str,
    name: str,
    edits: Mapping[str, str],
    sentence: str,
    where: str = "",
    *,
    cost: float | None = None,
    is_priced: bool = True,
) -> None:
    """Declare a mistake as replacements in the text of the reference, or of its helper `where`.

    A slip that gives the results of doing nothing takes `is_priced=False`, so that only a mend can pay for it.
    """
    variant = Variant("mistake", question, name, sentence, edits=edits, where=where or question, cost=cost)
    _declared.append(replace(variant, is_priced=is_priced))


def banned(question: str) -> Callable[[Answer], Answer]:
    """Mark an answer that makes a banned call, and must be refused for it."""
    return _declare("banned", question)


def alternative(question: str) -> Callable[[Answer], Answer]:
    """Mark a right answer that is written another way."""
    return _declare("alternative", question)


def load(path: Path, module: ModuleType) -> list[Variant]:
    """The variants that the file at `path` declares against the reference `module`. Each call makes them anew."""
    _declared.clear()
    for name, value in vars(module).items():
        if not name.startswith("__"):
            setattr(reference, name, value)
    if path.exists():
        try:
            exec(_compiled(path.read_bytes(), path), {"__file__": str(path)})
        except Exception as error:
            raise GradeworkError(f"{path}: {type(error).__name__}: {error}") from error
    _require_distinct(_declared, path)
    return list(_declared)


@functools.cache
def _compiled(source: bytes, path: Path) -> CodeType:
    return compile(source, path, "exec", dont_inherit=True)


def _require_distinct(variants: list[Variant], path: Path) -> None:
    seen: dict[tuple[str, str], Variant] = {}
    for variant in variants:
        for text in filter(None, (variant.name, variant.sentence)):
            first = seen.setdefault((variant.question, text), variant)
            if first is not variant:
                raise GradeworkError(f"{path}: {variant.name} repeats the name or the sentence of {first.name}.")


def _declare(role: Role, question: str, sentence: str = "", cost: float | None = None) -> Callable[[Answer], Answer]:
    def register(function: Answer) -> Answer:
        variant = Variant(role, question, function.__name__, sentence=sentence, function=function, cost=cost)
        _declared.append(variant)
        return function

    return register
