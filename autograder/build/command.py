"""`gradework build` and `gradework sync`."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from autograder.build import handout, student
from autograder.build.grader import grader_files
from autograder.build.recording import task as recording_task
from autograder.course.course import Assignment, Course
from autograder.errors import GradeworkError
from autograder.files import Tree, write_whole, zipped
from autograder.gradescope.entry import BUNDLE, JOB_FILE
from autograder.judge.client import Judge, cores
from autograder.judge.headlines import title
from hwkit.core.feedback import wording
from hwkit.core.model.scoring import score
from hwkit.student.recording import RECORDING_FILE

COURSE_ZIP = "course-student.zip"


def build(course: Course, assignments: list[Assignment], out: Path, seed: int, update: bool) -> list[Path]:
    """Write the zips, and renew those of an earlier build that would otherwise hold an older version.

    All are made in memory first, so a failed build changes nothing in `out`.
    """
    folders = [student.assignment_files(assignment) for assignment in assignments]
    with ThreadPoolExecutor(cores()) as pool:
        recordings = list(pool.map(lambda assignment: _recording(assignment, seed), assignments))
    zips: dict[str, Tree] = {}
    everything: Tree = {}
    for assignment, folder, recording in zip(assignments, folders, recordings, strict=True):
        folder[f"{assignment.name}/{RECORDING_FILE}"] = recording
        everything |= folder
        release = student.wrapper(course, [assignment]) | folder
        if update or (out / f"{assignment.name}-update.zip").exists():
            zips[f"{assignment.name}-update.zip"] = student.without_answers(assignment, release)
        if not update or (out / f"{assignment.name}-student.zip").exists():
            zips[f"{assignment.name}-student.zip"] = release
        zips[f"{assignment.name}-autograder.zip"] = grader_files(assignment, seed)
    if not update:
        zips[COURSE_ZIP] = student.wrapper(course, assignments) | everything
    elif (out / COURSE_ZIP).exists():
        zips |= _renewed(course, _contents(out / COURSE_ZIP), everything)
    for name, content in {name: zipped(tree) for name, tree in zips.items()}.items():
        write_whole(out / name, content)
    return [out / name for name in zips]


def seed_changes(assignments: list[Assignment], out: Path, seed: int) -> Iterator[str]:
    """A sentence for each autograder zip in `out` that has another seed."""
    for assignment in assignments:
        path = out / f"{assignment.name}-autograder.zip"
        before = json.loads(_contents(path).get(f"files/{BUNDLE}/{JOB_FILE}", b"{}")).get("seed", seed)
        if before != seed:
            yield (
                f"The seed of {path.name} changed from {before} to {seed}, and its hidden inputs with it. "
                f"To keep them, build again with --seed {before}, or put seed = {before} in course.toml."
            )


def sync(assignment: Assignment) -> Iterator[Path]:
    """Rewrite the committed stubs and the handout's generated regions, and yield the files that changed."""
    texts = {assignment.manifest.filename: assignment.solution.stubs(), "README.md": handout.render(assignment)}
    for name, text in texts.items():
        path = assignment.public / name
        if not path.exists() or path.read_bytes() != text.encode():
            write_whole(path, text.encode())
            yield path


def _contents(path: Path) -> Tree:
    """Nothing, where there is no readable zip."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except (FileNotFoundError, zipfile.BadZipFile):
        return {}


def _renewed(course: Course, old: Tree, built: Tree) -> dict[str, Tree]:
    """The zip of several assignments, with the folders in `built` in place of its own, if it has any of them."""

    def folders(tree: Tree) -> set[str]:
        return {name.partition("/")[0] for name in tree}

    held = folders(old).intersection(course.names)
    if not (fresh := held & folders(built)):
        return {}
    tree = student.wrapper(course, [Assignment(course, name) for name in sorted(held)])
    for source, wanted in ((old, held - fresh), (built, fresh)):
        tree |= {name: data for name, data in source.items() if name.partition("/")[0] in wanted}
    return {COURSE_ZIP: tree}


def _recording(assignment: Assignment, seed: int) -> bytes:
    with Judge(assignment.job(seed)) as judge:
        recording = judge.ask(recording_task)
        report = judge.grade(assignment.solution.path)
    for verdict in report.verdicts:
        if not verdict.state.is_right:
            raise GradeworkError(
                f"{assignment.name}: as a submission, the reference would earn {score(report):g} of "
                f"{assignment.manifest.most:g}. {title(verdict)}: {wording.message(verdict)}\n"
                + "\n".join(report.notes)
            )
    return recording
