"""Looks inside your attention, and trains a layer of it on real text: `python experiment.py`."""

import argparse
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from hwkit import stand_in
from hwkit.lab import Lab, LabError, read_own_text, run

SENTENCES = ["the dog bit the man", "the man bit the dog"]
WIDTH, HEADS, WINDOW, BATCH, STEPS = 48, 2, 10, 32, 300
ALPHABET = " abcdefghijklmnopqrstuvwxyz"
PROJECTIONS = ["w_q", "w_k", "w_v", "w_o"]


def double(result: Any) -> Tensor:
    return torch.as_tensor(result).double()


def random(*shape: int) -> Tensor:
    return torch.randn(shape, dtype=torch.float64)


def read_sentences(sentences: Sequence[str]) -> list[list[str]]:
    first, second = (re.findall(r"\w+(?:'\w+)*", sentence.lower()) for sentence in sentences)
    if not 2 <= len(first) <= 20 or Counter(first) != Counter(second) or first == second:
        raise LabError("--sentences needs the same 2 to 20 words in two different orders.")
    return [first, second]


def read_text(path: Path | None) -> Tensor:
    """The text as indices into ALPHABET. Each run of other characters becomes one space."""
    if path:
        text = read_own_text(path)
    else:
        from pydoc_data.topics import topics

        text = " ".join(topics.values())
    letters = re.sub("[^a-z]+", " ", text[:500_000].lower())
    if len(letters) < 2000:
        raise LabError(f"{path} needs at least 2,000 characters of words in the letters a to z.")
    return torch.tensor([ALPHABET.index(letter) for letter in letters])


def heat_map(axes: Any, weights: Tensor, labels: Sequence[str], title: str) -> Any:
    axes.set_xticks(range(len(labels)), labels, rotation=90 if max(map(len, labels)) > 3 else 0)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="key", ylabel="query", title=title)
    return axes.imshow(weights.detach(), vmin=0, vmax=1, cmap="Blues")


def show_scale(lab: Lab) -> None:
    torch.manual_seed(0)
    hw, widths = lab.hw, [1, 4, 16, 64, 256, 1024]
    scaled: list[float] = []
    unscaled: list[float] = []
    for width in widths:
        q, k = random(20, 5, width), random(20, 10, width)
        for peaks, queries in ((scaled, q), (unscaled, q * width**0.5)):
            _, weights = hw.scaled_dot_product_attention(queries, k, random(20, 10, 1))
            peaks.append(double(weights).amax(-1).mean().item())
    lab.result(
        "largest_weight",
        {"scaled": scaled[-1], "unscaled": unscaled[-1]},
        f"Largest of 10 weights at width 1024, on average: {scaled[-1]:.2f} scaled, {unscaled[-1]:.2f} unscaled.",
    )
    figure, curves = lab.figure(figsize=(5.5, 3.6))
    curves.semilogx(widths, scaled, marker="o", label="scaled")
    curves.semilogx(widths, unscaled, marker="s", label="unscaled")
    curves.set(xlabel="key width", ylabel="mean largest weight", ylim=(0, 1), title="Random queries, 10 keys")
    curves.legend()
    lab.save(figure, "scale")


def show_masks(lab: Lab) -> None:
    torch.manual_seed(0)
    hw = lab.hw
    figure, maps = lab.figure(1, 3, figsize=(10, 3.4))
    tokens = ["the", "cat", "sat", "down", "<pad>", "<pad>"]
    q, k, v = random(3, 1, len(tokens), 16)
    causal = torch.as_tensor(hw.causal_mask(len(tokens)))
    padding = torch.as_tensor(hw.padding_mask(torch.tensor([4]), len(tokens)))
    for axes, title, mask in zip(maps, ["No mask", "Causal", "Padding"], [None, causal, padding], strict=True):
        image = heat_map(axes, double(hw.scaled_dot_product_attention(q, k, v, mask)[1])[0], tokens, title)
    figure.colorbar(image, ax=maps, label="weight")
    lab.save(figure, "weights")


def show_binary_codes(lab: Lab) -> None:
    figure, axes = lab.figure(figsize=(3.2, 3.8))
    axes.imshow(double(lab.hw.binary_encoding(64, 6)), cmap="Greys", aspect="auto", interpolation="nearest")
    axes.set(xlabel="digit", ylabel="position", title="Binary codes (black is 1)")
    lab.save(figure, "binary")


def show_sinusoidal_codes(lab: Lab) -> None:
    waves = double(lab.hw.sinusoidal_encoding(64, 64))
    figure, panels = lab.figure(1, 2, figsize=(9.6, 3.8))
    tables = [
        (waves, "RdBu", "column", "Sinusoidal codes"),
        (torch.inner(waves, waves), "viridis", "position", "Dot products of the sinusoidal codes"),
    ]
    for axes, (table, colours, across, title) in zip(panels, tables, strict=True):
        figure.colorbar(axes.imshow(table, cmap=colours, aspect="auto", interpolation="nearest"))
        axes.set(xlabel=across, ylabel="position", title=title)
    lab.save(figure, "encodings")


def compare_sentences(lab: Lab, sentences: list[list[str]]) -> None:
    torch.manual_seed(0)
    hw, vocabulary = lab.hw, sorted(set(sentences[0]))
    words = random(len(vocabulary), WIDTH)[torch.tensor([[vocabulary.index(w) for w in s] for s in sentences])]
    projections = random(4, WIDTH, WIDTH) / WIDTH**0.5
    # The n-th "the" of one sentence is paired with the n-th "the" of the other.
    first, second = (sorted(range(len(s)), key=s.__getitem__) for s in sentences)
    codes = double(hw.sinusoidal_encoding(len(first), WIDTH))
    figure, panels = lab.figure(1, 2, figsize=(9, 4))
    outputs = [double(hw.multi_head_attention(x, x, *projections, HEADS)) for x in (words, words + codes)]
    distances = [(y[0, :, None] - y[1]).norm(dim=-1) for y in outputs]
    for axes, name, y, table in zip(panels, ["without", "with"], outputs, distances, strict=True):
        gap = ((y[0].mean(0) - y[1].mean(0)).norm() / y[0].mean(0).norm()).item()
        lab.result(f"gap_{name}_positions", gap, f"The sentences' mean outputs differ by {gap:.1%} {name} positions.")
        image = heat_map(axes, table, sentences[0], f"{name.capitalize()} positions")
        image.set(clim=(0, max(d.max().item() for d in distances)))
        axes.set_xticks(range(len(second)), sentences[1])
        axes.set(xlabel="second sentence", ylabel="first sentence")
        for row, column in zip(first, second, strict=True):
            axes.text(column, row, f"{table[row, column]:.1f}", ha="center", va="center", size=min(10, 80 / len(first)))
    figure.colorbar(image, ax=panels, label="distance between two words' outputs")
    lab.save(figure, "word_order")


class Speller:
    """Embeddings, one layer of your self-attention, and two guesses at each place in a window of text:
    the letter at the mirrored place, and the letter before. The first place takes the last as its letter before.
    """

    def __init__(self, hw: Any, codes: Tensor) -> None:
        self.hw, self.codes = hw, codes
        self.weights = {name: random(WIDTH, WIDTH) / WIDTH**0.5 for name in PROJECTIONS}
        self.weights["letters"] = 0.3 * random(len(ALPHABET), WIDTH)
        self.weights["guess"] = 0.1 * random(2, WIDTH // 2, len(ALPHABET))
        # Each guess reads half of the output, so this start gives each head one of the two jobs.
        self.weights["w_o"] = torch.eye(WIDTH, dtype=torch.float64)
        self.optimiser = torch.optim.Adam([w.requires_grad_() for w in self.weights.values()], lr=0.005)

    def embed(self, windows: Tensor) -> Tensor:
        return F.embedding(windows, self.weights["letters"]) + self.codes

    def read_out(self, y: Tensor) -> Tensor:
        return torch.einsum("btgd,gdl->btgl", y.unflatten(-1, (2, -1)), self.weights["guess"])

    def guess(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of shape (B, T, 2, letters), and the right answers."""
        x = self.embed(windows)
        y = double(self.hw.multi_head_attention(x, x, *(self.weights[name] for name in PROJECTIONS), HEADS))
        answers = torch.stack([windows.flip(1), windows.roll(1, 1)], -1)
        return self.read_out(y), answers

    def learn(self, windows: Tensor) -> float:
        logits, answers = self.guess(windows[torch.randint(len(windows), (BATCH,))])
        loss = F.cross_entropy(logits.flatten(0, 2), answers.flatten())
        self.optimiser.zero_grad()
        loss.backward()
        if missing := [name for name in PROJECTIONS if self.weights[name].grad is None]:
            raise LabError(f"No gradient reaches {missing[0]} through your multi_head_attention. Run its tests.")
        self.optimiser.step()
        return loss.item()

    def in_torch(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and each head's weights from torch's own layer, loaded with the trained matrices."""
        layer = torch.nn.MultiheadAttention(WIDTH, HEADS, bias=False, batch_first=True, dtype=torch.float64)
        *inner, outer = (self.weights[name].T for name in PROJECTIONS)
        layer.load_state_dict({"in_proj_weight": torch.cat(inner), "out_proj.weight": outer})
        x = self.embed(windows)
        y, weights = layer(x, x, x, average_attn_weights=False)
        return self.read_out(y), weights


def choose_attention(lab: Lab) -> Any:
    """Your layer, or torch's if yours agrees with it and is too slow."""

    def attend(batch: int, length: int, width: int, hw: Any) -> dict[str, Any]:
        torch.manual_seed(0)
        x = random(batch, length, width).requires_grad_()
        weights = [(random(width, width) / width**0.5).requires_grad_() for _ in PROJECTIONS]
        y = double(hw.multi_head_attention(x, x, *weights, HEADS))
        return stand_in.with_gradients("the output", y, [x, *weights])

    small = partial(attend, 2, 3, 6)
    steps = [small, partial(attend, 1, WINDOW, WIDTH), partial(attend, BATCH, WINDOW, WIDTH)]
    return stand_in.choose(lab, "multi_head_attention", trial=small, steps=steps, seconds=25 / STEPS)


def train(lab: Lab, text: Tensor) -> None:
    split = len(text) * 9 // 10
    training, held_out = text[:split].unfold(0, WINDOW, 1), text[split:].unfold(0, WINDOW, WINDOW)[:200]
    codes = double(lab.hw.sinusoidal_encoding(WINDOW, WIDTH, 100.0))
    hw = choose_attention(lab)
    torch.manual_seed(0)
    figure, (curves, *maps) = lab.figure(1, 1 + HEADS, figsize=(12, 3.8))
    for name, added in (("without", 0 * codes), ("with", codes)):
        model = Speller(hw, added)
        losses = [model.learn(training) for _ in lab.progress(range(STEPS), f"training {name} positions")]
        curves.plot(losses, label=f"{name} positions")
        with torch.no_grad():
            logits, answers = model.guess(held_out)
        accuracy = (logits.argmax(-1) == answers).double().mean().item()
        read, wrote = ("".join(ALPHABET[i] for i in row) for row in (held_out[0], logits[0, :, 0].argmax(-1)))
        sentence = f"Trained {name} positions: {accuracy:.1%} of held-out letters right. Mirrors {read!r} as {wrote!r}."
        lab.result(f"accuracy_{name}_positions", accuracy, sentence)
    theirs, weights = model.in_torch(held_out)
    model.hw, count = lab.hw, len(held_out) if hw is lab.hw else 1  # Slow code reads one window.
    with torch.no_grad():
        gap = (theirs[:count] - model.guess(held_out[:count])[0]).abs().max().item()
    lab.result("gap_to_torch", gap, f"On the trained weights, your layer's logits are within {gap:.0e} of torch's.")
    curves.set(xlabel="step", ylabel="cross-entropy", title="Training loss")
    curves.legend()
    for head, axes in enumerate(maps):
        image = heat_map(axes, weights[:, head].mean(0), list(map(str, range(WINDOW))), f"Head {head}, with positions")
    figure.colorbar(image, ax=maps, label="mean weight on held-out text")
    lab.save(figure, "training")


def experiment(lab: Lab) -> None:
    sentences = read_sentences(lab.args.sentences)
    text = read_text(lab.args.text)
    torch.set_num_threads(1)  # The matrices are too small to gain from more.
    show_scale(lab)
    show_masks(lab)
    show_binary_codes(lab)
    show_sinusoidal_codes(lab)
    compare_sentences(lab, sentences)
    train(lab, text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", nargs=2, default=SENTENCES, help="two quoted sentences made of the same words")
    parser.add_argument("--text", type=Path, help="your own text file to train on, instead of Python's help pages")
    run(experiment, Path(__file__).with_name("attention.py"), parser)
