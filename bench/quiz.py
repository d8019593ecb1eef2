"""The cost of a class's quiz papers, beside that of grading the class: `python -m bench.quiz hw02:300 hw06:300`."""

from __future__ import annotations

import ast
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random

from autograder.course.course import Assignment, Course
from autograder.files import write_tree
from bench.folders import GRADEWORK, SEED
from bench.measure import Command, measure

Definition = ast.FunctionDef | ast.ClassDef
OPTIONS = ["--seed", str(SEED), "--unconfined"]  # The files are our own, so a machine without Landlock will do.


def write_class(assignment: Assignment, download: Path, size: int) -> None:
    """Write a class in which each answer is one of the assignment's alternatives, or else the reference's."""
    for number in range(size):
        text = f"{_of_alternatives(assignment, Random(number))}\n# {number}\n"
        write_tree(download, {f"student{number:03}/{assignment.manifest.filename}": text.encode()})


def _of_alternatives(assignment: Assignment, rng: Random) -> str:
    source = (assignment.private / "alternatives.py").read_text(encoding="utf-8")
    module = ast.parse(assignment.solution.text)
    by_question = defaultdict[str, list[Definition]](list)
    for node in ast.parse(source.replace("reference.", "")).body:
        match node:
            case ast.ImportFrom(module="autograder.catalog"):
                continue
            case ast.FunctionDef() | ast.ClassDef() if "alternative(" in "".join(map(ast.unparse, node.decorator_list)):
                question = ast.literal_eval(node.decorator_list.pop(0).args[0])  # type: ignore[attr-defined]
                uses = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
                if question not in uses:  # One that builds on the reference's own version cannot take its place.
                    by_question[question].append(node)
        module.body.append(node)

    for question, alternatives in by_question.items():
        holder, _, method = question.rpartition(".")
        block = _definition(module.body, holder).body if holder else module.body
        old = _definition(block, method)
        (new,) = ast.parse(ast.unparse(rng.choice(alternatives))).body
        if type(new) is type(old):
            vars(new)["name"] = method
            block[block.index(old)] = new
    module.body.sort(key=lambda node: not isinstance(node, ast.Import | ast.ImportFrom))
    return ast.unparse(module)


def _definition(block: list[ast.stmt], name: str) -> Definition:
    return next(node for node in block if isinstance(node, Definition) and node.name == name)


def report(assignment: Assignment, folder: Path, size: int) -> None:
    download = folder / "class"
    write_class(assignment, download, size)
    costs = []
    for name in ("grade-class", "quiz"):
        command: Command = [GRADEWORK, name, assignment.name, download, "--out", folder / name, *OPTIONS]
        costs.append(measure(command, Path.cwd(), every=2))
    grading, quiz = costs
    papers = json.loads((folder / "quiz/quiz.json").read_bytes())["papers"]
    assert len(papers) == size
    own = [not item["not_own"] for paper in papers for item in paper["items"]]
    cells = [f"{size} of {assignment.name}", f"{grading.cpu:.0f}", f"{quiz.cpu:.0f}", f"{quiz.cpu / grading.cpu:.1f}"]
    cells += [f"{quiz.wall / grading.wall:.1f}", f"{sum(own) / len(own):.0%}"]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    course = Course.find()
    print("| A class | Grading, CPU s | Quiz, CPU s | Ratio | Ratio of wall times | Items on own code |")
    print("|---|---:|---:|---:|---:|---:|")
    for wanted in sys.argv[1:] or ["hw02:300", "hw06:300"]:
        name, size = wanted.split(":")
        with tempfile.TemporaryDirectory() as folder:
            report(course.assignment(name), Path(folder), int(size))


if __name__ == "__main__":
    main()
