"""An update tells the student what changed, in the terminal and in a notebook, and never touches their work."""

import json
import sys
import tarfile

import pytest

from autograder.build import student
from hwkit.student.updates import news, wording
from support import HW01, ROOT, contents, make_zip, notebook_of, run, run_cells, unpack

HANDOUT = "Version {}. About an hour.\n\n## Lines\n\n1. Fit a line. {}\n\n## Written\n\n**W1.** Why is the loss {}?\n"
STUBS = 'def mean(x):\n    """The mean of x. It is {} if x is empty."""\n    raise NotImplementedError\n'


def text_of(version, remark, loss, empty):
    handout = HANDOUT.format(version, remark, loss)
    stubs = STUBS.format(empty)
    cells = [{"cell_type": "markdown", "source": handout}, {"cell_type": "code", "source": stubs}]
    return news.Text.of(version, handout, stubs, json.dumps({"cells": cells})), cells


@pytest.fixture
def folder(tmp_path):
    now, _ = text_of("1.1", "Use the slope twice.", "convex", "nan")
    news.write_whole(tmp_path / news.CURRENT, now.to_json().encode())
    return tmp_path


def test_the_account_has_contracts_then_written_questions_then_the_handout():
    first, _ = text_of("1.0", "Nothing else matters.", "concave", "0")
    now, _ = text_of("1.1", "", "convex", "nan")
    assert [line for line in wording.differences(first.in_handout, now.in_handout) if line] == [
        "The docstring of mean:",
        "  Was: It is 0 if x is empty.",
        "  Now: It is nan if x is empty.",
        "Written question W1:",
        "  Was: Why is the loss concave?",
        "  Now: Why is the loss convex?",
        'The handout, under "Lines":',
        "  Cut: Nothing else matters.",
    ]


def test_a_notebook_that_outlived_its_folder_is_compared_without_the_students_notes(folder, capsys):
    _, cells = text_of("1.0", "Use the slope once.", "convex", "nan")
    cells[0]["source"] += "\n*Your answer:*\n\nMy own words."
    cells += [{"cell_type": "markdown", "source": ["My own note."]}, {"cell_type": "code", "source": "def broken("}]
    news.remember_first(folder)
    news.tell(folder, json.dumps({"cells": cells}))
    shown = capsys.readouterr().out
    assert (
        "from version 1.0 to version 1.1" in shown and "Was: Use the slope once.\n  Now: Use the slope twice." in shown
    )
    assert "My own" not in shown and "docstring" not in shown


@pytest.mark.parametrize("notebook", [None, "not JSON", "[]", notebook_of("x = 1")])
def test_without_an_update_nothing_is_said(folder, capsys, notebook):
    news.remember_first(folder)
    news.tell(folder, notebook)
    assert capsys.readouterr().out == "" and not (folder / news.ACCOUNT).exists()


def test_a_released_folder_is_updated_once_twice_or_after_a_failure_with_one_account(dist, tmp_path):
    with tarfile.open(ROOT / "tests/released/7d00e17.tar.xz") as archive:
        members = [member for member in archive if member.name.startswith("student/")]
        archive.extractall(tmp_path, members, filter="data")
    home = tmp_path / "student"
    folder = home / HW01.name
    work = {name: (folder / name).read_bytes() for name in ("regression.py", "regression.ipynb", "answers.md")}

    tree = contents(dist / f"{HW01.name}-student.zip")
    text = json.loads(tree[f"{HW01.name}/{news.CURRENT}"])
    text["version"] = "9.9"
    text["in_handout"]["The docstring of add_bias"].append("X may have no rows.")
    tree[f"{HW01.name}/{news.CURRENT}"] = json.dumps(text).encode()
    update = make_zip(tmp_path / "update.zip", student.without_answers(HW01, tree))

    (folder / "stubs.txt").mkdir()  # It cannot be replaced, so the update stops after the handout.
    stopped = run(sys.executable, "-S", update, cwd=home)
    assert stopped.returncode == 1 and "Run it again" in stopped.stdout
    (folder / "stubs.txt").rmdir()
    first = run(sys.executable, "-S", update, cwd=home).stdout
    again = run(sys.executable, "-S", unpack(update, tmp_path / "unpacked"), cwd=folder).stdout
    assert first == again and "to version 9.9" in first and "New: X may have no rows." in first
    assert all((folder / name).read_bytes() == content for name, content in work.items())

    cells = json.loads(work["regression.ipynb"])["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    assert "New: X may have no rows." in run_cells(code[:1], folder)
