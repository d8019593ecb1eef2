"""Classic wrong answers to homework 6, model-written, each with the sentence that a student is shown."""

import math

import torch
from torch.nn import functional as F

from autograder.catalog import banned, edit, mistake, reference

CUT = "the values are right, but no gradient arrives. detach(), item(), numpy and torch.tensor(...) all cut the graph."
MILD = "the score given to hidden keys is not low enough: real scores can be lower still."
MAXIMUM = "x.amax(dim=dim, keepdim=True)"

edit("softmax", "no_shift", {f" - {MAXIMUM}": ""}, "exp overflows for large scores. Shift each slice first.")
edit(
    "softmax",
    "global_maximum",
    {MAXIMUM: "x.max()"},
    "a slice far below the rest of the tensor becomes NaN. Each slice needs a shift by its own maximum.",
)
edit(
    "softmax",
    "maximum_of_last_axis",
    {"amax(dim=dim": "amax(dim=-1"},
    "the maximum is taken along the last axis whatever dim is, so the shift does not cancel.",
)
edit(
    "softmax",
    "ignores_dim",
    {"amax(dim=dim": "amax(dim=-1", "sum(dim=dim": "sum(dim=-1"},
    "dim is ignored, and the last axis is always the one normalised.",
    cost=0.4,
)
edit(
    "softmax",
    "global_sum",
    {"exps.sum(dim=dim, keepdim=True)": "exps.sum()"},
    "the whole tensor sums to 1. Each slice along dim should.",
    cost=0.6,
)
edit(
    "softmax",
    "sum_loses_axis",
    {"exps.sum(dim=dim, keepdim=True)": "exps.sum(dim=dim)"},
    "the sum drops its axis, so the division lines it up with the wrong one. Look up keepdim.",
    cost=0.4,
)
edit(
    "softmax",
    "zero_is_no_dim",
    {"amax(dim=dim": "amax(dim=dim or -1", "sum(dim=dim": "sum(dim=dim or -1"},
    "with dim=0 the last axis is normalised. In a condition, 0 is false.",
)
edit(
    "softmax",
    "clamped",
    {"torch.exp(shifted)": "torch.exp(shifted.clamp(min=-20))"},
    "low scores are raised to a floor, so a score of -inf keeps a little weight. It should get none.",
)
edit("softmax", "detached", {"torch.exp(shifted)": "torch.exp(shifted.detach())"}, CUT)


@mistake("softmax", "the shift is subtracted in place, which changes the caller's tensor. Make a new one.")
def shifts_in_place(x, dim=-1):
    x -= x.amax(dim, keepdim=True)
    return x.exp() / x.exp().sum(dim, keepdim=True)


@banned("softmax")
def softmax_method(x, dim=-1):
    return x.softmax(dim)


@banned("softmax")
def softmax_module(x, dim=-1):
    return torch.nn.Softmax(dim)(x)


@banned("softmax")
def exp_of_log_softmax(x, dim=-1):
    return F.log_softmax(x, dim).exp()


@banned("softmax")
def softmin_of_the_negative(x, dim=-1):
    return F.softmin(-x, dim)


@banned("softmax")
def private_softmax(x, dim=-1):
    return torch.ops.aten._safe_softmax(x, dim)


edit("causal_mask", "inverted", {"<=": ">"}, "the mask is inverted. Here True means that a query may attend.", cost=0.5)
edit("causal_mask", "no_diagonal", {"<=": "<"}, "the diagonal is False, but a position may attend to itself.", cost=0.4)
edit(
    "causal_mask",
    "transposed",
    {"<=": ">="},
    "each position sees the future. Rows are queries and columns are keys.",
    cost=0.5,
)
edit(
    "causal_mask",
    "one_ahead",
    {"positions[:, None]": "positions[:, None] + 1"},
    "each position also sees the next one, which is the very token that it should predict.",
    cost=0.5,
)


@mistake("causal_mask", "the mask stops growing at 128 positions, and n may be larger.")
def fixed_table(n):
    return reference.causal_mask(128)[:n, :n]


@mistake("causal_mask", "the mask stops growing at 512 positions. Make it from n, not from a table.")
def larger_fixed_table(n):
    return reference.causal_mask(512)[:n, :n]


@mistake("causal_mask", "the pattern is right, but it is made of floats. A mask has dtype torch.bool.")
def floats(n):
    return torch.ones(n, n).tril()


edit("padding_mask", "inverted", {" < ": " >= "}, "the padding is True. Here True marks the real tokens.", cost=0.4)
edit("padding_mask", "one_too_many", {" < ": " <= "}, "the first padded position is kept. Positions count from 0.")
edit("padding_mask", "no_query_axis", {"None, None": "None"}, "the axis of size 1 for the queries is missing.")
edit(
    "padding_mask",
    "longest",
    {"arange(max_len)": "arange(int(lengths.max()))"},
    "the mask is only as wide as the longest sequence, and max_len may be greater.",
)
edit(
    "padding_mask",
    "left_padding",
    {"arange(max_len)": "arange(max_len).flip(0)"},
    "the padding is put at the start of each sequence; it is at the end.",
    cost=0.4,
)
edit(
    "padding_mask",
    "lengths_in_one_byte",
    {"lengths[": "lengths.byte()["},
    "lengths above 255 wrap round. Do they pass through a type of one byte?",
)


@mistake(
    "padding_mask",
    "padded queries are hidden too, which leaves them no key. Hide keys only, in a single row.",
    cost=0.4,
)
def hides_queries(lengths, max_len):
    keys = reference.padding_mask(lengths, max_len)
    return keys & keys.mT


ATTENTION = "scaled_dot_product_attention"
SCALE = "math.sqrt(q.shape[-1])"
edit(
    ATTENTION, "unscaled", {f" / {SCALE}": ""}, "the dot products are not divided by the square root of d_k.", cost=0.4
)
edit(ATTENTION, "no_root", {SCALE: "q.shape[-1]"}, "the dot products are divided by d_k, not by its square root.")
edit(
    ATTENTION,
    "value_width",
    {SCALE: "math.sqrt(v.shape[-1])"},
    "the scale comes from the width of the values. It is the queries and keys that are multiplied.",
)
edit(
    ATTENTION,
    "key_count",
    {SCALE: "math.sqrt(k.shape[-2])"},
    "the scale comes from the number of keys, not from the width of one key.",
)
edit(
    ATTENTION,
    "over_queries",
    {"dim=-1": "dim=-2"},
    "the softmax runs over the queries. Each query's weights should sum to 1 over the keys.",
    cost=0.4,
)
edit(ATTENTION, "inverted_mask", {"~mask": "mask"}, "the mask is inverted: the keys marked True are the ones to keep.")
edit(
    ATTENTION,
    "zero_score",
    {"-math.inf": "0.0"},
    "a hidden key gets a score of about 0, and exp(0) is 1, so it still has weight.",
    cost=0.4,
)
edit(
    ATTENTION,
    "mild_penalty",
    {"-math.inf": "-1000.0"},
    MILD,
)
edit(
    ATTENTION,
    "lowest_score_as_penalty",
    {"-math.inf": "-2000.0"},
    "hidden keys get a score that a real key can have too, so they still share the weight. It must be far lower.",
)
edit(
    ATTENTION,
    "mask_required",
    {"mask is not None": "True"},
    "a mask of None raises an error. It means that nothing is hidden.",
)
edit(
    ATTENTION,
    "two_axes_only",
    {"k.mT": "k.transpose(0, 1)"},
    "the first two axes of k are swapped. With leading axes, it must be the last two.",
    cost=0.5,
)
edit(
    ATTENTION,
    "detached_weights",
    {"v, weights": "v, weights.detach()"},
    "the returned weights are cut off from the graph, and gradients must flow from both results.",
)
edit(ATTENTION, "detached", {"weights @ v, weights": "(weights @ v).detach(), weights.detach()"}, CUT)


@mistake(ATTENTION, "the mask is applied after the softmax, so a row of weights no longer sums to 1.", cost=0.4)
def mask_after_softmax(q, k, v, mask=None):
    _, weights = reference.scaled_dot_product_attention(q, k, v)
    weights = weights if mask is None else weights * mask
    return weights @ v, weights


@mistake(ATTENTION, "hidden keys take part in the softmax, and a high one leaves 0 / 0 for the rest. Mask the scores.")
def renormalised(q, k, v, mask=None):
    _, weights = reference.scaled_dot_product_attention(q, k, v)
    weights = weights if mask is None else weights * mask
    weights = weights / weights.sum(-1, keepdim=True)
    return weights @ v, weights


@banned(ATTENTION)
def fused_attention(q, k, v, mask=None):
    return F.scaled_dot_product_attention(q, k, v, mask), reference.scaled_dot_product_attention(q, k, v, mask)[1]


@banned(ATTENTION)
def private_attention(q, k, v, mask=None):
    return torch._scaled_dot_product_attention_math(q, k, v)


@banned(ATTENTION)
def flash_attention(q, k, v, mask=None):
    return torch._scaled_dot_product_flash_attention_for_cpu(q, k, v)


@mistake(
    "split_heads",
    "a reshape straight to (B, H, T, d) gives each head a run of consecutive numbers, not a slice of every token.",
    cost=0.8,
)
def split_without_transpose(x, num_heads):
    return x.reshape(len(x), num_heads, x.shape[1], -1)


@mistake("split_heads", "the features are dealt to the heads in turn. Each head takes one contiguous slice.", cost=0.5)
def split_interleaved(x, num_heads):
    return x.unflatten(-1, (-1, num_heads)).permute(0, 3, 1, 2)


edit(
    "split_heads",
    "heads_after_tokens",
    {".transpose(1, 2)": ""},
    "the heads' axis belongs before the tokens' axis.",
    cost=0.4,
)
edit("split_heads", "detached", {"x.reshape": "x.detach().reshape"}, CUT)

edit(
    "merge_heads",
    "no_transpose",
    {".transpose(1, 2)": ""},
    "different tokens of one head are joined, as by a reshape alone. Bring the heads of one token together first.",
    cost=0.8,
)
edit(
    "merge_heads",
    "interleaved",
    {".transpose(1, 2)": ".permute(0, 2, 3, 1)"},
    "the heads' features are interleaved. All of head 0 comes first, then all of head 1.",
    cost=0.5,
)
edit(
    "merge_heads",
    "view",
    {"by_token.reshape": "by_token.view"},
    "view cannot join axes that a transpose has moved apart in memory. reshape can.",
)
edit("merge_heads", "detached", {"x.transpose": "x.detach().transpose"}, CUT)

HEADS = "multi_head_attention"
HEAD_AXIS = "mask.unsqueeze(-3)"
edit(
    HEADS,
    "mask_meets_heads",
    {HEAD_AXIS: "mask"},
    "a mask's batch axis is lined up with the heads. Give the mask an axis of size 1 for them.",
)
edit(
    HEADS,
    "axis_after_the_first",
    {HEAD_AXIS: "mask.unsqueeze(1)"},
    "a (Tq, Tk) mask gets its new axis between the queries and the keys. It has no batch axis to put it after.",
)
edit(
    HEADS,
    "first_mask_for_all",
    {HEAD_AXIS: "mask[0] if mask.ndim == 3 else mask"},
    "the first sequence's mask is used for the whole batch.",
)
edit(
    HEADS,
    "mask_tiled",
    {HEAD_AXIS: "mask.repeat(num_heads, 1, 1).unflatten(0, (-1, num_heads)) if mask.ndim == 3 else mask"},
    "the masks are copied for the heads in the wrong order, so a sequence gets the masks of others.",
)
edit(HEADS, "mask_dropped", {"q, k, v, mask": "q, k, v"}, "the mask never reaches the attention.", cost=0.5)
edit(
    HEADS,
    "model_width",
    {"x_q @ w_q": "x_q @ w_q / math.sqrt(num_heads)"},
    "the scores are scaled by the root of the model's width D. A head's dot product has only D / H terms.",
)
edit(
    HEADS,
    "scaled_twice",
    {"x_q @ w_q": "x_q @ w_q / math.sqrt(len(w_q) / num_heads)"},
    "the scores are divided by d_k, not by its root. Are they scaled both here and in the attention?",
)
edit(HEADS, "no_output_projection", {" @ w_o": ""}, "w_o is never applied to the merged heads.", cost=0.4)
edit(
    HEADS,
    "transposed_weights",
    {f"@ w_{name}": f"@ w_{name}.T" for name in "qkvo"},
    "the weight matrices are transposed, as nn.Linear would have them. Here they are applied as x @ w.",
)
edit(
    HEADS,
    "values_from_queries",
    {"x_kv @ w_v": "x_q @ w_v"},
    "the values are made from x_q. Each value belongs to a key, so both come from x_kv.",
    cost=0.4,
)
edit(
    HEADS,
    "always_self_attention",
    {"x_kv @ w_k": "x_q @ w_k", "x_kv @ w_v": "x_q @ w_v"},
    "x_kv is not used. It gives the keys and the values, and may differ from x_q even when their shapes agree.",
    cost=0.5,
)
edit(
    HEADS,
    "detached",
    {"x_q @ w_q": "x_q.detach() @ w_q.detach()", "x_kv @ w_k": "x_kv.detach() @ w_k.detach()"},
    "the values are right, but no gradient passes through the attention weights to the queries and keys.",
)


@mistake(HEADS, "the heads are split and merged by a reshape alone, which mixes up the tokens.", cost=0.5)
def heads_without_transpose(x_q, x_kv, w_q, w_k, w_v, w_o, num_heads, mask=None):
    q, k, v = (x.reshape(len(x), num_heads, x.shape[1], -1) for x in (x_q @ w_q, x_kv @ w_k, x_kv @ w_v))
    heads, _ = reference.scaled_dot_product_attention(q, k, v, None if mask is None else mask.unsqueeze(-3))
    return heads.reshape(x_q.shape) @ w_o


@mistake(HEADS, MILD)
def mild_penalty_in_the_heads(x_q, x_kv, w_q, w_k, w_v, w_o, num_heads, mask=None):
    q, k, v = (reference.split_heads(x, num_heads) for x in (x_q @ w_q, x_kv @ w_k, x_kv @ w_v))
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    if mask is not None:
        scores = scores.masked_fill(~mask.unsqueeze(-3), -1000.0)
    return reference.merge_heads(scores.softmax(-1) @ v) @ w_o


@banned(HEADS)
def attention_module(x_q, x_kv, w_q, w_k, w_v, w_o, num_heads, mask=None):
    layer = torch.nn.MultiheadAttention(len(w_q), num_heads, bias=False, batch_first=True, dtype=x_q.dtype)
    layer.load_state_dict({"in_proj_weight": torch.cat([w_q.T, w_k.T, w_v.T]), "out_proj.weight": w_o.T})
    return layer(x_q, x_kv, x_kv)[0]


@banned(HEADS)
def native_attention(x_q, x_kv, w_q, w_k, w_v, w_o, num_heads, mask=None):
    D, packed = len(w_q), torch.cat([w_q.T, w_k.T, w_v.T])
    zeros = x_q.new_zeros(3 * D)
    return torch._native_multi_head_attention(x_q, x_kv, x_kv, D, num_heads, packed, zeros, w_o.T, zeros[:D])[0]


edit("binary_encoding", "low_bit_first", {".flip(0)": ""}, "the least significant digit is first; it belongs last.")
edit(
    "binary_encoding",
    "from_one",
    {"arange(length)": "arange(1, length + 1)"},
    "the positions start at 1. Row 0 is the code of 0.",
)
edit(
    "binary_encoding",
    "no_remainder",
    {" % 2": ""},
    "each column holds a whole quotient, not just its last digit.",
    cost=0.5,
)
edit(
    "binary_encoding",
    "place_values_kept",
    {"// place_values % 2": "& place_values"},
    "a digit that is set holds its place value, such as 4, where it should hold 1.",
)
edit(
    "binary_encoding",
    "every_code",
    {"arange(length)": "arange(min(2**bits, 1024))"},
    "there is a row for every possible code, but only the first length of them are wanted.",
)
edit(
    "binary_encoding",
    "capped_place_values",
    {"torch.arange(bits).flip(0)": "torch.arange(bits).flip(0).clamp(max=8)"},
    "the leading digits of large positions are wrong. The place value doubles with every column.",
)

SINUSOID = "sinusoidal_encoding"
edit(
    SINUSOID,
    "exponent_doubled",
    {"even_columns / dim": "2 * even_columns / dim"},
    "the exponent is twice what it should be. The number of an even column is already 2i.",
)
edit(
    SINUSOID,
    "exponent_halved",
    {"even_columns / dim": "even_columns / 2 / dim"},
    "the exponent is i / dim, where it should be 2i / dim.",
)
edit(
    SINUSOID,
    "exponent_floored",
    {"even_columns / dim": "even_columns // dim"},
    "every pair of columns has the same frequency. Is the exponent rounded down to 0?",
    cost=0.4,
)
edit(
    SINUSOID,
    "halves",
    {"torch.stack": "torch.cat"},
    "all the sines come first and then all the cosines. They should alternate.",
)
edit(
    SINUSOID,
    "cosine_first",
    {"angles.sin(), angles.cos()": "angles.cos(), angles.sin()"},
    "the cosines are in the even columns, where the sines belong.",
)
edit(
    SINUSOID,
    "fixed_base",
    {"/ base **": "/ 10000.0 **"},
    "base has no effect: 10000 is always used, or a table from an earlier call is reused.",
)
edit(
    SINUSOID,
    "fixed_table",
    {"pairs.reshape(length, dim)": "pairs.reshape(length, dim)[:5000]"},
    "the codes stop at 5,000 positions, and length may be larger.",
)
edit(SINUSOID, "from_one", {"arange(length)": "arange(1, length + 1)"}, "the positions start at 1, not at 0.")


@mistake(SINUSOID, "an odd column uses its own number in the exponent. It shares the angle of the column before it.")
def own_frequency(length, dim, base=10000.0):
    waves = [math.sin, math.cos] * (dim // 2)
    return torch.tensor([[wave(p / base ** (j / dim)) for j, wave in enumerate(waves)] for p in range(length)])
