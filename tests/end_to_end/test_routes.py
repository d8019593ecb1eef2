"""The zip, `grade` and `grade-class` give one score, even to answers that depend on what is around them."""

import json

import pytest

from support import COURSE, HW01, SEED, graded_by_zip, rows_of, starting_with, succeed, unpack, write

# hw01's grader has no torch, though the instructor's computer has.
WITH_TORCH = """
import torch
return torch.linalg.lstsq(torch.tensor(X * 1.0), torch.tensor(y * 1.0)[:, None], driver="gelsd").solution[:, 0].numpy()
"""
# One public and one hidden case have this shape. The hidden one would fail if it found the public one's file.
WITH_A_CACHE = """
import os
if X.shape == (1, 1):
    if not os.path.exists("loss.npy"):
        np.save("loss.npy", np.mean((X @ w - y) ** 2))
    return float(np.load("loss.npy"))
"""
ANSWERS = {
    "torch": starting_with("fit_closed_form", WITH_TORCH),
    "cache": starting_with("mse_loss", WITH_A_CACHE),
}
OPTIONS = ("--course", COURSE.root, "--seed", SEED)


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    files = {f"{name}/regression.py": text for name, text in ANSWERS.items()}
    return write(tmp_path_factory.mktemp("class"), files)


@pytest.fixture(scope="module")
def grades(download, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    succeed("grade-class", "hw01", download, "--out", out, "--jobs", 1, *OPTIONS)
    return {row["name"]: row for row in rows_of(out / "grades.csv")}


@pytest.fixture(scope="module")
def source(dist, tmp_path_factory):
    return unpack(dist / f"{HW01.name}-autograder.zip", tmp_path_factory.mktemp("autograder") / "source")


def points(results):
    return {test["name"]: test["score"] for test in results["tests"] if "score" in test}


@pytest.mark.parametrize("name", ANSWERS)
def test_one_score_by_every_route(source, image_python, download, grades, tmp_path, name):
    by_zip = graded_by_zip(source, {"regression.py": ANSWERS[name]}, image_python(source))
    succeed("grade", "hw01", download / name, "--json", tmp_path / "results.json", *OPTIONS)
    by_grade = json.loads((tmp_path / "results.json").read_text())
    assert by_zip["score"] > 50
    assert points(by_grade) == points(by_zip)
    assert float(grades[name]["score"]) == by_grade["score"] == by_zip["score"]
