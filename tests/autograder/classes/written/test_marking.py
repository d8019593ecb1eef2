"""Sheets that are filled in by hand. One class is graded once, and each test goes on from a copy of its folder."""

import shutil

import pytest

from classroom import table
from marked_class import code_of, facts, feedback, grade, hand_in, make_class, scores
from support import replace_in, write


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    home = make_class(tmp_path_factory.mktemp("first"))
    assert "5 written answer(s) have no mark yet" in grade(home)
    return home


@pytest.fixture
def home(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "home")


def fill(home, name, label, points, reason=""):
    start = f"{code_of(home, name)},{label},"
    path = home / "out/marks.csv"
    content = path.read_bytes()
    assert content.count(f"{start},,".encode()) == 1
    path.write_bytes(content.replace(f"{start},,".encode(), f"{start}{points},{reason},".encode()))


def test_marks_that_cannot_be_right_stop_the_run_and_name_their_rows(home):
    before = (home / "out/grades.csv").read_bytes()
    write(home, {"out/marks-x.csv": "id,question,points,reason\n1,W9,1,\nnobody,W1,1,\n"})
    said = grade(home, stops=True)
    assert "line 2: there is no written question W9" in said and "line 3: the id nobody matches nobody" in said
    write(home, {"out/marks-x.csv": "id,question,points,reason\n1,W1,9,\n2,W1,−3,\n2,W2,5,\n"})
    said = grade(home, stops=True)
    assert "marks-x.csv, line 2: 9 points for W1 is more than its maximum of 5" in said
    assert "line 3: -3 points for W1 is below 0" in said and "line 4" not in said
    assert (home / "out/grades.csv").read_bytes() == before


def test_a_mark_counts_once_however_named_and_two_that_differ_stop(home):
    fill(home, "ana", "W1", 2.5)
    write(home, {"out/Marks (1).csv": "Question;ID;Points;Reason\nw1;1;2,5;Good\n"})
    grade(home, "--adjustments", home / "out/marks.csv")
    assert scores(home)["ana"] == 102.5 and "2.5 / 5" in feedback(home, "ana") and "Good" in feedback(home, "ana")
    replace_in(home / "out/Marks (1).csv", "2,5;Good", "3;Good\nW2;2;1;")
    fill(home, "bo", "W2", 2)
    said = grade(home, stops=True)
    assert "two marks for W2" in said
    assert "two marks for W1" in said and "Marks (1).csv, line 2" in said and "marks.csv, line" in said


def test_a_page_accounts_for_every_written_point(home):
    fill(home, "ana", "W1", 3, "<b>Nearly</b>")
    grade(home)
    expected = "The tests 100 / 100 Written answer W1 <b>Nearly</b> 3 / 5 Written answer W2: not marked yet 0 / 5"
    assert f"{expected} Total 103 / 110" in feedback(home, "ana")
    assert "W1: no answer found 0 / 5" in feedback(home, "cy")


def test_a_total_that_is_not_the_rubrics_is_said(home):
    fill(home, "ana", "W1", 3)
    replace_in(home / "course/course.toml", "written_points = 10", "written_points = 20")
    assert "add up to 10 points, but written_points is 20" in grade(home)
    replace_in(home / "course/course.toml", "written_points = 20", "")
    assert "set written_points = 10" in grade(home)
    assert "W1, extra credit 3 / 5" in feedback(home, "ana") and "Total 103 / 100" in feedback(home, "ana")


def test_a_new_answer_makes_its_mark_stale_and_late_work_joins_the_sheet(home):
    fill(home, "cy", "W1", 0, "No answer given")
    fill(home, "ana", "W1", 4, '"Good, but short"')
    fill(home, "ana", "W2", 5)
    typed = [line for line in (home / "out/marks.csv").read_bytes().splitlines() if b",,," not in line]
    hand_in(home, "cy", "Cy has an answer now.", "Cy has changed this too.")
    hand_in(home, "ana", "Ana thinks again.", "Ana says  that signs go.")
    hand_in(home, "di", "Di is late.")
    assert "2 written mark(s) are stale" in grade(home)
    assert scores(home)["ana"] == 105 and "has changed since it was marked" in feedback(home, "cy")
    assert "No answer given" not in feedback(home, "cy")
    assert "stale" in {row["name"]: row["review"] for row in table(home / "out/grades.csv")}["cy"]
    assert code_of(home, "di") in [answer["code"] for answer in facts(home / "out")["questions"][0]["answers"]]

    sheet = (home / "out/marks.csv").read_bytes()
    assert set(typed) <= set(sheet.splitlines())
    grade(home)
    assert (home / "out/marks.csv").read_bytes() == sheet
    for name, label in (("cy", "W1"), ("cy", "W2"), ("ana", "W1"), ("di", "W1")):
        fill(home, name, label, 2)
    assert "stale" not in grade(home)
    assert scores(home) == {"ana": 107, "bo": 100, "cy": 104, "di": 102}


def test_a_sheet_without_digests_is_tied_to_its_answers_too(home):
    ana = code_of(home, "ana")
    cy = code_of(home, "cy")
    rows = f"id,question,points,reason,answered\n{ana},W1,3,,yes\n{cy},W1,0,None given,no"
    write(home, {"out/marks.csv": rows})
    assert "stale" not in grade(home) and scores(home)["ana"] == 103
    hand_in(home, "ana", "Ana thinks again.")
    hand_in(home, "cy", "Cy has an answer now.")
    assert "2 written mark(s) are stale" in grade(home) and scores(home)["ana"] == 100
    fill(home, "ana", "W1", 3)
    assert "1 written mark(s) are stale" in grade(home) and scores(home)["ana"] == 103


def saved_sheet(home, points, changed="2027-02-01T10:00:00.000Z"):
    """Ana's W1 as the page saves it, after a spreadsheet with semicolons."""
    (row,) = [row for row in table(home / "out/marks.csv")[:3] if row["id"] == code_of(home, "ana")]
    header = "\ufeffid;question;points;reason;answered;out_of;answer;marker;changed"
    return f"{header}\n{row['id']};W1;{points};;yes;5;{row['answer']};Tia;{changed}\n"


def test_a_sheet_is_known_by_its_columns_whatever_its_name(home):
    write(home, {"out/Copy of Tia.CSV": saved_sheet(home, "2,5"), "out/rooms.csv": "id,points\n1,7\n"})
    grade(home)
    assert scores(home)["ana"] == 102.5
    (home / "out/Copy of Tia.CSV").rename(home / "out/done.csv")
    grade(home)
    assert scores(home)["ana"] == 102.5
    (home / "out/more.csv").write_bytes(saved_sheet(home, 1).encode("utf-16-le"))
    assert "more.csv is not CSV in UTF-8" in grade(home, stops=True)


def test_an_emptied_row_takes_back_its_copies_in_earlier_saves(home):
    write(home, {"out/marks-tia.csv": saved_sheet(home, 2), "out/marks-tia (1).csv": saved_sheet(home, "")})
    grade(home)
    assert scores(home)["ana"] == 100


def test_a_rewritten_time_does_not_let_an_old_mark_win(home):
    old = saved_sheet(home, 2, "31.01.2027 10:00")
    write(home, {"out/marks-tia.csv": old, "out/marks-tia (1).csv": saved_sheet(home, 4)})
    assert "marks-tia.csv, line 2: a spreadsheet has rewritten the time" in grade(home, stops=True)


def test_marks_in_a_workbook_are_missed_until_it_is_saved_as_csv(home):
    write(home, {"out/marks.xlsx": "PK"})
    assert "The marks in marks.xlsx do not count" in grade(home)
    fill(home, "ana", "W1", 3)
    assert "marks.xlsx" not in grade(home)


def test_a_mark_on_see_the_pdf_goes_stale_with_the_pdf(home):
    hand_in(home, "ana", "See the PDF.")
    write(home, {"class/ana_1_91_work.pdf": "%PDF first"})
    grade(home)
    fill(home, "ana", "W1", 4)
    write(home, {"class/ana_1_91_work.pdf": "%PDF second"})
    assert "1 written mark(s) are stale" in grade(home)
