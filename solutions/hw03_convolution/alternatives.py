"""Right answers to homework 3 written in other ways, model-written."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from autograder.catalog import alternative, reference


def framed(x, padding):
    N, C, H, W = x.shape
    frame = np.zeros((N, C, H + 2 * padding, W + 2 * padding))
    frame[:, :, padding : padding + H, padding : padding + W] = x
    return frame


def windows_of(x, shape, stride):
    """Shape (N, C, H_out, W_out, KH, KW)."""
    return sliding_window_view(x, shape, axis=(2, 3))[:, :, ::stride, ::stride]


@alternative("conv_output_size")
def size_by_loops(size, kernel, stride=1, padding=0):
    count, start = 0, -padding
    while start + kernel <= size + padding:
        count, start = count + 1, start + stride
    return count


@alternative("conv_output_size")
def size_by_ceiling(size, kernel, stride=1, padding=0):
    return np.ceil((size + 2 * padding - kernel + 1) / stride).astype(int)


@alternative("parameter_counts")
def counts_by_loops(image_shape, filters, kernel_shape, stride=1, padding=0):
    dense = shared = 0
    for _ in range(filters):
        shared += image_shape[0] * kernel_shape[0] * kernel_shape[1] + 1
        for _ in range(size_by_loops(image_shape[1], kernel_shape[0], stride, padding)):
            for _ in range(size_by_loops(image_shape[2], kernel_shape[1], stride, padding)):
                dense += math.prod(image_shape) + 1
    return dense, shared


@alternative("parameter_counts")
def counts_with_arrays(image_shape, filters, kernel_shape, stride=1, padding=0):
    outputs = filters * np.prod((np.subtract(image_shape[1:], kernel_shape) + 2 * padding) // stride + 1)
    return [np.prod(image_shape) * outputs + outputs, np.prod([filters, image_shape[0], *kernel_shape]) + filters]


@alternative("conv2d_forward")
def forward_by_seven_loops(x, w, b, stride=1, padding=0):
    N, C, H, W = x.shape
    F, _, KH, KW = w.shape
    H_out, W_out = (H + 2 * padding - KH) // stride + 1, (W + 2 * padding - KW) // stride + 1
    out = np.zeros((N, F, H_out, W_out))
    for n in range(N):
        for f in range(F):
            for i in range(H_out):
                for j in range(W_out):
                    out[n, f, i, j] = b[f]
                    for c in range(C):
                        for u in range(KH):
                            for v in range(KW):
                                row, column = i * stride + u - padding, j * stride + v - padding
                                if 0 <= row < H and 0 <= column < W:
                                    out[n, f, i, j] += x[n, c, row, column] * w[f, c, u, v]
    return out


@alternative("conv2d_forward")
def forward_window_by_window_in_float32(x, w, b, stride=1, padding=0):
    frame, w = framed(x, padding).astype(np.float32), w.astype(np.float32)
    _, _, KH, KW = w.shape
    tops, lefts = range(0, frame.shape[2] - KH + 1, stride), range(0, frame.shape[3] - KW + 1, stride)
    out = np.empty((len(x), len(w), len(tops), len(lefts)), np.float32)
    for n, f, i, j in np.ndindex(out.shape):
        out[n, f, i, j] = np.sum(frame[n, :, tops[i] : tops[i] + KH, lefts[j] : lefts[j] + KW] * w[f]) + b[f]
    return out


@alternative("conv2d_forward")
def forward_as_one_matrix_product(x, w, b, stride=1, padding=0):
    patches = windows_of(framed(x, padding), w.shape[2:], stride).transpose(0, 2, 3, 1, 4, 5)
    return (patches.reshape(*patches.shape[:3], -1) @ w.reshape(len(w), -1).T + b).transpose(0, 3, 1, 2)


@alternative("conv2d_forward")
def forward_by_fourier_transform(x, w, b, stride=1, padding=0):
    frame = framed(x, padding)
    H, W = frame.shape[2:]
    spectrum = (np.fft.fft2(frame)[:, None] * np.fft.fft2(w, (H, W)).conj()).sum(2)
    maps = np.fft.ifft2(spectrum).real + b.reshape(-1, 1, 1)
    return maps[:, :, : H - w.shape[2] + 1 : stride, : W - w.shape[3] + 1 : stride]


@alternative("conv2d_backward")
def backward_by_seven_loops(dout, x, w, stride=1, padding=0):
    N, C, H, W = x.shape
    F, _, KH, KW = w.shape
    dx, dw, db = np.zeros(x.shape), np.zeros(w.shape), np.zeros(F)
    for n in range(N):
        for f in range(F):
            for i in range(dout.shape[2]):
                for j in range(dout.shape[3]):
                    db[f] += dout[n, f, i, j]
                    for c in range(C):
                        for u in range(KH):
                            for v in range(KW):
                                row, column = i * stride + u - padding, j * stride + v - padding
                                if 0 <= row < H and 0 <= column < W:
                                    dx[n, c, row, column] += dout[n, f, i, j] * w[f, c, u, v]
                                    dw[f, c, u, v] += dout[n, f, i, j] * x[n, c, row, column]
    return dx, dw, db


@alternative("conv2d_backward")
def backward_window_by_window_in_float32(dout, x, w, stride=1, padding=0):
    frame = framed(x, padding)
    dframe, dw = np.zeros_like(frame, np.float32), np.zeros_like(w, np.float32)
    for n, f, i, j in np.ndindex(dout.shape):
        window = np.s_[n, :, i * stride : i * stride + w.shape[2], j * stride : j * stride + w.shape[3]]
        dframe[window] += w[f] * dout[n, f, i, j]
        dw[f] += frame[window] * dout[n, f, i, j]
    dx = dframe[:, :, padding:-padding, padding:-padding] if padding else dframe
    return dx, dw, np.einsum("nfij->f", dout)


@alternative("conv2d_backward")
def backward_as_two_convolutions(dout, x, w, stride=1, padding=0):
    frame, (F, C, KH, KW) = framed(x, padding), w.shape
    spread = np.zeros((len(x), F, frame.shape[2] - KH + 1, frame.shape[3] - KW + 1))
    spread[:, :, ::stride, ::stride] = dout
    dw = reference.conv2d_forward(frame.swapaxes(0, 1), spread.swapaxes(0, 1), np.zeros(F)).swapaxes(0, 1)
    wide = np.pad(spread, [(0, 0), (0, 0), (KH - 1, KH - 1), (KW - 1, KW - 1)])
    dframe = reference.conv2d_forward(wide, w[:, :, ::-1, ::-1].swapaxes(0, 1), np.zeros(C))
    return dframe[:, :, padding:, padding:][:, :, : x.shape[2], : x.shape[3]], dw, dout.sum(0).sum(-1).sum(-1)


def first_maximum(plane, top, left, size):
    best, place = -np.inf, None
    for row in range(top, top + size):
        for column in range(left, left + size):
            if plane[row, column] > best:
                best, place = plane[row, column], (row, column)
    return place


@alternative("max_pool2d_forward")
def pool_by_loops(x, size, stride):
    N, C, H, W = x.shape
    out = np.zeros((N, C, (H - size) // stride + 1, (W - size) // stride + 1))
    for n, c, i, j in np.ndindex(out.shape):
        out[n, c, i, j] = x[n, c][first_maximum(x[n, c], i * stride, j * stride, size)]
    return out


@alternative("max_pool2d_forward")
def pool_of_a_view(x, size, stride):
    return windows_of(x, (size, size), stride).max(axis=(-2, -1))


@alternative("max_pool2d_backward")
def unpool_by_loops(dout, x, size, stride):
    dx = np.zeros(x.shape)
    for n, c, i, j in np.ndindex(dout.shape):
        dx[n, c][first_maximum(x[n, c], i * stride, j * stride, size)] += dout[n, c, i, j]
    return dx


@alternative("max_pool2d_backward")
def unpool_by_scattering(dout, x, size, stride):
    u, v = np.divmod(windows_of(x, (size, size), stride).reshape(*dout.shape, -1).argmax(-1), size)
    n, c, i, j = np.indices(dout.shape)
    dx = np.zeros_like(x)
    np.add.at(dx, (n, c, i * stride + u, j * stride + v), dout)
    return dx


@alternative("max_pool2d_backward")
def unpool_by_matching_a_float32_forward_pass(dout, x, size, stride):
    maxima = reference.max_pool2d_forward(x, size, stride).astype(np.float32)
    dx = np.zeros(x.shape, np.float32)
    for n, c, i, j in np.ndindex(dout.shape):
        top, left = i * stride, j * stride
        u, v = np.argwhere(x[n, c, top : top + size, left : left + size] == maxima[n, c, i, j])[0]
        dx[n, c, top + u, left + v] += dout[n, c, i, j]
    return dx


@alternative("gaussian_blur")
def blur_by_loops(image, size, sigma):
    (H, W), reach = image.shape, range(-(size // 2), size // 2 + 1)
    out = np.zeros((H, W))
    for i, j in np.ndindex(H, W):
        total = 0
        for u in reach:
            for v in reach:
                weight = math.exp(-(u * u + v * v) / (2 * sigma * sigma))
                total += weight
                if 0 <= i + u < H and 0 <= j + v < W:
                    out[i, j] += weight * image[i + u, j + v]
        out[i, j] /= total
    return out


@alternative("gaussian_blur")
def blur_in_two_passes_in_float32(image, size, sigma):
    bell = np.exp(-0.5 * (np.linspace(-(size - 1) / 2, (size - 1) / 2, size) / sigma) ** 2)
    image, bell = image.astype(np.float32), bell.astype(np.float32)
    for axis in (0, 1):
        image = np.apply_along_axis(lambda line: np.convolve(np.pad(line, size // 2), bell, "valid"), axis, image)
    return image / bell.sum() ** 2


@alternative("gaussian_blur")
def blur_through_seven_loops(image, size, sigma):
    u, v = np.indices((size, size)) - size // 2
    kernel = np.exp(-(u**2 + v**2) / 2 / sigma**2)
    return forward_by_seven_loops(image[None, None], kernel[None, None] / kernel.sum(), [0], 1, size // 2)[0, 0]


@alternative("sobel_magnitude")
def sobel_by_loops(image):
    out = np.zeros((image.shape[0] - 2, image.shape[1] - 2))
    for i, j in np.ndindex(out.shape):
        gx = gy = 0
        for k, weight in enumerate((1, 2, 1)):
            gx += weight * (image[i + k, j + 2] - image[i + k, j])
            gy += weight * (image[i + 2, j + k] - image[i, j + k])
        out[i, j] = math.sqrt(gx * gx + gy * gy)
    return out


@alternative("sobel_magnitude")
def sobel_by_differences(image):
    dx, dy = image[:, 2:] - image[:, :-2], image[2:] - image[:-2]
    return np.abs(dx[:-2] + 2 * dx[1:-1] + dx[2:] + 1j * (dy[:, :-2] + 2 * dy[:, 1:-1] + dy[:, 2:]))


@alternative("sobel_magnitude")
def sobel_through_seven_loops(image):
    kernel = np.outer([1, 2, 1], [-1, 0, 1])
    maps = forward_by_seven_loops(image[None, None], np.array([[kernel], [kernel.T]]), [0, 0])
    return np.linalg.norm(maps[0], axis=0)


@alternative("global_pool")
def global_by_loops(x, mode="max"):
    planes = [[[value for row in plane for value in row] for plane in image] for image in x]
    return [[max(values) if mode == "max" else sum(values) / len(values) for values in image] for image in planes]


@alternative("global_pool")
def global_by_flattening(x, mode="max"):
    return getattr(np, mode)(x.reshape(*x.shape[:2], -1), axis=-1)


@alternative("shift_images")
def shift_by_loops(x, down, right):
    moved = np.zeros(x.shape)
    for n, c, i, j in np.ndindex(x.shape):
        if 0 <= i + down < x.shape[2] and 0 <= j + right < x.shape[3]:
            moved[n, c, i + down, j + right] = x[n, c, i, j]
    return moved


@alternative("shift_images")
def shift_by_matrices(x, down, right):
    return np.eye(x.shape[2], k=-down) @ x @ np.eye(x.shape[3], k=right)


@alternative("equivariance_error")
def equivariance_by_loops(layer, x, down, right, stride=1):
    first = layer(shift_by_loops(x, down, right))
    second = shift_by_loops(layer(x), int(down / stride), int(right / stride))
    return max(abs(a - b) for a, b in zip(first.flat, second.flat))


@alternative("equivariance_error")
def equivariance_by_norm_in_float32(layer, x, down, right, stride=1):
    moved = shift_by_matrices(layer(x), down // stride, right // stride).astype(np.float32)
    return np.linalg.norm((moved - layer(shift_by_matrices(x, down, right).astype(np.float32))).ravel(), np.inf)


@alternative("invariance_error")
def invariance_by_loops(model, x, shifts):
    worst = 0
    for shift in shifts:
        for a, b in zip(model(x).flat, model(shift_by_loops(x, *shift)).flat):
            worst = max(worst, a - b, b - a)
    return worst


@alternative("invariance_error")
def invariance_by_extremes_in_float32(model, x, shifts):
    outputs = np.stack([model(shift_by_matrices(x, *shift).astype(np.float32)) for shift in shifts])
    return np.maximum(outputs.max(0) - model(x), model(x) - outputs.min(0)).max()
