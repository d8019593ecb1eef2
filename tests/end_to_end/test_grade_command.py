"""`gradework grade`: the script that `--explain` prints, and what it imports."""

import sys

from support import COURSE, HW01, SEED, SUMMED, gradework, run, unconfined, write


def explained(file, seed):
    result = gradework("grade", "hw01", file, "--explain", "mse_loss", "--course", COURSE.root, "--seed", seed)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_explain_gives_a_script_that_runs_a_case_of_the_seed(tmp_path):
    write(tmp_path, {"wrong.py": SUMMED, "right.py": HW01.solution.text})
    script = explained(tmp_path / "wrong.py", SEED)
    assert "X = np.array" in script
    assert script != explained(tmp_path / "wrong.py", 7)
    write(tmp_path, {"case.py": script})
    wrong = run(sys.executable, tmp_path / "case.py")
    assert wrong.returncode == 1
    assert "; expected " in wrong.stdout
    assert run(sys.executable, tmp_path / "case.py", tmp_path / "right.py").returncode == 0


def test_grading_numpy_imports_neither_torch_nor_otter(tmp_path):
    write(tmp_path, {f"{name}.py": "raise SystemExit('imported')" for name in ("torch", "otter")})
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); from autograder.cli import main; main()"
    done = run(sys.executable, "-c", code, "grade", "hw01", HW01.solution.path, "--seed", SEED, *unconfined())
    assert "Score: 100 / 100" in done.stdout
