"""The time from saving an answer to its result in `python -m hwkit watch`."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from pathlib import Path

from autograder.course.course import Assignment
from bench.measure import measure


def report(assignment: Assignment, home: Path, rounds: int) -> None:
    """Each save changes one question: the earlier ones are right, and the later ones are not started."""
    manifest, solution = assignment.manifest, assignment.solution
    path, importing = home / assignment.name / manifest.filename, [sys.executable, "-c", f"import {manifest.framework}"]
    path.write_text(solution.stubs(), encoding="utf-8")
    command = [sys.executable, "-m", "hwkit", "watch"]
    with subprocess.Popen(command, cwd=home, text=True, stdout=subprocess.PIPE) as watcher:

        def seconds(text: str | None, points: str = "Public points") -> float:
            assert watcher.stdout
            started, shown = time.monotonic(), ""
            if text is not None:
                path.write_text(text, encoding="utf-8")
            while "Watching" not in (line := watcher.stdout.readline()) and line:
                shown += line
            assert points in shown, shown
            return time.monotonic() - started

        try:
            seconds(None)
            right, untouched, imports = list[float](), list[float](), list[float]()
            for _ in range(rounds):
                imports.append(measure(importing, home).wall)
                for done in range(len(manifest.names)):
                    untouched.append(seconds(solution.stubs(manifest.names[:done]) + "# Saved again.\n"))
                    right.append(seconds(solution.stubs(manifest.names[: done + 1])))
                seconds(solution.text, f"Public points: {manifest.public_total:g} of")
                seconds(solution.stubs())
        finally:
            watcher.terminate()
    base = statistics.median(imports)
    print(f"\n| `watch` on {assignment.name} | Median s | Slowest s | Median, to `{importing[-1]}` | Slowest |")
    print("|---|---:|---:|---:|---:|")
    for label, times in {"An answer becomes right": right, "The next is not started": untouched}.items():
        middle, most = statistics.median(times), max(times)
        print(f"| {label} | {middle:.2f} | {most:.2f} | {middle / base:.2f} | {most / base:.2f} |", flush=True)
