"""The zip's own setup.sh and run_autograder, with a stand-in for micromamba that installs nothing."""

import json
import os
import shlex
import sys

import pytest

from support import gradework, run, succeed, unconfined, unpack, write
from tiny import ANSWER, Parts, answers, tiny_course

# The environment that it makes is one file, which runs the Python of these tests.
MICROMAMBA = f"""#!/bin/sh
set -eu
while [ $# -gt 0 ]; do
    case "$1" in
        --prefix) prefix="$2" ;;
        --file) environment="$2" ;;
    esac
    shift
done
grep -q numpy "$environment"
mkdir -p "$prefix/bin"
cat > "$prefix/bin/python" <<'END'
#!/bin/sh
exec {shlex.quote(sys.executable)} "$@"
END
chmod +x "$prefix/bin/python"
"""


@pytest.fixture(autouse=True)
def stand_in(tmp_path, monkeypatch):
    folder = write(tmp_path / "bin", {"micromamba": MICROMAMBA})
    (folder / "micromamba").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("GRADEWORK_ROOT", str(tmp_path))


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tiny_course(tmp_path_factory.mktemp("course"), {"double": Parts()})
    succeed("build", "--course", root, "--out", root / "dist")
    return root


@pytest.fixture
def source(course, tmp_path):
    return unpack(course / "dist/tiny-autograder.zip", tmp_path / "autograder/source")


def is_rightly_refused(output):
    """On a machine that cannot confine a submission, set-up may find that the image would not be safe."""
    return bool(unconfined()) and "This image is not safe" in output


def test_setup_makes_an_image_in_which_run_autograder_grades(source):
    done = run("bash", source / "setup.sh")
    if is_rightly_refused(done.stdout):
        assert done.returncode != 0
    else:
        assert done.returncode == 0, done.stdout
        assert "The image works" in done.stdout
    write(source.with_name("submission"), answers(double=ANSWER))
    done = run("bash", source / "run_autograder")
    assert done.returncode == 0, done.stdout
    assert json.loads((source.with_name("results") / "results.json").read_text())["score"] == 100


def test_setup_fails_if_the_reference_does_not_work_in_the_image(source):
    (reference,) = source.rglob("solutions/tiny/tiny.py")
    reference.write_text("import a_package_that_the_image_lacks\n" + reference.read_text())
    done = run("bash", source / "setup.sh")
    assert done.returncode != 0
    assert "a_package_that_the_image_lacks" in done.stdout


def test_rehearse_runs_both_scripts(course):
    result = gradework("rehearse", "tiny", "--course", course)
    if is_rightly_refused(result.output):
        assert result.exit_code == 1
    else:
        assert result.exit_code == 0, result.output
        assert "reference: 100 of 100" in result.output
        assert "stubs: 0 of 100" in result.output
