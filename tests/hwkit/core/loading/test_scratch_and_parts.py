"""Scratch work that takes an answer's name, classes in parts, and magics, as the loader and the grader read them."""

import nbformat
import pytest
from nbformat import v4

from autograder.build import handout
from autograder.build.notebook import notebook
from autograder.classes.fingerprints import Fingerprinter
from hwkit.core.loading import submissions
from hwkit.core.loading.loader import load_here
from support import COURSE, HW01, REFERENCE, entry, filled_in, lost, notebook_of, quick_judge, results_of, write

HW11 = COURSE.assignment("hw11")
DATA = "X, y, w = np.ones((3, 2)), np.ones(3), np.ones(2)"
HELPER = "def mine(*arguments):\n    return 'mine'\ndef _private():\n    return 'private'\n"


def loaded_from(tmp_path, *cells, assignment=HW01):
    write(tmp_path, {"work.ipynb": notebook_of(*cells), "helpers.py": HELPER})
    path = tmp_path / "work.ipynb"
    homework, loaded = load_here(submissions.in_place(path, assignment.manifest), assignment.manifest, path)
    homework.forget_helpers()
    return homework.namespace, loaded


@pytest.mark.parametrize(
    "line",
    [
        "mse_loss = mse_loss(X, y, w)",
        "mse_loss = float(np.mean(y))",
        "other, mse_loss = 1, mse_loss(X, y, w)",
        "for mse_loss in range(3): 1 / 0",
        "from math import sqrt as mse_loss",
        "mse_loss = np.mean",
        "del mse_loss",
    ],
)
def test_scratch_work_leaves_the_answer_its_name_and_is_named(tmp_path, line):
    names, loaded = loaded_from(tmp_path, REFERENCE, DATA, line)
    assert names["mse_loss"].__code__.co_name == "mse_loss"
    (note,) = loaded.notes
    assert note.startswith(f"Cell 3, line 1, `{line}`")


@pytest.mark.parametrize(
    "code",
    [
        "from helpers import mine as mse_loss",
        "import helpers\nmse_loss = helpers.mine",
        "def better(*arguments): return 'mine'\nmse_loss = better",
        "mse_loss = lambda *arguments: 'mine'",
        "def wrap(function): return lambda *arguments: 'mine'\nmse_loss = wrap(mse_loss)",
        "import functools\nmse_loss = functools.partial(lambda *arguments: 'mine', 1)",
        "import functools\nmse_loss = functools.cache(lambda *arguments: 'mine')",
        "%run helpers.py\nmse_loss = mine",
    ],
)
def test_a_deliberate_rebinding_is_as_in_python(tmp_path, code):
    names, loaded = loaded_from(tmp_path, REFERENCE, code)
    assert names["mse_loss"]() == "mine"
    assert not loaded.notes


def test_scratch_work_costs_nothing_on_the_grader(grade):
    cells = [REFERENCE, DATA, "mse_loss = mse_loss(X, y, w)", "add_bias, n = add_bias(X), 2", "%pylab inline"]
    results = grade({"work.ipynb": notebook_of(*cells)})
    assert results["score"] == 100
    assert "Cell 4, line 1, `add_bias, n = add_bias(X), 2`" in results["tests"][0]["output"]


def test_magics_work_or_are_named(tmp_path):
    answer = "def mse_loss(X, y, w):\n    return mine(), _private(), sqrt(4), np.pi"
    names, loaded = loaded_from(tmp_path, "%pylab inline\n%run ./helpers.py", "%run other.ipynb", answer)
    assert names["mse_loss"](0, 0, 0)[:3] == ("mine", "private", 2)
    (note,) = loaded.notes
    assert "does not run `%run other.ipynb`" in note


BEGUN = "class Base:\n    def exp(self): return 1\nclass Tensor(Base):\n    def __init__(self): self.__own = 2"
PART = (
    "STEP = 4\n@hwkit.continued\nclass Tensor:\n    def exp(self, step=STEP): return super().exp() + self.__own + step"
)
STUB = "@hwkit.continued\nclass Tensor:\n    def exp(self): raise NotImplementedError"


@pytest.mark.parametrize("cells", [[BEGUN, PART], [BEGUN, PART, BEGUN], [PART, BEGUN], [BEGUN, PART, STUB]])
def test_a_part_is_as_if_written_in_its_class_whatever_the_order(tmp_path, cells):
    names, loaded = loaded_from(tmp_path, *cells, assignment=HW11)
    assert names["Tensor"]().exp() == 7
    assert [method.name for method in loaded.definitions("Tensor")[-1].node.body] == ["__init__", "exp"]


def test_a_bare_def_is_pointed_out(tmp_path):
    _, loaded = loaded_from(tmp_path, BEGUN, STUB, "def exp(self):\n    return 1", assignment=HW11)
    (note,) = loaded.notes
    assert "`def exp`, at cell 3, line 1, stands outside its class" in note


def test_a_part_without_its_mark_is_pointed_out(tmp_path):
    unmarked = PART.replace("@hwkit.continued\n", "")
    _, loaded = loaded_from(tmp_path, BEGUN, unmarked, assignment=HW11)
    (note,) = loaded.notes
    assert "at cell 2, line 2, has no `__init__`" in note and "`@hwkit.continued`" in note
    assert not loaded_from(tmp_path, BEGUN, unmarked, BEGUN, assignment=HW11)[1].notes


@pytest.fixture
def done():
    return filled_in(nbformat.reads(notebook(HW11, handout.render(HW11, in_notebook=True)), 4), HW11)


def cell_with(made, text):
    (cell,) = [cell for cell in made.cells if cell.cell_type == "code" and text in cell.source]
    return cell


def test_parts_are_graded_followed_through_and_mended_as_a_plain_class(tmp_path, done):
    done.cells.append(v4.new_code_cell("from torch import Tensor"))
    exp = cell_with(done, "def exp(")
    exp.source += "\n        oops("
    log = cell_with(done, "def log(")
    log.source = log.source.replace("dout / self.data", "dout * self.data")
    with quick_judge(HW11) as judge:
        results = results_of(judge, write(tmp_path, {"work.ipynb": nbformat.writes(done)}))
    assert lost(results) == {"Tensor.exp", "Tensor.log"}
    assert f"In cell {done.cells.index(exp) + 1}" in entry(results, "Tensor.exp")["output"]
    assert f"cell {done.cells.index(log) + 1}, line" in entry(results, "Tensor.log")["output"]
    assert "`from torch import Tensor`" in results["tests"][0]["output"]


def test_parts_have_the_fingerprints_of_the_plain_class(tmp_path, done):
    write(tmp_path, {"a/work.ipynb": nbformat.writes(done), "b/work.py": HW11.solution.text})
    fingerprinter = Fingerprinter(HW11.stubs)
    found = []
    for name in ("a/work.ipynb", "b/work.py"):
        found.append(fingerprinter.of(fingerprinter.statements(submissions.in_place(tmp_path / name, HW11.manifest))))
    assert found[0] and found[0] == found[1]
