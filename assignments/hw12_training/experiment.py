"""Starts, steers and trains deep networks with your code: `python experiment.py`."""

import argparse
import copy
import math
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from test_public import invent_alphabet, write_glyphs
from torch import Tensor, nn

from hwkit import mnist, stand_in
from hwkit.lab import Lab, run

LAYERS, UNITS = 20, 100
CURVATURES = torch.tensor([1.0, 100.0])
BLOCKS, WIDTH, STEPS, BATCH, PEAK_RATE = 16, 12, 250, 32, 0.01
SECONDS = 25  # The CPU time that each of your classes may take in the deep networks, before a library stands in.


def follow_signal(lab: Lab) -> None:
    """The size of the activations, layer by layer, in an untrained ReLU network."""
    torch.manual_seed(0)
    shape = (UNITS, UNITS)
    starts: dict[str, Callable[[], Tensor]] = {
        "standard normal": lambda: torch.randn(shape),
        "He": lambda: lab.hw.he_normal(torch.randn(shape)),
        "Xavier": lambda: lab.hw.xavier_uniform(torch.rand(shape)),
        "deviation 0.01": lambda: 0.01 * torch.randn(shape),
    }
    figure, panels = lab.figure(1, 2, figsize=(9, 3.4))
    for name, draw in starts.items():
        signal, sizes = torch.randn(500, UNITS).double(), [1.0]
        for _ in range(LAYERS):
            signal = F.linear(signal, draw().double()).relu()
            sizes.append(signal.square().mean().sqrt().item())
        lab.result(f"signal, {name}", sizes[-1], f"{name}: after {LAYERS} layers the signal has size {sizes[-1]:.2g}.")
        for panel in panels:
            panel.semilogy(sizes, marker=".", label=name)
    for panel in panels:
        panel.set(xlabel="layer", xticks=range(0, LAYERS + 1, 5))
    panels[0].set(ylabel="root mean square of the activations", title="four ways to start")
    panels[0].legend(frameon=False, fontsize="small")
    panels[1].set(ylim=(1e-4, 10), title="the same, enlarged")
    lab.save(figure, "signal")


def valley(points: Tensor, degrees: float) -> Tensor:
    """A loss that curves 100 times more across the valley than along it."""
    return (CURVATURES * (points @ turn(degrees).T) ** 2).sum(dim=-1) / 2


def turn(degrees: float) -> Tensor:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return torch.tensor([[cos, sin], [-sin, cos]])


def descend(lab: Lab) -> None:
    makers: dict[str, Callable[[list[Tensor]], Any]] = {
        "plain descent": lambda point: lab.hw.Momentum(point, 0.018, 0.0),
        "momentum": lambda point: lab.hw.Momentum(point, 0.018, 0.8),
        "AdamW": lambda point: lab.hw.AdamW(point, 0.1, (0.6, 0.999), 1e-8, 0.0),
    }
    figure, panels = lab.figure(2, 4, figsize=(11, 5.2))
    grid = torch.cartesian_prod(torch.linspace(-2.5, 1, 141), torch.linspace(-2.3, 1.2, 141)).view(141, 141, 2)
    for (*maps, curves), degrees in zip(panels, (0, 45), strict=True):
        for index, (panel, (name, make)) in enumerate(zip(maps, makers.items(), strict=True)):
            point = nn.Parameter(torch.tensor([-2.0, 0.5]) @ turn(degrees))
            walker, visited = make([point]), [point.tolist()]
            for _ in range(60):
                walker.zero_grad()
                valley(point, degrees).backward()
                walker.step()
                visited.append(point.tolist())
            path = torch.tensor(visited)
            losses = valley(path, degrees)
            sentence = f"Valley at {degrees} degrees, {name}: the loss after 60 steps is {losses[-1]:.1e}."
            lab.result(f"valley at {degrees}, {name}", losses[-1].item(), sentence)
            panel.contour(*grid.unbind(2), valley(grid, degrees), np.geomspace(0.1, 100, 7), colors="0.8", linewidths=1)
            panel.plot(*path.T, marker=".", markersize=4, linewidth=0.8, color=f"C{index}")
            panel.plot(0, 0, "k+")
            panel.set(title=name, aspect="equal", xticks=[], yticks=[], frame_on=False)
            curves.semilogy(losses, label=name)
        maps[0].set_ylabel(f"valley at {degrees}°")
        curves.set(xlabel="step", ylabel="loss", ylim=(1e-8, 100))
    panels[1, 3].legend(frameon=False, fontsize="small")
    lab.save(figure, "valley")


def plain_block(norm: Callable[[int], nn.Module]) -> nn.Module:
    first, second = (nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False) for _ in range(2))
    return nn.Sequential(first, norm(WIDTH), nn.ReLU(), second, norm(WIDTH), nn.ReLU())


def residual_block(code: Any, norm: Callable[[int], nn.Module], width: int = WIDTH) -> nn.Module:
    """The ResidualBlock of `code`, with `norm` in the place of its own normalisations."""
    block: nn.Module = code.ResidualBlock(width, width)
    for part in list(block.modules()):
        for name in [name for name, _ in part.named_children() if name.startswith("norm")]:
            setattr(part, name, norm(width))
    return block


def choose_layer(lab: Lab, name: str, make: Callable[[Any, int], nn.Module], calls: int) -> Any:
    """Your code, or its stand-in if the `calls` of this layer would take too long."""
    layer_of = cache(make)

    def run_layer(batch: int, width: int, side: int, code: Any) -> None:
        layer_of(code, width)(torch.ones(batch, width, side, side, requires_grad=True)).sum().backward()

    def trial(code: Any) -> dict[str, Any]:
        layer = make(code, 3)
        torch.manual_seed(0)
        for weight in layer.parameters():
            nn.init.normal_(weight)
        maps = (torch.randn(4, 3, 3, 3) + 1).requires_grad_()
        seen = stand_in.with_gradients("the output", layer(maps), [maps, *layer.parameters()])
        return seen | {"evaluation mode": layer.eval()(maps)}

    steps = [partial(run_layer, 2, 3, 3), partial(run_layer, BATCH, WIDTH, 7)]
    return stand_in.choose(lab, name, trial=trial, steps=steps, seconds=SECONDS / calls)


def choose_momentum(lab: Lab, calls: int) -> Any:
    """Your code, or its stand-in if `calls` updates of one convolution would take too long."""

    def walk(width: int, code: Any) -> dict[str, Any]:
        weight = nn.Parameter(torch.zeros(width, width, 3, 3))
        walker = code.Momentum([weight], 0.0)
        for step in range(1, 11):
            walker.lr, weight.grad = step / 10, torch.full_like(weight, math.cos(step))
            walker.step()
        return {"the weights after ten steps": weight}

    steps = [partial(walk, 2), partial(walk, WIDTH)]
    return stand_in.choose(lab, "Momentum", trial=steps[0], steps=steps, seconds=10 * SECONDS / calls)


def train_deep(lab: Lab) -> None:
    hw, (training, test) = lab.hw, mnist.load(lab.args.mnist)
    digits, unseen = (F.avg_pool2d(torch.from_numpy(part.images[:, None]).float(), 2) for part in (training, test))
    targets = torch.from_numpy(training.labels)

    passes = BLOCKS * STEPS  # Through a block, in each of the four networks.
    batch_norm = choose_layer(lab, "BatchNorm", lambda code, width: code.BatchNorm(width), 4 * passes).BatchNorm
    blocks = choose_layer(
        lab, "ResidualBlock", lambda code, width: residual_block(code, nn.Identity, width), 2 * passes
    )
    momentum = choose_momentum(lab, 16 * passes).Momentum
    designs = {
        "neither": lambda: plain_block(nn.Identity),
        "shortcuts only": lambda: residual_block(blocks, nn.Identity),
        "normalisation only": lambda: plain_block(batch_norm),
        "both": lambda: residual_block(blocks, batch_norm),
    }
    figure, (left, right) = lab.figure(1, 2, figsize=(9.5, 3.5))
    for name, design in designs.items():
        stack = [design() for _ in range(BLOCKS)]
        torch.manual_seed(0)  # The four networks start from the same weights, and see the same batches.
        ends = nn.Conv2d(1, WIDTH, 3, 2, 1), nn.Linear(WIDTH * 7 * 7, 10)
        model = nn.Sequential(ends[0], nn.ReLU(), *stack, nn.Flatten(), ends[1])
        for layer in model.modules():
            if isinstance(layer, nn.Conv2d):
                layer.weight.data = hw.he_normal(torch.randn_like(layer.weight)).float()
        maps, sizes = model[:2](digits[:BATCH]), []
        for block in copy.deepcopy(stack):
            maps = block(maps)
            sizes.append(maps.square().mean().sqrt().item())
        left.semilogy(range(1, BLOCKS + 1), sizes, marker=".", label=name)

        walker, losses = momentum(model.parameters(), 0.0), []
        for step in lab.progress(range(STEPS), name):
            picked = torch.randint(len(digits), (BATCH,))
            error = F.cross_entropy(model(digits[picked]), targets[picked])
            if not error.isfinite():
                break
            losses.append(error.item())
            walker.lr = float(hw.warmup_cosine(step, PEAK_RATE, STEPS // 5, STEPS))
            walker.zero_grad()
            error.backward()
            walker.step()
        with torch.no_grad():
            guesses = torch.cat([model.eval()(part).argmax(dim=1) for part in unseen.split(250)])
        accuracy = float(np.mean(guesses.numpy() == test.labels))
        ending = f" The loss overflowed after {len(losses)} steps." if len(losses) < STEPS else ""
        lab.result(f"accuracy, {name}", accuracy, f"{name}: {accuracy:.1%} of the test digits.{ending}")
        smooth = [np.mean(losses[max(0, end - 9) : end + 1]) for end in range(len(losses))]
        right.plot(smooth, label=f"{name}: {'overflows' if ending else f'{accuracy:.0%}'}")
    left.set(xlabel="block", ylabel="root mean square of its output", title="before training", xticks=[1, 4, 8, 12, 16])
    right.set(xlabel="step", ylabel="loss, mean of 10 steps", ylim=(0, 3), title="training, and the test accuracy")
    figure.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    lab.save(figure, "depth")


def read_glyphs(lab: Lab) -> None:
    rng = np.random.RandomState(0)
    alphabet = invent_alphabet(rng)
    lessons, (exam, truth) = write_glyphs(rng, alphabet, 1000), write_glyphs(rng, alphabet, 2000)
    torch.manual_seed(0)
    started = time.process_time()
    read = torch.as_tensor(lab.hw.classify_glyphs(*lessons, exam))
    seconds, accuracy = time.process_time() - started, (read == truth).float().mean().item()
    lab.result("glyphs", accuracy, f"classify_glyphs reads {accuracy:.1%} of the glyphs, in {seconds:.1f} s of CPU.")
    figure, (top, bottom) = lab.figure(2, 10, figsize=(10, 2.7))
    for panel in (*top, *bottom):
        panel.set_axis_off()
    for above, below, index in zip(top, bottom, (read != truth).nonzero()[:, 0].tolist(), strict=False):
        above.imshow(exam[index, 0], cmap="gray_r", vmin=-0.3, vmax=1.3)
        above.set_title(f"read as {int(read[index])}")
        below.imshow(np.pad(alphabet[truth[index]], 1), cmap="gray_r")
        below.set_title(f"is a {int(truth[index])}")
    lab.save(figure, "misread")


def experiment(lab: Lab) -> None:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # As on the grader. Tensors this small gain little from more.
    try:
        if lab.args.only in (None, "follow_signal"):
            follow_signal(lab)
        if lab.args.only in (None, "descend"):
            descend(lab)
        if lab.args.only in (None, "train_deep"):
            train_deep(lab)
        if lab.args.only in (None, "read_glyphs"):
            read_glyphs(lab)
    finally:
        torch.set_num_threads(threads)


# Those that this file has: an assignment with fewer questions has fewer.
PARTS = [name for name in ("follow_signal", "descend", "train_deep", "read_glyphs") if name in globals()]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="one part")
    parser.add_argument("--mnist", type=Path, help=mnist.FOLDER_HELP)
    run(experiment, Path(__file__).with_name("training.py"), parser)
