"""The autograder zip, used as Gradescope and otter use it: unpacked elsewhere, where Gradework is not installed."""

import json
import sys
from pathlib import Path

import jsonschema
import pytest

from support import COURSE, HW01, SEED, SUMMED, entry, graded_by_zip, lost, run, succeed, unpack, write

VISIBILITY = {"enum": ["hidden", "after_due_date", "after_published", "visible"]}
TEXT = {"type": "string", "maxLength": 100_000}
NUMBER = {"type": "number"}
FORMAT = {"enum": ["text", "html", "simple_format", "md", "ansi"]}
SHARED_FIELDS = {
    "score": NUMBER,
    "output": TEXT,
    "output_format": FORMAT,
    "visibility": VISIBILITY,
    "extra_data": {"type": "object"},
}
TEST_FIELDS = {
    **SHARED_FIELDS,
    "max_score": NUMBER,
    "name": TEXT,
    "number": TEXT,
    "tags": {"items": TEXT},
    "status": {"enum": ["passed", "failed"]},
}
RESULTS_FIELDS = {
    **SHARED_FIELDS,
    "execution_time": NUMBER,
    "stdout_visibility": VISIBILITY,
    "test_output_format": FORMAT,
    "test_name_format": FORMAT,
    "tests": {"items": {"additionalProperties": False, "properties": TEST_FIELDS}},
}
GRADESCOPE = {"required": ["score", "tests"], "additionalProperties": False, "properties": RESULTS_FIELDS}

HW06 = COURSE.assignment("hw06")
TRANSPOSED = HW06.solution.text + "\ndef causal_mask(n): return torch.ones(n, n).triu().bool()"
# For a numpy and a torch assignment: a question, a wrong version of the reference, and a word of its diagnosis.
WRONG = {
    HW01.name: ("mse_loss", SUMMED, "summed"),
    HW06.name: ("causal_mask", TRANSPOSED, "cause"),
}


class Image:
    """An unpacked zip, and a Python that has only the zip's packages."""

    def __init__(self, assignment, source, python):
        self.assignment = assignment
        self.source = source
        self.python = python
        self.private = source / "files/gradework/solutions" / assignment.name

    def grade(self, text):
        results = graded_by_zip(self.source, {self.assignment.manifest.filename: text}, self.python)
        jsonschema.validate(results, GRADESCOPE)
        assert f"version {self.assignment.manifest.version}" in results["output"]
        return results


@pytest.fixture(params=[HW01.name, pytest.param(HW06.name, marks=pytest.mark.full)])
def image(request, dist, image_python, tmp_path):
    source = unpack(dist / f"{request.param}-autograder.zip", tmp_path / "autograder/source")
    return Image(COURSE.assignment(request.param), source, image_python(source))


def test_the_image_has_neither_gradework_nor_otter(image):
    for module in ("autograder", "otter", "jupyter_server", "playwright"):
        assert "ModuleNotFoundError" in run(image.python, "-c", f"import {module}", cwd="/").stdout


def test_a_wrong_answer_is_diagnosed_and_costs_its_own_question(image):
    question, wrong, word = WRONG[image.assignment.name]
    results = image.grade(wrong)
    assert lost(results) == {question}
    assert word in entry(results, question)["output"]


def test_what_is_prepared_is_kept_and_closed_to_submissions_and_never_stale(image):
    right = image.assignment.solution.text
    assert image.grade(right)["score"] == 100
    (prepared,) = image.source.rglob("prepared-*")
    written = prepared.stat().st_mtime_ns

    peeked = image.grade(f"{right}\nopen({str(prepared)!r}, 'rb')")
    is_refused = "PermissionError" in peeked["tests"][0]["output"]
    assert is_refused or "read the reference" in peeked["extra_data"]["warning"]
    assert prepared.stat().st_mtime_ns == written

    question = image.assignment.manifest.names[0]
    write(image.private, {image.assignment.manifest.filename: f"{right}\ndef {question}(*_): raise ValueError"})
    assert image.grade(right)["extra_data"]["status"] == "grader_error"


def test_a_broken_suite_is_no_grade_and_only_the_staff_see_why(image):
    write(image.private, {"test_hidden.py": "raise ValueError('a secret')"})
    results = image.grade(image.assignment.solution.text)
    assert "not your grade" in results["output"]
    assert results["extra_data"]["status"] == "grader_error"
    assert [test["visibility"] for test in results["tests"] if "a secret" in test["output"]] == ["hidden"]


@pytest.mark.full
@pytest.mark.parametrize("name", WRONG)
def test_stock_otter_run_gives_the_same_scores(dist, tmp_path, name):
    assignment = COURSE.assignment(name)
    _, wrong, _ = WRONG[name]
    source = unpack(dist / f"{name}-autograder.zip", tmp_path / "autograder/source")
    scores = {
        assignment.solution.text: 100,
        assignment.solution.stubs(): 0,
        wrong: graded_by_zip(source, {assignment.manifest.filename: wrong})["score"],
    }
    assert scores[wrong] < 100
    otter = Path(sys.executable).with_name("otter")
    file = tmp_path / assignment.manifest.filename
    for text, score in scores.items():
        file.write_text(text)
        done = run(otter, "run", "-a", dist / f"{name}-autograder.zip", file, cwd=tmp_path)
        assert done.returncode == 0, done.stdout
        assert json.loads((tmp_path / "results.json").read_text())["score"] == score


@pytest.mark.full
def test_the_same_seed_builds_the_same_zips_and_another_changes_only_the_graders(dist, tmp_path):
    """So no student zip can hold a hidden expected value."""
    student = f"{HW01.name}-student.zip"
    grader = f"{HW01.name}-autograder.zip"
    for seed in (SEED, 7):
        out = tmp_path / str(seed)
        succeed("build", "hw01", "--course", COURSE.root, "--out", out, "--seed", seed)
        assert (out / student).read_bytes() == (dist / student).read_bytes()
        assert ((out / grader).read_bytes() == (dist / grader).read_bytes()) == (seed == SEED)
