"""The clauses of a handout, and the `if` markers that hold them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.build import clauses

NAMES = ["a", "b", "C.d", "earlier(e)"]
CLAUSES = st.recursive(
    st.sampled_from([*NAMES, "always"]),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or", "and not"]), inner),
    max_leaves=6,
)
TEXTS = st.recursive(
    st.sampled_from(["x", "y\n", "\n", " z "]),
    lambda inner: st.builds("{1}<!-- if {0} -->{2}<!-- else -->{3}<!-- endif -->.".format, CLAUSES, *[inner] * 3),
    max_leaves=6,
)
TRUTHS = st.fixed_dictionaries(dict.fromkeys(NAMES, st.booleans()))


def shown(text, truths):
    return "".join(words.text for words, _ in clauses.chosen(clauses.parse(text), truths.get, []))


@given(CLAUSES, TRUTHS, st.sets(st.sampled_from(NAMES)))
def test_a_clause_that_is_decided_in_two_steps_comes_to_what_python_makes_of_it(clause, truths, early):
    in_python = clause.replace("always", "True").replace("earlier(e)", "{earlier(e)}").replace("C.d", "{C.d}")
    for name, truth in truths.items():
        in_python = in_python.replace(f"{{{name}}}", str(truth))
    left = clauses.value(clause, lambda term: truths[term] if term in early else term)
    result = left if isinstance(left, bool) else clauses.value(left, truths.get)
    assert result == eval(in_python, dict(truths))


@given(TEXTS, TRUTHS, st.sets(st.sampled_from(NAMES)))
def test_settling_some_choices_early_changes_no_word(text, truths, early):
    settled = clauses.settled(clauses.parse(text), lambda term: truths[term] if term in early else term)
    assert "".join(shown(settled, truths).split()) == "".join(shown(text, truths).split())


def test_a_marker_alone_on_its_line_leaves_no_gap_in_a_table():
    assert shown("| 1 |\n<!-- if a -->\n| 2 |\n<!-- endif -->\n| 3 |\n", {"a": False}) == "| 1 |\n| 3 |\n"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("x\n<!-- if a -->y", 1, "no `endif`"),
        ("<!-- endif -->", 0, "no `if`"),
        ("<!-- if a -->\n<!-- else -->\n<!-- else -->", 2, "second `else`"),
        ("\n\n<!-- if a, b -->x<!-- endif -->", 2, "cannot read `a, b`"),
        ("<!-- if print(a) -->x<!-- endif -->", 0, "cannot read"),
    ],
)
def test_a_marker_that_cannot_be_read_names_its_line(text, line, message):
    with pytest.raises(clauses.BadMarker, match=message) as caught:
        clauses.parse(text)
    assert caught.value.line == line
