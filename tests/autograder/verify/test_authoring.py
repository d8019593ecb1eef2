"""An instructor's edits: `assignment.toml`, markers, `verify`, `init` and `new`."""

import json
import re
import zipfile

import pytest

from autograder.build import handout
from support import COURSE, HW01, ROOT, copy_of_hw01, entry, gradework, lost, replace_in, starting_with, write


@pytest.fixture
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(copy_of_hw01(tmp_path))
    return tmp_path


def edit(course, name, old, new):
    folder = "assignments" if name in ("assignment.toml", "README.md", "test_public.py") else "solutions"
    replace_in(course / folder / HW01.name / name, old, new)


def add_hidden_test(course, text):
    with (course / "solutions" / HW01.name / "test_hidden.py").open("a") as file:
        file.write(f"from test_public import linear, np, pytest, question, when\n{text}")


@pytest.mark.full
@pytest.mark.parametrize("name", COURSE.names)
def test_the_course_verifies_and_no_mutant_survives_unexplained(name):
    result = gradework("verify", name, "--mutants", "--course", ROOT)
    assert result.exit_code == 0, result.output
    print(result.output)
    mistakes, named = map(
        int, re.search(r"Of (\d+) mistakes.*? and (\d+) are named", result.output, re.DOTALL).groups()
    )
    assert named >= 0.9 * mistakes


@pytest.mark.parametrize("name", COURSE.names)
def test_an_assignment_is_in_step_with_its_reference(name):
    assignment = COURSE.assignment(name)
    assert (assignment.public / "README.md").read_text() == handout.render(assignment)
    assert (assignment.public / assignment.manifest.filename).read_text() == assignment.solution.stubs()
    assert 7 <= len(assignment.manifest.questions) <= 14
    assert all(2 <= len(question.hints) <= 3 for question in assignment.manifest.questions)


def test_the_engine_names_no_assignment():
    words = [word for a in COURSE.assignments() for word in (a.name, a.manifest.filename)]
    for path in [*(ROOT / "autograder").rglob("*.py"), *(ROOT / "student_template/hwkit").rglob("*.py")]:
        assert not [word for word in words if word in path.read_text()], path


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("assignment.toml", "points = 5", 'points = "five"', "questions[add_bias].points"),
        ("assignment.toml", "points = 5", "points = -5", "questions[add_bias].points"),
        ("assignment.toml", "public_share", "public_shaer", "public_shaer: no such field"),
        ("assignment.toml", "public_share = 0.3", "public_share = 30", "public_share"),
        ("assignment.toml", 'framework = "numpy"\n', "", "framework: Field required"),
        ("assignment.toml", "hours = ", "hours = = ", "line 7"),
        ("assignment.toml", '"add_bias"', '"add_biass"', "questions[add_biass].name"),
        ("assignment.toml", '"add_bias"', '"mse_loss"', "used twice"),
        ("assignment.toml", 'module = "regression"', 'module = "other"', "`module`"),
        ("regression.py", "    # END SOLUTION\n", "", "has no END SOLUTION"),
        ("regression.py", "    # BEGIN SOLUTION\n", "", "has no BEGIN SOLUTION"),
        ("regression.py", "# BEGIN SOLUTION", "# BEGIN SOLUTOIN", "alone on its line"),
        ("README.md", "<!-- question add_bias -->", "", "question add_bias"),
        ("test_public.py", '@question("mse_loss")', '@question("mse")', "no question is called mse"),
        ("test_public.py", "import pytest", "import pytest +", "does not load"),
    ],
)
def test_a_mistake_names_its_file_and_field_and_spoils_no_zip(course, name, old, new, message):
    write(course, {"dist/course-student.zip": "earlier"})
    edit(course, name, old, new)
    result = gradework("build")
    assert result.exit_code == 1 and name in result.output and message in result.output
    assert [path.read_text() for path in (course / "dist").iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("name", "old", "new", "question", "message"),
    [
        (
            "test_public.py",
            "outlier=[375, -420]",
            "outlier=[1, -1]",
            "gaussian_nll",
            "log_of_density passes the hidden",
        ),
        ("test_public.py", ".divided_by(scale**2)", ".within(rtol=1e-7)", "mse_loss", "of the tolerance"),
        ("test_public.py", ".divided_by(scale**2)", ".within(rtol=0.1)", "mse_loss", "tolerances away"),
        ("test_public.py", ".divided_by(scale**2)", ".then(lambda x: 0 * x)", "mse_loss", "answer of zeros passes"),
        ("test_public.py", "X = rng.randn(N, d)", "X = np.arange(N * d / 1).reshape(N, d)", "add_bias", "a table of"),
        ("test_public.py", "def test_mse_loss(", "@pytest.mark.skip\ndef test_mse_loss(", "mse_loss", "Skipped"),
        ("test_public.py", "example=5 / 3", "example=5 / 4", "mse_loss", "not what the reference gives"),
        ("alternatives.py", "np.insert(X, 0, 1,", "np.insert(X, 0, 2,", "add_bias", "alternative inserted fails"),
        ("alternatives.py", '@alternative("add_bias")', "", "add_bias", "at least 2"),
        ("mistakes.py", '{"np.ones":', '{"np.twos":', "add_bias", "stands 0 times"),
        ("regression.py", "Put a column", "Place a column", "add_bias", "gradework sync"),
        ("README.md", "## Overfitting", "ones = np.ones((len(X), 1))", "add_bias", "holds a line of the answers"),
        ("equivalents.toml", "y - X @ w", "y + X @ w", "mse_loss", "stale entry"),
        ("equivalents.toml", '"residuals = y - X @ w"', "", "mse_loss", "survives the hidden tests: residuals = y -"),
    ],
)
@pytest.mark.full
def test_verify_fails_and_says_why(course, name, old, new, question, message):
    edit(course, name, old, new)
    result = gradework("verify", "--question", question, *["--mutants"] * name.startswith("equiv"))
    assert result.exit_code == 1 and message in result.output, result.output


@pytest.mark.parametrize(
    ("mark", "size", "message"),
    [("", 1500, "largest hidden input"), ('@when("it is a secret", 0.1)', 9, "is hidden only")],
)
def test_verify_refuses_a_hidden_surprise(course, mark, size, message):
    body = f"X, y, w = linear(rng, {size}, 10)\n    check(lambda hw: hw.mse_loss(X, y, w))"
    add_hidden_test(course, f'@question("mse_loss")\n{mark}\ndef test_more(check, rng):\n    {body}\n')
    result = gradework("verify", "--question", "mse_loss")
    assert result.exit_code == 1 and message in result.output, result.output


def test_verify_refuses_a_score_that_depends_on_the_seed(course):
    edit(course, "test_public.py", "+= outlier * sigma", "+= (outlier or 400 * (rng.rand() < 0.05)) * sigma")
    result = gradework("verify", "--question", "gaussian_nll")
    assert result.exit_code == 1 and "log_of_density does not always earn the same" in result.output, result.output


@pytest.mark.full
def test_each_change_is_one_edit_and_the_handout_follows(course):
    edit(course, "assignment.toml", "total = 100", "total = 50")
    edit(course, "assignment.toml", "public_share = 0.3", "public_share = 0.5")
    edit(course, "assignment.toml", '"after_published"', '"after_due_date"')
    edit(course, "assignment.toml", '"scipy==1.17.1"', '"scipy==1.17.1", "networkx==3.6.1"')
    edit(course, "assignment.toml", "points = 5", "points = 15")
    edit(course, "assignment.toml", 'name = "mse_loss"', 'name = "mse_loss"\ngiven = true')
    assert gradework("build").exit_code == 0 and gradework("verify").exit_code == 0
    student, grader = (zipfile.ZipFile(course / f"dist/{HW01.name}-{kind}.zip") for kind in ("student", "autograder"))
    text, stubs = (student.read(f"{HW01.name}/{name}").decode() for name in ("README.md", "regression.py"))
    for words in ("`add_bias` (7.5 points)", "`mse_loss` (given)", "Of the 50 points, 25 come", "networkx 3.6.1"):
        assert words in text
    assert "np.mean(residuals**2)" in stubs and "SOLUTION" not in stubs and stubs.count("NotImplementedError") == 9
    assert b"networkx==3.6.1" in grader.read("environment.yml")
    assert gradework("grade", "hw01", HW01.solution.path, "--json", "out.json").exit_code == 0
    results = json.loads((course / "out.json").read_text())
    assert results["score"] == 50 and entry(results, "add_bias", hidden=True)["visibility"] == "after_due_date"
    assert "mse_loss" not in gradework("list").output


def test_init_and_new_overwrite_nothing(tmp_path, monkeypatch):
    assert gradework("init", tmp_path / "mine").exit_code == 0
    assert "not empty" in gradework("init", tmp_path / "mine").output
    monkeypatch.chdir(tmp_path / "mine")
    assert gradework("new", "hw14_random").exit_code == 0
    assert "taken" in gradework("new", "hw14_random").output and "letters" in gradework("new", "../x").output
    assert (tmp_path / "mine/solutions/hw14_random/random_hw.py").exists()
    result = gradework("verify", "hw14", "--mutants")
    assert result.exit_code == 0, result.output


def test_the_table_of_topics_names_every_question():
    rows = re.findall(r"\| (hw\d+) \| (`.*)", (ROOT / "docs/course.md").read_text())
    listed = {(hw, name) for hw, cell in rows for name in re.findall(r"`([\w.]+)`", cell)}
    assert listed == {(a.name.partition("_")[0], name) for a in COURSE.assignments() for name in a.manifest.names}


def test_a_banned_call_in_a_tests_own_callback_is_not_the_students(course):
    add_hidden_test(
        course,
        """
@question("add_bias")
def test_with_a_callback(check):
    class Lazy:
        def __len__(self):
            return round(np.polyfit([0, 1], [0, 2], 1)[0])
        def __array__(self, *args, **kwargs):
            return np.ones((2, 3))
    check(lambda hw: hw.add_bias(Lazy()))
""",
    )
    assert "Score: 100 / 100" in gradework("grade", "hw01", HW01.solution.path).output


def test_follow_through_knows_of_tests_that_a_submission_never_reached(course):
    """Or a judge that has graded others would lend more than a new one, and give another score."""
    add_hidden_test(
        course,
        """
@question("gaussian_nll")
def test_with_a_bias(check, rng):
    X, y, w = linear(rng, 5, 3)
    check(lambda hw: hw.gaussian_nll(hw.add_bias(X[:, 1:]), y, w, 1.0))
""",
    )
    text = starting_with("add_bias", "return X", text=starting_with("mse_loss", "raise NotImplementedError"))
    file = write(course, {"mine.py": text}) / "mine.py"
    gradework("grade", "hw01", file, "--json", "results.json")
    assert lost(json.loads((course / "results.json").read_text())) == {"add_bias", "mse_loss"}


def test_an_old_answer_to_a_dropped_question_costs_nothing(course):
    edit(course, "assignment.toml", 'name = "mse_gradient"', 'name = "mse_gradient"\ngiven = true')
    write(course, {"old.py": starting_with("mse_gradient", "raise NotImplementedError")})
    assert "Score: 100 / 100" in gradework("grade", "hw01", "old.py").output


def test_a_dropped_question_does_not_lend_the_answer_that_it_calls(course):
    edit(course, "assignment.toml", 'name = "gradient_descent"', 'name = "gradient_descent"\ngiven = true')
    write(course, {"sly.py": starting_with("mse_gradient", "return w - gradient_descent(X, y, w, 1, 1)")})
    gradework("grade", "hw01", "sly.py", "--json", "results.json")
    assert lost(json.loads((course / "results.json").read_text())) == {"mse_gradient"}
