"""`gradework verify` fails for each kind of fault in an assignment, and says why."""

import re

import pytest

from support import gradework, replace_in, write
from tiny import ALTERNATIVES, MISTAKES, PUBLIC, Parts, tiny_course

BAN = '[[bans]]\nfunctions = ["numpy.polyfit"]\ninstead = "Work it out."\n'
REFUSED = '@banned("NAME")\ndef by_fitting(x):\n    return np.polyfit([0, 1], [0, 2], 1)[0] * abs(x)\n'
HIDDEN_TEST = """
@pytest.mark.question("NAME")
{condition}
def test_more_NAME(check, rng):
    x = rng.uniform(1, 3, {size})
    check(lambda hw: hw.NAME(x))
"""
LISTED = """
@pytest.mark.question("NAME")
def test_NAME(check):
    check(lambda hw: hw.NAME(np.array([1.0, -2.0])))
    check(lambda hw: hw.NAME(np.array([3.0, 4.0])))

@pytest.mark.question("NAME")
{condition}
def test_edge_NAME(check):
    check(lambda hw: hw.NAME(np.array([-5.0])))
"""


def with_alternative(body):
    return Parts(alternatives=f'{ALTERNATIVES}\n@alternative("NAME")\ndef third(x):\n    {body}\n')


def with_mistake(body, cost=None):
    return Parts(mistakes=f'{MISTAKES}\n@mistake("NAME", "it is off.", cost={cost})\ndef second(x):\n    {body}\n')


def with_case(case):
    return Parts(public=PUBLIC.replace("call(rng.uniform(low, low + 2, N))", case))


# Each question has one fault, and the words that verify must say of it.
FAULTS = {
    "wrong_alternative": (with_alternative("return 3 * abs(x)"), "alternative third fails"),
    "alternative_wrong_in_hidden_only": (
        Parts(
            alternatives=with_alternative("return 2 * abs(x) + (len(x) == 5)").alternatives,
            hidden=HIDDEN_TEST.format(condition="", size=5),
        ),
        "alternative third fails",
    ),
    "imprecise_alternative": (with_alternative("return 2.00001 * abs(x)"), "of the tolerance"),
    "too_tight_for_float32": (with_case("call(rng.uniform(low, low + 2, N)).within(rtol=1e-12)"), "float32"),
    "uncaught_mistake": (with_mistake("return np.minimum(2 * abs(x), 100)"), "second passes the hidden tests"),
    "close_mistake": (with_mistake("return 2.0001 * abs(x)"), "tolerances away"),
    "broken_mistake": (with_mistake("return no_such_name"), "second is itself broken"),
    "unsteady_mistake": (
        with_mistake("return 2 * abs(x) + (x[0] < 0) + (x[0] > 2.7)"),
        "second does not always earn the same",
    ),
    "priced_zeros": (with_mistake("return 0 * x"), "second does what an answer of zeros does"),
    "priced_input": (with_mistake("return x", cost=0.9), "second does what handing back x does"),
    "priced_empty_body": (
        Parts(
            public=PUBLIC.replace("N))", "N)).then(lambda y: np.full(N, low / 7) + np.arange(N) if y is None else y)"),
            mistakes=with_mistake("pass").mistakes,
        ),
        "second does what an empty body does",
    ),
    "unrefused_call": (
        Parts(mistakes=f'{MISTAKES}\n@banned("NAME")\ndef by_library(x):\n    return 2 * np.fabs(x)\n'),
        "banned call in by_library is not refused",
    ),
    "constant_passes": (with_case("call(np.ones(3) * low / abs(low))"), "a constant answer passes"),
    "zeros_pass": (with_case("call(rng.uniform(low, low + 2, N)).then(np.zeros_like)"), "an answer of zeros passes"),
    "table_passes": (with_case("call(np.linspace(low, low + 2, N))"), "a table of the public cases earns"),
    "conditions_without_random_cases": (
        Parts(
            public=LISTED.format(condition='@when("it rains", 0.1)'), hidden=HIDDEN_TEST.format(condition="", size=4)
        ),
        "need 3 ordinary cases",
    ),
    "secret_condition": (
        Parts(hidden=HIDDEN_TEST.format(condition='@when("it is a secret", 0.1)', size=4)),
        '"it is a secret" is hidden only',
    ),
    "large_hidden_input": (Parts(hidden=HIDDEN_TEST.format(condition="", size=500)), "largest hidden input"),
    "untested_line": (Parts(answer="return np.minimum(2 * abs(x), 100)"), "a mutant survives the hidden tests"),
}


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    """One run of verify, on an assignment with all the faults and one sound question."""
    questions = {name: parts for name, (parts, _) in FAULTS.items()}
    questions["sound"] = Parts(mistakes=MISTAKES + REFUSED)
    questions["no_alternative"] = Parts(alternatives="")
    questions["no_mistake"] = Parts(mistakes="")
    hidden = HIDDEN_TEST.format(condition="", size=9).replace("(1, 3", "(-3, 3")
    questions["listed"] = Parts(public=LISTED.format(condition=""), hidden=hidden, mistakes="")
    questions["slip"] = with_mistake("return 2 * abs(x) ** 1.5", cost=0.4)
    questions["method"] = with_mistake("return 0 * x", cost=1)
    root = tiny_course(tmp_path_factory.mktemp("course"), questions, settings=f"slip_cost = 0.3\n{BAN}")
    replace_in(root / "assignments/tiny/tiny.py", "Twice the size", "Double the size")
    stale = '[[equivalent]]\nfunction = "no_mistake"\nmutants = ["return 7"]\nreason = "None."\n'
    write(root, {"solutions/tiny/equivalents.toml": stale})
    return gradework("verify", "--mutants", "--course", root)


def problems(output, question):
    return re.findall(rf"^ERROR {question}: (.*)", output, re.MULTILINE)


def test_faults_end_in_failure(verified):
    assert verified.exit_code == 1
    assert "FAILED" in verified.output
    assert "Verified" not in verified.output


@pytest.mark.parametrize("question", FAULTS)
def test_a_fault_is_named_under_its_question(verified, question):
    _, words = FAULTS[question]
    assert any(words in problem for problem in problems(verified.output, question)), verified.output


def test_a_sound_question_is_not_blamed(verified):
    assert problems(verified.output, "sound") == []


@pytest.mark.parametrize(
    ("question", "words"), [("no_alternative", "2 in alternatives"), ("no_mistake", "1 in mistakes")]
)
def test_a_short_catalogue_gets_advice_and_no_error(verified, question, words):
    assert f"advice: {question}: write at least {words}.py" in verified.output
    assert problems(verified.output, question) == []


def test_listed_cases_without_conditions_get_advice_and_no_error(verified):
    assert "advice: listed: for partial credit" in verified.output
    assert problems(verified.output, "listed") == []


def test_each_mistake_is_listed_with_its_price_and_what_it_earns(verified):
    assert re.search(r"slip +second +40% +60% +60%", verified.output), verified.output
    assert re.search(r"method +second +100% +0% +0%", verified.output), verified.output
    assert problems(verified.output, "method") == []


def test_drifted_stubs_are_named(verified):
    assert re.search(r"ERROR .*tiny\.py.*gradework sync", verified.output), verified.output


def test_an_excuse_for_a_mutant_that_does_not_exist_is_named(verified):
    assert re.search(r"advice: .*stale entry.*return 7", verified.output), verified.output


def test_a_sound_assignment_verifies(tmp_path):
    result = gradework("verify", "--mutants", "--strict", "--course", tiny_course(tmp_path, {"sound": Parts()}))
    assert result.exit_code == 0, result.output
    assert "Verified" in result.output


@pytest.mark.parametrize("command", ["verify", "build"])
def test_an_edit_that_no_longer_applies_stops_the_command(tmp_path, monkeypatch, command):
    """Since `build` stops too, the test that builds every assignment notices such an edit in any of them."""
    stale = Parts(mistakes=MISTAKES + 'edit("NAME", "outdated", {"np.abs": "np.sign"}, "only signs are left.")\n')
    monkeypatch.chdir(tiny_course(tmp_path, {"first": Parts(), "last": stale}))
    result = gradework(command)
    assert result.exit_code == 1
    assert re.search(r"mistakes\.py.*outdated", result.output), result.output


def test_a_reference_that_fails_only_as_a_submission_is_named(tmp_path):
    questions = {"confined": Parts(answer="import subprocess; subprocess.run('true'); return 2 * abs(x)")}
    result = gradework("verify", "--course", tiny_course(tmp_path, questions))
    assert result.exit_code == 1
    assert "The reference earns 0" in result.output, result.output


def test_a_line_of_an_answer_in_the_handout_is_named(tmp_path):
    line = "return np.multiply(2, abs(x), dtype=float)"
    root = tiny_course(tmp_path, {"leaked": Parts(answer=line)})
    replace_in(root / "assignments/tiny/README.md", "# Tiny\n", f"# Tiny\n\n    {line}\n")
    result = gradework("verify", "--course", root)
    assert result.exit_code == 1
    assert "README.md" in result.output
    assert line in result.output
