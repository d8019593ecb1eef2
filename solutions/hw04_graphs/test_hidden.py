"""The hidden tests of homework 4."""

import numpy as np
import pytest
import torch
from test_public import (
    RULES,
    TENSOR_QUESTIONS,
    batch_case,
    degree_layer,
    distinct,
    edge_type,
    gradients,
    in_order,
    integers,
    layer_case,
    loss_case,
    network_case,
    one_cycle,
    randn,
    random_adjacency,
    random_edges,
    running_total_layer,
    small_arguments,
    typed_case,
)

question = pytest.mark.question
# One edge, a lone self-loop, two edges (a square list), and a graph in which every node hears every node.
SMALL_GRAPHS = [
    (2, [[1], [0]]),
    (1, [[0], [0]]),
    (3, [[0, 1], [2, 2]]),
    (2, [[1, 0, 0, 1], [0, 0, 1, 1]]),
]


def clear_of_the_kink(rng, adjacency, *sizes):
    """A network whose hidden units take both signs, none so near zero that rounding could flip its gradient."""
    looped = adjacency + torch.eye(len(adjacency))
    scale = torch.diag(looped.sum(1) ** -0.5)
    while True:
        case = network_case(rng, len(adjacency), *sizes)
        hidden = scale @ looped @ scale @ case["x"] @ case["w1"] + case["b1"]
        if hidden.abs().min() > 1e-3 and hidden.min() < -0.2 and hidden.max() > 0.2:
            return case


@question("adjacency_matrix")
@pytest.mark.parametrize(("N", "E"), [(6, 9), (5, 5), (4, 0), (1, 0), (25, 90)])
def test_adjacency_matrix(check, rng, N, E):
    edges = random_edges(rng, N, E)
    check(lambda hw: hw.adjacency_matrix(edges, N))


@question("adjacency_matrix")
@pytest.mark.parametrize(("N", "edges"), SMALL_GRAPHS, ids=str)
def test_adjacency_matrix_of_a_small_graph(check, N, edges):
    edges = integers(edges)
    check(lambda hw: hw.adjacency_matrix(edges, N))


@question("message_passing")
@pytest.mark.parametrize("reduce", RULES)
def test_message_passing_and_its_gradient(check, rng, reduce):
    graphs = [(11, 3, random_edges(rng, 11, 26)), (5, 5, 4 - random_edges(rng, 5, 5)), (4, 2, random_edges(rng, 4, 0))]
    for N, D, edges in [*graphs, (6, 1, random_edges(rng, 6, 9))]:
        x, dout = distinct(rng, N, D), randn(rng, N, D)
        check(lambda hw: gradients(lambda x: hw.message_passing(x, edges, reduce), {"x": x}, dout))


@question("message_passing")
@pytest.mark.parametrize("reduce", RULES)
def test_message_passing_on_small_graphs(check, rng, reduce):
    for N, edges in SMALL_GRAPHS:
        x, edges = distinct(rng, N, 4), integers(edges)
        check(lambda hw: hw.message_passing(x, edges, reduce))


@question("message_passing")
def test_zero_equal_and_very_negative_messages_all_count(check, rng):
    x, edges = distinct(rng, 5, 3), integers([[3, 0, 1, 2, 0, 1, 2], [4, 4, 4, 4, 3, 3, 0]])
    x[:, 0] -= 20_000
    x[0], x[2] = 0, x[1]
    check(lambda hw: {reduce: hw.message_passing(x, edges, reduce) for reduce in RULES})
    check(lambda hw: hw.message_passing(x, edges))


@question("message_passing")
@pytest.mark.parametrize("reduce", RULES)
def test_message_passing_is_equivariant(observe, agree, rng, reduce):
    """Relabelling the nodes and reordering the edges relabels the output, and changes nothing else."""
    x, edges, new_labels = distinct(rng, 7, 3), random_edges(rng, 7, 14), one_cycle(rng, 7)
    moved = x[new_labels.argsort()], new_labels[edges].flip(1)
    before = observe(lambda hw: hw.message_passing(x, edges, reduce))
    agree(observe(lambda hw: hw.message_passing(*moved, reduce))[new_labels.numpy()], before)


@question("grid_graph")
@pytest.mark.parametrize(
    "sizes",
    [(4, 6, 5, 3), (6, 4, 3, 5), (3, 3, 3, 3), (1, 1, 1, 1), (1, 5, 3, 1), (4, 1, 1, 3), (2, 3, 7, 9), (1, 2, 1, 1)],
    ids=str,
)
def test_grid_graph(check, sizes):
    check(lambda hw: in_order(hw.grid_graph(*sizes)), exact_dtype=True)


@question("typed_message_passing")
@pytest.mark.parametrize(
    "sizes",
    [(10, 24, 6, 3, 4), (5, 5, 5, 5, 5), (6, 9, 1, 3, 2), (7, 12, 2, 1, 3), (6, 8, 2, 4, 1), (4, 0, 2, 3, 5)],
    ids=str,
)
def test_typed_message_passing_and_its_gradients(check, rng, sizes):
    (x, edges, kinds, weights), dout = typed_case(rng, *sizes), randn(rng, sizes[0], sizes[-1])
    inputs = {"x": x, "weights": weights}
    check(lambda hw: gradients(lambda x, w: hw.typed_message_passing(x, edges, kinds, w), inputs, dout))


@question("typed_message_passing")
@pytest.mark.parametrize(("N", "edges"), SMALL_GRAPHS, ids=str)
def test_typed_message_passing_on_a_small_graph(check, rng, N, edges):
    case = randn(rng, N, 4), integers(edges), integers([2, 2, 0, 1][: len(edges[0])]), randn(rng, 3, 4, 5)
    check(lambda hw: hw.typed_message_passing(*case))


@question("conv_by_messages")
@pytest.mark.parametrize(
    ("C", "H", "W", "F", "KH", "KW"),
    [
        (2, 6, 4, 3, 5, 3),
        (3, 3, 3, 3, 3, 3),
        (3, 4, 5, 2, 1, 1),
        (1, 1, 6, 2, 1, 3),
        (2, 5, 1, 1, 3, 1),
        (2, 2, 3, 1, 7, 9),
        (1, 1, 1, 1, 1, 1),
    ],
)
def test_conv_by_messages_and_its_gradients(check, rng, C, H, W, F, KH, KW):
    inputs, dout = {"image": randn(rng, C, H, W), "kernel": randn(rng, F, C, KH, KW)}, randn(rng, F, H, W)
    check(lambda hw: gradients(hw.conv_by_messages, inputs, dout))


@question("relabel")
@pytest.mark.parametrize(("N", "E", "D"), [(11, 25, 3), (5, 5, 5), (6, 8, 1), (4, 0, 2)])
def test_relabel(check, rng, N, E, D):
    x, edges, new_labels = randn(rng, N, D), random_edges(rng, N, E), one_cycle(rng, N)
    check(lambda hw: hw.relabel(x, edges, new_labels))


@question("relabel")
def test_relabel_keeps_an_empty_edge_list_integer(check, rng):
    x, edges, new_labels = randn(rng, 5, 2), random_edges(rng, 5, 0), one_cycle(rng, 5)
    check(lambda hw: hw.relabel(x, edges, new_labels))
    check(lambda hw: edge_type(hw.relabel(x, edges, new_labels)))


@question("relabel")
@pytest.mark.parametrize(("N", "edges"), SMALL_GRAPHS, ids=str)
def test_relabel_a_small_graph(check, rng, N, edges):
    x, edges = randn(rng, N, 4), integers(edges)
    for new_labels in (one_cycle(rng, N), torch.arange(N)):
        check(lambda hw: hw.relabel(x, edges, new_labels))


@question("equivariance_error")
@pytest.mark.parametrize(("N", "E", "D"), [(11, 25, 3), (5, 5, 5), (6, 8, 1), (4, 0, 2)])
def test_equivariance_error(check, rng, N, E, D):
    x, edges, new_labels = distinct(rng, N, D), random_edges(rng, N, E), one_cycle(rng, N)
    for layer in (degree_layer, running_total_layer, lambda *graph: -running_total_layer(*graph)):
        check(lambda hw: hw.equivariance_error(layer, x, edges, new_labels))


@question("equivariance_error")
@pytest.mark.parametrize("sign", [1, -1])
def test_equivariance_error_in_a_known_place(check, rng, sign):
    # The largest difference has each sign in turn, and has another size if the relabelling runs backwards.
    offsets = sign * torch.tensor([[0.0, 0.0], [0.5, 1.0], [1.0, 4.0]])
    x = torch.tensor([[1.0], [2.0], [4.0]], dtype=torch.float64) * int(rng.randint(9, 64)) / 8
    edges, new_labels = integers([[0, 1], [2, 2]]), integers([1, 2, 0])
    check(lambda hw: hw.equivariance_error(lambda x, _: x * offsets, x, edges, new_labels))
    check(lambda hw: hw.equivariance_error(lambda x, _: x * offsets / 2**14, x, edges, new_labels))


@question("normalize_adjacency")
@pytest.mark.parametrize("form", ["undirected", "directed", "weighted"])
@pytest.mark.parametrize("N", [5, 17])
def test_normalize_adjacency(check, rng, N, form):
    adjacency = random_adjacency(rng, N, form)
    check(lambda hw: hw.normalize_adjacency(adjacency))


@question("normalize_adjacency")
@pytest.mark.parametrize("rows", [[[0]], [[0, 0], [0, 0]], [[0, 0.25], [40, 0]]], ids=str)
def test_normalize_a_small_adjacency(check, rows):
    adjacency = torch.tensor(rows, dtype=torch.float64)
    check(lambda hw: hw.normalize_adjacency(adjacency))


@question("gcn_layer")
@pytest.mark.parametrize(("N", "D_in", "D_out"), [(10, 4, 6), (3, 3, 3), (1, 4, 2), (5, 1, 3), (4, 5, 1)])
def test_gcn_layer_and_its_gradients(check, rng, N, D_in, D_out):
    a_hat, inputs, dout = randn(rng, N, N).abs() / N, layer_case(rng, N, D_in, D_out), randn(rng, N, D_out)
    for signed in (inputs, inputs | {"w": -inputs["w"], "b": -inputs["b"]}):
        check(lambda hw: gradients(lambda *tensors: hw.gcn_layer(a_hat, *tensors), signed, dout))


@question("two_layer_gcn")
@pytest.mark.parametrize(
    ("N", "form", "D", "hidden", "classes"),
    [
        (10, "undirected", 3, 5, 4),
        (5, "directed", 5, 5, 5),
        (7, "weighted", 4, 3, 2),
        (1, "directed", 2, 4, 3),
        (6, "directed", 1, 1, 1),
    ],
)
def test_two_layer_gcn_and_its_gradients(check, rng, N, form, D, hidden, classes):
    adjacency = random_adjacency(rng, N, form)
    inputs, dout = clear_of_the_kink(rng, adjacency, D, hidden, classes), randn(rng, N, classes)
    negated = inputs | {"w2": -inputs["w2"], "b2": -inputs["b2"]}
    check(lambda hw: gradients(lambda *tensors: hw.two_layer_gcn(adjacency, *tensors), inputs, dout))
    check(lambda hw: hw.two_layer_gcn(adjacency, *negated.values()))


@question("two_layer_gcn")
def test_two_layer_gcn_is_equivariant(observe, agree, rng):
    """Relabelling the nodes relabels the logits, and changes nothing else."""
    adjacency, (x, *weights) = random_adjacency(rng, 8, "weighted"), network_case(rng, 8, 3, 4, 2).values()
    order = one_cycle(rng, 8).tolist()
    moved = adjacency[order][:, order].contiguous(), x[order]
    before = observe(lambda hw: hw.two_layer_gcn(adjacency, x, *weights))
    agree(observe(lambda hw: hw.two_layer_gcn(*moved, *weights)), before[order])


@question("labelled_loss")
@pytest.mark.parametrize(
    ("N", "classes", "count", "placeholders"),
    [
        (9, 4, 5, ()),
        (25, 3, 10, (-1, 3, -100, 10**6, -7)),
        (4, 4, 4, ()),
        (6, 2, 1, (2,)),
        (1, 3, 1, ()),
        (3, 1, 2, ()),
    ],
    ids=str,
)
def test_labelled_loss_and_its_gradient(check, rng, N, classes, count, placeholders):
    logits, labels, known = loss_case(rng, N, classes, count, placeholders)
    # A loss near 0 would be lost to rounding in float32, so no known node's own class is a runaway winner.
    logits[known, labels[known]] = logits[known].mean(1)
    dout = torch.tensor(rng.uniform(1.5, 3), dtype=torch.float64)
    check(lambda hw: gradients(lambda z: hw.labelled_loss(z, labels, known), {"logits": logits}, dout))


@question("labelled_loss")
def test_labelled_loss_of_large_logits(check, rng):
    logits = torch.from_numpy(rng.randint(-8, 9, (4, 3)) / 4) + torch.tensor([[0], [1000], [-1000], [0]])
    logits[0, 2] += 1000
    labels, known = integers([1, 0, 2, -1]), torch.tensor([True, True, True, False])
    check(lambda hw: hw.labelled_loss(logits, labels, known))


@question("readout")
@pytest.mark.parametrize("reduce", RULES)
def test_readout_and_its_gradient(check, rng, reduce):
    for sizes, D in [([4, 1, 2, 5], 3), ([5], 2), ([1, 1, 1], 3), ([3, 2], 1), ([1], 4)]:
        (x, graph_ids, G), dout = batch_case(rng, sizes, D), randn(rng, len(sizes), D)
        check(lambda hw: gradients(lambda x: hw.readout(x, graph_ids, G, reduce), {"x": x}, dout))


@question("readout")
def test_zero_equal_and_very_negative_nodes_all_count(check, rng):
    x, graph_ids = distinct(rng, 6, 3), integers([1, 0, 1, 1, 0, 1])
    x[:, 0] -= 20_000
    x[0], x[2] = 0, x[3]
    check(lambda hw: {reduce: hw.readout(x, graph_ids, 2, reduce) for reduce in RULES})
    check(lambda hw: hw.readout(x, graph_ids, 2))


@question("readout")
@pytest.mark.parametrize("reduce", RULES)
def test_readout_is_invariant(observe, agree, rng, reduce):
    """Reordering the nodes leaves every graph's vector as it was."""
    (x, graph_ids, G), order = batch_case(rng, [2, 4, 3], 4), np.argsort(one_cycle(rng, 9).numpy()).tolist()
    moved = x[order], graph_ids[order]
    agree(observe(lambda hw: hw.readout(*moved, G, reduce)), observe(lambda hw: hw.readout(x, graph_ids, G, reduce)))


@pytest.mark.parametrize("name", TENSOR_QUESTIONS)
def test_two_calls_do_not_affect_each_other(check, rng, name):
    calls = {"first call": small_arguments(rng, name), "second call": small_arguments(rng, name)}
    check(lambda hw: {call: getattr(hw, name)(*arguments) for call, arguments in calls.items()})


@question("grid_graph")
def test_grids_of_equal_area_in_turn(check):
    turns = [(2, 4, 1, 3), (4, 2, 1, 3), (2, 4, 3, 1)]
    check(lambda hw: {f"grid_graph{sizes}": in_order(hw.grid_graph(*sizes)) for sizes in turns}, exact_dtype=True)


@question("grid_graph")
@pytest.mark.parametrize("sizes", [(1, 6, 1, 9), (6, 1, 9, 1), (1, 2, 17, 19)], ids=str)
def test_grid_graph_with_a_large_kernel(check, sizes):
    check(lambda hw: in_order(hw.grid_graph(*sizes)), exact_dtype=True)


@question("conv_by_messages")
def test_images_of_equal_area_in_turn(check, rng):
    images, kernel = {"wide image": randn(rng, 2, 2, 4), "tall image": randn(rng, 2, 4, 2)}, randn(rng, 1, 2, 3, 3)
    check(lambda hw: {call: hw.conv_by_messages(image, kernel) for call, image in images.items()})


@question("conv_by_messages")
@pytest.mark.parametrize(("size", "kernel_size"), [((1, 6), (1, 9)), ((6, 1), (9, 1))], ids=str)
def test_conv_by_messages_with_a_long_kernel(check, rng, size, kernel_size):
    image, kernel = randn(rng, 2, *size), randn(rng, 1, 2, *kernel_size)
    check(lambda hw: hw.conv_by_messages(image, kernel))


@question("equivariance_error")
def test_a_tiny_equivariance_error(check, rng):
    x, edges, new_labels = distinct(rng, 6, 2), random_edges(rng, 6, 7), one_cycle(rng, 6)
    check(lambda hw: hw.equivariance_error(lambda x, _: x.cumsum(0) / 2**20, x, edges, new_labels))


@question("normalize_adjacency")
def test_normalize_light_edges(check, rng):
    adjacency = random_adjacency(rng, 6, "weighted") / 2000
    check(lambda hw: hw.normalize_adjacency(adjacency))


@question("gcn_layer")
@pytest.mark.parametrize("sign", [1, -1])
def test_gcn_layer_is_not_clipped(check, rng, sign):
    a_hat, (x, w, b) = randn(rng, 4, 4).abs() / 4, layer_case(rng, 4, 3, 2).values()
    case = a_hat, sign * 1e4 * x.abs(), w.abs(), sign * b.abs()  # No sum cancels, so rounding stays small beside it.
    check(lambda hw: hw.gcn_layer(*case))


@question("two_layer_gcn")
def test_two_layer_gcn_is_not_clipped(check, rng):
    adjacency, (x, *weights) = random_adjacency(rng, 6), map(abs, network_case(rng, 6, 3, 4, 2).values())
    x = 1e4 * x
    check(lambda hw: hw.two_layer_gcn(adjacency, x, *weights))


@question("readout")
def test_readout_of_graphs_of_one_node(check, rng):
    x, graph_ids = distinct(rng, 4, 4), integers([2, 0, 3, 1])
    check(lambda hw: hw.readout(x, graph_ids, 4))
