"""Making papers: whose code they show, and what a second run does."""

import json

import pytest

from autograder.errors import GradeworkError
from autograder.quiz.command import replaced_papers, require_papers_kept
from quizzes import PEOPLE, stored_quiz
from support import REFERENCE, gradework, write

OWN = (
    REFERENCE
    + """
def add_bias(X):
    print("shape", X.shape)
    column = np.ones((X.shape[0], 1))  # (N, 1)
    assert column.shape == (len(X), 1)
    return np.concatenate((column, X), axis=1)
"""
)
WRONG = OWN.replace("(column, X)", "(X, column)")


def quiz(home, *options, seed=9):
    arguments = ["--out", home / "quiz", "--question", "add_bias", "--seed", seed, "--jobs", 1]
    return gradework("quiz", "hw01", *options, *arguments)


def papers(home):
    return {paper["id"]: paper for paper in json.loads((home / "quiz/quiz.json").read_bytes())["papers"]}


def test_a_marked_paper_is_never_replaced(tmp_path):
    last = stored_quiz(tmp_path, people=PEOPLE[:2])
    longer = stored_quiz(tmp_path)
    other = stored_quiz(tmp_path, people=PEOPLE[:1], rows=(6,) * 5)
    assert replaced_papers(last, other, tmp_path) == ["Ana Ruiz (007)", "Bo Chen (8)"]
    write(tmp_path, {"marked.json": "{}"})
    assert replaced_papers(last, longer, tmp_path) == []
    with pytest.raises(GradeworkError, match="have been marked"):
        replaced_papers(last, other, tmp_path)


def test_a_paper_that_may_have_been_sat_is_not_dropped(tmp_path):
    last = stored_quiz(tmp_path, people=PEOPLE[:2])
    require_papers_kept(last, stored_quiz(tmp_path), tmp_path)
    for people in (PEOPLE[1:], []):  # The late hand-ins alone, or no download at all.
        with pytest.raises(GradeworkError, match="Ana Ruiz"):
            require_papers_kept(last, stored_quiz(tmp_path, people=people), tmp_path)


@pytest.mark.full
def test_papers_show_right_answers_alone_and_stay_as_they_are_once_marked(tmp_path):
    download = write(tmp_path / "class", {"ana/regression.py": OWN, "bo/regression.py": WRONG})
    assert quiz(tmp_path, download).exit_code == 0
    first = papers(tmp_path)
    assert not first["ana"]["collect"]
    for item in first["ana"]["items"]:
        assert "column = np.ones" in item["code"]
        assert not any(word in item["code"] for word in ("print", "assert", "(N, 1)"))
    assert first["bo"]["collect"]
    assert not any("column" in item["code"] for item in first["bo"]["items"])

    write(tmp_path, {"answers.csv": f"id,answers\nana,{'A' * len(first['ana']['items'])}\n"})
    assert quiz(tmp_path, "--responses", tmp_path / "answers.csv").exit_code == 0
    write(download, {"al/notes.txt": "Late, and no code."})
    assert quiz(tmp_path, download).exit_code == 0
    second = papers(tmp_path)
    assert second.pop("al")["collect"]
    assert second == first

    write(download, {"bo/regression.py": OWN})
    result = quiz(tmp_path, download)
    assert "have been marked, and this run would replace those of bo" in result.output
    assert papers(tmp_path)["bo"] == first["bo"]


@pytest.mark.full
def test_without_a_download_there_are_five_versions_and_a_rerun_says_what_it_replaces(tmp_path):
    assert quiz(tmp_path).exit_code == 0
    page = (tmp_path / "quiz/papers.html").read_bytes()
    assert [paper["version"] for paper in papers(tmp_path).values()] == [1, 2, 3, 4, 5]
    assert "no longer hold" not in quiz(tmp_path).output
    assert (tmp_path / "quiz/papers.html").read_bytes() == page
    assert "no longer hold" in quiz(tmp_path, seed=10).output


@pytest.mark.parametrize(
    ("files", "options", "said"),
    [
        ({"quiz/run.json": "{}"}, [], "holds grades"),
        ({"quiz/quiz.json": '{"format": 2}'}, [], "a newer Gradework"),
        ({}, ["--question", "nothing"], "No question is called nothing"),
        ({}, ["--responses", __file__], "holds no papers to mark"),
    ],
)
def test_a_run_that_cannot_be_meant_stops_at_once(files, options, said, tmp_path):
    write(tmp_path, files)
    assert said in quiz(tmp_path, *options).output


def test_no_other_command_writes_into_the_folder_of_a_quiz(tmp_path):
    stored_quiz(tmp_path / "quiz")
    download = write(tmp_path / "class", {"ana/regression.py": OWN})
    for command in (["grade-class", "hw01", download], ["term", download]):
        assert "holds a quiz" in gradework(*command, "--out", tmp_path / "quiz").output
