"""Homework 9: encoder-decoder transformers, from the original to T5.

B is the batch size, S the length of a source and T that of a target. D is the model's width, F the width
inside a feed-forward network, H the number of heads and V the size of the target vocabulary.

The float tensors of a call are all float32 or all float64, and token tensors are int64. A weight matrix is
applied as ``x @ w``. Gradients must flow from every float result to the float tensors that it depends on,
weights included. There is no dropout, and no function changes its arguments.

A ``source_mask`` is a bool tensor, True at a real token and False at padding. Padding may stand anywhere in a
row, and every row has a real token. It is hidden as a key only: a padded position's own output is computed
like any other.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

Weights = dict[str, Any]
Activation = Callable[[Tensor], Tensor]
Token = TypeVar("Token")  # A string or an int.


def attention(
    x_q: Tensor,
    x_kv: Tensor,
    weights: Weights,
    num_heads: int,
    mask: Tensor | None = None,
    bias: Tensor | None = None,
    scaled: bool = True,
) -> Tensor:
    """Given: multi-head attention, taken from torch. Leave it in this file as it is.

    Args:
        x_q: What the queries are made from, shape (B, Tq, D).
        x_kv: What the keys and the values are made from, shape (B, Tk, D).
        weights: "w_q", "w_k", "w_v" and "w_o", each of shape (D, D).
        num_heads: H, which divides D.
        mask: Bool, shape (Tq, Tk), (B, Tq, Tk) or (B, 1, Tk). True means may attend.
        bias: Shape (H, Tq, Tk), added to the scores before the softmax.
        scaled: Whether the scores are divided by the square root of a head's width.

    Returns:
        Shape (B, Tq, D).
    """
    (B, Tq, D), Tk = x_q.shape, x_kv.shape[1]
    w_q, w_k, w_v, w_o = (weights[key].T for key in ("w_q", "w_k", "w_v", "w_o"))
    added = w_q.new_zeros(()) if bias is None else bias.to(w_q.dtype)
    if mask is not None:
        if mask.dtype != torch.bool:
            raise TypeError(f"the mask must be bool, with True for may attend, but it is {mask.dtype}")
        added = torch.where(mask.expand(B, Tq, Tk)[:, None], added, -math.inf)
    queries, keys = (x.to(w_q.dtype).transpose(0, 1) for x in (x_q, x_kv))  # torch wants the batch second.
    output, _ = functional.multi_head_attention_forward(
        queries, keys, keys, D, num_heads,
        in_proj_weight=None, in_proj_bias=None, bias_k=None, bias_v=None, add_zero_attn=False, dropout_p=0.0,
        use_separate_proj_weight=True, k_proj_weight=w_k, v_proj_weight=w_v, out_proj_weight=w_o, out_proj_bias=None,
        q_proj_weight=w_q if scaled else w_q * math.sqrt(D // num_heads),  # torch always divides, so undo that.
        attn_mask=added.expand(B, num_heads, Tq, Tk).flatten(0, 1), need_weights=False,
    )  # fmt: skip
    return output.transpose(0, 1).contiguous()


def layer_norm(x: Tensor, weights: Weights, eps: float) -> Tensor:
    """Given: layer norm, taken from torch. Leave it in this file as it is.

    Args:
        x: Shape (..., D).
        weights: "gain" and "bias", each of shape (D,).
        eps: Added to the variance.

    Returns:
        The shape of x.
    """
    return functional.layer_norm(x.to(weights["gain"].dtype), x.shape[-1:], weights["gain"], weights["bias"], eps)


# BEGIN SOLUTION
def _feed_forward(x: Tensor, weights: Weights, activation: Activation) -> Tensor:
    hidden = activation(x @ weights["w1"] + weights["b1"])  # (B, T, F)
    return hidden @ weights["w2"] + weights["b2"]


def _causal_mask(length: int) -> Tensor:
    return torch.ones(length, length, dtype=torch.bool).tril()


# END SOLUTION


def teacher_forcing(sequences: list[list[int]], start_id: int, end_id: int, pad_id: int) -> tuple[Tensor, Tensor]:
    """Make what the decoder reads, and what it should predict, from a batch of target sequences.

    Args:
        sequences: B lists of token ids, B >= 1, of any lengths, 0 included. They hold none of the next three ids.
        start_id: The start token <s>. It may equal end_id or pad_id.
        end_id: The end token <e>.
        pad_id: The padding token.

    Returns:
        (inputs, targets), both int64 of shape (B, T), where T is the longest sequence's length plus 1.
        Row b of inputs is <s>, sequence b, then padding. Row b of targets is sequence b, <e>, then padding.
    """
    # BEGIN SOLUTION
    longest = max(map(len, sequences))
    inputs, targets = [], []
    for sequence in sequences:
        padding = [pad_id] * (longest - len(sequence))
        inputs.append([start_id, *sequence, *padding])
        targets.append([*sequence, end_id, *padding])
    return torch.tensor(inputs), torch.tensor(targets)
    # END SOLUTION


def encoder_layer(
    x: Tensor,
    source_mask: Tensor,
    weights: Weights,
    num_heads: int,
    activation: Activation = torch.relu,
    eps: float = 1e-5,
) -> Tensor:
    """One encoder layer of the original transformer.

    It has two sublayers. Each one's output is added to its input, and that sum is layer-normed.

    1. Self-attention, in which every position sees every real token, before and after it. Then "norm1".
    2. The feed-forward network: "w1" and "b1", the activation, "w2" and "b2". Then "norm2".

    Args:
        x: Shape (B, S, D).
        source_mask: Bool, shape (B, S), False at padding.
        weights: "self_attention" is a dict for ``attention``. "norm1" and "norm2" are dicts for ``layer_norm``.
            "feed_forward" is a dict of "w1" (D, F), "b1" (F,), "w2" (F, D) and "b2" (D,).
        num_heads: H.
        activation: An elementwise function.
        eps: The epsilon of every layer norm.

    Returns:
        Shape (B, S, D).
    """
    # BEGIN SOLUTION
    real_keys = source_mask[:, None]  # (B, 1, S): the same for every query.
    x = layer_norm(x + attention(x, x, weights["self_attention"], num_heads, real_keys), weights["norm1"], eps)
    return layer_norm(x + _feed_forward(x, weights["feed_forward"], activation), weights["norm2"], eps)
    # END SOLUTION


def decoder_layer(
    y: Tensor,
    memory: Tensor,
    source_mask: Tensor,
    weights: Weights,
    num_heads: int,
    activation: Activation = torch.relu,
    eps: float = 1e-5,
) -> Tensor:
    """One decoder layer of the original transformer.

    It has three sublayers. Each one's output is added to its input, and that sum is layer-normed.

    1. Causal self-attention, in which position t sees positions 0 to t. Then "norm1".
    2. Cross-attention, in which every position sees every real token of the memory. Then "norm2".
    3. The feed-forward network: "w1" and "b1", the activation, "w2" and "b2". Then "norm3".

    Args:
        y: The target side, shape (B, T, D).
        memory: The encoder's output, shape (B, S, D), used as given.
        source_mask: Bool, shape (B, S), False where the memory is padding.
        weights: "self_attention" and "cross_attention" are dicts for ``attention``. "norm1", "norm2" and "norm3" are
            dicts for ``layer_norm``. "feed_forward" is a dict of "w1" (D, F), "b1" (F,), "w2" (F, D) and "b2" (D,).
        num_heads: H.
        activation: An elementwise function.
        eps: The epsilon of every layer norm.

    Returns:
        Shape (B, T, D).
    """
    # BEGIN SOLUTION
    past, real_keys = _causal_mask(y.shape[1]), source_mask[:, None]  # (T, T), (B, 1, S)
    y = layer_norm(y + attention(y, y, weights["self_attention"], num_heads, past), weights["norm1"], eps)
    y = layer_norm(y + attention(y, memory, weights["cross_attention"], num_heads, real_keys), weights["norm2"], eps)
    return layer_norm(y + _feed_forward(y, weights["feed_forward"], activation), weights["norm3"], eps)
    # END SOLUTION


def encoder_decoder(source: Tensor, inputs: Tensor, weights: Weights, num_heads: int, pad_id: int) -> Tensor:
    """The original transformer, from tokens to logits.

    On each side, the vector at position t is the token's embedding times sqrt(D), plus row t of "positions".
    The source goes through the encoder layers in order, and the result is the memory of every decoder layer.
    A token's logit is the dot product of the last decoder layer's output with that token's row of
    "target_embedding", unscaled. The layers use their default activation and epsilon, and there is no final norm.

    Args:
        source: Token ids, shape (B, S). Where it holds pad_id, it is padding.
        inputs: What the decoder reads, shape (B, T). Here pad_id is a token like any other.
        weights: "source_embedding" (source vocabulary, D), "target_embedding" (V, D), and "positions" (L, D) with
            L >= S and L >= T. "encoder" and "decoder" are lists, each of one or more layers' weights. Their
            lengths may differ.
        num_heads: H.
        pad_id: The padding token.

    Returns:
        Logits, shape (B, T, V).
    """

    # BEGIN SOLUTION
    def embed(tokens: Tensor, table: Tensor) -> Tensor:
        return table[tokens] * math.sqrt(table.shape[1]) + weights["positions"][: tokens.shape[1]]

    source_mask = source != pad_id
    memory = embed(source, weights["source_embedding"])  # (B, S, D)
    for layer in weights["encoder"]:
        memory = encoder_layer(memory, source_mask, layer, num_heads)
    y = embed(inputs, weights["target_embedding"])  # (B, T, D)
    for layer in weights["decoder"]:
        y = decoder_layer(y, memory, source_mask, layer, num_heads)
    return y @ weights["target_embedding"].T  # (B, T, V)
    # END SOLUTION


def sequence_loss(logits: Tensor, targets: Tensor, pad_id: int) -> Tensor:
    """The negative log-likelihood of the targets, averaged over all the real target tokens of the batch.

    Every real token weighs the same, whatever the length of its row. Use the natural logarithm. The loss is
    finite and right even for logits that are thousands apart.

    Args:
        logits: Shape (B, T, V). Position t scores targets[:, t]. The softmax is over all V tokens, pad_id included.
        targets: Token ids, shape (B, T). Padding may stand anywhere, or fill a row, but the batch has a real token.
        pad_id: The padding token, from 0 to V - 1. Positions with this target do not count.

    Returns:
        A tensor of shape ().
    """
    # BEGIN SOLUTION
    log_probs = logits.log_softmax(dim=-1)
    of_targets = log_probs.take_along_dim(targets[..., None], dim=-1)[..., 0]  # (B, T)
    return -of_targets[targets != pad_id].mean()
    # END SOLUTION


def greedy_translate(
    model: Callable[[Tensor, Tensor], Tensor], source: Tensor, start_id: int, end_id: int, max_tokens: int
) -> list[list[int]]:
    """Translate each source by starting from <s> and appending the most likely next token again and again.

    The lowest id wins a tie. A row ends at the first <e> that it generates, or after max_tokens tokens. Stop
    calling the model when every row has ended.

    Args:
        model: ``model(source, inputs)`` maps int64 tensors of shapes (B, S) and (B, T) to logits (B, T, V).
            It treats each row alone, so you may pass it all rows or only some.
        source: Token ids, shape (B, S). Pass its rows on as they are.
        start_id: The start token <s>. It may equal end_id.
        end_id: The end token <e>.
        max_tokens: The most tokens to generate for a row, 0 or more.

    Returns:
        B lists of ints: every token that the row generated before <e>, whatever its id. The opening <s> and the
        closing <e> are left out.
    """
    # BEGIN SOLUTION
    inputs = torch.full((len(source), 1), start_id)
    ended = torch.zeros(len(source), dtype=torch.bool)
    for _ in range(max_tokens):
        chosen = model(source, inputs)[:, -1].argmax(dim=-1)  # (B,)
        inputs = torch.cat([inputs, chosen[:, None]], dim=1)
        ended |= chosen == end_id
        if ended.all():
            break
    # A row that ended early went on generating beside the others, so cut it at its first <e>.
    return [row[: row.index(end_id)] if end_id in row else row for row in inputs[:, 1:].tolist()]
    # END SOLUTION


def corrupt_spans(tokens: list[Token], dropped: list[bool], sentinels: list[Token]) -> tuple[list[Token], list[Token]]:
    """Make one example of T5's pretraining task. A span is a whole run of neighbouring dropped tokens.

    Args:
        tokens: The text, as strings or as ints. It may be empty, may repeat tokens, and holds no sentinel.
        dropped: For each token, whether it is dropped. Any number of them may be, from none to all.
        sentinels: Distinct tokens, to be used in this order. There is at least one more than there are spans.

    Returns:
        (source, target), two lists. The source is the text with each span replaced by one sentinel. The target
        is each span's sentinel followed by its tokens, span after span, and at last the first unused sentinel.
    """
    # BEGIN SOLUTION
    source: list[Token] = []
    target: list[Token] = []
    unused, in_span = iter(sentinels), False
    for token, is_dropped in zip(tokens, dropped, strict=True):
        if is_dropped and not in_span:
            sentinel = next(unused)
            source.append(sentinel)
            target.append(sentinel)
        (target if is_dropped else source).append(token)
        in_span = is_dropped
    return source, [*target, next(unused)]
    # END SOLUTION


def restore_spans(source: list[Token], target: list[Token], sentinels: list[Token]) -> list[Token]:
    """Fill the gaps of a source, from a target that a model may have written imperfectly.

    Each sentinel of the source is replaced by the tokens that follow its first occurrence in the target, up to
    the next sentinel of any kind or the target's end. If the target lacks it, it is replaced by nothing. The
    rest of the target is ignored.

    Args:
        source: Tokens, as strings or as ints, with no sentinel twice. It may be empty.
        target: Any tokens, or none. Sentinels may be missing, repeated or out of order.
        sentinels: All the tokens that are sentinels.

    Returns:
        A list of tokens, with no sentinel in it.
    """
    # BEGIN SOLUTION
    spans: dict[Token, list[Token]] = {}
    span: list[Token] = []
    for token in target:
        if token in sentinels:
            span = []
            spans.setdefault(token, span)  # After a repeated sentinel, the new list is filled but not kept.
        else:
            span.append(token)
    text: list[Token] = []
    for token in source:
        if token in sentinels:
            text.extend(spans.get(token, []))
        else:
            text.append(token)
    return text
    # END SOLUTION


def rms_norm(x: Tensor, gain: Tensor, eps: float = 1e-6) -> Tensor:
    """T5's norm: divide each vector by sqrt(the mean of its squares + eps), then multiply by the gain.

    Args:
        x: Shape (..., D), with any number of leading axes, or none. A vector may be all zeros.
        gain: Shape (D,).
        eps: Above 0.

    Returns:
        The shape of x.
    """
    # BEGIN SOLUTION
    mean_square = x.square().mean(dim=-1, keepdim=True)  # (..., 1)
    return x / torch.sqrt(mean_square + eps) * gain
    # END SOLUTION


def relative_buckets(offsets: Tensor, bidirectional: bool, num_buckets: int = 32, max_distance: int = 128) -> Tensor:
    """T5's bucket for each offset, which is the key's position minus the query's.

    If bidirectional, each direction has n = num_buckets // 2 buckets, the distance d is the offset's absolute
    value, and n is added to the bucket of every offset above 0. Otherwise n = num_buckets, d is minus the
    offset, and an offset above 0 counts as distance 0.

    With e = n // 2, a distance below e has bucket d. Any other has bucket
    e + floor((n - e) * log(d / e) / log(max_distance / e)), but at most n - 1. Rounding can tip the floor
    for a distance between e and max_distance that lies exactly on a bucket's edge, so none of those is tested.

    Args:
        offsets: int64, with one or more axes.
        bidirectional: True for the encoder, False for the decoder.
        num_buckets: Even, and at least 4.
        max_distance: Above num_buckets // 2.

    Returns:
        int64, the shape of offsets.
    """
    # BEGIN SOLUTION
    if bidirectional:
        n = num_buckets // 2
        distance, first = offsets.abs(), n * (offsets > 0)
    else:
        n = num_buckets
        distance, first = (-offsets).clamp(min=0), torch.zeros_like(offsets)
    e = n // 2
    # 0 at distance e and 1 at max_distance. The clamp keeps log(0) out of the entries that are not used.
    progress = torch.log(distance.clamp(min=e) / e) / math.log(max_distance / e)
    far = (e + (progress * (n - e)).long()).clamp(max=n - 1)
    return first + torch.where(distance < e, distance, far)
    # END SOLUTION


def t5_block(
    x: Tensor,
    source_mask: Tensor,
    bias: Tensor,
    weights: Weights,
    num_heads: int,
    memory: Tensor | None = None,
    activation: Activation = torch.relu,
    eps: float = 1e-6,
) -> Tensor:
    """One block of T5: an encoder block if memory is None, and otherwise a decoder block.

    Each sublayer reads an RMS-normed copy of its input, and its output is added to the input itself, which is
    not normed. No attention score is scaled.

    1. "self_norm", then self-attention with the bias. In the encoder every position sees every real token.
       In the decoder position t sees positions 0 to t.
    2. In the decoder only: "cross_norm", then cross-attention to the memory's real tokens, without a bias.
    3. "feed_forward_norm", then "w1", the activation and "w2".

    Args:
        x: Shape (B, T, D). In the encoder T is S.
        source_mask: Bool, shape (B, S), False at padding: that of x in the encoder, of the memory in the decoder.
        bias: Shape (H, T, T). Entry (h, i, j) is added to head h's score of query i for key j.
        weights: "self_attention" is a dict for ``attention``. "self_norm" and "feed_forward_norm" are gains (D,).
            "w1" is (D, F) and "w2" is (F, D). A decoder block also has "cross_attention" and "cross_norm".
        num_heads: H.
        memory: The encoder's output, shape (B, S, D), used as given, or None.
        activation: An elementwise function.
        eps: The epsilon of every norm.

    Returns:
        The shape of x.
    """
    # BEGIN SOLUTION
    real_keys = source_mask[:, None]  # (B, 1, S)
    visible = real_keys if memory is None else _causal_mask(x.shape[1])
    normed = rms_norm(x, weights["self_norm"], eps)
    x = x + attention(normed, normed, weights["self_attention"], num_heads, visible, bias, scaled=False)
    if memory is not None:
        normed = rms_norm(x, weights["cross_norm"], eps)
        x = x + attention(normed, memory, weights["cross_attention"], num_heads, real_keys, scaled=False)
    normed = rms_norm(x, weights["feed_forward_norm"], eps)
    return x + activation(normed @ weights["w1"]) @ weights["w2"]
    # END SOLUTION


def t5_stack(
    x: Tensor,
    source_mask: Tensor,
    weights: Weights,
    num_heads: int,
    max_distance: int,
    memory: Tensor | None = None,
    activation: Activation = torch.relu,
    eps: float = 1e-6,
) -> Tensor:
    """T5's whole encoder if memory is None, and otherwise its whole decoder: the blocks in order, then an RMS norm.

    Every block gets the same bias. Its entry (h, i, j) is head h's number in "bias_table" for the bucket of
    the offset j - i. The buckets are bidirectional in the encoder only.

    Args:
        x: Token embeddings, shape (B, T, D), used as given. In the encoder T is S.
        source_mask: Bool, shape (B, S), as in ``t5_block``.
        weights: "bias_table" (num_buckets, H), "blocks", a list of one or more blocks' weights, and the gain
            "final_norm" (D,).
        num_heads: H.
        max_distance: As in ``relative_buckets``.
        memory: The encoder's output, shape (B, S, D), or None.
        activation: The activation of every block.
        eps: The epsilon of every norm.

    Returns:
        The shape of x.
    """
    # BEGIN SOLUTION
    table, positions = weights["bias_table"], torch.arange(x.shape[1])
    offsets = positions - positions[:, None]  # (T, T): queries down, keys across.
    buckets = relative_buckets(offsets, memory is None, len(table), max_distance)
    bias = table[buckets].permute(2, 0, 1)  # (T, T, H) to (H, T, T)
    for block in weights["blocks"]:
        x = t5_block(x, source_mask, bias, block, num_heads, memory, activation, eps)
    return rms_norm(x, weights["final_norm"], eps)
    # END SOLUTION
