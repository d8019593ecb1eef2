"""`term --gradebook`: which column, which row, and which cells stay. Nothing is graded here."""

import pytest

from autograder.classes.output.record import Given, RunRecord, StoredGrade
from classroom import contents, saved, table, tiny_course
from support import gradework, write

HEADER = "Student,ID,HW1 (1),Second (2),Quiz (3)\nPoints Possible,,20,50,5\n"


def grade(name, number, score, **fields):
    status = "missing" if score is None else "graded"
    return StoredGrade(name=name, keys=[("canvas", str(number))], status=status, score=score, **fields)


def record(name, *grades, **fields):
    return RunRecord(assignment=name, title=name, total=100, grades=list(grades), **fields)


@pytest.fixture
def term(tmp_path):
    def run(export, *records):
        course = tiny_course(tmp_path / "course", "hw1_a", "hw2_b")
        folders = [write(tmp_path / each.assignment, {"run.json": each.dumped()}) for each in records]
        book = saved(tmp_path, export)
        return gradework("term", *folders, "--out", tmp_path / "out", "--course", course, "--gradebook", book)

    return run


def rows_of(tmp_path):
    return (tmp_path / "out/gradebook.csv").read_text().removeprefix(HEADER).splitlines()


def test_each_column_is_found_and_scaled_as_grade_class_did(term, tmp_path):
    first = record("hw1_a", grade("Ana", 1, 80))
    second = record("hw2_b", grade("Ana", 1, 60), column="Second (2)", given=Given(column=True, unscaled=True))
    result = term(HEADER + "Ana,1,18,,4.50\n", first, second)
    assert rows_of(tmp_path) == ["Ana,1,16,60,4.50"]
    assert "hw1_a: 18 becomes 16" in result.output and "1 filled in, 1 changed" in result.output


def test_an_assignment_without_a_column_is_named_and_none_at_all_stops(term, tmp_path):
    second = record("hw2_b", grade("Ana", 1, 60))
    assert term(HEADER + "Ana,1,,,\n", second).exit_code == 1 and not (tmp_path / "out").exists()
    result = term(HEADER + "Ana,1,,,\n", record("hw1_a", grade("Ana", 1, 80)), second)
    assert "hw2_b was not filled in" in result.output and rows_of(tmp_path) == ["Ana,1,16,,"]


def test_two_assignments_never_share_a_column(term):
    result = term(
        HEADER + "Ana,1,,,\n",
        record("hw1_a", grade("Ana", 1, 8)),
        record("hw2_b", grade("Ana", 1, 6), column="HW1 (1)"),
    )
    assert result.exit_code == 1 and "the column of both" in result.output


def test_what_was_entered_after_grading_counts_and_missing_work_is_zero(term, tmp_path):
    cells = {"Ana": "18", "Bo": "EX", "Cy": "N/A", "Di": ""}
    export = "".join(f"{name},{number},{cell},,\n" for number, (name, cell) in enumerate(cells.items()))
    result = term(HEADER + export, record("hw1_a", *(grade(name, number, None) for number, name in enumerate(cells))))
    assert rows_of(tmp_path) == ["Ana,0,18,,", "Bo,1,EX,,", "Cy,2,N/A,,", "Di,3,0,,"]
    assert [row["total"] for row in table(tmp_path / "out/term.csv")] == ["90", "", "", "0"]
    assert "entered by hand" in result.output and "0 for 1 missing" in result.output


def test_nobody_gets_a_zero_whose_work_may_stand_under_another_name(term, tmp_path):
    result = term(
        HEADER + "Ana,1,,,\nBo,2,,,\n",
        record("hw1_a", grade("Ana", 1, None, is_doubtful_match=True), grade("Eve", 9, 70)),
    )
    assert rows_of(tmp_path) == ["Ana,1,,,", "Bo,2,,,"]
    assert "Eve (9): Not filled in" in result.output and "were left: Bo (2)" in result.output


def test_the_export_is_never_overwritten(term, tmp_path):
    term(HEADER + "Ana,1,,,\n", record("hw1_a", grade("Ana", 1, 80)))
    out = tmp_path / "out"
    before = contents(out)
    result = gradework("term", tmp_path / "hw1_a", "--out", out, "--gradebook", out / "gradebook.csv")
    assert "would be overwritten" in result.output and contents(out) == before


@pytest.mark.parametrize("cell", ["17", "EX", "N/A"])
def test_what_only_the_gradebook_knew_is_not_lost_by_a_run_without_it(term, tmp_path, cell):
    term(f"{HEADER}Ana,1,{cell},,\n", record("hw1_a", grade("Ana", 1, None)))
    out = tmp_path / "out"
    before = contents(out)
    again = ["term", tmp_path / "hw1_a", "--out", out, "--course", tmp_path / "course"]
    assert "only its --gradebook had: Ana (1) in hw1_a" in gradework(*again).output and contents(out) == before
    regraded = record("hw1_a", grade("Ana", 1, None, excused_in_gradebook=True))
    write(tmp_path / "hw1_a", {"run.json": regraded.dumped()})
    assert gradework(*again).exit_code == 0


def test_what_was_taken_back_in_the_gradebook_is_pointed_out_and_not_entered_again(term, tmp_path):
    by_hand = StoredGrade(name="Cy", keys=[("canvas", "3")], status="entered by hand", score=90)
    grades = [grade("Ana", 1, None, excused_in_gradebook=True), grade("Bo", 2, 50, is_unassigned=True), by_hand]
    result = term(HEADER + "Ana,1,,,\nBo,2,,,\nCy,3,,,\n", record("hw1_a", *grades))
    assert rows_of(tmp_path) == ["Ana,1,,,", "Bo,2,,,", "Cy,3,,,"]
    assert all("this export lacks" in row["review"] for row in table(tmp_path / "out/term.csv")), result.output


def test_a_namesake_without_a_row_does_not_block_whoever_has_its_id(term, tmp_path):
    namesake = StoredGrade(name="Ana Ruiz", keys=[("email", "other@x.edu")], status="graded", score=10)
    term(HEADER + "Ana Ruiz,1,,,\n", record("hw1_a", grade("Ana Ruiz", 1, 80), namesake))
    assert rows_of(tmp_path) == ["Ana Ruiz,1,16,,"]


@pytest.mark.parametrize("key", [("login", "aruiz"), ("moodle", "7")])
def test_nobody_gets_a_zero_for_a_download_whose_ids_tie_it_to_nobody(term, tmp_path, key):
    stray = StoredGrade(name="aruiz", keys=[key], status="graded", score=100)
    term(HEADER + "Ana,1,,,\n", record("hw1_a", stray), record("hw2_b", grade("Ana", 1, 60), column="Second (2)"))
    assert rows_of(tmp_path) == ["Ana,1,,30,"]
    assert "hw1_a may stand under another name" in table(tmp_path / "out/term.csv")[0]["review"]
