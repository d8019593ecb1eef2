"""Right answers to homework 9 written in other ways, model-written."""

import itertools
import math

import torch
from torch.nn import functional

from autograder.catalog import alternative, reference


def own_attention(x_q, x_kv, w, heads, allowed, bias=0, scaled=True):
    q, k, v = ((x @ w[key]).view(*x.shape[:2], heads, -1) for x, key in ((x_q, "w_q"), (x_kv, "w_k"), (x_kv, "w_v")))
    scores = torch.einsum("bihd,bjhd->bhij", q, k) / (q.shape[-1] ** 0.5 if scaled else 1) + bias
    shares = (scores - 1e9 * (~allowed).float()).softmax(-1)
    return torch.einsum("bhij,bjhd->bihd", shares, v).reshape(x_q.shape) @ w["w_o"]


def own_norm(x, w, eps):
    return (x - x.mean(-1, keepdim=True)) / (x.var(-1, correction=0, keepdim=True) + eps).sqrt() * w["gain"] + w["bias"]


def linears(x, w, activation):
    return functional.linear(activation(functional.linear(x, w["w1"].T, w["b1"])), w["w2"].T, w["b2"])


def lower_triangle(n):
    return torch.arange(n)[:, None] >= torch.arange(n)


def attend_one(query, keys, w, heads, bias=None, scaled=True):
    """One position attends to the keys that it may see, with no mask."""
    return reference.attention(query[None, None], keys[None], w, heads, None, bias, scaled)[0, 0]


@alternative("teacher_forcing")
def filled_in(sequences, start_id, end_id, pad_id):
    inputs = torch.full((len(sequences), 1 + max(len(s) for s in sequences)), pad_id, dtype=torch.long)
    targets = inputs.clone()
    for b, sequence in enumerate(sequences):
        inputs[b, 0], targets[b, len(sequence)] = start_id, end_id
        for t, token in enumerate(sequence):
            inputs[b, t + 1] = targets[b, t] = token
    return inputs, targets


@alternative("teacher_forcing")
def with_pad_sequence(sequences, start_id, end_id, pad_id):
    sides = [torch.tensor([start_id, *s]) for s in sequences], [torch.tensor([*s, end_id]) for s in sequences]
    return [torch.nn.utils.rnn.pad_sequence(side, batch_first=True, padding_value=pad_id) for side in sides]


@alternative("encoder_layer")
def encoder_by_loops(x, source_mask, weights, num_heads, activation=torch.relu, eps=1e-5):
    out = torch.zeros(x.shape)
    for b, t in itertools.product(*map(range, source_mask.shape)):
        h = x[b, t] + attend_one(x[b, t], x[b][source_mask[b]], weights["self_attention"], num_heads)
        h = reference.layer_norm(h, weights["norm1"], eps)
        out[b, t] = reference.layer_norm(h + linears(h, weights["feed_forward"], activation), weights["norm2"], eps)
    return out


@alternative("encoder_layer")
def encoder_from_scratch(x, source_mask, weights, num_heads, activation=torch.relu, eps=1e-5):
    allowed = source_mask.view(len(x), 1, 1, -1)
    x = own_norm(x + own_attention(x, x, weights["self_attention"], num_heads, allowed), weights["norm1"], eps)
    flat = linears(x.view(-1, x.shape[-1]), weights["feed_forward"], activation)
    return own_norm(x + flat.view(x.shape), weights["norm2"], eps)


@alternative("decoder_layer")
def decoder_by_loops(y, memory, source_mask, weights, num_heads, activation=torch.relu, eps=1e-5):
    out = torch.zeros_like(y)
    for b, t in itertools.product(*map(range, y.shape[:2])):
        h = y[b, t]
        for keys, kind, norm in ((y[b, : t + 1], "self", "norm1"), (memory[b][source_mask[b]], "cross", "norm2")):
            h = h + attend_one(h, keys, weights[f"{kind}_attention"], num_heads)
            h = reference.layer_norm(h, weights[norm], eps)
        out[b, t] = reference.layer_norm(h + linears(h, weights["feed_forward"], activation), weights["norm3"], eps)
    return out


@alternative("decoder_layer")
def decoder_from_scratch(y, memory, source_mask, weights, num_heads, activation=torch.relu, eps=1e-5):
    sublayers = [
        lambda h: own_attention(h, h, weights["self_attention"], num_heads, lower_triangle(h.shape[1])),
        lambda h: own_attention(h, memory, weights["cross_attention"], num_heads, source_mask[:, None, None]),
        lambda h: linears(h, weights["feed_forward"], activation),
    ]
    for number, sublayer in enumerate(sublayers, 1):
        y = own_norm(sublayer(y) + y, weights[f"norm{number}"], eps)
    return y


@alternative("encoder_decoder")
def model_by_loops(source, inputs, weights, num_heads, pad_id):
    root, rows = weights["positions"].shape[1] ** 0.5, []
    for words, prefix in zip(source.tolist(), inputs.tolist()):
        x = [
            root * weights["source_embedding"][w] + weights["positions"][t] for t, w in enumerate(words) if w != pad_id
        ]
        y = [root * weights["target_embedding"][w] + weights["positions"][t] for t, w in enumerate(prefix)]
        x, y, mask = torch.stack(x)[None], torch.stack(y)[None], torch.ones(1, len(x), dtype=torch.bool)
        for layer in weights["encoder"]:
            x = reference.encoder_layer(x, mask, layer, num_heads)
        for layer in weights["decoder"]:
            y = decoder_by_loops(y, x, mask, layer, num_heads)
        rows.append(torch.stack([weights["target_embedding"] @ h for h in y[0]]))
    return torch.stack(rows)


@alternative("encoder_decoder")
def model_with_a_float32_scale(source, inputs, weights, num_heads, pad_id):
    root, mask = torch.tensor(weights["positions"].shape[1]).sqrt(), source.ne(pad_id)
    x, y = (
        functional.embedding(tokens, weights[key]) * root + weights["positions"][torch.arange(tokens.size(1))]
        for tokens, key in ((source, "source_embedding"), (inputs, "target_embedding"))
    )
    for layer in weights["encoder"]:
        x = encoder_from_scratch(x, mask, layer, num_heads)
    for layer in weights["decoder"]:
        y = decoder_from_scratch(y, x, mask, layer, num_heads)
    return torch.einsum("btd,vd->btv", y, weights["target_embedding"])


@alternative("sequence_loss")
def loss_by_loops(logits, targets, pad_id):
    total, count = 0, 0
    for rows, tokens in zip(logits, targets.tolist()):
        for row, token in zip(rows, tokens):
            if token != pad_id:
                shifted = row - row.max()
                total, count = total + shifted.exp().sum().log() - shifted[token], count + 1
    return total / count


@alternative("sequence_loss")
def loss_by_one_hot(logits, targets, pad_id):
    real = (targets != pad_id).float()
    losses = logits.logsumexp(2) - (functional.one_hot(targets, logits.shape[2]) * logits).sum(2)
    return (losses * real).sum() / real.sum()


@alternative("sequence_loss")
def loss_by_nll(logits, targets, pad_id):
    return functional.nll_loss(logits.view(-1, logits.size(-1)).log_softmax(1), targets.view(-1), ignore_index=pad_id)


@alternative("greedy_translate")
def row_by_row(model, source, start_id, end_id, max_tokens):
    translations = []
    for row in source:
        words = []
        while len(words) < max_tokens:
            scores = model(row[None], torch.tensor([[start_id, *words]]))[0, -1].tolist()
            if (word := scores.index(max(scores))) == end_id:
                break
            words.append(word)
        translations.append(words)
    return translations


@alternative("greedy_translate")
@torch.no_grad()
def shrinking_batch(model, source, start_id, end_id, max_tokens):
    words, active = [[] for _ in source], list(range(len(source)))
    while active and len(words[active[0]]) < max_tokens:
        logits = model(source[active], torch.tensor([[start_id] + words[b] for b in active]))
        chosen = dict(zip(active, logits[:, -1].softmax(-1).max(-1).indices.tolist()))
        active = [b for b in active if chosen[b] != end_id]
        for b in active:
            words[b].append(chosen[b])
    return words


@alternative("greedy_translate")
def in_a_buffer(model, source, start_id, end_id, max_tokens):
    buffer, lengths = source.new_full((len(source), max_tokens + 1), start_id), source.new_zeros(len(source))
    going = lengths == 0
    for t in range(max_tokens):
        if going.any():
            chosen = model(source, buffer[:, : t + 1])[:, t].argmax(1)
            going = going & (chosen != end_id)
            buffer[:, t + 1], lengths = chosen * going, lengths + going
    return [list(row[1 : 1 + length]) for row, length in zip(buffer, lengths)]


@alternative("corrupt_spans")
def by_groups(tokens, dropped, sentinels):
    source, target, unused = [], [], list(sentinels)
    for is_dropped, run in itertools.groupby(zip(tokens, dropped), key=lambda pair: pair[1]):
        words = [token for token, _ in run]
        if is_dropped:
            target += unused[:1] + words
            words = [unused.pop(0)]
        source += words
    return source, target + unused[:1]


@alternative("corrupt_spans")
def by_indices(tokens, dropped, sentinels):
    source, target, i, k = [], [], 0, 0
    while i < len(tokens):
        j = i
        while j < len(tokens) and dropped[j]:
            j += 1
        source.append(sentinels[k] if j > i else tokens[i])
        if j > i:
            target, k = [*target, sentinels[k], *tokens[i:j]], k + 1
        i = max(j, i + 1)
    return [source, [*target, sentinels[k]]]


@alternative("restore_spans")
def by_searching(source, target, sentinels):
    text = []
    for token in source:
        if token not in sentinels:
            text.append(token)
        elif token in target:
            text.extend(itertools.takewhile(lambda word: word not in sentinels, target[target.index(token) + 1 :]))
    return text


@alternative("restore_spans")
def by_cuts(source, target, sentinels):
    cuts = [i for i, token in enumerate(target) if token in sentinels] + [len(target)]
    spans = {sentinel: [] for sentinel in sentinels}
    spans |= {target[i]: target[i + 1 : j] for i, j in reversed(list(itertools.pairwise(cuts)))}
    return [word for token in source for word in spans.get(token, [token])]


@alternative("rms_norm")
def norm_by_loops(x, gain, eps=1e-6):
    rows = [row * gain / (sum(v * v for v in row) / len(row) + eps) ** 0.5 for row in x.view(-1, len(gain))]
    return torch.stack(rows).view(x.shape)


@alternative("rms_norm")
def with_a_float32_mean(x, gain, eps=1e-6):
    return gain * (x * torch.rsqrt(x.float().pow(2).mean(-1).unsqueeze(-1) + eps))


@alternative("rms_norm")
def by_length(x, gain, eps=1e-6):
    return x * gain / (x.norm(dim=-1, keepdim=True) ** 2 / len(gain) + eps).sqrt()


@alternative("relative_buckets")
def buckets_in_whole_numbers(offsets, bidirectional, num_buckets=32, max_distance=128):
    n = num_buckets // 2 if bidirectional else num_buckets
    e, buckets = n // 2, []
    for offset in offsets.flatten().tolist():
        d = abs(offset) if bidirectional else max(-offset, 0)
        passed = sum(d ** (n - e) * e**k >= max_distance**k * e ** (n - e) for k in range(1, n - e))
        buckets.append(min(d, e) + passed + n * (bidirectional and offset > 0))
    return torch.tensor(buckets).view(offsets.shape)


@alternative("relative_buckets")
def buckets_by_edges(offsets, bidirectional, num_buckets=32, max_distance=128):
    n = num_buckets // (1 + bidirectional)
    e = n // 2
    edges = torch.tensor([*range(1, e + 1), *(e * (max_distance / e) ** (k / (n - e)) for k in range(1, n - e))])
    if bidirectional:
        return torch.bucketize(offsets.abs().float(), edges.float(), right=True) + (offsets > 0).long() * n
    return torch.bucketize(-offsets.float(), edges.float(), right=True)


@alternative("relative_buckets")
def buckets_by_a_difference_of_logs(offsets, bidirectional, num_buckets=32, max_distance=128):
    n = num_buckets // 2 if bidirectional else num_buckets
    e, d = n // 2, offsets.abs() if bidirectional else torch.relu(-offsets)
    far = e + torch.floor((n - e) * (d.float().log() - math.log(e)) / (math.log(max_distance) - math.log(e)))
    return torch.where(d < e, d, far.clamp(0, n - 1).long()) + n * bidirectional * (offsets > 0)


@alternative("t5_block")
def block_by_loops(x, source_mask, bias, weights, num_heads, memory=None, activation=torch.relu, eps=1e-6):
    out, normed = torch.zeros_like(x), reference.rms_norm(x, weights["self_norm"], eps)
    for b, t in itertools.product(*map(range, x.shape[:2])):
        seen = source_mask[b] if memory is None else slice(t + 1)
        row = bias[:, t : t + 1, seen]
        h = x[b, t] + attend_one(normed[b, t], normed[b, seen], weights["self_attention"], num_heads, row, False)
        if memory is not None:
            query = reference.rms_norm(h, weights["cross_norm"], eps)
            h = h + attend_one(query, memory[b, source_mask[b]], weights["cross_attention"], num_heads, None, False)
        hidden = activation(weights["w1"].T @ reference.rms_norm(h, weights["feed_forward_norm"], eps))
        out[b, t] = h + weights["w2"].T @ hidden
    return out


@alternative("t5_block")
def block_from_scratch(x, source_mask, bias, weights, num_heads, memory=None, activation=torch.relu, eps=1e-6):
    real, decoder = source_mask[:, None, None], "cross_attention" in weights
    h = with_a_float32_mean(x, weights["self_norm"], eps)
    allowed = lower_triangle(x.shape[1]) if decoder else real
    x = x + own_attention(h, h, weights["self_attention"], num_heads, allowed, bias, False)
    if decoder:
        h = by_length(x, weights["cross_norm"], eps)
        x = x + own_attention(h, memory, weights["cross_attention"], num_heads, real, scaled=False)
    return x + activation(by_length(x, weights["feed_forward_norm"], eps) @ weights["w1"]) @ weights["w2"]


@alternative("t5_stack")
def stack_by_loops(x, source_mask, weights, num_heads, max_distance, memory=None, activation=torch.relu, eps=1e-6):
    T, table = x.shape[1], weights["bias_table"]
    bias = torch.zeros(num_heads, T, T)
    for i, j in itertools.product(range(T), repeat=2):
        bias[:, i, j] = table[
            buckets_in_whole_numbers(torch.tensor([j - i]), memory is None, len(table), max_distance)[0]
        ]
    for block in weights["blocks"]:
        x = reference.t5_block(x, source_mask, bias, block, num_heads, memory, activation, eps)
    return norm_by_loops(x, weights["final_norm"], eps)


@alternative("t5_stack")
def stack_by_diagonals(x, source_mask, weights, num_heads, max_distance, memory=None, activation=torch.relu, eps=1e-6):
    T, table = x.shape[1], weights["bias_table"]
    line = table.T[:, buckets_by_edges(torch.arange(1 - T, T), memory is None, table.shape[0], max_distance)]
    bias = line.unfold(1, T, 1).flip(1)
    for block in weights["blocks"]:
        x = block_from_scratch(x, source_mask, bias, block, num_heads, memory, activation, eps)
    return by_length(x, weights["final_norm"], eps)
