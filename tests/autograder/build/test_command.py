"""`gradework build` and `gradework sync`: where the zips go, and what a second build does to the first one's."""

import json

import pytest

from autograder.build import handout
from support import COURSE, HW01, contents, copy_of_hw01, entry, gradework, replace_in, succeed, write
from tiny import Parts, tiny_course


@pytest.fixture
def root(tmp_path):
    return tiny_course(tmp_path / "course", {"doubled": Parts()})


def test_building_twice_from_inside_an_assignment_hands_out_no_zip(root, monkeypatch):
    monkeypatch.chdir(root / "assignments/tiny")
    succeed("build", "tiny")
    first = contents(root / "dist/tiny-student.zip")
    succeed("build", "tiny")
    assert contents(root / "dist/tiny-student.zip") == first
    assert not [name for name in first if name.endswith(".zip")]


def test_the_zips_of_an_assignment_that_is_gone_are_named_and_stay(root):
    left = ["old-autograder.zip", "old-student.zip", "old-update.zip", "old-solutions.html"]
    out = write(root / "dist", dict.fromkeys([*left, "notes.zip", "course-student.zip", "tiny-student.zip"], "x"))
    said = succeed("build", "--course", root, "--out", out)
    assert [line.split()[0] for line in said.splitlines() if "not renewed" in line] == [
        str(out / name) for name in left
    ]
    assert all((out / name).read_text() == "x" for name in left)


@pytest.mark.parametrize("out", ["assignments/tiny/data", "student_template/dist", "solutions/tiny"])
def test_the_zips_may_not_go_where_a_build_reads(root, out):
    result = gradework("build", "--course", root, "--out", root / out)
    assert result.exit_code == 1 and "Choose another folder" in result.output


def test_an_update_says_that_the_seed_changed_and_leaves_no_stale_zip(root, tmp_path):
    out = tmp_path / "dist"
    assert "changed" not in succeed("build", "--course", root, "--out", out)
    replace_in(root / "assignments/tiny/assignment.toml", 'version = "', 'version = "new ')
    write(root, {"course.toml": "seed = 12"})
    assert "changed from 4711 to 12" in succeed("build", "--update", "--course", root, "--out", out)
    assert json.loads(contents(out / "tiny-autograder.zip")["files/gradework/job.json"])["seed"] == 12
    for name in ("tiny-student.zip", "tiny-update.zip", "course-student.zip"):
        assert json.loads(contents(out / name)["tiny/_kit/manifest.json"])["version"].startswith("new")


def test_a_second_build_runs_the_tests_only_after_a_change(root):
    assert "running the tests" in succeed("build", "--course", root, "--out", root / "dist")
    first = contents(root / "dist/tiny-student.zip")
    write(root, {"assignments/tiny/README.md": (root / "assignments/tiny/README.md").read_text() + "\nAn erratum.\n"})
    assert "running the tests" not in succeed("build", "--course", root, "--out", root / "dist")
    second = contents(root / "dist/tiny-student.zip")
    assert b"An erratum." in second["tiny/README.md"]
    assert second["tiny/_kit/recorded.bin"] == first["tiny/_kit/recorded.bin"]

    with (root / "solutions/tiny/test_hidden.py").open("a") as suite:
        suite.write("\nraise RuntimeError('The suite is broken.')\n")
    result = gradework("build", "--course", root, "--out", root / "dist")
    assert result.exit_code == 1 and "The suite is broken." in result.output


@pytest.mark.parametrize("name", COURSE.names)
def test_the_shipped_course_needs_no_sync(name):
    assignment = COURSE.assignment(name)
    assert (assignment.public / "README.md").read_text() == handout.render(assignment)
    assert (assignment.public / assignment.manifest.filename).read_text() == assignment.solution.stubs()


@pytest.mark.full
def test_each_change_is_one_edit_and_the_handout_follows(tmp_path, monkeypatch):
    monkeypatch.chdir(copy_of_hw01(tmp_path))
    config = tmp_path / "assignments" / HW01.name / "assignment.toml"
    replace_in(config, "total = 100", "total = 50")
    replace_in(config, "public_share = 0.3", "public_share = 0.5")
    replace_in(config, '"after_published"', '"after_due_date"')
    replace_in(config, '"scipy==1.17.1"', '"scipy==1.17.1", "networkx==3.6.1"')
    replace_in(config, "points = 5", "points = 15")
    replace_in(config, 'name = "mse_loss"', 'name = "mse_loss"\ngiven = true')
    succeed("build")
    succeed("verify")

    student = contents(tmp_path / f"dist/{HW01.name}-student.zip")
    readme = student[f"{HW01.name}/README.md"].decode()
    for words in ("`add_bias` (7.5 points)", "`mse_loss` (given)", "Of the 50 points, 25 come", "networkx 3.6.1"):
        assert words in readme
    stubs = student[f"{HW01.name}/regression.py"].decode()
    assert "np.mean(residuals**2)" in stubs and "SOLUTION" not in stubs and stubs.count("NotImplementedError") == 9
    assert b"networkx==3.6.1" in contents(tmp_path / f"dist/{HW01.name}-autograder.zip")["environment.yml"]

    succeed("grade", "hw01", HW01.solution.path, "--json", "out.json")
    results = json.loads((tmp_path / "out.json").read_text())
    assert results["score"] == 50 and entry(results, "add_bias", hidden=True)["visibility"] == "after_due_date"
    assert "mse_loss" not in succeed("list")
