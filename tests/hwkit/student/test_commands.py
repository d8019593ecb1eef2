"""`python -m hwkit`: which assignment is meant, the hints, and what `submit` says."""

import sys
from types import SimpleNamespace

import pytest

from hwkit.core.model.manifest import MANIFEST_FILE
from hwkit.core.model.outcome import KitError
from hwkit.student import commands, hints, packages
from hwkit.student.session import resolve
from support import HW01, REFERENCE, notebook_of, run, starting_with, unpack, write


@pytest.fixture
def home(dist, tmp_path):
    return unpack(dist / f"{HW01.name}-student.zip", tmp_path)


def test_the_assignment_is_the_named_one_or_the_current_one_or_all(tmp_path, monkeypatch):
    first = tmp_path / "hw01_lines"
    second = tmp_path / "hw02_nets"
    for folder in (first, second):
        write(folder, {MANIFEST_FILE: ""})
    monkeypatch.chdir(tmp_path)
    assert commands.find(None) == [first, second]
    assert commands.find("HW02") == commands.find("./hw02_nets/nets.py") == [second]
    monkeypatch.chdir(first)
    assert commands.find(None) == [first]
    with pytest.raises(SystemExit, match=r"called hw0\. Choose from: hw01_lines, hw02_nets"):
        commands.find("hw0")


def test_the_commands_start_before_any_package_is_installed(home):
    done = run(sys.executable, "-S", "-m", "hwkit", "install", "--help", cwd=home)
    assert done.returncode == 0, done.stdout


def test_only_what_is_missing_or_too_old_is_unmet(tmp_path):
    write(tmp_path, {"needs.txt": "-r other.txt\n\npytest>=1\nnumpy>=999\nnot-installed-here\n"})
    assert list(packages.unmet(tmp_path / "needs.txt")) == ["numpy>=999", "not-installed-here"]


def test_each_request_gives_one_more_hint(home, capsys):
    count = len(HW01.manifest.question("add_bias").hints)
    for given in [*range(1, count + 1), count]:
        hints.give(home / HW01.name, "add_bias", everything=False)
        assert capsys.readouterr().out.count("\nHint ") == given


def test_submit_names_written_answers_that_lie_beside_a_notebook(home):
    work = {"mine.ipynb": notebook_of(REFERENCE), "answers.md": "W1: Because. ![](results/a.png)"}
    folder = write(home / HW01.name, {**work, "results/a.png": "shown", "results/b.png": "not", "scan.pdf": "%PDF"})
    done = run(sys.executable, "-m", "hwkit", "submit", "--file", folder / "mine.ipynb", cwd=home)
    assert done.returncode == 0
    names = "".join(f"  {folder / name}\n" for name in [*work, "results/a.png", "scan.pdf"])
    assert done.stdout.endswith(f"Upload these files together:\n{names}")
    assert "| Because. [a picture]\n" in done.stdout and "Nothing stands under W2, W3, W4." in done.stdout


def test_submit_tells_a_loop_from_a_constant_and_a_tie_once(home):
    text = REFERENCE + "\nLIMIT = np.sqrt(2)\nfor(i) in range(2): total = np.sqrt(i)\n"
    other = REFERENCE.replace("np.mean(residuals**2)", "np.mean(residuals * residuals)")
    (home / HW01.name / "regression.py").unlink()
    write(home / HW01.name, {"first.py": text, "second.py": other + text.removeprefix(REFERENCE)})
    done = run(sys.executable, "-m", "hwkit", "submit", cwd=home)
    assert done.returncode == 1
    assert done.stdout.count("Upload only one of them.") == 1
    assert done.stdout.count("does work at top level") == 1
    assert "for(i)" in done.stdout


def test_work_that_was_tested_survives_unpacking_the_zip_again(dist, home):
    folder = write(home / HW01.name, {"regression.py": REFERENCE})
    run(sys.executable, "-m", "pytest", "--question", "1", cwd=home)
    unpack(dist / f"{HW01.name}-student.zip", home)
    (copy,) = folder.glob(".backups/regression.py.*")
    assert copy.read_text() == REFERENCE != (folder / "regression.py").read_text()


def test_a_hints_question_and_assignment_come_in_either_order(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {f"hw13_chat/{MANIFEST_FILE}": ""}))
    for words in (["hw13_chat", "6"], ["6", "hw13_chat"]):
        assert commands.question_and_assignment(words) == ("6", "hw13_chat")
    assert commands.question_and_assignment(["HW13", "rope"]) == ("rope", "HW13")
    assert commands.question_and_assignment(["hw31", "6"]) == ("6", "hw31")
    assert commands.question_and_assignment(["hw13"]) == (None, "hw13")
    assert commands.question_and_assignment(["rope"]) == ("rope", None)


def test_an_exception_comes_before_the_hint(home):
    write(home / HW01.name, {"regression.py": starting_with("add_bias", "X = onez")})
    output = run(sys.executable, "-m", "hwkit", "hint", HW01.name, "1", cwd=home).stdout
    assert output.startswith("First mend this") and output.index("NameError") < output.index("Hint 1 of")


def test_the_experiment_runs_from_either_folder_with_its_own_options(home):
    write(home / HW01.name, {"experiment.py": "import sys; print(sys.argv[1:]); sys.exit(3)"})
    for cwd, words in ((home, ["hw01"]), (home / HW01.name, [])):
        done = run(sys.executable, "-m", "hwkit", "experiment", *words, "--help", "a b", cwd=cwd)
        assert (done.returncode, done.stdout) == (3, "['--help', 'a b']\n")


def test_check_runs_one_question_and_submit_gives_a_wrong_answers_reason(home):
    write(home / HW01.name, {"regression.py": starting_with("choose_degree", "raise KeyError('mine')")})
    done = run(sys.executable, "-m", "hwkit", "check", "1", cwd=home)
    assert done.returncode == 0 and "add_bias" in done.stdout and "choose_degree" not in done.stdout
    output = run(sys.executable, "-m", "hwkit", "submit", cwd=home).stdout
    assert "Raised KeyError: 'mine'" in output and "Upload this one file" in output and "Traceback" not in output


def test_a_method_goes_by_its_own_name_unless_two_classes_have_it(tmp_path):
    manifests = {tmp_path: SimpleNamespace(names=["A.exp", "A.forward", "B.forward"])}
    assert resolve("exp", manifests) == [(tmp_path, "A.exp")]
    with pytest.raises(KitError, match=r"A\.forward, B\.forward"):
        resolve("forward", manifests)
