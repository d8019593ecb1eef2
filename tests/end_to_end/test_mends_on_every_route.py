"""A mended answer gets the same public points from the laptop, the notebook, the zip and `grade-class`."""

import sys

import pytest

from support import (
    COURSE,
    SEED,
    built_notebook,
    entry,
    filled_in,
    graded_by_zip,
    rows_of,
    run,
    run_cells,
    succeed,
    unpack,
    write,
)

pytestmark = pytest.mark.full

# An assignment, a question, some of its right code, and a slip that is in no catalogue.
SLIPS = [
    ("hw01_regression", "gaussian_basis", "(x[:, None] - centers)", "(x[:, None] + centers)"),
    ("hw11_autodiff", "Tensor.log", "dout / self.data", "dout / self.dta"),
]


@pytest.mark.parametrize(("name", "question", "right", "slip"), SLIPS, ids=["function", "method"])
def test_every_route_pays_the_same_and_none_shows_the_edit(dist_of, tmp_path, name, question, right, slip):
    assignment = COURSE.assignment(name)
    dist = dist_of(name)
    files = {assignment.manifest.filename: assignment.solution.text.replace(right, slip)}
    asked = assignment.manifest.question(question)
    earned = round(0.7 * asked.public_points, 2)
    heading = f"{question}: {earned:g} of {asked.public_points:g} public points. With a small change to line"

    folder = unpack(dist / f"{name}-student.zip", tmp_path / "notebook") / name
    notebook = filled_in(built_notebook(dist, assignment), assignment)
    cells = [cell.source.replace(right, slip) for cell in notebook.cells if cell.cell_type == "code"]
    cells = [cell for cell in cells if not cell.startswith("hwkit.")]
    in_the_notebook = run_cells([*cells, f"hwkit.check({question!r})"], folder)
    assert heading in in_the_notebook

    home = unpack(dist / f"{name}-student.zip", tmp_path / "laptop")
    write(home / name, files)
    on_the_laptop = run(sys.executable, "-m", "pytest", name, "--question", question, cwd=home).stdout
    assert heading in on_the_laptop

    results = graded_by_zip(unpack(dist / f"{name}-autograder.zip", tmp_path / "autograder/source"), files)
    public = entry(results, question)
    assert (public["score"], public["extra_data"]["credit"]) == (earned, "mend")

    write(tmp_path / "class/ana", files)
    succeed("grade-class", name, tmp_path / "class", "--out", tmp_path / "out", "--course", COURSE.root, "--seed", SEED)
    (row,) = rows_of(tmp_path / "out/grades.csv")
    assert float(row[question]) == pytest.approx(earned + entry(results, question, hidden=True)["score"])

    for told in (in_the_notebook, on_the_laptop, public["output"]):
        assert slip in told and right not in told
