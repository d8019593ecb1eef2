"""Marking, from files as people save them, and the scores in the term."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.classes.identity.person import Person
from autograder.classes.output.record import RunRecord, StoredGrade
from autograder.errors import GradeworkError
from autograder.quiz import responses
from classroom import table, tiny_course
from quizzes import PEOPLE, stored_quiz, with_right
from support import gradework, write


@pytest.fixture
def keys(tmp_path):
    return [paper.key for paper in stored_quiz(tmp_path / "quiz").papers]


def mark(home, text, *options, hw="hw01"):
    write(home, {"answers.csv": text})
    arguments = ["--out", home / "quiz", "--responses", home / "answers.csv", *options]
    return gradework("quiz", hw, *arguments, as_typed=True)


def points(home):
    return {row["id"]: row["points"] for row in table(home / "quiz/scores.csv")}


def test_each_right_item_is_a_point_and_each_item_has_a_rate(tmp_path, keys):
    result = mark(tmp_path, f"id,answers\n007,{keys[0]}\n8,{with_right(keys[1], 1)}\n")
    assert points(tmp_path) == {"007": "5", "8": "1"}
    assert "Item 1: center, consequence: 100% of 2 right" in result.output
    assert "Item 2: center, consequence: 50% of 2 right" in result.output
    assert "1 paper(s) have no answers, and no score: Cy" in result.output
    gaps = (tmp_path / "quiz/results.html").read_text().partition("Homework and quiz")[2].partition("<h2>")[0]
    assert "Bo Chen" in gaps
    assert "Ana" not in gaps


def test_a_file_from_a_spreadsheet_gives_the_same_scores(tmp_path, keys):
    spaced = " ".join(keys[0].lower())
    rows = ["Quiz 1;;", "Name;Student ID;Answers", f"A;7;{spaced}", f"B;BO@example.edu;'-{keys[1][1:]}", ";;"]
    mark(tmp_path, "\ufeff" + "\r\n".join([*rows, "C;1,234,567;_E*?.", "D;9;"]))
    assert points(tmp_path) == {"007": "5", "8": "4", "1234567": "0"}


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("8,ABCD,", "line 2: 'ABCD' is not 5 answers"),
        ("8,AB DA,", "is not 5 answers"),
        ("8,#NAME?,", "is not 5 answers"),
        ("9,ABCDA,", "no paper has the id 9"),
        (",ABCDA,", "have no id"),
        ("8,ABCDA,\nbo@example.edu,ABCDB,", "line 3: bo@example.edu has other answers in line 2"),
        ("8,ABCDA,6", "not 6"),
        ("8,,", "holds no answers"),
    ],
)
def test_a_doubtful_row_stops_the_marking(rows, said, tmp_path, keys):
    result = mark(tmp_path, f"id,answers,version\n{rows}\n")
    assert result.exit_code == 1
    assert said in result.output
    assert not (tmp_path / "quiz/scores.csv").exists()


def test_a_second_marking_drops_nobody_unasked(tmp_path, keys):
    mark(tmp_path, f"id,answers\n007,{keys[0]}\n")
    assert "had answers of 007" in mark(tmp_path, f"id,answers\n8,{keys[1]}\n").output
    assert points(tmp_path) == {"007": "5"}
    mark(tmp_path, f"id,answers\n8,{keys[1]}\n", "--forget")
    assert points(tmp_path) == {"8": "5"}


def test_papers_without_names_are_marked_by_their_version(tmp_path):
    second = stored_quiz(tmp_path / "quiz", people=[]).papers[1].key
    assert "needs its paper's `version`" in mark(tmp_path, f"id,answers\n55,{second}\n").output
    mark(tmp_path, f"id,version,answers\n55,2,{second}\n=1+1,2,{with_right(second, 3)}\n")
    assert points(tmp_path) == {"55": "5", "'=1+1": "3"}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(cell=st.text("ABCDEabx -_,'\"\n", max_size=10))
def test_any_cell_is_five_answers_in_its_order_or_an_error(cell, tmp_path_factory):
    home = tmp_path_factory.getbasetemp() / "any-cell"
    quiz = stored_quiz(home, people=PEOPLE[:1])
    write(home, {"answers.csv": 'id,answers\n7,"{}"\n'.format(cell.replace('"', '""'))})
    try:
        (response,) = responses.read(home / "answers.csv", quiz).responses
    except GradeworkError:
        return
    assert len(response.answers) == 5
    assert response.answers.replace("-", "") == "".join(filter(str.isalpha, cell)).upper()


def test_a_marked_quiz_counts_in_the_term_with_its_own_weight(tmp_path):
    tiny_course(tmp_path, "hw1_topic")
    grades = [StoredGrade(name=each.name, id=each.id, keys=each.keys, status="graded", score=100) for each in PEOPLE]
    run = RunRecord(assignment="hw1_topic", title="Topic", total=100, grades=grades)
    policy = '[assignments.hw1]\nweight = 3\nquiz = { weight = 1, excused = ["1234567"] }\n'
    book = "Student,ID,SIS User ID,Quiz: Homework 1 (8)\nPoints Possible,,,10\nAna Ruiz,1,007,\n"
    write(tmp_path, {"course.toml": policy, "hw1/run.json": run.dumped(), "book.csv": book})
    key = stored_quiz(tmp_path / "quiz", "hw1_topic").papers[0].key

    def term():
        options = ["--out", tmp_path / "term", "--course", tmp_path, "--gradebook", tmp_path / "book.csv"]
        return gradework("term", tmp_path / "hw1", tmp_path / "quiz", *options)

    assert "not marked yet" in term().output
    mark(tmp_path, f"id,answers\n007,{with_right(key, 3)}\n", "--course", tmp_path, hw="hw1")
    assert term().exit_code == 0
    rows = table(tmp_path / "term/term.csv")
    assert [(row["hw1_topic-quiz"], row["total"]) for row in rows] == [("3", "90"), ("0", "75"), ("", "100")]
    assert float(table(tmp_path / "term/gradebook.csv")[1]["Quiz: Homework 1 (8)"]) == 6

    write(tmp_path, {"quiz/scores.csv": "id,points\n007,5\n"})
    assert "was changed after it was written" in term().output


def test_a_quiz_on_a_moodle_download_without_its_worksheet_is_named_as_the_run_to_repeat(tmp_path):
    tiny_course(tmp_path, "hw1_topic")
    grades = [StoredGrade(name="Ana Ruiz", keys=[("email", "ana@example.edu")], status="graded", score=100)]
    run = RunRecord(assignment="hw1_topic", title="Topic", total=100, grades=grades)
    write(tmp_path, {"hw1/run.json": run.dumped()})
    key = stored_quiz(tmp_path / "quiz", "hw1_topic", [Person("Ana Ruiz", "7", id_kind="moodle")]).papers[0].key
    mark(tmp_path, f"id,answers\n7,{key}\n", "--course", tmp_path, hw="hw1")
    gradework("term", tmp_path / "hw1", tmp_path / "quiz", "--out", tmp_path / "term", "--course", tmp_path)
    reviews = [row["review"] for row in table(tmp_path / "term/term.csv")]
    assert len(reviews) == 2 and all("Run quiz with --gradebook" in review for review in reviews)
