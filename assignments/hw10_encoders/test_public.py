"""The public tests of homework 10. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

question = pytest.mark.question
ACTIVATIONS = {"gelu": F.gelu, "relu": torch.relu, "tanh": torch.tanh}


def randn(rng, *shape):
    return torch.from_numpy(rng.randn(*shape))


def random_ids(rng, V, *shape):
    """Ids below V. As many different ones occur as there is room for, 0 first of all."""
    return torch.from_numpy(rng.permutation(np.arange(np.prod(shape), dtype=np.int64) % V).reshape(shape))


def random_real(rng, B, T):
    """Padding anywhere. Row 0 starts with some, row 1 has none, and row 2 has one real position."""
    real = np.zeros((B, T), dtype=bool)
    for b in range(B):
        count = [max(1, T - 2), T, 1, max(1, T // 2)][b % 4]
        places = np.arange(1, T) if b == 0 and T > 1 else np.arange(T)
        real[b, rng.permutation(places)[:count]] = True
    return torch.from_numpy(real)


def linear_layer(rng, m, n):
    return {"weight": randn(rng, m, n) / m**0.5, "bias": 0.3 * randn(rng, n)}


def norm_layer(rng, D):
    return {"weight": torch.from_numpy(rng.uniform(0.5, 1.5, D)), "bias": 0.3 * randn(rng, D)}


def block_weights(rng, D, D_ff=7):
    return {
        "attention": {"qkv": linear_layer(rng, D, 3 * D), "out": linear_layer(rng, D, D)},
        "norm1": norm_layer(rng, D),
        "up": linear_layer(rng, D, D_ff),
        "down": linear_layer(rng, D_ff, D),
        "norm2": norm_layer(rng, D),
    }


def masking_case(rng, B, T, V=9):
    """ids, u_choose, u_action and random_ids. The uniform numbers are evenly spread, and shuffled."""
    u_choose, u_action = ((rng.permutation(B * T).reshape(B, T) + 0.37) / (B * T) for _ in range(2))
    return random_ids(rng, V, B, T), torch.from_numpy(u_choose), torch.from_numpy(u_action), random_ids(rng, V, B, T)


def masking_grid(rng, *values):
    """The four tensors of `masking_case`, with every combination of the values listed for each, in two rows."""
    grids = np.meshgrid(*values)
    order = rng.permutation(grids[0].size)
    tensors = [torch.from_numpy(grid.ravel()[order].reshape(2, -1)) for grid in grids]
    return tensors[0].long(), tensors[1], tensors[2], tensors[3].long()


def loss_case(rng, B, T, V):
    return 2 * randn(rng, B, T, V), random_ids(rng, V, B, T), random_real(rng, B, T)


def text_case(rng, B, T, D, T_max, S=2, V=11):
    """ids, segments and the weights of `bert_embed`."""
    p = {"tokens": randn(rng, V, D), "positions": randn(rng, T_max, D), "segments": randn(rng, S, D)}
    return random_ids(rng, V, B, T), random_ids(rng, S, B, T), p | {"norm": norm_layer(rng, D)}


def bert_case(rng, B, T, D, depth):
    ids, segments, embed = text_case(rng, B, T, D, T + 4)
    blocks = [block_weights(rng, D) for _ in range(depth)]
    return ids, segments, random_real(rng, B, T), {"embed": embed, "blocks": blocks}


def mlm_case(rng, B, T, D, V):
    # The raised bias keeps a ReLU from zeroing a whole vector, which a norm with a tiny epsilon handles badly.
    dense = linear_layer(rng, D, D)
    dense["bias"][::2] += 3
    p = {"dense": dense, "norm": norm_layer(rng, D), "bias": randn(rng, V)}
    return randn(rng, B, T, D), randn(rng, V, D) / D**0.5, p


def blanks_case(rng, T, V, mask_id, blanks):
    """Logits that are far from any tie, and ids with mask_id at the listed positions of each row."""
    B = len(blanks)
    steps = rng.randint(4, 24, (B * T, V)).cumsum(axis=1) / 32
    logits = np.array([rng.permutation(row) for row in steps]).reshape(B, T, V) - 2
    ids = (mask_id + 1 + random_ids(rng, V - 1, B, T)) % V
    for b, places in enumerate(blanks):
        ids[b, places] = mask_id
    return torch.from_numpy(logits), ids


def with_round_logsumexp(logits):
    """Move each position's lowest logit, so that float32 holds its log-sum-exp even after adding 990."""
    lowest, place = logits.min(-1, keepdim=True)
    lowest = lowest - 3  # So unlikely that its own rounding does not show in the others' probabilities.
    logits = logits.scatter(-1, place, lowest)
    total = logits.logsumexp(-1, keepdim=True)
    rounded = (total * 2**14).ceil() / 2**14
    return logits.scatter(-1, place, (lowest.exp() + rounded.exp() - total.exp()).log())


def cls_case(rng, B, T, D, K):
    return randn(rng, B, T, D), {"pooler": linear_layer(rng, D, D), "classifier": linear_layer(rng, D, K)}


def image_case(rng, B, C, H, W, P, D):
    """images, the patch size and the weights of `vit_embed`."""
    N = H * W // P**2
    p = {"patch": linear_layer(rng, C * P * P, D), "cls": randn(rng, D), "positions": randn(rng, N + 1, D)}
    return randn(rng, B, C, H, W), P, p


def vit_case(rng, B, C, H, W, P, D, depth, K):
    images, _, embed = image_case(rng, B, C, H, W, P, D)
    p = {"embed": embed, "blocks": [block_weights(rng, D) for _ in range(depth)]}
    return images, P, p | {"norm": norm_layer(rng, D), "classifier": linear_layer(rng, D, K)}


def float_tensors(value, name):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from float_tensors(item, f"{name}.{key}".lstrip("."))
    elif isinstance(value, torch.Tensor) and value.is_floating_point():
        yield name, value


def gradients(rng, function, shape, **arguments):
    """A probe for the gradient of every float tensor among the arguments. One that is not reached gives zeros."""
    # Small, because the tolerance follows the largest entry of a gradient only up to 1.
    upstream = torch.from_numpy(np.asarray(rng.uniform(0.01, 0.03, shape) * rng.choice([-1, 1], shape)))

    def probe(hw):
        leaves = {name: tensor.requires_grad_() for name, tensor in float_tensors(arguments, "")}
        total = (getattr(hw, function)(*arguments.values()) * upstream).sum()
        if total.requires_grad:
            total.backward()
        return {f"gradient of {name}": torch.zeros_like(t) if t.grad is None else t.grad for name, t in leaves.items()}

    return probe


def with_raw_pixels(rng, images, p=None):
    """Images of the same shape with pixels from 0 to 255. The patch weights shrink to suit them."""
    if p:
        p.get("embed", p)["patch"]["weight"] /= 256
    return torch.from_numpy(rng.randint(0, 256, images.shape).astype(float))


def small_case(rng, name, B, T):
    """The arguments of any question. An image has T patches in each of its two rows."""
    image, options = (B, 3, 4, 2 * T, 2), (2, F.gelu, 0.1)
    return {
        "mask_tokens": lambda: (*masking_case(rng, B, T), [0], 4, 0.7),
        "masked_loss": lambda: loss_case(rng, B, T, 7),
        "bert_embed": lambda: (*text_case(rng, B, T, 8, T + 1), 0.1),
        "encoder_block": lambda: (randn(rng, B, T, 8), random_real(rng, B, T), block_weights(rng, 8), *options, True),
        "bert_encode": lambda: (*bert_case(rng, B, T, 8, 1), *options),
        "mlm_logits": lambda: (*mlm_case(rng, B, T, 8, 7), F.gelu, 0.1),
        "fill_mask": lambda: (*blanks_case(rng, T, 7, 3, [[0, T - 1]] * B), 3, 2),
        "mean_pool": lambda: (randn(rng, B, T, 6), random_real(rng, B, T)),
        "classify_cls": lambda: cls_case(rng, B, T, 6, 5),
        "patchify": lambda: image_case(rng, *image, 6)[:2],
        "vit_embed": lambda: image_case(rng, *image, 6),
        "vit_classify": lambda: (*vit_case(rng, *image, 8, 1, 5), *options),
    }[name]()


def each(names):
    """Run a test once for each name, as part of that question."""
    return pytest.mark.parametrize("name", [pytest.param(name, marks=question(name)) for name in names])


def masking_counts(observe, rng):
    """Of 200 tokens with evenly spread uniform numbers: how many are chosen, masked, replaced and changed."""
    case = masking_grid(rng, [7], (np.arange(20) + 0.5) / 20, (np.arange(10) + 0.5) / 10, [8])
    inputs, chosen = observe(lambda hw: hw.mask_tokens(*case, [0, 1], 3))
    return [int(count.sum()) for count in (chosen, inputs == 3, inputs == 8, inputs != 7)]


def bert_alone_and_padded(observe, rng, T, extra):
    """One sentence's vectors by itself, and with `extra` padded positions after it."""
    ids, segments, _, p = bert_case(rng, 1, T + extra, 12, 2)
    padded = ids, segments, torch.arange(T + extra)[None] < T
    alone = [tensor[:, :T].clone() for tensor in padded]
    first, second = observe(lambda hw: [hw.bert_encode(*text, p, 3, F.gelu, 1e-12) for text in (alone, padded)])
    return first, second[:, :T]


def influence(observe, rng, T, norm_first):
    """Entry (j, i) is how far the block's output at position i moves when its input at position j is redrawn."""
    x, p = randn(rng, 1, T, 12).repeat(T + 1, 1, 1), block_weights(rng, 12)
    p["attention"]["qkv"]["weight"][:, :24] *= 0.3  # Small scores, so that no key is all but ignored.
    x[range(T), range(T)] = randn(rng, T, 12)
    out = observe(lambda hw: hw.encoder_block(x, None, p, 3, F.gelu, 1e-12, norm_first))
    return np.abs(out[:T] - out[T]).max(axis=-1)


@question("mask_tokens")
def test_mask_tokens_example(check):
    ids, others = torch.tensor([[1, 14, 15, 16, 17, 2]]), torch.tensor([[20, 21, 22, 23, 24, 25]])
    u_choose = torch.tensor([[0.05, 0.10, 0.60, 0.02, 0.12, 0.90]], dtype=torch.float64)
    u_action = torch.tensor([[0.30, 0.50, 0.20, 0.85, 0.95, 0.40]], dtype=torch.float64)
    expected = np.array([[1, 3, 15, 23, 17, 2]]), np.array([[False, True, False, True, True, False]])
    check(lambda hw: hw.mask_tokens(ids, u_choose, u_action, others, [0, 1, 2], 3), example=expected)


@question("mask_tokens")
@pytest.mark.parametrize(
    ("B", "T", "special", "rate"), [(3, 7, [0, 5], 0.6), (1, 9, [], 1.0), (4, 1, [2], 0.0), (5, 50, [0, 1, 2], 0.4)]
)
def test_mask_tokens(check, rng, B, T, special, rate):
    case = masking_case(rng, B, T)
    check(lambda hw: hw.mask_tokens(*case, special, 4, rate))


@question("mask_tokens")
def test_mask_tokens_on_the_boundaries(check, rng):
    case = masking_grid(rng, [0, 6], [0.1, 0.15], [0.0, 0.8, 0.9], [7])
    check(lambda hw: hw.mask_tokens(*case, [0], 3))


@question("mask_tokens")
def test_mask_tokens_proportions(observe, rng):
    """15% of the tokens are chosen. Of those, 80% are masked, 10% replaced and 10% kept."""
    assert masking_counts(observe, rng) == [30, 24, 3, 27]


@question("masked_loss")
def test_masked_loss_example(check):
    logits = torch.tensor([[[1, 1], [9, 1], [1, 3]]], dtype=torch.float64).log()
    targets, chosen = torch.tensor([[0, 1, 0]]), torch.tensor([[True, False, True]])
    check(lambda hw: hw.masked_loss(logits, targets, chosen), example=1.04, within=0.005)


@question("masked_loss")
@pytest.mark.parametrize(("B", "T", "V"), [(3, 5, 7), (1, 4, 6), (4, 9, 13)])
def test_masked_loss(check, rng, B, T, V):
    case = loss_case(rng, B, T, V)
    check(lambda hw: hw.masked_loss(*case))


@question("masked_loss")
def test_masked_loss_with_large_logits(check, rng):
    logits, targets, chosen = loss_case(rng, 2, 4, 5)
    logits[1, 2, (targets[1, 2] + 1) % 5] += 1000
    check(lambda hw: hw.masked_loss(logits, targets, chosen))


@question("masked_loss")
def test_masked_loss_with_nothing_chosen(check, rng):
    logits, targets, chosen = loss_case(rng, 2, 4, 5)
    chosen[:] = False
    check(lambda hw: hw.masked_loss(logits, targets, chosen))


@question("masked_loss")
def test_masked_loss_gradient(check, rng):
    logits, targets, chosen = loss_case(rng, 3, 5, 7)
    check(gradients(rng, "masked_loss", (), logits=logits, targets=targets, chosen=chosen))


@question("bert_embed")
@pytest.mark.parametrize(
    ("B", "T", "D", "T_max", "S", "eps"),
    [(3, 5, 8, 9, 2, 1e-12), (1, 4, 6, 4, 3, 0.5), (3, 1, 8, 5, 2, 1e-5), (4, 9, 12, 16, 2, 0.1)],
)
def test_bert_embed(check, rng, B, T, D, T_max, S, eps):
    case = text_case(rng, B, T, D, T_max, S)
    check(lambda hw: hw.bert_embed(*case, eps))


@question("bert_embed")
def test_bert_embed_gradients(check, rng):
    ids, segments, p = text_case(rng, 3, 5, 8, 7)
    check(gradients(rng, "bert_embed", (3, 5, 8), ids=ids, segments=segments, p=p, eps=0.1))


@question("encoder_block")
@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize(
    ("B", "T", "D", "heads", "activation", "eps", "padded"),
    [(1, 5, 8, 2, "relu", 1e-5, False), (4, 6, 15, 3, "gelu", 0.2, True)],
)
def test_encoder_block(check, rng, B, T, D, heads, activation, eps, padded, norm_first):
    x, p, f = randn(rng, B, T, D), block_weights(rng, D), ACTIVATIONS[activation]
    real = random_real(rng, B, T) if padded else None
    check(lambda hw: hw.encoder_block(x, real, p, heads, f, eps, norm_first))


@question("encoder_block")
@pytest.mark.parametrize("norm_first", [False, True])
def test_encoder_block_gradients(check, rng, norm_first):
    inputs = {"x": randn(rng, 3, 5, 8), "real": random_real(rng, 3, 5), "p": block_weights(rng, 8)}
    options = {"num_heads": 2, "activation": F.gelu, "eps": 0.1, "norm_first": norm_first}
    check(gradients(rng, "encoder_block", (3, 5, 8), **inputs, **options))


@question("encoder_block")
def test_encoder_block_sees_both_directions(observe, rng):
    """Changing any one position changes the output at every position, before it and after it."""
    assert influence(observe, rng, 4, False).min() > 1e-4


@question("bert_encode")
@pytest.mark.parametrize(
    ("B", "T", "D", "depth", "heads", "activation", "eps"),
    [(3, 5, 8, 2, 2, "gelu", 1e-12), (1, 4, 6, 1, 1, "relu", 0.3), (4, 6, 15, 3, 3, "tanh", 0.1)],
)
def test_bert_encode(check, rng, B, T, D, depth, heads, activation, eps):
    case, f = bert_case(rng, B, T, D, depth), ACTIVATIONS[activation]
    check(lambda hw: hw.bert_encode(*case, heads, f, eps))


@question("bert_encode")
def test_bert_encode_gradients(check, rng):
    inputs = dict(zip(["ids", "segments", "real", "p"], bert_case(rng, 3, 5, 8, 2)))
    check(gradients(rng, "bert_encode", (3, 5, 8), **inputs, num_heads=2, activation=F.gelu, eps=0.1))


@question("bert_encode")
def test_bert_encode_ignores_padding(observe, agree, rng):
    """Padding after a sentence leaves the sentence's vectors as they were."""
    agree(*bert_alone_and_padded(observe, rng, 4, 3))


@question("mlm_logits")
@pytest.mark.parametrize(
    ("B", "T", "D", "V", "activation", "eps"),
    [(2, 3, 8, 11, "gelu", 1e-12), (1, 4, 6, 5, "tanh", 0.3), (3, 5, 12, 13, "relu", 0.1)],
)
def test_mlm_logits(check, rng, B, T, D, V, activation, eps):
    case, f = mlm_case(rng, B, T, D, V), ACTIVATIONS[activation]
    check(lambda hw: hw.mlm_logits(*case, f, eps))


@question("mlm_logits")
def test_mlm_logits_gradients(check, rng):
    hidden, tokens, p = mlm_case(rng, 2, 3, 8, 5)
    check(gradients(rng, "mlm_logits", (2, 3, 5), hidden=hidden, tokens=tokens, p=p, activation=F.gelu, eps=0.1))


@question("fill_mask")
def test_fill_mask_example(check):
    logits, ids = torch.tensor([[[4, 3, 2, 1], [2, 1, 4, 3]]], dtype=torch.float64).log(), torch.tensor([[0, 1]])
    check(lambda hw: hw.fill_mask(logits, ids, 1, 2), example=(np.array([[2, 3]]), np.array([[0.4, 0.3]])))


@question("fill_mask")
@pytest.mark.parametrize(
    ("T", "V", "k", "blanks"),
    [(5, 7, 2, [[1, 4], [], [0]]), (4, 6, 1, [[2]]), (3, 5, 5, [[2], [1]]), (9, 13, 3, [[8], [0, 3, 4], [], [2]])],
)
def test_fill_mask(check, rng, T, V, k, blanks):
    case = blanks_case(rng, T, V, 3, blanks)
    check(lambda hw: hw.fill_mask(*case, 3, k))


@question("fill_mask")
def test_fill_mask_with_large_logits(check, rng):
    logits, ids = blanks_case(rng, 4, 6, 0, [[1], [3]])
    logits = with_round_logsumexp(logits)
    logits[0] += 990
    logits[1] -= 990
    check(lambda hw: hw.fill_mask(logits, ids, 0, 3))


@question("mean_pool")
def test_mean_pool_example(check):
    hidden, real = torch.tensor([[[1, 2], [3, 6], [9, 9]]], dtype=torch.float64), torch.tensor([[True, True, False]])
    check(lambda hw: hw.mean_pool(hidden, real), example=[[2, 4]])


@question("mean_pool")
@pytest.mark.parametrize(("B", "T", "D"), [(3, 5, 4), (1, 6, 3), (2, 1, 5), (4, 9, 12)])
def test_mean_pool(check, rng, B, T, D):
    hidden, real = randn(rng, B, T, D), random_real(rng, B, T)
    check(lambda hw: hw.mean_pool(hidden, real))


@question("mean_pool")
def test_mean_pool_with_huge_padding_and_a_real_zero(check, rng):
    hidden, real = randn(rng, 2, 4, 3), random_real(rng, 2, 4)
    hidden[~real] *= 1e20
    hidden[1, 0] = 0
    check(lambda hw: hw.mean_pool(hidden, real))


@question("mean_pool")
def test_mean_pool_gradient(check, rng):
    check(gradients(rng, "mean_pool", (3, 4), hidden=randn(rng, 3, 5, 4), real=random_real(rng, 3, 5)))


@question("classify_cls")
@pytest.mark.parametrize(("B", "T", "D", "K"), [(3, 5, 6, 2), (1, 4, 5, 3), (2, 3, 4, 1), (4, 9, 12, 5)])
def test_classify_cls(check, rng, B, T, D, K):
    case = cls_case(rng, B, T, D, K)
    check(lambda hw: hw.classify_cls(*case))


@question("classify_cls")
def test_classify_cls_gradients(check, rng):
    hidden, p = cls_case(rng, 3, 5, 6, 2)
    check(gradients(rng, "classify_cls", (3, 2), hidden=hidden, p=p))


@question("patchify")
def test_patchify_example(check):
    images = torch.arange(16, dtype=torch.float64).reshape(1, 1, 4, 4)
    expected = [[[0, 1, 4, 5], [2, 3, 6, 7], [8, 9, 12, 13], [10, 11, 14, 15]]]
    check(lambda hw: hw.patchify(images, 2), example=expected)


@question("patchify")
@pytest.mark.parametrize(
    ("B", "C", "H", "W", "P"), [(1, 3, 4, 10, 2), (2, 1, 3, 4, 1), (4, 2, 3, 3, 3), (2, 5, 12, 6, 3)]
)
def test_patchify(check, rng, B, C, H, W, P):
    images = randn(rng, B, C, H, W)
    check(lambda hw: hw.patchify(images, P))


@question("patchify")
def test_patchify_gradient(check, rng):
    check(gradients(rng, "patchify", (2, 6, 12), images=randn(rng, 2, 3, 4, 6), patch_size=2))


@question("vit_embed")
@pytest.mark.parametrize(
    ("B", "C", "H", "W", "P", "D"), [(5, 3, 4, 6, 2, 7), (1, 1, 6, 3, 3, 5), (3, 2, 4, 4, 4, 6), (2, 4, 9, 6, 3, 12)]
)
def test_vit_embed(check, rng, B, C, H, W, P, D):
    case = image_case(rng, B, C, H, W, P, D)
    check(lambda hw: hw.vit_embed(*case))


@question("vit_embed")
def test_vit_embed_gradients(check, rng):
    images, P, p = image_case(rng, 3, 1, 4, 6, 2, 5)
    check(gradients(rng, "vit_embed", (3, 7, 5), images=images, patch_size=P, p=p))


@question("vit_classify")
@pytest.mark.parametrize(
    ("sizes", "heads", "activation", "eps"),
    [
        ((3, 1, 4, 6, 2, 8, 2, 5), 2, "gelu", 1e-12),
        ((1, 2, 6, 3, 3, 6, 1, 4), 1, "relu", 0.3),
        ((2, 4, 9, 6, 3, 15, 3, 10), 3, "tanh", 0.1),
    ],
)
def test_vit_classify(check, rng, sizes, heads, activation, eps):
    case, f = vit_case(rng, *sizes), ACTIVATIONS[activation]
    check(lambda hw: hw.vit_classify(*case, heads, f, eps))


@question("vit_classify")
def test_vit_classify_gradients(check, rng):
    inputs = dict(zip(["images", "patch_size", "p"], vit_case(rng, 3, 1, 4, 6, 2, 8, 2, 5)))
    check(gradients(rng, "vit_classify", (3, 5), **inputs, num_heads=2, activation=F.gelu, eps=0.1))


@each(["patchify", "vit_embed", "vit_classify"])
def test_pixels_up_to_255(check, rng, name):
    images, P, *rest = small_case(rng, name, 2, 3)
    images = with_raw_pixels(rng, images, *rest[:1])
    check(lambda hw: getattr(hw, name)(images, P, *rest))


@question("encoder_block")
@pytest.mark.parametrize("padded", [False, True])
def test_encoder_block_with_a_real_zero(check, rng, padded):
    x, p = randn(rng, 2, 3, 8), block_weights(rng, 8)
    x[1, 1] = 0
    real = random_real(rng, 2, 3) if padded else None
    check(lambda hw: hw.encoder_block(x, real, p, 2, F.gelu, 0.1, False))


@question("bert_encode")
def test_bert_encode_with_many_blocks(check, rng):
    case = bert_case(rng, 1, 3, 6, 13)
    check(lambda hw: hw.bert_encode(*case, 2, torch.tanh, 1.0))


@question("vit_classify")
def test_vit_classify_with_many_blocks(check, rng):
    case = vit_case(rng, 1, 1, 2, 6, 2, 6, 13, 5)
    check(lambda hw: hw.vit_classify(*case, 2, torch.tanh, 10.0))


@question("fill_mask")
def test_fill_mask_ranks_very_unlikely_tokens(check, rng):
    _, ids = blanks_case(rng, 3, 9, 3, [[0, 2], [1]])
    logits = torch.from_numpy(-6.0 * rng.rand(2, 3, 9).argsort(axis=-1))
    check(lambda hw: hw.fill_mask(logits, ids, 3, 9))


@question("mean_pool")
def test_mean_pool_of_long_rows(check, rng):
    hidden, real = randn(rng, 2, 300, 2) + 1, random_real(rng, 2, 300)
    check(lambda hw: hw.mean_pool(hidden, real))


@question("classify_cls")
def test_classify_cls_with_a_saturated_tanh(check, rng):
    hidden, p = cls_case(rng, 2, 3, 6, 5)
    p["pooler"]["bias"][:2] += torch.tensor([1000, -1000])
    check(lambda hw: hw.classify_cls(hidden, p))


@question("masked_loss")
def test_masked_loss_with_one_position(check, rng):
    logits, targets, chosen = loss_case(rng, 4, 1, 5)
    chosen[1] = False
    check(lambda hw: hw.masked_loss(logits, targets, chosen))
