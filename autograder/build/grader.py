"""The contents of an autograder zip: what otter's generator makes, with our set-up, entry point and files."""

from __future__ import annotations

import contextlib
import json
import tempfile
import zipfile
from pathlib import Path

import yaml

import autograder
import hwkit
from autograder.build import versions
from autograder.course.course import Assignment
from autograder.files import Tree, read_tree, write_tree
from autograder.gradescope.entry import BUNDLE, JOB_FILE
from autograder.templating import TEMPLATES, render
from hwkit.core.model.manifest import PUBLIC_SUITE, Manifest

SHIPPED = ("judge/", "sandbox/", "gradescope/", "__init__.py", "catalog.py", "errors.py", "files.py", "otter_plugin.py")


def grader_files(assignment: Assignment, seed: int) -> Tree:
    from otter.generate import main as generate

    manifest = assignment.manifest
    config = {"plugins": ["autograder.otter_plugin.Gradework"], "print_summary": False, "logo": False}
    inputs = {
        "otter_config.json": json.dumps(config),
        **{f"tests/{q.name}.py": render("otter_test.py.txt", question=q) for q in manifest.questions},
    }
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_tree(Path(), {name: text.encode() for name, text in inputs.items()})
        write_tree(Path(BUNDLE), _bundle(assignment, seed))
        generate(output_path="out.zip", files=[BUNDLE], python_version=versions.PYTHON)
        with zipfile.ZipFile("out.zip") as archive:
            tree = {name: archive.read(name) for name in archive.namelist()}
    return tree | {
        "run_otter.py": (TEMPLATES / "run_otter.py").read_bytes(),
        "run_autograder": (TEMPLATES / "run_autograder").read_bytes(),
        "setup.sh": render("setup.sh", miniforge=versions.MINIFORGE).encode(),
        "environment.yml": _environment(manifest).encode(),
    }


def _environment(manifest: Manifest) -> str:
    """Only what grading imports. otter itself is needed to make the zip and for `otter run`, but not in the image."""
    extras = ["pip", {"pip": list(manifest.packages)}] if manifest.packages else []
    dependencies = [*versions.conda_packages(manifest), *extras]
    return yaml.safe_dump({"name": "otter-env", "channels": ["conda-forge"], "dependencies": dependencies})


def _bundle(assignment: Assignment, seed: int) -> Tree:
    engine = read_tree(Path(autograder.__file__).parent)
    public, private = f"assignments/{assignment.name}/", f"solutions/{assignment.name}/"
    return {
        JOB_FILE: json.dumps(assignment.job(seed).to_dict(), indent=1).encode(),
        **{f"autograder/{name}": data for name, data in engine.items() if name.startswith(SHIPPED)},
        **read_tree(Path(hwkit.__file__).parent, "hwkit/"),
        **{
            name: data
            for name, data in read_tree(assignment.public, public).items()
            if name.endswith(PUBLIC_SUITE) or name.removeprefix(public) in assignment.manifest.files
        },
        **{name: data for name, data in read_tree(assignment.private, private).items() if not name.endswith(".md")},
    }
