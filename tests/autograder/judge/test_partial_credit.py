"""The shares that wrong answers get from a judge."""

import sys

import pytest

from hwkit.core.model.conditions import OTHER_ORDER
from support import COURSE, ROOT, entry, gradework, lost, quick_judge, replace_in, results_of, run, unpack, write

HW03 = COURSE.assignment("hw03")
RIGHT = HW03.solution.text
CROP = "padding : padding + H, padding : padding + W"
RETURN = "    return dx, dw, db"
NEGATIVE_SLICE = RIGHT.replace(CROP, "padding:-padding, padding:-padding")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    with quick_judge(HW03, slip_cost=1) as judge:  # Conditions alone, without prices and mends.
        yield lambda text: results_of(judge, write(tmp_path_factory.mktemp("work"), {"convolution.py": text}))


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
        shown = [OTHER_ORDER.worded if text == OTHER_ORDER.text else text for text in conditions]
        assert test["status"] == "failed" and all(text in test["output"] for text in shown)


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
