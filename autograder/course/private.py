"""Recognises a file that is for the staff alone, and so must reach neither a student nor a submission."""

from __future__ import annotations

import fnmatch
import re

from autograder.course import reading
from hwkit.core.model.manifest import HIDDEN_SUITE

PRIVATE_NAMES = {HIDDEN_SUITE, "mistakes.py", "alternatives.py", "equivalents.toml", "rubric.md"}
SEED_FILES = {"course.toml", "seed.toml"}
# What marks a file that Gradework wrote, or reads, for the staff alone.
STAFF_FILES = {
    "a sheet of grades": re.compile(r"\A\W*name\W+id\W+(score\W+status|email\W+total)\b"),
    "a sheet of marks": re.compile(r"\A\W*id\W+question\W+points\W+reason\b"),
    "a page for the staff": re.compile(r"\A<!doctype html>\n.{0,400}default-src 'none'; img-src data:", re.S),
    "the results of a grading": re.compile(r'"extra_data":\s*\{\s*"format"'),
    "a script for the staff": re.compile(r"^(from|import) autograder\.(catalog|replay)\b", re.MULTILINE),
}


def is_declared(name: str, patterns: list[str]) -> bool:
    """A pattern names a file or a folder, and may have a `*`."""
    for pattern in patterns:
        if name == pattern or fnmatch.fnmatchcase(name, pattern) or name.startswith(f"{pattern.rstrip('/')}/"):
            return True
    return False


def why_private(name: str, content: bytes, questions: list[str]) -> str:
    """What shows that a file, or one inside it, is not for students. Nothing, if there is no such sign."""
    for place, data in reading.unpacked(name, content):
        subject = "" if place == name else f"holds {place.removeprefix(f'{name}/')}, which "
        filename = place.rpartition("/")[2]
        if filename in PRIVATE_NAMES:
            return f"{subject}belongs under solutions/"
        if filename in SEED_FILES:
            return f"{subject}has the name of the file with the secret seed"
        raw = data.decode("utf-8-sig", errors="ignore")
        for kind, mark in STAFF_FILES.items():
            if mark.search(raw):
                return f"{subject}is {kind}"
        question = _defined_in(reading.text_of(place, data), questions)
        if question:
            return f"{subject}defines {question}, which is a graded question"
    return ""


def _defined_in(text: str, questions: list[str]) -> str:
    """The first question that the text defines at its top level. It need not be valid Python."""
    for question in questions:
        definition = rf"^(def|class) +{question} *[(:]|^{question} *= *lambda\b"
        if question in text and re.search(definition, text, re.MULTILINE):
            return question
    return ""
