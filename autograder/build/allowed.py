"""Decides which of an author's files students get. A file that is not known to be for them stops the build."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from autograder.build import markdown
from autograder.course import private
from autograder.course.course import CONFIG_FILE, COURSE_FILE, Assignment, Course
from autograder.course.resolve import NOT_GIVEN
from autograder.errors import GradeworkError
from autograder.files import Tree, is_hidden, read_tree
from hwkit.core.model.manifest import PUBLIC_SUITE, STAND_INS

KNOWN = {CONFIG_FILE, "README.md", PUBLIC_SUITE, *NOT_GIVEN}
KNOWN_IN_TEMPLATE = {"README.md", "pyproject.toml", "LICENSE"}
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")
LEFT_BY_RUNS = ("results/", "pictures/", "figures/results.json")
MAX_NAMED = 10


def of_assignment(assignment: Assignment) -> Tree:
    """The files in the assignment's folder that students get, but for the stubs, which are made afresh."""
    folder = assignment.public
    tree = read_tree(folder, leave_out=LEFT_BY_RUNS)
    tree.pop(assignment.manifest.filename, None)
    figures = markdown.figures((folder / "README.md").read_text(encoding="utf-8-sig"))
    shown = {PurePosixPath(figure).as_posix() for figure in figures}
    problems = list(_links(folder, LEFT_BY_RUNS))
    for name, content in tree.items():
        if name in KNOWN or STAND_INS.fullmatch(name):
            continue
        is_picture = name in shown or (name.startswith("figures/") and name.lower().endswith(PICTURES))
        if private.is_declared(name, assignment.config.hand_out):
            why = private.why_private(name, content, questions=[])
        elif is_picture or name in assignment.manifest.files:
            why = private.why_private(name, content, assignment.manifest.holders)
        else:
            why = "is not a kind of file that students get"
        if why:
            problems.append(f"{folder / name} {why}.")
    _stop_for(problems, assignment.config_file)
    return tree


def of_template(course: Course) -> Tree:
    """The files in student_template/, but for the kit, which comes from the package."""
    folder = course.template
    tree = read_tree(folder, leave_out=("hwkit/",))
    problems = list(_links(folder, ("hwkit/",)))
    for name, content in tree.items():
        if name in KNOWN_IN_TEMPLATE:
            continue
        if private.is_declared(name, course.config.hand_out):
            why = private.why_private(name, content, questions=[])
        else:
            why = "is not a kind of file that students get"
        if why:
            problems.append(f"{folder / name} {why}.")
    _stop_for(problems, course.root / COURSE_FILE)
    return tree


def _links(folder: Path, leave_out: tuple[str, ...]) -> Iterator[str]:
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_symlink() and not is_hidden(name) and not f"{name}/".startswith(leave_out):
            yield f"{path} is a link, and could lead anywhere."


def _stop_for(problems: list[str], config_file: Path) -> None:
    if not problems:
        return
    named = problems[:MAX_NAMED]
    if len(problems) > MAX_NAMED:
        named.append(f"There are {len(problems) - MAX_NAMED} more.")
    advice = (
        "Students would get these files, so move them elsewhere. "
        f"A file of another kind that is meant for students goes under `hand_out` in {config_file}."
    )
    raise GradeworkError("\n".join([*named, advice]))
