"""Reading each question's maximum and items."""

import pytest

from autograder.build import rubric
from support import COURSE


def question(text):
    found = rubric.parse(text, {"W1": "Why?"}).questions["W1"]
    return found.maximum, [(item.points, item.text) for item in found.items]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "## W1 (3 points)\n\n- (2) Mean.\n- (1) Why.\n- (-0.5) Vague.",
            (3, [(2, "Mean."), (1, "Why."), (-0.5, "Vague.")]),
        ),
        ("## W1\n\n- 130 edges.\n- Goes\n  on.", (2, [(1, "130 edges."), (1, "Goes on.")])),
        ("## w1: Scales, 4 pts\n\n* [1,5] One.\n* Two. (2 marks)", (4, [(1.5, "One."), (2, "Two.")])),
        ("## W1\n\n- Part of the answer.\n\nItems:\n\n- 2 points: Mean.", (2, [(2, "Mean.")])),
        ("## W1 [5]\n\nOnly an answer.", (5, [])),
        ("## W1\n\n```\n- code\n```", (None, [])),
        ("## W10 (3 points)\n\n- Another question's.", (None, [])),
    ],
)
def test_a_rubric_is_read_as_people_write_it(text, expected):
    assert question(text) == expected


@pytest.mark.parametrize("name", COURSE.names)
def test_the_shipped_items_add_up_to_each_stated_maximum(name):
    assignment = COURSE.assignment(name)
    text = (assignment.private / "rubric.md").read_text()
    for label, each in rubric.read(assignment).questions.items():
        assert f"## {label} ({sum(item.points for item in each.items):g} points)" in text
        assert each.guide.strip()
