"""The two promises: programs written against a release keep working, and what it stored still opens."""

import csv
import json
import pkgutil
import shutil
import sys

import pytest

from support import COURSE, HW01, ROOT, gradework, run, unpack, write

RELEASED = ROOT / "tests/released"
NAMES = {
    "autograder.catalog": "alternative banned edit mistake reference",
    "autograder.cli": "main",
    "autograder.otter_plugin": "Gradework",
    "autograder.replay": "replay",
    "hwkit.fixtures": "agree check observe rng",
    "hwkit.hub": "FOLDER_HELP fetch",
    "hwkit.lab": "COLOURS Lab LabError read_own_text run",
    "hwkit.mnist": "FOLDER_HELP load",
    "hwkit.plugin": "pytest_addoption",
}
COMMANDS = {
    "list": "",
    "build": "--out --update --seed",
    "sync": "",
    "grade": "--json --explain --seed",
    "verify": "--mutants --question",
    "rehearse": "--seed",
    "grade-class": "--out --gradebook --column --keep-higher --due --jobs --seed",
    "init": "",
    "new": "",
}


@pytest.fixture
def released(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(RELEASED / "format-1.tar.xz", tmp_path))
    return tmp_path


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_every_released_name_imports():
    for module, names in NAMES.items():
        for name in names.split():
            assert pkgutil.resolve_name(f"{module}:{name}") is not None


def test_every_released_command_keeps_its_flags():
    for command, flags in COMMANDS.items():
        assert {*flags.split(), "--course"} <= set(gradework(command, "--help").output.split())


def test_the_stubs_keep_their_signatures():
    for name, signatures in json.loads((RELEASED / "signatures.json").read_text()).items():
        solution = COURSE.assignment(name).solution
        assert {function: solution.signature(function) for function in signatures} == signatures


@pytest.mark.parametrize("hw", ["hw01", pytest.param("hw06", marks=pytest.mark.full)])
def test_a_released_course_scores_as_it_did_in_its_own_output_folder(released, hw):
    out = released / f"out-{hw}"
    before = table(out / "grades.csv")
    result = gradework("grade-class", hw, f"class-{hw}", "--out", out, "--course", "course")
    assert result.exit_code == 0, result.output
    assert [row[: len(before[0])] for row in table(out / "grades.csv")] == before
    assert {f"feedback/{page.name}" for page in (out / "feedback").iterdir()} == {row[-1] for row in before[1:]}


def test_a_released_course_builds_and_verifies(released):
    for command in (["build", "hw01"], ["verify", "hw01"]):
        result = gradework(*command, "--course", "course")
        assert result.exit_code == 0, result.output
    home = unpack(released / f"dist/{HW01.name}-student.zip", released / "new")
    shutil.copy(released / "summed.py", home / HW01.name / "regression.py")
    assert "Public points: 24 of 30" in run(sys.executable, "-m", "pytest", cwd=home).stdout


def test_results_keep_their_fields(released):
    def fields(new, old):
        """`new`, with only the fields that `old` has, and without the wording."""
        if isinstance(old, dict):
            return {
                key: fields(new[key], item) for key, item in old.items() if key not in ("output", "layers", "warning")
            }
        return [fields(*pair) for pair in zip(new, old, strict=True)] if isinstance(old, list) else new

    gradework("grade", "hw01", "summed.py", "--json", "new.json", "--course", "course")
    new, old = (json.loads((released / name).read_text()) for name in ("new.json", "results.json"))
    assert fields(new, old) == fields(old, old)


def test_a_released_explain_script_runs(released):
    wrong, right = (run(sys.executable, "case.py", *file) for file in ([], [HW01.solution.path]))
    assert (wrong.returncode, right.returncode) == (1, 0) and "; expected " in wrong.stdout


def test_a_released_student_folder_works_under_the_next_assignments_kit(released, dist):
    home = unpack(dist / "hw02_backprop-student.zip", released / "student")
    write(home / HW01.name, {"regression.py": (released / "summed.py").read_text()})
    output = run(sys.executable, "-m", "hwkit", "status", "hw01", cwd=home).stdout
    assert "Public points: 24 of 30" in output and "the squared errors are summed" in output
    assert "Hint 1" in run(sys.executable, "-m", "hwkit", "hint", "mse_loss", cwd=home / HW01.name).stdout
    done = run(sys.executable, f"{HW01.name}/experiment.py", cwd=home)
    assert done.returncode == 0 and list((home / HW01.name / "results").glob("*.png")), done.stdout
