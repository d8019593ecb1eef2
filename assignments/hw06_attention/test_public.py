"""The public tests of homework 6. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
import torch

question = pytest.mark.question
MASKS = ["none", "(Tq, Tk)", "(B, Tq, Tk)", "(B, 1, Tk)"]
# A float32 angle of 100 radians is uncertain in its fifth decimal, and so is its sine.
ANGLE_ROUNDING = 2e-4


def randn(rng, *shape):
    return torch.from_numpy(rng.randn(*shape))


def eighths(rng, *shape):
    """Multiples of 1/8 between -2 and 2, which stay exact in float32 when a large number is added."""
    return torch.from_numpy(rng.randint(-16, 17, shape) / 8)


def random_mask(rng, *shape):
    """Each row keeps a key, hides a key, and differs from the five rows before it. A lone key is kept."""
    if shape[-1] == 1:
        return torch.ones(shape, dtype=torch.bool)
    rows, remembered = [], 5 if shape[-1] > 2 else 1
    while len(rows) < np.prod(shape[:-1]):
        row = (rng.rand(shape[-1]) < 0.6).tolist()
        if any(row) and not all(row) and row not in rows[-remembered:]:
            rows.append(row)
    return torch.tensor(rows).reshape(shape)


def gradients(function, inputs, *upstream):
    """The gradient for each named input, given one for each output. It is zero where none arrives."""
    inputs = {name: tensor.clone().requires_grad_() for name, tensor in inputs.items()}
    result = function(*inputs.values())
    outputs = result if isinstance(result, tuple | list) else [result]
    if [getattr(output, "shape", None) for output in outputs] != [dout.shape for dout in upstream]:
        return {"result": result} | {f"gradient of {name}": torch.zeros_like(x) for name, x in inputs.items()}
    loss = sum((torch.as_tensor(output) * dout).sum() for output, dout in zip(outputs, upstream))
    if loss.requires_grad:
        loss.backward()
    found = {f"gradient of {name}": torch.zeros_like(x) if x.grad is None else x.grad for name, x in inputs.items()}
    return {"result": result} | found


def attention_case(rng, leading, Tq, Tk, d_k, d_v):
    return randn(rng, *leading, Tq, d_k), randn(rng, *leading, Tk, d_k), randn(rng, *leading, Tk, d_v)


def extreme_case(rng, Tq, Tk):
    """Rows of scores near 1600 and -1600 in turn, in which the first key lies far on the other side of zero."""
    q, k = eighths(rng, Tq, 4), eighths(rng, Tk, 4)
    q[:, 0], k[:, 0] = 50, 64
    q[1::2, 0], k[0, 0] = -50, -64
    mask = torch.ones(Tq, Tk, dtype=torch.bool)
    mask[:, 0] = False
    return q, k, randn(rng, Tk, 3), mask


def limit_case(rng, Tq, Tk):
    """The first key is hidden and scores 2000. The others score from -2000 to -1998."""
    q, k, v, mask = extreme_case(rng, Tq, Tk)
    q[:, 0], q[:, 1:] = 50, q[:, 1:].abs() / 2
    k[:, 0], k[:, 1:] = -80, k[:, 1:].abs() / 4
    k[0, 0], k[:2, 1:] = 80, 0
    return q, k, v, mask


def heads_case(rng, B, Tq, Tk, D):
    """Both inputs and the four weight matrices, by name."""
    weights = {name: randn(rng, D, D) / D**0.5 for name in ("w_q", "w_k", "w_v", "w_o")}
    return {"x_q": randn(rng, B, Tq, D), "x_kv": randn(rng, B, Tk, D)} | weights


def heads_mask(rng, kind, B, Tq, Tk):
    """The optional argument, as a list: empty if there is no mask."""
    shape = dict(zip(MASKS, [None, (Tq, Tk), (B, Tq, Tk), (B, 1, Tk)]))[kind]
    return [random_mask(rng, *shape)] if shape else []


@question("softmax")
def test_softmax_example(check):
    x = torch.tensor([14.0, 12.0], dtype=torch.float64)
    check(lambda hw: hw.softmax(x), example=[0.88, 0.12], within=0.005)


@question("softmax")
@pytest.mark.parametrize(
    ("shape", "dim"), [((3, 5), -1), ((4, 4), 1), ((3, 5), 0), ((2, 1, 4), -2), ((3, 4, 5, 6), 1)], ids=str
)
def test_softmax(check, rng, shape, dim):
    x = 2 * randn(rng, *shape)
    check(lambda hw: hw.softmax(x, dim))


@question("softmax")
def test_softmax_of_large_scores(check, rng):
    x = eighths(rng, 2, 4) + 1000
    check(lambda hw: hw.softmax(x))


@question("softmax")
@pytest.mark.parametrize("dim", [-1, 0])
def test_softmax_of_slices_far_apart(check, rng, dim):
    x = eighths(rng, 3, 4) + torch.tensor([[1000], [0], [-1000]])
    x = x if dim else x.T.contiguous()
    check(lambda hw: hw.softmax(x, dim))


@question("softmax")
def test_softmax_with_minus_infinity(check, rng):
    x, dout = randn(rng, 3, 4), randn(rng, 3, 4)
    x[0, 1] = x[2, 0] = x[2, 3] = -np.inf
    check(lambda hw: gradients(hw.softmax, {"x": x}, dout))


@question("softmax")
def test_softmax_gradients(check, rng):
    x, dout = randn(rng, 2, 3, 4), randn(rng, 2, 3, 4)
    check(lambda hw: gradients(hw.softmax, {"x": x}, dout))


@question("softmax")
def test_minus_infinity_gets_no_weight_at_all(check, rng):
    x = randn(rng, 2, 5).masked_fill(~random_mask(rng, 2, 5), -np.inf)
    check(lambda hw: {"weight is exactly 0": torch.as_tensor(hw.softmax(x)) == 0})


@question("causal_mask")
def test_causal_mask_example(check):
    check(lambda hw: hw.causal_mask(3), example=np.array([[1, 0, 0], [1, 1, 0], [1, 1, 1]], dtype=bool))


@question("causal_mask")
@pytest.mark.parametrize("n", [1, 4, 40, 130])
def test_causal_mask(check, n):
    check(lambda hw: hw.causal_mask(n))


@question("padding_mask")
def test_padding_mask_example(check):
    lengths = torch.tensor([3, 1])
    check(lambda hw: hw.padding_mask(lengths, 4), example=np.array([[[1, 1, 1, 0]], [[1, 0, 0, 0]]], dtype=bool))


@question("padding_mask")
@pytest.mark.parametrize(
    ("lengths", "max_len"), [([2, 5, 3], 5), ([2], 3), ([4, 4], 4), ([1, 1], 1), ([7, 30, 1, 12, 25, 7], 32)], ids=str
)
def test_padding_mask(check, lengths, max_len):
    lengths = torch.tensor(lengths)
    check(lambda hw: hw.padding_mask(lengths, max_len))


@question("padding_mask")
def test_padding_mask_of_long_sequences(check, rng):
    lengths = torch.from_numpy(rng.randint(256, 300, 2)).long()
    check(lambda hw: hw.padding_mask(lengths, 300))


@question("scaled_dot_product_attention")
def test_attention_lecture_example(check):
    """Dot products of 112 and 96, with keys of width 64. The values make the output repeat the weights."""
    q, v = torch.ones(1, 64, dtype=torch.float64), torch.eye(2, dtype=torch.float64)
    k = torch.tensor([[112 / 64] * 64, [96 / 64] * 64], dtype=torch.float64)
    weights = np.array([[0.88, 0.12]])
    check(lambda hw: hw.scaled_dot_product_attention(q, k, v), example=(weights, weights), within=0.005)


@question("scaled_dot_product_attention")
@pytest.mark.parametrize(
    ("leading", "Tq", "Tk", "d_k", "d_v"),
    [((), 3, 5, 4, 2), ((), 4, 4, 4, 4), ((2,), 3, 5, 6, 4), ((1,), 1, 4, 3, 1), ((2, 3), 4, 5, 7, 6)],
    ids=str,
)
def test_attention_without_a_mask(check, rng, leading, Tq, Tk, d_k, d_v):
    q, k, v = attention_case(rng, leading, Tq, Tk, d_k, d_v)
    check(lambda hw: hw.scaled_dot_product_attention(q, k, v))


@question("scaled_dot_product_attention")
@pytest.mark.parametrize("mask_shape", [(2, 3, 4, 5), (4, 5), (2, 1, 1, 5), (3, 4, 5), (5,)], ids=str)
def test_attention_with_a_mask(check, rng, mask_shape):
    (q, k, v), mask = attention_case(rng, (2, 3), 4, 5, 7, 6), random_mask(rng, *mask_shape)
    check(lambda hw: hw.scaled_dot_product_attention(q, k, v, mask))


@question("scaled_dot_product_attention")
def test_attention_with_large_scores(check, rng):
    q, k, v, mask = extreme_case(rng, 2, 5)
    check(lambda hw: hw.scaled_dot_product_attention(q, k, v, mask))


@question("scaled_dot_product_attention")
def test_attention_at_the_limits_of_the_scores(check, rng):
    q, k, v, mask = limit_case(rng, 2, 3)
    check(lambda hw: hw.scaled_dot_product_attention(q, k, v, mask))


@question("scaled_dot_product_attention")
def test_attention_gradients(check, rng):
    inputs, mask = dict(zip("qkv", attention_case(rng, (2,), 3, 5, 4, 6))), random_mask(rng, 3, 5)
    upstream = randn(rng, 2, 3, 6), randn(rng, 2, 3, 5)
    check(lambda hw: gradients(lambda *qkv: hw.scaled_dot_product_attention(*qkv, mask), inputs, *upstream))


@question("scaled_dot_product_attention")
def test_hidden_keys_get_no_weight_at_all(check, rng):
    (q, k, v), mask = attention_case(rng, (), 2, 5, 4, 3), random_mask(rng, 2, 5)
    check(lambda hw: {"weight is exactly 0": torch.as_tensor(hw.scaled_dot_product_attention(q, k, v, mask)[1]) == 0})


@question("split_heads")
def test_split_heads_example(check):
    x = torch.arange(12, dtype=torch.float64).reshape(1, 3, 4)
    expected = np.array([[[[0.0, 1], [4, 5], [8, 9]], [[2, 3], [6, 7], [10, 11]]]])
    check(lambda hw: hw.split_heads(x, 2), example=expected)


@question("split_heads")
@pytest.mark.parametrize(("B", "T", "D", "H"), [(2, 5, 12, 3), (2, 1, 6, 2), (3, 4, 5, 1), (3, 7, 24, 4)])
def test_split_heads(check, rng, B, T, D, H):
    x = randn(rng, B, T, D)
    check(lambda hw: hw.split_heads(x, H))


@question("split_heads")
def test_split_heads_gradients(check, rng):
    x, dout = randn(rng, 2, 5, 12), randn(rng, 2, 3, 5, 4)
    check(lambda hw: gradients(lambda x: hw.split_heads(x, 3), {"x": x}, dout))


@question("merge_heads")
@pytest.mark.parametrize("shape", [(1, 2, 3, 2), (2, 3, 5, 4), (2, 3, 1, 4), (3, 1, 4, 5), (3, 4, 7, 6)], ids=str)
def test_merge_heads(check, rng, shape):
    x = randn(rng, *shape)
    check(lambda hw: hw.merge_heads(x))


@question("merge_heads")
def test_merge_heads_gradients(check, rng):
    x, dout = randn(rng, 2, 3, 5, 4), randn(rng, 2, 5, 12)
    check(lambda hw: gradients(hw.merge_heads, {"x": x}, dout))


@question("multi_head_attention")
@pytest.mark.parametrize("mask", MASKS)
def test_cross_attention(check, rng, mask):
    inputs, optional = heads_case(rng, 2, 5, 6, 12), heads_mask(rng, mask, 2, 5, 6)
    check(lambda hw: hw.multi_head_attention(*inputs.values(), 3, *optional))


@question("multi_head_attention")
@pytest.mark.parametrize("mask", MASKS)
def test_as_many_sequences_as_heads_and_tokens(check, rng, mask):
    inputs, optional = heads_case(rng, 3, 3, 3, 6), heads_mask(rng, mask, 3, 3, 3)
    check(lambda hw: hw.multi_head_attention(*inputs.values(), 3, *optional))


@question("multi_head_attention")
@pytest.mark.parametrize(("B", "Tq", "H"), [(1, 3, 2), (2, 1, 3), (2, 3, 1)])
def test_one_sequence_query_or_head(check, rng, B, Tq, H):
    inputs, mask = heads_case(rng, B, Tq, 4, 6), random_mask(rng, B, Tq, 4)
    check(lambda hw: hw.multi_head_attention(*inputs.values(), H, mask))


@question("multi_head_attention")
def test_causal_self_attention(check, rng):
    x, _, *weights = heads_case(rng, 2, 5, 5, 8).values()
    mask = torch.tensor([[1, 0, 0, 0, 0], [1, 1, 0, 0, 0], [1, 1, 1, 0, 0], [1, 1, 1, 1, 0], [1, 1, 1, 1, 1]]) == 1
    check(lambda hw: hw.multi_head_attention(x, x, *weights, 4, mask))


@question("multi_head_attention")
def test_multi_head_gradients(check, rng):
    inputs, mask, dout = heads_case(rng, 2, 4, 5, 6), random_mask(rng, 4, 5), randn(rng, 2, 4, 6)
    check(lambda hw: gradients(lambda *tensors: hw.multi_head_attention(*tensors, 3, mask), inputs, dout))


@question("multi_head_attention")
def test_padded_queries_still_attend(check, rng):
    x, _, *weights = heads_case(rng, 2, 4, 4, 6).values()
    mask = torch.tensor([[[1, 1, 1, 0]], [[1, 1, 0, 0]]]) == 1
    check(lambda hw: hw.multi_head_attention(x, x, *weights, 3, mask))


@question("multi_head_attention")
def test_multi_head_attention_with_large_scores(check, rng):
    q, k, _, mask = extreme_case(rng, 2, 4)
    x_q, x_kv, identity = q.repeat(1, 1, 2), k.repeat(1, 1, 2), torch.eye(8, dtype=torch.float64)
    w_v, w_o = randn(rng, 8, 8), randn(rng, 8, 8) / 8
    w_v[::4] = 0  # The large features make the scores, and stay out of the values.
    check(lambda hw: hw.multi_head_attention(x_q, x_kv, identity, identity, w_v, w_o, 2, mask))


@question("binary_encoding")
def test_binary_encoding_lecture_example(check):
    codes = "0000 0001 0010 0011 0100 0101 0110 0111 1000 1001 1010 1011 1100 1101 1110 1111"
    check(lambda hw: hw.binary_encoding(16, 4), example=np.array([list(code) for code in codes.split()], dtype=float))


@question("binary_encoding")
@pytest.mark.parametrize(("length", "bits"), [(5, 3), (3, 5), (1, 2), (2, 1), (300, 16)])
def test_binary_encoding(check, length, bits):
    check(lambda hw: hw.binary_encoding(length, bits))


@question("sinusoidal_encoding")
def test_sinusoidal_encoding_lecture_example(check):
    rows = [[0, 1, 0, 1], [0.84, 0.54, 0.10, 1.0], [0.91, -0.42, 0.20, 0.98], [0.14, -0.99, 0.30, 0.96]]
    check(lambda hw: hw.sinusoidal_encoding(4, 4, 100.0), example=np.array(rows), within=0.005, atol=ANGLE_ROUNDING)


@question("sinusoidal_encoding")
@pytest.mark.parametrize(("length", "dim"), [(5, 8), (1, 6), (7, 2), (100, 32)])
def test_sinusoidal_encoding(check, length, dim):
    check(lambda hw: hw.sinusoidal_encoding(length, dim), atol=ANGLE_ROUNDING)


@question("sinusoidal_encoding")
def test_sinusoidal_encoding_with_another_base(check):
    check(lambda hw: hw.sinusoidal_encoding(9, 6, 12.5), atol=ANGLE_ROUNDING)


@question("sinusoidal_encoding")
def test_sinusoidal_encoding_has_no_longest_length(check):
    """Only the shape is compared, because float32 angles this large are coarse."""
    check(lambda hw: {"shape": list(np.shape(hw.sinusoidal_encoding(5020, 2)))})
