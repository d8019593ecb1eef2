"""`gradework new NAME --from ...`: the stages, and what the instructor is told."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from autograder.build import references, scaffold
from autograder.build.references import Neighbours
from autograder.compose import files, picks, settings
from autograder.compose.files import Code
from autograder.compose.handout import Handout, Voice
from autograder.compose.picks import Pick
from autograder.course import numbers
from autograder.course.course import CONFIG_FILE, Assignment, Course
from autograder.errors import GradeworkError
from autograder.files import Tree, write_tree


@dataclass(frozen=True)
class Composed:
    """The files of a new assignment, and the lines that say what it has and lacks."""

    public: Tree
    private: Tree
    report: list[str]


def new(course: Course, name: str, wanted: Iterable[str], title: str | None = None) -> tuple[Assignment, list[str]]:
    """Add the assignment to the course, whole or not at all. Returns it, and what to tell the instructor."""
    report = list[str]()
    chosen = picks.read(course, wanted)

    def write(root: Path) -> None:
        composed = compose(course, name, chosen, title)
        write_tree(root / "assignments" / name, composed.public)
        write_tree(root / "solutions" / name, composed.private)
        report.extend(composed.report)

    assignment = scaffold.add_assignment(course, name, write)
    if not report:
        report.append(f"An interrupted command had written {name}. That one is now in place, with its own questions.")
    report += _loose_ends(assignment, chosen)
    graded = assignment.manifest.names
    hours = assignment.config.hours_left
    return assignment, [*report, f"{name} has {len(graded)} question(s), and takes about {hours:g} hour(s)."]


def compose(course: Course, name: str, chosen: list[Pick], title: str | None) -> Composed:
    title = scaffold.title_of(name) if title is None else " ".join(title.split())
    if not title or re.search(r'[\\"]|<!--', title):
        raise GradeworkError('A title is a few words, without \\ or ".')
    number = numbers.of(name)
    heading = title if number is None else f"Homework {number}: {title}"
    label = "this assignment" if number is None else f"homework {number}"
    module = scaffold.module_of(name)

    notes = list(picks.add_prerequisites(course, chosen))
    notes += picks.repeats(course, chosen)
    codes = [files.cut(pick) for pick in chosen]
    public, private = files.joined(codes, module, label, heading)

    neighbours = Neighbours(course, name)
    voices = [Voice(code, name, module, neighbours, is_alone=len(codes) == 1) for code in codes]
    handout = Handout(course)
    for voice in voices:
        handout.add(voice)
    public |= handout.figures
    public["README.md"] = handout.text(heading).encode()
    if handout.rubric:
        private["rubric.md"] = handout.rubric_text(heading).encode()

    own = {"title": title, "module": module, "prerequisites": _prerequisites(voices)}
    config = settings.config(chosen, own, [files.experiment_packages(code) for code in codes])
    public[CONFIG_FILE] = settings.as_toml(config).encode()
    report = [line for code in codes for line in _account(code, course)]
    return Composed(public, private, [*report, *notes, *handout.notes, *settings.differences(chosen)])


def _loose_ends(assignment: Assignment, chosen: list[Pick]) -> Iterator[str]:
    """The lines for students that name a question which did not come along."""
    here = {question.name for question in assignment.config.questions} | set(assignment.manifest.given)
    for ban in assignment.manifest.bans:
        here.update(ban.torch)  # One of torch's operations may have a question's name.
    for path in (
        assignment.public / "README.md",
        assignment.config_file,
        assignment.public / assignment.manifest.filename,
    ):
        for number, line in enumerate(references.read(path).split("\n"), 1):
            for pick in chosen:
                for name in sorted(pick.needs.named_in(re.sub("<!--.*?-->", "", line)) & (pick.absent - here)):
                    yield f"{path}, line {number}: it names {name}, which is left out."


def _prerequisites(voices: list[Voice]) -> str:
    """Those of each source hold for its own questions."""
    questions_of = dict[str, list[str]]()
    for voice in voices:
        text = voice.said(voice.source.config.prerequisites).strip()
        if text:
            questions_of.setdefault(text, []).extend(voice.code.pick.questions)
    if len(questions_of) < 2:
        return next(iter(questions_of), "Python.")
    return " ".join(f"<!-- if {' or '.join(names)} -->{text}<!-- endif -->" for text, names in questions_of.items())


def _account(code: Code, course: Course) -> list[str]:
    """What was taken from one source, and what was not."""
    pick = code.pick
    where = "" if pick.source.course == course else " in the package"
    lines = [f"From {pick.source.name}{where}: {', '.join(name for name in pick.questions if name in pick.graded)}."]
    absent = [name for name in pick.needs.questions if name in pick.absent]
    left_out = [", ".join(absent), *code.left_out] if absent else code.left_out
    return lines + [f"  Left out: {what}." for what in left_out]
