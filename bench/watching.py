"""The time from saving an answer to its result in `python -m hwkit watch`."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from pathlib import Path

from autograder.course.course import Assignment
from bench.measure import measure

TARGET = 0.2  # Of the time of `import torch`, for the median.


def report(assignment: Assignment, home: Path, rounds: int) -> None:
    """Each save changes one question: the earlier ones are right, and the later ones are not started."""
    manifest = assignment.manifest
    solution = assignment.solution
    path = home / assignment.name / manifest.filename
    importing = f"import {manifest.framework}"
    imports: list[float] = []
    right: list[float] = []
    untouched: list[float] = []

    path.write_text(solution.stubs(), encoding="utf-8")
    command = [sys.executable, "-m", "hwkit", "watch"]
    with subprocess.Popen(command, cwd=home, text=True, stdout=subprocess.PIPE) as watcher:

        def save(text: str, expected: str = "Public points") -> float:
            started = time.monotonic()
            path.write_text(text, encoding="utf-8")
            shown = _next_result(watcher)
            assert expected in shown, shown
            return time.monotonic() - started

        try:
            _next_result(watcher)
            for _ in range(rounds):
                imports.append(measure([sys.executable, "-c", importing], home).wall)
                for done in range(len(manifest.names)):
                    untouched.append(save(solution.stubs(manifest.names[:done]) + "# Saved again.\n"))
                    right.append(save(solution.stubs(manifest.names[: done + 1])))
                save(solution.text, f"Public points: {manifest.public_total:g} of")
                save(solution.stubs())
        finally:
            watcher.terminate()

    print(f"\n| `watch` on {assignment.name} | Median s | Slowest s | Median, to `{importing}` | Slowest | Target |")
    print("|---|---:|---:|---:|---:|---:|")
    _print_row("An answer becomes right", right, statistics.median(imports))
    _print_row("The next is not started", untouched, statistics.median(imports))


def _next_result(watcher: subprocess.Popen[str]) -> str:
    """What it prints until it waits for the next save."""
    assert watcher.stdout
    shown = ""
    for line in watcher.stdout:
        if "Watching" in line:
            break
        shown += line
    return shown


def _print_row(label: str, times: list[float], import_seconds: float) -> None:
    middle = statistics.median(times)
    most = max(times)
    ratios = f"{middle / import_seconds:.2f} | {most / import_seconds:.2f}"
    print(f"| {label} | {middle:.2f} | {most:.2f} | {ratios} | {TARGET} |", flush=True)
