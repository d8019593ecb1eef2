"""What marking must know of an assignment's words. It depends on the whole course, so an autograder zip stores it."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from autograder.build import allowed, handout, notices, references
from autograder.course import migrations
from autograder.course.course import Assignment
from autograder.course.zipped import Texts, ZippedAssignment
from autograder.errors import GradeworkError
from autograder.files import is_hidden

RUBRIC_FILE = "rubric.md"
EARLIER_FOLDER = "earlier"


def of(assignment: Assignment) -> Texts:
    """What `build` would refuse is no reason not to mark, so such a text is taken as it stands."""
    if isinstance(assignment, ZippedAssignment):
        return assignment.texts
    files = _files(assignment.public)
    rubric = _read(assignment.private / RUBRIC_FILE)
    with suppress(GradeworkError):
        rubric = references.rubric(assignment, rubric)

    others = [_read(assignment.public / name) for name in files if name.endswith(".md") and name != "README.md"]
    course_readme = _read(assignment.course.template / "README.md")
    others.append(migrations.student_readme(course_readme, assignment.manifest))
    with suppress(GradeworkError):
        others.append(notices.policy(assignment.course))
    earlier = [_read(path) for path in sorted((assignment.private / EARLIER_FOLDER).glob("*.md"))]
    return Texts(handout=_handout(assignment), rubric=rubric, others=others, files=files, earlier=earlier)


def _handout(assignment: Assignment) -> str:
    with suppress(GradeworkError):
        return handout.render(assignment, costs={})
    text = _read(assignment.public / "README.md")
    with suppress(GradeworkError):
        return references.for_students(assignment, text)
    return text


def _files(folder: Path) -> list[str]:
    names = [path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*")) if path.is_file()]
    return [name for name in names if not is_hidden(name) and not name.startswith(allowed.LEFT_BY_RUNS)]


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
