"""For every assignment, a class of its alternatives gets full papers, and each key is the one right choice."""

import json
import re

import pytest

import quiz_solver
from autograder.judge.client import Judge
from bench.quiz import write_class
from support import COURSE, SEED, gradework

QUICK = "hw01_regression"
UNWRITTEN = "def {}(*arguments):\n    return None\n"
NAMES = [pytest.param(name, marks=[] if name == QUICK else pytest.mark.full) for name in COURSE.names]


@pytest.mark.parametrize("name", NAMES)
def test_a_class_of_alternatives_gets_full_papers_with_one_right_choice_an_item(name, tmp_path, open_page):
    assignment = COURSE.assignment(name)
    size = 2 if name == QUICK else 3
    write_class(assignment, tmp_path / "class", size)
    measured = [question.name for question in assignment.manifest.questions if question.measure]
    for path in (tmp_path / "class").glob("*/*.py"):  # No item is about these, and they take a minute to grade.
        path.write_text(path.read_text() + "".join(UNWRITTEN.format(name) for name in measured))
    out = tmp_path / "quiz"
    result = gradework("quiz", name, tmp_path / "class", "--out", out, "--seed", SEED, "--jobs", 1)
    assert result.exit_code == 0, result.output

    papers = json.loads((out / "quiz.json").read_bytes())["papers"]
    assert len(papers) == size
    (slots,) = {tuple((item["question"], item["kind"]) for item in paper["items"]) for paper in papers}
    assert len(slots) == 5
    assert len({kind for _, kind in slots}) >= 3

    items = []
    for paper in papers:
        own = (tmp_path / "class" / paper["id"] / assignment.manifest.filename).read_text()
        items += [(item, assignment.solution.text if item["not_own"] else own) for item in paper["items"]]
    assert sum(not item["not_own"] for item, _ in items) >= len(items) / 3
    with Judge(assignment.job(SEED)) as judge:
        assert judge.ask(quiz_solver.right_choices, items) == [item["key"] for item, _ in items]

    printed = open_page(out / "papers.html").pdf(format="Letter")
    assert len(re.findall(rb"/Type\s*/Page\b", printed)) == size
