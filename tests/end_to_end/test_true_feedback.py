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


def public_verdicts(folder, name, **bodies):
    """By question, with the conditions alone deciding the points."""
    assignment = COURSE.assignment(name)
    text = assignment.solution.text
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
