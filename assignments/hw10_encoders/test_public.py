"""The public tests of homework 10. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from hwkit.testing import GRADIENTS, SECOND_CALL, call, cases, either, floats, large, long_axis, randn, size_one, when

question = pytest.mark.question


def edge(text, cost=0.1, /, **knobs):
    """A condition that is not paired with the others."""
    return when(text, cost, alone=True, **knobs)


def thin(**knobs):
    return edge("an axis has size 1", **knobs)


def random_ids(rng, V, *shape, lowest=0):
    """Ids below V. As many different ones occur as there is room for, the lowest first of all."""
    return torch.from_numpy(rng.permutation(lowest + np.arange(np.prod(shape)) % (V - lowest)).reshape(shape)).long()


def real_tokens(B, T, padding):
    """A mask. With padding, row 1 still has none, and row 2 has one real position."""
    real = np.arange(T) < np.resize([T - 2, T, 1, T // 2] if padding else T, (B, 1)).clip(1)
    if padding == "anywhere":
        real[0], real[2:] = ~np.isin(np.arange(T), [0, 2]), np.roll(real[2:], 2, axis=1)
    return torch.from_numpy(real)


def at_real_positions(made, real, everywhere):
    """Unless `everywhere`, the outputs at padded positions are not compared."""
    if everywhere or real.all():
        return made
    return made.then(lambda out: {"the output at the real positions": torch.as_tensor(out)[real]})


def linear_layer(rng, m, n):
    return {"weight": randn(rng, m, n, scale=m**-0.5), "bias": randn(rng, n, scale=0.3)}


def norm_layer(rng, D):
    return {"weight": floats(rng.uniform(0.5, 1.5, D)), "bias": randn(rng, D, scale=0.3)}


def block_weights(rng, D, D_ff=7):
    return {
        "attention": {"qkv": linear_layer(rng, D, 3 * D), "out": linear_layer(rng, D, D)},
        "norm1": norm_layer(rng, D),
        "up": linear_layer(rng, D, D_ff),
        "down": linear_layer(rng, D_ff, D),
        "norm2": norm_layer(rng, D),
    }


@question("mask_tokens")
def test_mask_tokens_example(check):
    ids, others = torch.tensor([[1, 14, 15, 16, 17, 2]]), torch.tensor([[20, 21, 22, 23, 24, 25]])
    u_choose, u_action = floats([[0.05, 0.10, 0.60, 0.02, 0.12, 0.90]]), floats([[0.30, 0.50, 0.20, 0.85, 0.95, 0.40]])
    expected = np.array([[1, 3, 15, 23, 17, 2]]), np.array([[False, True, False, True, True, False]])
    check(lambda hw: hw.mask_tokens(ids, u_choose, u_action, others, [0, 1, 2], 3), example=expected)


BANDS = when("a chosen token is to be replaced or kept", 0.4, bands=True, worded="some u_action is 0.8 or more")
SPECIAL = when("the text holds special tokens", 0.3, with_special=True)
RATE = when("a rate is given", 0.2, rate=[0.6, 0.4])
EXTREME_RATE = edge("the rate is 0 or 1", rate=[0.0, 1.0], within=RATE)
THRESHOLD = edge("a uniform number is exactly 0 or a threshold", 0.05, on_threshold=True)


@cases(
    "mask_tokens",
    BANDS,
    SPECIAL,
    RATE,
    EXTREME_RATE,
    THRESHOLD.only_within(BANDS, SPECIAL),
    THRESHOLD.only_within(EXTREME_RATE),
    edge("a token is [MASK], or its replacement is special or the same", coincide=True).only_within(BANDS, SPECIAL),
    edge("there are no special ids", special=(), within=BANDS),
    edge("a row has no chosen position", barren=True, B=3, within=SPECIAL),
    thin(B=[1, 40, 1], T=[None, 1, 1]).only_within(BANDS, SPECIAL),
    SECOND_CALL,
    knobs={"B": [2, 3, 2, 4], "T": None, "special": [(0, 5), (8, 3), (1,), (0, 4, 6)], "mask_id": [4, 0, 7, 6]}
    | dict.fromkeys(["bands", "with_special", "on_threshold", "coincide", "barren"], False),
)
def test_mask_tokens(rng, rate=None, **knobs):
    """Every token meets every u_choose, u_action and replacement, in a random order."""
    special, mask_id, limit = list(knobs["special"]), knobs["mask_id"], 0.15 if rate is None else rate
    word, other_word, *replacements = (10 + rng.permutation(90)[:4]).tolist()
    tokens = [word, other_word] + [0] * (0 not in (*special, mask_id)) + special * knobs["with_special"]
    u_choose = [u for u in (limit * rng.uniform(0.1, 0.9), limit - 1e-4, limit + 1e-4, 0.9999) if 0 < u < 1]
    u_action = [rng.uniform(0.01, 0.79), 0.7999] + [0.8001, 0.8999, 0.9001, 0.9999] * knobs["bands"]
    if knobs["on_threshold"]:
        u_choose, u_action = [0.0, limit % 1], [0.0] + [0.8, 0.9] * knobs["bands"]
    if knobs["coincide"]:
        tokens, u_choose, replacements = [word, mask_id], u_choose[1:3], [word, mask_id, *special]
    grids, B = np.meshgrid(tokens, u_choose, u_action, replacements), knobs["B"]
    order = np.resize(rng.permutation(grids[0].size), (B, knobs["T"] or -(-grids[0].size // B)))
    ids, u_choose, u_action, others = (torch.from_numpy(grid.ravel()[order]) for grid in grids)
    if knobs["barren"]:
        ids[0], u_choose[1] = special[0], 0.5 + u_choose[1] / 2
    return call(ids.long(), u_choose, u_action, others.long(), special, mask_id, *[rate] * (rate is not None))


@question("masked_loss")
def test_masked_loss_example(check):
    logits = floats([[[1, 1], [9, 1], [1, 3]]]).log()
    targets, chosen = torch.tensor([[0, 1, 0]]), torch.tensor([[True, False, True]])
    check(lambda hw: hw.masked_loss(logits, targets, chosen), example=1.04, within=0.005)


# `counts` holds the number of chosen positions in each row.
UNEVEN = when("rows differ in how many positions are chosen", 0.35, counts=[(1, 3), (3, 5, 1, 2)])
BARE_ROW = edge("a row has no chosen position", 0.15, counts=[(2, 0, 3), (0, 5)], within=UNEVEN)


@cases(
    "masked_loss",
    UNEVEN,
    BARE_ROW,
    GRADIENTS.only_within(UNEVEN),
    large(level=1000),
    SECOND_CALL,
    edge("nothing is chosen", 0.15, counts=[(0, 0), (0, 0, 0)]),
    edge("every position is chosen", counts=[(4, 4), (5, 5)]),
    edge("a target is id 0", lowest=0, counts=(4, 4), T=6),
    thin(counts=[(2,), (1,), (1, 0, 1, 1)], T=[4, 1, 1], within=BARE_ROW),
    knobs={"counts": [(2, 2), (3, 3, 3), (2, 2, 2, 2), (4, 4, 4, 4)], "T": [4, 5, 4, 9], "V": [5, 7, 4, 13]},
)
def test_masked_loss(rng, lowest=1, level=0, **sizes):
    counts, T, V = sizes.values()
    chosen = torch.from_numpy(rng.rand(len(counts), T).argsort() < np.array(counts)[:, None])
    logits, targets = randn(rng, len(counts), T, V, scale=2), random_ids(rng, V, len(counts), T, lowest=lowest)
    targets[chosen] = random_ids(rng, V, sum(counts), lowest=lowest)
    rivals = (targets[..., None] + 1) % V
    logits[0].scatter_(1, rivals[0], logits[0].gather(1, targets[0, :, None]) + 1.5)  # The loss is never near 0.
    logits[-1].scatter_add_(1, rivals[-1], floats([[level]] * T))
    logits[0] -= level
    return call(logits, targets, chosen)


def embedding_weights(rng, T_max, D, S=2):
    tables = {"tokens": 11, "positions": T_max, "segments": S}
    return {name: randn(rng, rows, D, scale=3) for name, rows in tables.items()} | {"norm": norm_layer(rng, D)}


EPSILON = edge("epsilon is not negligible", 0.15, eps=[0.1, 0.4])
ACTIVATION = edge("the activation is not GELU", 0.2, activation=[torch.relu, torch.tanh])
POSITIONS = when("the position embeddings are not 0", 0.45, positions=True)
SEGMENTS = when("the segment embeddings are not 0", 0.4, segments=True)
EMBEDDING = GRADIENTS, EPSILON, edge("there are not two segments", S=[3, 1, 4]), thin(B=[1, 4, 1], T=[5, 1, 1])


@cases(
    "bert_embed",
    either(POSITIONS, SEGMENTS),
    either(
        when("the table of positions is longer than the text", 0.35, spare=[4, 1, 2]),
        when("the text is as long as the table of positions", 0.2, spare=0),
    ),
    *(condition.only_within(POSITIONS, SEGMENTS) for condition in EMBEDDING),
    SECOND_CALL,
    knobs={"B": [2, 3, 5, 4], "T": [4, 5, 5, 9], "D": [8, 10, 8, 12]},
)
def test_bert_embed(rng, positions=False, segments=False, spare=0, S=2, eps=1e-12, **sizes):
    B, T, D = sizes.values()
    p = embedding_weights(rng, T + spare, D, S)
    p["positions"] *= positions
    p["segments"] *= segments
    return call(random_ids(rng, 11, B, T), random_ids(rng, S, B, T), p, eps)


# A width is (D, H). The ordinary epsilon is close to both of the usual ones, 1e-12 and 1e-5.
BLOCK = {"width": [(8, 2), (15, 3), (12, 4), (9, 3)], "activation": F.gelu, "eps": 5e-6}
TEXT = {"B": [2, 3, 4, 4], "T": [5, 6, 4, 7], "padding": None, "everywhere": False}
THIN_TEXT = thin(B=[1, 1, 3, 1], T=[5, 6, 1, 1], width=[(8, 2), (6, 1), (9, 3), (8, 1)])
AT_PADDING = edge("the output at a padded position is read", everywhere=True, is_cause=False)
ANYWHERE = edge("padding stands before a real position", padding="anywhere", B=4, T=[4, 6])
MASKED = when("real is given", 0.35, masked=True, padding=["at the end", "at the end", None])


@cases(
    "encoder_block",
    either(when("norm_first is False", 0.5, norm_first=False), when("norm_first is True", 0.5, norm_first=True)),
    either(MASKED, when("real is None", 0.25, masked=False)),
    ACTIVATION,
    EPSILON,
    THIN_TEXT,
    SECOND_CALL,
    AT_PADDING.only_within(MASKED),
    ANYWHERE.only_within(AT_PADDING, MASKED),
    GRADIENTS.only_within(MASKED),
    edge("a real position holds all zeros", zeros=True),
    knobs=BLOCK | TEXT,
)
def test_encoder_block(rng, norm_first=None, masked=None, zeros=False, D_ff=[7, 11], **knobs):
    (D, H), activation, eps, B, T, padding, everywhere = knobs.values()
    x, real = randn(rng, B, T, D), real_tokens(B, T, padding)
    if zeros:
        x[1, 1] = 0
    made = call(x, real if masked else None, block_weights(rng, D, D_ff), H, activation, eps, norm_first)
    return at_real_positions(made, real, everywhere)


PADDED = when("there is padding", 0.35, padding="at the end")
BLOCKS = when("there are several blocks", 0.4, depth=[2, 3, 4])
STACKED = BLOCKS, ACTIVATION.only_within(BLOCKS), EPSILON.only_within(BLOCKS), SECOND_CALL


def many_blocks(eps):
    """With tanh and a large epsilon, a long chain does not magnify rounding errors."""
    many = edge("there are many blocks", depth=13, width=(6, 2), activation=torch.tanh, eps=eps)
    return many.only_within(ACTIVATION, EPSILON, BLOCKS)


@cases(
    "bert_encode",
    *STACKED,
    many_blocks(eps=1.0),
    PADDED,
    THIN_TEXT.only_within(PADDED),
    GRADIENTS.only_within(BLOCKS, PADDED),
    AT_PADDING.only_within(BLOCKS, PADDED),
    ANYWHERE.only_within(AT_PADDING, BLOCKS, PADDED),
    edge("id 0 is real, and the padding has other ids", 0.15, pad_id=None, within=PADDED),
    knobs=BLOCK | TEXT,
)
def test_bert_encode(rng, depth=1, pad_id=0, **knobs):
    (D, H), activation, eps, B, T, padding, everywhere = knobs.values()
    ids, real = random_ids(rng, 11, B, T, lowest=1), real_tokens(B, T, padding)
    ids[(1, 1) if pad_id is None else ~real] = 0
    p = {"embed": embedding_weights(rng, T + 4, D), "blocks": [block_weights(rng, D) for _ in range(depth)]}
    return at_real_positions(call(ids, random_ids(rng, 2, B, T), real, p, H, activation, eps), real, everywhere)


BIASED = when("the tokens' biases are not 0", 0.35, biased=True)


@cases(
    "mlm_logits",
    BIASED,
    ACTIVATION,
    EPSILON,
    GRADIENTS.only_within(BIASED),
    size_one("B", "T").only_within(BIASED),
    SECOND_CALL,
    knobs={"B": [2, 3, 2, 3], "T": [3, 4, 3, 5], "D": [8, 8, 7, 12], "V": [11, 8, 4, 13]},
)
def test_mlm_logits(rng, biased=False, activation=F.gelu, eps=1e-12, **sizes):
    B, T, D, V = sizes.values()
    p = {"dense": linear_layer(rng, D, D), "norm": norm_layer(rng, D), "bias": biased * randn(rng, V)}
    # No activation then makes a vector nearly constant, which a norm with a tiny epsilon handles badly.
    p["dense"]["bias"][::2] += 3
    p["dense"]["bias"][1] -= 3
    return call(randn(rng, B, T, D), randn(rng, V, D, scale=D**-0.5), p, activation, eps)


@question("fill_mask")
def test_fill_mask_example(check):
    logits, ids = floats([[[4, 3, 2, 1], [2, 1, 4, 3]]]).log(), torch.tensor([[0, 1]])
    check(lambda hw: hw.fill_mask(logits, ids, 1, 2), example=(np.array([[2, 3]]), np.array([[0.4, 0.3]])))


def with_round_logsumexp(logits):
    """Move each position's lowest logit, so that float32 holds its log-sum-exp even after adding 990."""
    lowest, place = logits.min(-1, keepdim=True)
    lowest = lowest - 3  # So unlikely that its own rounding does not show in the others' probabilities.
    logits = logits.scatter(-1, place, lowest)
    total = logits.logsumexp(-1, keepdim=True)
    rounded = (total * 2**14).ceil() / 2**14
    return logits.scatter(-1, place, (lowest.exp() + rounded.exp() - total.exp()).log())


# `blanks` holds the positions of the blanks in each row.
SEVERAL = when("a row has several blanks", 0.3, blanks=[([1, 3], [0]), ([4], [0, 1, 2, 3, 4], [2, 3])])
NO_BLANK = edge("a row has no blank", 0.15, blanks=[([], [2], [0]), ([4], [], [1], [])])
MASK_WINS = edge("[MASK] is among the best tokens", 0.15, mask_wins=True)


@cases(
    "fill_mask",
    SEVERAL,
    NO_BLANK,
    MASK_WINS,
    large(level=[990, -990]),
    SECOND_CALL,
    edge(NO_BLANK.condition.text, 0.15, blanks=[([], [1, 3], [0])], within=SEVERAL),
    edge("k is the size of the vocabulary", k=[6, 7], within=MASK_WINS),
    edge("some of the best tokens are very unlikely", V=9, k=8, steep=True),
    thin(blanks=[([2],), ([2],), ([3], [0])], k=[1, 3, 1]),
    thin(blanks=[([0], [], [0])], T=1, within=NO_BLANK),
    knobs={"T": [4, 5, 5, 9], "V": [6, 7, 9, 13], "k": [3, 4, 2, 5], "mask_id": [3, 0, 8, 7]},
)
def test_fill_mask(rng, blanks=[([3], [1]), ([0], [4], [2])], mask_wins=False, steep=False, level=0, **knobs):
    """The logits lie far from any tie."""
    B, (T, V, k, mask_id) = len(blanks), knobs.values()
    steps = np.full((B, T, V), 6.0) if steep else rng.randint(4, 24, (B, T, V)) / 32
    ranks = rng.rand(B, T, V)
    ranks[..., mask_id] = 2 if mask_wins else -1
    logits = floats(np.take_along_axis(steps.cumsum(-1), ranks.argsort().argsort(), -1) - (54 if steep else 2))
    if level:
        logits = with_round_logsumexp(logits)
        logits[0] += level
        logits[-1] -= level
    ids = (mask_id + random_ids(rng, V, B, T, lowest=1)) % V
    for b, places in enumerate(blanks):
        ids[b, places] = mask_id
    return call(logits, ids, mask_id, k)


@question("mean_pool")
def test_mean_pool_example(check):
    hidden, real = floats([[[1, 2], [3, 6], [9, 9]]]), torch.tensor([[True, True, False]])
    check(lambda hw: hw.mean_pool(hidden, real), example=[[2, 4]])


FILLED = when("the padded positions do not hold zeros", 0.4, filling=1)
POOLING = (
    GRADIENTS,
    edge("padding stands before a real position", 0.2, padding="anywhere", B=4, T=[4, 6]),
    edge("a real position holds all zeros", zeros=True),
    large(filling=1e20, cost=0.1),
    thin(B=[1, 3, 4, 1], T=[6, 1, 7, 1], D=[3, 5, 1, 4]),
)


@cases(
    "mean_pool",
    FILLED,
    *(condition.only_within(FILLED) for condition in POOLING),
    long_axis(T=300),
    SECOND_CALL,
    knobs={"B": [2, 3, 4, 4], "T": [5, 6, 4, 9], "D": [3, 5, 4, 12]},
)
def test_mean_pool(rng, padding="at the end", filling=0, zeros=False, **sizes):
    B, T, D = sizes.values()
    hidden, real = randn(rng, B, T, D) + 0.5, real_tokens(B, T, padding)
    hidden[~real] *= filling
    if zeros:
        hidden[1, 2] = 0
    return call(hidden, real)


@cases(
    "classify_cls",
    thin(B=[1, 3, 6, 1], T=[4, 1, 3, 1], K=[3, 4, 1, 5]),
    large(level=1000, cost=0.1),
    GRADIENTS,
    SECOND_CALL,
)
def test_classify_cls(rng, B=[3, 2, 4, 4], T=[5, 3, 4, 9], D=[6, 7, 4, 12], K=[2, 5, 4, 6], level=0):
    p = {"pooler": linear_layer(rng, D, D), "classifier": linear_layer(rng, D, K)}
    p["pooler"]["bias"][:2] += floats([level, -level])
    return call(randn(rng, B, T, D), p)


@question("patchify")
def test_patchify_example(check):
    images = torch.arange(16, dtype=torch.float64).reshape(1, 1, 4, 4)
    expected = [[[0, 1, 4, 5], [2, 3, 6, 7], [8, 9, 12, 13], [10, 11, 14, 15]]]
    check(lambda hw: hw.patchify(images, 2), example=expected)


def random_images(rng, B, C, P, grid, raw):
    """`grid` counts the patches down and across. Raw pixels run from 0 to 255."""
    shape = B, C, grid[0] * P, grid[1] * P
    return floats(rng.randint(0, 256, shape)) if raw else randn(rng, *shape)


IMAGE = {
    "B": [2, 3, 2, 4],
    "C": [2, 3, 4, 3],
    "P": [2, 2, 3, 4],
    "grid": [(2, 2), (3, 3), (2, 2), (3, 3)],
    "raw": False,
}
OBLONG = when("the image is not square", 0.3, grid=[(2, 3), (4, 2)])
RAW = large(raw=True, cost=0.1)
THIN_IMAGE = thin(
    B=[1, 2, 4, 3, 1],
    P=[2, 1, 3, 2, 4],
    grid=[(2, 5), (3, 4), (1, 1), (3, 1), (1, 3)],
    C=[3, 4, 2, 1, 1],
    within=OBLONG,
)
COLOUR = when("there are several channels", 0.35, C=[2, 3, 5])


@cases(
    "patchify",
    either(COLOUR, when("there is one channel", 0.2, C=1)),
    OBLONG,
    RAW,
    THIN_IMAGE.only_within(OBLONG, COLOUR),
    GRADIENTS,
    SECOND_CALL,
    knobs=IMAGE,
)
def test_patchify(rng, **image):
    return call(random_images(rng, **image), image["P"])


def patch_weights(rng, D, C, P, grid, raw, **_):
    p = {"patch": linear_layer(rng, C * P * P, D), "cls": randn(rng, D), "positions": randn(rng, np.prod(grid) + 1, D)}
    p["patch"]["weight"] /= 256 if raw else 1
    return p


PLACED = when("the position embeddings are not 0", 0.45, first_placed=1)
CLS_PLACED = when("the class token's position embedding is not 0", 0.3, first_placed=0, within=PLACED)
PATCH_BIAS = when("the projection's bias is not 0", 0.3, biased=True)


@cases(
    "vit_embed",
    PLACED,
    CLS_PLACED,
    PATCH_BIAS,
    OBLONG,
    RAW,
    SECOND_CALL,
    GRADIENTS.only_within(PATCH_BIAS, CLS_PLACED),
    THIN_IMAGE.only_within(OBLONG, PATCH_BIAS, CLS_PLACED),
    knobs=IMAGE,
)
def test_vit_embed(rng, D=[5, 7, 5, 12], first_placed=None, biased=False, **image):
    p = patch_weights(rng, D, **image)
    p["positions"][:first_placed] = 0
    p["patch"]["bias"] *= biased
    return call(random_images(rng, **image), image["P"], p)


@cases(
    "vit_classify",
    *STACKED,
    many_blocks(eps=10.0),
    OBLONG,
    RAW,
    THIN_IMAGE,
    GRADIENTS.only_within(BLOCKS),
    thin(B=[6], K=1, width=(8, 1)),
    knobs=BLOCK | IMAGE,
)
def test_vit_classify(rng, depth=1, K=[5, 4, 6, 10], **knobs):
    (D, H), activation, eps = (knobs.pop(name) for name in BLOCK)
    p = {"embed": patch_weights(rng, D, **knobs), "blocks": [block_weights(rng, D) for _ in range(depth)]}
    p |= {"norm": norm_layer(rng, D), "classifier": linear_layer(rng, D, K)}
    return call(random_images(rng, **knobs), knobs["P"], p, H, activation, eps)
