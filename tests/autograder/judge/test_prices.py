"""What an answer earns for being a catalogued mistake, on the grader and on the student's computer."""

import sys

import pytest

from autograder.course.course import Course
from support import entry, gradework, quick_judge, replace_in, results_of, run, succeed, unpack, write
from tiny import PUBLIC, Parts, answers, tiny_course

MISTAKES = """
edit("NAME", "tripled", {"2 *": "3 *"}, "the factor is 3.")
edit("NAME", "squared", {"abs(x)": "x * x"}, "the numbers are squared.", cost=0.6)
edit("NAME", "sine", {"abs(x)": "np.sin(x)"}, "this is another function.", cost=1)
edit("NAME", "signed", {"abs(x)": "x"}, "the sign is kept.", cost=0.5)
edit("NAME", "halved_below_0", {"abs(x)": "np.maximum(x, -x / 2)"}, "negative numbers are halved.", cost=0.1)
edit("NAME", "shifted", {"abs(x)": "abs(x) + 1"}, "1 is added.", cost=0.2)
edit("NAME", "shifted_inside", {"abs(x)": "(abs(x) + 0.5)"}, "a half is added first.", cost=0.7)
edit("NAME", "zeros", {"2 *": "0 *"}, "all is 0.")
edit("NAME", "no_number", {"2 *": "np.nan *"}, "all is NaN.")
edit("NAME", "handed_back", {"2 * abs(x)": "x"}, "nothing is done.")
edit("NAME", "constant", {"2 * abs(x)": "2.5"}, "it is one number.")
edit("NAME", "raises", {"abs(x)": "x[99]"}, "it reads past the end.")
edit("NAME", "raises_below_0", {"abs(x)": "(x if min(x) > 0 else x[99])"}, "it reads past the end below 0.", cost=0.1)
"""
PROPERTY = """
@pytest.mark.question("NAME")
def test_whole_numbers_NAME(observe):
    assert observe(lambda hw: hw.NAME(np.array([5.0])))[0] == 10
"""
LONGER = """
@pytest.mark.question("NAME")
def test_longer_NAME(check, rng):
    x = rng.uniform(1, 3, 11)
    check(lambda hw: hw.NAME(x))
"""
SETTINGS = 'slip_cost = 0.3\n[[bans]]\nfunctions = ["numpy.polyfit"]\ninstead = "Work it out."\n'
QUESTIONS = {
    "f": Parts(public=PUBLIC + PROPERTY, hidden=LONGER + PROPERTY.replace("test_", "test_hidden_"), mistakes=MISTAKES),
    "g": Parts(mistakes=MISTAKES),
}
RIGHT = "return 2 * abs(x)"
TRIPLED = "return np.fabs(x) * 3"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tiny_course(tmp_path_factory.mktemp("course"), QUESTIONS, SETTINGS)


@pytest.fixture(scope="module")
def graded(root, tmp_path_factory):
    with quick_judge(Course(root).assignment("tiny")) as judge:
        yield lambda f, g=RIGHT: results_of(judge, write(tmp_path_factory.mktemp("work"), answers(f=f, g=g)))


def prices(results, question="f"):
    return [entry(results, question, hidden)["extra_data"]["price"] for hidden in (False, True)]


@pytest.mark.parametrize(
    ("body", "price", "share", "credit"),
    [
        (TRIPLED, 0.3, 0.7, "price"),
        ("return 2 * x**2", 0.6, 0.4, "price"),
        ("return 2 * np.sin(x)", 1, 0, None),
        ("return x + x", 0.5, 0.6, "conditions"),
        ("return np.maximum(2 * x, -x)", 0.1, 0.9, "price"),
        ("return 1 + 2 * abs(x)", 0.7, 0.3, "price"),
    ],
    ids=["slip", "missing idea", "wrong method", "cheaper condition", "dearer condition", "dearest of two"],
)
def test_a_mistake_earns_the_better_of_its_price_and_its_conditions(graded, body, price, share, credit):
    results = graded(body)
    assert prices(results) == [price, price]
    for hidden in (False, True):
        test = entry(results, "f", hidden)
        assert test["score"] == round(share * test["max_score"], 2)
        assert test["extra_data"]["credit"] == credit
        assert ("except" in test["output"]) == (credit == "conditions")
        assert (f"costs {price:.0%} of the points" in test["output"]) == (credit == "price")
    assert results["score"] == round(50 + 50 * share, 2)


@pytest.mark.parametrize(
    "body",
    [
        "return np.zeros_like(x)",
        "return np.full_like(x, np.nan)",
        "return x.copy()",
        "return 2.5",
        "return x[99]",
        "return [][0] * x",
        "return 2 * x if min(x) > 0 else [][0]",
        "return 3 * x",
        "return 3 * abs(x) if x[0] > 0 else np.polyfit([0, 1], [0, 3], 1)[0] * abs(x)",
    ],
    ids=[
        *("zeros", "NaN", "input", "constant"),
        *("exception", "another error of that type", "another error in the same cases"),
        *("fits only the ordinary cases", "banned"),
    ],
)
def test_no_price_is_paid(graded, body):
    assert prices(graded(body)) == [None, None]


def test_the_public_results_of_a_mistake_earn_no_hidden_price(graded):
    assert prices(graded("return 3 * abs(x) if len(x) < 11 else x")) == [0.3, None]


def test_a_failed_property_counts_against_a_mistake_that_does_not_show_there(graded):
    assert prices(graded("return np.maximum(2 * x, -x) + (x == 5)")) == [None, None]


def test_a_slip_costs_once_in_an_answer_that_calls_it(graded):
    results = graded(TRIPLED, g="return f(x)")
    assert entry(results, "g")["extra_data"]["state"] == "followed through"
    assert results["score"] == 85


def test_a_slip_is_priced_after_follow_through(graded):
    results = graded("return np.cos(x)", g="return 1.5 * f(x)")
    assert prices(results, "g") == [0.3, 0.3]


def test_the_students_computer_gives_the_same_public_points(root, graded, tmp_path):
    bodies = {"f": TRIPLED, "g": "return 2 * x**2"}
    succeed("build", "--course", root, "--out", tmp_path)
    home = unpack(tmp_path / "tiny-student.zip", tmp_path / "home")
    write(home / "tiny", answers(**bodies))
    output = run(sys.executable, "-m", "pytest", cwd=home).stdout
    assert "f: 10.5 of 15 public points. It gives the results of a known mistake, which costs 30%" in output
    assert "Public points: 16.5 of 30." in output
    assert "Public tests: 16.5 of 30 points." in graded(**bodies)["output"]
    assert "30% for a slip" in (home / "tiny/handout.html").read_text()


def test_without_slip_cost_no_price_is_paid(tmp_path):
    root = tiny_course(tmp_path / "course", {"f": Parts(mistakes=MISTAKES)})
    work = write(tmp_path / "work", answers(f="return 2 * x**2"))
    assert "Score: 0 / 100" in succeed("grade", "tiny", work, "--course", root)

    replace_in(root / "solutions/tiny/mistakes.py", "cost=0.6", "cost=0")
    refusal = gradework("build", "--course", root, "--out", tmp_path / "dist")
    assert "the cost of squared must be a share of the points, from 0.05 to 1" in refusal.output
