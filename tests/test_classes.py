"""Grading a class. All the people here are invented."""

import csv
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

from autograder.classes import intake
from autograder.classes.copies import Copies
from autograder.classes.gradebook import Gradebook
from autograder.classes.roster import Handin, Person, Row
from autograder.errors import GradeworkError
from support import HW01, REFERENCE, SUMMED, copy_of_hw01, gradework, make_zip, replace_in, starting_with, write

METADATA = """---
submission_1:
  :submitters:
  - :name: Zoë Ñandú
    :sid: 007
    :email: zoe@example.edu
  - :name: "=SUM(A1)"
    :sid: '0080'
    :email: sum@example.edu
  :created_at: 2027-02-02 06:00:00.000000000 Z
  :score: 95.0
  :history:
  - :created_at: 2027-03-01 00:00:00.000000000 Z
    :score: 10.0
...
submission_2:
  :submitters:
  - :name: <script>Bo</script>
    :sid:
    :email: bo@example.edu
  :created_at: 2027-02-01 10:00:00.000000000 -08:00
  :score: 40.0
submission_3:
  :submitters:
  - :name: Cy Absent
    :sid: '9'
  :score:
"""
GRADEBOOK = """Student,ID,SIS User ID,SIS Login ID,Section,Homework 1 (501),Homework 10 (502)
    Points Possible,,,,,100.00,20.00
"Ñandú, Zoë",101,007,zoe,A,,3
"Bo, B",102,008,bo@example.edu,A,12,4
"Lee, Di",103,009,di,A,,5
"""


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def grade_class(export, out, *options):
    result = gradework("grade-class", "hw01", export, "--out", out, *options)
    assert result.exit_code == 0, result.output
    return {row["name"]: row for row in table(out / "grades.csv")}, (out / "report.html").read_text()


def roster_of(tmp_path, names):
    (tmp_path / "scratch").mkdir()
    export = make_zip(tmp_path / "export.zip", {name: name for name in names})
    return intake.read(export, tmp_path / "scratch", "regression.py", (), None)


def test_a_gradescope_export(tmp_path):
    files = {"submission_metadata.yml": METADATA, "submission_1/regression.py": SUMMED, "stray.txt": "", "../up.py": ""}
    files["submission_2/regression.py"] = REFERENCE
    export = make_zip(tmp_path / "export.zip", {f"assignment_5_export/{name}": text for name, text in files.items()})
    rows, report = grade_class(export, tmp_path / "out", "--due", "2027-02-01T23:59-05:00")
    zoe = rows["Zoë Ñandú"]
    assert [zoe[key] for key in ("id", "score", "mse_loss", "late", "previous")] == ["007", "90", "0", "yes", "95"]
    assert rows["'=SUM(A1)"]["score"] == "90" and rows["<script>Bo</script>"]["late"] == "no"
    assert (rows["Cy Absent"]["status"], rows["Cy Absent"]["score"]) == ("missing", "")
    assert "<script" not in report and "stray.txt" in report and "up.py" in report
    mistakes, changed = (report.partition(title)[2].partition("<h2>")[0] for title in ("class made", "that changed"))
    assert "squared errors are summed" in mistakes and "Zoë" in mistakes and "Bo" not in mistakes
    assert "95" in changed and "40" in changed and "Like the reference" in report
    assert "Likely cause" in (tmp_path / "out" / zoe["feedback"]).read_text()
    book = write(tmp_path, {"book.csv": GRADEBOOK}) / "book.csv"
    rows, report = grade_class(export, tmp_path / "out", "--keep-higher", "--gradebook", book)
    assert [rows[name]["score"] for name in ("Zoë Ñandú", "<script>Bo</script>")] == ["95", "100"]
    filled = table(tmp_path / "out/gradebook.csv")
    assert [(row["Homework 1 (501)"], row["Homework 10 (502)"]) for row in filled[1:]] == [
        ("95", "3"),
        ("100", "4"),
        ("", "5"),
    ]
    assert rows["Lee, Di"]["status"] == "missing" and "=SUM(A1) (0080): no single row" in report


def test_a_canvas_download(tmp_path):
    uuid = "0b1e8f3a-1c2d-4e5f-8a9b-0c1d2e3f4a5b"
    names = [
        "ñandú_zoë_2_LATE_10001_7000001_regression.py",
        "bo_10002_7000002_regression.py",
        f"bo_10002_7000010_regression-{uuid}.py",
        "bo_10002_7000003_tools-1.py",
        "LATE_anon_10003_7000004_regression.py",
        "di_3_10004_7000005_2027_01_hw.py",
        "syllabus.pdf",
    ]
    roster = roster_of(tmp_path, names)
    found = {
        h.people[0].id: (h.people[0].name, h.late, {p.name: p.read_text() for p in h.path.iterdir()})
        for h in roster.handins
    }
    assert found == {
        "10001": ("ñandú_zoë_2", True, {"regression.py": names[0]}),
        "10002": ("bo", False, {"regression.py": names[2], "tools.py": names[3]}),
        "10003": ("anon", True, {"regression.py": names[4]}),
        "10004": ("di_3", False, {"2027_01_hw.py": names[5]}),
    }
    assert any("syllabus.pdf" in note for note in roster.unmatched)


@pytest.mark.parametrize("seed", range(3))
def test_canvas_names_round_trip(tmp_path, seed):
    rng = random.Random(seed)
    words = ["ana", "3", "o'neil", "李", "de-la", "22"]
    people = {
        str(20000 + i): ("x_" + "_".join(rng.sample(words, rng.randint(1, 3))), rng.random() < 0.3) for i in range(40)
    }
    names = [
        f"{name}{'_LATE' * late}_{id_}_{rng.randint(10**6, 10**7 - 1)}_hw.py" for id_, (name, late) in people.items()
    ]
    assert {h.people[0].id: (h.people[0].name, h.late) for h in roster_of(tmp_path, names).handins} == people


def test_a_moodle_download(tmp_path):
    names = ["Zoë Ñ_011_assignsubmission_file/regression.py", "Bo_B_12_assignsubmission_file_/regression.py"]
    names += ["Bo_B_12_assignsubmission_onlinetext_/text.html", "Di_13_assignsubmission_file_regression.py"]
    handins = roster_of(tmp_path, names).handins
    assert {(h.people[0].name, h.people[0].id) for h in handins} == {("Zoë Ñ", "011"), ("Bo_B", "12"), ("Di", "13")}
    assert all((handin.path / "regression.py").exists() for handin in handins)


@pytest.mark.parametrize(
    "form",
    [
        lambda text: text,
        lambda text: text.replace(",103,", ",103.0,").replace("20.00", "2.0E+01"),
        lambda text: "\ufeffGrades\n\n" + text.replace("\n", "\r\n,,\r\n"),
        lambda text: text.replace(",", ";").replace("Student;ID", "STUDENT;id"),
    ],
)
def test_a_gradebook_reads_alike_however_saved(tmp_path, form):
    book = Gradebook(write(tmp_path, {"in.csv": form(GRADEBOOK)}) / "in.csv", HW01.manifest, "homework 10")
    rows = [Row(Handin((Person("di_lee", "di_lee"),), None), "graded", 90.0)]
    assert "scaled" in book.fill(rows, tmp_path / "out.csv", keep_higher=False)[0]
    assert book.ids == {"101", "102", "103"} and (tmp_path / "out.csv").read_text().endswith("18\n")


def test_an_unclear_gradebook_column_is_not_guessed(tmp_path):
    path = write(tmp_path, {"in.csv": GRADEBOOK.replace("Homework 1 ", "Quiz ")}) / "in.csv"
    with pytest.raises(GradeworkError, match="--column"):
        Gradebook(path, HW01.manifest, None)


def test_near_copies_leave_out_names_and_given_code():
    stubs, other = HW01.solution.stubs(), (HW01.private / "alternatives.py").read_text()
    copies = Copies(stubs, REFERENCE)
    for key, text in enumerate([stubs, stubs, SUMMED.replace("residuals", "r"), other, other.replace("row", "line")]):
        copies.add(key, text)
    assert [key for key, _ in copies.like_reference] == [2]
    assert [[key for key, _ in group] for group in copies.like_each_other] == [[3, 4]]


def test_a_troubled_class_is_graded_whole_and_resumes(tmp_path):
    course = copy_of_hw01(tmp_path / "course")
    replace_in(
        course / "assignments" / HW01.name / "assignment.toml", "[[bans]]", "[limits]\ncpu_seconds = 0.6\n[[bans]]"
    )
    files = {f"right{i}.py": f"{REFERENCE}# {i}" for i in range(6)} | {
        "notes/hw.pdf": "",
        "@wrong/regression.py": SUMMED,
    }
    files |= {"hangs.py": starting_with("add_bias", "while True: pass"), "dies.py": starting_with("add_bias", "exit()")}
    export, out = write(tmp_path / "class", files), tmp_path / "out"
    rows, _ = grade_class(export, tmp_path / "whole", "--course", course)
    assert {name: row["score"] for name, row in rows.items() if row["score"] != "100"} == {
        "'@wrong": "90", "hangs": "95", "dies": "95", "notes": "0"
    }  # fmt: skip
    command = [
        Path(sys.executable).with_name("gradework"),
        "grade-class",
        "hw01",
        export,
        "--out",
        out,
        "--course",
        course,
    ]
    with subprocess.Popen(command) as first:
        while len(list(out.glob(".results/*.json"))) < 2 and first.poll() is None:
            time.sleep(0.02)
        first.kill()
    kept = {path: path.stat().st_mtime_ns for path in out.glob(".results/*.json")}
    assert kept and not (out / "grades.csv").exists()
    grade_class(export, out, "--course", course)
    assert (out / "grades.csv").read_bytes() == (tmp_path / "whole/grades.csv").read_bytes()
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in kept.items())
    write(export, {"right0.py": SUMMED})
    assert grade_class(export, out, "--course", course)[0]["right0"]["score"] == "90"
    replace_in(course / "solutions" / HW01.name / "regression.py", "np.mean(residuals**2)", "np.sum(residuals**2)")
    replace_in(course / "assignments" / HW01.name / "test_public.py", "example=5 / 3", "example=5")
    write(course / "solutions" / HW01.name, {"mistakes.py": ""})
    assert grade_class(export, out, "--course", course)[0]["right0"]["score"] == "100"


def test_a_broken_suite_stops_the_run_and_keeps_the_earlier_grades(tmp_path):
    course, export = copy_of_hw01(tmp_path / "course"), write(tmp_path / "class", {"ana.py": SUMMED})
    out = write(tmp_path / "out", {"grades.csv": "earlier"})
    replace_in(course / "solutions" / HW01.name / "test_hidden.py", "hw.add_bias(X)", "hw.add_bias(X, X)")
    result = gradework("grade-class", "hw01", export, "--out", out, "--course", course)
    assert result.exit_code == 1 and "test_add_bias" in result.output
    assert (out / "grades.csv").read_text() == "earlier"
