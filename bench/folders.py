"""The folder in which an assignment is measured."""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

from autograder.course.course import Assignment, Course
from autograder.files import write_tree
from bench.measure import Command

GRADEWORK = Path(sys.executable).with_name("gradework")
OTTER = Path(sys.executable).with_name("otter")
SEED = 4711  # Every command gets it, so that all of them run the same hidden cases.


class Folders:
    """A folder for each assignment, made when it is first asked for.

    It holds the unpacked zips as source/ and student/, the reference as submission/, and the other graders' tests as
    baselines/.
    """

    def __init__(self, course: Course, root: Path) -> None:
        self._course = course
        self._root = root

    def of(self, name: str) -> Path:
        assignment = self._course.assignment(name)
        folder = self._root / assignment.name
        if not folder.exists():
            _fill(folder, assignment)
        return folder


def _fill(folder: Path, assignment: Assignment) -> None:
    name = assignment.name
    _run([GRADEWORK, "build", name, "--out", folder, "--seed", str(SEED)])
    _run([sys.executable, "-m", "bench.baselines", name, folder / "baselines"])
    shutil.unpack_archive(folder / f"{name}-autograder.zip", folder / "source")
    shutil.unpack_archive(folder / f"{name}-student.zip", folder / "student")
    reference = {assignment.manifest.filename: assignment.solution.text.encode()}
    write_tree(folder / "submission", reference)
    write_tree(folder / "student" / name, reference)


def _run(command: Command) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
