"""The cost of grading an invented class, beside otter's rate on the same files."""

from __future__ import annotations

import csv
import json
import random
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from autograder import catalog
from autograder.course.course import Assignment
from autograder.files import write_tree
from autograder.judge.client import cores
from autograder.judge.reference import Reference
from bench.folders import GRADEWORK, OTTER, SEED
from bench.measure import Command, measure

SAMPLE = 8  # How many of a class otter is timed on, before Gradework and again after it.
COMPARED = 20  # This many of a class are also graded alone, which must give the same scores.
OPTIONS = ["--seed", str(SEED), "--unconfined"]  # The files are our own, so a machine without Landlock will do.


def report(assignment: Assignment, folder: Path, size: int) -> None:
    download = folder / f"class{size}"
    out = folder / f"out{size}"
    files = _invent(assignment, download, size)

    otter_seconds = _otter_seconds(folder, files[:SAMPLE])
    command: Command = [GRADEWORK, "grade-class", assignment.name, download, "--out", out, *OPTIONS]
    cost = measure(command, Path.cwd(), every=2)
    otter_seconds += _otter_seconds(folder, files[-SAMPLE:])

    rate = 60 * size / cost.wall
    otter_rate = 60 * 2 * min(size, SAMPLE) / otter_seconds
    print(f"\n| A class, on {cores()} cores | CPU s | Wall s | Peak MiB | Per minute | otter's | Ratio |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    print(f"| {size} of {assignment.name} | {cost} | {rate:.0f} | {otter_rate:.0f} | {rate / otter_rate:.1f} |")
    _check_scores(assignment, files, out)


def _invent(assignment: Assignment, download: Path, size: int) -> list[Path]:
    """Write a class's files. Each is distinct, and is the reference with up to two catalogued mistakes."""
    solution = assignment.solution
    module = Reference(assignment.job(SEED)).homework.module
    variants = catalog.load(assignment.private / "mistakes.py", module)
    edits = [variant for variant in variants if variant.edits]
    rng = random.Random(0)
    for number in range(size):
        text = f"{solution.text}\n# {number}\n"
        for variant in rng.sample(edits, rng.randint(0, 2)):
            text += f"\n{solution.edited(variant.where, variant.edits)}\n"
        write_tree(download, {f"student{number:04}/{assignment.manifest.filename}": text.encode()})
    return sorted(download.glob("*/*.py"))


def _otter_seconds(folder: Path, files: list[Path]) -> float:
    def run(file: Path) -> None:
        command: Command = [OTTER, "run", "-a", folder / "baselines/otter.zip", "-o", folder, file]
        subprocess.run(command, check=True, capture_output=True)

    started = time.monotonic()
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(run, files))
    return time.monotonic() - started


def _check_scores(assignment: Assignment, files: list[Path], out: Path) -> None:
    with (out / "grades.csv").open(encoding="utf-8-sig") as table:
        scores = {row["name"]: float(row["score"]) for row in csv.DictReader(table)}
    assert len(scores) == len(files)
    compared = files[:COMPARED]
    with ThreadPoolExecutor(cores()) as pool:
        alone = list(pool.map(lambda file: _score_alone(assignment, file), compared))
    assert alone == [scores[file.parent.name] for file in compared], "grade and grade-class differ."
    print(f"\nThe first {len(compared)} scores equal those of `gradework grade`.", flush=True)


def _score_alone(assignment: Assignment, file: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        command: Command = [GRADEWORK, "grade", assignment.name, file, "--json", results, *OPTIONS]
        subprocess.run(command, check=True, capture_output=True)
        return json.loads(results.read_bytes())["score"]
