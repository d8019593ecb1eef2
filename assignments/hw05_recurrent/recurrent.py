"""Homework 5: recurrent networks.

N is the number of sequences, T the number of time steps, D the width of an input, H the width of the state,
and V the size of the vocabulary. Every size is at least 1, and the batch axis comes first. Token ids and
lengths are integer numpy arrays, all other arrays are float64, and no function changes its arguments.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Integers = NDArray[np.integer]


def embedding_forward(tokens: Integers, table: Array) -> Array:
    """Replace each token by its vector.

    Args:
        tokens: Ids from 0 to V - 1, shape (N, T). No id is special.
        table: Row v is the vector of token v, shape (V, D).

    Returns:
        Shape (N, T, D).
    """
    raise NotImplementedError("embedding_forward")


def embedding_backward(dout: Array, tokens: Integers, table: Array) -> Array:
    """The gradient of the loss with respect to an embedding's table, whose row v stood in for each token v.

    Args:
        dout: Gradient with respect to the tokens' vectors, shape (N, T, D).
        tokens: Ids from 0 to V - 1, shape (N, T). No id is special. An id may occur many times, or never.
        table: Shape (V, D).

    Returns:
        Shape (V, D). The row of a token that never occurs is zero.
    """
    raise NotImplementedError("embedding_backward")


def rnn_step_forward(x: Array, h_prev: Array, W: Array, b: Array) -> Array:
    """One time step: h = tanh([x, h_prev] W + b), where the brackets put two arrays side by side.

    The result is finite even where the argument of tanh is 1000 or -1000.

    Args:
        x: This step's inputs, shape (N, D).
        h_prev: The previous states, shape (N, H).
        W: Shape (D + H, H). The first D rows multiply x, and the last H rows multiply h_prev.
        b: Shape (H,).

    Returns:
        The new states h, shape (N, H).
    """
    raise NotImplementedError("rnn_step_forward")


def rnn_step_backward(dh: Array, x: Array, h_prev: Array, W: Array, b: Array) -> tuple[Array, Array, Array, Array]:
    """The gradients of the loss with respect to the arguments of ``rnn_step_forward``.

    Args:
        dh: Gradient with respect to the new states, shape (N, H).
        x: Shape (N, D).
        h_prev: Shape (N, H).
        W: Shape (D + H, H), the rows for x first.
        b: Shape (H,).

    Returns:
        (dx, dh_prev, dW, db), each with the shape of its argument. dW and db are sums over the batch.
    """
    raise NotImplementedError("rnn_step_backward")


def rnn_forward(x: Array, h0: Array, W: Array, b: Array) -> Array:
    """Run ``rnn_step_forward`` along each sequence, with the same weights at every step.

    Args:
        x: Inputs, shape (N, T, D).
        h0: The states before the first step, shape (N, H).
        W: Shape (D + H, H), the rows for x first.
        b: Shape (H,).

    Returns:
        The states h, shape (N, T, H). h[:, t] is the state after reading x[:, t], so h0 is not among them.
    """
    raise NotImplementedError("rnn_forward")


def rnn_backward(dout: Array, x: Array, h0: Array, W: Array, b: Array) -> tuple[Array, Array, Array, Array]:
    """Backpropagation through time: the gradients of the loss with respect to the arguments of ``rnn_forward``.

    The gradients are exact: they go back through all T steps, and are not clipped.

    Args:
        dout: Gradient with respect to the output, shape (N, T, H). dout[:, t] is what reaches the state
            h[:, t] from outside the recurrence; it leaves out that state's effect on later states.
        x: Shape (N, T, D).
        h0: Shape (N, H).
        W: Shape (D + H, H), the rows for x first.
        b: Shape (H,).

    Returns:
        (dx, dh0, dW, db), each with the shape of its argument. dW and db are sums over the batch and over time.
    """
    raise NotImplementedError("rnn_backward")


def gradient_norms(dh_last: Array, x: Array, h0: Array, W: Array, b: Array) -> Array:
    """The size of the gradient at every state of ``rnn_forward``, for a loss that reads the last state only.

    A norm is the square root of the sum of squares of all N * H entries of a gradient. Norms may be as small as
    1e-15 or as large as 1e15, and each is judged relative to its own size, so add no epsilon.

    Args:
        dh_last: Gradient with respect to the last state, shape (N, H).
        x: Shape (N, T, D).
        h0: Shape (N, H).
        W: Shape (D + H, H), the rows for x first.
        b: Shape (H,).

    Returns:
        Shape (T + 1,). Entry t is the norm of the gradient with respect to the state after t steps, so entry 0
        belongs to h0 and entry T is the norm of dh_last.
    """
    raise NotImplementedError("gradient_norms")


def clip_gradients(grads: dict[str, Array], max_norm: float) -> dict[str, Array]:
    """Shorten a model's gradient to the length ``max_norm`` if it is longer, keeping its direction.

    The length is the global norm: the square root of the sum of squares of every entry of every array.

    Args:
        grads: One or more arrays, by name, each with one or more axes. They may all be zero.
        max_norm: The limit, above 0.

    Returns:
        A dict with the same keys and shapes. If the global norm is at most max_norm, the values are the same.
        Otherwise all are multiplied by the one positive number that makes the global norm max_norm.
    """
    raise NotImplementedError("clip_gradients")


def read_out(h: Array, lengths: Integers, W_out: Array, b_out: Array) -> Array:
    """Many to one: score C classes from the state after the last real step of each sequence.

    Args:
        h: States, shape (N, T, H). h[:, 0] holds those after the first step.
        lengths: Shape (N,), each from 1 to T. The first lengths[n] steps of sequence n are real. The rest
            are padding, whose states may be any finite numbers.
        W_out: Shape (H, C).
        b_out: Shape (C,).

    Returns:
        Logits, shape (N, C): that state times W_out, plus b_out, with no activation.
    """
    raise NotImplementedError("read_out")


def masked_cross_entropy(logits: Array, targets: Integers, lengths: Integers) -> tuple[float, Array]:
    """Many to many: softmax cross-entropy, averaged over all the real steps in the batch, and its gradient.

    Use the natural logarithm. Every real step has the same weight, whichever sequence it is in. Both results
    are finite and right even if logits differ by thousands, within a step or between steps.

    Args:
        logits: Scores of the V tokens at each step, shape (N, T, V).
        targets: The right tokens, ids from 0 to V - 1, shape (N, T). No id is special.
        lengths: Shape (N,), each from 1 to T. The first lengths[n] steps of sequence n are real. The rest
            are padding, which may hold any finite logits and any valid ids, and affects neither result.

    Returns:
        (loss, dlogits): a single number, and its gradient of shape (N, T, V), which is zero at the padding.
    """
    raise NotImplementedError("masked_cross_entropy")


def greedy_caption(feature: Array, params: dict[str, Array], start_id: int, end_id: int, max_length: int) -> list[int]:
    """One to many: describe one image, taking the best-scoring token at each step.

    The first state is tanh(feature W_image + b_image), and the first input is the token ``start_id``. Each step
    embeds its input token, updates the state as ``rnn_step_forward`` does, and scores all V tokens as the new
    state times W_out, plus b_out. The highest score wins, and the lowest id wins a tie. The winner is the next
    step's input. Stop when ``end_id`` wins, or when the caption has ``max_length`` tokens.

    Args:
        feature: The image's feature vector, shape (F,).
        params: The weights, under the keys "W_image" (F, H), "b_image" (H,), "table" (V, D), "W" (D + H, H),
            "b" (H,), "W_out" (H, V) and "b_out" (V,).
        start_id: The first input. If it later wins, it is treated like any other token.
        end_id: The token that ends a caption. It may be the same as start_id.
        max_length: The most tokens that the caption may have, 0 or more.

    Returns:
        The winners in order, as a list of ints, without the end token. It may be empty.
    """
    raise NotImplementedError("greedy_caption")
