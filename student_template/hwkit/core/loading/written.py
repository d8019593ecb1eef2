"""Finds the answers to the written questions, which have one form in `answers.md` and in a notebook."""

from __future__ import annotations

import re

FILE = "answers.md"
PROMPT = "*Your answer:*"
MAX_LENGTH = 20_000  # Of one answer.
QUESTION = re.compile(r"^\*\*(W\d{1,2})\.\*\*", re.MULTILINE)


def in_text(text: str) -> dict[str, str]:
    """What stands below each question, by its label. A question without an answer gets an empty one."""
    _, *parts = QUESTION.split(text.replace("\r\n", "\n"))
    answers = dict[str, str]()
    for label, part in zip(parts[::2], parts[1::2], strict=True):
        answer = part.partition(PROMPT if PROMPT in part else "\n\n")[2].strip()
        answers[label] = answer[:MAX_LENGTH] or answers.get(label, "")
    return answers


def in_cells(cells: list[tuple[str, str]]) -> dict[str, str]:
    """An answer may go on in further cells, as far as the next section."""
    sections = [""]
    for kind, text in cells:
        if kind != "code":
            if text.startswith("## "):
                sections.append("")
            sections[-1] += f"{text}\n\n"
    return {label: answer for section in sections for label, answer in in_text(section).items()}
