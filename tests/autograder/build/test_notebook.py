"""An assignment as a notebook."""

import sys
import types

import nbformat
import pytest

from autograder.build import handout
from autograder.build.notebook import notebook
from autograder.course.course import Course
from support import COURSE
from tiny import Parts, tiny_course


def cells_of(assignment):
    text = notebook(assignment, handout.render(assignment, in_notebook=True))
    return nbformat.reads(text, 4).cells


def run_the_stubs(assignment, monkeypatch):
    """Run, in order, every code cell that does not call the kit. Returns the names that they define."""
    module = types.ModuleType("cells")
    monkeypatch.setitem(sys.modules, "cells", module)
    monkeypatch.syspath_prepend(assignment.public)
    for given in assignment.public.glob("*.py"):
        # Several assignments have a module of the same name.
        monkeypatch.setitem(sys.modules, given.stem, None)
        del sys.modules[given.stem]
    for cell in cells_of(assignment):
        if cell.cell_type == "code" and not cell.source.startswith("hwkit."):
            exec(cell.source, vars(module))
    return set(vars(module))


@pytest.mark.parametrize("name", COURSE.names)
def test_the_cells_run_from_top_to_bottom_and_define_all_that_the_stubs_do(name, monkeypatch):
    assignment = COURSE.assignment(name)
    assert run_the_stubs(assignment, monkeypatch) >= set(assignment.manifest.holders)


def test_given_code_follows_the_answer_that_it_needs_to_load(tmp_path, monkeypatch):
    root = tiny_course(tmp_path, {"first": Parts(), "second": Parts()})
    given = "\ndef table():\n    return [second]\n\nTABLE = table()\n\ndef use(*, rule=first): ...\n"
    with (root / "solutions/tiny/tiny.py").open("a") as file:
        file.write(given)
    assert run_the_stubs(Course(root).assignment("tiny"), monkeypatch) >= {"TABLE", "use"}
