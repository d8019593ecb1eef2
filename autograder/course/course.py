"""Finds a course and reads its assignments."""

from __future__ import annotations

import ast
import os
from dataclasses import dataclass
from pathlib import Path

from autograder.course import dropping, migrations, numbers, private, seeds
from autograder.course.config import AssignmentPolicy, Config, CourseConfig, QuestionConfig, read_toml
from autograder.course.resolve import resolve
from autograder.course.seeds import Seed
from autograder.errors import GradeworkError
from autograder.judge.job import Job, packaged_course
from autograder.judge.solution import Solution
from hwkit.core.model.manifest import HIDDEN_SUITE, PUBLIC_SUITE

CONFIG_FILE = "assignment.toml"
COURSE_FILE = "course.toml"
POLICY_FILE = "policy.md"
SEED_FILE = "seed.toml"  # Beside the zips of the course in the package, which has no course.toml to write in.
OUT = "dist"
PARTS = ("student_template", "solutions", "assignments")
SEED_OF_THIS_PROCESS = seeds.random_seed()


@dataclass(frozen=True)
class Course:
    """A folder with assignments/, solutions/ and student_template/."""

    root: Path

    @classmethod
    def find(cls, folder: Path | None = None) -> Course:
        """The course in `folder`, else in or above the current folder, else the one in the package."""
        if folder:
            if not (folder / "assignments").is_dir():
                raise GradeworkError(f"{folder} is not a course: it has no assignments folder.")
            return cls(folder.resolve())
        for root in (Path.cwd(), *Path.cwd().parents):
            # A course that lacks its solutions is still the one that is meant.
            is_private = (root / "solutions").is_dir() or (root / COURSE_FILE).is_file()
            if is_private and (root / "assignments").is_dir():
                return cls(root)
        return cls(packaged_course())

    @property
    def config(self) -> CourseConfig:
        path = self.root / COURSE_FILE
        return read_toml(path, CourseConfig) if path.exists() else CourseConfig()

    @property
    def template(self) -> Path:
        """The folder of files that lie around the assignments in a student zip."""
        return self.root / "student_template"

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

    def caveats(self, for_class: bool) -> list[str]:
        """What whoever grades with it must be told. Only an autograder zip has any."""
        return []

    def seed(self, flag: int | None = None, earlier: int | None = None) -> Seed:
        """The seed to grade with. `earlier` is that of the output folder's last run.

        It is the flag's, else the one that the course keeps, else `earlier`, else a new one.
        """
        seed = self._chosen_seed(flag, self.default_out)
        if seed is None:
            # `make` builds into the checkout's own dist/, wherever the grading is done later.
            seed = self._chosen_seed(flag, self.root / OUT)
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
        names = [folder.name for folder in folders if folder.is_dir() and folder.name[0] not in "._"]
        return sorted(names, key=numbers.place)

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
            if name in plans:
                raise GradeworkError(f"{where}: {name} is listed twice.")
            plans[name] = plan
        return plans

    def plan(self, name: str) -> AssignmentPolicy:
        return self.plans.get(name, AssignmentPolicy())

    def assignment(self, wanted: str) -> Assignment:
        return Assignment(self, self._full_name(wanted))

    def assignments(self, wanted: tuple[str, ...] = ()) -> list[Assignment]:
        """The assignments with these names, each once, or all if none is named."""
        full_names = dict.fromkeys(self._full_name(name) for name in wanted or self.names)
        return [Assignment(self, name) for name in full_names]

    def matching(self, wanted: str) -> list[str]:
        """The assignments that have this name, or else whose names start with it."""
        wanted = Path(wanted).name.lower()
        found = [name for name in self.names if name.lower() == wanted]
        return found or [name for name in self.names if name.lower().startswith(f"{wanted}_")]

    def _full_name(self, wanted: str) -> str:
        found = self.matching(wanted)
        wanted = Path(wanted).name.lower()
        if not found:
            raise GradeworkError(f"No assignment is called {wanted}. Choose from: {', '.join(self.names)}")
        if len(found) > 1:
            raise GradeworkError(f"Several assignments are called {wanted}. Choose from: {', '.join(found)}")
        return found[0]


class Assignment:
    """One assignment of a course, read and checked.

    `given` names the dropped questions. `withheld` holds those of them whose answers students do not get.
    """

    def __init__(self, course: Course, name: str) -> None:
        self.course = course
        self.name = name
        self.public = course.root / "assignments" / name
        self.private = course.root / "solutions" / name
        self.config_file = self.public / CONFIG_FILE
        _require(self.config_file)
        self.config = migrations.assignment(read_toml(self.config_file, Config))
        if not self.private.is_dir():
            raise GradeworkError(f"{self.private} is missing. If you renamed {self.public}, rename that folder too.")
        reference = self.private / f"{self.config.module}.py"
        _require(reference, f" It is named by the field `module` in {self.config_file}.")
        for path in (self.public / "README.md", self.public / PUBLIC_SUITE, self.private / HIDDEN_SUITE):
            _require(path)
        self.solution = Solution(reference, [question.name for question in self.config.questions])
        for question in self.config.questions:
            self._check_question(question)
        self._check_markers()
        self.given = self.config.dropped
        self.withheld = dropping.withheld(self.solution, self.config)
        self.handed_out = [name for name in self.given if name not in self.withheld]
        self.stubs = numbers.retitled(name, self.solution.stubs(self.handed_out))  # The answer file that students get.
        self.manifest = resolve(name, self.config, self.solution, self.public, self.handed_out)

    def job(self, seed: int = SEED_OF_THIS_PROCESS) -> Job:
        """What a judge needs. Without a seed it gets a random one, which no student can know."""
        job = Job(manifest=self.manifest, root=self.course.root, seed=seed, given=self.given)
        self._check_given(job.given_files())
        return job

    def _check_given(self, files: dict[str, bytes]) -> None:
        """Every submission can import or read the given modules and data, so they must hold no answers."""
        for name, content in files.items():
            is_declared = private.is_declared(name, self.config.hand_out)
            questions = [] if is_declared else self.manifest.holders
            why = private.why_private(name, content, questions)
            if why:
                raise GradeworkError(
                    f"{self.public / name} {why}. Every submission could read it there, so move it elsewhere. "
                    f"A module that is meant for students goes under `hand_out` in {self.config_file}."
                )

    def _check_question(self, question: QuestionConfig) -> None:
        solution = self.solution
        name = question.name
        field = f"{self.config_file}: questions[{name}]"
        if name not in solution.nodes:
            raise GradeworkError(f"{field}.name: {solution.path} defines no {name}.")
        if not any(region.owner == name for region in solution.regions):
            raise GradeworkError(f"{solution.path}: {name} has no BEGIN SOLUTION marker, so it would be handed out.")
        if not ast.get_docstring(solution.nodes[name]):
            raise GradeworkError(f"{solution.path}: {name} needs a docstring, which is its contract.")

        parameters = {"self"}
        for function in [name, *solution.methods_of(name)]:
            parameters.update(solution.parameters(function))
        unknown = set(question.mutates) - parameters
        if unknown:
            raise GradeworkError(f"{field}.mutates: {name} has no parameter {min(unknown)}.")

        # Follow-through lends a worker earlier answers, and they must not carry a later one along.
        in_order = [each.name for each in self.config.questions]
        later = solution.uses(name).intersection(in_order[in_order.index(name) + 1 :])
        if later:
            raise GradeworkError(f"{field}.name: its answer calls {min(later)}, so list that question first.")

    def _check_markers(self) -> None:
        questions = {question.name for question in self.config.questions}
        for region in self.solution.regions:
            if region.owner and region.owner not in questions:
                raise GradeworkError(
                    f"{self.solution.path}, line {region.begin}: {region.owner} has SOLUTION markers but is not among "
                    f"the questions of {self.config_file}. To drop a question, set `given = true` on it."
                )


def _require(path: Path, why: str = "") -> None:
    if not path.is_file():
        raise GradeworkError(f"{path} is missing.{why}")
