"""`hwkit.check`, `status`, `hint`, `experiment` and `submit`: the student's commands, for a notebook's cells."""

from __future__ import annotations

import functools
import os
import runpy
import shlex
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import ParamSpec

from hwkit import lab
from hwkit.core.feedback.summary import IN_NOTEBOOK, summary, table
from hwkit.core.feedback.wording import listing
from hwkit.core.model.manifest import Manifest
from hwkit.core.model.outcome import KitError
from hwkit.core.model.report import Report, State
from hwkit.student import account, hints
from hwkit.student.interrupts import INTERRUPTED, Interrupted, Interrupts, StoppableSession
from hwkit.student.notebook import kernel, live, saved
from hwkit.student.notebook.setup import provide, started
from hwkit.student.quiz import items_about, practise
from hwkit.student.session import resolve
from hwkit.student.workspace import Workspace

ANSI = {"red": "31", "green": "32", "yellow": "38;5;166", "bold": "1"}  # Jupyter's yellow is faint on white.
RUN_ABOVE = 'After a restart, choose "Run All Above Selected Cell" in the menu Run, or on Colab "Run before".'
EDITED = "The saved cell that holds {} differs from the one that last ran. Run that cell."
# How long an interrupted `submit` gets to say where it was. On Windows the interrupt does not reach it.
LAST_WORDS_SECONDS = 15 if os.name == "posix" else 0
P = ParamSpec("P")

_interrupts = Interrupts(live.place_in_a_cell)


def _command(function: Callable[P, None]) -> Callable[P, None]:
    """A command runs on the student's own answers, and tells what stops it without a traceback."""

    @functools.wraps(function)
    def command(*arguments: P.args, **options: P.kwargs) -> None:
        try:
            started()
        except RuntimeError as error:
            print(f"{error} {RUN_ABOVE}")
            return
        with _interrupts.watched(again="run this cell again."), kernel.with_own_answers() as notes:
            notes += [EDITED.format(name) for name in saved.edited(started())]
            _show((note, "yellow") for note in notes)
            try:
                function(*arguments, **options)
            except KitError as error:
                print(error)

    return command


@_command
def check(*questions: object, pictures: bool = True) -> None:
    """Run the public tests on what the cells now define: of these questions, by name or number, or of all."""
    names = [_named(question) for question in questions]
    workspace = _tested(names)
    if workspace:
        _show(account.failures(workspace, pictures))
    _show(_standing(workspace, names))


@_command
def status() -> None:
    """Show each question's state and your public points."""
    _show(_standing(_tested([], "--summary-only"), []))


@_command
def hint(question: object = None, everything: bool = False) -> None:
    """Give a hint, and a stronger one the next time. Without a question, for the one that you are at."""
    folder = started()
    if question is not None:
        name = _named(question)
        workspace = _tested([name], "--summary-only")
        if workspace:
            hints.give_after_run(workspace, name, everything)
        else:
            hints.give(folder, name, everything)
        return
    last = hints.remembered(folder)
    if last and hints.give_if_unfinished(_tested([last], "--summary-only"), last, everything):
        return
    workspace = _tested([], "--first-unfinished", "--summary-only")
    if workspace and (_is_unfinished(workspace) or not kernel.not_run(workspace.manifest)):
        hints.give_after_run(workspace, None, everything)
    else:
        _show(_standing(None, []))


@_command
def quiz(*questions: object) -> None:
    """Practise questions about your own code: about these answers, or about any that pass."""
    workspace = _tested([_named(question) for question in questions], "--summary-only")
    if workspace is None:
        _show(_standing(None, []))
        return
    with live.as_on_the_grader(workspace.manifest):
        items = items_about(workspace, Random())
    practise(items, Random())


@_command
def experiment(options: str = "") -> None:
    """Run the experiment on what the cells now define, and show its figures. `options` are as in the handout."""
    folder = started()
    manifest = Manifest.read(folder)
    if kernel.not_run(manifest) == manifest.names:
        _show(_standing(None, []))
        return
    provide(folder / "requirements-experiment.txt")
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
    except Exception as error:
        _show(_why_it_stopped(error, manifest))


@_command
def submit(notebook: str | None = None) -> None:
    """Check the saved notebook as the grader will read it: from top to bottom, with nothing left from other runs."""
    folder = started()
    with tempfile.TemporaryDirectory() as scratch:
        path = saved.named(notebook) if notebook else saved.find(folder, Path(scratch))
        output = _checked_elsewhere(folder, path, _passing())
    is_from_colab = path.parent == Path(scratch)
    if is_from_colab:
        output = output.replace(str(path), "this notebook: in the menu, File, Download, Download .ipynb")
    print(output, end="")


def _checked_elsewhere(folder: Path, path: Path, passing: list[str]) -> str:
    """What the command `submit` prints of a file, in a process that knows nothing of the kernel."""
    process = subprocess.Popen(
        [sys.executable, "-m", "hwkit", "submit", folder.name, f"--file={path}", f"--passing={','.join(passing)}"],
        cwd=folder.parent,
        env=os.environ | {"PYTHONIOENCODING": "utf-8", "MPLBACKEND": "Agg"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    with process:
        try:
            return process.communicate()[0]
        except KeyboardInterrupt:
            # Jupyter interrupts that process too, and only it knows the line.
            with suppress(subprocess.TimeoutExpired):
                output = process.communicate(timeout=LAST_WORDS_SECONDS)[0]
                if process.returncode == INTERRUPTED:
                    raise Interrupted(output.strip()) from None
            raise
        finally:
            process.kill()


def _named(question: object) -> str:
    """The name of a question that is given by its name, by its number or as the function itself. Raises KitError."""
    word = str(getattr(question, "__qualname__", question))
    folder = started()
    return resolve(word, {folder: Manifest.read(folder)})[0][1]


def _passing() -> list[str]:
    workspace = _tested([], "--summary-only")
    if not workspace:
        return []
    return [verdict.question for verdict in workspace.report.verdicts if verdict.state is State.PASSED]


def _is_unfinished(workspace: Workspace) -> bool:
    return any(verdict.state is not State.PASSED for verdict in workspace.report.verdicts)


def _tested(names: list[str], *options: str) -> Workspace | None:
    """Test those of these questions, or of all, whose cells have run. None if there is no such question."""
    folder = started()
    manifest = Manifest.read(folder)
    missing = kernel.not_run(manifest)
    ready = [name for name in names or manifest.names if name not in missing]
    if not ready:
        return None
    if names or missing:
        options += tuple(f"--question={name}" for name in ready)
    with live.as_on_the_grader(manifest):
        workspace = StoppableSession(live.workspace, screen=sys.stdout, interrupts=_interrupts).run(folder, *options)
        assert workspace.report  # It is worked out on first use, which must be under the bans.
    if _interrupts.has_come:  # The student's code swallowed it in the very last case.
        raise KeyboardInterrupt
    return workspace


def _standing(workspace: Workspace | None, asked: list[str]) -> Iterator[account.Line]:
    """The table of points for what was tested, and the cells that have yet to run."""
    manifest = Manifest.read(started())
    missing = kernel.not_run(manifest)
    for note in kernel.bare_methods(manifest):
        yield note, "yellow"
    to_run = [name for name in missing if name in asked or not asked]
    undefined = []
    if workspace and _is_unfinished(workspace):
        undefined = _undefined_names(workspace)
        last = workspace.report.verdicts[-1].question
        to_run = [name for name in missing if name in to_run or name in manifest.before(last)]
    if workspace:
        verdicts = [verdict for verdict in workspace.report.verdicts if verdict.question not in missing]
        yield from _points(replace(workspace.report, verdicts=verdicts), workspace)
    if to_run:
        yield f"Not run since the kernel started, and so not tested: {listing(to_run)}.", "yellow"
        yield f"Run the cell that holds {to_run[0]}. {RUN_ABOVE}", "bold"
    elif undefined:
        yield f"No cell that has run defines {listing(undefined)}.", "yellow"
        yield f"If the given code or a cell of yours does, run that cell. {RUN_ABOVE}", "bold"


def _points(report: Report, workspace: Workspace) -> Iterator[account.Line]:
    """The table and the next step, which is to run a cell if what was tested is no longer what that cell holds."""
    changed = {*kernel.memory_of(workspace.folder).unreadable, *saved.edited(workspace.folder)}
    outdated = [verdict.question for verdict in report.verdicts if verdict.question in changed]
    if not outdated:
        yield from summary(report, IN_NOTEBOOK, workspace.unasked)
        return
    yield from table(report, outdated)
    yield f"This tested the earlier version of {listing(outdated)}, and not what the notebook now holds.", "yellow"
    yield f"Next: get the cell that holds {outdated[0]} to run, and then run this one again.", "bold"


def _undefined_names(workspace: Workspace) -> list[str]:
    names = set[str]()
    for trial in workspace.trials.values():
        names.update(fault.detail for fault in trial.faults if fault.name == NameError.__name__)
    return sorted(names - {""})


def _why_it_stopped(error: Exception, manifest: Manifest) -> Iterator[account.Line]:
    """An experiment's exception, with the student's own line if it came through one."""
    if kernel.not_run(manifest) and isinstance(error, NameError | AttributeError | NotImplementedError):
        yield "The experiment needs more of your answers.", "red"
        yield from _standing(None, [])
        return
    yield f"The experiment stopped at {traceback.format_exception_only(error)[-1].strip()}", "red"
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if live.place_in_a_cell(frame.filename, 0)]
    for frame in own[-3:] or frames[-1:]:
        line = frame.lineno or 0
        place = live.place_in_a_cell(frame.filename, line) or f"line {line} of {Path(frame.filename).name}"
        yield f"  {place}, in {frame.name}\n    {frame.line}", ""
    if kernel.not_run(manifest):
        yield from _standing(None, [])
    else:
        yield "Next: hwkit.status(), to see whether an answer is wrong.", "bold"


@contextmanager
def _as_a_script(script: Path, arguments: list[str]) -> Iterator[None]:
    """Give a script its command line and its folder's modules, and afterwards undo those and its style of plots."""
    import matplotlib
    from matplotlib import pyplot

    # The first figure sets up the notebook's backend. Within `rc_context`, part of that would be undone.
    pyplot.close(pyplot.figure())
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
