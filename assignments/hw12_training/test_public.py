"""The public tests of homework 12. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
import torch

from hwkit.testing import (
    FLOAT32,
    GRADIENTS,
    SECOND_CALL,
    call,
    cases,
    either,
    floats,
    in_float32,
    load,
    randn,
    size_one,
    when,
)

question = pytest.mark.question


def edge(text, cost=0.1, /, *settings, **knobs):
    """A condition that is not paired with the others."""
    return when(text, cost, *settings, alone=True, **knobs)


def uniform(rng, low, high, *shape):
    return floats(rng.uniform(low, high, shape))


def given(**options):
    """The options that are not None. The others keep their defaults."""
    return {name: value for name, value in options.items() if value is not None}


CONVOLUTION = when("the layer is a convolution", 0.35, kernel=[(3, 3), (2, 2)])
OBLONG_FILTER = edge("the filter is not square", kernel=[(2, 5), (3, 1)], within=CONVOLUTION)


@question("xavier_uniform")
def test_xavier_example(check):
    u = floats([[0, 0.25, 0.5, 0.75], [0.9, 0.1, 0.6, 0.5]])
    check(lambda hw: hw.xavier_uniform(u), example=np.array([[-1, -0.5, 0, 0.5], [0.8, -0.8, 0.2, 0]]))


GAIN = when("a gain is given", 0.25, gain=[5 / 3, 0.5])


@cases("xavier_uniform", CONVOLUTION, OBLONG_FILTER, GAIN, size_one("d_out", "d_in"), FLOAT32, SECOND_CALL)
def test_xavier(rng, d_out=[4, 7, 6, 30], d_in=[5, 4, 13, 20], kernel=(), gain=None):
    return call(uniform(rng, 0, 1, d_out, d_in, *kernel), **given(gain=gain))


@question("he_normal")
def test_he_example(check):
    z = floats([[2, -1, 0, 1, 3, -2, 1, 0]])
    check(lambda hw: hw.he_normal(z), example=np.array([[1, -0.5, 0, 0.5, 1.5, -1, 0.5, 0]]))


SLOPE = when("a slope is given", 0.25, slope=[0.3, 0.6, 1.0])


@cases("he_normal", CONVOLUTION, OBLONG_FILTER, SLOPE, size_one("d_out", "d_in"), FLOAT32, SECOND_CALL)
def test_he(rng, d_out=[4, 7, 6, 30], d_in=[5, 4, 13, 20], kernel=(), slope=None):
    return call(randn(rng, d_out, d_in, *kernel), **given(slope=slope))


SCHEDULED = when("lr changes between steps", 0.2, scheduled=True)
IDLE = when("a grad is None", 0.1, idle=True)
REUSED = edge("the gradients are read or overwritten after a step", reused=True, is_cause=False)
SCALAR = edge("a parameter is a single number", shapes=((), (1,), (1, 1)))
RUN = {"shapes": ((2, 3), (4,), (2, 3)), "scheduled": False, "idle": False, "reused": False, "scale": 1}


def optimising(rng, name, options, unseen, steps, *, shapes, scheduled, idle, reused, scale):
    """A probe for the parameters after `steps` steps. Before those come `unseen` others, whose moves are undone."""
    last, first_rate = unseen + steps, rng.uniform(0.1, 0.12)
    starts = [np.array(rng.randn(*shape)) for shape in shapes]
    grads = [scale * rng.uniform(0.5, 2, (last, *shape)) * rng.choice([-1, 1], (last, *shape)) for shape in shapes]
    rates = rng.uniform(0.13, 0.2, last).tolist()
    missing = {(unseen, 0), (unseen + 1, 1), (last - 1, 0)} if idle else set()  # Pairs of a step and a parameter.

    def probe(hw):
        params = [torch.nn.Parameter(floats(start)) for start in starts]
        optimizer = getattr(hw, name)(iter(params), first_rate, **options)
        for step in range(last):
            if scheduled and step:
                optimizer.lr = rates[step]
            for i, param in enumerate(params):
                if step == unseen:
                    param.data.copy_(floats(starts[i]))
                if reused and param.grad is not None:
                    param.grad.copy_(floats(grads[i][step]))
                else:
                    param.grad = None if (step, i) in missing else floats(grads[i][step])
            optimizer.step()
        seen = {f"parameter {i} after step {last}": param.detach() for i, param in enumerate(params)}
        return seen | {f"the grad of parameter {i}": param.grad for i, param in enumerate(params) if reused}

    return probe


def path_of(name, start, grads, *options):
    """A probe for the values that one parameter takes, step by step."""

    def probe(hw):
        param, path = torch.nn.Parameter(floats(start)), {}
        optimizer = getattr(hw, name)([param], *options)
        for step, grad in enumerate(grads, 1):
            param.grad = floats(grad)
            optimizer.step()
            path[f"the parameter after step {step}"] = param.detach().clone()
        return path

    return probe


def after_each_step(*values):
    return {f"the parameter after step {step}": np.array(value) for step, value in enumerate(values, 1)}


@question("Momentum")
def test_momentum_example(check):
    probe = path_of("Momentum", [0, 0], [[1, 1], [1, -1], [1, 1]], 0.1, 0.5)
    check(probe, example=after_each_step([-0.1, -0.1], [-0.25, -0.05], [-0.425, -0.125]))


@cases("Momentum", when("a momentum is given", 0.25, momentum=[0.5, 0.0]), SCHEDULED, IDLE, REUSED, SCALAR, knobs=RUN)
def test_momentum(check, rng, steps=[3, 4, 5, 12], momentum=None, **run):
    check(optimising(rng, "Momentum", given(momentum=momentum), 0, steps, **run))


@question("AdamW")
def test_adamw_example(check):
    probe = path_of("AdamW", [0, 0], [[100, 0.01], [100, -0.01]], 0.1, (0.5, 0.75), 1e-8, 0.0)
    check(probe, example=after_each_step([-0.1, -0.1], [-0.2, -0.067]), within=0.0005)


EARLY = when("the optimizer has taken only a few steps", 0.35, unseen=0, betas=[(0.5, 0.7), (0.9, 0.6)], is_cause=False)
DECAY = when("there is weight decay", 0.3, weight_decay=[1.5, 3.0])


@cases(
    "AdamW",
    EARLY,
    DECAY,
    SCHEDULED,
    IDLE,
    REUSED,
    SCALAR,
    edge("eps is not small beside the gradients", 0.1, {"scale": 1e-8}, {"eps": 0.5}, {"scale": 0}, within=EARLY),
    edge(
        "the options have their defaults",
        betas=None,
        weight_decay=None,
        steps=[1, 9],
        within=DECAY.only_within(EARLY),
        worded="betas or weight_decay is left out",
    ),
    knobs=RUN,
)
def test_adamw(check, rng, unseen=12, steps=[3, 4], betas=(0.25, 0.15), eps=None, weight_decay=0.0, **run):
    """After 12 steps with such small betas, the averages have forgotten how they began."""
    check(optimising(rng, "AdamW", given(betas=betas, eps=eps, weight_decay=weight_decay), unseen, steps, **run))


@question("warmup_cosine")
def test_schedule_example(check):
    rates = {"step 5": 0.2, "step 10": 0.4, "step 40": 0.3, "step 70": 0.1}
    check(lambda hw: {key: hw.warmup_cosine(int(key.split()[1]), 0.4, 10, 100) for key in rates}, example=rates)


RISING = when("the step lies in the warm-up", 0.35, rising=True)
FALLING = when("the warm-up is over", 0.65, rising=False)
FLOOR = when("a floor is given", 0.2, floor=True)
BEYOND = when("the step lies beyond total", 0.15, at=["just after", "long after"], within=FALLING)
UNWARMED = edge("warmup is 0", warmed=False, at=[None, "peak"], within=FALLING)


@cases(
    "warmup_cosine",
    either(RISING, FALLING),
    FLOOR,
    BEYOND,
    BEYOND.only_within(FLOOR),
    UNWARMED,
    edge("the step is 0, warmup or total", at="start", within=RISING),
    edge("the step is 0, warmup or total", at=["peak", "end"], within=FALLING),
)
def test_schedule(rng, rising=True, at=None, warmed=True, floor=False):
    peak, warmup, length = rng.uniform(0.05, 0.5), warmed * int(rng.randint(10, 40)), int(rng.randint(60, 200))
    total, share = warmup + length, rng.uniform(0.15, 0.4) + 0.45 * rng.randint(2)
    inside = round(share * warmup) if rising else warmup + round(share * length)
    named = {"start": 0, "peak": warmup, "end": total, "just after": total + 5, "long after": total + length}
    return call(named.get(at, inside), peak, warmup, total, *[peak * rng.uniform(0.1, 0.3)] * floor)


@question("BatchNorm.forward")
def test_batch_norm_example(check):
    def probe(hw):
        norm = hw.BatchNorm(2).double()
        result = norm(floats([[1, 10], [3, 30]]))
        return {"result": result, "running_mean": norm.running_mean, "running_var": norm.running_var}

    expected = {"result": [[-1.0, -1.0], [1.0, 1.0]], "running_mean": [0.2, 2.0], "running_var": [1.1, 20.9]}
    check(probe, example={name: np.array(value) for name, value in expected.items()}, within=1e-4)


def batch_of(rng, shape, scale):
    """Each channel has a mean and a spread of its own. Also returns the same numbers with mean 0 and spread 1."""
    axes, each = (0, *range(2, len(shape))), (shape[1],) + (1,) * (len(shape) - 2)
    z = rng.randn(*shape)
    if z.size > shape[1]:
        z = (z - z.mean(axes, keepdims=True)) / z.std(axes, keepdims=True)
    return floats(scale * (z * rng.uniform(2, 4, each) + rng.uniform(1, 3, each) * rng.choice([-1, 1], each))), z


TRAINING = when("self.training is True", 0.7, training=True)
EVALUATING = when("self.training is False, as after .eval()", 0.3, training=False)
IMAGES = when("x has four axes", 0.25, N=[3, 2], image=[(10, 11), (12, 13)])
AFFINE = when("weight and bias are not 1 and 0", 0.25, affine=True, worded="weight is not 1 or bias is not 0")
TRACKED = when("the running statistics are read afterwards", 0.25, tracked=True, is_cause=False)
FEW = edge("the batch is so small that n and n - 1 differ", N=[4, 2], within=TRAINING, is_cause=False)
EPS = edge("eps is not small beside the variance", 0.1, {"scale": [1e-3, 1e-3]}, {"eps": [3.0, 5.0]})
DIFFERENTIATED = edge("gradients are taken through the layer", 0.25, differentiated=True, within=AFFINE)
HISTORY = edge("the running statistics must not require gradients", history=True, within=TRAINING, is_cause=False)
MOMENTUM = edge("a momentum is given", momentum=[0.6, 0.3], within=TRACKED.only_within(TRAINING))


@cases(
    "BatchNorm.forward",
    either(TRAINING, EVALUATING),
    IMAGES,
    AFFINE,
    TRACKED,
    FEW,
    FEW.only_within(TRACKED),
    MOMENTUM,
    EPS,
    DIFFERENTIATED,
    HISTORY,
    # Many answers treat images in a branch of their own.
    *IMAGES.beside(FEW.using(image=(2, 3)).only_within(TRACKED), MOMENTUM, EPS, DIFFERENTIATED, HISTORY),
    edge("an axis has size 1", C=1),
    edge("an axis has size 1", N=1, within=EVALUATING),
    edge("an axis has size 1", N=1, image=(15, 20), within=IMAGES),
    edge("x is float32", single=True),
    knobs={"N": 300, "C": [2, 4], "image": (), "scale": 1, "momentum": None, "eps": None, "training": True}
    | dict.fromkeys(["affine", "tracked", "differentiated", "history", "single"], False),
    count=3,
)
def test_batch_norm(check, rng, *, N, C, image, scale, training, affine, tracked, differentiated, history, **more):
    (earlier, _), (x, z) = (batch_of(rng, (N, C, *image), scale) for _ in range(2))
    weights = {"running_mean": scale * uniform(rng, 0.5, 2, C), "running_var": scale**2 * uniform(rng, 1.5, 2.5, C)}
    if affine:
        weights |= {"weight": uniform(rng, 1.2, 2, C) * floats(np.resize([1, -1], C)), "bias": uniform(rng, 0.3, 1, C)}
    upstream = 0.5 + 0.5 * floats(z) + randn(rng, *x.shape)  # It leans on the batch's mean and on its variance.
    if more["single"]:
        x, weights = in_float32((x, weights))
    options = given(momentum=more["momentum"], eps=more["eps"])

    def probe(hw):
        norm = load(hw.BatchNorm(C, **options), weights).train(training)
        if tracked:
            norm(earlier)
        seen = {"result": norm(x.requires_grad_(differentiated or history))}
        if tracked:
            seen |= {f"{name} after two calls": getattr(norm, name) for name in ("running_mean", "running_var")}
        if history:
            seen |= {f"{name}.requires_grad": buffer.requires_grad for name, buffer in norm.named_buffers()}
        if differentiated:
            (seen["result"] * upstream).sum().backward()
            seen |= {f"gradient of {name}": leaf.grad for name, leaf in [("x", x), *norm.named_parameters()]}
        return seen

    # A large batch is compared too coarsely to tell n from n - 1, so that this slip costs only the small batches.
    coarse = training and x.numel() >= 300 * C
    check(probe, rtol=(1e-2 if differentiated else 5e-3) if coarse else 1e-4, exact_dtype=more["single"])


PROJECTED = when("there is a projection", 0.35, {"c_out": 5}, {"stride": 2}, {"c_out": 2, "stride": 3})
CLIPPED = when(
    "the last ReLU has something to remove",
    0.25,
    lift=0,
    worded="norm2's output, or its sum with the shortcut, has negative numbers",
)


@cases("ResidualBlock.forward", PROJECTED, CLIPPED, GRADIENTS, GRADIENTS.only_within(PROJECTED), size_one("N", "W"))
def test_residual_block(rng, N=[2, 4], c_in=3, c_out=3, H=[5, 4], W=[6, 7], stride=1, lift=30):
    """A large bias in norm2 lifts the whole sum above zero."""
    weights = {"conv1.weight": randn(rng, c_out, c_in, 3, 3), "conv2.weight": randn(rng, c_out, c_out, 3, 3)}
    norms = ["norm1", "norm2"]
    if stride != 1 or c_in != c_out:
        weights["projection.0.weight"] = randn(rng, c_out, c_in, 1, 1)
        norms.append("projection.1")
    for norm in norms:
        weights[f"{norm}.weight"] = uniform(rng, 0.5, 1.5, c_out)
        weights[f"{norm}.bias"] = uniform(rng, -0.3, 0.3, c_out) + lift * (norm == "norm2")
    return call(randn(rng, N, c_in, H, W)).on(c_in, c_out, stride, weights=weights)


@question("dropout")
def test_dropout_example(check):
    x, u = floats([3, 6, -9, 12]), floats([0.7, 0.1, 0.3, 0.9])
    check(lambda hw: hw.dropout(x, u, 0.25), example=np.array([4.0, 0.0, -12.0, 16.0]))


RESTING = when("training is False", 0.3, training=False)
CERTAIN = when("p is 0 or 1", 0.1, p=[0.0, 1.0])


@cases(
    "dropout",
    RESTING,
    CERTAIN,
    edge("an entry of u equals p", 0.05, p=[0.25, 0.75], tied=True),
    edge("an axis has size 1", shape=[(1, 9), (9, 1)]),
    GRADIENTS,
    GRADIENTS.only_within(RESTING),
    FLOAT32,
    SECOND_CALL,
)
def test_dropout(
    rng, shape=[(3, 5), (11,), (2, 3, 4), (2, 3, 5, 4)], p=[0.3, 0.6, 0.15, 0.8], tied=False, training=None
):
    """The share of u that lies below p is never p itself."""
    u = rng.uniform(0.01, 0.99, shape)
    below = rng.permutation(u.size).reshape(shape) < u.size * (0.45 if p != 0.6 else 0.3)
    if 0 < p < 1:
        u = np.where(below, p * u, p if tied else p + (1 - p) * u)
    return call(randn(rng, *shape), floats(u), p, **given(training=training))


@question("crop_and_flip")
def test_crop_example(check):
    images = torch.arange(24, dtype=torch.float64).reshape(2, 1, 3, 4)
    corners, flips = torch.tensor([[0, 1], [1, 0]]), torch.tensor([False, True])
    expected = np.array([[[[1.0, 2, 3], [5, 6, 7]]], [[[18, 17, 16], [22, 21, 20]]]])
    check(lambda hw: hw.crop_and_flip(images, corners, (2, 3), flips), example=expected)


@cases(
    "crop_and_flip",
    when("some windows are mirrored", 0.3, mirrored=True),
    when(
        "the images and windows are not square",
        0.2,
        frame=[(7, 10), (11, 6)],
        size=[(2, 5), (4, 3)],
        worded="the images or the windows are not square",
    ),
    when("a window touches the border", 0.1, touching=True),
    edge("an axis has size 1", 0.1, {"N": 1}, {"C": 1}, {"size": (1, 1)}),
    FLOAT32,
    SECOND_CALL,
)
def test_crop(rng, N=[2, 5, 5, 20], C=[3, 2], frame=(9, 9), size=(4, 4), mirrored=False, touching=False):
    """The first window is off centre, and its row differs from its column and from the second window's."""
    room = np.subtract(frame, size)
    corners = rng.randint(1, room, (N, 2))
    corners[:2] = [[0, 0], room] if touching else [[2, 1], [1, 2]][:N]
    flips = mirrored & (np.arange(N) % 3 == 0)
    return call(randn(rng, N, C, *frame), torch.from_numpy(corners), size, torch.from_numpy(flips))


def strokes():
    """The 20 lines between neighbouring points of a 3 x 3 lattice, each on 7 x 7 pixels."""
    lines, along = [], np.arange(4)
    for row, column in np.ndindex(3, 3):
        for down, right in (0, 1), (1, 0), (1, 1), (1, -1):
            if row + down < 3 and 0 <= column + right < 3:
                lines.append(np.zeros((7, 7)))
                lines[-1][3 * row + down * along, 3 * column + right * along] = 1
    return np.array(lines)


def invent_alphabet(rng):
    """Ten glyphs of six strokes. Any two differ in 14 pixels or more, mirrored or not."""
    lines, glyphs = strokes(), []
    while len(glyphs) < 10:
        glyph = lines[rng.permutation(len(lines))[:6]].max(axis=0)
        distances = [np.abs(side - other).sum() for other in glyphs for side in (glyph, glyph[:, ::-1])]
        if glyph.any(axis=0).all() and glyph.any(axis=1).all() and min(distances, default=14) >= 14:
            glyphs.append(glyph)
    return np.array(glyphs)


def write_glyphs(rng, alphabet, count):
    """Images of shape (count, 1, 14, 14), and their labels."""
    labels, pixels = rng.randint(10, size=count), np.zeros((count, 14, 14))
    for ink in alphabet[labels], strokes()[rng.randint(20, size=count)]:
        for image, marks, (top, left) in zip(pixels, ink, rng.randint(8, size=(count, 2))):
            image[top : top + 7, left : left + 7] += marks
    mirrored = rng.rand(count) < 0.5
    pixels[mirrored] = pixels[mirrored, :, ::-1]
    noisy = pixels.clip(max=1) + 0.4 * rng.randn(*pixels.shape)
    return torch.from_numpy(noisy[:, None]).float(), torch.from_numpy(labels).long()


def glyph_task(rng):
    """Training images and labels, then new images and their labels. `rng` is a numpy RandomState."""
    alphabet = invent_alphabet(rng)
    return *write_glyphs(rng, alphabet, 1000), *write_glyphs(rng, alphabet, 2000)


@cases("classify_glyphs", count=1)
def test_accuracy(measure, rng):
    images, labels, new_images, truth = glyph_task(rng)
    measure(lambda hw: hw.classify_glyphs(images, labels, new_images), lambda read: np.mean(read == truth.numpy()))
