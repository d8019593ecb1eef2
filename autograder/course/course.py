"""Finds a course and reads its assignments."""

from __future__ import annotations

import ast
import os
from dataclasses import dataclass
from pathlib import Path

from autograder.course import seeds
from autograder.course.config import AssignmentPolicy, Config, CourseConfig, read_toml
from autograder.course.resolve import resolve
from autograder.course.seeds import Seed
from autograder.errors import GradeworkError
from autograder.judge.job import Job, packaged_course
from autograder.judge.solution import Solution
from hwkit.core.model.manifest import HIDDEN_SUITE, PUBLIC_SUITE

CONFIG_FILE = "assignment.toml"
COURSE_FILE = "course.toml"
SEED_FILE = "seed.toml"  # Beside the zips of the course in the package, which has no course.toml to write in.
OUT = "dist"
SEED_OF_THIS_PROCESS = seeds.random_seed()

__all__ = ["CONFIG_FILE", "COURSE_FILE", "Assignment", "Course", "Seed"]


@dataclass(frozen=True)
class Course:
    root: Path

    @classmethod
    def find(cls, folder: Path | None = None) -> Course:
        """The course in `folder`, else in or above the current folder, else the one in the package."""
        if folder:
            if not (folder / "assignments").is_dir():
                raise GradeworkError(f"{folder} is not a course: it has no assignments folder.")
            return cls(folder.resolve())
        places = (Path.cwd(), *Path.cwd().parents)
        found = (root for root in places if (root / "solutions").is_dir() and (root / "assignments").is_dir())
        return cls(next(found, packaged_course()))

    @property
    def config(self) -> CourseConfig:
        path = self.root / COURSE_FILE
        return read_toml(path, CourseConfig) if path.exists() else CourseConfig()

    @property
    def is_packaged(self) -> bool:
        """Whether it is the course that comes with Gradework, in the package or in a checkout."""
        return self.root == packaged_course()

    @property
    def label(self) -> str:
        if self.is_packaged:
            return f"{self.root} (the course in the package)"
        return str(self.root)

    @property
    def default_out(self) -> Path:
        """Where the zips go: dist/ in the current folder or, from inside the course, at its root."""
        here = Path.cwd()
        if here != self.root and here.is_relative_to(self.root):
            return self.root / OUT
        return Path(OUT)

    def seed(self, flag: int | None = None, earlier: int | None = None) -> Seed:
        """The seed to grade with. `earlier` is that of the output folder's last run.

        It is the flag's, else the one that the course keeps, else `earlier`, else a new one.
        """
        seed = self._chosen_seed(flag, self.default_out)
        if seed is None and earlier is not None and earlier != seeds.PUBLISHED:
            seed = Seed(earlier, "from this folder's last run")
        if seed is None and os.access(self._seed_file(self.default_out).parent, os.W_OK):
            seed = self._new_seed(self.default_out)
        if seed is None:
            seed = Seed(seeds.random_seed(), "new, as the course keeps none; pass it as --seed to use it again")
        if earlier is not None and earlier != seed.value:
            return Seed(seed.value, f"{seed.origin}; it changed from {earlier}, which this folder's last run had")
        return seed

    def seed_for_build(self, flag: int | None, out: Path) -> Seed:
        """The flag's seed, else the one that the course keeps. The first build makes that one."""
        return self._chosen_seed(flag, out) or self._new_seed(out)

    def _chosen_seed(self, flag: int | None, out: Path) -> Seed | None:
        if flag is not None:
            written = self.config.seed
            if written is None or written == flag:
                return Seed(flag, "from --seed")
            return Seed(flag, f"from --seed, in place of {written} in {COURSE_FILE}")
        kept = seeds.read(self.root / COURSE_FILE)
        if kept is not None:
            return Seed(kept, f"from {COURSE_FILE}")
        kept = seeds.read(self._seed_file(out))
        if kept is not None:
            return Seed(kept, f"from {self._seed_file(out)}")
        return None

    def _new_seed(self, out: Path) -> Seed:
        path = self._seed_file(out)
        return Seed(seeds.keep_new(path), f"new, and now kept in {path}")

    def _seed_file(self, out: Path) -> Path:
        return out / SEED_FILE if self.is_packaged else self.root / COURSE_FILE

    @property
    def names(self) -> list[str]:
        folders = (self.root / "assignments").iterdir()
        return sorted(folder.name for folder in folders if folder.is_dir() and folder.name[0] not in "._")

    @property
    def plans(self) -> dict[str, AssignmentPolicy]:
        """What course.toml says of each assignment that it lists, by the full name."""
        plans = dict[str, AssignmentPolicy]()
        for short, plan in self.config.assignments.items():
            where = f"{self.root / COURSE_FILE}: assignments.{short}"
            try:
                name = self._full_name(short)
            except GradeworkError as error:
                raise GradeworkError(f"{where}: {error}") from None
            if plans.setdefault(name, plan) is not plan:
                raise GradeworkError(f"{where}: {name} is listed twice.")
        return plans

    def plan(self, name: str) -> AssignmentPolicy:
        return self.plans.get(name, AssignmentPolicy())

    def assignment(self, wanted: str) -> Assignment:
        return Assignment(self, self._full_name(wanted))

    def _full_name(self, wanted: str) -> str:
        wanted = Path(wanted).name.lower()
        found = [name for name in self.names if name.lower() == wanted]
        found = found or [name for name in self.names if name.lower().startswith(f"{wanted}_")]
        if len(found) != 1:
            problem = "Several assignments are" if found else "No assignment is"
            raise GradeworkError(f"{problem} called {wanted}. Choose from: {', '.join(found or self.names)}")
        return found[0]

    def assignments(self, wanted: tuple[str, ...] = ()) -> list[Assignment]:
        return list({(found := self.assignment(name)).name: found for name in wanted or self.names}.values())


class Assignment:
    def __init__(self, course: Course, name: str) -> None:
        self.course, self.name = course, name
        self.public = course.root / "assignments" / name
        self.private = course.root / "solutions" / name
        self._require(self.public / CONFIG_FILE)
        self.config = read_toml(self.public / CONFIG_FILE, Config)
        reference = self.private / f"{self.config.module}.py"
        self._require(reference, f" It is named by the field `module` in {self.public / CONFIG_FILE}.")
        for path in (self.public / "README.md", self.public / PUBLIC_SUITE, self.private / HIDDEN_SUITE):
            self._require(path)
        self.solution = Solution(reference, [question.name for question in self.config.questions])
        self.given = [question.name for question in self.config.questions if question.given]
        self._check_questions()
        self.manifest = resolve(name, self.config, self.solution, self.public)

    @property
    def stubs(self) -> str:
        """The answer file that students get."""
        return self.solution.stubs(self.given)

    def job(self, seed: int = SEED_OF_THIS_PROCESS) -> Job:
        """What a judge needs. Without a seed it gets a random one, which no student can know."""
        return Job(self.manifest, self.course.root, seed, self.given)

    def _require(self, path: Path, why: str = "") -> None:
        if not path.is_file():
            raise GradeworkError(f"{path} is missing.{why}")

    def _check_questions(self) -> None:
        solution, names = self.solution, [question.name for question in self.config.questions]
        owners = {region.owner for region in solution.regions}
        for index, name in enumerate(names):
            field = f"{self.public / CONFIG_FILE}: questions[{name}].name"
            if name not in solution.nodes:
                raise GradeworkError(f"{field}: {solution.path} defines no {name}.")
            if name not in owners:
                raise GradeworkError(
                    f"{solution.path}: {name} has no BEGIN SOLUTION marker, so it would be handed out."
                )
            if not ast.get_docstring(solution.nodes[name]):
                raise GradeworkError(f"{solution.path}: {name} needs a docstring, which is its contract.")
            methods = [method for method in solution.methods if method.startswith(f"{name}.")]
            parameters = {"self", *(x for function in [name, *methods] for x in solution.parameters(function))}
            if unknown := set(self.config.questions[index].mutates) - parameters:
                raise GradeworkError(f"{field.removesuffix('name')}mutates: {name} has no parameter {min(unknown)}.")
            # Follow-through lends a worker earlier answers, and they must not carry a later one along.
            if later := solution.uses(name) & set(names[index + 1 :]):
                raise GradeworkError(f"{field}: its answer calls {min(later)}, so list that question first.")
        for region in solution.regions:
            if region.owner and region.owner not in names:
                raise GradeworkError(
                    f"{solution.path}, line {region.begin}: {region.owner} has SOLUTION markers but is not among the "
                    f"questions of {self.public / CONFIG_FILE}. To drop a question, set `given = true` on it."
                )
        solution.stubs(self.given)
