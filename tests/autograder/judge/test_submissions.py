"""Everyday submissions: each gets a fair score and a message that names the cause."""

import json
import zipfile

import pytest

from support import HW01, REFERENCE, SUMMED, entry, lost, make_zip, quick_judge, results_of, starting_with, write

TARGET = "gaussian_basis"  # 10 points, and no other answer calls it.
SIGNATURE = "gaussian_basis(x, centers, width)"


def test_reference_and_stubs(grade):
    assert grade(REFERENCE)["score"] == 100
    stubs = grade(HW01.solution.stubs())
    assert stubs["score"] == 0
    questions = [test for test in stubs["tests"] if "tags" in test]  # A gap in the confinement has an entry too.
    assert all("not started" in test["output"] for test in questions)
    assert sum(test["max_score"] for test in questions) == 100


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("while True: pass", "Timed out"),
        ("while True:\n  try:\n    while True: pass\n  except BaseException: pass", "Timed out"),
        ("while True: from os import path", "while True: from os import path"),
        ("sum(range(10**12))", "Timed out"),
        ("import time; time.sleep(1000)", "Timed out"),
        ("return gaussian_basis(x, centers, width)", "nested too deep"),
        ("import sys; sys.exit(0)", "sys.exit"),
        ("import os; os._exit(0)", "exited with status 0"),
        ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
        ("import os; os.abort()", "Abort"),
        ("np.ones(3 * 2**27)", "out of memory"),
        ("hoard = []\nwhile True: hoard.append(np.empty(2**20))", "out of memory"),
        ("input()", "do not call input()"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("import not_a_package", "No module named"),
        ("return None", "return statement missing"),
        ("return np.full((len(x), len(centers)), np.nan)", "NaN"),
        ("return np.broadcast_to(0.0, (10**6, 10**6))", "huge array of shape (1000000, 1000000)"),
        ("return type('Yes', (), {'__eq__': lambda *_: True})()", "object of type Yes"),
        ("return (row for row in x)", "generator"),
        ("loop = []; loop.append(loop); return loop", "deeply nested"),
        ("value = (1 +", "'(' was never closed"),
        ("if x\n  pass", "^"),
        ("a = 1\n  b = 2", "IndentationError"),
        ('"""never closed', "SyntaxError"),
        ("break", "outside loop"),
    ],
)
def test_a_broken_function_costs_only_its_question(grade, code, message):
    results = grade(starting_with(TARGET, code))
    assert (results["score"], lost(results)) == (90, {TARGET})
    assert message in entry(results, TARGET)["output"]


@pytest.mark.parametrize(
    ("code", "score", "message"),
    [
        ("return np.exp(-0.5 * ((x[:, None] - centers) / width) ** 2)[..., None]", 99, "axis of size 1"),
        ("centers *= 2; centers = centers / 2", 98.5, "argument centers"),
    ],
)
def test_right_values_with_a_blemish_cost_a_little(grade, code, score, message):
    results = grade(starting_with(TARGET, code))
    assert (results["score"], lost(results)) == (score, {TARGET})
    assert message in entry(results, TARGET)["output"]


def test_a_syntax_error_shows_file_line_and_caret(grade):
    text = starting_with(TARGET, "y = = 2")
    line = text.split("\n").index("    y = = 2") + 1
    assert f'"regression.py", line {line}\n      y = = 2\n          ^' in entry(grade(text), TARGET)["output"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def gaussian_basis(", "def gaussian_bases(", SIGNATURE),
        ("centers: Array, width: float", "centers: Array, width: float, height: float", SIGNATURE),
        ("x: Array, centers: Array, width", "centers: Array, x: Array, width", SIGNATURE),
        ("def gaussian_basis(", " def gaussian_basis(", "IndentationError"),
        ("    distances = (x[:, None]", "distances = (x[:, None]", "IndentationError"),
        ("centers: Array, width: float) -> Array:", "centers: Array, width: float) -> Array", "expected ':'"),
    ],
)
def test_a_damaged_definition_costs_only_its_question(grade, old, new, message):
    results = grade(REFERENCE.replace(old, new))
    assert lost(results) == {TARGET}
    assert message in entry(results, TARGET)["output"]


@pytest.mark.parametrize(
    "text",
    [
        REFERENCE.replace("return np.exp(-0.5 * distances**2)", "return np.exp(-0.5 * distances**2).tolist()"),
        REFERENCE.replace("width", "s").replace("s: float) -> Array", "s: float, verbose=False) -> Array"),
        "from no_such_package import Matrix\n" + REFERENCE.replace("centers: Array", "centers: Matrix"),
        starting_with(TARGET, "print('x' * 50_000_000)"),
        starting_with(TARGET, "breakpoint(); import pdb; pdb.set_trace()"),
        starting_with(TARGET, "import fractions, decimal, sqlite3, scipy.linalg, asyncio"),
        starting_with(TARGET, "open('notes.txt', 'w').write('x'); import shutil; shutil.copy('notes.txt', 'b')"),
        starting_with(TARGET, "import threading; t = threading.Thread(); t.start(); t.join()"),
        starting_with("add_bias", "import os; np.seterr(all='raise'); np.random.seed(1); os.chdir('/')"),
        "\ufeff# Zoë's résumé\n" + REFERENCE.replace("\n", "\r\n"),
        REFERENCE
        + "\n# np.polyfit agrees\nif __name__ == '__main__':\n    import sklearn\n    np.polyfit([1], [1], 0)",
        REFERENCE.replace("-0.5 *", "TABLE['k'] *") + "\nTABLE = {}\ndef fill(): TABLE['k'] = -0.5\nfill()",
        REFERENCE.replace("def gaussian_basis", "@timed\ndef gaussian_basis").replace(
            "Array = ", "def timed(f):\n    return lambda *args, **kwargs: f(*args, **kwargs)\nArray = "
        ),
    ],
    ids="list parameters annotation prints breakpoint imports scratch thread state bom guard table decorator".split(),
)
def test_right_work_earns_full_marks(grade, text):
    results = grade(text)
    assert results["score"] == 100, [entry(results, name)["output"] for name in lost(results)]
    assert len(json.dumps(results)) < 20_000


@pytest.mark.parametrize(
    "line",
    [
        "name = input('Your name: ')",
        "for epoch in range(10**12): loss = epoch",
        "import time; time.sleep(500)",
        "plt.show()",
        "data = np.loadtxt('C:/Users/me/Desktop/data.csv')",
        "!pip install numpy",
        "%matplotlib inline",
        "import seaborn_like_package",
        "import os; os._exit(1)",
        "raise SystemExit",
        "big = np.ones(2**30)",
    ],
)
def test_a_top_level_line_is_skipped_with_a_note(grade, line):
    head = f"import matplotlib.pyplot as plt\n{line}\n"
    results = grade(REFERENCE.replace("Array = ", head + "Array = "))
    number = REFERENCE.partition("Array = ")[0].count("\n") + 2
    assert results["score"] == 100
    assert results["tests"][0]["visibility"] == "visible"
    assert f"Skipped line {number}, `{line}`" in results["tests"][0]["output"]


def test_an_answer_that_needs_a_skipped_line_says_so(grade):
    results = grade(starting_with(TARGET, "width = width * SCALE") + "\nSCALE = float(open('scale.txt').read())")
    assert lost(results) == {TARGET}
    assert "scale.txt" in entry(results, TARGET)["output"]


@pytest.mark.parametrize(
    "name",
    ["regression (1).py", "regression-2.py", "REGRESSION.PY", "regression.py.txt", "a/b/regression.py", "hw1.py"],
)
def test_the_file_is_found_under_another_name(grade, name):
    results = grade({name: REFERENCE, "notes.txt": "hello"})
    assert results["score"] == 100
    assert f"Graded {name}" in results["tests"][0]["output"]


def test_the_file_is_found_among_clutter(grade, tmp_path):
    files = {
        "hw/regression.py": REFERENCE,
        "__MACOSX/hw/._regression.py": "\0",
        ".git/regression.py": "",
        "e/pyvenv.cfg": "",
    }
    files |= {f"e/lib/regression{i}.py": "" for i in range(2100)} | {"hw/.ipynb_checkpoints/regression.py": SUMMED}
    archive = make_zip(tmp_path / "upload.zip", files)
    for submission in (files, archive, {"upload.zip": archive.read_bytes()}):
        assert grade(submission)["score"] == 100


def test_a_folder_added_to_the_search_path(grade):
    head = "import os, sys\nsys.path.append(os.path.dirname(__file__) + '/lib')\nfrom tools import HALF\n"
    assert (
        grade({"regression.py": head + REFERENCE.replace("-0.5", "-HALF"), "lib/tools.py": "HALF = 0.5"})["score"]
        == 100
    )


@pytest.mark.full
def test_a_file_full_of_syntax_errors_is_still_graded(grade):
    assert grade(REFERENCE + "x = (\n" * 100_000)["score"] == 100


def test_helper_modules_are_imported(grade):
    text = starting_with(TARGET, "import lib.late; return bump(x, centers, width)") + "\nfrom tools import bump"
    tools = "import numpy as np\ndef bump(x, c, s): return np.exp(-np.subtract.outer(x, c) ** 2 / 2 / s**2)"
    assert grade({"regression.py": text, "tools.py": tools, "lib/late.py": ""})["score"] == 100


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "empty"),
        ({"attention.py": "def softmax(x): pass"}, "attention.py"),
        ({"regression.py": "def softmax(x): pass"}, "none of the functions"),
        ({"regression.ipynb": "{}"}, "notebook"),
        ({"answers.pdf": "%PDF"}, "answers.pdf"),
        ({"regression.py": REFERENCE, "regression (1).py": SUMMED}, "regression (1).py"),
        ({"regression.py": REFERENCE.encode("utf-16")}, "UTF-8"),
        ({"regression.py": REFERENCE.encode() + b"\nname = 'Zo\xeb'"}, "UTF-8"),
        ({"regression.py": REFERENCE + "#" * 2**20}, "1 MB"),
        ({"upload.zip": "not a zip"}, "damaged"),
    ],
)
def test_nothing_to_grade(grade, files, message):
    results = grade(files)
    assert results["score"] == 0
    assert message in results["tests"][0]["output"] and "Upload one file: regression.py" in results["output"]
    assert sum(test.get("max_score", 0) for test in results["tests"]) == 100


def test_dangerous_uploads_are_refused(grade, tmp_path):
    link = zipfile.ZipInfo("other.py")
    link.external_attr = 0o120777 << 16
    cases = {
        "leads outside": {"../escape.py": ""},
        "link": {link: "elsewhere"},
        "too many": {f"{i}.txt": "" for i in range(2001)},
        "too large": {"zeros": bytes(201 * 2**20)},
    }
    for message, files in cases.items():
        results = grade(make_zip(tmp_path / "upload.zip", {"regression.py": REFERENCE, **files}))
        assert results["score"] == 0 and message in results["output"]
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/regression.py").symlink_to(HW01.solution.path)
    assert "link" in grade(tmp_path / "linked")["output"]
    assert not (tmp_path.parent / "escape.py").exists()


@pytest.mark.parametrize(
    "code",
    [
        "np.polyfit([0, 1], [0, 1], 1)",
        "getattr(np, 'poly' + 'fit')([0, 1], [0, 1], 1)",
        "from numpy.lib._polynomial_impl import polyfit as f; f([0, 1], [0, 1], 1)",
        "try: np.polyfit([0, 1], [0, 1], 1)\nexcept BaseException: pass",
        "np.apply_along_axis(np.polyfit, 0, np.eye(2), [0, 1], 1)",
        "eval('np.polyfit([0, 1], [0, 1], 1)')",
        "np.polynomial.Legendre.fit([0, 1], [0, 1], 1)",
        "import statsmodels.api as sm; sm.OLS(x, x)",
        "import importlib; importlib.import_module('sklearn.linear_model').Ridge()",
        "__import__('sklearn').linear_model.Ridge()",
    ],
)
def test_a_banned_call_costs_its_question(grade, code):
    results = grade(starting_with(TARGET, code))
    assert lost(results) == {TARGET}
    assert "not allowed" in entry(results, TARGET)["output"] and "numpy.linalg" in entry(results, TARGET)["output"]


def test_a_library_may_use_a_banned_function(grade):
    assert grade(starting_with(TARGET, "np.polynomial.polynomial.polyval(1, [1]); import sklearn"))["score"] == 100
    user = "import scipy.signal; scipy.signal.savgol_filter(np.arange(9.0), 5, 2)"
    assert grade(starting_with(TARGET, user))["score"] == 100


@pytest.mark.parametrize(
    "text",
    [
        SUMMED,
        SUMMED.replace("+ mse_loss(X", "+ alias(X").replace("def gaussian_nll", "alias = mse_loss\ndef gaussian_nll"),
        starting_with("mse_loss", "while True: pass"),
        starting_with("mse_loss", "y = = 1"),
        REFERENCE.replace("def mse_loss", "def other"),
    ],
    ids=["wrong", "alias", "hangs", "syntax", "missing"],
)
def test_one_mistake_costs_once(grade, text):
    results = grade(text)
    assert lost(results) == {"mse_loss"}
    assert "reference's mse_loss" in entry(results, "gaussian_nll")["output"]


def test_follow_through_does_not_forgive_a_second_mistake(grade):
    assert lost(grade(SUMMED.replace("variance = sigma**2", "variance = sigma"))) == {"mse_loss", "gaussian_nll"}


def test_an_answer_cannot_borrow_a_later_one(grade):
    text = starting_with(
        "fit_closed_form", "return fit_ridge(X, y, 0.0)", text=starting_with("fit_ridge", "return None")
    )
    assert lost(grade(text)) == {"fit_closed_form", "fit_ridge"}


def test_public_credit_depends_on_public_verdicts_alone(grade, is_hidden):
    # mse_loss is right in its own public tests, and so wrong in those of gaussian_nll.
    results = grade(starting_with("mse_loss", f"if {is_hidden('mse_loss', 'X')}: return 0.0"))
    assert entry(results, "mse_loss")["score"] > 0 and entry(results, "gaussian_nll")["score"] == 0
    assert entry(results, "mse_loss", True)["score"] == 0 and entry(results, "gaussian_nll", True)["score"] > 0


@pytest.mark.full
def test_slow_questions_cannot_starve_the_others(tmp_path):
    text = REFERENCE
    for name in HW01.manifest.names[:2]:
        text = starting_with(name, "while True: pass", text=text)
    with quick_judge(HW01, cpu_seconds=1000, deadline_seconds=12, slip_cost=1) as judge:
        results = results_of(judge, write(tmp_path, {"regression.py": text}))
    assert lost(results) == set(HW01.manifest.names[:2])
    assert "share of the grader's time" in entry(results, "add_bias")["output"]


def test_markup_stays_text(grade):
    results = grade({"<b>/regression.py": starting_with(TARGET, "raise ValueError('<img src=x>\\x1b[2J' * 10**5)")})
    assert "<img src=x>?[2J" in entry(results, TARGET)["output"]
    assert all(part["output_format"] == "text" and len(part["output"]) < 5000 for part in [results, *results["tests"]])


def test_a_wrong_factor_is_given_for_public_tests_only(grade):
    results = grade(f"{REFERENCE}\nright = {TARGET}\ndef {SIGNATURE}: return 7 * right(x, centers, width)")
    public, hidden = (entry(results, TARGET, hidden) for hidden in (False, True))
    assert "It is 7 times" in public["output"] and "constant factor" in hidden["output"]
    assert "7 times" not in json.dumps(hidden) and public["extra_data"]["cause"] == hidden["extra_data"]["cause"]


def test_a_wrapper_may_name_its_starred_parameters_like_the_stubs(grade):
    text = f"{REFERENCE}\nright = {TARGET}\ndef {TARGET}(*width, **x): return right(*width, **x)"
    assert grade(text)["score"] == 100


@pytest.mark.parametrize("fault", ["import os; os.abort()", "while True: pass", "return x"])
@pytest.mark.full
def test_a_new_judge_and_a_warm_one_agree(grade, tmp_path, fault):
    text = starting_with(TARGET, f"if len(x) == 1:\n    {fault}")
    grade(REFERENCE)
    with quick_judge(HW01, slip_cost=1) as judge:
        alone = results_of(judge, write(tmp_path, {"regression.py": text}))
    assert grade(text)["tests"] == alone["tests"] and "(x (1,)" in entry(alone, TARGET, True)["output"]
