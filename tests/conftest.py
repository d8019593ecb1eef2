"""The fixtures and settings that all tests share."""

import functools
import os
import signal
import sys

import hypothesis
import pytest
import yaml
from filelock import FileLock

from browser import browser, open_page  # noqa: F401  (fixtures)
from support import (
    COURSE,
    HW01,
    SEED,
    gradework,
    python_with,
    quick_judge,
    results_of,
    run,
    starting_with,
    unpack,
    write,
)

IN_DIST = ("hw01", "hw02", "hw06")
# The tests whose paths start like this run first, so that no core is left alone with a long file at the end.
SLOWEST_FIRST = (
    "tests/end_to_end/test_every_assignment.py",
    "tests/end_to_end/",
    "tests/hwkit/student/",
    "tests/autograder/judge/",
    "tests/hwkit/core/",
    "tests/autograder/",
)

# Two test processes fill two cores, so further threads of numpy or torch would only wait for each other.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
    os.environ[variable] = "1"

# A shell's background job ignores Ctrl-C, and so would every process that the tests start and then interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# A property test gives the same result on every run, however loaded the machine is.
hypothesis.settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("repeatable")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep a file's tests in one process, where they share its fixtures, unless they name a group of their own."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))
    items.sort(key=place_in_the_run)


def place_in_the_run(item):
    for place, start in enumerate(SLOWEST_FIRST):
        if item.nodeid.startswith(start):
            return place
    return len(SLOWEST_FIRST)


def grader_of(assignment, tmp_path_factory):
    with quick_judge(assignment, slip_cost=1) as judge:  # A mend would take out the line that a test puts in.

        def grade(submission):
            """Grades the text of an answer file, a dict of files, or a path."""
            if isinstance(submission, str | bytes):
                submission = {assignment.manifest.filename: submission}
            if isinstance(submission, dict):
                submission = write(tmp_path_factory.mktemp("submission"), submission)
            return results_of(judge, submission)

        yield grade


@pytest.fixture(scope="session")
def grade(tmp_path_factory):
    yield from grader_of(HW01, tmp_path_factory)


@pytest.fixture(scope="session")
def grade_torch(tmp_path_factory):
    yield from grader_of(COURSE.assignment("hw06"), tmp_path_factory)


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(name, make)` is a folder that `make(folder)` fills once, for all the processes of a run."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent

    def folder_of(name, make):
        folder = shared / name
        finished = shared / f"{name}.finished"
        with FileLock(shared / f"{name}.lock"):
            if not finished.exists():
                make(folder)
                finished.touch()
        return folder

    return folder_of


def built(once, *names):
    def build(out):
        result = gradework("build", *names, "--course", COURSE.root, "--out", out, "--seed", SEED)
        assert result.exit_code == 0, result.output

    return once("-".join(["zips", *names]), build)


@pytest.fixture(scope="session")
def dist(once):
    """The zips of two numpy assignments and a torch one."""
    return built(once, *IN_DIST)


@pytest.fixture(scope="session")
def dist_of(once):
    """`dist_of(name)` is the folder with that assignment's zips."""

    def folder_of(name):
        if name.startswith(IN_DIST):
            return built(once, *IN_DIST)
        return built(once, name)

    return folder_of


@pytest.fixture(scope="session")
def whole_dist(once):
    """The zips of one build of the whole course. It is for the full tests, since it builds every assignment again."""
    return built(once)


@pytest.fixture(scope="session")
def image_python(once):
    """`image_python(source)` is a Python with only the packages that this unpacked autograder zip asks for."""

    def python_for(source):
        needs = []
        for need in yaml.safe_load((source / "environment.yml").read_text())["dependencies"]:
            if isinstance(need, dict):
                needs += need["pip"]
            elif need != "pip":
                needs.append(need)
        assert all("=" in need for need in needs), "Each version must be pinned."
        names = {need.partition("=")[0].replace("pytorch-cpu", "torch") for need in needs} - {"python"}
        folder = once("-".join(["image", *sorted(names)]), lambda folder: python_with(folder, names))
        return folder / "bin/python"

    return python_for


@pytest.fixture(scope="session")
def is_hidden(dist, tmp_path_factory):
    """Makes a Python condition that tells the inputs of an hw01 question's hidden tests from the public ones."""

    def condition(question, argument):
        home = unpack(dist / f"{HW01.name}-student.zip", tmp_path_factory.mktemp("home"))
        mark = f"hash({argument}.round(6).sum().item())"
        noting = starting_with(question, f"print({mark}, end=', ', file=open({str(home / 'seen')!r}, 'a'))")
        write(home / HW01.name, {"regression.py": noting})
        assert run(sys.executable, "-m", "pytest", "--question", question, cwd=home).returncode == 0
        return f"{mark} not in ({(home / 'seen').read_text()})"

    return functools.cache(condition)
