"""Runs your filters on a photograph, and trains a network through your layers: `python experiment.py`."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwkit import mnist, stand_in
from hwkit.lab import Lab, LabError, run

Array = NDArray[np.float64]
PHOTO_SIDE = 160
CHANNELS = [1, 8, 16, 64]
STEPS, BATCH, PEAK_RATE = 500, 32, 0.015
DISTANCES = range(6)
SHOWN_DISTANCE = 3
TRAINING_SECONDS = 55


def array(value: Any) -> Array:
    return np.ascontiguousarray(value, dtype=np.float64)


def read_photo(path: Path | None) -> Array:
    """A photograph in grey, with values in [0, 1] and at most PHOTO_SIDE pixels a side."""
    from matplotlib import get_data_path
    from PIL import Image, ImageOps

    path = path or Path(get_data_path(), "sample_data", "grace_hopper.jpg")
    try:
        with Image.open(path) as file:
            upright = ImageOps.exif_transpose(file) or file
            if upright.has_transparency_data:
                upright = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright.convert("RGBA"))
            grey = upright.convert("F")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise LabError(f"{path} cannot be read as a picture. Give a JPEG or PNG file. ({error})") from None
    grey.thumbnail((PHOTO_SIDE, PHOTO_SIDE))
    if min(grey.size) < 8:
        raise LabError(f"{path} is too small or too narrow: shrunk to {PHOTO_SIDE} pixels, each side must keep 8.")
    pixels = array(grey)
    return (pixels - pixels.min()) / (np.ptp(pixels) or 1)


def show(axes: Any, image: Any, title: str, limit: float | None = None) -> Any:
    """Draw an image in grey, or from blue at -limit to red at +limit."""
    colours = {"cmap": "gray"} if limit is None else {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
    axes.set(title=title, xticks=[], yticks=[], frame_on=False)
    return axes.imshow(image, interpolation="nearest", **colours)


def filtered(lab: Lab, image: Array, kernel: Array, padding: int = 0) -> Array:
    return array(lab.hw.conv2d_forward(image[None, None], array(kernel)[None, None], np.zeros(1), 1, padding))[0, 0]


def filter_photo(lab: Lab, photo: Array) -> None:
    hw = lab.hw
    noisy = photo + 0.12 * np.random.RandomState(0).randn(*photo.shape)
    blurred = array(hw.gaussian_blur(noisy, 7, 1.3))
    figure, axes = lab.figure(1, 5, figsize=(9, 2.5))
    show(axes[0], photo, "photograph")
    show(axes[1], hw.sobel_magnitude(photo), "its edges")
    show(axes[2], hw.sobel_magnitude(noisy), "edges, with noise")
    show(axes[3], blurred, "noisy, then blurred")
    show(axes[4], hw.sobel_magnitude(blurred), "edges after the blur")
    lab.save(figure, "filters")


def stack_filters(lab: Lab, photo: Array) -> None:
    first, second = np.tile([-1.0, 0.0, 1.0], (3, 1)) / 3, np.tril(np.ones((3, 3))) / 6
    merged = filtered(lab, first, second[::-1, ::-1], padding=2)
    hidden, single = filtered(lab, photo, first), filtered(lab, photo, merged)
    linear, bent = filtered(lab, hidden, second), filtered(lab, hidden.clip(min=0), second)
    gap, bent_gap = np.abs(linear - single).max(), np.abs(bent - single).max()
    lab.result("linear_gap", gap, f"Two 3 x 3 filters differ from one 5 x 5 filter by at most {gap:.1e}.")
    lab.result("relu_gap", bent_gap, f"With a ReLU between them, they differ from it by {bent_gap:.2f}.")
    figure, axes = lab.figure(1, 3, figsize=(7.4, 2.8))
    titles = ["two 3 × 3 filters", "one 5 × 5 filter", "two, with a ReLU between"]
    for panel, image, title in zip(axes, (linear, single, bent), titles, strict=True):
        drawn = show(panel, image, title, limit=0.5)
    figure.colorbar(drawn, ax=axes, label="response", extend="both")
    lab.save(figure, "two_filters")


def measure_shifts(lab: Lab, digit: Array) -> None:
    """Untrained layers without biases, on a digit with room to move, so that the border plays no part."""
    hw, rng = lab.hw, np.random.RandomState(0)
    x = np.pad(digit, 6)[None, None]
    w, dense = rng.randn(4, 1, 3, 3) / 3, rng.randn(x.size, 4) / 10

    def conv(images: Array, stride: int = 1) -> Array:
        return array(hw.conv2d_forward(array(images), w, np.zeros(4), stride, 1))

    def pooled(images: Array) -> Array:
        return array(hw.max_pool2d_forward(conv(images), 2, 2))

    def invariance(model: Callable[[Array], Any]) -> float:
        return hw.invariance_error(lambda images: array(model(images)), x, [(0, 1), (1, 0), (-3, 2), (3, 3)])

    errors = {
        "equivariance of a convolution": hw.equivariance_error(conv, x, 3, -1),
        "equivariance of convolution and pooling, even shift": hw.equivariance_error(pooled, x, 2, -4, 2),
        "invariance of a convolution": invariance(conv),
        "invariance of convolution and global maximum": invariance(lambda z: hw.global_pool(conv(z), "max")),
        "invariance of the same with stride 2": invariance(lambda z: hw.global_pool(conv(z, 2), "max")),
        "invariance of a dense layer": invariance(lambda z: np.ravel(z) @ dense),
    }
    lab.result("shift_errors", errors, "\n".join(f"Error {value:5.2f} in the {key}" for key, value in errors.items()))


def networks(hw: Any) -> tuple[Any, Any]:
    """The CNN and the MLP. The CNN's convolutions and pooling run on `hw`, in both directions."""
    import torch
    from torch import nn

    def tensor(value: Any) -> torch.Tensor:
        return torch.tensor(array(value))

    class Convolve(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: torch.Tensor, w: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
            ctx.inputs = array(x.detach()), array(w.detach())
            return tensor(hw.conv2d_forward(*ctx.inputs, array(b.detach()), 1, 1))

        @staticmethod
        def backward(ctx: Any, dout: torch.Tensor) -> Any:
            return tuple(map(tensor, hw.conv2d_backward(array(dout), *ctx.inputs, 1, 1)))

    class Pool(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: torch.Tensor, size: int) -> torch.Tensor:
            ctx.inputs = array(x.detach()), size, size
            return tensor(hw.max_pool2d_forward(*ctx.inputs))

        @staticmethod
        def backward(ctx: Any, dout: torch.Tensor) -> Any:
            return tensor(hw.max_pool2d_backward(array(dout), *ctx.inputs)), None

    class Stage(nn.Module):
        def __init__(self, channels: int, filters: int, pool: int) -> None:
            super().__init__()
            self.w = nn.Parameter(torch.randn(filters, channels, 3, 3) / (9 * channels) ** 0.5)
            self.b = nn.Parameter(torch.zeros(filters))
            self.pool = pool

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return torch.relu(Pool.apply(Convolve.apply(x, self.w, self.b), self.pool))

    torch.manual_seed(0)
    torch.set_num_threads(1)  # Idle torch threads would compete with numpy's.
    # The maps are 28, 14 and 7 pixels wide, so the last pooling is global.
    stages = map(Stage, CHANNELS, CHANNELS[1:], [2, 2, 7])
    cnn = nn.Sequential(*stages, nn.Flatten(), nn.Linear(CHANNELS[-1], 10))
    mlp = nn.Sequential(nn.Flatten(), nn.Linear(28 * 28, 128), nn.ReLU(), nn.Linear(128, 10))
    return cnn.double(), mlp.double()


def try_layers(hw: Any) -> dict[str, Any]:
    rng = np.random.RandomState(0)
    x, w, b = rng.randn(2, 3, 6, 8), rng.randn(4, 3, 3, 3), rng.randn(4)
    return {
        "conv2d_forward": hw.conv2d_forward(x, w, b, 1, 1),
        "conv2d_backward": hw.conv2d_backward(rng.randn(2, 4, 6, 8), x, w, 1, 1),
        "max_pool2d_forward": hw.max_pool2d_forward(x, 2, 2),
        "max_pool2d_backward": hw.max_pool2d_backward(rng.randn(2, 3, 3, 4), x, 2, 2),
    }


def choose_layers(lab: Lab, digits: mnist.Digits) -> Any:
    """Your convolution and pooling, or torch's if yours agree with them and are too slow."""
    import torch

    def step(count: int, hw: Any) -> None:
        networks(hw)[0](torch.from_numpy(digits.images[:count, None])).sum().backward()

    steps = [partial(step, 1), partial(step, BATCH)]
    return stand_in.choose(
        lab, "convolution and pooling", trial=try_layers, steps=steps, seconds=TRAINING_SECONDS / STEPS
    )


def train(lab: Lab, name: str, network: Any, digits: mnist.Digits) -> list[float]:
    """Train on centred digits only, and return the loss at each step."""
    import torch

    images, labels = torch.from_numpy(digits.images[:, None]), torch.from_numpy(digits.labels)
    optimiser, rng = torch.optim.Adam(network.parameters()), np.random.RandomState(0)

    def gradients(rows: Any) -> float:
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(network(images[rows]), labels[rows])
        loss.backward()
        return loss.item()

    order = np.resize(rng.permutation(len(labels)), (STEPS, BATCH))
    losses = []
    for step, rows in enumerate(lab.progress(order, f"training the {name}")):
        optimiser.param_groups[0]["lr"] = PEAK_RATE * float(np.interp(step + 1, [0, STEPS / 5, STEPS + 1], [0, 1, 0]))
        losses.append(gradients(rows))
        optimiser.step()
    return losses


def shifted(images: Array, distance: int) -> Array:
    """The digits take turns at moving right, down, left and up."""
    import torch

    moved = torch.tensor(images[:, None])
    for turn, (down, right) in enumerate([(0, distance), (distance, 0), (0, -distance), (-distance, 0)][: len(images)]):
        moved[turn::4] = torch.nn.functional.pad(moved[turn::4], (right, -right, down, -down))
    return moved.numpy()


def predict(network: Any, images: Array) -> NDArray[np.int64]:
    import torch

    with torch.no_grad():
        return torch.cat([network(part).argmax(1) for part in torch.from_numpy(images).split(BATCH)]).numpy()


def classify(lab: Lab, training: mnist.Digits, test: mnist.Digits) -> None:
    cnn, mlp = networks(choose_layers(lab, training))
    models = {"CNN": cnn, "MLP": mlp}
    losses = {name: train(lab, name, network, training) for name, network in models.items()}
    accuracies: dict[str, list[float]] = {name: [] for name in models}
    for distance in lab.progress(DISTANCES, "testing on shifted digits"):
        images = shifted(test.images, distance)
        for name, network in models.items():
            accuracies[name].append(float(np.mean(predict(network, images) == test.labels)))
    figure, (left, right) = lab.figure(1, 2, figsize=(10, 4))
    for (name, network), marker in zip(models.items(), "os", strict=True):
        scores, size = accuracies[name], sum(parameter.numel() for parameter in network.parameters())
        lab.result(
            name.lower(),
            {"parameters": size, "accuracy_by_shift": scores},
            f"The {name} ({size:,} parameters) gets {scores[0]:.1%} of the test digits right, "
            f"and {scores[SHOWN_DISTANCE]:.1%} when they are shifted by {SHOWN_DISTANCE} pixels.",
        )
        ends = range(1, len(losses[name]) + 1)
        left.semilogy(ends, [np.mean(losses[name][max(0, end - 25) : end]) for end in ends], label=name)
        right.plot(DISTANCES, 100 * np.array(scores), marker=marker, label=f"{name}, {size:,} parameters")
    right.axhline(10, color="gray", linestyle="--", label="guessing")
    left.set(xlabel="step", ylabel="cross-entropy, mean of the last 25 steps", title="Training on centred digits")
    right.set(xlabel="shift in pixels", ylabel="accuracy (%)", ylim=(0, 102), title="Testing on shifted digits")
    left.legend()
    right.legend(loc="lower left", bbox_to_anchor=(0, 0.11), fontsize="small")
    lab.save(figure, "shifts")
    draw_filters(lab, array(cnn[0].w.detach()), test.images[0])


def draw_filters(lab: Lab, w: Array, digit: Array) -> None:
    maps = array(lab.hw.conv2d_forward(digit[None, None], w, np.zeros(len(w)), 1, 1))[0]
    figure, (top, bottom) = lab.figure(2, len(w), figsize=(10, 3.1))
    for index, (kernel, response) in enumerate(zip(w[:, 0], maps, strict=True)):
        show(top[index], kernel, f"filter {index}", limit=np.abs(kernel).max())
        show(bottom[index], response, "", limit=np.abs(response).max())
    top[0].set_ylabel("weights")
    bottom[0].set_ylabel("response")
    figure.suptitle("The first layer after training (red is positive, blue negative)", fontsize="medium")
    lab.save(figure, "learned_filters")


def experiment(lab: Lab) -> None:
    photo = read_photo(lab.args.photo)
    training, test = mnist.load(lab.args.mnist)
    filter_photo(lab, photo)
    stack_filters(lab, photo)
    measure_shifts(lab, test.images[0])
    classify(lab, training, test)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photo", type=Path, help="your own JPEG or PNG picture, to filter")
    parser.add_argument("--mnist", type=Path, help=mnist.FOLDER_HELP)
    run(experiment, Path(__file__).with_name("convolution.py"), parser)
