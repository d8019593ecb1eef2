"""What a notebook says after a restart, an interrupt or scratch work; and how it finds its own file and its kit."""

import json
import os
import signal
import sys
import time
import types
import zipfile

import pytest

from autograder.templating import render
from hwkit.core.model.outcome import KitError
from hwkit.student.notebook import kernel, saved
from support import COURSE, HW01, REFERENCE, built_notebook, notebook_of, run, unpack, write

# Runs cells as a kernel does, and goes on after one that raises.
SHELL = """
import sys
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance(colors="nocolor")
for cell in sys.argv[1:]:
    print("raised" if shell.run_cell(cell, store_history=True).error_in_exec else "", "=====")
"""
STOP = "    import signal\n    try: signal.raise_signal(signal.SIGINT)\n    except {}: pass\n    calls.append(1)"
RIGHT = "def add_bias(X):\n    return np.insert(X, 0, 1.0, axis=1)"


def saving(cell):
    text = notebook_of(f"start({HW01.name!r})", cell)
    return f"import pathlib, time; time.sleep(0.05); pathlib.Path('mine.ipynb').write_text({text!r}); time.sleep(0.05)"


CELLS = {
    "restarted": "hwkit.status()",
    "no experiment": "hwkit.experiment()",
    "one answer": "def add_bias(X):\n    return np.insert(X, 0, 1.0, axis=1)",
    "no given code": "hwkit.check(1)",
    "given code": "import numpy as np",
    "partly run": "hwkit.status()",
    "scratch": "print(1)\nadd_bias = add_bias(np.ones((1, 1)))",
    "after scratch": "hwkit.check(1)",
    "still scratch": "print(add_bias)",
    "helper": "def helper():\n    def go():\n        return 1 / 0\n    go()",
    "caller": "def add_bias(X):\n    helper()",
    "two cells": "hwkit.check(1)",
    "right": RIGHT,
    "save": saving(RIGHT),
    "saved as run": "hwkit.check(1)",
    "save an edit": saving(RIGHT + " + 1"),
    "saved since": "hwkit.check(1)",
    "run an edit": RIGHT + " + 0",
    "run since": "hwkit.check(1)",
    "syntax error": "def add_bias(X):\n    return (",
    "stale": "hwkit.check(1)",
    "hangs": "calls = []\ndef add_bias(X):\n" + STOP.format("ValueError"),
    "stopped": "hwkit.status()",
    "swallows": "def add_bias(X):\n" + STOP.format("BaseException"),
    "stopped anyway": "hwkit.check(1)",
    "calls": "print(len(calls))",
    "raises": REFERENCE + "\ndef add_bias(X):\n    return 1 / 0",
    "broken experiment": "hwkit.experiment()",
}


@pytest.fixture(scope="module")
def printed(dist, tmp_path_factory):
    root = unpack(dist / f"{HW01.name}-student.zip", tmp_path_factory.mktemp("student"))
    first = built_notebook(dist, HW01).cells[1].source
    environment = os.environ | {"IPYTHONDIR": str(root / ".ipython")}
    done = run(sys.executable, "-c", SHELL, first, *CELLS.values(), cwd=root / HW01.name, env=environment)
    return dict(zip(CELLS, done.stdout.split("=====")[1:], strict=False))


def test_after_a_restart_nothing_is_called_wrong(printed):
    for name in ("restarted", "no experiment"):
        assert "Run the cell that holds add_bias" in printed[name]
        assert "wrong" not in printed[name] and "raised" not in printed[name]
    assert "passed" in printed["partly run"] and "wrong" not in printed["partly run"]
    assert f"Run the cell that holds {HW01.manifest.names[1]}" in printed["partly run"]


def test_given_code_that_has_not_run_is_named(printed):
    assert "No cell that has run defines np" in printed["no given code"]


def test_scratch_work_is_named_and_costs_nothing(printed):
    assert "`add_bias = add_bias(np.ones((1, 1)))`" in printed["after scratch"]
    assert "passed" in printed["after scratch"]
    assert "[[1. 1.]]" in printed["still scratch"]


def test_a_cell_with_a_syntax_error_is_named_until_it_runs(printed):
    assert "The cell that holds add_bias has a syntax error" in printed["stale"]
    assert "syntax error" not in printed["stopped"]
    assert "passed (the earlier version)" in printed["stale"] and "Next: hwkit" not in printed["stale"]


def test_a_line_is_named_with_its_own_cell(printed):
    assert "line 2 of the cell that holds add_bias, in add_bias" in printed["two cells"]
    assert "line 3 of the cell that holds helper, in go" in printed["two cells"]


def test_a_cell_that_was_saved_and_not_run_is_named(printed):
    assert "The saved cell that holds add_bias differs" in printed["saved since"]
    assert "(the earlier version)" in printed["saved since"]
    for name in ("saved as run", "run since"):
        assert "passed" in printed[name] and "differs" not in printed[name] and "earlier" not in printed[name]


def test_a_part_without_its_mark_is_named_until_the_class_is_back(monkeypatch):
    names = {}
    monkeypatch.setattr(kernel, "namespace", lambda: names)
    memory = kernel.Memory(COURSE.assignment("hw11").manifest)
    warnings = []
    for method in ("__init__", "exp", "__init__"):
        exec(f"class Tensor:\n    def {method}(self): pass", names)
        names["Tensor"].__module__ = "__main__"
        memory.after_cell(None)
        warnings.append(list(memory.warnings()))
    assert warnings[0] == warnings[2] == [] and "`@hwkit.continued`" in warnings[1][0]


def test_an_interrupt_ends_the_run_even_if_the_answer_swallows_it(printed):
    for name in ("stopped", "stopped anyway"):
        assert "Interrupted in add_bias, at line" in printed[name] and "signal.raise_signal" in printed[name]
        assert "raised" in printed[name]  # That ends Run All.
        assert "hwkit/" not in printed[name] and "points" not in printed[name]
    assert printed["calls"].split() == ["1"]


def test_an_experiment_names_the_line_that_stopped_it(printed):
    assert "ZeroDivisionError" in printed["broken experiment"] and "return 1 / 0" in printed["broken experiment"]
    assert "Next: hwkit.status()" in printed["broken experiment"]


@pytest.fixture
def find(tmp_path, monkeypatch):
    """`find(files)` saves them in their order. The kernel began as old.ipynb, and ran the cells `a` and `b`."""
    monkeypatch.setattr(saved, "FIRST_FOLDER", tmp_path)
    monkeypatch.setattr(saved, "namespace", lambda: {"In": ["a", "b"], "__session__": str(tmp_path / "old.ipynb")})

    def found(files):
        for moment, (name, cells) in enumerate(files.items()):
            write(tmp_path, {name: notebook_of(f"start({tmp_path.name!r})", *cells)})
            os.utime(tmp_path / name, (moment, moment))
        return saved.find(tmp_path, tmp_path).name

    return found


def test_a_notebook_that_was_saved_under_another_name(find):
    assert find({"old.ipynb": "a", "new.ipynb": "ab"}) == "new.ipynb"


def test_a_backup_is_not_taken_for_the_notebook(find):
    assert find({"backup.ipynb": "a", "old.ipynb": "ab"}) == "old.ipynb"


def test_it_asks_where_the_files_disagree(find):
    with pytest.raises(KitError, match="Which of these files is this notebook"):
        find({"new.ipynb": "ab", "old.ipynb": "a"})


def zip_of(folder, name, version, text):
    with zipfile.ZipFile(folder / name, "w") as archive:
        for file in ("hwkit/__init__.py", "hw/_kit/recorded.bin", "hw/test_public.py", "hw/work.py", "hw/answers.md"):
            archive.writestr(file, text)
        archive.writestr("hw/_kit/manifest.json", json.dumps({"version": version}))


@pytest.fixture
def first_cell(tmp_path, monkeypatch):
    """Runs what the first cell does before it imports the kit."""
    names = {"__name__": "cell"}
    exec(render("first_cell.py.txt", name="hw", module="work"), names)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "hwkit")
    return lambda: names["find_the_kit"]("hw", ["work.py", "work.ipynb", "answers.md"])


def test_a_newer_zip_takes_effect_and_an_older_one_does_not(first_cell, tmp_path, monkeypatch, capsys):
    zip_of(tmp_path, "hw-student.zip", "1.9", "first")
    first_cell()
    zip_of(tmp_path, "hw-student (1).zip", "1.10", "second")
    with monkeypatch.context() as running:
        running.setitem(sys.modules, "hwkit", types.ModuleType("hwkit"))
        first_cell()
    assert "restart the kernel" in capsys.readouterr().out
    assert (tmp_path / "hwkit/__init__.py").read_text() == "first"
    first_cell()
    (tmp_path / "hw-student (1).zip").unlink()
    zip_of(tmp_path, "hw-student.zip", "1.9", "first")
    first_cell()
    assert (tmp_path / "hwkit/__init__.py").read_text() == (tmp_path / "hw/test_public.py").read_text() == "second"
    assert (tmp_path / "hw/work.py").read_text() == (tmp_path / "hw/answers.md").read_text() == "first"


@pytest.mark.parametrize("arrives", [False, True])
def test_an_upload_that_never_returns_is_no_wait_without_end(first_cell, tmp_path, monkeypatch, capsys, arrives):
    def upload():
        if arrives:
            zip_of(tmp_path, "hw-student.zip", "1", "kit")
        for _ in range(1000):  # Seconds pass.
            signal.raise_signal(signal.SIGALRM)
        time.sleep(1000)

    monkeypatch.setitem(sys.modules, "google.colab", types.SimpleNamespace(files=types.SimpleNamespace(upload=upload)))
    if arrives:
        first_cell()
        assert (tmp_path / "hwkit/__init__.py").exists()
    else:
        with pytest.raises(FileNotFoundError, match=r"Put hw-student\.zip in"):
            first_cell()
    assert f"upload the zip to Colab's folder {tmp_path}" in capsys.readouterr().out
