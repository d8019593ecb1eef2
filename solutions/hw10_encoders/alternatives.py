"""Right answers to homework 10 written in other ways, model-written."""

import itertools
import math

import torch
import torch.nn.functional as F

from autograder.catalog import alternative, reference


def own_linear(x, layer):
    return torch.einsum("...m,mn->...n", x, layer["weight"]) + layer["bias"]


def own_norm(x, layer, eps):
    centred = x - x.mean(-1, keepdim=True)
    return centred * torch.rsqrt(centred.square().mean(-1, keepdim=True) + eps) * layer["weight"] + layer["bias"]


def own_attention(x, layer, num_heads, real):
    B, T, D = x.shape
    q, k, v = own_linear(x, layer["qkv"]).view(B, T, 3, num_heads, -1).unbind(2)
    scores = torch.einsum("bihd,bjhd->bhij", q, k) / math.sqrt(D / num_heads)
    if real is not None:
        scores = scores + (1 - real.float().view(B, 1, 1, T)) * -1e9
    return own_linear(torch.einsum("bhij,bjhd->bihd", scores.softmax(-1), v).reshape(B, T, D), layer["out"])


def places(tensor):
    return itertools.product(range(tensor.shape[0]), range(tensor.shape[1]))


@alternative("mask_tokens")
def masking_by_loops(ids, u_choose, u_action, random_ids, special_ids, mask_id, rate=0.15):
    inputs, chosen = ids.clone(), torch.zeros(ids.shape, dtype=torch.bool)
    for b, t in places(ids):
        if ids[b, t].item() in special_ids or u_choose[b, t].item() >= rate:
            continue
        chosen[b, t] = True
        if u_action[b, t] < 0.8:
            inputs[b, t] = mask_id
        elif u_action[b, t] < 0.9:
            inputs[b, t] = random_ids[b, t]
    return inputs, chosen


@alternative("mask_tokens")
def masking_by_assignment(ids, u_choose, u_action, random_ids, special_ids, mask_id, rate=0.15):
    chosen = u_choose.float() < rate
    for special in special_ids:
        chosen &= ids != special
    inputs, replaced = ids.clone(), chosen & (u_action.float() < 0.9)
    inputs[replaced] = random_ids[replaced]
    return inputs.masked_fill(chosen & (u_action.float() < 0.8), mask_id).int(), chosen


@alternative("masked_loss")
def loss_by_loops(logits, targets, chosen):
    terms = [logits[b, t].logsumexp(0) - logits[b, t, targets[b, t]] for b, t in places(chosen) if chosen[b, t]]
    return sum(terms) / len(terms) if terms else torch.tensor(0.0)


@alternative("masked_loss")
def loss_by_ignore_index(logits, targets, chosen):
    if not chosen.any():
        return 0.0
    return F.cross_entropy(logits.float().view(-1, logits.size(-1)), targets.masked_fill(~chosen, -100).view(-1))


@alternative("masked_loss")
def loss_by_weights(logits, targets, chosen):
    picked = logits.log_softmax(-1).gather(-1, targets.unsqueeze(-1)).squeeze(-1)
    return -(picked * chosen.float()).sum() / (chosen.float().sum() + 1e-9)


@alternative("bert_embed")
def embedding_by_loops(ids, segments, p, eps):
    out = torch.zeros(*ids.shape, p["tokens"].shape[1])
    for b, t in places(ids):
        out[b, t] = p["tokens"][ids[b, t]] + p["positions"][t] + p["segments"][segments[b, t]]
    return reference.layer_norm(out, p["norm"], eps)


@alternative("bert_embed")
def embedding_by_one_hot(ids, segments, p, eps):
    indices = {"tokens": ids, "segments": segments, "positions": torch.arange(ids.size(1)).expand_as(ids)}
    return own_norm(sum(F.one_hot(i, len(p[name])).double() @ p[name] for name, i in indices.items()), p["norm"], eps)


@alternative("encoder_block")
def block_by_loops(x, real, p, num_heads, activation, eps, norm_first):
    B, T, _ = x.shape
    allowed = torch.ones(B, T, T, dtype=torch.bool)
    for b, j in places(x):
        if real is not None and not real[b, j]:
            allowed[b, :, j] = False
    h = reference.layer_norm(x, p["norm1"], eps) if norm_first else x
    mixed, out = x + reference.self_attention(h, p["attention"], num_heads, allowed), torch.zeros(x.shape)
    for b, t in places(x):
        v = mixed[b, t] if norm_first else own_norm(mixed[b, t], p["norm1"], eps)
        h = own_norm(v, p["norm2"], eps) if norm_first else v
        v = v + activation(h @ p["up"]["weight"] + p["up"]["bias"]) @ p["down"]["weight"] + p["down"]["bias"]
        out[b, t] = v if norm_first else own_norm(v, p["norm2"], eps)
    return out


@alternative("encoder_block")
def block_from_scratch(x, real, p, num_heads, activation, eps, norm_first):
    sublayers = {
        "norm1": lambda h: own_attention(h, p["attention"], num_heads, real),
        "norm2": lambda h: own_linear(activation(own_linear(h, p["up"])), p["down"]),
    }
    for name, f in sublayers.items():
        x = x + f(own_norm(x, p[name], eps)) if norm_first else own_norm(x + f(x), p[name], eps)
    return x


@alternative("bert_encode")
def bert_row_by_row(ids, segments, real, p, num_heads, activation, eps):
    rows = []
    for b in range(len(ids)):
        x = embedding_by_loops(ids[b : b + 1], segments[b : b + 1], p["embed"], eps)
        for i in range(len(p["blocks"])):
            x = block_by_loops(x, real[b : b + 1], p["blocks"][i], num_heads, activation, eps, False)
        rows.append(x[0])
    return torch.stack(rows)


@alternative("bert_encode")
def bert_by_recursion(ids, segments, real, p, num_heads, activation, eps):
    if not p["blocks"]:
        return embedding_by_one_hot(ids, segments, p["embed"], eps)
    x = bert_by_recursion(ids, segments, real, p | {"blocks": p["blocks"][:-1]}, num_heads, activation, eps)
    return block_from_scratch(x, real, p["blocks"][-1], num_heads, activation, eps, False)


@alternative("mlm_logits")
def logits_by_loops(hidden, tokens, p, activation, eps):
    out = torch.empty(*hidden.shape[:2], len(tokens))
    for b, t in places(hidden):
        h = own_norm(activation(own_linear(hidden[b, t], p["dense"])), p["norm"], eps)
        for v in range(len(tokens)):
            out[b, t, v] = h.dot(tokens[v]) + p["bias"][v]
    return out


@alternative("mlm_logits")
def logits_by_a_tied_layer(hidden, tokens, p, activation, eps):
    h = activation(reference.linear(hidden.view(-1, hidden.shape[-1]), p["dense"]))
    return F.linear(reference.layer_norm(h, p["norm"], eps), tokens, p["bias"]).unflatten(0, hidden.shape[:2])


@alternative("fill_mask")
def blanks_by_loops(logits, ids, mask_id, k):
    best_ids, probabilities = [], []
    for b, t in places(ids):
        if ids[b, t] == mask_id:
            row = logits[b, t].tolist()
            weights = [math.exp(value - max(row)) for value in row]
            best_ids.append(sorted(range(len(row)), key=lambda v: -row[v])[:k])
            probabilities.append([weights[v] / sum(weights) for v in best_ids[-1]])
    return torch.tensor(best_ids), torch.tensor(probabilities)


@alternative("fill_mask")
def blanks_by_sorting(logits, ids, mask_id, k):
    rows, columns = (ids == mask_id).nonzero(as_tuple=True)
    order = logits.argsort(dim=2, descending=True)[:, :, :k]
    return order[rows, columns], logits.float().log_softmax(2).gather(2, order)[rows, columns].exp()


@alternative("fill_mask")
def blanks_by_logsumexp(logits, ids, mask_id, k):
    rows = logits[ids == mask_id].float()
    best, best_ids = rows.topk(k)
    return best_ids, (best - rows.logsumexp(1, keepdim=True)).exp()


@alternative("mean_pool")
def pool_by_loops(hidden, real):
    out = torch.zeros(hidden.shape[0], hidden.shape[2])
    for b, t in places(real):
        if real[b, t]:
            out[b] += hidden[b, t] / int(real[b].sum())
    return out


@alternative("mean_pool")
def pool_by_weights(hidden, real):
    weights = real / real.sum(1, keepdim=True).clamp(min=1e-9)
    return torch.einsum("bt,btd->bd", weights.to(hidden.dtype), hidden)


@alternative("classify_cls")
def classes_by_loops(hidden, p):
    def apply(vector, layer):
        return torch.stack([(vector * column).sum() + bias for column, bias in zip(layer["weight"].T, layer["bias"])])

    return torch.stack([apply(apply(row[0], p["pooler"]).tanh(), p["classifier"]) for row in hidden])


@alternative("classify_cls")
def classes_at_every_position(hidden, p):
    return own_linear(2 * torch.sigmoid(2 * own_linear(hidden, p["pooler"])) - 1, p["classifier"]).select(1, 0)


@alternative("patchify")
def patches_by_loops(images, patch_size):
    (B, C, H, W), P = images.shape, patch_size
    out = torch.zeros(B, H * W // P**2, C * P * P)
    for b, c, y, x in itertools.product(range(B), range(C), range(H), range(W)):
        out[b, y // P * (W // P) + x // P, (c * P + y % P) * P + x % P] = images[b, c, y, x]
    return out


@alternative("patchify")
def patches_by_splitting(images, patch_size):
    squares = [square for strip in images.split(patch_size, 2) for square in strip.split(patch_size, 3)]
    return torch.stack([square.flatten(1) for square in squares], dim=1)


@alternative("patchify")
def patches_by_windows(images, patch_size):
    windows = images.unfold(2, patch_size, patch_size).unfold(3, patch_size, patch_size)
    return windows.movedim(1, 3).contiguous().view(len(images), -1, images.shape[1] * patch_size**2)


@alternative("vit_embed")
def tokens_by_loops(images, patch_size, p):
    patches, out = patches_by_loops(images, patch_size), torch.zeros(len(images), *p["positions"].shape)
    for b, t in places(out):
        out[b, t] = p["positions"][t] + (reference.linear(patches[b, t - 1], p["patch"]) if t else p["cls"])
    return out


@alternative("vit_embed")
def tokens_by_convolution(images, patch_size, p):
    kernels = p["patch"]["weight"].T.reshape(-1, images.shape[1], patch_size, patch_size)
    x = F.conv2d(images, kernels, p["patch"]["bias"], stride=patch_size).flatten(2).transpose(1, 2)
    return torch.cat((p["cls"].view(1, 1, -1).expand(len(images), -1, -1), x), 1) + p["positions"].unsqueeze(0)


@alternative("vit_classify")
def vit_image_by_image(images, patch_size, p, num_heads, activation, eps):
    rows = []
    for image in images:
        x = tokens_by_loops(image[None], patch_size, p["embed"])
        for block in p["blocks"]:
            x = block_by_loops(x, None, block, num_heads, activation, eps, True)
        rows.append(reference.linear(reference.layer_norm(x[0, 0], p["norm"], eps), p["classifier"]))
    return torch.stack(rows)


@alternative("vit_classify")
def vit_with_a_full_mask(images, patch_size, p, num_heads, activation, eps):
    x = tokens_by_convolution(images, patch_size, p["embed"])
    for block in p["blocks"]:
        x = block_from_scratch(x, torch.ones(x.shape[:2], dtype=torch.bool), block, num_heads, activation, eps, True)
    return own_linear(own_norm(x, p["norm"], eps), p["classifier"])[:, 0]
