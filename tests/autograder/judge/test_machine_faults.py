"""What the machine does is tried again or is a grader error. It is never a student's score."""

import dataclasses
import errno
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from autograder.course.course import Course
from autograder.errors import GradeworkError
from autograder.judge import workers
from autograder.judge.client import Judge
from autograder.judge.faults import MachineFault
from hwkit.core.model.scoring import score
from kernel import needs_seccomp
from support import write
from tiny import Parts, answers, tiny_course

RIGHT = "return 2 * abs(x)"
# The first call in each worker sleeps beside a file, by which a test finds that worker.
PAUSE = """import os, time
    if not os.path.exists("here"):
        open("here", "w").close()
        time.sleep(0.4)
    return 2 * abs(x)"""
BURN = """
import time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
    return 2
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    root = tiny_course(tmp_path_factory.mktemp("course"), {"first": Parts(), "second": Parts()})
    return Course(root).assignment("tiny").job(1)


@pytest.fixture(scope="module")
def judge(job):
    with Judge(job) as judge:
        judge.warm()
        yield judge


@pytest.fixture
def upload(tmp_path):
    def folder_with(first=RIGHT, second=RIGHT, more=""):
        text = answers(first=first, second=second)["tiny.py"]
        return write(tmp_path / "upload", {"tiny.py": text + more})

    return folder_with


def limited(job, **limits):
    return dataclasses.replace(job, manifest=dataclasses.replace(job.manifest, **limits))


def workers_of(judge):
    with suppress(psutil.Error, ValueError):
        (server,) = psutil.Process(judge._process.pid).children()
        return server.children()
    return []


def pausing_worker(judge, grading):
    while not grading.done():
        for worker in workers_of(judge):
            with suppress(psutil.Error):
                if os.path.exists(f"{worker.cwd()}/here"):
                    return worker
        time.sleep(0.01)
    return None


@pytest.mark.parametrize(
    ("victim", "name"),
    [
        ("worker", "SIGTERM"),
        ("worker", "SIGKILL"),
        ("worker", "SIGHUP"),
        ("worker", "SIGINT"),
        ("worker", "SIGSTOP"),
        ("server", "SIGKILL"),
        ("server", "SIGSTOP"),
        ("judge", "SIGTERM"),
        ("judge", "SIGSTOP"),
        pytest.param("server", "SIGTERM", marks=pytest.mark.full),
        pytest.param("judge", "SIGKILL", marks=pytest.mark.full),
        pytest.param("judge", "SIGHUP", marks=pytest.mark.full),
        pytest.param("judge", "SIGINT", marks=pytest.mark.full),
    ],
)
def test_a_signal_from_outside_costs_nothing(judge, upload, victim, name):
    with ThreadPoolExecutor() as threads:
        grading = threads.submit(judge.grade, upload(first=PAUSE))
        worker = pausing_worker(judge, grading)
        processes = {"worker": worker, "server": worker.parent(), "judge": worker.parent().parent()}
        processes[victim].send_signal(getattr(signal, name))
        assert score(grading.result()) == 100


@needs_seccomp
def test_workers_that_are_killed_every_time_give_no_grade(judge, upload):
    path = upload(first=PAUSE.replace("0.4", "4"))
    with ThreadPoolExecutor() as threads:
        grading = threads.submit(judge.grade, path)
        while worker := pausing_worker(judge, grading):
            with suppress(psutil.Error):
                worker.kill()
        with pytest.raises(GradeworkError, match="from outside"):
            grading.result()
    assert score(judge.grade(upload())) == 100


@pytest.mark.parametrize(
    "code",
    [
        "import os; os.kill(os.getpid(), 9)",
        "import signal; signal.raise_signal(signal.SIGTERM)",
        "import signal; signal.raise_signal(signal.SIGINT)",
        pytest.param("import os, signal; os.kill(os.getpid(), signal.SIGSTOP)", marks=needs_seccomp),
    ],
)
def test_an_answer_that_signals_itself_costs_only_its_question(judge, upload, code):
    assert score(judge.grade(upload(first=f"{code}; {RIGHT}"))) == 50


@pytest.mark.full
def test_an_answer_that_is_killed_whenever_it_has_eaten_memory_costs_only_its_question(judge, upload):
    path = upload(first="hoard = np.ones(2**25); " + PAUSE.replace("0.4", "4"))
    with ThreadPoolExecutor() as threads:
        grading = threads.submit(judge.grade, path)
        while worker := pausing_worker(judge, grading):
            with suppress(psutil.Error):
                worker.kill()
        assert score(grading.result()) == 50


def test_a_starved_worker_keeps_its_points(job, upload):
    """Its scratch line takes longer in wall time than the loader's allowance, and than the share for loading."""
    path = upload(first="return TWO * abs(x)", more=f"{BURN}\nburn(1)\nTWO = burn(0.3)\n")
    with Judge(limited(job, deadline_seconds=15)) as judge, ThreadPoolExecutor() as threads:
        judge.warm()
        grading = threads.submit(judge.grade, path)
        while not (running := workers_of(judge)):
            time.sleep(0.01)
        with suppress(psutil.Error):
            for _ in range(6):
                time.sleep(0.03)
                running[0].suspend()
                time.sleep(0.9)
                running[0].resume()
        report = grading.result()
    assert score(report) == 100
    assert not any("TWO" in note for note in report.notes)


@pytest.mark.parametrize("hang", ["while True: pass", "import time; time.sleep(1000)"])
def test_the_deadline_counts_computing_and_sleeping_and_spares_the_other_questions(job, upload, hang):
    with Judge(limited(job, cpu_seconds=1000, deadline_seconds=1)) as judge:
        report = judge.grade(upload(first=hang))
    assert score(report) == 50
    assert report.verdicts[0].state == "timed out"


def test_a_judge_that_is_out_of_wall_time_gives_no_grade(job, upload):
    with Judge(job, end=time.monotonic() + 1) as judge, pytest.raises(GradeworkError, match="did not finish in time"):
        judge.grade(upload(first="import time; time.sleep(4)"))


def test_a_package_that_the_assignment_offers_and_this_machine_lacks_gives_no_grade(job, upload):
    with Judge(limited(job, packages=["some-absent-kit==1"])) as judge:
        assert score(judge.grade(upload())) == 100
        with pytest.raises(GradeworkError, match="some-absent-kit"):
            judge.grade(upload(first=f"import some_absent_kit; {RIGHT}"))


@pytest.mark.parametrize(("number", "is_the_machine"), [(errno.ENOSPC, True), (errno.ENAMETOOLONG, False)])
def test_a_file_that_cannot_be_staged(tmp_path, monkeypatch, number, is_the_machine):
    def refuse(folder, files):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(workers, "write_tree", refuse)
    sandbox = object.__new__(workers.Sandbox)
    vars(sandbox).update(folder=tmp_path, _has_data=False, _modules={})
    try:
        sandbox.stage({"helper.py": b""})
    except MachineFault:
        assert is_the_machine
    else:
        assert not is_the_machine


ON_A_SMALL_DISK = """
import sys
from pathlib import Path
from autograder.course.course import Course
from autograder.errors import GradeworkError
from autograder.judge.client import Judge
from hwkit.core.model.scoring import score

with Judge(Course(Path(sys.argv[1])).assignment("tiny").job(1)) as judge:
    for path in sys.argv[2:]:
        try:
            print(score(judge.grade(Path(path))))
        except GradeworkError as error:
            print(error)
"""


@pytest.fixture
def on_a_disk_of(job, tmp_path):
    """Grades uploads with a temporary folder of that size, which is mounted for that process alone."""

    def outputs(size, *uploads):
        disk = tmp_path / "disk"
        disk.mkdir(exist_ok=True)
        mounted = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o size={size} tmpfs "$TMPDIR" && "$@"', "sh"]
        options = {"env": os.environ | {"TMPDIR": str(disk)}, "capture_output": True, "text": True}
        if subprocess.run([*mounted, "true"], **options).returncode:
            pytest.skip("this user cannot mount a small disk")
        paths = [write(tmp_path / str(number), files) for number, files in enumerate(uploads)]
        done = subprocess.run([*mounted, sys.executable, "-c", ON_A_SMALL_DISK, job.root, *paths], **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return outputs


@linux
def test_a_full_temporary_folder_gives_no_grade(on_a_disk_of):
    in_a_helper = {"tiny.py": "from helper import *", "helper.py": answers(first=RIGHT, second=RIGHT)["tiny.py"]}
    in_a_helper["helper.py"] += "#" * 100_000
    with_a_cache = answers(first=f"np.save('cache', np.zeros(10**5)); {RIGHT}", second=RIGHT)
    staged, cached, plain = on_a_disk_of("32k", in_a_helper, with_a_cache, answers(first=RIGHT, second=RIGHT))
    assert "No space left" in staged
    assert "is full" in cached
    assert float(plain) == 100


@linux
@pytest.mark.full
def test_an_answer_that_fills_the_disk_itself_costs_only_its_question(on_a_disk_of):
    filling = answers(first="[np.save(str(n), np.zeros(2**22)) for n in range(9)]", second=RIGHT)
    assert list(map(float, on_a_disk_of("80m", filling))) == [50]
