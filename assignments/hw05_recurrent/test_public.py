"""The public tests of homework 5. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest

from hwkit.testing import SECOND_CALL, call, cases, either, large, size_one, when

question = pytest.mark.question


def thin(*settings, within=None):
    return when("an axis has size 1", 0.1, *settings, within=within, alone=True)


def signs(rng, *shape):
    """Numbers of both signs, from 1 to 2 in size."""
    return rng.uniform(1, 2, shape) * rng.choice([-1, 1], shape)


def lookup(rng, N, T, D, gap, lowest, unused, repeats, pool):
    """Tokens and a table. The id `lowest` occurs, and the `unused` highest ones do not."""
    tokens = rng.randint(pool, size=(N, T)) if pool else gap * rng.permutation(N * T).reshape(N, T)
    if repeats:  # Within a sequence and between sequences, but never within a step.
        tokens[:, -1], tokens[:, 1] = tokens[:, 0], np.roll(tokens[:, 0], 1)
    tokens += lowest - tokens.min()
    return tokens, rng.randn(tokens.max() + 1 + unused, D)


LOOKUP = {"N": [2, 3, 3, 4], "T": [4, 5, 3, 6], "D": [3, 2, 3, 5], "gap": [1, 2], "pool": 0}
LOOKUP |= {"lowest": 1, "unused": 0, "repeats": False}
TOKEN_ZERO = when("token 0 occurs", 0.15, lowest=0)
UNUSED = when("the highest ids do not occur", 0.15, unused=[1, 3], alone=True)
VOCABULARY = when("the vocabulary is large", 0.1, lowest=260, alone=True)
REPEATS = when("a token occurs more than once", 0.5, repeats=True)
IN_A_STEP = when("a token repeats within a step", 0.3, N=[4, 8], T=[4, 12], D=[4, 6], pool=[3, 7], within=REPEATS)
LOOKUPS = (
    REPEATS,
    IN_A_STEP,
    TOKEN_ZERO,
    UNUSED,
    VOCABULARY,
    size_one("N", "T", "D"),
    thin({"N": 1, "T": 1}, within=TOKEN_ZERO),
    thin({"N": 1}, {"D": 1}, within=REPEATS),
    thin({"N": 4, "T": 1, "pool": 2, "repeats": False}, within=IN_A_STEP),
    SECOND_CALL,
)
TOKENS, TABLE = np.array([[2, 0, 2]]), np.array([[0.5, 1.5], [2.5, 3.5], [4.5, 5.5]])


@question("embedding_forward")
def test_embedding_forward_example(check):
    check(lambda hw: hw.embedding_forward(TOKENS, TABLE), example=[[[4.5, 5.5], [0.5, 1.5], [4.5, 5.5]]])


@cases("embedding_forward", *LOOKUPS, knobs=LOOKUP)
def test_embedding_forward(rng, **shape):
    return call(*lookup(rng, **shape))


@question("embedding_backward")
def test_embedding_backward_example(check):
    dout = np.array([[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]])
    check(lambda hw: hw.embedding_backward(dout, TOKENS, TABLE), example=[[3, 4], [0, 0], [6, 8]])


@cases("embedding_backward", *LOOKUPS, knobs=LOOKUP)
def test_embedding_backward(rng, **shape):
    return call(rng.randn(shape["N"], shape["T"], shape["D"]), *lookup(rng, **shape))


def network(rng, N, T, D, H, bias, start, outside, huge, gain, drive):
    """x, h0, W and b, on a scale at which tanh bends and is not yet flat. All but W are scaled by `drive`."""
    x, h0 = rng.uniform(-1.5, 1.5, (N, T, D)), start * rng.uniform(-1, 1, (N, H))
    W, b = rng.uniform(-1.2, 1.2, (D + H, H)) / np.sqrt(D + H), bias * rng.uniform(-0.5, 0.5, H)
    if outside:
        h0[0, :2] = 2.5, -2
    if huge == "b":
        b[:4] = 1000, -1000, 4, -4
    if huge == "x":  # At the first sequence's last step, the argument of tanh is near 1000 or -1000 in every unit.
        W[0], x[0, -1, 0] = 0.5 * (-1) ** np.arange(H), 2000
    if gain:  # A long memory: every singular value of the recurrent weights is `gain`.
        u = rng.randn(H)
        W[D:] = gain * np.roll(np.eye(H) - 2 * np.outer(u, u) / u.dot(u), 1, axis=0)
    return drive * x, drive * h0, W if H > 1 else abs(W), drive * b


def upstream(rng, *shape):
    """With one unit, db is a single sum. Its terms then have one sign, so that rounding stays small beside it."""
    return rng.randn(*shape) if shape[-1] > 1 else abs(rng.randn(*shape))


NETWORK = {"N": [2, 3, 3, 4], "T": [5, 6, 3, 12], "D": [3, 5, 3, 6], "H": [4, 2, 3, 8], "bias": 0, "start": 0}
NETWORK |= {"outside": False, "huge": None, "gain": 0, "drive": 1}
STEP = NETWORK | {"N": [2, 3, 3, 8], "T": 1, "D": [3, 5, 3, 10], "H": [4, 2, 3, 12], "start": 1}
BIASED = when("the biases are not 0", 0.35, bias=1)
STARTED = when("h0 is not 0", 0.3, start=1)
FULL = STARTED.only_within(BIASED)  # Edges are tested with neither b nor h0 at 0, which could hide a bug.
OUTSIDE = when("the given state lies outside -1 to 1", 0.1, outside=True)
HUGE = when("the argument of tanh is huge", 0.15, huge="x", H=4)
LONG = when("the sequence is long", 0.2, N=2, T=50, D=3, H=4, gain=1, drive=0.05, within=FULL, alone=True)
ZEROS = when("a real step holds only zeros", 0.1, zeros=True, alone=True)
STEPS = (
    BIASED,
    when(HUGE.condition.text, 0.15, huge="b", H=5, within=BIASED, alone=True),
    *(edge.only_within(BIASED) for edge in (OUTSIDE, size_one("N", "D", "H"), SECOND_CALL)),
)
EDGES = [edge.only_within(FULL) for edge in (HUGE, size_one("N", "T", "D", "H"), SECOND_CALL)]
SEQUENCES = BIASED, STARTED, *EDGES


@question("rnn_step_forward")
def test_rnn_step_forward_example(check):
    x, h_prev, W, b = np.array([[2.0]]), np.array([[0.5]]), np.array([[0.5], [-1.0]]), np.array([0.25])
    check(lambda hw: hw.rnn_step_forward(x, h_prev, W, b), example=[[0.635]], within=0.0005)


@cases("rnn_step_forward", *STEPS, knobs=STEP)
def test_rnn_step_forward(rng, **shape):
    x, *rest = network(rng, **shape)
    return call(x[:, 0], *rest)


@cases("rnn_step_backward", *STEPS, large(scale=1000, within=BIASED), knobs=STEP)
def test_rnn_step_backward(rng, scale=1, **shape):
    dh, (x, h_prev, W, b) = scale * upstream(rng, shape["N"], shape["H"]), network(rng, **shape)
    if shape["D"] == shape["H"]:  # Otherwise a wrong cut would look like a second fault: outputs in another order.
        W[len(b) :] = W[: len(b)]
    if shape["huge"]:  # Where tanh is flat, not even a large gradient gets through.
        dh[:, :2] = 100
    return call(dh, x[:, 0], h_prev, W, b).divided_by(scale)


@cases(
    "rnn_forward",
    *SEQUENCES,
    OUTSIDE.only_within(FULL),
    ZEROS.only_within(FULL),
    when(LONG.condition.text, 0.2, N=2, T=50, D=3, H=4, gain=[0, 1], drive=[1, 0.2], within=FULL, alone=True),
    ZEROS.only_within(LONG),
    knobs=NETWORK,
)
def test_rnn_forward(rng, zeros=False, **shape):
    x, *rest = network(rng, **shape)
    if zeros:
        x[:, 1] = x[0, 3:] = 0
    return call(x, *rest)


@question("rnn_backward")
def test_rnn_backward_example(check):
    dout, x, h0 = np.ones((1, 2, 1)), np.zeros((1, 2, 1)), np.zeros((1, 1))
    W, b = np.array([[2.0], [0.5]]), np.zeros(1)
    check(lambda hw: hw.rnn_backward(dout, x, h0, W, b), example=([[[3], [2]]], [[0.75]], [[0], [0]], [2.5]))


EARLIER = when("the loss reads steps before the last", 0.6, read=slice(None))
SKIPS = when("dout is 0 at some steps", 0.2, read=slice(-1, None))
BOTH = when(SKIPS.condition.text, 0.2, read=[slice(-2), slice(None, None, 3)], within=EARLIER, alone=True)


@cases(
    "rnn_backward",
    either(EARLIER, SKIPS),
    *SEQUENCES,
    BOTH,
    when(LONG.condition.text, 0.15, *LONG.settings, size=[10, 0.05], within=FULL.only_within(SKIPS), alone=True),
    when(LONG.condition.text, 0.15, *LONG.settings, size=0.05, read=slice(40, None, 9), within=BOTH, alone=True),
    large(scale=1000, within=FULL.only_within(EARLIER)),
    knobs=NETWORK,
)
def test_rnn_backward(rng, read=None, size=1, scale=1, **shape):
    """dout is 0 but at the steps that the loss reads."""
    dout = np.zeros((shape["N"], shape["T"], shape["H"]))
    dout[:, read] = size * scale * upstream(rng, *dout[:, read].shape)
    return call(dout, *network(rng, **shape)).divided_by(scale)


@question("gradient_norms")
def test_gradient_norms_example(check):
    dh_last, x, h0 = np.array([[8.0]]), np.zeros((1, 3, 1)), np.zeros((1, 1))
    W, b = np.array([[2.0], [0.5]]), np.zeros(1)
    check(lambda hw: hw.gradient_norms(dh_last, x, h0, W, b), example=[1.0, 2.0, 4.0, 8.0])


def in_decades(norms):
    """Logarithms make an error in a tiny norm count as much as one in a large norm."""
    return {"log10 of each norm": np.log10(np.asarray(norms, dtype=float))}


def by_size(norms):
    return {"the norms, sorted by size,": np.sort(norms, axis=0)} if np.ndim(norms) else norms


ORDERED = when("the order of the norms is checked", 0.3, ordered=True, is_cause=False)
NORM_EDGES = (
    *EDGES,
    when(LONG.condition.text, 0.2, *(way | {"drive": 0.3} for way in LONG.settings), within=FULL),
    when("the gradient vanishes", 0.15, gain=0.51, within=LONG),
    when("the gradient explodes", 0.15, gain=1.91, drive=0, within=LONG),
)


@cases("gradient_norms", ORDERED, BIASED, STARTED, *(edge.only_within(ORDERED) for edge in NORM_EDGES), knobs=NETWORK)
def test_gradient_norms(rng, ordered=False, **shape):
    dh_last = signs(rng, shape["N"], shape["H"])
    if shape["huge"]:  # Where tanh is flat, not even a large gradient gets through.
        dh_last[0] *= 1e8
    made = call(dh_last, *network(rng, **shape))
    if shape["gain"]:
        return made.then(in_decades)
    return made if ordered else made.then(by_size)


@question("clip_gradients")
def test_clip_gradients_example(check):
    grads = {"W": np.array([[6.0, 0.0]]), "b": np.array([-8.0])}
    check(lambda hw: hw.clip_gradients(grads, 5.0), example={"W": [[3, 0]], "b": [-4]})


SHORT = when("the norm is within the limit", 0.4, length=[0.8, 3, 0.06], limit=[4.0, 4.0, 0.5])


@cases(
    "clip_gradients",
    SHORT,
    when("every gradient is 0", 0.15, length=0, within=SHORT, alone=True),
    when("the norm is near the limit", 0.1, length=7.07, limit=7.0, alone=True),
    when("the norm is near the limit", 0.1, length=[6.93, 7], limit=7.0, within=SHORT, alone=True),
    when("the norm is below 1", 0.15, length=[0.7, 0.9], limit=0.5, alone=True),
    when(
        "an array has over two axes", 0.15, shapes={"z": (2, 3, 4, 2), "kernel": (3, 4, 5), "W": (20, 12)}, alone=True
    ),
    when("there is only one array", 0.1, shapes=[{"b": (4,)}, {"w": (3, 4)}]),
    when("one array is all zeros", 0.1, unused=True, alone=True),
    thin({"shapes": {"a": (1, 1), "W": (4, 3), "m": (1,)}}),
    large(length=[5e6, 1300], limit=[0.25, 0.5], cost=0.1),
    SECOND_CALL,
)
def test_clip_gradients(
    rng,
    shapes=[{"W": (5, 3), "b": (3,), "table": (4, 2)}, {"table": (6, 2), "W": (7, 5), "b": (5,)}],
    length=[23, 21, 7.4, 3],
    limit=[2.5, 3.5, 7.0, 1.0],
    unused=False,
):
    """One vector of this length is cut into the arrays."""
    ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
    vector = signs(rng, ends[-1])
    pieces = np.split(length * vector / np.linalg.norm(vector), ends[:-1])
    grads = {name: piece.reshape(shapes[name]) for name, piece in zip(shapes, pieces)}
    return call(grads | ({"unused": np.zeros(2)} if unused else {}), limit)


def padding(cost):
    """The two sides, and the cases of one sequence and of one step."""
    unpadded = when("no sequence is padded", 0.15, lengths=[(4, 4), (3, 3, 3), (5, 5), (12,) * 5], T=[4, 3, 5, 12])
    lengths = [(2, 4, 1), (3, 1, 2), (2, 3, 2), (9, 12, 1, 7, 7, 3)]
    padded = when("sequences are padded", cost, lengths=lengths, T=[5, 3, 5, 12])
    one_sequence, one_step = {"lengths": (2,), "T": 4}, {"lengths": (1, 1, 1), "T": 1}
    return either(padded, unpadded), thin(one_sequence, within=padded), thin(one_step, within=unpadded)


@cases(
    "read_out", *padding(0.6), BIASED, ZEROS, size_one("H", "C").only_within(BIASED), SECOND_CALL.only_within(BIASED)
)
def test_read_out(rng, lengths=None, T=None, H=[4, 3, 6, 8], C=[2, 3, 3, 10], bias=0, zeros=False):
    h = rng.uniform(-1, 1, (len(lengths), T, H))
    if zeros:
        h[0, lengths[0] - 1 :] = 0
    return call(h, np.array(lengths), rng.randn(H, C), bias * rng.randn(C))


@question("masked_cross_entropy")
def test_masked_cross_entropy_example(check):
    logits, targets, lengths = np.zeros((2, 3, 2)), np.array([[0, 1, 1], [1, 0, 0]]), np.array([3, 1])
    dlogits = np.array([[[-1, 1], [1, -1], [1, -1]], [[1, -1], [0, 0], [0, 0]]]) / 8
    check(lambda hw: hw.masked_cross_entropy(logits, targets, lengths), example=(np.log(2), dlogits))


@cases(
    "masked_cross_entropy",
    *padding(0.45),
    TOKEN_ZERO,
    UNUSED,
    VOCABULARY,
    when(
        "logits differ by thousands",
        0.2,
        far=["target", "target", "steps", "steps", "padding"],
        alone=True,
        worded="some logits are far from 0",
    ),
    ZEROS,
    thin({"ids": 1}, within=TOKEN_ZERO),
    SECOND_CALL,
)
def test_masked_cross_entropy(rng, lengths=None, T=None, ids=[3, 2, 4, 9], lowest=1, unused=0, far=None, zeros=False):
    """The targets are `ids` tokens from `lowest` on. The logits are exact in float32, even when they are moved far."""
    logits = rng.randint(-128, 129, (len(lengths), T, lowest + ids + unused)) / 64
    targets = lowest + rng.randint(ids, size=(len(lengths), T))
    targets[0, 0], targets[-1, 0] = lowest, lowest + ids - 1
    if far == "target":
        logits[0, 0, lowest], logits[1, 0, 0] = -3000, 1000
    if far == "steps":
        logits[0, :2] += [[2000], [-1500]]
    if far == "padding":
        logits[0, lengths[0] :] *= 1e6
    if zeros:
        logits[0, 1] = 0
    return call(logits, targets, np.array(lengths))


def captioner(seed, F, V, D, H, bias=0):
    """A feature and weights.

    The seeds below are chosen so that each winner leads clearly, and the first five depend on every part of the
    model. From token 0, token 1 first wins at the sixth step, and tokens 0 and 2 win at none of 25.
    """
    rng = np.random.RandomState(seed)
    params = {"W_image": rng.randn(F, H), "table": rng.randn(V, D), "W_out": rng.randn(H, V)}
    params["W"] = 1.5 * rng.randn(D + H, H) / np.sqrt(D + H)
    params |= {"b_image": bias * rng.randn(H), "b": bias * 0.4 * rng.randn(H), "b_out": bias * 0.7 * rng.randn(V)}
    return rng.randn(F), params


def chain(successors):
    """A captioner that ignores its image and its state: after token v it always says successors[v]."""
    V = len(successors)
    params = {"W_image": np.zeros((2, V)), "table": np.eye(V), "W": np.eye(2 * V, V), "W_out": np.eye(V)[successors]}
    return np.ones(2), params | {name: np.zeros(V) for name in ("b_image", "b", "b_out")}


@question("greedy_caption")
@pytest.mark.parametrize(
    ("start_id", "end_id", "max_length", "caption"),
    [(0, 1, 9, [3, 2, 4]), (0, 1, 2, [3, 2]), (0, 1, 0, []), (4, 1, 5, []), (2, 2, 9, [4, 1, 0, 3]), (2, 0, 9, [4, 1])],
)
def test_greedy_caption_of_a_fixed_chain(check, start_id, end_id, max_length, caption):
    feature, params = chain([3, 0, 4, 2, 1])
    check(lambda hw: hw.greedy_caption(feature, params, start_id, end_id, max_length), example=caption)


@question("greedy_caption")
def test_greedy_caption_with_a_tie(check):
    feature, params = chain([2] * 6)
    params["W_out"][:, 4] = 1
    check(lambda hw: hw.greedy_caption(feature, params, 0, 1, 3), example=[2, 2, 2])


SEEDS_AND_SIZES = (473, 3, 11, 4, 6), (470, 7, 14, 5, 10), (2193, 4, 11, 5, 8), (1139, 8, 8, 8, 8)
MODELS = [captioner(*row) for row in SEEDS_AND_SIZES]
RING = chain([3, 6, 2, 4, 5, 1, 7, 0])
ENDS = when("the end token wins", 0.35, end=1, max_length=[10, 25, 6, 10])
CUT = when("max_length ends the caption", 0.25, end=[2, 2, 1, 2], max_length=[10, 25, 5, 1])
WITH_BIASES = when(BIASED.condition.text, 0.3, model=[captioner(368, 4, 11, 5, 8, 1), captioner(1895, 6, 13, 4, 9, 1)])
BIASED_CUT = WITH_BIASES.only_within(CUT)


@cases(
    "greedy_caption",
    either(ENDS, CUT),
    WITH_BIASES,
    when("max_length is 0", 0.1, max_length=0, within=CUT, alone=True),
    when("the end token wins at once", 0.1, model=RING, start=5, within=ENDS, alone=True),
    when("start_id is end_id", 0.15, model=RING, end=0, within=ENDS, alone=True),
    when("the start token wins", 0.1, model=RING, within=CUT, alone=True),
    when("start_id or end_id is 0", 0.1, zero=[0, 0, 1], alone=True),
    when("tokens tie for the highest score", 0.1, lead=0, end=[2, -2], within=BIASED_CUT, alone=True),
    when("tokens tie for the highest score", 0.1, lead=0, end=-3, within=WITH_BIASES.only_within(ENDS), alone=True),
    when("the winner's lead is tiny", 0.1, lead=2e-5, within=BIASED_CUT, alone=True),
    when(VOCABULARY.condition.text, 0.1, lead=1, model=captioner(0, 2, 300, 3, 4), within=BIASED_CUT, alone=True),
    large(lead=1, level=[1000, -1000], within=BIASED_CUT, cost=0.1),
    thin({"model": captioner(30, 1, 8, 1, 1, 1), "max_length": 4}, within=BIASED_CUT),
    SECOND_CALL,
)
def test_greedy_caption(rng, model=MODELS, start=0, end=None, max_length=None, zero=3, lead=None, level=-2):
    """The first eight tokens get new ids at random, and token `zero` gets id 0. That changes no winner's lead."""
    feature, params = model[0].copy(), {name: array.copy() for name, array in model[1].items()}
    ids = np.arange(len(params["table"]))
    ids[:8] = np.insert(1 + rng.permutation(7), zero, 0)
    params["table"][ids], params["W_out"][:, ids] = model[1]["table"], model[1]["W_out"]
    params["b_out"][ids] = model[1]["b_out"]
    if lead is not None:  # The scores are the biases. The last three are highest, and the middle one has the lead.
        params["W_out"][:] = 0
        params["b_out"] = level + np.r_[rng.uniform(-3, -1, len(ids) - 3), 0, lead, 0]
    return call(feature, params, int(ids[start]), int(ids[end]), max_length)
