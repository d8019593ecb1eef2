"""The contents of a student zip."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import tomlkit

import hwkit
from autograder.build import handout, versions
from autograder.build.notebook import notebook
from autograder.build.page import WRITTEN, page
from autograder.course.course import Assignment, Course
from autograder.errors import GradeworkError
from autograder.files import Tree, read_tree
from autograder.judge.job import packaged_course
from autograder.templating import TEMPLATES, render
from hwkit.core.loading.submissions import UNTOUCHED
from hwkit.core.model.manifest import HIDDEN_SUITE, MANIFEST_FILE, distribution_of

ANSWERS_FILE = "answers.md"
LEFT_BY_RUNS = ("results/", "pictures/")
PRIVATE_NAMES = {HIDDEN_SUITE, "mistakes.py", "alternatives.py", "equivalents.toml", "rubric.md"}


def assignment_files(assignment: Assignment) -> Tree:
    """The assignment's own folder, but for its recording. Stubs and handout are made afresh."""
    manifest, markdown = assignment.manifest, handout.render(assignment, with_costs=True)
    tree = {name: data for name, data in read_tree(assignment.public).items() if not name.startswith(LEFT_BY_RUNS)}
    for name in tree:
        if Path(name).name in PRIVATE_NAMES or (assignment.public / name).is_symlink():
            raise GradeworkError(
                f"{assignment.public / name} is a link or belongs under solutions/: students would get it."
            )
    requirements = versions.test_requirements([manifest]) + versions.STUDENT_EXTRAS
    texts = {
        manifest.filename: assignment.solution.stubs(assignment.given),
        "README.md": markdown,
        "handout.html": page(markdown, manifest.title, assignment.public),
        "requirements.txt": "\n".join([*requirements, *map(distribution_of, manifest.packages), ""]),
        "requirements-experiment.txt": "\n".join(["-r requirements.txt", *assignment.config.experiment_packages, ""]),
        "hwkit.py": (TEMPLATES / "hwkit_link.py").read_text(encoding="utf-8"),
        MANIFEST_FILE: json.dumps(asdict(manifest), indent=1),
    }
    cells = notebook(assignment, handout.render(assignment, with_costs=True, in_notebook=True))
    texts |= {f"{manifest.module}.ipynb": cells, UNTOUCHED.format(hashlib.sha256(cells.encode()).hexdigest()): ""}
    tree.setdefault("conftest.py", (TEMPLATES / "conftest.py.txt").read_bytes())
    if questions := WRITTEN.findall(markdown):
        texts[ANSWERS_FILE] = render("answers.md", title=manifest.title, questions=questions)
    tree |= {name: text.encode() for name, text in texts.items()}
    return {f"{assignment.name}/{name}": data for name, data in tree.items()}


def wrapper(course: Course, assignments: list[Assignment]) -> Tree:
    """What lies around the assignments' folders: the README, the project file and the kit."""
    template, manifests = course.root / "student_template", [assignment.manifest for assignment in assignments]
    tree = {name: data for name, data in read_tree(template).items() if not name.startswith("hwkit/")}
    if missing := {"README.md", "pyproject.toml"} - set(tree):
        raise GradeworkError(f"{template / min(missing)} is missing.")
    first, readme = manifests[0], tree["README.md"].decode()
    for field, value in {"assignment": first.name, "file": first.filename, "question": first.names[0]}.items():
        readme = readme.replace("{{" + field + "}}", value)
    project = tomlkit.parse(tree["pyproject.toml"])
    project["project"]["dependencies"] = versions.test_requirements(manifests)
    tree |= {"README.md": readme.encode(), "pyproject.toml": tomlkit.dumps(project).encode()}
    # The kit is under Gradework's licence whatever the course is under. A course's template may have its own.
    licence = (packaged_course() / "LICENSE").read_bytes()
    return {"LICENSE": licence} | tree | read_tree(Path(hwkit.__file__).parent, "hwkit/") | {"hwkit/LICENSE": licence}


def without_answers(assignment: Assignment, tree: Tree) -> Tree:
    """`tree` as an update: nothing in it replaces what a student wrote. The stubs come along to be read."""
    stubs, written = (f"{assignment.name}/{name}" for name in (assignment.manifest.filename, ANSWERS_FILE))
    theirs = (stubs, written, f"{assignment.name}/{assignment.manifest.module}.ipynb")
    kept = {name: data for name, data in tree.items() if name not in theirs} | {
        f"{assignment.name}/stubs.txt": tree[stubs]
    }
    script = render("update.py.txt", name=assignment.name, shipped=json.dumps(sorted(kept), indent=4))
    return kept | {"__main__.py": script.encode()}  # Which makes the zip a program.
