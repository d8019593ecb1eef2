"""`results.json`: a report in Gradescope's format."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from autograder.files import write_whole
from autograder.judge import headlines
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.report import Mend, Report, State, Status, Verdict
from hwkit.core.model.scoring import credit, out_of, points, score

FORMAT = 1


def gradescope(report: Report) -> dict[str, Any]:
    results = {
        "score": score(report),
        "output": headlines.headline(report),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": _facts(report),
        "tests": _entries(report),
    }
    leaderboard = _leaderboard(report)
    if leaderboard:
        results["leaderboard"] = leaderboard
    return results


def save(report: Report, path: Path) -> None:
    write(gradescope(report), path)


def write(results: dict[str, Any], path: Path) -> None:
    write_whole(path, json.dumps(results, indent=1).encode() + b"\n")


def _facts(report: Report) -> dict[str, Any]:
    manifest = report.manifest
    facts: dict[str, Any] = {
        "format": FORMAT,
        "assignment": manifest.name,
        "version": manifest.version,
        "max_score": manifest.total,
        "status": report.status.value,
    }
    if report.status is Status.GRADED:
        facts["file"] = headlines.bounded(report.file)
        facts["layers"] = report.layers
        facts["warning"] = headlines.warning(report)
    return facts


def _entries(report: Report) -> list[dict[str, Any]]:
    preface = {
        "name": "Submission",
        "number": "0",
        "status": "passed" if report.status is Status.GRADED else "failed",
        **_text(headlines.preface(report), "visible"),
    }
    entries = [preface]
    entries += [_entry(report.manifest, verdict) for verdict in report.verdicts]
    for_staff = headlines.for_staff(report)
    if for_staff:
        entries.append({"name": "For staff", **_text(for_staff, "hidden")})
    return entries


def _entry(manifest: Manifest, verdict: Verdict) -> dict[str, Any]:
    state = verdict.state
    if state is State.WAITING:  # The format has no such state.
        state = State.NOT_STARTED
    facts: dict[str, Any] = {
        "hidden": verdict.hidden,
        "state": state.value,
        "cause": verdict.cause,
        "known": verdict.known,
        "when": list(verdict.when),
        "line": verdict.line,
        "credit": credit(verdict),
        "price": verdict.price,
        "mend": _mend(verdict.mend) if verdict.mend else None,
    }
    if verdict.metric is not None:
        facts["metric"] = verdict.metric
    number = manifest.names.index(verdict.question) + 1
    part = 2 if verdict.hidden else 1
    visibility = manifest.hidden_visibility if verdict.hidden else "visible"
    return {
        "name": headlines.title(verdict),
        "number": f"{number}.{part}",
        "score": points(manifest, verdict),
        "max_score": out_of(manifest, verdict),
        "status": "passed" if state.is_right else "failed",
        **_text(headlines.explanation(manifest, verdict), visibility),
        "tags": [verdict.question],
        "extra_data": facts,
    }


def _mend(mend: Mend) -> dict[str, Any]:
    places = [headlines.bounded(place) for place in mend.places]
    return {"places": places, "cost": mend.cost, "when": list(mend.when)}


def _leaderboard(report: Report) -> list[dict[str, Any]]:
    """The hidden metric of each measured question."""
    measures = {question.name: question.measure for question in report.manifest.questions if question.measure}
    rows = []
    for verdict in report.verdicts:
        measure = measures.get(verdict.question)
        if measure is None or verdict.metric is None or not verdict.hidden:
            continue
        name = measure.metric if len(measures) == 1 else f"{verdict.question}: {measure.metric}"
        order = "asc" if measure.lower_is_better else "desc"
        rows.append({"name": name, "value": float(f"{verdict.metric:.6g}"), "order": order})
    return rows


def _text(output: str, visibility: str) -> dict[str, str]:
    return {"output": output, "output_format": "text", "visibility": visibility}
