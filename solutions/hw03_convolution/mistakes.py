"""Classic wrong answers to homework 3, model-written, each with the sentence that a student is shown."""

import numpy as np

from autograder.catalog import banned, edit, mistake, reference

edit(
    "conv_output_size",
    "first_window_lost",
    {" + 1": ""},
    "the steps are counted, but not the window that stands there before the first step.",
    cost=0.4,
)
edit(
    "conv_output_size", "padded_once", {"2 * padding": "padding"}, "the padding is counted once; an axis has two ends."
)
edit(
    "conv_output_size",
    "rounded_up",
    {"room // stride": "-(-room // stride)"},
    "the division is rounded up, which counts a window that reaches past the end.",
)
edit(
    "conv_output_size",
    "rounded_to_nearest",
    {"room // stride": "round(room / stride)"},
    "the division is rounded to the nearest integer. Only whole steps count, so round down.",
)
edit(
    "conv_output_size",
    "one_inside",
    {"room // stride + 1": "(room + 1) // stride"},
    "the 1 for the first window is divided by the stride too.",
)
edit(
    "conv_output_size",
    "true_division",
    {"room // stride": "room / stride"},
    "the division keeps the fraction of a step that does not fit. The count is an integer.",
)

edit(
    "parameter_counts",
    "no_biases",
    {"C * H * W + 1": "C * H * W", "C * KH * KW + 1": "C * KH * KW"},
    "the biases are not counted.",
    cost=0.4,
)
edit(
    "parameter_counts",
    "one_channel",
    {"C * KH * KW": "KH * KW"},
    "a filter is counted as one channel deep, but it has weights for all C channels.",
    cost=0.4,
)
edit(
    "parameter_counts",
    "not_shared",
    {"KW + 1) * filters": "KW + 1) * filters * positions"},
    "each position is given its own copy of the filters, but all positions share one.",
    cost=0.5,
)
edit(
    "parameter_counts",
    "dense_per_filter",
    {" * positions": ""},
    "the dense layer has only F outputs. It needs one for every position of every map.",
    cost=0.5,
)
edit(
    "parameter_counts",
    "stride_and_padding_ignored",
    {"KH, stride, padding": "KH", "KW, stride, padding": "KW"},
    "the size of the output is worked out without the stride and the padding.",
    cost=0.4,
)
edit(
    "parameter_counts",
    "swapped",
    {"return dense, convolutional": "return convolutional, dense"},
    "the two counts are in the wrong order.",
)


@mistake("parameter_counts", "the dense count overflows a 32-bit integer. Python's own integers have no limit.")
def in_32_bits(image_shape, filters, kernel_shape, stride=1, padding=0):
    return tuple(
        np.array(reference.parameter_counts(image_shape, filters, kernel_shape, stride, padding)).astype(np.int32)
    )


edit(
    "conv2d_forward",
    "flipped",
    {"w[:, :, u, v]": "w[:, :, -1 - u, -1 - v]"},
    "the filter is flipped, as in signal processing. A network's convolution lays it on the window as it is.",
)
edit(
    "conv2d_forward",
    "square_filter",
    {"np.ndindex(KH, KW)": "np.ndindex(KH, KH)"},
    "the filter is taken to be square: its height is used for its width.",
)
edit(
    "conv2d_forward",
    "stride_ignored",
    {"H_out, stride)": "H_out, 1)", "W_out, stride)": "W_out, 1)"},
    "the output has the right size, but the windows move one pixel at a time whatever the stride.",
    cost=0.4,
)
edit(
    "conv2d_forward",
    "rounded_up",
    {
        "H_out = conv_output_size(H,": "H_out = conv_output_size(H + stride - 1,",
        "W_out = conv_output_size(W,": "W_out = conv_output_size(W + stride - 1,",
        "_pad(x, padding)": "np.pad(x, [(0, 0), (0, 0), (padding, padding + stride), (padding, padding + stride)])",
    },
    "the output size is rounded up. Leftover rows and columns that do not fill a window are dropped.",
)
edit(
    "conv2d_forward",
    "bias_per_channel",
    {"b[:, None, None]": "x.shape[1] * b[:, None, None]"},
    "the bias is added once for each input channel, and it belongs once in each output.",
)
edit("conv2d_forward", "no_bias", {" + b[:, None, None]": ""}, "the bias is never added.", cost=0.4)
edit(
    "conv2d_forward",
    "padded_at_the_end",
    {"_pad(x, padding)": "np.pad(x, [(0, 0), (0, 0), (0, 2 * padding), (0, 2 * padding)])"},
    "the image sits in the top left corner of the padded array. The border goes on all four sides.",
)


@mistake("conv2d_forward", "a large stride is cut short. The gaps between windows may be of any width.")
def stride_capped(x, w, b, stride=1, padding=0):
    return reference.conv2d_forward(x, w, b, min(stride, max(w.shape[2:]) + 1), padding)


@banned("conv2d_forward")
def with_torch(x, w, b, stride=1, padding=0):
    import torch

    return torch.nn.functional.conv2d(*map(torch.from_numpy, (x, w, b)), stride, padding).numpy()


@banned("conv2d_forward")
def with_scipy_signal(x, w, b, stride=1, padding=0):
    from scipy import signal

    padded = reference._pad(x, padding)
    maps = np.array([[signal.correlate(image, kernel, "valid")[0] for kernel in w] for image in padded])
    return maps[:, :, ::stride, ::stride] + b[:, None, None]


edit(
    "conv2d_backward",
    "negative_slice",
    {"padding : padding + H, padding : padding + W": "padding:-padding, padding:-padding"},
    "dx is empty when padding is 0. A slice that ends at -0 is empty.",
)
edit(
    "conv2d_backward",
    "stride_forgotten",
    {"H_out, stride)": "H_out, 1)", "W_out, stride)": "W_out, 1)"},
    "the windows move one pixel at a time. They must stand where they stood in the forward pass, a stride apart.",
    cost=0.4,
)
edit(
    "conv2d_backward",
    "leftovers_lost",
    {"    dx = dpadded[": "    dx = dpadded[:, :, : (H_out - 1) * stride + KH, : (W_out - 1) * stride + KW]["},
    "dx ends where the last window ends. Leftover rows and columns are part of x too, and have gradient 0.",
)
edit(
    "conv2d_backward",
    "overwrites",
    {"columns] += ": "columns] = "},
    "a pixel in several windows keeps only one of its shares of dx. They should add up.",
    cost=0.4,
)
edit(
    "conv2d_backward",
    "flipped",
    {"dout, w[:, :, u, v]": "dout, w[:, :, -1 - u, -1 - v]"},
    "the filter is the wrong way round in dx. Spreading dout over the windows needs no flip; correlating needs one.",
    cost=0.4,
)
edit(
    "conv2d_backward",
    "square_filter",
    {"np.ndindex(KH, KW)": "np.ndindex(KH, KH)"},
    "the filter is taken to be square: its height is used for its width.",
)
edit(
    "conv2d_backward",
    "cropped_at_the_corner",
    {"padding : padding + H, padding : padding + W": ":H, :W"},
    "dx is cut from the top left corner of the padded gradient, but the image lies in its middle.",
)
edit(
    "conv2d_backward",
    "averaged",
    {"return dx, dw, db": "return dx, dw / len(x), db / len(x)"},
    "dw and db are averaged over the batch. If the loss is a mean, dout already holds that factor.",
)


@mistake(
    "conv2d_backward",
    "in dx, each window erases what its neighbours left. The shares of overlapping windows add up.",
    cost=0.4,
)
def overwrites_windows(dout, x, w, stride=1, padding=0):
    _, dw, db = reference.conv2d_backward(dout, x, w, stride, padding)
    dpadded = np.zeros_like(reference._pad(x, padding))
    for i, j in np.ndindex(dout.shape[2:]):
        top, left = i * stride, j * stride
        dpadded[:, :, top : top + w.shape[2], left : left + w.shape[3]] = np.tensordot(dout[:, :, i, j], w, 1)
    return dpadded[:, :, padding : padding + x.shape[2], padding : padding + x.shape[3]], dw, db


edit(
    "max_pool2d_forward",
    "starts_from_zero",
    {"max(axis=0)": "max(axis=0, initial=0)"},
    "a window of negative numbers gives 0. Does the search for the maximum start from 0?",
)
edit(
    "max_pool2d_forward",
    "finite_start",
    {"max(axis=0)": "max(axis=0, initial=-1e9)"},
    "very low pixels are missed. Does the search for the maximum start from a fixed number?",
)
edit(
    "max_pool2d_forward",
    "mean",
    {".max(": ".mean("},
    "each window is averaged; this layer keeps its maximum.",
    cost=0.8,
)
edit(
    "max_pool2d_forward",
    "stride_is_size",
    {"_, _, H, W = x.shape": "_, _, H, W = x.shape; stride = size"},
    "the windows move by their size. The stride is a separate argument, and may be smaller or larger.",
    cost=0.5,
)
edit(
    "max_pool2d_forward",
    "across_channels",
    {"max(axis=0)": "max(axis=(0, 2))[:, None].repeat(x.shape[1], 1)"},
    "the maximum runs over the channels too. Each channel is pooled by itself.",
    cost=0.5,
)
edit(
    "max_pool2d_forward",
    "square_image",
    {"conv_output_size(W,": "conv_output_size(H,"},
    "the image is taken to be square: its height is used for its width.",
)
edit(
    "max_pool2d_forward",
    "rounded_up",
    {
        "_, _, H, W = x.shape": "x = np.pad(x, [(0, 0)] * 2 + [(0, stride - 1)] * 2, 'edge'); _, _, H, W = x.shape",
    },
    "the output size is rounded up. Leftover rows and columns that do not fill a window are dropped.",
)


def pool_by_windows(dout, x, size, stride, write):
    """Calls write(dx's window, x's window, the window's entry of dout) for each window in turn."""
    dx = np.zeros_like(x)
    for n, c, i, j in np.ndindex(dout.shape):
        window = np.s_[n, c, i * stride : i * stride + size, j * stride : j * stride + size]
        write(dx[window], x[window], dout[n, c, i, j])
    return dx


@mistake("max_pool2d_backward", "a pixel that wins several windows keeps only one share. They should add up.", cost=0.4)
def overwrites(dout, x, size, stride):
    def write(target, window, gradient):
        target.flat[window.argmax()] = gradient

    return pool_by_windows(dout, x, size, stride, write)


@mistake(
    "max_pool2d_backward", "very low pixels are missed. Does the search for the maximum start from a fixed number?"
)
def finite_start(dout, x, size, stride):
    return reference.max_pool2d_backward(dout, np.maximum(x, -1e9), size, stride)


@mistake(
    "max_pool2d_backward", "each window of dx is assigned whole, which erases what overlapping windows left.", cost=0.4
)
def erases_neighbours(dout, x, size, stride):
    def write(target, window, gradient):
        target[:] = 0
        target.flat[window.argmax()] = gradient

    return pool_by_windows(dout, x, size, stride, write)


edit(
    "max_pool2d_backward",
    "every_tie",
    {"(winners == index)": "(candidates[index] == candidates.max(axis=0))"},
    "every tied maximum gets the whole gradient. Only the first in row-major order should.",
)
edit(
    "max_pool2d_backward",
    "ties_share",
    {"(winners == index)": "(tied := candidates == candidates.max(axis=0))[index] / tied.sum(axis=0)"},
    "tied maxima share the gradient. The first in row-major order takes it all.",
)
edit(
    "max_pool2d_backward",
    "last_tie",
    {"np.ndindex(size, size)": "list(np.ndindex(size, size))[::-1]"},
    "the last of the tied maxima wins, not the first. Does an equal value replace your best so far?",
)
edit(
    "max_pool2d_backward",
    "column_major",
    {"for u, v in": "for v, u in"},
    "ties are broken column by column. Row-major order reads the whole top row first.",
)
edit(
    "max_pool2d_backward",
    "stride_forgotten",
    {"H_out, stride)": "H_out, 1)", "W_out, stride)": "W_out, 1)"},
    "the windows move one pixel at a time. They must stand where they stood in the forward pass, a stride apart.",
    cost=0.4,
)

edit(
    "gaussian_blur",
    "not_normalised",
    {"kernel /= kernel.sum()": "pass"},
    "the weights are not divided by their sum, so the blur brightens the image.",
    cost=0.5,
)
edit(
    "gaussian_blur",
    "density_constant",
    {"kernel.sum()": "2 * np.pi * sigma**2"},
    "the weights are divided by the density's constant. A filter is cut off and sampled, so use its own sum.",
)
edit("gaussian_blur", "sigma_as_variance", {"sigma**2": "sigma"}, "sigma is not squared in the exponent.")
edit("gaussian_blur", "lost_two", {"2 * sigma": "sigma"}, "the 2 in the exponent's denominator is missing.")
edit(
    "gaussian_blur",
    "off_centre",
    {"np.arange(-radius, radius + 1)": "np.arange(size)"},
    "distances are measured from the filter's corner, not from its centre.",
    cost=0.5,
)
edit(
    "gaussian_blur",
    "edge_padding",
    {"image[None, None]": "np.pad(image, radius, 'edge')[None, None]", ", padding=radius": ""},
    "the border repeats the outermost pixels, but pixels outside the image count as 0.",
    cost=0.4,
)


@banned("gaussian_blur")
def with_scipy_ndimage(image, size, sigma):
    import scipy.ndimage

    return scipy.ndimage.gaussian_filter(image, sigma, mode="constant", radius=size // 2)


@banned("gaussian_blur")
def with_opencv(image, size, sigma):
    import cv2

    return cv2.GaussianBlur(image, (size, size), sigma, borderType=cv2.BORDER_CONSTANT)


edit("sobel_magnitude", "no_root", {"np.hypot(gx, gy)": "gx**2 + gy**2"}, "the square root is missing.")
edit(
    "sobel_magnitude",
    "absolute_sum",
    {"np.hypot(gx, gy)": "abs(gx) + abs(gy)"},
    "the two absolute responses are added, which overrates diagonal edges. Take the length of the vector.",
    cost=0.4,
)
edit(
    "sobel_magnitude",
    "same_filter_twice",
    {"across.T": "across"},
    "only gx counts, so horizontal edges are missed. Is the same filter used twice?",
    cost=0.5,
)
edit(
    "sobel_magnitude",
    "prewitt",
    {"[-2.0, 0.0, 2.0]": "[-1.0, 0.0, 1.0]"},
    "the filter's three rows weigh the same, but Sobel's middle row counts double.",
)
edit(
    "sobel_magnitude",
    "padded",
    {"np.zeros(2)": "np.zeros(2), padding=1"},
    "the image is padded, which invents edges along its border. This question uses no padding.",
)
edit(
    "sobel_magnitude",
    "squeezed",
    {"np.hypot(gx, gy)": "np.hypot(gx, gy).squeeze()"},
    "a height or a width of 1 is dropped, as a bare squeeze() would do. The result always has two axes.",
)

edit(
    "global_pool",
    "over_channels",
    {"max(axis=(2, 3))": "max(axis=1)", "mean(axis=(2, 3))": "mean(axis=1)"},
    "the channels are pooled and the positions kept; it should be the other way round.",
    cost=0.8,
)
edit(
    "global_pool",
    "finite_start",
    {"max(axis=(2, 3))": "max(axis=(2, 3), initial=-1e9)"},
    "very low pixels are missed. Does the search for the maximum start from a fixed number?",
)
edit("global_pool", "sum_for_mean", {"x.mean": "x.sum"}, "the positions are summed, not averaged.")
edit("global_pool", "mode_ignored", {"x.mean": "x.max"}, "the maximum is taken whatever the mode.", cost=0.5)
edit(
    "global_pool",
    "starts_from_zero",
    {"max(axis=(2, 3))": "max(axis=(2, 3), initial=0)"},
    "a map of negative numbers gives 0. Does the search for the maximum start from 0?",
)
edit(
    "global_pool",
    "squeezed",
    {"max(axis=(2, 3))": "max(axis=(2, 3)).squeeze()", "mean(axis=(2, 3))": "mean(axis=(2, 3)).squeeze()"},
    "an axis of size 1 is dropped, as a bare squeeze() would do. The result always has two axes.",
)


@mistake(
    "shift_images",
    "what leaves the frame comes back on the other side. It should be lost, and zeros come in.",
    cost=0.7,
)
def wraps_around(x, down, right):
    return np.roll(x, (down, right), axis=(2, 3))


edit(
    "shift_images",
    "backwards",
    {"margin - down, margin - right": "margin + down, margin + right"},
    "the content moves the opposite way. Positive shifts move it down and to the right.",
)
edit(
    "shift_images",
    "axes_swapped",
    {"margin - down, margin - right": "margin - right, margin - down"},
    "down moves the columns and right the rows.",
)


@mistake("shift_images", "a shift of 0 clears the image. A slice that starts at -0 is the whole axis.")
def minus_zero(x, down, right):
    moved = np.roll(x, (down, right), axis=(2, 3))
    moved[:, :, slice(down) if down > 0 else slice(down, None)] = 0
    moved[:, :, :, slice(right) if right > 0 else slice(right, None)] = 0
    return moved


@mistake(
    "shift_images", "pixels come back in at the top and the left. A negative index counts from the far end.", cost=0.5
)
def negative_index(x, down, right):
    moved = np.zeros_like(x)
    H, W = x.shape[2:]
    for i, j in np.ndindex(H, W):
        if i - down < H and j - right < W:
            moved[:, :, i, j] = x[:, :, (i - down) % H, (j - right) % W]
    return moved


edit(
    "equivariance_error",
    "output_not_shifted",
    {"shift_images(layer(x), down // stride, right // stride)": "layer(x)"},
    "the output for x is never shifted, so this measures invariance.",
    cost=0.7,
)
edit(
    "equivariance_error",
    "stride_ignored",
    {"down // stride, right // stride": "down, right"},
    "the output is shifted as far as the input, but one of its steps stands for `stride` pixels.",
    cost=0.4,
)
edit(
    "equivariance_error",
    "signed",
    {"np.abs(shifted_before - shifted_after)": "(shifted_before - shifted_after)"},
    "the differences keep their sign, so a large negative one is overlooked.",
    cost=0.5,
)
edit(
    "equivariance_error",
    "mean",
    {".max()": ".mean()"},
    "the differences are averaged; the largest is asked for.",
    cost=0.4,
)

edit(
    "invariance_error",
    "signed",
    {"np.abs(changes)": "np.array(changes)"},
    "the differences keep their sign, so a large negative one is overlooked.",
    cost=0.5,
)
edit(
    "invariance_error",
    "mean",
    {".max()": ".mean()"},
    "the differences are averaged; the largest is asked for.",
    cost=0.4,
)
edit(
    "invariance_error",
    "last_shift_only",
    {"np.abs(changes)": "np.abs(changes[-1])"},
    "only the last shift counts. Keep the worst over all of them.",
    cost=0.5,
)
edit(
    "invariance_error",
    "shifts_pile_up",
    {"model(shift_images(x, down, right))": "model(x := shift_images(x, down, right))"},
    "each shift is applied to the result of the one before, not to the original images.",
    cost=0.5,
)


@mistake(
    "invariance_error", "of the shifts with the same `down`, only the last is tried. Every pair in the list counts."
)
def one_shift_a_row(model, x, shifts):
    return reference.invariance_error(model, x, list(dict(shifts).items()))


CLIPPED = "large values are clipped. Return them as they are."
ROUNDED = "a small error is rounded away or taken for 0. Report it as it is."
edit("conv2d_forward", "clipped", {"out + b[:, None, None]": "np.clip(out + b[:, None, None], -255, 255)"}, CLIPPED)
edit(
    "conv2d_backward",
    "clipped",
    {"return dx, dw, db": "return tuple(np.clip(d, -100, 100) for d in (dx, dw, db))"},
    CLIPPED,
)
edit(
    "gaussian_blur",
    "cut_at_four_sigma",
    {"radius = size // 2": "radius = min(size // 2, int(4 * sigma + 0.5))"},
    "the filter is cut off a few sigma from its centre. All size * size weights count, however small.",
)
edit(
    "gaussian_blur",
    "sigma_floored",
    {"sigma**2": "max(sigma, 0.5) ** 2"},
    "a small sigma is raised to a minimum. Use it as given.",
)
edit(
    "global_pool",
    "zeros_not_counted",
    {"x.mean(axis=(2, 3))": "x.sum(axis=(2, 3)) / np.count_nonzero(x, axis=(2, 3))"},
    "the mean leaves out the zeros. Every position counts.",
)
edit(
    "global_pool",
    "square_map",
    {"x.mean(axis=(2, 3))": "x.sum(axis=(2, 3)) / x.shape[2] ** 2"},
    "the map is taken to be square: the sum is divided by H * H, not H * W.",
)
edit("equivariance_error", "rounded", {".max()": ".max().round(4)"}, ROUNDED)
edit(
    "equivariance_error",
    "first_image_only",
    {".max()": "[0].max()"},
    "only the first image is compared. The whole batch counts.",
    cost=0.4,
)
edit(
    "invariance_error",
    "thresholded",
    {"np.abs(changes)": "(np.abs(changes) * (np.abs(changes).max() > 1e-3))"},
    ROUNDED,
)


@mistake("invariance_error", "a shift that empties the frame is skipped. It counts like any other.")
def long_shifts_skipped(model, x, shifts):
    kept = [(down, right) for down, right in shifts if abs(down) < x.shape[2] and abs(right) < x.shape[3]]
    return reference.invariance_error(model, x, [(0, 0), *kept])


BUFFERS = {}


@mistake("shift_images", "every call returns the same array, so a later call overwrites an earlier result.")
def shared_buffer(x, down, right):
    moved = BUFFERS.setdefault(x.shape, np.empty(x.shape))
    moved[:] = reference.shift_images(x, down, right)
    return moved
