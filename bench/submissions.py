"""The cost of one right submission, on the grader and on a student's computer."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from autograder.course.course import Assignment
from autograder.files import write_tree
from bench.folders import OTTER
from bench.measure import Command, Cost, measure, median

TORCH_TARGETS = "1.3 and 280 MiB"
UNPREPARED = 'rm source/files/*/solutions/*/__pycache__/prepared-*; exec "$0" source/run_otter.py'
Commands = dict[str, tuple[Command, Path]]  # By label, each with the folder in which it runs.


def on_the_grader(assignment: Assignment, folder: Path, rounds: int) -> None:
    manifest = assignment.manifest
    baselines = folder / "baselines"
    commands: Commands = {
        f"`import {manifest.framework}`": ([sys.executable, "-c", f"import {manifest.framework}"], folder),
        "Gradework, through the zip's entry point": ([sys.executable, "source/run_otter.py"], folder),
        "The same, in an image that was not set up": (["sh", "-c", UNPREPARED, sys.executable], folder),
        "stock `otter run`": ([OTTER, "run", "-a", "otter.zip", "-o", folder, manifest.filename], baselines),
        "gradescope-utils": ([sys.executable, "run_tests.py"], baselines),
    }
    importing, ours, *_ = _compare(f"One right submission of {assignment.name}", commands, rounds)
    if manifest.framework == "torch":
        ratios = f"{ours.cpu / importing.cpu:.2f} of the import's CPU time and {ours.wall / importing.wall:.2f}"
        print(f"\nGradework takes {ratios} of its wall time, and {ours.mebibytes:.0f} MiB. Targets: {TORCH_TARGETS}.")
    for path in (folder / "results/results.json", folder / "results.json", baselines / "results.json"):
        tests = json.loads(path.read_bytes())["tests"]
        score = sum(test.get("score", 0) for test in tests)
        assert score > manifest.total - 0.01, f"{path} does not give the reference full marks."


def on_a_laptop(homes: dict[str, Path], empty: Path, rounds: int) -> None:
    """`homes` are the students' folders, by assignment."""
    write_tree(empty, {"pytest.ini": b"", "test_empty.py": b"import numpy\ndef test(): pass"})
    pytest = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-ptimeout"]  # As a student has it.
    commands: Commands = {"an empty pytest run that imports numpy": (pytest, empty)}
    for name, home in homes.items():
        commands[f"the public tests of {name}"] = (pytest, home)
    _compare("On a student's computer", commands, rounds)


def _compare(title: str, commands: Commands, rounds: int) -> list[Cost]:
    """Print a table of the commands' costs. They take turns, after one round that warms the caches."""
    costs: dict[str, list[Cost]] = {label: [] for label in commands}
    for _ in range(1 + rounds):
        for label, (command, folder) in commands.items():
            costs[label].append(measure(command, folder))
    print(f"\n| {title} | CPU s | Wall s | Peak MiB |\n|---|---:|---:|---:|")
    medians = [median(measured[1:]) for measured in costs.values()]
    for label, cost in zip(commands, medians, strict=True):
        print(f"| {label} | {cost} |", flush=True)
    return medians
