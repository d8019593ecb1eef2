"""Finding the parts of a handout."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.build import handout, markdown, page
from autograder.course.course import Course
from autograder.errors import GradeworkError
from support import replace_in
from tiny import Parts, tiny_course

LOOKALIKES = "## Not a section\n**W9.** Not a question.\n<!-- question doubled -->\n<!-- end -->\n![a](no.png)"
DOCUMENT = f"""\
# Title

Above.

## One

~~~
{LOOKALIKES}
~~~

<!-- a note -->
![A plot.](figures/é.png)

## Two

**W1.** Why?
- Briefly.
**not a label**

**W2.** How?
**W10.** When?

After.
"""
LINES = [
    "",
    "text",
    "## A",
    "# B",
    "```",
    "$$",
    "**W1.** x",
    "**W2.** y",
    "<!-- c -->",
    "- item",
    "> q",
    "    code",
    "---",
]


def test_nothing_inside_a_code_block_counts():
    assert [section.title for section in markdown.sections(DOCUMENT)] == ["", "One", "Two"]
    assert markdown.sections(DOCUMENT)[0].body.strip() == "Above."
    assert markdown.figures(DOCUMENT) == ["figures/é.png"]
    assert markdown.without_comments(DOCUMENT) == DOCUMENT.replace("<!-- a note -->\n", "")


def test_a_written_question_ends_at_a_blank_line_or_at_the_next():
    assert markdown.written_questions(DOCUMENT) == {
        "W1": "**W1.** Why?\n- Briefly.\n**not a label**",
        "W2": "**W2.** How?",
        "W10": "**W10.** When?",
    }


@given(st.lists(st.sampled_from(LINES), max_size=12))
@settings(derandomize=True, max_examples=150, deadline=None)
def test_blocks_are_in_order_and_each_question_starts_with_its_label(lines):
    text = "\n".join(lines)
    edges = [edge for block in markdown.blocks(text) for edge in (block.start, block.stop)]
    assert edges == sorted(edges)
    for label, question in markdown.written_questions(text).items():
        assert question.startswith(f"**{label}.**")


def test_a_handout_may_show_a_region_in_a_code_block_and_may_not_leave_one_open(tmp_path):
    root = tiny_course(tmp_path, {"doubled": Parts()})
    readme = root / "assignments/tiny/README.md"
    replace_in(readme, "# Tiny\n", f"# Tiny\n\n```\n{LOOKALIKES}\n```\n")
    text = handout.render(Course(root).assignment("tiny"))
    assert text == readme.read_text()
    assert page.body(text, readme.parent).count("&lt;!-- end --&gt;") == 1
    readme.write_text("<!-- overview -->\nMy own words.\n<!-- question doubled -->\n<!-- end -->\n")
    with pytest.raises(GradeworkError, match="<!-- overview -->"):
        handout.render(Course(root).assignment("tiny"))
