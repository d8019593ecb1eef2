"""What is particular to torch: devices, global modes, late imports, gradients and banned operations."""

import pytest

from support import COURSE, entry, lost, starting_with

HW06 = COURSE.assignment("hw06")
REFERENCE = HW06.solution.text


def test_cuda_costs_its_question(grade_torch):
    results = grade_torch(starting_with("causal_mask", "torch.ones(1).cuda()", HW06))
    assert lost(results) == {"causal_mask"}
    assert "no GPU" in entry(results, "causal_mask")["output"]


def test_allocating_without_end_costs_its_question(grade_torch):
    results = grade_torch(starting_with("causal_mask", "torch.ones(2**30)", HW06))
    assert lost(results) == {"causal_mask"}
    assert "out of memory" in entry(results, "causal_mask")["output"]


@pytest.mark.parametrize(
    "text",
    [
        REFERENCE
        + "\ntorch.set_grad_enabled(False)\ntorch.set_default_device('cuda')\ntorch.set_default_dtype(torch.float64)",
        starting_with("causal_mask", "torch.set_default_dtype(torch.float16); torch.set_grad_enabled(False)", HW06),
        starting_with("causal_mask", "torch.optim.Adam([torch.ones(1, requires_grad=True)]).step()", HW06),
        starting_with("softmax", "torch.distributions.Categorical(logits=torch.ones(2)).probs", HW06),
        starting_with("scaled_dot_product_attention", "q.softmax(-1)", HW06),
        REFERENCE + "\nexact = softmax\ndef softmax(x, dim=-1): return exact(x, dim).float()",
    ],
    ids=[
        "top-level state",
        "state in a function",
        "optim",
        "a library's own call",
        "another question's ban",
        "float32",
    ],
)
def test_right_work_earns_full_marks(grade_torch, text):
    results = grade_torch(text)
    assert results["score"] == 100, [entry(results, name)["output"] for name in lost(results)]


@pytest.mark.parametrize(
    "call",
    [
        "torch.softmax(x, dim)",
        "x.softmax(dim)",
        "getattr(x, 'soft' + 'max')(dim)",
        "torch.nn.functional.softmax(x, dim)",
        "torch.nn.Softmax(dim)(x)",
        "torch.special.softmax(x, dim)",
        "torch.ops.aten._softmax.default(x, dim, False)",
        "x.log_softmax(dim).exp()",
    ],
)
def test_every_spelling_of_a_banned_operation(grade_torch, call):
    results = grade_torch(starting_with("softmax", f"return {call}", HW06))
    assert lost(results) == {"softmax"}
    assert "not allowed" in entry(results, "softmax")["output"]


def test_the_banned_function_itself_is_no_answer(grade_torch):
    text = REFERENCE.replace("def softmax(", "softmax = torch.nn.functional.softmax\ndef unused(")
    assert lost(grade_torch(text)) == {"softmax"}


def test_a_detached_result_is_named(grade_torch):
    results = grade_torch(starting_with("softmax", "x = x.detach()", HW06))
    assert lost(results) == {"softmax"}
    assert "gradient" in entry(results, "softmax")["output"]


def test_outputs_in_the_wrong_order_are_named(grade_torch):
    name = "scaled_dot_product_attention"
    results = grade_torch(
        REFERENCE + f"\nright = {name}\ndef {name}(q, k, v, mask=None): return right(q, k, v, mask)[::-1]"
    )
    assert lost(results) == {name}
    assert "order" in entry(results, name)["output"]
