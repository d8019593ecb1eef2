"""What a handout tells a student, and how its page is made."""

import re
import shlex
import sys
from xml.etree.ElementTree import tostring

import pytest

from autograder.build import formulas, handout, markdown, page
from autograder.course.course import Course
from hwkit.core.model.conditions import Condition
from support import COURSE, HW01, copy_of_hw01, replace_in, run, unpack


def section(text, title):
    (found,) = [each.body for each in markdown.sections(text) if each.title == title]
    return found


def changed_hw01(folder, old, new):
    root = copy_of_hw01(folder)
    replace_in(root / "assignments" / HW01.name / "assignment.toml", old, new)
    return Course(root).assignment("hw01")


@pytest.mark.parametrize("name", COURSE.names)
def test_a_handout_opens_with_how_to_start_and_says_what_to_upload(name):
    assignment = COURSE.assignment(name)
    text = handout.render(assignment, costs={})
    titles = [each.title for each in markdown.sections(text)]
    assert titles[1:5] == ["Start in the notebook", "Or start in a terminal", "Points", "Rules"]
    upload = section(text, "Or start in a terminal").partition("Then upload")[2]
    for words in (assignment.manifest.filename, "answers.md", "`.py` file of your own"):
        assert words in upload
    assert "upload the notebook" in section(text, "Start in the notebook")
    assert not re.search("_for_cpu|_legit|mkldnn|_impl_", text.partition("## Calls that are not allowed")[0])
    assert f"{name}/experiment.py" not in text


def test_the_notebook_says_nothing_of_a_terminal():
    text = handout.render(HW01, costs={}, in_notebook=True)
    assert "upload the notebook" in markdown.sections(text)[0].body
    assert not re.search("pytest|-m hwkit|terminal", text)


@pytest.mark.parametrize("inside", [True, pytest.param(False, marks=pytest.mark.full)])
def test_the_commands_work_from_where_the_student_stands(inside, dist, tmp_path):
    home = unpack(dist / f"{HW01.name}-student.zip", tmp_path)
    text = (home / HW01.name / "README.md").read_text()
    (home / HW01.name / "regression.py").write_text(HW01.solution.path.read_text())
    commands = {
        "pytest --question add_bias": "add_bias",
        f"python -m hwkit submit {HW01.name}": "regression.py",
        f"python -m hwkit experiment {HW01.name}": "--out",
    }
    for command, expected in commands.items():
        assert f"`{command}`" in text
        words = shlex.split(command.removeprefix("python -m "))
        if "experiment" in words:
            words.append("--help")
        result = run(sys.executable, "-m", *words, cwd=home / HW01.name if inside else home)
        assert result.returncode == 0, result.stdout
        assert expected in result.stdout


def test_the_costs_that_hold_everywhere_are_listed_with_their_exceptions(tmp_path):
    own_cost = 'name = "mse_loss"\ncosts = { "an axis of size 1 is extra or missing" = 0.45 }'
    assignment = changed_hw01(tmp_path, 'name = "mse_loss"', own_cost)
    text = handout.render(assignment, costs={"add_bias": [Condition("X is wide", 0.2)]})
    common, _, own = section(text, "What each kind of case costs").partition("`add_bias`")
    assert re.search("- 10%: .*an axis of size 1 is extra or missing.*the wrong dtype", common)
    assert "- 15%: an argument is changed" in common
    assert own.split("\n\n")[1:4] == ["- 20%: X is wide", "`mse_loss`", "- 45%: an axis of size 1 is extra or missing"]


def test_every_banned_name_is_somewhere_in_the_handout():
    assignment = COURSE.assignment("hw12")
    text = handout.render(assignment, costs={})
    for ban in assignment.manifest.bans:
        for name in ban.packages + ban.functions + ban.torch:
            assert f"`{name.removesuffix('.__init__')}`" in text


def test_the_contents_and_the_table_of_points_lead_to_each_question():
    html = page.page(handout.render(HW01), "Title", HW01.public)
    for name in HW01.manifest.names:
        anchor = re.search(rf'<h3 id="([^"]+)">Question \d+: <code>{name}<', html)[1]
        assert f'<td><a href="#{anchor}"><code>{name}</code></a>' in html
        assert f'<li><a href="#{anchor}">' in html


def test_headings_with_the_same_words_get_anchors_of_their_own(tmp_path):
    html = page.body("## Contents\n\n## A *b*\n\n## A b\n\n## ?", tmp_path)
    assert re.findall('id="(.*?)"', html) == ["contents-1", "a-b", "a-b-1", "section"]


@pytest.mark.parametrize(
    ("latex", "shown"),
    [
        (r"t \log p", "t log p"),
        (r"(1 - t) \log(1 - p)", "(1−t) log(1−p)"),
        (r"2 \log_2 x", "2 log2 x"),
        (r"\ln \sum_k x", "ln ∑kx"),
        (r"y = \max(z, 0)", "y=max(z,0)"),
    ],
)
def test_a_function_is_set_apart_from_its_neighbours(latex, shown):
    formula = formulas.mathml(latex, "inline")
    for space in formula.iter("mspace"):
        space.text = " "
    assert tostring(formula, encoding="unicode", method="text") == shown
    assert all(len(script) == 2 for script in formula.iter("msub"))


def test_text_in_a_formula_stays_text(tmp_path):
    assert "<b>" not in page.body(r"$\text{<b>} < 1$", tmp_path)
