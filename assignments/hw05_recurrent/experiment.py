"""Watches gradients vanish and explode, then trains a captioner through your functions: `python experiment.py`."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwkit import mnist, stand_in
from hwkit.lab import Lab, LabError, run

Array = NDArray[np.float64]
Integers = NDArray[np.int64]

NAMES = "zero one two three four five six seven eight nine".split()
VOCABULARY = ["<s>", "<e>", *sorted(set("".join(NAMES)))]
START, END = 0, 1
FEATURES, WIDTH, STATE = 128, 16, 64
STEPS, BATCH, MAX_NORM, MAX_LENGTH = 1500, 64, 1.0, 8


def follow_gradients(lab: Lab) -> None:
    rng, (T, D, H) = np.random.RandomState(0), (50, 8, 64)
    gaussian, W_x, dh_last = rng.randn(H, H), rng.randn(D, H) / D**0.5, rng.randn(1, H)
    orthogonal, x = np.linalg.qr(gaussian)[0], 0.1 * rng.randn(1, T, D)
    panels = [
        # With no input every state stays at 0, where tanh has slope 1: the gradient is the linear network's.
        ("linear", "Linear, orthogonal", orthogonal, np.zeros_like(x)),
        ("tanh", "tanh, orthogonal", orthogonal, x),
        ("tanh_gaussian", "tanh, Gaussian", gaussian / np.linalg.norm(gaussian, 2), x),
    ]
    figure, row = lab.figure(1, 3, figsize=(11, 4), sharey=True)
    for axes, (key, title, W_h, inputs) in zip(row, panels, strict=True):
        ends = {}
        for s, style in ((0.7, ":"), (1.0, "--"), (1.5, "-")):
            W = np.vstack([W_x, s * W_h])
            norms = lab.hw.gradient_norms(dh_last / np.linalg.norm(dh_last), inputs, np.zeros((1, H)), W, np.zeros(H))
            axes.semilogy(norms, style, linewidth=2, label=f"s = {s}")
            ends[str(s)] = float(norms[0])
        listed = ", ".join(f"{end:.1e} at s = {s}" for s, end in ends.items())
        lab.result(key, ends, f"{title}: {T} steps back multiply the gradient's norm by {listed}.")
        axes.set(title=f"{title} $W_h$", xlabel=f"time step t (the loss is at {T})")
        axes.grid(axis="y", color="0.9")
    row[0].set_ylabel("norm of the gradient at $h_t$")
    row[0].legend(title="largest singular value", loc="lower right")
    lab.save(figure, "gradients")


def spelled_names() -> tuple[Integers, Integers, Integers]:
    """Row d of the inputs is <s> and the name of digit d; of the targets, the name and <e>. Then the lengths."""
    padded = np.full((len(NAMES), max(map(len, NAMES)) + 2), END)
    for row, name in zip(padded, NAMES, strict=True):
        row[: len(name) + 1] = [START, *map(VOCABULARY.index, name)]
    return padded[:, :-1], padded[:, 1:], np.array([len(name) + 1 for name in NAMES])


class Captioner:
    """Your functions do the embedding, the recurrence, the loss and the clipping. torch does the dense layers."""

    def __init__(self, hw: Any) -> None:
        import torch

        torch.set_num_threads(1)
        self.hw, self.torch = hw, torch
        rng, V = np.random.RandomState(0), len(VOCABULARY)
        self.params = {"table": rng.randn(V, WIDTH)}
        shapes = {
            "_pixels": (784, FEATURES),
            "_image": (FEATURES, STATE),
            "": (WIDTH + STATE, STATE),
            "_out": (STATE, V),
        }
        for layer, (rows, columns) in shapes.items():
            self.params |= {f"W{layer}": rng.randn(rows, columns) / rows**0.5, f"b{layer}": np.zeros(columns)}
        # Each tensor shares its array's memory, so the optimiser updates both.
        self.tensors = {name: torch.from_numpy(array).requires_grad_() for name, array in self.params.items()}
        self.optimiser = torch.optim.Adam(self.tensors.values())

    def dense(self, layer: str, inputs: Any) -> Any:
        return self.torch.nn.functional.linear(inputs, self.tensors[f"W_{layer}"].T, self.tensors[f"b_{layer}"])

    def features(self, images: Array) -> Any:
        return self.dense("pixels", self.torch.from_numpy(images).flatten(1)).relu()

    def read(self, images: Array, tokens: Integers) -> tuple[Array, Any, Array]:
        """The embedded tokens, the first state as a tensor, and the states that follow."""
        h0 = self.dense("image", self.features(images)).tanh()
        x = floats(self.hw.embedding_forward(tokens, self.params["table"]))
        return x, h0, floats(self.hw.rnn_forward(x, h0.detach().numpy(), self.params["W"], self.params["b"]))

    def gradients(self, images: Array, labels: Integers) -> tuple[float, dict[str, Array]]:
        hw, torch, p = self.hw, self.torch, self.params
        tokens, targets, lengths = (column[labels] for column in spelled_names())
        self.optimiser.zero_grad()
        x, h0, states = self.read(images, tokens)
        h = torch.from_numpy(states).requires_grad_()
        logits = self.dense("out", h)
        loss, dlogits = hw.masked_cross_entropy(logits.detach().numpy(), targets, lengths)
        logits.backward(torch.from_numpy(floats(dlogits)))
        dx, dh0, dW, db = map(floats, hw.rnn_backward(floats(h.grad), x, h0.detach().numpy(), p["W"], p["b"]))
        h0.backward(torch.from_numpy(dh0))  # All that the image layers learn comes through dh0.
        grads = {"table": floats(hw.embedding_backward(dx, tokens, p["table"])), "W": dW, "b": db}
        return float(loss), grads | {name: floats(t.grad) for name, t in self.tensors.items() if name not in grads}

    def update(self, grads: dict[str, Array], lr: float) -> None:
        for name, grad in self.hw.clip_gradients(grads, MAX_NORM).items():
            self.tensors[name].grad = self.torch.from_numpy(floats(grad))
        self.optimiser.param_groups[0]["lr"] = lr
        self.optimiser.step()

    def caption(self, hw: Any, image: Array) -> str:
        feature = self.features(image[None]).detach().numpy()[0]
        params = {name: array for name, array in self.params.items() if "pixels" not in name}
        return "".join(VOCABULARY[token] for token in hw.greedy_caption(feature, params, START, END, MAX_LENGTH))


def floats(values: Any) -> Array:
    return np.ascontiguousarray(values, dtype=np.float64)


def try_layers(hw: Any) -> dict[str, Any]:
    rng = np.random.RandomState(0)
    tokens, table, x = rng.randint(5, size=(2, 4)), rng.randn(5, 3), rng.randn(2, 4, 3)
    rest = rng.randn(2, 5), rng.randn(8, 5) / 2, rng.randn(5)
    dout, clipped = rng.randn(2, 4, 5), hw.clip_gradients({"x": x, "table": table}, MAX_NORM)
    return {
        "embedding_forward": hw.embedding_forward(tokens, table),
        "embedding_backward": hw.embedding_backward(x, tokens, table),
        "rnn_forward": hw.rnn_forward(x, *rest),
        "rnn_backward": hw.rnn_backward(dout, x, *rest),
        "masked_cross_entropy": hw.masked_cross_entropy(dout, tokens, np.array([2, 4])),
        "clip_gradients": [clipped["x"], clipped["table"]],
    }


def choose_layers(lab: Lab, digits: mnist.Digits) -> Any:
    """Your functions, or torch's if yours agree with them and are too slow."""
    spare = Captioner(lab.hw)  # Timed in place of the model, so that timing does not change the result.

    def step(count: int, hw: Any) -> None:
        spare.hw = hw
        spare.update(spare.gradients(digits.images[:count], digits.labels[:count])[1], 0)

    steps = [partial(step, 2), partial(step, BATCH)]
    return stand_in.choose(lab, "layers, loss and clipping", trial=try_layers, steps=steps, seconds=50 / STEPS)


def train(lab: Lab, model: Captioner, digits: mnist.Digits) -> None:
    rng = np.random.RandomState(0)

    def step(lr: float) -> float:
        batch = rng.randint(len(digits.labels), size=BATCH)
        shifted = np.roll(digits.images[batch], rng.randint(-1, 2, size=2), axis=(1, 2))  # By up to one pixel.
        loss, grads = model.gradients(shifted, digits.labels[batch])
        if not np.isfinite(loss):
            raise LabError("The loss is no longer finite. Make your functions pass their tests, then try again.")
        model.update(grads, lr)
        return loss

    losses = [step(0.005 * (1 - i / STEPS)) for i in lab.progress(range(STEPS), "training")]
    lab.result("final_loss", np.mean(losses[-50:]), f"Loss per token at the end: {np.mean(losses[-50:]):.3f}")
    figure, axes = lab.figure(figsize=(6.5, 3.6))
    axes.semilogy(losses, linewidth=0.6, label="one batch")
    blind = np.log(len(NAMES)) / spelled_names()[2].mean()
    axes.axhline(blind, color="black", linestyle="--", label="the best possible without the image")
    axes.set(xlabel="training step", ylabel="loss per token", title="Training the captioner")
    axes.legend(loc="upper right")
    lab.save(figure, "training")


def evaluate(lab: Lab, model: Captioner, digits: mnist.Digits) -> None:
    count = lab.affordable(len(digits.labels), lambda: model.caption(lab.hw, digits.images[0]), 15, least=200)
    images, labels = digits.images[:count], digits.labels[:count]
    captions = [model.caption(lab.hw, image) for image in lab.progress(images, "captioning")]
    right = np.array(captions) == np.array(NAMES)[labels]
    words = np.isin(captions, NAMES).mean()
    lab.result("accuracy", right.mean(), f"It spells the right name for {right.mean():.1%} of {count} held-out digits.")
    lab.result("real_words", words, f"{words:.1%} of the captions are the name of some digit.")

    figure, rows = lab.figure(2, 10, figsize=(11, 3.2))
    shown = [i for digit in range(10) for i in np.flatnonzero(right & (labels == digit))[:1]]
    draw(rows[0], [(images[i], captions[i]) for i in shown], "right")
    draw(rows[1], [(images[i], f"{captions[i]}\n(is {labels[i]})") for i in np.flatnonzero(~right)[:10]], "wrong")
    figure.suptitle("Captions of held-out digits")
    lab.save(figure, "captions")


def count_stops(lab: Lab, model: Captioner, digits: mnist.Digits) -> None:
    tokens, _, lengths = (column[digits.labels[:BATCH]] for column in spelled_names())
    states = model.read(digits.images[:BATCH], tokens)[2]
    stops = np.mean(np.argmax(lab.hw.read_out(states, lengths, model.params["W_out"], model.params["b_out"]), 1) == END)
    lab.result("stops", stops, f"After reading the true name, it chooses <e> for {stops:.0%} of {len(tokens)} digits.")


def draw(row: Any, pictures: list[tuple[Array, str]], label: str) -> None:
    for axes, (image, title) in zip(row, pictures, strict=False):
        axes.imshow(image, cmap="gray_r")
        axes.set(title=title, xticks=[], yticks=[], frame_on=False)
    for axes in row[len(pictures) :]:
        axes.axis("off")
    row[0].set_ylabel(label, fontsize="large")


def read_digit(path: Path) -> Array:
    """A picture of one digit, prepared as MNIST's were: light on dark, 20 pixels tall or wide, centred in 28."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as file:
            picture = ImageOps.exif_transpose(file)
            grey, opacity = floats(picture.convert("F")), floats(picture.convert("RGBA").getchannel("A"))
    except (OSError, ValueError, Image.DecompressionBombError):
        raise LabError(f"{path} cannot be read as a picture. Give a PNG or JPEG file.") from None
    if np.median(opacity) == 0:  # On a transparent background, whatever is opaque is ink.
        grey = opacity
    ink = np.abs(grey - np.median(np.r_[grey[0], grey[-1], grey[:, 0], grey[:, -1]]))  # The border is paper.
    if not ink.any():
        raise LabError(f"{path} is blank. Draw one digit with a thick pen on a plain background.")
    ink = np.where(ink > 0.3 * ink.max(), ink / ink.max(), 0)
    drawn = Image.fromarray(np.uint8(255 * ink))
    drawn = drawn.crop(drawn.getbbox())
    width, height = (max(1, round(20 * side / max(drawn.size))) for side in drawn.size)
    small = floats(drawn.resize((width, height), Image.Resampling.LANCZOS))
    if not small.any():
        raise LabError(f"The strokes in {path} are too thin. Draw one digit with a thick pen.")
    centre = (np.indices(small.shape) * small).sum(axis=(1, 2)) / small.sum()
    top, left = np.clip(np.round(14 - centre), 0, (28 - height, 28 - width)).astype(int)
    return np.pad(small / small.max(), ((top, 28 - height - top), (left, 28 - width - left)))


def caption_own(lab: Lab, model: Captioner, image: Array) -> None:
    caption = model.caption(lab.hw, image)
    lab.result("own_caption", caption, f'The caption of {lab.args.image} is "{caption}".')
    figure, axes = lab.figure(figsize=(2.5, 2.7))
    draw([axes], [(image, caption)], "as the model sees it")
    lab.save(figure, "own_digit")


def experiment(lab: Lab) -> None:
    own = read_digit(lab.args.image) if lab.args.image else None
    follow_gradients(lab)
    training, held_out = mnist.load(lab.args.mnist)
    model = Captioner(lab.hw)
    # Meet an unfinished function now, and not after training.
    model.caption(lab.hw, held_out.images[0])
    lab.hw.read_out(np.zeros((1, 1, STATE)), np.array([1]), model.params["W_out"], model.params["b_out"])
    model.hw = choose_layers(lab, training)
    train(lab, model, training)
    evaluate(lab, model, held_out)
    count_stops(lab, model, held_out)
    if own is not None:
        caption_own(lab, model, own)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, metavar="FOLDER", help=mnist.FOLDER_HELP)
    parser.add_argument("--image", type=Path, metavar="FILE", help="also caption your own picture of one digit")
    run(experiment, Path(__file__).with_name("recurrent.py"), parser)
