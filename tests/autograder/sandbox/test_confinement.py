"""Every layer that the kernel offers is applied, and local grading stops where one is missing."""

import errno
import os
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from autograder.judge import tasks
from autograder.judge.client import Judge
from autograder.sandbox.messages import Layer
from hwkit.core.model.report import Gap
from hwkit.core.model.scoring import score
from kernel import HAS_LANDLOCK, HAS_SECCOMP, needs_landlock, needs_seccomp
from support import COURSE, HW01, REFERENCE, ROOT, SEED, run, starting_with, write

GRADEWORK = (sys.executable, "-c", "from autograder.cli import main; main()")
WITHOUT_LANDLOCK = (sys.executable, ROOT / "tests/without_landlock.py")
# The kernel says that it has Landlock, and then refuses to apply it.
WITH_A_FAILING_LANDLOCK = (
    sys.executable,
    "-c",
    "import os, sys, without_landlock as w; w.LANDLOCK_CALLS = [446]; w.deny_landlock(); "
    "os.execv(sys.argv[1], sys.argv[1:])",
)


@pytest.fixture
def open_folder():
    """A folder that every user can write in. Those of pytest are closed to a worker that has dropped root."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


def test_the_layers_are_those_that_the_kernel_offers(grade):
    layers = grade(HW01.solution.stubs())["extra_data"]["layers"]
    assert ("Landlock" in layers) == HAS_LANDLOCK
    assert ("seccomp" in layers) == HAS_SECCOMP


@pytest.mark.parametrize(
    ("layers", "gaps", "reason"),
    [
        ([Layer.USER, Layer.SECCOMP], [], "no Landlock"),
        ([Layer.USER, Layer.LANDLOCK], [Gap.NETWORK], "no seccomp"),
        ([Layer.SECCOMP, Layer.LANDLOCK], [Gap.READ], "must read"),
    ],
)
def test_what_is_not_confined_enough(layers, gaps, reason):
    assert reason in tasks.exposure(None, SimpleNamespace(layers=layers, gaps=gaps))


@needs_seccomp
@pytest.mark.parametrize("command", ["grade", "explain", "grade-class", "quiz"])
def test_without_landlock_no_code_runs(open_folder, tmp_path, command):
    witness = open_folder / "ran"
    text = starting_with("add_bias", f"open({str(witness)!r}, 'w')")
    folder = write(tmp_path / "class", {"ana/regression.py": text})
    arguments = {
        "grade": ["grade", "hw01", folder / "ana"],
        "explain": ["grade", "hw01", folder / "ana", "--explain", "add_bias"],
        "grade-class": ["grade-class", "hw01", folder, "--out", tmp_path / "out"],
        "quiz": ["quiz", "hw01", folder, "--out", tmp_path / "out"],
    }
    done = run(*WITHOUT_LANDLOCK, *GRADEWORK, *arguments[command], "--course", COURSE.root, "--seed", SEED)
    assert done.returncode == 1
    for words in ("no Landlock", "Linux 5.13", "docker run", "--unconfined"):
        assert words in done.stdout
    assert not witness.exists()
    assert not (tmp_path / "out/grades.csv").exists()


@needs_landlock
@needs_seccomp
def test_a_layer_that_fails_to_apply_is_not_dropped(tmp_path):
    folder = write(tmp_path, {"regression.py": REFERENCE})
    arguments = ["grade", "hw01", folder, "--unconfined", "--course", COURSE.root, "--seed", SEED]
    done = run(*WITH_A_FAILING_LANDLOCK, *GRADEWORK, *arguments, cwd=ROOT / "tests")
    assert done.returncode == 1
    assert "could not be confined" in done.stdout


@needs_landlock
@needs_seccomp
def test_secrets_inside_a_folder_of_packages_stay_closed(open_folder, tmp_path, monkeypatch):
    names = ["open.txt", "class/ben.py", "gradework_course/course.toml"]
    packages = write(open_folder / "site-packages", dict.fromkeys(names, ""))
    monkeypatch.syspath_prepend(packages)
    trying = f"""
        errors = []
        for name in {names}:
            try:
                open({str(packages)!r} + {os.sep!r} + name).close()
                errors.append(0)
            except OSError as error:
                errors.append(error.errno)
        assert errors == [0, {errno.EACCES}, {errno.EACCES}], errors
    """
    upload = write(tmp_path / "upload", {"regression.py": starting_with("add_bias", trying)})
    with Judge(HW01.job(SEED), [packages / "class"]) as judge:
        assert judge.is_confined()
        assert score(judge.grade(upload)) == 100
