"""Reading a download: whose each file is, and which is the work. Nothing is graded here."""

import errno
import shutil

import pytest

from autograder.classes.downloads import intake
from autograder.classes.downloads.reader import Context
from autograder.classes.identity.person import Person
from autograder.cli import SOURCES
from autograder.errors import GradeworkError
from autograder.judge import uploads
from support import HW01, REFERENCE, SUMMED, make_zip

STUBS = HW01.solution.stubs()
SCRATCH = "import numpy as np\ndef add_bias(X):\n    return X\n"


@pytest.fixture
def read(tmp_path):
    def read(files, source=None, enrolled=()):
        shutil.rmtree(tmp_path / "scratch", ignore_errors=True)
        export = make_zip(
            tmp_path / "export.zip", files if isinstance(files, dict) else dict.fromkeys(files, REFERENCE)
        )
        return intake.read(export, tmp_path / "scratch", Context(HW01.manifest, enrolled), source)

    return read


def work_of(handin):
    return uploads.find(handin.path, HW01.manifest)


def reasons(handin):
    return " ".join(concern.reason for concern in handin.concerns)


def test_from_offers_every_reader():
    assert set(SOURCES) == set(intake.READERS)


@pytest.mark.parametrize(
    "names",
    [
        [f"hw_01_2023100{n}_regression.py" for n in (1, 2, 3)],
        ["ana_2027_11_hw.py", "bo_2027_11_hw.py", "cy_2027_11_hw.py"],
        ["ana.py", "bo.py", "cy_12_34_final.py"],
    ],
)
def test_numbers_in_a_plain_folder_are_not_canvas_ids(read, names):
    download = read(names)
    assert download.source == "a folder" and [h.people[0].id + ".py" for h in download.handins] == names


@pytest.mark.parametrize(
    "names",
    [
        [f"hw_1_2023100{n}_regression.py" for n in (1, 2, 3)],
        ["hw_1_20231001_regression.py", "hw_1_20231002_regression.py", "hw_2_20231003_regression.py"],
        ["hw_1_2027_ana.py", "hw_1_2027_bo.py", "hw_1_2027_cy.py"],
        ["Ana_1_assignsubmission_file/regression.py", "bo_12_99_regression.py", "cy.py"],
    ],
)
def test_a_format_that_fits_only_in_part_is_not_guessed(read, names):
    with pytest.raises(GradeworkError, match="--from folder"):
        read(names)
    assert len(read(names, "folder").handins) == 3


def test_from_lists_what_does_not_fit(read):
    download = read(["Ana_1_assignsubmission_file/regression.py", "bo.py"], "moodle")
    assert [file.path.name for file in download.strays] == ["bo.py"] and "holds answers" in download.notes[0]


def test_a_canvas_download(read):
    files = {
        "ñandú_zoë_2_LATE_10001_7000001_regression.py": REFERENCE,
        "bo_10002_7000002_regression.py": SUMMED,
        "bo_10002_7000010_regression-0b1e8f3a-1c2d-4e5f-8a9b-0c1d2e3f4a5b.py": REFERENCE,
        "bo_10002_7000003_tools.py": "x = 1",
        "bo_10002_7000011_tools-1.py": "x = 2",
        "di_3_10004_7000005_2027_01_hw.py": REFERENCE,
        "syllabus.pdf": "",
    }
    download = read(files)
    found = {h.people[0].id: (h.people[0].name, h.late, work_of(h).text, work_of(h).helpers) for h in download.handins}
    assert found == {
        "10001": ("ñandú_zoë_2", True, REFERENCE, {}),
        "10002": ("bo", False, REFERENCE, {"tools.py": b"x = 2"}),
        "10004": ("di_3", False, REFERENCE, {}),
    }
    superseded = {file.path.name for h in download.handins for file in h.files if file.fate == "superseded"}
    assert superseded == {"bo_10002_7000002_regression.py", "bo_10002_7000003_tools.py"}
    assert "syllabus.pdf" in download.notes[0]


@pytest.mark.parametrize(
    ("older", "newer"), [("regression.py", "regression (1).py"), ("Regression.PY", "regression-1.py")]
)
def test_the_newest_copy_on_canvas_counts_and_that_is_said(read, older, newer):
    (handin,) = read({f"bo_12_99_{older}": SUMMED, f"bo_12_100_{newer}": REFERENCE}).handins
    assert work_of(handin).text == REFERENCE and f"{newer}, which is newer than bo_12_99_{older}" in reasons(handin)


@pytest.mark.parametrize("newer", [SCRATCH, STUBS], ids=["scratch", "stubs"])
@pytest.mark.parametrize("name", ["regression2.py", "regression-1.py", "regression.py"])
def test_a_copy_is_known_by_its_content(read, name, newer):
    (handin,) = read({"bo_12_99_regression.py": REFERENCE, f"bo_12_100_{name}": newer}, "canvas").handins
    assert work_of(handin).text == REFERENCE


def test_an_anonymous_canvas_download(read):
    files = {"LATE_anon_aB3xZ_9001_regression.py": REFERENCE, "LATE_anon_aB3xZ_9002_tools.py": "x = 1"}
    late, other = read(files | {"anon_77123_9003_regression.py": SUMMED}).handins
    assert (late.people[0].id, late.late, list(work_of(late).helpers)) == ("aB3xZ", True, ["tools.py"])
    assert (other.people[0].id, other.people[0].id_kind, other.late) == ("77123", "anonymous", False)


def test_a_moodle_download(read):
    names = [". Suharto_13_assignsubmission_file/regression.py", "Bo_B_12_assignsubmission_file_/regression.py"]
    names += ["Bo_B_12_assignsubmission_onlinetext_/text.html", "Di_011_assignsubmission_file_regression.py"]
    handins = read(names).handins
    assert [(h.people[0].name, h.people[0].id) for h in handins] == [(". Suharto", "13"), ("Bo_B", "12"), ("Di", "011")]
    assert all(work_of(handin).text == REFERENCE for handin in handins)


def attempts(*uploads):
    return {
        f"HW 1_ana_attempt_2027-02-0{day}-10-00-00_{name}": text
        for day, files in enumerate(uploads, 1)
        for name, text in files.items()
    }


def test_the_last_attempt_counts_whatever_its_name_and_its_time_is_kept(read):
    files = attempts({"regression.py": SUMMED, "tools.py": "x = 1"}, {"final.py": REFERENCE})
    (handin,) = read(files).handins
    assert (work_of(handin).text, list(work_of(handin).helpers)) == (REFERENCE, ["tools.py"])
    assert (handin.submitted, handin.time.day, handin.concerns) == ("2027-02-02 10:00:00", 2, ())
    assert [attempt.time.day for attempt in handin.attempts] == [1, 2]


@pytest.mark.parametrize("later", [{"regression.py": STUBS}, {"report.pdf": ""}], ids=["stubs", "pdf"])
def test_a_later_attempt_without_the_work_costs_nothing_and_is_pointed_out(read, later):
    (handin,) = read(attempts({"regression.py": REFERENCE}, later)).handins
    assert (work_of(handin).text, handin.time.day) == (REFERENCE, 1)
    assert "not the attempt of 2027-02-02" in reasons(handin)


def test_a_forgotten_helper_joins_the_work_and_dates_it(read):
    (handin,) = read(attempts({"regression.py": "from mine import *"}, {"mine.py": REFERENCE})).handins
    assert work_of(handin).helpers == {"mine.py": REFERENCE.encode()}
    assert handin.submitted.startswith("2027-02-02") and "helper" in reasons(handin)


def test_blackboard_user_names_are_read_by_the_gradebook_where_there_is_no_receipt(read):
    names = [f"HW_1_x_{user}_attempt_2027-02-01-10-00-00_regression.py" for user in "ab"]
    enrolled = [Person("A", "x_a", id_kind="login"), Person("B", "x_b", id_kind="login")]
    assert [handin.people[0].id for handin in read(names, enrolled=enrolled).handins] == ["x_a", "x_b"]


def test_brightspace_times_of_three_and_four_digits(read):
    times = {"Feb 1, 2027 1205 AM": SUMMED, "Feb 1, 2027 105 PM": REFERENCE, "Feb 1, 2027 1005 AM": SUMMED}
    (handin,) = read({f"12-34 - Ana Ruiz - {time}/regression.py": text for time, text in times.items()}).handins
    assert [f"{attempt.time:%H:%M}" for attempt in handin.attempts] == ["00:05", "10:05", "13:05"]
    assert work_of(handin).text == REFERENCE


@pytest.mark.parametrize("numbers", [("1-9", "2-9"), ("9-1", "9-2")])
def test_brightspace_namesakes_stay_apart(read, numbers):
    assert len(read([f"{pair} - Wei Wang - Feb 1, 2027 905 PM/regression.py" for pair in numbers]).handins) == 2


@pytest.mark.parametrize("system", ["blackboard", "canvas"])
def test_a_fault_while_reading_never_lets_an_older_attempt_count(read, monkeypatch, system):
    files = attempts({"regression.py": SUMMED}, {"regression.py": REFERENCE})
    if system == "canvas":
        files = {"bo_12_99_regression.py": SUMMED, "bo_12_100_regression-1.py": REFERENCE}

    def fail(*_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(uploads, "find", fail)
    with pytest.raises(OSError, match="Input/output"):
        read(files, system)


def test_a_full_disk_stops_the_run_and_blames_nobody(read, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("autograder.classes.downloads.archive.shutil.copyfileobj", fail)
    with pytest.raises(OSError, match="No space"):
        read(["ana.py"])
