"""Measures Gradework beside stock otter and gradescope-utils, and prints the tables of docs/speed.md."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from autograder.course.course import Course
from bench import classes, scaling, submissions, watching
from bench.folders import Folders


def options(course: Course) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="An option with no value leaves its table out.")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--singles", nargs="*", default=["hw01", "hw06"], metavar="HW", help="one right submission")
    parser.add_argument("--laptop", nargs="*", default=["hw01", "hw03"], metavar="HW", help="a student's pytest")
    parser.add_argument("--watch", nargs="*", default=["hw06"], metavar="HW", help="a student's watch")
    parser.add_argument("--loops", nargs="*", default=course.names, metavar="HW", help="the slowest right answer")
    parser.add_argument("--classes", nargs="*", default=["hw01:300", "hw06:300"], metavar="HW:SIZE")
    parser.add_argument("--scaling", nargs="*", type=int, default=[300, 3000], metavar="SIZE", help="term and copies")
    return parser.parse_args()


def slowest_answers(names: list[str]) -> None:
    print("\n| Assignment | Slowest alternative | CPU s of one check | Limit |\n|---|---|---:|---:|", flush=True)
    for name in names:
        subprocess.run([sys.executable, "-m", "bench.alternatives", name], check=True)


def main() -> None:
    course = Course.find()
    chosen = options(course)
    with tempfile.TemporaryDirectory() as root:
        folders = Folders(course, Path(root))
        for name in chosen.singles:
            submissions.on_the_grader(course.assignment(name), folders.of(name), chosen.rounds)
        if chosen.laptop:
            homes = {name: folders.of(name) / "student" for name in chosen.laptop}
            submissions.on_a_laptop(homes, Path(root) / "empty", chosen.rounds)
        for name in chosen.watch:
            watching.report(course.assignment(name), folders.of(name) / "student", chosen.rounds)
        if chosen.loops:
            slowest_answers(chosen.loops)
        for wanted in chosen.classes:
            name, size = wanted.split(":")
            classes.report(course.assignment(name), folders.of(name), int(size))
        if chosen.scaling:
            scaling.report(course, Path(root), chosen.scaling)


if __name__ == "__main__":
    main()
