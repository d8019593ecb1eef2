"""The convolution reference against torch and scipy, plain loops, and the experiment."""

import doctest
import inspect
import itertools
import re
import runpy
import subprocess

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage, signal
from torch.nn import functional

from autograder.judge.client import Judge
from hwkit.lab import LabError
from support import results_of

GEOMETRIES = list(itertools.product([(1, 1), (3, 2), (2, 5), (7, 3)], [1, 2, 3, 4], [0, 1, 3]))
PLAIN_LOOPS = {
    "conv_output_size": "size_by_loops",
    "parameter_counts": "counts_by_loops",
    "conv2d_forward": "forward_by_seven_loops",
    "conv2d_backward": "backward_by_seven_loops",
    "max_pool2d_forward": "pool_by_loops",
    "max_pool2d_backward": "unpool_by_loops",
    "gaussian_blur": "blur_through_seven_loops",
    "sobel_magnitude": "sobel_through_seven_loops",
    "global_pool": "global_by_loops",
    "shift_images": "shift_by_loops",
    "equivariance_error": "equivariance_by_loops",
    "invariance_error": "invariance_by_loops",
}


@pytest.fixture
def random():
    return np.random.RandomState(0)


@pytest.fixture
def plain_loops(assignment, tmp_path):
    """A submission written in plain loops."""
    alternatives = runpy.run_path(str(assignment.private / "alternatives.py"))
    names = ["first_maximum", *PLAIN_LOOPS.values()]
    sources = [inspect.getsource(alternatives[name]) for name in names]
    text = "\n".join(re.sub(r"^@alternative.*", "", source) for source in sources)
    for question, name in PLAIN_LOOPS.items():
        text = re.sub(rf"\b{name}\b", question, text)
    path = tmp_path / "convolution.py"
    path.write_text("import math\nimport numpy as np\n" + text)
    return path


def leaves(*arrays):
    return [torch.tensor(array, requires_grad=True) for array in arrays]


def moved(x, down, right):
    return ndimage.shift(x, (0, 0, down, right), order=0, mode="grid-constant")


@pytest.mark.parametrize(("kernel", "stride", "padding"), GEOMETRIES)
def test_convolution_against_autograd(ref, random, kernel, stride, padding):
    x, w, b = random.randn(2, 3, 7, 10), random.randn(4, 3, *kernel), random.randn(4)
    inputs = leaves(x, w, b)
    out = functional.conv2d(*inputs, stride, padding)
    dout = random.randn(*out.shape)
    (out * torch.from_numpy(dout)).sum().backward()
    assert ref.conv_output_size(7, kernel[0], stride, padding) == out.shape[2]
    assert_allclose(ref.conv2d_forward(x, w, b, stride, padding), out.detach().numpy(), atol=1e-12, strict=True)
    for gradient, leaf in zip(ref.conv2d_backward(dout, x, w, stride, padding), inputs, strict=True):
        assert_allclose(gradient, leaf.grad.numpy(), atol=1e-12, strict=True)
    layers = torch.nn.Linear(x[0].size, out[0].numel()), torch.nn.Conv2d(3, 4, kernel)
    counts = tuple(sum(parameter.numel() for parameter in layer.parameters()) for layer in layers)
    assert ref.parameter_counts(x.shape[1:], 4, kernel, stride, padding) == counts


def test_convolution_is_scipys_correlation(ref, random):
    x, w = random.randn(1, 3, 7, 10), random.randn(1, 3, 3, 2)
    assert_allclose(ref.conv2d_forward(x, w, np.zeros(1)), signal.correlate(x, w, "valid"))


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize(("size", "stride"), list(itertools.product([1, 2, 3, 7], [1, 2, 3])))
def test_pooling_against_autograd(ref, random, size, stride, ties):
    x = random.randint(-2, 1, (2, 3, 7, 10)).astype(float) if ties else random.randn(2, 3, 7, 10)
    [leaf] = leaves(x)
    out = functional.max_pool2d(leaf, size, stride)
    dout = random.randn(*out.shape)
    (out * torch.from_numpy(dout)).sum().backward()
    assert_array_equal(ref.max_pool2d_forward(x, size, stride), out.detach().numpy(), strict=True)
    assert_allclose(ref.max_pool2d_backward(dout, x, size, stride), leaf.grad.numpy(), atol=1e-12, strict=True)


@pytest.mark.parametrize(("size", "sigma"), [(1, 1.0), (3, 0.5), (5, 1.0), (11, 2.5)])
def test_blur(ref, random, size, sigma):
    image = random.randn(7, 10)
    expected = ndimage.gaussian_filter(image, sigma, mode="constant", radius=size // 2)
    assert_allclose(ref.gaussian_blur(image, size, sigma), expected, strict=True)


def test_sobel(ref, random):
    image = random.randn(7, 10)
    expected = ndimage.generic_gradient_magnitude(image, ndimage.sobel)[1:-1, 1:-1]
    assert_allclose(ref.sobel_magnitude(image), expected, strict=True)


@pytest.mark.parametrize(
    ("mode", "pool"), [("max", functional.adaptive_max_pool2d), ("mean", functional.adaptive_avg_pool2d)]
)
def test_global_pooling(ref, random, mode, pool):
    x = random.randn(2, 3, 7, 10)
    assert_allclose(ref.global_pool(x, mode), pool(torch.from_numpy(x), 1).flatten(1).numpy(), strict=True)


def test_shifts(ref, random):
    x = random.randn(2, 3, 4, 5)
    for down, right in itertools.product(range(-6, 7), repeat=2):
        assert_array_equal(ref.shift_images(x, down, right), moved(x, down, right), strict=True)


def test_errors_under_shifts(ref, random):
    x, w = random.randn(2, 3, 8, 11), torch.from_numpy(random.randn(4, 3, 3, 3))

    def layer(images):
        return functional.conv2d(torch.tensor(images), w, stride=2, padding=1).numpy()

    def distance(a, b):
        return torch.dist(torch.tensor(a), torch.tensor(b), torch.inf).item()

    assert_allclose(
        ref.equivariance_error(layer, x, 2, -4, 2), distance(layer(moved(x, 2, -4)), moved(layer(x), 1, -2))
    )
    shifts = [(1, 0), (-2, 3)]
    worst = max(distance(layer(moved(x, *shift)), layer(x)) for shift in shifts)
    assert_allclose(ref.invariance_error(layer, x, shifts), worst)
    roomy = np.pad(x, [(0, 0), (0, 0), (6, 6), (6, 6)])
    assert ref.equivariance_error(layer, roomy, 2, -4, 2) < 1e-12


@pytest.mark.full
def test_seven_loops_earn_full_marks(assignment, plain_loops):
    with Judge(assignment.job()) as judge:
        assert results_of(judge, plain_loops)["score"] == 100


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "I;16"])
def test_own_photo_reads_alike_however_saved(given, tmp_path, mode):
    pattern = np.indices((12, 20)).sum(0) % 2
    Image.fromarray((255 * pattern).astype(np.uint8)).convert(mode).save(tmp_path / "photo.png")
    assert_allclose(given("experiment").read_photo(tmp_path / "photo.png"), pattern)


def test_unusable_photos_are_explained(given, tmp_path):
    (tmp_path / "text.png").write_text("not a picture")
    Image.new("L", (900, 9)).save(tmp_path / "strip.png")
    for name in ("text.png", "strip.png", "missing.png"):
        with pytest.raises(LabError, match=name):
            given("experiment").read_photo(tmp_path / name)


def test_the_lesson_on_einsum_runs_as_printed(assignment):
    code = "\n".join(re.findall(r"```pycon\n(.*?)```", (assignment.public / "README.md").read_text("utf-8"), re.S))
    failed, attempted = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(code, {}, "einsum", None, 0))
    assert attempted and not failed


@pytest.mark.full
def test_experiment_refuses_slow_code_that_is_wrong(experiment, plain_loops, capfd):
    plain_loops.write_text(plain_loops.read_text().replace("dx[n, c, row, column] +=", "dx[n, c, row, column] ="))
    with pytest.raises(subprocess.CalledProcessError):
        experiment(file=plain_loops)
    assert "differs from it in conv2d_backward. Run" in capfd.readouterr().err


@pytest.mark.full
def test_experiment(experiment, right_answer):
    results = experiment(file=right_answer)
    assert results["linear_gap"] < 1e-12 and results["relu_gap"] > 0.1
    assert [error < 1e-12 for error in results["shift_errors"].values()] == [True, True, False, True, False, False]
    cnn, mlp = (results[name]["accuracy_by_shift"] for name in ("cnn", "mlp"))
    assert cnn[0] >= 0.94 and cnn[3] >= 0.85 * cnn[0]
    assert mlp[0] >= 0.91 and mlp[3] < 0.5 * mlp[0]
