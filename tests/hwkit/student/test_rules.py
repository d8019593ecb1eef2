"""What the grader refuses, the student's computer refuses too, and in the same words. Its time limits are CPU time."""

import builtins
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace

import cloudpickle
import pytest

from hwkit.core.model.outcome import Kind
from hwkit.core.running import refusals
from hwkit.core.running.homework import Homework
from hwkit.student import rules
from support import (
    COURSE,
    HW01,
    REFERENCE,
    entry,
    lost,
    quick_judge,
    results_of,
    run,
    starting_with,
    unconfined,
    unpack,
    write,
)


@pytest.fixture
def answer(tmp_path, monkeypatch):
    """Runs a function's body as an answer, and returns the outcome. `imported` is what a notebook's cells hold."""
    folder = write(tmp_path / "hw", {"given.txt": "given", "mine.txt": "mine", "helper.py": "VALUE = 1"})
    monkeypatch.chdir(folder)
    time.sleep(0.06)  # So that these files are older than the run.

    def outcome_of(body, seconds=5, framework="numpy", **imported):
        manifest = replace(HW01.manifest, cpu_seconds=seconds, framework=framework, files={"given.txt": ""})
        homework = Homework(manifest, folder / manifest.filename)
        text = "def add_bias(X):\n    " + body.replace("\n", "\n    ")
        assert homework.execute([compile(text, str(homework.path), "exec")]) is None
        homework.namespace.update(imported)
        with rules.for_probe(homework, "add_bias"):
            outcome = homework.run(cloudpickle.dumps(lambda hw: hw.add_bias(0)), "add_bias")
        assert all(homework.namespace[name] is value for name, value in imported.items())
        return outcome

    return outcome_of


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("import subprocess, sys; subprocess.run([sys.executable, '-V'])", refusals.PROCESS),
        ("import multiprocessing; multiprocessing.get_context('spawn').Process(target=int).start()", refusals.PROCESS),
        ("import socket; socket.socket().connect(('127.0.0.1', PORT))", refusals.NETWORK),
        ("import socket; socket.create_connection(('127.0.0.1', PORT))", refusals.NETWORK),
        ("open('mine.txt').read()", refusals.FILE.format("mine.txt")),
        ("import numpy; numpy.load('mine.txt')", refusals.FILE.format("mine.txt")),
        ("open('/no-such-folder/log', 'w')", refusals.FILE.format("/no-such-folder/log")),
        ("import jinja2", "No module named 'jinja2' on the grader"),
        ("import importlib; importlib.import_module('tqdm.auto')", "No module named 'tqdm' on the grader"),
    ],
)
def test_what_the_grader_refuses_is_refused_by_name(answer, port, body, words):
    assert answer(body, PORT=port).fault.text == words


@pytest.mark.parametrize(
    "body",
    [
        "open('given.txt').read()",
        "open('new.txt', 'w').write('x'); open('new.txt').read()",
        "import tempfile; tempfile.TemporaryFile().close()",
        "import os\nif os.path.exists('mine.txt'): open('mine.txt').read()",
        "import os; assert os.system('exit 0') != 0",
        "import asyncio; asyncio.run(asyncio.sleep(0))",
        "import concurrent.futures as f; f.ThreadPoolExecutor().submit(int).result()",
        "import helper, scipy.linalg, pdb, traceback; traceback.format_stack()",
        "import importlib.util\nif importlib.util.find_spec('tqdm'): import tqdm",
        "try: import tqdm\nexcept ImportError: pass",
        "import subprocess, sys\ntry: subprocess.run([sys.executable, '-V'])\nexcept OSError: pass",
    ],
)
def test_what_the_grader_allows_is_allowed(answer, body):
    assert answer(body).fault is None


def test_what_a_cell_imported_fails_only_when_an_answer_uses_it(answer):
    import tqdm

    assert answer("return 1", tqdm=tqdm).value == 1
    assert "'tqdm' on the grader" in answer("tqdm.trange(1)", tqdm=tqdm).fault.text
    assert "'tqdm' on the grader" in answer("trange(1)", trange=tqdm.trange).fault.text


def test_nothing_is_refused_after_a_run(answer):
    importer = builtins.__import__
    answer("import jinja2")
    assert builtins.__import__ is importer
    assert subprocess.run([sys.executable, "-V"], capture_output=True).returncode == 0


def test_a_data_loader_with_workers_gives_its_batches(answer):
    loader = "torch.utils.data.DataLoader(range(4), 2, num_workers=2, persistent_workers=True, timeout=5)"
    outcome = answer(f"import torch; return [int(batch.sum()) for batch in {loader}]", framework="torch")
    assert list(outcome.value) == [1, 5]


@pytest.mark.full
def test_a_data_loader_with_workers_costs_nothing_on_the_grader(grade_torch):
    attention = COURSE.assignment("hw06")
    loading = "list(torch.utils.data.DataLoader(range(4), 2, num_workers=2))"
    assert not lost(grade_torch(starting_with("causal_mask", loading, attention)))


@pytest.mark.parametrize("has_alarm", [True, False], ids=["unix", "windows"])
@pytest.mark.parametrize("body", ["while True: pass", "import time; time.sleep(100)"])
def test_an_endless_loop_or_sleep_is_stopped(answer, monkeypatch, body, has_alarm):
    if not has_alarm:
        monkeypatch.delattr(signal, "SIGALRM")
    assert answer(body, seconds=0.1).fault.kind is Kind.TIMEOUT


def test_waiting_for_a_busy_computer_is_not_charged(answer):
    def wait_for_the_processor():
        """To the clock it looks the same: no CPU time passes, and no tick is seen."""
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
        time.sleep(0.7)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])

    assert answer("wait()", seconds=0.3, wait=wait_for_the_processor).fault is None


def test_a_librarys_import_and_a_debuggers_stop_are_not_charged(answer, tmp_path, monkeypatch):
    files = {
        "slow_library.py": "import time; time.sleep(0.5)",
        "pudb.py": "from time import sleep\ndef stop(): sleep(0.5)",
    }
    monkeypatch.syspath_prepend(write(tmp_path / "libraries", files))
    outcome = answer("import slow_library, pudb, time; pudb.stop(); time.sleep(0.03)", seconds=0.3)
    del sys.modules["pudb"], sys.modules["slow_library"]
    assert outcome.fault is None


def test_the_laptop_and_the_grader_give_the_same_points_and_words(dist, tmp_path, port):
    if unconfined():
        pytest.skip("This machine cannot confine a submission.")
    home = unpack(dist / f"{HW01.name}-student.zip", tmp_path)
    refused = {
        "gaussian_nll": ("import multiprocessing; multiprocessing.Process(target=int).start()", refusals.PROCESS),
        "choose_degree": (f"import socket; socket.create_connection(('127.0.0.1', {port}))", refusals.NETWORK),
        "gaussian_basis": (f"open({str(home / 'README.md')!r})", refusals.FILE.format(home / "README.md")),
        "add_bias": ("import matplotlib", "No module named 'matplotlib'"),
    }
    text = REFERENCE
    for name, (code, _) in refused.items():
        text = starting_with(name, code, text=text)
    folder = write(home / HW01.name, {"regression.py": text})
    at_home = run(sys.executable, "-m", "pytest", cwd=home).stdout
    with quick_judge(HW01) as judge:
        results = results_of(judge, folder / "regression.py")
    for name, (_, words) in refused.items():
        assert words in at_home and words in entry(results, name)["output"]
    public = sum(entry(results, name)["score"] for name in HW01.manifest.names)
    assert f"Public points: {public:g} of 30" in at_home
