"""The student's loop, in an unpacked student zip."""

import ast
import shutil
import subprocess
import sys

import pytest

from support import HW01, REFERENCE, ROOT, SUMMED, notebook_of, replace_in, run, starting_with, unpack, write


@pytest.fixture
def home(dist, tmp_path):
    return unpack(dist / f"{HW01.name}-student.zip", tmp_path)


@pytest.fixture
def student(home):
    def command(text, *arguments, cwd=home):
        if text:
            write(home / HW01.name, {"regression.py": text})
        return run(sys.executable, "-m", *arguments, cwd=cwd, stdin=subprocess.DEVNULL)

    return command


def test_a_wrong_answer_is_diagnosed_from_the_recording(student):
    output = student(SUMMED, "pytest").stdout
    assert output.count("\n  mse_loss(X") == 1 and "\n    the result is" in output
    assert "Likely cause: the squared errors are summed" in output
    assert "Next: pytest hw01_regression --question mse_loss" in output and "only once" in output


def test_tracebacks_stop_in_the_students_code(student):
    output = student(starting_with("add_bias", "np.linalg.inv(np.zeros((2, 2)))"), "pytest").stdout
    assert "LinAlgError" in output and "in add_bias\n        np.linalg.inv(" in output
    assert "hwkit/" not in output and "_linalg.py" not in output


def test_a_question_that_waits_for_another_is_not_wrong(student):
    output = student(starting_with("mse_loss", "raise NotImplementedError"), "pytest").stdout
    assert "waiting for mse_loss" in output and "failed" not in output


@pytest.mark.parametrize("system", ["", "import signal; del signal.SIGALRM"], ids=["unix", "without SIGALRM"])
def test_an_endless_loop_is_named_and_the_rest_runs(home, system):
    write(home / HW01.name, {"regression.py": starting_with("add_bias", "while True: pass")})
    replace_in(home / HW01.name / "_kit/manifest.json", '"cpu_seconds": 5', '"cpu_seconds": 0.5')
    replace_in(home / HW01.name / "_kit/manifest.json", '"slip_cost": 0.3', '"slip_cost": 1')  # Or it is mended.
    output = run(sys.executable, "-c", f"{system}\nimport pytest; pytest.main([])", cwd=home).stdout
    assert "Timed out" in output and "while True: pass" in output and "Public points: 28.5 of 30" in output
    assert output.index("A test of add_bias ran out of time at") < output.index("Searching for") < output.index("Timed")


def test_top_level_trouble_and_a_syntax_error_cost_as_on_the_grader(student):
    text = starting_with("add_bias", "x = = 1") + "\ninput()\nwhile True: pass\n!pip install x\n"
    output = student(text, "pytest").stdout
    assert "Public points: 29.55 of 30" in output  # The syntax error is a slip, which costs 30% of 1.5 points.
    assert output.count("Skipped line") == 4


def test_a_banned_call_is_caught(student):
    output = student(starting_with("add_bias", "np.polyfit([0, 1], [0, 1], 1)"), "pytest").stdout
    assert "numpy.polyfit is banned" in output and "Public points: 28.5 of 30" in output


def test_changed_inputs_are_the_kits_fault(home, student):
    replace_in(home / HW01.name / "test_public.py", "X = rng.randn(N, d)", "X = rng.rand(N, d)")
    output = student(REFERENCE, "pytest").stdout
    assert "fault in the kit, not in your answer" in output and "wrong" not in output


def test_some_of_a_questions_tests_earn_no_points(student):
    assert "Public points: 0 of" in student(REFERENCE, "pytest", "-k", "test_add_bias_example").stdout


def test_the_debugger_opens_in_the_students_code(home):
    write(home / HW01.name, {"regression.py": starting_with("add_bias", "mine = 6 * 7; 1 / 0")})
    output = run(sys.executable, "-m", "pytest", "--pdb", "-x", cwd=home, input="p mine * 10\nq\n").stdout
    assert "420" in output


def test_commands_work_from_inside_the_assignment(home, student):
    inside = home / HW01.name
    assert "Public points: 25.8 of 30" in student(SUMMED, "hwkit", "status", cwd=inside).stdout
    assert "Next: pytest . --question mse_loss" in student(None, "pytest", cwd=inside).stdout


def test_hints_come_one_at_a_time(student):
    first, second = (student(None, "hwkit", "hint", "choose_degree").stdout for _ in range(2))
    assert "Hint 1 of 3" in first and "Hint 2" not in first and "Hint 2 of 3" in second and "Hint 3" not in second
    assert "The questions are" in student(None, "hwkit", "hint", "nonsense").stdout


def test_submit_accepts_the_parameters_that_the_grader_accepts(student):
    renamed = REFERENCE + "\nright = mse_loss\ndef mse_loss(A, b, v, verbose=False): return right(A, b, v)"
    assert student(renamed, "hwkit", "submit").returncode == 0
    reordered = student(renamed.replace("A, b, v", "y, X, w"), "hwkit", "submit")
    assert reordered.returncode == 1 and "other parameters" in reordered.stdout


def test_submit_names_each_problem(home, student):
    clean = student(REFERENCE, "hwkit", "submit")
    assert (
        clean.returncode == 0 and "Note" not in clean.stdout and str(home / HW01.name / "regression.py") in clean.stdout
    )
    text = starting_with("add_bias", "import tools; np.polyfit([0, 1], [0, 1], 1); import pandas") + "\nprint('hello')"
    write(home / HW01.name, {"tools.py": "import scipy"})
    done = student(text.replace("def fit_ridge", "def ridge").replace(", width: float", ""), "hwkit", "submit")
    assert done.returncode == 1 and "scipy" not in done.stdout
    for words in (
        "called fit_ridge",
        "gaussian_basis(x, centers, width)",
        "pandas",
        "polyfit",
        "top level",
        "tools.py",
    ):
        assert words in done.stdout


@pytest.mark.timeout(120)
def test_watch_reruns_what_a_save_can_change(home):
    command, log = [sys.executable, "-m", "hwkit", "watch"], home / "log"
    with subprocess.Popen(command, cwd=home, text=True, stdout=subprocess.PIPE) as watcher:

        def after(files):
            """What the next run prints, and whether it called add_bias."""
            log.write_text("")
            for name, text in files.items():  # In one step, or the watcher may see two saves.
                (write(home, {"saved": text}) / "saved").replace(home / HW01.name / name)
            shown = "".join(iter(lambda: "" if "Watching" in (line := watcher.stdout.readline()) else line, ""))
            return shown, bool(log.read_text())

        try:
            assert "--question add_bias" in after({})[0]
            right = (
                starting_with("add_bias", "X = note(X)")
                + f"\ndef note(X):\n    open({str(log)!r}, 'w').write('.')\n    return X\n"
            )
            shown, was_run = after({"regression.py": right})
            assert "Public points: 30 of 30" in shown and was_run
            shown, was_run = after({"regression.py": right + "\ndef fit_ridge(X, y, lam): raise NotImplementedError"})
            assert "--question fit_ridge" in shown and not was_run
            shown, was_run = after({"regression.py": right.replace("    return X\n", "    return 2 * X\n")})
            assert "--question add_bias" in shown and was_run
            assert "Likely cause: the squared errors are summed" in after({"regression.py": SUMMED})[0]
            assert (
                "Python itself stopped"
                in after({"regression.py": starting_with("add_bias", "import os; os._exit(1)")})[0]
            )
            after({"tools.py": "FACTOR = 1"})
            helped = starting_with("add_bias", "import tools; X = X * tools.FACTOR")
            assert "Public points: 30 of 30" in after({"regression.py": helped})[0]
            assert "--question add_bias" in after({"tools.py": "FACTOR = 2"})[0]
        finally:
            watcher.terminate()


def test_pictures_on_request(home, student):
    output = student(REFERENCE.replace("[ones, X]", "[X, ones]"), "pytest", "--pictures", "-x").stdout
    (picture,) = (home / HW01.name / "pictures").iterdir()
    assert picture.read_bytes().startswith(b"\x89PNG") and picture.name in output


def test_an_experiment_names_the_unfinished_function(home):
    done = run(sys.executable, f"{HW01.name}/experiment.py", cwd=home)
    assert done.stdout == "This experiment needs add_bias, which is not finished in regression.py.\n"


def test_the_kit_imports_nothing_of_the_engine_or_of_unix():
    forbidden = {"autograder", "otter", "fcntl", "grp", "pty", "pwd", "resource", "termios", "tty", "posix"}
    for path in (ROOT / "student_template/hwkit").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        guards = [n for n in nodes if isinstance(n, ast.If) and ast.unparse(n.test) == "sys.platform == 'linux'"]
        only_on_linux = [node for guard in guards for node in guard.body]
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom) and node not in only_on_linux:
                names = [getattr(node, "module", None) or alias.name for alias in node.names]
                assert forbidden.isdisjoint(name.partition(".")[0] for name in names), path


@pytest.mark.full
def test_pytest_works_from_above_in_an_odd_folder_beside_a_broken_test(dist, tmp_path):
    home = unpack(dist / f"{HW01.name}-student.zip", tmp_path / "above/NN [2027]")
    write(home, {f"{HW01.name}/regression.py": REFERENCE, "test_x.py": "import nothing_at_all"})
    for folder, *command in ([home.parent, "pytest"], [home, "pytest", "-n", "2"], [home, "hwkit", "status"]):
        assert "Public points: 30 of 30" in run(sys.executable, "-m", *command, cwd=folder).stdout


def test_the_assignments_folder_alone_says_what_is_missing(home, tmp_path_factory):
    alone = shutil.copytree(home / HW01.name, tmp_path_factory.mktemp("alone") / HW01.name)
    for command in (["-m", "pytest"], ["-m", "hwkit", "status"], ["experiment.py"]):
        output = run(sys.executable, *command, cwd=alone).stdout
        assert "The folder hwkit is missing" in output and "Traceback" not in output


def test_an_old_python_and_an_old_kit_say_so(home, student):
    code = "import sys; sys.version_info = (3, 10); import hwkit"
    assert run(sys.executable, "-c", code, cwd=home).stdout.startswith("This homework needs Python 3.11 or newer")
    replace_in(home / HW01.name / "_kit/manifest.json", '"title"', '"novelty": 1, "title"')
    assert all("Update the kit" in student(None, *command).stdout for command in (["pytest"], ["hwkit", "hint", "1"]))


def test_an_answer_is_told_its_own_failure_and_a_wrong_callee_is_not_blamed(student):
    text = starting_with("gaussian_nll", "raise KeyError('mine')", text=SUMMED)
    output = student(text, "pytest", "--question", "3").stdout
    assert output.index("KeyError: 'mine'") < output.index("It calls mse_loss") and "may or may not" in output
    assert "--question gaussian_nll" in output and "mend that" not in output and "add_bias" not in output
    assert ": gaussian_nll(" in student(None, "hwkit", "hint").stdout
    for command in (["pytest"], ["hwkit", "submit"]):
        assert "KeyError: 'mine'" in student(None, *command).stdout
    assert ": mse_loss(" in student(None, "hwkit", "hint").stdout


def test_the_laptop_tests_the_file_that_the_grader_would(home, student):
    write(home / HW01.name, {"regression.ipynb": notebook_of("%matplotlib inline", REFERENCE)})
    done = student(None, "hwkit", "submit")
    assert done.returncode == 0 and "10 of 10" in done.stdout and "regression.ipynb" in done.stdout
    tie = student(SUMMED, "hwkit", "submit")
    assert tie.returncode == 1 and "PROBLEM: Found different files" in tie.stdout
