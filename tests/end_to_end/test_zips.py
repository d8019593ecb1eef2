"""The zips, used as students and Gradescope use them: unpacked elsewhere, where Gradework is not installed."""

import functools
import json
import sys
import tomllib
import zipfile
from pathlib import Path

import jsonschema
import nbformat
import pytest
import yaml

from autograder.build.student import assignment_files
from autograder.verify.sources import leaks
from hwkit.core.values.plain import decode
from support import (
    COURSE,
    HW01,
    SUMMED,
    copy_of_hw01,
    entry,
    gradework,
    lost,
    python_with,
    replace_in,
    run,
    unpack,
    write,
)

VISIBILITY = {"enum": ["hidden", "after_due_date", "after_published", "visible"]}
TEXT, NUMBER = {"type": "string", "maxLength": 100_000}, {"type": "number"}
FORMAT = {"enum": ["text", "html", "simple_format", "md", "ansi"]}
SHARED = {
    "score": NUMBER,
    "output": TEXT,
    "output_format": FORMAT,
    "visibility": VISIBILITY,
    "extra_data": {"type": "object"},
}
TEST = {
    "max_score": NUMBER,
    "name": TEXT,
    "number": TEXT,
    "tags": {"items": TEXT},
    "status": {"enum": ["passed", "failed"]},
}
GRADESCOPE = {
    "required": ["score", "tests"],
    "additionalProperties": False,
    "properties": SHARED
    | {
        "execution_time": NUMBER,
        "stdout_visibility": VISIBILITY,
        "test_output_format": FORMAT,
        "test_name_format": FORMAT,
    }
    | {"tests": {"items": {"additionalProperties": False, "properties": SHARED | TEST}}},
}
# One of each kind: a question, a wrong version of the reference, and a word of its diagnosis.
HW06 = COURSE.assignment("hw06")
WRONG = {
    HW01.name: ("mse_loss", SUMMED, "summed"),
    HW06.name: (
        "causal_mask",
        HW06.solution.text + "\ndef causal_mask(n): return torch.ones(n, n).triu().bool()",
        "cause",
    ),
}
BOTH_KINDS = [HW01.name, pytest.param(HW06.name, marks=pytest.mark.full)]


@functools.cache
def handed_out(name):
    return assignment_files(COURSE.assignment(name))


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("name", BOTH_KINDS)
def test_student_zip_with_only_its_own_dependencies(dist, tmp_path, name):
    assignment, home = COURSE.assignment(name), unpack(dist / f"{name}-student.zip", tmp_path / "home")
    declared = tomllib.loads((home / "pyproject.toml").read_text())["project"]["dependencies"]
    assert any("torch" in need for need in declared) == (assignment.manifest.framework == "torch")
    assert (home / "LICENSE").read_text() == (COURSE.root / "LICENSE").read_text()
    python = python_with(tmp_path / "env", declared)
    before = run(python, "-m", "pytest", cwd=home)
    assert before.returncode == 1 and "fail" not in before.stdout
    for question in assignment.manifest.names:
        assert any(line.startswith(f"{question} ") and "not started" in line for line in before.stdout.split("\n"))
    write(home / name, {assignment.manifest.filename: assignment.solution.text})
    after = run(python, "-m", "pytest", cwd=home)
    assert after.returncode == 0 and "Public points: 30 of 30" in after.stdout and "Hidden tests remain" in after.stdout


@pytest.mark.full
def test_the_course_zip_passes_with_every_reference(whole_dist, tmp_path):
    home = unpack(whole_dist / "course-student.zip", tmp_path)
    for assignment in COURSE.assignments():
        write(home / assignment.name, {assignment.manifest.filename: assignment.solution.text})
    done = run(sys.executable, "-m", "pytest", cwd=home)
    assert done.returncode == 0, done.stdout
    assert done.stdout.count("Public points: 30 of 30") == len(COURSE.names)


@pytest.mark.parametrize("name", BOTH_KINDS)
def test_autograder_zip_in_gradescopes_layout(dist, tmp_path, name):
    assignment, (question, wrong, word) = COURSE.assignment(name), WRONG[name]
    source = unpack(dist / f"{name}-autograder.zip", tmp_path / "autograder/source")
    listed = yaml.safe_load((source / "environment.yml").read_text())["dependencies"]
    conda = dict(need.split("=") for need in listed if isinstance(need, str) and need != "pip")  # Each is pinned.
    needs = {need.replace("pytorch-cpu", "torch") for need in conda} - {"python"}
    assert not needs & {"otter-grader", "jupyter_server", "playwright"}
    python = python_with(tmp_path / "env", needs)
    assert run(python, "-c", "import autograder.judge.job", cwd="/").returncode

    def grade(text):
        write(source.with_name("submission"), {assignment.manifest.filename: text})
        done = run(python, source / "run_otter.py", cwd="/")
        results = json.loads((tmp_path / "autograder/results/results.json").read_text())
        jsonschema.validate(results, GRADESCOPE)
        assert done.returncode == 0 and f"version {assignment.manifest.version}" in results["output"]
        return results

    assert grade(assignment.solution.text)["score"] == 100
    (prepared,) = source.rglob("prepared-*")
    written = prepared.stat().st_mtime_ns
    assert grade(assignment.solution.stubs())["score"] == 0
    results = grade(wrong)
    assert lost(results) == {question} and word in entry(results, question)["output"]
    assert [entry(results, question, hidden)["visibility"] for hidden in (False, True)] == [
        "visible",
        "after_published",
    ]
    peek = f"{assignment.solution.text}\nopen({str(prepared)!r}, 'rb')"
    peeked = grade(peek)
    assert "PermissionError" in peeked["tests"][0]["output"] or "read the reference" in peeked["extra_data"]["warning"]
    assert prepared.stat().st_mtime_ns == written
    reference = source / "files/gradework/solutions" / name / assignment.manifest.filename
    reference.write_text(f"{assignment.solution.text}\ndef {question}(*_): raise ValueError")
    assert grade(assignment.solution.text)["extra_data"]["status"] == "grader_error"  # Nothing stale was used.
    reference.write_text(assignment.solution.text)
    (source / "files/gradework/solutions" / name / "test_hidden.py").write_text("raise ValueError('a secret')")
    broken = grade(assignment.solution.text)
    assert "not your grade" in broken["output"] and broken["extra_data"]["status"] == "grader_error"
    assert [test["visibility"] for test in broken["tests"] if "a secret" in test["output"]] == ["hidden"]


@pytest.mark.full
@pytest.mark.parametrize("name", WRONG)
def test_stock_otter_run_gives_the_same_scores(dist, tmp_path, name):
    assignment, (question, wrong, _) = COURSE.assignment(name), WRONG[name]
    scores = {assignment.solution.text: 100, assignment.solution.stubs(): 0}
    for text, score in (scores | {wrong: 100 - assignment.manifest.question(question).points}).items():
        file = write(tmp_path, {assignment.manifest.filename: text}) / assignment.manifest.filename
        done = run(
            Path(sys.executable).with_name("otter"), "run", "-a", dist / f"{name}-autograder.zip", file, cwd=tmp_path
        )
        assert done.returncode == 0, done.stdout
        assert json.loads((tmp_path / "results.json").read_text())["score"] == score


@pytest.mark.parametrize("zips", ["dist", pytest.param("whole_dist", marks=pytest.mark.full)])
def test_no_student_zip_holds_a_solution_line_or_a_hidden_test(request, zips):
    folder = request.getfixturevalue(zips)
    everything = contents(folder / "course-student.zip")
    for assignment in [a for a in COURSE.assignments() if any(name.startswith(a.name) for name in everything)]:
        own = contents(folder / f"{assignment.name}-student.zip")
        assert all(everything[name] == data for name, data in own.items() if "/" in name)
        assert not list(leaks(assignment, everything | own))
        assert list(leaks(assignment, {"planted": assignment.solution.text.encode()}))
        private = [path.read_bytes() for path in assignment.private.glob("*.*")]
        assert not any(data in private or "hidden" in name or "mistakes" in name for name, data in own.items())
        recorded = decode(own[f"{assignment.name}/_kit/recorded.bin"])["probes"]
        public = (assignment.public / "test_public.py").read_text()
        assert all(f"def {key.partition('#')[0].partition('[')[0]}(" in public for key in recorded)


@pytest.mark.full
def test_the_seed_changes_hidden_inputs_and_nothing_that_students_get(dist, tmp_path):
    """So no student zip can hold a hidden expected value."""
    for seed in (0, 7):
        assert (
            gradework("build", "hw01", "--course", COURSE.root, "--out", tmp_path / str(seed), "--seed", seed).exit_code
            == 0
        )
    student, grader = (f"{HW01.name}-{kind}.zip" for kind in ("student", "autograder"))
    assert (
        (dist / student).read_bytes()
        == (tmp_path / "0" / student).read_bytes()
        == (tmp_path / "7" / student).read_bytes()
    )
    assert (
        (dist / grader).read_bytes() == (tmp_path / "0" / grader).read_bytes() != (tmp_path / "7" / grader).read_bytes()
    )
    file = write(tmp_path, {"regression.py": SUMMED}) / "regression.py"
    cases = [gradework("grade", "hw01", file, "--explain", "mse_loss", "--seed", seed).output for seed in (0, 7)]
    assert "X = np.array" in cases[0] and cases[0] != cases[1]


def test_explain_gives_a_script_that_runs(tmp_path):
    write(tmp_path, {"wrong.py": SUMMED, "right.py": HW01.solution.text})
    write(tmp_path, {"case.py": gradework("grade", "hw01", tmp_path / "wrong.py", "--explain", "mse_loss").output})
    wrong, right = (
        run(sys.executable, tmp_path / "case.py"),
        run(sys.executable, tmp_path / "case.py", tmp_path / "right.py"),
    )
    assert (wrong.returncode, right.returncode) == (1, 0) and "; expected " in wrong.stdout


def test_an_update_and_a_later_assignment_spare_the_answers(dist, tmp_path):
    home = unpack(dist / f"{HW01.name}-student.zip", tmp_path / "home")
    mine = {"regression.py": HW01.solution.text, "answers.md": "My answers", "regression.ipynb": "Mine"}
    write(home / HW01.name, mine)
    course = copy_of_hw01(tmp_path / "course")
    replace_in(
        course / "assignments" / HW01.name / "assignment.toml",
        f'version = "{HW01.manifest.version}"',
        'version = "9.1"',
    )
    assert gradework("build", "--update", "--course", course, "--out", tmp_path).exit_code == 0
    update, readme = tmp_path / f"{HW01.name}-update.zip", (home / "README.md").read_text()
    assert "is not here" in run(sys.executable, update, cwd=tmp_path).stdout
    for program in (update, unpack(update, tmp_path / "as Safari leaves it")):
        assert "Your answers are unchanged" in run(sys.executable, program, cwd=home).stdout
    unpack(dist / f"{HW06.name}-student.zip", home)
    assert (home / "README.md").read_text() == readme
    assert all((home / HW01.name / name).read_text() == text for name, text in mine.items())
    done = run(sys.executable, "-m", "pytest", HW01.name, cwd=home)
    assert done.returncode == 0 and "version 9.1" in done.stdout


@pytest.mark.parametrize("name", COURSE.names)
def test_handouts_work_offline(name):
    files = handed_out(name)
    page = files[f"{name}/handout.html"].decode()
    assert "<math" in page and "<script" not in page and "$" not in page
    assert page.count("<img ") == page.count('<img src="data:') > 0 and 'alt=""' not in page
    assert (
        3
        <= files[f"{name}/answers.md"].count(b"**W")
        == (COURSE.root / "solutions" / name / "rubric.md").read_text().count("## W")
    )


def test_grading_numpy_imports_neither_torch_nor_otter(tmp_path):
    write(tmp_path, {f"{name}.py": "raise SystemExit('imported')" for name in ("torch", "otter")})
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); from autograder.cli import main; main()"
    assert "Score: 100 / 100" in run(sys.executable, "-c", code, "grade", "hw01", HW01.solution.path).stdout


@pytest.mark.parametrize("name", COURSE.names)
def test_every_notebook_validates_and_holds_every_answer(name):
    manifest = COURSE.assignment(name).manifest
    notebook = nbformat.reads(handed_out(name)[f"{name}/{manifest.module}.ipynb"].decode(), 4)
    nbformat.validate(notebook)
    sources = [cell.source for cell in notebook.cells]
    assert all(f'hwkit.check("{question}")' in sources for question in manifest.names)
    assert "hwkit.experiment()" in sources and not any("](figures/" in text for text in sources)
