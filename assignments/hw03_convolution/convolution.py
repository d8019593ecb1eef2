"""Homework 3: convolution.

A batch holds N images of C channels, H rows and W columns. A layer has F filters of KH rows and KW columns.
Any of these sizes may be 1, and nothing is square unless its docstring says so. Array arguments are float64
numpy arrays of finite numbers of either sign, and no function changes its arguments.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]


def conv_output_size(size: int, kernel: int, stride: int = 1, padding: int = 0) -> int:
    """Count the positions of a window along one axis of an image.

    The first window starts at the start of the padded axis. A window that would reach past its end does
    not count.

    Args:
        size: Length of the axis, before padding.
        kernel: Length of the window, from 1 to the padded length.
        stride: Step between windows, 1 or more.
        padding: Number of zeros added at each of the two ends, 0 or more.

    Returns:
        The number of windows, as an integer.
    """
    raise NotImplementedError("conv_output_size")


def parameter_counts(
    image_shape: tuple[int, int, int], filters: int, kernel_shape: tuple[int, int], stride: int = 1, padding: int = 0
) -> tuple[int, int]:
    """Count the weights and biases of a convolutional layer, and of a dense layer that could replace it.

    The convolutional layer has one bias for each filter. The dense layer connects every number of the
    unpadded image to every number of the convolutional layer's output, and has one bias for each output.

    Args:
        image_shape: (C, H, W) of one image.
        filters: F, the number of filters. Each spans all C channels.
        kernel_shape: (KH, KW).
        stride: As in ``conv_output_size``, for both axes.
        padding: As in ``conv_output_size``, for both axes.

    Returns:
        The tuple (dense, convolutional), of two integers.
    """
    raise NotImplementedError("parameter_counts")


def conv2d_forward(x: Array, w: Array, b: Array, stride: int = 1, padding: int = 0) -> Array:
    """Slide each filter over each image. This is cross-correlation: the filter is not flipped.

    Args:
        x: Images, shape (N, C, H, W).
        w: Filters, shape (F, C, KH, KW). They fit inside the padded image.
        b: One bias for each filter, shape (F,).
        stride: Step between windows on both axes, 1 or more. It may exceed the filter's size. Leftover
            rows at the bottom and columns at the right are dropped.
        padding: Width of the border of zeros on all four sides, 0 or more. It may exceed the filter's size.

    Returns:
        Shape (N, F, H_out, W_out), where H_out = (H + 2 * padding - KH) // stride + 1, and likewise W_out.
        Entry (n, f, i, j) is b[f] plus the sum of filter f times the window of padded image n whose top
        left corner is at row i * stride and column j * stride.
    """
    raise NotImplementedError("conv2d_forward")


def conv2d_backward(dout: Array, x: Array, w: Array, stride: int = 1, padding: int = 0) -> tuple[Array, Array, Array]:
    """The gradients of a loss with respect to the inputs of a convolutional layer.

    Its output (n, f, i, j) is a bias b[f] plus the sum of filter f, not flipped, times the window of padded
    image n whose top left corner is at row i * stride and column j * stride.

    Args:
        dout: The gradient of the loss with respect to the output, shape (N, F, H_out, W_out).
        x: The forward pass's images, shape (N, C, H, W), not padded.
        w: Its filters, shape (F, C, KH, KW).
        stride: Its step between windows, 1 or more. It may exceed the filter's size. Leftover rows at the
            bottom and columns at the right are dropped.
        padding: Width of its border of zeros on all four sides, 0 or more. It may exceed the filter's size.

    Returns:
        The tuple (dx, dw, db), of shapes (N, C, H, W), (F, C, KH, KW) and (F,). Nothing is averaged over
        the batch. A pixel that lies in no window has gradient 0.
    """
    raise NotImplementedError("conv2d_backward")


def max_pool2d_forward(x: Array, size: int, stride: int) -> Array:
    """Take the maximum of each ``size`` x ``size`` window of each channel. There is no padding.

    Args:
        x: Images, shape (N, C, H, W).
        size: Side of a window, from 1 to the smaller of H and W.
        stride: Step between windows, 1 or more. Windows may overlap or leave gaps. Leftover rows at the
            bottom and columns at the right are dropped.

    Returns:
        Shape (N, C, H_out, W_out), where H_out = (H - size) // stride + 1, and likewise W_out.
    """
    raise NotImplementedError("max_pool2d_forward")


def max_pool2d_backward(dout: Array, x: Array, size: int, stride: int) -> Array:
    """The gradient of a loss with respect to the input of max pooling, which has no padding.

    Each window hands its entry of dout to one pixel: its maximum. If several are exactly equal, the first
    in row-major order takes it all: the leftmost of those in the topmost row that has one.

    Args:
        dout: The gradient of the loss with respect to the output, shape (N, C, H_out, W_out).
        x: The forward pass's images, shape (N, C, H, W).
        size: Side of a window, from 1 to the smaller of H and W.
        stride: Step between windows, 1 or more. Windows may overlap or leave gaps. Leftover rows at the
            bottom and columns at the right are dropped.

    Returns:
        Shape (N, C, H, W). Each pixel holds the sum over the windows that chose it, or 0 if none did.
    """
    raise NotImplementedError("max_pool2d_backward")


def gaussian_blur(image: Array, size: int, sigma: float) -> Array:
    """Blur one grey image with a ``size`` x ``size`` Gaussian filter.

    The weight that lies u rows and v columns from the filter's centre is exp(-(u^2 + v^2) / (2 sigma^2)),
    divided by the sum of all size * size such terms. Pixels outside the image count as 0.

    Args:
        image: Shape (H, W). It may be smaller than the filter.
        size: Side of the filter, an odd number, 1 or more.
        sigma: The Gaussian's standard deviation in pixels, above 0.

    Returns:
        Shape (H, W). Entry (i, j) is the filter's response when centred on pixel (i, j), not clipped.
    """
    raise NotImplementedError("gaussian_blur")


def sobel_magnitude(image: Array) -> Array:
    """The strength of the edges in one grey image.

    Let gx be the response to the filter [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]] and gy the response to its
    transpose, with stride 1 and no padding.

    Args:
        image: Shape (H, W), where H and W are at least 3.

    Returns:
        sqrt(gx^2 + gy^2), of shape (H - 2, W - 2), neither rescaled nor clipped.
    """
    raise NotImplementedError("sobel_magnitude")


def global_pool(x: Array, mode: str = "max") -> Array:
    """Reduce each channel of each image to one number.

    Args:
        x: Feature maps, shape (N, C, H, W).
        mode: "max" for the maximum over all H * W positions, or "mean" for their mean.

    Returns:
        Shape (N, C).
    """
    raise NotImplementedError("global_pool")


def shift_images(x: Array, down: int, right: int) -> Array:
    """Move the content of every image. What leaves the frame is lost, and zeros fill the space left behind.

    Args:
        x: Images, shape (N, C, H, W).
        down: Rows to move by: any integer, even 0 or one beyond H. A negative one moves up.
        right: Columns to move by, likewise. A negative one moves left.

    Returns:
        Shape (N, C, H, W). The pixel at (i, j) moves to (i + down, j + right).
    """
    raise NotImplementedError("shift_images")


def equivariance_error(layer: Callable[[Array], Array], x: Array, down: int, right: int, stride: int = 1) -> float:
    """How far a layer's output is from moving along with its input.

    Compare the layer's output for the shifted images with its output for x, shifted afterwards by
    down / stride rows and right / stride columns. Both shifts are those of ``shift_images``.

    Args:
        layer: Maps images of x's shape to an array of shape (N, F, H_out, W_out). It writes to no argument.
        x: Images, shape (N, C, H, W).
        down: Rows to move the input by, a multiple of stride. It may be 0 or negative.
        right: Columns to move the input by, likewise.
        stride: How many pixels of the input one step in the layer's output stands for, 1 or more.

    Returns:
        The largest absolute difference over all entries, borders included: a single number.
    """
    raise NotImplementedError("equivariance_error")


def invariance_error(model: Callable[[Array], Array], x: Array, shifts: list[tuple[int, int]]) -> float:
    """How far a model's output is from ignoring shifts of its input.

    For each shift, compare the model's output for x moved by ``shift_images`` with its output for x itself.

    Args:
        model: Maps images of x's shape to an array of one fixed shape. It writes to no argument.
        x: Images, shape (N, C, H, W).
        shifts: One or more pairs (down, right). Each is applied to the original x.

    Returns:
        The largest absolute difference over all entries and all shifts: a single number.
    """
    raise NotImplementedError("invariance_error")
