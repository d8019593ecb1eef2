"""Right answers to homework 6 written in other ways, model-written."""

import itertools
import math

import torch
from torch.nn import functional as F

from autograder.catalog import alternative, reference


def indices(shape):
    return itertools.product(*map(range, shape))


@alternative("softmax")
def softmax_by_loops(x, dim=-1):
    rows = x.movedim(dim, -1)
    result = torch.zeros(rows.shape)
    for index in indices(rows.shape[:-1]):
        top = max(rows[index].tolist())
        exps = [torch.exp(score - top) for score in rows[index]]
        total = sum(exps)
        for j, term in enumerate(exps):
            result[(*index, j)] = term / total
    return result.movedim(-1, dim)


@alternative("softmax")
def by_logsumexp(x, dim=-1):
    return (x - torch.logsumexp(x, dim, keepdim=True)).exp()


@alternative("softmax")
def detached_maximum_in_float32(x, dim=-1):
    exps = torch.exp(x.float() - x.float().max(dim).values.unsqueeze(dim).detach())
    return exps * exps.sum(dim).unsqueeze(dim).reciprocal()


@alternative("causal_mask")
def causal_by_loops(n):
    return torch.tensor([[j <= i for j in range(n)] for i in range(n)])


@alternative("causal_mask")
def lower_triangle(n):
    return torch.ones(n, n, dtype=torch.bool).tril()


@alternative("causal_mask")
def not_the_future(n):
    return torch.triu(torch.ones(n, n), diagonal=1) == 0


@alternative("padding_mask")
def padding_by_loops(lengths, max_len):
    mask = torch.zeros(len(lengths), 1, max_len, dtype=torch.bool)
    for b, length in enumerate(lengths):
        for j in range(length):
            mask[b, 0, j] = True
    return mask


@alternative("padding_mask")
def rows_of_a_triangle(lengths, max_len):
    return reference.causal_mask(max_len)[lengths - 1].view(-1, 1, max_len)


@alternative("scaled_dot_product_attention")
def attention_by_loops(q, k, v, mask=None):
    shape = (*q.shape[:-1], k.shape[-2])
    allowed = torch.ones(shape, dtype=torch.bool) if mask is None else mask.expand(shape)
    output, weights = torch.zeros(*q.shape[:-1], v.shape[-1]), torch.zeros(shape)
    for query in indices(shape[:-1]):
        keys = [j for j in range(shape[-1]) if allowed[query][j]]
        scores = torch.stack([torch.dot(q[query], k[query[:-1]][j]) for j in keys]) / q.shape[-1] ** 0.5
        for j, weight in zip(keys, torch.softmax(scores, 0)):
            weights[(*query, j)] = weight
            output[query] += weight * v[query[:-1]][j]
    return output, weights


@alternative("scaled_dot_product_attention")
def einsum_and_a_large_penalty(q, k, v, mask=None):
    scores = torch.einsum("...id,...jd->...ij", q, k) / torch.sqrt(torch.tensor(k.size(-1)))
    if mask is not None:
        scores = scores + (1 - mask.float()) * -1e9
    weights = F.softmax(scores, dim=-1)
    return [torch.einsum("...ij,...jd->...id", weights, v), weights]


@alternative("scaled_dot_product_attention")
def flattened_batches(q, k, v, mask=None):
    shape = (*q.shape[:-1], k.shape[-2])
    queries, keys, values = (x.view(-1, *x.shape[-2:]) for x in (q, k, v))
    scores = torch.bmm(queries * q.shape[-1] ** -0.5, keys.transpose(1, 2)).view(shape)
    if mask is not None:
        scores = torch.where(mask, scores, torch.finfo(scores.dtype).min)
    weights = reference.softmax(scores)
    return torch.bmm(weights.view(-1, *shape[-2:]), values).view(*shape[:-1], -1), weights


@alternative("split_heads")
def split_by_loops(x, num_heads):
    B, T, D = x.shape
    d = D // num_heads
    result = torch.empty(B, num_heads, T, d)
    for b, t, j in indices(x.shape):
        result[b, j // d, t, j % d] = x[b, t, j]
    return result


@alternative("split_heads")
def stacked_chunks(x, num_heads):
    return torch.stack(x.chunk(num_heads, dim=-1), dim=1)


@alternative("split_heads")
def viewed(x, num_heads):
    return x.view(x.size(0), x.size(1), num_heads, -1).permute(0, 2, 1, 3)


@alternative("merge_heads")
def merge_by_loops(x):
    B, H, T, d = x.shape
    result = torch.empty(B, T, H * d)
    for b, h, t, j in indices(x.shape):
        result[b, t, h * d + j] = x[b, h, t, j]
    return result


@alternative("merge_heads")
def concatenated(x):
    return torch.cat(x.unbind(1), dim=-1)


@alternative("multi_head_attention")
def heads_by_loops(x_q, x_kv, w_q, w_k, w_v, w_o, num_heads, mask=None):
    (B, Tq, D), Tk = x_q.shape, x_kv.shape[1]
    d, result = D // num_heads, torch.zeros_like(x_q)
    for b, h, i in indices((B, num_heads, Tq)):
        head = slice(h * d, (h + 1) * d)
        tokens = [x_kv[b, j] for j in range(Tk) if mask is None or mask.expand(B, Tq, Tk)[b, i, j]]
        query = x_q[b, i] @ w_q[:, head]
        weights = torch.stack([query @ (token @ w_k[:, head]) / math.sqrt(d) for token in tokens]).softmax(0)
        result[b, i] += sum(weight * token @ w_v[:, head] for weight, token in zip(weights, tokens)) @ w_o[head]
    return result


@alternative("multi_head_attention")
def heads_first_by_einsum(x_q, x_kv, w_q, w_k, w_v, w_o, num_heads, mask=None):
    D = x_q.shape[-1]
    q, k, v = (
        torch.einsum("btd,dhe->hbte", x, w.view(D, num_heads, -1)) for x, w in ((x_q, w_q), (x_kv, w_k), (x_kv, w_v))
    )
    scores = torch.einsum("hbie,hbje->hbij", q, k) * (num_heads / D) ** 0.5
    if mask is not None:
        scores = scores.masked_fill(mask == 0, -1e9)
    return torch.einsum("hbij,hbje,hed->bid", scores.softmax(-1), v, w_o.view(num_heads, -1, D))


@alternative("multi_head_attention")
def heads_folded_into_the_batch(x_q, x_kv, w_q, w_k, w_v, w_o, num_heads, mask=None):
    q, k, v = (reference.split_heads(x, num_heads).flatten(0, 1) for x in (x_q @ w_q, x_kv @ w_k, x_kv @ w_v))
    if mask is not None and mask.dim() == 3:
        mask = mask.repeat_interleave(num_heads, dim=0)
    heads = reference.scaled_dot_product_attention(q, k, v, mask)[0]
    return F.linear(reference.merge_heads(heads.unflatten(0, (-1, num_heads))), w_o.T)


@alternative("binary_encoding")
def digits_by_loops(length, bits):
    return torch.tensor([[int(digit) for digit in format(p, f"0{bits}b")] for p in range(length)])


@alternative("binary_encoding")
def bits_as_booleans(length, bits):
    return torch.arange(length).unsqueeze(1) & (1 << torch.arange(bits - 1, -1, -1)) != 0


@alternative("sinusoidal_encoding")
def waves_by_loops(length, dim, base=10000.0):
    table = torch.zeros(length, dim)
    for p, i in indices((length, dim // 2)):
        table[p, 2 * i] = math.sin(p / base ** (2 * i / dim))
        table[p, 2 * i + 1] = math.cos(p / base ** (2 * i / dim))
    return table


@alternative("sinusoidal_encoding")
def logarithms_in_float32(length, dim, base=10000.0):
    angles = torch.outer(torch.arange(length).float(), torch.exp(torch.arange(0, dim, 2) * -(math.log(base) / dim)))
    table = torch.empty(length, dim)
    table[:, 0::2], table[:, 1::2] = torch.sin(angles), torch.cos(angles)
    return table


@alternative("sinusoidal_encoding")
def cosine_as_a_shifted_sine(length, dim, base=10000.0):
    columns = torch.arange(dim)
    return torch.sin(torch.arange(length)[:, None] * base ** (-(columns // 2) * 2 / dim) + columns % 2 * math.pi / 2)
