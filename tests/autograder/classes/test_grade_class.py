"""`grade-class` from the command to its files."""

import json
import subprocess
import sys
import time
import zipfile

import pytest

from classroom import CANVAS_BOOK, grade_class, quick_course, saved, section, table, try_class
from support import HW01, REFERENCE, SUMMED, copy_of_hw01, make_zip, replace_in, starting_with, unconfined, write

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


def test_a_gradescope_export(tmp_path):
    files = {"submission_metadata.yml": METADATA, "submission_1/regression.py": SUMMED, "stray.txt": "", "../up.py": ""}
    files["submission_2/regression.py"] = REFERENCE + "# </pre><script>"
    export = make_zip(tmp_path / "export.zip", {f"assignment_5_export/{name}": text for name, text in files.items()})
    out = tmp_path / "out"
    rows, report, _ = grade_class(export, out, "--due", "2027-02-01T23:59-05:00", "--jobs", 2)
    zoe = rows["Zoë Ñandú"]
    assert [zoe[key] for key in ("id", "score", "mse_loss", "late", "previous")] == ["007", "90", "0", "yes", "95"]
    assert rows["'=SUM(A1)"]["score"] == "90" and rows["<script>Bo</script>"]["late"] == "no"
    assert (rows["Cy Absent"]["status"], rows["Cy Absent"]["score"]) == ("missing", "")
    assert "stray.txt" in report and "up.py" in report
    scripts = {page.name: page.read_text().count("</script") for page in out.rglob("*.html")}
    assert {name: count for name, count in scripts.items() if count} == {"written.html": 2}  # Its data and its code.
    assert not any("<script" in page.read_text() for page in out.rglob("*.html") if page.name != "written.html")
    assert "<script>Bo" not in (out / "written.html").read_text()
    mistakes, changed = section(report, "class made"), section(report, "that changed")
    assert "squared errors are summed" in mistakes and "Zoë" in mistakes and "Bo" not in mistakes
    assert "95" in changed and "40" in changed and "Like the reference" in report
    assert "Likely cause" in (out / zoe["feedback"]).read_text()

    earlier = write(tmp_path / "spring", {"gus.py": SUMMED, "hal.pdf": ""})
    options = "--keep-higher", "--gradebook", saved(tmp_path, CANVAS_BOOK), "--earlier", earlier, "--forget"
    rows, report, said = grade_class(export, out, *options)
    assert "spring/gus.py" in section(report, "Like an earlier") and "gus" not in rows
    assert "the download that it was made from" in try_class(export, tmp_path / "other", "--earlier", out).output
    assert [rows[name]["score"] for name in ("Ñandú, Zoë", "Bo, B")] == ["95", "100"]
    assert [row["Homework 1 (501)"] for row in table(out / "gradebook.csv")] == ["100.00", "95", "100", ""]
    assert rows["Lee, Di"]["status"] == "missing" and "No row of the gradebook" in rows["'=SUM(A1)"]["review"]
    assert "Column: Homework 1 (501)" in said and "Bo, B (102): 12 becomes 100" in said


def test_keep_higher_with_a_gradebook_and_a_later_run_without(tmp_path):
    book = "Student,ID,SIS User ID,Homework 1 (501)\nPoints Possible,,,20\n"
    book += 'Ana,1,7,19\nBo,2,8,B+\nCy,3,9,4\nDi,4,10,30\n"Student, Test",5,,\n'
    export, out = write(tmp_path / "class", dict.fromkeys(["007.py", "008.py", "009.py"], SUMMED)), tmp_path / "out"
    rows, report, _ = grade_class(export, out, "--keep-higher", "--gradebook", saved(tmp_path, book))
    assert {name: (row["score"], row["status"], row["previous"]) for name, row in rows.items()} == {
        "Ana": ("95", "kept higher", "95"),
        "Bo": ("90", "graded", ""),
        "Cy": ("90", "graded", "20"),
        "Di": ("150", "entered by hand", "150"),
    }
    assert [row["Homework 1 (501)"] for row in table(out / "gradebook.csv")] == ["20", "19", "B+", "18", "30", ""]
    assert "B+ in the gradebook" in report and "Has the total changed?" in report
    assert "Cy" in section(report, "Changes to the gradebook") and "Ana" not in section(report, "Changes to the")
    (export / "009.py").unlink()
    rows, report, _ = grade_class(export, out, "--seed", 3, "--forget")
    assert "The seed is 3. For the earlier run in this folder it was" in report
    assert {f"feedback/{path.name}" for path in (out / "feedback").iterdir()} == {r["feedback"] for r in rows.values()}
    assert not (out / "gradebook.csv").exists() and len(list((out / "code").iterdir())) == 2


def test_partners_keep_their_own_higher_scores_in_every_file(tmp_path):
    book = saved(tmp_path, "Student,ID,Homework 1 (5)\nPoints Possible,,100\nAna,11,100\nBo,12,\nCy,13,\n")
    groups = saved(tmp_path, "canvas_user_id,group_name\n11,Team A\n12,Team A\n", "groups.csv")
    export, out = write(tmp_path / "class", {"teama_11_901_regression.py": SUMMED}), tmp_path / "out"
    rows, _, _ = grade_class(export, out, "--gradebook", book, "--groups", groups, "--keep-higher")
    assert [rows[name]["score"] for name in ("Ana", "Bo", "Cy")] == ["100", "90", ""]
    assert [row["Homework 1 (5)"] for row in table(out / "gradebook.csv")[1:]] == ["100", "90", ""]
    assert all(
        f"Score: {rows[name]['score']} of" in (out / rows[name]["feedback"]).read_text() for name in ("Ana", "Bo")
    )


def test_the_report_opens_with_what_needs_a_person(tmp_path):
    course = copy_of_hw01(tmp_path / "course")
    replace_in(
        course / "assignments" / HW01.name / "assignment.toml", "[[bans]]", "[limits]\ncpu_seconds = 0.5\n[[bans]]"
    )
    unnamed = starting_with("mse_loss", "return 17.0 + np.max(predictions)")
    files = {f"many{index}/regression.py": unnamed for index in range(7)} | {
        "right.py": f"!pip install numpy\n{REFERENCE}",
        "pdf/hw.pdf": "",
        "partly.py": starting_with("add_bias", "assert len(X) != 1"),
        "blank.py": HW01.solution.stubs(),
        "two/regression.py": REFERENCE,
        "two/old.py": SUMMED,
        "hangs.py": starting_with("add_bias", "while True: pass"),
        "banned.py": starting_with("add_bias", "np.polyfit([0, 1], [0, 1], 1)"),
    }
    out = tmp_path / "out"
    rows, report, said = grade_class(write(tmp_path / "class", files), out, "--course", course, "--seed", 5)
    assert {name: row["review"].partition(":")[0] for name, row in rows.items() if name < "many1" or name > "n"} == {
        "many0": "Failed by most",
        "right": "",
        "partly": "",
        "pdf": "Refused",
        "blank": "Zero",
        "two": "Ignored file",
        "hangs": "Timed out",
        "banned": "Banned call",
    }
    assert "polyfit" in rows["banned"]["review"]
    first = section(report, "What needs a person")
    assert report.index("<h2>") == report.index("<h2>What needs") and "7 of 13 submissions fail" in first[:200]
    assert all(row["feedback"].replace("feedback/", "code/") in first for row in rows.values() if row["review"])
    assert "np.sum(residuals**2)" in (out / rows["two"]["feedback"].replace("feedback/", "code/")).read_text()
    mistakes = section(report, "class made")
    assert 95 < float(rows["partly"]["score"]) < 100
    assert "cases in which an axis has size 1 (10% off)" in mistakes.partition(">partly<")[0].rpartition("<tr>")[2]
    assert mistakes.index("mse_loss") < mistakes.index("Raised NameError") < mistakes.index("add_bias")
    alike, _, left_out = section(report, "Similar code").partition("Not compared")
    assert ">right<" in alike and ">blank<" in left_out and ">pdf<" in left_out
    for fact in (str(course), f"version {HW01.manifest.version}", "5 (from --seed)"):
        assert fact in said and fact in report
    assert json.loads((out / "run.json").read_text())["seed"] == 5
    fates = {line["file"]: line["fate"] for line in table(out / "files.csv")}
    assert [fates[name] for name in ("two/regression.py", "two/old.py", "pdf/hw.pdf")] == [
        "graded",
        "superseded",
        "attached",
    ]


def test_a_file_damaged_in_the_download_is_no_zero(tmp_path):
    with zipfile.ZipFile(tmp_path / "class.zip", "w") as archive:
        archive.writestr("ana/regression.py", REFERENCE)
    export = saved(tmp_path, (tmp_path / "class.zip").read_bytes().replace(b"numpy", b"nompy"), "class.zip")
    assert try_class(export, tmp_path / "out").exit_code == 1
    (row,) = table(tmp_path / "out/grades.csv")
    assert (row["status"], row["score"]) == ("grader error", "") and "Download it again" in row["review"]


def test_a_damaged_helper_is_no_low_score(tmp_path):
    with zipfile.ZipFile(tmp_path / "class.zip", "w") as archive:
        archive.writestr("ana/regression.py", f"import mine\n{starting_with('add_bias', 'mine.check()')}")
        archive.writestr("ana/mine.py", "def check(): return 'whole'")
    export = saved(tmp_path, (tmp_path / "class.zip").read_bytes().replace(b"whole", b"wreck"), "class.zip")
    assert try_class(export, tmp_path / "out").exit_code == 1
    assert [(row["status"], row["score"]) for row in table(tmp_path / "out/grades.csv")] == [("grader error", "")]


@pytest.mark.full
def test_an_interrupted_run_resumes_and_a_change_is_graded_afresh(tmp_path):
    course = quick_course(tmp_path / "course")
    export = write(tmp_path / "class", {f"right{i}.py": f"{REFERENCE}# {i}" for i in range(3)} | {"@sum.py": SUMMED})
    out, options = tmp_path / "out", ["--course", course, "--jobs", "1", *unconfined()]
    command = [sys.executable, "-c", "from autograder.cli import main; main()", "grade-class", "hw01", export]
    with subprocess.Popen([*command, "--out", out, *options]) as first:
        while len(list(out.glob(".results/*.json"))) < 2 and first.poll() is None:
            time.sleep(0.02)
        first.kill()
    emptied, *others = out.glob(".results/*.json")
    emptied.write_bytes(b"")
    kept = {path: path.stat().st_mtime_ns for path in others}
    assert kept and not (out / "grades.csv").exists()
    assert [row["score"] for row in grade_class(export, out, *options)[0].values()] == ["90", *["100"] * 3]
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in kept.items())
    assert emptied.read_bytes() and not list(out.glob(".unpacked-*"))
    export = write(tmp_path / "one", {"right0.py": SUMMED})
    options.append("--forget")
    assert grade_class(export, out, *options)[0]["right0"]["score"] == "90"
    replace_in(course / "solutions" / HW01.name / "regression.py", "np.mean(residuals**2)", "np.sum(residuals**2)")
    replace_in(course / "assignments" / HW01.name / "test_public.py", "example=5 / 3", "example=5")
    write(course / "solutions" / HW01.name, {"mistakes.py": ""})
    assert grade_class(export, out, *options)[0]["right0"]["score"] == "100"


def test_a_broken_suite_stops_the_run_and_keeps_the_earlier_grades(tmp_path):
    course, export = quick_course(tmp_path / "course"), write(tmp_path / "class", {"ana.py": SUMMED})
    out = write(tmp_path / "out", {"grades.csv": "earlier"})
    replace_in(course / "assignments" / HW01.name / "test_public.py", "hw.add_bias(X)", "hw.add_bias(X, X)")
    result = try_class(export, out, "--course", course)
    assert result.exit_code == 1 and "test_add_bias" in result.output
    assert (out / "grades.csv").read_text() == "earlier"
