"""Writes an assignment's tests for stock otter and for gradescope-utils: `python -m bench.baselines HW DIR`.

Both get every probe of both suites and the same comparison, with the expected values computed beforehand.
Neither confines the student's code or diagnoses a failure.
"""

from __future__ import annotations

import contextlib
import pickle
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from otter.generate import main as generate

from autograder.course.course import Assignment, Course
from autograder.files import write_tree
from autograder.judge.collection import Cases, collect
from autograder.judge.reference import Reference
from autograder.judge.suite import Suite
from bench.folders import SEED

CHECK = """
import pickle
from hwkit.core.values.compare import matches
from hwkit.core.values.plain import plain

def check(hw, name):
    for code, expected, tolerance in pickle.load(open(f"{name}.pkl", "rb")):
        assert matches(plain(pickle.loads(code)(hw)), expected, tolerance)
"""
OTTER_TEST = """
from otter.test_files import test_case
OK_FORMAT = False
name = {name!r}

@test_case(points={points})
def test(env):
    import types
    {check}
    check(types.SimpleNamespace(**env), {name!r})
"""
UNITTEST = """
import sys, unittest
from gradescope_utils.autograder_utils.decorators import weight
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner
import {module} as hw
{check}
class Tests(unittest.TestCase): pass
for name, points in {points!r}.items():
    setattr(Tests, f"test_{{name}}", weight(points)(lambda self, name=name: check(hw, name)))
with open("results.json", "w") as file:
    JSONTestRunner(stream=file).run(unittest.defaultTestLoader.loadTestsFromTestCase(Tests))
"""


def write_baselines(assignment: Assignment, folder: Path) -> None:
    points = {question.name: question.points for question in assignment.manifest.questions}
    files = {f"{name}.pkl": pickle.dumps(cases) for name, cases in _cases(assignment).items()}
    texts = {
        f"tests/{name}.py": OTTER_TEST.format(name=name, points=worth, check=CHECK.replace("\n", "\n    "))
        for name, worth in points.items()
    }
    texts["run_tests.py"] = UNITTEST.format(module=assignment.manifest.module, check=CHECK, points=points)
    texts[assignment.manifest.filename] = assignment.solution.text
    write_tree(folder, files | {name: text.encode() for name, text in texts.items()})
    with contextlib.chdir(folder):
        generate(output_path="otter.zip", files=list(files))


def _cases(assignment: Assignment) -> dict[str, list[Any]]:
    """For each question: the code, the expected value and the tolerance of each of its probes."""
    job = assignment.job(SEED)
    found: dict[str, list[Any]] = defaultdict(list)

    def gather(cases: Cases) -> None:
        suite = Suite(job, Reference(job), cases)
        for question in job.manifest.questions:
            for hidden in (False, True):
                for probe, expected in suite.expectations(question, hidden).items():
                    found[question.name].append((probe.code, expected.value, probe.tolerance))

    collect(job, gather)
    return found


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    write_baselines(Course.find().assignment(sys.argv[1]), Path(sys.argv[2]))
