"""Which file is the work, and what grading it gives."""

import ast
import io
import json
import tarfile
import textwrap

import pytest

from autograder.build.student import assignment_files
from autograder.judge import uploads
from hwkit.core.loading import submissions
from support import COURSE, HW01, REFERENCE, SUMMED, entry, lost, make_zip, notebook_of, starting_with, write

STUBS = HW01.solution.stubs()
NOTEBOOK = notebook_of(*REFERENCE.split("\n\n\n"))
TARGET = "gaussian_basis"


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(text.encode())
            archive.addfile(info, io.BytesIO(text.encode()))
    return buffer.getvalue()


def zipped(files):
    return make_zip(io.BytesIO(), files).getvalue()


def found(tmp_path, files):
    return uploads.find(write(tmp_path, files), HW01.manifest)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("regression.ipynb", NOTEBOOK),
        ("Copy of Untitled3.ipynb", NOTEBOOK),
        ("regression_ann.py", REFERENCE),
        ("regression (1).py", REFERENCE),
        ("final.zip", zipped({"regression.py": REFERENCE})),
        ("work.tar.gz", tarred({"hw/regression.py": REFERENCE})),
        ("outer.zip", zipped({"inner.zip": zipped({"regression.py": REFERENCE})})),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_untouched_stubs_never_beat_answers(grade, name, content):
    results = grade({"regression.py": STUBS, name: content, "data.zip": "damaged"})
    assert results["score"] == 100
    assert all(words in results["tests"][0]["output"] for words in (f"Graded {name}", "Passed over regression.py"))


def test_a_true_tie_is_refused_and_a_lesser_name_is_listed(tmp_path):
    with pytest.raises(submissions.Refused, match=r"regression\.ipynb"):
        found(tmp_path / "tie", {"regression.py": SUMMED, "regression.ipynb": NOTEBOOK})
    work = found(tmp_path / "named", {"regression.py": SUMMED, "attempt.py": REFERENCE})
    assert (work.name, work.passed_over) == ("regression.py", ["attempt.py"])
    same = found(tmp_path / "same", {"regression.py": REFERENCE, "regression.ipynb": NOTEBOOK})
    assert (same.name, same.passed_over) == ("regression.py", [])


def test_an_imported_helper_with_a_like_name_is_a_helper(grade):
    main = REFERENCE.replace("-0.5 *", "-HALF *") + "\nfrom regression2 import HALF"
    assert grade({"regression.py": main, "regression2.py": "HALF = 0.5"})["score"] == 100


def test_a_notebook_as_students_leave_it(grade):
    cells = [
        "!pip install numpy\n%matplotlib inline\nfrom google.colab import drive\ndrive.mount('/x')",
        "%%writefile tools.py\nHALF = 0.5",
        *STUBS.split("\n\n\n"),
        *(f"%%time\n{cell}" for cell in REFERENCE.replace("-0.5 *", "-tools.HALF *").split("\n\n\n")),
        "import tools\nmse_loss?",
        "def mse_loss(X, y, w:\n    oops",
        "%%bash\nrm -rf (",
        "**W1.** Why?\n\n*Your answer:*\n\nBecause.",
    ]
    notebook = json.loads(notebook_of(*cells))
    notebook["cells"][0]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "x" * 5_000_000}]
    assert grade({"regression.py": json.dumps(notebook)})["score"] == 100


def test_messages_name_the_cell(grade):
    cells = [REFERENCE, "**W1.** Why?\n\n*Your answer:* So.", f"def {TARGET}(x, centers, width):\n    y = 1\n    1 / 0"]
    assert "cell 3, line 3" in entry(grade({"a.ipynb": notebook_of(*cells)}), TARGET)["output"]


COLAB = "# Commented out IPython magic to ensure Python compatibility.\n" + textwrap.indent(
    f"%%writefile regression.py\n{REFERENCE}", "# ", lambda _: True
)
REWRAP = 'import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8")\n'
PATCHED = (
    "import scipy.special as sp\nclass Config: pass\nConfig.exp = staticmethod(lambda x: sp.exp2(x / np.log(2)))\n"
)
OVERLOAD = """import functools, scipy.special as sp
@functools.singledispatch
def exp(x): raise TypeError
@exp.register
def _(x: np.ndarray): return sp.expm1(x) + 1
"""
RIGHT = {
    "colab": COLAB,
    "stdout": REWRAP + starting_with(TARGET, "print('é')"),
    "attribute": REFERENCE.replace("np.exp(-0.5", "Config.exp(-0.5") + PATCHED,
    "overload": REFERENCE.replace("np.exp(-0.5", "exp(-0.5")
    + OVERLOAD.replace("sp.expm1(x) + 1", "sp.exp2(x / np.log(2))"),
    "indented import": REFERENCE.replace("import numpy as np\n", "import numpy as np\n import math\n").replace(
        "np.pi", "math.pi"
    ),
    "return in main": REFERENCE + "\nif __name__ == '__main__':\n    return 0\n",
    "prose": REFERENCE + "\nI didn't finish the last one, sorry (see my email\n",
    "stray print": REFERENCE + "  print('done')\n",
    "no-break space": REFERENCE.replace("\n\n\ndef", "\n\xa0\n\ndef"),
    "log": "epoch 1: loss (0.31\n" * 10_000 + REFERENCE,
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_work_in_an_untidy_file(grade, name):
    results = grade(RIGHT[name])
    assert results["score"] == 100, results["tests"][0]["output"]


def test_form_feeds_and_one_unclosed_bracket(grade):
    assert lost(grade(starting_with(TARGET, "x = (1 +").replace("\ndef ", "\n\fdef "))) == {TARGET}


def test_the_last_definition_counts_and_both_are_named(grade):
    results = grade(f"{REFERENCE}\ndef {TARGET}(x, centers, width):\n    raise NotImplementedError\n")
    assert lost(results) == {TARGET} and "is defined 2 times" in entry(results, TARGET)["output"]


def test_follow_through_takes_the_students_own_keywords(grade):
    own = "\ndef mse_loss(X, y, weights, verbose=False):\n    return np.sum((X @ weights - y) ** 2)\n"
    text = REFERENCE.replace("+ mse_loss(X, y, w)", "+ mse_loss(X, y, weights=w, verbose=False)") + own
    assert text.count("weights=w") == 1 and lost(grade(text)) == {"mse_loss"}


def test_the_cause_of_an_unreadable_file_and_of_newer_syntax(grade):
    assert "after `coding:`" in grade("# Homework 1, coding: Ana Ruiz\n" + REFERENCE)["output"]
    text = REFERENCE.replace(f"def {TARGET}(", f"def {TARGET}[T](")
    try:
        ast.parse(text)
    except SyntaxError:
        assert "promises Python 3.13" in grade(text)["tests"][0]["output"]
    else:
        assert grade(text)["score"] == 100


def test_torchs_compilers_hide_nothing_and_cost_nothing(grade_torch):
    text = COURSE.assignment("hw06").solution.text
    assert grade_torch(text.replace("\ndef softmax", "\n@torch.compile\ndef softmax"))["score"] == 100
    scripted = text + "\n@torch.jit.script\ndef softmax(x: Tensor, dim: int = -1):\n    return torch.softmax(x, dim)"
    assert "is banned" in entry(grade_torch(scripted), "softmax")["output"]


@pytest.mark.parametrize("name", ["hw05", "hw12"])
def test_nothing_that_is_handed_out_passes_for_the_work(tmp_path, name):
    assignment = COURSE.assignment(name)
    folder, manifest = write(tmp_path, assignment_files(assignment)) / assignment.name, assignment.manifest
    for work in (submissions.in_folder(folder, manifest), uploads.find(folder, manifest)):
        assert work.name == manifest.filename and not work.passed_over


def test_what_is_passed_over_does_not_depend_on_the_wording(tmp_path):
    files = {"regression.py": REFERENCE, "regression (1).py": STUBS, "all its answers.zip": "damaged"}
    work = found(tmp_path, files)
    assert set(work.others) == {"regression (1).py", "all its answers.zip"}
    assert work.passed_over == ["all its answers.zip"]
