"""`results.json`: a report in Gradescope's format."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from autograder.files import write_whole
from autograder.judge import headlines
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.report import Report, State, Status, Verdict
from hwkit.core.model.scoring import out_of, points, score

FORMAT = 1


def gradescope(report: Report) -> dict[str, Any]:
    manifest, graded = report.manifest, report.status is Status.GRADED
    preface = {"name": "Submission", "number": "0", "status": "passed" if graded else "failed"}
    entries = [preface | _text(headlines.preface(report), "visible")]
    entries += [_entry(manifest, verdict) for verdict in report.verdicts]
    if for_staff := report.for_staff or headlines.warning(report):
        entries.append({"name": "For staff"} | _text(headlines.bounded(for_staff), "hidden"))
    facts = {"file": headlines.bounded(report.file), "layers": report.layers, "warning": headlines.warning(report)}
    return {
        "score": score(report),
        "output": headlines.headline(report),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {
            "format": FORMAT,
            "assignment": manifest.name,
            "version": manifest.version,
            "max_score": manifest.total,
            "status": report.status.value,
            **(facts if graded else {}),
        },
        "tests": entries,
        **({"leaderboard": board} if (board := _leaderboard(report)) else {}),
    }


def save(report: Report, path: Path) -> None:
    write(gradescope(report), path)


def write(results: dict[str, Any], path: Path) -> None:
    write_whole(path, json.dumps(results, indent=1).encode() + b"\n")


def _leaderboard(report: Report) -> list[dict[str, Any]]:
    """The hidden metric of each measured question."""
    measures = {q.name: q.measure for q in report.manifest.questions if q.measure}
    return [
        {
            "name": measure.metric if len(measures) == 1 else f"{verdict.question}: {measure.metric}",
            "value": float(f"{verdict.metric:.6g}"),
            "order": "asc" if measure.lower_is_better else "desc",
        }
        for verdict in report.verdicts
        if verdict.hidden and verdict.metric is not None and (measure := measures[verdict.question])
    ]


def _text(output: str, visibility: str) -> dict[str, str]:
    return {"output": output, "output_format": "text", "visibility": visibility}


def _entry(manifest: Manifest, verdict: Verdict) -> dict[str, Any]:
    state = State.NOT_STARTED if verdict.state is State.WAITING else verdict.state  # The format has no such state.
    return {
        "name": headlines.title(verdict),
        "number": f"{manifest.names.index(verdict.question) + 1}.{1 + verdict.hidden}",
        "score": points(manifest, verdict),
        "max_score": out_of(manifest, verdict),
        "status": "passed" if state.is_right else "failed",
        **_text(headlines.explanation(manifest, verdict), manifest.hidden_visibility if verdict.hidden else "visible"),
        "tags": [verdict.question],
        "extra_data": {
            "hidden": verdict.hidden,
            "state": state.value,
            "cause": verdict.cause,
            "known": verdict.known,
            "when": list(verdict.when),
            "line": verdict.line,
            **({} if verdict.metric is None else {"metric": verdict.metric}),
        },
    }
