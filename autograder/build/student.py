"""The contents of a student zip."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import tomlkit

import hwkit
from autograder.build import allowed, handout, markdown, notices, references, versions
from autograder.build.notebook import notebook
from autograder.build.page import page
from autograder.course import dropping, migrations
from autograder.course.course import CONFIG_FILE, POLICY_FILE, Assignment, Course
from autograder.errors import GradeworkError
from autograder.files import Tree, encoded, read_tree
from autograder.judge.job import packaged_course
from autograder.templating import TEMPLATES, render
from hwkit.core.loading.submissions import UNTOUCHED
from hwkit.core.model.manifest import HIDDEN_SUITE, MANIFEST_FILE, PUBLIC_SUITE, distribution_of
from hwkit.student.updates import news

ANSWERS_FILE = "answers.md"
AGENTS_FILE = "AGENTS.md"  # Where coding assistants look for their instructions.


def check_sources(assignment: Assignment) -> None:
    """Stop for whatever keeps the student zip from being made, as far as that shows without running a test."""
    allowed.of_assignment(assignment)
    allowed.of_template(assignment.course)
    handout.render(assignment, costs={})
    suites = [assignment.public / PUBLIC_SUITE, assignment.private / HIDDEN_SUITE]
    dropping.require_unneeded(assignment.solution, assignment.config, assignment.config_file, suites)


def assignment_files(assignment: Assignment, costs: handout.Costs | None = None) -> Tree:
    """The assignment's own folder, but for its recording. Stubs and handout are made afresh."""
    tree = allowed.of_assignment(assignment)
    tree.setdefault("conftest.py", (TEMPLATES / "conftest.py.txt").read_bytes())
    tree |= encoded(_made_files(assignment, costs))
    return {f"{assignment.name}/{name}": data for name, data in tree.items()}


def wrapper(course: Course, assignments: list[Assignment]) -> Tree:
    """What lies around the assignments' folders: the README, the project file and the kit."""
    manifests = [assignment.manifest for assignment in assignments]
    tree = allowed.of_template(course)
    for name in ("README.md", "pyproject.toml"):
        if name not in tree:
            raise GradeworkError(f"{course.template / name} is missing.")
    tree["README.md"] = migrations.student_readme(tree["README.md"].decode(), manifests[0]).encode()
    project = tomlkit.parse(tree["pyproject.toml"])
    project["project"]["dependencies"] = versions.test_requirements(manifests)
    tree["pyproject.toml"] = tomlkit.dumps(project).encode()
    policy = notices.policy(course)
    if policy:
        if AGENTS_FILE in tree:
            raise GradeworkError(f"{POLICY_FILE} would replace {course.template / AGENTS_FILE}. Keep one of the two.")
        tree[AGENTS_FILE] = policy.encode()
    tree |= read_tree(Path(hwkit.__file__).parent, "hwkit/")
    # The kit is under Gradework's licence whatever the course is under. A course's template may have its own.
    licence = (packaged_course() / "LICENSE").read_bytes()
    tree["hwkit/LICENSE"] = licence
    tree.setdefault("LICENSE", licence)
    return tree


def without_answers(assignment: Assignment, tree: Tree) -> Tree:
    """`tree` as an update: nothing in it replaces what a student wrote. The stubs come along to be read."""
    folder = assignment.name
    update = dict(tree)
    update[f"{folder}/stubs.txt"] = update.pop(f"{folder}/{assignment.manifest.filename}")
    update.pop(f"{folder}/{assignment.manifest.module}.ipynb")
    update.pop(f"{folder}/{ANSWERS_FILE}", None)
    shipped = json.dumps(sorted(update), indent=4)
    # This file makes the zip a program.
    update["__main__.py"] = render("update.py.txt", name=folder, shipped=shipped).encode()
    return update


def _made_files(assignment: Assignment, costs: handout.Costs | None) -> dict[str, str]:
    """The files that a build writes for students."""
    manifest = assignment.manifest
    readme = handout.render(assignment, costs or {})
    cells = notebook(assignment, handout.render(assignment, costs or {}, in_notebook=True))
    requirements = versions.test_requirements([manifest]) + versions.STUDENT_EXTRAS
    requirements += [distribution_of(package) for package in manifest.packages]
    for_experiment = ["-r requirements.txt", *assignment.config.experiment_packages]
    texts = {
        manifest.filename: assignment.stubs,
        f"{manifest.module}.ipynb": cells,
        UNTOUCHED.format(hashlib.sha256(cells.encode()).hexdigest()): "",
        "README.md": readme,
        "handout.html": page(readme, manifest.title, assignment.public),
        "requirements.txt": "\n".join(requirements) + "\n",
        "requirements-experiment.txt": "\n".join(for_experiment) + "\n",
        "hwkit.py": (TEMPLATES / "hwkit_link.py").read_text(encoding="utf-8"),
        MANIFEST_FILE: json.dumps(asdict(manifest), indent=1),
        news.CURRENT: news.Text.of(manifest.version, readme, assignment.stubs, cells).to_json(),
    }
    if assignment.config.divided:
        texts[CONFIG_FILE] = _without_markers(assignment)
    questions = list(markdown.written_questions(readme).values())
    if questions:
        texts[ANSWERS_FILE] = render("answers.md", title=manifest.title, questions=questions)
    return texts


def _without_markers(assignment: Assignment) -> str:
    """Its `assignment.toml`, with the prerequisites as the handout gives them."""
    config = tomlkit.parse(references.read(assignment.config_file))
    config["prerequisites"] = references.prerequisites(assignment)
    return tomlkit.dumps(config)
