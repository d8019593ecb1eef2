"""An autograder zip as a course of one assignment, for staff who have nothing else."""

from __future__ import annotations

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import tomlkit
from pydantic import BaseModel

import autograder
import hwkit
from autograder.course.config import CourseConfig, read_toml
from autograder.course.course import COURSE_FILE, Assignment, Course
from autograder.course.seeds import Seed
from autograder.errors import GradeworkError
from autograder.files import Tree, read_tree, unzipped, write_tree
from autograder.gradescope.entry import BUNDLE
from autograder.judge.archives import DAMAGE
from autograder.judge.job import JOB_FILE, Job
from autograder.judge.solution import Solution
from hwkit.core.model.manifest import FORMAT

TEXTS_FILE = "texts.json"
JOB_IN_ZIP = f"files/{BUNDLE}/{JOB_FILE}"
MAX_MEGABYTES = 500
ENGINE = {"autograder": Path(autograder.__file__).parent, "hwkit": Path(hwkit.__file__).parent}
AS_BUILT = (
    "The zip has the due time, late policy, extensions and excuses of the day when it was built. "
    "For any that were decided since, ask for a new build."
)
WITHOUT_POLICY = (
    "The zip is of an earlier release, and holds no written questions, rubric, due time, late policy, extensions or "
    "excuses. These scores are for the code alone, with no late penalty. A new build holds them all."
)
OTHER_ENGINE = (
    "Another release of Gradework built the zip. Its tests, points and seed are run by the installed release, so "
    "a score can differ from Gradescope's where the changelog says that grading has changed."
)


class Texts(BaseModel):
    """An assignment's words, as students got them, and its rubric."""

    format: int = 1
    handout: str = ""
    rubric: str = ""
    others: list[str] = []  # The other texts in a student zip.
    files: list[str] = []  # Of the assignment's folder.
    earlier: list[str] = []  # The handouts of earlier versions, which students may still hand in.


@dataclass(frozen=True)
class ZippedCourse(Course):
    """`root` is the zip, so that messages and records name it. Its files lie in `folder`, while a command runs."""

    folder: Path
    stored: Job
    has_other_engine: bool

    @property
    def config(self) -> CourseConfig:
        return read_toml(self.folder / COURSE_FILE, CourseConfig) if self.has_policy else CourseConfig()

    @property
    def has_policy(self) -> bool:
        return (self.folder / COURSE_FILE).exists()

    @property
    def label(self) -> str:
        return f"{self.root} (the autograder zip of version {self.stored.manifest.version})"

    @property
    def default_out(self) -> Path:
        """No zip in the current folder has a bearing on this one's seed."""
        return self.folder

    @property
    def names(self) -> list[str]:
        return [self.stored.manifest.name]

    def caveats(self, for_class: bool) -> list[str]:
        found = []
        if self.has_other_engine:
            found.append(OTHER_ENGINE)
        if for_class:
            found.append(AS_BUILT if self.has_policy else WITHOUT_POLICY)
        return found

    def seed(self, flag: int | None = None, earlier: int | None = None) -> Seed:
        own = self.stored.seed
        if flag is None or flag == own:
            return Seed(own, "from the zip")
        return Seed(flag, f"from --seed, in place of the zip's {own}")

    def assignment(self, wanted: str) -> Assignment:
        self._full_name(wanted)
        return ZippedAssignment(self)

    def assignments(self, wanted: tuple[str, ...] = ()) -> list[Assignment]:
        for name in wanted:
            self._full_name(name)
        return [ZippedAssignment(self)]


class ZippedAssignment(Assignment):
    """Its manifest is the one that `build` resolved and checked. It has no `config`, and cannot be built again."""

    def __init__(self, course: ZippedCourse) -> None:
        job = course.stored
        self.course = course
        self.name = job.manifest.name
        self.public = job.public
        self.private = job.private
        self.given = job.given
        self.solution = Solution(job.reference, [*job.manifest.names, *job.given])
        self.handed_out = [name for name in job.given if name in job.manifest.given]
        self.stubs = self.solution.stubs(self.handed_out)
        questions = []
        for question in job.manifest.questions:  # The zips of earlier releases store no docstrings.
            questions.append(replace(question, docstring=question.docstring or self.solution.docstring(question.name)))
        self.manifest = replace(job.manifest, questions=questions)
        self._job = replace(job, manifest=self.manifest)
        path = course.folder / TEXTS_FILE
        self.texts = Texts.model_validate_json(path.read_bytes()) if path.exists() else Texts()

    def job(self, seed: int | None = None) -> Job:
        return self._job if seed is None else replace(self._job, seed=seed)


def is_zip(path: Path) -> bool:
    """Whether it is to be read as an autograder zip. A browser may have unpacked it."""
    return path.is_file() or (path / JOB_IN_ZIP).is_file()


@contextmanager
def opened(path: Path) -> Iterator[ZippedCourse]:
    """The zip, unpacked into a folder that only this user can enter, and that is removed afterwards."""
    path = path.resolve()
    bundle = _bundle(path)
    course_files = {name: data for name, data in bundle.items() if name.partition("/")[0] not in ENGINE}
    with tempfile.TemporaryDirectory(prefix="gradework-zip-") as name:
        folder = Path(name).resolve()
        write_tree(folder, course_files)
        yield ZippedCourse(path, folder, _job(path, folder), _has_other_engine(bundle))


def settings(assignment: Assignment) -> bytes:
    """The part of course.toml that decides this assignment's grades, for its zip."""
    course = assignment.course
    kept = course.config.model_dump(mode="json", include={"format", "name", "zone", "late", "term"}, exclude_none=True)
    kept["assignments"] = {assignment.name: course.plan(assignment.name).model_dump(mode="json", exclude_none=True)}
    return tomlkit.dumps(kept).encode()


def _bundle(path: Path) -> Tree:
    """Our files in the zip, by their path from job.json's folder."""
    tree = read_tree(path) if path.is_dir() else _contents(path)
    jobs = [name for name in tree if f"/{name}".endswith(f"/{JOB_IN_ZIP}")]
    if len(jobs) != 1:
        raise GradeworkError(f"{path} is not an autograder zip. The name of one ends in -autograder.zip.")
    prefix = jobs[0].removesuffix(JOB_FILE)
    bundle = {}
    for name, data in tree.items():
        if name.startswith(prefix) and not name.endswith("/"):
            inner = PurePosixPath(name.removeprefix(prefix))
            if inner.is_absolute() or ".." in inner.parts:
                raise GradeworkError(f"{path} was not made by `gradework build`: {name} leads out of it.")
            bundle[str(inner)] = data
    return bundle


def _contents(path: Path) -> Tree:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        tree = unzipped(path) if size <= MAX_MEGABYTES * 2**20 else None
    except PermissionError:
        raise
    except DAMAGE:
        raise GradeworkError(f"{path} is not a course's folder, and not a whole zip. Download it again.") from None
    if tree is None:
        raise GradeworkError(f"{path} holds more than {MAX_MEGABYTES} MB, which is the limit for an autograder zip.")
    return tree


def _job(path: Path, folder: Path) -> Job:
    too_new = GradeworkError(f"A newer release of Gradework built {path}. Install that one.")
    try:
        job = Job.read(folder)
    except TypeError:  # A field that this release does not know.
        raise too_new from None
    except (ValueError, KeyError, AttributeError):
        raise GradeworkError(f"{path} is damaged: its {JOB_FILE} cannot be read.") from None
    if job.manifest.format > FORMAT:
        raise too_new
    return replace(job, archive=path)


def _has_other_engine(bundle: Tree) -> bool:
    for name, data in bundle.items():
        package, _, inner = name.partition("/")
        if package in ENGINE:
            installed = ENGINE[package] / inner
            if not installed.is_file() or installed.read_bytes() != data:
                return True
    return False
