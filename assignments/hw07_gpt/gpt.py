"""Homework 7: a GPT language model.

B is the number of sequences in a batch, T their length, D the model's width, H the width of the hidden layer,
V the size of the vocabulary and P the number of positions. Ids are int64 tensors. Other tensors are float64 in
the tests and float32 in the experiment. No function changes its arguments.
"""

import math
from collections.abc import Callable
from typing import TypedDict

import torch
import torch.nn.functional as F
from torch import Tensor

Function = Callable[[Tensor], Tensor]


class Params(TypedDict):
    """The weights of a whole model. It is an ordinary dict."""

    token_table: Tensor  # (V, D)
    position_table: Tensor  # (P, D)
    blocks: list[dict[str, Tensor]]  # For each block, the dict that decoder_block takes.
    final_gamma: Tensor  # (D,)
    final_beta: Tensor  # (D,)


def causal_self_attention(x: Tensor, block: dict[str, Tensor], num_heads: int) -> Tensor:
    """Given: leave it as it is. Multi-head attention in which each position sees itself and earlier ones.

    Args:
        x: Shape (B, T, D).
        block: Holds "w_qkv" (D, 3 * D) and "b_qkv" (3 * D,), the query, key and value projections side by side,
            and the output projection "w_o" (D, D) and "b_o" (D,). Other keys are ignored.
        num_heads: The number of heads. It divides D.

    Returns:
        Shape (B, T, D).
    """
    steps = x.to(block["w_qkv"].dtype).transpose(0, 1)  # (T, B, D): torch wants time first.
    attended, _ = F.multi_head_attention_forward(
        query=steps,
        key=steps,
        value=steps,
        embed_dim_to_check=x.shape[-1],
        num_heads=num_heads,
        in_proj_weight=block["w_qkv"].T,
        in_proj_bias=block["b_qkv"],
        bias_k=None,
        bias_v=None,
        add_zero_attn=False,
        dropout_p=0.0,
        out_proj_weight=block["w_o"].T,
        out_proj_bias=block["b_o"],
        need_weights=False,
        attn_mask=torch.nn.Transformer.generate_square_subsequent_mask(len(steps), dtype=steps.dtype),
    )
    return attended.transpose(0, 1).contiguous()


def build_vocabulary(text: str) -> dict[str, int]:
    """Give each distinct character of a text an id.

    Args:
        text: Any string, perhaps empty. Every character counts as it is: case matters, and whitespace is kept.

    Returns:
        A dict from character to integer id. The ids are 0, 1, 2, ... in order of Unicode code point, which is the
        order in which Python sorts characters.
    """
    raise NotImplementedError("build_vocabulary")


def encode(text: str, vocabulary: dict[str, int]) -> Tensor:
    """Turn a text into ids, one for each character, whitespace included.

    Args:
        text: T characters, all of them in the vocabulary. T may be 0.
        vocabulary: Gives V characters the ids 0 to V - 1, in any order.

    Returns:
        Shape (T,), with dtype int64 even when the text is empty.
    """
    raise NotImplementedError("encode")


def decode(ids: Tensor, vocabulary: dict[str, int]) -> str:
    """Turn ids back into the text that they encode.

    Args:
        ids: Shape (T,), each from 0 to V - 1. T may be 0.
        vocabulary: Gives V characters the ids 0 to V - 1, in any order. Its entries are in any order too.

    Returns:
        A string of T characters.
    """
    raise NotImplementedError("decode")


def embed(ids: Tensor, token_table: Tensor, position_table: Tensor) -> Tensor:
    """Add the vector of each token to the vector of its position. Neither is scaled.

    Args:
        ids: Shape (B, T), each from 0 to V - 1. Every sequence starts at position 0.
        token_table: Shape (V, D). Row v is the vector of token v.
        position_table: Shape (P, D), with P >= T. Row t is the vector of position t.

    Returns:
        Shape (B, T, D). Gradients flow to both tables.
    """
    raise NotImplementedError("embed")


def layer_norm(x: Tensor, gamma: Tensor, beta: Tensor, eps: float = 1e-5) -> Tensor:
    """Normalise each vector along the last axis: (x - mean) / sqrt(variance + eps) * gamma + beta.

    The mean and the variance are those of the vector's own D numbers. The variance is the biased one, which
    divides by D.

    Args:
        x: Shape (..., D), with any number of leading axes, or none. A vector may be constant.
        gamma: Scale, shape (D,).
        beta: Shift, shape (D,).
        eps: A positive number, added under the square root.

    Returns:
        The shape of x. Gradients flow to x, gamma and beta.
    """
    raise NotImplementedError("layer_norm")


def feed_forward(
    x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, activation: Function = torch.relu
) -> Tensor:
    """Apply the same two-layer network at every position: a linear layer, the activation, and a linear layer.

    Args:
        x: Shape (B, T, D).
        w1: The first layer's weights, shape (D, H). Inputs multiply them from the left.
        b1: Its bias, shape (H,).
        w2: The second layer's weights, shape (H, D), used in the same way.
        b2: Its bias, shape (D,).
        activation: An elementwise function of a tensor.

    Returns:
        Shape (B, T, D). Gradients flow to x and to all four weights.
    """
    raise NotImplementedError("feed_forward")


def add_and_norm(
    x: Tensor, sublayer: Function, gamma: Tensor, beta: Tensor, norm_first: bool = False, eps: float = 1e-5
) -> Tensor:
    """Wrap a sublayer in a residual connection and a layer norm.

    Args:
        x: Shape (B, T, D).
        sublayer: Maps a tensor of shape (B, T, D) to another. It may mix positions, as attention does.
        gamma: The layer norm's scale, shape (D,).
        beta: The layer norm's shift, shape (D,).
        norm_first: If False, add the sublayer's output to x and normalise the sum. If True, give the sublayer
            the normalised x, and add its output to x itself.
        eps: The layer norm's epsilon.

    Returns:
        Shape (B, T, D). Gradients flow to x, gamma, beta and any weights of the sublayer.
    """
    raise NotImplementedError("add_and_norm")


def decoder_block(
    x: Tensor,
    block: dict[str, Tensor],
    num_heads: int,
    norm_first: bool = False,
    activation: Function = torch.relu,
    eps: float = 1e-5,
) -> Tensor:
    """Apply `causal_self_attention` and then `feed_forward`, each inside its own `add_and_norm`.

    Args:
        x: Shape (B, T, D).
        block: The weights, under these keys:
            "w_qkv", "b_qkv", "w_o", "b_o": read by causal_self_attention, which takes the whole dict.
            "gamma1", "beta1": the layer norm that goes with attention.
            "w1", "b1", "w2", "b2": the feed-forward network.
            "gamma2", "beta2": the layer norm that goes with the feed-forward network.
        num_heads: The number of attention heads. It divides D.
        norm_first: As in add_and_norm, for both sublayers.
        activation: The feed-forward network's activation.
        eps: The epsilon of both layer norms.

    Returns:
        Shape (B, T, D). Position t depends only on positions 0 to t of its own sequence. Gradients flow to x
        and to all twelve weights.
    """

    raise NotImplementedError("decoder_block")


def unembed(h: Tensor, token_table: Tensor) -> Tensor:
    """Score every token at every position, by the dot product of the position's vector with the token's.

    Args:
        h: Shape (B, T, D).
        token_table: Shape (V, D). Row v is the vector of token v.

    Returns:
        Logits of shape (B, T, V), with no bias, scaling or softmax. Gradients flow to h and to the table.
    """
    raise NotImplementedError("unembed")


def gpt_logits(
    ids: Tensor, params: Params, num_heads: int, activation: Function = torch.relu, eps: float = 1e-5
) -> Tensor:
    """The whole model: `embed`, each block in order with norm_first=True, a final layer norm, and `unembed`.

    Args:
        ids: Shape (B, T), with T <= P.
        params: The weights, under the keys listed in `Params` at the top of this file. There may be any number
            of blocks, or none. The one token table serves both to embed and to un-embed.
        num_heads: The number of attention heads in each block.
        activation: The activation in each block.
        eps: The epsilon of every layer norm, the final one included.

    Returns:
        Logits of shape (B, T, V). Those at position t depend only on tokens 0 to t of their own sequence.
        Gradients flow to every weight, and to the token table from both of its uses.
    """
    raise NotImplementedError("gpt_logits")


def next_token_loss(model: Function, ids: Tensor, starts: list[int], context: int) -> Tensor:
    """The mean negative log-likelihood of the next token, over every position of some windows of a text.

    The window at start s gives the model the `context` tokens from ids[s] on. The target at each of its
    positions is the token that follows in the text.

    Args:
        model: Maps ids of shape (B, T), for any B and any T <= context, to logits of shape (B, T, V). The logits
            at position t depend on tokens 0 to t, and score the token after them. Logits may be as
            large as 1000, of either sign.
        ids: The whole text, shape (N,).
        starts: Where the windows start: one or more, each with s + context < N. They are in any order, and
            may overlap or repeat. A repeated window counts each time.
        context: The length of a window, at least 1.

    Returns:
        A tensor of shape (): the mean over all len(starts) * context targets, with natural logarithms.
        Gradients flow to the model's weights.
    """
    raise NotImplementedError("next_token_loss")


def perplexity(model: Function, ids: Tensor, context: int) -> float:
    """The exponential of the mean negative log-likelihood of every token of a text but the first.

    The model reads the text in windows that start at 0, context, 2 * context, ..., with targets as in
    `next_token_loss`. The last window is cut short if fewer than `context` targets remain. So each of the
    N - 1 targets is predicted exactly once, and all weigh the same in the mean.

    Args:
        model: As in next_token_loss.
        ids: The text, shape (N,), with N >= 2. The probability of all of it may be too small for a float.
        context: The length of a full window, at least 1. It may exceed N.

    Returns:
        A single number.
    """
    raise NotImplementedError("perplexity")
