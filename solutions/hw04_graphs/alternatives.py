"""Right answers to homework 4 written in other ways, model-written."""

import itertools
import math

import torch

from autograder.catalog import alternative, reference


def indices(*sizes):
    return itertools.product(*map(range, sizes))


def combined(rows, reduce):
    if reduce == "max":
        return torch.stack([max(column) for column in zip(*rows)])
    return sum(rows) / (len(rows) if reduce == "mean" else 1)


@alternative("adjacency_matrix")
def adjacency_by_loops(edges, num_nodes):
    matrix = torch.zeros(num_nodes, num_nodes)
    for e in range(edges.shape[1]):
        matrix[edges[1, e], edges[0, e]] = 1
    return matrix


@alternative("adjacency_matrix")
def counted(edges, num_nodes):
    return torch.bincount(edges[1] * num_nodes + edges[0], minlength=num_nodes**2).view(num_nodes, -1)


@alternative("message_passing")
def messages_by_loops(x, edges, reduce="sum"):
    result = torch.zeros(x.shape)
    for node in range(len(x)):
        if inbox := [x[source] for source, target in edges.T if target == node]:
            result[node] = combined(inbox, reduce)
    return result


@alternative("message_passing")
def dense_with_a_large_penalty(x, edges, reduce="sum"):
    adjacency = reference.adjacency_matrix(edges, len(x)).to(x.dtype)
    degrees = adjacency.sum(1, keepdim=True)
    if reduce == "max":
        return torch.where(adjacency[:, :, None] > 0, x, -1e9).max(1).values * (degrees > 0)
    return adjacency @ x / (degrees.clamp(min=1) if reduce == "mean" else 1)


@alternative("message_passing")
def added_by_index(x, edges, reduce="sum"):
    if reduce == "max":
        rows = [x[edges[0, edges[1] == node]] for node in range(len(x))]
        return torch.stack([row.amax(0) if len(row) else x.new_zeros(x.size(1)) for row in rows])
    total = torch.zeros_like(x).index_add_(0, edges[1], x.index_select(0, edges[0]))
    counts = torch.zeros(len(x)).index_add_(0, edges[1], torch.ones(edges.size(1)))
    return total if reduce == "sum" else total / (counts.view(-1, 1) + 1e-9)


@alternative("grid_graph")
def grid_by_loops(height, width, kernel_height, kernel_width):
    pairs, kinds = [], []
    for r, c, u, v in indices(height, width, kernel_height, kernel_width):
        row, column = r + u - kernel_height // 2, c + v - kernel_width // 2
        if 0 <= row < height and 0 <= column < width:
            pairs.append([row * width + column, r * width + c])
            kinds.append(u * kernel_width + v)
    return torch.tensor(pairs).T, torch.tensor(kinds)


@alternative("grid_graph")
def shifted_node_numbers(height, width, kernel_height, kernel_width):
    nodes = torch.arange(height * width).view(height, width)
    padded = torch.nn.functional.pad(nodes, [kernel_width // 2] * 2 + [kernel_height // 2] * 2, value=-1)
    sources = torch.stack(
        [padded[u : u + height, v : v + width].flatten() for u, v in indices(kernel_height, kernel_width)]
    )
    kinds, targets = torch.where(sources >= 0)
    return [torch.stack([sources[kinds, targets], targets]), kinds]


@alternative("typed_message_passing")
def typed_by_loops(x, edges, kinds, weights):
    result = torch.zeros(len(x), weights.shape[2], dtype=x.dtype)
    for e, kind in enumerate(kinds):
        result[edges[1, e]] += x[edges[0, e]] @ weights[kind]
    return result


@alternative("typed_message_passing")
def one_graph_for_each_kind(x, edges, kinds, weights):
    return sum(reference.message_passing(x, edges[:, kinds == k]) @ w for k, w in enumerate(weights))


@alternative("typed_message_passing")
def one_hot_targets(x, edges, kinds, weights):
    arrives = (edges[1] == torch.arange(len(x))[:, None]).to(x.dtype)
    return torch.einsum("ne,ei,eio->no", arrives, x[edges[0]], weights[kinds])


@alternative("conv_by_messages")
def conv_by_loops(image, kernel):
    (_, H, W), (F, _, KH, KW) = image.shape, kernel.shape
    edges, kinds = reference.grid_graph(H, W, KH, KW)
    result = torch.zeros(F, H, W)
    for (source, target), kind in zip(edges.T.tolist(), kinds.tolist()):
        result[:, target // W, target % W] += kernel[:, :, kind // KW, kind % KW] @ image[:, source // W, source % W]
    return result


@alternative("conv_by_messages")
def channels_last(image, kernel):
    (C, H, W), (F, _, KH, KW) = image.shape, kernel.shape
    weights = torch.stack([kernel[:, :, u, v].t() for u, v in indices(KH, KW)])
    nodes = reference.typed_message_passing(image.view(C, -1).t(), *reference.grid_graph(H, W, KH, KW), weights)
    return nodes.view(H, W, F).permute(2, 0, 1)


@alternative("relabel")
def relabel_by_loops(x, edges, new_labels):
    new_x, new_edges = torch.zeros(x.shape), edges.clone()
    for node, label in enumerate(new_labels):
        new_x[label] = x[node]
    for end, e in indices(*edges.shape):
        new_edges[end, e] = new_labels[edges[end, e]]
    return new_x, new_edges


@alternative("relabel")
def permutation_matrix(x, edges, new_labels):
    return torch.eye(len(x), dtype=x.dtype)[new_labels].T @ x, torch.take(new_labels, edges)


@alternative("equivariance_error")
def error_by_loops(layer, x, edges, new_labels):
    before, after = layer(x, edges), layer(*reference.relabel(x, edges, new_labels))
    return max(abs(after[new_labels[i], j].item() - before[i, j].item()) for i, j in indices(*before.shape))


@alternative("equivariance_error")
def relabelled_back(layer, x, edges, new_labels):
    moved = torch.empty(x.shape).index_copy(0, new_labels, x.float())
    return torch.dist(layer(moved, new_labels[edges])[new_labels], layer(x, edges), math.inf)


@alternative("normalize_adjacency")
def normalize_by_loops(adjacency):
    N = len(adjacency)
    degrees, result = [1 + sum(row) for row in adjacency], torch.zeros_like(adjacency)
    for i, j in indices(N, N):
        result[i, j] = (adjacency[i, j] + (i == j)) / math.sqrt(degrees[i] * degrees[j])
    return result


@alternative("normalize_adjacency")
def diagonal_matrices_in_float32(adjacency):
    looped = adjacency.float().clone().fill_diagonal_(1)
    scale = torch.diag(looped.sum(-1).pow(-0.5))
    return scale @ looped @ scale


@alternative("gcn_layer")
def layer_by_loops(a_hat, x, w, b):
    return torch.stack([sum(weight * (row @ w) for weight, row in zip(weights, x)) + b for weights in a_hat])


@alternative("gcn_layer")
def neighbours_first(a_hat, x, w, b):
    return torch.nn.functional.linear(torch.einsum("ij,jd->id", a_hat, x), w.T, b)


@alternative("two_layer_gcn")
def network_by_loops(adjacency, x, w1, b1, w2, b2):
    degrees = [1 + sum(row) for row in adjacency.tolist()]
    for depth, (w, b) in enumerate([(w1, b1), (w2, b2)]):
        rows = [b] * len(x)
        for i, j in indices(len(x), len(x)):
            if weight := adjacency[i, j].item() + (i == j):
                rows[i] = rows[i] + weight / math.sqrt(degrees[i] * degrees[j]) * (x[j] @ w)
        x = torch.stack(rows) if depth else torch.stack(rows).clamp(min=0)
    return x


@alternative("two_layer_gcn")
def one_formula_in_float32(adjacency, x, w1, b1, w2, b2):
    a = reference.normalize_adjacency(adjacency).float()
    hidden = a @ x.float() @ w1.float() + b1.float()
    return a @ (hidden * (hidden > 0)) @ w2.float() + b2.float()


@alternative("labelled_loss")
def loss_by_loops(logits, labels, known):
    losses = []
    for row, label, is_known in zip(logits, labels, known):
        if is_known:
            losses.append(sum(torch.exp(z - max(row)) for z in row).log() + max(row) - row[label])
    return sum(losses) / len(losses)


@alternative("labelled_loss")
def ignored_index_in_float32(logits, labels, known):
    return torch.nn.NLLLoss(ignore_index=-1)(logits.float().log_softmax(-1), torch.where(known, labels, -1))


@alternative("readout")
def readout_by_loops(x, graph_ids, num_graphs, reduce="mean"):
    return torch.stack([combined([row for row, i in zip(x, graph_ids) if i == g], reduce) for g in range(num_graphs)])


@alternative("readout")
def sorted_and_split(x, graph_ids, num_graphs, reduce="mean"):
    rule = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax}[reduce]
    return torch.stack([rule(part, 0) for part in x[graph_ids.argsort()].split(graph_ids.bincount().tolist())])
