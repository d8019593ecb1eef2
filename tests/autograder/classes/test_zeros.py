"""Marks for answers that were started and earn 0. One class is graded once, and each test goes on from a copy."""

import shutil

import pytest

from classroom import table
from marked_class import facts, feedback, grade, hand_in_code, make_class_with_zeros, scores
from support import gradework, replace_in, write

HEADER = "id,question,points,reason\n"
POLICY = "seed = 9\n[late]\npercent_per_day = 10\n[assignments.hw1]\ndue = 2027-02-01T12:00:00-05:00\n"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    home = make_class_with_zeros(tmp_path_factory.mktemp("first"))
    hand_in_code(home, "di", "return np.cumsum(x) * top")
    grade(home)
    return home


@pytest.fixture
def home(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "home")


def row_of(home, name):
    (row,) = [row for row in table(home / "out/grades.csv") if row["name"] == name]
    return row


def test_like_answers_share_a_group_and_wait_without_changing_a_score(first_run):
    page = facts(first_run / "out")
    (question,) = page["questions"]
    groups = {page["teams"][answer["code"]]["names"]: answer["group"] for answer in question["answers"]}
    assert groups["ana"] == groups["bo"] != groups["di"] and "cy" not in groups
    assert set(scores(first_run).values()) == {50} and "staff" not in feedback(first_run, "ana")
    assert "They wait in 2 group(s)" in (first_run / "out/report.html").read_text()


def test_a_mark_that_cannot_be_right_stops_the_run(home):
    write(home, {"out/marks-x.csv": f"{HEADER}1,zero:clip,50,\n2,zero:clip,-1,\n4,zero:clip,49.5,\n"})
    said = grade(home, stops=True)
    assert "line 2: 50 points for zero:clip is not less" in said and "line 3: -1 points" in said
    assert "line 4" not in said
    write(home, {"out/marks-x.csv": f"{HEADER}1,zero:clap,5,\n"})
    assert "zero:clap names no question" in grade(home, stops=True)


def test_a_mark_counts_once_and_only_while_its_code_and_the_tests_stay(home):
    rows = f"{HEADER}1,zero:clip,20,\n2,zero:clip,20,\n3,zero:clip,20,\n4,zero:clip,20,\n"
    write(home, {"out/marks-x.csv": rows, "out/marks-y.csv": rows})
    grade(home)
    assert scores(home) == {"ana": 70, "bo": 70, "cy": 50, "di": 70} and row_of(home, "ana")["clip"] == "20"
    assert "does not count" in row_of(home, "cy")["review"]

    replace_in(home / "class/ana_1_71_answers.py", "x - x.mean()", "x - np.mean(x)")  # Another question's code.
    hand_in_code(home, "bo", "return np.cumsum(x / top)")
    hand_in_code(home, "di", "return np.minimum(x, top)")
    grade(home)
    assert scores(home) == {"ana": 70, "bo": 50, "cy": 50, "di": 100}
    assert "no longer counts" in feedback(home, "bo") and "have changed" in row_of(home, "bo")["review"]

    replace_in(home / "course/solutions/hw1_a/test_hidden.py", "5.0", "6.0")
    grade(home)
    assert scores(home)["ana"] == 50


def test_lateness_reduces_a_mark_and_the_term_counts_it(home):
    write(home, {"course/course.toml": POLICY, "out/marks-x.csv": f"{HEADER}1,zero:clip,20,\n"})
    (home / "class/ana_1_71_answers.py").rename(home / "class/ana_LATE_1_71_answers.py")
    grade(home)
    assert scores(home)["ana"] == 63 and row_of(home, "ana")["late_penalty"] == "7"
    result = gradework("term", home / "out", "--out", home / "term", "--course", home / "course")
    assert result.exit_code == 0, result.output
    (row,) = [row for row in table(home / "term/term.csv") if row["name"] == "ana"]
    assert float(row["hw1_a"]) == 63
