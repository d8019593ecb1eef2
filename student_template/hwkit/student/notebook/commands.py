"""`hwkit.check`, `status`, `hint`, `experiment` and `submit`: the student's commands, for a notebook's cells."""

from __future__ import annotations

import os
import runpy
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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
    options = [f"--question={_word(question)}" for question in questions]
    workspace = _tested(*options)
    if workspace:
        _show(account.failures(workspace, pictures, bool(questions)))
        _show(summary(workspace.report, IN_NOTEBOOK))


def status() -> None:
    """Show each question's state and your public points."""
    workspace = _tested("--summary-only")
    if workspace:
        _show(summary(workspace.report, IN_NOTEBOOK))


def hint(question: object = None, everything: bool = False) -> None:
    """Give a hint, and a stronger one the next time. Without a question, for the first that does not pass."""
    folder = started()
    if question is None:
        workspace = _tested("--first-unfinished", "--summary-only")
        if workspace:
            hints.give_next(folder, workspace.report, everything)
        return
    try:
        _, name = resolve(_word(question), {folder: Manifest.read(folder)})[0]
        hints.give(folder, name, everything)
    except KitError as error:
        print(error)


def experiment(options: str = "") -> None:
    """Run the experiment on what the cells now define, and show its figures. `options` are as in the handout."""
    folder = started()
    provide(folder / "requirements-experiment.txt")
    manifest = Manifest.read(folder)
    homework = live.KernelHomework(manifest, folder / manifest.filename)
    host = lab.Host(module=homework.module, is_own=homework.is_own, show=_show_picture)
    script = folder / "experiment.py"
    arguments = shlex.split(options, posix=os.name != "nt")
    try:
        with _as_a_script(script, arguments), lab.hosted(host):
            runpy.run_path(str(script), run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code)


def submit(notebook: str | None = None) -> None:
    """Check the saved notebook as the grader will read it: from top to bottom, with nothing left from other runs."""
    folder = started()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(notebook).resolve() if notebook else live.saved(folder, Path(scratch))
        if path is None:
            print('The saved notebook was not found. Name it: hwkit.submit("path/to/the.ipynb")')
            return
        passing = ",".join(_passing())
        done = subprocess.run(
            [sys.executable, "-m", "hwkit", "submit", folder.name, f"--file={path}", f"--passing={passing}"],
            check=False,
            cwd=folder.parent,
            env=os.environ | {"PYTHONIOENCODING": "utf-8", "MPLBACKEND": "Agg"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
    output = done.stdout
    is_from_colab = path.parent == Path(scratch)
    if is_from_colab:
        output = output.replace(str(path), "this notebook: in the menu, File, Download, Download .ipynb")
    print(output, end="")


def _word(question: object) -> str:
    """A question as the command line names it. In a cell it may also be the function itself."""
    return str(getattr(question, "__name__", question))


def _passing() -> list[str]:
    workspace = _tested("--summary-only")
    if not workspace:
        return []
    return [verdict.question for verdict in workspace.report.verdicts if verdict.state is State.PASSED]


@contextmanager
def _as_a_script(script: Path, arguments: list[str]) -> Iterator[None]:
    """Give a script its command line and its folder's modules, and afterwards undo those and its style of plots."""
    import matplotlib

    backend = matplotlib.get_backend()
    argv = sys.argv
    path = sys.path
    sys.argv = [str(script), *arguments]
    sys.path = [*path, str(script.parent)]
    try:
        with matplotlib.rc_context():
            yield
    finally:
        sys.argv = argv
        sys.path = path
        matplotlib.use(backend)


def _tested(*options: str) -> Workspace | None:
    folder = started()
    try:
        with live.as_on_the_grader(Manifest.read(folder)):
            workspace = Session(live.workspace).run(folder, *options)
            assert workspace.report  # It is worked out on first use, which must be under the bans.
    except KitError as error:
        print(error)
        return None
    return workspace


def _show(lines: Iterable[account.Line | Path]) -> None:
    for line in lines:
        if isinstance(line, Path):
            _show_picture(line)
            continue
        text, colour = line
        print(f"\x1b[{ANSI[colour]}m{text}\x1b[0m" if colour else text)


def _show_picture(path: Path) -> None:
    from IPython.display import Image, display

    display(Image(filename=str(path)))
