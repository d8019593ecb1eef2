"""The autodiff reference against torch's autograd and LSTMCell, follow-through between methods, and the experiment."""

import operator
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from autograder.gradescope.results import gradescope
from autograder.judge.client import Judge

ANY_INDEX = [
    np.s_[::-1],
    np.s_[..., :2],
    np.s_[None],
    np.s_[-1],
    np.s_[..., 0],
    np.array([0, -1, 0]),
    np.s_[..., np.array([[0, 0], [-1, 0]])],
]


def tracked(array):
    return torch.tensor(array, dtype=torch.float64, requires_grad=True)


def assert_same(ours, theirs):
    """Compares the values and the gradients of tensors of both engines."""
    for a, b in zip(ours, theirs, strict=True):
        assert_allclose(a.data, b.detach().numpy(), rtol=1e-9, atol=1e-11, strict=True)
        assert (a.grad is None) == (b.grad is None)
        if a.grad is not None:
            assert_allclose(a.grad, b.grad.numpy(), rtol=1e-9, atol=1e-11, strict=True)


def picked(x, index):
    """torch has no slice with a negative step."""
    is_reversal = isinstance(index, slice) and isinstance(x, torch.Tensor)
    return x.flip(0) if is_reversal else x[index]


def random_operations(rng, shape, other):
    """What either engine can do to tensors x and y of these shapes, by name."""
    axes = tuple(int(axis) - len(shape) * rng.randint(2) for axis in rng.permutation(len(shape))[: rng.randint(1, 3)])
    keepdims, index = bool(rng.randint(2)), ANY_INDEX[rng.randint(len(ANY_INDEX))]
    found = {
        "exp": lambda x, y: x.tanh().exp(),
        "log": lambda x, y: (x * x + 0.5).log(),
        "constants": lambda x, y: (2 - 0.7 * x) / 3,
        "reshape": lambda x, y: x.reshape((-1, *shape[:1])),
    }
    if shape:
        found["sum"] = lambda x, y: x.sum(axis=axes, keepdims=keepdims)
        found["index"] = lambda x, y: picked(x, index)
    if all(1 in sizes or sizes[0] == sizes[1] for sizes in zip(shape[::-1], other[::-1], strict=False)):
        found |= {"add": operator.add, "subtract": operator.sub, "multiply": lambda x, y: x * y.tanh()}
    if min(len(shape), len(other)) >= 2 and shape[-1] == other[-2]:
        if all(1 in sizes or sizes[0] == sizes[1] for sizes in zip(shape[-3::-1], other[-3::-1], strict=False)):
            found["matmul"] = lambda x, y: x @ y.tanh()
    return found


def test_random_expression_graphs(ref):
    used = set()
    for seed in range(40):
        rng = np.random.RandomState(seed)
        arrays = [rng.standard_normal(shape) for shape in [(), (3,), (3, 1), (3, 3), (2, 3, 3), (2, 1, 1, 3)]]
        ours, theirs = list(map(ref.Tensor, arrays)), list(map(tracked, arrays))
        for _ in range(25):
            i, j = rng.randint(len(ours), size=2)
            operations = random_operations(rng, ours[i].shape, ours[j].shape)
            name = rng.choice(list(operations))
            used.add(name)
            for tensors in (ours, theirs):
                tensors.append(operations[name](tensors[i], tensors[j]))
            theirs[-1].retain_grad()
        douts = [rng.standard_normal(x.shape) for x in ours[-8:]]
        sum((dout * x).sum() for x, dout in zip(ours[-8:], douts, strict=True)).backward()
        torch.autograd.backward(theirs[-8:], [torch.tensor(dout) for dout in douts])
        assert_same(ours, theirs)
    assert len(used) == 10


@pytest.mark.parametrize("shape", [(), (4,), (3, 1), (1, 1, 4), (2, 1, 1), (2, 3, 4)])
def test_unbroadcast(ref, shape):
    grad = np.random.RandomState(0).randn(2, 3, 4)
    assert_allclose(ref.unbroadcast(grad, shape), torch.tensor(grad).sum_to_size(shape).numpy(), strict=True)


def test_a_boolean_index_and_a_constant_on_the_left(ref):
    rng = np.random.RandomState(0)
    x, A = rng.randn(4, 3), rng.randn(5, 4)
    ours, theirs, mask = ref.Tensor(x), tracked(x), A @ x > 0
    (A @ ours)[mask].tanh().sum().backward()
    (torch.tensor(A) @ theirs)[mask].tanh().sum().backward()
    assert_same([ours], [theirs])


@pytest.mark.parametrize("scale", [1, 1000])
def test_cross_entropy(ref, scale):
    rng = np.random.RandomState(0)
    logits, labels = scale * rng.randn(7, 5), rng.randint(5, size=7)
    ours, theirs = ref.Tensor(logits), tracked(logits)
    losses = ref.cross_entropy(ours, labels), torch.nn.functional.cross_entropy(theirs, torch.tensor(labels))
    losses[1].retain_grad()
    for loss in losses:
        loss.backward()
    assert_same([ours, losses[0]], [theirs, losses[1]])


@pytest.mark.parametrize(("steps", "scale"), [(1, 1), (3, 1000), (300, 1)])
def test_lstm_cell_through_time(ref, steps, scale):
    rng, N, D, H = np.random.RandomState(0), 2, 3, 4
    Wx, Wh, b = rng.randn(D, 4 * H), rng.randn(H, 4 * H) / 2, rng.randn(4 * H)
    arrays, douts = [scale * rng.randn(steps, N, D), rng.randn(N, H), rng.randn(N, H)], rng.randn(2, N, H)
    cell = torch.nn.LSTMCell(D, H, dtype=torch.float64)
    state = {"weight_ih": Wx.T, "weight_hh": Wh.T, "bias_ih": b, "bias_hh": 0 * b}
    cell.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
    ours, theirs, weights = list(map(ref.Tensor, arrays)), list(map(tracked, arrays)), [*map(ref.Tensor, (Wx, Wh, b))]
    mine, oracle = ours[1:], theirs[1:]
    for t in range(steps):
        mine, oracle = ref.lstm_cell(ours[0][t], *mine, *weights), cell(theirs[0][t], oracle)
    (mine[0] * douts[0] + mine[1] * douts[1]).sum().backward()
    torch.autograd.backward(oracle, list(torch.tensor(douts)))
    assert_same(ours, theirs)
    for a, expected in zip(mine, oracle, strict=True):
        assert_allclose(a.data, expected.detach(), atol=1e-11)
    for a, expected in zip(weights, (cell.weight_ih, cell.weight_hh, cell.bias_ih), strict=True):
        assert_allclose(a.grad.T, expected.grad, atol=1e-9)


def test_a_graph_far_deeper_than_the_limit_on_recursion(ref):
    x = y = ref.Tensor(1.0)
    for _ in range(depth := 5 * sys.getrecursionlimit()):
        y = y + x
    y.backward()
    assert x.grad == depth + 1


def test_the_handouts_sine_works_with_the_engine(assignment, ref):
    names = {"np": np, "Tensor": ref.Tensor}
    exec(re.search(r"```python\n(def sin.*?)```", (assignment.public / "README.md").read_text(), re.DOTALL)[1], names)
    x = ref.Tensor([0.0, np.pi])
    (names["sin"](x) * np.array([5, 7])).sum().backward()
    assert_allclose(x.grad, [5, -7])


BUGS = {
    "unbroadcast": (", keepdims=True)\n    # END", ")\n    # END"),
    "Tensor.__add__": ("a.data + b.data", "a.data - b.data"),
    "Tensor.__mul__": ("dout * a.data", "dout"),
    "Tensor.__matmul__": ("a.data @ b.data", "a.data @ b.data +"),
    "Tensor.exp": ("dout * power", "power"),
    "Tensor.log": ("dout / self.data", "dout"),
    "Tensor.tanh": ("squashed = np.tanh(self.data)", "raise NotImplementedError"),
    "Tensor.sum": ("np.reshape(dout, totals.shape)", "dout"),
    "Tensor.reshape": ("np.reshape(dout, self.shape)", "dout"),
    "Tensor.__getitem__": ("return share", "return dout"),
    "topological_order": ("return order", "return order[::-1]"),
    "Tensor.backward": ("grads[parent] +=", "grads[parent] ="),
}


@pytest.fixture(scope="module")
def judge(assignment):
    with Judge(assignment.job()) as judge:
        yield judge


@pytest.mark.full
@pytest.mark.parametrize("broken", [*([name] for name in BUGS), list(BUGS)], ids=[*BUGS, "all"])
def test_a_bug_costs_only_its_own_question(assignment, judge, tmp_path, broken):
    text = assignment.solution.text
    for old, new in map(BUGS.get, broken):
        assert text.count(old) == 1
        text = text.replace(old, new)
    (tmp_path / "autodiff.py").write_text(text)
    entries = gradescope(judge.grade(tmp_path / "autodiff.py"))["tests"]
    assert {x["tags"][0] for x in entries if x.get("score", 0) < x.get("max_score", 0)} == set(broken)


@pytest.fixture(params=["reference", "plain loops"])
def right_answer(request, assignment, tmp_path):
    """A file of right answers, fast or slow. Here the slow ones are methods too."""
    if request.param == "reference":
        return assignment.solution.path
    text = (assignment.private / "alternatives.py").read_text()
    chosen = dict(re.findall(r'@alternative\("([\w.]+)"\)\ndef (\w+_by_loops)', text))
    assert list(chosen) == list(assignment.manifest.names)
    text = re.sub(r"^(@alternative|from autograder).*\n|\breference\.(?=\w)", "", text, flags=re.MULTILINE)
    path = tmp_path / assignment.solution.path.name
    path.write_text("\n".join([assignment.solution.text, text, *map(" = ".join, chosen.items())]))
    return path


@pytest.mark.full
def test_experiment(experiment, right_answer, assignment):
    results = experiment(file=right_answer)
    assert results["weight_gradient"] == pytest.approx(-0.318, abs=1e-3)
    assert results["digits"]["accuracy"] >= 0.91
    plain, shut, opened = (results[x] for x in ("plain network", "LSTM with forget bias 0", "LSTM with forget bias 3"))
    assert min(plain["accuracy_by_gap"][0], shut["accuracy_by_gap"][0], *opened["accuracy_by_gap"]) > 0.95
    assert max(plain["accuracy_by_gap"][-1], shut["accuracy_by_gap"][-1]) < 0.4
    assert max(plain["fading"], shut["fading"]) < 1e-6 and opened["fading"] > 0.1
    if right_answer != assignment.solution.path:
        assert not results["digits"]["on_your_engine"] and "stand-in for LSTM" in results


@pytest.mark.full
def test_the_experiment_stops_at_a_wrong_gradient(assignment, tmp_path):
    (tmp_path / "autodiff.py").write_text(assignment.solution.text.replace(*BUGS["Tensor.exp"]))
    options = ["--file", tmp_path / "autodiff.py", "--out", tmp_path]
    done = subprocess.run([sys.executable, "-B", assignment.public / "experiment.py", *options], capture_output=True)
    assert done.returncode == 1 and b"differ from torch's" in done.stderr and b"Traceback" not in done.stderr
