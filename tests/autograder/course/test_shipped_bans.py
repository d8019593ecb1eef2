"""The shipped assignments ban the siblings of a call that is the answer, and not only the call."""

import pytest

from support import COURSE, entry, lost, starting_with

FITS = [
    "from numpy.polynomial.hermite import hermfit; hermfit(x_train, y_train, 1)",
    "np.polynomial.hermite_e.hermefit(x_train, y_train, 1)",
    "np.polynomial.laguerre.lagfit(x_train, y_train, 1)",
    "from scipy import interpolate; interpolate.make_lsq_spline(x_train, y_train, [0, 0, 1, 1], 1)",
]


@pytest.mark.parametrize("call", FITS)
def test_choose_degree_may_use_no_ready_made_fit(grade, call):
    results = grade(starting_with("choose_degree", call))
    assert lost(results) == {"choose_degree"}
    assert "not allowed" in entry(results, "choose_degree")["output"]


def test_the_rest_of_scipy_stays_allowed_in_hw01(grade):
    assert (
        grade(starting_with("fit_closed_form", "import scipy.linalg; return scipy.linalg.lstsq(X, y)[0]"))["score"]
        == 100
    )


@pytest.mark.full
@pytest.mark.parametrize(
    ("question", "call"),
    [
        ("softmax", "torch.sparse.softmax(torch.ones(2, 2).to_sparse(), 1)"),
        (
            "scaled_dot_product_attention",
            "from torch.nn.attention.flex_attention import flex_attention as f; f(*torch.ones(3, 1, 1, 2, 16))",
        ),
    ],
)
def test_hw06_refuses_torchs_other_softmax_and_attention(grade_torch, question, call):
    results = grade_torch(starting_with(question, call, COURSE.assignment("hw06")))
    assert "not allowed" in entry(results, question)["output"]
