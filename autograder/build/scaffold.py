"""`gradework init` and `gradework new`. Neither touches a file that exists.

Both write into a hidden draft, and move it into place once it is whole. If one is killed, its result is absent, or
so nearly there that running it again finishes the move.
"""

from __future__ import annotations

import importlib.util
import keyword
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import tomlkit

from autograder.build.command import sync
from autograder.course import numbers, seeds
from autograder.course.course import COURSE_FILE, PARTS, POLICY_FILE, Assignment, Course
from autograder.errors import GradeworkError
from autograder.files import read_tree, write_tree
from autograder.judge.job import PACKAGED
from autograder.templating import TEMPLATES, render

GITIGNORE = "dist/\n__pycache__/\nassignments/*/results/\n"
RESERVED = ("experiment", "mistakes", "alternatives", "test_public", "test_hidden")


def copy_course(course: Course, folder: Path, empty: bool = False) -> None:
    """An `empty` copy has no assignments."""
    if not folder.exists():
        folder = folder.resolve()
        with _draft(folder.with_name(f".{folder.name}.gradework-init")) as draft:
            _write_course(course, draft, empty)
            draft.rename(folder)
        return
    # The folder itself has to stay: it may be the current one, or hold a .git.
    whole = folder / ".gradework-init"
    if not whole.exists():
        if any(not path.name.startswith(".") for path in folder.iterdir()):
            raise GradeworkError(f"{folder} is not empty. Choose a new folder.")
        with _draft(whole) as draft:
            _write_course(course, draft, empty)
            draft.rename(whole)
    # assignments/ comes last: without it, no command takes the folder for a course.
    _move(whole, folder, [".gitignore", COURSE_FILE, POLICY_FILE, *PARTS])


def new_assignment(course: Course, name: str, kind: str = "function") -> Assignment:
    return add_assignment(course, name, lambda root: _write_assignment(name, kind, root))


def add_assignment(course: Course, name: str, write: Callable[[Path], None]) -> Assignment:
    """`write` puts the assignment's two folders below the folder that it is given."""
    if course.root.name == PACKAGED:
        raise GradeworkError("The course inside the package is not for editing. Run `gradework init DIR` first.")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,60}", name):
        raise GradeworkError("A name has letters, digits and underscores and starts with a letter: hw14_pooling.")
    # assignments/ comes last: it is what lists the assignment in the course.
    folders = [f"solutions/{name}", f"assignments/{name}"]
    whole = course.root / f".gradework-new-{name}"
    if not whole.exists():
        taken = {"hwkit", *(other.lower() for other in course.names)}
        if name.lower() in taken or any((course.root / folder).exists() for folder in folders):
            raise GradeworkError(f"The name {name} is taken.")
        with _draft(whole) as draft:
            write(draft)
            list(sync(Assignment(Course(draft), name)))
            draft.rename(whole)
    _move(whole, course.root, folders)
    return Assignment(course, name)


def title_of(name: str) -> str:
    return _topic(name).replace("_", " ").capitalize()


def module_of(name: str) -> str:
    topic = _topic(name)
    is_taken = topic in RESERVED or keyword.iskeyword(topic) or importlib.util.find_spec(topic)
    return f"{topic}_hw" if is_taken else topic


def _topic(name: str) -> str:
    return re.sub(rf"^{numbers.NUMBERED.pattern}(?=[a-z])", "", name.lower())


def _write_course(course: Course, folder: Path, empty: bool) -> None:
    for part in PARTS:
        if empty and course.root / part != course.template:
            write_tree(folder / part, {".gitkeep": b""})
        else:
            write_tree(folder / part, read_tree(course.root / part, leave_out=("hwkit/",)))
    settings = seeds.with_seed(course.root / COURSE_FILE, seeds.random_seed())
    if empty:
        document = tomlkit.parse(settings)
        document.pop("assignments", None)
        settings = tomlkit.dumps(document).encode()
    write_tree(folder, {COURSE_FILE: settings, ".gitignore": GITIGNORE.encode()})
    if (course.root / POLICY_FILE).is_file():
        shutil.copyfile(course.root / POLICY_FILE, folder / POLICY_FILE)


def _write_assignment(name: str, kind: str, root: Path) -> None:
    module = module_of(name)
    title = title_of(name)
    for part in ("assignments", "solutions"):
        templates = f"new/{kind}/{part}/"
        for template in read_tree(TEMPLATES / templates):
            text = render(templates + template, name=name, module=module, title=title)
            filename = template.removesuffix(".txt").replace("MODULE", module)
            write_tree(root / part / name, {filename: text.encode()})


@contextmanager
def _draft(stem: Path) -> Iterator[Path]:
    """A folder to write in, which is removed unless it is renamed. So are those that killed processes left."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    for path in stem.parent.iterdir():
        left = re.fullmatch(rf"{re.escape(stem.name)}\.(\d+)", path.name)
        if left and (int(left[1]) == os.getpid() or not psutil.pid_exists(int(left[1]))):
            shutil.rmtree(path, ignore_errors=True)
    draft = stem.with_name(f"{stem.name}.{os.getpid()}")
    draft.mkdir()
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _move(source: Path, target: Path, names: list[str]) -> None:
    """Move those of the entries that `target` lacks, in order, and remove `source`."""
    for name in names:
        if (source / name).exists() and not (target / name).exists():
            (target / name).parent.mkdir(exist_ok=True)
            (source / name).rename(target / name)
    shutil.rmtree(source)
