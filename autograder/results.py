"""`results.json`, in Gradescope's format."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder.files import write_whole
from hwkit.manifest import Manifest

FORMAT = 1
MAX_TEXT = 4000
GRADED, REFUSED, GRADER_ERROR = "graded", "refused", "grader_error"
NOT_A_GRADE = "The grader failed, through no fault of yours. This is not your grade: tell the course staff."
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class Verdict:
    """One question at one visibility. `cause` is the diagnosis; `known` means that it is a catalogued one."""

    question: str
    hidden: bool
    passed: bool
    text: str
    state: str = ""
    cause: str = ""
    known: bool = False


def graded(manifest: Manifest, notes: list[str], verdicts: list[Verdict], **facts: Any) -> dict[str, Any]:
    by_key = {(verdict.question, verdict.hidden): verdict for verdict in verdicts}
    entries = [
        _entry(manifest, number, by_key[name, hidden])
        for number, name in enumerate(manifest.names, 1)
        for hidden in (False, True)
    ]
    status = facts.pop("status", GRADED)
    public = round(sum(entry["score"] for entry in entries[::2]), 2)
    headline = {
        GRADED: f"Public tests: {public:g} of {manifest.public_total:g} points. "
        f"Hidden tests give the other {round(manifest.total - manifest.public_total, 2):g}.",
        REFUSED: f"Nothing was graded. {notes[0]}",
        GRADER_ERROR: NOT_A_GRADE,
    }[status]
    first = {
        "name": "Submission",
        "number": "0",
        "status": "passed" if status == GRADED else "failed",
        "output": bounded("\n".join(notes)),
        "output_format": "text",
        "visibility": "visible",
    }
    return {
        "score": round(sum(entry["score"] for entry in entries), 2),
        "output": bounded(f"{manifest.name}, version {manifest.version}. {headline}"),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {
            "format": FORMAT,
            "assignment": manifest.name,
            "version": manifest.version,
            "max_score": manifest.total,
            "status": status,
            **facts,
        },
        "tests": [first, *entries],
    }


def refused(manifest: Manifest, reason: str) -> dict[str, Any]:
    return _ungraded(manifest, REFUSED, f"{reason}\nUpload one file: {manifest.filename}, with your answers.")


def grader_error(manifest: Manifest, reason: str) -> dict[str, Any]:
    """`reason` may quote the suites, so it goes in an entry that students never see."""
    results = _ungraded(manifest, GRADER_ERROR, NOT_A_GRADE)
    results["tests"].append(
        {"name": "For staff", "output": bounded(reason), "output_format": "text", "visibility": "hidden"}
    )
    return results


def save(results: dict[str, Any], path: Path) -> None:
    write_whole(path, json.dumps(results, indent=1).encode() + b"\n")


def bounded(text: str) -> str:
    text = UNPRINTABLE.sub("?", text)
    return text if len(text) <= MAX_TEXT else text[:MAX_TEXT] + "\n[cut]"


def _ungraded(manifest: Manifest, status: str, note: str) -> dict[str, Any]:
    verdicts = [
        Verdict(name, hidden, False, "Not run.", "not run") for name in manifest.names for hidden in (False, True)
    ]
    return graded(manifest, [note], verdicts, status=status)


def _entry(manifest: Manifest, number: int, verdict: Verdict) -> dict[str, Any]:
    question = manifest.questions[number - 1]
    points = question.hidden_points if verdict.hidden else question.public_points
    return {
        "name": f"{question.name} ({'hidden' if verdict.hidden else 'public'} tests)",
        "number": f"{number}.{1 + verdict.hidden}",
        "score": points if verdict.passed else 0.0,
        "max_score": points,
        "status": "passed" if verdict.passed else "failed",
        "output": bounded(verdict.text),
        "output_format": "text",
        "tags": [question.name],
        "visibility": manifest.hidden_visibility if verdict.hidden else "visible",
        "extra_data": {
            "hidden": verdict.hidden,
            "state": verdict.state,
            "cause": verdict.cause,
            "known": verdict.known,
        },
    }
