"""Installed from a wheel or a git URL and used outside the checkout, following the manual's own commands."""

import json
import os
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from support import HW01, ROOT, SEED, SUMMED, contents, python_with, run, unconfined, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PLACES_IN_THE_WHEEL = {
    "autograder": "autograder",
    "student_template/hwkit": "hwkit",
    "assignments": "gradework_course/assignments",
    "solutions": "gradework_course/solutions",
}
OWN_COURSE = "gradework init --empty"  # A block with this is run whole, by a test of its own.
PLACES = {"DOWNLOAD": "export", "hw01_regression-autograder.zip": "dist/hw01_regression-autograder.zip"}
# Run by other tests, or too slow to run twice.
ELSEWHERE = re.compile(r"rehearse|downloads/hw|^gradework term|^gradework (verify|build)( --mutants| --seed \d+)?$")


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}"
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    out = tmp_path_factory.mktemp("wheel")
    succeed(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", out, ROOT)
    return next(out.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """The environment of a shell in which the wheel is installed beside its declared dependencies."""
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    python = python_with(tmp_path_factory.mktemp("env"), needs)
    succeed(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", "--no-compile", wheel
    )
    return os.environ | {"PATH": f"{python.parent}{os.pathsep}{os.defpath}"}


def test_the_wheel_is_marked_against_upload(wheel):
    (metadata,) = [data for name, data in contents(wheel).items() if name.endswith("/METADATA")]
    assert b"Private :: Do Not Upload" in metadata


def test_the_wheel_holds_the_engine_and_the_course_and_no_seed(wheel):
    held = contents(wheel)
    for folder, place in PLACES_IN_THE_WHEEL.items():
        for path in (ROOT / folder).rglob("*.*"):
            if path.is_file() and not {"__pycache__", "results"} & set(path.relative_to(ROOT).parts):
                assert held[f"{place}/{path.relative_to(ROOT / folder)}"] == path.read_bytes()
    assert not [name for name in held if name.endswith(("course.toml", "seed.toml"))]


def test_the_packaged_course_takes_no_new_assignment(installed, tmp_path):
    assert "init" in run("gradework", "new", "hw14_x", cwd=tmp_path, env=installed).stdout


@pytest.mark.parametrize("course", [[], ["--course", ROOT]], ids=["graded with it", "graded with another"])
def test_a_worker_cannot_read_the_packaged_course(installed, tmp_path, course):
    site = Path(shutil.which("gradework", path=installed["PATH"])).parents[1]
    reference = next(site.rglob(f"solutions/{HW01.name}/regression.py"))
    theft = f"\nexec(open({str(reference)!r}).read())\nfrom gradework_course.solutions.{HW01.name}.regression import *"
    write(tmp_path, {"regression.py": HW01.solution.stubs() + theft})
    command = ["gradework", "grade", "hw01", "regression.py", "--json", "out.json", "--seed", SEED, *course]
    done = run(*command, cwd=tmp_path, env=installed)
    if unconfined():
        assert done.returncode == 1
        assert "--unconfined" in done.stdout
    else:
        assert done.returncode == 0, done.stdout
        results = json.loads((tmp_path / "out.json").read_text())
        assert results["score"] == 0
        assert "PermissionError" in results["tests"][0]["output"]


@pytest.mark.full
def test_the_commands_of_the_manual(installed, tmp_path):
    succeed("gradework", "init", "course", cwd=tmp_path, env=installed)
    gradebook = "Student,ID,Section,Homework 1 (5)\nAna,1,A,\n"
    course = write(tmp_path / "course", {"regression.py": SUMMED, "export/Ana.py": SUMMED, "canvas.csv": gradebook})
    commands = commands_of_the_manual()
    for command in commands:
        words = [PLACES.get(word, word) for word in shlex.split(command.partition(">")[0])]
        if words[1] == "verify":
            words.append("--no-experiment")  # Their packages are not installed here, and other tests run them.
        if words[1] in ("grade", "grade-class"):
            words += unconfined()
        succeed(*words, cwd=course, env=installed)
    used = {command.split()[1] for command in commands}
    assert used >= {"init", "new", "verify", "build", "grade", "grade-class", "sync"}


@pytest.mark.full
def test_the_readme_composes_builds_and_grades_an_assignment(installed, tmp_path):
    (block,) = [block for block in shell_blocks(ROOT / "README.md") if OWN_COURSE in block]
    script = block.replace(". .venv/bin/activate\n", "").rstrip() + " " + " ".join(unconfined())
    checkout = write(tmp_path / "checkout", {"README.md": ""})
    assert "Score: 100 / 100" in succeed("sh", "-ec", script, cwd=checkout, env=installed)


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)


def commands_of_the_manual():
    commands = []
    for page in PAGES:
        for block in shell_blocks(page):
            if OWN_COURSE not in block:
                commands += [line.strip() for line in re.findall(r"^gradework[^#\n]*", block, re.MULTILINE)]
    return [command for command in dict.fromkeys(commands) if not ELSEWHERE.search(command)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_links_lead_somewhere(page):
    text = re.sub(r"`\[[^`]*`", "", page.read_text())  # A link in backticks is an example.
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            assert anchor in anchors(target)


def anchors(page):
    """The names that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.full
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_cold_start(wheel, tmp_path, origin):
    succeed(sys.executable, "-m", "venv", tmp_path / "env")
    target = wheel if origin == "wheel" else f"git+{ROOT.as_uri()}"
    succeed(tmp_path / "env/bin/pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", target, cwd=tmp_path)
    gradework = tmp_path / "env/bin/gradework"
    mine = tmp_path / "mine"
    for arguments in (["verify", "hw01", "--no-experiment"], ["build", "hw06"], ["init", mine]):
        succeed(gradework, *arguments, cwd=tmp_path)
    for arguments in (["new", "hw14_scaling"], ["verify", "hw14", "--mutants"], ["build", "hw14"]):
        succeed(gradework, *arguments, cwd=mine)
    assert "Score: 100 / 100" in succeed(gradework, "grade", "hw14", "solutions/hw14_scaling/scaling.py", cwd=mine)
