"""Passes messages over a photograph, and trains your GCN on the karate club: `python experiment.py`."""

import argparse
import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from hwkit.lab import COLOURS, Lab, LabError, run

Layer = Callable[[Tensor, Tensor], Tensor]
SIDE, HIDDEN, STEPS, MOST_NODES = 72, 16, 100, 300
FEWEST_STEPS = 25  # However slow the code: the club divides within about ten.
SOBEL = [[-1.0, 0.0, 1.0], [-2.0, 0.0, 2.0], [-1.0, 0.0, 1.0]]


@dataclass(frozen=True)
class Community:
    """`labels` is -1 for a node whose class nobody knows. Training sees only those of the `known` nodes."""

    names: list[str]
    classes: list[str]
    edges: Tensor
    labels: Tensor
    known: Tensor


def double(result: Any) -> Tensor:
    return torch.as_tensor(result).double()


def community(links: list[tuple[str, str]], class_of: dict[str, str], known: set[str], names: list[str]) -> Community:
    number, classes = {name: i for i, name in enumerate(names)}, sorted(set(class_of.values()))
    pairs = {(number[a], number[b]) for link in links for a, b in (link, link[::-1]) if a != b}
    labels = torch.tensor([classes.index(class_of[name]) if name in class_of else -1 for name in names])
    edges = torch.tensor(sorted(pairs)).T.contiguous()
    return Community(names, classes, edges, labels, torch.tensor([name in known for name in names]))


def karate_club() -> Community:
    import networkx

    club = networkx.relabel_nodes(networkx.karate_club_graph(), str)
    return community(list(club.edges), dict(club.nodes(data="club")), {"0", "33"}, list(club))


def read_pairs(path: Path) -> list[tuple[str, str]]:
    """The two cells of each line, which a comma, a semicolon, a tab or else spaces divide."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise LabError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except OSError as error:
        raise LabError(f"Cannot read {path}: {error.strerror}.") from None
    pairs = []
    for number, line in enumerate(lines, 1):
        if line.strip(",;\t ") and not line.startswith("#"):
            separator = next((mark for mark in "\t;," if mark in line), " ")
            row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            cells = [cell.strip() for cell in row if cell.strip()]
            if len(cells) != 2:
                raise LabError(f"{path}, line {number}: expected two names, and found {len(cells)}.")
            pairs.append((cells[0], cells[1]))
    return pairs


def read_community(edges: Path, labels: Path) -> Community:
    links, class_of = read_pairs(edges), dict[str, str]()
    if links and [cell.lower() for cell in links[0]] in (["source", "target"], ["from", "to"]):
        del links[0]
    names = list(dict.fromkeys(name for link in links for name in link))
    if all(a == b for a, b in links) or len(names) > MOST_NODES:
        raise LabError(f"{edges} needs an edge between two nodes, and at most {MOST_NODES} nodes.")
    for name, label in read_pairs(labels):
        if name not in names:
            raise LabError(f"{labels} names {name!r}, which is not in {edges}. If that line is a header, remove it.")
        if class_of.setdefault(name, label) != label:
            raise LabError(f"{labels} gives {name!r} two classes.")
    if not 2 <= len(set(class_of.values())) <= 6:
        raise LabError(f"{labels} needs 2 to 6 different classes.")
    return community(links, class_of, set(class_of), names)


def read_graph(edges: Path | None, labels: Path | None) -> Community:
    if edges and labels:
        return read_community(edges, labels)
    if edges or labels:
        raise LabError("A graph of your own needs both --edges and --labels.")
    return karate_club()


def read_image(path: Path | None) -> Tensor:
    """A grey image of shape (1, H, W), at most SIDE pixels a side."""
    import matplotlib
    from PIL import Image, ImageOps

    path = path or Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")
    try:
        with Image.open(path) as file:
            picture = ImageOps.exif_transpose(file).convert("F")
    except (OSError, ValueError, Image.DecompressionBombError):
        raise LabError(f"Cannot read {path} as an image. Give a PNG or JPEG file.") from None
    picture.thumbnail((SIDE, SIDE))
    grey = torch.from_numpy(np.array(picture, dtype=np.float64))
    return grey[None] / grey.max().clamp(min=1)


def convolve(lab: Lab, image: Tensor) -> None:
    hw, (_, H, W) = lab.hw, image.shape
    kernel = torch.tensor(SOBEL, dtype=torch.float64)[None, None]
    ours, theirs = double(hw.conv_by_messages(image, kernel)), F.conv2d(image, kernel, padding=1)
    edges = torch.as_tensor(hw.grid_graph(H, W, 3, 3)[0])
    gap = (ours - theirs).abs().max().item()
    lab.result("conv_gap", gap, f"{edges.shape[1]:,} messages among {H * W:,} pixels differ from conv2d by {gap:.2g}.")
    panels = {"The image": image, "Nine kinds of edge:\nSobel by messages": ours, "Sobel by torch's conv2d": theirs}
    figure, axes = lab.figure(1, 4, figsize=(11, 3.9))
    blurred = hw.typed_message_passing(
        image.reshape(-1, 1), edges, torch.zeros_like(edges[0]), torch.ones(1, 1, 1, dtype=torch.float64)
    )
    panels["One kind of edge:\nonly a blur is left"] = double(blurred).reshape(1, H, W)
    for panel, (title, picture) in zip(axes, panels.items(), strict=True):
        panel.imshow(picture[0], cmap="gray", interpolation="nearest")
        panel.set_title(title)
        panel.axis("off")
    lab.save(figure, "convolution")


def train(lab: Lab, graph: Community, adjacency: Tensor, title: str) -> tuple[list[Tensor], Tensor]:
    """The trained weights, and the logits before training and after each step."""
    hw, N = lab.hw, len(graph.names)
    x = torch.eye(N, dtype=torch.float64)  # A node's only feature is who it is.
    shown = graph.labels.where(graph.known, -1)
    torch.manual_seed(0)
    shapes = [(N, HIDDEN), (HIDDEN,), (HIDDEN, len(graph.classes)), (len(graph.classes),)]
    weights = [(0.1 * (len(shape) - 1) * torch.randn(shape).double()).requires_grad_() for shape in shapes]
    optimiser = torch.optim.Adam(weights, lr=0.01)

    def backward() -> Tensor:
        optimiser.zero_grad()
        logits = double(hw.two_layer_gcn(adjacency, x, *weights))
        loss = double(hw.labelled_loss(logits, shown, graph.known))
        if not loss.requires_grad:
            raise LabError("No gradient flows through your two_layer_gcn and labelled_loss. Run their tests.")
        loss.backward()
        return logits.detach()

    history = []
    for _ in lab.progress(range(lab.affordable(STEPS, backward, seconds=25, least=FEWEST_STEPS)), title):
        history.append(backward())
        optimiser.step()
    return [w.detach() for w in weights], torch.stack([*history, backward()])


def draw(axes: Any, graph: Community, guesses: Tensor, title: str) -> None:
    import networkx

    network = networkx.empty_graph(len(graph.names))
    network.add_edges_from(graph.edges.T.tolist())
    layout = networkx.spring_layout(network, seed=3, iterations=200, k=2.5 / len(network) ** 0.5)
    places, size = np.array([layout[node] for node in network]), min(220, 12_000 / len(network))
    networkx.draw_networkx_edges(network, layout, ax=axes, edge_color="lightgray")
    for number, name in enumerate(graph.classes):
        axes.scatter(
            *places[(guesses == number).numpy()].T, s=size, color=COLOURS[number], zorder=2, label=f"guess: {name}"
        )
    wrong = (guesses != graph.labels) & (graph.labels >= 0)
    for chosen, marker, label in ((graph.known, "s", "label given"), (wrong, "o", "guessed wrongly")):
        if chosen.any():
            axes.scatter(*places[chosen.numpy()].T, s=1.9 * size, marker=marker, fc="none", ec="black", label=label)
    if len(network) <= 60:
        colour, offset = ("white", (0, 0)) if max(map(len, graph.names)) < 3 else ("black", (0, -17))
        style = {"color": colour, "size": 8, "ha": "center", "va": "center", "parse_math": False}
        for name, place in zip(graph.names, places, strict=True):
            axes.annotate(name, place, offset, textcoords="offset points", **style)
    axes.set_title(title)
    axes.axis("off")


def classify(lab: Lab, graph: Community) -> list[Tensor]:
    N = len(graph.names)
    adjacency = double(lab.hw.adjacency_matrix(graph.edges, N))
    weights, logits = train(lab, graph, adjacency, "training with the edges")
    guesses = logits[-1].argmax(1)
    named = {name: graph.classes[guess] for name, guess in zip(graph.names, guesses.tolist(), strict=True)}
    lab.result("guesses", named, f"Trained on {int(graph.known.sum())} labels. Every guess is in results.json.")
    if (graph.labels < 0).any() or graph.known.all():
        figure, picture = lab.figure(figsize=(8, 6.5))
        draw(picture, graph, guesses, "Your graph")
    else:
        figure, (picture, curves) = lab.figure(1, 2, figsize=(12, 5.6), width_ratios=[2, 1])
        _, alone = train(lab, graph, 0 * adjacency, "training without them")
        for key, label, history in (("right", "with", logits), ("right_without_edges", "without", alone)):
            right = (history.argmax(2) == graph.labels).sum(1).tolist()
            lab.result(key, right[-1], f"{label.capitalize()} the edges, {right[-1]} of {N} members are right.")
            curves.plot(right, label=f"{label} the edges")
        curves.set(xlabel="step", ylabel="members right", ylim=(0, N + 1), title="Training on two labels")
        curves.legend(loc="lower right")
        draw(picture, graph, guesses, "The karate club, as your network divides it")
    legend = picture.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, markerscale=0.6, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    lab.save(figure, "communities")
    return weights


def shuffled(graph: Community) -> tuple[Tensor, Tensor]:
    """One-hot features, and new numbers for the nodes."""
    torch.manual_seed(0)
    return torch.eye(len(graph.names), dtype=torch.float64), torch.randperm(len(graph.names))


def measure_equivariance(lab: Lab, graph: Community, key: str, name: str, layer: Layer) -> None:
    x, new_labels = shuffled(graph)
    error = float(lab.hw.equivariance_error(layer, x, graph.edges, new_labels))
    lab.result(f"equivariance_{key}", error, f"Equivariance error of {name}: {error:.2g}")


def compare_layers(lab: Lab, graph: Community) -> None:
    torch.manual_seed(0)
    dense = torch.randn(len(graph.names), len(graph.names)).double()

    def by_maximum(x: Tensor, edges: Tensor) -> Tensor:
        return double(lab.hw.message_passing(double(x), edges, "max"))

    measure_equivariance(lab, graph, "max", "message passing by maximum", by_maximum)
    measure_equivariance(lab, graph, "dense", "a dense layer across the nodes", lambda x, _: dense @ double(x))


def trained_gcn(hw: Any, weights: list[Tensor]) -> Layer:
    return lambda x, edges: double(hw.two_layer_gcn(double(hw.adjacency_matrix(edges, len(x))), double(x), *weights))


def relabel_network(lab: Lab, graph: Community, weights: list[Tensor]) -> None:
    measure_equivariance(lab, graph, "gcn", "your trained GCN", trained_gcn(lab.hw, weights))


def relabel_readout(lab: Lab, graph: Community, weights: list[Tensor]) -> None:
    x, new_labels = shuffled(graph)
    gcn = trained_gcn(lab.hw, weights)
    new_x, new_edges = lab.hw.relabel(x, graph.edges, new_labels)
    both = torch.cat([gcn(x, graph.edges), gcn(new_x, torch.as_tensor(new_edges))])
    before, after = double(lab.hw.readout(both, torch.arange(2).repeat_interleave(len(x)), 2))
    gap = (before - after).abs().max().item()
    lab.result("readout_gap", gap, f"Relabelling moves the read-out of the whole graph by {gap:.2g}.")


def experiment(lab: Lab) -> None:
    graph = read_graph(lab.args.edges, lab.args.labels)
    torch.set_num_threads(1)  # The matrices are too small to gain from more.
    convolve(lab, read_image(lab.args.image))
    weights = classify(lab, graph)
    compare_layers(lab, graph)
    relabel_network(lab, graph, weights)
    relabel_readout(lab, graph, weights)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--image", type=Path, help="your own photograph")
    parser.add_argument("--edges", type=Path, help="your own graph: two names on each line")
    parser.add_argument("--labels", type=Path, help="the known nodes of your graph: a name and a class on each line")
    run(experiment, Path(__file__).with_name("graphs.py"), parser)
