"""How the term's totals and the search for similar code grow with the size of a class."""

from __future__ import annotations

import ast
import random
import time
from pathlib import Path

from autograder.classes.copies import Copies
from autograder.classes.output import folder
from autograder.classes.output.record import RunRecord, StoredGrade
from autograder.classes.review import GradeStatus
from autograder.course.course import Assignment, Course
from autograder.files import write_tree
from bench.folders import GRADEWORK
from bench.measure import Command, measure
from hwkit.core.loading.submissions import Submission

ASSIGNMENTS = 13
COPIED_EVERY = 50  # One file in so many is the one before it, with a function added.


def report(course: Course, root: Path, sizes: list[int]) -> None:
    print("\n| Students | `term`: CPU s | Similar code: CPU s | Of that, comparing | Pairs found |")
    print("|---:|---:|---:|---:|---:|")
    for size in sizes:
        term = _term_seconds(course, root / f"term{size}", size)
        reading, comparing, pairs = _search(course.assignment(course.names[0]), size)
        print(f"| {size} | {term:.1f} | {reading + comparing:.1f} | {comparing:.2f} | {pairs} |", flush=True)


def _term_seconds(course: Course, root: Path, size: int) -> float:
    rng = random.Random(0)
    names = course.names[:ASSIGNMENTS]
    for name in names:
        manifest = course.assignment(name).manifest
        questions = {question.name: question.points for question in manifest.questions if not question.extra_credit}
        grades = [_grade(number, questions, rng) for number in range(size)]
        record = RunRecord(assignment=name, title=name, total=manifest.total, questions=questions, grades=grades)
        write_tree(root / name, {folder.RECORD: record.dumped()})
    command: Command = [GRADEWORK, "term", *(root / name for name in names), "--out", root / "term"]
    seconds = measure(command, Path.cwd(), every=2).cpu
    assert len((root / "term" / folder.TERM_SHEET).read_text(encoding="utf-8").splitlines()) == size + 1
    return seconds


def _grade(number: int, questions: dict[str, float], rng: random.Random) -> StoredGrade:
    points = {name: worth if rng.random() < 0.8 else 0 for name, worth in questions.items()}
    email = f"s{number}@example.edu"
    return StoredGrade(
        name=f"Given{number % 97} Family{number // 3}",
        id=f"{number:06}",
        email=email,
        keys=[("sis", f"{number:06}"), ("email", email)],
        status=GradeStatus.GRADED,
        score=sum(points.values()),
        autograded=sum(points.values()),
        points=points,
    )


def _search(assignment: Assignment, size: int) -> tuple[float, float, int]:
    """The CPU seconds of reading the files and of comparing them, and the number of pairs that are alike."""
    rng = random.Random(size)
    texts: list[str] = []
    for number in range(1, size + 1):
        if number % COPIED_EVERY:
            texts.append(_varied(assignment.solution.text, rng))
        else:
            texts.append(f"{texts[-1]}\ndef extra(x):\n    {_statement(rng)}\n    {_statement(rng)}\n")

    started = time.process_time()
    copies = Copies[int](assignment.stubs, assignment.solution.text)
    for number, text in enumerate(texts):
        copies.add(number, Submission("answers.py", text, {}))
    read = time.process_time()
    pairs = copies.to_each_other().total
    copies.to_reference()
    assert pairs >= size // COPIED_EVERY, "A copy was missed."
    return read - started, time.process_time() - read, pairs


def _varied(reference: str, rng: random.Random) -> str:
    """The reference with a random statement in each function. So all files differ, and all have much in common."""
    tree = ast.parse(reference)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.body.insert(-1, ast.parse(_statement(rng)).body[0])
    return ast.unparse(tree)


def _statement(rng: random.Random) -> str:
    terms = [f"{rng.randrange(100)} {rng.choice('+-*/')} " for _ in range(8)]
    return f"x = {''.join(terms)}x"
