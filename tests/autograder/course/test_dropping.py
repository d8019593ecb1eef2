"""`given = true`: what students get of a dropped question."""

import json
import shutil

import pytest

from autograder.build import leaks, student
from autograder.course import dropping
from autograder.course.course import Course
from autograder.errors import GradeworkError
from support import COURSE, HW01, ROOT, contents, gradework, lost, replace_in, starting_with, succeed, write
from tiny import Parts, tiny_course

HW03 = COURSE.assignment("hw03")
HELPERS = """
# BEGIN SOLUTION
FACTOR = 2


def _size(x):
    return abs(x)


def _unused(x):
    return x


# END SOLUTION
"""
CALLS_FIRST = 'def both(hw):\n    return hw.first(1)\n@cases("NAME")\ndef test_it(check):\n    check(both)\n'


def with_dropped(root, assignment, *questions):
    for part in (f"assignments/{assignment.name}", f"solutions/{assignment.name}", "student_template"):
        shutil.copytree(ROOT / part, root / part, ignore=shutil.ignore_patterns("__pycache__", "hwkit"))
    for question in questions:
        config = root / "assignments" / assignment.name / "assignment.toml"
        replace_in(config, f'name = "{question}"', f'name = "{question}"\ngiven = true')
    return Course(root).assignment(assignment.name)


def tiny_with(root, first, second):
    """Two questions and some hidden helpers. The first is dropped."""
    tiny_course(root, {"first": Parts(answer=first, mistakes="", settings="given = true"), "second": second})
    replace_in(root / "solutions/tiny/tiny.py", "import numpy as np\n", f"import numpy as np\n{HELPERS}")
    return Course(root).assignment("tiny")


def test_the_last_eight_of_hw03_go_without_the_helpers_that_graded_answers_use(tmp_path):
    assignment = with_dropped(tmp_path, HW03, *HW03.manifest.names[-8:])
    said = succeed("build", "--course", tmp_path, "--out", tmp_path / "dist")
    files = contents(tmp_path / "dist/hw03_convolution-student.zip")
    own = b"".join(data for name, data in files.items() if name.startswith(HW03.name))
    assert b"def _pad" not in own and b"_visited" not in own
    assert set(assignment.withheld) == {"max_pool2d_forward", "max_pool2d_backward", "shift_images"}
    assert "shift_images is dropped, and stays a stub" in said
    assert b"`shift_images` (optional)" in own and b"`gaussian_blur` (given)" in own


@pytest.mark.parametrize("name", COURSE.names)
def test_no_single_drop_publishes_a_helper_or_a_computation_of_a_graded_answer(name):
    assignment = COURSE.assignment(name)
    solution = assignment.solution
    for dropped in assignment.manifest.names:
        questions = [each.model_copy(update={"given": each.name == dropped}) for each in assignment.config.questions]
        withheld = dropping.withheld(solution, assignment.config.model_copy(update={"questions": questions}))
        stubs = solution.stubs([] if withheld else [dropped])
        for question in set(assignment.manifest.names) - {dropped}:
            for line in solution.lines_of_answer(question):
                called = [helper.name for helper in solution.helpers if f"{helper.name}(" in line]
                assert not [helper for helper in called if f"def {helper}(" in stubs]
                if len(line.strip()) > 30 and ("np." in line or "torch." in line) and not line.endswith(":"):
                    assert line.strip() not in stubs


def test_a_dropped_answer_brings_the_helpers_that_it_alone_needs(tmp_path):
    assignment = tiny_with(tmp_path, "return FACTOR * _size(x)", Parts())
    namespace = {}
    exec(assignment.stubs, namespace)
    assert namespace["first"](-3) == 6 and "_unused" not in namespace
    assert assignment.manifest.given == ["_size", "first"]


def test_a_helper_stays_hidden_that_a_dropped_answer_reaches_only_through_a_graded_one(tmp_path):
    assignment = with_dropped(tmp_path, HW03, "gaussian_blur")
    assert assignment.handed_out == ["gaussian_blur"] and "_pad(" not in assignment.stubs
    assert not list(leaks.leaks(assignment, student.assignment_files(assignment)))


@pytest.mark.parametrize(
    ("second", "need"),
    [
        (Parts(answer="return first(x) + 0 * FACTOR"), "the answer to second calls it"),
        (Parts(answer="return FACTOR * abs(x)", hidden=CALLS_FIRST), "graded question in test_hidden.py calls first"),
    ],
)
def test_a_build_stops_where_students_would_need_the_withheld_answer_and_the_course_still_opens(tmp_path, second, need):
    assignment = tiny_with(tmp_path, "return FACTOR * abs(x)", second)
    assert assignment.manifest.names == ["second"]
    with pytest.raises(GradeworkError, match=f"{need}.*helper FACTOR with second.*Drop second too"):
        student.check_sources(assignment)


def test_a_shared_line_is_withheld_until_the_author_calls_it_public(tmp_path):
    assignment = with_dropped(tmp_path, COURSE.assignment("hw05"), "rnn_step_forward")
    line = assignment.withheld["rnn_step_forward"].line
    with pytest.raises(GradeworkError, match="public_lines"):
        student.check_sources(assignment)
    replace_in(assignment.config_file, "total = 100", f"total = 100\npublic_lines = [{json.dumps(line)}]")
    assert line in Course(tmp_path).assignment("hw05").stubs


def test_an_old_answer_to_a_dropped_question_costs_nothing(tmp_path):
    with_dropped(tmp_path, HW01, "mse_gradient")
    write(tmp_path, {"old.py": starting_with("mse_gradient", "raise NotImplementedError")})
    assert "Score: 100 / 100" in succeed("grade", "hw01", tmp_path / "old.py", "--course", tmp_path)


def test_a_dropped_question_does_not_lend_the_answer_that_it_calls(tmp_path):
    with_dropped(tmp_path, HW01, "gradient_descent")
    write(tmp_path, {"sly.py": starting_with("mse_gradient", "return w - gradient_descent(X, y, w, 1, 1)")})
    gradework("grade", "hw01", tmp_path / "sly.py", "--json", tmp_path / "results.json", "--course", tmp_path)
    assert lost(json.loads((tmp_path / "results.json").read_text())) == {"mse_gradient"}
