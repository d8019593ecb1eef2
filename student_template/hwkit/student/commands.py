"""Commands for your homework: `python -m hwkit install`, `status`, `watch`, `hint`, `quiz`, `submit` and others."""

# `install` must run before numpy and pytest are there, so what needs them is imported where it is used.
from __future__ import annotations

import argparse
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from random import Random

from hwkit.core.model.manifest import MANIFEST_FILE, PUBLIC_SUITE, Manifest
from hwkit.core.model.outcome import KitError
from hwkit.student import packages
from hwkit.student.watching import watch

LAST_WORDS_SECONDS = 15  # How long an interrupted pytest gets to say where it was.


def main() -> None:
    if sys.argv[1:2] == ["experiment"]:  # Its options, --help too, are the experiment's own.
        sys.exit(experiment(sys.argv[2:]))
    args = _parser().parse_args()
    os.environ["PYTHONBREAKPOINT"] = "0"  # As on the grader. Use pytest itself to debug.
    try:
        if args.command == "check":
            sys.exit(check([word for word in (args.question, args.assignment) if word]))
        if args.command == "hint":
            hint([word for word in (args.question, args.assignment) if word], args.all)
            return
        if args.command == "quiz":
            quiz([word for word in (args.question, args.assignment) if word])
            return
        folders = find(args.assignment)
        match args.command:
            case "status":
                status(folders)
            case "watch":
                watch(folders, latest(folders))
            case "install":
                install(folders, args.experiment)
            case "submit":
                submit(folders, args.file, args.passing.split(","))
    except KitError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass


def status(folders: list[Path]) -> None:
    suites = [str(folder / PUBLIC_SUITE) for folder in folders]
    options = ["-qq", "--tb=no", "--summary-only", "-oconsole_output_style=classic"]
    _pytest([*suites, *options])


def check(words: list[str]) -> int:
    """Run pytest as a notebook's `check` would, and return its exit status. `words` are as for `hint`."""
    question, assignment = question_and_assignment(words)
    arguments = [str(folder) for folder in find(assignment)]
    if question:
        arguments.append(f"--question={question}")
    return _pytest(arguments)


def _pytest(arguments: list[str]) -> int:
    """Run pytest, and return its exit status."""
    with subprocess.Popen([sys.executable, "-m", "pytest", *arguments]) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:  # Ctrl-C reaches that process too, and only it knows the line.
            with suppress(subprocess.TimeoutExpired):
                return process.wait(LAST_WORDS_SECONDS)
            raise
        finally:
            process.kill()


def hint(words: list[str], everything: bool) -> None:
    """`words` name a question, an assignment or both, in either order."""
    from hwkit.student import hints
    from hwkit.student.session import Session, resolve

    question, assignment = question_and_assignment(words)
    folders = find(assignment)
    if question is None:
        folder = latest(folders)
        last = hints.remembered(folder)
        if last and hints.give_if_unfinished(
            Session(screen=sys.stdout).run(folder, f"--question={last}", "--summary-only"), last, everything
        ):
            return
        workspace = Session(screen=sys.stdout).run(folder, "--first-unfinished", "--summary-only")
        hints.give_after_run(workspace, None, everything)
        return
    manifests = {folder: Manifest.read(folder) for folder in folders}
    for folder, name in resolve(question, manifests):
        try:
            workspace = Session(screen=sys.stdout).run(folder, f"--question={name}", "--summary-only")
        except KitError as error:  # The hints are worth having even so.
            print(error, end="\n\n")
            hints.give(folder, name, everything)
        else:
            hints.give_after_run(workspace, name, everything)


def quiz(words: list[str]) -> None:
    """`words` are as for `hint`. Without a question, any answer that passes may be asked about."""
    from hwkit.student.quiz import items_about, practise
    from hwkit.student.session import Session

    question, assignment = question_and_assignment(words)
    options = [f"--question={question}"] if question else []
    workspace = Session(screen=sys.stdout).run(latest(find(assignment)), "--summary-only", *options)
    practise(items_about(workspace, Random()), Random())


def question_and_assignment(words: list[str]) -> tuple[str | None, str | None]:
    """Tell which of at most two words is the question, and which is the assignment."""
    if not words:
        return None, None
    first = words[0]
    second = words[1] if len(words) > 1 else None
    is_first_an_assignment = any(is_called(folder, first) for folder in _assignments())
    if is_first_an_assignment or (second and second.isdecimal()):
        return second, first
    return first, second


def experiment(words: list[str]) -> int:
    """Run an experiment, and return its exit status. `words` are its options, perhaps after the assignment's name."""
    assignment = None
    if words and not words[0].startswith("-"):
        assignment, *words = words
    folders = find(assignment)
    if len(folders) > 1:
        sys.exit(f"Say which assignment, such as: python -m hwkit experiment {folders[0].name}")
    script = folders[0] / "experiment.py"
    if not script.exists():
        sys.exit(f"{folders[0].name} has no experiment.")
    try:
        return subprocess.run([sys.executable, str(script), *words], check=False).returncode
    except KeyboardInterrupt:
        return 1


def install(folders: list[Path], experiment: bool) -> None:
    name = "requirements-experiment.txt" if experiment else "requirements.txt"
    requirements = [f"--requirement={folder / name}" for folder in folders]
    needs_torch = any(Manifest.read(folder).framework == "torch" for folder in folders)
    if needs_torch:
        packages.prefer_cpu_torch(*requirements)
    if not packages.install(*requirements):
        sys.exit(packages.NO_TORCH if needs_torch else 1)


def submit(folders: list[Path], file: Path | None, passing: list[str]) -> None:
    if len(folders) > 1:
        sys.exit(f"Say which assignment, such as: python -m hwkit submit {folders[0].name}")
    from hwkit.student.submit import is_ready

    if not is_ready(folders[0], file.resolve() if file else None, passing):
        sys.exit(1)


def find(wanted: str | None) -> list[Path]:
    """The assignment called `wanted`, else the one that the terminal is in, else all of them."""
    folders = _assignments()
    if wanted is None:
        current = [folder for folder in folders if Path.cwd().is_relative_to(folder)]
        return current or folders
    chosen = [folder for folder in folders if is_called(folder, wanted)]
    if not chosen:
        names = ", ".join(folder.name for folder in folders)
        sys.exit(f"No assignment is called {wanted}. Choose from: {names}")
    return chosen


def is_called(folder: Path, word: str) -> bool:
    """Whether the word is the folder's name, its start such as hw03, or a path through it."""
    name = folder.name.lower()
    start = name.partition("_")[0]
    return any(part.lower() in (name, start) for part in Path(word).parts)


def latest(folders: list[Path]) -> Path:
    """The assignment that was worked on last."""
    return max(folders, key=_last_saved)


def _last_saved(folder: Path) -> float:
    return max(path.stat().st_mtime for path in folder.iterdir() if path.suffix in (".py", ".ipynb"))


def _assignments() -> list[Path]:
    """The assignments' folders: those near the terminal's folder, or else those beside the kit."""
    here = Path.cwd()
    beside_the_kit = Path(__file__).resolve().parents[2]
    for root in (here, *here.parents[:2], beside_the_kit):
        manifests = sorted(root.glob(f"*/{MANIFEST_FILE}"))
        if manifests:
            return [path.parents[1] for path in manifests]
    sys.exit("No assignment is here. Run this in the folder that you unpacked.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m hwkit", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("status", help="show each question's state and your public points")
    commands.add_parser("watch", help="run the first unfinished question each time you save")
    commands.add_parser("experiment", help="run your functions on real data")

    checking = commands.add_parser("check", help="run the public tests, as pytest does")
    checking.add_argument("question", nargs="?", help="its name or number; else all")

    hinting = commands.add_parser("hint", help="give a hint; run it again for a stronger one")
    hinting.add_argument("question", nargs="?", help="its name or number; else the one that you are at")
    hinting.add_argument("--all", action="store_true", help="show every hint at once")

    quizzing = commands.add_parser("quiz", help="practise questions about your own code")
    quizzing.add_argument("question", nargs="?", help="its name or number; else any that passes")

    submitting = commands.add_parser("submit", help="check your work as the grader loads it, and say what to upload")
    submitting.add_argument("--file", type=Path, help="check this file or notebook")
    submitting.add_argument("--passing", default="", help=argparse.SUPPRESS)

    installing = commands.add_parser("install", help="install the packages that the tests need")
    installing.add_argument("--experiment", action="store_true", help="and those that the experiment needs")

    for command in commands.choices.values():
        command.add_argument("assignment", nargs="?", help="such as hw03, if you have several")
    return parser
