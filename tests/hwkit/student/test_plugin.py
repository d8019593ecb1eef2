"""pytest's own options, marks and exit status, while the kit runs the cases."""

import sys

import pytest

from support import HW01, REFERENCE, SUMMED, replace_in, run, starting_with, unpack, write

OWN_TESTS = "def test_mine_passes(): pass\ndef test_mine_fails(): assert False"


@pytest.fixture
def home(dist, tmp_path):
    return unpack(dist / f"{HW01.name}-student.zip", tmp_path)


def pytest_on(home, text, *options, typed=""):
    write(home / HW01.name, {"regression.py": text})
    return run(sys.executable, "-m", "pytest", *options, cwd=home, input=typed)


def test_the_students_own_tests_run_last_and_count_for_the_status_alone(home):
    write(home, {"test_mine.py": OWN_TESTS})
    done = pytest_on(home, REFERENCE + "\nprint('at top' + ' level')")
    assert "test_mine.py .F" in done.stdout and "[100%]" in done.stdout and "at top level" not in done.stdout
    assert "Public points: 30 of 30" in done.stdout and done.returncode == 1


def test_x_stops_at_the_first_failing_case_and_shows_what_it_printed(home):
    done = pytest_on(home, starting_with("mse_loss", "print('N is', len(y))", text=SUMMED), "-x")
    assert "1 failing" in done.stdout and "fit_ridge" not in done.stdout and done.returncode == 1
    assert "In that case your code printed:\n    N is" in done.stdout


def test_first_unfinished_runs_all_of_that_question_and_no_later_test(home):
    write(home, {"test_mine.py": OWN_TESTS})
    done = pytest_on(home, SUMMED, "--first-unfinished")
    assert "more cases fail" in done.stdout and "stopping at the first unfinished question" in done.stdout
    assert "gaussian_nll" not in done.stdout and "test_mine" not in done.stdout and done.returncode == 1


def test_a_breakpoint_opens_in_the_students_code(home):
    text = starting_with("add_bias", "mine = 6 * 7; breakpoint()")
    done = pytest_on(home, text, "-k", "test_add_bias_example", typed="p mine * 10\nc\n")
    assert "420" in done.stdout and "1 passed" in done.stdout and done.returncode == 0


def test_a_test_that_a_right_answer_fails_too_is_the_kits_fault(home):
    replace_in(home / HW01.name / "test_public.py", "X = rng.randn(N, d)", "X = rng.no_such_method(N, d)")
    done = pytest_on(home, REFERENCE, "--question", "add_bias")
    assert "fault in the kit, not in your answer" in done.stdout and "wrong" not in done.stdout
    assert done.returncode == 1


def test_a_subfolder_and_the_answer_file_stand_for_the_tests(home):
    folder = write(home / HW01.name, {"regression.py": REFERENCE, "figures/note.txt": ""})
    inside = run(sys.executable, "-m", "pytest", "--question", "1", cwd=folder / "figures").stdout
    assert "1.5 of 1.5" in inside and "cd .." in inside
    assert "1.5 of 1.5" in run(sys.executable, "-m", "pytest", "regression.py", "--question=1", cwd=folder).stdout
    write(folder, {"other.py": ""})
    for options in ([], ["--question=1"]):
        assert "name no file" in run(sys.executable, "-m", "pytest", "other.py", *options, cwd=folder).stdout


@pytest.mark.skipif(sys.platform == "win32", reason="It has no process groups to signal.")
@pytest.mark.parametrize("command", [["pytest", "--question=1"], ["hwkit", "check", "1"]])
def test_ctrl_c_names_the_students_line(home, command):
    pressed = "import os, signal, time; os.killpg(0, signal.SIGINT); time.sleep(3)"
    write(home / HW01.name, {"regression.py": starting_with("add_bias", pressed)})
    done = run(sys.executable, "-m", *command, cwd=home, start_new_session=True)  # The group is its own.
    assert "Interrupted in add_bias, at line" in done.stdout and pressed in done.stdout
    assert "points" not in done.stdout and done.returncode == 2


def test_a_missing_line_is_placed_after_the_last_one(home):
    text = REFERENCE + "\ndef add_bias(X):\n    ones = np.ones((len(X), 1))\n    both = np.hstack([ones, X])\n"
    assert f"just after line {text.count(chr(10))}," in pytest_on(home, text, "--question=1").stdout
