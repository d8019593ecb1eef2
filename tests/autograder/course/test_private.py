"""A course with a file in the wrong place grades nobody."""

import pytest

from support import gradework, replace_in, succeed, write
from tiny import Parts, answers, tiny_course

SOLVED = answers(doubled="return abs(x) * 2")["tiny.py"]


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tiny_course(tmp_path / "course", {"doubled": Parts()})
    write(root, {"class/ana/tiny.py": "from solved import doubled\n"})
    monkeypatch.chdir(root)
    return root


@pytest.mark.parametrize("name", ["solved.py", "data/solved.py"])
@pytest.mark.parametrize("command", [["grade", "tiny", "class/ana"], ["grade-class", "tiny", "class", "--out", "out"]])
def test_no_submission_runs_beside_a_solved_file(root, command, name):
    write(root, {f"assignments/tiny/{name}": SOLVED})
    result = gradework(*command)
    assert result.exit_code == 1 and f"{name} defines doubled" in result.output
    assert not (root / "out/grades.csv").exists()


def test_a_declared_module_may_define_a_question(root):
    write(root, {"assignments/tiny/solved.py": SOLVED})
    replace_in(root / "assignments/tiny/assignment.toml", "hours = 1", 'hours = 1\nhand_out = ["solved.py"]')
    assert "Score: 100 / 100" in succeed("grade", "tiny", "class/ana")


def test_a_course_without_its_solutions_does_not_give_way_to_the_one_in_the_package(root):
    (root / "solutions").rename(root / "answers")
    result = gradework("list")
    assert result.exit_code == 1 and "solutions/tiny is missing" in result.output


def test_renaming_one_of_an_assignments_two_folders_says_to_rename_the_other(root):
    (root / "assignments/tiny").rename(root / "assignments/small")
    result = gradework("sync")
    assert result.exit_code == 1 and "solutions/small is missing" in result.output
    assert "rename that folder too" in result.output
