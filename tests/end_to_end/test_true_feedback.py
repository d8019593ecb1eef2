"""Slips in the shipped course that invite a false explanation, and what their authors are told."""

import dataclasses

import pytest

from autograder.judge.client import Judge
from hwkit.core.feedback.wording import message
from hwkit.core.model.scoring import share
from support import COURSE, SEED, starting_with

pytestmark = pytest.mark.full

FLOAT32_BUFFER = """
if reduce == "max":
    return torch.stack([x[graph_ids == g].max(0).values for g in range(num_graphs)])
out = torch.zeros(num_graphs, x.shape[1]).index_add_(0, graph_ids, x)
return out if reduce == "sum" else out / torch.bincount(graph_ids)[:, None]
"""
BARE_SQUEEZE = """
looped = adjacency + torch.eye(len(adjacency))
scale = torch.diag(looped.sum(1, keepdim=True).squeeze() ** -0.5)
return scale @ looped @ scale
"""
SHIFTED_BY_THE_LABEL = """
rows = np.arange(len(labels))
powers = np.exp(logits - logits[rows, labels][:, None])
dlogits = powers / powers.sum(1, keepdims=True)
dlogits[rows, labels] -= 1
return np.log(powers.sum(1)).mean(), dlogits / len(labels)
"""


NORMALISED = """
slope = X.T @ (X @ w - y)
return slope / np.linalg.norm(slope)
"""
FROM_ZEROS_AND_STOPS = """
w = np.zeros(len(w0))
for _ in range(steps):
    before = mse_loss(X, y, w)
    w = w - lr * 2 / len(y) * (X.T @ (X @ w - y))
    if abs(before - mse_loss(X, y, w)) < 1e-8:
        break
return w
"""
NEVER_RESET = {"{tensor: np.zeros(tensor.shape) for": "{tensor: np.zeros(tensor.shape) + _old(tensor) for"}
OLD = "\n\ndef _old(tensor):\n    return 0 if tensor.grad is None else tensor.grad\n"
FOLDED = {
    "param -= self.lr * mean / (square.sqrt() + self.eps)": (
        "size = self.lr * (1 - beta2 ** self.counts[i]) ** 0.5 / (1 - beta1 ** self.counts[i]); "
        "param -= size * self.means[i] / (self.squares[i].sqrt() + self.eps)"
    )
}
OVER_ALL_PAIRS = {
    "applicable := [pair for pair in pairwise(tokens) if pair in id_of]": (
        "(applicable := [min(pairwise(tokens), key=lambda pair: id_of.get(pair, 1e9))])[0] in id_of"
    )
}


def public_verdicts(folder, name, edits=None, added="", **bodies):
    """By question, with the conditions alone deciding the points."""
    assignment = COURSE.assignment(name)
    text = assignment.solution.text + added
    for old, new in (edits or {}).items():
        assert old in text
        text = text.replace(old, new)
    for question, body in bodies.items():
        text = starting_with(question, body, assignment, text)
    path = folder / assignment.manifest.filename
    path.write_text(text)
    job = assignment.job(SEED)
    manifest = dataclasses.replace(job.manifest, point_at_lines=False, slip_cost=1)
    with Judge(dataclasses.replace(job, manifest=manifest)) as judge:
        verdicts = judge.grade(path).verdicts
    return {verdict.question: verdict for verdict in verdicts if not verdict.hidden}


def test_a_float32_buffer_costs_once_and_a_bare_squeeze_is_not_blamed_on_the_edges(tmp_path):
    verdicts = public_verdicts(tmp_path, "hw04", readout=FLOAT32_BUFFER, normalize_adjacency=BARE_SQUEEZE)
    assert share(verdicts["readout"]) == 0.75
    assert list(verdicts["normalize_adjacency"].when) == ["an axis has size 1"]


def test_an_overflow_is_traced_in_a_worker_and_gets_no_catalogued_cause(tmp_path):
    verdict = public_verdicts(tmp_path, "hw02", softmax_cross_entropy=SHIFTED_BY_THE_LABEL)["softmax_cross_entropy"]
    assert not verdict.known
    assert "The first infinity was made by an exponential" in message(verdict)
    assert "powers = np.exp(" in message(verdict)


def test_a_factor_that_varies_is_not_constant_and_an_early_stop_is_seen(tmp_path):
    verdicts = public_verdicts(tmp_path, "hw01", mse_gradient=NORMALISED, gradient_descent=FROM_ZEROS_AND_STOPS)
    assert verdicts["mse_gradient"].has_failed and "constant factor" not in message(verdicts["mse_gradient"])
    assert "Right except when the starting weights are not 0 (" not in message(verdicts["gradient_descent"])
    assert len(verdicts["gradient_descent"].when) != 1


def test_old_gradients_are_no_factor_and_a_lost_return_is_asked_for(tmp_path):
    edits = NEVER_RESET | {
        "return Tensor(np.log(self.data)": "Tensor(np.log(self.data)",
        "lowered.exp()": "np.exp(lowered)",
    }
    verdicts = public_verdicts(tmp_path, "hw11", edits, OLD)
    assert verdicts["Tensor.backward"].has_failed and "factor" not in message(verdicts["Tensor.backward"])
    assert "Is a return statement missing?" in message(verdicts["Tensor.log"])
    assert "x.exp() for np.exp(x)" in message(verdicts["cross_entropy"])


def test_corrections_in_the_step_size_are_named(tmp_path):
    verdicts = public_verdicts(tmp_path, "hw12", FOLDED, classify_glyphs="raise NotImplementedError")
    assert "folded into the step size" in message(verdicts["AdamW"])


def test_a_crash_gets_no_condition_for_its_cause_and_a_zero_without_a_gradient_is_caught(tmp_path):
    constant = "if not is_reply.any():\n    return torch.tensor(0.0)"
    verdicts = public_verdicts(tmp_path, "hw13", OVER_ALL_PAIRS, assistant_loss=constant)
    assert "ValueError" in message(verdicts["bpe_encode"]) and "Right except" not in message(verdicts["bpe_encode"])
    assert "backward() can be called on the loss is False" in message(verdicts["assistant_loss"])
