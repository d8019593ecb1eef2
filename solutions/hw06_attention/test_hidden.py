"""The hidden tests of homework 6."""

import numpy as np
import pytest
import torch
from test_public import (
    ANGLE_ROUNDING,
    MASKS,
    attention_case,
    eighths,
    extreme_case,
    gradients,
    heads_case,
    heads_mask,
    limit_case,
    randn,
    random_mask,
)

question = pytest.mark.question


@question("softmax")
@pytest.mark.parametrize("shape", [(7,), (5, 5), (1, 4, 1), (2, 3, 4, 5)], ids=str)
def test_softmax_along_every_axis(check, rng, shape):
    x = 3 * randn(rng, *shape)
    check(lambda hw: hw.softmax(x))
    check(lambda hw: {f"dim={dim}": hw.softmax(x, dim) for dim in range(-len(shape), len(shape))})


@question("softmax")
@pytest.mark.parametrize("dim", [0, 1, -1])
def test_softmax_of_slices_far_apart(check, rng, dim):
    offsets = 1000.0 * rng.permutation(np.arange(-6, 6)).reshape(3, 4, 1)
    x = (eighths(rng, 3, 4, 5) + torch.from_numpy(offsets)).movedim(-1, dim).contiguous()
    dout = randn(rng, *x.shape)
    check(lambda hw: gradients(lambda x: hw.softmax(x, dim), {"x": x}, dout))


@question("softmax")
def test_softmax_with_gaps_and_ties(check, rng):
    x, dout = eighths(rng, 4, 5), randn(rng, 4, 5)
    x[0, :2] += 3000
    x[1, 2] -= 5000
    x[2, 1] = x[2, 4] = 2.5
    x[3] = 0
    check(lambda hw: gradients(hw.softmax, {"x": x}, dout))


@question("softmax")
@pytest.mark.parametrize("dim", [0, -1])
def test_softmax_with_minus_infinity(check, rng, dim):
    x = eighths(rng, 4, 6) + torch.tensor([[0], [-6000], [2000], [0]])
    x[~random_mask(rng, 4, 6)] = -np.inf
    x = x.movedim(-1, dim).contiguous()
    dout = randn(rng, *x.shape)
    check(lambda hw: gradients(lambda x: hw.softmax(x, dim), {"x": x}, dout))


@question("softmax")
def test_minus_infinity_gets_no_weight_at_all(check, rng):
    x = randn(rng, 3, 5).masked_fill(~random_mask(rng, 3, 5), -np.inf)
    check(lambda hw: {"weight is exactly 0": torch.as_tensor(hw.softmax(x)) == 0})


@question("causal_mask")
@pytest.mark.parametrize("sizes", [(1, 2), (2, 3), (3, 6), (6, 13), (33, 40), (131, 150)], ids=str)
def test_causal_mask(check, rng, sizes):
    n = int(rng.randint(*sizes))
    check(lambda hw: hw.causal_mask(n))


@question("padding_mask")
@pytest.mark.parametrize(("B", "max_len"), [(1, 6), (3, 7), (4, 4), (6, 30)])
def test_padding_mask_longer_than_every_sequence(check, rng, B, max_len):
    lengths = torch.from_numpy(rng.randint(1, max_len, B)).long()
    check(lambda hw: hw.padding_mask(lengths, max_len))


@question("padding_mask")
@pytest.mark.parametrize(
    ("lengths", "max_len"), [([3, 6, 1, 3, 5], 6), ([5, 5, 5], 5), ([1, 1, 1], 1), ([1], 1)], ids=str
)
def test_padding_mask_with_a_full_sequence(check, lengths, max_len):
    lengths = torch.tensor(lengths)
    check(lambda hw: hw.padding_mask(lengths, max_len))


@question("padding_mask")
def test_padding_mask_of_long_sequences(check, rng):
    lengths = torch.from_numpy(rng.randint(256, 300, 3)).long()
    check(lambda hw: hw.padding_mask(lengths, 300))


@question("scaled_dot_product_attention")
@pytest.mark.parametrize(
    ("leading", "Tq", "Tk", "d_k", "d_v"),
    [
        ((), 4, 6, 3, 5),
        ((3,), 6, 4, 5, 2),
        ((3, 3), 3, 3, 3, 3),
        ((2, 1, 3), 4, 5, 6, 2),
        ((1,), 1, 5, 6, 7),
        ((3,), 4, 5, 1, 3),
        ((2,), 3, 1, 4, 1),
    ],
    ids=str,
)
def test_attention_and_its_gradients(check, rng, leading, Tq, Tk, d_k, d_v):
    inputs = dict(zip("qkv", attention_case(rng, leading, Tq, Tk, d_k, d_v)))
    upstream, mask = (randn(rng, *leading, Tq, d_v), randn(rng, *leading, Tq, Tk)), random_mask(rng, *leading, Tq, Tk)
    if Tk == 1:  # The gradient of v is then a plain sum. Terms of one sign keep rounding small beside it.
        upstream = tuple(dout.abs() for dout in upstream)
    check(lambda hw: hw.scaled_dot_product_attention(*inputs.values(), None))
    check(lambda hw: gradients(hw.scaled_dot_product_attention, inputs, *upstream))
    check(lambda hw: gradients(lambda *qkv: hw.scaled_dot_product_attention(*qkv, mask), inputs, *upstream))


@question("scaled_dot_product_attention")
@pytest.mark.parametrize(("B", "H", "Tq", "Tk"), [(3, 2, 5, 4), (3, 3, 3, 3)])
def test_attention_masks_broadcast(check, rng, B, H, Tq, Tk):
    q, k, v = attention_case(rng, (B, H), Tq, Tk, 6, 2)
    for shape in [(Tk,), (1, Tk), (Tq, 1), (Tq, Tk), (H, Tq, Tk), (B, 1, Tq, Tk), (B, 1, 1, Tk), (1, H, 1, Tk)]:
        mask = random_mask(rng, *shape)
        check(lambda hw: hw.scaled_dot_product_attention(q, k, v, mask))


@question("scaled_dot_product_attention")
def test_attention_with_large_scores(check, rng):
    q, k, v, mask = extreme_case(rng, 5, 6)
    check(lambda hw: hw.scaled_dot_product_attention(q, k, v))
    check(lambda hw: hw.scaled_dot_product_attention(q, k, v, mask))


@question("scaled_dot_product_attention")
def test_attention_at_the_limits_of_the_scores(check, rng):
    q, k, v, mask = limit_case(rng, 3, 5)
    check(lambda hw: hw.scaled_dot_product_attention(q, k, v, mask))


@question("scaled_dot_product_attention")
def test_a_score_of_zero_is_not_masked(check, rng):
    (q, k, v), mask = attention_case(rng, (), 4, 5, 3, 2), random_mask(rng, 4, 5)
    q[1] = k[2] = 0
    mask[:, 2] = mask[3] = True
    check(lambda hw: hw.scaled_dot_product_attention(q, k, v, mask))


@question("scaled_dot_product_attention")
def test_hidden_keys_get_no_weight_at_all(check, rng):
    (q, k, v), mask = attention_case(rng, (), 3, 5, 4, 3), random_mask(rng, 3, 5)
    check(lambda hw: {"weight is exactly 0": torch.as_tensor(hw.scaled_dot_product_attention(q, k, v, mask)[1]) == 0})


HEAD_SHAPES = [(2, 4, 5, 3), (3, 3, 3, 3), (1, 2, 4, 5), (2, 1, 3, 4), (3, 2, 1, 4), (2, 5, 3, 1), (1, 1, 1, 1)]


@question("split_heads")
@pytest.mark.parametrize(("B", "H", "T", "d"), HEAD_SHAPES)
def test_split_heads(check, rng, B, H, T, d):
    x, dout = randn(rng, B, T, H * d), randn(rng, B, H, T, d)
    check(lambda hw: hw.split_heads(x, H))
    check(lambda hw: gradients(lambda x: hw.split_heads(x, H), {"x": x}, dout))


@question("merge_heads")
@pytest.mark.parametrize(("B", "H", "T", "d"), HEAD_SHAPES)
def test_merge_heads(check, rng, B, H, T, d):
    x, dout = randn(rng, B, H, T, d), randn(rng, B, T, H * d)
    check(lambda hw: hw.merge_heads(x))
    check(lambda hw: gradients(hw.merge_heads, {"x": x}, dout))


@question("multi_head_attention")
@pytest.mark.parametrize(
    ("B", "Tq", "Tk", "D", "H"),
    [
        pytest.param(3, 5, 4, 12, 2, id="every axis its own size"),
        pytest.param(2, 4, 5, 6, 2, id="B equals H"),
        pytest.param(3, 3, 3, 9, 3, id="every axis the same size"),
        pytest.param(1, 3, 5, 8, 2, id="one sequence"),
        pytest.param(3, 1, 4, 6, 3, id="one query"),
        pytest.param(2, 3, 1, 4, 2, id="one key"),
        pytest.param(2, 3, 4, 5, 1, id="one head"),
        pytest.param(2, 3, 5, 4, 4, id="heads of width one"),
    ],
)
def test_multi_head_attention_with_every_mask(check, rng, B, Tq, Tk, D, H):
    inputs = heads_case(rng, B, Tq, Tk, D)
    for kind in MASKS:
        optional = heads_mask(rng, kind, B, Tq, Tk)
        check(lambda hw: hw.multi_head_attention(*inputs.values(), H, *optional))


@question("multi_head_attention")
@pytest.mark.parametrize("mask", MASKS)
def test_multi_head_gradients(check, rng, mask):
    inputs, optional, dout = heads_case(rng, 2, 3, 4, 6), heads_mask(rng, mask, 2, 3, 4), randn(rng, 2, 3, 6)
    check(lambda hw: gradients(lambda *tensors: hw.multi_head_attention(*tensors, 2, *optional), inputs, dout))


@question("multi_head_attention")
def test_self_attention_with_causal_and_padding_masks(check, rng):
    inputs, dout = heads_case(rng, 2, 4, 4, 6), randn(rng, 2, 4, 6)
    del inputs["x_kv"]
    both = torch.ones(2, 4, 4).tril() == 1
    both[1, :, 2:] = False
    for mask in (None, both[0].clone(), both[:, 3:].clone(), both):
        check(lambda hw: gradients(lambda x, *w: hw.multi_head_attention(x, x, *w, 2, mask), inputs, dout))


@question("multi_head_attention")
def test_multi_head_attention_with_large_scores(check, rng):
    q, k, _, mask = extreme_case(rng, 3, 5)
    x_q, x_kv, identity = q.repeat(1, 1, 2), k.repeat(1, 1, 2), torch.eye(8, dtype=torch.float64)
    w_v, w_o = randn(rng, 8, 8), randn(rng, 8, 8) / 8
    w_v[::4] = 0  # The large features make the scores, and stay out of the values.
    check(lambda hw: hw.multi_head_attention(x_q, x_kv, identity, identity, w_v, w_o, 2, mask))


@question("multi_head_attention")
def test_self_attention_is_blind_to_order(observe, agree, rng):
    """Without a mask, reordering the tokens of self-attention reorders its output in the same way."""
    x, _, *weights = heads_case(rng, 2, 5, 5, 6).values()
    order = [3, 0, 4, 2, 1]
    shuffled = x[:, order].contiguous()
    before = observe(lambda hw: hw.multi_head_attention(x, x, *weights, 3))
    agree(observe(lambda hw: hw.multi_head_attention(shuffled, shuffled, *weights, 3)), before[:, order])


@question("binary_encoding")
@pytest.mark.parametrize(
    ("length", "bits"), [(1, 1), (2, 1), (1, 3), (4, 4), (8, 3), (33, 6), (270, 9), (7, 16), (1030, 13)]
)
def test_binary_encoding(check, length, bits):
    check(lambda hw: hw.binary_encoding(length, bits))


@question("binary_encoding")
def test_binary_encoding_of_any_size(check, rng):
    length, bits = int(rng.randint(17, 128)), int(rng.randint(7, 13))
    check(lambda hw: hw.binary_encoding(length, bits))


@question("sinusoidal_encoding")
@pytest.mark.parametrize(("length", "dim"), [(6, 10), (1, 4), (5, 2), (8, 8), (3, 16), (90, 24)])
def test_sinusoidal_encoding(check, rng, length, dim):
    base = float(rng.randint(2, 60)) + 0.5
    check(lambda hw: hw.sinusoidal_encoding(length, dim), atol=ANGLE_ROUNDING)
    check(lambda hw: hw.sinusoidal_encoding(length, dim, base), atol=ANGLE_ROUNDING)


@question("sinusoidal_encoding")
def test_sinusoidal_encoding_has_no_longest_length(check):
    """Only the shape is compared, because float32 angles this large are coarse."""
    check(lambda hw: {"shape": list(np.shape(hw.sinusoidal_encoding(5030, 2)))})
