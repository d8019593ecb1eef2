"""Homework 10: BERT and the Vision Transformer (ViT).

B is the batch size, T the number of positions, D the model's width and V the size of the vocabulary. Any
of B, T and the number of classes may be 1. No function changes its arguments, and there is no dropout.

Weights come in nested dicts, built from three kinds of layer. Where you need one, a given function applies it.

    linear layer, m -> n   {"weight": (m, n), "bias": (n,)}
    norm layer             {"weight": (D,), "bias": (D,)}
    attention layer        {"qkv": linear layer D -> 3 D, "out": linear layer D -> D}

Where a docstring says "differentiable", autograd must carry gradients from the result back to every
floating-point tensor among the arguments, including each weight.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Params = dict[str, Any]
Activation = Callable[[Tensor], Tensor]


def linear(x: Tensor, layer: Params) -> Tensor:
    """Given. Apply a linear layer m -> n to the last axis: (..., m) becomes (..., n)."""
    return F.linear(x.to(layer["weight"].dtype), layer["weight"].T, layer["bias"])


def layer_norm(x: Tensor, layer: Params, eps: float) -> Tensor:
    """Given. Apply a norm layer to the last axis, with eps added to the variance. Keeps the shape."""
    return F.layer_norm(x.to(layer["weight"].dtype), x.shape[-1:], layer["weight"], layer["bias"], eps)


def self_attention(x: Tensor, layer: Params, num_heads: int, allowed: Tensor | None = None) -> Tensor:
    """Given. Apply an attention layer, with its output projection, to x of shape (B, T, D). Keeps the shape.

    ``allowed[b, i, j]`` is True where query i may attend to key j. It is a bool tensor with three axes that
    broadcasts to (B, T, T). None allows everything.
    """
    B, T, D = x.shape
    if allowed is not None and (allowed.ndim != 3 or allowed.dtype != torch.bool):
        raise ValueError("allowed must be a bool tensor with three axes: batch, query and key")
    # Torch puts the positions first, wants one mask for each head, and marks what is forbidden.
    qkv, out = layer["qkv"], layer["out"]
    x = x.to(qkv["weight"].dtype).transpose(0, 1)
    forbidden = None if allowed is None else ~allowed.expand(B, T, T).repeat_interleave(num_heads, dim=0)
    y, _ = F.multi_head_attention_forward(
        x, x, x, D, num_heads, qkv["weight"].T, qkv["bias"], None, None, False, 0.0, out["weight"].T, out["bias"],
        need_weights=False, attn_mask=forbidden,
    )  # fmt: skip
    return y.transpose(0, 1).contiguous()


def mask_tokens(
    ids: Tensor,
    u_choose: Tensor,
    u_action: Tensor,
    random_ids: Tensor,
    special_ids: list[int],
    mask_id: int,
    rate: float = 0.15,
) -> tuple[Tensor, Tensor]:
    """Corrupt a batch of text as BERT's training does, using the random numbers that are passed in.

    A position is *chosen* if its u_choose is strictly below ``rate`` and its token is not special. A row may
    end up with no chosen position. What a chosen position then holds depends on its u_action:

        u_action < 0.8           mask_id
        0.8 <= u_action < 0.9    that position's entry of random_ids, whatever it is
        0.9 <= u_action          its own token

    Every other position keeps its token.

    Args:
        ids: Token ids, integers of shape (B, T).
        u_choose: Uniform numbers in [0, 1), shape (B, T).
        u_action: Independent uniform numbers in [0, 1), shape (B, T).
        random_ids: Random token ids, integers of shape (B, T).
        special_ids: The ids that are never chosen, wherever they stand. It may be empty.
        mask_id: The id of [MASK].
        rate: The probability of choosing an ordinary token, from 0 to 1.

    Returns:
        inputs: The corrupted ids, integers of shape (B, T).
        chosen: Bools of shape (B, T). True at every chosen position, even if its token stays the same.
    """
    # BEGIN SOLUTION
    special = torch.isin(ids, ids.new_tensor(special_ids))
    chosen = (u_choose < rate) & ~special
    corrupted = torch.where(u_action < 0.8, mask_id, torch.where(u_action < 0.9, random_ids, ids))
    return torch.where(chosen, corrupted, ids), chosen
    # END SOLUTION


def masked_loss(logits: Tensor, targets: Tensor, chosen: Tensor) -> Tensor:
    """The mean cross-entropy (natural logarithm) over all the chosen positions of the batch. Differentiable.

    Every chosen position counts equally, whichever row it is in. The result is finite even when logits
    differ by 1000. If nothing in the batch is chosen the loss is 0, and that 0 needs no gradient.

    Args:
        logits: Shape (B, T, V). Those at position t predict the token at position t.
        targets: The ids before corruption, integers from 0 to V - 1 of shape (B, T).
        chosen: Bools of shape (B, T).

    Returns:
        A tensor of shape ().
    """
    # BEGIN SOLUTION
    total = F.cross_entropy(logits[chosen], targets[chosen], reduction="sum")  # (M, V) against (M,)
    return total / chosen.sum().clamp(min=1)
    # END SOLUTION


def bert_embed(ids: Tensor, segments: Tensor, p: Params, eps: float) -> Tensor:
    """Add the token, position and segment embeddings, and apply the norm layer to the sum. Differentiable.

    Positions count from 0 in every row. Nothing is scaled, and no id is treated specially.

    Args:
        ids: Token ids, integers of shape (B, T).
        segments: The segment that each token belongs to, integers from 0 to S - 1 of shape (B, T).
        p: The tables "tokens" (V, D), "positions" (T_max, D) with T_max >= T, and "segments" (S, D), and
            the norm layer "norm".
        eps: The norm layer's epsilon.

    Returns:
        Shape (B, T, D).
    """
    # BEGIN SOLUTION
    T = ids.shape[1]
    x = p["tokens"][ids] + p["positions"][:T] + p["segments"][segments]  # (B, T, D) + (T, D) + (B, T, D)
    return layer_norm(x, p["norm"], eps)
    # END SOLUTION


def encoder_block(
    x: Tensor, real: Tensor | None, p: Params, num_heads: int, activation: Activation, eps: float, norm_first: bool
) -> Tensor:
    """Self-attention and then a feed-forward network, each with a residual connection. Differentiable.

    Every position attends to all the real positions of its row, before and after it. Padding is hidden as a
    key only: the output at a padded position is computed like any other, and is not zeroed.

    Args:
        x: Shape (B, T, D).
        real: Bools of shape (B, T), False at padding, which may stand anywhere. Each row has at least one
            True. None means that there is no padding.
        p: The attention layer "attention" and its norm layer "norm1". The feed-forward network's linear
            layers "up" (D -> D_ff) and "down" (D_ff -> D), and its norm layer "norm2".
        num_heads: The number of attention heads, which divides D.
        activation: The elementwise function between "up" and "down".
        eps: The epsilon of both norm layers.
        norm_first: If False, each sublayer f turns x into norm(x + f(x)). If True, into x + f(norm(x)).

    Returns:
        Shape (B, T, D).
    """
    # BEGIN SOLUTION
    allowed = None if real is None else real[:, None, :]  # (B, 1, T): the same keys for every query

    def attend(h: Tensor) -> Tensor:
        return self_attention(h, p["attention"], num_heads, allowed)

    def feed_forward(h: Tensor) -> Tensor:
        return linear(activation(linear(h, p["up"])), p["down"])  # D -> D_ff -> D

    if norm_first:
        x = x + attend(layer_norm(x, p["norm1"], eps))
        return x + feed_forward(layer_norm(x, p["norm2"], eps))
    x = layer_norm(x + attend(x), p["norm1"], eps)
    return layer_norm(x + feed_forward(x), p["norm2"], eps)
    # END SOLUTION


def bert_encode(
    ids: Tensor, segments: Tensor, real: Tensor, p: Params, num_heads: int, activation: Activation, eps: float
) -> Tensor:
    """BERT's body: the embeddings, then each block in turn with the norm *after* the sum. Differentiable.

    Args:
        ids: Token ids, integers of shape (B, T).
        segments: Segment ids, integers of shape (B, T).
        real: Bools of shape (B, T), as for ``encoder_block``. It alone says where the padding is.
        p: "embed" holds the weights of ``bert_embed``. "blocks" is a list, with the weights of one or more
            ``encoder_block``s.
        num_heads: The number of attention heads in every block.
        activation: The activation of every block.
        eps: The epsilon of every norm layer.

    Returns:
        The last block's output, shape (B, T, D).
    """
    # BEGIN SOLUTION
    x = bert_embed(ids, segments, p["embed"], eps)  # (B, T, D)
    for block in p["blocks"]:
        x = encoder_block(x, real, block, num_heads, activation, eps, norm_first=False)
    return x
    # END SOLUTION


def mlm_logits(hidden: Tensor, tokens: Tensor, p: Params, activation: Activation, eps: float) -> Tensor:
    """BERT's masked-language-model head, which scores every token at every position. Differentiable.

    Apply "dense", the activation and "norm", in that order. A token's logit is the dot product of the
    result with that token's embedding, plus that token's bias.

    Args:
        hidden: The encoder's output, shape (B, T, D).
        tokens: The table of token embeddings, shape (V, D).
        p: The linear layer "dense" (D -> D), the norm layer "norm", and the tensor "bias" of shape (V,).
        activation: An elementwise function.
        eps: The norm layer's epsilon.

    Returns:
        Logits, shape (B, T, V).
    """
    # BEGIN SOLUTION
    h = layer_norm(activation(linear(hidden, p["dense"])), p["norm"], eps)
    return h @ tokens.T + p["bias"]  # (B, T, D) @ (D, V)
    # END SOLUTION


def fill_mask(logits: Tensor, ids: Tensor, mask_id: int, k: int) -> tuple[Tensor, Tensor]:
    """The k most probable tokens for each blank. A blank is a position whose id is mask_id.

    The batch has M >= 1 blanks, and a row may have any number of them, or none. List them in reading order:
    those of row 0 from left to right, then those of row 1, and so on. Every token is a candidate, even [MASK].

    Args:
        logits: Shape (B, T, V). They may be as large as 1000 or -1000. At any one position they are all
            different, and lie within 50 of each other.
        ids: The ids that the model read, integers of shape (B, T).
        mask_id: The id of [MASK].
        k: From 1 to V.

    Returns:
        best_ids: Integers of shape (M, k), the most probable first.
        probabilities: Shape (M, k). Those tokens' probabilities under a softmax over the whole vocabulary.
    """
    # BEGIN SOLUTION
    at_blanks = logits[ids == mask_id]  # (M, V). A bool index picks in reading order.
    probabilities, best_ids = at_blanks.softmax(dim=-1).topk(k)
    return best_ids, probabilities
    # END SOLUTION


def mean_pool(hidden: Tensor, real: Tensor) -> Tensor:
    """One vector for each row: the mean of its vectors at the real positions. Differentiable.

    Args:
        hidden: Shape (B, T, D). Padded positions may hold any finite numbers.
        real: Bools of shape (B, T), False at padding, which may stand anywhere. Each row has at least one True.

    Returns:
        Shape (B, D), not normalised to length 1.
    """
    # BEGIN SOLUTION
    keep = real[:, :, None]  # (B, T, 1)
    return (hidden * keep).sum(dim=1) / keep.sum(dim=1)  # (B, D) / (B, 1)
    # END SOLUTION


def classify_cls(hidden: Tensor, p: Params) -> Tensor:
    """Classify each row from its [CLS] vector: apply "pooler", tanh and "classifier". Differentiable.

    Args:
        hidden: The encoder's output, shape (B, T, D). [CLS] is at position 0.
        p: The linear layers "pooler" (D -> D) and "classifier" (D -> K), for K classes.

    Returns:
        Logits, shape (B, K).
    """
    # BEGIN SOLUTION
    pooled = torch.tanh(linear(hidden[:, 0], p["pooler"]))  # (B, D)
    return linear(pooled, p["classifier"])
    # END SOLUTION


def patchify(images: Tensor, patch_size: int) -> Tensor:
    """Cut images into square patches that do not overlap, and flatten each patch. Differentiable.

    Args:
        images: Shape (B, C, H, W). H and W may differ.
        patch_size: A patch's side P, which divides both H and W.

    Returns:
        Shape (B, N, C * P * P), where N = (H / P) * (W / P). The patches are in reading order: the top row
        of patches from left to right, then the next. A patch lists the P * P pixels of channel 0 in reading
        order, then those of channel 1, and so on.
    """
    # BEGIN SOLUTION
    B, C, H, W = images.shape
    P = patch_size
    grid = images.reshape(B, C, H // P, P, W // P, P)
    grid = grid.permute(0, 2, 4, 1, 3, 5)  # (B, H / P, W / P, C, P, P): which patch, then where in it
    return grid.flatten(3).flatten(1, 2)
    # END SOLUTION


def vit_embed(images: Tensor, patch_size: int, p: Params) -> Tensor:
    """Project each patch, put the class token in front, and add a position embedding to all. Differentiable.

    Args:
        images: Shape (B, C, H, W).
        patch_size: The side P of each of the N patches, as for ``patchify``.
        p: The linear layer "patch" (C * P * P -> D), the class token "cls" of shape (D,), and the table
            "positions" of shape (N + 1, D).

    Returns:
        Shape (B, N + 1, D). The class token is at position 0, and the patches follow in order.
    """
    # BEGIN SOLUTION
    x = linear(patchify(images, patch_size), p["patch"])  # (B, N, D)
    cls = p["cls"].repeat(len(x), 1, 1)  # (B, 1, D)
    return torch.cat([cls, x], dim=1) + p["positions"]
    # END SOLUTION


def vit_classify(
    images: Tensor, patch_size: int, p: Params, num_heads: int, activation: Activation, eps: float
) -> Tensor:
    """The whole Vision Transformer. Differentiable.

    Embed the images and apply each block in turn, with the norm *first* and no padding. Then apply "norm"
    and "classifier" to the class token's vector.

    Args:
        images: Shape (B, C, H, W).
        patch_size: A patch's side, as for ``patchify``.
        p: "embed" holds the weights of ``vit_embed``. "blocks" is a list, with the weights of one or more
            ``encoder_block``s. "norm" is a norm layer, and "classifier" a linear layer D -> K, for K classes.
        num_heads: The number of attention heads in every block.
        activation: The activation of every block.
        eps: The epsilon of every norm layer.

    Returns:
        Logits, shape (B, K).
    """
    # BEGIN SOLUTION
    x = vit_embed(images, patch_size, p["embed"])  # (B, N + 1, D)
    for block in p["blocks"]:
        x = encoder_block(x, None, block, num_heads, activation, eps, norm_first=True)
    summary = layer_norm(x[:, 0], p["norm"], eps)  # (B, D)
    return linear(summary, p["classifier"])
    # END SOLUTION
