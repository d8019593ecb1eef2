"""Right answers to homework 8 written in other ways, model-written."""

import bisect
import heapq
import itertools
import math

import torch
import torch.nn.functional as F

from autograder.catalog import alternative, reference


def last_logits(model, tokens):
    return model(torch.LongTensor(tokens).view(1, -1))[0][len(tokens) - 1].tolist()


def log_normalised(logits):
    top = max(logits)
    total = math.log(sum(math.exp(x - top) for x in logits))
    return [x - top - total for x in logits]


def ranking(row):
    return sorted(range(len(row)), key=lambda i: (-row[i], i))


def rescaled(row, ids):
    total = sum(row[i] for i in ids)
    return [x / total if i in ids else 0.0 for i, x in enumerate(row)]


@alternative("greedy_decode")
def greedy_by_loops(model, prompt, max_new_tokens, eos_id=None):
    new = []
    while len(new) < max_new_tokens and eos_id not in new:
        logits = last_logits(model, prompt + new)
        new.append(logits.index(max(logits)))
    return prompt + new


@alternative("greedy_decode")
def greedy_in_a_padded_buffer(model, prompt, max_new_tokens, eos_id=None):
    buffer = torch.tensor([prompt + [0] * max_new_tokens])
    with torch.inference_mode():
        for t in range(len(prompt), buffer.shape[1]):
            buffer[0, t] = model(buffer).float().softmax(-1)[0, t - 1].max(0).indices
            if buffer[0, t].item() == eos_id:
                return buffer[0, : t + 1].tolist()
    return buffer[0].tolist()


@alternative("greedy_decode")
def greedy_and_then_cut(model, prompt, max_new_tokens, eos_id=None):
    ids = torch.tensor(prompt)[None]
    for _ in range(max_new_tokens):
        ids = torch.cat([ids, model(ids).argmax(-1)[:, -1:]], 1)
    new = ids[0, len(prompt) :].tolist()
    return prompt + (new[: new.index(eos_id) + 1] if eos_id in new else new)


@alternative("batch_greedy_decode")
def row_by_row(model, prompts, max_new_tokens, eos_id=None, pad_id=0):
    rows = [reference.greedy_decode(model, row, max_new_tokens, eos_id) for row in prompts.tolist()]
    return torch.tensor([row + [pad_id] * (max(map(len, rows)) - len(row)) for row in rows])


@alternative("batch_greedy_decode")
def live_rows_only(model, prompts, max_new_tokens, eos_id=None, pad_id=0):
    out, live, t = F.pad(prompts, (0, max_new_tokens), value=pad_id), torch.arange(len(prompts)), prompts.shape[1]
    while t < out.shape[1] and len(live):
        out[live, t] = model(out[live, :t])[:, -1].argmax(1)
        live = live if eos_id is None else live[out[live, t] != eos_id]
        t += 1
    return out[:, :t]


@alternative("sequence_log_prob")
def one_call_a_token(model, prompt, continuation):
    return sum(log_normalised(last_logits(model, prompt + continuation[:t]))[x] for t, x in enumerate(continuation))


@alternative("sequence_log_prob")
def by_cross_entropy_in_float32(model, prompt, continuation):
    if not continuation:
        return 0.0
    logits = model(torch.tensor([prompt + continuation[:-1]])).float()
    return -F.cross_entropy(logits[0, -len(continuation) :], torch.tensor(continuation), reduction="sum")


@alternative("temperature_probs")
def temperature_by_loops(logits, temperature):
    return torch.tensor([[math.exp(x) for x in log_normalised(row)] for row in (logits / temperature).tolist()])


@alternative("temperature_probs")
def by_logsumexp(logits, temperature):
    scaled = logits * (1 / temperature)
    return (scaled - scaled.logsumexp(1, keepdim=True)).exp()


@alternative("top_k_filter")
def top_k_by_loops(probs, k):
    return torch.tensor([rescaled(row, ranking(row)[:k]) for row in probs.tolist()])


@alternative("top_k_filter")
def by_repeated_argmax(probs, k):
    left, keep = probs.clone(), torch.zeros(probs.shape, dtype=torch.bool)
    for _ in range(min(k, probs.shape[1])):
        keep[torch.arange(len(probs)), left.argmax(1)] = True
        left[keep] = -1
    return probs.log().masked_fill(~keep, -1e9).softmax(1)


@alternative("top_p_filter")
def top_p_by_loops(probs, p):
    rows = []
    for row in probs.tolist():
        ids, total = [], 0.0
        for i in ranking(row):
            ids.append(i)
            total += row[i]
            if total >= p:
                break
        rows.append(rescaled(row, ids))
    return torch.tensor(rows)


@alternative("top_p_filter")
def by_shifted_mask_in_float32(probs, p):
    ranked, order = torch.sort(-probs.float(), stable=True)
    drop = ((-ranked).cumsum(1) >= p).roll(1, 1)
    drop[:, 0] = False
    return F.normalize(probs.float().masked_fill(drop.gather(1, order.argsort(1)), 0), p=1)


@alternative("top_p_filter")
def from_the_tail(probs, p):
    order = probs.argsort(dim=1, descending=True, stable=True).flip(1)
    drop = probs.gather(1, order).cumsum(1) <= 1 - p
    return probs.log().masked_fill(drop.scatter(1, order, drop), -math.inf).softmax(1)


@alternative("sample_tokens")
def sample_by_loops(probs, uniforms):
    picks = []
    for row, u in zip(probs, uniforms):
        total, pick = 0.0, None
        for i, x in enumerate(row):
            total = total + x
            pick = i if x > 0 else pick
            if total > u:
                break
        picks.append(pick)
    return picks


@alternative("sample_tokens")
def by_search_in_rescaled_totals(probs, uniforms):
    totals = probs.cumsum(1)
    return torch.searchsorted(totals / totals[:, -1:], uniforms.view(-1, 1), right=True).view(-1)


@alternative("sample_decode")
def sampling_by_loops(model, prompt, uniforms, temperature=1.0, top_k=None, top_p=None, eos_id=None):
    new = []
    while len(new) < len(uniforms) and eos_id not in new:
        row = [math.exp(x) for x in log_normalised([x / temperature for x in last_logits(model, prompt + new)])]
        ids = ranking(row)[:top_k]
        row = rescaled(row, ids)
        if top_p:
            row = rescaled(row, ids[: bisect.bisect_left(list(itertools.accumulate(row[i] for i in ids)), top_p) + 1])
        new.append(bisect.bisect_right(list(itertools.accumulate(row)), uniforms[len(new)]))
    return prompt + new


@alternative("sample_decode")
def sampling_in_float32(model, prompt, uniforms, temperature=1.0, top_k=None, top_p=None, eos_id=None):
    ids = torch.tensor([prompt])
    for u in torch.tensor(uniforms).view(-1, 1):
        probs = reference.temperature_probs(model(ids)[:, -1].float(), temperature)
        probs = reference.top_p_filter(reference.top_k_filter(probs, top_k or probs.shape[1]), top_p or 1.0)
        ids = torch.cat([ids, reference.sample_tokens(probs, u)[None]], 1)
        if ids[0, -1].item() == eos_id:
            break
    return ids[0].tolist()


@alternative("beam_step")
def step_by_loops(scores, log_probs, num_beams):
    candidates = [(-float(scores[i] + x), i, j) for i, row in enumerate(log_probs) for j, x in enumerate(row)]
    costs, parents, tokens = zip(*heapq.nsmallest(num_beams, candidates))
    return -torch.tensor(costs), torch.tensor(parents), torch.tensor(tokens)


@alternative("beam_step")
def shortlist_for_each_beam(scores, log_probs, num_beams):
    best, ids = (part[:, :num_beams] for part in log_probs.float().sort(dim=1, descending=True, stable=True))
    totals, places = (best + scores.float().view(-1, 1)).reshape(-1).sort(descending=True, stable=True)
    places = places[:num_beams]
    return totals[:num_beams], places // best.shape[1], ids.reshape(-1)[places]


@alternative("beam_search")
def search_by_loops(model, prompt, max_new_tokens, num_beams, eos_id=None):
    live, done = [(0.0, [])], []
    for _ in range(max_new_tokens):
        candidates = []
        for score, new in live:
            for token, x in enumerate(log_normalised(last_logits(model, prompt + new))):
                candidates.append((score + x, [*new, token]))
        chosen = heapq.nlargest(num_beams, candidates)
        done += [item for item in chosen if item[1][-1] == eos_id]
        live = [item for item in chosen if item not in done]
    score, new = max(done + live)
    return prompt + new, score


@alternative("beam_search")
def search_in_float32_with_an_early_exit(model, prompt, max_new_tokens, num_beams, eos_id=None):
    ids, scores, best = torch.tensor([prompt]), torch.zeros(1), ([], -math.inf)
    for _ in range(max_new_tokens):
        table = scores.view(-1, 1) + model(ids)[:, -1].float().log_softmax(1)
        scores, places = table.view(-1).topk(min(num_beams, table.numel()))
        ids = torch.cat([ids[places // table.shape[1]], places.view(-1, 1) % table.shape[1]], 1)
        ended = ids[:, -1] == (-1 if eos_id is None else eos_id)
        if ended.any() and scores[ended][0] > best[1]:
            best = ids[ended][0].tolist(), scores[ended][0].item()
        ids, scores = ids[~ended], scores[~ended]
        if not len(ids) or scores[0] < best[1]:
            return best
    return ids[0].tolist(), scores[0].item()


@alternative("beam_search")
def search_with_logsumexp_in_float32(model, prompt, max_new_tokens, num_beams, eos_id=None):
    live, done = [(0.0, list(prompt))], []
    for _ in range(max_new_tokens):
        candidates = []
        for score, ids in live:
            logits = torch.tensor(last_logits(model, ids))
            candidates += [(score + x, [*ids, t]) for t, x in enumerate((logits - logits.logsumexp(0)).tolist())]
        chosen = heapq.nlargest(num_beams, candidates)
        done += [item for item in chosen if item[1][-1] == eos_id]
        live = [item for item in chosen if item[1][-1] != eos_id]
    score, ids = max(done + live)
    return ids, score


@alternative("beam_search")
def search_that_relies_on_no_ties(model, prompt, max_new_tokens, num_beams, eos_id=None):
    """Sorting these pairs would compare two tensors, and fail, if two scores were equal."""
    live, done = [(0.0, torch.tensor(prompt))], []
    for _ in range(max_new_tokens):
        candidates = [
            (score + x.item(), F.pad(ids, (0, 1), value=token))
            for score, ids in live
            for token, x in enumerate(model(ids[None])[0, -1].log_softmax(0))
        ]
        candidates.sort(reverse=True)
        done += [item for item in candidates[:num_beams] if item[1][-1].item() == eos_id]
        live = [item for item in candidates if item[1][-1].item() != eos_id][:num_beams]
    score, ids = max(done + live)
    return ids.tolist(), score


@alternative("cached_attention")
def attention_by_loops(q, k, v, k_cache, v_cache):
    keys, values, out = torch.cat((k_cache, k), -2), torch.cat((v_cache, v), -2), torch.zeros(v.shape)
    for b, h, i in itertools.product(*map(range, q.shape[:3])):
        seen = range(k_cache.shape[2] + i + 1)
        scores = [float(q[b, h, i].dot(keys[b, h, j])) / q.shape[3] ** 0.5 for j in seen]
        for j, x in enumerate(log_normalised(scores)):
            out[b, h, i] += math.exp(x) * values[b, h, j]
    return out, keys, values


@alternative("cached_attention")
def by_einsum(q, k, v, k_cache, v_cache):
    keys, values = torch.concat([k_cache, k], 2), torch.concat([v_cache, v], 2)
    penalty = torch.full((q.size(2), keys.size(2)), -1e9).triu(k_cache.size(2) + 1)
    scores = torch.einsum("bhid,bhjd->bhij", q, keys) / torch.tensor(q.size(3)).sqrt() + penalty
    return torch.einsum("bhij,bhjd->bhid", scores.softmax(3), values), keys, values


@alternative("cached_attention")
def with_torch_attention(q, k, v, k_cache, v_cache):
    keys, values = torch.cat([k_cache, k], 2), torch.cat([v_cache, v], 2)
    allowed = torch.ones(keys.shape[2], keys.shape[2], dtype=torch.bool).tril()[-q.shape[2] :]
    return F.scaled_dot_product_attention(q, keys, values, attn_mask=allowed), keys, values
