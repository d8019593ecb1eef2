"""The public tests of homework 3. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest

from hwkit.testing import SECOND_CALL, call, cases, either, large, size_one, tiny, when

question = pytest.mark.question


def picture(*rows):
    """A batch of one image of one channel, from rows of digits."""
    return np.array([[[[float(digit) for digit in row] for row in rows]]])


def distinct(rng, *shape):
    """Numbers of both signs that lie well apart, and that float32 holds exactly."""
    count = int(np.prod(shape))
    return (rng.permutation(count).reshape(shape) - count // 2) / 64


def side(windows, kernel, stride, padding=0, spare=0):
    """The length of an axis with this many windows, and `spare` positions after the last."""
    return (windows - 1) * stride + kernel + min(spare, stride - 1) - 2 * padding


def options(stride, padding):
    """Those that differ from their defaults, so that the defaults are tested too."""
    return ({"stride": stride} if stride != 1 else {}) | ({"padding": padding} if padding else {})


HANDOUT_IMAGE = picture("100001", "010010", "001100", "100010", "010010", "001010")
HANDOUT_GAUSSIAN = (
    np.array([[1, 4, 7, 4, 1], [4, 16, 26, 16, 4], [7, 26, 41, 26, 7], [4, 16, 26, 16, 4], [1, 4, 7, 4, 1]]) / 273
)
STRIDED = when("the stride is above 1", 0.35, stride=[2, 3])
LEFTOVERS = when("rows or columns are left over", 0.15, spare=1, within=STRIDED)
GAPS = when("the stride leaves gaps between windows", 0.1, stride=[5, 7], within=STRIDED, alone=True)
PADDED = when("there is padding", 0.35, padding=[1, 2])
UNPADDED = when("padding is 0", 0.15, padding=0)
OBLONG = when(
    "the image or the filter is not square", 0.3, kernel=[(2, 3), (4, 2), (3, 3)], out=[(5, 7), (6, 5), (5, 8)]
)
WIDE_BORDER = when(
    "the padding is as wide as the filter or the image",
    0.1,
    padding=[3, 2],
    kernel=[(2, 2), (5, 5)],
    out=[(8, 8), (2, 2)],
    within=PADDED,
    alone=True,
)
THIN = when("an axis has size 1", 0.1, {"N": 1}, {"C": 1}, {"F": 1}, {"kernel": (1, 1), "out": (1, 1)}, alone=True)
THIN_AND_OBLONG = when(
    "an axis has size 1", 0.1, kernel=[(1, 3), (4, 1)], out=[(4, 1), (1, 3)], within=OBLONG, alone=True
)


@question("conv_output_size")
def test_output_size_worked_examples(check):
    check(lambda hw: hw.conv_output_size(6, 3), example=4)
    check(lambda hw: hw.conv_output_size(32, 5), example=28)


@cases(
    "conv_output_size",
    STRIDED,
    when("positions are left over", 0.2, stride=[2, 3, 4, 7], spare=[1, 1, 3, 2], within=STRIDED),
    when("there is padding", 0.35, padding=[1, 3]),
    when("only one window fits", 0.1, windows=1, kernel=[7, 8]),
)
def test_output_size(rng, windows=None, kernel=[3, 2, 1, 5], stride=1, padding=0, spare=0):
    windows, kernel = windows or int(rng.randint(8, 300)), kernel + (windows == 1) * int(rng.randint(99))
    return call(side(windows, kernel, stride, padding, spare), kernel, **options(stride, padding))


@question("parameter_counts")
def test_parameter_counts_examples(check):
    check(lambda hw: hw.parameter_counts((1, 32, 32), 6, (5, 5)), example=(4_821_600, 156))
    check(lambda hw: hw.parameter_counts((3, 4, 5), 2, (4, 5)), example=(122, 122))


@cases(
    "parameter_counts", STRIDED, LEFTOVERS, PADDED, OBLONG, size_one("C", "F"), large(out=(300, 300), F=48, cost=0.1)
)
def test_parameter_counts(rng, C=[2, 3], F=0, kernel=[(3, 3), (5, 5)], out=(5, 5), stride=1, padding=0, spare=0):
    more = int(rng.randint(9))
    H, W = (side(n + more, k, stride, padding, spare) for n, k in zip(out, kernel))
    return call((C, H, W), F or int(rng.randint(4, 30)), kernel, **options(stride, padding))


def convolution(rng, N, C, F, kernel, out, stride, padding, spare, scale):
    """x, w, b and an upstream gradient. At scale 1 they have both signs, and every result is near 1 in size."""
    out = [max(n, 2 + (2 * padding - k) // stride) for n, k in zip(out, kernel)]  # So that the image has a pixel.
    H, W = (side(n, k, stride, padding, spare) for n, k in zip(out, kernel))
    x, w, dout = rng.randn(N, C, H, W), rng.randn(F, C, *kernel), rng.randn(N, F, *out) + 0.3
    if scale != 1:  # No sum cancels, so rounding stays small beside it.
        x, w, dout = scale * abs(x), abs(w), scale * abs(dout)
    b = rng.uniform(1, 2, F) * (-1) ** np.arange(F)
    return x, w / np.sqrt(w[0].size), b, dout / np.sqrt(dout[:, 0].size)


LAYER = {"N": 2, "C": [3, 3, 4, 2], "F": [4, 5, 3, 6], "kernel": [(2, 2), (3, 3), (3, 3), (5, 5)]}
LAYER |= {"out": [(5, 5), (6, 6), (5, 5), (8, 8)], "stride": 1, "padding": 0, "spare": 0, "scale": 1}
CONVOLVING = (
    STRIDED,
    LEFTOVERS,
    GAPS,
    WIDE_BORDER,
    OBLONG,
    THIN,
    THIN_AND_OBLONG,
    large(scale=[1e4, -1e4], cost=0.1),
    SECOND_CALL,
)


@question("conv2d_forward")
@pytest.mark.parametrize(
    ("w", "expected"),
    [
        (2 * np.eye(3) - 1, [[3, -1, -3, -1], [-3, 1, 0, -3], [-3, -3, 0, 1], [3, -2, -2, -1]]),
        ([[-1.0, 1, -1]] * 3, [[-1, -1, -1, -1], [-1, -1, -2, 1], [-1, -1, -2, 1], [-1, 0, -4, 3]]),
        (picture("120", "003", "000"), [[1, 0, 3, 0], [5, 4, 0, 2], [0, 2, 6, 1], [1, 0, 3, 2]]),
    ],
    ids=["diagonal", "vertical", "not flipped"],
)
def test_conv_worked_examples(check, w, expected):
    w = np.reshape(w, (1, 1, 3, 3))
    check(lambda hw: hw.conv2d_forward(HANDOUT_IMAGE, w, np.zeros(1)), example=[[expected]])


BIASED = when("the biases are not 0", 0.4, bias=1)


@cases("conv2d_forward", either(UNPADDED, PADDED), *CONVOLVING, BIASED, knobs=LAYER)
def test_conv_forward(rng, bias=0, **layer):
    x, w, b, _ = convolution(rng, **layer)
    return call(x, w, bias * b, **options(layer["stride"], layer["padding"]))


@question("conv2d_backward")
def test_conv_backward_handout_example(check):
    x, w, dout = picture("1234"), picture("52"), np.array([[[[1.0, -2.0, 3.0]]]])
    check(lambda hw: hw.conv2d_backward(dout, x, w), example=([[[[5, -8, 11, 6]]]], [[[[6, 8]]]], [2]))


ZEROS = when("some numbers are exactly 0", 0.1, zeros=True, alone=True)


@cases("conv2d_backward", either(UNPADDED, PADDED), *CONVOLVING, ZEROS, knobs=LAYER)
def test_conv_backward(rng, zeros=False, **layer):
    x, w, _, dout = convolution(rng, **layer)
    if zeros:
        x[:, :, ::2], w[:, :, 0, 1], dout[:, :, :, ::3] = 0, 0, 0
    return call(dout, x, w, **options(layer["stride"], layer["padding"]))


POOL = {"N": 2, "C": [3, 4], "size": [2, 3, 2, 4], "out": [(2, 2), (3, 3), (4, 4), (3, 3)], "gap": 0, "spare": 0}
OVERLAPS = when("windows overlap", 0.35, size=[2, 3, 3], gap=[-1, -1, -2])
WIDE = when("the image is not square", 0.3, out=[(2, 5), (4, 3)])
POOLING = (
    OVERLAPS,
    WIDE,
    when("an axis has size 1", 0.1, out=[(1, 3), (3, 1)], size=[3, 1], within=WIDE, alone=True),
    when("the stride leaves gaps between windows", 0.15, gap=[1, 5]),
    when("rows or columns are left over", 0.15, {"spare": 1}, {"spare": 2, "size": 3}),
    when("an axis has size 1", 0.1, {"N": 1}, {"C": 1}, {"out": (1, 1)}, {"size": 1}, alone=True),
    SECOND_CALL,
)
NEGATIVE = when(
    "all the numbers are negative",
    0.2,
    level=-8,
    alone=True,
    worded="all the numbers of a window or a channel are negative",
)
FAR_BELOW = when("the numbers are hugely negative", 0.05, level=-8, scale=[1024, 2.0**100], within=NEGATIVE, alone=True)


def pooling(rng, N, C, size, out, gap, spare):
    """x, the size, the stride and an upstream gradient. Each window has a positive maximum."""
    x = distinct(rng, N, C, *(side(n, size, size + gap, 0, spare) for n in out))
    corners = x[:, :, size - 1 :: size + gap, size - 1 :: size + gap]
    corners[...] = abs(corners) + 1 / 128 + (corners < 0) / 256
    return x, size, size + gap, rng.randn(N, C, *out)


@question("max_pool2d_forward")
def test_pool_handout_example(check):
    x = np.array([[[[3.0, -1, -3, -1], [-3, 1, 0, -3], [-3, -3, 0, 1], [3, -2, -2, -1]]]])
    check(lambda hw: hw.max_pool2d_forward(x, 2, 2), example=[[[[3, 0], [3, 1]]]])


@cases("max_pool2d_forward", *POOLING, NEGATIVE, FAR_BELOW, knobs=POOL)
def test_pool_forward(rng, level=0, scale=1, **pool):
    x, size, stride, _ = pooling(rng, **pool)
    return call(scale * (x + level), size, stride)


@question("max_pool2d_backward")
def test_pool_backward_handout_example(check):
    x, dout = picture("170", "727"), np.array([[[[2.0, 3.0]]]])
    check(lambda hw: hw.max_pool2d_backward(dout, x, 2, 1), example=[[[[0, 5, 0], [0, 0, 0]]]])


TIES = when("several pixels tie for the maximum", 0.1, ties=True)
CLOSE = when(
    "the pixels differ only slightly",
    0.1,
    {"scale": 2.0**-40},
    {"level": 4096},
    alone=True,
    worded="some pixels differ only slightly",
)


@cases("max_pool2d_backward", *POOLING, TIES, CLOSE, NEGATIVE, FAR_BELOW, knobs=POOL)
def test_pool_backward(rng, ties=False, level=0, scale=1, **pool):
    x, size, stride, dout = pooling(rng, **pool)
    if ties:  # A flat channel, and one whose first maximum by rows is not the first by columns.
        x = rng.randint(1, 4, x.shape).astype(float)
        x[0, 0], x[1, 0, 0, 1], x[1, 0, 1, 0] = 1, 5, 5
    return call(dout, scale * (x + level), size, stride)


@question("gaussian_blur")
def test_blur_of_one_pixel_is_near_the_handouts_filter(check):
    image = picture("00000", "00000", "00100", "00000", "00000")[0, 0]
    check(lambda hw: hw.gaussian_blur(image, 5, 1.0), example=HANDOUT_GAUSSIAN, within=0.0125)


BORDER = when("the image is not black near its border", 0.35, frame=0)


@cases(
    "gaussian_blur",
    BORDER,
    when("the filter is larger than the image", 0.15, H=[3, 2], W=[4, 7], size=[7, 9], sigma=2.5, within=BORDER),
    when(
        "the Gaussian is narrow beside the filter",
        0.1,
        sigma=[0.4, 1.12],
        size=[3, 11],
        H=1,
        W=1,
        level=[1, 40],
        is_cause=False,
    ),
    when("an axis has size 1", 0.1, {"H": 1}, {"W": 1}, {"size": 1}, within=BORDER, alone=True),
    large(level=[700, -700], cost=0.1),
    SECOND_CALL,
)
def test_blur(rng, H=[2, 5, 4, 8], W=[3, 4, 4, 9], size=[3, 5, 3, 7], sigma=[0.8, 1.3, 2.0, 2.4], frame=1, level=0):
    return call(np.pad(rng.randn(H, W) + level, frame * (size // 2)), size, sigma)


@question("sobel_magnitude")
def test_sobel_handout_example(check):
    image = picture("00011", "00011", "00011")[0, 0]
    check(lambda hw: hw.sobel_magnitude(image), example=[[0, 4, 4]])


@cases(
    "sobel_magnitude",
    when("the result has one row or one column", 0.1, {"H": 3}, {"W": 3}, alone=True),
    when("a flat patch lies beside a strong edge", 0.15, edge=900, W=9, alone=True, is_cause=False),
    SECOND_CALL,
)
def test_sobel(rng, H=[4, 8, 6, 14], W=[5, 4, 6, 17], edge=0):
    image = rng.randn(H, W)
    if edge:
        image = np.round(100 * image)
        image[:, :4], image[:, 4] = -7, edge
    return call(image)


MAX = when('the mode is "max"', 0.5, mode="max")


@cases(
    "global_pool",
    either(MAX, when('the mode is "mean"', 0.5, mode="mean")),
    when("the mode is left out", 0.1, mode=None, within=MAX, alone=True),
    NEGATIVE,
    when("the numbers are hugely negative", 0.05, level=-8, scale=[1e30, 1e3], within=NEGATIVE, alone=True),
    ZEROS,
    size_one("N", "C", "H", "W"),
    SECOND_CALL,
)
def test_global_pool(rng, N=[2, 3], C=[3, 3, 5], H=[4, 3, 8], W=[5, 3, 9], mode=None, level=0, scale=1, zeros=False):
    x = rng.randn(N, C, H, W)
    x[:, :, -1, -1] = abs(x[:, :, -1, -1])
    x[0, 0, -1, -1], x[-1, -1, 0, 0] = 5, -6 if H * W > 1 else 2
    if zeros:
        x[0, :, 1], x[1, :, :, 1::2] = 0, 0
    return call(scale * (x + level), *[mode] * bool(mode))


@question("shift_images")
def test_shift_handout_example(check):
    x = picture("123", "456")
    check(lambda hw: hw.shift_images(x, 1, -1), example=[[[[0, 0, 0], [2, 3, 0]]]])


FORWARDS = when("the shift is down and right", 0.5, by=[(1, 2), (3, 1), (2, 5), (1, 1)])
BACKWARDS = when("a shift is up or left", 0.4, by=[(-1, 2), (2, -5), (-3, -1), (-2, -2)])
STILL = when("a shift is 0", 0.15, by=[(0, 1), (3, 0), (0, 0)], within=FORWARDS)


@cases(
    "shift_images",
    either(FORWARDS, BACKWARDS),
    STILL,
    when("a shift is 0", 0.15, by=[(0, -1), (-2, 0)], within=BACKWARDS),
    when("a shift empties the frame", 0.1, by=[(4, 1), (5, 2), (1, 7), (9, 14)], within=FORWARDS),
    when("a shift empties the frame", 0.1, by=[(-4, 1), (-7, -1), (2, -6), (-1, -8)], within=BACKWARDS),
    when("an axis has size 1", 0.1, H=[1, 4], W=[6, 1], by=[(0, 2), (2, 0)], within=STILL),
    when("an axis has size 1", 0.1, {"N": 1, "C": 1}, alone=True),
    SECOND_CALL,
)
def test_shift(rng, N=2, C=3, H=4, W=6, by=None):
    return call(rng.randn(N, C, H, W), *by)


@question("equivariance_error")
def test_equivariance_of_a_layer_that_acts_on_each_pixel(check, rng):
    x = distinct(rng, 2, 3, 5, 7)
    check(lambda hw: hw.equivariance_error(lambda images: 2 * np.abs(images), x, 1, -2), example=0.0)


@cases(
    "equivariance_error",
    STRIDED,
    when("a shift is 0 or negative", 0.15, by=[(0, -1), (-2, 1), (-1, 0)]),
    when("the layer crops its input", 0.15, crop=4, alone=True),
    tiny(scale=2.0**-16),
)
def test_equivariance(check, rng, by=[(1, 2), (2, 1), (1, 1)], stride=1, crop=0, scale=1):
    """The layer treats every position differently, and doubles the channels."""
    x, gains = distinct(rng, 2, 3, 10, 13), rng.randint(16, 48, (6, 10, 13)) / 16

    def layer(images):
        return scale * (np.tile(images, (1, 2, 1, 1)) * gains + 0.75)[:, :, crop::stride, crop::stride]

    arguments = x, by[0] * stride, by[1] * stride, *[stride] * (stride > 1)
    check(lambda hw: hw.equivariance_error(layer, *arguments))
    check(lambda hw: hw.equivariance_error(lambda images: -layer(images), *arguments))


@cases("equivariance_error")
def test_equivariance_counts_every_entry(rng, where=[(0, 0, 0, 4), (1, 2, 3, 0), (1, 1, 3, 4), (1, 0, 1, 1)]):
    fault = np.zeros((2, 3, 4, 5))
    fault[where] = (2 * rng.randint(3, 999) + 1) / 64
    return call(lambda images: images + fault, distinct(rng, 2, 3, 4, 5), 1, 2)


@question("invariance_error")
def test_invariance_of_a_model_that_counts_bright_pixels(check):
    x = picture("0000", "0110", "0100", "0000")

    def count(images):
        return np.array([float(np.count_nonzero(images))])

    check(lambda hw: hw.invariance_error(count, x, [(1, 1), (-1, 0)]), example=0.0)
    check(lambda hw: hw.invariance_error(count, x, [(1, 1), (0, -2), (-1, 0)]), example=2.0)


SEVERAL = when(
    "there are several shifts", 0.5, shifts=[((0, 3), (-2, 1), (1, 0)), ((-2, 1), (0, 0)), ((1, 0), (0, 3), (-2, 1))]
)


@cases(
    "invariance_error",
    SEVERAL,
    when(
        "shifts share a row or a column",
        0.1,
        shifts=[((1, -1), (1, 3), (1, 1)), ((-1, 2), (3, 2), (1, 2))],
        within=SEVERAL,
    ),
    when("the only shift is 0", 0.1, shifts=((0, 0),)),
    when("a shift empties the frame", 0.1, shifts=[((7, 0),), ((0, -10),)]),
    when("the model's output is not a matrix", 0.15, out=[(2,), (2, 1, 4, 5)], alone=True),
    tiny(scale=2.0**-20),
)
def test_invariance(
    check, rng, shifts=[((2, -1),), ((1, 2),), ((-1, 0),), ((0, -2),)], image=[0, 1], out=(2, 5), scale=1
):
    """One pixel is lit, and the model's response grows with its row and, less, with its column."""
    x, gains = np.zeros((2, 1, 7, 9)), rng.randint(32, 64, out) / 32 * scale
    x[image, 0, 3, 4] = rng.randint(32, 96) / 64
    heights = 10 * np.arange(7.0)[:, None] + np.arange(9.0)

    def model(images):
        return (gains.T * np.tensordot(images, heights)[:, 0]).T

    check(lambda hw: hw.invariance_error(model, x, list(shifts)))
    check(lambda hw: hw.invariance_error(lambda images: -model(images), x, list(shifts)))
