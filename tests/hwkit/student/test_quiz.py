"""Practice on the student's computer, from the student zip alone."""

import re
import sys

import pytest

from support import HW01, REFERENCE, built_notebook, filled_in, run, run_cells, unpack, write

ANSWERING = "import builtins; builtins.input = lambda prompt: 'a'"


@pytest.fixture
def home(dist, tmp_path):
    return unpack(dist / f"{HW01.name}-student.zip", tmp_path)


def test_a_terminal_asks_about_an_answer_that_passes_and_explains_each_item(home):
    write(home / HW01.name, {"regression.py": REFERENCE})
    done = run(sys.executable, "-m", "hwkit", "quiz", "add_bias", cwd=home, input="what?\na\nB\nq\n")
    assert done.returncode == 0, done.stdout
    assert " 1  def add_bias(X):" in done.stdout
    verdicts = re.findall(r"(Right\.|No, it is [A-D]\.) \w+", done.stdout)
    assert len(verdicts) == 2
    assert f"{verdicts.count('Right.')} of 2 right" in done.stdout


@pytest.mark.full
def test_without_an_answer_that_passes_there_is_nothing_to_ask(home):
    assert "there is no such answer yet" in run(sys.executable, "-m", "hwkit", "quiz", cwd=home, input="").stdout


@pytest.mark.full
def test_a_notebook_asks_about_what_its_cells_define(home, dist):
    cells = [cell.source for cell in filled_in(built_notebook(dist, HW01), HW01).cells if cell.cell_type == "code"]
    definitions = [cell for cell in cells if not cell.startswith("hwkit.")]
    printed = run_cells([*definitions, ANSWERING, "hwkit.quiz()"], home / HW01.name)
    assert re.search(r"\d of 5 right", printed)
