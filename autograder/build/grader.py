"""The contents of an autograder zip: what otter's generator makes, with our set-up, entry point and files."""

from __future__ import annotations

import contextlib
import json
import posixpath
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import yaml

import autograder
import hwkit
from autograder.build import markdown, texts, versions
from autograder.course import zipped
from autograder.course.course import COURSE_FILE, Assignment
from autograder.course.seeds import PUBLISHED
from autograder.files import Tree, encoded, read_tree, unzipped, write_tree
from autograder.gradescope.entry import BUNDLE
from autograder.judge.job import JOB_FILE
from autograder.templating import TEMPLATES, render
from hwkit.core.model.manifest import HIDDEN_SUITE, PUBLIC_SUITE, Manifest

SHIPPED = ("judge/", "sandbox/", "gradescope/", "__init__.py", "catalog.py", "errors.py", "files.py", "otter_plugin.py")
ONLY_FOR_STUDENTS = ("student/", "plugin.py", "__main__.py")  # Of the kit.
ONLY_FOR_AUTHORS = ("results/", "equivalents.toml")  # Of a folder in solutions/, like its Markdown.


def zip_name(assignment: str) -> str:
    return f"{assignment}-autograder.zip"


def grader_files(assignment: Assignment, seed: int) -> Tree:
    from otter.generate import main as generate

    manifest = assignment.manifest
    config = {"plugins": ["autograder.otter_plugin.Gradework"], "print_summary": False, "logo": False}
    inputs = {"otter_config.json": json.dumps(config)}
    for question in manifest.questions:
        inputs[f"tests/{question.name}.py"] = render("otter_test.py.txt", question=question)
    bundle = _bundle(assignment, seed)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_tree(Path(), encoded(inputs))
        write_tree(Path(BUNDLE), bundle)
        generate(output_path="out.zip", files=[BUNDLE], python_version=versions.PYTHON)
        tree = unzipped(Path("out.zip"))
    return tree | {
        "run_otter.py": (TEMPLATES / "run_otter.py").read_bytes(),
        "run_autograder": (TEMPLATES / "run_autograder").read_bytes(),
        "setup.sh": render("setup.sh", miniforge=versions.MINIFORGE).encode(),
        "environment.yml": _environment(manifest).encode(),
    }


def engine_files() -> Tree:
    """The parts of Gradework that grading imports, or that a suite or a given module may."""
    engine = read_tree(Path(autograder.__file__).parent)
    tree = {f"autograder/{name}": data for name, data in engine.items() if name.startswith(SHIPPED)}
    return tree | read_tree(Path(hwkit.__file__).parent, "hwkit/", leave_out=ONLY_FOR_STUDENTS)


def seed_changes(names: list[str], out: Path, seed: int) -> Iterator[str]:
    """A sentence for each of these assignments whose autograder zip in `out` was built with another seed."""
    for name in names:
        path = out / zip_name(name)
        before = _seed_in(path)
        if before is None or before == seed:
            continue
        if before == PUBLISHED:
            advice = f"Any student can compute the inputs of seed {PUBLISHED}, so upload a zip with the new seed."
        else:
            advice = f"To keep them, pass --seed {before}, or put seed = {before} in course.toml."
        yield f"The seed changed from {before} to {seed} since {path} was built, and so did the hidden inputs. {advice}"


def _seed_in(path: Path) -> int | None:
    """The seed of an autograder zip, or None if there is no such zip."""
    try:
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read(f"files/{BUNDLE}/{JOB_FILE}"))["seed"]
    except (FileNotFoundError, zipfile.BadZipFile, KeyError):
        return None


def _environment(manifest: Manifest) -> str:
    """Only what grading imports. otter itself is needed to make the zip and for `otter run`, but not in the image."""
    dependencies: list[object] = list(versions.conda_packages(manifest))
    if manifest.packages:
        dependencies += ["pip", {"pip": list(manifest.packages)}]
    return yaml.safe_dump({"name": "otter-env", "channels": ["conda-forge"], "dependencies": dependencies})


def _bundle(assignment: Assignment, seed: int) -> Tree:
    tree = engine_files()
    tree[JOB_FILE] = assignment.job(seed).as_json()
    for name in [PUBLIC_SUITE, *assignment.manifest.files]:
        tree[f"assignments/{assignment.name}/{name}"] = (assignment.public / name).read_bytes()
    for name, data in _private_files(assignment).items():
        tree[f"solutions/{assignment.name}/{name}"] = data
    return tree | _for_marking(assignment)


def _for_marking(assignment: Assignment) -> Tree:
    """What `grade-class --course ZIP` needs beyond the tests. The grader on Gradescope reads none of it."""
    words = texts.of(assignment)
    tree = {COURSE_FILE: zipped.settings(assignment), zipped.TEXTS_FILE: words.model_dump_json(indent=1).encode()}
    shown = "\n\n".join([*markdown.written_questions(words.handout).values(), words.rubric])
    for figure in markdown.figures(shown):
        name = posixpath.normpath(figure)
        if name in words.files:
            tree[f"assignments/{assignment.name}/{name}"] = (assignment.public / name).read_bytes()
    return tree


def _private_files(assignment: Assignment) -> Tree:
    """What grading may read in solutions/. A script that no other file names, as one that draws figures, stays out."""
    tree = read_tree(assignment.private, leave_out=ONLY_FOR_AUTHORS)
    loaded = (assignment.manifest.filename, HIDDEN_SUITE, "mistakes.py", "alternatives.py")
    needed = {}
    for name, data in tree.items():
        if name.endswith(".md"):
            continue
        is_script = name.endswith(".py") and "/" not in name and name not in loaded
        module = name.removesuffix(".py").encode()
        if not is_script or any(module in text for other, text in tree.items() if other != name):
            needed[name] = data
    return needed
