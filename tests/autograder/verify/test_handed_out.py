"""`verify` tries the experiment and the notebook with the reference's answers."""

import re
import shutil

import pytest

from autograder.course.course import Course
from autograder.verify import handed_out
from support import ROOT, gradework, replace_in, succeed, write
from tiny import Parts, tiny_course

EXPERIMENT = """
from pathlib import Path
from hwkit import lab

def main(lab):
    assert lab.hw.doubled(-2) == 4
    lab.result("it", {}, "Done.")

lab.run(main, Path(__file__).with_name("tiny.py"))
"""


def with_experiment(root, value, settings=""):
    tiny_course(root, {"doubled": Parts()}, settings)
    write(root / "assignments/tiny", {"experiment.py": EXPERIMENT.format(value)})
    replace_in(root / "assignments/tiny/README.md", "# Tiny\n", "# Tiny\n\n## Run\n\n`python tiny/experiment.py`\n")
    return root


def experiment_errors(root):
    return [finding.text for finding in handed_out.experiment_findings(Course(root).assignment("tiny"))]


def test_a_working_experiment_runs_on_the_reference_and_leaves_nothing_in_the_course(tmp_path):
    root = with_experiment(tmp_path, "1")
    before = set(root.rglob("*"))
    assert experiment_errors(root) == []
    assert set(root.rglob("*")) == before


def test_an_experiment_that_fails_is_an_error_unless_it_is_left_out(tmp_path):
    root = with_experiment(tmp_path, "lab.hw.doubled(1).halved")
    result = gradework("verify", "--course", root)
    assert result.exit_code == 1
    assert "no attribute 'halved'" in result.output
    assert f'{root}/assignments/tiny/experiment.py", line 7' in result.output
    assert "No experiment was run." in succeed("verify", "--no-experiment", "--strict", "--course", root)


def test_a_cut_question_is_noticed_where_no_run_comes(tmp_path):
    root = with_experiment(tmp_path, "lab.hw.halved(1) if False else 0")
    result = gradework("verify", "--no-experiment", "--course", root)
    assert result.exit_code == 1 and "experiment.py, line 7: the experiment uses halved" in result.output


def test_an_experiment_that_lacks_a_package_is_an_error_that_says_what_to_install(tmp_path):
    root = with_experiment(tmp_path, "__import__('absent_here')", 'experiment_packages = ["absent-here>=1"]\n')
    (error,) = experiment_errors(root)
    assert "pip install 'absent-here>=1'" in error


def test_an_experiment_that_never_ends_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(handed_out, "EXPERIMENT_MINUTES", 0.002)
    (error,) = experiment_errors(with_experiment(tmp_path, "__import__('time').sleep(600)"))
    assert "had not ended" in error


def test_a_notebook_whose_cells_fail_in_their_order_is_an_error(tmp_path):
    root = tiny_course(tmp_path, {"doubled": Parts()})
    with (root / "solutions/tiny/tiny.py").open("a") as reference:
        reference.write('\n\nFOUR = globals()["doubled"](2)\n')
    write(root / "assignments/tiny", {"experiment.py": ""})
    succeed("sync", "--course", root)
    output = gradework("verify", "--course", root).output
    assert re.search("ERROR .*the notebook's cell .* fails: KeyError", output), output
    assert "advice: The notebook has no cell for the experiment" in output


@pytest.mark.full
def test_hw02_without_train_perceptron_has_a_broken_experiment(tmp_path):
    for part in ("assignments/hw02_backprop", "solutions/hw02_backprop", "student_template"):
        shutil.copytree(ROOT / part, tmp_path / part, ignore=shutil.ignore_patterns("__pycache__", "hwkit"))
    assignment = Course(tmp_path).assignment("hw02")
    cut = "\n".join(assignment.solution.lines_of(assignment.solution.nodes["train_perceptron"]))
    assignment.solution.text = assignment.solution.text.replace(cut, "")
    (finding,) = handed_out.experiment_findings(assignment)
    assert "train_perceptron" in finding.text and not finding.is_advice
