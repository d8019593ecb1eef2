"""Homework 4: graph networks.

A graph has N nodes, numbered from 0, and E directed edges. An *edge list* is an int64 tensor of shape (2, E):
edge e goes from its source edges[0, e] to its target edges[1, e]. The edges come in any order, none is listed
twice, one may join a node to itself, and there may be none at all. Every other size is at least 1.

Tensors of real numbers are passed as float64, and no function changes its arguments. Where a docstring says
that gradients flow, calling backward() on a loss computed from the result must give the right gradients.
"""

from collections.abc import Callable

import torch
from torch import Tensor

Layer = Callable[[Tensor, Tensor], Tensor]


def adjacency_matrix(edges: Tensor, num_nodes: int) -> Tensor:
    """Write an edge list as a matrix in which row i shows the nodes that send to node i.

    Args:
        edges: Edge list, shape (2, E).
        num_nodes: N. Some nodes may have no edge.

    Returns:
        Shape (N, N), of any dtype. Entry [i, j] is 1 if an edge goes from j to i, and otherwise 0.
    """
    raise NotImplementedError("adjacency_matrix")


def message_passing(x: Tensor, edges: Tensor, reduce: str = "sum") -> Tensor:
    """Send each source's features along its edges, and combine the messages that arrive at each target.

    A node hears itself only if it has an edge to itself. A node at which nothing arrives gets zeros, under
    all three rules. Gradients flow to x, but are not specified at a maximum that is tied or exactly 0.

    Args:
        x: Node features, shape (N, D). They lie between -1e6 and 1e6.
        edges: Edge list, shape (2, E).
        reduce: "sum", "mean" or "max", taken over a node's messages for each feature separately.

    Returns:
        Shape (N, D).
    """
    raise NotImplementedError("message_passing")


def grid_graph(height: int, width: int, kernel_height: int, kernel_width: int) -> tuple[Tensor, Tensor]:
    """The graph in which each pixel hears every pixel under a kernel centred on it, itself included.

    The pixel in row r and column c is node r * width + c. For each place (u, v) in the kernel, counted from
    its top left, that node is the target of an edge of kind u * kernel_width + v. The edge's source is the
    pixel in row r + u - kernel_height // 2 and column c + v - kernel_width // 2. If that lies outside the
    image, there is no such edge.

    Args:
        height: Rows of the image.
        width: Columns of the image.
        kernel_height: Rows of the kernel, an odd number, which may exceed height.
        kernel_width: Columns of the kernel, an odd number, which may exceed width.

    Returns:
        (edges, kinds), both int64, of shapes (2, E) and (E,). The edges may come in any order, and kinds[e]
        is the kind of edge e.
    """
    raise NotImplementedError("grid_graph")


def typed_message_passing(x: Tensor, edges: Tensor, kinds: Tensor, weights: Tensor) -> Tensor:
    """Sum messages at each target, after multiplying each by the matrix for its kind of edge.

    An edge of kind k from node j carries ``x[j] @ weights[k]``. A node at which nothing arrives gets zeros.
    Gradients flow to x and weights.

    Args:
        x: Node features, shape (N, D_in).
        edges: Edge list, shape (2, E).
        kinds: Each edge's kind, from 0 to K - 1, int64, shape (E,). Some kinds may not occur.
        weights: One matrix for each kind, shape (K, D_in, D_out).

    Returns:
        Shape (N, D_out).
    """
    raise NotImplementedError("typed_message_passing")


def conv_by_messages(image: Tensor, kernel: Tensor) -> Tensor:
    """Convolve one image. ``grid_graph`` and ``typed_message_passing`` can do nearly all the work.

    Any way to the right result earns this question's points, except a call of a library's convolution. It is
    the handout's written question that asks how your code passes messages.

    The kernel is not flipped. The stride is 1, there is no bias, and the image counts as
    zero outside its border. Gradients flow to image and kernel.

    Args:
        image: Shape (C, H, W).
        kernel: F filters, shape (F, C, KH, KW). KH and KW are odd, and may exceed H and W.

    Returns:
        Shape (F, H, W). Entry [f, r, c] is the sum, over the channels i and the places (u, v), of
        kernel[f, i, u, v] times image[i, r + u - KH // 2, c + v - KW // 2].
    """
    raise NotImplementedError("conv_by_messages")


def relabel(x: Tensor, edges: Tensor, new_labels: Tensor) -> tuple[Tensor, Tensor]:
    """Describe the same graph with its nodes numbered differently: node i becomes node new_labels[i].

    Args:
        x: Node features, shape (N, D).
        edges: Edge list, shape (2, E).
        new_labels: The numbers 0 to N - 1 in some order, int64, shape (N,).

    Returns:
        (new_x, new_edges), of shapes (N, D) and (2, E). Row new_labels[i] of new_x is row i of x. new_edges
        holds integers, and lists the same edges in the same order, under the new numbers.
    """
    raise NotImplementedError("relabel")


def equivariance_error(layer: Layer, x: Tensor, edges: Tensor, new_labels: Tensor) -> float:
    """Compare relabelling a graph and then applying a layer with applying the layer and then relabelling.

    Args:
        layer: Called as ``layer(x, edges)``, it returns new node features, shape (N, D_out).
        x: Node features, shape (N, D).
        edges: Edge list, shape (2, E).
        new_labels: As in ``relabel``: node i becomes node new_labels[i].

    Returns:
        A single number: the largest absolute difference between the two results.
    """
    raise NotImplementedError("equivariance_error")


def normalize_adjacency(adjacency: Tensor) -> Tensor:
    """Give every node a self-loop of weight 1, then normalise symmetrically by the degrees.

    Args:
        adjacency: Shape (N, N), with a zero diagonal, and not always symmetric. Entry [i, j] is the weight
            of the edge from j to i: any positive number, or 0 for no edge.

    Returns:
        Shape (N, N). With the self-loops in place, let d[i] be the sum of row i. Entry [i, j] is then divided
        by the square root of d[i] * d[j].
    """
    raise NotImplementedError("normalize_adjacency")


def gcn_layer(a_hat: Tensor, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    """One graph convolution, with no activation. Gradients flow to x, w and b.

    Args:
        a_hat: A normalised adjacency matrix, shape (N, N), used as given. It is not always symmetric.
        x: Node features, shape (N, D_in).
        w: Weights, shape (D_in, D_out).
        b: Bias, shape (D_out,).

    Returns:
        Shape (N, D_out). Row i is the sum over j of ``a_hat[i, j] * (x[j] @ w)``, to which b is added once.
    """
    raise NotImplementedError("gcn_layer")


def two_layer_gcn(adjacency: Tensor, x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    """Normalise the adjacency matrix, then apply a ``gcn_layer``, a ReLU and a second ``gcn_layer``.

    Gradients flow to x, w1, b1, w2 and b2.

    Args:
        adjacency: Shape (N, N), not yet normalised: anything that ``normalize_adjacency`` accepts.
        x: Node features, shape (N, D).
        w1: The first layer's weights, shape (D, hidden).
        b1: Its bias, shape (hidden,).
        w2: The second layer's weights, shape (hidden, classes).
        b2: Its bias, shape (classes,).

    Returns:
        Logits, shape (N, classes). No activation or softmax follows the second layer.
    """
    raise NotImplementedError("two_layer_gcn")


def labelled_loss(logits: Tensor, labels: Tensor, known: Tensor) -> Tensor:
    """The softmax cross-entropy, in natural logarithms, averaged over the nodes whose labels are known.

    It is right even for logits that lie 1000 apart. Gradients flow to logits.

    Args:
        logits: Shape (N, classes).
        labels: int64, shape (N,). A known node's class, counted from 0. For any other node it is a
            meaningless integer, which may be negative or too large to be a class.
        known: Booleans, shape (N,). True for the known nodes, of which there is at least one.

    Returns:
        A tensor of shape ().
    """
    raise NotImplementedError("labelled_loss")


def readout(x: Tensor, graph_ids: Tensor, num_graphs: int, reduce: str = "mean") -> Tensor:
    """Combine the nodes of each graph in a batch into one vector.

    Gradients flow to x, but are not specified at a maximum that is tied or exactly 0.

    Args:
        x: The features of the nodes of all the graphs, shape (N, D). They lie between -1e6 and 1e6.
        graph_ids: The graph to which each node belongs, from 0 to G - 1 in any order, int64, shape (N,).
        num_graphs: G. Every graph has at least one node.
        reduce: "sum", "mean" or "max", taken over a graph's nodes for each feature separately.

    Returns:
        Shape (G, D). Row g is for graph g.
    """
    raise NotImplementedError("readout")
