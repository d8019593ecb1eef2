"""What the download and the gradebook know reaches the grades."""

import pytest
import yaml

from classroom import TINY_REFERENCE, as_csv, contents, saved, table, tiny_course
from support import HW01, gradework, write

POLICY = """[late]
percent_per_day = 10

[assignments.hw01]
due = 2027-02-01T23:59:00-05:00
"""


@pytest.fixture
def grade(tmp_path):
    course = tiny_course(tmp_path / "course", "hw01_first")
    write(course, {"course.toml": POLICY})

    def grade(files, *options):
        export = write(tmp_path / "export", files)
        arguments = ["grade-class", "hw01", export, "--out", tmp_path / "out", "--jobs", 1, "--seed", 1, *options]
        return gradework("--course", course, *arguments)

    return grade


def test_moodle_teams_get_their_grades_and_their_penalties(grade, tmp_path):
    header = "Identifier,Full name,Email address,Group,Grade,Maximum Grade,Last modified (submission)".split(",")
    members = [
        ("Ana Ruiz", "Team Li", "Wednesday, 3 February 2027, 9:05 PM"),
        ("Ana Ruiz", "Team Li", "Wednesday, 3 February 2027, 9:05 PM"),
        ("Cy Li", "Idle", "-"),
        ("Di Lee", "Default group", "Monday, 1 February 2027, 11:59 PM"),
        ("Ed Wu", "Solo", "2/3/2027 10:00"),
    ]
    rows = [
        [f"Participant {number}", name, f"s{number}@example.edu", group, "", "100.00", time]
        for number, (name, group, time) in enumerate(members, 1)
    ]
    folders = ["Team Li_3", "Default group", "Solo_77"]
    files = {f"{folder}_assignsubmission_file/answers.py": TINY_REFERENCE for folder in folders}
    assert grade(files).exit_code == 0  # The worksheet was forgotten at first.
    result = grade(files, "--gradebook", saved(tmp_path, as_csv([header, *rows])))
    assert result.exit_code == 0, result.output

    entered = [row["Grade"] and float(row["Grade"]) for row in table(tmp_path / "out/gradebook.csv")]
    assert entered == [80, 80, "", 100, 100]
    reviews = {row["id"]: row["review"] for row in table(tmp_path / "out/grades.csv")}
    assert [number for number, review in reviews.items() if review] == ["5"]
    assert "2/3/2027 10:00, cannot be read" in reviews["5"]
    assert "Ana Ruiz (2)" in (tmp_path / "out/report.html").read_text()


def test_an_upload_over_the_limit_gets_the_score_that_it_kept(grade, tmp_path):
    record = {
        ":submitters": [{":name": "Ana Ruiz", ":sid": "1"}],
        ":created_at": "2027-02-03 10:00:00.000000000 Z",
        ":score": 40.0,
        ":results": {"score": 40.0, "extra_data": {"status": "graded", "over_the_limit": True}},
        ":history": [{":created_at": "2027-02-01 10:00:00.000000000 Z", ":score": 40.0}],
    }
    result = grade({"submission_metadata.yml": yaml.safe_dump({"s1": record}), "s1/answers.py": TINY_REFERENCE})
    assert result.exit_code == 0, result.output
    (row,) = table(tmp_path / "out/grades.csv")
    assert float(row["score"]) == 40 and "over the limit" in row["review"]


def test_an_id_that_lost_its_zeros_and_fits_another_student_stops_the_run(grade, tmp_path):
    book = saved(tmp_path, 'Student,ID,SIS User ID,Homework 1 (5)\n"Chen, Bo",101,0002,\n"Diaz, Cy",2,0003,\n')
    changes = saved(tmp_path, "id,points,reason\n2,-40,Shared code\n", "changes.csv")
    files = {"chenbo_101_9001_answers.py": TINY_REFERENCE, "diazcy_2_9002_answers.py": TINY_REFERENCE}
    result = grade(files, "--gradebook", book, "--adjustments", changes)
    assert result.exit_code == 1 and "sis:0002" in result.output
    assert not (tmp_path / "out/grades.csv").exists()


def test_the_output_may_not_lie_among_the_courses_files(grade, tmp_path):
    inside = tmp_path / "course/assignments/hw01_first/data"
    result = grade({"ana.py": TINY_REFERENCE}, "--out", inside)
    assert result.exit_code == 1 and "assignments/" in result.output and not inside.exists()


def test_a_rerun_outside_the_course_does_not_fall_back_on_the_one_in_the_package(tmp_path, monkeypatch):
    course = tiny_course(tmp_path / "course", HW01.name)
    write(tmp_path, {"export/ana.pdf": ""})
    monkeypatch.chdir(tmp_path)
    command = ["grade-class", "hw01", "export", "--out", "out", "--seed", 1]
    assert gradework("--course", course, *command).exit_code == 0
    before = contents(tmp_path / "out")
    result = gradework(*command)
    assert result.exit_code == 1 and "--course" in result.output
    assert contents(tmp_path / "out") == before


def test_what_a_partner_wrote_in_an_upload_without_code_reaches_the_marker(grade, tmp_path):
    groups = saved(tmp_path, "id,group\nana,A\nbo,A\n")
    files = {"ana/answers.py": TINY_REFERENCE, "bo/answers.md": "**W1.** So that the offset cancels."}
    result = grade(files, "--groups", groups)
    assert result.exit_code == 0, result.output
    assert "So that the offset cancels." in (tmp_path / "out/written.html").read_text()
