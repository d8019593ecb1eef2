"""Helpers that the engine's tests share."""

import ast
import copy
import csv
import dataclasses
import functools
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap
import zipfile
from importlib import metadata
from pathlib import Path

import nbformat
from click.testing import CliRunner
from nbformat import v4
from packaging.requirements import Requirement

from autograder.cli import main
from autograder.course.course import Course
from autograder.gradescope.results import gradescope
from autograder.judge.client import Judge, NotConfined

ROOT = Path(__file__).parents[1]
COURSE = Course(ROOT)
HW01 = COURSE.assignment("hw01")
SEED = 4711  # Of the zips that the tests share.
REFERENCE = HW01.solution.text
SUMMED = REFERENCE.replace("np.mean(residuals**2)", "np.sum(residuals**2)")
# A kernel runs its cells in this shell, and takes longer to start.
RUN_CELLS = """
import sys
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
for cell in sys.argv[1:]:
    shell.run_cell(cell, store_history=True).raise_error()
"""


def gradework(*arguments, as_typed=False):
    """Unless `as_typed`, grading goes ahead on a machine that cannot confine a submission."""
    if not as_typed and {"grade", "grade-class", "quiz"}.intersection(arguments[:3]):
        arguments += unconfined()
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def run(*command, cwd=None, **options):
    command = list(map(str, command))
    return subprocess.run(command, cwd=cwd, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)


def succeed(*arguments):
    """Run a `gradework` command that must work, and return what it printed."""
    result = gradework(*arguments)
    assert result.exit_code == 0, result.output
    return result.output


def graded_by_zip(source, files, python=sys.executable):
    """The results.json that the autograder zip unpacked in `source` writes for a submission of these files."""
    submission = source.with_name("submission")
    shutil.rmtree(submission, ignore_errors=True)
    write(submission, files)
    done = run(python, source / "run_otter.py", cwd="/")
    assert done.returncode == 0, done.stdout
    return json.loads((source.with_name("results") / "results.json").read_text())


def contents(path):
    """The files in a zip, by name."""
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rows_of(path):
    """The rows of a CSV file, as dicts."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def quick_judge(assignment, **limits):
    """A judge with short limits, so that a test of a hang is quick."""
    job = assignment.job(SEED)
    manifest = dataclasses.replace(job.manifest, **{"cpu_seconds": 0.6, **limits})
    return Judge(dataclasses.replace(job, manifest=manifest))


def results_of(judge, path):
    return gradescope(judge.grade(path))


def starting_with(name, code, assignment=HW01, text=None):
    """The reference, with `code` as the first statements of the answer `name`."""
    lines = (text or assignment.solution.text).split("\n")
    start = next(i for i, line in enumerate(lines) if line.startswith(f"def {name}("))
    marker = next(i for i in range(start, len(lines)) if "BEGIN SOLUTION" in lines[i])
    lines[marker] += "\n" + textwrap.indent(textwrap.dedent(code), "    ")
    return "\n".join(lines)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def make_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def unpack(path, folder):
    shutil.unpack_archive(path, folder)
    return folder


def entry(results, question, hidden=False):
    return [test for test in results["tests"] if test.get("tags") == [question]][hidden]


def lost(results):
    return {test["tags"][0] for test in results["tests"] if test.get("score", 0) < test.get("max_score", 0)}


def visible(results):
    return json.dumps([results["output"], *(test for test in results["tests"] if test["visibility"] == "visible")])


def copy_of_hw01(folder):
    for part in ("assignments/hw01_regression", "solutions/hw01_regression", "student_template"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__", "hwkit"))
    return folder


def replace_in(path, old, new, count=1):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, count))


def python_with(folder, names):
    """A Python that has the installed distributions `names`, what they require, and nothing else."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    site = sysconfig.get_path("purelib", vars={"base": folder})
    for distribution in _with_requirements(names):
        installed = distribution.locate_file("")
        files = {str(file) for file in distribution.files if file.parts[0] != ".."}
        # Without the compiled files, every run would first compile what it imports.
        files |= {importlib.util.cache_from_source(file) for file in files if file.endswith(".py")}
        for file in files:
            _link(os.path.join(installed, file), os.path.join(site, file))
    return folder / "bin" / "python"


def _with_requirements(names):
    """The installed distributions `names`, and all that they require."""
    found = {}
    waiting = [Requirement(name) for name in names]
    while waiting:
        distribution = metadata.distribution(waiting.pop().name)
        if distribution.name in found:
            continue
        found[distribution.name] = distribution
        for need in map(Requirement, distribution.requires or []):
            if not need.marker or need.marker.evaluate({"extra": ""}):
                waiting.append(need)
    return found.values()


def _link(source, target):
    if not os.path.isfile(source) or os.path.exists(target):
        return
    os.makedirs(os.path.dirname(target), exist_ok=True)
    try:
        os.link(source, target)
    except OSError:  # They lie on different file systems.
        shutil.copy2(source, target)


def notebook_of(*cells):
    """The text of a notebook. A cell that starts with `**` is Markdown."""
    made = [(v4.new_markdown_cell if text.startswith("**") else v4.new_code_cell)(text) for text in cells]
    return nbformat.writes(v4.new_notebook(cells=made))


def filled_in(notebook, assignment):
    """A built notebook, with the reference's code in place of each stub, and its helpers in a cell of their own."""
    notebook = copy.deepcopy(notebook)
    solution = assignment.solution
    for cell in notebook.cells:
        part = re.match(r"@hwkit.continued\nclass (\w+):\n(?:.*\n)*? +def (\w+)", cell.source)
        if part:
            (method,) = [node for node in solution.definitions[part[1]].body if getattr(node, "name", "") == part[2]]
            first = min(node.lineno for node in [method, *method.decorator_list])
            cell.source = "\n".join([*cell.source.split("\n")[:2], *solution.lines[first - 1 : method.end_lineno]])
            continue
        for name, node in solution.definitions.items():
            if cell.cell_type == "code" and re.search(rf"^(def|class) {name}\b", cell.source, re.MULTILINE):
                if "NotImplementedError" in cell.source and name in assignment.manifest.holders:
                    first = min(part.lineno for part in [node, *node.decorator_list])
                    cell.source += "\n\n\n" + "\n".join(solution.lines[first - 1 : node.end_lineno])
    helpers = ["\n".join(solution.lines[r.begin : r.end - 1]) for r in solution.regions if not r.owner]
    tree = ast.parse("\n".join(helpers))
    for node in ast.walk(tree):  # An annotation may name a class that a later cell defines.
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    notebook.cells.insert(4, v4.new_code_cell(ast.unparse(tree)))
    return notebook


def built_notebook(dist, assignment):
    with zipfile.ZipFile(dist / f"{assignment.name}-student.zip") as archive:
        return nbformat.reads(archive.read(f"{assignment.name}/{assignment.manifest.module}.ipynb").decode(), 4)


def run_cells(cells, folder):
    """Run a notebook's cells in `folder`, and return what they printed. None of them may raise."""
    environment = os.environ | {"IPYTHONDIR": str(folder / ".ipython")}
    done = run(sys.executable, "-c", RUN_CELLS, *cells, cwd=folder, env=environment)
    assert done.returncode == 0, done.stdout
    return done.stdout


@functools.cache
def unconfined():
    """The flag that `grade` and `grade-class` need on a machine that cannot confine a submission, or nothing."""
    with Judge(HW01.job()) as judge:
        try:
            judge.require_confinement()
        except NotConfined:
            return ("--unconfined",)
    return ()
