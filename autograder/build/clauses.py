"""Reads a handout's clauses, such as `sigmoid and not earlier(mse_loss)`, and the `if` markers that hold them."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from autograder.errors import GradeworkError

ALWAYS = "always"
WHOLE = "whole"
MARKER = r"<!--\s*(?:if\s+(?P<clause>[^>\n]*?)|(?P<word>else|endif))\s*-->"
OWN_LINE = re.compile(rf"{MARKER}[ \t]*(\n|\Z)")
ELSEWHERE = re.compile(r"(earlier|later)\(([\w.]+)\)")

Value = bool | str
"""What a clause comes to: true, false, or the clause that is left to decide."""

Decide = Callable[[str], Value]
"""Gives the value of one term, such as `sigmoid` or `earlier(mse_loss)`."""


class BadMarker(GradeworkError):
    """A marker that cannot be read, on a line of the text that is counted from 0."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class Words:
    """Text without a marker, which starts on `line`."""

    text: str
    line: int


@dataclass
class Choice:
    """An `if` with its two branches. `markers` holds its `if`, `else` and `endif` as they were typed."""

    clause: str
    line: int
    markers: list[str]
    then: list[Words | Choice] = field(default_factory=list)
    otherwise: list[Words | Choice] | None = None


def terms(clause: str) -> list[str]:
    found = []

    def note(term: str) -> bool:
        found.append(term)
        return True

    value(clause, note)
    return found


def value(clause: str, decide: Decide) -> Value:
    try:
        return _value(ast.parse(clause.strip(), mode="eval").body, decide)
    except (SyntaxError, ValueError):
        raise BadMarker(
            f"cannot read `{clause}`. Join names, `earlier(name)` and `later(name)` with `and`, `or` and `not`"
        ) from None


def parse(text: str, first_line: int = 0) -> list[Words | Choice]:
    """The text as its words and choices. A marker that is alone on its line takes that line's end with it."""
    top: list[Words | Choice] = []
    opened: list[Choice] = []
    position = 0
    for marker in re.finditer(MARKER, text):
        _branch(top, opened).append(Words(text[position : marker.start()], first_line + text.count("\n", 0, position)))
        line = first_line + text.count("\n", 0, marker.start())
        starts_line = marker.start() == 0 or text[marker.start() - 1] == "\n"
        whole_line = OWN_LINE.match(text, marker.start()) if starts_line else None
        position = (whole_line or marker).end()
        typed = text[marker.start() : position]
        if not marker["word"]:
            check(marker["clause"], line)
            choice = Choice(marker["clause"], line, [typed])
            _branch(top, opened).append(choice)
            opened.append(choice)
        elif not opened:
            raise BadMarker(f"this `{marker['word']}` has no `if` since the last heading, question or `for`", line)
        elif marker["word"] == "endif":
            opened.pop().markers.append(typed)
        elif opened[-1].otherwise is None:
            opened[-1].otherwise = []
            opened[-1].markers.append(typed)
        else:
            raise BadMarker("this is the second `else` of one `if`", line)
    if opened:
        raise BadMarker("this `if` has no `endif` before the next heading, question or `for`", opened[-1].line)
    top.append(Words(text[position:], first_line + text.count("\n", 0, position)))
    return top


def check(clause: str, line: int) -> None:
    try:
        terms(clause)
    except BadMarker as error:
        raise BadMarker(str(error), line) from None


def chosen(parts: list[Words | Choice], decide: Decide, under: list[str]) -> Iterator[tuple[Words, list[str]]]:
    """The words that are shown, each with the clauses that hold around it, the innermost first."""
    for part in parts:
        if isinstance(part, Words):
            yield part, under
        elif value(part.clause, decide):
            yield from chosen(part.then, decide, [part.clause, *under])
        else:
            yield from chosen(part.otherwise or [], decide, under)


def choices(parts: list[Words | Choice]) -> Iterator[Choice]:
    for part in parts:
        if isinstance(part, Choice):
            yield part
            yield from choices(part.then + (part.otherwise or []))


def settled(parts: list[Words | Choice], decide: Decide) -> str:
    """The text with those choices made that `decide` can make. The others keep their markers."""
    text = ""
    for part in parts:
        if isinstance(part, Words):
            text += part.text
            continue
        left = value(part.clause, decide)
        if isinstance(left, bool):
            text += settled(part.then if left else part.otherwise or [], decide)
            continue
        line_end = "\n" if part.markers[0].endswith("\n") else ""
        text += f"<!-- if {left} -->{line_end}{settled(part.then, decide)}"
        if part.otherwise is not None:
            text += part.markers[1] + settled(part.otherwise, decide)
        text += part.markers[-1]
    return text


def _branch(top: list[Words | Choice], opened: list[Choice]) -> list[Words | Choice]:
    if not opened:
        return top
    choice = opened[-1]
    return choice.then if choice.otherwise is None else choice.otherwise


def _value(node: ast.expr, decide: Decide) -> Value:
    if isinstance(node, ast.BoolOp):
        return _joined([_value(each, decide) for each in node.values], is_or=isinstance(node.op, ast.Or))
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        inner = _value(node.operand, decide)
        return not inner if isinstance(inner, bool) else f"not {_enclosed(inner)}"
    term = ast.unparse(node)
    if term == ALWAYS:
        return True
    if not (ELSEWHERE.fullmatch(term) or all(part.isidentifier() for part in term.split("."))):
        raise ValueError(term)
    return decide(term)


def _joined(values: list[Value], is_or: bool) -> Value:
    if is_or in values:
        return is_or
    left = [each for each in values if isinstance(each, str)]
    if not left:
        return not is_or
    if len(left) == 1:
        return left[0]
    return (" or " if is_or else " and ").join(map(_enclosed, left))


def _enclosed(clause: str) -> str:
    return f"({clause})" if " or " in clause or " and " in clause else clause
