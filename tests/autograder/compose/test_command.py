"""`gradework new --from`: what it takes, what it says, and when it stops."""

import builtins
import shutil
import sys
import tomllib
from types import SimpleNamespace
from unittest import mock

import pytest

from autograder.build import handout, scaffold, student
from autograder.compose import command
from autograder.compose.script import Script
from autograder.course.course import Course
from autograder.errors import GradeworkError
from autograder.files import read_tree
from autograder.judge.client import Judge
from hwkit.core.model.scoring import score
from support import COURSE, ROOT, gradework, lost, replace_in, results_of, starting_with, succeed, write
from tiny import Parts, tiny_course


@pytest.fixture
def course(tmp_path):
    scaffold.copy_course(COURSE, tmp_path / "course", empty=True)
    return Course(tmp_path / "course")


def new(course, name, *sources):
    assignment, report = command.new(course, name, sources)
    return assignment, "\n".join(report)


def test_list_shows_what_a_question_needs_also_in_the_package(course):
    output = succeed("list", "hw02", "--course", course.root)
    assert "hw02_backprop in the package" in output
    assert (
        output.split("mlp_backward")[1].split("\n")[0].endswith("needs linear_forward, linear_backward, relu_backward")
    )


def test_a_prerequisite_is_given_and_may_then_be_graded_nowhere(course):
    assignment, report = new(course, "week1_descent", "hw01:gradient_descent")
    assert "gradient_descent needs mse_gradient, which students get with its answer." in report
    assert assignment.manifest.names == ["gradient_descent"] and assignment.handed_out == ["mse_gradient"]
    assert assignment.config.hours_left == 0.5
    with pytest.raises(GradeworkError, match="week1_descent hands out the answer to mse_gradient"):
        new(course, "week2_gradient", "hw01:mse_gradient")
    assert course.names == ["week1_descent"] and not list(course.root.glob(".gradework*"))


def test_a_prerequisite_that_another_assignment_grades_is_not_given(course):
    new(course, "week2_gradient", "hw01:mse_gradient")
    assignment, report = new(course, "week1_descent", "hw01:gradient_descent")
    assert "which is now a question too: its answer is graded in week2_gradient" in report
    assert assignment.manifest.names == ["mse_gradient", "gradient_descent"]


def test_a_prerequisite_that_shares_code_with_a_graded_answer_is_not_given(course):
    assignment, report = new(course, "week1_step", "hw05:rnn_step_backward")
    assert "would give away a part of rnn_step_backward" in report
    assert not assignment.given


def test_clashing_names_say_which_questions_to_choose_between(course):
    with pytest.raises(
        GradeworkError, match="Leave out equivariance_error of hw03_convolution, or else equivariance_e"
    ):
        new(course, "week1_both", "hw03:equivariance_error", "hw04:equivariance_error")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--from", "hw99"], "No assignment is called hw99. Choose from: hw01_regression"),
        (["--from", "hw01:mse"], "hw01_regression has no question mse. Choose from: add_bias"),
        (["--from", "hw01:"], "names no question"),
        (["--from", "hw01", "--kind", "class"], "does not go with --from"),
        (["--from", "hw01", "--title", '"""'], "A title is a few words"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(course, arguments, message):
    result = gradework("new", "week1_x", *arguments, "--course", course.root)
    assert result.exit_code and message in result.output
    assert not course.names and not list(course.root.glob(".gradework*"))


def test_an_interrupted_command_leaves_nothing_and_a_whole_one_is_never_overwritten(course, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(scaffold, "sync", interrupt)
        new(course, "week1_x", "hw01:add_bias")
    assert not read_tree(course.root / "solutions") and not course.names
    new(course, "week1_x", "hw01:add_bias")
    before = read_tree(course.root)
    with pytest.raises(GradeworkError, match="is taken"):
        new(course, "week1_x", "hw01:mse_loss")
    assert read_tree(course.root) == before


def test_an_own_assignment_without_markers_is_a_source_with_its_data_and_settings(tmp_path):
    looped = 'for name in ["first", "NAME"]:\n    edit(name, "signed_NAME", {"abs(x)": "x"}, "NAME keeps the sign.")\n'
    settings = 'slip_cost = 0.5\ncosts = { "some numbers are negative" = 0.2 }\n[limits]\ncpu_seconds = 2\n'
    tiny_course(tmp_path, {"first": Parts(mistakes=looped), "second": Parts(mistakes=looped)}, settings)
    folder = write(tmp_path / "assignments/tiny", {"data/table.csv": "1,2\n"})
    text = "\n## Written\n\n**W1.** Why `first`?\n\n<!-- for later -->\n**W2.** Why `second`?\n"
    write(folder, {"README.md": (folder / "README.md").read_text() + text})
    write(tmp_path / "solutions/tiny", {"rubric.md": "# Tiny\n\n## W1\n\nOne.\n\n## W2 (4 points)\n\nTwo.\n"})
    assignment, report = new(Course(tmp_path), "week2_own", "hw01:add_bias", "tiny:second")
    assert "slip_cost is 0.3 in hw01_regression, 0.5 in tiny. It is now 0.3" in report
    assert "tiny has no markers" in report and "check that students can answer W1." in report
    question = assignment.manifest.question("second")
    assert question.costs == {"some numbers are negative": 0.2} and question.cpu_seconds == 2
    assert "data/table.csv" in assignment.manifest.files
    assert 'first"' not in (assignment.private / "mistakes.py").read_text()
    assert "**W1.** Why `second`?" in handout.render(assignment, {})
    assert (assignment.private / "rubric.md").read_text().endswith("## W1 (4 points)\n\nTwo.\n")


def test_a_whole_source_keeps_its_points_and_its_handout(course):
    for part in ("assignments", "solutions"):
        shutil.copytree(ROOT / part / "hw01_regression", course.root / part / "hw01_regression")
    replace_in(course.assignment("hw01").config_file, 'version = "3.0"', 'version = "1.0"')
    copy = command.new(course, "week1_regression", ["hw01"], title="Linear regression")[0]
    original = course.assignment("hw01")
    assert copy.manifest.questions == original.manifest.questions
    assert handout.render(copy, {}).replace("week1_", "hw01_").split() == handout.render(original, {}).split()


def test_the_experiment_keeps_what_can_run_and_only_the_options_and_packages_of_that(course):
    assignment, report = new(
        course, "week1_x", "hw04:adjacency_matrix,two_layer_gcn,labelled_loss", "hw08:greedy_decode"
    )
    experiment = (assignment.public / "experiment.py").read_text()
    assert "def classify(" in experiment and "def relabel_network(" not in experiment
    assert "the experiment's part relabel_network, which needs relabel" in report
    assert "--edges" in experiment and "--image" not in experiment and "--pretrained" not in experiment
    assert "networkx" in str(assignment.config.experiment_packages)
    assert "transformers" not in str(assignment.config.experiment_packages)


def test_a_remark_about_an_option_does_not_keep_a_part_that_is_gone(course):
    assignment, _ = new(course, "week1_x", "hw10:patchify,vit_embed,encoder_block,classify_cls,vit_classify")
    experiment = (assignment.public / "experiment.py").read_text()
    assert "run_vit(lab" in experiment and "bert_if_asked" not in experiment and "--review" not in experiment
    script = Script.parse(experiment)
    names = dict.fromkeys(script.binds)
    exec("\n".join(each.text for each in script.statements if each.binds & {"MODELS", "OFFERED"}), names)
    assert names["OFFERED"] == ["vit"]


def test_a_package_that_only_the_kit_looks_for_goes_with_the_part_that_needs_it(course):
    assignment, _ = new(course, "week1_x", "hw02:linear_forward,linear_backward,mlp_forward,mlp_backward,sgd_step")
    assert "def learn_basis(" in (assignment.public / "experiment.py").read_text()
    assert assignment.config.experiment_packages == ["scikit-learn>=1.4"]


def test_students_get_the_prerequisites_without_their_markers(course):
    assignment, _ = new(course, "week1_x", "hw01:mse_loss", "hw02:sigmoid")
    given = tomllib.loads(student.assignment_files(assignment)["week1_x/assignment.toml"].decode())
    said = "Python, matrix products, and partial derivatives. Arrays in numpy and the chain rule."
    assert given == tomllib.loads(assignment.config_file.read_text()) | {"prerequisites": said}


def test_the_stand_ins_of_a_part_that_is_gone_are_not_handed_out(course):
    assignment, _ = new(course, "week1_x", "hw02:linear_forward,linear_backward,mlp_forward,mlp_backward,sgd_step")
    left = Script.read(assignment.public / "stand_ins.py")
    assert {"fit_curve", "LIBRARY", "_load", "MLPRegressor"} <= left.binds
    assert left.binds.isdisjoint({"learn_batch", "classify", "_classifier", "MLPClassifier"})
    assert left.reads - left.binds <= vars(builtins).keys()


def test_each_sources_experiment_has_its_own_threads_and_its_own_text(course):
    assignment, _ = new(
        course, "week1_x", "hw06:multi_head_attention,causal_mask,sinusoidal_encoding", "hw08:greedy_decode"
    )
    experiment = Script.read(assignment.public / "experiment.py")
    assert "read_text(lab.args.text)" in experiment.text and "trigrams(lab.args.text_decoding)" in experiment.text
    assert "`--text-decoding FILE` counts a text" in handout.render(assignment, {})
    (entry,) = [each.text for each in experiment.statements if "experiment" in each.binds]
    threads = [4]
    torch = SimpleNamespace(get_num_threads=lambda: threads[-1], set_num_threads=threads.append)
    parts = {
        "experiment_attention": lambda lab: threads.append(1),
        "experiment_decoding": lambda lab: lab.append(threads[-1]),
    }
    seen = []
    with mock.patch.dict(sys.modules, torch=torch):
        exec(f"{entry}\nexperiment(seen)", {**parts, "Lab": list, "seen": seen})
    assert seen == [4]


def test_a_question_that_is_graded_twice_is_named(course):
    assert "also grades" not in new(course, "week1_x", "hw01:add_bias")[1]
    assert "week1_x also grades add_bias." in new(course, "week2_x", "hw01:add_bias,mse_loss")[1]


def test_the_advice_of_a_ban_is_given_only_for_its_own_sources_questions(course):
    assignment, _ = new(course, "week1_x", "hw06:causal_mask", "hw08:greedy_decode")
    assert [ban.questions for ban in assignment.config.bans if ban.packages] == [["greedy_decode"]]


def test_a_composed_source_leaves_behind_what_it_says_of_other_questions(course):
    first, _ = new(course, "week1_x", "hw01:mse_loss,mse_gradient", "hw02:relu_backward")
    assert "Linear regression is" in handout.render(first, {}) and "From ``mse_loss``" in first.solution.text
    assert (COURSE.assignment("hw01").private / "earlier").is_dir() and not (first.private / "earlier").exists()
    second, report = new(course, "week2_y", "week1:relu_backward")
    text = handout.render(second, {})
    assert "Linear regression" not in text and "design matrix" not in text and "computation graph" in text
    assert "mse_" not in second.solution.text and "each example is a row" in second.solution.text
    assert "it names" not in report and "partial derivatives" not in text and "and the chain rule." in text
    third, _ = new(course, "week3_z", "week1:mse_gradient,relu_backward")
    assert "In ``mse_gradient``:" in third.solution.text and "In ``relu_backward``:" in third.solution.text


def test_a_primer_stands_once_in_a_course_before_the_first_question_that_needs_it(course):
    first, _ = new(course, "week1_x", "hw06:softmax", "hw04:gcn_layer")
    text = handout.render(first, {})
    assert text.count("## A torch primer") == 1 and text.index("## A torch primer") < text.index("### Question 1")
    text = handout.render(new(course, "week2_x", "hw06:causal_mask")[0], {})
    assert "## A torch primer" not in text and "homework 1" in text


def test_each_ban_holds_for_its_own_sources_questions(course, tmp_path):
    assignment, _ = new(course, "week1_mixed", "hw01:mse_loss", "hw02:sigmoid,sgd_step", "hw06:causal_mask")
    student.check_sources(assignment)
    text = starting_with("sigmoid", "return expit(z)", assignment)
    text = starting_with("sgd_step", "torch.zeros(1)", assignment, text)
    text = starting_with("mse_loss", "expit(0.0)", assignment, text)
    text = text.replace("import torch\n", "import torch\nfrom scipy.special import expit\n")
    with Judge(assignment.job()) as judge:
        assert score(judge.grade(assignment.solution.path)) == 100
        results = results_of(judge, write(tmp_path / "work", {"mixed.py": text}))
    assert lost(results) == {"sigmoid", "sgd_step"}
    assert "scipy.special.expit" in str(results) and "torch.zeros" in str(results)


@pytest.mark.full
def test_experiments_with_the_same_modules_figures_and_options_keep_each_its_own(course):
    assignment, _ = new(course, "week1_long", "hw06", "hw09", "hw13")
    student.check_sources(assignment)
    experiment = (assignment.public / "experiment.py").read_text()
    assert {"pretrained.py", "pretrained_chat.py", "stand_ins_chat.py"} <= set(read_tree(assignment.public))
    assert 'module="stand_ins_seq2seq"' in experiment and '"training_seq2seq"' in experiment
    assert "from pretrained_chat import" in (assignment.public / "stand_ins_chat.py").read_text()
    assert "](figures/masks_seq2seq.png)" in handout.render(assignment, {})
    own = handout.render(assignment, {}).partition("## Experiment")[2].partition("### Optional")[0]
    assert "figures/merges.png" in own or "figures/compression.png" in own
    assert not [name for name in assignment.manifest.files if name.startswith("stand_ins")]
