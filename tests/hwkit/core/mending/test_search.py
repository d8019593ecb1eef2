"""Credit for a mend, on a tiny course in which every question is the same function."""

import dataclasses
import json
import sys

import pytest

from autograder import printout
from autograder.course.course import Course
from autograder.gradescope import results
from autograder.judge.client import Judge
from hwkit.core.feedback import wording
from hwkit.core.model.scoring import share
from support import replace_in, run, succeed, unpack, write
from tiny import Parts, tiny_course

RIGHT = "size = np.abs(x)\n    return np.sqrt(size + 7) * x.sum() / len(x)"
LOOP = """total = 0
    i = 0
    while i < len(x):
        total += x[i]
    return np.sqrt(np.abs(x) + 7) * total / len(x)"""

ON_THE_LAPTOP = """
import json, pathlib
from hwkit.core.model.scoring import share
from hwkit.student.session import Session
report = Session().run(pathlib.Path("tiny").resolve(), "--summary-only").report
print(json.dumps({verdict.question: share(verdict) for verdict in report.verdicts}))
"""
NEGATIVE = "some numbers are negative"

# Each question's answer, and the share that it earns.
ANSWERS = {
    "operator": (RIGHT.replace("+ 7", "* 7"), 0.7),
    "near_name": (RIGHT.replace("size +", "sise +"), 0.7),
    "near_attribute": (RIGHT.replace("sqrt", "sqr"), 0.7),
    "no_return": (RIGHT.replace("return", "result ="), 0.7),
    "no_import": (RIGHT.replace("+ 7", "+ math.sqrt(49)"), 0.7),
    "brackets": (RIGHT.replace("len(x)", "len[x]"), 0.7),
    "not_called": (RIGHT.replace("sum()", "sum"), 0.7),
    "syntax": (RIGHT.replace("np.abs(x)", "np.abs(x"), 0.7),
    "constant": (RIGHT.replace("7", "40"), 0.7),
    "hangs": (LOOP, 0.7),
    "crashes": ("if len(x) < 0: __import__('os').abort()\n    " + RIGHT.replace("/", "*"), 0.7),
    "two_slips": (RIGHT.replace("size +", "sise +").replace("/", "*"), 0.4),
    "slip_and_edge": ("size = np.clip(x, 0, 99)\n    return np.sqrt(sise + 7) * x.sum() / len(x)", 0.3),
    "wrong_method": (RIGHT.replace("sum", "max"), 0),
    "banned": (RIGHT.replace("x.sum() / len(x)", "np.averag(x)"), 0),
    "calls_earlier": ("result = operator(x)\n    return np.array([number for number in reslt.ravel()])", 0.7),
}
SETTINGS = """slip_cost = 0.3
[[bans]]
functions = ["numpy.average"]
instead = "Add the numbers up."
"""
MISTAKES = 'edit("NAME", "largest", {"sum": "max"}, "it takes the largest.", cost=1)\n'
SLOW = ("slip_and_edge", "banned")  # Their searches use all their runs.


def file_of(bodies):
    return "import numpy as np\n" + "".join(f"def {name}(x):\n    {body}\n" for name, body in bodies.items())


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    questions = {name: Parts(answer=RIGHT, mistakes="", alternatives="") for name in ANSWERS}
    questions["wrong_method"] = Parts(answer=RIGHT, mistakes=MISTAKES, alternatives="")
    root = tiny_course(tmp_path_factory.mktemp("course"), questions, SETTINGS)
    replace_in(root / "solutions/tiny/tiny.py", "Twice the size of each number in x.", "It adds 7.", count=-1)
    succeed("sync", "--course", root)
    return root


@pytest.fixture(scope="module")
def job(course):
    return Course.find(course).assignment("tiny").job()


@pytest.fixture(scope="module")
def report(job, tmp_path_factory):
    with Judge(job) as judge:
        text = file_of({name: body for name, (body, _) in ANSWERS.items()})
        return judge.grade(write(tmp_path_factory.mktemp("work"), {"tiny.py": text}))


def verdicts_on(name, report):
    return [verdict for verdict in report.verdicts if verdict.question == name]


@pytest.mark.parametrize("name", ANSWERS)
def test_what_each_answer_earns_on_the_public_and_the_hidden_cases(report, name):
    _, expected = ANSWERS[name]
    assert [share(verdict) for verdict in verdicts_on(name, report)] == [expected, expected]
    assert not report.cut_short


def test_the_message_gives_the_line_and_the_cost_but_not_the_edit(report):
    public, _ = verdicts_on("operator", report)
    message = wording.message(public)
    assert "line 4" in message and "30%" in message and "+ 7" not in message
    assert message.endswith(
        "line 4, or in code that a change there makes up for:\n    return np.sqrt(size * 7) * x.sum() / len(x)"
    )


def test_two_slips_on_one_line_are_not_called_one(report):
    public, _ = verdicts_on("two_slips", report)
    assert wording.what_it_costs(public).startswith("With small changes to line")


def test_a_mended_answer_still_pays_for_its_edge(report):
    public, _ = verdicts_on("slip_and_edge", report)
    assert public.mend.when == {NEGATIVE: 0.4}


def test_the_laptop_agrees_with_the_grader(course, report, tmp_path):
    succeed("build", "--course", course, "--out", tmp_path / "dist")
    built = tmp_path / "dist/tiny-student.zip"
    folder = unpack(built, tmp_path) / "tiny"
    quick = {name: body for name, (body, _) in ANSWERS.items() if name not in SLOW}
    write(folder, {"tiny.py": file_of(quick)})
    shares = json.loads(run(sys.executable, "-c", ON_THE_LAPTOP, cwd=tmp_path).stdout)
    on_the_grader = {verdict.question: share(verdict) for verdict in report.verdicts if not verdict.hidden}
    on_the_grader["calls_earlier"] = 0  # Only the grader has a right earlier answer to lend.
    assert {name: shares[name] for name in quick} == {name: on_the_grader[name] for name in quick}


def test_without_a_slip_cost_nothing_is_paid_and_the_line_is_still_named(job, tmp_path):
    stored = dataclasses.replace(job, manifest=dataclasses.replace(job.manifest, slip_cost=1))
    text = f"import numpy as np\ndef operator(x):\n    {ANSWERS['operator'][0]}\n"
    with Judge(stored) as judge:
        public, hidden = verdicts_on("operator", judge.grade(write(tmp_path, {"tiny.py": text}), lines=True))
    assert (share(public), share(hidden), public.line) == (0, 0, 4)


def test_a_search_that_time_cuts_short_says_so(job, tmp_path, capsys):
    hurried = dataclasses.replace(job, manifest=dataclasses.replace(job.manifest, deadline_seconds=1))
    text = "import time\ndef operator(x):\n    time.sleep(0.03)\n    return (x + 1) * (x - 1) + x.max()\n"
    with Judge(hurried) as judge:
        report = judge.grade(write(tmp_path, {"tiny.py": text}))
    told = [entry for entry in results.gradescope(report)["tests"] if "Time ran out in the search" in entry["output"]]
    assert [(entry["name"], entry["visibility"]) for entry in told] == [("For staff", "hidden")]
    printout.grade(report)
    assert "Time ran out in the search" in capsys.readouterr().out
