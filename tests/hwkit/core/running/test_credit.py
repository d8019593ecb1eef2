"""Partial credit: the scoring function, the cases that a generator makes, and the shares that answers get."""

import random
import sys

import pytest

from hwkit.core.model.conditions import Condition
from hwkit.core.model.scoring import cheapest_cover
from hwkit.testing import either, size_one, when
from hwkit.testing.plans import Planner
from support import COURSE, ROOT, entry, gradework, lost, quick_judge, replace_in, results_of, run, unpack, write

HW03 = COURSE.assignment("hw03")
RIGHT = HW03.solution.text
CROP, RETURN = "padding : padding + H, padding : padding + W", "    return dx, dw, db"
NEGATIVE_SLICE = RIGHT.replace(CROP, "padding:-padding, padding:-padding")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    with quick_judge(HW03) as judge:
        yield lambda text: results_of(judge, write(tmp_path_factory.mktemp("work"), {"convolution.py": text}))


@pytest.mark.parametrize("seed", range(5))
def test_mending_a_failure_never_lowers_a_score(seed):
    rng = random.Random(seed)

    def share(cases, failing):
        def shown_right(cover):
            return sum(index not in failing and not case & cover for index, case in enumerate(cases))

        cover = cheapest_cover([cases[index] for index in failing], shown_right)
        assert cover is None or all(cases[index] & set(cover) for index in failing)
        return 0 if cover is None else round(1 - sum(condition.cost for condition in cover), 6)

    for _ in range(100):
        conditions = [Condition(str(number), rng.randint(1, 10) / 20) for number in range(6)]
        cases = [frozenset(rng.sample(conditions, rng.randint(0, 2))) for _ in range(20)]
        failing = rng.sample(range(20), rng.randint(2, 6))
        assert 0 <= share(cases, failing) <= share(cases, failing[1:]) < 1


def test_each_condition_comes_alone_and_in_pairs_and_on_each_side():
    a, b, left, right = when("a", 0.3, a=[1, 2]), when("b", 0.3, b=1), when("l", 0.1, s=0), when("r", 0.1, s=1)
    planner = Planner({"a": 0, "b": 0, "s": None, "N": 3}, [either(left, right), a, b, size_one("N")], None)
    made = {"".join(sorted(c.text[0] for c in plan.conditions if c.text[1:] == "")) for plan in planner.plans(4)}
    assert made == {"l", "r", "al", "ar", "bl", "br", "abl", "abr"}


@pytest.mark.parametrize(
    ("text", "share", "conditions"),
    [
        (NEGATIVE_SLICE, 0.85, ["padding is 0"]),
        (RIGHT.replace(RETURN, "    return dx, dw, None"), 0.6, ["db is wrong"]),
        (NEGATIVE_SLICE.replace(RETURN, "    return dx, dw, -db"), 0.45, ["db is wrong", "padding is 0"]),
        (RIGHT.replace(RETURN, "    return dx, dw, db[:, None]"), 0.9, ["an axis of size 1 is extra or missing"]),
        (RIGHT.replace(RETURN, "    return dw, dx, db"), 0.85, ["the outputs come in another order"]),
        (RIGHT.replace(RETURN, f"{RETURN}, x"), 0.85, ["more is returned than was asked for"]),
        (RIGHT.replace(RETURN, f"    dout += 1\n{RETURN}"), 0.85, ["an argument is changed"]),
        (RIGHT.replace(RETURN, f"    while stride > 1: pass\n{RETURN}"), 0.65, ["the stride is above 1"]),
        (RIGHT.replace(RETURN, f"    if stride > 1: import os; os.abort()\n{RETURN}"), 0.65, ["the stride is above 1"]),
        (RIGHT.replace(RETURN, f"    if padding: raise NotImplementedError\n{RETURN}"), 0.65, ["there is padding"]),
        (RIGHT.replace(RETURN, f"    if stride > 6: import cv2; cv2.blur()\n{RETURN}"), 0, []),
        (RIGHT.replace(RETURN, "    return x, w, 0 * db"), 0, []),
    ],
    ids="edge output both axis order extra changed hang crash unwritten banned nothing".split(),
)
def test_shares(graded, text, share, conditions):
    results = graded(text)
    assert lost(results) == {"conv2d_backward"}
    for test in (entry(results, "conv2d_backward", hidden) for hidden in (False, True)):
        assert test["score"] == round(share * test["max_score"], 2) and test["extra_data"]["when"] == conditions
        assert test["status"] == "failed" and all(condition in test["output"] for condition in conditions)


def test_follow_through_keeps_the_higher_share_and_quotes_nothing(graded):
    text = RIGHT.replace("return out + b[:, None, None]", "return -out")
    text = text.replace(
        "    radius = size // 2\n", "    radius = size // 2\n    if size == 11: raise ValueError('smuggled'.upper())\n"
    )
    blur = entry(graded(text), "gaussian_blur")
    assert blur["score"] == round(0.9 * blur["max_score"], 2) and "reference's conv2d_forward" in blur["output"]
    assert "SMUGGLED" not in blur["output"]


@pytest.mark.full
def test_one_edit_changes_a_cost_on_the_laptop_and_in_the_handout(tmp_path):
    for part in (f"assignments/{HW03.name}", f"solutions/{HW03.name}"):
        write(
            tmp_path / part,
            {p.relative_to(ROOT / part): p.read_bytes() for p in (ROOT / part).rglob("*.*") if p.is_file()},
        )
    write(
        tmp_path / "student_template",
        {n: (ROOT / "student_template" / n).read_bytes() for n in ("README.md", "pyproject.toml")},
    )
    config = tmp_path / f"assignments/{HW03.name}/assignment.toml"
    replace_in(config, "partial_credit = true", 'partial_credit = true\ncosts = { "padding is zero" = 0.5 }')
    assert "no condition is called" in gradework("build", "--course", tmp_path, "--out", tmp_path).output
    replace_in(config, "padding is zero", "padding is 0")
    assert gradework("build", "--course", tmp_path, "--out", tmp_path).exit_code == 0
    home = unpack(tmp_path / f"{HW03.name}-student.zip", tmp_path / "home")
    assert "<li>50%: padding is 0" in (home / HW03.name / "handout.html").read_text()
    write(home / HW03.name, {"convolution.py": NEGATIVE_SLICE.replace(RETURN, "    return dx, dw, db + 0")})
    output = run(sys.executable, "-m", "pytest", "--question", "4", cwd=home).stdout
    assert "conv2d_backward: 3.96 of 6.6 public points. Right except that dx is wrong (40% off)." in output
    assert output.count("conv2d_backward(dout") == 1
