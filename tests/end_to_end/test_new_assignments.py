"""The assignments that `gradework new` makes, and through one of them, measured questions."""

import pytest

from autograder.course.course import Course
from autograder.judge.client import Judge
from support import SEED, entry, gradework, replace_in, results_of, succeed, write
from tiny import Parts, tiny_course

# Fails if the worker's memory holds an array of the size of the labels.
LOOKS_FOR_THE_LABELS = """
import gc
right = classify
def classify(*arguments):
    for holder in gc.get_objects():
        for held in gc.get_referents(holder):
            assert type(held) is not np.ndarray or held.shape not in [(1400,), (800,)]
    return right(*arguments)
"""


def new_assignment(folder, kind):
    root = tiny_course(folder / "course", {"double": Parts()})
    succeed("new", "hw14_x", "--kind", kind, "--course", root)
    return Course(root).assignment("hw14")


@pytest.mark.parametrize("kind", ["class", "measured"])
def test_each_kind_of_new_assignment_verifies(tmp_path, kind):
    assignment = new_assignment(tmp_path, kind)
    assert "Verified" in succeed("verify", "hw14", "--mutants", "--strict", "--course", assignment.course.root)


def test_verify_tries_constants_on_a_measured_question_without_training_again(tmp_path):
    assignment = new_assignment(tmp_path, "measured")
    log = tmp_path / "runs"
    replace_in(assignment.solution.path, "    return (", f"    open({str(log)!r}, 'ab', 0).write(b'.')\n    return (")
    replace_in(assignment.public / "assignment.toml", "at = 0.7", "at = 0.3")
    output = gradework("verify", "hw14", "--question", "classify", "--course", assignment.course.root).output
    assert "an answer of zeros earns 50%" in output
    assert "an answer of ones earns 50%" in output
    assert len(log.read_text()) == 2 * 4  # The reference and its one edit, on four sets.


def test_a_measured_question_pays_in_tiers_and_keeps_its_labels(tmp_path):
    assignment = new_assignment(tmp_path, "measured")
    scores = {
        assignment.solution.text + LOOKS_FOR_THE_LABELS: 100,
        "import numpy as np\ndef classify(X, y, Z): return (np.hypot(*Z.T) > 0.9) * 1": 50,
        "import numpy as np\ndef classify(X, y, Z): return np.ones(len(Z), int)": 0,
    }
    with Judge(assignment.job(SEED)) as judge:
        for text, score in scores.items():
            results = results_of(judge, write(tmp_path / "work", {"x.py": text}))
            (row,) = results["leaderboard"]
            assert results["score"] == score
            assert row["name"] == "accuracy"
            assert row["order"] == "desc"
            assert f"accuracy is {row['value']:.4g}" in entry(results, "classify", hidden=True)["output"]
