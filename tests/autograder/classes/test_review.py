"""What a run lists for a person, and what it holds back from the students."""

import html

import pytest

from classroom import TINY_REFERENCE, section, table, tiny_course
from support import gradework, replace_in, write

# The hidden tests of this course take longer arrays, so a condition on the length stands in for a table.
ONLY_PUBLIC = {
    "center": ("return x - x.mean()", "return x - x.mean() if len(x) in (5, 7) else None"),
    "spread": ("return np.mean(center(x) ** 2)", "return x.var() if len(x) == 5 else None"),
    "clip": ("return np.minimum(x, top)", "return np.minimum(x, top) if len(x) == 30 else None"),
}


def tabled(*questions):
    text = TINY_REFERENCE
    for question in questions:
        text = text.replace(*ONLY_PUBLIC[question])
    return text


def grade(home):
    result = gradework("grade-class", "hw1", home / "class", "--out", home / "out", "--course", home, "--jobs", 1)
    assert result.exit_code == 0, result.output
    return {row["name"]: row for row in table(home / "out/grades.csv")}, result.output


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tiny_course(tmp_path_factory.mktemp("review"), "hw1_a")
    replace_in(home / "solutions/hw1_a/test_hidden.py", "(1, 9, ", "(1, 9, 2 * ", count=3)
    works = {"all": tabled(*ONLY_PUBLIC), "one": tabled("clip"), "wrong": TINY_REFERENCE.replace("** 2", "** 4")}
    return write(home, {f"class/{name}.py": text for name, text in works.items()})


def test_answers_that_pass_only_the_public_tests_are_listed(home):
    rows, _ = grade(home)
    assert rows["all"]["score"] == "30" and "Public tests only: In center, spread, clip," in rows["all"]["review"]
    assert "Public tests only: In clip," in rows["one"]["review"] and not rows["wrong"]["review"]
    assert ">one<" in section((home / "out/report.html").read_text(), "Right only on the public tests")


def test_why_hidden_tests_fail_is_held_back_while_someone_can_hand_in(home):
    pages = {}
    for year in (2020, 2999):
        policy = f"[assignments.hw1]\ndue = 2020-01-01T00:00:00Z\nextensions = {{ wrong = {year}-02-01T00:00:00Z }}"
        rows, said = grade(write(home, {"course.toml": policy}))
        pages[year] = (home / "out" / rows["one"]["feedback"]).read_text().partition("clip (hidden tests)")[2]
    assert "None" in pages[2020] and "None" not in pages[2999] and "0 / 35" in pages[2999]
    assert "until 2999-02-01" in said


def test_the_report_says_what_the_feedback_says(tmp_path):
    works = {
        "colon": TINY_REFERENCE.replace("def clip(x, top):", "def clip(x, top)"),
        "misspelt": TINY_REFERENCE.replace("center(x) **", "centre(x) **"),
        "shape": TINY_REFERENCE.replace("np.minimum(x, top)", "np.minimum(x, top)[1:]"),
    }
    home = write(tiny_course(tmp_path, "hw1_a"), {f"class/{name}.py": text for name, text in works.items()})
    rows, _ = grade(home)
    mistakes = html.unescape(section((home / "out/report.html").read_text(), "The mistakes that"))
    assert "clip could not be loaded. SyntaxError: expected ':'" in mistakes
    assert "Raised NameError: name 'centre' is not defined" in mistakes
    assert "The result has shape (29,); expected (30,)." in mistakes
    assert "no cause named" not in mistakes
    assert not rows["colon"]["review"] or "SyntaxError: expected ':'" in rows["colon"]["review"]
