"""Measures Gradework beside stock otter and gradescope-utils, and prints the tables of docs/speed.md."""

from __future__ import annotations

import argparse
import csv
import functools
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from autograder import catalog
from autograder.course.course import Assignment, Course
from autograder.files import write_tree
from autograder.judge.client import cores
from autograder.judge.reference import Reference
from bench import watching
from bench.measure import Command, measure, median

BIN = Path(sys.executable).parent
UNPREPARED = 'rm source/files/*/solutions/*/__pycache__/prepared-*; exec "$0" source/run_otter.py'
SAMPLE = 8  # How many of a class otter is timed on, before Gradework and again after it.
COMPARED = 20  # This many of a class are also graded alone, which must give the same scores.


def prepare(assignment: Assignment, folder: Path) -> None:
    def run(*command: str | Path) -> None:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    name, reference = assignment.name, {assignment.manifest.filename: assignment.solution.text.encode()}
    run(BIN / "gradework", "build", name, "--out", folder)
    run(sys.executable, "-m", "bench.baselines", name, folder / "baselines")
    shutil.unpack_archive(folder / f"{name}-autograder.zip", folder / "source")
    shutil.unpack_archive(folder / f"{name}-student.zip", folder / "student")
    write_tree(folder / "submission", reference)
    write_tree(folder / "student" / name, reference)
    write_tree(folder / "empty", {"pytest.ini": b"", "test_empty.py": b"import numpy\ndef test(): pass"})


def compare(commands: dict[str, tuple[Command, Path]], rounds: int) -> None:
    """Interleaved, after one round that warms the caches."""
    costs = [{label: measure(*command) for label, command in commands.items()} for _ in range(rounds + 1)][1:]
    for label in commands:
        print(f"| {label} | {median([cost[label] for cost in costs])} |", flush=True)


def single(assignment: Assignment, folder: Path, rounds: int) -> None:
    manifest, baselines = assignment.manifest, folder / "baselines"
    print(f"\n| One right submission of {assignment.name} | CPU s | Wall s | Peak MiB |\n|---|---:|---:|---:|")
    commands: dict[str, tuple[Command, Path]] = {
        f"`import {manifest.framework}`": ([sys.executable, "-c", f"import {manifest.framework}"], folder),
        "Gradework, through the zip's entry point": ([sys.executable, "source/run_otter.py"], folder),
        "The same, in an image that was not set up": (["sh", "-c", UNPREPARED, sys.executable], folder),
        "stock `otter run`": ([BIN / "otter", "run", "-a", "otter.zip", "-o", folder, manifest.filename], baselines),
        "gradescope-utils": ([sys.executable, "run_tests.py"], baselines),
    }
    compare(commands, rounds)
    for path in (folder / "results/results.json", folder / "results.json", baselines / "results.json"):
        assert sum(test.get("score", 0) for test in json.loads(path.read_bytes())["tests"]) > manifest.total - 0.01, (
            path
        )


def laptop(assignments: list[Assignment], root: Path, rounds: int) -> None:
    print("\n| On a student's computer | CPU s | Wall s | Peak MiB |\n|---|---:|---:|---:|")
    folders = {"an empty pytest run that imports numpy": root / assignments[0].name / "empty"}
    folders |= {f"the public tests of {a.name}": root / a.name / "student" for a in assignments}
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-ptimeout"]  # As a student has it.
    compare({label: (command, folder) for label, folder in folders.items()}, rounds)


def invent_class(assignment: Assignment, folder: Path, size: int) -> None:
    """Each file is distinct, and is the reference with up to two catalogued mistakes."""
    variants = catalog.load(assignment.private / "mistakes.py", Reference(assignment.job()).homework.module)
    rng, solution = random.Random(0), assignment.solution
    for number in range(size):
        text = f"{solution.text}\n# {number}\n"
        for variant in rng.sample([variant for variant in variants if variant.edits], rng.randint(0, 2)):
            text += f"\n{solution.edited(variant.where, variant.edits)}\n"
        write_tree(folder, {f"student{number:04}/{assignment.manifest.filename}": text.encode()})


def otter_seconds(folder: Path, files: list[Path]) -> float:
    def run(file: Path) -> None:
        command: Command = [BIN / "otter", "run", "-a", folder / "baselines/otter.zip", "-o", folder, file]
        subprocess.run(command, check=True, capture_output=True)

    started = time.monotonic()
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(run, files))
    return time.monotonic() - started


@functools.cache
def score_alone(name: str, content: bytes) -> str:
    with tempfile.NamedTemporaryFile(suffix=".py") as file:
        Path(file.name).write_bytes(content)
        return subprocess.check_output([BIN / "gradework", "grade", name, file.name], text=True).split()[-3]


def whole_class(assignment: Assignment, folder: Path, size: int, against: Path | None) -> None:
    export, out = folder / f"class{size}", folder / f"out{size}"
    invent_class(assignment, export, size)
    files = sorted(export.glob("*/*.py"))
    before = otter_seconds(folder, files[:SAMPLE])
    cost = measure([BIN / "gradework", "grade-class", assignment.name, export, "--out", out], Path.cwd(), every=2)
    otter_rate = 2 * len(files[:SAMPLE]) / (before + otter_seconds(folder, files[-SAMPLE:]))
    rate = size / cost.wall
    rates = f"{60 * rate:.0f} | {60 * otter_rate:.0f} | {rate / otter_rate:.1f}"
    print(f"| {size} of {assignment.name} | {cost} | {rates} |", flush=True)
    if against:
        other: Command = ["env", f"PYTHONPATH={against}:{against}/student_template", BIN / "gradework", "grade-class"]
        theirs = measure([*other, assignment.name, export, "--out", folder / f"other{size}"], against, every=2)
        print(f"| The same, by {against.name} | {theirs} | {60 * size / theirs.wall:.0f} | | |", flush=True)


def agreement(assignment: Assignment, folder: Path, size: int) -> None:
    files = sorted(folder.glob(f"class{size}/*/*.py"))[:COMPARED]
    with (folder / f"out{size}/grades.csv").open(encoding="utf-8-sig") as table:
        scores = {row["name"]: row["score"] for row in csv.DictReader(table)}
    with ThreadPoolExecutor(cores()) as pool:
        alone = pool.map(lambda file: score_alone(assignment.name, file.read_bytes()), files)
        equal = sum(score == scores[file.parent.name] for file, score in zip(files, alone, strict=True))
    print(f"{size} of {assignment.name}: {equal} of {len(files)} scores equal those of `gradework grade`.", flush=True)
    assert equal == len(files) and len(scores) == size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--classes", nargs="*", default=["hw01:300", "hw06:300"], metavar="HW:SIZE")
    parser.add_argument("--loops", nargs="*", default=Course.find().names, metavar="HW")
    parser.add_argument(
        "--against", type=Path, metavar="DIR", help="another version's checkout, to grade the classes too"
    )
    args, course = parser.parse_args(), Course.find()
    with tempfile.TemporaryDirectory() as name:
        root, light = Path(name), course.assignments(("hw01", "hw03"))
        classes = [(course.assignment(hw), int(size)) for hw, size in (item.split(":") for item in args.classes)]
        singles = course.assignments(("hw01", "hw06"))
        for assignment in {a.name: a for a in [*singles, *light, *(a for a, _ in classes)]}.values():
            prepare(assignment, root / assignment.name)
        for assignment in singles:
            single(assignment, root / assignment.name, args.rounds)
        laptop(light, root, args.rounds)
        watching.report(singles[1], root / singles[1].name / "student", args.rounds)
        print("\n| Assignment | Slowest alternative | CPU s of one check | Limit |\n|---|---|---:|---:|", flush=True)
        for hw in args.loops:
            subprocess.run([sys.executable, "-m", "bench.alternatives", hw], check=True)
        print(f"\n| A class, on {cores()} cores | CPU s | Wall s | Peak MiB | Per minute | otter's | Ratio |")
        print("|---|---:|---:|---:|---:|---:|---:|")
        for assignment, size in classes:
            whole_class(assignment, root / assignment.name, size, args.against and args.against.resolve())
        print()
        for assignment, size in classes:
            agreement(assignment, root / assignment.name, size)


main()
