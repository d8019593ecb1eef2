"""Finds the answers to the written questions, which have one form in `answers.md` and in a notebook."""

from __future__ import annotations

import re

FILE = "answers.md"
PROMPT = "*Your answer:*"
MAX_LENGTH = 20_000  # Of one answer.
CUT = f"\n\n[Cut at {MAX_LENGTH:,} characters. The rest is in the submitted file.]"
QUESTION = re.compile(r"^\*\*(W\d{1,2})\.\*\*", re.MULTILINE)


def in_text(text: str) -> dict[str, str]:
    """What stands below each question, by its label. A question without an answer gets an empty one."""
    _, *parts = QUESTION.split(text.replace("\r\n", "\n"))
    answers = dict[str, str]()
    labels = parts[::2]
    for label, part in zip(labels, parts[1::2], strict=True):
        end_of_question = PROMPT if PROMPT in part else "\n\n"
        answer = part.partition(end_of_question)[2].strip()
        if len(answer) > MAX_LENGTH:
            answer = answer[:MAX_LENGTH] + CUT
        answers[label] = answer or answers.get(label, "")
    return answers


def in_cells(cells: list[tuple[str, str]]) -> dict[str, str]:
    """The answers in a notebook. One may go on in further cells, as far as the next section."""
    sections = [""]
    for kind, text in cells:
        if kind != "code":
            if text.startswith("## "):
                sections.append("")
            sections[-1] += f"{text}\n\n"
    answers = dict[str, str]()
    for section in sections:
        answers |= in_text(section)
    return answers


def merged(first: dict[str, str], second: dict[str, str]) -> dict[str, str]:
    """The answers of two files. A question that is answered in both keeps both answers."""
    answers = dict(first)
    for label, answer in second.items():
        earlier = answers.get(label, "")
        if earlier and answer and earlier != answer:
            answers[label] = f"{earlier}\n\n{answer}"
        else:
            answers[label] = earlier or answer
    return answers
