"""Measures Gradework beside stock otter and gradescope-utils, and prints the tables of docs/speed.md."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from autograder.course.course import Assignment, Course
from bench import classes, scaling, submissions, watching
from bench.folders import Folders

WITH_TARGETS = ["right", "slips", "single", "watch"]
OTHERS = ["laptop", "loops", "scaling"]
TABLES = """\
tables:
  right     a class of right submissions
  slips     a class in which a third have a slip that needs the search for a mend
  single    one right submission, through the zip
  watch     from a save to its result
  laptop    a student's pytest (only if named, as are the next two)
  loops     the slowest check of any right answer, in every assignment
  scaling   term and similar code, for --size students and ten times as many
"""


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=TABLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="*", default=WITH_TARGETS, metavar="TABLE", help="default: the first four")
    parser.add_argument("--only", nargs="+", default=["hw01", "hw06"], metavar="HW", help="default: hw01 hw06")
    parser.add_argument("--size", type=int, default=300, help="of a right class (default: 300)")
    parser.add_argument("--slips-size", type=int, default=120, help="of a class with slips (default: 120)")
    parser.add_argument("--rounds", type=int, default=3, help="of single, watch and laptop (default: 3)")
    chosen = parser.parse_args()
    for table in chosen.tables:
        if table not in WITH_TARGETS + OTHERS:
            parser.error(f"no table is called {table}")
    if min(chosen.size, chosen.slips_size, chosen.rounds) < 1:
        parser.error("a size and the rounds must be at least 1")
    return chosen


def measure_classes(assignments: list[Assignment], folders: Folders, chosen: argparse.Namespace) -> None:
    for assignment in assignments:
        folders.of(assignment.name)  # Building prints its progress, which would break the table.
    print(classes.HEADING, flush=True)
    if "right" in chosen.tables:
        for assignment in assignments:
            classes.right(assignment, folders.of(assignment.name), chosen.size)
    if "slips" in chosen.tables:
        notes = [classes.with_slips(each, folders.of(each.name), chosen.slips_size) for each in assignments]
        print("", *notes, sep="\n", flush=True)


def slowest_answers(names: list[str]) -> None:
    print("\n| Assignment | Slowest alternative | CPU s of one check | Limit |\n|---|---|---:|---:|", flush=True)
    for name in names:
        subprocess.run([sys.executable, "-m", "bench.alternatives", name], check=True)


def main() -> None:
    chosen = options()
    course = Course.find()
    assignments = [course.assignment(name) for name in chosen.only]
    with tempfile.TemporaryDirectory() as root:
        folders = Folders(course, Path(root))
        if "right" in chosen.tables or "slips" in chosen.tables:
            measure_classes(assignments, folders, chosen)
        if "single" in chosen.tables:
            for assignment in assignments:
                submissions.on_the_grader(assignment, folders.of(assignment.name), chosen.rounds)
        if "watch" in chosen.tables:
            last = assignments[-1]
            watching.report(last, folders.of(last.name) / "student", chosen.rounds)
        if "laptop" in chosen.tables:
            homes = {assignment.name: folders.of(assignment.name) / "student" for assignment in assignments}
            submissions.on_a_laptop(homes, Path(root) / "empty", chosen.rounds)
        if "loops" in chosen.tables:
            slowest_answers(course.names)
        if "scaling" in chosen.tables:
            scaling.report(course, Path(root), [chosen.size, 10 * chosen.size])


if __name__ == "__main__":
    main()
