"""Right answers to homework 7 written in other ways, model-written."""

import functools
import math

import numpy as np
import torch
import torch.nn.functional as F

from autograder.catalog import alternative, reference


def dot(a, b):
    return sum(a[i] * b[i] for i in range(len(a)))


def at_each_position(function, x):
    return torch.stack([torch.stack([function(vector) for vector in sequence]) for sequence in x])


def surprise(logits, target):
    top = max(logits)
    return top - logits[target] + torch.log(sum(torch.exp(logit - top) for logit in logits))


@alternative("build_vocabulary")
def vocabulary_by_loops(text):
    vocabulary = {}
    for character in sorted(text):
        if character not in vocabulary:
            vocabulary[character] = len(vocabulary)
    return vocabulary


@alternative("build_vocabulary")
def vocabulary_by_rank(text):
    distinct = set(text)
    return {character: sum(ord(other) < ord(character) for other in distinct) for character in dict.fromkeys(text)}


@alternative("encode")
def encode_by_loops(text, vocabulary):
    ids = torch.zeros(len(text), dtype=torch.long)
    for t in range(len(text)):
        ids[t] = vocabulary[text[t]]
    return ids


@alternative("encode")
def encode_through_numpy(text, vocabulary):
    return torch.from_numpy(np.fromiter(map(vocabulary.get, text), np.int64))


@alternative("decode")
def decode_by_loops(ids, vocabulary):
    text = ""
    for number in ids:
        for character in vocabulary:
            if vocabulary[character] == int(number):
                text += character
    return text


@alternative("decode")
def decode_by_sorting(ids, vocabulary):
    characters = sorted(vocabulary, key=vocabulary.get)
    return "".join(characters[number] for number in ids)


@alternative("embed")
def embed_by_loops_in_float32(ids, token_table, position_table):
    out = torch.zeros(*ids.shape, token_table.shape[1])
    for b, t, d in np.ndindex(*out.shape):
        out[b, t, d] = token_table[ids[b, t], d] + position_table[t, d]
    return out


@alternative("embed")
def embed_by_one_hot(ids, token_table, position_table):
    rows = F.one_hot(ids.view(-1), len(token_table)).to(token_table.dtype) @ token_table
    return rows.view(*ids.shape, -1) + F.embedding(torch.arange(ids.size(1)), position_table)


@alternative("layer_norm")
def norm_by_loops(x, gamma, beta, eps=1e-5):
    D, out = len(gamma), []
    for row in x.view(-1, D):
        mean = sum(row) / D
        deviation = (sum((value - mean) ** 2 for value in row) / D + eps) ** 0.5
        out += [gamma[d] * (row[d] - mean) / deviation + beta[d] for d in range(D)]
    return torch.stack(out).view(x.shape)


@alternative("layer_norm")
def norm_by_var_mean(x, gamma, beta, eps=1e-5):
    variance, mean = torch.var_mean(x, -1, correction=0, keepdim=True)
    return torch.addcmul(beta, (x - mean) * torch.rsqrt(variance + eps), gamma)


@alternative("layer_norm")
def norm_by_moments(x, gamma, beta, eps=1e-5):
    mean, square = x.mean(-1)[..., None], (x * x).mean(-1)[..., None]
    return gamma * (x - mean) / (square - mean**2 + eps).sqrt() + beta


@alternative("feed_forward")
def network_by_loops(x, w1, b1, w2, b2, activation=torch.relu):
    def network(vector):
        hidden = [activation(dot(vector, w1[:, j]) + b1[j]) for j in range(len(b1))]
        return torch.stack([dot(hidden, w2[:, d]) + b2[d] for d in range(len(b2))])

    return at_each_position(network, x)


@alternative("feed_forward")
def network_by_linear(x, w1, b1, w2, b2, activation=F.relu):
    return F.linear(activation(F.linear(x.view(-1, x.size(-1)), w1.t(), b1)), w2.t(), b2).view_as(x)


@alternative("add_and_norm")
def residual_by_loops(x, sublayer, gamma, beta, norm_first=False, eps=1e-5):
    def norm(h):
        return at_each_position(lambda vector: reference.layer_norm(vector, gamma, beta, eps), h)

    update, out = sublayer(norm(x) if norm_first else x), torch.zeros_like(x)
    for index in np.ndindex(*x.shape):
        out[index] = x[index] + update[index]
    return out if norm_first else norm(out)


@alternative("add_and_norm")
def residual_with_torchs_norm(x, sublayer, gamma, beta, norm_first=False, eps=1e-5):
    norm = functools.partial(F.layer_norm, normalized_shape=gamma.shape, weight=gamma, bias=beta, eps=eps)
    before, after = (norm, torch.clone) if norm_first else (torch.clone, norm)
    return after(torch.add(sublayer(before(x)), x))


@alternative("decoder_block")
def block_by_loops(x, block, num_heads, norm_first=False, activation=torch.relu, eps=1e-5):
    def norm(h, i):
        return norm_by_loops(h, block[f"gamma{i}"], block[f"beta{i}"], eps)

    sublayers = {
        1: lambda h: reference.causal_self_attention(h, block, num_heads),
        2: lambda h: network_by_loops(h, *(block[key] for key in ("w1", "b1", "w2", "b2")), activation),
    }
    for i, sublayer in sublayers.items():
        x = x + sublayer(norm(x, i)) if norm_first else norm(x + sublayer(x), i)
    return x


@alternative("decoder_block")
def block_with_its_own_attention(x, block, num_heads, norm_first=False, activation=torch.relu, eps=1e-5):
    B, T, D = x.shape
    h = F.layer_norm(x, (D,), block["gamma1"], block["beta1"], eps) if norm_first else x
    q, k, v = (h @ block["w_qkv"] + block["b_qkv"]).view(B, T, 3, num_heads, -1).unbind(2)
    scores = torch.einsum("bihd,bjhd->bhij", q, k) / math.sqrt(D // num_heads) - 1e9 * torch.ones(T, T).triu(1)
    x = x + torch.einsum("bhij,bjhd->bihd", scores.softmax(-1), v).reshape(B, T, D) @ block["w_o"] + block["b_o"]
    if norm_first:
        h = F.layer_norm(x, (D,), block["gamma2"], block["beta2"], eps)
    else:
        h = x = F.layer_norm(x, (D,), block["gamma1"], block["beta1"], eps)
    x = x + activation(h @ block["w1"] + block["b1"]) @ block["w2"] + block["b2"]
    return x if norm_first else F.layer_norm(x, (D,), block["gamma2"], block["beta2"], eps)


@alternative("decoder_block")
def block_on_a_float32_norm(x, block, num_heads, norm_first=False, activation=torch.relu, eps=1e-5):
    def wrap(h, sublayer, i):
        def norm(z):
            return reference.layer_norm(z, block[f"gamma{i}"], block[f"beta{i}"], eps).float()

        return h + sublayer(norm(h)) if norm_first else norm(h + sublayer(h))

    x = wrap(x, lambda h: reference.causal_self_attention(h, block, num_heads), 1)
    weights = block["w1"], block["b1"], block["w2"], block["b2"]
    return wrap(x, lambda h: reference.feed_forward(h, *weights, activation), 2)


@alternative("unembed")
def unembed_by_loops(h, token_table):
    return at_each_position(lambda vector: torch.stack([dot(vector, row) for row in token_table]), h)


@alternative("unembed")
def unembed_by_einsum(h, token_table):
    return torch.einsum("btd,vd->btv", h, token_table)


@alternative("gpt_logits")
def model_by_loops(ids, params, num_heads, activation=torch.relu, eps=1e-5):
    words, places, logits = params["token_table"], params["position_table"], []
    for sequence in ids:
        h = torch.stack([words[token] + places[t] for t, token in enumerate(sequence)])[None]
        for block in params["blocks"]:
            h = block_by_loops(h, block, num_heads, True, activation, eps)
        logits.append(unembed_by_loops(norm_by_loops(h, params["final_gamma"], params["final_beta"], eps), words))
    return torch.cat(logits)


@alternative("gpt_logits")
def model_by_folding(ids, params, num_heads, activation=torch.relu, eps=1e-5):
    step = functools.partial(
        block_with_its_own_attention, num_heads=num_heads, norm_first=True, activation=activation, eps=eps
    )
    start = F.embedding(ids, params["token_table"]) + params["position_table"].narrow(0, 0, ids.size(1))
    h = functools.reduce(step, params["blocks"], start)
    h = F.layer_norm(h, h.shape[-1:], params["final_gamma"], params["final_beta"], eps)
    return F.linear(h, params["token_table"])


@alternative("gpt_logits")
def model_on_float32_parts(ids, params, num_heads, activation=torch.relu, eps=1e-5):
    h = embed_by_loops_in_float32(ids, params["token_table"], params["position_table"])
    for block in params["blocks"]:
        h = block_on_a_float32_norm(h, block, num_heads, True, activation, eps)
    return reference.layer_norm(h, params["final_gamma"], params["final_beta"], eps).float() @ params["token_table"].T


@alternative("next_token_loss")
def loss_by_loops(model, ids, starts, context):
    total = 0
    for start in starts:
        for t in range(start + 1, start + context + 1):
            total = total + surprise(model(ids[start:t].view(1, -1))[0, -1], ids[t])
    return total / len(starts) / context


@alternative("next_token_loss")
def loss_by_gathering(model, ids, starts, context):
    where = torch.tensor(starts)[:, None] + torch.arange(context)
    return -model(ids[where]).log_softmax(-1).gather(2, ids[where + 1][..., None]).mean()


@alternative("next_token_loss")
def loss_of_float32_logits(model, ids, starts, context):
    windows = ids.unfold(0, context, 1)
    logits = model(windows[starts]).float()
    return torch.nn.CrossEntropyLoss()(logits.transpose(1, 2), windows[[start + 1 for start in starts]])


@alternative("perplexity")
def perplexity_by_loops(model, ids, context):
    total = 0.0
    for t in range(len(ids) - 1):
        logits = model(ids[None, t - t % context : t + 1])[0, -1].tolist()
        top = max(logits)
        total += top + math.log(sum(math.exp(logit - top) for logit in logits)) - logits[ids[t + 1]]
    return math.e ** (total / (len(ids) - 1))


@alternative("perplexity")
@torch.no_grad()
def perplexity_by_padding(model, ids, context):
    spare = -(len(ids) - 1) % context
    inputs, targets = F.pad(ids[:-1], (0, spare)), F.pad(ids[1:], (0, spare), value=-100)
    return F.cross_entropy(model(inputs.view(-1, context)).view(len(inputs), -1), targets).exp()


@alternative("perplexity")
def perplexity_in_bits(model, ids, context):
    logits = torch.cat([model(piece[None])[0] for piece in ids[:-1].split(context)])
    bits = (logits.logsumexp(1) - logits[torch.arange(len(logits)), ids[1:]]) / math.log(2)
    return float(2 ** bits.mean())
