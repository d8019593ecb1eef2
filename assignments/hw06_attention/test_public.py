"""The public tests of homework 6. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
import torch

from hwkit.testing import GRADIENTS, SECOND_CALL, call, cases, either, floats, large, long_axis, randn, size_one, when

question = pytest.mark.question
THIN = size_one()
# A float32 angle of 100 radians is uncertain in its fifth decimal, and so is its sine.
ANGLE_ROUNDING = 2e-4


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


def mask_for(rng, axes, scores, extreme=None):
    """A mask with axes such as "B 1 Tk", lined up from the right with the shape of the scores."""
    if axes == "causal":
        return torch.from_numpy(np.tri(*scores[-2:]) == 1)
    shape = [1 if axis == "1" else size for axis, size in zip(axes.split()[::-1], scores[::-1])][::-1]
    mask = random_mask(rng, *shape)
    if extreme:
        mask[..., 0], mask[..., 1:] = False, True
    elif len(shape) > 1 and shape[-2] > 2:
        mask[..., -1, :] = True  # As in a causal mask, the last query sees every key.
    return mask


def extreme_scores(rng, kind, leading, Tq, Tk):
    """Queries and keys of width 4. The first key's score lies far from the others', on the other side of zero."""
    q, k = eighths(rng, *leading, Tq, 4), eighths(rng, *leading, Tk, 4)
    if kind == "at the limits":  # The first key scores 2000, and the others from -2000 to -1998.
        q, k = q.abs() / 2, k.abs() / 4
        q[..., 0], k[..., 0], k[..., 0, 0], k[..., :2, 1:] = 50, -80, 80, 0
    else:  # Rows near 1600 and -1600 in turn.
        q[..., 0], k[..., 0], q[..., 1::2, 0], k[..., 0, 0] = 50, 64, -50, -64
    return q, k


@question("softmax")
def test_softmax_example(check):
    x = floats([14, 12])
    check(lambda hw: hw.softmax(x), example=[0.88, 0.12], within=0.005)


AXES = when("x has more than two axes", 0.3, shape=[(2, 3, 4), (3, 4, 5, 6)], alone=True)
VECTOR = when("x has only one axis", 0.1, shape=(7,), alone=True)
DIM = when("dim is not -1", 0.4, dim=1, alone=True)
FIRST = when("dim is 0", 0.15, dim=0, within=DIM)
BACKWARDS = when("dim is below -1", 0.15, dim=-2, within=DIM, alone=True)
LARGE = large(level=[1000, -6000], cost=0.3)
APART = when(
    "scores lie thousands apart",
    0.15,
    {"apart": "slices"},
    {"apart": "scores"},
    level=1000,
    within=LARGE,
    worded="scores lie far apart",
)
HIDDEN = when("some scores are -inf", 0.15, hidden=True)
TIES = when("scores are equal", 0.1, ties=True, alone=True)


@cases(
    "softmax",
    *(AXES, VECTOR, DIM, FIRST, BACKWARDS, LARGE, APART, HIDDEN, TIES, GRADIENTS, SECOND_CALL),
    *(GRADIENTS.only_within(other) for other in (APART, HIDDEN, TIES)),
    HIDDEN.only_within(LARGE),
    GRADIENTS.using(shape=(3, 4, 5, 3), dim=[1, 2, 3]).only_within(DIM.only_within(AXES)),
    FIRST.only_within(DIM.only_within(AXES)),
    BACKWARDS.using(shape=(2, 3, 4, 5), dim=[-2, -3, -4]).only_within(DIM.only_within(AXES)),
    APART.using({"apart": "slices"}).only_within(LARGE.only_within(DIM.only_within(AXES))),
    FIRST.using({"dim": 0}).only_within(DIM.only_within(VECTOR)),
    THIN.using(shape=[(1, 4), (3, 1)]),
    THIN.using(shape=[(2, 1, 4), (1, 4, 1)]).only_within(DIM.only_within(AXES)),
)
def test_softmax(
    rng, shape=[(3, 5), (4, 4), (2, 6), (5, 3)], dim=[None, -1], level=0, apart=None, hidden=False, ties=False
):
    x = level + eighths(rng, *shape) if level else randn(rng, *shape, scale=2)
    slices = x.movedim(-1 if dim is None else dim, -1)  # A view: writing to it changes x.
    if apart == "slices":
        offsets = rng.permutation(np.linspace(-7000, 5000, slices[..., 0].numel()).round())
        slices += floats(offsets).view(*slices.shape[:-1], 1)
    if apart == "scores":
        slices[0, :2] += 3000
        slices[1, -1] -= 5000
    if ties:
        slices[0], slices[1, :2] = 0, 2.5 + slices[1].max()
    if hidden:
        slices[~random_mask(rng, *slices.shape)] = -np.inf
    made = call(x, *[dim] * (dim is not None))
    if hidden:
        return made.then(lambda weights: {"the result": weights, "weight is exactly 0": torch.as_tensor(weights) == 0})
    return made


@question("causal_mask")
def test_causal_mask_example(check):
    check(lambda hw: hw.causal_mask(3), example=np.array([[1, 0, 0], [1, 1, 0], [1, 1, 1]], dtype=bool))


@cases(
    "causal_mask",
    when("n is 1", 0.1, n=(1, 2), alone=True),
    long_axis({"n": (131, 150)}, {"n": (590, 601)}),
    SECOND_CALL,
)
def test_causal_mask(rng, n=[(2, 3), (3, 7), (7, 16), (16, 33), (33, 60)]):
    return call(int(rng.randint(*n)))


@question("padding_mask")
def test_padding_mask_example(check):
    lengths = torch.tensor([3, 1])
    check(lambda hw: hw.padding_mask(lengths, 4), example=np.array([[[1, 1, 1, 0]], [[1, 0, 0, 0]]], dtype=bool))


SPARE = when("max_len exceeds every length", 0.3, spare=[1, 3])


@cases(
    "padding_mask",
    SPARE,
    when("all the lengths are equal", 0.1, equal=True),
    THIN.using({"B": 1}, {"longest": 1, "equal": True}, {"B": 1, "longest": 1, "equal": True}),
    THIN.using(B=1).only_within(SPARE),
    long_axis(longest=300),
    SECOND_CALL,
)
def test_padding_mask(rng, B=[3, 4, 7, 6], longest=[5, 4, 6, 30], spare=0, equal=False):
    lengths = np.full(B, longest) if equal else rng.permutation([longest, 1, *rng.randint(1, longest, B)][:B])
    return call(torch.tensor(lengths, dtype=torch.int64), longest + spare)


@question("scaled_dot_product_attention")
def test_attention_worked_example(check):
    """Dot products of 112 and 96, with keys of width 64. The values make the output repeat the weights."""
    q, k, v = floats([[1] * 64]), floats([[112 / 64] * 64, [96 / 64] * 64]), floats([[1, 0], [0, 1]])
    weights = np.array([[0.88, 0.12]])
    check(lambda hw: hw.scaled_dot_product_attention(q, k, v), example=(weights, weights), within=0.005)


UNMASKED = when("there is no mask", 0.2, mask=None)
MASKED = when("there is a mask", 0.4, mask="A B H Tq Tk")
BATCH = when("there is one leading axis", 0.2, leading=[(2,), (3,)])
BATCHES = when("there are two leading axes", 0.2, leading=[(2, 3), (3, 2), (3, 3), (2, 2)])
OBLONG = when("Tq differs from Tk", 0.3, Tq=[3, 6], Tk=[5, 4])
VALUES = when("d_v differs from d_k", 0.2, d_v=[2, 7])
BROADCAST = when("the mask has to be broadcast", 0.15, mask=["Tk", "1 Tk", "Tk"], within=MASKED, alone=True)
BROADCASTS = ["Tq Tk", "H Tq Tk", "B 1 Tq Tk", "B 1 1 Tk", "1 H 1 Tk"]
EXTREME = large(extreme="both signs", d_k=4)


@cases(
    "scaled_dot_product_attention",
    either(UNMASKED, MASKED),
    either(when("there are no leading axes", 0.15, leading=()), BATCH, BATCHES),
    *(OBLONG, VALUES, BROADCAST, EXTREME, GRADIENTS, SECOND_CALL),
    BROADCAST.using(mask=BROADCASTS, leading=(3, 3), Tq=3).only_within(MASKED.only_within(BATCHES)),
    BROADCAST.using(mask=[*BROADCASTS, "Tq 1", "Tk"], leading=(3, 2)).only_within(
        OBLONG.only_within(MASKED.only_within(BATCHES))
    ),
    EXTREME.using(extreme=["at the limits", "both signs", "at the limits"]).only_within(MASKED),
    when("there are three leading axes", 0.1, leading=[(2, 2, 3), (2, 1, 3)], alone=True),
    when("a score is exactly 0", 0.1, zeros=True, within=MASKED, alone=True),
    when("a hidden key's weight must be exactly 0", 0.1, exact=True, within=MASKED, alone=True, is_cause=False),
    GRADIENTS.only_within(MASKED.only_within(VALUES.only_within(OBLONG))),
    THIN.using({"d_k": 1}, {"Tq": 1}),
    THIN.using({"Tq": [1, 1]}, {"Tk": [1, 1]}).only_within(OBLONG),
    THIN.using(d_v=1).only_within(VALUES),
    THIN.using(leading=(1,)).only_within(BATCH),
    THIN.using(leading=[(2, 1), (1, 3)]).only_within(BATCHES),
    knobs={"Tq": [3, 4, 3, 5], "Tk": None, "d_k": [4, 4, 3, 6], "d_v": None},
)
def test_attention(rng, Tq, Tk, d_k, d_v, leading=(), mask=None, extreme=None, zeros=False, exact=False):
    Tk = Tk or Tq
    q, k, v = randn(rng, *leading, Tq, d_k), randn(rng, *leading, Tk, d_k), randn(rng, *leading, Tk, d_v or d_k)
    if extreme:
        q, k = extreme_scores(rng, extreme, leading, Tq, Tk)
    if zeros:
        q[..., 1, :] = k[..., 2, :] = 0
    made = call(q, k, v, mask_for(rng, mask, (*leading, Tq, Tk), extreme)) if mask else call(q, k, v)
    if exact:
        return made.then(lambda results: {"is exactly 0": tuple(torch.as_tensor(x) == 0 for x in results)})
    return made


@question("split_heads")
def test_split_heads_example(check):
    x = torch.arange(12, dtype=torch.float64).reshape(1, 3, 4)
    expected = np.array([[[[0.0, 1], [4, 5], [8, 9]], [[2, 3], [6, 7], [10, 11]]]])
    check(lambda hw: hw.split_heads(x, 2), example=expected)


HEADS = {"B": [2, 3, 3, 3], "H": [3, 2, 3, 4], "T": [4, 5, 3, 7], "d": [2, 4, 3, 6]}
MOVING = (size_one(*HEADS), GRADIENTS, THIN.using({"H": 1}, {"T": 1}).only_within(GRADIENTS), SECOND_CALL)


@cases("split_heads", *MOVING, knobs=HEADS)
def test_split_heads(rng, B, H, T, d):
    return call(randn(rng, B, T, H * d), H)


@cases("merge_heads", *MOVING, knobs=HEADS)
def test_merge_heads(rng, B, H, T, d):
    return call(randn(rng, B, H, T, d))


SHARED = when("the mask has shape (Tq, Tk)", 0.2, mask=["Tq Tk", "Tq Tk", "Tq Tk", "causal"])
EACH_ITS_OWN = when("each sequence has its own mask", 0.3, mask="B Tq Tk")
PADDING = when("the mask has shape (B, 1, Tk)", 0.15, mask=["B 1 Tk"] * 3, within=EACH_ITS_OWN)
CROSS = when("x_kv differs from x_q", 0.35, cross=True, alone=True)
LENGTHS = when("Tq differs from Tk", 0.2, Tk=[6, 3], within=CROSS)
PROJECTED = when("w_o is not the identity", 0.4, projected=True)
LOPSIDED = when("the weight matrices are not symmetric", 0.35, symmetric=False)
# A matrix that is left out or transposed has a wrong gradient too, and that must not cost a second time.
GENERAL = LOPSIDED.only_within(PROJECTED)


@cases(
    "multi_head_attention",
    either(UNMASKED, SHARED, EACH_ITS_OWN),
    *(PADDING, CROSS, LENGTHS, PROJECTED, LOPSIDED, SECOND_CALL),
    GRADIENTS.using(output_only=True).only_within(GENERAL),
    GRADIENTS.using(output_only=True).only_within(LENGTHS.only_within(CROSS.only_within(GENERAL))),
    GRADIENTS.using(output_only=True).only_within(PADDING.only_within(EACH_ITS_OWN.only_within(GENERAL))),
    EXTREME.using({"extreme": ["both signs"] * 3, "H": 2, "d": 4}).only_within(CROSS),
    THIN.using(*({axis: [1] * 3} for axis in "BHd")),  # Once with each kind of mask.
    THIN.using({"T": [1] * 3}, {"Tk": [1] * 3}).only_within(LENGTHS),
    THIN.using({"B": 1}, {"H": 1}).only_within(PADDING),
    knobs=HEADS | {"H": [3, 2, 3, 3], "T": [4, 5, 3, 5], "d": [2, 4, 3, 4], "Tk": None},
)
def test_multi_head(
    rng, B, H, T, d, Tk, mask=None, cross=False, projected=False, symmetric=True, extreme=None, output_only=False
):
    D, Tk = H * d, Tk or T
    x_q = randn(rng, B, T, D)
    x_kv = randn(rng, B, Tk, D) if cross else x_q
    weights = [randn(rng, D, D, scale=D**-0.5) for _ in range(4)]
    w_q, w_k, w_v, w_o = [(w + w.T) / 2**0.5 for w in weights] if symmetric else weights
    if extreme:
        x_q, x_kv = (x.repeat(1, 1, H) for x in extreme_scores(rng, extreme, [B], T, Tk))
        w_q, w_k = floats(np.eye(D)), floats(np.eye(D))
        w_v[::d] = w_v[:, ::d] = 0  # The large features make the scores, and stay out of the values.
    arguments = x_q, x_kv, w_q, w_k, w_v, w_o if projected else floats(np.eye(D)), H
    made = call(*arguments, mask_for(rng, mask, (B, T, Tk), extreme)) if mask else call(*arguments)
    # Weights that are returned as well are charged elsewhere, and stay out of the gradient.
    return made.then(lambda result: result[0] if isinstance(result, tuple) else result) if output_only else made


@question("binary_encoding")
def test_binary_encoding_worked_example(check):
    codes = "0000 0001 0010 0011 0100 0101 0110 0111 1000 1001 1010 1011 1100 1101 1110 1111"
    check(lambda hw: hw.binary_encoding(16, 4), example=np.array([list(code) for code in codes.split()], dtype=float))


LAYOUT = when("the order of the columns and the number of rows are checked", 0.4, layout=True, is_cause=False)
ZEROS = when("there are more bits than the positions need", 0.2, spare=[1, 2, 10], within=LAYOUT)


@cases(
    "binary_encoding",
    *(LAYOUT, ZEROS, SECOND_CALL.using({}).only_within(LAYOUT)),
    when("length is 2 ** bits", 0.1, length=[4, 8, 64], within=LAYOUT),
    THIN.using(bits=1, length=[1, 2]).only_within(LAYOUT),
    THIN.using(bits=1, length=1).only_within(ZEROS),
    long_axis(bits=9, within=LAYOUT),
    long_axis({"bits": 9, "spare": 7}, {"bits": 11, "length": 1030, "spare": 2}, within=ZEROS),
)
def test_binary_encoding(rng, bits=[3, 4, 6, 7], length=None, spare=0, layout=False):
    length = length or int(rng.randint(2 ** (bits - 1) + 1, 2**bits))
    made = call(length, max(1, (length - 1).bit_length()) + spare)

    def tidied(table):
        """The rows that were asked for, with the columns sorted. A right answer stays as it is."""
        table = np.asarray(table)
        return table[:length, np.lexsort(table[:length][::-1])] if table.ndim == 2 and table.size else table

    return made if layout else made.then(tidied)


@question("sinusoidal_encoding")
def test_sinusoidal_encoding_worked_example(check):
    rows = [[0, 1, 0, 1], [0.84, 0.54, 0.10, 1.0], [0.91, -0.42, 0.20, 0.98], [0.14, -0.99, 0.30, 0.96]]
    check(lambda hw: hw.sinusoidal_encoding(4, 4, 100.0), example=np.array(rows), within=0.005, atol=ANGLE_ROUNDING)


ORDER = when("the order of the columns is checked", 0.5, ordered=[True] * 4, is_cause=False)
BASE = when("base is given", 0.3, base=True)


@cases(
    "sinusoidal_encoding",
    *(ORDER, BASE, SECOND_CALL.using({"length": (8, 9), "dim": 8}).only_within(BASE)),
    when("there is one position or one frequency", 0.1, {"length": (1, 2)}, {"dim": 2}, within=ORDER),
    long_axis(length=(5020, 5040), dim=2),
    atol=ANGLE_ROUNDING,
)
def test_sinusoid(rng, length=[(3, 7), (5, 12), (3, 16), (70, 101)], dim=[4, 6, 16, 32], base=False, ordered=False):
    length = int(rng.randint(*length))
    made = call(length, dim, *[rng.randint(2, 60) + 0.5] * base)
    if length > 5000:  # Float32 angles this large are coarse.
        return made.then(lambda table: {"the length of each axis longer than 1": np.squeeze(np.asarray(table)).shape})
    return made if ordered else made.then(lambda table: {"the result with each row sorted": np.sort(table)})
