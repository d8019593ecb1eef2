"""A rerun never loses something unsaid. One class is graded once, and each test goes on from a copy of its folder."""

import json
import shutil

import pytest

from classroom import TINY_REFERENCE, contents, saved, table, tiny_course
from support import gradework, replace_in, write

BOOK = "Student,ID,SIS Login ID,HW1 (5),Retake (6)\nPoints Possible,,,20,20\nAna,1,ana,,\nBo,2,bo,,\nCy,3,cy,,\n"
BOOK += "Di,4,di,EX,EX\nEd,5,ed,,\nFlo,6,flo,,\n"
ANSWERS = "**W1.** Why?\n\n*Your answer:* Because."
FILES = {
    "class/ana_1_71_answers.py": TINY_REFERENCE,
    "class/ana_1_72_answers.md": ANSWERS,
    "class/bo_2_73_answers.py": TINY_REFERENCE,
    "class/ed_5_74_They are excused in the gradebook.pdf": "",
    "spring/gus.py": TINY_REFERENCE,
    "asked.csv": "id,points,reason\nbo,-40,Shared code\nana,1,Regrade\n",
    "bonus.csv": "id,points,reason\nana,2,Found a misprint\n",
    "g.csv": "id,group\nana,A\ncy,A\n",
    "book.csv": BOOK,
}
OPTIONS = [
    "--adjustments asked.csv",
    "--adjustments bonus.csv",
    "--groups g.csv",
    "--gradebook book.csv",
    "--column Retake",
    "--unscaled",
    "--keep-higher",
    "--due 2020-02-01T12:00Z",
    "--earlier spring",
    "--from canvas",
    "--seed 5",
]


def grade(*more, without=(), hw="hw1", out="out"):
    options = " ".join(option for option in OPTIONS if option not in without).split()
    return gradework("grade-class", hw, "class", "--out", out, "--course", "course", "--jobs", 1, *options, *more)


def scores(home):
    return {row["name"]: row["score"] for row in table(home / "out/grades.csv") if row["score"]}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    home = write(tmp_path_factory.mktemp("first"), FILES)
    write(
        tiny_course(home / "course", "hw1_a", "hw2_b"),
        {"course.toml": 'seed = 9\n[assignments.hw1]\nexcused = ["flo"]'},
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        result = grade()
    assert result.exit_code == 0, result.output
    assert scores(home) == {"Ana": "103", "Bo": "60", "Cy": "100", "Ed": "0"}
    return home


@pytest.fixture
def home(first_run, tmp_path, monkeypatch):
    """A copy, so every input has also moved since the last run. No judge starts: the cache has all that counts."""
    home = shutil.copytree(first_run, tmp_path / "home")
    monkeypatch.chdir(home)
    monkeypatch.setattr("autograder.classes.command.require_confinement", lambda *_: None)
    return home


def stop(home, *more, **options):
    """The message of a run that must stop and write nothing."""
    before = contents(home)
    result = grade(*more, **options)
    assert result.exit_code == 1 and contents(home) == before, result.output
    return result.output


def succeed(*more, **options):
    result = grade(*more, **options)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.parametrize("option", [option for option in OPTIONS if option != "--from canvas"])
def test_each_input_that_is_left_out_is_named(home, option):
    flag, _, value = option.partition(" ")
    named = [line for line in stop(home, without=[option]).splitlines() if line.startswith(f"  {flag}")]
    assert len(named) == 1 and value in named[0]


def test_a_format_is_missed_only_if_the_download_is_then_read_otherwise(home):
    replace_in(home / "out/run.json", '"source": "Canvas"', '"source": "a folder"')
    assert "--from folder" in stop(home, without=["--from canvas"])
    replace_in(home / "out/run.json", '"source": "a folder"', '"source": "Canvas"')
    succeed(without=["--from canvas"])


def test_the_manuals_next_command_loses_no_deduction_and_no_partner(home):
    said = stop(home, "--adjustments", "out/marks.csv", without=["--adjustments asked.csv", "--groups g.csv"])
    assert all(lost in said for lost in ("asked.csv", "g.csv", "the work of Cy")) and "bonus.csv" not in said


def test_forget_goes_on_once_and_leaves_no_stale_gradebook(home):
    gone = [option for option in OPTIONS if option not in ("--seed 5", "--from canvas")]
    assert "Forgotten, as you asked: --groups" in succeed("--forget", without=gone)
    assert scores(home) == {"ana": "100", "bo": "100", "ed": "0"} and not (home / "out/gradebook.csv").exists()
    assert "Forgotten" not in succeed(without=gone)


def test_files_that_were_renamed_merged_or_edited_are_the_same_inputs(home):
    (home / "spring").rename(home / "last term")
    saved(home, "id,points,reason\nBO,-30,Shared code\nana,1,Regrade\nana,2,Found a misprint\n", "all.csv")
    succeed("--adjustments", "all.csv", "--earlier", "last term", without=[*OPTIONS[:2], "--earlier spring"])
    assert scores(home)["Bo"] == "70"
    replace_in(home / "all.csv", "BO,-30,Shared code\n", "")
    said = succeed("--adjustments", "all.csv", "--earlier", "last term", without=[*OPTIONS[:2], "--earlier spring"])
    assert scores(home)["Bo"] == "100" and "no longer has these rows of the last run: BO (Shared code)" in said


def test_another_file_of_the_same_name_is_not_the_same_input(home):
    write(home, {"week2/asked.csv": "id,points,reason\nana,4,Another matter\n"})
    assert "asked.csv" in stop(home, "--adjustments", "week2/asked.csv", without=["--adjustments asked.csv"])


def test_a_due_time_and_a_seed_may_move_into_the_course(home):
    write(home / "course", {"course.toml": "seed = 5\n[assignments.hw1]\ndue = 2020-02-01T07:00:00-05:00"})
    succeed(without=["--due 2020-02-01T12:00Z", "--seed 5"])


def test_a_download_that_lacks_a_student_stops(home):
    (home / "class/bo_2_73_answers.py").unlink()
    assert "the work of Bo (2)" in stop(home)


def test_marks_in_the_own_sheet_count_once_and_are_missed(home):
    replace_in(home / "out/marks.csv", "W1,,", "W1,3,")
    shutil.copy(home / "out/marks.csv", home / "copy.csv")
    for named in ([], ["--adjustments", "out/marks.csv", "--adjustments", "copy.csv"], []):
        succeed(*named)
        assert (scores(home)["Ana"], scores(home)["Cy"]) == ("106", "103")
    (home / "out/marks.csv").unlink()
    assert "marks.csv" in stop(home)


def test_another_assignments_folder_and_the_terms_are_refused_even_with_forget(home):
    assert "holds the grades of hw1_a" in stop(home, "--forget", hw="hw2")
    assert gradework("term", "out", "--out", "term", "--course", "course").exit_code == 0
    assert "the term's totals" in stop(home, "--forget", out="term")


def test_who_is_excused_is_a_field_that_no_file_name_sets(home):
    assert [row["name"] for row in table(home / "out/grades.csv") if row["excused"] == "yes"] == ["Di", "Flo"]
    assert gradework("term", "out", "--out", "term", "--course", "course").exit_code == 0
    assert [row["name"] for row in table(home / "term/term.csv") if row["excused"]] == ["Di", "Flo"]


def test_the_term_does_not_fall_back_on_the_course_in_the_package(home):
    result = gradework("term", "out", "--out", "term")
    assert result.exit_code == 1 and "--course" in result.output


def as_format_1(home):
    """Leave in run.json only what that format held."""
    record = json.loads((home / "out/run.json").read_text())
    del record["given"], record["grades"]
    (home / "out/run.json").write_text(json.dumps(record | {"format": 1}))
    (home / "out/.written.json").unlink()


@pytest.mark.parametrize("option", [option for option in OPTIONS if option not in ("--from canvas", "--keep-higher")])
def test_a_folder_of_format_1_shows_what_its_run_had(home, option):
    as_format_1(home)
    assert f"  {option.split()[0]}" in stop(home, without=[option])


def test_a_folder_of_format_1_goes_on_with_the_same_inputs_and_adds_up(home):
    as_format_1(home)
    assert gradework("term", "out", "--out", "term", "--course", "course").exit_code == 0
    assert [row["total"] for row in table(home / "term/term.csv")] == ["103", "60", "100", "", "0", ""]
    before = scores(home)
    succeed()
    assert scores(home) == before and json.loads((home / "out/run.json").read_text())["format"] == 2
