"""`gradework build` and `gradework sync`."""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from autograder.build import cache, conditions, grader, handout, leaks, overlaps, references, solutions, student
from autograder.course import numbers
from autograder.course.course import PARTS, Assignment, Course
from autograder.course.seeds import Seed
from autograder.errors import GradeworkError
from autograder.files import Tree, unzipped, write_whole, zipped
from autograder.judge.client import cores
from autograder.judge.job import Job
from autograder.judge.threads import JudgeThreads
from hwkit.student.recording import RECORDING_FILE

COURSE_ZIP = "course-student.zip"
ENDINGS = (grader.zip_name(""), "-student.zip", "-update.zip", solutions.file_name(""))


@dataclass(frozen=True)
class Built:
    """What a build wrote, the seed that it used, and what the instructor should know of it."""

    files: list[Path]
    seed: Seed
    notes: list[str]


def build(
    course: Course,
    assignments: list[Assignment],
    out: Path,
    seed_flag: int | None,
    update: bool,
    say: Callable[[str], None],
    with_solutions: bool = False,
) -> Built:
    """Write the zips, and renew what an earlier build wrote that would otherwise hold an older version.

    All are made in memory first, so a failed build changes no zip in `out`. `say` is told the progress.
    """
    _check_out(course, out)
    if not assignments:
        raise GradeworkError(f"{course.root} has no assignment to build.")
    for assignment in assignments:
        student.check_sources(assignment)
    seed = course.seed_for_build(seed_flag, out)
    jobs = [assignment.job(seed.value) for assignment in assignments]
    folders = []
    with JudgeThreads(cores()) as threads:
        recordings = threads.map(lambda job: _recorded(job, out, threads, say), jobs)
        for assignment, recorded in zip(assignments, recordings, strict=True):
            folders.append(_student_folder(assignment, recorded))
            if len(assignments) > 1:
                say(f"{assignment.name}: ready, {len(folders)} of {len(assignments)}.")

    say("Searching the student zips for answers, and packing.")
    trees: dict[str, Tree] = {}
    for assignment, folder in zip(assignments, folders, strict=True):
        trees |= _student_zips(assignment, folder, out, update)
    trees |= _course_zip(assignments, folders, out, update)
    leaks.require_none(course, trees)
    leaks.require_no_copies(assignments, trees, seed.value)
    for assignment in assignments:
        trees[grader.zip_name(assignment.name)] = grader.grader_files(assignment, seed.value)

    notes = [*_withheld(assignments), *grader.seed_changes(course.names, out, seed.value), *_stale(course, out)]
    contents = {out / name: zipped(tree) for name, tree in trees.items()}
    for assignment in assignments:
        path = out / solutions.file_name(assignment.name)
        if with_solutions or path.exists():
            say(f"{assignment.name}: writing the page of solutions.")
            contents[path] = solutions.solutions_page(assignment).encode()
            notes += solutions.left_out(assignment)
            notes += overlaps.warnings(assignment)
    for path, content in contents.items():
        write_whole(path, content)
    return Built(files=list(contents), seed=seed, notes=notes)


def sync(assignment: Assignment) -> Iterator[Path]:
    """Rewrite the committed stubs and the handout's generated regions, and yield the files that changed."""
    stubs = numbers.retitled(assignment.name, assignment.solution.stubs())
    texts = {assignment.manifest.filename: stubs, "README.md": handout.render(assignment)}
    for name, text in texts.items():
        path = assignment.public / name
        if not path.exists() or path.read_bytes() != text.encode():
            write_whole(path, text.encode())
            yield path
    yield from references.retitle(assignment)


def _check_out(course: Course, out: Path) -> None:
    for part in PARTS:
        if out.resolve().is_relative_to((course.root / part).resolve()):
            raise GradeworkError(f"--out {out} lies in {part}/, whose files go into the zips. Choose another folder.")


def _recorded(job: Job, out: Path, threads: JudgeThreads, say: Callable[[str], None]) -> cache.Recorded:
    """The suites are run only if they, or what they test, have changed."""
    recorded = cache.kept(job, out)
    if recorded:
        say(f"{job.manifest.name}: the tests and the reference are as at the last build.")
        return recorded
    say(f"{job.manifest.name}: running the tests on the reference.")
    with threads.new_judge(job) as judge:
        recorded = cache.record(judge)
    cache.keep(job, recorded, out)
    return recorded


def _student_folder(assignment: Assignment, recorded: cache.Recorded) -> Tree:
    """The assignment's folder in a student zip."""
    costs = {}
    if assignment.config.partial_credit:
        costs = conditions.priced(assignment, recorded.declared())
    folder = student.assignment_files(assignment, costs)
    folder[f"{assignment.name}/{RECORDING_FILE}"] = recorded.recording
    return folder


def _student_zips(assignment: Assignment, folder: Tree, out: Path, update: bool) -> dict[str, Tree]:
    """The kind of zip that was asked for, and the other kind too if `out` has one already."""
    whole = student.wrapper(assignment.course, [assignment]) | folder
    update_zip = f"{assignment.name}-update.zip"
    student_zip = f"{assignment.name}-student.zip"
    zips = {}
    if update or (out / update_zip).exists():
        zips[update_zip] = student.without_answers(assignment, whole)
    if not update or (out / student_zip).exists():
        zips[student_zip] = whole
    return zips


def _course_zip(assignments: list[Assignment], folders: list[Tree], out: Path, update: bool) -> dict[str, Tree]:
    """The zip of several assignments. An update makes none, but renews its own folders in an earlier one."""
    course = assignments[0].course
    fresh = {assignment.name: folder for assignment, folder in zip(assignments, folders, strict=True)}
    held = fresh
    if update:
        earlier = _folders_in(out / COURSE_ZIP, course)
        if earlier.keys().isdisjoint(fresh):
            return {}
        held = {name: fresh.get(name, folder) for name, folder in earlier.items()}
    tree = student.wrapper(course, [course.assignment(name) for name in held])
    for folder in held.values():
        tree |= folder
    return {COURSE_ZIP: tree}


def _folders_in(path: Path, course: Course) -> dict[str, Tree]:
    """The assignments' folders in an earlier zip. One that is missing or damaged has none to renew."""
    try:
        tree = unzipped(path)
    except (FileNotFoundError, zipfile.BadZipFile):
        return {}
    folders = {}
    for name in course.names:
        folder = {file: data for file, data in tree.items() if file.startswith(f"{name}/")}
        if folder:
            folders[name] = folder
    return folders


def _stale(course: Course, out: Path) -> Iterator[str]:
    """Name what a build of a renamed or removed assignment has left. It may be another course's, so it stays."""
    for ending in ENDINGS:
        for path in sorted(out.glob(f"*{ending}")):
            name = path.name.removesuffix(ending)
            if name not in course.names and path.name != COURSE_ZIP:
                yield f"{path} was not renewed: the course has no {name}. Delete it if that was renamed or removed."


def _withheld(assignments: list[Assignment]) -> Iterator[str]:
    for assignment in assignments:
        for name, overlap in assignment.withheld.items():
            yield (
                f"{assignment.name}: {name} is dropped, and stays a stub that students may skip. "
                f"Its answer would give away a part of {overlap.question}: {overlap.helper or overlap.line}"
            )
