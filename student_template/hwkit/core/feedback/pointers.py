"""Words that point at a line or a step. They never show the change that mends it."""

from __future__ import annotations

from dataclasses import replace

from hwkit.core.feedback.differences import listing
from hwkit.core.loading.loader import Loaded
from hwkit.core.model.report import Verdict

ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()


def at_lines(verdict: Verdict, lines: list[int], loaded: Loaded) -> Verdict:
    places, text = listing([loaded.work.cells.where(line) for line in lines]), loaded.work.text.split("\n")
    sentence = f"Small changes to {places} make" if lines[1:] else f"A small change to {places} makes"
    quoted = "".join(f"\n    {text[line - 1].strip()[:200]}" for line in lines)
    return replace(
        _with(verdict, f"{sentence} every public test pass.", quoted), line=None if loaded.work.cells else lines[0]
    )


def at_step(verdict: Verdict, function: str, number: int, of: int, parameters: list[str]) -> Verdict:
    call = f"your {ORDINALS[number]} call" if of > 1 else "your call"
    return _with(
        verdict,
        f"It first parts from a right answer in {call} of {function}, which gets another {listing(parameters)}.",
    )


def _with(verdict: Verdict, sentence: str, quoted: str = "") -> Verdict:
    return replace(verdict, text=f"{verdict.text}\n{sentence}{quoted}", pointer=sentence)
