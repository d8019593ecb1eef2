"""Tries the notebook and the experiment as students get them, with the reference's answers in place of the stubs."""

from __future__ import annotations

import ast
import copy
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import nbformat

from autograder.build import handout, student
from autograder.build.notebook import notebook
from autograder.course.course import Assignment
from autograder.files import write_tree
from autograder.judge.client import Judge
from autograder.judge.headlines import title
from autograder.judge.suite import Suite
from autograder.judge.threads import PARSING
from autograder.judge.workers import Sandbox
from autograder.verify.findings import Finding
from hwkit.core.feedback import wording
from hwkit.core.loading import names
from hwkit.core.loading.statements import ANY_NAME
from hwkit.core.model.scoring import score
from hwkit.core.running.homework import Homework
from hwkit.student import packages

EXPERIMENT = "experiment.py"
EXPERIMENT_CELL = "hwkit.experiment()"
EXPERIMENT_MINUTES = 20
LAST_LINES = 8  # Of what a failed experiment has printed.
ONLY_FOR_TESTS = ("watchfiles", "pytest-timeout")


def has_experiment(assignment: Assignment) -> bool:
    return (assignment.public / EXPERIMENT).is_file()


def notebook_findings(assignment: Assignment, judge: Judge) -> Iterator[Finding]:
    """The filled-in notebook must run from top to bottom, and earn full marks as a submission."""
    with PARSING:
        text = _filled_in(assignment)
    cells = [cell.source for cell in nbformat.reads(text, 4).cells if cell.cell_type == "code"]
    command = f"`python {assignment.name}/{EXPERIMENT}`"
    if EXPERIMENT_CELL in cells and not has_experiment(assignment):
        yield Finding(f"The handout says {command}, and there is no such file.")
    if EXPERIMENT_CELL not in cells and has_experiment(assignment):
        yield Finding(f"The notebook has no cell for the experiment. Write {command} in the handout.", is_advice=True)

    # The first cell installs packages, and the kit's commands need a kernel.
    own_cells = [cell for cell in cells[1:] if not cell.startswith("hwkit.")]
    failure = judge.ask(run_cells, own_cells)
    if failure:
        yield Finding(f"With the reference's answers, {failure}")
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{assignment.manifest.module}.ipynb")
        path.write_text(text, encoding="utf-8")
        report = judge.grade(path)
    failed = [verdict for verdict in report.verdicts if not verdict.state.is_right]
    if failed:
        why = f"{title(failed[0])}: {wording.message(failed[0])}"
        yield Finding(f"With the reference's answers, the notebook earns {score(report):g}. {why}")


def run_cells(suite: Suite, sandbox: Sandbox, cells: list[str]) -> str:
    """The judge's task that runs cells in order, in one namespace. Says which fails first, if one does."""
    job = suite.job
    homework = Homework(replace(job.manifest, bans=[]), job.reference, home=job.public)
    for cell in ["import hwkit", *cells]:
        fault = homework.execute([suite.reference.compile(cell)])
        if fault:
            first_line = cell.partition("\n")[0]
            return f"the notebook's cell that starts with `{first_line}` fails: {fault.name}: {fault.text}"
    return ""


def missing_names(assignment: Assignment) -> Iterator[str]:
    """Each `hw.name` in the experiment that the reference lacks. A run would miss one that only an option leads to."""
    path = assignment.public / EXPERIMENT
    defined = names.bound(assignment.solution.tree)
    if not path.is_file() or ANY_NAME in defined:
        return
    try:
        tree = ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        yield f"{path} does not load: {error}"
        return
    lines: dict[str, int] = {}
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value=ast.Name(id="hw") | ast.Attribute(attr="hw"), attr=name, ctx=ast.Load()):
                if name not in defined and not name.startswith("__"):
                    lines.setdefault(name, node.lineno)
    for name, line in lines.items():
        yield f"{path}, line {line}: the experiment uses {name}, which the reference does not define."


def experiment_findings(assignment: Assignment) -> Iterator[Finding]:
    """The experiment must run to its end, without options, in an unpacked student zip."""
    with PARSING:
        tree = student.wrapper(assignment.course, [assignment]) | student.assignment_files(assignment)
    tree[f"{assignment.name}/{assignment.manifest.filename}"] = assignment.solution.text.encode()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        write_tree(root, tree)
        failure = _run_experiment(root, assignment.name)
        if not failure:
            return
        lacking = _lacking(root / assignment.name)
    failure = failure.replace(str(root / assignment.name), str(assignment.public))
    if lacking:
        install = shlex.join(["pip", "install", *lacking])
        failure += f"\nThis Python lacks packages that it may need. Run `{install}`, or verify with --no-experiment."
    yield Finding(f"With the reference's answers, the experiment {failure}")


def _filled_in(assignment: Assignment) -> str:
    answered = copy.copy(assignment)
    answered.stubs = assignment.solution.stubs([*assignment.manifest.names, *assignment.handed_out])
    return notebook(answered, handout.render(assignment, in_notebook=True))


def _run_experiment(root: Path, name: str) -> str:
    """How it fails, or nothing if it runs to its end."""
    try:
        done = subprocess.run(
            [sys.executable, f"{name}/{EXPERIMENT}"],
            cwd=root,
            env=os.environ | {"MPLBACKEND": "Agg", "PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=60 * EXPERIMENT_MINUTES,
        )
    except subprocess.TimeoutExpired:
        return f"had not ended after {EXPERIMENT_MINUTES} minutes."
    if not done.returncode:
        return ""
    last_lines = done.stdout.strip().splitlines()[-LAST_LINES:]
    return "\n  ".join([f"ends with status {done.returncode}:", *last_lines])


def _lacking(folder: Path) -> list[str]:
    """What students install for the experiment, and this Python does not have."""
    unmet = [*packages.unmet(folder / "requirements.txt"), *packages.unmet(folder / "requirements-experiment.txt")]
    return [requirement for requirement in unmet if not requirement.startswith(ONLY_FOR_TESTS)]
