"""What the machine does is never stored as a student's doing."""

import dataclasses
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from autograder.classes.pool import Pool
from autograder.course.course import Course
from autograder.judge import digest
from classroom import grade_class, quick_course
from hwkit.core.model.scoring import score
from support import HW01, REFERENCE, starting_with, write

# The first call in each worker sleeps beside a file, by which a test finds that worker.
PAUSE = "import os, time\nif not os.path.exists('here'):\n    open('here', 'w').close()\n    time.sleep(0.7)"


def pausing_worker(running):
    while not running.done():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if os.path.exists(f"{process.cwd()}/here"):
                    return process
        time.sleep(0.01)
    raise AssertionError("No worker paused.")


@pytest.mark.full
@pytest.mark.parametrize(
    "victim", [lambda worker: worker, lambda worker: worker.parent().parent()], ids=["worker", "judge"]
)
def test_what_is_killed_from_outside_is_tried_again(tmp_path, victim):
    path = write(tmp_path, {"ana.py": starting_with(HW01.manifest.names[-1], PAUSE)}) / "ana.py"
    job = Course(quick_course()).assignment("hw01").job()
    with Pool(job, tmp_path / "store", [], 1) as pool, ThreadPoolExecutor() as threads:
        running = threads.submit(list, pool.grade([path]))
        victim(pausing_worker(running)).kill()
        (graded,) = running.result()
    assert (score(graded.report), graded.upsets) == (100, set())


def test_what_is_killed_twice_is_shown_and_not_stored(tmp_path):
    export = write(tmp_path / "class", {"ana.py": starting_with("add_bias", "import os; os.kill(os.getpid(), 9)")})
    rows, _, _ = grade_class(export, tmp_path / "out")
    assert rows["ana"]["score"] == "95" and rows["ana"]["review"].startswith("Killed")
    assert not list(tmp_path.glob("out/.results/*"))


@pytest.mark.full
def test_an_upgraded_package_is_graded_afresh(tmp_path, monkeypatch):
    job, digests = HW01.job(), set()
    job = dataclasses.replace(job, manifest=dataclasses.replace(job.manifest, packages=["Some_Kit>=1"]))
    export = write(tmp_path / "class", {"ana.py": REFERENCE})
    for version in "12":
        metadata = {f"some_kit-{version}.dist-info/METADATA": f"Name: some-kit\nVersion: {version}\n"}
        with monkeypatch.context() as patch:
            patch.syspath_prepend(write(tmp_path / version, metadata))
            digests.add(digest.of_job(job))
            grade_class(export, tmp_path / "out")
    assert len(digests) == len(list(tmp_path.glob("out/.results/*"))) == 2
