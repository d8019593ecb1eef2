"""`hwkit.check`, `status`, `hint`, `experiment` and `submit`: the student's commands, for a notebook's cells."""

from __future__ import annotations

import os
import runpy
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from hwkit import lab
from hwkit.core.feedback.summary import IN_NOTEBOOK, summary
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import KitError
from hwkit.core.model.report import State
from hwkit.student import account, hints
from hwkit.student.notebook import live
from hwkit.student.notebook.setup import provide, started
from hwkit.student.session import Session, resolve
from hwkit.student.workspace import Workspace

ANSI = {"red": "31", "green": "32", "yellow": "38;5;166", "bold": "1"}  # Jupyter's yellow is faint on white.


def check(*questions: object, pictures: bool = True) -> None:
    """Run the public tests on what the cells now define: of these questions, by name or number, or of all."""
    if workspace := _tested(*(f"--question={getattr(q, '__name__', q)}" for q in questions)):
        _show(account.failures(workspace, pictures, bool(questions)))
        _show(summary(workspace.report, IN_NOTEBOOK))


def status() -> None:
    """Show each question's state and your public points."""
    if workspace := _tested("--summary-only"):
        _show(summary(workspace.report, IN_NOTEBOOK))


def hint(question: object = None, everything: bool = False) -> None:
    """Give a hint, and a stronger one the next time. Without a question, for the first that does not pass."""
    folder = started()
    if question is None:
        if workspace := _tested("--first-unfinished", "--summary-only"):
            hints.give_next(folder, workspace.report, everything)
        return
    try:
        hints.give(
            *resolve(str(getattr(question, "__name__", question)), {folder: Manifest.read(folder)})[0], everything
        )
    except KitError as error:
        print(error)


def experiment(options: str = "") -> None:
    """Run the experiment on what the cells now define, and show its figures. `options` are as in the handout."""
    folder = started()
    provide(folder / "requirements-experiment.txt")
    import matplotlib

    script, backend, argv, path = folder / "experiment.py", matplotlib.get_backend(), sys.argv, sys.path
    sys.argv, sys.path = [str(script), *shlex.split(options, posix=os.name != "nt")], [*path, str(folder)]
    homework = live.Cells(Manifest.read(folder), folder / Manifest.read(folder).filename)
    try:
        with (
            matplotlib.rc_context(),
            lab.hosted(lab.Host(homework.module, homework.is_own, lambda file: _show([file]))),
        ):
            runpy.run_path(str(script), run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code)
    finally:
        sys.argv, sys.path = argv, path
        matplotlib.use(backend)


def submit(notebook: str | None = None) -> None:
    """Check the saved notebook as the grader will read it: from top to bottom, with nothing left from other runs."""
    folder = started()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(notebook).resolve() if notebook else live.saved(folder, Path(scratch))
        if path is None:
            print('The saved notebook was not found. Name it: hwkit.submit("path/to/the.ipynb")')
            return
        workspace = _tested("--summary-only")
        passing = [v.question for v in workspace.report.verdicts if v.state is State.PASSED] if workspace else []
        command = [
            sys.executable,
            "-m",
            "hwkit",
            "submit",
            folder.name,
            f"--file={path}",
            f"--passing={','.join(passing)}",
        ]
        done = subprocess.run(
            command,
            check=False,
            cwd=folder.parent,
            env=os.environ | {"PYTHONIOENCODING": "utf-8", "MPLBACKEND": "Agg"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        on_colab = "this notebook: in the menu, File, Download, Download .ipynb"
        print(done.stdout.replace(str(path), on_colab) if path.parent == Path(scratch) else done.stdout, end="")


def _tested(*options: str) -> Workspace | None:
    folder = started()
    try:
        with live.as_on_the_grader(Manifest.read(folder)):
            workspace = Session(live.workspace).run(folder, *options)
            assert workspace.report
    except KitError as error:
        print(error)
        return None
    return workspace


def _show(lines: Iterable[account.Line | Path]) -> None:
    for line in lines:
        if isinstance(line, Path):
            from IPython.display import Image, display

            display(Image(filename=str(line)))
        else:
            print(f"\x1b[{ANSI[line[1]]}m{line[0]}\x1b[0m" if line[1] else line[0])
