"""An assignment's number, which its name gives: `hw03_pooling` and `week3_pooling` are homework 3."""

from __future__ import annotations

import re

NUMBERED = re.compile(r"(?:hw|homework|week)_?(\d+)(?:_|$)", re.IGNORECASE)
HOMEWORK = re.compile(r"\b([Hh]omework\s+)(\d+)\b")
# How a handout, a rubric, a reference and a suite say on their first line whose they are.
IN_TITLE = re.compile(r'\A(# Homework |"""Homework |"""[\w ]+ (?:of|to) homework )\d+\b(?!\.\d)')


def of(name: str) -> int | None:
    match = NUMBERED.match(name)
    return int(match[1]) if match else None


def place(name: str) -> list[str]:
    """Sorts names in the course's order, with `week2` before `week10`."""
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def retitled(name: str, text: str) -> str:
    """A file of the assignment `name`, with that one's number on its first line."""
    number = of(name)
    if number is None:
        return text
    return IN_TITLE.sub(rf"\g<1>{number}", text)


def pointing_at(name: str, text: str) -> str:
    """The text with each "homework N" meaning the assignment `name`."""
    number = of(name)
    return HOMEWORK.sub(rf"\g<1>`{name}`" if number is None else rf"\g<1>{number}", text)
