"""Classic wrong answers to homework 4, model-written, each with the sentence that a student is shown."""

import torch

from autograder.catalog import banned, edit, mistake, reference

CUT = "the values are right, but no gradient arrives. detach(), item(), numpy and torch.tensor(...) all lose it."
BACKWARDS = "the messages travel backwards. Row 0 of the edge list holds the sources, and row 1 the targets."
OVERWRITTEN = (
    "only one message reaches each node. Both = and += keep just one through repeated indices. See the primer."
)
SWAP = {"sources, targets = edges": "targets, sources = edges"}

edit(
    "adjacency_matrix", "transposed", SWAP, "rows and columns are swapped. Here the row is the edge's target.", cost=0.4
)
edit(
    "adjacency_matrix",
    "both_ways",
    {"return adjacency": "return torch.maximum(adjacency, adjacency.T)"},
    "each edge is entered in both directions, but the edges are directed.",
    cost=0.4,
)
edit(
    "adjacency_matrix",
    "self_loops_added",
    {"return adjacency": "return adjacency.fill_diagonal_(1)"},
    "every node gets a self-loop. Enter only the edges that are listed.",
    cost=0.4,
)
edit(
    "adjacency_matrix",
    "size_from_edges",
    {"num_nodes, num_nodes": "[max(edges.flatten().tolist(), default=num_nodes - 1) + 1] * 2"},
    "the size is taken from the edges, which misses a last node that has none. Use num_nodes.",
)


@banned("adjacency_matrix")
def with_networkx(edges, num_nodes):
    import networkx

    graph = networkx.empty_graph(num_nodes, networkx.DiGraph)
    graph.add_edges_from(edges.T.tolist())
    return torch.tensor(networkx.to_numpy_array(graph).T)


edit("message_passing", "backwards", SWAP, BACKWARDS, cost=0.4)
edit(
    "message_passing",
    "maximum_with_zero",
    {"include_self=False": 'include_self=reduce == "max"'},
    "the maximum is 0 where every message is negative. Does it start from 0?",
)
edit(
    "message_passing",
    "mean_counts_the_start",
    {"include_self=False": 'include_self=reduce == "mean"'},
    "the mean divides by one more than the number of messages. Is the initial zero being counted?",
)
edit(
    "message_passing",
    "silent_nodes_keep_features",
    {"torch.zeros_like(x)": "x"},
    "a node at which nothing arrives keeps its own features. It should get zeros.",
)
edit(
    "message_passing",
    "minus_infinity",
    {"torch.zeros_like(x)": 'torch.full_like(x, -torch.inf if reduce == "max" else 0)'},
    "a node at which nothing arrives is left with a maximum of -inf. It should get zeros.",
)
edit(
    "message_passing",
    "hears_itself",
    {"torch.zeros_like(x)": "x", "include_self=False": "include_self=True"},
    "every node's own features are combined with its messages, even when it has no edge to itself.",
    cost=0.5,
)
edit("message_passing", "detached", {"x[sources]": "x[sources].detach()"}, CUT)


@mistake("message_passing", OVERWRITTEN, cost=0.6)
def overwrites(x, edges, reduce="sum"):
    if reduce == "max":
        return reference.message_passing(x, edges, reduce)
    total = torch.zeros_like(x)
    total[edges[1]] += x[edges[0]]
    return total if reduce == "sum" else total / edges[1].bincount(minlength=len(x)).clamp(min=1)[:, None]


@mistake("message_passing", "the mean is 0 / 0 at a node at which nothing arrives. It should get zeros.")
def divides_by_zero(x, edges, reduce="sum"):
    if reduce != "mean":
        return reference.message_passing(x, edges, reduce)
    return reference.message_passing(x, edges) / edges[1].bincount(minlength=len(x))[:, None]


@mistake("message_passing", "the mean divides by the number of edges that leave a node, not of those that arrive.")
def out_degree(x, edges, reduce="sum"):
    if reduce != "mean":
        return reference.message_passing(x, edges, reduce)
    return reference.message_passing(x, edges) / edges[0].bincount(minlength=len(x)).clamp(min=1)[:, None]


@banned("message_passing")
def with_geometric(x, edges, reduce="sum"):
    from torch_geometric.nn import SimpleConv

    return SimpleConv(reduce)(x, edges)


@banned("message_passing")
def with_scatter(x, edges, reduce="sum"):
    from torch_scatter import scatter

    return scatter(x[edges[0]], edges[1], 0, dim_size=len(x), reduce=reduce)


@banned("message_passing")
def with_dgl(x, edges, reduce="sum"):
    import dgl

    graph = dgl.graph(tuple(edges), num_nodes=len(x))
    return getattr(dgl.ops, f"copy_u_{reduce}")(graph, x)


INSIDE = "(source_r >= 0) & (source_r < height) & (source_c >= 0) & (source_c < width)"
edit(
    "grid_graph",
    "wraps_round",
    {INSIDE: "(source_r * width + source_c >= 0) & (source_r * width + source_c < height * width)"},
    "the end of one row is joined to the start of the next. Test the source's row and column separately.",
    cost=0.5,
)
edit(
    "grid_graph",
    "no_self_loops",
    {INSIDE: f"{INSIDE} & ((source_r != r) | (source_c != c))"},
    "the centre of the kernel has no edge. Each pixel hears itself too.",
    cost=0.4,
)
edit(
    "grid_graph",
    "reversed",
    {"edges[:, inside]": "edges.flip(0)[:, inside]"},
    "sources and targets are swapped, which flips the kernel. The pixel at the centre is the target.",
)
edit(
    "grid_graph",
    "kinds_by_column",
    {"u * kernel_width + v": "v * kernel_height + u"},
    "the kinds count down the kernel's columns. They should count along its rows.",
)
edit(
    "grid_graph",
    "rows_of_height",
    {"source_r * width + source_c, r * width + c": "source_r * height + source_c, r * height + c"},
    "a row number is multiplied by the height, but each row holds width pixels.",
)
edit(
    "grid_graph",
    "not_centred",
    {" - kernel_height // 2": "", " - kernel_width // 2": ""},
    "the kernel's top left corner is put on the pixel, where its centre belongs.",
    cost=0.4,
)
edit(
    "grid_graph", "pairs_as_rows", {"edges[:, inside]": "edges.T[inside]"}, "each edge is a row; it should be a column."
)

TYPED = "typed_message_passing"
edit(TYPED, "backwards", SWAP, BACKWARDS, cost=0.4)
edit(
    TYPED,
    "kinds_renumbered",
    {"offers[kinds, ": "offers[kinds.unique(return_inverse=True)[1], "},
    "the kinds that occur are numbered afresh. Kind k uses weights[k], even if a lower kind has no edge.",
)
edit(
    TYPED,
    "one_matrix",
    {"offers[kinds, ": "offers[0, "},
    "every edge uses the first matrix, whatever its kind.",
    cost=0.7,
)
edit(
    TYPED,
    "target_features",
    {"offers[kinds, sources]": "offers[kinds, targets]"},
    "a message is made from the target's features. It should carry the source's.",
    cost=0.5,
)
edit(
    TYPED,
    "transposed_weights",
    {"x @ weights": "x @ weights.mT"},
    "the matrices are applied as in weights[k] @ x[j]. The features belong on the left.",
)
edit(TYPED, "detached", {"x @ weights": "(x @ weights).detach()"}, CUT)


@mistake(TYPED, OVERWRITTEN, cost=0.5)
def typed_overwrites(x, edges, kinds, weights):
    total = x.new_zeros(len(x), weights.shape[2])
    total[edges[1]] += (x @ weights)[kinds, edges[0]]
    return total


CONV = "conv_by_messages"
edit(CONV, "flipped", {"kernel.flatten(2)": "kernel.flatten(2).flip(2)"}, "the kernel is flipped, and here it is not.")
edit(
    CONV,
    "image_reshaped",
    {"image.flatten(1).T": "image.reshape(H * W, -1)"},
    "the image is reshaped straight to (H * W, C), so a node gets neighbouring pixels, not one pixel's channels.",
    cost=0.4,
)
edit(
    CONV,
    "kernel_reshaped",
    {"kernel.flatten(2).permute(2, 1, 0)": "kernel.reshape(KH * KW, -1, F)"},
    "the kernel is reshaped straight to (KH * KW, C, F). Its axes must be reordered too.",
    cost=0.4,
)
edit(
    CONV,
    "result_reshaped",
    {"received.T": "received"},
    "the (H * W, F) result is reshaped straight to (F, H, W), which mixes the filters with the pixels.",
    cost=0.4,
)
edit(
    CONV,
    "places_by_column",
    {"kernel.flatten(2)": "kernel.mT.flatten(2)"},
    "the kernel's places are counted down its columns, while the kinds count along its rows.",
)
edit(CONV, "detached", {"received.T": "received.detach().T"}, CUT)


@banned(CONV)
def with_conv2d(image, kernel):
    return torch.nn.functional.conv2d(image, kernel, padding="same")


@banned(CONV)
def with_conv3d(image, kernel):
    return torch.conv3d(image[:, None], kernel[:, :, None], padding="same")[:, 0]


@banned(CONV)
def with_conv1d(image, kernel):
    KH = kernel.shape[2]
    rows = torch.nn.functional.pad(image, (0, 0, KH // 2, KH // 2)).transpose(0, 1)
    return sum(
        torch.conv1d(rows[u : u + image.shape[1]], kernel[:, :, u], padding="same") for u in range(KH)
    ).transpose(0, 1)


@banned(CONV)
def with_transposed_convolution(image, kernel):
    return torch.conv_transpose2d(image, kernel.transpose(0, 1).flip(2, 3), padding=[k // 2 for k in kernel.shape[2:]])


@banned(CONV)
def with_convolution(image, kernel):
    padding = [k // 2 for k in kernel.shape[2:]]
    return torch.convolution(image[None], kernel, None, [1, 1], padding, [1, 1], False, [0, 0], 1)[0]


edit(
    "relabel",
    "features_fetched",
    {"x[old_labels]": "x[new_labels]"},
    "row i is fetched from row new_labels[i]. It should be sent there, which is the inverse move.",
)
edit(
    "relabel",
    "edges_inverted",
    {"new_labels[edges]": "old_labels[edges]"},
    "the edges are renamed by the inverse relabelling. An end at node i moves to new_labels[i].",
)
edit(
    "relabel",
    "both_inverted",
    {"x[old_labels], new_labels[edges]": "x[new_labels], old_labels[edges]"},
    "the whole relabelling runs backwards: node new_labels[i] becomes node i.",
    cost=0.5,
)
edit(
    "relabel",
    "edges_kept",
    {"new_labels[edges]": "edges"},
    "the features move, but the edges keep the old numbers.",
    cost=0.4,
)


@mistake("relabel", "the rows are moved inside x itself, which changes the caller's tensor. Fill a new one.")
def moves_in_place(x, edges, new_labels):
    x[new_labels] = x.clone()
    return x, new_labels[edges]


@mistake("relabel", "with no edges, new_edges holds floats, which cannot index. Give it an integer dtype.")
def edges_from_lists(x, edges, new_labels):
    new_edges = torch.tensor([[int(new_labels[node]) for node in ends] for ends in edges])
    return reference.relabel(x, edges, new_labels)[0], new_edges


ERROR = "equivariance_error"
edit(
    ERROR,
    "invariance",
    {"relabel(layer(x, edges), edges, new_labels)": "layer(x, edges), edges"},
    "the layer's original output is not relabelled, so this measures invariance.",
    cost=0.7,
)
edit(
    ERROR,
    "old_edges",
    {"*relabel(x, edges, new_labels)": "relabel(x, edges, new_labels)[0], edges"},
    "the layer gets the relabelled features with the old edges, which is a different graph.",
    cost=0.5,
)
edit(
    ERROR,
    "output_fetched",
    {"relabel(layer(x, edges), edges, new_labels)": "layer(x, edges)[new_labels], edges"},
    "the output's rows are moved by the inverse of the relabelling that the input gets.",
    cost=0.4,
)
edit(ERROR, "mean", {".max()": ".mean()"}, "the differences are averaged, and the largest is wanted.", cost=0.4)
edit(ERROR, "signed", {".abs()": ""}, "the differences keep their signs, so a large negative one is missed.", cost=0.5)

NORMALIZE = "normalize_adjacency"
DIVISOR = "(roots[:, None] * roots)"
edit(
    NORMALIZE,
    "no_self_loops",
    {" + torch.eye(len(adjacency))": "", "sum(dim=1)": "sum(dim=1).clamp(min=1)"},
    "the self-loops are missing, so the diagonal stays 0.",
    cost=0.5,
)
edit(
    NORMALIZE,
    "degrees_first",
    {"looped.sum": "adjacency.sum"},
    "the degrees leave out the self-loops, so an isolated node divides by 0.",
)
edit(
    NORMALIZE, "column_sums", {"dim=1": "dim=0"}, "the degrees are column sums. A node's degree is the sum of its row."
)
edit(NORMALIZE, "no_root", {".sqrt()": ""}, "an entry is divided by both degrees, and not by their square roots.")
edit(
    NORMALIZE,
    "rows_only",
    {DIVISOR: "roots[:, None] ** 2"},
    "each row is divided by its own degree, which is a mean. The source's degree counts as much as the target's.",
    cost=0.5,
)
edit(
    NORMALIZE,
    "columns_twice",
    {DIVISOR: "(roots * roots)"},
    "each entry is divided by its column's degree alone. A flat vector broadcasts as a row; one must be a column.",
    cost=0.4,
)
edit(
    NORMALIZE,
    "weights_ignored",
    {"looped.sum": "(looped > 0).double().sum"},
    "the degree counts a node's edges. It should add up their weights.",
)
edit(
    NORMALIZE,
    "in_place",
    {"adjacency + torch.eye(len(adjacency))": "adjacency.fill_diagonal_(1)"},
    "the self-loops are written into the caller's matrix. Make a new one.",
)

LAYER = "a_hat @ (x @ w) + b"
edit(
    "gcn_layer",
    "bias_first",
    {LAYER: "a_hat @ (x @ w + b)"},
    "the bias is added before the neighbours are summed, so it is scaled by the sum of a row of a_hat.",
    cost=0.4,
)
edit("gcn_layer", "no_bias", {" + b": ""}, "the bias is never added.", cost=0.4)
edit("gcn_layer", "transposed", {"a_hat @": "a_hat.T @"}, "a_hat is transposed. Row i lists what node i receives.")
edit(
    "gcn_layer",
    "activated",
    {LAYER: f"torch.relu({LAYER})"},
    "a ReLU is applied, and this layer has no activation.",
    cost=0.4,
)
edit(
    "gcn_layer",
    "normalised_again",
    {"a_hat @": "normalize_adjacency(a_hat) @"},
    "a_hat is normalised again. Use it as given.",
    cost=0.4,
)
edit("gcn_layer", "detached", {LAYER: f"({LAYER}).detach()"}, CUT)

NETWORK, LAST = "two_layer_gcn", "gcn_layer(a_hat, hidden, w2, b2)"
edit(
    NETWORK,
    "raw",
    {"normalize_adjacency(adjacency)": "adjacency"},
    "the adjacency matrix is never normalised.",
    cost=0.5,
)
edit(NETWORK, "linear", {"torch.relu": ""}, "there is no ReLU between the layers.", cost=0.5)
edit(
    NETWORK,
    "last_relu",
    {LAST: f"{LAST}.relu()"},
    "a ReLU follows the second layer too, but logits may be negative.",
    cost=0.4,
)
edit(
    NETWORK,
    "probabilities",
    {LAST: f"{LAST}.softmax(1)"},
    "a softmax is applied. Return logits: the loss does that.",
    cost=0.4,
)
edit(
    NETWORK,
    "one_hop",
    {LAST: "hidden @ w2 + b2"},
    "the second layer does not use the graph, so a node hears only its direct neighbours.",
    cost=0.5,
)
edit(
    NETWORK,
    "detached",
    {"a_hat, hidden": "a_hat, hidden.detach()"},
    "the values are right, but no gradient gets back past the hidden layer.",
)

LOSS, SELECTED = "labelled_loss", "logits[known], labels[known]"
edit(
    LOSS,
    "every_node",
    {SELECTED: "logits, labels"},
    "every node is in the loss, so the network would train on labels that it is meant to predict.",
    cost=0.8,
)
edit(LOSS, "summed", {SELECTED: f'{SELECTED}, reduction="sum"'}, "the known nodes' losses are summed, not averaged.")
edit(
    LOSS,
    "mean_over_all",
    {f"{SELECTED})": f"{SELECTED}) * known.double().mean()"},
    "the sum is divided by the number of all nodes, not of the known ones.",
)
edit(
    LOSS,
    "softmax_twice",
    {"logits[known]": "logits[known].softmax(1)"},
    "the softmax is applied twice. cross_entropy takes logits, and applies it itself.",
    cost=0.4,
)
edit(
    LOSS,
    "selected_last",
    {f"{SELECTED})": 'logits, labels, reduction="none")[known].mean()'},
    "an unknown node's meaningless label is used as a class. Select the known nodes first.",
)
edit(LOSS, "a_float", {f"{SELECTED})": f"{SELECTED}).item()"}, CUT)


@mistake(LOSS, "the loss is not finite for logits that lie far apart. Stay with logarithms throughout.")
def log_of_softmax(logits, labels, known):
    return -logits[known].softmax(1).gather(1, labels[known, None]).log().mean()


edit(
    "readout",
    "ignores_reduce",
    {", reduce)[": ', "mean")['},
    "reduce is ignored, and the mean is always taken.",
    cost=0.7,
)
edit(
    "readout",
    "assumes_sorted",
    {"len(x)), graph_ids]": "len(x)), graph_ids.sort().values]"},
    "each graph's nodes are assumed to stand together, but graph_ids may come in any order.",
)
edit("readout", "detached", {"message_passing(x,": "message_passing(x.detach(),"}, CUT)


@mistake(
    "readout", "a maximum is 0 where all of a graph's features are negative. Do zeros from elsewhere take part in it?"
)
def masked_by_product(x, graph_ids, num_graphs, reduce="mean"):
    result = reference.readout(x, graph_ids, num_graphs, reduce)
    return result.clamp(min=0) if reduce == "max" else result


@mistake("readout", "the graphs are listed in the order in which they first appear. Row g is for graph g.")
def order_of_appearance(x, graph_ids, num_graphs, reduce="mean"):
    return reference.readout(x, graph_ids, num_graphs, reduce)[list(dict.fromkeys(graph_ids.tolist()))]


@mistake("readout", "the mean divides by the number of nodes in the whole batch, not in the one graph.")
def mean_over_the_batch(x, graph_ids, num_graphs, reduce="mean"):
    if reduce == "mean":
        return reference.readout(x, graph_ids, num_graphs, "sum") / len(x)
    return reference.readout(x, graph_ids, num_graphs, reduce)


edit(
    "grid_graph",
    "short_reach",
    {INSIDE: f"{INSIDE} & ((source_r - r).abs() <= 2) & ((source_c - c).abs() <= 2)"},
    "only nearby pixels are joined. The edges reach as far as the kernel does, whatever its size.",
)
edit(
    "grid_graph",
    "kinds_in_8_bits",
    {"kinds[inside]": "kinds[inside].to(torch.int8).long()"},
    "the kinds overflow a small integer type. Keep them in int64 throughout.",
)
edit(
    ERROR,
    "rounded",
    {".max()": ".max().round(decimals=4)"},
    "a small error is rounded away or taken for 0. Report it as it is.",
)
edit(
    NORMALIZE,
    "light_edges_dropped",
    {"adjacency + ": "adjacency * (adjacency > 0.01) + "},
    "edges of small weight are dropped. Any positive weight is an edge.",
)
edit(
    "gcn_layer", "clipped", {LAYER: f"({LAYER}).clamp(-100, 100)"}, "large values are clipped. Return them as they are."
)
edit(
    NETWORK,
    "capped_relu",
    {"torch.relu": "torch.nn.functional.relu6"},
    "the hidden units are capped. A ReLU has no upper limit.",
)


@mistake("readout", "the rows stay in x's order when every graph has one node, but graph_ids may come in any order.")
def single_nodes_not_sorted(x, graph_ids, num_graphs, reduce="mean"):
    return x if len(x) == num_graphs else reference.readout(x, graph_ids, num_graphs, reduce)


KEPT = {}


@mistake("adjacency_matrix", "every call returns the same tensor, so a later call overwrites an earlier result.")
def shared_matrix(edges, num_nodes):
    adjacency = KEPT.setdefault(num_nodes, torch.empty(num_nodes, num_nodes)).zero_()
    adjacency[edges[1], edges[0]] = 1
    return adjacency


@mistake("grid_graph", "the graph of an earlier call is reused for a kernel of the same area but another shape.")
def cached_by_area(height, width, kernel_height, kernel_width):
    graph = reference.grid_graph(height, width, kernel_height, kernel_width)
    return KEPT.setdefault((height, width, kernel_height * kernel_width), graph)
