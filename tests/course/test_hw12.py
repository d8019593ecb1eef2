"""The training reference against torch and transformers, the open question's data, and the experiment."""

import doctest
import itertools
import re
import runpy

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from autograder import catalog
from autograder.judge.client import Judge
from hwkit.core.model.probe import pack
from support import lost, results_of, write

SHAPES = [(7, 3), (1, 5), (4, 3, 2, 5), (2, 6, 1, 1)]
# Too slow to be among the alternatives, which every `verify` runs.
NUMBER_BY_NUMBER = """
def norm_by_loops(self, x):
    channels = []
    for c in range(x.shape[1]):
        values = list(x[:, c].flatten())
        mean, var = self.running_mean[c].item(), self.running_var[c].item()
        if self.training:
            old_mean, old_var, mean = mean, var, sum(values) / len(values)
            squares = sum((value - mean) ** 2 for value in values)
            var = squares / len(values)
            self.running_mean[c] = (1 - self.momentum) * old_mean + self.momentum * mean.item()
            self.running_var[c] = (1 - self.momentum) * old_var + self.momentum * squares.item() / (len(values) - 1)
        outputs = [(value - mean) / (var + self.eps) ** 0.5 * self.weight[c] + self.bias[c] for value in values]
        channels.append(torch.stack(outputs).view(x[:, c].shape))
    return torch.stack(channels, dim=1)
BatchNorm.forward = norm_by_loops
"""


@pytest.fixture(autouse=True)
def seeded_on_one_thread():
    """On a busy machine, threads that wait for each other make a small training run many times slower."""
    threads = torch.get_num_threads()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def suite(assignment):
    return runpy.run_path(str(assignment.public / "test_public.py"))


@pytest.fixture
def plain_loops(assignment, ref, tmp_path):
    """The reference, with each answer that has one replaced by its alternative in plain loops."""
    path = assignment.private / "alternatives.py"
    variants = [v for v in catalog.load(path, ref) if "loops" in v.name.lower()]
    text = path.read_text().replace("reference.", "").replace("from autograder.catalog", "# ")
    text = re.sub(r"(?m)^@alternative.*\n", "", text) + "".join(f"{v.question} = {v.name}\n" for v in variants)
    assert len(variants) == 6
    text += NUMBER_BY_NUMBER
    unread = "def classify_glyphs(images, labels, new_images):\n    return labels.repeat(2)\n"
    return write(tmp_path / "loops", {"training.py": assignment.solution.text + text + unread}) / "training.py"


def randn(*shape):
    return torch.randn(shape, dtype=torch.float64)


def assert_same_layer(ours, theirs, shape):
    """Outputs, gradients and buffers, over calls in both modes."""
    for mine, other in zip(ours.double().parameters(), theirs.double().parameters(), strict=True):
        mine.data, other.data = (value := torch.randn_like(mine)), value.clone()
    for training in True, True, False, True, False:
        x, seen = (3 * randn(*shape) + 1).requires_grad_(), []
        for layer in ours, theirs:
            y = layer.train(training)(x)
            buffers = [buffer for buffer in layer.buffers() if buffer.is_floating_point()]
            seen.append([y, *torch.autograd.grad(y.sin().sum(), [x, *layer.parameters()]), *buffers])
        assert_close(*seen)


@pytest.mark.parametrize("shape", SHAPES)
def test_initialisation(ref, shape):
    def drawn(fill, *options):
        torch.manual_seed(1)
        return fill(torch.empty(shape, dtype=torch.float64), *options)

    for gain in 1.0, 5 / 3:
        assert_close(ref.xavier_uniform(drawn(nn.init.uniform_), gain), drawn(nn.init.xavier_uniform_, gain))
    for slope in 0.0, 0.2, 1.0:
        assert_close(ref.he_normal(drawn(nn.init.normal_), slope), drawn(nn.init.kaiming_normal_, slope))


@pytest.mark.parametrize(
    ("name", "oracle", "options"),
    [
        ("Momentum", "SGD", {"momentum": 0.9}),
        ("Momentum", "SGD", {"momentum": 0.0}),
        ("AdamW", "AdamW", {}),
        ("AdamW", "AdamW", {"betas": (0.5, 0.8), "eps": 0.1, "weight_decay": 0.7}),
    ],
)
def test_optimisers(ref, name, oracle, options):
    mine = [nn.Parameter(randn(*shape)) for shape in [*SHAPES, ()]]
    other = [nn.Parameter(param.detach().clone()) for param in mine]
    ours, theirs = getattr(ref, name)(mine, 0.1, **options), getattr(torch.optim, oracle)(other, 0.1, **options)
    for _ in range(40):
        ours.lr = theirs.param_groups[0]["lr"] = torch.rand(()).item() / 5
        for a, b in zip(mine, other, strict=True):
            a.grad = b.grad = torch.randn_like(a) if torch.rand(()) < 0.7 else None
        ours.step()
        theirs.step()
        assert_close(mine, other)


@pytest.mark.parametrize(("warmup", "total", "floor"), [(10, 100, 0.0), (0, 7, 0.1), (6, 7, 0.3)])
def test_schedule(ref, warmup, total, floor):
    from transformers.optimization import get_cosine_with_min_lr_schedule_with_warmup

    optimizer = torch.optim.SGD([nn.Parameter(randn(1))], 0.4)
    schedule = get_cosine_with_min_lr_schedule_with_warmup(optimizer, warmup, total, min_lr=floor)
    for step in range(total + 1):
        assert ref.warmup_cosine(step, 0.4, warmup, total, floor) == pytest.approx(schedule.get_last_lr()[0])
        optimizer.step()
        schedule.step()
    assert ref.warmup_cosine(total + 3, 0.4, warmup, total, floor) == floor


@pytest.mark.parametrize("shape", [(2, 3), (9, 1), (1, 3, 2, 4), (5, 2, 3, 1)])
@pytest.mark.parametrize("options", [{}, {"momentum": 0.7, "eps": 0.5}])
def test_batch_norm(ref, shape, options):
    oracle = nn.BatchNorm1d if len(shape) == 2 else nn.BatchNorm2d
    assert_same_layer(ref.BatchNorm(shape[1], **options), oracle(shape[1], **options), shape)


@pytest.mark.parametrize(("c_out", "stride"), list(itertools.product([3, 5], [1, 2, 3])))
def test_residual_block(ref, c_out, stride):
    from transformers.models.resnet.modeling_resnet import ResNetBasicLayer

    theirs = ResNetBasicLayer(3, c_out, stride)
    theirs._modules["shortcut"] = theirs._modules.pop("shortcut")  # Its parameters come last in ours.
    assert_same_layer(ref.ResidualBlock(3, c_out, stride), theirs, (2, 3, 5, 8))


@pytest.mark.parametrize(("p", "training"), list(itertools.product([0.0, 0.3, 0.9, 1.0], [True, False])))
def test_dropout(ref, p, training):
    x = randn(200, 100)
    expected = functional.dropout(x, p, training)
    assert_close(ref.dropout(x, (expected != 0).double() * 0.99, p, training), expected)
    dropped = (ref.dropout(x, torch.rand_like(x), p, training) == 0).double().mean()
    assert dropped.item() == pytest.approx(p * training, abs=0.02)


@pytest.mark.parametrize(("h", "w"), [(1, 1), (2, 5), (6, 7)])
def test_crop_and_flip(ref, h, w):
    from PIL import Image, ImageOps

    images, flips = torch.randint(256, (12, 3, 6, 7), dtype=torch.uint8), torch.rand(12) < 0.5
    corners = torch.stack([torch.randint(7 - h, (12,)), torch.randint(8 - w, (12,))], dim=1)
    windows = ref.crop_and_flip(images, corners, (h, w), flips)
    for image, (top, left), flip, window in zip(images, corners.tolist(), flips, windows, strict=True):
        cut = Image.fromarray(image.permute(1, 2, 0).numpy()).crop((left, top, left + w, top + h))
        assert np.array_equal(window.permute(1, 2, 0), ImageOps.mirror(cut) if flip else cut)


def test_the_handouts_sessions(assignment):
    text = "".join(re.findall(r"```pycon\n(.*?)```", (assignment.public / "README.md").read_text(), re.DOTALL))
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "handout", None, 0))
    assert result.attempted and not result.failed


def test_each_seed_has_its_own_alphabet(suite):
    first, second = (suite["invent_alphabet"](np.random.RandomState(seed)) for seed in (0, 1))
    assert not any(np.array_equal(a, b) for a in first for b in second)


def test_the_probe_of_the_open_question_holds_no_label_of_a_new_image(suite):
    probes = []
    suite["test_accuracy"].__wrapped__(lambda probe, metric: probes.append(probe), np.random.RandomState(3))
    _, labels, _, truth = suite["glyph_task"](np.random.RandomState(3))
    sent = pack(*probes)
    assert labels.numpy().tobytes() in sent and truth.numpy().tobytes() not in sent and b"RandomState" not in sent


@pytest.mark.full
def test_the_top_tier_is_within_reach_on_many_alphabets(ref, suite):
    for seed in range(100, 112):
        *arguments, truth = suite["glyph_task"](np.random.RandomState(seed))
        accuracy = (ref.classify_glyphs(*arguments) == truth).float().mean().item()
        print(f"seed {seed}: {accuracy:.1%}")
        assert accuracy > 0.93


@pytest.mark.full
def test_plain_loops_are_quick_enough(assignment, plain_loops):
    with Judge(assignment.job()) as judge:
        assert lost(results_of(judge, plain_loops.parent)) == {"classify_glyphs"}


@pytest.mark.full
@pytest.mark.parametrize("loops", [False, True], ids=["reference", "plain loops"])
def test_experiment(experiment, plain_loops, loops):
    results = experiment(file=plain_loops) if loops else experiment()
    assert {f"stand-in for {name}" in results for name in ("BatchNorm", "ResidualBlock", "Momentum")} == {loops}
    assert 0.3 < results["signal, He"] < 3 and 1e-4 < results["signal, Xavier"] < 1e-2
    level, turned = (
        [results[f"valley at {degrees}, {name}"] for name in ("AdamW", "momentum", "plain descent")]
        for degrees in (0, 45)
    )
    assert level == sorted(level) and turned[0] > 1000 * turned[1]
    others = [results[f"accuracy, {name}"] for name in ("neither", "shortcuts only", "normalisation only")]
    assert results["accuracy, both"] > max(0.85, max(others) + 0.15)
    assert loops or results["glyphs"] > 0.94
