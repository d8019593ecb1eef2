"""The built notebooks, in a real kernel and through the grader."""

import json
import os
import sys
import tempfile
import zipfile

import nbformat
import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec
from nbclient import NotebookClient
from nbformat import v4

from autograder.judge.client import Judge
from support import COURSE, HW01, built_notebook, filled_in, python_with, results_of, run, unpack, write


def executed(notebook, folder, python=sys.executable, experiment=False):
    """Saves it in `folder` and runs it there. Returns what each code cell printed, by its source."""
    if not experiment:
        notebook.cells = [cell for cell in notebook.cells if cell.source != "hwkit.experiment()"]
    path = folder / "my work.ipynb"
    nbformat.write(notebook, path)
    sockets = tempfile.TemporaryDirectory()  # The path of a socket must be short.
    manager = KernelManager(transport="ipc", ip=f"{sockets.name}/kernel")
    manager._kernel_spec = KernelSpec(argv=[str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"])
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MPLBACKEND")}
    client = NotebookClient(notebook, km=manager, resources={"metadata": {"path": str(folder)}})
    with sockets:
        client.execute(env=environment | {"JPY_SESSION_NAME": str(path)}, cleanup_kc=True)
    nbformat.write(notebook, path)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return {cell.source: "".join(output.get("text", "") for output in cell.outputs) for cell in code}


@pytest.mark.full
@pytest.mark.parametrize("hw", ["hw01", "hw06"])
def test_from_the_zip_alone_to_full_marks(dist, tmp_path, hw):
    assignment = COURSE.assignment(hw)
    name, archive = assignment.name, dist / f"{assignment.name}-student.zip"
    needs = zipfile.ZipFile(archive).read(f"{name}/requirements.txt").decode().split()
    python = python_with(tmp_path / "env", [*needs, "ipykernel"])
    home = write(tmp_path / "home", {f"{name}-student (1).zip": archive.read_bytes()})
    stubs = built_notebook(dist, assignment)
    stubs.cells.pop()
    printed = executed(stubs, home, python)
    assert all("not started" in printed[f'hwkit.check("{question}")'] for question in assignment.manifest.names)
    done = filled_in(built_notebook(dist, assignment), assignment)
    done.cells.insert(-1, v4.new_code_cell("hwkit.status()"))
    next(cell for cell in done.cells if cell.source.startswith("**W1.**")).source += "\n\nBecause."
    printed = executed(done, home, python)
    assert "Public points: 30 of 30" in printed["hwkit.status()"]
    assert "PROBLEM" not in printed["hwkit.submit()"] and "Not answered: W2" in printed["hwkit.submit()"]
    source = unpack(dist / f"{name}-autograder.zip", tmp_path / "autograder/source")
    write(source.with_name("submission"), {"my work.ipynb": (home / "my work.ipynb").read_bytes()})
    run(sys.executable, source / "run_otter.py")
    assert json.loads((tmp_path / "autograder/results/results.json").read_text())["score"] == 100


def test_a_wrong_cell_a_ban_and_a_name_that_only_the_kernel_has(dist, tmp_path):
    notebook = filled_in(built_notebook(dist, HW01), HW01)
    cells = [
        "def add_bias(X):\n    ones = np.ones((len(X), 1))\n    return np.hstack([X, ones])",
        "hwkit.check('add_bias')",
        "def add_bias(X):\n    return np.hstack([np.ones(len(X)), X])",
        "hwkit.check(1)",
        "hwkit.hint()",
        "from sklearn.linear_model import Ridge\ndef add_bias(X):\n    Ridge()",
        "hwkit.check(add_bias)",
        "get_ipython().user_ns['ONE'] = 1.0\ndef add_bias(X):\n    return np.insert(X, 0, ONE, axis=1)",
    ]
    notebook.cells = [cell for cell in notebook.cells if not cell.source.startswith("hwkit.check")]
    notebook.cells[-1:-1] = map(v4.new_code_cell, cells)
    printed = executed(notebook, unpack(dist / f"{HW01.name}-student.zip", tmp_path) / HW01.name)
    assert "A small change to line 3 of the cell that holds add_bias" in printed[cells[1]]
    assert 'Stuck? hwkit.hint("add_bias")' in printed[cells[1]]
    assert any("image/png" in output.get("data", {}) for output in notebook.cells[-8].outputs)
    assert (
        "line 2 of the cell that holds add_bias, in add_bias" in printed[cells[3]] and "Hint 1 of" in printed[cells[4]]
    )
    assert "is banned" in printed[cells[6]]
    assert "add_bias passes in the running notebook, and not in the saved one" in printed["hwkit.submit()"]


@pytest.mark.full
def test_the_experiment_shows_its_figures_inline(dist, tmp_path):
    notebook = filled_in(built_notebook(dist, HW01), HW01)
    notebook.cells.append(v4.new_code_cell("import matplotlib.pyplot as plt\nplt.plot([1, 2]);"))
    executed(notebook, unpack(dist / f"{HW01.name}-student.zip", tmp_path), experiment=True)
    assert "image/png" in notebook.cells[-1].outputs[0].data  # A plot of one's own still shows.
    cell = next(cell for cell in notebook.cells if cell.source == "hwkit.experiment()")
    assert sum("image/png" in output.get("data", {}) for output in cell.outputs) == 4


@pytest.mark.full
@pytest.mark.parametrize("name", COURSE.names)
def test_every_notebook_runs_in_a_kernel(dist_of, tmp_path, name):
    assignment = COURSE.assignment(name)
    folder = unpack(dist_of(name) / f"{name}-student.zip", tmp_path) / name
    checks = [f'hwkit.check("{question}")' for question in assignment.manifest.names]
    stubs = built_notebook(dist_of(name), assignment)
    done = filled_in(stubs, assignment)
    printed = executed(stubs, folder)
    assert all("not started" in printed[check] or "waiting" in printed[check] for check in checks)
    write(folder, {"answers.md": "**W1.** Why?\n\n*Your answer:* Because."})
    printed = executed(done, folder)
    assert all("passed" in printed[check] for check in checks)
    last = printed["hwkit.submit()"]
    assert f"{len(checks)} of {len(checks)} questions pass" in last and "PROBLEM" not in last
    assert last.split("Upload these files together:")[1].count("\n") == 3 and "Under no question" not in last


@pytest.mark.full
@pytest.mark.parametrize("name", COURSE.names)
def test_every_notebook_grades(whole_dist, tmp_path, name):
    assignment = COURSE.assignment(name)
    stubs = built_notebook(whole_dist, assignment)
    with Judge(assignment.job()) as judge:
        for notebook, score in ((stubs, 0), (filled_in(stubs, assignment), assignment.manifest.most)):
            results = results_of(judge, write(tmp_path, {"Untitled.ipynb": nbformat.writes(notebook)}))
            assert results["score"] == score and "Skipped" not in results["tests"][0]["output"]
