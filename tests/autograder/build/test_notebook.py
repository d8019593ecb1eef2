"""An assignment as a notebook."""

import ast
import sys
import types

import nbformat
import pytest

import hwkit
from autograder.build import handout
from autograder.build.notebook import notebook
from autograder.build.wrapping import WIDTH, narrowed
from autograder.course.course import Course
from hwkit.core.loading import continued, submissions
from hwkit.core.loading.loader import load_here
from support import COURSE, filled_in
from tiny import Parts, tiny_course


def stubs_of(assignment):
    return nbformat.reads(notebook(assignment, handout.render(assignment, in_notebook=True)), 4)


def run_the_cells(made, assignment, monkeypatch):
    """Run, in order, every code cell that does not call the kit. Returns the names that they define."""
    module = types.ModuleType("cells")
    module.hwkit = hwkit
    monkeypatch.setitem(sys.modules, "cells", module)
    monkeypatch.syspath_prepend(assignment.public)
    for given in assignment.public.glob("*.py"):
        # Several assignments have a module of the same name.
        monkeypatch.setitem(sys.modules, given.stem, None)
        del sys.modules[given.stem]
    for cell in made.cells:
        if cell.cell_type == "code" and not cell.source.startswith("hwkit."):
            exec(cell.source, vars(module))
    return vars(module)


@pytest.mark.parametrize("name", COURSE.names)
@pytest.mark.parametrize("is_done", [False, True])
def test_the_cells_run_from_top_to_bottom_and_load_as_they_run(name, is_done, monkeypatch, tmp_path):
    assignment = COURSE.assignment(name)
    manifest = assignment.manifest
    made = filled_in(stubs_of(assignment), assignment) if is_done else stubs_of(assignment)
    in_the_kernel = run_the_cells(made, assignment, monkeypatch)
    path = tmp_path / "work.ipynb"
    nbformat.write(made, path)
    homework, loaded = load_here(submissions.in_place(path, manifest), manifest, path, home=assignment.public)
    assert not loaded.skipped and not loaded.notes
    for question in manifest.questions:
        for namespace in (in_the_kernel, homework.namespace):
            answer = question.target.find(namespace)
            assert answer and answer.__qualname__ == question.name
            assert question.is_class or continued.is_stub(answer) != is_done


@pytest.mark.parametrize("name", COURSE.names)
def test_each_answer_stands_just_above_its_check(name):
    assignment = COURSE.assignment(name)
    sources = [cell.source for cell in stubs_of(assignment).cells]
    for question in assignment.manifest.names:
        above = sources[sources.index(f'hwkit.check("{question}")') - 1]
        assert f'NotImplementedError("{question}' in above


@pytest.mark.parametrize("name", COURSE.names)
def test_docstrings_fit_the_width_with_every_word_and_signature_as_it_was(name):
    def flattened(source):
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = str(node.value.value).split()
        return ast.dump(tree)

    stubs = COURSE.assignment(name).stubs
    text = narrowed(stubs)
    assert flattened(text) == flattened(stubs)
    lines = text.split("\n")
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            assert max(map(len, lines[node.lineno - 1 : node.body[0].end_lineno])) <= WIDTH


def test_given_code_follows_the_answer_that_it_needs_to_load(tmp_path, monkeypatch):
    root = tiny_course(tmp_path, {"first": Parts(), "second": Parts()})
    given = "\ndef table():\n    return [second]\n\nTABLE = table()\n\ndef use(*, rule=first): ...\n"
    with (root / "solutions/tiny/tiny.py").open("a") as file:
        file.write(given)
    assignment = Course(root).assignment("tiny")
    assert run_the_cells(stubs_of(assignment), assignment, monkeypatch).keys() >= {"TABLE", "use"}


def test_only_the_first_cell_is_collapsed():
    code = [cell for cell in stubs_of(COURSE.assignment("hw01")).cells if cell.cell_type == "code"]
    assert [cell for cell in code if cell.metadata.get("jupyter", {}).get("source_hidden")] == code[:1]
