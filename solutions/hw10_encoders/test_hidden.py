"""The hidden tests of homework 10."""

import pytest
import torch
import torch.nn.functional as F
from test_public import (
    ACTIVATIONS,
    bert_alone_and_padded,
    bert_case,
    blanks_case,
    block_weights,
    cls_case,
    each,
    gradients,
    image_case,
    influence,
    loss_case,
    masking_case,
    masking_counts,
    masking_grid,
    mlm_case,
    randn,
    random_real,
    small_case,
    text_case,
    vit_case,
    with_raw_pixels,
    with_round_logsumexp,
)

question = pytest.mark.question


@question("mask_tokens")
@pytest.mark.parametrize(
    ("B", "T", "special", "mask_id", "rate"),
    [(4, 11, [8, 3], 0, 0.7), (1, 13, [], 5, 1.0), (6, 1, [1], 7, 0.9), (1, 1, [], 2, 1.0), (6, 40, [0, 4, 6], 6, 0.3)],
)
def test_mask_tokens(check, rng, B, T, special, mask_id, rate):
    case = masking_case(rng, B, T)
    check(lambda hw: hw.mask_tokens(*case, special, mask_id, rate))


@question("mask_tokens")
def test_mask_tokens_on_the_boundaries(check, rng):
    # The replacements are the token itself, a special token and an ordinary one. One token is already [MASK].
    u_action = [0.0, 0.7999, 0.8, 0.8999, 0.9, 0.9999]
    case = masking_grid(rng, [0, 2, 4, 5], [0.0, 0.1499, 0.15], u_action, [5, 2, 9])
    check(lambda hw: hw.mask_tokens(*case, [2], 4))


@question("mask_tokens")
def test_mask_tokens_at_the_extreme_rates(check, rng):
    case = masking_grid(rng, [1, 6], [0.0, 0.9999], [0.4, 0.85, 0.95], [8])
    check(lambda hw: [hw.mask_tokens(*case, [1], 3, rate) for rate in (0.0, 1.0)])


@question("mask_tokens")
def test_mask_tokens_may_choose_nothing_in_a_row(check, rng):
    ids, u_choose, u_action, others = masking_case(rng, 3, 9)
    ids[0], u_choose[1], u_choose[2] = 1, 0.5 + u_choose[1] / 2, u_choose[2] / 4
    check(lambda hw: hw.mask_tokens(ids, u_choose, u_action, others, [1], 3, 0.4))


@question("mask_tokens")
def test_mask_tokens_proportions(observe, rng):
    """15% of the tokens are chosen. Of those, 80% are masked, 10% replaced and 10% kept."""
    assert masking_counts(observe, rng) == [30, 24, 3, 27]


@question("masked_loss")
@pytest.mark.parametrize(("B", "T", "V"), [(3, 6, 5), (1, 5, 8), (3, 1, 4), (1, 1, 6), (4, 8, 11)])
def test_masked_loss(check, rng, B, T, V):
    logits, targets, chosen = loss_case(rng, B, T, V)
    logits.scatter_(2, targets[..., None], -1.0)  # Never a loss so near 0 that its digits are all rounding.
    logits[..., -1] = logits[..., -1].abs()
    if B > 1 and T == 1:
        chosen[0] = False  # With all rows chosen, broadcasting (B,) against (B, 1) would look like a plain sum.
    check(lambda hw: hw.masked_loss(logits, targets, chosen))


@question("masked_loss")
def test_masked_loss_with_large_logits(check, rng):
    logits, targets, chosen = loss_case(rng, 3, 5, 6)
    logits[1, 3, (targets[1, 3] + 2) % 6] += 1000
    logits[0] -= 1000
    check(lambda hw: hw.masked_loss(logits, targets, chosen))


@question("masked_loss")
@pytest.mark.parametrize("empty_rows", [[1], [0, 1, 2]])
def test_masked_loss_with_empty_rows(check, rng, empty_rows):
    logits, targets, chosen = loss_case(rng, 3, 6, 4)
    chosen[empty_rows] = False
    check(lambda hw: hw.masked_loss(logits, targets, chosen))


@question("masked_loss")
def test_masked_loss_counts_every_token_id(check, rng):
    logits, targets, chosen = loss_case(rng, 2, 5, 7)
    chosen[:] = True
    check(lambda hw: hw.masked_loss(logits, targets, chosen))


@question("masked_loss")
def test_masked_loss_gradient(check, rng):
    logits, targets, chosen = loss_case(rng, 4, 6, 5)
    check(gradients(rng, "masked_loss", (), logits=logits, targets=targets, chosen=chosen))


@question("bert_embed")
@pytest.mark.parametrize(
    ("B", "T", "D", "T_max", "S", "eps"),
    [
        (3, 6, 10, 8, 2, 1e-12),
        (1, 5, 7, 5, 3, 0.4),
        (4, 1, 6, 3, 2, 0.05),
        (1, 1, 9, 2, 1, 0.2),
        (5, 5, 8, 7, 4, 1e-5),
        (4, 8, 12, 14, 2, 0.7),
    ],
)
def test_bert_embed(check, rng, B, T, D, T_max, S, eps):
    case = text_case(rng, B, T, D, T_max, S)
    check(lambda hw: hw.bert_embed(*case, eps))


@question("bert_embed")
def test_bert_embed_gradients(check, rng):
    ids, segments, p = text_case(rng, 4, 6, 7, 9, 3)
    check(gradients(rng, "bert_embed", (4, 6, 7), ids=ids, segments=segments, p=p, eps=0.2))


@question("encoder_block")
@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize(
    ("B", "T", "D", "heads", "activation", "eps", "padded"),
    [
        (3, 5, 12, 2, "gelu", 1e-12, True),
        (2, 6, 12, 4, "tanh", 0.4, False),
        (4, 4, 9, 3, "relu", 0.1, True),
        (1, 1, 8, 1, "gelu", 0.3, True),
    ],
)
def test_encoder_block(check, rng, B, T, D, heads, activation, eps, padded, norm_first):
    x, p, f = randn(rng, B, T, D), block_weights(rng, D, 11), ACTIVATIONS[activation]
    real = random_real(rng, B, T) if padded else None
    check(lambda hw: hw.encoder_block(x, real, p, heads, f, eps, norm_first))


@question("encoder_block")
@pytest.mark.parametrize("norm_first", [False, True])
def test_encoder_block_gradients(check, rng, norm_first):
    inputs = {"x": randn(rng, 2, 6, 9), "real": random_real(rng, 2, 6), "p": block_weights(rng, 9)}
    options = {"num_heads": 3, "activation": torch.tanh, "eps": 0.2, "norm_first": norm_first}
    check(gradients(rng, "encoder_block", (2, 6, 9), **inputs, **options))


@question("encoder_block")
def test_encoder_block_sees_both_directions(observe, rng):
    """Changing any one position changes the output at every position, before it and after it."""
    assert influence(observe, rng, 4, True).min() > 1e-4


@question("encoder_block")
def test_encoder_block_ignores_padding(observe, agree, rng):
    """What the padded positions hold makes no difference at the real ones."""
    x, real, p = randn(rng, 3, 5, 8), random_real(rng, 3, 5), block_weights(rng, 8)
    other = torch.where(real[..., None], x, 10 * randn(rng, 3, 5, 8))
    first, second = observe(lambda hw: [hw.encoder_block(h, real, p, 2, F.gelu, 1e-5, False) for h in (x, other)])
    agree(first[real.numpy()], second[real.numpy()])


@question("bert_encode")
@pytest.mark.parametrize(
    ("B", "T", "D", "depth", "heads", "activation", "eps"),
    [
        (4, 5, 12, 3, 2, "gelu", 1e-12),
        (1, 6, 9, 1, 3, "relu", 0.4),
        (3, 1, 8, 2, 1, "tanh", 0.2),
        (3, 3, 8, 4, 4, "relu", 0.1),
    ],
)
def test_bert_encode(check, rng, B, T, D, depth, heads, activation, eps):
    case, f = bert_case(rng, B, T, D, depth), ACTIVATIONS[activation]
    check(lambda hw: hw.bert_encode(*case, heads, f, eps))


@question("bert_encode")
def test_bert_encode_gradients(check, rng):
    inputs = dict(zip(["ids", "segments", "real", "p"], bert_case(rng, 2, 6, 9, 2)))
    check(gradients(rng, "bert_encode", (2, 6, 9), **inputs, num_heads=3, activation=torch.tanh, eps=0.2))


@question("bert_encode")
def test_bert_encode_ignores_padding(observe, agree, rng):
    """Padding after a sentence leaves the sentence's vectors as they were."""
    agree(*bert_alone_and_padded(observe, rng, 3, 4))


@question("mlm_logits")
@pytest.mark.parametrize(
    ("B", "T", "D", "V", "activation", "eps"),
    [
        (3, 4, 10, 13, "gelu", 1e-12),
        (1, 5, 7, 4, "tanh", 0.4),
        (2, 1, 6, 9, "relu", 0.2),
        (1, 1, 9, 5, "gelu", 0.6),
        (2, 3, 8, 8, "tanh", 0.05),
    ],
)
def test_mlm_logits(check, rng, B, T, D, V, activation, eps):
    case, f = mlm_case(rng, B, T, D, V), ACTIVATIONS[activation]
    check(lambda hw: hw.mlm_logits(*case, f, eps))


@question("mlm_logits")
def test_mlm_logits_gradients(check, rng):
    hidden, tokens, p = mlm_case(rng, 3, 4, 7, 9)
    check(gradients(rng, "mlm_logits", (3, 4, 9), hidden=hidden, tokens=tokens, p=p, activation=F.gelu, eps=0.2))


@question("fill_mask")
@pytest.mark.parametrize(
    ("T", "V", "mask_id", "k", "blanks"),
    [
        (6, 9, 4, 2, [[], [2, 5], [0]]),
        (5, 7, 0, 1, [[3]]),
        (3, 6, 5, 6, [[0, 1, 2], [1]]),
        (1, 5, 2, 4, [[0], [], [0]]),
        (4, 8, 1, 1, [[3], [0]]),
        (8, 12, 7, 5, [[4, 7], [1], [], [0, 2, 6]]),
    ],
)
def test_fill_mask(check, rng, T, V, mask_id, k, blanks):
    case = blanks_case(rng, T, V, mask_id, blanks)
    check(lambda hw: hw.fill_mask(*case, mask_id, k))


@question("fill_mask")
def test_fill_mask_with_large_logits(check, rng):
    logits, ids = blanks_case(rng, 5, 7, 6, [[0], [4], [2]])
    logits = with_round_logsumexp(logits)
    logits[0] -= 990
    logits[2] += 990
    check(lambda hw: hw.fill_mask(logits, ids, 6, 4))


@question("mean_pool")
@pytest.mark.parametrize(("B", "T", "D"), [(3, 6, 5), (1, 5, 4), (3, 1, 6), (4, 4, 4), (3, 7, 1), (4, 8, 11)])
def test_mean_pool(check, rng, B, T, D):
    hidden, real = randn(rng, B, T, D), random_real(rng, B, T)
    check(lambda hw: hw.mean_pool(hidden, real))


@question("mean_pool")
def test_mean_pool_with_huge_padding_and_a_real_zero(check, rng):
    hidden, real = randn(rng, 3, 6, 4), random_real(rng, 3, 6)
    hidden[~real] *= 1e20
    hidden[1, 2] = 0
    check(lambda hw: hw.mean_pool(hidden, real))


@question("mean_pool")
def test_mean_pool_gradient(check, rng):
    check(gradients(rng, "mean_pool", (4, 3), hidden=randn(rng, 4, 6, 3), real=random_real(rng, 4, 6)))


@question("classify_cls")
@pytest.mark.parametrize(
    ("B", "T", "D", "K"), [(4, 6, 7, 2), (1, 3, 6, 5), (3, 1, 5, 4), (6, 4, 8, 1), (4, 4, 4, 4), (3, 8, 12, 6)]
)
def test_classify_cls(check, rng, B, T, D, K):
    case = cls_case(rng, B, T, D, K)
    check(lambda hw: hw.classify_cls(*case))


@question("classify_cls")
def test_classify_cls_gradients(check, rng):
    hidden, p = cls_case(rng, 4, 6, 5, 3)
    check(gradients(rng, "classify_cls", (4, 3), hidden=hidden, p=p))


@question("patchify")
@pytest.mark.parametrize(
    ("B", "C", "H", "W", "P"),
    [
        (2, 3, 8, 10, 2),
        (1, 2, 12, 6, 3),
        (3, 1, 4, 12, 4),
        (2, 4, 5, 3, 1),
        (1, 3, 5, 5, 5),
        (3, 2, 6, 2, 2),
        (2, 2, 4, 4, 2),
    ],
)
def test_patchify(check, rng, B, C, H, W, P):
    images = randn(rng, B, C, H, W)
    check(lambda hw: hw.patchify(images, P))


@question("patchify")
def test_patchify_gradient(check, rng):
    check(gradients(rng, "patchify", (1, 6, 18), images=randn(rng, 1, 2, 9, 6), patch_size=3))


@question("vit_embed")
@pytest.mark.parametrize(
    ("B", "C", "H", "W", "P", "D"),
    [(4, 3, 6, 8, 2, 5), (1, 2, 9, 6, 3, 8), (3, 1, 4, 4, 4, 7), (2, 3, 4, 5, 1, 6), (4, 1, 2, 6, 2, 4)],
)
def test_vit_embed(check, rng, B, C, H, W, P, D):
    case = image_case(rng, B, C, H, W, P, D)
    check(lambda hw: hw.vit_embed(*case))


@question("vit_embed")
def test_vit_embed_gradients(check, rng):
    images, P, p = image_case(rng, 4, 3, 6, 2, 2, 7)
    check(gradients(rng, "vit_embed", (4, 4, 7), images=images, patch_size=P, p=p))


@question("vit_classify")
@pytest.mark.parametrize(
    ("sizes", "heads", "activation", "eps"),
    [
        ((4, 3, 6, 4, 2, 12, 3, 5), 2, "gelu", 1e-12),
        ((1, 2, 3, 9, 3, 9, 1, 6), 3, "relu", 0.4),
        ((5, 1, 4, 4, 4, 8, 2, 1), 1, "tanh", 0.2),
        ((2, 3, 1, 5, 1, 8, 4, 6), 4, "relu", 0.1),
    ],
)
def test_vit_classify(check, rng, sizes, heads, activation, eps):
    case, f = vit_case(rng, *sizes), ACTIVATIONS[activation]
    check(lambda hw: hw.vit_classify(*case, heads, f, eps))


@question("vit_classify")
def test_vit_classify_gradients(check, rng):
    inputs = dict(zip(["images", "patch_size", "p"], vit_case(rng, 4, 2, 6, 3, 3, 9, 2, 5)))
    check(gradients(rng, "vit_classify", (4, 5), **inputs, num_heads=3, activation=torch.tanh, eps=0.2))


@each(["patchify", "vit_embed", "vit_classify"])
def test_pixels_up_to_255(check, rng, name):
    images, P, *rest = small_case(rng, name, 3, 4)
    images = with_raw_pixels(rng, images, *rest[:1])
    check(lambda hw: getattr(hw, name)(images, P, *rest))


@question("encoder_block")
@pytest.mark.parametrize("padded", [False, True])
def test_encoder_block_with_a_real_zero(check, rng, padded):
    x, p = randn(rng, 3, 4, 8), block_weights(rng, 8)
    x[1, 1] = 0
    real = random_real(rng, 3, 4) if padded else None
    check(lambda hw: hw.encoder_block(x, real, p, 2, F.gelu, 0.1, False))


@question("bert_encode")
def test_bert_encode_with_many_blocks(check, rng):
    case = bert_case(rng, 1, 4, 6, 13)
    check(lambda hw: hw.bert_encode(*case, 2, torch.tanh, 1.0))


@question("vit_classify")
def test_vit_classify_with_many_blocks(check, rng):
    case = vit_case(rng, 1, 1, 2, 8, 2, 6, 13, 5)
    check(lambda hw: hw.vit_classify(*case, 2, torch.tanh, 10.0))


@question("fill_mask")
def test_fill_mask_ranks_very_unlikely_tokens(check, rng):
    _, ids = blanks_case(rng, 4, 9, 3, [[0, 2], [1]])
    logits = torch.from_numpy(-6.0 * rng.rand(2, 4, 9).argsort(axis=-1))
    check(lambda hw: hw.fill_mask(logits, ids, 3, 9))


@question("mean_pool")
def test_mean_pool_of_long_rows(check, rng):
    hidden, real = randn(rng, 2, 290, 2) + 1, random_real(rng, 2, 290)
    check(lambda hw: hw.mean_pool(hidden, real))


@question("classify_cls")
def test_classify_cls_with_a_saturated_tanh(check, rng):
    hidden, p = cls_case(rng, 3, 4, 6, 5)
    p["pooler"]["bias"][:2] += torch.tensor([1000, -1000])
    check(lambda hw: hw.classify_cls(hidden, p))
