"""`gradework init` and `gradework new`. Neither touches a file that exists."""

from __future__ import annotations

import importlib.util
import keyword
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomlkit

from autograder.build.command import sync
from autograder.course.course import COURSE_FILE, Assignment, Course
from autograder.errors import GradeworkError
from autograder.files import read_tree, write_tree, write_whole
from autograder.judge.job import PACKAGED
from autograder.templating import TEMPLATES, render

PARTS = ("assignments", "solutions", "student_template")
COURSE_HEAD = "# Private, like solutions/. The seed decides the hidden tests' inputs: keep it for the term.\n"
RESERVED = ("experiment", "mistakes", "alternatives", "test_public", "test_hidden")


def copy_course(course: Course, folder: Path) -> None:
    if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise GradeworkError(f"{folder} is not empty. Choose a new folder.")
    settings = tomlkit.parse(COURSE_HEAD)
    settings.update(course.config.model_dump(exclude_unset=True) | {"seed": 1 + secrets.randbelow(10**9)})
    with _undone_on_error([folder / part for part in PARTS]):
        for part in PARTS:
            tree = read_tree(course.root / part)
            write_tree(folder / part, {name: data for name, data in tree.items() if not name.startswith("hwkit/")})
        write_whole(folder / COURSE_FILE, tomlkit.dumps(settings).encode())
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("dist/\n__pycache__/\nassignments/*/results/\n", encoding="utf-8")


def new_assignment(course: Course, name: str, kind: str = "function") -> Assignment:
    if course.root.name == PACKAGED:
        raise GradeworkError("The course inside the package is not for editing. Run `gradework init DIR` first.")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,60}", name):
        raise GradeworkError("A name has letters, digits and underscores and starts with a letter: hw14_pooling.")
    folders = [course.root / part / name for part in ("assignments", "solutions")]
    if name.lower() in (*map(str.lower, course.names), "hwkit") or any(folder.exists() for folder in folders):
        raise GradeworkError(f"The name {name} is taken.")
    topic = re.sub(r"^hw\d+_(?=[a-z])", "", name.lower())
    taken = topic in RESERVED or keyword.iskeyword(topic) or importlib.util.find_spec(topic)
    module = f"{topic}_hw" if taken else topic
    values = {"name": name, "module": module, "title": topic.replace("_", " ").capitalize()}
    with _undone_on_error(folders):
        for folder in folders:
            part = f"new/{kind}/{folder.parent.name}/"
            files = {
                file.removesuffix(".txt").replace("MODULE", module): render(part + file, **values).encode()
                for file in read_tree(TEMPLATES / part)
            }
            write_tree(folder, files)
        assignment = Assignment(course, name)
        list(sync(assignment))
    return assignment


@contextmanager
def _undone_on_error(new_folders: list[Path]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for folder in new_folders:
            shutil.rmtree(folder, ignore_errors=True)
        raise
