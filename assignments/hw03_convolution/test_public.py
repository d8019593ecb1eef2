"""The public tests of homework 3. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest

question = pytest.mark.question


def picture(*rows):
    """A batch of one image of one channel, from rows of digits."""
    return np.array([[[[float(digit) for digit in row] for row in rows]]])


LECTURE_IMAGE = picture("100001", "010010", "001100", "100010", "010010", "001010")
LECTURE_GAUSSIAN = (
    np.array([[1, 4, 7, 4, 1], [4, 16, 26, 16, 4], [7, 26, 41, 26, 7], [4, 16, 26, 16, 4], [1, 4, 7, 4, 1]]) / 273
)
# Each is the shape of x, the shape of w, the stride, the padding, and (H_out, W_out).
CONVOLUTIONS = {
    "plain": ((2, 3, 7, 9), (4, 3, 3, 3), 1, 0, (5, 7)),
    "padded": ((2, 3, 5, 7), (4, 3, 3, 3), 1, 1, (5, 7)),
    "oblong_filter": ((4, 1, 5, 7), (6, 1, 3, 2), 1, 2, (7, 10)),
    "leftover_rows": ((2, 4, 10, 12), (5, 4, 3, 3), 2, 0, (4, 5)),
    "gaps_and_wide_padding": ((1, 3, 5, 7), (1, 3, 1, 2), 3, 3, (4, 4)),
    "wide_gaps": ((2, 3, 7, 12), (4, 3, 2, 2), 5, 0, (2, 3)),
    "filter_taller_than_image": ((3, 1, 2, 7), (6, 1, 4, 5), 2, 1, (1, 3)),
    "largest": ((2, 3, 13, 16), (6, 3, 4, 5), 2, 2, (7, 8)),
}
# Each is the shape of x, the size, the stride, and (H_out, W_out).
POOLS = {
    "tiled": ((2, 3, 8, 10), 2, 2, (4, 5)),
    "overlapping": ((2, 4, 5, 7), 3, 1, (3, 5)),
    "gaps": ((1, 2, 10, 13), 2, 3, (3, 4)),
    "one_row": ((2, 1, 4, 7), 4, 2, (1, 2)),
    "leftover_rows": ((2, 4, 12, 16), 3, 2, (5, 7)),
}


def conv_case(rng, x_shape, w_shape, out_size):
    """x, w, b and a random upstream gradient of both signs, scaled so that every result is near 1 in size."""
    x, w, b = rng.randn(*x_shape), rng.randn(*w_shape), rng.uniform(1, 2, w_shape[0])
    b[::2] *= -1
    dout = rng.randn(len(x), len(w), *out_size) + 0.3
    return x, w / np.sqrt(w[0].size), b, dout / np.sqrt(dout[:, 0].size)


def distinct(rng, shape):
    """Numbers of both signs that lie well apart, and that float32 holds exactly."""
    count = int(np.prod(shape))
    return (rng.permutation(count).reshape(shape) - count // 2) / 64


def uneven_layer(rng, shape, stride=1):
    """A layer that treats every position differently, and doubles the number of channels."""
    gains = rng.uniform(1, 3, (2 * shape[1], *shape[2:]))
    return lambda x: (np.tile(x, (1, 2, 1, 1)) * gains + 0.7)[:, :, ::stride, ::stride]


def uneven_model(rng, shape, out_shape):
    """A model each of whose outputs depends on every pixel."""
    weights = rng.randn(*shape, *out_shape)
    return lambda x: np.tensordot(x, weights, 4)


def small_arguments(rng, name):
    """Arguments for a question that returns arrays, with the same shapes at every call."""
    x, w, b, dout = conv_case(rng, (2, 3, 5, 6), (2, 3, 2, 3), (2, 2))
    return {
        "conv2d_forward": (x, w, b, 2),
        "conv2d_backward": (dout, x, w, 2),
        "max_pool2d_forward": (x, 2, 2),
        "max_pool2d_backward": (rng.randn(2, 3, 2, 3), distinct(rng, x.shape), 2, 2),
        "gaussian_blur": (rng.randn(4, 5), 3, float(rng.uniform(0.6, 2))),
        "sobel_magnitude": (rng.randn(4, 5),),
        "global_pool": (x,),
        "shift_images": (x, 1, -2),
    }[name]


ARRAY_QUESTIONS = [
    pytest.param(name, marks=question(name))
    for name in (
        "conv2d_forward",
        "conv2d_backward",
        "max_pool2d_forward",
        "max_pool2d_backward",
        "gaussian_blur",
        "sobel_magnitude",
        "global_pool",
        "shift_images",
    )
]


@question("conv_output_size")
def test_output_size_lecture_examples(check):
    check(lambda hw: [hw.conv_output_size(6, 3), hw.conv_output_size(32, 5)], example=[4, 28])


@question("conv_output_size")
@pytest.mark.parametrize(
    ("size", "kernel", "stride", "padding"),
    [(7, 3, 1, 1), (9, 3, 2, 0), (11, 3, 3, 0), (10, 4, 4, 2), (2, 6, 3, 2), (224, 7, 2, 3)],
)
def test_output_size(check, size, kernel, stride, padding):
    check(lambda hw: hw.conv_output_size(size, kernel, stride, padding))


@question("parameter_counts")
def test_parameter_counts_lecture_example(check):
    check(lambda hw: hw.parameter_counts((1, 32, 32), 6, (5, 5)), example=(4_821_600, 156))


@question("parameter_counts")
def test_a_filter_as_large_as_the_image_is_a_dense_layer(check):
    check(lambda hw: hw.parameter_counts((3, 4, 5), 2, (4, 5)), example=(122, 122))


@question("parameter_counts")
@pytest.mark.parametrize("name", ["padded", "oblong_filter", "leftover_rows", "gaps_and_wide_padding", "largest"])
def test_parameter_counts(check, name):
    x_shape, w_shape, stride, padding, _ = CONVOLUTIONS[name]
    check(lambda hw: hw.parameter_counts(x_shape[1:], w_shape[0], w_shape[2:], stride, padding))


@question("parameter_counts")
def test_parameter_counts_of_a_photograph(check):
    check(lambda hw: hw.parameter_counts((3, 224, 224), 64, (7, 7), 2, 3))


@question("conv2d_forward")
def test_conv_lecture_diagonal_filter(check):
    w = np.array([[[[1.0, -1, -1], [-1, 1, -1], [-1, -1, 1]]]])
    expected = [[3, -1, -3, -1], [-3, 1, 0, -3], [-3, -3, 0, 1], [3, -2, -2, -1]]
    check(lambda hw: hw.conv2d_forward(LECTURE_IMAGE, w, np.zeros(1)), example=[[expected]])


@question("conv2d_forward")
def test_conv_lecture_vertical_filter(check):
    w = np.array([[[[-1.0, 1, -1], [-1, 1, -1], [-1, 1, -1]]]])
    expected = [[-1, -1, -1, -1], [-1, -1, -2, 1], [-1, -1, -2, 1], [-1, 0, -4, 3]]
    check(lambda hw: hw.conv2d_forward(LECTURE_IMAGE, w, np.zeros(1)), example=[[expected]])


@question("conv2d_forward")
def test_conv_does_not_flip_the_filter(check):
    w = picture("120", "003", "000")
    expected = [[1, 0, 3, 0], [5, 4, 0, 2], [0, 2, 6, 1], [1, 0, 3, 2]]
    check(lambda hw: hw.conv2d_forward(LECTURE_IMAGE, w, np.zeros(1)), example=[[expected]])


@question("conv2d_forward")
def test_conv_lecture_six_filters_give_six_maps_of_28_by_28(check, rng):
    x, w, b, _ = conv_case(rng, (1, 1, 32, 32), (6, 1, 5, 5), (28, 28))
    check(lambda hw: hw.conv2d_forward(x, w, b))


@question("conv2d_forward")
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_conv_forward(check, rng, name):
    x_shape, w_shape, stride, padding, out_size = CONVOLUTIONS[name]
    x, w, b, _ = conv_case(rng, x_shape, w_shape, out_size)
    check(lambda hw: hw.conv2d_forward(x, w, b, stride=stride, padding=padding))


@question("conv2d_backward")
def test_conv_backward_handout_example(check):
    x, w, dout = picture("1234"), picture("52"), np.array([[[[1.0, -2.0, 3.0]]]])
    check(lambda hw: hw.conv2d_backward(dout, x, w), example=([[[[5, -8, 11, 6]]]], [[[[6, 8]]]], [2]))


@question("conv2d_backward")
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_conv_backward(check, rng, name):
    x_shape, w_shape, stride, padding, out_size = CONVOLUTIONS[name]
    x, w, _, dout = conv_case(rng, x_shape, w_shape, out_size)
    check(lambda hw: hw.conv2d_backward(dout, x, w, stride=stride, padding=padding))


@question("max_pool2d_forward")
def test_pool_handout_example(check):
    x = np.array([[[[3.0, -1, -3, -1], [-3, 1, 0, -3], [-3, -3, 0, 1], [3, -2, -2, -1]]]])
    check(lambda hw: hw.max_pool2d_forward(x, 2, 2), example=[[[[3, 0], [3, 1]]]])


@question("max_pool2d_forward")
@pytest.mark.parametrize("name", POOLS)
def test_pool_forward(check, rng, name):
    shape, size, stride, _ = POOLS[name]
    x = rng.randn(*shape)
    check(lambda hw: hw.max_pool2d_forward(x, size, stride))


@question("max_pool2d_forward")
def test_pool_of_negative_numbers(check, rng):
    x = -rng.uniform(1, 5, (2, 3, 4, 6))
    check(lambda hw: hw.max_pool2d_forward(x, 2, 2))


@question("max_pool2d_forward")
def test_pool_of_huge_negative_numbers(check):
    x = -1e30 * picture("312", "456")
    check(lambda hw: hw.max_pool2d_forward(x, 2, 1))


@question("max_pool2d_backward")
def test_pool_backward_handout_example(check):
    x, dout = picture("170", "727"), np.array([[[[2.0, 3.0]]]])
    check(lambda hw: hw.max_pool2d_backward(dout, x, 2, 1), example=[[[[0, 5, 0], [0, 0, 0]]]])


@question("max_pool2d_backward")
@pytest.mark.parametrize("name", POOLS)
def test_pool_backward(check, rng, name):
    shape, size, stride, out_size = POOLS[name]
    x, dout = distinct(rng, shape), rng.randn(*shape[:2], *out_size)
    check(lambda hw: hw.max_pool2d_backward(dout, x, size, stride))


@question("max_pool2d_backward")
def test_pool_backward_of_a_constant_patch(check, rng):
    x, dout = np.zeros((1, 2, 5, 7)), rng.randn(1, 2, 3, 5)
    check(lambda hw: hw.max_pool2d_backward(dout, x, 3, 1))


@question("max_pool2d_backward")
def test_pool_backward_with_many_ties(check, rng):
    x, dout = rng.randint(-3, 0, (2, 4, 7, 11)).astype(float), rng.randn(2, 4, 3, 5)
    check(lambda hw: hw.max_pool2d_backward(dout, x, 3, 2))


@question("max_pool2d_backward")
def test_pool_backward_of_huge_negative_numbers(check):
    x, dout = -(2.0**100) * picture("312", "456"), np.array([[[[2.0, 3.0]]]])
    check(lambda hw: hw.max_pool2d_backward(dout, x, 2, 1))


@question("gaussian_blur")
def test_blur_of_one_pixel_is_near_the_lecture_filter(check):
    image = picture("00000", "00000", "00100", "00000", "00000")[0, 0]
    check(lambda hw: hw.gaussian_blur(image, 5, 1.0), example=LECTURE_GAUSSIAN, within=0.0125)


@question("gaussian_blur")
@pytest.mark.parametrize(
    ("shape", "size", "sigma"),
    [((5, 7), 3, 0.8), ((4, 6), 1, 2.0), ((1, 6), 3, 1.5), ((3, 4), 7, 2.5), ((12, 15), 7, 1.7)],
)
def test_blur(check, rng, shape, size, sigma):
    image = rng.randn(*shape)
    check(lambda hw: hw.gaussian_blur(image, size, sigma))


@question("sobel_magnitude")
def test_sobel_handout_example(check):
    image = picture("00011", "00011", "00011")[0, 0]
    check(lambda hw: hw.sobel_magnitude(image), example=[[0, 4, 4]])


@question("sobel_magnitude")
@pytest.mark.parametrize("shape", [(5, 7), (8, 3), (6, 6), (14, 17)])
def test_sobel(check, rng, shape):
    image = rng.randn(*shape)
    check(lambda hw: hw.sobel_magnitude(image))


@question("global_pool")
@pytest.mark.parametrize("mode", ["max", "mean"])
@pytest.mark.parametrize("shape", [(2, 3, 5, 7), (1, 4, 3, 2), (3, 5, 8, 9)])
def test_global_pool(check, rng, shape, mode):
    x = rng.randn(*shape)
    check(lambda hw: hw.global_pool(x, mode))


@question("global_pool")
def test_global_pool_of_negative_numbers_in_the_default_mode(check, rng):
    x = -rng.uniform(1, 5, (2, 3, 4, 6))
    check(lambda hw: hw.global_pool(x))


@question("global_pool")
def test_global_pool_of_huge_negative_numbers(check):
    x = -1e30 * picture("312", "456")
    check(lambda hw: hw.global_pool(x, "max"))


@question("shift_images")
def test_shift_handout_example(check):
    x = picture("123", "456")
    check(lambda hw: hw.shift_images(x, 1, -1), example=[[[[0, 0, 0], [2, 3, 0]]]])


@question("shift_images")
@pytest.mark.parametrize(("down", "right"), [(1, 2), (-2, 3), (0, -1), (3, 0), (0, 0), (7, 1), (-1, -9)])
def test_shift(check, rng, down, right):
    x = rng.randn(2, 3, 5, 7)
    check(lambda hw: hw.shift_images(x, down, right))


@question("equivariance_error")
def test_equivariance_of_a_layer_that_acts_on_each_pixel(check, rng):
    x = distinct(rng, (2, 3, 5, 7))
    check(lambda hw: hw.equivariance_error(lambda images: 2 * np.abs(images), x, 1, -2), example=0.0)


@question("equivariance_error")
@pytest.mark.parametrize(("down", "right", "stride"), [(1, 2, 1), (0, -1, 1), (2, -4, 2), (-6, 3, 3)])
def test_equivariance(check, rng, down, right, stride):
    x = rng.randn(2, 3, 10, 13)
    layer = uneven_layer(rng, x.shape, stride)
    check(lambda hw: hw.equivariance_error(layer, x, down, right, stride))
    check(lambda hw: hw.equivariance_error(lambda images: -layer(images), x, down, right, stride))


@question("invariance_error")
def test_invariance_of_a_model_that_counts_bright_pixels(check):
    x = picture("0000", "0110", "0100", "0000")

    def count(images):
        return np.array([float(np.count_nonzero(images))])

    check(lambda hw: hw.invariance_error(count, x, [(1, 1), (-1, 0)]), example=0.0)
    check(lambda hw: hw.invariance_error(count, x, [(1, 1), (0, -2), (-1, 0)]), example=2.0)


@question("invariance_error")
@pytest.mark.parametrize(
    ("shifts", "out_shape"),
    [([(1, 2)], (2, 4)), ([(0, 1), (-2, 3), (1, 0)], (2, 6)), ([(2, -1), (0, 0)], (2, 1, 3, 4))],
)
def test_invariance(check, rng, shifts, out_shape):
    x = rng.randn(2, 3, 6, 8)
    model = uneven_model(rng, x.shape, out_shape)
    check(lambda hw: hw.invariance_error(model, x, shifts))
    check(lambda hw: hw.invariance_error(lambda images: -model(images), x, shifts))


@question("invariance_error")
def test_invariance_with_shifts_along_one_row(check):
    x = picture("1234")
    check(lambda hw: hw.invariance_error(lambda images: np.sum(images, (2, 3)), x, [(0, -1), (0, 2), (0, 1)]))


@pytest.mark.parametrize("name", ARRAY_QUESTIONS)
def test_two_calls_do_not_affect_each_other(check, rng, name):
    calls = {"first call": small_arguments(rng, name), "second call": small_arguments(rng, name)}
    check(lambda hw: {call: getattr(hw, name)(*arguments) for call, arguments in calls.items()})


@question("conv2d_forward")
def test_conv_is_not_clipped(check, rng):
    x, w = 1024.0 * rng.randint(-9, 10, (2, 2, 3, 4)), rng.randint(1, 4, (2, 2, 2, 2)).astype(float)
    x[0], x[1] = abs(x[0]) + 1024, -abs(x[1]) - 1024  # No sum cancels, so rounding stays small beside it.
    check(lambda hw: hw.conv2d_forward(x, w, np.array([1.0, -2.0])))


@question("conv2d_backward")
@pytest.mark.parametrize("sign", [1, -1])
def test_conv_gradients_are_not_clipped(check, rng, sign):
    x, w = rng.uniform(1, 2, (2, 2, 3, 4)), rng.uniform(1, 2, (3, 2, 2, 2))
    dout = sign * rng.uniform(1e4, 2e4, (2, 3, 2, 3))
    check(lambda hw: hw.conv2d_backward(dout, x, w))


@question("gaussian_blur")
def test_blur_with_a_narrow_gaussian(check, rng):
    image = rng.randn(3, 4)
    check(lambda hw: hw.gaussian_blur(image, 3, 0.3))


@question("gaussian_blur")
def test_blur_uses_the_whole_filter(check, rng):
    image = np.zeros((2, 6))
    image[0, 0] = rng.uniform(30, 40)
    check(lambda hw: hw.gaussian_blur(image, 11, 1.12))


@question("global_pool")
def test_global_mean_counts_zeros(check, rng):
    x = rng.uniform(1, 2, (2, 3, 3, 4))
    x[0, :, 1], x[1, :, :, ::2] = 0, 0
    check(lambda hw: hw.global_pool(x, "mean"))


@question("equivariance_error")
def test_a_tiny_equivariance_error_in_the_last_image(check, rng):
    x, fault = distinct(rng, (2, 1, 3, 4)), np.zeros((2, 1, 3, 4))
    fault[1, 0, 1, 1] = rng.randint(32, 64) / 64
    check(lambda hw: hw.equivariance_error(lambda images: (images + fault) / 2**16, x, 1, 1))


@question("invariance_error")
def test_a_tiny_invariance_error(check, rng):
    x = distinct(rng, (2, 1, 3, 4))
    check(lambda hw: hw.invariance_error(lambda images: images / 2**14, x, [(1, -1)]))


@question("invariance_error")
@pytest.mark.parametrize("beyond", [(3, 0), (0, -5)], ids=str)
def test_invariance_with_a_shift_out_of_the_frame(check, rng, beyond):
    x = rng.randint(1, 9, (2, 1, 3, 4)) / 8
    check(lambda hw: hw.invariance_error(lambda images: np.sum(images, (2, 3)), x, [(0, 1), beyond]))
