"""Homework 6: attention.

B is the number of sequences in a batch, T a sequence's length (Tq for queries, Tk for keys), D the model's
width and H the number of heads. Every size is at least 1. Tensors of real numbers are passed as float64,
and no function changes its arguments. In every mask, True means "may attend".

Where a docstring says that gradients flow, calling backward() on a loss computed from the result must give
the right gradients. Use torch operations throughout, and autograd does that for you.
"""

import math

import torch
from torch import Tensor


def softmax(x: Tensor, dim: int = -1) -> Tensor:
    """Turn scores into weights, proportional to exp(score), that sum to 1 along one axis.

    The result is right even for scores of several thousand, of either sign, and when different slices of x
    lie thousands apart. A score of -inf gets weight 0 and gradient 0; every slice along ``dim`` holds at
    least one finite score. Gradients flow to x.

    Args:
        x: Scores, with one or more axes.
        dim: The axis to normalise. A negative number counts from the end.

    Returns:
        The shape of x.
    """
    raise NotImplementedError("softmax")


def causal_mask(n: int) -> Tensor:
    """The mask that lets each position attend to itself and to earlier positions.

    Args:
        n: The sequence's length, at most 600.

    Returns:
        Shape (n, n), dtype torch.bool. Entry [i, j] is True if query i may attend to key j.
    """
    raise NotImplementedError("causal_mask")


def padding_mask(lengths: Tensor, max_len: int) -> Tensor:
    """The mask that hides the padding at the end of each sequence. It hides keys only, never queries.

    Args:
        lengths: The number of real tokens in each sequence, int64, shape (B,), each from 1 to max_len.
        max_len: The length to which all are padded. It may exceed the longest of them.

    Returns:
        Shape (B, 1, max_len), dtype torch.bool. Entry [b, 0, j] is True if position j of sequence b,
        counting from 0, holds a real token.
    """
    raise NotImplementedError("padding_mask")


def scaled_dot_product_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Give each query an average of the values, weighted by how well it matches their keys.

    A score is the dot product of a query and a key, divided by the square root of d_k, and may lie anywhere
    from -2000 to 2000. A query's weights are the softmax of its scores over the keys that it may attend to,
    and 0 for the others. Gradients flow from both results to q, k and v.

    Args:
        q: Queries, shape (..., Tq, d_k), where "..." is any number of leading axes, or none.
        k: Keys, shape (..., Tk, d_k), with the same leading axes.
        v: Values, shape (..., Tk, d_v), with the same leading axes.
        mask: Booleans of any shape that broadcasts to (..., Tq, Tk). Every query keeps at least one key.
            None lets every query attend to every key.

    Returns:
        (output, weights), of shapes (..., Tq, d_v) and (..., Tq, Tk).
    """
    raise NotImplementedError("scaled_dot_product_attention")


def split_heads(x: Tensor, num_heads: int) -> Tensor:
    """Cut each token's features into one contiguous slice for each head. Gradients flow to x.

    Args:
        x: Shape (B, T, D).
        num_heads: H, which divides D.

    Returns:
        Shape (B, H, T, d), where d = D / H. Head h holds features h * d to (h + 1) * d - 1 of every token.
    """
    raise NotImplementedError("split_heads")


def merge_heads(x: Tensor) -> Tensor:
    """Put the heads' features of each token side by side. Gradients flow to x.

    Args:
        x: Shape (B, H, T, d).

    Returns:
        Shape (B, T, H * d). Each token has its features from head 0, then those from head 1, and so on.
    """
    raise NotImplementedError("merge_heads")


def multi_head_attention(
    x_q: Tensor,
    x_kv: Tensor,
    w_q: Tensor,
    w_k: Tensor,
    w_v: Tensor,
    w_o: Tensor,
    num_heads: int,
    mask: Tensor | None = None,
) -> Tensor:
    """Project to queries, keys and values, attend in each head, merge the heads, and project again.

    Every weight matrix is applied as ``x @ w``, with no bias. The heads are the slices of ``split_heads``,
    and each does ``scaled_dot_product_attention`` with d_k = D / H. Gradients flow to both inputs and all
    four weight matrices.

    Args:
        x_q: The tokens that give the queries, shape (B, Tq, D).
        x_kv: The tokens that give the keys and values, shape (B, Tk, D). In self-attention it is x_q.
        w_q: Query projection, shape (D, D).
        w_k: Key projection, shape (D, D).
        w_v: Value projection, shape (D, D).
        w_o: Output projection, shape (D, D).
        num_heads: H, which divides D.
        mask: None, or booleans of shape (Tq, Tk), (B, Tq, Tk) or (B, 1, Tk). All heads of a sequence use
            the same mask, and every query keeps at least one key.

    Returns:
        The output alone, shape (B, Tq, D).
    """
    raise NotImplementedError("multi_head_attention")


def binary_encoding(length: int, bits: int) -> Tensor:
    """Write the positions 0 to length - 1 in binary.

    Args:
        length: The number of positions, at most 2 ** bits.
        bits: The number of binary digits, at most 16.

    Returns:
        Zeros and ones of any dtype, shape (length, bits). Row p holds the digits of p, the most
        significant first.
    """
    raise NotImplementedError("binary_encoding")


def sinusoidal_encoding(length: int, dim: int, base: float = 10000.0) -> Tensor:
    """Encode the positions 0 to length - 1 with sines and cosines of dim / 2 frequencies.

    Args:
        length: The number of positions.
        dim: The width of a code, an even number.
        base: Sets how quickly the frequencies fall. It is above 1.

    Returns:
        Shape (length, dim), in float32 or float64. For i = 0, 1, ..., dim / 2 - 1, the angle of position p
        is p / base ** (2 * i / dim). Entry [p, 2 * i] is its sine and entry [p, 2 * i + 1] its cosine.
    """
    raise NotImplementedError("sinusoidal_encoding")
