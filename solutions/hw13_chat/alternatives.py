"""Right answers to homework 13 written in other ways, model-written."""

import copy
import itertools
import math

import torch
import torch.nn.functional as F
from torch import nn

from autograder.catalog import alternative, reference


@alternative("merge_pair")
def merge_by_index(ids, pair, new_id):
    out, i = [], 0
    while i < len(ids):
        found = tuple(ids[i : i + 2]) == pair
        out.append(new_id if found else ids[i])
        i += 2 if found else 1
    return out


@alternative("merge_pair")
def merge_as_text(ids, pair, new_id):
    return [ord(c) for c in "".join(map(chr, ids)).replace(chr(pair[0]) + chr(pair[1]), chr(new_id))]


@alternative("learn_merges")
def learn_from_every_occurrence(word_counts, num_merges):
    words, merges = [list(word.encode("utf-8")) for word, n in word_counts.items() for _ in range(n)], []
    for i in range(num_merges):
        pairs = [(word[j], word[j + 1]) for word in words for j in range(len(word) - 1)]
        if not pairs:
            break
        merges.append(min(set(pairs), key=lambda pair: (-pairs.count(pair), pair)))
        words = [reference.merge_pair(word, merges[-1], 256 + i) for word in words]
    return merges


@alternative("learn_merges")
def learn_on_strings(word_counts, num_merges):
    words, merges = {word.encode().decode("latin-1"): n for word, n in word_counts.items()}, []
    while len(merges) < num_merges and any(len(word) > 1 for word in words):
        totals = {}
        for word, n in words.items():
            for j in range(len(word) - 1):
                totals[word[j : j + 2]] = totals.get(word[j : j + 2], 0) - n
        _, best = min((total, pair) for pair, total in totals.items())
        words = {word.replace(best, chr(256 + len(merges))): n for word, n in words.items()}
        merges.append([ord(best[0]), ord(best[1])])
    return merges


@alternative("bpe_encode")
def encode_merge_by_merge(text, merges):
    words = [list(word.encode()) for word in reference.split_words(text)]
    for i, pair in enumerate(merges):
        words = [reference.merge_pair(word, pair, 256 + i) for word in words]
    return list(itertools.chain(*words))


@alternative("bpe_encode")
def encode_one_place_at_a_time(text, merges):
    ids = [token for word in reference.split_words(text) for token in (*word.encode(), -1)]
    while found := [(merges.index(pair), i) for i, pair in enumerate(itertools.pairwise(ids)) if pair in merges]:
        rank, i = min(found)
        ids[i : i + 2] = [256 + rank]
    return [token for token in ids if token >= 0]


@alternative("bpe_decode")
def decode_by_recursion(ids, merges):
    def expand(token):
        return [token] if token < 256 else [byte for half in merges[token - 256] for byte in expand(half)]

    return bytes(byte for token in ids for byte in expand(token)).decode("utf-8", "replace")


@alternative("bpe_decode")
def decode_by_undoing(ids, merges):
    for i in reversed(range(len(merges))):
        ids = [part for token in ids for part in (merges[i] if token == 256 + i else [token])]
    return str(bytearray(ids), "utf-8", "replace")


@alternative("rotary")
def rotary_by_loops(x, positions, base):
    out, d = torch.zeros_like(x), x.shape[-1]
    for b, h, t, i in itertools.product(*map(range, x.shape[:3]), range(d // 2)):
        angle, u, v = int(positions[t]) / base ** (2 * i / d), x[b, h, t, i], x[b, h, t, i + d // 2]
        out[b, h, t, i] = u * math.cos(angle) - v * math.sin(angle)
        out[b, h, t, i + d // 2] = u * math.sin(angle) + v * math.cos(angle)
    return out


@alternative("rotary")
def rotary_with_float32_angles(x, positions, base):
    d = x.shape[-1]
    angles = torch.outer(positions.float(), torch.exp(-math.log(base) * torch.arange(0, d, 2) / d)).repeat(1, 2)
    first, second = x.chunk(2, dim=-1)
    return x * angles.cos() + torch.cat([-second, first], dim=-1) * angles.sin()


@alternative("rotary")
def rotary_by_complex_numbers(x, positions, base):
    angles = positions.view(-1, 1) / base ** (torch.arange(0, x.shape[-1], 2).double() / x.shape[-1])
    turned = torch.complex(*x.chunk(2, dim=-1)) * torch.exp(1j * angles)
    return torch.cat([turned.real, turned.imag], dim=-1).to(x.dtype)


@alternative("Attention.forward")
def attention_by_loops(self, x):
    (_, T, _), d, q, k, v = x.shape, self.head_size, self.q(x), self.k(x), self.v(x)
    heads = []
    for h in range(self.num_heads):
        g = h * self.num_kv_heads // self.num_heads
        query = reference.rotary(q[:, None, :, h * d : h * d + d], torch.arange(T), self.base)[:, 0]
        key = reference.rotary(k[:, None, :, g * d : g * d + d], torch.arange(T), self.base)[:, 0]
        rows = []
        for t in range(T):
            weights = ((query[:, t, None] * key[:, : t + 1]).sum(-1) / d**0.5).softmax(-1)
            rows.append((weights[..., None] * v[:, : t + 1, g * d : g * d + d]).sum(1))
        heads.append(torch.stack(rows, dim=1))
    return self.out(torch.cat(heads, dim=-1))


@alternative("Attention.forward")
def attention_with_a_group_axis(self, x):
    (B, T, D), G, d = x.shape, self.num_kv_heads, self.head_size
    q, k = (
        rotary_with_float32_angles(f(x).view(B, T, -1, d).transpose(1, 2), torch.arange(T), self.base)
        for f in (self.q, self.k)
    )
    scores = torch.einsum("bgnid,bgjd->bgnij", q.reshape(B, G, -1, T, d), k) * d**-0.5
    weights = (scores - 1e9 * torch.ones(T, T).triu(1)).softmax(-1, dtype=torch.float32).to(x.dtype)
    return self.out(torch.einsum("bgnij,bjgd->bignd", weights, self.v(x).view(B, T, G, d)).reshape(B, T, D))


@alternative("FeedForward.forward")
def silu_by_hand(self, x):
    z = self.gate(x)
    return self.down(self.up(x) * z / (1 + torch.exp(-z)))


@alternative("FeedForward.forward")
def feed_forward_by_position(self, x):
    rows = [self.down(self.gate(v) * torch.sigmoid(self.gate(v)) * self.up(v)) for v in x.flatten(0, 1)]
    return torch.stack(rows).view(x.shape)


@alternative("Block.forward")
def block_as_a_loop(self, x):
    for norm, sublayer in ((self.norm1, self.attention), (self.norm2, self.feed_forward)):
        x = x + sublayer(norm(x))
    return x


@alternative("Block.forward")
def block_with_its_own_norm(self, x):
    def norm(h, layer):
        return h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + layer.eps) * layer.weight

    first = self.attention.forward(norm(x, self.norm1))
    return x + first + self.feed_forward.forward(norm(x + first, self.norm2))


@alternative("Llama.forward")
def llama_as_a_sequence(self, ids):
    return F.linear(nn.Sequential(self.embedding, *self.blocks, self.norm)(ids), self.embedding.weight)


@alternative("Llama.forward")
def llama_row_by_row(self, ids):
    rows = []
    for row in ids:
        h = self.embedding.weight[row][None]
        for i in range(len(self.blocks)):
            h = self.blocks[i](h)
        rows.append(torch.einsum("btd,vd->btv", self.norm(h), self.embedding.weight))
    return torch.cat(rows)


@alternative("chat_template")
def template_by_spans(messages, encode, start_id, end_id, add_prompt=False):
    ids, marked = [], set()
    for message in messages:
        ids += [start_id, *encode(f"{message['role']}\n")]
        first = len(ids)
        ids += [*encode(message["content"]), end_id]
        if message["role"] == "assistant":
            marked.update(range(first, len(ids)))
        ids += encode("\n")
    ids += [start_id, *encode("assistant\n")] if add_prompt else []
    return ids, [t in marked for t in range(len(ids))]


@alternative("chat_template")
def template_by_recursion(messages, encode, start_id, end_id, add_prompt=False):
    def rest(left):
        if not left:
            return [(token, False) for token in [start_id, *encode("assistant\n")] * add_prompt]
        role, content = left[0]["role"], left[0]["content"]
        texts = [[start_id], encode(role + "\n"), encode(content), [end_id], encode("\n")]
        return [(x, role == "assistant" and i in (2, 3)) for i, text in enumerate(texts) for x in text] + rest(left[1:])

    pairs = rest(messages)
    return [token for token, _ in pairs], [mark for _, mark in pairs]


@alternative("reply_log_probs")
def log_probs_by_loops(logits, ids, is_reply):
    totals = torch.zeros(len(ids), dtype=logits.dtype)
    for b, t in is_reply.nonzero().tolist():
        top = logits[b, t - 1].max()
        totals[b] += logits[b, t - 1, ids[b, t]] - top - sum(torch.exp(z - top) for z in logits[b, t - 1]).log()
    return totals


@alternative("reply_log_probs")
def log_probs_by_cross_entropy(logits, ids, is_reply):
    labels = ids.masked_fill(~is_reply, -100).roll(-1, dims=1)
    return -F.cross_entropy(logits.float().transpose(1, 2), labels, reduction="none").sum(1)


@alternative("assistant_loss")
def loss_by_selection(logits, ids, is_reply):
    if not is_reply.any():
        return torch.tensor(0.0, requires_grad=True)
    return F.cross_entropy(logits[:, :-1][is_reply[:, 1:]], ids[is_reply])


@alternative("assistant_loss")
def loss_by_loops(logits, ids, is_reply):
    losses = [logits[b, t - 1].logsumexp(0) - logits[b, t - 1, ids[b, t]] for b, t in is_reply.nonzero().tolist()]
    return sum(losses) / len(losses) if losses else logits.sum() * 0


@alternative("LoRALinear")
class WholeWeight(nn.Module):
    def __init__(self, base, a, alpha):
        super().__init__()
        for parameter in base.parameters():
            parameter.requires_grad = False
        self.b = nn.Parameter(torch.zeros(base.weight.shape[0], a.shape[0]))
        self.base, self.a, self.alpha = base, nn.Parameter(a.detach().clone()), alpha

    def whole(self):
        return self.base.weight + self.b @ self.a * self.alpha / self.a.shape[0]

    def forward(self, x):
        return F.linear(x, self.whole(), self.base.bias)

    def merged(self):
        layer = copy.deepcopy(self.base)
        layer.weight.data = self.whole().detach()
        return layer


@alternative("LoRALinear")
class RankByRank(nn.Module):
    def __init__(self, base, a, alpha):
        super().__init__()
        self.base, self.a, self.factor = base, nn.Parameter(a), alpha / len(a)
        self.b = nn.Parameter(torch.zeros(base.out_features, len(a), dtype=a.dtype))
        self.base.requires_grad_(False)

    def forward(self, x):
        y = self.base(x)
        for row, column in zip(self.a, self.b.T):
            y = y + self.factor * (x * row).sum(-1, keepdim=True) * column
        return y

    @torch.no_grad()
    def merged(self):
        layer = nn.Linear(self.base.in_features, self.base.out_features, self.base.bias is not None)
        layer.load_state_dict(self.base.state_dict())
        for row, column in zip(self.a, self.b.T):
            layer.weight += self.factor * torch.outer(column, row)
        return layer


@alternative("dpo_loss")
def dpo_by_softplus(chosen, rejected, frozen_chosen, frozen_rejected, beta):
    return F.softplus(beta * ((frozen_chosen - frozen_rejected).detach() - (chosen - rejected))).mean()


@alternative("dpo_loss")
def dpo_as_classification(chosen, rejected, frozen_chosen, frozen_rejected, beta):
    rewards = beta * torch.stack([chosen - frozen_chosen, rejected - frozen_rejected], dim=1).float()
    return F.cross_entropy(rewards, torch.zeros(len(rewards), dtype=torch.long))
