"""The hidden tests of homework 3."""

import itertools

import numpy as np
import pytest
from test_public import (
    ARRAY_QUESTIONS,
    conv_case,
    distinct,
    picture,
    small_arguments,
    uneven_layer,
    uneven_model,
)

question = pytest.mark.question
# Each is the shape of x, the shape of w, the stride, the padding, and (H_out, W_out).
CONVOLUTIONS = {
    "oblong_filter": ((4, 6, 5, 7), (8, 6, 3, 2), 1, 1, (5, 8)),
    "leftovers_unpadded": ((2, 3, 12, 15), (6, 3, 4, 5), 3, 0, (3, 4)),
    "leftovers_beyond_the_padding": ((2, 1, 10, 13), (3, 1, 5, 4), 4, 1, (2, 3)),
    "gaps_and_wide_padding": ((1, 3, 5, 8), (4, 3, 2, 1), 3, 3, (4, 5)),
    "wide_gaps": ((2, 3, 8, 15), (4, 3, 1, 2), 7, 1, (2, 3)),
    "filter_larger_than_image": ((2, 3, 1, 4), (7, 3, 5, 6), 1, 2, (1, 3)),
    "one_filter_one_column": ((4, 2, 9, 3), (1, 2, 1, 3), 2, 0, (5, 1)),
    "one_by_one": ((2, 3, 6, 1), (4, 3, 1, 1), 2, 1, (4, 2)),
    "all_sizes_equal": ((3, 3, 3, 3), (3, 3, 3, 3), 1, 1, (3, 3)),
    "largest": ((3, 2, 14, 13), (6, 2, 5, 4), 2, 2, (7, 7)),
}
# Each is the shape of x, the size, the stride, and (H_out, W_out).
POOLS = {
    "tiled_with_leftovers": ((2, 3, 9, 11), 2, 2, (4, 5)),
    "overlapping": ((4, 2, 7, 8), 3, 1, (5, 6)),
    "gaps": ((1, 5, 10, 12), 2, 3, (3, 4)),
    "wide_gaps": ((2, 3, 10, 17), 2, 7, (2, 3)),
    "size_one": ((2, 3, 1, 7), 1, 2, (1, 4)),
    "whole_width": ((3, 1, 9, 5), 5, 2, (3, 1)),
    "largest": ((2, 5, 15, 12), 4, 3, (4, 3)),
}


@question("conv_output_size")
@pytest.mark.parametrize("stride", [1, 2, 3, 4, 7])
def test_output_size(check, rng, stride):
    sizes = [1, 2, *(rng.randint(3, 300) + np.arange(stride)).tolist()]  # Every remainder occurs.
    cases = [(n, k, stride, p) for n, k, p in itertools.product(sizes, (1, 2, 5), (0, 1, 3)) if k <= n + 2 * p]
    for case in cases:
        check(lambda hw: hw.conv_output_size(*case))


@question("conv_output_size")
def test_output_size_defaults(check, rng):
    size = int(rng.randint(20, 99))
    check(lambda hw: hw.conv_output_size(size, 4))
    check(lambda hw: hw.conv_output_size(size, 4, stride=3))
    check(lambda hw: hw.conv_output_size(size, 4, padding=2))


@question("parameter_counts")
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_parameter_counts(check, rng, name):
    x_shape, w_shape, stride, padding, _ = CONVOLUTIONS[name]
    filters = w_shape[0] * int(rng.randint(1, 9))
    check(lambda hw: hw.parameter_counts(x_shape[1:], filters, w_shape[2:], stride, padding))


@question("parameter_counts")
def test_parameter_counts_defaults(check, rng):
    shape = (3, int(rng.randint(10, 20)), int(rng.randint(20, 30)))
    check(lambda hw: hw.parameter_counts(shape, 1, (2, 5)))


@question("parameter_counts")
def test_parameter_counts_beyond_32_bits(check, rng):
    shape = (3, int(rng.randint(200, 300)), int(rng.randint(300, 400)))
    check(lambda hw: hw.parameter_counts(shape, 48, (5, 3), 2, 1))


@question("conv2d_forward")
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_conv_forward(check, rng, name):
    x_shape, w_shape, stride, padding, out_size = CONVOLUTIONS[name]
    x, w, b, _ = conv_case(rng, x_shape, w_shape, out_size)
    check(lambda hw: hw.conv2d_forward(x, w, b, stride, padding))


@question("conv2d_forward")
def test_conv_is_equivariant_with_the_defaults(check, observe, agree, rng):
    """Dropping the first row and the first two columns of the images drops the same from the output."""
    x, w, b, _ = conv_case(rng, (2, 3, 7, 9), (5, 3, 2, 4), (6, 6))
    cropped = x[:, :, 1:, 2:].copy()
    check(lambda hw: hw.conv2d_forward(x, w, b))
    whole = observe(lambda hw: hw.conv2d_forward(x, w, b))
    agree(observe(lambda hw: hw.conv2d_forward(cropped, w, b)), whole[:, :, 1:, 2:])


@question("conv2d_backward")
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_conv_backward(check, rng, name):
    x_shape, w_shape, stride, padding, out_size = CONVOLUTIONS[name]
    x, w, _, dout = conv_case(rng, x_shape, w_shape, out_size)
    check(lambda hw: hw.conv2d_backward(dout, x, w, stride, padding))


@question("conv2d_backward")
def test_conv_backward_with_zeros_and_the_defaults(check, rng):
    x, w, _, dout = conv_case(rng, (2, 3, 7, 9), (5, 3, 2, 4), (6, 6))
    x[:, :, ::2], w[:, :, 0, 1], dout[:, :, :, ::3] = 0, 0, 0
    check(lambda hw: hw.conv2d_backward(dout, x, w))


@question("max_pool2d_forward")
@pytest.mark.parametrize("name", POOLS)
def test_pool_forward(check, rng, name):
    shape, size, stride, _ = POOLS[name]
    x = rng.randn(*shape)
    check(lambda hw: hw.max_pool2d_forward(x, size, stride))


@question("max_pool2d_forward")
def test_pool_of_negative_numbers_with_ties(check, rng):
    x = -rng.uniform(1000, 5000, (2, 3, 7, 8))
    x[:, :, :3, :3] = -1.5
    check(lambda hw: hw.max_pool2d_forward(x, 3, 2))


@question("max_pool2d_forward")
def test_pool_of_huge_negative_numbers(check, rng):
    x = -1e30 * rng.uniform(1, 5, (2, 3, 5, 6))
    check(lambda hw: hw.max_pool2d_forward(x, 2, 2))


@question("max_pool2d_backward")
@pytest.mark.parametrize("name", POOLS)
def test_pool_backward(check, rng, name):
    shape, size, stride, out_size = POOLS[name]
    x, dout = distinct(rng, shape), rng.randn(*shape[:2], *out_size)
    x[0, 0, size - 1, size - 1] = 100  # Wins every window that holds it.
    check(lambda hw: hw.max_pool2d_backward(dout, x, size, stride))


@question("max_pool2d_backward")
def test_pool_backward_with_every_tie_in_a_window(check, rng):
    patterns = np.array(list(itertools.product([0.0, 1.0], repeat=4))).reshape(16, 1, 2, 2)
    x = patterns + np.array([-5.0, -1.0, 2.0])[:, None, None]  # The maximum is negative, zero, and positive.
    dout = rng.randn(16, 3, 1, 1)
    check(lambda hw: hw.max_pool2d_backward(dout, x, 2, 2))


@question("max_pool2d_backward")
@pytest.mark.parametrize(("stride", "out_size"), [(1, (5, 7)), (2, (3, 4))])
def test_pool_backward_with_ties_in_overlapping_windows(check, rng, stride, out_size):
    x, dout = rng.randint(-3, 0, (2, 4, 7, 9)).astype(float), rng.randn(2, 4, *out_size)
    x[0, 0] = 0
    x[1, 0, :3, :4] = picture("0010", "0101", "1000")[0, 0]
    check(lambda hw: hw.max_pool2d_backward(dout, x, 3, stride))


@question("max_pool2d_backward")
def test_pool_backward_on_any_scale(check, rng):
    x, dout = distinct(rng, (2, 3, 5, 7)), rng.randn(2, 3, 4, 6)
    x[0] *= 2.0**-40
    x[1] = 1024 * (x[1] - 8)
    check(lambda hw: hw.max_pool2d_backward(dout, x, 2, 1))


@question("max_pool2d_backward")
def test_pool_backward_of_huge_negative_numbers(check, rng):
    x, dout = 2.0**100 * (distinct(rng, (2, 3, 4, 5)) - 8), rng.randn(2, 3, 3, 4)
    check(lambda hw: hw.max_pool2d_backward(dout, x, 2, 1))


@question("gaussian_blur")
@pytest.mark.parametrize(
    ("shape", "size", "sigma"),
    [
        ((6, 8), 3, 0.6),
        ((7, 9), 5, 1.0),
        ((5, 4), 1, 1.5),
        ((1, 7), 5, 2.0),
        ((6, 1), 3, 4.0),
        ((2, 4), 9, 3.0),
        ((13, 11), 7, 0.7),
    ],
)
def test_blur(check, rng, shape, size, sigma):
    image = rng.randn(*shape)
    check(lambda hw: hw.gaussian_blur(image, size, sigma))


@question("gaussian_blur")
@pytest.mark.parametrize("sign", [1, -1])
def test_blur_is_not_clipped(check, rng, sign):
    image = sign * rng.uniform(500, 900, (4, 7))
    check(lambda hw: hw.gaussian_blur(image, 3, 1.2))


@question("sobel_magnitude")
@pytest.mark.parametrize("shape", [(6, 9), (3, 7), (5, 3), (7, 7), (16, 13)])
def test_sobel(check, rng, shape):
    image = rng.randn(*shape)
    check(lambda hw: hw.sobel_magnitude(image))


@question("sobel_magnitude")
def test_sobel_of_a_flat_patch_beside_a_strong_edge(check, rng):
    image = rng.randint(-200, 200, (6, 9)).astype(float)
    image[:, :4], image[:, 4] = -7, 900
    check(lambda hw: hw.sobel_magnitude(image))


@question("global_pool")
@pytest.mark.parametrize("mode", ["max", "mean"])
@pytest.mark.parametrize("shape", [(4, 3, 6, 9), (1, 6, 1, 4), (7, 1, 3, 1), (3, 3, 3, 3)])
def test_global_pool(check, rng, shape, mode):
    x = rng.randn(*shape)
    x[0, 0, -1, -1] = 9
    check(lambda hw: hw.global_pool(x, mode))


@question("global_pool")
def test_global_pool_of_negative_numbers_in_the_default_mode(check, rng):
    x = -rng.uniform(1000, 5000, (3, 2, 5, 4))
    check(lambda hw: hw.global_pool(x))


@question("global_pool")
def test_global_pool_of_huge_negative_numbers(check, rng):
    x = -1e30 * rng.uniform(1, 5, (2, 3, 4, 5))
    check(lambda hw: hw.global_pool(x, "max"))


@question("shift_images")
@pytest.mark.parametrize("down", [-7, -4, -1, 0, 2, 3, 4, 5])
def test_shift(check, rng, down):
    x = rng.randn(2, 3, 4, 6)
    for right in (-8, -5, 0, 1, 6, 7):
        check(lambda hw: hw.shift_images(x, down, right))


@question("shift_images")
@pytest.mark.parametrize(("shape", "down", "right"), [((1, 1, 1, 5), 0, 2), ((1, 2, 6, 1), -2, 0)])
def test_shift_with_axes_of_size_one(check, rng, shape, down, right):
    x = rng.randn(*shape)
    check(lambda hw: hw.shift_images(x, down, right))


@question("equivariance_error")
@pytest.mark.parametrize(("down", "right", "stride"), [(2, 1, 1), (-3, 0, 1), (0, 4, 2), (-4, 2, 2), (6, -3, 3)])
def test_equivariance(check, rng, down, right, stride):
    x = rng.randn(3, 2, 11, 8)
    layer = uneven_layer(rng, x.shape, stride)
    check(lambda hw: hw.equivariance_error(layer, x, down, right, stride))
    check(lambda hw: hw.equivariance_error(lambda images: -layer(images), x, down, right, stride))


@question("equivariance_error")
@pytest.mark.parametrize("stride", [1, 2])
def test_equivariance_of_a_layer_that_acts_on_each_pixel(check, rng, stride):
    x = distinct(rng, (1, 3, 7, 9))
    check(lambda hw: hw.equivariance_error(lambda images: images[:, :, ::stride, ::stride] / 2, x, -2, 4, stride))


@question("equivariance_error")
def test_equivariance_of_a_layer_that_shrinks_with_the_default_stride(check, rng):
    x = distinct(rng, (2, 3, 7, 9))
    check(lambda hw: hw.equivariance_error(lambda images: images[:, :1, 1:-3, 2:-3], x, 2, -1))


@question("equivariance_error")
def test_equivariance_counts_every_entry(check, rng):
    x = distinct(rng, (2, 3, 4, 5))
    for where in [(0, 0, 0, 4), (1, 2, 3, 0), (1, 1, 3, 4)]:
        fault = np.zeros_like(x)
        fault[where] = rng.randint(3, 99) / 64
        check(lambda hw: hw.equivariance_error(lambda images: images + fault, x, 1, 2))


@question("invariance_error")
@pytest.mark.parametrize(
    ("shifts", "out_shape"),
    [([(2, -1)], (3, 5)), ([(0, 0)], (3, 4)), ([(1, 0), (0, -2), (-1, 3)], (3,)), ([(0, 0), (-2, 1)], (3, 1, 4, 5))],
)
def test_invariance(check, rng, shifts, out_shape):
    x = distinct(rng, (3, 2, 7, 5))
    model = uneven_model(rng, x.shape, out_shape)
    check(lambda hw: hw.invariance_error(model, x, shifts))
    check(lambda hw: hw.invariance_error(lambda images: -model(images), x, shifts))


@question("invariance_error")
@pytest.mark.parametrize("image", [0, 1])
def test_invariance_finds_the_worst_shift_anywhere_in_the_list(check, rng, image):
    x = np.zeros((2, 1, 7, 9))
    x[image, 0, 3, 4] = rng.randint(3, 99) / 64
    heights = 10 * np.arange(7.0)[:, None] + np.arange(9.0)
    for shifts in itertools.permutations([(0, 3), (-2, 1), (1, 0)]):
        check(lambda hw: hw.invariance_error(lambda images: np.tensordot(images, heights), x, list(shifts)))


@question("invariance_error")
@pytest.mark.parametrize("line", [[(1, -1), (1, 3), (1, 1)], [(-1, 2), (3, 2), (1, 2)]])
def test_invariance_with_shifts_that_share_a_row_or_a_column(check, rng, line):
    x = np.zeros((1, 1, 7, 9))
    x[0, 0, 3, 4] = rng.randint(3, 99) / 64
    heights = 10 * np.arange(7.0)[:, None] + np.arange(9.0)
    check(lambda hw: hw.invariance_error(lambda images: np.tensordot(images, heights), x, line))


@pytest.mark.parametrize("name", ARRAY_QUESTIONS)
def test_two_calls_do_not_affect_each_other(check, rng, name):
    calls = {"first call": small_arguments(rng, name), "second call": small_arguments(rng, name)}
    check(lambda hw: {call: getattr(hw, name)(*arguments) for call, arguments in calls.items()})


@question("conv2d_forward")
def test_conv_is_not_clipped(check, rng):
    x, w = 1024.0 * rng.randint(-9, 10, (2, 2, 3, 5)), rng.randint(1, 4, (2, 2, 2, 2)).astype(float)
    x[0], x[1] = abs(x[0]) + 1024, -abs(x[1]) - 1024  # No sum cancels, so rounding stays small beside it.
    check(lambda hw: hw.conv2d_forward(x, w, np.array([1.0, -2.0])))


@question("conv2d_backward")
@pytest.mark.parametrize("sign", [1, -1])
def test_conv_gradients_are_not_clipped(check, rng, sign):
    x, w = rng.uniform(1, 2, (2, 2, 3, 5)), rng.uniform(1, 2, (3, 2, 2, 2))
    dout = sign * rng.uniform(1e4, 2e4, (2, 3, 2, 4))
    check(lambda hw: hw.conv2d_backward(dout, x, w))


@question("gaussian_blur")
def test_blur_with_a_narrow_gaussian(check, rng):
    image = rng.randn(3, 5)
    check(lambda hw: hw.gaussian_blur(image, 3, 0.4))


@question("gaussian_blur")
def test_blur_uses_the_whole_filter(check, rng):
    image = np.zeros((2, 7))
    image[0, 0] = rng.uniform(30, 40)
    check(lambda hw: hw.gaussian_blur(image, 11, 1.12))


@question("global_pool")
def test_global_mean_counts_zeros(check, rng):
    x = rng.uniform(1, 2, (2, 3, 3, 5))
    x[0, :, 1], x[1, :, :, ::2] = 0, 0
    check(lambda hw: hw.global_pool(x, "mean"))


@question("equivariance_error")
def test_a_tiny_equivariance_error_in_the_last_image(check, rng):
    x, fault = distinct(rng, (2, 1, 3, 5)), np.zeros((2, 1, 3, 5))
    fault[1, 0, 1, 1] = rng.randint(32, 64) / 64
    check(lambda hw: hw.equivariance_error(lambda images: (images + fault) / 2**16, x, 1, 1))


@question("invariance_error")
def test_a_tiny_invariance_error(check, rng):
    x = distinct(rng, (2, 1, 3, 5))
    check(lambda hw: hw.invariance_error(lambda images: images / 2**14, x, [(1, -1)]))


@question("invariance_error")
@pytest.mark.parametrize("beyond", [(3, 0), (0, -6)], ids=str)
def test_invariance_with_a_shift_out_of_the_frame(check, rng, beyond):
    x = rng.randint(1, 9, (2, 1, 3, 5)) / 8
    check(lambda hw: hw.invariance_error(lambda images: np.sum(images, (2, 3)), x, [(0, 1), beyond]))
