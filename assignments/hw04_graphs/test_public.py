"""The public tests of homework 4. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
import torch

from hwkit.testing import (
    GRADIENTS,
    SECOND_CALL,
    call,
    cases,
    either,
    floats,
    large,
    randn,
    size_one,
    tiny,
    when,
    with_gradients,
)

question = pytest.mark.question
# The handout's graph: node 0 only sends, and node 3 is isolated.
EDGES = torch.tensor([[0, 0, 1, 2], [1, 2, 2, 1]])
X = floats([[1, -4], [3, -2], [5, -6], [7, 8]])


def integers(values):
    return torch.from_numpy(np.array(values, dtype=np.int64, order="C"))


def thin(*settings, within=None):
    return when("an axis has size 1", 0.1, *settings, within=within, alone=True)


def graph(rng, N, E, silent=False, loops=False, listed=None):
    """Shuffled edges: a ring, an edge back, and others. If `silent`, node 0 only sends and the last is isolated."""
    if listed:
        return integers(listed)
    ring = rng.permutation(np.arange(silent, N - silent)).tolist()
    pairs = [(ring[0], ring[0])] * loops + [(0, ring[0])] * silent + list(zip(ring, ring[1:] + ring[:1]))
    others = rng.permutation([(j, i) for j in ring for i in ring if loops or j != i]).tolist()
    pairs = list(dict.fromkeys([*pairs, (ring[1], ring[0]), *map(tuple, others)]))
    return integers(rng.permutation(pairs[:E]).T)


GRAPH = {"N": [6, 7, 12, 5], "E": [10, 14, 40, 5], "silent": False, "loops": False, "listed": None}
SILENT = when("a node has no incoming edge", 0.2, silent=True)
LOOPS = when("a node has an edge to itself", 0.15, loops=True)
NO_EDGES = when("there are no edges", 0.1, N=3, listed=((), ()), within=SILENT, alone=True)
FEW_EDGES = {"N": 2, "listed": ((1,), (0,))}, {"N": 3, "listed": ((0, 1), (2, 2))}
FEW_NODES = {"N": 1, "listed": ((0,), (0,))}, {"N": 2, "E": 4}
GRAPHS = (
    SILENT,
    LOOPS,
    NO_EDGES,
    when("the graph is tiny", 0.1, *FEW_EDGES, within=SILENT, alone=True),
    when("the graph is tiny", 0.1, *FEW_NODES, within=LOOPS, alone=True),
)


@question("adjacency_matrix")
def test_adjacency_matrix_example(check):
    expected = np.array([[0.0, 0, 0, 0], [1, 0, 1, 0], [1, 1, 0, 0], [0, 0, 0, 0]])
    check(lambda hw: hw.adjacency_matrix(EDGES, 4), example=expected)


@cases(
    "adjacency_matrix",
    *GRAPHS,
    thin({"N": 1}, within=NO_EDGES),
    SECOND_CALL,
    knobs=GRAPH | {"N": [6, 7, 30, 5], "E": [10, 14, 100, 5]},
)
def test_adjacency_matrix(rng, **shape):
    return call(graph(rng, **shape), shape["N"])


def features(rng, N, D, below=0, ties=False):
    """Distinct positive numbers, exact in float32. With `below`, the first column is negative and the rest mixed."""
    x = (2 * rng.permutation(N * D).reshape(N, D) + 1) / 16
    if below:
        x -= N * D // 2 / 8
        x[:, 0] -= below
    if ties:
        x[0], x[2] = 0, x[1]
    return floats(x)


def for_each_rule(*conditions):
    """The three rules take turns, so each way to bring a condition about is listed three times."""
    found = []
    for it in conditions:
        thrice = [setting for setting in it.settings for _ in range(3)]
        found.append(
            when(
                it.condition.text,
                it.condition.cost,
                *thrice,
                within=it.within,
                alone=it.alone,
                is_cause=it.condition.is_cause,
            )
        )
    return found


SUM = when('reduce is "sum"', 0.35, reduce="sum")
MEAN = when('reduce is "mean"', 0.3, reduce="mean")
RULES = either(SUM, MEAN, when('reduce is "max"', 0.35, reduce="max"))
NEGATIVE = when("features are negative", 0.2, below=64)
FAR_BELOW = when("features are hugely negative", 0.05, below=20_000, within=NEGATIVE, alone=True)
STRICT = when("the test insists on float64 features", 0.25, strict=True, alone=True, is_cause=False)


class Lenient(type(call())):
    """A call that is made again with float32 features if it raises.

    A float32 buffer stops every rule that uses it. This way it fails only under STRICT, and is paid for once.
    """

    def made(self, name, hw):
        try:
            return super().made(name, hw)
        except RuntimeError as error:
            x, *others = self.args
            try:
                return getattr(hw, name)(x.float(), *others)
            except Exception:
                raise error from None


def call_with_rule(*args, reduce, strict):
    if reduce:
        args = (*args, reduce)
    return call(*args) if strict else Lenient(args, {})


@question("message_passing")
@pytest.mark.parametrize(
    ("reduce", "heard"), [("sum", [[6, -10], [4, -6]]), ("mean", [[3, -5], [2, -3]]), ("max", [[5, -4], [3, -2]])]
)
def test_message_passing_example(check, reduce, heard):
    check(lambda hw: hw.message_passing(X, EDGES, reduce), example=np.array([[0.0, 0.0], *heard, [0.0, 0.0]]))


@cases(
    "message_passing",
    RULES,
    *for_each_rule(*GRAPHS, NEGATIVE, FAR_BELOW, size_one("D"), GRADIENTS),
    *for_each_rule(when("features are 0 or equal", 0.1, ties=True, N=4, E=12, within=NEGATIVE, alone=True)),
    *for_each_rule(*GRADIENTS.beside(SILENT, *SILENT.beside(NEGATIVE, LOOPS), NO_EDGES)),
    when("reduce is left out", 0.1, reduce=None, within=SUM, alone=True),
    *for_each_rule(STRICT),
    SECOND_CALL,
    knobs=GRAPH,
)
def test_message_passing(rng, D=[3, 4, 4, 5], reduce=None, below=0, ties=False, strict=False, **shape):
    x, edges = features(rng, shape["N"], D, below, ties), graph(rng, **shape)
    x[edges[0, edges[0] == edges[1]], -1] += 32  # So that a node's message to itself is a maximum.
    return call_with_rule(x, edges, reduce=reduce, strict=strict)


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


OBLONG = when(
    "the image or the kernel is not square",
    0.3,
    image=[(3, 4), (5, 5), (5, 7), (7, 5)],
    kernel=[(3, 3), (3, 5), (5, 3), (3, 5)],
)
EXCEEDS = when("the kernel is larger than the image", 0.15, image=(2, 2), kernel=[(3, 3), (7, 7)], alone=True)
GRIDS = (
    OBLONG,
    EXCEEDS,
    when(EXCEEDS.condition.text, 0.15, image=[(2, 3), (2, 1)], kernel=[(7, 9), (5, 3)], within=OBLONG, alone=True),
    when("the kernel is long", 0.1, image=[(3, 9), (9, 3)], kernel=[(1, 9), (9, 1)], within=OBLONG, alone=True),
    thin({"kernel": (1, 1)}, {"image": (1, 1), "kernel": (1, 1)}),
    thin({"image": [(1, 6), (5, 1), (1, 2)], "kernel": [(1, 3), (3, 1), (1, 1)]}, within=OBLONG),
    thin({"image": [(1, 5), (4, 1)], "kernel": [(3, 1), (1, 3)]}, within=OBLONG.beside(EXCEEDS)[0]),
    SECOND_CALL,
)


@question("grid_graph")
def test_grid_graph_example(check):
    edges, kinds = np.array([[0, 1, 0, 1, 2, 1, 2], [0, 0, 1, 1, 1, 2, 2]]), np.array([1, 2, 0, 1, 2, 0, 1])
    check(lambda hw: in_order(hw.grid_graph(1, 3, 1, 3)), example=(edges, kinds))


@cases(
    "grid_graph",
    *GRIDS,
    when("the kernel is long", 0.1, kernel=[(17, 17), (23, 23)], within=EXCEEDS, alone=True),
    exact_dtype=True,
)
def test_grid_graph(rng, image=[(3, 3), None, None, None], kernel=[(3, 3), (3, 3), (5, 5)]):
    return call(*image or [int(rng.randint(5, 13))] * 2, *kernel).then(in_order)


@OBLONG
@cases("grid_graph", always=SECOND_CALL, count=1)
def test_grids_of_equal_area_in_turn(check):
    turns = [(5, 6, 3, 5), (6, 5, 3, 5), (5, 6, 5, 3)]
    check(lambda hw: {f"grid_graph{sizes}": in_order(hw.grid_graph(*sizes)) for sizes in turns}, exact_dtype=True)


UNUSED = when("a kind has no edge", 0.2, unused=1)


@cases(
    "typed_message_passing",
    *GRAPHS,
    UNUSED,
    size_one("K", "D_in", "D_out"),
    GRADIENTS,
    *GRADIENTS.beside(*SILENT.beside(UNUSED), LOOPS, NO_EDGES, thin({"K": 1, "D_in": 1}, {"D_out": 1})),
    SECOND_CALL,
    knobs=GRAPH,
)
def test_typed_message_passing(rng, K=[2, 3, 3, 5], D_in=[3, 4, 4, 5], D_out=[2, 5, 3, 5], unused=0, **shape):
    """The kinds that are `unused` are the first and the last."""
    edges = graph(rng, **shape)
    K = min(K, edges.shape[1]) or K
    kinds = integers(unused + rng.permutation(edges.shape[1]) % K)
    return call(randn(rng, shape["N"], D_in), edges, kinds, randn(rng, K + 2 * unused, D_in, D_out, scale=0.5))


@question("conv_by_messages")
def test_conv_by_messages_example(check):
    image, kernel = floats([[[1, 2, 3]]]), floats([[[[100, 10, 1]]]])
    check(lambda hw: hw.conv_by_messages(image, kernel), example=np.array([[[12.0, 123.0, 230.0]]]))


@cases(
    "conv_by_messages",
    *GRIDS,
    size_one("C", "F"),
    GRADIENTS,
    *GRADIENTS.beside(OBLONG, EXCEEDS, thin({"C": 1, "F": 1, "image": (1, 1), "kernel": (1, 1)}, {"kernel": (1, 1)})),
)
def test_conv_by_messages(
    rng, C=[2, 3], F=[3, 2, 4, 3], image=[(4, 4), (5, 5), (6, 6), (3, 3)], kernel=[(3, 3), (3, 3), (5, 5), (3, 3)]
):
    return call(randn(rng, C, *image), randn(rng, F, C, *kernel, scale=0.25))


@OBLONG
@cases("conv_by_messages", always=SECOND_CALL, count=1)
def test_images_of_equal_area_in_turn(check, rng):
    images = {"wide image": randn(rng, 2, 3, 4), "tall image": randn(rng, 2, 4, 3)}
    kernel = randn(rng, 2, 2, 3, 3, scale=0.25)
    check(lambda hw: {name: hw.conv_by_messages(image, kernel) for name, image in images.items()})


def one_cycle(rng, N):
    """A relabelling that moves every node, and from N = 3 differs everywhere from its own inverse."""
    tour = rng.permutation(N).tolist()
    return integers([tour[tour.index(node) - 1] for node in range(N)])


def with_edge_type(result):
    """With no edges, only their dtype shows whether they can serve as indices."""
    is_float = torch.is_tensor(result[1]) and result[1].is_floating_point()
    return {"result": result, "new_edges has an integer dtype": not is_float}


@question("relabel")
def test_relabel_example(check):
    new_labels = torch.tensor([1, 2, 3, 0])
    expected = np.array([[7.0, 8], [1, -4], [3, -2], [5, -6]]), np.array([[1, 1, 2, 3], [2, 3, 3, 2]])
    check(lambda hw: hw.relabel(X, EDGES, new_labels), example=expected)


@cases("relabel", *GRAPHS, when("no node moves", 0.1, moves=False, alone=True), size_one("D"), SECOND_CALL, knobs=GRAPH)
def test_relabel(rng, D=[3, 4, 4, 5], moves=True, **shape):
    N, edges = shape["N"], graph(rng, **shape)
    made = call(randn(rng, N, D), edges, one_cycle(rng, N) if moves else torch.arange(N))
    return made if edges.numel() else made.then(with_edge_type)


def degree_layer(x, edges):
    """Equivariant: it uses the features and the edges, but never a node's number."""
    return x[:, :2] * (1 + torch.bincount(edges[1], minlength=len(x)))[:, None]


@question("equivariance_error")
def test_an_equivariant_layer_has_no_error(check):
    new_labels = torch.tensor([1, 2, 3, 0])
    check(lambda hw: hw.equivariance_error(degree_layer, X, EDGES, new_labels), example=0.0)


ONE_SIGN = when("the largest difference occurs with one sign only", 0.5, signs=[(1,), (-1,)], alone=True)


@cases(
    "equivariance_error",
    SILENT,
    LOOPS,
    NO_EDGES,
    ONE_SIGN,
    when("the layer is equivariant", 0.2, equivariant=True, alone=True),
    thin({"D": 1}, within=ONE_SIGN),
    tiny(scale=[2.0**-20, 2.0**-24]),
    SECOND_CALL,
    knobs=GRAPH,
)
def test_equivariance_error(rng, D=[3, 2, 4, 5], signs=(1, -1), equivariant=False, scale=1, **shape):
    """A running total depends on which nodes are numbered before a node, so it is not equivariant."""

    def layer(x, edges):
        y = degree_layer(x, edges) if equivariant else degree_layer(x, edges).cumsum(0)
        return torch.cat([sign * scale * y for sign in signs], dim=1)

    return call(layer, features(rng, shape["N"], D, below=8), graph(rng, **shape), one_cycle(rng, shape["N"]))


@cases("equivariance_error", always=ONE_SIGN)
def test_equivariance_error_in_a_known_place(rng, signs=None):
    """The largest difference has another size if the relabelling runs backwards."""
    gains = signs[0] * torch.tensor([[0.0, 0.0], [0.5, 1.0], [1.0, 4.0]])
    x = floats([[1], [2], [4]]) * int(rng.randint(9, 999)) / 8
    return call(lambda x, _: x * gains, x, graph(rng, 3, 4), integers([1, 2, 0]))


def adjacency(rng, N, directed=False, weight=0, isolated=0):
    """A ring, a node that hears all the others, and random edges. The last `isolated` nodes have no edge."""
    links = rng.rand(N, N) < 0.4
    links[1:2] = links[:, :2] = False
    links[0] = links[np.arange(N), np.arange(N) - 1] = True
    matrix = links * (weight * rng.uniform(0.2, 3, (N, N)) if weight else 1.0)
    np.fill_diagonal(matrix, 0)
    if isolated:  # In a directed graph, node 1 then only sends.
        matrix[-isolated:] = matrix[:, -isolated:] = matrix[1:2] = 0
    return floats(matrix if directed else np.maximum(matrix, matrix.T))


ADJACENCY = {"N": [6, 7, 5, 20], "directed": False, "weight": 0, "isolated": 0}
DIRECTED = when("the matrix is not symmetric", 0.3, directed=True)
WEIGHTED = when("the edges have weights", 0.3, weight=1)
ISOLATED = when("a node has no incoming edge", 0.15, isolated=1)
EDGELESS = when("there are no edges", 0.1, N=[2, 4], isolated=4, within=ISOLATED, alone=True)


@question("normalize_adjacency")
def test_normalize_adjacency_example(check):
    path = floats([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    expected = np.array([[0.5, 0.41, 0], [0.41, 0.33, 0.41], [0, 0.41, 0.5]])
    check(lambda hw: hw.normalize_adjacency(path), example=expected, within=0.005)


@cases(
    "normalize_adjacency",
    DIRECTED,
    WEIGHTED,
    ISOLATED,
    EDGELESS,
    thin({"N": 1}, within=EDGELESS),
    tiny(weight=1 / 2000, within=WEIGHTED),
    large(weight=40, N=[2, 6], within=DIRECTED.beside(WEIGHTED)[0], cost=0.1),
    SECOND_CALL,
    knobs=ADJACENCY,
)
def test_normalize_adjacency(rng, **shape):
    return call(adjacency(rng, **shape))


def weights(rng, D_in, D_out, bias, signed):
    """w and b. They are positive, or if `signed` have both signs and make the first output negative."""
    both = rng.uniform(0.1, 1, (D_in + 1, D_out))
    if signed:
        both *= rng.choice([-1, 1], both.shape)
        both[:, 0] = -abs(both[:, 0])
    return floats(both[1:] / D_in**0.5), floats(bias * both[0])


def check_gradients(check, rng, name, matrix, inputs):
    """Gradients need not flow to the matrix."""
    check(with_gradients(rng, lambda hw: getattr(hw, name)(matrix, *inputs.values()), inputs))


BIASED = when("the biases are not 0", 0.4, bias=1)
SIGNED = when("some outputs are negative", 0.4, signed=True, is_cause=False)
# A forgotten bias spoils its own gradient even where it is 0, so gradients are tested with biases.
BIASED_GRADIENTS = BIASED.beside(GRADIENTS)[0]
LAYER = {"N": [5, 6, 4, 12], "D_in": [3, 4, 4, 6], "D_out": [4, 2, 4, 5]}
LAYER |= {"directed": False, "bias": 0, "signed": False, "scale": 1}


def layer_inputs(rng, N, D_in, D_out, directed, bias, signed, scale):
    """a_hat and the other inputs. No large sum cancels, so rounding stays small beside it."""
    a, x = rng.rand(N, N) / N, scale * rng.uniform(0.1, 1, (N, D_in))
    if signed and scale == 1:
        x[::2, 0] *= -1
    w, b = weights(rng, D_in, D_out, bias, signed)
    return floats(2 * a if directed else a + a.T), {"x": floats(x), "w": w, "b": b}


@cases(
    "gcn_layer",
    DIRECTED,
    BIASED,
    SIGNED,
    *BIASED.beside(size_one("N", "D_in", "D_out"), large(scale=1e4, cost=0.1), SECOND_CALL),
    large(scale=1e4, D_out=1, within=SIGNED, cost=0.1),
    knobs=LAYER,
)
def test_gcn_layer(rng, **shape):
    a_hat, inputs = layer_inputs(rng, **shape)
    return call(a_hat, *inputs.values())


@cases(
    "gcn_layer",
    *DIRECTED.beside(SIGNED),
    thin({"N": 1}, {"D_in": 1}, {"N": 1, "D_out": 1}),  # With one output, a sum over several nodes could cancel.
    always=BIASED_GRADIENTS,
    knobs=LAYER | {"N": [5, 4], "D_in": [3, 4], "D_out": 4},
)
def test_gcn_layer_gradients(check, rng, **shape):
    check_gradients(check, rng, "gcn_layer", *layer_inputs(rng, **shape))


NETWORK = ADJACENCY | {"N": [6, 7, 5, 12], "D": [3, 4, 5], "hidden": [8, 6, 5], "classes": [4, 3, 5]}
NETWORK |= {"bias": 0, "signed": False, "steady": False, "scale": 1}
NARROW = {"D": 1, "hidden": 1, "classes": 1, "steady": True}
ONE_NODE = thin({"N": 1}, {"N": 1} | NARROW, within=ISOLATED)


def network_inputs(rng, D, hidden, classes, bias, signed, steady, scale, **shape):
    """If `steady`, each hidden unit is clearly on or clearly off, so rounding cannot flip its gradient."""
    x, (w1, b1) = floats(rng.uniform(-1, 1, (shape["N"], D))), weights(rng, D, hidden, bias / 4, signed=True)
    if steady:
        signs = (-1) ** torch.arange(hidden)
        x, w1, b1 = scale * x.abs(), signs * w1.abs(), signs * b1.abs()
    w2, b2 = weights(rng, hidden, classes, bias, signed)
    return adjacency(rng, **shape), {"x": x, "w1": w1, "b1": b1, "w2": w2, "b2": b2}


@cases(
    "two_layer_gcn",
    DIRECTED,
    WEIGHTED,
    ISOLATED,
    BIASED,
    SIGNED,
    *BIASED.beside(thin(NARROW), ONE_NODE, large(scale=1e4, steady=True, cost=0.1), SECOND_CALL),
    knobs=NETWORK,
)
def test_two_layer_gcn(rng, **shape):
    matrix, inputs = network_inputs(rng, **shape)
    return call(matrix, *inputs.values())


@cases("two_layer_gcn", thin({"D": 1}), ONE_NODE, always=BIASED_GRADIENTS, knobs=NETWORK | {"steady": True})
def test_two_layer_gcn_gradients(check, rng, **shape):
    check_gradients(check, rng, "two_layer_gcn", *network_inputs(rng, **shape))


@question("labelled_loss")
def test_labelled_loss_of_large_logits(check):
    logits = floats([[0, 1000], [5, 1], [0, 1000]])
    labels, known = torch.tensor([0, 1, 1]), torch.tensor([True, False, True])
    check(lambda hw: hw.labelled_loss(logits, labels, known), example=500.0)


MEANINGLESS = when("an unknown node's label is no class", 0.2, others=[(-1, 99, -100, 10**6, -7), (2,)], classes=[3, 2])
ALL_KNOWN = when("every label is known", 0.1, N=4, count=4, classes=[3, 4], alone=True)
ONE_KNOWN = when("only one label is known", 0.1, count=1)
LOSS_EDGES = MEANINGLESS, ONE_KNOWN, ALL_KNOWN, thin({"classes": 1}), thin({"N": 1, "count": 1}, within=ALL_KNOWN)


@cases("labelled_loss", *LOSS_EDGES, large(far=1000, cost=0.2), GRADIENTS, *GRADIENTS.beside(*LOSS_EDGES), SECOND_CALL)
def test_labelled_loss(rng, N=[9, 7, 6, 30], classes=[3, 4, 2, 5], count=[4, 5, 3, 12], others=(), far=0):
    known, labels = rng.permutation(N) < count, rng.randint(classes, size=N)
    logits, rows = rng.randint(-64, 65, (N, classes)) / 16, np.flatnonzero(known)
    labels[rows] = np.resize(rng.permutation(classes), count)
    logits[rows, labels[rows]] = logits[rows].min(1) + 0.5  # A loss near 0 would be lost to rounding in float32.
    if far:  # One known node's class is hopeless, and two others lie far above and far below the rest.
        logits[rows[0], labels[rows[0]] - 1] += far
        logits[rows[1:3]] += [[far], [-far]]
    if others:
        labels[~known] = np.resize(others, N - count)
    return call(floats(logits), integers(labels), torch.from_numpy(known))


SHUFFLED = when("graph_ids are not sorted", 0.25, shuffled=True)
LONE = when("a graph has one node", 0.1, sizes=(4, 1, 2, 5), alone=True)


@cases(
    "readout",
    RULES,
    *for_each_rule(SHUFFLED, NEGATIVE, FAR_BELOW, LONE, thin({"D": 1}, {"sizes": (5,)}), GRADIENTS),
    *for_each_rule(when("features are 0 or equal", 0.1, ties=True, sizes=(4, 2), within=NEGATIVE, alone=True)),
    *for_each_rule(when(LONE.condition.text, 0.1, sizes=(1, 1, 1, 1), within=SHUFFLED, alone=True)),
    *for_each_rule(thin({"sizes": (1,)}, within=LONE), *GRADIENTS.beside(*SHUFFLED.beside(*NEGATIVE.beside(LONE)))),
    when("reduce is left out", 0.1, reduce=None, within=MEAN, alone=True),
    *for_each_rule(STRICT),
    SECOND_CALL,
)
def test_readout(
    rng, sizes=[(2, 3), (3, 2, 4), (5, 3, 7)], D=[3, 4], reduce=None, shuffled=False, below=0, ties=False, strict=False
):
    ids = np.repeat(range(len(sizes)), sizes)
    if shuffled:  # The last graph comes first, and also last if it has two nodes.
        ids = [ids[-1], *rng.permutation(ids[:-2]), ids[-2]]
    x = features(rng, len(ids), D, below, ties)
    return call_with_rule(x, integers(ids), len(sizes), reduce=reduce, strict=strict)
