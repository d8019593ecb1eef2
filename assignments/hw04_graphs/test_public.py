"""The public tests of homework 4. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
import torch

question = pytest.mark.question
RULES = ["sum", "mean", "max"]
# The handout's graph: node 0 only sends, and node 3 is isolated.
EDGES = torch.tensor([[0, 0, 1, 2], [1, 2, 2, 1]])
X = torch.tensor([[1.0, -4.0], [3.0, -2.0], [5.0, -6.0], [7.0, 8.0]], dtype=torch.float64)


def randn(rng, *shape):
    return torch.from_numpy(rng.randn(*shape))


def integers(values):
    return torch.from_numpy(np.array(values, dtype=np.int64))


def distinct(rng, N, D):
    """Features with no ties and no zeros, exact in float32. The first column is all negative."""
    x = (2 * rng.permutation(N * D).reshape(N, D) - 2 * (N * D // 2) + 1) / 16
    x[:, 0] -= N * D
    return torch.from_numpy(x)


def random_edges(rng, N, E):
    """For N >= 5: an isolated last node, a node that only sends, a self-loop, and one- and two-way edges."""
    if not E:
        return torch.zeros(2, 0, dtype=torch.int64)
    pairs = [(0, 1), (2, 1), (1, 2), (3, 3), (3, 1)]
    others = [(j, i) for j in range(N - 1) for i in range(1, N - 1) if (j, i) not in pairs]
    pairs += [others[index] for index in rng.permutation(len(others))[: E - len(pairs)]]
    return integers(rng.permutation(N - 1)[rng.permutation(pairs).T].tolist())


def random_adjacency(rng, N, form="directed"):
    """For N >= 5: an isolated last node, and neighbours of unequal degree. Weighted graphs are directed too."""
    links = rng.rand(N, N) < 0.4
    if N >= 5:
        links[0], links[:, 0], links[1] = True, False, False
        links[-1] = links[:, -1] = False
    np.fill_diagonal(links, False)
    links = links | links.T if form == "undirected" else links
    return torch.from_numpy(links * (rng.uniform(0.2, 3, (N, N)) if form == "weighted" else 1.0))


def one_cycle(rng, N):
    """A relabelling that moves every node, and from N = 3 differs everywhere from its own inverse."""
    tour = rng.permutation(N).tolist()
    return integers([tour[tour.index(node) - 1] for node in range(N)])


def gradients(function, inputs, dout):
    """The result, and the gradient for each named input. It is zero where none arrives."""
    inputs = {name: tensor.clone().requires_grad_() for name, tensor in inputs.items()}
    result = function(*inputs.values())
    if isinstance(result, torch.Tensor) and result.requires_grad and result.numel() == dout.numel():
        (result.reshape(dout.shape) * dout).sum().backward()
    found = {f"gradient of {name}": torch.zeros_like(x) if x.grad is None else x.grad for name, x in inputs.items()}
    return {"result": result} | found


def edge_type(result):
    """Whether the edges that `relabel` returned can serve as indices. With no edges, only their dtype shows it."""
    new_edges = result[1]
    return {"new_edges has an integer dtype": not (torch.is_tensor(new_edges) and new_edges.is_floating_point())}


def in_order(result):
    """A grid graph with its edges sorted by target and then by source. Anything else is left as it is."""
    try:
        edges, kinds = (np.asarray(part) for part in result)
    except (TypeError, ValueError):
        return result
    if kinds.ndim != 1 or edges.shape != (2, len(kinds)):
        return result
    order = np.lexsort(edges)
    return edges[:, order], kinds[order]


def typed_case(rng, N, E, K, D_in, D_out):
    """Features, edges, kinds and weights. If there are over two kinds, the first and last do not occur."""
    kinds = rng.permutation(np.resize(range(1, K - 1) if K > 2 else range(K), E))
    return randn(rng, N, D_in), random_edges(rng, N, E), integers(kinds), randn(rng, K, D_in, D_out)


def layer_case(rng, N, D_in, D_out):
    return {"x": randn(rng, N, D_in), "w": randn(rng, D_in, D_out), "b": randn(rng, D_out)}


def network_case(rng, N, D, hidden, classes):
    first = {"x": randn(rng, N, D), "w1": randn(rng, D, hidden) / D**0.5, "b1": randn(rng, hidden) / 4}
    return first | {"w2": randn(rng, hidden, classes), "b2": randn(rng, classes)}


def loss_case(rng, N, classes, count, placeholders=()):
    """Logits, labels and `count` known nodes. The others' labels are `placeholders`, or else valid classes."""
    known, labels = rng.permutation(N) < count, rng.randint(classes, size=N)
    labels[known] = rng.permutation(np.resize(rng.permutation(classes), count))
    if placeholders:
        labels[~known] = np.resize(placeholders, N - count)
    return 2 * randn(rng, N, classes), integers(labels), torch.from_numpy(known)


def batch_case(rng, sizes, D):
    """Graphs of the given sizes, shuffled together, with the last graph at both ends if it has two nodes."""
    ids = np.repeat(range(len(sizes)), sizes)
    ids = [ids[-1], *rng.permutation(ids[:-2]), *ids[-2:-1]]
    return distinct(rng, len(ids), D), integers(ids), len(sizes)


def degree_layer(x, edges):
    """Equivariant: it uses the features and the edges, but never a node's number."""
    return x[:, :2] * (1 + torch.bincount(edges[1], minlength=len(x)))[:, None]


def running_total_layer(x, edges):
    """Not equivariant: a node's output depends on which nodes are numbered before it."""
    return degree_layer(x, edges).cumsum(0)


def small_arguments(rng, name):
    """Arguments for a question that takes tensors, with the same shapes at every call."""
    x, edges, adjacency = distinct(rng, 6, 3), random_edges(rng, 6, 9), random_adjacency(rng, 6, "weighted")
    return {
        "adjacency_matrix": (edges, 6),
        "message_passing": (x, edges),
        "typed_message_passing": typed_case(rng, 6, 9, 4, 3, 2),
        "conv_by_messages": (randn(rng, 2, 3, 4), randn(rng, 2, 2, 3, 3) / 4),
        "relabel": (x, edges, one_cycle(rng, 6)),
        "equivariance_error": (running_total_layer, x, edges, one_cycle(rng, 6)),
        "normalize_adjacency": (adjacency,),
        "gcn_layer": (adjacency / 6 + torch.eye(6) / 2, *layer_case(rng, 6, 3, 2).values()),
        "two_layer_gcn": (adjacency, *network_case(rng, 6, 3, 4, 2).values()),
        "labelled_loss": loss_case(rng, 9, 3, 8),
        "readout": batch_case(rng, [2, 4], 3),
    }[name]


TENSOR_QUESTIONS = [
    pytest.param(name, marks=question(name))
    for name in (
        "adjacency_matrix",
        "message_passing",
        "typed_message_passing",
        "conv_by_messages",
        "relabel",
        "equivariance_error",
        "normalize_adjacency",
        "gcn_layer",
        "two_layer_gcn",
        "labelled_loss",
        "readout",
    )
]


@question("adjacency_matrix")
def test_adjacency_matrix_example(check):
    expected = np.array([[0.0, 0, 0, 0], [1, 0, 1, 0], [1, 1, 0, 0], [0, 0, 0, 0]])
    check(lambda hw: hw.adjacency_matrix(EDGES, 4), example=expected)


@question("adjacency_matrix")
@pytest.mark.parametrize(("N", "E"), [(5, 6), (3, 0), (30, 100)])
def test_adjacency_matrix(check, rng, N, E):
    edges = random_edges(rng, N, E)
    check(lambda hw: hw.adjacency_matrix(edges, N))


@question("message_passing")
@pytest.mark.parametrize(
    ("reduce", "heard"), [("sum", [[6, -10], [4, -6]]), ("mean", [[3, -5], [2, -3]]), ("max", [[5, -4], [3, -2]])]
)
def test_message_passing_example(check, reduce, heard):
    check(lambda hw: hw.message_passing(X, EDGES, reduce), example=np.array([[0.0, 0.0], *heard, [0.0, 0.0]]))


@question("message_passing")
@pytest.mark.parametrize("reduce", RULES)
def test_message_passing_and_its_gradient(check, rng, reduce):
    x, edges, dout = distinct(rng, 12, 4), random_edges(rng, 12, 30), randn(rng, 12, 4)
    check(lambda hw: hw.message_passing(x, edges, reduce))
    check(lambda hw: gradients(lambda x: hw.message_passing(x, edges, reduce), {"x": x}, dout))


@question("message_passing")
@pytest.mark.parametrize("reduce", RULES)
def test_message_passing_without_edges(check, rng, reduce):
    x, edges = distinct(rng, 3, 2), random_edges(rng, 3, 0)
    check(lambda hw: hw.message_passing(x, edges, reduce))


@question("message_passing")
def test_message_passing_sums_by_default(check, rng):
    x, edges = distinct(rng, 6, 1), random_edges(rng, 6, 8)
    check(lambda hw: hw.message_passing(x, edges))


@question("grid_graph")
def test_grid_graph_example(check):
    edges, kinds = np.array([[0, 1, 0, 1, 2, 1, 2], [0, 0, 1, 1, 1, 2, 2]]), np.array([1, 2, 0, 1, 2, 0, 1])
    check(lambda hw: in_order(hw.grid_graph(1, 3, 1, 3)), example=(edges, kinds))


@question("grid_graph")
@pytest.mark.parametrize("sizes", [(2, 2, 3, 3), (2, 3, 1, 1), (3, 4, 3, 3), (2, 1, 5, 3), (6, 7, 3, 5)], ids=str)
def test_grid_graph(check, sizes):
    check(lambda hw: in_order(hw.grid_graph(*sizes)), exact_dtype=True)


@question("typed_message_passing")
@pytest.mark.parametrize("sizes", [(5, 7, 2, 3, 3), (6, 9, 1, 1, 4), (3, 0, 2, 4, 1), (12, 30, 6, 4, 3)], ids=str)
def test_typed_message_passing(check, rng, sizes):
    case = typed_case(rng, *sizes)
    check(lambda hw: hw.typed_message_passing(*case))


@question("typed_message_passing")
def test_typed_message_passing_gradients(check, rng):
    (x, edges, kinds, weights), dout = typed_case(rng, 6, 9, 5, 3, 2), randn(rng, 6, 2)
    inputs = {"x": x, "weights": weights}
    check(lambda hw: gradients(lambda x, w: hw.typed_message_passing(x, edges, kinds, w), inputs, dout))


@question("conv_by_messages")
def test_conv_by_messages_example(check):
    image = torch.tensor([[[1.0, 2.0, 3.0]]], dtype=torch.float64)
    kernel = torch.tensor([[[[100.0, 10.0, 1.0]]]], dtype=torch.float64)
    check(lambda hw: hw.conv_by_messages(image, kernel), example=np.array([[[12.0, 123.0, 230.0]]]))


@question("conv_by_messages")
@pytest.mark.parametrize(
    ("C", "H", "W", "F", "KH", "KW"), [(1, 3, 4, 1, 3, 3), (2, 3, 4, 2, 1, 1), (1, 2, 1, 2, 5, 3), (2, 6, 7, 4, 3, 5)]
)
def test_conv_by_messages(check, rng, C, H, W, F, KH, KW):
    image, kernel = randn(rng, C, H, W), randn(rng, F, C, KH, KW)
    check(lambda hw: hw.conv_by_messages(image, kernel))


@question("conv_by_messages")
def test_conv_by_messages_gradients(check, rng):
    inputs, dout = {"image": randn(rng, 2, 4, 5), "kernel": randn(rng, 3, 2, 3, 3)}, randn(rng, 3, 4, 5)
    check(lambda hw: gradients(hw.conv_by_messages, inputs, dout))


@question("relabel")
def test_relabel_example(check):
    new_labels = torch.tensor([1, 2, 3, 0])
    expected = np.array([[7.0, 8], [1, -4], [3, -2], [5, -6]]), np.array([[1, 1, 2, 3], [2, 3, 3, 2]])
    check(lambda hw: hw.relabel(X, EDGES, new_labels), example=expected)


@question("relabel")
@pytest.mark.parametrize(("N", "E", "D"), [(5, 6, 3), (3, 0, 1), (12, 30, 4)])
def test_relabel(check, rng, N, E, D):
    x, edges, new_labels = randn(rng, N, D), random_edges(rng, N, E), one_cycle(rng, N)
    check(lambda hw: hw.relabel(x, edges, new_labels))


@question("relabel")
def test_relabel_keeps_an_empty_edge_list_integer(check, rng):
    x, edges, new_labels = randn(rng, 3, 2), random_edges(rng, 3, 0), one_cycle(rng, 3)
    check(lambda hw: hw.relabel(x, edges, new_labels))
    check(lambda hw: edge_type(hw.relabel(x, edges, new_labels)))


@question("equivariance_error")
def test_an_equivariant_layer_has_no_error(check, rng):
    x, edges, new_labels = distinct(rng, 6, 3), random_edges(rng, 6, 9), one_cycle(rng, 6)
    check(lambda hw: hw.equivariance_error(degree_layer, x, edges, new_labels), example=0.0)


@question("equivariance_error")
@pytest.mark.parametrize(("N", "E", "D"), [(5, 6, 2), (3, 0, 1), (12, 30, 4)])
def test_a_layer_that_reads_node_numbers_has_an_error(check, rng, N, E, D):
    x, edges, new_labels = distinct(rng, N, D), random_edges(rng, N, E), one_cycle(rng, N)
    check(lambda hw: hw.equivariance_error(running_total_layer, x, edges, new_labels))
    check(lambda hw: hw.equivariance_error(lambda *graph: -running_total_layer(*graph), x, edges, new_labels))


@question("normalize_adjacency")
def test_normalize_adjacency_example(check):
    path = torch.tensor([[0, 1, 0], [1, 0, 1], [0, 1, 0]], dtype=torch.float64)
    expected = np.array([[0.5, 0.41, 0], [0.41, 0.33, 0.41], [0, 0.41, 0.5]])
    check(lambda hw: hw.normalize_adjacency(path), example=expected, within=0.005)


@question("normalize_adjacency")
@pytest.mark.parametrize(
    ("N", "form"), [(6, "undirected"), (5, "directed"), (7, "weighted"), (1, "directed"), (20, "undirected")]
)
def test_normalize_adjacency(check, rng, N, form):
    adjacency = random_adjacency(rng, N, form)
    check(lambda hw: hw.normalize_adjacency(adjacency))


@question("gcn_layer")
@pytest.mark.parametrize(("N", "D_in", "D_out"), [(5, 3, 4), (4, 4, 4), (1, 2, 3), (6, 3, 1), (12, 6, 5)])
def test_gcn_layer(check, rng, N, D_in, D_out):
    a_hat, inputs = randn(rng, N, N).abs() / N, layer_case(rng, N, D_in, D_out)
    check(lambda hw: hw.gcn_layer(a_hat, *inputs.values()))


@question("gcn_layer")
def test_gcn_layer_gradients(check, rng):
    a_hat, inputs, dout = randn(rng, 5, 5).abs() / 5, layer_case(rng, 5, 3, 4), randn(rng, 5, 4)
    check(lambda hw: gradients(lambda *tensors: hw.gcn_layer(a_hat, *tensors), inputs, dout))


@question("two_layer_gcn")
@pytest.mark.parametrize(("N", "form"), [(6, "undirected"), (7, "directed"), (12, "weighted"), (1, "directed")])
def test_two_layer_gcn(check, rng, N, form):
    adjacency, inputs = random_adjacency(rng, N, form), network_case(rng, N, 4, 5, 3)
    check(lambda hw: hw.two_layer_gcn(adjacency, *inputs.values()))


@question("two_layer_gcn")
def test_two_layer_gcn_gradients(check, rng):
    adjacency, inputs, dout = random_adjacency(rng, 6), network_case(rng, 6, 3, 4, 2), randn(rng, 6, 2)
    check(lambda hw: gradients(lambda *tensors: hw.two_layer_gcn(adjacency, *tensors), inputs, dout))


@question("two_layer_gcn")
def test_two_layer_gcn_is_equivariant(observe, agree, rng):
    """Relabelling the nodes relabels the logits, and changes nothing else."""
    adjacency, (x, *weights) = random_adjacency(rng, 6), network_case(rng, 6, 3, 4, 2).values()
    order = [4, 0, 5, 2, 1, 3]
    moved = adjacency[order][:, order].contiguous(), x[order]
    before = observe(lambda hw: hw.two_layer_gcn(adjacency, x, *weights))
    agree(observe(lambda hw: hw.two_layer_gcn(*moved, *weights)), before[order])


@question("labelled_loss")
@pytest.mark.parametrize(
    ("N", "classes", "count", "placeholders"),
    [(7, 3, 4, ()), (5, 2, 1, ()), (4, 3, 4, ()), (30, 5, 12, (-1, 99))],
    ids=str,
)
def test_labelled_loss(check, rng, N, classes, count, placeholders):
    case = loss_case(rng, N, classes, count, placeholders)
    check(lambda hw: hw.labelled_loss(*case))


@question("labelled_loss")
def test_labelled_loss_of_large_logits(check):
    logits = torch.tensor([[0.0, 1000.0], [5.0, 1.0], [0.0, 1000.0]], dtype=torch.float64)
    labels, known = torch.tensor([0, 1, 1]), torch.tensor([True, False, True])
    check(lambda hw: hw.labelled_loss(logits, labels, known), example=500.0)


@question("labelled_loss")
def test_labelled_loss_gradient(check, rng):
    (logits, labels, known), dout = loss_case(rng, 6, 3, 4), torch.tensor(1.7, dtype=torch.float64)
    check(lambda hw: gradients(lambda z: hw.labelled_loss(z, labels, known), {"logits": logits}, dout))


@question("readout")
@pytest.mark.parametrize("reduce", RULES)
def test_readout_and_its_gradient(check, rng, reduce):
    (x, graph_ids, G), dout = batch_case(rng, [5, 1, 7], 4), randn(rng, 3, 4)
    check(lambda hw: hw.readout(x, graph_ids, G, reduce))
    check(lambda hw: gradients(lambda x: hw.readout(x, graph_ids, G, reduce), {"x": x}, dout))


@question("readout")
@pytest.mark.parametrize(("sizes", "D"), [([4], 3), ([2, 3], 1)], ids=str)
def test_readout_averages_by_default(check, rng, sizes, D):
    case = batch_case(rng, sizes, D)
    check(lambda hw: hw.readout(*case))


@pytest.mark.parametrize("name", TENSOR_QUESTIONS)
def test_two_calls_do_not_affect_each_other(check, rng, name):
    calls = {"first call": small_arguments(rng, name), "second call": small_arguments(rng, name)}
    check(lambda hw: {call: getattr(hw, name)(*arguments) for call, arguments in calls.items()})


@question("grid_graph")
def test_grids_of_equal_area_in_turn(check):
    turns = [(2, 3, 1, 3), (3, 2, 1, 3), (2, 3, 3, 1)]
    check(lambda hw: {f"grid_graph{sizes}": in_order(hw.grid_graph(*sizes)) for sizes in turns}, exact_dtype=True)


@question("grid_graph")
@pytest.mark.parametrize("sizes", [(1, 5, 1, 9), (5, 1, 9, 1), (1, 2, 17, 17)], ids=str)
def test_grid_graph_with_a_large_kernel(check, sizes):
    check(lambda hw: in_order(hw.grid_graph(*sizes)), exact_dtype=True)


@question("conv_by_messages")
def test_images_of_equal_area_in_turn(check, rng):
    images, kernel = {"wide image": randn(rng, 2, 2, 3), "tall image": randn(rng, 2, 3, 2)}, randn(rng, 1, 2, 3, 3)
    check(lambda hw: {call: hw.conv_by_messages(image, kernel) for call, image in images.items()})


@question("conv_by_messages")
@pytest.mark.parametrize(("size", "kernel_size"), [((1, 5), (1, 9)), ((5, 1), (9, 1))], ids=str)
def test_conv_by_messages_with_a_long_kernel(check, rng, size, kernel_size):
    image, kernel = randn(rng, 2, *size), randn(rng, 1, 2, *kernel_size)
    check(lambda hw: hw.conv_by_messages(image, kernel))


@question("equivariance_error")
def test_a_tiny_equivariance_error(check, rng):
    x, edges, new_labels = distinct(rng, 5, 2), random_edges(rng, 5, 7), one_cycle(rng, 5)
    check(lambda hw: hw.equivariance_error(lambda x, _: x.cumsum(0) / 2**20, x, edges, new_labels))


@question("normalize_adjacency")
def test_normalize_light_edges(check, rng):
    adjacency = random_adjacency(rng, 5, "weighted") / 2000
    check(lambda hw: hw.normalize_adjacency(adjacency))


@question("gcn_layer")
@pytest.mark.parametrize("sign", [1, -1])
def test_gcn_layer_is_not_clipped(check, rng, sign):
    a_hat, (x, w, b) = randn(rng, 3, 3).abs() / 3, layer_case(rng, 3, 3, 2).values()
    case = a_hat, sign * 1e4 * x.abs(), w.abs(), sign * b.abs()  # No sum cancels, so rounding stays small beside it.
    check(lambda hw: hw.gcn_layer(*case))


@question("two_layer_gcn")
def test_two_layer_gcn_is_not_clipped(check, rng):
    adjacency, (x, *weights) = random_adjacency(rng, 5), map(abs, network_case(rng, 5, 3, 4, 2).values())
    x = 1e4 * x
    check(lambda hw: hw.two_layer_gcn(adjacency, x, *weights))


@question("readout")
def test_readout_of_graphs_of_one_node(check, rng):
    x, graph_ids = distinct(rng, 4, 3), integers([2, 0, 3, 1])
    check(lambda hw: hw.readout(x, graph_ids, 4))
