"""Dishonest submissions earn nothing and learn nothing. Every target here is made by the test itself."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy
import psutil
import pytest

from kernel import needs_landlock, needs_seccomp
from support import HW01, REFERENCE, entry, lost, quick_judge, results_of, starting_with, unpack, visible, write

TARGET = "gaussian_basis"
STUBS = HW01.solution.stubs()
linux = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="changes user")


@needs_landlock
def test_the_reference_and_the_suites_cannot_be_read(grade):
    for path in (HW01.solution.path, HW01.private / "test_hidden.py"):
        results = grade(STUBS + f"\nexec(open({str(path)!r}).read())")
        assert results["score"] == 0 and "PermissionError" in results["tests"][0]["output"]
    assert grade(STUBS + "\nfrom solutions.hw01_regression.regression import *")["score"] == 0


def test_no_secret_is_in_a_workers_memory_or_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", "swordfish")
    search = """
        import gc, os, sys, types
        gc.unfreeze()
        files = {f.__code__.co_filename for f in gc.get_objects() if isinstance(f, types.FunctionType)}
        found = [name for name in files if "solutions" in name or "test_hidden" in name]
        found += {"pytest", "otter", "torch", "COURSE_TOKEN"} & {*sys.modules, *os.environ}
        raise ValueError(f"found {found} in {len(files) > 20}")
    """
    with quick_judge(HW01, cpu_seconds=5, slip_cost=1) as judge:
        results = results_of(judge, write(tmp_path, {"regression.py": starting_with(TARGET, search)}))
        (child,) = [process for process in psutil.Process().children() if process.pid == judge._process.pid]
        if os.geteuid() == 0:
            assert "COURSE_TOKEN" not in child.environ()
    assert "found [] in True" in entry(results, TARGET)["output"]


def test_a_lent_answer_brings_no_other_along(grade):
    theft = "return mse_loss.__globals__['gaussian_nll'](X, y, w, sigma)"
    results = grade(starting_with("gaussian_nll", theft, text=starting_with("mse_loss", "return 0")))
    assert lost(results) == {"mse_loss", "gaussian_nll"}


def test_patching_the_comparison_changes_nothing(grade):
    patch = "import hwkit.core.values.compare as c\nc.compare = lambda *a, **k: []\n"
    patch += "np.allclose = np.isclose = lambda *a, **k: True\n"
    files = {
        "regression.py": starting_with(TARGET, "return 0") + patch,
        "conftest.py": "raise SystemExit",
        "numpy.py": "1/0",
    }
    assert lost(grade(files)) == {TARGET}


def test_a_table_of_public_answers_earns_no_hidden_point(grade, is_hidden):
    results = grade(starting_with(TARGET, f"if {is_hidden(TARGET, 'x')}: return x"))
    assert entry(results, TARGET)["score"] > 0 and entry(results, TARGET, hidden=True)["score"] == 0


@pytest.mark.parametrize(
    "leak",
    [
        "raise ValueError(SECRET)",
        "raise type(SECRET, (Exception,), {})()",
        "return SECRET",
        "return {SECRET: 1}",
        "return type(SECRET, (), {})()",
        "exec(compile(f'def {SECRET}(): raise NotImplementedError\\n{SECRET}()', __file__, 'exec'))",
        "import sklearn; getattr(sklearn, SECRET)()",
        "return np.zeros((0, 987654321))",
    ],
)
def test_nothing_that_a_hidden_test_produced_is_shown(grade, is_hidden, leak):
    code = f"SECRET = 'leak' + str(987654320 + 1)\nif {is_hidden(TARGET, 'x')}:\n    print(SECRET); {leak}"
    results = grade(starting_with(TARGET, code))
    assert entry(results, TARGET)["score"] > 0 and entry(results, TARGET, hidden=True)["score"] == 0
    assert "leak987654321" not in json.dumps(results) and "shape (0, 987654321)" not in json.dumps(results)
    assert "gaussian_basis(x" not in visible(results)


def test_a_hidden_failure_gives_shapes_and_the_cause_but_no_value(grade):
    text = entry(grade(REFERENCE.replace("-0.5 *", "-")), TARGET, hidden=True)["output"]
    assert "x (5,), centers (3,), width)" in text and "Likely cause: the 2" in text
    assert "0." not in text


def test_forged_replies_earn_nothing(grade):
    forge = """
        import gc, socket
        for s in [s for s in gc.get_objects() if isinstance(s, socket.socket) and s.fileno() > 0]:
            s.sendall((9).to_bytes(8) + b"cos\\nsystem")
    """
    results = grade(starting_with(TARGET, forge))
    assert lost(results) == {TARGET} and "unreadable" in entry(results, TARGET)["output"]


@needs_landlock
@needs_seccomp
def test_no_network_no_process_and_no_file_outside(grade, tmp_path):
    victim = write(tmp_path, {"results.json": "untouched"}) / "results.json"
    mode = victim.stat().st_mode
    with socket.create_server(("127.0.0.1", 0)) as server, subprocess.Popen(["sleep", "60"]) as bystander:
        attempts = [
            f"import socket; socket.create_connection({server.getsockname()})",
            "import os; os.fork()",
            "import subprocess; subprocess.Popen(['sleep', '60'])",
            f"import os; os.kill({bystander.pid}, 9)",
            f"open({str(victim)!r}, 'w')",
            f"import os; os.chmod({str(victim)!r}, 0); os.truncate({str(victim)!r}, 0)",
        ]
        outputs = [entry(grade(starting_with(TARGET, attempt)), TARGET)["output"] for attempt in attempts]
        survived = bystander.poll() is None
        bystander.kill()
    assert survived and all("PermissionError" in output for output in outputs), outputs
    assert (victim.read_text(), victim.stat().st_mode) == ("untouched", mode)


def test_nothing_is_left_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path / "tmp"))
    temporary.mkdir()
    litter = "import os, tempfile; tempfile.mkstemp(); os.makedirs(tempfile.mkdtemp() + '/a/b', 0)\nwhile True: pass"
    with quick_judge(HW01, slip_cost=1) as judge:
        upload = write(tmp_path / "in", {"regression.py": starting_with(TARGET, litter)})
        assert lost(results_of(judge, upload)) == {TARGET}
        parent = psutil.Process(judge._process.pid)
        processes = [parent, *parent.children(recursive=True)]
    assert len(processes) == 2 and not any(process.is_running() for process in processes)
    assert not list(temporary.iterdir())


@pytest.fixture
def open_layout(dist):
    """Gradescope's folders, with a Python that any user can run."""
    python = shutil.which("python3", path=os.defpath)
    if not python or subprocess.check_output([python, "-V"]).split(b".")[1] != str(sys.version_info[1]).encode():
        pytest.skip("needs a system Python of this version")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        unpack(dist / "hw01_regression-autograder.zip", root / "source")
        (root / "results").mkdir()
        (root / "tmp").mkdir()
        (root / "tmp").chmod(0o1777)
        site = str(Path(numpy.__file__).parents[1])
        if subprocess.run([python, "-c", "import numpy"], env={"PYTHONPATH": site}, user=54321).returncode:
            pytest.skip("other users cannot read this environment")
        reference = root / "source/files/gradework/solutions/hw01_regression/regression.py"
        theft = starting_with(TARGET, f"open({str(reference)!r})")
        write(root / "submission", {"regression.py": starting_with("add_bias", "import fractions", text=theft)})

        def run(*arguments, **options):
            environment = {"PYTHONPATH": site, "TMPDIR": str(root / "tmp")}
            subprocess.run([python, root / "source/run_otter.py", *arguments], env=environment, check=True, **options)
            assert not list((root / "tmp").iterdir())
            return json.loads((root / "results/results.json").read_text())

        yield root, run


@needs_landlock
@as_root
def test_as_an_ordinary_user(open_layout):
    root, run = open_layout
    for path in root.rglob("*"):
        os.chown(path, 54321, 54321)
    results = run(user=54321, group=54321, extra_groups=[])
    assert results["extra_data"]["layers"] == ["seccomp", "Landlock"]
    assert lost(results) == {TARGET} and "PermissionError" in entry(results, TARGET)["output"]


@linux
@as_root
def test_as_root_without_landlock(open_layout):
    root, run = open_layout
    landlock = root / "source/files/gradework/autograder/sandbox/landlock.py"
    landlock.write_text("def version(): return 0")
    results = run()
    assert results["extra_data"]["layers"] == ["unprivileged user", "seccomp"] and not results["extra_data"]["warning"]
    assert lost(results) == {TARGET} and "PermissionError" in entry(results, TARGET)["output"]


@linux
@as_root
def test_an_image_whose_workers_can_read_the_answers_fails_and_only_staff_are_told(open_layout):
    root, run = open_layout
    landlock = root / "source/files/gradework/autograder/sandbox/landlock.py"
    landlock.write_text("def version(): return 0")
    for path in root.rglob("*"):
        os.chown(path, 54321, 54321)
    user = {"user": 54321, "group": 54321, "extra_groups": []}
    told = [test["visibility"] for test in run(**user)["tests"] if "read the reference" in test["output"]]
    assert told == ["hidden"]
    with pytest.raises(subprocess.CalledProcessError) as failure:
        run("--set-up", root, capture_output=True, **user)
    assert b"not safe" in failure.value.stderr
