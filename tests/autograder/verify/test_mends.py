"""`verify` finds a wrong method that a mend would pay for."""

from support import gradework
from tiny import Parts, tiny_course

ANSWER = "return np.sqrt(abs(x) + 7) * x.sum() / len(x)"
# An exception does not tell which mistake an answer is, so the first two have no price, and are searched.
MISTAKES = """
edit("NAME", "edited", {"len(x)": "len[x]"}, "it indexes len.", cost=1)
edit("NAME", "priced", {"sum": "max"}, "it takes the largest.", cost=1)

@mistake("NAME", "it does not call sum.", cost=1)
def written(x):
    return np.sqrt(abs(x) + 7) * x.sum / len(x)
"""


def test_a_wrong_method_that_earns_by_a_mend_is_a_problem(tmp_path):
    root = tiny_course(
        tmp_path, {"scaled": Parts(answer=ANSWER, mistakes=MISTAKES, alternatives="")}, "slip_cost = 0.3\n"
    )
    output = gradework("verify", "--course", root, "--question", "scaled").output
    assert "the wrong method edited earns 70% by a mend" in output
    assert "the wrong method written earns 70% by a mend" in output
    assert "the wrong method priced" not in output and "counts as work" not in output
