"""The cost of grading an invented class, beside otter's rate on the same files."""

from __future__ import annotations

import ast
import csv
import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from autograder.classes.cache import REPORT
from autograder.classes.output.folder import CACHE, GRADES
from autograder.course.course import Assignment
from autograder.files import write_tree
from autograder.judge.client import Judge, cores
from autograder.sandbox import landlock
from bench import slips
from bench.folders import GRADEWORK, OTTER, SEED
from bench.measure import Command, children_cpu, measure

SLIP_EVERY = 3
SAMPLE = 3  # How many files for each core otter is timed on, before Gradework and again after it.
COMPARED = 4  # This many of a class with slips are also graded alone, which must give the same scores.
# The files are our own, so a machine without Landlock will do.
OPTIONS = ["--seed", str(SEED)] if landlock.version() else ["--seed", str(SEED), "--unconfined"]
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}  # As a worker has it.

RIGHT_TARGETS = {"numpy": 15, "torch": 10}  # Times otter's throughput.
SLIPS_TARGET = 5
HEADING = """
| A class | CPU s | Wall s | MiB | Graded a minute | otter's | Ratio | Target | Ratio of CPU times |
|---|---:|---:|---:|---:|---:|---:|---:|---:|"""


def right(assignment: Assignment, folder: Path, size: int) -> None:
    files = _write(assignment, folder / "right", [assignment.solution.text] * size)
    target = RIGHT_TARGETS[assignment.manifest.framework]
    scores = _compare(assignment, folder, files, f"{size} of {assignment.name}, all right", target)
    assert all(score == assignment.manifest.most for score in scores.values()), "A right file lost points."


def with_slips(assignment: Assignment, folder: Path, size: int) -> str:
    """Print the row, and return a sentence on what the search found."""
    with Judge(assignment.job(SEED)) as judge:
        slipped = judge.ask(slips.find)
    texts = [assignment.solution.text] * size
    for count, number in enumerate(range(0, size, SLIP_EVERY)):
        texts[number] = slipped[count % len(slipped)]
    files = _write(assignment, folder / "slips", texts)
    scores = _compare(assignment, folder, files, f"{size} of {assignment.name}, a third with a slip", SLIPS_TARGET)

    wrong = files[::SLIP_EVERY]
    assert all(scores[file] < assignment.manifest.most for file in wrong), "A slip got full marks."
    with ThreadPoolExecutor(cores()) as pool:
        alone = list(pool.map(lambda file: _score_alone(assignment, file), wrong[:COMPARED]))
    assert alone == [scores[file] for file in wrong[:COMPARED]], "grade and grade-class differ."
    reports = [REPORT.validate_json(path.read_bytes()) for path in (folder / "slips-out" / CACHE).glob("*.json")]
    assert len(reports) == size, "A search was cut short."
    mended = sum(any(verdict.mend for verdict in report.verdicts) for report in reports)
    return f"{assignment.name}: {mended} of the {len(wrong)} files with a slip were mended."


def _write(assignment: Assignment, download: Path, texts: list[str]) -> list[Path]:
    for number, text in enumerate(texts):
        own = f"{_renamed(text, suffix=f'_{number}')}\n# {number}\n"
        write_tree(download, {f"student{number:04}/{assignment.manifest.filename}": own.encode()})
    return sorted(download.glob("*/*.py"))


def _renamed(text: str, suffix: str) -> str:
    """With other names for the local variables, so that no cache knows a function from another student's file."""
    tree = ast.parse(text)
    for function in tree.body:
        if isinstance(function, ast.FunctionDef):
            names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
            local = {name.id for name in names if isinstance(name.ctx, ast.Store)}
            local -= {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
            for name in names:
                if name.id in local:
                    name.id += suffix
    return ast.unparse(tree)


def _compare(assignment: Assignment, folder: Path, files: list[Path], label: str, target: int) -> dict[Path, float]:
    """Print one row of the table, and return Gradework's scores. Both graders use every core."""
    download = files[0].parents[1]
    out = folder / f"{download.name}-out"
    sample = min(SAMPLE * cores(), len(files))

    cpu_before = children_cpu()
    otter_scores, otter_wall = _by_otter(folder, files[:sample])
    command: Command = [GRADEWORK, "grade-class", assignment.name, download, "--out", out, *OPTIONS]
    cost = measure(command, Path.cwd(), every=2)
    later_scores, later_wall = _by_otter(folder, files[-sample:])
    otter_cpu = children_cpu() - cpu_before - cost.cpu

    rate = 60 * len(files) / cost.wall
    otter_rate = 60 * 2 * sample / (otter_wall + later_wall)
    cpu_ratio = (otter_cpu / (2 * sample)) / (cost.cpu / len(files))
    rates = f"{rate:.0f} | {otter_rate:.0f} | {rate / otter_rate:.1f} | {target} | {cpu_ratio:.1f}"
    print(f"| {label} | {cost} | {rates} |", flush=True)

    with (out / GRADES).open(encoding="utf-8-sig") as table:
        by_name = {row["name"]: float(row["score"]) for row in csv.DictReader(table)}
    scores = {file: by_name[file.parent.name] for file in files}
    full = assignment.manifest.most - 0.01
    for file, score in (otter_scores | later_scores).items():
        assert (score > full) == (scores[file] > full), f"Only one of the graders finds {file} right."
    return scores


def _by_otter(folder: Path, files: list[Path]) -> tuple[dict[Path, float], float]:
    """Its scores, and the wall time that it took."""

    def score(file: Path) -> float:
        with tempfile.TemporaryDirectory() as out:
            command: Command = [OTTER, "run", "-a", folder / "baselines/otter.zip", "-o", out, file]
            subprocess.run(command, check=True, capture_output=True, env=os.environ | ONE_THREAD)
            tests = json.loads(Path(out, "results.json").read_bytes())["tests"]
        return float(sum(test.get("score", 0) for test in tests))

    started = time.monotonic()
    with ThreadPoolExecutor(cores()) as pool:
        scores = dict(zip(files, pool.map(score, files), strict=True))
    return scores, time.monotonic() - started


def _score_alone(assignment: Assignment, file: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        command: Command = [GRADEWORK, "grade", assignment.name, file, "--json", results, *OPTIONS]
        subprocess.run(command, check=True, capture_output=True)
        return float(json.loads(results.read_bytes())["score"])
