"""feedback.zip, for each system that takes one."""

import io
import json
import zipfile

import nbformat
import pytest

from classroom import TINY_REFERENCE, tiny_course
from marked_class import grade
from support import write

NOTEBOOK = json.dumps(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(TINY_REFERENCE)]))
WORKSHEET = """\
Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Last modified (grade),Feedback comments
Participant 11,Ana_Ruiz,ana@example.edu,Submitted,Red,,100.00,-,
Participant 12,Bo Wang,bo@example.edu,Submitted,Red,,100.00,-,
"""


def handed_back(home, files, *options):
    write(tiny_course(home / "course", "hw1_a"), {"course.toml": "seed = 9"})
    write(home / "class", files)
    said = grade(home, *options)
    with zipfile.ZipFile(home / "out/feedback.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}, said


def test_canvas_gets_its_own_names_back_in_each_uploads_type(tmp_path):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("answers.py", TINY_REFERENCE)
    files = {
        "ana_LATE_101_7001_answers.py": TINY_REFERENCE.replace("x - x.mean()", "x"),
        "bo_102_7002_hw.ipynb": NOTEBOOK,
        "cy_103_7003_work.zip": packed.getvalue(),
        "di_104_7004_scan.pdf": b"%PDF-1.4",
        "ed_3_LATE_105_7005_answers.py": TINY_REFERENCE,
    }
    found, said = handed_back(tmp_path, files)
    assert set(found) == {*list(files)[:3], "ed_LATE_105_7005_answers.py"}
    assert "feedback.zip lacks di (104)" in said
    script = found["ana_LATE_101_7001_answers.py"].decode()
    assert all(line.startswith("#") for line in script.splitlines())
    assert "Score: 80 of 100" in script and "<td" not in script and "font" not in script
    notebook = nbformat.reads(found["bo_102_7002_hw.ipynb"].decode(), 4)
    nbformat.validate(notebook)
    assert "Score: 100 of 100" in notebook.cells[0].source
    assert zipfile.ZipFile(io.BytesIO(found["cy_103_7003_work.zip"])).namelist() == ["feedback.html"]


def test_moodle_gets_a_folder_for_each_member_with_nothing_of_the_others(tmp_path):
    write(tmp_path, {"book.csv": WORKSHEET})
    files = {"Red_12_assignsubmission_file/answers.py": TINY_REFERENCE}
    found, _ = handed_back(tmp_path, files, "--gradebook", tmp_path / "book.csv")
    ana = found.pop("Ana Ruiz_11_assignsubmission_file/feedback.html")
    bo = found.pop("Bo Wang_12_assignsubmission_file/feedback.html")
    assert not found and b"Ruiz" in ana and b"Wang" not in ana and b"Wang" in bo and b"Ruiz" not in bo


def test_moodle_gets_no_zip_without_the_worksheet(tmp_path):
    write(tiny_course(tmp_path / "course", "hw1_a"), {"course.toml": "seed = 9"})
    write(tmp_path / "class", {"Red_12_assignsubmission_file/answers.py": TINY_REFERENCE})
    assert "give --gradebook the grading worksheet" in grade(tmp_path)
    assert not (tmp_path / "out/feedback.zip").exists()


@pytest.mark.parametrize("joint", ["/", " - "])
def test_brightspace_gets_the_name_of_the_last_attempt(tmp_path, joint):
    stems = [f"101-4410 - Ana Ruiz - Feb {day}, 2027 905 PM" for day in (9, 10)]
    found, _ = handed_back(tmp_path, {f"{stem}{joint}answers.py": TINY_REFERENCE for stem in stems})
    assert list(found) == [f"{stems[1]}{joint}feedback.html"]
