"""Shares out a student's text among the written questions, by where it stands and by the labels in it."""

from __future__ import annotations

import re
from collections.abc import Collection

from hwkit.core.loading.written import PROMPT
from hwkit.core.written.handed_out import MARK

UNPLACED = ""
CELL = "\1"  # A line of this stands where a notebook's cell starts. No student's text holds the character.
LABEL = re.compile(
    r" {0,3}(?P<heading>#{1,6} *)?(?:[-*] +)?(?P<bold>[*_]{0,3})(?:(?:written )?question +|answer +(?:to +|for +)?)?"
    r"[(\[]?W ?(?P<number>\d{1,2})(?!\w|\.\d)(?: +answer)?"
    r"(?P<end>[*_]{0,3} ?[.:)\]]+(?:[*_]{1,3}(?!\w))?|[*_]{0,3} +[-\u2013\u2014] |[*_]{0,3}\s*$|[*_]{2,3})?\s*",
    re.IGNORECASE,
)
# The prompt, and what people type in its place.
PROMPTS = re.compile(
    r" {0,3}(?:#+ *)?[*_]{0,3}(?:(?:your|my) )?answer(?::[*_]{0,3}|[*_]{0,3}:|[*_]{0,3}\s*$)\s*", re.IGNORECASE
)
# A name is no answer, and the marker is not to see it.
NAME = re.compile(r"[*_]{0,2}(?:name|student id)[*_]{0,2}:[*_]{0,2}\s*(?:\S+\s*){0,5}+", re.IGNORECASE)
NUMBERED = re.compile(r"^(?:Q|Question )?(\d{1,2})[.):](?: +|$)", re.IGNORECASE | re.MULTILINE)
MOST_TITLE_WORDS = 12
FENCE = re.compile(r" {0,3}(`{3,})[^`]*")
ONLY_RULES = re.compile(r"[\s*_#>`-]*")


def typed_label(line: str, labels: Collection[str]) -> tuple[str, str]:
    """The label that a line starts with, if any, and the rest of the line. "W1 is a matrix" starts with none."""
    match = LABEL.match(line)
    if not match or (match["end"] is None and not match["heading"]):
        return "", line
    label = f"W{int(match['number'])}"
    if label not in labels:
        return "", line
    rest = line[match.end() :]
    is_still_bold = match["bold"] and match["bold"] not in (match["end"] or "")
    if is_still_bold and rest:
        rest = match["bold"] + rest
    return label, rest


def with_numbers_as_labels(text: str, labels: Collection[str]) -> str:
    """Make labels of "1)" and "2)", if they are the questions' numbers, each once, and only a title is above them."""
    numbers = list(NUMBERED.finditer(text))
    if len(labels) < 2 or [f"W{int(number[1])}" for number in numbers] != list(labels):
        return text
    above = text[: numbers[0].start()].strip()
    if len(above.split()) > MOST_TITLE_WORDS or above.endswith(":") or "```" in text[: numbers[0].start()]:
        return text
    return NUMBERED.sub(lambda number: f"W{int(number[1])}. ", text)


def place(text: str, labels: Collection[str], first: str = UNPLACED) -> dict[str, str]:
    """The text under each label, and under UNPLACED. `first` is the label of what stands above every other."""
    lines = _with_marks(text, labels).split("\n")
    marks = {line[1:]: number for number, line in enumerate(lines) if line.startswith(MARK)}
    placed: dict[str, list[str]] = {label: [] for label in [*labels, UNPLACED]}
    answered = set[str]()
    current = first
    is_typed = True  # Whether the student's own label, and not our question, opened the current answer.
    fence = ""
    previous = CELL
    for number, line in enumerate(lines):
        if line == CELL or line.startswith(MARK):
            placed[current].append(fence)
            fence = ""
            if line != CELL:
                current = line[1:]
                is_typed = current == UNPLACED
            previous = line
            continue

        label, rest = ("", line) if fence else typed_label(line, labels)
        if label:
            # W1 is also what people call a matrix, and an answer may mention another.
            is_still_to_come = not is_typed and marks.get(label, 0) > number + 2
            is_taken = label in answered or is_still_to_come
            stands_apart = is_typed or not previous.strip() or current not in answered
            is_plain = previous == CELL or line.startswith("#") or label == current
            if not is_plain and (is_taken or not stands_apart):
                rest = line
            elif label != current:
                current = label
                is_typed = True
                placed[current].append("")
            elif label in answered:
                rest = line
        previous = line
        if not fence:
            rest = _without_prompt(rest)
            if current == UNPLACED and NAME.fullmatch(rest):
                continue
        fence = _fence_after(rest, fence)
        placed[current].append(rest)
        if rest.strip():
            answered.add(current)

    texts = {label: _tidy("\n".join(own)) for label, own in placed.items()}
    return {label: own for label, own in texts.items() if not ONLY_RULES.fullmatch(own)}


def _with_marks(text: str, labels: Collection[str]) -> str:
    """Where a question was typed over, the label that we gave it still marks its place."""
    for label in labels:
        mark = f"{MARK}{label}\n"
        # One that opens a paragraph is preferred to one that a line break has put at the start of a line.
        for before in (rf"(?:\A|(?<=\n\n)|(?<={CELL}\n))", r"(?<=\n)"):
            if mark not in text:
                text = re.sub(rf"{before}\*\*{label}\.\*\* *", mark, text, count=1)
    return text


def _without_prompt(line: str) -> str:
    prompt = PROMPTS.match(line)
    if prompt:
        return line[prompt.end() :]
    return line.replace(PROMPT, "")


def _fence_after(line: str, fence: str) -> str:
    """The backticks of the code block that is open after this line, if one is."""
    match = FENCE.fullmatch(line)
    if not match:
        return fence
    if not fence:
        return match[1]
    return "" if line.strip().startswith(fence) else fence


def _tidy(text: str) -> str:
    lines = [line if line.strip() else "" for line in text.split("\n")]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n").rstrip()
