import ast
import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from autograder.course.course import Course

COURSE = Course(Path(__file__).parents[2])


def load(path):
    spec = importlib.util.spec_from_file_location(f"{path.parent.name}_{path.stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def assignment(request):
    """The assignment that the test file is named after."""
    return COURSE.assignment(request.path.stem.removeprefix("test_"))


@pytest.fixture(scope="module")
def ref(assignment):
    return load(assignment.solution.path)


@pytest.fixture(scope="module")
def given(assignment):
    """Loads one of the assignment's given modules by name."""
    return lambda name: load(assignment.public / f"{name}.py")


def in_plain_loops(assignment):
    """The reference's text, with each answer replaced by the first alternative that is named for its loops."""
    text = (assignment.private / "alternatives.py").read_text()
    chosen = {}
    for question, name in re.findall(r'@alternative\("(\w+)"\)\ndef (\w+)', text):
        if re.search(r"loops|row_by_row|image_by_image", name):
            chosen.setdefault(question, name)
    assert chosen
    text = re.sub(r"^(@alternative|from autograder).*\n|\breference\.(?=\w)", "", text, flags=re.MULTILINE)
    for question, name in chosen.items():
        text = re.sub(rf"\b{name}\b", question, text)
    rest = [
        node for node in ast.parse(assignment.solution.path.read_text()).body if getattr(node, "name", "") not in chosen
    ]
    return "\n".join([*map(ast.unparse, rest), text])


@pytest.fixture(params=["reference", "plain loops"])
def right_answer(request, assignment, tmp_path):
    """A file of right answers, fast or slow."""
    if request.param == "reference":
        return assignment.solution.path
    path = tmp_path / assignment.solution.path.name
    path.write_text(in_plain_loops(assignment))
    return path


@pytest.fixture
def rounding(assignment, right_answer):
    """How far `right_answer` may be from exact. Some of the loops keep their results in float32."""
    return 1e-12 if right_answer == assignment.solution.path else 1e-5


@pytest.fixture
def experiment(assignment, tmp_path):
    """Runs the experiment on the reference or another file, and returns its results."""

    def run(*options, file=assignment.solution.path):
        script = assignment.public / "experiment.py"
        command = [sys.executable, script, "--file", file, "--out", tmp_path, *options]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})
        assert list(tmp_path.glob("*.png"))
        return json.loads((tmp_path / "results.json").read_text())

    return run
