"""Commands for your homework: `python -m hwkit install`, `status`, `watch`, `hint` and `submit`."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from pathlib import Path

from hwkit.core.model.manifest import MANIFEST_FILE, PUBLIC_SUITE, Manifest
from hwkit.core.model.outcome import KitError
from hwkit.student import packages
from hwkit.student.watching import watch


def find(wanted: str | None) -> list[Path]:
    """The assignment called `wanted`, else the one that the terminal is in, else all of them."""
    here = Path.cwd()
    folders: list[Path] = []
    for root in (here, *here.parents[:2], Path(__file__).resolve().parents[1]):
        folders = folders or sorted(path.parents[1] for path in root.glob(f"*/{MANIFEST_FILE}"))
    if not folders:
        sys.exit("No assignment is here. Run this in the folder that you unpacked.")
    if wanted is None:
        return [folder for folder in folders if here.is_relative_to(folder)] or folders
    chosen = [folder for folder in folders if is_called(folder, wanted)]
    return chosen or sys.exit(f"No assignment is called {wanted}. Choose from: {', '.join(f.name for f in folders)}")


def is_called(folder: Path, word: str) -> bool:
    return any(
        part.lower() in (folder.name.lower(), folder.name.lower().partition("_")[0]) for part in Path(word).parts
    )


def run_tests(folders: list[Path], *options: str) -> None:
    """In a new process, so that each run loads the files afresh."""
    subprocess.run(
        [sys.executable, "-m", "pytest", *(str(folder / PUBLIC_SUITE) for folder in folders), *options], check=False
    )


def latest(folders: list[Path]) -> Path:
    """The assignment that was worked on last."""
    return max(folders, key=lambda f: max(p.stat().st_mtime for p in f.iterdir() if p.suffix in (".py", ".ipynb")))


def hint(folders: list[Path], word: str | None, everything: bool) -> None:
    from hwkit.student import hints
    from hwkit.student.session import Session, resolve

    if word is None or any(is_called(folder, word) for folder in folders):
        folder = latest(find(word) if word else folders)
        hints.give_next(folder, Session().run(folder, "--first-unfinished", "--summary-only").report, everything)
        return
    for folder, name in resolve(word, {folder: Manifest.read(folder) for folder in folders}):
        hints.give(folder, name, everything)


def install(folders: list[Path], experiment: bool) -> None:
    name = "requirements-experiment.txt" if experiment else "requirements.txt"
    requirements = [f"--requirement={folder / name}" for folder in folders]
    needs_torch = any(Manifest.read(folder).framework == "torch" for folder in folders)
    if needs_torch:
        packages.prefer_cpu_torch(*requirements)
    if not packages.install(*requirements):
        sys.exit(packages.NO_TORCH if needs_torch else 1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m hwkit", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("status", help="show each question's state and your public points")
    commands.add_parser("watch", help="run the first unfinished question each time you save")
    hinting = commands.add_parser("hint", help="give a hint; run it again for a stronger one")
    hinting.add_argument("question", nargs="?", help="its name or number; else the first that does not pass")
    hinting.add_argument("--all", action="store_true", help="show every hint at once")
    submitting = commands.add_parser(
        "submit", help="check your file as the grader will load it, and say what to upload"
    )
    submitting.add_argument("--file", type=Path, help="check this file or notebook")
    submitting.add_argument("--passing", default="", help=argparse.SUPPRESS)
    installing = commands.add_parser("install", help="install the packages that the tests need")
    installing.add_argument("--experiment", action="store_true", help="and those that the experiment needs")
    for command in commands.choices.values():
        command.add_argument("assignment", nargs="?", help="such as hw03, if you have several")
    args = parser.parse_args()
    folders = find(args.assignment)
    os.environ["PYTHONBREAKPOINT"] = "0"  # As on the grader. Use pytest itself to debug.
    if args.command == "status":
        run_tests(folders, "-qq", "--tb=no", "--summary-only", "-oconsole_output_style=classic")
    elif args.command == "watch":
        watch(folders, latest(folders))
    elif args.command == "hint":
        hint(folders, args.question, args.all)
    elif args.command == "install":
        install(folders, args.experiment)
    elif len(folders) > 1:
        sys.exit(f"Say which assignment, such as: python -m hwkit submit {folders[0].name}")
    else:
        from hwkit.student.submit import submit

        sys.exit(submit(folders[0], args.file and args.file.resolve(), args.passing.split(",")))


if __name__ == "__main__":
    try:
        main()
    except KitError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass
