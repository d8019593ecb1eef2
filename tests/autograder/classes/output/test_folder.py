"""Which files of the output folder a run may replace."""

from autograder.classes.output import folder
from classroom import grade_class, try_class
from support import SUMMED, write


def test_only_our_own_files_are_replaced(tmp_path):
    mine = {"grades.csv": "name,score\n", "feedback/ana-20270201.html": "<h1>Mine</h1>"}
    export, out = write(tmp_path / "class", {"ana.py": SUMMED}), write(tmp_path / "out", mine)
    result = try_class(export, out)
    assert result.exit_code == 1 and "holds grades.csv" in result.output and not (out / "report.html").exists()
    (out / "grades.csv").rename(out / "mine.csv")
    grade_class(export, out)
    assert [(out / name).read_text() for name in ("mine.csv", "feedback/ana-20270201.html")] == list(mine.values())
    edited = (out / "grades.csv").read_bytes().replace(b",90,", b",93,")
    (out / "grades.csv").write_bytes(edited)
    assert try_class(export, out).exit_code == 1
    assert (out / "grades.csv").read_bytes() == edited


def test_a_second_run_on_one_folder_stops(tmp_path):
    with folder.opened(tmp_path / "out") as first:
        result = try_class(write(tmp_path / "class", {"a.py": ""}), first.path)
        assert result.exit_code == 1 and "Another run" in result.output and first.scratch.exists()
